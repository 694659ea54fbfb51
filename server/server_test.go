package server_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/servertest"
	_ "github.com/millrace/millrace/mssql"
	_ "github.com/millrace/millrace/mysql"
	"github.com/millrace/millrace/server"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	mysqlClient = servertest.Client{Driver: "millrace-mysql", Protocol: server.MySQL}
	tdsClient   = servertest.Client{Driver: "millrace-mssql", Protocol: server.TDS}
)

func eachClient(t *testing.T, test func(*testing.T, servertest.Client)) {
	for _, c := range []servertest.Client{mysqlClient, tdsClient} {
		t.Run(c.Protocol.String(), func(t *testing.T) { test(t, c) })
	}
}

func handling(h server.HandlerFunc) func(*server.Server) {
	return func(s *server.Server) { s.Handler = h }
}

func limited(l server.Limits) func(*server.Server) { return func(s *server.Server) { s.Limits = l } }

func connect(t *testing.T, c servertest.Client, e *servertest.Engine) *sql.Conn {
	conn, err := c.Open(t, e, "").Conn(t.Context())
	testkit.Check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func run(t *testing.T, db millrace.Execer, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		_, err := db.ExecContext(t.Context(), statement)
		testkit.Check(t, err)
	}
}

func TestOurDrivers(t *testing.T) {
	eachClient(t, func(t *testing.T, c servertest.Client) { c.Run(t) })
}

func TestTransactionsWrittenAsStatements(t *testing.T) {
	e := servertest.Start(t)
	run(t, connect(t, mysqlClient, e), "SET TRANSACTION ISOLATION LEVEL READ COMMITTED", "start transaction read only", "BEGIN", "/* c */ Rollback;", "ROLLBACK TO a")
	e.Expect(t, "begin Read Committed, read only true", "commit COMMIT", "begin Default, read only false", "rollback ROLLBACK", "statement ROLLBACK TO a")

	conn := connect(t, tdsClient, e)
	run(t, conn, "BEGIN TRAN", "begin transaction", "COMMIT TRAN")
	if depth, err := millrace.One[int](t.Context(), conn, "SELECT @@TRANCOUNT"); depth != 1 || err != nil {
		t.Errorf("the depth is %d: %v", depth, err)
	}
	run(t, conn, "COMMIT TRAN")
	e.Expect(t, "begin Default, read only false", "commit COMMIT")
}

func TestVerbatimLeavesEverythingToTheHandler(t *testing.T) {
	eachClient(t, func(t *testing.T, c servertest.Client) {
		var connected atomic.Bool
		e := servertest.Start(t, func(s *server.Server) {
			engine := s.Handler
			s.Verbatim, s.Handler = true, server.HandlerFunc(func(ctx context.Context, req *server.Request, w *server.Reply) error {
				if !connected.Load() {
					return errors.New("the engine does not know what a driver asks at login")
				}
				return engine.Serve(ctx, req, w)
			})
		})
		conn := connect(t, c, e)
		connected.Store(true)
		run(t, conn, "SELECT 1", "USE x", "COMMIT WORK")
		e.Expect(t, "statement SELECT 1", "statement USE x", "statement COMMIT WORK")
	})
}

func TestUseChangesTheDatabaseOnlyIfTheHandlerAgrees(t *testing.T) {
	eachClient(t, func(t *testing.T, c servertest.Client) {
		e := servertest.Start(t)
		conn := connect(t, c, e)
		run(t, conn, `USE "a""b"`)
		_, err := conn.ExecContext(t.Context(), "USE nowhere")
		testkit.WantText(t, err, "no such database")
		run(t, conn, "TEST session")
		e.Expect(t, `use a"b`, `app in a"b, encrypted false, transaction false, data <nil>`)
	})
}

func TestOpenAndReleaseBracketEverySession(t *testing.T) {
	eachClient(t, func(t *testing.T, c servertest.Client) {
		var open atomic.Int32
		var refuse atomic.Bool
		e := servertest.Start(t, func(s *server.Server) {
			s.Open = func(context.Context, *server.Session) error {
				if refuse.Load() {
					return errors.New("closed for stocktaking")
				}
				open.Add(1)
				return nil
			}
			s.Release = func(*server.Session) { open.Add(-1) }
		})
		db := c.Open(t, e, "")
		run(t, db, "TEST rows", "TEST rows")
		refuse.Store(true)
		testkit.WantText(t, c.Open(t, e, "").Ping(), "stocktaking")
		if open.Load() != 1 || e.Close() != nil || open.Load() != 0 {
			t.Errorf("%d sessions are open", open.Load())
		}
	})
}

