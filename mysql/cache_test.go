package mysql_test

import (
	"database/sql"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
)

func openStatements(t *testing.T, db session) int {
	t.Helper()
	return counter(t, db, "Com_stmt_prepare") - counter(t, db, "Com_stmt_reprepare") - counter(t, db, "Com_stmt_close")
}

func TestCachedStatementTakesOneRoundTrip(t *testing.T) {
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		for _, link := range []*tap{{}, {classic: true}} {
			db := openTapped(t, s.DSN(t), link)
			exec(t, db, "CREATE TABLE t AS SELECT 1 v")
			work := func() {
				tx := testkit.Must(db.BeginTx(t.Context(), &sql.TxOptions{Isolation: sql.LevelReadCommitted}))
				exec(t, tx, "/* a comment */ update t SET v = ?", 2)
				expect(t, tx, "2,a@b", "(SELECT v, 'a@b' FROM t WHERE v > ?)", 0)
				testkit.Equal(t, testkit.Must(millrace.One[int](t.Context(), tx, "SELECT v FROM t")), 2, "typed value")
				testkit.Check(t, tx.Commit())
			}
			work()
			before := link.writes.Load()
			work()
			testkit.Equal(t, link.writes.Load()-before, 6, "writes for three statements in a transaction")
		}
	})
}

func TestCacheIsBounded(t *testing.T) {
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		for _, size := range []int{0, 3} {
			db := single(t, s.DSN(t, fmt.Sprint("statementCache=", size)))
			for i := range 10 {
				expect(t, db, "1", "SELECT ?", 1)
				expect(t, db, fmt.Sprint(i+1), fmt.Sprintf("SELECT ? + %d", i), 1)
			}
			testkit.Equal(t, openStatements(t, db), size, "open statements")
			if size > 0 {
				testkit.Equal(t, counter(t, db, "Com_stmt_prepare")-counter(t, db, "Com_stmt_reprepare"), 11, "statements prepared")
			}
		}
		db := single(t, s.DSN(t))
		for i := range 10 {
			expect(t, db, "1", fmt.Sprintf("SELECT ? a /* %d %s */", i, strings.Repeat("x", 60000)), 1)
		}
		testkit.Equal(t, openStatements(t, db), 4, "long statements kept")
	})
}

func TestCachedStatementFollowsTheSession(t *testing.T) {
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		t.Parallel()
		for _, link := range []*tap{{}, {classic: true}} {
			db, other := openTapped(t, s.DSN(t, "multiStatements=true"), link), s.Open(t)
			exec(t, db, "CREATE TABLE t AS SELECT 'here' v")
			exec(t, other, "CREATE TABLE t AS SELECT 'there' v")
			here, there := get[string](t, db, "SELECT DATABASE()"), get[string](t, other, "SELECT DATABASE()")
			exec(t, db, "CREATE PROCEDURE p() SET SESSION sql_mode = 'ANSI_QUOTES'")

			const query = `SELECT "v", v FROM t WHERE ?`
			for _, step := range []struct{ change, want string }{
				{"DO 0", "v,here"},
				{"USE " + there, "v,there"},
				{"SET sql_mode = 'ANSI_QUOTES'", "there,there"},
				{"/*!50000 SET sql_mode = '' */", "v,there"},
				{"SELECT 1; SET sql_mode = 'ANSI'", "there,there"},
				{"PREPARE s FROM 'SET sql_mode = DEFAULT'", "there,there"},
				{"EXECUTE s", "v,there"},
				{"DO 1; USE " + here + "; nonsense", "v,here"},
				{"CALL p()", "v,here"},
			} {
				_, err := db.Exec(step.change)
				testkit.Equal(t, err != nil, strings.HasSuffix(step.change, "nonsense"), step.change+" failed")
				expect(t, db, step.want, query, true)
				expect(t, db, step.want, strings.Replace(query, "?", "1", 1))
			}
			exec(t, db, "SET sql_mode = ?", "ANSI_QUOTES")
			expect(t, db, "here,here", query, true)

			expect(t, db, "1", "SELECT CHAR_LENGTH('é') FROM t WHERE ?", true)
			exec(t, db, "SET NAMES latin1")
			expect(t, db, "2", "SELECT CHAR_LENGTH('é') FROM t WHERE ?", true)
		}
	})
}

