package servicetest

import (
	"context"
	"database/sql"
	"fmt"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/internal/testkit/pgtest"
	_ "github.com/millrace/millrace/mssql"
	"github.com/millrace/millrace/mysql"
	"github.com/millrace/millrace/postgres"
)

func TestMySQL(t *testing.T) {
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		(&Site{DB: s.Open(t), Mark: "?", SmallPackets: s.Hostile}).Run(t)
	})
	for _, param := range []string{"pipeline=false", "compress=true", "interpolateParams=true&multiStatements=true"} {
		t.Run(param, func(t *testing.T) { (&Site{DB: mysqltest.MariaDB(t).Open(t, param), Mark: "?"}).Run(t) })
	}
}

func TestPostgres(t *testing.T) {
	pgtest.Each(t, func(t *testing.T, s *pgtest.Server) {
		dsn := s.DSN(t)
		pgtest.Run(t, pgtest.Open(t, dsn), "DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET deadlock_timeout = 20', current_database()); END $$")
		(&Site{DB: pgtest.Open(t, dsn), Mark: "$"}).Run(t)
	})
}

func TestLiveSQLServer(t *testing.T) {
	dsn := os.Getenv("MILLRACE_MSSQL_DSN")
	if dsn == "" {
		t.Skip("MILLRACE_MSSQL_DSN is not set") // in CI too, where no server can be installed
	}
	db := testkit.Must(sql.Open("millrace-mssql", dsn))
	t.Cleanup(func() { db.Close() })
	(&Site{DB: db, Mark: "@p"}).Run(t)
}

// A counter counts a connection's writes, each of which is a round trip.
type counter struct {
	net.Conn
	writes *atomic.Int64
}

func (c counter) Write(p []byte) (int, error) {
	c.writes.Add(1)
	return c.Conn.Write(p)
}

func counting(writes *atomic.Int64) func(context.Context, string, string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		return counter{conn, writes}, err
	}
}

func countedMySQL(t *testing.T, dsn string, writes *atomic.Int64) *Site {
	cfg := testkit.Must(mysql.ParseDSN(dsn))
	cfg.DialFunc = counting(writes)
	return openSite(t, sql.OpenDB(testkit.Must(mysql.NewConnector(cfg))), "?")
}

func openSite(t *testing.T, db *sql.DB, mark string) *Site {
	t.Cleanup(func() { db.Close() })
	s := &Site{DB: db, Mark: mark}
	s.Create(t)
	s.Reset(t)
	return s
}

func TestRoundTrips(t *testing.T) {
	// Each figure is for fifty new statements, the same again, writes alone, and writes with a read.
	check := func(t *testing.T, s *Site, writes *atomic.Int64, want string) {
		var reads, execs, mixed millrace.Pipeline
		for i := range 50 {
			millrace.QueueOne(&reads, new(user), s.SQL(selectUser)+fmt.Sprintf(" /* %d */", i), 1)
			millrace.QueueExec(&execs, nil, s.SQL(raiseScore), 1)
		}
		millrace.QueueExec(&mixed, nil, s.SQL(raiseScore), 1)
		millrace.QueueOne(&mixed, new(user), s.SQL(selectUser)+" /* 0 */", 1)
		s.Exec(t, raiseScore, 1)
		var got []int64
		for _, p := range []*millrace.Pipeline{&reads, &reads, &execs, &mixed} {
			before := writes.Load()
			testkit.Check(t, p.Run(t.Context(), s.DB))
			got = append(got, writes.Load()-before)
		}
		testkit.Equal(t, fmt.Sprint(got), want)
	}
	t.Run("mysql", func(t *testing.T) {
		writes := new(atomic.Int64)
		check(t, countedMySQL(t, mysqltest.MariaDB(t).DSN(t), writes), writes, "[2 1 2 2]")
		check(t, countedMySQL(t, mysqltest.MariaDB(t).DSN(t, "pipeline=false"), writes), writes, "[100 50 53 5]")
	})
	t.Run("postgres", func(t *testing.T) {
		writes, cfg := new(atomic.Int64), testkit.Must(postgres.ParseConfig(pgtest.Newest(t).DSN(t, "sslmode=disable")))
		cfg.DialFunc = counting(writes)
		check(t, openSite(t, sql.OpenDB(testkit.Must(postgres.NewConnector(cfg))), "$"), writes, "[2 1 1 2]")
	})
}

func TestListsOfAllLengthsMakeFewStatements(t *testing.T) {
	s := openSite(t, mysqltest.MariaDB(t).Open(t), "?")
	s.DB.SetMaxOpenConns(1)
	var ids []int
	for n := range 200 {
		ids = append(ids, 3+n)
		s.Want(t, s.DB, "[3]", "SELECT id FROM users WHERE id IN (?)", millrace.In(ids))
	}
	status := testkit.Must(millrace.One[struct {
		VariableName string
		Value        int
	}](t.Context(), s.DB, "SHOW SESSION STATUS LIKE 'Com_stmt_prepare'"))
	testkit.Equal(t, status.Value, 9)
}

