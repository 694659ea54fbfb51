package mssql_test

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang-sql/sqlexp"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/mssql"
	"github.com/millrace/millrace/mssql/msdsn"
)

// The tests named TestLive... run against the server that MILLRACE_MSSQL_DSN
// names. They create and drop objects of their own in its database.

type live struct {
	*sql.DB
	t         *testing.T
	connector *mssql.Connector
}

func openLive(t *testing.T, adjust ...func(*msdsn.Config)) live {
	t.Helper()
	dsn := os.Getenv("MILLRACE_MSSQL_DSN")
	if dsn == "" {
		t.Skip("MILLRACE_MSSQL_DSN is not set") // in CI too, where no server can be installed
	}
	config, err := msdsn.Parse(dsn)
	testkit.Check(t, err)
	for _, change := range adjust {
		change(&config)
	}
	connector := mssql.NewConnectorConfig(config)
	db := sql.OpenDB(connector)
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { db.Close() })
	return live{db, t, connector}
}

// create makes an object under a fresh name, which it returns.
func (l live) create(kind, definition string) string {
	l.t.Helper()
	name := "millrace_" + strings.ToLower(rand.Text()[:12])
	l.exec("CREATE " + kind + " " + name + " " + definition)
	l.t.Cleanup(func() { l.exec("DROP " + kind + " " + name) })
	return name
}

func (l live) exec(query string, args ...any) {
	l.t.Helper()
	_, err := l.Exec(query, args...)
	testkit.Check(l.t, err)
}

func (l live) isBabelfish() bool {
	return strings.Contains(one[string](l.t, l, "SELECT @@VERSION"), "Babelfish")
}

func TestLiveStatements(t *testing.T) {
	db := openLive(t)
	testkit.Check(t, db.Ping())
	table := db.create("TABLE", "(id int PRIMARY KEY, name nvarchar(20))")
	result, err := db.Exec("INSERT "+table+" VALUES (@p1, @name), (2, NULL); UPDATE "+table+" SET id = id", 1, sql.Named("name", "один"))
	testkit.Check(t, err)
	count, _ := result.RowsAffected()
	testkit.Equal(t, count, 4)
	testkit.Equal(t, readAll(t, db, "SELECT * FROM "+table+" ORDER BY id; SELECT @p1", "x"), "1 один|2 <nil>||x")
	_, err = db.Exec("INSERT " + table + " VALUES (1, NULL)")
	wantNumber(t, err, 2627)
	long := "SELECT @p1 /*" + strings.Repeat("é", 5000) + "*/"
	testkit.Equal(t, one[int](t, db, long, 7), 7)
}

func TestLiveManyParameters(t *testing.T) {
	db := openLive(t)
	args, terms := make([]any, 90), make([]string, 90)
	for i := range args {
		args[i], terms[i] = i, fmt.Sprint("@p", i+1)
	}
	testkit.Equal(t, one[int](t, db, "SELECT "+strings.Join(terms, "+"), args...), 89*90/2)
}

func TestLiveProcedure(t *testing.T) {
	db := openLive(t)
	procedure := db.create("PROCEDURE", `@n int, @text nvarchar(50) OUTPUT, @twice int OUTPUT, @none bigint OUTPUT AS BEGIN
		SELECT @n; SET @text = @text + N'cd'; SET @twice = 2 * @n; SET @none = NULL; RETURN -7 END`)
	for _, named := range []bool{true, false} {
		text, twice, none, status := "ab", 0, sql.NullInt64{Int64: 1, Valid: true}, mssql.ReturnStatus(0)
		args := []any{21, sql.Out{Dest: &text}, sql.Out{Dest: &twice}, sql.Out{Dest: &none}, &status}
		for i, name := range []string{"n", "text", "twice", "none"} {
			if named {
				args[i] = sql.Named(name, args[i])
			}
		}
		testkit.Equal(t, readAll(t, db, procedure, args...), "21")
		testkit.Equal(t, fmt.Sprintln(text, twice, none.Valid, status), "abcd 42 false -7\n")
	}
	text := "ab"
	db.exec("SET @t = @t + N'cd'", sql.Named("t", sql.Out{Dest: &text}))
	testkit.Equal(t, text, "abcd")
}

