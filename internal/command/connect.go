package command

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/internal/dialect"
	"github.com/millrace/millrace/mssql"
	"github.com/millrace/millrace/mssql/msdsn"
	"github.com/millrace/millrace/mysql"
	_ "github.com/millrace/millrace/mysql/zstd" // for URLs that ask for it
)

const passwordVariable = "MILLRACE_PASSWORD"

// A database is a pool that has logged in.
type database struct {
	*sql.DB
	dialect dialect.Dialect
	name    string // host and database, with no secret

	warn     func(message string)
	warnings atomic.Int64 // how many the server has had
}

// An address is what a URL says.
type address struct {
	name           string
	user, password string
	connector      func(password string) (driver.Connector, error)
}

var (
	mysqlURL     = regexp.MustCompile(`(?i)^(mysql|mariadb)://|^(.*@)?(tcp6?|unix)\(.*\)/`)
	sqlServerURL = regexp.MustCompile(`(?i)^(sqlserver://|odbc:)|(^|;)\s*(server|data source)\s*=`)
)

// looksLikeURL passes over text with spaces, such as SQL that quotes a URL.
func looksLikeURL(text string) bool {
	return !strings.Contains(text, " ") && (mysqlURL.MatchString(text) || sqlServerURL.MatchString(text))
}

func parseAddress(url string) (*address, error) {
	switch {
	case mysqlURL.MatchString(url):
		return mysqlAddress(url)
	case sqlServerURL.MatchString(url):
		return sqlServerAddress(url)
	}
	return nil, errors.New("a database's URL looks like mysql://user@host:3306/database or sqlserver://user@host:1433?database=name")
}

func mysqlAddress(url string) (*address, error) {
	const utc = "'+00:00'"
	cfg, err := mysql.ParseDSN(url)
	if err != nil {
		return nil, err
	}
	if cmp.Or(cfg.Params["time_zone"], utc) != utc || cfg.Loc != time.UTC {
		return nil, errors.New("take time_zone and loc out of the URL: the session runs in UTC, so that a TIMESTAMP is an instant")
	}
	cfg.Timeout = cmp.Or(cfg.Timeout, 15*time.Second)
	cfg.Logger = &mysql.NopLogger{}
	unlessSet := func(name, value string) mysql.Option { return mysql.AddParam(name, cmp.Or(cfg.Params[name], value)) }
	// A server's own settings could cut off a slow output, or leave a statement's changes to be rolled back.
	err = cfg.Apply(mysql.AddParam("time_zone", utc), unlessSet("net_write_timeout", "86400"), unlessSet("autocommit", "1"))
	return &address{cfg.Addr + "/" + cfg.DBName, cfg.User, cfg.Passwd, func(password string) (driver.Connector, error) {
		cfg.Passwd = password
		connector, err := mysql.NewConnector(cfg)
		if cfg.Params["sql_select_limit"] == "" {
			connector = unlimited{connector}
		}
		return connector, err
	}}, err
}

// unlimited lifts a server's sql_select_limit, which shortens results without a word.
type unlimited struct{ driver.Connector }

func (u unlimited) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := u.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	_, err = conn.(driver.ExecerContext).ExecContext(ctx, "SET sql_select_limit = 18446744073709551615", nil)
	// A server that refuses, such as the demo, has no such limit.
	if _, refused := errors.AsType[*mysql.MySQLError](err); err != nil && !refused {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

func sqlServerAddress(url string) (*address, error) {
	cfg, err := msdsn.Parse(url)
	if err != nil {
		return nil, err
	}
	if _, chosen := cfg.Parameters["packet size"]; !chosen {
		cfg.PacketSize = 16000 // within one TLS record
	}
	host := cfg.Host
	if cfg.Port != 0 {
		host = net.JoinHostPort(host, strconv.FormatUint(cfg.Port, 10))
	} else if cfg.Instance != "" {
		host += `\` + cfg.Instance
	}
	return &address{host + "/" + cfg.Database, cfg.User, cfg.Password, func(password string) (driver.Connector, error) {
		cfg.Password = password
		return mssql.NewConnectorConfig(cfg), nil
	}}, nil
}

// connect logs in. A password that the URL lacks comes from the given variable
// or the usual one, and failing that, if the server wants one, from the user.
func (c *console) connect(ctx context.Context, url, variable string) (*database, error) {
	a, err := parseAddress(url)
	if err != nil {
		return nil, usagef("%w", err)
	}
	password := cmp.Or(a.password, os.Getenv(variable), os.Getenv(passwordVariable))
	mayAsk := password == "" && a.user != ""
	var db *database
	if !mayAsk || !c.askPassword {
		db, err = a.open(ctx, password)
	}
	if mayAsk && (c.askPassword || dialect.IsDenied(err)) {
		if password, err = c.readPassword(ctx, a.user+" at "+a.name); err == nil {
			db, err = a.open(ctx, password)
		} else if err == errNoTerminal {
			err = fmt.Errorf("user %s needs a password, and %w; set $%s", a.user, err, variable)
		}
	}
	if err != nil {
		return nil, &exitError{exitConnect, fmt.Errorf("connecting to %s: %w", a.name, err)}
	}
	db.warn = c.warn
	return db, nil
}

func (a *address) open(ctx context.Context, password string) (*database, error) {
	connector, err := a.connector(password)
	if err != nil {
		return nil, err
	}
	db := sql.OpenDB(connector)
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	d, err := dialect.Of(ctx, db)
	return &database{DB: db, dialect: d, name: a.name}, errors.Join(err, conn.Close())
}
