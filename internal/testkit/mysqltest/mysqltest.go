// Package mysqltest gives tests live MariaDB and MySQL servers.
//
//	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
//		db := s.Open(t, "parseTime=true") // in a database of its own
//	})
//
// [Each] and [MariaDB] hand out servers that all tests share: leave their global
// settings alone. These are the running servers whose DSNs $MILLRACE_MYSQL_DSNS
// lists, separated by spaces; command ./with starts such a set around another
// command. Without that variable, the first use starts one of each installed
// server. [Start] makes a server for one test alone, which it may stop and restart.
//
// [Each] also runs its test on servers with [HostileFlags], whose defaults a driver must undo.
//
// MariaDB is looked for on $PATH and in /usr/sbin. MySQL servers are the mysqld
// programs that $MILLRACE_MYSQLD lists, separated like $PATH, or else the one on
// $PATH. A server that we start listens on loopback only, lives in a temporary
// directory, and goes away with the test process however that ends. A test that
// finds no server is skipped, through package testenv.
package mysqltest

import (
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/daemon"
	"github.com/millrace/millrace/internal/testkit/testenv"
	"github.com/millrace/millrace/mysql"
)

// DSNsVariable names the environment variable that lists running servers.
const DSNsVariable = "MILLRACE_MYSQL_DSNS"

// A Server is a live server, with an account that may do anything.
type Server struct {
	Kind
	Addr    string // host:port
	Socket  string // the Unix socket's path, if we started the server
	RootDSN string // names no database, and has no parameters if we started the server
	Hostile bool   // it has HostileFlags

	private bool
	process *daemon.Process
}

// HostileFlags are defaults that real servers have, and that lose writes or change
// values for a client which takes the usual ones for granted.
var HostileFlags = []string{
	"--character-set-server=latin1", "--loose-skip-character-set-client-handshake",
	"--default-time-zone=+09:00", "--autocommit=0", "--completion-type=CHAIN", "--max-allowed-packet=256K",
	"--init-connect=" + hostileInit,
}

// hostileInit runs only for accounts without SUPER, such as those of [Server.PlainDSN].
const hostileInit = "SET NAMES latin1, sql_select_limit = 10"

// Each runs test once for each shared server, as a subtest named after it. The race
// detector is slow and looks only at our own code, so under it the first and the last will do.
func Each(t *testing.T, test func(*testing.T, *Server)) {
	t.Helper()
	servers := all(t)
	if testenv.Race && len(servers) > 2 {
		servers = slices.Delete(servers, 1, len(servers)-1)
	}
	for _, s := range servers {
		t.Run(s.label(), func(t *testing.T) { test(t, s) })
	}
}

// EachHostile is [Each] for the servers with [HostileFlags] alone.
func EachHostile(t *testing.T, test func(*testing.T, *Server)) {
	t.Helper()
	hostile := slices.DeleteFunc(all(t), func(s *Server) bool { return !s.Hostile })
	if len(hostile) == 0 {
		testenv.Missing(t, "$%s lists no server with hostile defaults", DSNsVariable)
	}
	for _, s := range hostile {
		t.Run(s.label(), func(t *testing.T) { test(t, s) })
	}
}

func (s *Server) label() string {
	if s.Hostile {
		return s.Name + "-hostile"
	}
	return s.Name
}

// NeedLargePackets skips a test that moves a value of more than 256 KiB, on a server that takes none.
func (s *Server) NeedLargePackets(t testing.TB) {
	t.Helper()
	if s.Hostile {
		t.Skip("this server's max_allowed_packet is small")
	}
}

// Shared returns the shared servers with ordinary defaults: at least one.
func Shared(t testing.TB) []*Server {
	t.Helper()
	return slices.DeleteFunc(all(t), func(s *Server) bool { return s.Hostile })
}

func all(t testing.TB) []*Server {
	t.Helper()
	servers, err := shared()
	testkit.Check(t, err)
	if len(servers) == 0 {
		testenv.Missing(t, "no MariaDB or MySQL server is installed")
	}
	return slices.Clone(servers)
}

// MariaDB returns the shared MariaDB server, and starts no other.
func MariaDB(t testing.TB) *Server {
	t.Helper()
	if os.Getenv(DSNsVariable) == "" {
		s, err := sharedMariaDB()
		testkit.Check(t, err)
		if s != nil {
			return s
		}
	} else {
		for _, s := range Shared(t) {
			if s.MariaDB {
				return s
			}
		}
	}
	testenv.Missing(t, "MariaDB is not installed")
	return nil
}

// MySQL returns the shared MySQL servers: at least one.
func MySQL(t testing.TB) []*Server {
	t.Helper()
	var servers []*Server
	for _, s := range Shared(t) {
		if !s.MariaDB {
			servers = append(servers, s)
		}
	}
	if len(servers) == 0 {
		testenv.Missing(t, "MySQL is not installed: name its mysqld in $"+mysqldVariable)
	}
	return servers
}

var sharedMariaDB = sync.OnceValues(func() (*Server, error) {
	for _, kind := range Installed() {
		if kind.MariaDB {
			return Launch(kind)
		}
	}
	return nil, nil
})

