// Package servertest is what the tests of package server share, whichever client
// they use: a column of every type, and a server with a handler that does as it is told.
package servertest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace/millrace/examples/workload"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/server"
)

// The one login that an Engine accepts.
const User, Password = "app", "s3cret-é"

// An Engine is a running server. Its statements are:
//
//	SAMPLE name     the rows of that Sample
//	ECHO ...        the parameters, as a row
//	SCAN lineitem   1000 rows of that table
//	TEST what       see Engine.test
//
// Its procedure "twice" doubles its first parameter into its second and returns 7.
// Any table takes a load of an id and a name. It notes the other requests as events.
type Engine struct {
	*server.Server
	MySQLAddr, TDSAddr string

	mu     sync.Mutex
	events []string
}

// Start serves both protocols on loopback until the test ends, after the given changes.
func Start(t testing.TB, changes ...func(*server.Server)) *Engine {
	t.Helper()
	e := new(Engine)
	e.Server = &server.Server{
		Handler: e, Describe: describe, Log: slog.New(slog.DiscardHandler),
		Password: func(user string) (string, bool) { return Password, user == User },
	}
	for _, change := range changes {
		change(e.Server)
	}
	var serving sync.WaitGroup
	t.Cleanup(func() {
		_ = e.Close()
		serving.Wait()
	})
	listen := func(serve func(net.Listener) error) string {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		testkit.Check(t, err)
		serving.Go(func() {
			if err := serve(l); err != server.ErrClosed {
				t.Errorf("serving: %v", err)
			}
		})
		return l.Addr().String()
	}
	e.MySQLAddr, e.TDSAddr = listen(e.ServeMySQL), listen(e.ServeTDS)
	return e
}

// MySQLDSN returns a DSN with the given parameters.
func (e *Engine) MySQLDSN(params string) string {
	return User + ":" + Password + "@tcp(" + e.MySQLAddr + ")/shop?" + params
}

// TDSDSN returns a connection string with the given parameters, by default without TLS.
func (e *Engine) TDSDSN(params string) string {
	return "sqlserver://" + User + ":s3cret-%C3%A9@" + e.TDSAddr + "?database=shop&" + cmp.Or(params, "encrypt=disable")
}

// Note adds an event.
func (e *Engine) Note(format string, args ...any) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.events = append(e.events, fmt.Sprintf(format, args...))
}

