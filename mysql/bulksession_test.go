package mysql_test

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/mysql"
)

func insertPairs(ctx context.Context, db millrace.Execer, rows ...pair) error {
	return testkit.ErrorOf(millrace.Insert(ctx, db, "t", millrace.Slice(rows)))
}

func TestBulkWriteOnAPoolIsCommittedWhateverTheDSNSays(t *testing.T) {
	t.Parallel()
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		dsn := s.DSN(t)
		witness := mysqltest.Open(t, dsn)
		exec(t, witness, "CREATE TABLE t (id INT PRIMARY KEY, name TEXT)")
		for _, params := range []string{"autocommit=0", "completion_type=1", "completion_type=2", "autocommit=0&completion_type=1"} {
			for _, size := range []int{1, 5} {
				db := mysqltest.Open(t, mysqltest.WithParams(dsn, params))
				db.SetMaxOpenConns(size)
				const state = "SELECT CONNECTION_ID(), @@autocommit, @@completion_type"
				before := testkit.Must(dump(t.Context(), db, state))
				testkit.Check(t, insertPairs(t.Context(), db, pair{ID: 1}))
				wantNumber(t, insertPairs(t.Context(), db, pair{ID: 2}, pair{ID: 1}), 1062)
				testkit.Check(t, insertPairs(t.Context(), db, pair{ID: 3}))
				expect(t, db, before, state)
				if !strings.Contains(params, "autocommit") { // no transaction is left to swallow this
					exec(t, db, "UPDATE t SET id = 4 WHERE id = 3")
					exec(t, witness, "UPDATE t SET id = id - 1 WHERE id = 4")
				}
				expect(t, witness, "1;3", "SELECT id FROM t")
				exec(t, witness, "DELETE FROM t")
			}
		}
	})
}

func TestBulkWriteLeavesTheCommitToACallerWithoutAutocommit(t *testing.T) {
	t.Parallel()
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		db := s.Open(t, "autocommit=0")
		exec(t, db, "CREATE TABLE t (id INT, name TEXT)")
		conn := testkit.Must(db.Conn(t.Context()))
		testkit.Check(t, insertPairs(t.Context(), conn, pair{ID: 1}))
		expect(t, conn, "1", "SELECT id FROM t")
		exec(t, conn, "ROLLBACK")
		expect(t, conn, "", "SELECT id FROM t")
		testkit.Check(t, conn.Close())

		// That SELECT has left a transaction in the pool.
		testkit.WantText(t, insertPairs(t.Context(), db, pair{ID: 1}), "sql.Tx")
	})
}

func TestBulkWriteKeepsTheCallersTableLocks(t *testing.T) {
	eachBulkWay(t, "", func(t *testing.T, _ *mysqltest.Server, db *sql.DB) {
		exec(t, db, "CREATE TABLE t (id INT PRIMARY KEY, name TEXT)")
		exec(t, db, "CREATE TABLE other (id INT)")
		conn := testkit.Must(db.Conn(t.Context()))
		defer conn.Close()
		exec(t, conn, "LOCK TABLES t WRITE")
		testkit.Check(t, insertPairs(t.Context(), conn, pair{ID: 1}))
		wantRow(t, insertPairs(t.Context(), conn, pair{ID: 2}, pair{ID: 1}), 2, "", "Duplicate")
		const notLocked = 1100
		wantNumber(t, testkit.ErrorOf(dump(t.Context(), conn, "SELECT * FROM other")), notLocked)
		exec(t, conn, "ROLLBACK")
		exec(t, conn, "UNLOCK TABLES")
		expect(t, conn, "1,1", "SELECT id, @@autocommit FROM t")
	})
}

// A cancellingConn ends a context once a COMMIT has been answered, and keeps the answer back.
type cancellingConn struct {
	net.Conn
	cancel     func()
	committing bool
}

func (c *cancellingConn) Write(p []byte) (int, error) {
	c.committing = bytes.Contains(p, []byte("COMMIT"))
	return c.Conn.Write(p)
}

func (c *cancellingConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if !c.committing {
		return n, err
	}
	c.cancel()
	return c.Conn.Read(p)
}

func TestBulkWriteSaysWhenItsCommitIsInDoubt(t *testing.T) {
	dsn := mysqltest.MariaDB(t).DSN(t)
	witness := mysqltest.Open(t, dsn)
	exec(t, witness, "CREATE TABLE t (id INT, name TEXT)")
	testkit.WantIs(t, insertPairs(t.Context(), openTapped(t, dsn, &tap{dropAfter: "COMMIT"}), pair{ID: 1}), millrace.ErrCommitUnknown)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := insertPairs(ctx, openConfig(t, dsn, func(cfg *mysql.Config) {
		cfg.DialFunc = func(ctx context.Context, network, addr string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, addr)
			return &cancellingConn{Conn: conn, cancel: cancel}, err
		}
	}), pair{ID: 2})
	testkit.WantIs(t, err, millrace.ErrCommitUnknown)
	testkit.WantIs(t, err, context.Canceled)

	err = insertPairs(t.Context(), openTapped(t, dsn, &tap{dropAfter: "lost"}), pair{3, "lost"})
	if err == nil || errors.Is(err, millrace.ErrCommitUnknown) {
		t.Errorf("a write that was cut before its commit gave %v", err)
	}
	expect(t, witness, "1;2", "SELECT id FROM t")
}

