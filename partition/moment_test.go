package partition_test

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/mysql"
	"github.com/millrace/millrace/partition"
)

// says reports whether a warning has the wanted words, or like them is empty.
func says(warning, want string) bool {
	return strings.Contains(warning, want) && (warning == "") == (want == "")
}

// An outcome is what a Read of the column id gave, and how.
type outcome struct {
	ids         []int
	connections int
	warning     string
	err         error
}

// observe reads a plan over up to four connections. It calls meanwhile once, when a part has been read.
func observe(t *testing.T, db *sql.DB, plan *partition.Plan, preferSpeed bool, meanwhile func()) (o outcome) {
	var mu sync.Mutex
	conns := map[*sql.Conn]bool{}
	meanwhile = sync.OnceFunc(meanwhile)
	options := partition.Options{Connections: 4, PreferSpeed: preferSpeed, Warn: func(message string) { o.warning = message }}
	o.err = plan.Read(t.Context(), db, options, func(ctx context.Context, conn *sql.Conn, part partition.Part) error {
		mu.Lock()
		defer mu.Unlock()
		defer meanwhile()
		rows, err := millrace.All[struct{ ID int }](ctx, conn, part.Query, millrace.IgnoreExtraColumns)
		for _, row := range rows {
			o.ids = append(o.ids, row.ID)
		}
		conns[conn] = true
		return err
	})
	slices.Sort(o.ids)
	o.connections = len(conns)
	return o
}

func (o outcome) expect(t *testing.T, ids []int, connections int, warning string) {
	t.Helper()
	if o.err != nil || !slices.Equal(o.ids, ids) || o.connections != connections || !says(o.warning, warning) {
		t.Errorf("got %+v; want %v over %d connections, and the warning %q", o, ids, connections, warning)
	}
}

// userWith opens the database of dsn as a new user who has only some privileges on it.
func userWith(t *testing.T, db *sql.DB, dsn, privileges string) *sql.DB {
	cfg, err := mysql.ParseDSN(dsn)
	if err != nil {
		t.Fatal(err)
	}
	cfg.User, cfg.Passwd = "reader_"+rand.Text()[:8], ""
	account := cfg.User + "@'127.0.0.1'"
	exec(t, db, "CREATE USER "+account, "GRANT "+privileges+" ON * TO "+account)
	t.Cleanup(func() { exec(t, db, "DROP USER "+account) })
	return mysqltest.Open(t, cfg.FormatDSN())
}

func byKey(query string) partition.Source { return partition.Source{Query: query, On: "k"} }

// moveRows puts each of eightRows in another part.
const moveRows = "UPDATE t SET k = IF(k > 0, k - 100, k + 100)"

