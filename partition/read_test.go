package partition_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/partition"
)

// eightRows makes a table t whose ids and keys run from 1 to 8.
func eightRows(t *testing.T, db *sql.DB) []int {
	exec(t, db, "CREATE TABLE t (id INT, k INT PRIMARY KEY)", "INSERT INTO t VALUES (1,1),(2,2),(3,3),(4,4),(5,5),(6,6),(7,7),(8,8)")
	return []int{1, 2, 3, 4, 5, 6, 7, 8}
}

func checkSnapshot(t *testing.T, db *sql.DB, source partition.Source) {
	want := eightRows(t, db)
	plan := split(t, db, source, 8)
	var writer sync.WaitGroup
	var done atomic.Bool
	defer writer.Wait()
	defer done.Store(true)
	writer.Go(func() { // moves every row to another part, again and again
		for !done.Load() {
			if _, err := db.Exec("UPDATE t SET k = -k"); err != nil {
				t.Error(err)
				return
			}
		}
	})
	options := partition.Options{Connections: 8, Warn: func(message string) { t.Error(message) }}
	for range 10 {
		if got := readIDs(t, db, plan, options); !slices.Equal(got, want) {
			t.Fatalf("read %v while the rows moved", got)
		}
	}
}

func TestPartsOfATableShareASnapshot(t *testing.T) {
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		checkSnapshot(t, s.Open(t), partition.Source{Table: "t"})
	})
}

// The lock for a query, and a new account, would disturb a shared server.
func TestSnapshotAndPrivileges(t *testing.T) {
	s := mysqltest.StartMariaDB(t)
	dsn := s.DSN(t)
	db := mysqltest.Open(t, dsn)
	checkSnapshot(t, db, partition.Source{Query: "SELECT * FROM t", On: "k"})

	exec(t, db, "CREATE USER reader@'127.0.0.1'", "GRANT SELECT ON t TO reader@'127.0.0.1'", "CREATE TABLE m ENGINE=MyISAM AS SELECT * FROM t")
	reader := mysqltest.Open(t, strings.Replace(dsn, "root", "reader", 1))
	for _, c := range []struct {
		db          *sql.DB
		table, want string
	}{{reader, "t", "LOCK TABLES privilege"}, {db, "m", "keeps no snapshots"}} {
		var warning string
		plan := split(t, c.db, partition.Source{Table: c.table, On: "k"}, 4)
		got := readIDs(t, c.db, plan, partition.Options{PreferSpeed: true, Warn: func(message string) { warning = message }})
		if len(got) != 8 || !strings.Contains(warning, c.want) {
			t.Errorf("read %v with the warning %q; want %q", got, warning, c.want)
		}
	}
}

func TestLostConnectionIsRetried(t *testing.T) {
	for _, c := range []struct {
		connections, rows int
		warned            bool
	}{{2, 8, false}, {1, 9, true}} {
		db := mysqltest.MariaDB(t).Open(t)
		eightRows(t, db)
		var rows atomic.Int64
		var killed, warned bool
		err := split(t, db, partition.Source{Table: "t"}, 2).Read(t.Context(), db, partition.Options{
			Connections: c.connections,
			PreferSpeed: true,
			Retry:       func(_ partition.Part, attempt int, _ error) bool { return attempt == 1 },
			Warn:        func(string) { warned = true },
		}, func(ctx context.Context, conn *sql.Conn, part partition.Part) error {
			if part.Index == 1 && !killed {
				killed = true
				id, _ := millrace.One[int](ctx, conn, "SELECT CONNECTION_ID()")
				exec(t, db, fmt.Sprint("KILL ", id), "INSERT INTO t VALUES (9, 9)") // only a new snapshot has this row
			}
			read, err := millrace.All[struct{ ID, K int }](ctx, conn, part.Query)
			rows.Add(int64(len(read)))
			return err
		})
		if err != nil || int(rows.Load()) != c.rows || warned != c.warned {
			t.Errorf("%+v: %d rows, warned %v, %v", c, rows.Load(), warned, err)
		}
	}
}

func TestFailureEndsTheReadAndFreesThePool(t *testing.T) {
	db := mysqltest.MariaDB(t).Open(t)
	eightRows(t, db)
	failure := errors.New("no room")
	for _, limit := range []int{1, 3} {
		db.SetMaxOpenConns(limit)
		err := split(t, db, partition.Source{Table: "t"}, 8).Read(t.Context(), db, partition.Options{},
			func(ctx context.Context, _ *sql.Conn, part partition.Part) error {
				if part.Index == 0 {
					return failure
				}
				<-ctx.Done()
				return ctx.Err()
			})
		if err != failure || db.Stats().InUse != 0 {
			t.Errorf("%v, with %d connections in use", err, db.Stats().InUse)
		}
		exec(t, db, "UPDATE t SET id = id + 1") // no read-only transaction or lock is left
	}
}

func TestSessionsSelectLimitShortensNoPart(t *testing.T) {
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		db := s.Open(t, "sql_select_limit=1")
		want := eightRows(t, db)
		exec(t, db, "CREATE INDEX a ON t (id)")
		for _, source := range []partition.Source{{Table: "t"}, {Table: "t", On: "id"}} {
			for _, parts := range []int{1, 2} {
				plan := split(t, db, source, parts)
				if got := readIDs(t, db, plan, partition.Options{}); !slices.Equal(got, want) || len(plan.Warnings) > 0 {
					t.Errorf("%d parts have %v, and the warnings %q", parts, got, plan.Warnings)
				}
			}
		}
	})
}

// Without autocommit, Split's queries leave a snapshot open on a connection of the pool.
func TestReadDoesNotUseAnOlderSnapshot(t *testing.T) {
	dsn := mysqltest.MariaDB(t).DSN(t)
	writer, db := mysqltest.Open(t, dsn), mysqltest.Open(t, mysqltest.WithParams(dsn, "autocommit=0"))
	want := eightRows(t, writer)
	for _, parts := range []int{1, 2} {
		plan := split(t, db, partition.Source{Table: "t"}, parts)
		want = append(want, 8+parts)
		exec(t, writer, fmt.Sprintf("INSERT INTO t VALUES (%d, %[1]d)", 8+parts))
		if got := readIDs(t, db, plan, partition.Options{}); !slices.Equal(got, want) {
			t.Errorf("%d parts have %v, want %v", parts, got, want)
		}
	}
}
