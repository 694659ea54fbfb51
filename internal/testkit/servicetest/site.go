// Package servicetest holds the calls of a service (pipelines, lists and transactions) to
// the same behaviour on every database, and on other people's drivers.
package servicetest

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit"
)

// A Site is a pool on a database where tables can be made.
type Site struct {
	DB      *sql.DB
	Mark    string // starts a placeholder: ?, $ or @p
	Foreign bool   // the driver is not ours

	SmallPackets bool // so that the longest lists do not fit

	names *strings.Replacer
}

// Run runs every test on the site.
func (s *Site) Run(t *testing.T) {
	s.Create(t)
	for name, test := range map[string]func(*testing.T){
		"results": s.results, "failures": s.failures, "in a transaction": s.inTransaction, "refusals": s.refusals,
		"full buffers": s.fullBuffers, "reuse": s.reuse, "changed table": s.changedTable, "deadlock": s.deadlock,
		"lists": s.lists, "long lists": s.longLists, "error kinds": s.errorKinds, "transact": s.transact,
	} {
		t.Run(name, func(t *testing.T) {
			s.Reset(t)
			test(t)
		})
	}
}

// Create makes the tables users and notes.
func (s *Site) Create(t *testing.T) {
	suffix := strconv.Itoa(rand.N(1 << 30))
	s.names = strings.NewReplacer("users", "users"+suffix, "notes", "notes"+suffix)
	s.Exec(t, "CREATE TABLE users (id INT PRIMARY KEY, name VARCHAR(40) NOT NULL, score INT NOT NULL CHECK (score >= 0), born DATE)")
	s.Exec(t, "CREATE TABLE notes (id INT PRIMARY KEY, user_id INT NOT NULL, FOREIGN KEY (user_id) REFERENCES users (id))")
	t.Cleanup(func() {
		s.Exec(t, "DROP TABLE notes")
		s.Exec(t, "DROP TABLE users")
	})
}

// Reset leaves three users and no notes.
func (s *Site) Reset(t *testing.T) {
	s.Exec(t, "DELETE FROM notes")
	s.Exec(t, "DELETE FROM users")
	s.Exec(t, "INSERT INTO users (id, name, score, born) VALUES (1, 'Ann', 0, '2001-02-03'), (2, 'Bo', 0, NULL), (3, 'Cy', 0, NULL)")
}

// SQL gives a statement the site's placeholders and tables.
func (s *Site) SQL(query string) string {
	parts := strings.Split(s.names.Replace(query), "?")
	for i := 1; i < len(parts); i++ {
		if s.Mark != "?" {
			parts[i] = strconv.Itoa(i) + parts[i]
		}
	}
	return strings.Join(parts, s.Mark)
}

// Exec runs a statement that must succeed.
func (s *Site) Exec(t testing.TB, query string, args ...any) {
	t.Helper()
	testkit.Check(t, testkit.ErrorOf(s.DB.Exec(s.SQL(query), args...)))
}

func (s *Site) isBabelfish(t *testing.T) bool {
	return s.Mark == "@p" && strings.Contains(testkit.Must(millrace.One[string](t.Context(), s.DB, "SELECT @@VERSION")), "Babelfish")
}

// Want checks the integers that a query gives.
func (s *Site) Want(t testing.TB, db millrace.Querier, want, query string, args ...any) {
	t.Helper()
	got, err := millrace.All[int](t.Context(), db, s.SQL(query), args...)
	testkit.Check(t, err)
	testkit.Equal(t, fmt.Sprint(got), want, query)
}

type user struct {
	ID   int
	Name string
}

const (
	selectUser  = "SELECT id, name FROM users WHERE id = ?"
	insertNote  = "INSERT INTO notes (id, user_id) VALUES (?, ?)"
	raiseScore  = "UPDATE users SET score = score + 1 WHERE id = ?"
	selectNotes = "SELECT id FROM notes ORDER BY id"
)