func TestMySQLStatementsThatNeedTheirOwnExchange(t *testing.T) {
	mysqltest.Each(t, func(t *testing.T, server *mysqltest.Server) {
		s := openSite(t, server.Open(t, "maxAllowedPacket=4096"), "?")
		s.Exec(t, "CREATE TABLE plain (id INT AUTO_INCREMENT PRIMARY KEY, f FLOAT) ENGINE = MyISAM")
		var (
			p      millrace.Pipeline
			result sql.Result
			word   string
			size   int
			float  float32
			types  [3]string
		)
		millrace.QueueExec(&p, nil, "SET @word = 1")
		millrace.QueueOne(&p, new(int), "SELECT @word")
		millrace.QueueExec(&p, nil, "SET @word = ?", "text")
		millrace.QueueOne(&p, &word, "SELECT @word")
		millrace.QueueOne(&p, &size, "SELECT LENGTH(?)", make([]byte, 10_000))
		millrace.QueueExec(&p, &result, "INSERT INTO plain (f) VALUES (16777216)")
		millrace.QueueOne(&p, &float, "SELECT f FROM plain WHERE id = LAST_INSERT_ID()")
		for i, arg := range []any{1, "one", 1.5} {
			millrace.QueueOne(&p, &types[i], "SELECT ?", arg)
		}
		testkit.Check(t, p.Run(t.Context(), s.DB))
		testkit.Equal(t, fmt.Sprint(word, " ", size, int(float), testkit.Must(result.LastInsertId()), types), "text 10000 16777216 1 [1 one 1.5]")

		millrace.QueueExec(&p, nil, "DELETE FROM plain")
		millrace.QueueExec(&p, nil, s.SQL(insertNote), 1, 99)
		testkit.WantText(t, p.Run(t.Context(), s.DB), "statement 2", "some writes stay")
	})
}

func TestAutocommitIsAsItsCallerLeftIt(t *testing.T) {
	for _, c := range []struct{ param, script, want string }{
		{"", "SET autocommit = 0; SET autocommit = 1; failure", "[1]"},
		{"", "SET autocommit = 0; SET autocommit = 1; BEGIN; pipeline; COMMIT", "[1]"},
		{"", "BEGIN; pipeline; SET @note = 'autocommit'; COMMIT", "[1]"},
		{"", "BEGIN; pipeline; SET @@session.autocommit = 0; COMMIT", "[0]"},
		{"", "SET autocommit = 0; pipeline; failure; COMMIT", "[0]"},
		{"autocommit=0", "SET autocommit = 1; failure; BEGIN; pipeline; ROLLBACK", "[1]"},
		{"autocommit=0", "pipeline; COMMIT", "[0]"},
	} {
		s := openSite(t, mysqltest.MariaDB(t).Open(t, c.param), "?")
		conn := testkit.Must(s.DB.Conn(t.Context()))
		for step := range strings.SplitSeq(c.script, "; ") {
			var p millrace.Pipeline
			switch millrace.QueueExec(&p, nil, s.SQL(raiseScore), 1); step {
			case "failure":
				millrace.QueueExec(&p, nil, s.SQL(insertNote), 1, 99)
				testkit.WantText(t, p.Run(t.Context(), conn), "statement 2")
			case "pipeline":
				testkit.Check(t, p.Run(t.Context(), conn))
			default:
				testkit.Check(t, testkit.ErrorOf(conn.ExecContext(t.Context(), step)))
			}
		}
		s.Want(t, conn, c.want, "SELECT @@autocommit + 0 /* "+c.script+" */")
		conn.Close()
	}
}

