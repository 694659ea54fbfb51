// Package faults runs the drivers under faults. Its tests cut, stall and split
// recorded conversations at every byte; [Soak] keeps a pool busy while
// connections are killed and the server restarts.
package faults

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"net"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/mssql"
	"github.com/millrace/millrace/mysql"
	"github.com/millrace/millrace/postgres"
)

// A Dial opens a connection for a driver.
type Dial func(ctx context.Context, network, address string) (net.Conn, error)

// DialContext implements [mssql.Dialer].
func (d Dial) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	return d(ctx, network, address)
}

// A Site is a database with the tables numbers and writes, and the procedure note.
type Site struct {
	Name string
	// Restart takes the server down without warning and brings it back. It may be nil.
	Restart func() error
	// MayCrash says that the server can go down by itself, so that it must be restarted for the audit.
	MayCrash bool

	connector func(Dial) (driver.Connector, error)
	// stream takes a token and a count. The others take a token and write it; careless, if
	// the site has it, never commits.
	stream, write, call, careless string
}

const (
	numbersRows   = 20000
	createWrites  = "CREATE TABLE writes (token BIGINT NOT NULL)"
	createNumbers = "CREATE TABLE numbers (n INT NOT NULL PRIMARY KEY, word VARCHAR(40))"
	selectWrites  = "SELECT token FROM writes"
	selectFew     = "SELECT n, word FROM numbers WHERE n <= 4 ORDER BY n"
	tdsStream     = "SELECT @p1 AS token, n, word FROM numbers WHERE n <= @p2 ORDER BY n"
	tdsWrite      = "INSERT INTO writes (token) VALUES (@p1)"
)

// A number is a row of the table numbers.
type number struct {
	N    int32
	Word sql.NullString
}

// A streamed row is a number beside the token of the request for it.
type streamed struct {
	Token int64
	number
}

type written struct{ Token int64 }

func numberAt(n int) number {
	return number{int32(n), sql.NullString{String: strings.Repeat("é", n%3*(n%13)), Valid: n%3 != 0}}
}

func allNumbers(yield func(number, error) bool) {
	for n := 1; n <= numbersRows && yield(numberAt(n), nil); n++ {
	}
}

// Open returns a pool that connects through dial.
func (s *Site) Open(dial Dial) (*sql.DB, error) {
	connector, err := s.connector(dial)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

func (s *Site) create(ctx context.Context, procedures ...string) error {
	db, err := s.Open(new(net.Dialer).DialContext)
	if err != nil {
		return err
	}
	defer db.Close()
	for _, statement := range append([]string{createWrites, createNumbers}, procedures...) {
		if _, err := db.ExecContext(ctx, statement); err != nil {
			return fmt.Errorf("%s: %w", statement, err)
		}
	}
	_, err = millrace.Insert(ctx, db, "numbers", allNumbers)
	return err
}

// NewMySQLSite fills the empty MySQL or MariaDB database that dsn names.
func NewMySQLSite(ctx context.Context, name, dsn string) (*Site, error) {
	s := &Site{
		Name:     name,
		stream:   "SELECT ? AS token, n, word FROM numbers WHERE n <= ? ORDER BY n",
		write:    "INSERT INTO writes (token) VALUES (?)",
		call:     "CALL note(?)",
		careless: "CALL careless(?)",
		connector: func(dial Dial) (driver.Connector, error) {
			cfg, err := mysql.ParseDSN(dsn)
			if err != nil {
				return nil, err
			}
			cfg.DialFunc, cfg.Logger = dial, &mysql.NopLogger{}
			return mysql.NewConnector(cfg)
		},
	}
	return s, s.create(ctx, "CREATE PROCEDURE note(t BIGINT) BEGIN SELECT t AS token; INSERT INTO writes (token) VALUES (t); END",
		"CREATE PROCEDURE careless(t BIGINT) BEGIN START TRANSACTION; INSERT INTO writes (token) VALUES (t); END")
}

// NewPostgresSite fills the empty PostgreSQL database that dsn names.
func NewPostgresSite(ctx context.Context, name, dsn string) (*Site, error) {
	s := &Site{
		Name:   name,
		stream: "SELECT $1::int8 AS token, n, word FROM numbers WHERE n <= $2 ORDER BY n",
		write:  "INSERT INTO writes (token) VALUES ($1)",
		call:   "SELECT note($1)",
		connector: func(dial Dial) (driver.Connector, error) {
			cfg, err := postgres.ParseConfig(dsn)
			if err != nil {
				return nil, err
			}
			cfg.DialFunc = pgconn.DialFunc(dial)
			return postgres.NewConnector(cfg)
		},
	}
	return s, s.create(ctx, "CREATE FUNCTION note(t int8) RETURNS int8 LANGUAGE sql AS 'INSERT INTO writes (token) VALUES (t) RETURNING t'")
}

func newTDSSite(name, dsn string) *Site {
	return &Site{
		Name: name, stream: tdsStream, write: tdsWrite, call: "note",
		connector: func(dial Dial) (driver.Connector, error) {
			connector, err := mssql.NewConnector(dsn)
			if err != nil {
				return nil, err
			}
			connector.Dialer = dial
			return connector, nil
		},
	}
}
