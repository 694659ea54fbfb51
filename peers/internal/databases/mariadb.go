package databases

import (
	"context"
	"database/sql"
	"errors"
	"flag"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/peers/internal/harness"
)

// DSNFlag declares the flag whose value [MariaDB] takes.
func DSNFlag(flags *flag.FlagSet) *string {
	return flags.String("dsn", "", "a MariaDB database, in which missing tables are made and left; by default a server is started")
}

// A Live is a database on a live server.
type Live struct {
	*sql.DB
	DSN string
}

// MariaDB opens the database that dsn names. Given none, it starts a server, which is cleaned up.
func MariaDB(r *harness.Run, dsn string) (l Live, err error) {
	if dsn == "" {
		if dsn, err = startMariaDB(r); err != nil {
			return l, err
		}
	}
	db, err := OurMySQL.Open(r, dsn, 1)
	return Live{db, dsn}, err
}

func startMariaDB(r *harness.Run) (dsn string, _ error) {
	kinds := mysqltest.Installed()
	if len(kinds) == 0 || !kinds[0].MariaDB {
		return "", errors.New("MariaDB is not installed: install it, or give -dsn")
	}
	s, err := mysqltest.Launch(kinds[0], "--default-time-zone=+00:00", "--innodb-buffer-pool-size=1G")
	if err != nil {
		return "", err
	}
	r.Cleanup(s.Close)
	root, err := OurMySQL.Open(r, s.RootDSN, 0)
	if err == nil {
		_, err = root.Exec("CREATE DATABASE bench")
	}
	return s.RootDSN + "bench", err
}

// Table makes and fills a table, unless it is there, and counts the rows that it has.
func (l Live) Table(name, create string, fill func() error) (int, error) {
	var err error
	if _, missing := l.Exec("SELECT 1 FROM " + name + " LIMIT 0"); missing != nil {
		if _, err = l.Exec(create); err == nil {
			err = fill()
		}
	}
	if err != nil {
		return 0, err
	}
	return l.Count(name)
}

// Inserting fills a table from this process.
func (l Live) Inserting(table string, rows frame.Stream) (fill func() error) {
	return func() error {
		_, err := millrace.InsertFrames(context.Background(), l.DB, table, rows)
		return err
	}
}

// Executing fills a table on the server.
func (l Live) Executing(statement string) (fill func() error) {
	return func() error {
		_, err := l.Exec(statement)
		return err
	}
}

// Count counts a table's rows.
func (l Live) Count(table string) (int, error) {
	return millrace.One[int](context.Background(), l.DB, "SELECT COUNT(*) FROM "+table)
}