// In a list of text, servers compare a DECIMAL as a DOUBLE, or a TIME as text.
func TestAMySQLListMatchesWhatItsValuesDo(t *testing.T) {
	check := func(t *testing.T, db *sql.DB) {
		s := &Site{DB: db, Mark: "?", names: strings.NewReplacer()}
		s.Exec(t, "CREATE TABLE t (id INT, d DECIMAL(40, 20), whole TIME, fine TIME(3), word VARCHAR(20))")
		s.Exec(t, "INSERT INTO t VALUES (1, 12345678901234567.1, '01:00:00', '-100:00:00.5', '1.0'), (2, 12345678901234567.2, '00:00:02', '00:00:02', '1:00'), "+
			"(3, -1.50000000000000000001, '03:00:00', '03:00:00', '01:00:00')")
		for _, c := range []struct {
			want, column string
			list         any
		}{
			{"[1]", "d", millrace.In([]string{"12345678901234567.1", "-1.5", "+7."})},
			{"[2 3]", "d + 0", millrace.In([]any{[]byte("12345678901234567.2"), sql.NullString{String: "-1.50000000000000000001", Valid: true}})},
			{"[1 2]", "whole", millrace.In([]string{"01:00:00", "00:00:02.000", "03:00:00.6"})},
			{"[1 2]", "whole", millrace.In([]time.Duration{time.Hour, 2 * time.Second, 0})},
			{"[1 2]", "fine", millrace.In([]time.Duration{-100*time.Hour - time.Second/2, 2 * time.Second})},
			{"[1 2]", "COALESCE(fine)", millrace.In([]string{"-100:00:00.5", "00:00:02"})},
			{"[]", "word", millrace.In([]string{"1", "01:00:00.0"})},
			{"[1]", "id * 1000000000", millrace.In([]time.Duration{time.Second, time.Hour})},
		} {
			s.Want(t, db, c.want, "SELECT id FROM t WHERE "+c.column+" IN (?) ORDER BY id", c.list)
		}
		s.Exec(t, "DELETE FROM t WHERE d NOT IN (?)", millrace.In([]string{"12345678901234567.1", "-1.5"}))
		s.Exec(t, "DELETE FROM t WHERE whole NOT IN (?)", millrace.In([]string{"01:00:00", "00:00:02"}))
		s.Want(t, db, "[1]", "SELECT id FROM t")
	}
	mysqltest.Each(t, func(t *testing.T, server *mysqltest.Server) {
		if server.Name == "mysql57" {
			list := millrace.In([]string{"12345678901234567.1", "7"})
			testkit.WantText(t, testkit.ErrorOf(server.Open(t).Exec("DO 1.5 IN (?)", list)), "only 15 digits")
			return
		}
		check(t, server.Open(t))
		check(t, server.Open(t, "interpolateParams=true"))
	})
}

func TestAPipelineKnowsMySQLsAliases(t *testing.T) {
	s := openSite(t, mysqltest.MariaDB(t).Open(t), "?")
	s.Exec(t, insertNote, 7, 2)
	var p millrace.Pipeline
	var note struct {
		ID, UserID int
		Author     *user `db:"u"`
	}
	millrace.QueueOne(&p, &note, s.SQL("SELECT n.*, u.id, u.name FROM notes n JOIN users u ON u.id = n.user_id"))
	testkit.Check(t, p.Run(t.Context(), s.DB))
	testkit.Equal(t, fmt.Sprint(note.ID, note.Author), "7 &{2 Bo}")
}

func TestPostgresStatementsThatChangeLaterOnes(t *testing.T) {
	pgtest.Each(t, func(t *testing.T, server *pgtest.Server) {
		db := server.Open(t)
		var p millrace.Pipeline
		var got []string
		millrace.QueueExec(&p, nil, "CREATE TYPE mood AS ENUM ('sad', 'glad')")
		millrace.QueueExec(&p, nil, "CREATE TABLE t (m mood UNIQUE DEFERRABLE INITIALLY DEFERRED, d daterange, u uuid)")
		millrace.QueueExec(&p, nil, "INSERT INTO t VALUES ($1, '[2001-02-03,)', $2)", "glad", [16]byte{15: 1})
		millrace.QueueAll(&p, &got, "SELECT d FROM t WHERE m IN ($1) AND u IN ($2) AND u IN ($3)",
			millrace.In([]string{"glad"}), millrace.In([][16]byte{{15: 1}}), millrace.In([]string{"00000000-0000-0000-0000-000000000001"}))
		testkit.Check(t, p.Run(t.Context(), db))
		testkit.Equal(t, fmt.Sprint(got), "[[2001-02-03,)]")

		millrace.QueueExec(&p, nil, "INSERT INTO t VALUES ('sad'), ('glad')")
		if err := p.Run(t.Context(), db); !millrace.IsDuplicate(err) { // at the commit
			t.Errorf("got %v", err)
		}
		testkit.Equal(t, pgtest.Text(t, db, "SELECT count(*) FROM t"), "(1)")
	})
}

func TestACancelledPipelineStoresNothing(t *testing.T) {
	for sleep, s := range map[string]*Site{
		"DO SLEEP(60)":        openSite(t, mysqltest.MariaDB(t).Open(t), "?"),
		"SELECT pg_sleep(60)": openSite(t, pgtest.Newest(t).Open(t), "$"),
	} {
		var p millrace.Pipeline
		millrace.QueueExec(&p, nil, s.SQL(insertNote), 1, 1)
		millrace.QueueExec(&p, nil, sleep)
		millrace.QueueExec(&p, nil, s.SQL(insertNote), 2, 1)
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		testkit.WantIs(t, p.Run(ctx, s.DB), context.DeadlineExceeded)
		cancel()
		s.Exec(t, insertNote, 1, 1) // which waits for the pipeline's lock
		s.Want(t, s.DB, "[1]", selectNotes)
	}
}
