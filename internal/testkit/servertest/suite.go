package servertest

import (
	"context"
	"database/sql"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/server"
)

// A Client is a database/sql driver for one of the protocols.
type Client struct {
	Driver   string
	Protocol server.Protocol
}

// Open returns a pool of one connection to e, with the given DSN parameters.
func (c Client) Open(t testing.TB, e *Engine, params string) *sql.DB {
	t.Helper()
	dsn := e.MySQLDSN(params)
	if c.Protocol == server.TDS {
		dsn = e.TDSDSN(params)
	}
	db, err := sql.Open(c.Driver, dsn)
	testkit.Check(t, err)
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// Run tests what every client should see, whatever its protocol.
func (c Client) Run(t *testing.T) {
	for name, test := range map[string]func(*testing.T, *Engine, *sql.DB){
		"counts":                           counts,
		"several results":                  severalResults,
		"errors keep the connection":       errorsKeepTheConnection,
		"a failed stream is never short":   failedStream,
		"parameters":                       c.parameters,
		"a value of 20 MB":                 hugeValue,
		"transactions":                     transactions,
		"cancelling reaches the handler":   cancelling,
		"cancelling ends a long result":    cancellingRows,
		"a panic ends only its connection": c.confinedPanic,
	} {
		t.Run(name, func(t *testing.T) {
			e := Start(t)
			db := c.Open(t, e, "")
			testkit.Check(t, db.Ping())
			test(t, e, db)
			e.Expect(t)
		})
	}
}

// readSets returns the number of rows in each result set, and the first error.
func readSets(q interface {
	QueryContext(context.Context, string, ...any) (*sql.Rows, error)
}, query string) (sizes []int, err error) {
	rows, err := q.QueryContext(context.Background(), query)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for more := true; more; more = rows.NextResultSet() {
		n := 0
		for rows.Next() {
			n++
		}
		sizes = append(sizes, n)
	}
	return sizes, rows.Err()
}

func counts(t *testing.T, _ *Engine, db *sql.DB) {
	result, err := db.Exec("TEST count")
	testkit.Check(t, err)
	if n, err := result.RowsAffected(); n != 3 || err != nil {
		t.Errorf("%d rows were affected (%v), want 3", n, err)
	}
	if id, err := result.LastInsertId(); err == nil && id != 42 {
		t.Errorf("the ID is %d, want 42", id)
	}
}

func severalResults(t *testing.T, _ *Engine, db *sql.DB) {
	if sizes, err := readSets(db, "TEST several"); err != nil || !reflect.DeepEqual(sizes, []int{3, 0, 3}) {
		t.Errorf("got results of %v rows and %v", sizes, err)
	}
}

func errorsKeepTheConnection(t *testing.T, _ *Engine, db *sql.DB) {
	conn, err := db.Conn(t.Context())
	testkit.Check(t, err)
	defer conn.Close()
	_, err = readSets(conn, "TEST fail")
	testkit.WantText(t, err, "duplicate kéy")
	_, err = readSets(conn, "TEST fail after")
	testkit.WantText(t, err, "the disk broke")
	if sizes, err := readSets(conn, "SCAN lineitem"); err != nil || sizes[0] != 1000 {
		t.Errorf("got %v rows and %v", sizes, err)
	}
}

func failedStream(t *testing.T, _ *Engine, db *sql.DB) {
	_, err := readSets(db, "TEST fail midway")
	testkit.WantText(t, err, "the disk broke")
}

func (c Client) parameters(t *testing.T, _ *Engine, db *sql.DB) {
	query := "ECHO ?, ?, '?', ?, ?, /* ? */ ?, ?, ?"
	if c.Protocol == server.TDS {
		query = "ECHO @p1, @p2, @p3, @p4, @p5, @p6, @p7"
	}
	stmt, err := db.Prepare(query)
	testkit.Check(t, err)
	defer stmt.Close()
	type row struct {
		n    int64
		f    float64
		b    bool
		s    string
		raw  []byte
		null sql.NullString
		long string
	}
	for _, want := range []row{
		{-1 << 63, 0.1, true, "héllo 🙂", []byte{0xff, 0}, sql.NullString{}, strings.Repeat("é", 100_000)},
		{7, -2, false, "", []byte{1}, sql.NullString{String: "x", Valid: true}, "y"},
	} {
		var got row
		testkit.Check(t, stmt.QueryRow(want.n, want.f, want.b, want.s, want.raw, want.null, want.long).
			Scan(&got.n, &got.f, &got.b, &got.s, &got.raw, &got.null, &got.long))
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got %.40v, want %.40v", got, want)
		}
	}
}

func hugeValue(t *testing.T, _ *Engine, db *sql.DB) {
	rows, err := db.Query("TEST huge")
	testkit.Check(t, err)
	defer rows.Close()
	for _, want := range []string{Huge(), "after"} {
		var got sql.RawBytes
		if !rows.Next() || rows.Scan(&got) != nil || string(got) != want {
			t.Fatalf("got %d bytes, want %d: %v", len(got), len(want), rows.Err())
		}
	}
}

func transactions(t *testing.T, e *Engine, db *sql.DB) {
	tx, err := db.BeginTx(t.Context(), &sql.TxOptions{Isolation: sql.LevelSerializable})
	testkit.Check(t, err)
	_, err = tx.Exec("TEST session")
	testkit.Check(t, err)
	testkit.Check(t, tx.Commit())
	e.Expect(t, "begin Serializable, read only false", "app in shop, encrypted false, transaction true, data <nil>", "commit COMMIT")
	tx, err = db.Begin()
	testkit.Check(t, err)
	testkit.Check(t, tx.Rollback())
	e.mu.Lock() // a client may have put the level back by naming it
	e.events[0] = strings.Replace(e.events[0], "Read Committed", "Default", 1)
	e.mu.Unlock()
	e.Expect(t, "begin Default, read only false", "rollback ROLLBACK")
}

func cancelling(t *testing.T, e *Engine, db *sql.DB) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	failure := make(chan error, 1)
	go func() {
		_, err := db.ExecContext(ctx, "TEST wait")
		failure <- err
	}()
	e.Expect(t, "waiting")
	cancel()
	e.Expect(t, "cancelled")
	testkit.WantText(t, <-failure, "cancel")
	severalResults(t, e, db)
}

func cancellingRows(t *testing.T, e *Engine, db *sql.DB) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	rows, err := db.QueryContext(ctx, "TEST endless")
	testkit.Check(t, err)
	defer rows.Close()
	for n := 0; rows.Next(); n++ {
		if n == 5000 {
			cancel()
		}
	}
	testkit.WantText(t, rows.Err(), "cancel")
	_ = rows.Close()
	e.Expect(t, "stopped")
	severalResults(t, e, db)
}

func (c Client) confinedPanic(t *testing.T, e *Engine, db *sql.DB) {
	bystander, err := c.Open(t, e, "").Conn(t.Context())
	testkit.Check(t, err)
	defer bystander.Close()
	tx, err := db.Begin()
	testkit.Check(t, err)
	_, err = tx.Exec("TEST panic")
	testkit.WantText(t, err, "internal error")
	e.Expect(t, "begin Default, read only false", "rollback ROLLBACK")
	_ = tx.Rollback()
	_, err = readSets(bystander, "TEST rows")
	testkit.Check(t, err)
}
