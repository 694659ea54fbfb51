// Package pgtest gives tests live PostgreSQL servers, and PgBouncer in transaction mode.
//
//	pgtest.Each(t, func(t *testing.T, s *pgtest.Server) {
//		db := s.Open(t) // in a database of its own
//	})
//
// The first use starts one of each installed server, which a package's tests share: Debian's,
// or else the one on $PATH, and the postgres programs that $MILLRACE_POSTGRES lists, separated
// like $PATH. Under root they run as nobody, who must be able to read them. A test that finds
// no server is skipped, through package testenv.
package pgtest

import (
	"cmp"
	"crypto/rand"
	"database/sql"
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/daemon"
	"github.com/millrace/millrace/internal/testkit/testenv"
	_ "github.com/millrace/millrace/postgres" // for Open
)

// A Server is a live server, whose user postgres may do anything.
type Server struct {
	Name      string // "postgres15", "pgbouncer-hostile"
	Major     int
	Addr      string // host:port
	SocketDir string
	Hostile   bool // its databases have hostileDefaults

	behind  *Server // of a pooler
	private bool
	process *daemon.Process
}

// hostileDefaults are some that real databases have, and that change values for a client which takes the usual ones for granted.
var hostileDefaults = []string{
	"DateStyle = 'SQL, DMY'", "TimeZone = 'Asia/Kolkata'", "IntervalStyle = sql_standard", "extra_float_digits = -3",
	"bytea_output = escape", "client_encoding = LATIN1", "standard_conforming_strings = off", "escape_string_warning = off",
}

// IsPooler reports whether the server is PgBouncer.
func (s *Server) IsPooler() bool { return s.behind != nil }

var shared = sync.OnceValues(func() ([]*Server, error) {
	servers, errs := make([]*Server, len(Installed())), make([]error, len(Installed()))
	var group sync.WaitGroup
	for i, program := range Installed() {
		group.Go(func() { servers[i], errs[i] = Launch(program) })
	}
	group.Wait()
	return servers, errors.Join(errs...)
})

// Shared returns the shared servers, the oldest first: at least one.
func Shared(t testing.TB) []*Server {
	t.Helper()
	servers, err := shared()
	if testkit.Check(t, err); len(servers) == 0 {
		testenv.Missing(t, "PostgreSQL is not installed")
	}
	return servers
}

// Newest returns the last of the shared servers.
func Newest(t testing.TB) *Server {
	t.Helper()
	return Shared(t)[len(Shared(t))-1]
}

var pooler struct {
	sync.Once
	server *Server
	err    error
}

// Pooler returns PgBouncer, before the first of the shared servers.
func Pooler(t testing.TB) *Server {
	t.Helper()
	behind, program := Shared(t)[0], testenv.Program(t, "pgbouncer")
	pooler.Do(func() { pooler.server, pooler.err = launchPooler(program, behind) })
	testkit.Check(t, pooler.err)
	return pooler.server
}

// StartPooler is [Pooler] for this test alone.
func StartPooler(t testing.TB) *Server {
	t.Helper()
	s, err := launchPooler(testenv.Program(t, "pgbouncer"), Shared(t)[0])
	testkit.Check(t, err)
	t.Cleanup(s.Close)
	return s
}

// WithHostileDefaults returns the same server, for databases with hostileDefaults.
func (s *Server) WithHostileDefaults() *Server {
	hostile := *s
	hostile.Name, hostile.Hostile = s.Name+"-hostile", true
	return &hostile
}

// EachDirect runs test for each shared server, and for one with hostile defaults, as subtests.
// The race detector is slow and looks only at our own code, so under it the last of those will do.
func EachDirect(t *testing.T, test func(*testing.T, *Server)) {
	t.Helper()
	servers := []*Server{Newest(t).WithHostileDefaults()}
	if !testenv.Race {
		servers = append(servers, Shared(t)...)
	}
	for _, s := range servers {
		t.Run(s.Name, func(t *testing.T) { test(t, s) })
	}
}