// Expect waits for exactly the given events, and forgets them.
func (e *Engine) Expect(t testing.TB, want ...string) {
	t.Helper()
	var got []string
	for end := time.Now().Add(20 * time.Second); ; time.Sleep(time.Millisecond) {
		e.mu.Lock()
		got, e.events = append(got, e.events...), nil
		e.mu.Unlock()
		if len(got) >= len(want) || time.Now().After(end) {
			break
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("the handler saw %q, want %q", got, want)
	}
}

var loadFields = []frame.Field{
	{Name: "id", Type: kind(frame.Int32), NotNull: true},
	{Name: "name", Type: named(frame.String, "NVARCHAR", 50)},
}

func describe(_ context.Context, req *server.Request) ([]frame.Field, error) {
	if strings.HasPrefix(req.Text, "SELECT * FROM ") {
		return loadFields, nil
	}
	if strings.HasPrefix(req.Text, "SCAN ") {
		return workload.LineitemFields(), nil
	}
	if name, ok := strings.CutPrefix(req.Text, "SAMPLE "); ok {
		return []frame.Field{sampleNamed(name).Field}, nil
	}
	return nil, nil
}

func sampleNamed(name string) Sample {
	return Samples[slices.IndexFunc(Samples, func(s Sample) bool { return s.Name == name })]
}

// Serve implements [server.Handler].
func (e *Engine) Serve(ctx context.Context, req *server.Request, w *server.Reply) error {
	verb, rest, _ := strings.Cut(strings.TrimSpace(req.Text), " ")
	switch {
	case req.Kind == server.Load:
		return e.load(req)
	case req.Kind == server.Begin:
		e.Note("begin %v, read only %v", req.Isolation, req.ReadOnly)
	case req.Kind == server.Use && req.Text == "nowhere":
		return &server.Error{Number: 1049, Message: "no such database"}
	case req.Kind == server.Call && req.Text == "twice":
		var n int64
		if err := req.Scan(&n, nil); err != nil {
			return err
		}
		w.Return(7)
		return w.Output(1, 2*n)
	case req.Kind != server.Statement:
		e.Note("%s %s", req.Kind, req.Text)
	case verb == "SAMPLE":
		return w.Frame(sampleNamed(rest).Frame(1))
	case verb == "ECHO":
		return w.Frame(req.Params)
	case verb == "SCAN":
		return w.Frames(workload.Lineitem(1000))
	case verb == "TEST":
		return e.test(ctx, rest, req, w)
	default:
		e.Note("statement %s", req.Text)
	}
	return nil
}

func (e *Engine) load(req *server.Request) error {
	var rows, sum, nulls int
	for f, err := range req.Rows {
		if err != nil {
			e.Note("load failed")
			return err
		}
		if strings.Contains(req.Text, "hasty") {
			return nil
		}
		for i, id := range frame.Values[int32](f.Column(0)) {
			if rows, sum = rows+1, sum+int(id); f.Column(1).IsNull(i) {
				nulls++
			} else if name := string(f.Column(1).Bytes(i)); name != fmt.Sprint("né ", id) {
				return fmt.Errorf("row %d has the name %q", id, name)
			}
		}
	}
	e.Note("load %s: %d rows, sum %d, %d NULL", strings.Trim(req.Text, "[]"), rows, sum, nulls)
	return nil
}

// Huge is a value that needs more than one MySQL packet.
var Huge = sync.OnceValue(func() string { return strings.Repeat("0123456789", 2_000_000) })

func (e *Engine) test(ctx context.Context, what string, req *server.Request, w *server.Reply) error {
	numbers := frame.New(frame.Field{Name: "n", Type: kind(frame.Int32)})
	frame.Append[int32](numbers.Column(0), 1, 2, 3)
	switch what {
	case "rows":
		return w.Frame(numbers)
	case "count":
		return w.Inserted(3, 42)
	case "several":
		return errors.Join(w.Frame(numbers), w.Frame(frame.New(loadFields...)), w.Frame(numbers))
	case "huge":
		f := frame.New(frame.Field{Name: "huge", Type: kind(frame.Bytes)})
		f.Column(0).AppendString(Huge())
		f.Column(0).AppendString("after")
		return w.Frame(f)
	case "session":
		s := req.Session
		e.Note("%s in %s, encrypted %v, transaction %v, data %v", s.User, s.Database, s.Encrypted, s.InTransaction(), s.Data)
		s.Data = "set"
	case "fail":
		return fmt.Errorf("wrapped: %w", &server.Error{Number: 2627, SQLState: "23000", Class: 14, State: 3, Message: "duplicate kéy"})
	case "fail midway": // and then claim success
		_ = w.Frames(func(yield func(*frame.Frame, error) bool) {
			_ = yield(numbers, nil) && yield(nil, errors.New("the disk broke"))
		})
	case "fail after":
		return errors.Join(w.Frame(numbers), errors.New("the disk broke"))
	case "panic":
		panic("on purpose")
	case "wait":
		e.Note("waiting")
		<-ctx.Done()
		e.Note("cancelled")
		return ctx.Err()
	case "endless":
		for numbers.Len() < 1000 {
			frame.Append[int32](numbers.Column(0), 12345678)
		}
		defer e.Note("stopped")
		return w.Frames(func(yield func(*frame.Frame, error) bool) {
			for yield(numbers, nil) {
			}
		})
	default:
		return errors.New("no such test")
	}
	return nil
}