func TestPartsShowOneMoment(t *testing.T) {
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		dsn := s.DSN(t, "transaction_isolation='READ-UNCOMMITTED'")
		if s.MariaDB {
			dsn = strings.Replace(dsn, "transaction_", "tx_", 1)
		}
		db := mysqltest.Open(t, dsn)
		want := eightRows(t, db)
		exec(t, db, "CREATE TABLE u (id INT PRIMARY KEY) SELECT id FROM t", "CREATE VIEW v AS SELECT id, k FROM t JOIN u USING (id)",
			"CREATE FUNCTION known(n INT) RETURNS INT READS SQL DATA RETURN (SELECT COUNT(*) FROM u WHERE id = n)", "CREATE VIEW w AS SELECT * FROM t WHERE known(id)")
		reader := userWith(t, db, dsn, "SELECT")
		for _, c := range []struct {
			db      *sql.DB
			source  partition.Source
			warning string
		}{
			{db, partition.Source{Table: "t"}, ""},
			{db, partition.Source{Table: "v", On: "k"}, ""},
			{db, partition.Source{Table: "t", Where: "id IN (SELECT id FROM u)"}, ""},
			{db, byKey("SELECT a.id, b.k FROM t a, (u JOIN t AS b USING (id)) WHERE a.id = b.id AND EXTRACT(DAY FROM '2024-01-02') = 2"), ""},
			{db, byKey("WITH c AS (SELECT * FROM t), d (n) AS (SELECT id FROM u) SELECT id, k FROM c LEFT JOIN d ON n = id"), ""},
			{db, byKey("SELECT * FROM t WHERE id < 3 UNION SELECT * FROM t WHERE id >= 3"), "alias of its own"},
			{db, byKey("WITH t AS (SELECT * FROM t) SELECT t.* FROM t JOIN u USING (id)"), "alias of its own"},
			{db, partition.Source{Table: "t", Where: "known(id)"}, "stored function known"},
			{db, partition.Source{Table: "w", On: "k"}, "stored function known"},
			{reader, partition.Source{Table: "t"}, "LOCK TABLES privilege"},
			{reader, partition.Source{Table: "v", On: "k"}, "SHOW VIEW privilege"},
			{reader, byKey("SELECT * FROM t"), "LOCK TABLES privilege"},
		} {
			t.Run(c.source.Table+c.source.Where+c.source.Query, func(t *testing.T) {
				if s.IsOld() && strings.HasPrefix(c.source.Query, "WITH") {
					t.Skip("this server has no WITH")
				}
				connections := 4
				if c.warning != "" {
					connections = 1
				}
				observe(t, c.db, split(t, c.db, c.source, 4), false, func() { exec(t, db, moveRows) }).expect(t, want, connections, c.warning)
			})
		}
		observe(t, reader, split(t, reader, partition.Source{Table: "t"}, 4), true, func() {}).expect(t, want, 4, "not read at one moment")
	})
}

func TestSnapshotsStartTogetherWhileRowsMove(t *testing.T) {
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		db := s.Open(t)
		want := eightRows(t, db)
		exec(t, db, "CREATE VIEW v AS SELECT * FROM t")
		plans := []*partition.Plan{split(t, db, partition.Source{Table: "t"}, 4), split(t, db, byKey("SELECT * FROM v"), 4)}
		var writer sync.WaitGroup
		var done atomic.Bool
		defer writer.Wait()
		defer done.Store(true)
		writer.Go(func() {
			for !done.Load() {
				if _, err := db.Exec(moveRows); err != nil {
					t.Error(err)
					return
				}
			}
		})
		for i := range 10 {
			if o := observe(t, db, plans[i%2], false, func() {}); o.err != nil || !slices.Equal(o.ids, want) {
				t.Fatalf("read %+v while the rows moved", o)
			}
		}
	})
}

// A transaction that could commit between two snapshots must keep them from being shared.
func TestOpenWriteLeavesOneConnection(t *testing.T) {
	t.Parallel()
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		t.Parallel()
		var cases sync.WaitGroup // they only wait, so all run at once
		defer cases.Wait()
		for name, c := range map[string]struct{ table, write string }{
			"table":   {"t", moveRows},
			"view":    {"v", moveRows},
			"cascade": {"t", "DELETE FROM parent"},
		} {
			test := func(t *testing.T) {
				dsn := s.DSN(t)
				db := mysqltest.Open(t, dsn)
				want := eightRows(t, db)
				reader := userWith(t, db, dsn, "SELECT, LOCK TABLES, SHOW VIEW")
				exec(t, db, "CREATE VIEW v AS SELECT * FROM t", "CREATE TABLE parent (id INT PRIMARY KEY) SELECT id FROM t",
					"ALTER TABLE t ADD FOREIGN KEY (id) REFERENCES parent (id) ON DELETE CASCADE")
				tx, err := db.Begin()
				if err != nil {
					t.Fatal(err)
				}
				defer tx.Rollback() //nolint:errcheck // it may have been committed
				if _, err := tx.Exec(c.write); err != nil {
					t.Fatal(err)
				}
				commit := func() { _ = tx.Commit() }
				why := "Lock wait timeout"
				if s.IsOld() {
					why = "a lock does not stop the foreign key"
				}
				observe(t, reader, split(t, db, partition.Source{Table: c.table, On: "k"}, 4), false, commit).expect(t, want, 1, why)
			}
			cases.Go(func() { t.Run(name, test) })
		}
	})
}

