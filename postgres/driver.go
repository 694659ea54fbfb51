package postgres

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"sync/atomic"

	"github.com/millrace/millrace/internal/driverkit"
)

func init() { sql.Register("millrace-postgres", Driver{}) }

// Driver is the driver, for wrappers that want it as a value.
type Driver struct{}

var _ driver.DriverContext = Driver{}

// SQLDialect names the SQL that the driver's servers speak, so that packages
// partition and transfer need neither ask them nor import the driver.
func (Driver) SQLDialect() string { return "PostgreSQL" }

// Open connects to the server that dsn names; see [ParseConfig].
func (d Driver) Open(dsn string) (driver.Conn, error) {
	return (&connector{dsn: dsn}).Connect(context.Background())
}

// OpenConnector checks dsn and returns a connector for it. Each connection reads it anew,
// with the environment and the files that it names, so that a password may change.
func (Driver) OpenConnector(dsn string) (driver.Connector, error) {
	if _, err := ParseConfig(dsn); err != nil {
		return nil, err
	}
	return &connector{dsn: dsn}, nil
}

// NewConnector returns a connector for [sql.OpenDB], with a copy of cfg.
func NewConnector(cfg *Config) (driver.Connector, error) {
	if !cfg.isParsed {
		return nil, errors.New("postgres: a Config must come from ParseConfig")
	}
	return &connector{cfg: cfg.clone()}, nil
}

type connector struct {
	dsn string
	cfg *Config // in place of dsn; never changed

	cancels driverkit.Errands
	// changes counts the times that a table may have changed under the pool's cached statements.
	changes atomic.Uint64
}

func (*connector) Driver() driver.Driver { return Driver{} }

func (p *connector) Connect(ctx context.Context) (driver.Conn, error) {
	cfg, err := p.config(ctx)
	if err != nil {
		return nil, err
	}
	c, err := p.logIn(ctx, cfg)
	if err != nil {
		return nil, err
	}
	return c, nil
}

// config returns a configuration that the caller may change.
func (p *connector) config(ctx context.Context) (*Config, error) {
	if p.cfg == nil {
		return ParseConfig(p.dsn)
	}
	cfg := p.cfg.clone()
	if cfg.BeforeConnect != nil {
		return cfg, cfg.BeforeConnect(ctx, cfg)
	}
	return cfg, nil
}

// Close, which [sql.DB.Close] calls, waits until cancelled statements have been stopped.
func (p *connector) Close() error {
	p.cancels.Wait()
	return nil
}