var shared = sync.OnceValues(func() ([]*Server, error) {
	if dsns := strings.Fields(os.Getenv(DSNsVariable)); len(dsns) > 0 {
		return gather(dsns, attach)
	}
	return LaunchAll()
})

// LaunchAll starts one of each installed server, and a hostile one of the first and of the last, side by side.
func LaunchAll() ([]*Server, error) {
	var launches []func() (*Server, error)
	kinds := Installed()
	for _, kind := range kinds {
		if kind.MariaDB {
			launches = append(launches, sharedMariaDB)
		} else {
			launches = append(launches, func() (*Server, error) { return Launch(kind) })
		}
	}
	for i, kind := range kinds {
		if i == 0 || i == len(kinds)-1 {
			launches = append(launches, func() (*Server, error) { return Launch(kind, HostileFlags...) })
		}
	}
	return gather(launches, func(launch func() (*Server, error)) (*Server, error) { return launch() })
}

func gather[T any](sources []T, get func(T) (*Server, error)) ([]*Server, error) {
	servers, errs := make([]*Server, len(sources)), make([]error, len(sources))
	var group sync.WaitGroup
	for i, source := range sources {
		group.Go(func() { servers[i], errs[i] = get(source) })
	}
	group.Wait()
	return servers, errors.Join(errs...)
}

// attach describes a server that is already running.
func attach(dsn string) (*Server, error) {
	cfg, err := mysql.ParseDSN(dsn)
	if err != nil {
		return nil, fmt.Errorf("$%s: %w", DSNsVariable, err)
	}
	cfg.DBName = ""
	s := &Server{Addr: cfg.Addr, RootDSN: cfg.FormatDSN()}
	var version string
	err = s.asRoot(func(db *sql.DB) error {
		return db.QueryRow("SELECT VERSION(), @@global.init_connect = ?", hostileInit).Scan(&version, &s.Hostile)
	})
	if err != nil {
		return nil, fmt.Errorf("$%s: server %s: %w", DSNsVariable, cfg.Addr, err)
	}
	s.Kind = kindOf(version)
	return s, nil
}

func (s *Server) asRoot(use func(*sql.DB) error) error {
	db, err := sql.Open("millrace-mysql", s.RootDSN)
	if err != nil {
		return err
	}
	defer db.Close()
	return use(db)
}

func (s *Server) exec(statement string) error {
	return s.asRoot(func(db *sql.DB) error {
		_, err := db.Exec(statement)
		return err
	})
}

// DSN creates an empty utf8mb4 database, to be dropped when the test ends, and
// returns its DSN with the given "key=value" parameters. On a hostile server it
// also sets the session to UTC.
func (s *Server) DSN(t testing.TB, params ...string) string {
	t.Helper()
	if s.Hostile {
		params = append([]string{"time_zone=%27%2B00:00%27"}, params...)
	}
	return WithParams(s.newDatabase(t), params...)
}

// PlainDSN is [Server.DSN] for an account of its own, which may do anything in that
// database and nothing else. It has no parameters but the given ones.
func (s *Server) PlainDSN(t testing.TB, params ...string) string {
	t.Helper()
	cfg, err := mysql.ParseDSN(s.newDatabase(t))
	testkit.Check(t, err)
	cfg.User, cfg.Passwd = cfg.DBName, "secret"
	for _, host := range []string{"%", "localhost"} { // an anonymous account of localhost would win over %
		account := "'" + cfg.User + "'@'" + host + "'"
		testkit.Check(t, errors.Join(s.exec("CREATE USER "+account+" IDENTIFIED BY 'secret'"), s.exec("GRANT ALL ON "+cfg.DBName+".* TO "+account)))
		t.Cleanup(func() { _ = s.exec("DROP USER " + account) }) // a private server may have been stopped
	}
	return WithParams(cfg.FormatDSN(), params...)
}

func (s *Server) newDatabase(t testing.TB) (dsn string) {
	t.Helper()
	name := "test_" + strings.ToLower(rand.Text()[:12])
	if err := s.exec("CREATE DATABASE " + name + " CHARACTER SET utf8mb4"); err != nil {
		t.Fatalf("%s: %v", s.Name, err)
	}
	t.Cleanup(func() {
		if s.private {
			return
		}
		if err := s.exec("DROP DATABASE IF EXISTS " + name); err != nil {
			t.Errorf("%s: %v", s.Name, err)
		}
	})
	slash := strings.LastIndexByte(s.RootDSN, '/') + 1
	return s.RootDSN[:slash] + name + s.RootDSN[slash:]
}

// Open opens a new database made by [Server.DSN], until the test ends.
func (s *Server) Open(t testing.TB, params ...string) *sql.DB {
	t.Helper()
	return Open(t, s.DSN(t, params...))
}

// Open opens dsn with our driver, until the test ends.
func Open(t testing.TB, dsn string) *sql.DB {
	t.Helper()
	db, err := sql.Open("millrace-mysql", dsn)
	testkit.Check(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

// WithParams adds "key=value" parameters to a DSN. Empty ones are left out.
func WithParams(dsn string, params ...string) string {
	for _, param := range params {
		switch {
		case param == "":
		case strings.Contains(dsn[strings.LastIndexByte(dsn, '/')+1:], "?"):
			dsn += "&" + param
		default:
			dsn += "?" + param
		}
	}
	return dsn
}
