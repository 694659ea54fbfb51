package main

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/millrace/millrace/internal/dialect"
	"github.com/millrace/millrace/mssql"
	"github.com/millrace/millrace/mssql/msdsn"
	"github.com/millrace/millrace/mysql"
	_ "github.com/millrace/millrace/mysql/zstd" // for URLs that ask for it
	"github.com/millrace/millrace/postgres"
)

// A side is the start of the names of the variables that hold a database's secrets.
type side string

const anySide, fromSide, toSide side = "MILLRACE_", "MILLRACE_FROM_", "MILLRACE_TO_"

const passwordVariable, tokenVariable = "PASSWORD", "ACCESS_TOKEN"

// secret returns the value of the side's own variable, or else of the one for all.
func (s side) secret(variable string) string {
	return cmp.Or(os.Getenv(string(s)+variable), os.Getenv(string(anySide)+variable))
}

// A database is a pool that logs in when it is first used, so that package transfer
// has refused a mistake on the command line before anyone is asked for a password.
type database struct {
	*sql.DB
	*address
}

// An address is what a URL says.
type address struct {
	protocol       string
	name           string // host and database, with no secret
	user, password string
	usualPassword  string // from the places where the database's own tools look
	driver         driver.Driver
	connector      func(password string) (driver.Connector, error)
}

var (
	mysqlURL         = regexp.MustCompile(`(?i)^(mysql|mariadb)://|^(.*@)?(tcp6?|unix)\(.*\)/`)
	sqlServerURL     = regexp.MustCompile(`(?i)^(sqlserver://|odbc:)|(^|;)\s*(server|data source)\s*=`)
	postgresURL      = regexp.MustCompile(`^postgres(ql)?://|^(\w+\s*=.*\s)?(host|dbname|service)\s*=`)
	postgresPassword = regexp.MustCompile(`^\w+://[^:@/]*:[^@/]+@|(^|[\s?&])password\s*=`)
)

// looksLikeURL passes over text with spaces, such as SQL that quotes a URL.
func looksLikeURL(text string) bool {
	return !strings.Contains(text, " ") && (mysqlURL.MatchString(text) || sqlServerURL.MatchString(text) || strings.Contains(text, "://") && postgresURL.MatchString(text))
}

func parseAddress(url, token string) (*address, error) {
	switch {
	case postgresURL.MatchString(url) && !sqlServerURL.MatchString(url):
		return postgresAddress(url)
	case mysqlURL.MatchString(url):
		return mysqlAddress(url)
	case sqlServerURL.MatchString(url):
		return sqlServerAddress(url, token)
	}
	return nil, errors.New("a database's URL looks like postgres://user@host:5432/database, mysql://user@host:3306/database or sqlserver://user@host:1433?database=name")
}

func mysqlAddress(url string) (*address, error) {
	cfg, err := mysqlConfig(url)
	if err != nil {
		return nil, err
	}
	return &address{"MySQL", cfg.Addr + "/" + cfg.DBName, cfg.User, cfg.Passwd, "", &mysql.MySQLDriver{}, func(password string) (driver.Connector, error) {
		cfg.Passwd = password
		return mysql.NewConnector(cfg)
	}}, nil
}

// mysqlConfig is the driver's own, but in UTC.
func mysqlConfig(url string) (*mysql.Config, error) {
	const utc = "'+00:00'"
	cfg, err := mysql.ParseDSN(url)
	if err != nil {
		return nil, err
	}
	if cmp.Or(cfg.Params["time_zone"], utc) != utc || cfg.Loc != time.UTC {
		return nil, errors.New("take time_zone and loc out of the URL: the session runs in UTC, so that a TIMESTAMP is an instant")
	}
	cfg.Logger = &mysql.NopLogger{}
	return cfg, cfg.Apply(mysql.AddParam("time_zone", utc))
}

// postgresAddress has the session in UTC, unless the URL names a zone, so that no result depends on the database's own.
func postgresAddress(url string) (*address, error) {
	cfg, err := postgres.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	if !strings.Contains(strings.ToLower(fmt.Sprint(cfg.RuntimeParams)), "timezone") {
		cfg.RuntimeParams["timezone"] = "UTC"
	}
	cfg.RuntimeParams["application_name"] = cmp.Or(cfg.RuntimeParams["application_name"], "millrace")
	name := net.JoinHostPort(cfg.Host, strconv.Itoa(int(cfg.Port))) + "/" + cmp.Or(cfg.Database, cfg.User)
	a := &address{"PostgreSQL", name, cfg.User, "", cfg.Password, postgres.Driver{}, func(password string) (driver.Connector, error) {
		cfg.Password = password
		return postgres.NewConnector(cfg)
	}}
	if postgresPassword.MatchString(url) {
		a.password = cfg.Password
	}
	return a, nil
}