func TestLiveErrorAfterRowsReachesACallerWhoCloses(t *testing.T) {
	db := openLive(t)
	var n int
	wantNumber(t, db.QueryRow("SELECT 1; THROW 50000, 'x', 1").Scan(&n), 50000)
	testkit.Equal(t, one[int](t, db, "SELECT 2"), 2)
}

func TestLiveTransactions(t *testing.T) {
	db := openLive(t)
	table := db.create("TABLE", "(n int)")
	for _, end := range []func(*sql.Tx) error{(*sql.Tx).Commit, (*sql.Tx).Rollback} {
		tx := begin(t, db.DB, nil)
		_, err := tx.Exec("INSERT "+table+" VALUES (@p1)", 1)
		testkit.Check(t, err)
		testkit.Check(t, end(tx))
		testkit.Equal(t, one[int](t, db, "SELECT COUNT(*) FROM "+table), 1)
	}

	tx := begin(t, db.DB, nil)
	_, err := tx.Exec("SET XACT_ABORT ON; SELECT 1/0")
	wantNumber(t, err, 8134)
	_, err = tx.Exec("INSERT " + table + " VALUES (2)")
	testkit.WantText(t, err, "does not have an active transaction")
	testkit.WantText(t, tx.Commit(), "does not have an active transaction")
	testkit.Equal(t, one[int](t, db, "SELECT COUNT(*) FROM "+table), 1)
}

func TestLivePoolResetsTheSession(t *testing.T) {
	db := openLive(t)
	const level = "SELECT transaction_isolation_level FROM sys.dm_exec_sessions WHERE session_id = @@SPID"
	session := one[int](t, db, "SELECT @@SPID")
	strict := sql.LevelSerializable
	if db.isBabelfish() {
		strict = sql.LevelSnapshot // it refuses serializable by default
	}
	tx := begin(t, db.DB, &sql.TxOptions{Isolation: strict})
	if one[int](t, tx, level) == 2 {
		t.Error("the transaction runs at read committed")
	}
	testkit.Check(t, tx.Commit())
	testkit.Equal(t, one[int](t, db, level), 2)

	db.exec("CREATE TABLE #scratch (n int)")
	db.exec("CREATE TABLE #scratch (n int)")
	testkit.Equal(t, one[int](t, db, "SELECT @@SPID"), session)
}

// manyRows is a query of 100,000 rows.
const manyRows = `WITH d AS (SELECT n FROM (VALUES (0),(1),(2),(3),(4),(5),(6),(7),(8),(9)) v(n))
	SELECT a.n, CAST(REPLICATE('x', 40) AS varchar(40)) AS s FROM d a, d b, d c, d e, d f`

func TestLiveCancelKeepsTheConnection(t *testing.T) {
	db := openLive(t)
	session := one[int](t, db, "SELECT @@SPID")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	rows, err := db.QueryContext(ctx, manyRows)
	testkit.Check(t, err)
	rows.Next()
	cancel()
	for rows.Next() {
	}
	if err := rows.Err(); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v; want the context's error", err)
	}
	testkit.Equal(t, one[int](t, db, "SELECT @@SPID"), session)
}

func TestLiveStoppingEarlyLetsAProcedureFinish(t *testing.T) {
	db := openLive(t)
	db.connector.SetBounds(time.Minute, time.Nanosecond, 1)
	table := db.create("TABLE", "(n int)")
	procedure := db.create("PROCEDURE", "AS BEGIN "+manyRows+"; INSERT "+table+" VALUES (1) END")
	testkit.Check(t, db.QueryRow(procedure).Scan(new(int), new(string)))
	for _, err := range millrace.Query[struct {
		N int
		S string
	}](t.Context(), db.DB, procedure) {
		testkit.Check(t, err)
		break
	}
	testkit.Equal(t, one[int](t, db, "SELECT COUNT(*) FROM "+table), 2)
}

