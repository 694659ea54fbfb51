package mysql_test

import (
	"context"
	"database/sql"
	"fmt"
	"iter"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
)

// widePairs are 2 KB each, so that a thousand are more than a write reads ahead.
func widePairs(count int, each func(id int)) iter.Seq2[pair, error] {
	name := strings.Repeat("x", 2000)
	return pairs(count, func(p *pair) { p.Name = name; each(p.ID) })
}

// opaque hides what kind of handle it wraps.
type opaque struct{ session }

// eachHandle runs test on every kind of handle to a pool's only connection. Its writes are then committed.
func eachHandle(t *testing.T, db *sql.DB, test func(kind string, handle session)) {
	test("pool", db)
	conn := testkit.Must(db.Conn(t.Context()))
	test("conn", conn)
	testkit.Check(t, conn.Close())
	tx := testkit.Must(db.BeginTx(t.Context(), nil))
	test("tx", tx)
	test("wrapped tx", opaque{tx})
	testkit.Check(t, tx.Commit())
}

func TestBulkWriteFromAQueryOnItsOwnConnection(t *testing.T) {
	db := single(t, mysqltest.MariaDB(t).DSN(t))
	exec(t, db, "CREATE TABLE t (id INT, name TEXT)")
	id := connectionID(t, db)
	eachHandle(t, db, func(kind string, handle session) {
		for _, count := range []int{0, 3, 3000} {
			query := fmt.Sprintf("SELECT seq id, REPEAT('x', 2000) name FROM seq_1_to_3000 LIMIT %d", count)
			testkit.Equal(t, testkit.Must(millrace.Insert(t.Context(), handle, "t", millrace.Query[pair](t.Context(), handle, query))), int64(count), kind)
			opened := testkit.Must(millrace.Open(t.Context(), handle, query))
			testkit.Equal(t, testkit.Must(millrace.InsertFrames(t.Context(), handle, "t", func(yield func(*frame.Frame, error) bool) {
				defer opened.Close()
				opened.NextFrames()(yield)
			})), int64(count), kind)

			expect(t, handle, fmt.Sprint(2*count, ",", count*(count+1), ",", id), "SELECT COUNT(*), IFNULL(SUM(id), 0), CONNECTION_ID() FROM t")
			exec(t, handle, "DELETE FROM t")
		}
	})
}

func TestBulkWriteWhoseSourceRunsStatementsOnItsConnection(t *testing.T) {
	db := single(t, mysqltest.MariaDB(t).DSN(t))
	exec(t, db, "CREATE TABLE t (id INT, name TEXT)")
	eachHandle(t, db, func(kind string, handle session) {
		testkit.Check(t, testkit.ErrorOf(millrace.Insert(t.Context(), handle, "t", pairs(600, func(p *pair) {
			if p.ID%100 == 0 {
				exec(t, handle, "SET sql_mode = 'NO_BACKSLASH_ESCAPES'")
				p.Name = get[string](t, handle, `SELECT '\'`)
			}
		}))))
		expect(t, handle, "600,6,NO_BACKSLASH_ESCAPES", "SELECT COUNT(*), SUM(name = X'5C'), @@sql_mode FROM t")
		exec(t, handle, "SET sql_mode = DEFAULT")
		exec(t, handle, "DELETE FROM t")
		if kind == "pool" {
			return
		}
		var meddling error
		n := testkit.Must(millrace.Insert(t.Context(), handle, "t", widePairs(1000, func(id int) {
			if id == 1000 {
				meddling = testkit.ErrorOf(handle.ExecContext(t.Context(), "COMMIT"))
			}
		})))
		testkit.WantText(t, meddling, "in the middle of a bulk write")
		testkit.Equal(t, n, testkit.Must(exec(t, handle, "DELETE FROM t").RowsAffected()), kind)
	})
}

func TestBulkWriteGivesUpOnASourceThatKeepsItsConnection(t *testing.T) {
	db := single(t, mysqltest.MariaDB(t).DSN(t))
	exec(t, db, "CREATE TABLE t (name LONGBLOB)")
	f := frame.New(frame.Field{Name: "name", Type: frame.Type{Kind: frame.Bytes}})
	f.Column(0).AppendBytes(make([]byte, 100<<20))
	_, err := millrace.InsertFrames(t.Context(), db, "t", func(yield func(*frame.Frame, error) bool) {
		conn := testkit.Must(db.Conn(t.Context()))
		defer conn.Close()
		for yield(f, nil) {
		}
	})
	testkit.WantText(t, err, "another connection")
	expect(t, db, "0", "SELECT COUNT(*) FROM t")
}