func TestTablesThatAreNotReadAreNotLocked(t *testing.T) {
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		if s.IsOld() {
			t.Skip("this server has no WITH")
		}
		dsn := s.DSN(t)
		db := mysqltest.Open(t, dsn)
		want := eightRows(t, db)
		exec(t, db, "CREATE TABLE id (n INT)", "CREATE TABLE c (n INT)")
		// Any lock on these two, or on the server, would time out.
		other := mysqltest.Open(t, dsn)
		other.SetMaxOpenConns(1)
		exec(t, other, "LOCK TABLES id WRITE, c WRITE")
		plan := split(t, db, byKey("WITH c AS (SELECT k, id, TRIM('1' FROM id) AS rest FROM t) SELECT * FROM c"), 4)
		observe(t, db, plan, false, func() {}).expect(t, want, 4, "")
	})
}

func TestTableWithoutSnapshotsIsLockedOrRefused(t *testing.T) {
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		t.Parallel()
		dsn := s.DSN(t)
		db, impatient := mysqltest.Open(t, dsn), mysqltest.Open(t, mysqltest.WithParams(dsn, "lock_wait_timeout=1"))
		want := eightRows(t, db)
		exec(t, db, "ALTER TABLE t ENGINE=MyISAM", "CREATE VIEW inside AS SELECT * FROM t", "CREATE VIEW v AS SELECT * FROM inside")
		for _, source := range []partition.Source{{Table: "t"}, byKey("SELECT * FROM v")} {
			observe(t, db, split(t, db, source, 4), false, func() {
				if _, err := impatient.Exec(moveRows); err == nil {
					t.Error("the rows moved")
				}
			}).expect(t, want, 1, "keeps no snapshots")
		}
		reader := userWith(t, db, dsn, "SELECT")
		plan := split(t, reader, partition.Source{Table: "t"}, 4)
		if o := observe(t, reader, plan, false, func() {}); !errors.Is(o.err, partition.ErrNoSnapshot) || o.connections > 0 {
			t.Errorf("%+v", o)
		}
		if o := observe(t, reader, split(t, reader, byKey("SELECT * FROM v"), 4), false, func() {}); !errors.Is(o.err, partition.ErrNoSnapshot) {
			t.Errorf("behind a view: %+v", o)
		}
		observe(t, reader, plan, true, func() {}).expect(t, want, 4, "not read at one moment")
		observe(t, reader, split(t, reader, partition.Source{Table: "t"}, 1), false, func() {}).expect(t, want, 1, "")
	})
}

func TestEverySQLModeIsRead(t *testing.T) {
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		dsn := s.DSN(t)
		db := mysqltest.Open(t, dsn)
		exec(t, db, "CREATE TABLE t (id INT, k DATE PRIMARY KEY, c CHAR(5))",
			"INSERT INTO t VALUES (1, '2024-01-01', 'a'), (2, '2024-02-01', ''), (3, '2024-03-01', ''), (4, '2024-04-01', '')")
		for _, mode := range s.OddModes() {
			t.Run(mode, func(t *testing.T) {
				db := mysqltest.Open(t, mysqltest.WithParams(dsn, "sql_mode='"+mode+"'"))
				sources := []partition.Source{{Table: "t"}, byKey("SELECT * FROM t")}
				if mode == "ANSI" || mode == "ORACLE" {
					sources = append(sources, byKey(`SELECT "id", "k", 1 AS "\", 2 AS " LIMIT " FROM "t"`))
				}
				for _, source := range sources {
					observe(t, db, split(t, db, source, 4), false, func() {}).expect(t, []int{1, 2, 3, 4}, 4, "")
				}
			})
		}
	})
}
