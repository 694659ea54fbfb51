package mysql

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"sync/atomic"

	"github.com/millrace/millrace/internal/driverkit"
)

func init() { sql.Register("millrace-mysql", &MySQLDriver{}) }

// MySQLDriver is the driver, for wrappers that want it as a value.
type MySQLDriver struct{}

var _ driver.DriverContext = MySQLDriver{}

// Open connects to the server that dsn names; see [ParseDSN].
func (d MySQLDriver) Open(dsn string) (driver.Conn, error) {
	c, err := d.OpenConnector(dsn)
	if err != nil {
		return nil, err
	}
	return c.Connect(context.Background())
}

// OpenConnector checks dsn and returns a connector for it.
func (MySQLDriver) OpenConnector(dsn string) (driver.Connector, error) {
	cfg, err := ParseDSN(dsn)
	if err != nil {
		return nil, err
	}
	return connectorOf(cfg)
}

// NewConnector checks a copy of cfg and returns a connector for [sql.OpenDB].
func NewConnector(cfg *Config) (driver.Connector, error) {
	cfg = cfg.Clone()
	if err := cfg.complete(); err != nil {
		return nil, err
	}
	return connectorOf(cfg)
}

func connectorOf(cfg *Config) (driver.Connector, error) {
	if len(cfg.addresses()) == 1 {
		return &connector{cfg: cfg}, nil
	}
	f, err := newFailover(cfg)
	if err != nil {
		return nil, err
	}
	return f, nil
}

// A connector is what the connections to one host share.
type connector struct {
	cfg   *Config // never changed
	kills driverkit.Errands
	exact exactForms
	shown definitions

	among    *failover    // if there are other hosts
	refusals atomic.Int64 // of writes, as read-only
}

func (*connector) Driver() driver.Driver { return &MySQLDriver{} }

func (p *connector) Connect(ctx context.Context) (driver.Conn, error) {
	c, err := p.connect(ctx)
	if err != nil {
		return nil, err
	}
	return c, nil
}

func (p *connector) connect(ctx context.Context) (*conn, error) {
	cfg, err := p.config(ctx)
	if err != nil {
		return nil, err
	}
	c, err := p.logIn(ctx, cfg, func(c *conn) error {
		if err := c.setUpSession(); err != nil || !cfg.requireWritable {
			return err
		}
		return c.checkWritable(p)
	})
	if err != nil {
		return nil, err
	}
	if !cfg.noKill {
		c.killAt = c.identity
	}
	return c, nil
}

// config returns the configuration for a new connection.
func (p *connector) config(ctx context.Context) (*Config, error) {
	if p.cfg.beforeConnect == nil {
		return p.cfg, nil
	}
	cfg := p.cfg.Clone()
	if err := cfg.beforeConnect(ctx, cfg); err != nil {
		return nil, err
	}
	if len(cfg.addresses()) > 1 {
		return nil, errors.New("mysql: BeforeConnect is called for one host, and cannot name several: list them in the DSN")
	}
	return cfg, cfg.complete()
}

// Close, which [sql.DB.Close] calls, waits until cancelled statements have been stopped.
func (p *connector) Close() error {
	p.kills.Wait()
	return nil
}
