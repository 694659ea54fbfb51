package mysql_test

import (
	"context"
	"database/sql"
	"errors"
	"net"
	"os"
	"testing"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/mysql"
)

// eachLedger gives test a pool of one and a second, both on a database with a table t (n).
func eachLedger(t *testing.T, params string, test func(t *testing.T, dsn string, db, witness *sql.DB)) {
	t.Parallel()
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		t.Parallel()
		dsn := s.DSN(t)
		witness := mysqltest.Open(t, dsn)
		exec(t, witness, "CREATE TABLE t (n INT PRIMARY KEY)")
		test(t, dsn, single(t, mysqltest.WithParams(dsn, params)), witness)
	})
}

// expectStored checks that a write on db is committed at once, and what else is.
func expectStored(t *testing.T, db session, witness *sql.DB, others string) {
	t.Helper()
	exec(t, db, "INSERT INTO t VALUES (99)")
	expect(t, witness, others+"99", "SELECT n FROM t ORDER BY n")
	exec(t, db, "DELETE FROM t")
}

func TestTransactionLeftOpenIsRolledBack(t *testing.T) {
	eachLedger(t, "multiStatements=true", func(t *testing.T, _ string, db, witness *sql.DB) {
		id := connectionID(t, db)
		for _, body := range []string{
			"START TRANSACTION; INSERT INTO t VALUES (a); INSERT INTO t VALUES (a); COMMIT",
			"START TRANSACTION; INSERT INTO t VALUES (a)",
			"SET autocommit = 0; INSERT INTO t VALUES (a)",
			"START TRANSACTION; INSERT INTO t VALUES (a); SELECT 1",
			"SELECT 1; START TRANSACTION; INSERT INTO t VALUES (a)",
		} {
			exec(t, db, "DROP PROCEDURE IF EXISTS p")
			exec(t, db, "CREATE PROCEDURE p(a INT) BEGIN "+body+"; END")
			for _, call := range []func() error{
				func() error { return testkit.ErrorOf(db.Exec("CALL p(1)")) },
				func() error { return testkit.ErrorOf(db.Exec("CALL p(?)", 1)) },
				func() error { return testkit.ErrorOf(testkit.Must(db.Prepare("CALL p(?)")).Exec(1)) },
				func() error { return testkit.ErrorOf(db.Exec("DO 1; CALL p(1); DO 2")) },
				func() error { return db.QueryRow("CALL p(1)").Scan(new(int)) },
				func() error { return testkit.ErrorOf(millrace.All[int](t.Context(), db, "CALL p(?)", 1)) },
				func() error {
					rows, err := db.Query("CALL p(1)")
					if err != nil {
						return err
					}
					defer rows.Close()
					for rows.Next() {
					}
					return rows.Err()
				},
			} {
				testkit.WantIs(t, call(), millrace.ErrTransactionLeftOpen)
				expectStored(t, db, witness, "")
			}
		}
		err := testkit.ErrorOf(db.Exec("BEGIN; INSERT INTO t VALUES (1), (1); COMMIT"))
		testkit.WantIs(t, err, millrace.ErrTransactionLeftOpen)
		wantNumber(t, err, 1062)
		expectStored(t, db, witness, "")

		exec(t, db, "CREATE PROCEDURE tidy() BEGIN SET autocommit = 0; INSERT INTO t VALUES (1); COMMIT; END")
		exec(t, db, "CALL tidy()")
		expectStored(t, db, witness, "1;")
		testkit.Equal(t, connectionID(t, db), id, "connection")
	})
}

func TestTransactionThatWasAskedForStaysOpen(t *testing.T) {
	eachLedger(t, "multiStatements=true", func(t *testing.T, dsn string, db, witness *sql.DB) {
		exec(t, db, "CREATE PROCEDURE p(a INT) INSERT INTO t VALUES (a)")
		work := func(db session) {
			exec(t, db, "INSERT INTO t VALUES (1)")
			exec(t, db, "CALL p(2)")
			wantNumber(t, testkit.ErrorOf(db.ExecContext(t.Context(), "CALL p(2)")), 1062)
			expect(t, db, "Error,1062", "SELECT 'Error', 1062 FROM DUAL WHERE @@error_count = 1")
			exec(t, db, "SAVEPOINT s; ROLLBACK TO s")
			expect(t, witness, "", "SELECT n FROM t")
		}
		xid := get[string](t, db, "SELECT DATABASE()")
		for begin, commit := range map[string]string{
			"BEGIN": "COMMIT", "begin work -- now": "COMMIT", "/* c */ START TRANSACTION WITH CONSISTENT SNAPSHOT": "COMMIT",
			"DO 1; BEGIN; DO 2": "COMMIT", "/*!40101 BEGIN */": "COMMIT", "COMMIT AND CHAIN": "COMMIT",
			"XA START '" + xid + "'": "XA END '" + xid + "'; XA COMMIT '" + xid + "' ONE PHASE",
		} {
			exec(t, db, begin)
			work(db)
			exec(t, db, commit)
			expectStored(t, db, witness, "1;2;")
		}

		manual := single(t, mysqltest.WithParams(dsn, "autocommit=0", "multiStatements=true"))
		work(manual)
		exec(t, manual, "COMMIT")
		expectStored(t, db, witness, "1;2;")

		conn := testkit.Must(db.Conn(t.Context()))
		exec(t, conn, "SET autocommit = 0")
		work(conn)
		exec(t, conn, "COMMIT")
		exec(t, conn, "INSERT INTO t VALUES (3)")
		testkit.Check(t, conn.Close()) // the pool's next user knows nothing of that
		expectStored(t, db, witness, "1;2;")

		exec(t, db, "LOCK TABLES t WRITE")
		exec(t, db, "INSERT INTO t VALUES (1)")
		exec(t, db, "UNLOCK TABLES")
		expectStored(t, db, witness, "1;")
	})
}

