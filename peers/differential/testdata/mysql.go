// A program for go-sql-driver, which must compile with only its import changed.
package program

import (
	"context"
	"crypto/tls"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"log"
	"net"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
)

func init() {
	sql.Register("wrapped", mysql.MySQLDriver{})
	_ = mysql.SetLogger(log.Default())
	_ = mysql.RegisterTLSConfig("custom", &tls.Config{})
	mysql.RegisterDialContext("tunnel", func(ctx context.Context, addr string) (net.Conn, error) { return nil, nil })
	mysql.RegisterReaderHandler("rows", func() io.Reader { return strings.NewReader("1\n") })
	mysql.RegisterLocalFile("rows.tsv")
}

func dsn() string {
	return (&mysql.Config{User: "app", Passwd: "secret", Net: "tcp", Addr: "db:3306", DBName: "shop", ParseTime: true, Loc: time.Local}).FormatDSN()
}

func open() (*sql.DB, error) {
	cfg, err := mysql.ParseDSN(dsn())
	if err != nil {
		return nil, err
	}
	cfg = cfg.Clone()
	cfg.Params, cfg.Timeout, cfg.Logger = map[string]string{"autocommit": "1"}, time.Second, &mysql.NopLogger{}
	renew := func(_ context.Context, cfg *mysql.Config) error { cfg.Passwd = "fresh"; return nil }
	if err := cfg.Apply(mysql.BeforeConnect(renew), mysql.TimeTruncate(time.Second), mysql.Charset("utf8mb4", ""), mysql.EnableCompression(true)); err != nil {
		return nil, err
	}
	connector, err := mysql.NewConnector(cfg)
	return sql.OpenDB(connector), err
}

func retryable(err error) bool {
	var e *mysql.MySQLError
	if errors.As(err, &e) {
		return e.Number == 1213 || e.SQLState == [5]byte{'4', '0', '0', '0', '1'}
	}
	return errors.Is(err, mysql.ErrInvalidConn) || errors.Is(err, &mysql.MySQLError{Number: 1205})
}

func counts(result driver.Result) []int64 { return result.(mysql.Result).AllRowsAffected() }

func seen(row *sql.Row) (time.Time, bool) {
	var at mysql.NullTime
	return at.Time, row.Scan(&at) == nil && at.Valid
}
