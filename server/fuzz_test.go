package server_test

import (
	"context"
	"io"
	"log/slog"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/mssql/tdstype"
	"github.com/millrace/millrace/internal/mysql/mysqlwire"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/servertest"
	"github.com/millrace/millrace/server"
)

// onePipe is a listener that has one connection to give.
type onePipe struct {
	conns chan net.Conn
	close func()
}

func (l onePipe) Accept() (net.Conn, error) {
	if conn, ok := <-l.conns; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}
func (l onePipe) Close() error   { l.close(); return nil }
func (l onePipe) Addr() net.Addr { return nil }

// overPipe gives client a connection to a new server, whose handler sends back whatever
// it gets. A panic fails the test, and so does a request while loggedIn is false.
func overPipe(t *testing.T, protocol server.Protocol, loggedIn bool, client func(net.Conn)) {
	var panics strings.Builder
	s := &server.Server{
		Password: func(user string) (string, bool) { return servertest.Password, loggedIn },
		Limits:   server.Limits{RequestSize: 1 << 20},
		Log:      slog.New(slog.NewTextHandler(&panics, &slog.HandlerOptions{Level: slog.LevelError})),
		Describe: func(context.Context, *server.Request) ([]frame.Field, error) {
			return []frame.Field{field(frame.Date)}, nil
		},
		Handler: server.HandlerFunc(func(_ context.Context, req *server.Request, w *server.Reply) error {
			if !loggedIn {
				t.Errorf("%q reached the handler before a login", req.Text)
			}
			if req.Kind == server.Load {
				return w.Frames(req.Rows)
			}
			for i := range req.Params.Width() {
				if req.Param(i).Output || req.Kind == server.Call && protocol == server.MySQL {
					_ = w.Output(i, req.Params.Column(i).Value(0))
				}
			}
			if req.Params.Width() > 0 {
				return w.Frame(req.Params)
			}
			return nil
		}),
	}
	if servePipe(t, s, protocol, client); panics.Len() > 0 {
		t.Fatal(panics.String())
	}
}

// servePipe runs s for as long as client uses its one connection.
func servePipe(t *testing.T, s *server.Server, protocol server.Protocol, client func(net.Conn)) {
	near, far := net.Pipe()
	conns := make(chan net.Conn, 1)
	conns <- far
	serve := map[server.Protocol]func(net.Listener) error{server.MySQL: s.ServeMySQL, server.TDS: s.ServeTDS}[protocol]
	var serving sync.WaitGroup
	serving.Go(func() { _ = serve(onePipe{conns, sync.OnceFunc(func() { close(conns) })}) })
	client(near)
	_ = near.Close()
	_ = s.Shutdown(t.Context())
	serving.Wait()
}

func ignoreReplies(conn net.Conn) { go func() { _, _ = io.Copy(io.Discard, conn) }() }

// cut is between the requests of one input.
const cut = "|#|"

func FuzzMySQLRequests(f *testing.F) {
	const id = "\x01\x00\x00\x00"
	f.Add("\x03SELECT @@session.time_zone AS `z`, 1 LIMIT 1" + cut + "\x03SET NAMES utf8, autocommit=1" + cut + "\x03KILL QUERY 1" + cut + "\x02db")
	f.Add("\x03BEGIN" + cut + "\x03/* c */ USE `a``b` # d" + cut + "\x1f" + cut + "\x0e" + cut + "\x01")
	f.Add("\x16CALL a.p(?,?,?)" + cut + "\x18" + id + "\x01\x00ab" + cut + "\x17" + id + once + "\x00\x01\xf6\x00\xfe\x00\x0b\x00\x041.50\x00" + cut + "\x19" + id)
	f.Add("\x16? '?' ? ?" + cut + "\x17" + id + once + "\x04\x01\x0c\x00\x08\x80\x06\x00\x04\xe8\x07\x02\x1e12345678" + cut + "\x1a" + id)
	f.Fuzz(func(t *testing.T, requests string) {
		overPipe(t, server.MySQL, true, func(conn net.Conn) {
			loginMySQL(t, conn)
			ignoreReplies(conn)
			var s mysqlwire.Stream
			s.Reset(conn)
			for request := range strings.SplitSeq(requests, cut) {
				s.Restart()
				s.End(append(s.Begin(), request...))
				_ = s.Flush()
			}
		})
	})
}

// FuzzTDSRequests takes the first two bytes of each request as its type and status.
func FuzzTDSRequests(f *testing.F) {
	sql := func(text string) string { return "\x01\x00" + string(batch(text)) }
	rpc := func(name string, params ...any) string { return "\x03\x00" + string(headed(call(name, params...))) }
	f.Add(sql("set textsize 1 set ansi_nulls on") + cut + sql("select @@spid as [x]") + cut + "\x06\x00" + cut + "\x01\x08" + string(batch("use [a]")))
	f.Add(rpc("sp_prepexec", output(0), "@a int", "x", output(1)) + cut + rpc("sp_execute", 1, "b") + cut + rpc("sp_unprepare", 1))
	f.Add("\x0e\x00" + string(headed(tds.AppendBegin(nil, 1))) + cut + rpc("sp_executesql", "commit") + "\xff" + string(call("p", 1)))
	for _, s := range servertest.Samples {
		if s.TDS == "" || len(s.Values[len(s.Values)-1]) > 100 {
			continue
		}
		rows := s.Frame(1)
		columns, err := tds.ColumnsFor(rows.Fields(), tdstype.Latin1)
		testkit.Check(f, err)
		param, err := columns[0].AppendValue(columns[0].Append(append(headed(call("p")), 0, 1)), rows.Column(0), 0)
		testkit.Check(f, err)
		load, err := tds.NewEncoder(columns, tds.Bulk).AppendRows(tds.AppendBulkMetadata(nil, columns, "t"), rows)
		testkit.Check(f, err)
		f.Add("\x03\x00" + string(param))
		f.Add(sql("SET FMTONLY ON select * from #t SET FMTONLY OFF") + cut + sql("insert bulk #t (a int)") + cut + "\x07\x00" + string(load))
	}
	f.Fuzz(func(t *testing.T, requests string) {
		overPipe(t, server.TDS, true, func(conn net.Conn) {
			w := loginTDS(t, conn).out
			ignoreReplies(conn)
			for request := range strings.SplitSeq(requests, cut) {
				if len(request) >= 2 {
					w.Begin(tds.PacketType(request[0]), tds.Status(request[1]))
					w.Buf = append(w.Buf, request[2:]...)
					_ = w.End()
				}
			}
		})
	})
}

func FuzzBeforeLogin(f *testing.F) {
	var s mysqlwire.Stream
	s.Seq = 1
	s.End(mysqlwire.Login{Capabilities: rawCaps, User: "app", Plugin: "other"}.Append(s.Begin()))
	f.Add(string(s.Out) + "\x01\x00\x00\x03x" + "\x02\x00\x00\x00\x03x")
	f.Add("\x12\x01\x00\x1a\x00\x00\x01\x00\x00\x00\x0b\x00\x06\x01\x00\x11\x00\x01\xff\x10\x00\x00\x00\x00\x00\x02" + "\x10\x01\x00\x0c\x00\x00\x01\x00\x04\x00\x00\x00")
	f.Fuzz(func(t *testing.T, sent string) {
		for _, protocol := range []server.Protocol{server.MySQL, server.TDS} {
			overPipe(t, protocol, false, func(conn net.Conn) {
				ignoreReplies(conn)
				_, _ = io.WriteString(conn, sent)
			})
		}
	})
}
