package mssql_test

import (
	"bytes"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/mssql/tdstype"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/tdsmock"
	"github.com/millrace/millrace/mssql"
)

func TestChangedRowsOfAQuery(t *testing.T) {
	selected := tds.AppendDone(nil, tds.Done{Token: tds.TokenDone, Status: tds.DoneCount, Command: tds.CommandSelect, Count: 9})
	for want, reply := range map[string][][]byte{
		"7 true": {counted(5, tds.DoneMore), counted(2, tds.DoneMore), selected}, "0 false": {selected},
	} {
		conn := testkit.Must(replying(t, reply...).Conn(t.Context()))
		testkit.Check(t, testkit.Must(conn.QueryContext(t.Context(), "a b")).Close())
		testkit.Check(t, conn.Raw(func(raw any) error {
			testkit.Equal(t, fmt.Sprint(raw.(interface{ ChangedRows() (int64, bool) }).ChangedRows()), want)
			return nil
		}))
		testkit.Check(t, conn.Close())
	}
}

func TestResultSetsAndCounts(t *testing.T) {
	db := replying(t, counted(5, tds.DoneMore), numbers.Result(1, nil), counted(2, tds.DoneMore), tdsmock.Info("hi"),
		numbers.Result(), counted(0, tds.DoneMore), tdsmock.Done(tds.DoneMore, 99), tdsmock.Columns("s nvarchar(5)").Result("é"), counted(1, 0))
	testkit.Equal(t, readAll(t, db, "a b"), "1|<nil>||||é")

	result, err := db.Exec("a b")
	testkit.Check(t, err)
	count, _ := result.RowsAffected()
	testkit.Equal(t, count, 8)
	_, err = result.LastInsertId()
	testkit.WantText(t, err, "OUTPUT clause")

	rows, err := db.Query("a b")
	testkit.Check(t, err)
	defer rows.Close()
	rows.NextResultSet()
	if !rows.NextResultSet() || !rows.Next() {
		t.Fatalf("unread result sets are not skipped: %v", rows.Err())
	}
	columns, _ := rows.Columns()
	testkit.Equal(t, fmt.Sprint(columns), "[s]")
}

func TestErrorAfterRowsReachesEveryCaller(t *testing.T) {
	many := bytes.Repeat(numbers.Rows(1), 20_000)
	for name, reply := range map[string][][]byte{
		"next statement": {numbers.Result(1), counted(1, tds.DoneMore), tdsmock.Error(50000, "x"), failed},
		"many rows":      {numbers.Metadata(), many, tdsmock.Error(50000, "x"), failed},
		"procedure":      {numbers.Result(1), tdsmock.Error(50000, "x"), tdsmock.DoneInProc(tds.DoneError, 0), tdsmock.DoneProc(0)},
		"before another result set": {
			numbers.Result(1), tdsmock.Error(50000, "x"), tdsmock.DoneInProc(0, 0),
			numbers.Result(2), tdsmock.DoneInProc(0, 0), tdsmock.DoneProc(0),
		},
	} {
		t.Run(name, func(t *testing.T) {
			db := replying(t, reply...)
			wantNumber(t, db.QueryRow("a b").Scan(new(int)), 50000)
			_, err := db.Exec("a b")
			wantNumber(t, err, 50000)
			_, err = millrace.All[int](t.Context(), db, "a b")
			wantNumber(t, err, 50000)

			rows, err := db.Query("a b")
			testkit.Check(t, err)
			testkit.Equal(t, rows.Next(), true)
			for rows.Next() {
			}
			wantNumber(t, rows.Err(), 50000)
			db.wantConnections(t, 1)
		})
	}
}

func TestErrorHoldsAllOfTheFirstFailedStatement(t *testing.T) {
	db := replying(t, tdsmock.Error(1, "a"), tdsmock.Error(2, "b"), tdsmock.Done(tds.DoneError|tds.DoneMore, 0), tdsmock.Error(3, "c"), failed)
	_, err := db.Exec("a b")
	e, ok := err.(mssql.Error) //nolint:errorlint // programs assert it directly
	if !ok || e.Number != 2 || e.Class != 16 || len(e.All) != 2 || e.Error() != "mssql: a (1)\nmssql: b (2)" {
		t.Errorf("got %#v", err)
	}
	_, err = replying(t, failed).Exec("a b")
	testkit.WantText(t, err, "gave no reason")
}

