package mssql_test

import (
	"bytes"
	"context"
	"errors"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/mssql/tds"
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
	check(t, err)
	defer conn.Close()
	ctx, cancel := context.WithCancel(t.Context())
	rows, err := conn.(*mssql.Conn).QueryContext(ctx, "a b", nil)
	check(t, err)
	time.AfterFunc(20*time.Millisecond, cancel)
	wantCancelled(t, rows.Close())
}

func TestResetThatACancelOvertookIsAskedForAgain(t *testing.T) {
	db := openMock(t, "", stalling)
	db.wantConnections(t, 1)
	conn, err := db.Conn(t.Context())
	check(t, err)
	defer conn.Close()
	ctx, cancel := context.WithCancel(t.Context())
	rows, err := conn.QueryContext(ctx, "a b")
	check(t, err)
	cancel()
	rows.Close()
	check(t, conn.PingContext(t.Context()))
	equal(t, db.history(), "select 1; / reset+a b / reset+select 1;")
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
	check(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(300*time.Millisecond, cancel)
	_, err = db.ExecContext(ctx, "p", make([]byte, 32<<20))
	wantCancelled(t, err)
}

// hurried is a connection whose read deadlines, once it is armed, are all imminent.
type hurried struct {
	net.Conn
	armed *atomic.Bool
}

func (c hurried) SetReadDeadline(t time.Time) error {
	if !t.IsZero() && c.armed.Load() {
		t = time.Now().Add(10 * time.Millisecond)
	}
	return c.Conn.SetReadDeadline(t)
}

func TestConnectionTimeoutBoundsEachRead(t *testing.T) {
	var armed atomic.Bool
	hungUp := make(chan struct{}, 3)
	db := openMock(t, "&connection+timeout=3600", func(s *session, m message) {
		silent(s, m)
		hungUp <- struct{}{}
	})
	db.wrap = func(c net.Conn) net.Conn { return hurried{c, &armed} }
	db.wantConnections(t, 1)
	armed.Store(true)
	_, err := db.Exec("a b")
	if e, ok := errors.AsType[net.Error](err); !ok || !e.Timeout() {
		t.Fatalf("got %v; want a timeout", err)
	}
	armed.Store(false)
	<-hungUp
	equal(t, db.history(), "select 1; / reset+a b")
	db.wantConnections(t, 2)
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

func TestEarlyCloseAbandonsTheReplyOnceItsBudgetIsSpent(t *testing.T) {
	byBytes, byTime := openMock(t, "", endless), openMock(t, "", stalling)
	byBytes.connector.SetBounds(time.Minute, time.Hour, 1<<20)
	byTime.connector.SetBounds(time.Minute, 10*time.Millisecond, 1<<30)
	for _, db := range []*mock{byBytes, byTime} {
		equal(t, one[int](t, db, "a b"), 1)
		for _, err := range millrace.Query[int](t.Context(), db, "a b") {
			check(t, err)
			break
		}
		db.wantConnections(t, 1)
	}
}

func TestEarlyCloseNeverCostsATransaction(t *testing.T) {
	db := replying(t, numbers.Metadata(), bytes.Repeat(numbers.Rows(1), 200_000), done)
	db.connector.SetBounds(time.Minute, time.Nanosecond, 1)
	tx := begin(t, db.DB, nil)
	for range millrace.Query[int](t.Context(), tx, "a b") {
		break
	}
	check(t, tx.Commit())
	equal(t, db.history(), "begin / a b / commit")
}

func TestTransactionsContextBoundsClosingItsRows(t *testing.T) {
	db := openMock(t, "", stalling)
	ctx, cancel := context.WithCancel(t.Context())
	tx, err := db.BeginTx(ctx, nil)
	check(t, err)
	_, err = tx.Query("a b")
	check(t, err)
	cancel()
	db.wantConnections(t, 1)
	equal(t, db.history(), "begin / a b / rollback / reset+select 1;")
}