func TestCachedStatementForgetsEarlierTypes(t *testing.T) {
	eachDB(t, "", func(t *testing.T, _ *mysqltest.Server, db *sql.DB) {
		for _, value := range []any{1, "abc", 1.5, nil, "007", uint64(1 << 63), -1, "x", strings.Repeat("y", 70000)} {
			want := strings.Replace(fmt.Sprint(value), "<nil>", "NULL", 1)
			expect(t, db, want, "SELECT ?", value)
			exec(t, db, "SELECT ? INTO @v", value)
			expect(t, db, want, "SELECT @v FROM DUAL WHERE ?", true)
		}
	})
}

func TestColumnsThatAreNotSentAgainStayTrue(t *testing.T) {
	db := single(t, mysqltest.MariaDB(t).DSN(t))
	prepared := testkit.Must(db.Prepare("SELECT ?"))
	for _, value := range []any{int64(1), int64(2), 1.5, []byte("abc"), nil, int64(-1)} {
		var got any
		testkit.Check(t, prepared.QueryRow(value).Scan(&got))
		testkit.Equal(t, fmt.Sprintf("%#v", got), fmt.Sprintf("%#v", value), "value")
	}
	exec(t, db, "CREATE PROCEDURE p(n INT) IF n = 1 THEN SELECT 'a'; SELECT 1, 2; ELSE SELECT 1.5; END IF")
	for range 2 {
		expect(t, db, "a|1,2", "CALL p(?)", 1)
		expect(t, db, "1.5", "CALL p(?)", 2)
	}
	testkit.Equal(t, counter(t, db, "Com_stmt_prepare")-counter(t, db, "Com_stmt_reprepare"), 2, "statements prepared")
}

func TestStatementSeesColumnsAddedElsewhere(t *testing.T) {
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		dsn := s.DSN(t)
		db, other := single(t, dsn), single(t, dsn)
		exec(t, other, "CREATE TABLE t AS SELECT 1 a")
		const query = "SELECT * FROM t WHERE ?"
		prepared := testkit.Must(db.Prepare(query))
		expect(t, db, "1", query, true)
		testkit.Check(t, prepared.QueryRow(true).Scan(new(int)))

		exec(t, other, "ALTER TABLE t ADD b VARCHAR(5) DEFAULT 'new' FIRST")
		exec(t, db, query, true) // the new columns come only once, and to a call that wants none
		expect(t, db, "new,1", query, true)
		var b, a string
		testkit.Check(t, prepared.QueryRow(true).Scan(&b, &a))
		testkit.Equal(t, b+a, "new1", "row")

		exec(t, other, "ALTER TABLE t MODIFY a DOUBLE")
		expect(t, db, "new,1", query, true)
	})
}

func TestWhatCannotBePreparedGoesAsText(t *testing.T) {
	eachDB(t, "", func(t *testing.T, _ *mysqltest.Server, db *sql.DB) {
		exec(t, db, "PREPARE s FROM 'SELECT 7'")
		testkit.Equal(t, testkit.Must(millrace.One[int](t.Context(), db, "EXECUTE s")), 7, "EXECUTE")
		exec(t, db, "DO 1/0")
		type warning struct {
			Level, Message string
			Code           int
		}
		testkit.Equal(t, testkit.Must(millrace.One[warning](t.Context(), db, "SHOW WARNINGS")).Code, 1365, "warning")
		wantNumber(t, testkit.ErrorOf(db.Exec("DO ?; DO 2", 1)), 1064)
	})
}

func TestServerOutOfPreparedStatements(t *testing.T) {
	t.Parallel()
	dsn := mysqltest.StartMariaDB(t, "--max-prepared-stmt-count=4").DSN(t)
	pool := mysqltest.Open(t, dsn)
	first, second := testkit.Must(pool.Conn(t.Context())), testkit.Must(pool.Conn(t.Context()))
	defer first.Close()
	defer second.Close()
	for i := range 4 {
		expect(t, first, "1", fmt.Sprintf("SELECT ? c%d", i), 1)
	}
	expect(t, second, `a\'b`, "SELECT ?", `a\'b`) // it has none to give up, so this is text
	testkit.Equal(t, counter(t, second, "Com_stmt_execute"), 0, "executions")
	expect(t, first, "1", "SELECT ? c0", 1) // the other connection makes room
	testkit.Equal(t, counter(t, first, "Prepared_stmt_count"), 0, "open statements")

	for i := range 20 {
		expect(t, second, "1", fmt.Sprintf("SELECT ? c%d", i), 1)
	}
	testkit.Equal(t, counter(t, second, "Com_stmt_execute"), 20, "executions")
}

