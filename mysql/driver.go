package mysql

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"sync/atomic"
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
	cfg *Config // never changed
	// refusals counts the times that the server had no room for another prepared
	// statement. All of the pool's connections then give theirs up.
	refusals atomic.Uint32
}

func (*connector) Driver() driver.Driver { return &MySQLDriver{} }

func (p *connector) Connect(ctx context.Context) (driver.Conn, error) {
	cfg := p.cfg
	if cfg.beforeConnect != nil {
		cfg = cfg.Clone()
		if err := cfg.beforeConnect(ctx, cfg); err != nil {
			return nil, err
		}
		if err := cfg.complete(); err != nil {
			return nil, err
		}
	}
	c, err := connect(ctx, cfg, &p.refusals)
	if err != nil {
		return nil, err
	}
	return c, nil
}