func TestFatalErrorsDiscardTheConnection(t *testing.T) {
	db := replying(t, tdsmock.Error(596, "killed"), tdsmock.Done(tds.DoneServerError, 0))
	_, err := db.Exec("a b")
	if _, ok := errors.AsType[mssql.ServerError](err); !ok {
		t.Errorf("got %#v; want a ServerError", err)
	}
	wantNumber(t, err, 596)
	db.wantConnections(t, 2)

	db = replying(t, tds.AppendMessage(nil, tds.TokenError, tds.Message{Number: 596, Class: 21}), failed)
	_, err = db.Exec("a b")
	wantNumber(t, err, 596)
	db.wantConnections(t, 2)
}

func TestMalformedRepliesDiscardTheConnection(t *testing.T) {
	for want, reply := range map[string][][]byte{
		"unknown token":          {numbers.Result(1), {0x07}, done},
		"without a final DONE":   {numbers.Result(1), counted(1, tds.DoneMore)},
		"a row outside":          {numbers.Result(1), counted(1, tds.DoneMore), numbers.Rows(2), done},
		"before the last":        {numbers.Result(1), numbers.Result(2), done},
		"nobody asked for":       {numbers.Result(1), tdsmock.Done(tds.DoneAttention, 0)},
		"unknown type":           {{0x81, 1, 0, 0, 0, 0, 0, 0, 0, 0x01, 0}, done},
		`column "n"`:             {numbers.Metadata(), {0xD1, 3, 1, 2, 3}, done},
		"ends without a final D": {done, tdsmock.Error(1, "late")},
	} {
		db := replying(t, reply...)
		_, err := tryReadAll(db, "a b")
		if _, ok := errors.AsType[mssql.StreamError](err); !ok {
			t.Errorf("%s: got %#v; want a StreamError", want, err)
		}
		testkit.WantText(t, err, want)
		db.wantConnections(t, 2)
	}
}

func packetsOf(size int, tokens ...[]byte) []byte {
	var packets bytes.Buffer
	w := tds.NewWriter(&packets, size)
	w.Begin(tds.PacketReply, 0)
	w.Buf = append(w.Buf, slices.Concat(tokens...)...)
	_ = w.End()
	return packets.Bytes()
}

func TestAReplyCutAnywhereIsAnErrorAndNeverRetried(t *testing.T) {
	reply := packetsOf(512, tdsmock.Columns("n int", "s nvarchar(max)").Result(1, "ab", nil, "c"), tdsmock.DoneInProc(tds.DoneCount, 2),
		tds.AppendReturnStatus(nil, 3), tdsmock.Output(0, "@o int", 4), tdsmock.DoneProc(0))
	db := openMock(t, "", func(s *session, m message) {
		call, _ := callOf(m)
		_, _ = s.Write(reply[:call.Values.Column(0).Value(0).(int64)])
		s.Close()
	})
	for cut := range len(reply) {
		_, err := tryReadAll(db, "p", cut)
		if err == nil || errors.Is(err, driver.ErrBadConn) || errors.Is(err, io.EOF) {
			t.Errorf("cut after %d bytes: got %v", cut, err)
		}
	}
	testkit.Equal(t, len(db.messages()), len(reply))
}

func FuzzReply(f *testing.F) {
	f.Add(slices.Concat(numbers.Result(1), tdsmock.Error(1, "x"), tdsmock.DoneInProc(0, 0), tdsmock.Output(0, "@o int", 4), done))
	f.Add(slices.Concat(tdsmock.Env(tds.EnvChange{Type: tds.EnvCollation, Collation: tdstype.UTF8}), numbers.Result(nil), done))
	db := openMock(f, "", func(s *session, m message) {
		call, _ := callOf(m)
		s.Reply(call.Values.Column(0).Bytes(0))
	})
	f.Fuzz(func(t *testing.T, reply []byte) {
		_, _ = tryReadAll(db, "p", append([]byte{}, reply...), sql.Named("o", sql.Out{Dest: new(int16)}))
		if got := readAll(t, db, "p", slices.Concat(numbers.Result(7), done)); got != "7" {
			t.Errorf("the next query read %q", got)
		}
		db.mu.Lock()
		defer db.mu.Unlock()
		db.seen = nil
	})
}

