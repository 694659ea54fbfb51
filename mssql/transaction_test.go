package mssql_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"testing"
	"time"

	"github.com/golang-sql/sqlexp"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/tdsmock"
	"github.com/millrace/millrace/mssql"
)

var began = tdsmock.Env(tds.EnvChange{Type: tds.EnvBegin, Transaction: 9})

func wantIs(t *testing.T, err, target error) {
	t.Helper()
	if !errors.Is(err, target) || errors.Is(err, driver.ErrBadConn) {
		t.Errorf("got the error %v; want %q", err, target)
	}
}

func TestTransactionThatNobodyAskedForIsRolledBack(t *testing.T) {
	for name, call := range map[string]func(context.Context, *sql.Conn) error{
		"Exec": func(ctx context.Context, conn *sql.Conn) error {
			_, err := conn.ExecContext(ctx, "EXEC p")
			return err
		},
		"QueryRow": func(ctx context.Context, conn *sql.Conn) error {
			return conn.QueryRowContext(ctx, "EXEC p").Scan(new(int))
		},
		"All": func(ctx context.Context, conn *sql.Conn) error {
			_, err := millrace.All[int](ctx, conn, "EXEC p")
			return err
		},
		"message loop": func(ctx context.Context, conn *sql.Conn) error {
			var messages sqlexp.ReturnMessage
			rows, err := conn.QueryContext(ctx, "EXEC p", &messages)
			if err != nil {
				return err
			}
			defer rows.Close()
			runMessageLoop(ctx, rows, &messages)
			return rows.Err()
		},
	} {
		t.Run(name, func(t *testing.T) {
			db := replying(t, began, numbers.Result(1), done)
			conn, err := db.Conn(t.Context())
			testkit.Check(t, err)
			defer conn.Close()
			wantIs(t, call(t.Context(), conn), millrace.ErrTransactionLeftOpen)
			testkit.Check(t, conn.PingContext(t.Context()))
			testkit.Equal(t, db.history(), "EXEC p / rollback / select 1;")
			descriptor, err := readerOf(db.messages()[1]).ReadHeaders()
			testkit.Check(t, err)
			testkit.Equal(t, descriptor, 9)
		})
	}
}

func TestFailureThatLeavesATransactionReportsBoth(t *testing.T) {
	for _, query := range []string{"dbo.p", "BEGIN TRAN; INSERT t VALUES (1); COMMIT"} {
		db := replying(t, began, tdsmock.Error(2627, "duplicate"), failed)
		_, err := db.Exec(query)
		wantNumber(t, err, 2627)
		wantIs(t, err, millrace.ErrTransactionLeftOpen)
		testkit.Equal(t, textOf(db.last()), "rollback")
		db.wantConnections(t, 1)
	}
}

func TestCancelledProcedureLeavesNoTransaction(t *testing.T) {
	db := openMock(t, "", func(s *session, _ message) {
		s.Start(began)
		s.Next()
		s.Finish(confirmed)
	})
	_, err := db.ExecContext(db.cancelledSoon(t), "dbo.p")
	wantCancelled(t, err)
	testkit.Equal(t, db.history(), "call / rollback")
	db.wantConnections(t, 1)
}

func TestRollbackThatFailsCostsTheConnection(t *testing.T) {
	db, err := sql.Open("millrace-mssql", tdsmock.Start(t, func(s *session, _ message) { s.Reply(began, done) }))
	testkit.Check(t, err)
	defer db.Close()
	_, err = db.Exec("dbo.p")
	wantIs(t, err, millrace.ErrTransactionLeftOpen)
	testkit.Equal(t, db.Stats().OpenConnections, 0)
}

func TestImplicitTransactionsAreTheCallersUntilTheReset(t *testing.T) {
	db := openMock(t, "", func(s *session, m message) {
		if textOf(m) == "COMMIT" {
			s.Reply(tdsmock.Env(tds.EnvChange{Type: tds.EnvCommit, Transaction: 9}), done)
		} else {
			s.Reply(began, done)
		}
	})
	conn, err := db.Conn(t.Context())
	testkit.Check(t, err)
	for _, query := range []string{"SET IMPLICIT_TRANSACTIONS ON", "DELETE t", "COMMIT"} {
		_, err = conn.ExecContext(t.Context(), query)
		testkit.Check(t, err)
	}
	testkit.Check(t, conn.Close())
	_, err = db.Exec("DELETE t")
	wantIs(t, err, millrace.ErrTransactionLeftOpen)
}

func TestCommitWhoseAnswerIsLostSaysSo(t *testing.T) {
	fatal := tds.AppendMessage(nil, tds.TokenError, tds.Message{Number: 40197, Class: 20})
	for name, c := range map[string]struct {
		answer  tdsmock.Handler
		unknown bool
	}{
		"hung up": {func(s *session, _ message) { s.Close() }, true},
		"cut":     {func(s *session, _ message) { s.Start(done[:5]); s.Close() }, true},
		"fatal":   {func(s *session, _ message) { s.Reply(fatal, failed) }, true},
		"refused": {func(s *session, _ message) { s.Reply(tdsmock.Error(41305, "conflict"), failed) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			db, err := sql.Open("millrace-mssql", tdsmock.Start(t, func(s *session, m message) {
				switch textOf(m) {
				case "begin":
					s.Reply(began, done)
				case "rollback":
					s.Reply(tdsmock.Env(tds.EnvChange{Type: tds.EnvRollback, Transaction: 9}), done)
				default:
					c.answer(s, m)
				}
			}))
			testkit.Check(t, err)
			defer db.Close()
			_, spelled := db.Exec("BEGIN TRAN; DELETE t; COMMIT")
			for _, err := range []error{begin(t, db, nil).Commit(), spelled} {
				if err == nil || errors.Is(err, millrace.ErrCommitUnknown) != c.unknown || errors.Is(err, driver.ErrBadConn) {
					t.Errorf("got %v", err)
				}
			}
		})
	}
}

func TestCommitThatOutlastsItsContextIsUnknown(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	connector, err := mssql.NewConnector(tdsmock.Start(t, func(s *session, m message) {
		if textOf(m) == "begin" {
			s.Reply(began, done)
			return
		}
		cancel()
		silent(s, m)
	}))
	testkit.Check(t, err)
	connector.SetBounds(time.Millisecond, time.Hour, 1<<30)
	db := sql.OpenDB(connector)
	defer db.Close()
	tx, err := db.BeginTx(ctx, nil)
	testkit.Check(t, err)
	err = tx.Commit()
	wantIs(t, err, millrace.ErrCommitUnknown)
	wantCancelled(t, err)
}
