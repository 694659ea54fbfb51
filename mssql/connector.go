package mssql

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"net"
	"sync"
	"sync/atomic"

	"github.com/millrace/millrace/mssql/internal/msconnect"
	"github.com/millrace/millrace/mssql/msdsn"
)

// Driver is the database/sql driver. The zero value takes @p1 and @name
// placeholders, and may be registered under a name of the program's own.
type Driver struct {
	logger  atomic.Pointer[ContextLogger]
	rewrite bool // ?, $1 and :name are placeholders too
}

var (
	plainDriver     = new(Driver)
	rewritingDriver = &Driver{rewrite: true}

	_ driver.DriverContext = plainDriver
)

func init() { sql.Register("millrace-mssql", plainDriver) }

// Open connects to the server that dsn names.
func (d *Driver) Open(dsn string) (driver.Conn, error) {
	connector, err := d.OpenConnector(dsn)
	if err != nil {
		return nil, err
	}
	return connector.Connect(context.Background())
}

// OpenConnection is Open for a program that wants the [Conn] itself.
func (d *Driver) OpenConnection(dsn string) (*Conn, error) {
	conn, err := d.Open(dsn)
	if err != nil {
		return nil, err
	}
	return conn.(*Conn), nil
}

// OpenConnector parses dsn and returns a [*Connector].
func (d *Driver) OpenConnector(dsn string) (driver.Connector, error) {
	config, err := msdsn.Parse(dsn)
	if err != nil {
		return nil, err
	}
	return d.newConnector(config), nil
}

func (d *Driver) newConnector(config msdsn.Config) *Connector {
	return &Connector{driver: d, config: config, bounds: defaultBounds}
}

// A Connector makes connections to one server, for [sql.OpenDB]. Set its fields
// before the first connection is made.
type Connector struct {
	// SessionInitSQL is run on each new connection, and again whenever the pool
	// lends one out, which costs a round trip. The pool resets a session's SET
	// options, so this is the place for them.
	SessionInitSQL string
	// Dialer replaces the standard one. Names are still resolved locally unless
	// it is a [HostDialer]. Its network is the program's to secure: a server behind
	// it is verified only if the connection string asks, as by encrypt=true.
	Dialer Dialer

	driver *Driver
	config msdsn.Config
	login  msconnect.Options
	bounds bounds
	// strandedCopies has the CopyIn statements whose connection went back to the
	// pool in mid copy. Their next Exec comes to another connection, and must fail.
	strandedCopies sync.Map
	// isOurServer says that package server answers, which reads no batch of several statements.
	isOurServer atomic.Bool
}

// A Dialer opens network connections. A *net.Dialer is one.
type Dialer interface {
	DialContext(ctx context.Context, network, addr string) (net.Conn, error)
}

// A HostDialer is a [Dialer] that resolves names itself, as a tunnel does.
type HostDialer interface {
	Dialer
	HostName() string
}

// NewConnector returns a connector for a connection string.
func NewConnector(dsn string) (*Connector, error) {
	config, err := msdsn.Parse(dsn)
	if err != nil {
		return nil, err
	}
	return NewConnectorConfig(config), nil
}

// NewConnectorConfig returns a connector for a parsed connection string.
func NewConnectorConfig(config msdsn.Config) *Connector { return plainDriver.newConnector(config) }

// NewConnectorWithProcessQueryText is [NewConnectorConfig] for statements whose
// placeholders are ?, ?1, $1, :1, $name or :name.
func NewConnectorWithProcessQueryText(config msdsn.Config) *Connector {
	return rewritingDriver.newConnector(config)
}

var errNoTokenProvider = errors.New("mssql: the token provider is nil")

// NewSecurityTokenConnector returns a connector that logs in with an access
// token. It calls token for each new connection.
func NewSecurityTokenConnector(config msdsn.Config, token func(context.Context) (string, error)) (*Connector, error) {
	if token == nil {
		return nil, errNoTokenProvider
	}
	c := NewConnectorConfig(config)
	c.login.AccessToken = token
	return c, nil
}

// NewConnectorWithAccessTokenProvider is [NewSecurityTokenConnector] for a connection string.
func NewConnectorWithAccessTokenProvider(dsn string, token func(context.Context) (string, error)) (*Connector, error) {
	config, err := msdsn.Parse(dsn)
	if err != nil {
		return nil, err
	}
	return NewSecurityTokenConnector(config, token)
}

// NewAccessTokenConnector is [NewConnectorWithAccessTokenProvider] for a callback
// that takes no context.
func NewAccessTokenConnector(dsn string, token func() (string, error)) (driver.Connector, error) {
	if token == nil {
		return nil, errNoTokenProvider
	}
	c, err := NewConnectorWithAccessTokenProvider(dsn, func(context.Context) (string, error) { return token() })
	if err != nil {
		return nil, err
	}
	return c, nil
}

// The workflows that [NewActiveDirectoryTokenConnector] can name to the server.
const (
	FedAuthADALWorkflowPassword   = 0x01
	FedAuthADALWorkflowIntegrated = 0x02
	FedAuthADALWorkflowMSI        = 0x03
	FedAuthADALWorkflowNone       = 0x04
)

// NewActiveDirectoryTokenConnector returns a connector that asks the server
// where its tokens come from, and passes the answer to token during each login.
func NewActiveDirectoryTokenConnector(config msdsn.Config, workflow byte,
	token func(ctx context.Context, serverSPN, stsURL string) (string, error)) (*Connector, error) {
	if token == nil {
		return nil, errNoTokenProvider
	}
	c := NewConnectorConfig(config)
	c.login.FederatedToken, c.login.Workflow = token, workflow
	return c, nil
}

// Driver returns the driver that the connector belongs to.
func (c *Connector) Driver() driver.Driver { return c.driver }

// Connect logs in and returns a [*Conn]. A refused login is an [Error].
func (c *Connector) Connect(ctx context.Context) (driver.Conn, error) {
	if c.driver == nil {
		return nil, errors.New("mssql: a Connector must come from NewConnector or one of its kin")
	}
	options := c.login
	options.Dialer, options.Log = c.Dialer, c.driver.log
	session, err := msconnect.Connect(ctx, &c.config, options)
	if err != nil {
		return nil, c.loginError(err)
	}
	c.isOurServer.Store(session.Program == "millrace")
	conn := newConn(c, session)
	if err := conn.initSession(ctx); err != nil {
		conn.Close()
		if unsent, ok := errors.AsType[RetryableError](err); ok { // Connect must not return driver.ErrBadConn
			err = unsent.cause
		}
		return nil, err
	}
	return conn, nil
}

func (c *Connector) loginError(err error) error {
	refusal, ok := errors.AsType[*msconnect.LoginError](err)
	if !ok || len(refusal.Errors) == 0 {
		return err
	}
	all := make([]Error, len(refusal.Errors))
	for i, message := range refusal.Errors {
		all[i] = errorOf(message)
	}
	last := joinErrors(all)
	last.Message = "login error: " + last.Message
	if c.config.FailOverPartner != "" { // the other server may have failed in another way
		return errors.Join(last, err)
	}
	return last
}