// Each is [EachDirect], and runs test through PgBouncer too.
func Each(t *testing.T, test func(*testing.T, *Server)) {
	t.Helper()
	EachDirect(t, test)
	t.Run("pgbouncer", func(t *testing.T) { test(t, Pooler(t)) })
	if !testenv.Race {
		t.Run("pgbouncer-hostile", func(t *testing.T) { test(t, Pooler(t).WithHostileDefaults()) })
	}
}

// Start starts a server for this test alone.
func Start(t testing.TB, settings ...string) *Server {
	t.Helper()
	if len(Installed()) == 0 {
		testenv.Missing(t, "PostgreSQL is not installed")
	}
	s, err := Launch(Installed()[0], settings...)
	testkit.Check(t, err)
	s.private = true
	t.Cleanup(s.Close)
	return s
}

// URL returns that of a database, with "key=value" parameters.
func (s *Server) URL(database string, params ...string) string {
	return strings.TrimSuffix("postgres://postgres@"+s.Addr+"/"+database+"?"+strings.Join(params, "&"), "?")
}

// Exec runs statements in the database postgres, past any pooler.
func (s *Server) Exec(statements ...string) error {
	if s.behind != nil {
		return s.behind.Exec(statements...)
	}
	db, err := sql.Open("millrace-postgres", s.URL("postgres", "sslmode=disable"))
	if err != nil {
		return err
	}
	defer db.Close()
	for _, statement := range statements {
		if _, err := db.Exec(statement); err != nil {
			return err
		}
	}
	return nil
}

// DSN creates an empty database, to be dropped when the test ends, and returns its URL.
func (s *Server) DSN(t testing.TB, params ...string) string {
	t.Helper()
	name := "test_" + strings.ToLower(rand.Text()[:12])
	statements := []string{"CREATE DATABASE " + name}
	for i := 0; s.Hostile && i < len(hostileDefaults); i++ {
		statements = append(statements, "ALTER DATABASE "+name+" SET "+hostileDefaults[i])
	}
	testkit.Check(t, s.Exec(statements...))
	t.Cleanup(func() {
		if !s.private {
			testkit.Check(t, s.Exec("DROP DATABASE "+name+" WITH (FORCE)"))
		}
	})
	return s.URL(name, params...)
}

// NewUser creates a user who has the password "secret" and no privilege, and returns dsn with that user.
func (s *Server) NewUser(t testing.TB, dsn string) (name, userDSN string) {
	t.Helper()
	name = "user_" + strings.ToLower(rand.Text()[:12])
	testkit.Check(t, s.Exec("CREATE USER "+name+" PASSWORD 'secret'"))
	return name, strings.Replace(dsn, "postgres@", name+":secret@", 1)
}

// Open opens a new database made by [Server.DSN], until the test ends.
func (s *Server) Open(t testing.TB, params ...string) *sql.DB {
	t.Helper()
	return Open(t, s.DSN(t, params...))
}

// Open opens dsn with our driver, until the test ends.
func Open(t testing.TB, dsn string) *sql.DB {
	t.Helper()
	db, err := sql.Open("millrace-postgres", dsn)
	testkit.Check(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

// Run runs scripts, and ends the test if one fails.
func Run(t testing.TB, db millrace.Execer, scripts ...string) {
	t.Helper()
	for _, script := range scripts {
		if _, err := db.ExecContext(t.Context(), script); err != nil {
			t.Fatalf("%.200s: %v", script, err)
		}
	}
}

// Text returns the rows of a query as the server spells them under its usual settings, in order, between spaces.
func Text(t testing.TB, db millrace.Querier, query string) string {
	t.Helper()
	rows, err := millrace.All[string](t.Context(), db, "SELECT whole::text FROM ("+query+") AS whole ORDER BY 1")
	testkit.Check(t, err)
	return strings.Join(rows, " ")
}

// DirectAddr is Addr, but leads past a pooler.
func (s *Server) DirectAddr() string { return cmp.Or(s.behind, s).Addr }