func TestScanTakesOnlyWhatFits(t *testing.T) {
	f := frame.New(field(frame.String), field(frame.Int64), field(frame.String))
	f.Column(0).AppendString("2024-01-02 03:04:05")
	frame.Append[int64](f.Column(1), 1<<40)
	f.Column(2).AppendNull()
	req := &server.Request{Params: f}
	var (
		at    time.Time
		small int32
		text  string
		maybe = sql.Null[int]{Valid: true}
	)
	testkit.Check(t, req.Scan(&at, &text, &maybe))
	if at != time.Date(2024, 1, 2, 3, 4, 5, 0, time.UTC) || text != "1099511627776" || maybe.Valid {
		t.Errorf("got %v, %q and %v", at, text, maybe)
	}
	testkit.WantText(t, req.Scan(nil, &small, nil), "1099511627776")
	testkit.WantText(t, req.Scan(nil, nil, &text), "NULL")
	testkit.WantText(t, req.Scan(nil, nil), "2 parameters are needed, but 3 came")
	testkit.WantText(t, req.Scan(nil, text, nil), "cannot store into a string")
}

func TestMistakesOfAHandlerFailTheRequest(t *testing.T) {
	one := frame.New(field(frame.Int32))
	mistakes := map[string]func(*server.Reply){
		"had no frame":   func(w *server.Reply) { _ = w.Frames(func(func(*frame.Frame, error) bool) {}) },
		"has no columns": func(w *server.Reply) { _ = w.Frame(frame.New()) },
		"no parameter 1": func(w *server.Reply) { _ = w.Output(0, 1) },
		"changes from": func(w *server.Reply) {
			_ = w.Frames(func(yield func(*frame.Frame, error) bool) {
				_ = yield(one, nil) && yield(frame.New(field(frame.Date)), nil)
			})
		},
		"inside the stream": func(w *server.Reply) {
			_ = w.Frames(func(yield func(*frame.Frame, error) bool) { _ = yield(one, nil) && w.Count(1) == nil })
		},
	}
	eachClient(t, func(t *testing.T, c servertest.Client) {
		conn := connect(t, c, servertest.Start(t, handling(func(_ context.Context, req *server.Request, w *server.Reply) error {
			mistakes[req.Text](w)
			return nil
		})))
		for mistake := range mistakes {
			_, err := conn.ExecContext(t.Context(), mistake)
			testkit.WantText(t, err, mistake)
		}
	})
}

func TestFlushShowsRowsWhileTheHandlerRuns(t *testing.T) {
	eachClient(t, func(t *testing.T, c servertest.Client) {
		seen := make(chan struct{})
		e := servertest.Start(t, handling(func(ctx context.Context, _ *server.Request, w *server.Reply) error {
			return w.Frames(func(yield func(*frame.Frame, error) bool) {
				if yield(servertest.Samples[0].Frame(1), nil) && w.Flush() == nil {
					select {
					case <-seen:
					case <-ctx.Done():
					}
				}
			})
		}))
		rows, err := c.Open(t, e, "").Query("some rows")
		testkit.Check(t, err)
		if !rows.Next() {
			t.Error("no row came:", rows.Err())
		}
		close(seen)
		testkit.Check(t, rows.Close())
	})
}

func TestKillQueryCancelsAnotherConnection(t *testing.T) {
	e := servertest.Start(t)
	victim, killer := connect(t, mysqlClient, e), connect(t, mysqlClient, e)
	id, err := millrace.One[int](t.Context(), victim, "SELECT CONNECTION_ID()")
	testkit.Check(t, err)
	failure := make(chan error)
	go func() {
		_, err := victim.ExecContext(t.Context(), "TEST wait")
		failure <- err
	}()
	e.Expect(t, "waiting")
	run(t, killer, fmt.Sprint("KILL QUERY ", id))
	testkit.WantText(t, <-failure, "1317")
	run(t, victim, "TEST rows")
}

