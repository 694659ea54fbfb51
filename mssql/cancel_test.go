package mssql_test

import (
	"bytes"
	"context"
	"errors"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/golang-sql/sqlexp"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/tdsmock"
	"github.com/millrace/millrace/mssql"
)

var confirmed = tdsmock.Done(tds.DoneAttention, 0)

func wantCancelled(t *testing.T, err error) {
	t.Helper()
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v; want the context's error", err)
	}
}

func TestCancelSendsAttentionAndKeepsTheConnection(t *testing.T) {
	for name, handle := range map[string]tdsmock.Handler{
		"before any reply": func(s *session, _ message) {
			s.Next()
			s.Reply(confirmed)
		},
		"after a message": func(s *session, _ message) {
			s.Start(tdsmock.Info("hi"))
			s.Next()
			s.Finish(confirmed)
		},
		"in the middle of a row": func(s *session, _ message) {
			row := numbers.Rows(2)
			s.Start(numbers.Result(1), row[:3])
			s.Next()
			s.Finish(row[3:], confirmed)
		},
		"confirmed in a message of its own": func(s *session, _ message) {
			s.Start(numbers.Result(1))
			s.Next()
			s.Finish(done)
			s.Reply(confirmed)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := openMock(t, "", handle)
			db.wantConnections(t, 1)
			_, err := db.ExecContext(db.cancelledSoon(t), "a b")
			wantCancelled(t, err)
			_, err = millrace.All[int](db.cancelledSoon(t), db, "a b")
			wantCancelled(t, err)
			db.wantConnections(t, 1)
		})
	}
}

func TestCancelWhileClosingRowsIsReported(t *testing.T) {
	db := openMock(t, "", stalling)
	db.connector.SetBounds(time.Minute, time.Hour, 1<<30)
	conn, err := db.connector.Connect(t.Context()) // database/sql would race us to close the rows
	testkit.Check(t, err)
	defer conn.Close()
	ctx, cancel := context.WithCancel(t.Context())
	rows, err := conn.(*mssql.Conn).QueryContext(ctx, "a b", nil)
	testkit.Check(t, err)
	time.AfterFunc(20*time.Millisecond, cancel)
	wantCancelled(t, rows.Close())
}

func TestResetThatACancelOvertookIsAskedForAgain(t *testing.T) {
	db := openMock(t, "", stalling)
	db.wantConnections(t, 1)
	conn, err := db.Conn(t.Context())
	testkit.Check(t, err)
	defer conn.Close()
	ctx, cancel := context.WithCancel(t.Context())
	rows, err := conn.QueryContext(ctx, "a b")
	testkit.Check(t, err)
	cancel()
	rows.Close()
	testkit.Check(t, conn.PingContext(t.Context()))
	testkit.Equal(t, db.history(), "select 1; / reset+a b / reset+select 1;")
}

// noDeadlines is a connection like those of SSH tunnels.
type noDeadlines struct{ net.Conn }

func (noDeadlines) SetDeadline(time.Time) error      { return nil }
func (noDeadlines) SetReadDeadline(time.Time) error  { return nil }
func (noDeadlines) SetWriteDeadline(time.Time) error { return nil }

func silent(s *session, _ message) {
	for _, ok := s.Next(); ok; _, ok = s.Next() {
	}
}

func TestUnconfirmedCancelDiscardsTheConnection(t *testing.T) {
	db := openMock(t, "", silent)
	db.wrap = func(c net.Conn) net.Conn { return noDeadlines{c} }
	db.connector.SetBounds(20*time.Millisecond, time.Hour, 1<<30)
	db.wantConnections(t, 1)
	_, err := db.ExecContext(db.cancelledSoon(t), "a b")
	wantCancelled(t, err)
	db.wantConnections(t, 2)
}

