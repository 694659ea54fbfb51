package mysql

import (
	"context"
	"database/sql"
	"database/sql/driver"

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
	return &connector{cfg: cfg}, nil
}

// NewConnector checks a copy of cfg and returns a connector for [sql.OpenDB].
func NewConnector(cfg *Config) (driver.Connector, error) {
	cfg = cfg.Clone()
	if err := cfg.complete(); err != nil {
		return nil, err
	}
	return &connector{cfg: cfg}, nil
}

type connector struct {
	cfg   *Config // never changed
	kills driverkit.Errands
	exact exactForms
}

func (*connector) Driver() driver.Driver { return &MySQLDriver{} }

func (p *connector) Connect(ctx context.Context) (driver.Conn, error) {
	cfg, err := p.config(ctx)
	if err != nil {
		return nil, err
	}
	c, err := p.logIn(ctx, cfg, (*conn).setUpSession)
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
	return cfg, cfg.complete()
}

// Close, which [sql.DB.Close] calls, waits until cancelled statements have been stopped.
func (p *connector) Close() error {
	p.kills.Wait()
	return nil
}
