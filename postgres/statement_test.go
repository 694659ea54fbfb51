package postgres_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace/millrace"
	. "github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/pgtest"
	"github.com/millrace/millrace/internal/testkit/testenv"
	"github.com/millrace/millrace/postgres"
)

func wantCode(t *testing.T, err error, code string) {
	t.Helper()
	if refusal, ok := errors.AsType[*pgconn.PgError](err); !ok || refusal.Code != code {
		t.Errorf("got the error %v; want SQLSTATE %s", err, code)
	}
}

func session(t *testing.T, db *sql.DB) *sql.Conn {
	conn := Must(db.Conn(t.Context()))
	t.Cleanup(func() { conn.Close() })
	return conn
}

func openWith(t *testing.T, dsn string, change func(*postgres.Config)) *sql.DB {
	cfg := Must(postgres.ParseConfig(dsn))
	change(cfg)
	db := sql.OpenDB(Must(postgres.NewConnector(cfg)))
	t.Cleanup(func() { db.Close() })
	return db
}

func TestCommitFailsAfterAFailedStatement(t *testing.T) {
	pgtest.Each(t, func(t *testing.T, s *pgtest.Server) {
		db := s.Open(t)
		pgtest.Run(t, db, "CREATE TABLE t (n int)")
		tx := Must(db.Begin())
		pgtest.Run(t, tx, "INSERT INTO t VALUES (1)")
		err := ErrorOf(tx.Exec("SELECT 1 / 0"))
		if _, isBare := err.(*pgconn.PgError); !isBare { //nolint:errorlint // as programs assert it
			t.Errorf("got a %T", err)
		}
		WantIs(t, tx.Commit(), pgx.ErrTxCommitRollback)

		conn := session(t, db)
		wantCode(t, ErrorOf(conn.ExecContext(t.Context(), "BEGIN; INSERT INTO t VALUES (2); SELECT 1 / 0")), "22012")
		WantIs(t, ErrorOf(conn.ExecContext(t.Context(), "commit")), pgx.ErrTxCommitRollback)
		Equal(t, pgtest.Text(t, db, "TABLE t"), "")
	})
}

func TestAnErrorAfterTheRowsIsReported(t *testing.T) {
	pgtest.Each(t, func(t *testing.T, s *pgtest.Server) {
		db := s.Open(t)
		pgtest.Run(t, db, "CREATE TABLE t (n int UNIQUE DEFERRABLE INITIALLY DEFERRED); INSERT INTO t VALUES (1)")
		const insert = "INSERT INTO t SELECT generate_series($1::int, 1) RETURNING n"
		for _, first := range []int{1, -50000} {
			wantCode(t, db.QueryRow(insert, first).Scan(new(int)), "23505")
			wantCode(t, ErrorOf(db.Exec(insert, first)), "23505")
			wantCode(t, ErrorOf(millrace.All[int](t.Context(), db, insert, first)), "23505")
			rows := Must(db.Query(insert, first))
			for rows.Next() {
			}
			wantCode(t, rows.Err(), "23505")
		}
		tx := Must(db.Begin())
		Must(tx.Exec(insert, 1))
		wantCode(t, tx.Commit(), "23505")
		wantCode(t, ErrorOf(db.Query("SELECT 1 / (n - 1) FROM t")), "22012")
	})
}

func TestTransactions(t *testing.T) {
	pgtest.Each(t, func(t *testing.T, s *pgtest.Server) {
		db := s.Open(t)
		db.SetMaxOpenConns(1)
		for level, want := range map[sql.IsolationLevel]string{sql.LevelDefault: "read committed", sql.LevelSnapshot: "repeatable read", sql.LevelSerializable: "serializable"} {
			tx := Must(db.BeginTx(t.Context(), &sql.TxOptions{Isolation: level, ReadOnly: true}))
			Equal(t, one[string](t, tx, "SHOW transaction_isolation"), want)
			wantCode(t, ErrorOf(tx.Exec("CREATE TABLE t ()")), "25006")
			Check(t, tx.Rollback())
		}
		WantText(t, ErrorOf(db.BeginTx(t.Context(), &sql.TxOptions{Isolation: sql.LevelLinearizable})), "isolation")

		// A transaction that is left open does not take in the next user's writes.
		pgtest.Run(t, db, "CREATE TABLE t (n int)", "BEGIN", "INSERT INTO t VALUES (1)", "ROLLBACK")
		Equal(t, pgtest.Text(t, db, "TABLE t"), "(1)")
	})
}