func TestCommitNeverChainsAnotherTransaction(t *testing.T) {
	eachLedger(t, "completion_type=1&multiStatements=true", func(t *testing.T, _ string, db, witness *sql.DB) {
		testkit.Check(t, testkit.Must(db.Begin()).Commit())
		expectStored(t, db, witness, "")
		testkit.Check(t, testkit.Must(db.Begin()).Rollback())
		expectStored(t, db, witness, "")
		exec(t, db, "BEGIN; INSERT INTO t VALUES (1); COMMIT")
		expectStored(t, db, witness, "1;")
	})
}

func TestTransactionThatTheServerUndidCannotCommit(t *testing.T) {
	eachLedger(t, "", func(t *testing.T, _ string, db, witness *sql.DB) {
		exec(t, db, "CREATE PROCEDURE p() BEGIN ROLLBACK; SIGNAL SQLSTATE '45000'; END")
		tx := testkit.Must(db.Begin())
		exec(t, tx, "INSERT INTO t VALUES (1)")
		wantNumber(t, testkit.ErrorOf(tx.Exec("INSERT INTO t VALUES (1)")), 1062)
		wantNumber(t, testkit.ErrorOf(tx.Exec("CALL p()")), 1644)
		testkit.WantText(t, testkit.ErrorOf(tx.Exec("INSERT INTO t VALUES (2)")), "rolled this transaction back")
		wantNumber(t, tx.Commit(), 1644)
		expectStored(t, db, witness, "")

		// The server undoes the smaller of two transactions in a deadlock.
		small, large := testkit.Must(db.Begin()), testkit.Must(witness.Begin())
		exec(t, small, "INSERT INTO t VALUES (1)")
		exec(t, large, "INSERT INTO t SELECT n + 100 FROM "+series(2))
		waited := make(chan error)
		go func() { waited <- testkit.ErrorOf(large.Exec("INSERT INTO t VALUES (1)")) }()
		wantNumber(t, testkit.ErrorOf(small.Exec("INSERT INTO t VALUES (100)")), 1213)
		testkit.Check(t, errors.Join(<-waited, large.Rollback()))
		wantNumber(t, testkit.ErrorOf(small.Exec("INSERT INTO t VALUES (2)")), 1213)
		wantNumber(t, small.Commit(), 1213)
		expectStored(t, db, witness, "")
	})
}

func TestLostAnswerToACommitSaysSo(t *testing.T) {
	eachLedger(t, "", func(t *testing.T, dsn string, db, witness *sql.DB) {
		tx := testkit.Must(openTapped(t, dsn, &tap{dropAfter: "COMMIT"}).Begin())
		exec(t, tx, "INSERT INTO t VALUES (1)")
		testkit.WantIs(t, tx.Commit(), millrace.ErrCommitUnknown)

		literal := openTapped(t, dsn, &tap{dropAfter: "commit work"})
		exec(t, literal, "BEGIN")
		exec(t, literal, "INSERT INTO t VALUES (2)")
		testkit.WantIs(t, testkit.ErrorOf(literal.Exec("commit work")), millrace.ErrCommitUnknown)
		testkit.WantIs(t, testkit.ErrorOf(openTapped(t, dsn, &tap{dropAfter: "(3)"}).Exec("INSERT INTO t VALUES (3)")), millrace.ErrCommitUnknown)
		expectStored(t, db, witness, "1;2;3;")

		tx = testkit.Must(openTapped(t, dsn, &tap{dropAfter: "(4)"}).Begin())
		for _, err := range []error{
			testkit.ErrorOf(tx.Exec("INSERT INTO t VALUES (4)")), tx.Commit(),
			testkit.ErrorOf(openTapped(t, dsn, &tap{dropAfter: "(5)"}).Exec("SELECT (5)")),
		} {
			testkit.WantIs(t, err, mysql.ErrInvalidConn)
			testkit.Equal(t, errors.Is(err, millrace.ErrCommitUnknown), false, "the outcome is unknown")
		}
	})
}

