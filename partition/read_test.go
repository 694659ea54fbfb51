package partition_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/partition"
)

// eightRows makes a table t whose ids and keys run from 1 to 8.
func eightRows(t *testing.T, db *sql.DB) []int {
	exec(t, db, "CREATE TABLE t (id INT, k INT PRIMARY KEY)", "INSERT INTO t VALUES (1,1),(2,2),(3,3),(4,4),(5,5),(6,6),(7,7),(8,8)")
	return []int{1, 2, 3, 4, 5, 6, 7, 8}
}

// loseConnection reads two parts, and kills the connection of one as a row arrives.
func loseConnection(t *testing.T, options partition.Options, lostPart int) (rows int, warning string, err error) {
	db := mysqltest.MariaDB(t).Open(t)
	eightRows(t, db)
	var count atomic.Int64
	var killed bool
	options.Retry = func(_ partition.Part, attempt int, _ error) bool { return attempt == 1 }
	options.Warn = func(message string) { warning = message }
	plan := split(t, db, partition.Source{Table: "t"}, 2)
	if lostPart < 0 {
		plan.Parts, lostPart = plan.Parts[1:], 1
	}
	err = plan.Read(t.Context(), db, options, func(ctx context.Context, conn *sql.Conn, part partition.Part) error {
		if part.Index == lostPart && !killed {
			killed = true
			id, _ := millrace.One[int](ctx, conn, "SELECT CONNECTION_ID()")
			exec(t, db, fmt.Sprint("KILL ", id), "INSERT INTO t VALUES (9, 9)") // only a new snapshot has this row
		}
		read, err := millrace.All[struct{ ID, K int }](ctx, conn, part.Query)
		count.Add(int64(len(read)))
		return err
	})
	return int(count.Load()), warning, err
}

func TestLostConnectionIsRetriedAtTheSameMomentOrNotAtAll(t *testing.T) {
	for name, c := range map[string]struct {
		options        partition.Options
		lostPart, rows int
		warning        string
		err            error
	}{
		"another has the snapshot": {partition.Options{Connections: 2}, 1, 8, "", nil},
		"no part is done":          {partition.Options{Connections: 1}, 0, 9, "", nil},
		"there is only one part":   {partition.Options{}, -1, 5, "", nil},
		"a part is done":           {partition.Options{Connections: 1}, 1, 4, "", partition.ErrNoSnapshot},
		"speed is preferred":       {partition.Options{Connections: 1, PreferSpeed: true}, 1, 9, "later moment", nil},
	} {
		rows, warning, err := loseConnection(t, c.options, c.lostPart)
		if rows != c.rows || !errors.Is(err, c.err) || !says(warning, c.warning) {
			t.Errorf("%s: %d rows, the warning %q, %v", name, rows, warning, err)
		}
	}
}

func TestPartIsNotRetriedOutsideItsTransaction(t *testing.T) {
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		db := s.Open(t)
		eightRows(t, db)
		options := partition.Options{Connections: 1, Retry: func(_ partition.Part, attempt int, _ error) bool { return attempt == 1 }}
		err := split(t, db, partition.Source{Table: "t"}, 2).Read(t.Context(), db, options, func(ctx context.Context, conn *sql.Conn, part partition.Part) error {
			if part.Index == 0 {
				return nil
			}
			_, err := conn.ExecContext(ctx, "ROLLBACK")
			return errors.Join(err, errors.New("as after a deadlock"))
		})
		if !errors.Is(err, partition.ErrNoSnapshot) {
			t.Error(err)
		}
	})
}

// The pause is what is under test: the server's timeouts have whole seconds.
func TestSlowReaderOutlastsTheSessionsTimeouts(t *testing.T) {
	t.Parallel()
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		t.Parallel()
		dsn := s.DSN(t)
		db := mysqltest.Open(t, dsn)
		eightRows(t, db)
		const width = 3 << 20 // so that a part is more than the sockets hold
		plan := split(t, db, partition.Source{Query: fmt.Sprintf("SELECT k, REPEAT('x', %d) AS wide FROM t", width), On: "k"}, 2)
		if dsn = mysqltest.WithParams(dsn, "wait_timeout=1", "net_write_timeout=1"); s.MariaDB {
			dsn = mysqltest.WithParams(dsn, "idle_transaction_timeout=1", "idle_readonly_transaction_timeout=1")
		}
		var total atomic.Int64
		err := plan.Read(t.Context(), mysqltest.Open(t, dsn), partition.Options{}, func(ctx context.Context, conn *sql.Conn, part partition.Part) error {
			pause := sync.OnceFunc(func() { time.Sleep(3 * time.Second) })
			if part.Index == 0 {
				pause() // before its query, and the other within
			}
			for f, err := range millrace.Frames(ctx, conn, part.Query) {
				if err != nil {
					return err
				}
				pause()
				total.Add(int64(f.Len()))
			}
			return nil
		})
		if err != nil || total.Load() != 8 {
			t.Errorf("%d rows, %v", total.Load(), err)
		}
	})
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

func TestReadersKeepThePoolsCharacterSet(t *testing.T) {
	db := mysqltest.MariaDB(t).Open(t, "charset=latin1")
	const acute = "\xe9"
	exec(t, db, "CREATE TABLE t (id INT PRIMARY KEY, s TEXT)", "INSERT INTO t VALUES (1, '"+acute+"'), (2, 'x'), (3, '"+acute+"')")
	plan := split(t, db, partition.Source{Table: "t", Where: "s = ?"}, 2, acute)
	if got := readIDs(t, db, plan, partition.Options{}, acute); !slices.Equal(got, []int{1, 3}) {
		t.Errorf("read %v", got)
	}
}