func TestCachedStatementsOutliveChanges(t *testing.T) {
	const query = "SELECT * FROM t WHERE id = $1"
	test := func(t *testing.T, dsn string, isDirect bool) {
		conn, other := session(t, pgtest.Open(t, dsn)), pgtest.Open(t, dsn)
		row := func(db millrace.Querier, id any) string {
			t.Helper()
			for f, err := range millrace.Frames(t.Context(), db, query, id) {
				Check(t, err)
				return fmt.Sprint(f.Width(), " ", f.Column(1).Value(0))
			}
			return ""
		}
		pgtest.Run(t, conn, "CREATE TABLE t (id int, v int); INSERT INTO t VALUES (1, 42)")
		prepared := Must(conn.PrepareContext(t.Context(), "SELECT v FROM t"))
		Equal(t, row(conn, 1), "2 42")
		for _, c := range []struct {
			change string
			id     any
			want   string
		}{
			{"ALTER TABLE t ADD w int", 1, "3 42"},
			{"ALTER TABLE t ALTER v TYPE numeric USING -v / 1e6", 1, "3 -0.000042000000000000000000"},
			{"ALTER TABLE t ALTER v TYPE text USING 'a'", 1, "3 a"},
			{"ALTER TABLE t ALTER id TYPE int8 USING 1e10", int64(1e10), "3 a"},
			{"DROP TABLE t; CREATE TABLE t AS SELECT 'x'::text AS id, true AS v", "x", "2 true"},
		} {
			pgtest.Run(t, other, c.change)
			Equal(t, row(conn, c.id), c.want, c.change)
			Check(t, prepared.QueryRow().Scan(new(any)))
		}
		for _, forget := range []string{"DISCARD ALL", "DEALLOCATE ALL", "DO $$BEGIN EXECUTE 'DEALLOCATE ALL'; END$$", "SELECT forget()"} {
			pgtest.Run(t, conn, "CREATE OR REPLACE FUNCTION forget() RETURNS void LANGUAGE sql AS 'DEALLOCATE ALL'")
			row(conn, "x")
			pgtest.Run(t, conn, forget)
			Equal(t, row(conn, "x"), "2 true", forget)
		}

		pgtest.Run(t, other, "ALTER TABLE t ADD a int")
		tx := Must(conn.BeginTx(t.Context(), &sql.TxOptions{Isolation: sql.LevelSerializable}))
		Equal(t, row(tx, "x"), "3 true", "first in a transaction")
		Equal(t, one[string](t, tx, "SHOW transaction_isolation"), "serializable")
		pgtest.Run(t, tx, "ALTER TABLE t ADD b int")
		Equal(t, row(tx, "x"), "4 true", "after the transaction's own change")
		Check(t, tx.Rollback())
		tx = Must(conn.BeginTx(t.Context(), nil))
		pgtest.Run(t, tx, "INSERT INTO t VALUES ('y')")
		Equal(t, row(tx, "x"), "3 true", "after that was undone")
		Check(t, tx.Commit())

		// A transaction that has written is never begun anew.
		pgtest.Run(t, other, "ALTER TABLE t ADD c int")
		tx = Must(conn.BeginTx(t.Context(), nil))
		pgtest.Run(t, tx, "INSERT INTO t VALUES ('z')")
		wantCode(t, ErrorOf(tx.Query(query, "x")), map[bool]string{true: "0A000", false: "08P01"}[isDirect])
		WantIs(t, tx.Commit(), pgx.ErrTxCommitRollback)
		Equal(t, row(conn, "x"), "4 true")
	}
	pgtest.Each(t, func(t *testing.T, s *pgtest.Server) { test(t, s.DSN(t), !s.IsPooler()) })
	t.Run("in German", func(t *testing.T) {
		dsn := pgtest.Shared(t)[0].DSN(t, "lc_messages=C.UTF-8")
		if !Says(ErrorOf(pgtest.Open(t, dsn).Exec("SELECT 1 / 0")), "durch Null") {
			testenv.Missing(t, "the server has no messages in German")
		}
		test(t, dsn, true)
	})
}

func TestOnlyADirectConnectionNamesItsStatements(t *testing.T) {
	const count = "SELECT count(*) FROM pg_prepared_statements WHERE $1"
	pgtest.Each(t, func(t *testing.T, s *pgtest.Server) {
		conn := session(t, s.Open(t, "statement_cache_capacity=5"))
		for n := range 20 {
			Equal(t, one[int](t, conn, fmt.Sprint("SELECT $1::int + ", n), 1), n+1)
		}
		Equal(t, one[int](t, conn, count, true), map[bool]int{false: 5, true: 0}[s.IsPooler()])
	})
	for _, param := range []string{"statement_cache_capacity=0", "default_query_exec_mode=exec"} {
		Equal(t, one[int](t, pgtest.Newest(t).Open(t, param), count, true), 0, param)
	}
}