func TestBulkWriteIsUndoneWhenItsSourcePanics(t *testing.T) {
	s := mysqltest.MariaDB(t)
	dsn := s.DSN(t)
	db := single(t, dsn)
	exec(t, db, "CREATE TABLE t (id INT, name TEXT)")
	test := func(kind string, handle session) {
		defer func() {
			testkit.Equal(t, recover(), any("no more"), kind)
			expect(t, handle, "0,1", "SELECT (SELECT COUNT(*) FROM t), @@autocommit")
		}()
		_, _ = millrace.Insert(t.Context(), handle, "t", widePairs(3000, func(id int) {
			if id == 3000 {
				panic("no more")
			}
		}))
	}
	eachHandle(t, db, test)
	test("larger pool", mysqltest.Open(t, dsn))
}

func TestBulkWriteIsNotCommittedByAnotherHand(t *testing.T) {
	db := single(t, mysqltest.MariaDB(t).DSN(t))
	exec(t, db, "CREATE TABLE t (id INT, name TEXT)")
	tx := testkit.Must(db.Begin())
	_, err := millrace.Insert(t.Context(), tx, "t", widePairs(3000, func(id int) {
		if id == 2900 {
			testkit.WantText(t, tx.Commit(), "in the middle of a bulk write")
		}
	}))
	testkit.WantIs(t, err, sql.ErrTxDone)
	expect(t, db, "0", "SELECT COUNT(*) FROM t")
}

func TestBulkWritesSideBySide(t *testing.T) {
	db := single(t, mysqltest.MariaDB(t).DSN(t))
	exec(t, db, "CREATE TABLE t (id INT, name TEXT)")
	eachHandle(t, db, func(kind string, handle session) {
		count := 100
		if kind == "pool" {
			count = 1000
		}
		var writers sync.WaitGroup
		for range 4 {
			writers.Go(func() {
				if _, err := millrace.Insert(t.Context(), handle, "t", widePairs(count, func(int) {})); err != nil {
					t.Errorf("%s: %v", kind, err)
				}
			})
		}
		writers.Wait()
		testkit.Equal(t, testkit.Must(exec(t, handle, "DELETE FROM t").RowsAffected()), int64(4*count), kind)
	})
}

func TestBulkWriteOutwaitsTheServersTimeouts(t *testing.T) {
	t.Parallel()
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		t.Parallel()
		params := "wait_timeout=1&net_read_timeout=1"
		if s.MariaDB {
			params += "&idle_transaction_timeout=1&idle_write_transaction_timeout=1"
		}
		for _, inTx := range []bool{false, true} {
			dsn := s.DSN(t)
			exec(t, mysqltest.Open(t, dsn), "CREATE TABLE t (id INT, name TEXT)")
			db := mysqltest.Open(t, mysqltest.WithParams(dsn, params))
			var handle session = db
			if inTx {
				tx := testkit.Must(db.BeginTx(t.Context(), nil))
				defer tx.Rollback() //nolint:errcheck // only for its locks
				handle = tx
			}
			testkit.Check(t, testkit.ErrorOf(millrace.Insert(t.Context(), handle, "t", widePairs(2500, func(id int) {
				if id == 1 || id == 2400 { // before any row, and after a batch
					time.Sleep(1500 * time.Millisecond)
				}
			}))))
			expect(t, handle, "2500,1", "SELECT COUNT(*), @@wait_timeout FROM t")
		}
	})
}

func TestBulkWriteEndsWithItsContext(t *testing.T) {
	db := single(t, mysqltest.MariaDB(t).DSN(t, "wait_timeout=600"))
	exec(t, db, "CREATE TABLE t (id INT, name TEXT)")
	conn := testkit.Must(db.Conn(t.Context()))
	defer conn.Close()
	ctx, cancel := context.WithCancel(t.Context())
	testkit.WantIs(t, testkit.ErrorOf(millrace.Insert(ctx, conn, "t", pairs(3, func(*pair) { cancel() }))), context.Canceled)
	expect(t, conn, "0,600", "SELECT COUNT(*), @@wait_timeout FROM t")
}