// cancelBlockedUpdate cancels an UPDATE that waits for a lock, which release gives up.
func cancelBlockedUpdate(t *testing.T, db, witness *sql.DB) (id int, release func(), err error) {
	exec(t, witness, "REPLACE INTO t VALUES (1)")
	blocker := testkit.Must(witness.Begin())
	exec(t, blocker, "SELECT n FROM t FOR UPDATE")
	id = connectionID(t, db)
	ctx, cancel := context.WithCancel(t.Context())
	failed := make(chan error)
	go func() { failed <- testkit.ErrorOf(db.ExecContext(ctx, "UPDATE t SET n = 2")) }()
	testkit.Eventually(t, "the update waits", func() bool { return isRunning(t, witness, id, "UPDATE") })
	cancel()
	return id, func() { testkit.Check(t, blocker.Rollback()) }, <-failed
}

func TestCancelledWriteIsNeverStoredLater(t *testing.T) {
	eachLedger(t, "", func(t *testing.T, dsn string, db, witness *sql.DB) {
		id, release, err := cancelBlockedUpdate(t, db, witness)
		testkit.Equal(t, err, context.Canceled, "error")
		release()
		testkit.Eventually(t, "the connection ends", func() bool { return hasGone(t, witness, id) })
		expect(t, witness, "1", "SELECT n FROM t")

		_, release, err = cancelBlockedUpdate(t, openRefusing(t, dsn, "KILL"), witness)
		release()
		testkit.WantIs(t, err, context.Canceled)
		testkit.WantIs(t, err, millrace.ErrCommitUnknown)
	})
}

func TestKillFindsItsServerBehindABalancer(t *testing.T) {
	t.Parallel()
	own, other := mysqltest.MariaDB(t), mysqltest.StartMariaDB(t)
	dsn := own.DSN(t)
	witness, bystander := mysqltest.Open(t, dsn), single(t, other.RootDSN)
	exec(t, witness, "CREATE TABLE t (n INT PRIMARY KEY)")
	addrs := make(chan string, 3)
	for _, s := range []*mysqltest.Server{own, other, own} {
		addrs <- s.Addr
	}
	db := openConfig(t, dsn, func(cfg *mysql.Config) {
		cfg.DialFunc = func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, <-addrs)
		}
	})
	_, release, err := cancelBlockedUpdate(t, db, witness)
	release()
	testkit.Equal(t, err, context.Canceled, "error")
	testkit.Equal(t, len(addrs), 0, "connections not made")
	expect(t, bystander, "Com_kill,0", "SHOW GLOBAL STATUS LIKE 'Com_kill'")
}

func TestReadTimeoutStopsTheStatement(t *testing.T) {
	eachLedger(t, "", func(t *testing.T, dsn string, _, witness *sql.DB) {
		blocker := testkit.Must(witness.Begin())
		exec(t, blocker, "INSERT INTO t VALUES (1)")
		db := single(t, mysqltest.WithParams(dsn, "readTimeout=3s"))
		id := connectionID(t, db)
		testkit.WantIs(t, testkit.ErrorOf(db.Exec("INSERT INTO t VALUES (1)")), os.ErrDeadlineExceeded)
		testkit.Check(t, blocker.Rollback())
		testkit.Eventually(t, "the connection ends", func() bool { return hasGone(t, witness, id) })
		expect(t, witness, "", "SELECT n FROM t")
	})
}

func TestClosingWaitsForAKillThatIsSlow(t *testing.T) {
	mysql.SetKillWait(t, time.Millisecond)
	dsn := mysqltest.MariaDB(t).DSN(t)
	witness := mysqltest.Open(t, dsn)
	exec(t, witness, "CREATE TABLE t (n INT PRIMARY KEY)")
	logins := make(chan struct{}, 2)
	logins <- struct{}{}
	db := openConfig(t, dsn, func(cfg *mysql.Config) {
		testkit.Check(t, cfg.Apply(mysql.BeforeConnect(func(context.Context, *mysql.Config) error { <-logins; return nil })))
	})
	id, release, err := cancelBlockedUpdate(t, db, witness)
	testkit.WantIs(t, err, millrace.ErrCommitUnknown)
	logins <- struct{}{}
	testkit.Check(t, db.Close())
	release()
	testkit.Eventually(t, "the connection ends", func() bool { return hasGone(t, witness, id) })
	expect(t, witness, "1", "SELECT n FROM t")
}

func TestLeavingEarlyKeepsWritesAndSessions(t *testing.T) {
	eachLedger(t, "multiStatements=true", func(t *testing.T, _ string, db, witness *sql.DB) {
		long := endless + " LIMIT 6000" // more than is drained
		first := func(db millrace.Querier, query string) {
			for _, err := range millrace.Query[numbered](t.Context(), db, query) {
				testkit.Check(t, err)
				break
			}
		}
		exec(t, db, "CREATE PROCEDURE p() BEGIN "+long+"; "+long+"; INSERT INTO t VALUES (1); END")
		first(db, "CALL p()")
		first(db, long+"; "+long+"; INSERT INTO t VALUES (2)")
		expectStored(t, db, witness, "1;2;")

		conn := testkit.Must(db.Conn(t.Context()))
		defer conn.Close()
		exec(t, conn, "SET @kept = 1")
		first(conn, long)
		expect(t, conn, "1", "SELECT @kept")
	})
}