func TestManyClientsShareAPoolersSessions(t *testing.T) {
	db := pgtest.Pooler(t).WithHostileDefaults().Open(t)
	pgtest.Run(t, db, "CREATE TABLE t (n int)")
	var clients sync.WaitGroup
	for client := range 30 {
		clients.Go(func() {
			for turn := range 20 {
				want := []float64{float64(client) + 0.1, float64(turn) / 3}
				Equal(t, fmt.Sprint(one[[]float64](t, db, fmt.Sprintf("SELECT $1::float8[] -- %d", turn%3), want)), fmt.Sprint(want))
			}
			_, err := millrace.Insert(t.Context(), db, "t", millrace.Slice([]struct{ N int }{{client}}))
			Equal(t, err, nil)
		})
	}
	clients.Wait()
	Equal(t, one[int](t, db, "SELECT count(DISTINCT n) FROM t"), 30)
}

func TestSeveralResultSets(t *testing.T) {
	pgtest.Each(t, func(t *testing.T, s *pgtest.Server) {
		db := s.Open(t)
		rows := Must(db.Query(`SELECT 1 AS a WHERE false; CREATE TABLE t AS SELECT $$;$$ AS b; TABLE t; SELECT generate_series(1, 9000) AS c; SELECT; SELECT E'\';' AS d`))
		var got []string
		for more := true; more; more = rows.NextResultSet() {
			names, value := Must(rows.Columns()), "none"
			if rows.Next() && len(names) > 0 {
				Check(t, rows.Scan(&value))
			}
			got = append(got, fmt.Sprint(names, value))
		}
		Check(t, rows.Err())
		Equal(t, fmt.Sprint(got), "[[a]none [b]; [c]1 []none [d]';]")

		results := Must(millrace.Open(t.Context(), db, "SELECT 1; INSERT INTO t VALUES ('x'); SELECT 2; SELECT 1 / 0"))
		for n, err := range millrace.NextSet[int](results) {
			Equal(t, fmt.Sprint(n, err), "1 <nil>")
		}
		wantCode(t, results.Close(), "22012")
		Equal(t, Must(Must(db.Exec("INSERT INTO t VALUES ('y'); UPDATE t SET b = b")).RowsAffected()), 2)
		Equal(t, len(Must(millrace.All[int](t.Context(), db, ""))), 0)
		Check(t, db.QueryRow("SELECT FROM t").Scan())
	})
}

func TestCopyStatementsDoNotHang(t *testing.T) {
	pgtest.Each(t, func(t *testing.T, s *pgtest.Server) {
		conn := session(t, s.Open(t))
		pgtest.Run(t, conn, "CREATE TABLE t AS SELECT 1 AS n", "COPY t TO STDOUT")
		WantText(t, ErrorOf(conn.ExecContext(t.Context(), "COPY t FROM STDIN")), "millrace.Insert")
		WantText(t, ErrorOf(conn.QueryContext(t.Context(), "COPY t FROM STDIN")), "millrace.Insert")
		WantText(t, ErrorOf(conn.QueryContext(t.Context(), "COPY t TO STDOUT")), "SELECT")
		Equal(t, one[int](t, conn, "TABLE t"), 1)
	})
}

func TestNoticesAndNotificationsReachTheirHandlers(t *testing.T) {
	var heard []string
	dsn := pgtest.Newest(t).DSN(t)
	db := openWith(t, dsn, func(cfg *postgres.Config) {
		cfg.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) { heard = append(heard, n.Message) }
		cfg.OnNotification = func(_ *pgconn.PgConn, n *pgconn.Notification) { heard = append(heard, n.Payload) }
	})
	db.SetMaxOpenConns(1)
	pgtest.Run(t, db, "LISTEN news; CREATE FUNCTION loud(n int) RETURNS int LANGUAGE plpgsql AS $$BEGIN RAISE NOTICE '%', n; RETURN n; END$$")
	Equal(t, fmt.Sprint(Must(millrace.All[int](t.Context(), db, "SELECT loud(generate_series(1, 3))"))), "[1 2 3]")
	pgtest.Run(t, pgtest.Open(t, dsn), "NOTIFY news, 'hello'")
	Eventually(t, "the notification has come", func() bool { return db.Ping() == nil && len(heard) == 4 })
	Equal(t, fmt.Sprint(heard), "[1 2 3 hello]")
}

func running(t *testing.T, db *sql.DB) int {
	return one[int](t, db, "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'")
}

// cancelledInSleep returns a context that ends once a statement sleeps.
func cancelledInSleep(t *testing.T, watcher *sql.DB) context.Context {
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		for running(t, watcher) == 0 && !t.Failed() {
		}
	}()
	return ctx
}

