package mysql_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/mysql"
)

// A session is a DB, Conn or Tx.
type session interface {
	ExecContext(context.Context, string, ...any) (sql.Result, error)
	QueryContext(context.Context, string, ...any) (*sql.Rows, error)
	QueryRowContext(context.Context, string, ...any) *sql.Row
}

// eachDB runs test on each live server, with a pool of one connection.
func eachDB(t *testing.T, params string, test func(*testing.T, *mysqltest.Server, *sql.DB)) {
	t.Helper()
	t.Parallel()
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		t.Parallel()
		test(t, s, single(t, s.DSN(t, params)))
	})
}

func single(t testing.TB, dsn string) *sql.DB {
	db := mysqltest.Open(t, dsn)
	db.SetMaxOpenConns(1)
	return db
}

// openConfig opens a pool of one on dsn, as changed by edit.
func openConfig(t *testing.T, dsn string, edit func(*mysql.Config)) *sql.DB {
	t.Helper()
	cfg := testkit.Must(mysql.ParseDSN(dsn))
	edit(cfg)
	db := sql.OpenDB(testkit.Must(mysql.NewConnector(cfg)))
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { db.Close() })
	return db
}

func exec(t testing.TB, db session, query string, args ...any) sql.Result {
	t.Helper()
	result, err := db.ExecContext(context.Background(), query, args...)
	if err != nil {
		t.Fatalf("%.200s: %v", query, err)
	}
	return result
}

func get[T any](t testing.TB, db session, query string, args ...any) (value T) {
	t.Helper()
	if err := db.QueryRowContext(context.Background(), query, args...).Scan(&value); err != nil {
		t.Fatalf("%.200s: %v", query, err)
	}
	return value
}

// dump reads a whole reply as "a,b;c,d", with | between result sets. It returns
// what it had read before any error.
func dump(ctx context.Context, db session, query string, args ...any) (string, error) {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return "", err
	}
	defer rows.Close()
	var sets []string
	for more := true; more; more = rows.NextResultSet() {
		columns, _ := rows.Columns()
		var lines []string
		for rows.Next() {
			values, targets := make([]sql.NullString, len(columns)), make([]any, len(columns))
			for i := range values {
				targets[i] = &values[i]
			}
			if err := rows.Scan(targets...); err != nil {
				return "", err
			}
			var texts []string
			for _, value := range values {
				if !value.Valid {
					value.String = "NULL"
				}
				texts = append(texts, value.String)
			}
			lines = append(lines, strings.Join(texts, ","))
		}
		sets = append(sets, strings.Join(lines, ";"))
	}
	return strings.Join(sets, "|"), errors.Join(rows.Err(), rows.Close())
}

func expect(t testing.TB, db session, want, query string, args ...any) {
	t.Helper()
	if got, err := dump(context.Background(), db, query, args...); got != want || err != nil {
		t.Errorf("%.200s = %.200q, %v; want %.200q", query, got, err, want)
	}
}

func wantNumber(t testing.TB, err error, number uint16) {
	t.Helper()
	testkit.WantIs(t, err, &mysql.MySQLError{Number: number})
}

// counter reads one of the session's status counters, without preparing anything.
func counter(t testing.TB, db session, name string) (n int) {
	t.Helper()
	testkit.Check(t, db.QueryRowContext(context.Background(), "SHOW SESSION STATUS LIKE '"+name+"'").Scan(&name, &n))
	return n
}

func connectionID(t testing.TB, db session) int {
	t.Helper()
	return get[int](t, db, "SELECT CONNECTION_ID()")
}

// series is a FROM clause of 10^digits rows, whose column n counts from 0.
func series(digits int) string {
	const ten = "(SELECT 0 d UNION ALL SELECT 1 UNION ALL SELECT 2 UNION ALL SELECT 3 UNION ALL SELECT 4 UNION ALL " +
		"SELECT 5 UNION ALL SELECT 6 UNION ALL SELECT 7 UNION ALL SELECT 8 UNION ALL SELECT 9)"
	sum, from := "t0.d", ten+" t0"
	for i := 1; i < digits; i++ {
		sum, from = fmt.Sprintf("(%s)*10+t%d.d", sum, i), fmt.Sprintf("%s, %s t%d", from, ten, i)
	}
	return fmt.Sprintf("(SELECT %s n FROM %s) series", sum, from)
}