func TestIdleConnectionsGiveUpTheirStatements(t *testing.T) {
	t.Parallel()
	dsn := mysqltest.StartMariaDB(t, "--max-prepared-stmt-count=4").DSN(t)
	idle, db := single(t, dsn), single(t, dsn)
	exec(t, db, "CREATE TABLE t (f FLOAT) AS SELECT 16777216 f")
	for i := range 4 {
		expect(t, idle, "1", fmt.Sprintf("SELECT ? c%d", i), 1)
	}
	for i := range 4 {
		defer testkit.Must(db.Prepare(fmt.Sprint("SELECT ", i))).Close()
	}
	// The program's own statements now take all the room.
	testkit.WantText(t, testkit.ErrorOf(millrace.One[float32](t.Context(), idle, "SELECT f FROM t")), `column "f"`, "max_prepared_stmt_count")
	testkit.WantText(t, testkit.ErrorOf(millrace.One[float64](t.Context(), idle, "SELECT PI() p FROM t WHERE ?", true)), `column "p"`)
	testkit.Equal(t, testkit.Must(millrace.One[float64](t.Context(), idle, "SELECT CAST(f AS DOUBLE) FROM t")), 16777216, "as a DOUBLE")
}

func TestCrowdedPoolLosesNoReply(t *testing.T) {
	t.Parallel()
	db := mysqltest.StartMariaDB(t, "--max-prepared-stmt-count=6").Open(t)
	db.SetMaxIdleConns(8)
	var callers sync.WaitGroup
	for caller := range 8 {
		callers.Go(func() {
			for i := range 100 {
				expect(t, db, fmt.Sprint(caller+i%9), fmt.Sprint("SELECT ? + ", i%9), caller)
			}
		})
	}
	callers.Wait()
}

func TestCachedStatementFollowsAProcedure(t *testing.T) {
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		for _, link := range []*tap{{}, {classic: true}} {
			db := openTapped(t, s.DSN(t), link)
			exec(t, db, "CREATE PROCEDURE p(n INT) SET div_precision_increment = n")
			exec(t, db, "CREATE PROCEDURE nothing() DO 1")
			third := func() string { return testkit.Must(millrace.One[string](t.Context(), db, "SELECT 1/3")) }
			testkit.Equal(t, third(), "0.3333", "1/3")
			exec(t, db, "CALL p(6)")
			testkit.Equal(t, third(), "0.333333", "1/3")
			exec(t, db, "CALL p(?)", 2)
			testkit.Equal(t, third(), "0.33", "1/3")

			before := link.writes.Load()
			exec(t, db, "CALL nothing()")
			third()
			testkit.Equal(t, link.writes.Load()-before == 2, !link.classic, "the statement was kept")
		}
	})
}

func TestTypedReadsSeeTheLastStatementsDiagnostics(t *testing.T) {
	eachDB(t, "", func(t *testing.T, _ *mysqltest.Server, db *sql.DB) {
		exec(t, db, "CREATE TABLE t (n INT)")
		one := func(query string, args ...any) int {
			return testkit.Must(millrace.One[int](t.Context(), db, query, args...))
		}
		for range 2 {
			exec(t, db, "INSERT INTO t VALUES (1), (2)")
			testkit.Equal(t, one("SELECT @@warning_count"), 0, "warnings")
			exec(t, db, "DO 1/0, 2/0")
			testkit.Equal(t, one("SELECT @@session.WARNING_COUNT + ?", 0), 2, "warnings")
			exec(t, db, "INSERT INTO t VALUES (1), (2)")
			testkit.Equal(t, one("SELECT @@error_count"), 0, "errors")
			exec(t, db, "INSERT INTO t VALUES (1), (?)", 2)
			testkit.Equal(t, one("SELECT ROW_COUNT()"), 2, "rows")
		}
	})
}

func TestAnEarlierArgumentDoesNotRoundALaterResult(t *testing.T) {
	const odd = "9007199254740993" // no float64 holds it
	eachDB(t, "", func(t *testing.T, _ *mysqltest.Server, db *sql.DB) {
		db.SetMaxOpenConns(1)
		const query = "SELECT COALESCE(?, " + odd + ")"
		for _, earlier := range []any{1.5, "1e100", []byte(" -1E+99"), strings.Repeat("9", 90)} {
			for _, later := range []any{nil, odd} {
				exec(t, db, query, earlier)
				expect(t, db, odd, query, later)
			}
		}
	})
}