// sqlServerAddress uses the access token, if there is one, unless the URL names another way to log in.
func sqlServerAddress(url, token string) (*address, error) {
	cfg, err := sqlServerConfig(url)
	if err != nil {
		return nil, err
	}
	host := cfg.Host
	if cfg.Port != 0 {
		host = net.JoinHostPort(host, strconv.FormatUint(cfg.Port, 10))
	} else if cfg.Instance != "" {
		host += `\` + cfg.Instance
	}
	a := &address{"SQL Server", host + "/" + cfg.Database, cfg.User, cfg.Password, "", mssql.NewConnectorConfig(cfg).Driver(), func(password string) (driver.Connector, error) {
		cfg.Password = password
		return mssql.NewConnectorConfig(cfg), nil
	}}
	if token == "" || cfg.User+cfg.Password+cfg.Parameters["authenticator"] != "" {
		return a, nil
	}
	connector, err := newTokenConnector(cfg, token)
	a.connector = func(string) (driver.Connector, error) { return connector, nil }
	return a, err
}

// sqlServerConfig is the driver's own, but with larger packets.
func sqlServerConfig(url string) (msdsn.Config, error) {
	cfg, err := msdsn.Parse(url)
	if _, chosen := cfg.Parameters["packet size"]; !chosen {
		cfg.PacketSize = 16000 // within one TLS record
	}
	return cfg, err
}

// open returns the database of a URL. A password that the URL lacks comes from the
// environment, and failing that, if the server wants one, from the user.
func (c *console) open(url string, s side) (*database, error) {
	a, err := parseAddress(url, strings.TrimSpace(s.secret(tokenVariable)))
	if err != nil {
		return nil, usagef("%w", err)
	}
	const enoughForAnyRun = 64 // each table would otherwise log in anew
	pool := sql.OpenDB(&login{address: a, console: c, side: s})
	pool.SetMaxIdleConns(enoughForAnyRun)
	return &database{pool, a}, nil
}

// quote returns a table's name as the server was sent it.
func (db *database) quote(ctx context.Context, table string) string {
	d, _ := dialect.Of(ctx, db.DB) // neither fails for a table that was written to
	name, _ := dialect.ParseTable(d, table)
	return name.String()
}

// A login is a connector that settles the password with its first connection.
type login struct {
	*address
	console *console
	side    side

	mu      sync.Mutex
	settled driver.Connector
}

func (l *login) Driver() driver.Driver { return l.driver }

func (l *login) Connect(ctx context.Context) (driver.Conn, error) {
	l.mu.Lock()
	if settled := l.settled; settled != nil {
		l.mu.Unlock()
		return settled.Connect(ctx)
	}
	defer l.mu.Unlock()
	password := cmp.Or(l.password, l.side.secret(passwordVariable), l.usualPassword)
	mayAsk := password == "" && l.user != ""
	var conn driver.Conn
	var err error
	if !mayAsk || !l.console.askPassword {
		conn, err = l.try(ctx, password)
	}
	if mayAsk && (l.console.askPassword || dialect.IsDenied(err)) {
		if password, err = l.console.readPassword(ctx, l.user+" at "+l.name); err == nil {
			conn, err = l.try(ctx, password)
		} else if err == errNoTerminal {
			err = fmt.Errorf("user %s needs a password, and %w; set $%s%s", l.user, err, l.side, passwordVariable)
		}
	}
	if err != nil {
		return nil, &exitError{exitConnect, fmt.Errorf("connecting to %s: %w", l.name, err)}
	}
	return conn, nil
}

func (l *login) try(ctx context.Context, password string) (driver.Conn, error) {
	connector, err := l.connector(password)
	if err != nil {
		return nil, err
	}
	conn, err := connector.Connect(ctx)
	if err == nil {
		l.settled = connector
	}
	return conn, err
}

// Close lets the driver finish stopping the statements that were cancelled.
func (l *login) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if closer, ok := l.settled.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}