func TestCancellingStopsTheServer(t *testing.T) {
	postgres.WaitLongForCancels(t)
	pgtest.Each(t, func(t *testing.T, s *pgtest.Server) {
		dsn := s.DSN(t)
		db, watcher := pgtest.Open(t, dsn), pgtest.Open(t, dsn)
		pgtest.Run(t, db, "CREATE TABLE t (n int)")
		const slowWrite = "INSERT INTO t SELECT 1 FROM pg_sleep(600) RETURNING n"
		Equal(t, ErrorOf(db.ExecContext(cancelledInSleep(t, watcher), slowWrite)), context.Canceled)
		Equal(t, running(t, watcher), 0)
		Equal(t, ErrorOf(millrace.All[int](cancelledInSleep(t, watcher), db, slowWrite)), context.Canceled)
		Equal(t, running(t, watcher), 0)

		tx := Must(db.Begin())
		pgtest.Run(t, tx, "INSERT INTO t VALUES (2)")
		Equal(t, ErrorOf(tx.ExecContext(cancelledInSleep(t, watcher), slowWrite)), context.Canceled)
		WantIs(t, tx.Commit(), context.Canceled)
		Equal(t, pgtest.Text(t, db, "TABLE t"), "")

		if conn := session(t, db); !s.IsPooler() { // which keeps its session
			process := one[int](t, conn, "SELECT pg_backend_pid()")
			Equal(t, ErrorOf(conn.ExecContext(cancelledInSleep(t, watcher), slowWrite)), context.Canceled)
			Equal(t, one[int](t, conn, "SELECT pg_backend_pid() FROM pg_sleep(0.2)"), process)
		}
		wantCode(t, ErrorOf(db.Exec("SET LOCAL statement_timeout = 10; SELECT pg_sleep(600)")), "57014")
	})
}

func TestLeavingALoopEarlyUndoesNoWrite(t *testing.T) {
	pgtest.Each(t, func(t *testing.T, s *pgtest.Server) {
		db := s.Open(t)
		pgtest.Run(t, db, `CREATE TABLE t (n int);
			CREATE FUNCTION work() RETURNS SETOF text LANGUAGE sql AS $$INSERT INTO t VALUES (1); SELECT repeat('x', 1000) FROM generate_series(1, 30000)$$`)
		for _, query := range []string{
			"SELECT * FROM work()", "SELECT public.work()",
			"WITH w AS (INSERT INTO t VALUES (1)) SELECT repeat('x', 1000) FROM generate_series(1, 30000)",
			"SELECT generate_series(1, 1e12)::text", // which is stopped
		} {
			for _, err := range millrace.Query[string](t.Context(), db, query) {
				Check(t, err)
				break
			}
		}
		Equal(t, pgtest.Text(t, db, "TABLE t"), "(1) (1) (1)")
		conn := session(t, db)
		rows := Must(conn.QueryContext(t.Context(), "TABLE t"))
		WantText(t, ErrorOf(conn.ExecContext(t.Context(), "SELECT 1")), "rows open")
		Equal(t, rows.Next(), true)
		Check(t, rows.Close())
	})
}

func TestALostSessionSaysWhatIsUnknown(t *testing.T) {
	dsn := pgtest.Newest(t).DSN(t)
	db, watcher := pgtest.Open(t, dsn), pgtest.Open(t, dsn)
	const die = "pg_terminate_backend(pg_backend_pid())"
	pgtest.Run(t, db, `CREATE TABLE t (n int);
		CREATE FUNCTION die() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN PERFORM `+die+`, pg_sleep(9); RETURN NULL; END$$;
		CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON t INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION die()`)
	tx := Must(db.Begin())
	pgtest.Run(t, tx, "INSERT INTO t VALUES (1)")
	for _, err := range []error{
		tx.Commit(), ErrorOf(db.Exec("INSERT INTO t VALUES ($1)", 1)), ErrorOf(millrace.Insert(t.Context(), db, "t", millrace.Slice([]struct{ N int }{{1}}))),
	} {
		WantIs(t, err, millrace.ErrCommitUnknown)
		wantCode(t, err, "57P01")
	}
	tx = Must(db.Begin())
	if err := ErrorOf(tx.Exec("SELECT " + die + ", pg_sleep(9)")); errors.Is(err, millrace.ErrCommitUnknown) || err == nil || tx.Commit() == nil {
		t.Errorf("within a transaction: %v", err)
	}

	// An idle connection that the server has closed costs no statement.
	process := one[int](t, db, "SELECT pg_backend_pid()")
	Equal(t, one[bool](t, watcher, "SELECT pg_terminate_backend($1, 60000)", process), true)
	pgtest.Run(t, db, "CREATE TABLE u ()")
}

func TestARowPastTheLimitIsRefused(t *testing.T) {
	db := pgtest.Newest(t).Open(t, "max_row_size=100")
	WantText(t, ErrorOf(millrace.All[string](t.Context(), db, "SELECT repeat('x', n) FROM generate_series(1, 100) AS n")), "raise max_row_size")
	Equal(t, len(one[string](t, db, "SELECT repeat('x', 80)")), 80)
}