func TestStatementWhileRowsAreOpenFailsAndLeavesThem(t *testing.T) {
	db := replying(t, numbers.Result(1, 2), done)
	tx := begin(t, db.DB, nil)
	rows, err := tx.Query("a b")
	testkit.Check(t, err)
	rows.Next()
	_, err = tx.Exec("c d")
	testkit.WantText(t, err, "close them first")
	var n int
	if !rows.Next() || rows.Scan(&n) != nil || n != 2 || rows.Next() {
		t.Errorf("the rows were disturbed: %d, %v", n, rows.Err())
	}
	testkit.Check(t, tx.Commit())
	testkit.Equal(t, db.history(), "begin / a b / commit")
}

func TestOutputsAndStatus(t *testing.T) {
	long := strings.Repeat("x", 5000)
	db := replying(t, numbers.Result(1), tdsmock.DoneInProc(0, 0), tds.AppendReturnStatus(nil, -6),
		tdsmock.Output(2, "@N int", 42), tdsmock.Output(1, " int", 7), tdsmock.Output(0, " nvarchar(max)", long), tdsmock.DoneProc(0))
	var (
		text   = "ab"
		first  uint16
		second sql.NullInt32
		status mssql.ReturnStatus
	)
	args := []any{&status, sql.Out{Dest: &text}, sql.Out{Dest: &first}, sql.Named("n", sql.Out{Dest: &second})}
	_, err := millrace.One[int](t.Context(), db, "dbo.p", args...)
	testkit.Check(t, err)
	testkit.Equal(t, fmt.Sprint(text == long, first, second, status), "true 7 {42 true} -6")
	testkit.Equal(t, strings.Join(db.lastCall(t), ", "), "dbo.p, nvarchar(max) ab out, bigint 0 out, @n int NULL out")
}

func TestOutputThatDoesNotFit(t *testing.T) {
	for value, dest := range map[any]any{300: new(int8), nil: new(int64), -1: new(uint), 2: new(bool)} {
		db := replying(t, tdsmock.Output(0, "@o int", value), tdsmock.DoneProc(0))
		_, err := db.Exec("p", sql.Named("o", sql.Out{Dest: dest}))
		testkit.WantText(t, err, "the statement ran, but its output @o does not fit")
		db.wantConnections(t, 1)
	}
}

// A lookup is an output whose Scan asks another database, and loses that connection.
type lookup int32

func (*lookup) Scan(any) error { return fmt.Errorf("looking it up: %w", driver.ErrBadConn) }

func TestAnOutputsErrorNeverRunsTheStatementAgain(t *testing.T) {
	db := replying(t, tdsmock.Output(0, "@o int", 1), tdsmock.DoneProc(0))
	_, err := db.Exec("p", sql.Named("o", sql.Out{Dest: new(lookup)}))
	testkit.WantText(t, err, "looking it up")
	testkit.Equal(t, db.history(), "call")
}

func TestTimesAreReadInTheTimeZone(t *testing.T) {
	reply := tdsmock.Columns("at datetime2(0)", "day date").Result("2024-06-01 12:00:00", "2024-09-08")
	db := openMock(t, "&timezone=America/Santiago", func(s *session, _ message) { s.Reply(reply, done) })
	testkit.Equal(t, readAll(t, db, "a b"), "2024-06-01T12:00:00-04:00 2024-09-08T01:00:00-03:00")
}

func TestVectorIsReadWithAllItsDigits(t *testing.T) {
	const exact = "[112.000015,-1e-07,0]" // eight digits would make its first element another
	db := replying(t, tdsmock.Columns("v vector(3)").Result(exact), done)
	testkit.Equal(t, one[string](t, db, "a b"), exact)
	all, err := millrace.All[[]byte](t.Context(), db, "a b")
	testkit.Check(t, err)
	testkit.Equal(t, string(all[0]), exact)
}

func TestCountThatTheServerWithholdsIsNotZero(t *testing.T) {
	db := replying(t, done)
	for query, withheld := range map[string]bool{
		"UPDATE t SET n = 1": true, "/* all */ delete t": true, "CREATE TABLE t (n int)": false, "EXEC p": false, "UPDATE STATISTICS t": false,
	} {
		result, err := db.Exec(query)
		testkit.Check(t, err)
		if _, err = result.RowsAffected(); withheld {
			testkit.WantText(t, err, "NOCOUNT")
		} else {
			testkit.Check(t, err)
		}
	}
}