func TestCancelWhileTheServerDoesNotRead(t *testing.T) {
	stalled := make(chan struct{})
	db := openMock(t, "", func(s *session, _ message) {
		s.Reply(done)
		<-stalled
	})
	defer close(stalled)
	db.connector.SetBounds(20*time.Millisecond, time.Hour, 1<<30)
	_, err := db.Exec("a b")
	testkit.Check(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(300*time.Millisecond, cancel)
	_, err = db.ExecContext(ctx, "p", make([]byte, 32<<20))
	wantCancelled(t, err)
}

func TestConnectionTimeoutDoesNotBoundAStatement(t *testing.T) {
	t.Parallel()
	db := openMock(t, "&connection+timeout=1", func(s *session, _ message) {
		time.Sleep(1500 * time.Millisecond)
		s.Reply(numbers.Result(7), done)
	})
	for errors.Is(db.Ping(), os.ErrDeadlineExceeded) { // a loaded machine may take that long to log in
	}
	testkit.Equal(t, one[int](t, db, "a b"), 7)
}

func TestEveryCallerGetsItsOwnReply(t *testing.T) {
	db := openMock(t, "", func(s *session, m message) {
		call, _ := callOf(m)
		n := call.Values.Column(2).Value(0).(int64)
		time.Sleep(time.Duration(n%5) * 100 * time.Microsecond)
		s.Reply(numbers.Result(n), tdsmock.DoneInProc(0, 0), tdsmock.DoneProc(0))
	})
	db.SetMaxOpenConns(4)
	db.SetMaxIdleConns(4)
	ownReplies(t, db.DB, 16, 150, 6*time.Millisecond)
}

// endless sends rows until the client sends something.
func endless(s *session, _ message) {
	heard := make(chan struct{})
	go func() {
		defer close(heard)
		s.Next()
	}()
	rows := bytes.Repeat(numbers.Rows(1), 1000)
	for open := s.Start(numbers.Metadata()); ; open = s.Continue(rows) {
		select {
		case <-heard:
			s.Finish(confirmed)
			return
		default:
			if !open {
				<-heard
				return
			}
		}
	}
}

func stalling(s *session, _ message) {
	s.Start(numbers.Result(1))
	s.Next()
	s.Finish(confirmed)
}

func TestLoopThatLeavesASelectOnThePoolStopsIt(t *testing.T) {
	byBytes, byTime := openMock(t, "", endless), openMock(t, "", stalling)
	byBytes.connector.SetBounds(time.Minute, time.Hour, 1<<20)
	byTime.connector.SetBounds(time.Minute, 10*time.Millisecond, 1<<30)
	for _, db := range []*mock{byBytes, byTime} {
		for _, err := range millrace.Query[int](t.Context(), db.DB, "SELECT n FROM t") {
			testkit.Check(t, err)
			break
		}
		db.wantConnections(t, 1)
	}
}

func TestStoppingEarlyCutsNothingElseShort(t *testing.T) {
	db := replying(t, numbers.Metadata(), bytes.Repeat(numbers.Rows(1), 200_000), tdsmock.Done(tds.DoneMore, 0), tdsmock.Error(547, "late"), failed)
	db.connector.SetBounds(time.Minute, time.Nanosecond, 1)
	for _, query := range []string{"dbo.p", "EXEC p", "SELECT n FROM t UPDATE t SET n = 2", "DELETE t OUTPUT deleted.n"} {
		for range millrace.Query[int](t.Context(), db.DB, query) {
			break
		}
		wantNumber(t, db.QueryRow(query).Scan(new(int)), 547)
		rows, err := db.Query(query, new(sqlexp.ReturnMessage))
		testkit.Check(t, err)
		testkit.Check(t, errors.Join(rows.Close(), rows.Err()))
	}
	conn, err := db.Conn(t.Context())
	testkit.Check(t, err)
	for range millrace.Query[int](t.Context(), conn, "SELECT n FROM t") {
		break
	}
	testkit.Check(t, conn.Close())
	db.wantConnections(t, 1)
	testkit.Equal(t, strings.Contains(db.history(), "attention"), false)
}

func TestEarlyCloseNeverCostsATransaction(t *testing.T) {
	db := replying(t, numbers.Metadata(), bytes.Repeat(numbers.Rows(1), 200_000), done)
	db.connector.SetBounds(time.Minute, time.Nanosecond, 1)
	tx := begin(t, db.DB, nil)
	for range millrace.Query[int](t.Context(), tx, "a b") {
		break
	}
	testkit.Check(t, tx.Commit())
	testkit.Equal(t, db.history(), "begin / a b / commit")
}

func TestTransactionsContextBoundsClosingItsRows(t *testing.T) {
	db := openMock(t, "", stalling)
	ctx, cancel := context.WithCancel(t.Context())
	tx, err := db.BeginTx(ctx, nil)
	testkit.Check(t, err)
	_, err = tx.Query("a b")
	testkit.Check(t, err)
	cancel()
	db.wantConnections(t, 1)
	testkit.Equal(t, db.history(), "begin / a b / rollback / reset+select 1;")
}
