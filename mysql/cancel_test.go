package mysql_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/mysql"
)

// endless is 400 MB of rows: more than any test waits for.
var endless = "SELECT a.n, REPEAT('x', 4000) text FROM " + strings.Replace(series(3), "series", "a, ", 1) + series(2)

type numbered struct {
	N    int
	Text []byte
}

// process returns what a connection is doing, or "" once it has gone. MySQL fails a
// read of information_schema.PROCESSLIST while anybody's statement is not UTF-8.
func process(t *testing.T, db *sql.DB, id int) (command, statement string) {
	rows := testkit.Must(db.Query("SHOW PROCESSLIST"))
	defer rows.Close()
	row := slices.Repeat([]any{new(any)}, len(testkit.Must(rows.Columns())))
	for rows.Next() {
		var listed int
		var doing, info sql.NullString
		row[0], row[4], row[7] = &listed, &doing, &info
		if testkit.Check(t, rows.Scan(row...)); listed == id {
			return doing.String, info.String
		}
	}
	testkit.Check(t, rows.Err())
	return "", ""
}

func isRunning(t *testing.T, db *sql.DB, id int, statement string) bool {
	command, running := process(t, db, id)
	return command != "Sleep" && strings.HasPrefix(running, statement)
}

func hasGone(t *testing.T, db *sql.DB, id int) bool {
	command, _ := process(t, db, id)
	return command == ""
}

func TestCancellingEndsTheCall(t *testing.T) {
	eachDB(t, "", func(t *testing.T, _ *mysqltest.Server, db *sql.DB) {
		for _, args := range [][]any{nil, {true}} {
			testkit.Check(t, db.Ping()) // a dial that times out has an error of its own
			ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
			_, err := db.ExecContext(ctx, "SELECT SLEEP(60) FROM DUAL"+strings.Repeat(" WHERE ?", len(args)), args...)
			testkit.Equal(t, err, context.DeadlineExceeded, "error")
			cancel()
		}
		id := connectionID(t, db)
		ctx, cancel := context.WithCancel(t.Context())
		testkit.Equal(t, testkit.Must(millrace.One[int](ctx, db, "SELECT 1")), 1, "value")
		cancel()
		testkit.WantIs(t, testkit.ErrorOf(db.ExecContext(ctx, "DO 1")), context.Canceled)
		testkit.Equal(t, connectionID(t, db), id, "connection after a late cancel")
	})
}

func TestCancellingStopsTheServer(t *testing.T) {
	eachDB(t, "", func(t *testing.T, s *mysqltest.Server, db *sql.DB) {
		watcher, id := s.Open(t), connectionID(t, db)
		ctx, cancel := context.WithCancel(t.Context())
		failed := make(chan error)
		go func() { failed <- testkit.ErrorOf(db.ExecContext(ctx, "DO BENCHMARK(2e8, SHA2('a', 512))")) }()
		testkit.Eventually(t, "the query runs", func() bool { return isRunning(t, watcher, id, "DO BENCHMARK") })
		cancel()
		testkit.Equal(t, <-failed, context.Canceled, "error")
		testkit.Eventually(t, "the query stops", func() bool { return hasGone(t, watcher, id) })
	})
}

func TestLateKillNeverHitsTheNextStatement(t *testing.T) {
	eachDB(t, "", func(t *testing.T, _ *mysqltest.Server, db *sql.DB) {
		for i := range 30 {
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Millisecond+time.Duration(i)*50*time.Microsecond)
			if _, err := db.ExecContext(ctx, "DO SLEEP(0.005)"); err != nil {
				testkit.WantIs(t, err, context.DeadlineExceeded)
			}
			cancel()
			expect(t, db, "0", "SELECT SLEEP(0.01)") // 1 if it is interrupted
		}
	})
}

func TestEachCallerGetsItsOwnReply(t *testing.T) {
	db := mysqltest.MariaDB(t).Open(t)
	db.SetMaxOpenConns(3)
	var callers sync.WaitGroup
	for caller := range 12 {
		callers.Go(func() {
			for i := range 60 {
				ctx, cancel := context.WithTimeout(t.Context(), time.Duration((7*i+3*caller)%40)*200*time.Microsecond)
				want := caller*1000 + i
				got, err := millrace.One[int](ctx, db, "SELECT ?", want)
				if err == nil && got != want || err != nil && ctx.Err() == nil && !isTimeout(err) {
					t.Errorf("got %d, %v; want %d", got, err, want)
				}
				cancel()
			}
		})
	}
	callers.Wait()
}

// isTimeout covers a dial, which may time out just before its context does.
func isTimeout(err error) bool {
	var timeout interface{ Timeout() bool }
	return errors.As(err, &timeout) && timeout.Timeout()
}