func TestLiveTransactionLeftOpen(t *testing.T) {
	db := openLive(t)
	if db.isBabelfish() {
		t.Skip("Babelfish does not report a transaction that a statement opens")
	}
	table := db.create("TABLE", "(n int)")
	_, err := db.Exec(db.create("PROCEDURE", "AS BEGIN BEGIN TRAN; INSERT "+table+" VALUES (1) END"))
	wantIs(t, err, millrace.ErrTransactionLeftOpen)
	testkit.Equal(t, one[int](t, db, "SELECT @@TRANCOUNT + COUNT(*) FROM "+table), 0)
}

func TestLiveCountOfNoRowsIsNotWithheld(t *testing.T) {
	db := openLive(t)
	update := "UPDATE " + db.create("TABLE", "(n int)") + " SET n = @p1"
	tx := begin(t, db.DB, nil)
	for setting, withheld := range map[string]bool{"SET NOCOUNT ON": true, "SET NOCOUNT OFF": false} {
		_, err := tx.Exec(setting)
		testkit.Check(t, err)
		result, err := tx.Exec(update, 1)
		testkit.Check(t, err)
		_, err = result.RowsAffected()
		testkit.Equal(t, err != nil, withheld)
	}
	testkit.Check(t, tx.Rollback())
}

func TestLiveEveryCallerGetsItsOwnReply(t *testing.T) {
	db := openLive(t)
	db.SetMaxOpenConns(3)
	db.SetMaxIdleConns(3)
	ownReplies(t, db.DB, 8, 25, 30*time.Millisecond)
}

// ownReplies has many callers with short deadlines ask for a number of their own.
func ownReplies(t *testing.T, db *sql.DB, callers, calls int, longest time.Duration) {
	var running sync.WaitGroup
	for caller := range callers {
		running.Go(func() {
			for call := range calls {
				wait := longest * time.Duration((7*call+3*caller)%20) / 20
				if call == calls-1 {
					wait = time.Minute
				}
				ctx, cancel := context.WithTimeout(t.Context(), wait)
				want, got := caller*calls+call, -1
				err := db.QueryRowContext(ctx, "SELECT @p1", want).Scan(&got)
				cancel()
				late := errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded) // the latter from a dial
				if err == nil && got != want || err != nil && (wait == time.Minute || !late) {
					t.Errorf("asked for %d and got %d, %v", want, got, err)
				}
			}
		})
	}
	running.Wait()
}

func TestLiveMessageLoop(t *testing.T) {
	db := openLive(t)
	var messages sqlexp.ReturnMessage
	rows, err := db.Query("PRINT 'a'; SELECT 1 UNION ALL SELECT 2; RAISERROR('b', 16, 1); SELECT 3", &messages)
	testkit.Check(t, err)
	got := strings.ReplaceAll(runMessageLoop(t.Context(), rows, &messages), "next;", "")
	testkit.Equal(t, got, "notice a;row 1;row 2;count 2;error b;row 3;count 1;")
	testkit.Check(t, rows.Err())
}

func TestLiveTableValuedParameter(t *testing.T) {
	db := openLive(t)
	typeName := db.create("TYPE", "AS TABLE (n int, s nvarchar(10), f float, b varbinary(4))")
	procedure := db.create("PROCEDURE", "@rows "+typeName+" READONLY AS SELECT n, s, f, b FROM @rows ORDER BY n")
	type row struct {
		N     int32
		S     *string
		F     sql.NullFloat64
		B     []byte
		Spare int `tvp:"-"`
	}
	null, full := row{N: 1}, row{2, new("abc"), sql.NullFloat64{Float64: 1.5, Valid: true}, []byte{7}, 0}
	for _, rows := range [][]row{{null, full}, {full, null}} {
		table := sql.Named("rows", mssql.TVP{TypeName: "dbo." + typeName, Value: rows})
		testkit.Equal(t, readAll(t, db, procedure, table), "1 <nil> <nil> <nil>|2 abc 1.5 0x07")
		testkit.Equal(t, readAll(t, db, "SELECT n, s FROM @rows ORDER BY n", table), "1 <nil>|2 abc")
	}
	testkit.Equal(t, readAll(t, db, procedure, mssql.TVP{TypeName: typeName, Value: []row{}}), "")
}