func TestBulkWriteNeedsOnlyTheInsertPrivilege(t *testing.T) {
	t.Parallel()
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		dsn := s.DSN(t)
		root := mysqltest.Open(t, dsn)
		exec(t, root, "CREATE TABLE t (id INT, name VARCHAR(3), other INT)")
		exec(t, root, "CREATE TABLE heap (id INT, name TEXT) ENGINE=MyISAM")
		database := get[string](t, root, "SELECT DATABASE()")
		for i, grant := range []string{"ON *", "ON t", "(id, name) ON t"} {
			user := fmt.Sprintf("%.28s_%d", database, i)
			exec(t, root, "CREATE USER "+user)
			defer exec(t, root, "DROP USER "+user)
			exec(t, root, "GRANT INSERT "+grant+" TO "+user)
			db := openConfig(t, dsn, func(cfg *mysql.Config) { cfg.User, cfg.Passwd = user, "" })
			testkit.Check(t, insertPairs(t.Context(), db, pair{i, "abc"}))
			wantRow(t, insertPairs(t.Context(), db, pair{9, "a"}, pair{9, "abcd"}), 2, "name", "")
			if _, err := millrace.Insert(t.Context(), db, database+".heap", pairs(1, func(*pair) {})); i == 0 {
				testkit.WantIs(t, err, millrace.ErrCannotRollBack)
			} else {
				wantNumber(t, err, 1142)
			}
		}
		expect(t, root, "0;1;2", "SELECT id FROM t")
	})
}

func TestBulkWriteUnderASmallPacketAndStatementLogging(t *testing.T) {
	t.Parallel()
	db := single(t, mysqltest.StartMariaDB(t, "--max-allowed-packet=32768", "--log-bin=log", "--server-id=1", "--binlog-format=STATEMENT").DSN(t))
	exec(t, db, "CREATE TABLE t (id INT, name MEDIUMTEXT, token CHAR(36))")
	exec(t, db, "CREATE TRIGGER unsafe BEFORE INSERT ON t FOR EACH ROW SET NEW.token = UUID()")
	testkit.Equal(t, testkit.Must(millrace.Insert(t.Context(), db, "t", widePairs(200, func(int) {}))), 200, "rows")
	testkit.Check(t, insertPairs(t.Context(), db, pair{201, strings.Repeat("x", 100_000)}))
	expect(t, db, "201,500000", "SELECT COUNT(*), SUM(LENGTH(name)) FROM t")
}

func TestBulkWriteUnderADeprecatedCharacterSet(t *testing.T) {
	eachBulkWay(t, "charset=utf8", func(t *testing.T, _ *mysqltest.Server, db *sql.DB) {
		for _, charset := range []string{"utf8mb4", "utf8mb3", "latin1"} {
			exec(t, db, "CREATE TABLE t (id INT, name TEXT CHARACTER SET "+charset+")")
			testkit.Check(t, testkit.ErrorOf(millrace.Insert(t.Context(), db, "t", pairs(100, func(p *pair) { p.Name = "é" }))))
			expect(t, db, "100,é", "SELECT COUNT(*), MAX(name) FROM t")
			exec(t, db, "DROP TABLE t")
		}
	})
}

func TestBulkWriteKeepsTheSessionsPreparedStatements(t *testing.T) {
	eachDB(t, "", func(t *testing.T, _ *mysqltest.Server, db *sql.DB) {
		exec(t, db, "CREATE TABLE t (id INT, name TEXT)")
		for id := range 3 {
			testkit.Check(t, insertPairs(t.Context(), db, pair{ID: id}))
			expect(t, db, "1", "SELECT COUNT(*) FROM t WHERE id = ?", id)
		}
		testkit.Equal(t, counter(t, db, "Com_stmt_prepare"), 1, "statements prepared")
	})
}

func TestBulkWriteThatLosesADeadlockEndsTheCallersTransaction(t *testing.T) {
	db := mysqltest.MariaDB(t).Open(t)
	exec(t, db, "CREATE TABLE t (id INT PRIMARY KEY, name TEXT)")
	light, heavy := testkit.Must(db.Begin()), testkit.Must(db.Begin())
	exec(t, light, "INSERT INTO t VALUES (0, '')")
	exec(t, heavy, "INSERT INTO t SELECT seq, '' FROM seq_1_to_1000") // the server undoes the lighter
	blocked := make(chan error)
	go func() { blocked <- testkit.ErrorOf(heavy.Exec("INSERT INTO t VALUES (0, '')")) }()
	wantNumber(t, insertPairs(t.Context(), light, pair{ID: 1}), 1213)
	testkit.Check(t, <-blocked)
	testkit.Check(t, heavy.Rollback())
	wantNumber(t, testkit.ErrorOf(light.Exec("INSERT INTO t VALUES (-1, '')")), 1213)
	wantNumber(t, light.Commit(), 1213)
	expect(t, db, "", "SELECT id FROM t")
}