func TestBorrowedBytesOutliveACancel(t *testing.T) {
	db := mysqltest.MariaDB(t).Open(t)
	ctx, cancel := context.WithCancel(t.Context())
	rows := testkit.Must(db.QueryContext(ctx, endless))
	defer rows.Close()
	var borrowed sql.RawBytes
	rows.Next()
	testkit.Check(t, rows.Scan(new(int), &borrowed))
	cancel()
	for range 20 {
		exec(t, db, "SELECT 1, REPEAT('y', 20000)")
		get[string](t, db, "SELECT REPEAT('y', 20000)")
	}
	testkit.Equal(t, string(borrowed), strings.Repeat("x", 4000), "borrowed bytes")
	for rows.Next() {
	}
	testkit.WantIs(t, rows.Err(), context.Canceled)
}

func TestBreakDrainsALittleAndAbandonsALot(t *testing.T) {
	eachDB(t, "", func(t *testing.T, _ *mysqltest.Server, db *sql.DB) {
		first := func(db millrace.Querier, query string) {
			for _, err := range millrace.Query[numbered](t.Context(), db, query) {
				testkit.Check(t, err)
				break
			}
		}
		id := connectionID(t, db)
		first(db, endless+" LIMIT 3")
		testkit.Equal(t, connectionID(t, db), id, "connection after a short reply")
		first(db, endless)
		testkit.Equal(t, connectionID(t, db) != id, true, "the connection was dropped")

		exec(t, db, "CREATE TABLE t (v INT)")
		tx := testkit.Must(db.Begin())
		exec(t, tx, "INSERT INTO t VALUES (1)")
		first(tx, endless+" LIMIT 5000")
		testkit.Check(t, tx.Commit())
		expect(t, db, "1", "SELECT v FROM t")
	})
}

func TestBreakAbandonsAReplyThatStalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := (&script{messages: loggedIn(prepared(), resultOf(binaryRow(1, "a"))), stall: true}).open(t, "")
		for _, err := range millrace.Frames(t.Context(), db, "SELECT", 1) {
			testkit.Check(t, err)
			break
		}
		testkit.Equal(t, db.Stats().OpenConnections, 0, "open connections")
	})
}

func TestSlowReaderGetsEveryRowOrAnError(t *testing.T) {
	eachDB(t, "net_write_timeout=1", func(t *testing.T, s *mysqltest.Server, db *sql.DB) {
		watcher, id := s.Open(t), connectionID(t, db)
		rows := testkit.Must(db.Query(endless))
		defer rows.Close()
		testkit.Eventually(t, "the server gives up", func() bool { return hasGone(t, watcher, id) })
		for rows.Next() {
		}
		testkit.WantIs(t, rows.Err(), mysql.ErrInvalidConn)
	})
}

func TestWriteThatMayHaveRunIsNotRetried(t *testing.T) {
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		dsn := s.DSN(t)
		db := single(t, dsn)
		exec(t, db, "CREATE TABLE t AS SELECT 0 n")
		for i, args := range [][]any{nil, {"the mark"}} {
			query := "UPDATE t SET n = n + 1 WHERE '' <> " + []string{"'the mark'", "?"}[i]
			_, err := openTapped(t, dsn, &tap{dropAfter: "the mark"}).Exec(query, args...)
			testkit.WantIs(t, err, mysql.ErrInvalidConn)
			testkit.Equal(t, errors.Is(err, driver.ErrBadConn), false, "invites a retry")
			expect(t, db, fmt.Sprint(i+1), "SELECT n FROM t")
		}
	})
}

func TestPoolReplacesAConnectionThatTheServerClosed(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("this platform cannot look at an idle connection")
	}
	eachDB(t, "", func(t *testing.T, s *mysqltest.Server, db *sql.DB) {
		watcher, id := s.Open(t), connectionID(t, db)
		exec(t, db, "SET wait_timeout = 1")
		testkit.Eventually(t, "the server closes the connection", func() bool { return hasGone(t, watcher, id) })
		testkit.Equal(t, connectionID(t, db) != id, true, "the connection is new")
	})
}

func TestServerThatRefusesLargeRequestsAndRestarts(t *testing.T) {
	t.Parallel()
	s := mysqltest.StartMariaDB(t, "--max-allowed-packet=64K")
	asked := single(t, s.DSN(t, "maxAllowedPacket=0"))
	testkit.WantText(t, testkit.ErrorOf(asked.Exec("SELECT LENGTH(?)", strings.Repeat("x", 100<<10))), "max_allowed_packet")
	expect(t, asked, "1", "SELECT LENGTH(?)", "x")

	db := single(t, s.DSN(t))
	exec(t, db, "CREATE TABLE t AS SELECT 1 v")
	for _, size := range []int{100 << 10, 12 << 20} {
		testkit.WantIs(t, testkit.ErrorOf(db.Exec("DO '"+strings.Repeat("x", size)+"'")), mysql.ErrPktTooLarge)
	}
	expect(t, db, "1", "SELECT v FROM t WHERE ?", true)
	s.Kill()
	testkit.Check(t, s.Restart())
	expect(t, db, "1", "SELECT v FROM t WHERE ?", true)
}