func TestKillSparesOtherUsers(t *testing.T) {
	e := servertest.Start(t, func(s *server.Server) { s.Password = func(string) (string, bool) { return servertest.Password, true } })
	victim := connect(t, mysqlClient, e)
	id, err := millrace.One[int](t.Context(), victim, "SELECT CONNECTION_ID()")
	testkit.Check(t, err)
	stranger, err := sql.Open(mysqlClient.Driver, "other"+e.MySQLDSN(""))
	testkit.Check(t, err)
	defer stranger.Close()
	_, err = stranger.Exec(fmt.Sprint("KILL ", id))
	testkit.WantText(t, err, "Unknown thread")
	run(t, victim, "TEST rows")
}

func TestShutdownWaitsForRequestsAndTransactions(t *testing.T) {
	eachClient(t, func(t *testing.T, c servertest.Client) {
		started, proceed := make(chan struct{}), make(chan struct{})
		e := servertest.Start(t, handling(func(ctx context.Context, req *server.Request, _ *server.Reply) error {
			if req.Text == "be slow" {
				close(started)
				<-proceed
			}
			return ctx.Err()
		}))
		idle, busy := connect(t, c, e), connect(t, c, e)
		tx, err := c.Open(t, e, "").Begin()
		testkit.Check(t, err)
		done := make(chan error, 2)
		go func() {
			_, err := busy.ExecContext(t.Context(), "be slow")
			done <- err
		}()
		<-started
		go func() { done <- e.Shutdown(t.Context()) }()
		for idle.PingContext(t.Context()) == nil {
		}
		if c.Open(t, e, "").Ping() == nil {
			t.Error("a new client was let in")
		}
		close(proceed)
		testkit.Check(t, <-done)
		run(t, tx, "more work")
		if len(done) > 0 {
			t.Fatal("Shutdown returned with a transaction open")
		}
		testkit.Check(t, tx.Commit())
		testkit.Check(t, <-done)
	})
}

func TestShutdownThatRunsOutOfTimeCancelsAndRollsBack(t *testing.T) {
	eachClient(t, func(t *testing.T, c servertest.Client) {
		e := servertest.Start(t)
		tx, err := c.Open(t, e, "").Begin()
		testkit.Check(t, err)
		go func() {
			_, _ = tx.Exec("TEST wait")
			_ = tx.Rollback()
		}()
		e.Expect(t, "begin Default, read only false", "waiting")
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		testkit.WantText(t, e.Shutdown(ctx), "deadline")
		e.Expect(t, "cancelled", "rollback ROLLBACK")
	})
}

func TestAServerThatLacksASettingRefusesToStart(t *testing.T) {
	e := servertest.Start(t)
	for want, s := range map[string]*server.Server{
		"Password":   {Handler: e},
		"TLS is nil": {Handler: e, Password: e.Password, Encryption: server.EncryptAll},
	} {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		testkit.Check(t, err)
		testkit.WantText(t, s.ServeMySQL(l), want)
	}
}

type loadedRow struct {
	ID   int32
	Name *string
}

func TestBulkLoads(t *testing.T) {
	e := servertest.Start(t)
	conn := connect(t, tdsClient, e)
	rows := func(failAt int32) func(func(loadedRow, error) bool) {
		return func(yield func(loadedRow, error) bool) {
			for id := int32(1); id <= 20_000; id++ {
				row, err := loadedRow{ID: id}, error(nil)
				if id%4 != 0 {
					row.Name = new(fmt.Sprint("né ", id))
				}
				if id == failAt {
					err = errors.New("the source broke")
				}
				if !yield(row, err) {
					return
				}
			}
		}
	}
	const begin = "begin Default, read only false"
	_, err := millrace.Insert(t.Context(), conn, "people", rows(19_000))
	testkit.WantText(t, err, "the source broke")
	e.Expect(t, begin, "load failed", "rollback ROLLBACK")

	_, err = millrace.Insert(t.Context(), conn, "hasty", rows(0))
	testkit.WantText(t, err, "did not read all the rows")
	e.Expect(t, begin, "rollback ROLLBACK")

	if n, err := millrace.Insert(t.Context(), conn, "people", rows(0)); n != 20_000 || err != nil {
		t.Fatalf("%d rows were loaded: %v", n, err)
	}
	e.Expect(t, begin, "load people: 20000 rows, sum 200010000, 5000 NULL", "commit COMMIT")
}
