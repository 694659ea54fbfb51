package transfer_test

import (
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/transfer"
)

const inUTC = "time_zone='%2B00:00'"

// A database is a fresh one, with a pool in UTC for the test's own statements.
type database struct {
	*sql.DB
	t   *testing.T
	dsn string // with no settings
}

func newDatabase(t *testing.T, s *mysqltest.Server, statements ...string) database {
	t.Helper()
	dsn := s.PlainDSN(t)
	db := database{mysqltest.Open(t, mysqltest.WithParams(dsn, inUTC, "sql_mode='STRICT_ALL_TABLES'")), t, dsn}
	db.exec(statements...)
	return db
}

// with returns another pool of the database.
func (db database) with(params ...string) database {
	return database{mysqltest.Open(db.t, mysqltest.WithParams(db.dsn, params...)), db.t, db.dsn}
}

func (db database) exec(statements ...string) {
	db.t.Helper()
	for _, statement := range statements {
		if _, err := db.Exec(statement); err != nil {
			db.t.Fatalf("%s: %v", statement, err)
		}
	}
}

// text returns the rows of a query of one column, between semicolons.
func (db database) text(query string) string {
	db.t.Helper()
	rows, err := millrace.All[string](db.t.Context(), db, query)
	if err != nil {
		db.t.Fatalf("%s: %v", query, err)
	}
	return strings.Join(rows, ";")
}

func (db database) expect(query, want string) {
	db.t.Helper()
	equal(db.t, db.text(query), want)
}

// must fails the test if a call did.
func (db database) must(result transfer.Result, err error) transfer.Result {
	db.t.Helper()
	if err != nil {
		db.t.Fatal(err)
	}
	return result
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("\n got %#v\nwant %#v", got, want)
	}
}

func readFile(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func writeFile(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
