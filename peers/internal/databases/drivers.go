// Package databases names the drivers that the benchmarks set side by side, and
// readies the live servers and tables that they run on.
package databases

import (
	"context"
	"database/sql"
	"net"

	_ "github.com/go-sql-driver/mysql"
	_ "github.com/microsoft/go-mssqldb"

	"github.com/millrace/millrace/internal/testkit/mysqltest"
	_ "github.com/millrace/millrace/mssql"
	"github.com/millrace/millrace/mysql"
	"github.com/millrace/millrace/peers/internal/harness"
)

// The account on the servers that the benchmarks play themselves.
const (
	User     = "bench"
	Password = "bench"
)

// A Driver is a database/sql driver with its settings.
type Driver struct {
	Name   string // as registered
	Side   harness.Side
	Params string // added to every DSN
}

// Ours run with their defaults, and the peers at their best.
var (
	OurMySQL    = Driver{"millrace-mysql", harness.Ours, ""}
	GoSQLDriver = Driver{"mysql", harness.Peer, ""}
	OurMSSQL    = Driver{"millrace-mssql", harness.Ours, ""}
	GoMSSQLDB   = Driver{"sqlserver", harness.Peer, "packet+size=32767"}
)

// With returns the driver with more settings, of the form key=value.
func (d Driver) With(params string) Driver {
	if d.Params != "" {
		params = d.Params + "&" + params
	}
	d.Params = params
	return d
}

// AtDefaults returns the driver without its settings.
func (d Driver) AtDefaults() Driver { return Driver{Name: d.Name, Side: d.Side} }

// DSN adds the driver's settings to a DSN.
func (d Driver) DSN(dsn string) string { return mysqltest.WithParams(dsn, d.Params) }

// Open opens a pool that keeps up to idle connections, and is cleaned up.
func (d Driver) Open(r *harness.Run, dsn string, idle int) (*sql.DB, error) {
	db, err := sql.Open(d.Name, d.DSN(dsn))
	if err != nil {
		return nil, err
	}
	db.SetMaxIdleConns(idle)
	r.Cleanup(func() { db.Close() })
	return db, nil
}

// MySQLThrough returns a connection of our driver's, which is cleaned up, over a socket that wrap has wrapped.
func MySQLThrough(r *harness.Run, dsn string, wrap func(net.Conn) net.Conn) (*sql.Conn, error) {
	cfg, err := mysql.ParseDSN(dsn)
	if err != nil {
		return nil, err
	}
	cfg.Logger = &mysql.NopLogger{}
	cfg.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		socket, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return wrap(socket), nil
	}
	connector, err := mysql.NewConnector(cfg)
	if err != nil {
		return nil, err
	}
	db := sql.OpenDB(connector)
	conn, err := db.Conn(context.Background())
	if err == nil {
		r.Cleanup(func() { _, _ = conn.Close(), db.Close() })
	}
	return conn, err
}

// MySQLAt returns the DSN of a MySQL server that a benchmark plays.
func MySQLAt(address string) string { return User + ":" + Password + "@tcp(" + address + ")/bench" }

// TDSAt returns the DSN of a SQL Server that a benchmark plays, without TLS.
func TDSAt(address string) string {
	return "sqlserver://" + User + ":" + Password + "@" + address + "?encrypt=disable"
}

// Account is the Password function of a server with the one account.
func Account(user string) (password string, known bool) { return Password, user == User }
