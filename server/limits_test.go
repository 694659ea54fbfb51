package server_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/servertest"
	"github.com/millrace/millrace/internal/testkit/testenv"
	"github.com/millrace/millrace/server"
)

// withBystanders runs test beside a connection of each protocol, which must not notice.
func withBystanders(t *testing.T, limits server.Limits, test func(e *servertest.Engine)) {
	e := servertest.Start(t, limited(limits))
	mysql, mssql := connect(t, mysqlClient, e), connect(t, tdsClient, e)
	test(e)
	run(t, mysql, "SCAN lineitem")
	run(t, mssql, "SCAN lineitem")
	e.Expect(t)
}

func write(t *testing.T, conn net.Conn, data string) net.Conn {
	_, err := io.WriteString(conn, data)
	testkit.Check(t, err)
	return conn
}

func TestNothingButALoginIsTakenFirst(t *testing.T) {
	withBystanders(t, server.Limits{LoginTimeout: time.Hour}, func(e *servertest.Engine) {
		for sent, number := range map[string]uint16{
			"\x09\x00\x00\x01\x03SELECT 2": 1835, "\x09\x00\x00\x00\x03SELECT 2": 1835, "GET / HTTP/1.1\r\n\r\n": 1835, "\xff\xff\xff\x01": 1153,
		} {
			m := greetMySQL(t, dial(t, e.MySQLAddr))
			write(t, m.conn, sent)
			m.wantError(number)
			wantClosed(t, m.conn)
		}
		for _, sent := range []string{"\x01\x01\x00\x0a\x00\x00\x01\x00x\x00", "\x12\x01\x00\x02\x00\x00\x01\x00", "GET / HTTP/1.1\r\n\r\n", "\x16\x03\x01"} {
			wantClosed(t, write(t, dial(t, e.TDSAddr), sent))
		}
		endless := dial(t, e.TDSAddr)
		for range 10 {
			_, _ = io.WriteString(endless, "\x12\x00\x40\x08\x00\x00\x01\x00"+strings.Repeat("\x00", 0x4000))
		}
		wantClosed(t, endless)
	})
}

func TestAClientThatStallsIsDropped(t *testing.T) {
	t.Run("before login", func(t *testing.T) {
		e := servertest.Start(t, limited(server.Limits{LoginTimeout: 20 * time.Millisecond}))
		wantClosed(t, dial(t, e.MySQLAddr))
		wantClosed(t, dial(t, e.TDSAddr))
	})
	t.Run("within a request", func(t *testing.T) {
		withBystanders(t, server.Limits{ReadTimeout: 100 * time.Millisecond}, func(e *servertest.Engine) {
			wantClosed(t, write(t, loginTDS(t, dial(t, e.TDSAddr)).conn, "\x01\x01\x00\x40\x00\x00\x01\x00\x16"))
			// A byte now and then buys no more time.
			trickle := write(t, loginMySQL(t, dial(t, e.MySQLAddr)).conn, "\x00\x00\x01\x00\x03")
			for err := error(nil); err == nil; time.Sleep(5 * time.Millisecond) {
				if _, err = trickle.Write([]byte{'x'}); errors.Is(err, os.ErrDeadlineExceeded) {
					t.Fatal("the server kept the connection")
				}
			}
		})
	})
	t.Run("between requests", func(t *testing.T) {
		e := servertest.Start(t, limited(server.Limits{IdleTimeout: 20 * time.Millisecond}))
		wantClosed(t, loginMySQL(t, dial(t, e.MySQLAddr)).conn)
		wantClosed(t, loginTDS(t, dial(t, e.TDSAddr)).conn)
	})
	t.Run("within a reply", func(t *testing.T) {
		e := servertest.Start(t, limited(server.Limits{WriteTimeout: 50 * time.Millisecond}))
		loginMySQL(t, dial(t, e.MySQLAddr)).command("\x03TEST endless")
		loginTDS(t, dial(t, e.TDSAddr)).send(tds.PacketBatch, 0, batch("TEST endless"))
		e.Expect(t, "stopped", "stopped")
	})
}

func TestTimeLimitsSpareASlowHandler(t *testing.T) {
	request := strings.Repeat("several reads ", 3000)
	for protocol, client := range map[server.Protocol]func(*testing.T, net.Conn){
		server.MySQL: func(t *testing.T, conn net.Conn) {
			m := loginMySQL(t, conn)
			for range 2 {
				m.command("\x03" + request)
				m.wantOK()
			}
		},
		server.TDS: func(t *testing.T, conn net.Conn) {
			c := loginTDS(t, conn)
			for range 2 {
				c.send(tds.PacketBatch, 0, batch(request))
				c.want("done 0")
			}
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := &server.Server{
				Password: func(string) (string, bool) { return servertest.Password, true },
				Handler: server.HandlerFunc(func(ctx context.Context, _ *server.Request, _ *server.Reply) error {
					time.Sleep(24 * time.Hour)
					return ctx.Err()
				}),
			}
			servePipe(t, s, protocol, func(conn net.Conn) { client(t, conn) })
		})
	}
}

func TestBadRequestsEndOnlyTheirConnection(t *testing.T) {
	withBystanders(t, server.Limits{RequestSize: 1 << 16}, func(e *servertest.Engine) {
		for payload, number := range map[string]uint16{"": 1835, "\x17\x01": 1835, "\x03" + strings.Repeat("x", 1<<20): 1153} {
			m := loginMySQL(t, dial(t, e.MySQLAddr))
			m.command(payload)
			m.wantError(number)
			wantClosed(t, m.conn)
		}
		for _, bad := range []struct {
			kind    tds.PacketType
			payload []byte
		}{
			{tds.PacketBatch, batch(strings.Repeat("x", 1<<19))},
			{tds.PacketBatch, []byte("no headers")},
			{tds.PacketRPC, headed(call("p", 1)[:10])},
			{tds.PacketBulk, []byte{0x81, 0, 0}},
			{tds.PacketLogin, []byte("again")},
			{tds.PacketAttention, []byte("with a body")},
			{tds.PacketTransaction, headed([]byte{5})},
		} {
			c := loginTDS(t, dial(t, e.TDSAddr))
			c.send(bad.kind, 0, bad.payload)
			c.want("message 4002, done 2")
			wantClosed(t, c.conn)
		}
	})
}

func TestAClaimedLengthAllocatesNothing(t *testing.T) {
	e := servertest.Start(t, limited(server.Limits{ReadTimeout: 20 * time.Millisecond}))
	m, c := loginMySQL(t, dial(t, e.MySQLAddr)), loginTDS(t, dial(t, e.TDSAddr))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	wantClosed(t, write(t, m.conn, "\xfe\xff\xff\x00\x03"))
	c.send(tds.PacketRPC, 0, headed(call("p"), []byte("\x00\x00\xa5\xff\xff"+"\x00\x00\x00\x03\x00\x00\x00\x00"+"\x00\x00\x00\x03x")))
	wantClosed(t, c.conn)
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 1<<20 {
		t.Errorf("%d bytes were allocated", after.TotalAlloc-before.TotalAlloc)
	}
}

func TestConnectionsPastTheLimitAreTurnedAway(t *testing.T) {
	withBystanders(t, server.Limits{Connections: 2}, func(e *servertest.Engine) {
		testkit.WantText(t, mysqlClient.Open(t, e, "").Ping(), "Too many connections")
		wantClosed(t, dial(t, e.TDSAddr))
	})
}

func TestASlowReaderHoldsTheHandlerBack(t *testing.T) {
	eachClient(t, func(t *testing.T, c servertest.Client) {
		const total = 1024 // frames of 64 KiB, far more than sockets hold
		var made atomic.Int32
		f := frame.New(field(frame.Bytes))
		f.Column(0).AppendBytes(make([]byte, 64<<10))
		e := servertest.Start(t, handling(func(_ context.Context, _ *server.Request, w *server.Reply) error {
			return w.Frames(func(yield func(*frame.Frame, error) bool) {
				for made.Add(1) <= total && yield(f, nil) {
				}
			})
		}))
		rows := 0
		for f, err := range millrace.Frames(t.Context(), c.Open(t, e, ""), "all rows") {
			testkit.Check(t, err)
			for last := int32(-1); rows == 0 && last != made.Load(); time.Sleep(50 * time.Millisecond) {
				if last = made.Load(); last > total/2 {
					t.Fatalf("the handler made %d frames that nobody read", last)
				}
			}
			rows += f.Len()
		}
		if rows != total {
			t.Errorf("%d rows came", rows)
		}
	})
}

// smallCalls returns, for each way to make a call, a function that makes one and reads its reply.
func smallCalls(t testing.TB) map[string]func() {
	row := frame.New(field(frame.Int32), field(frame.String))
	frame.Append[int32](row.Column(0), 7)
	row.Column(1).AppendString("seven")
	e := servertest.Start(t, handling(func(_ context.Context, req *server.Request, w *server.Reply) error {
		if req.Kind == server.Call {
			_ = w.Output(1, int64(5))
		}
		return w.Frame(row)
	}))
	exchange := func(conn net.Conn, request []byte) func() {
		reply := make([]byte, 4096)
		return func() {
			_, _ = conn.Write(request)
			if n, err := conn.Read(reply); err != nil || !bytes.Contains(reply[:n], []byte("seven")) && !bytes.Contains(reply[:n], []byte("s\x00e\x00v")) {
				t.Fatalf("got %q and %v", reply[:n], err)
			}
		}
	}
	m, c := loginMySQL(t, dial(t, e.MySQLAddr)), loginTDS(t, dial(t, e.TDSAddr))
	mysql := func(payload string) func() {
		return exchange(m.conn, append([]byte{byte(len(payload)), 0, 0, 0}, payload...))
	}
	mssql := func(kind byte, payload []byte) func() {
		return exchange(c.conn, append([]byte{kind, 1, 0, byte(8 + len(payload)), 0, 0, 1, 0}, payload...))
	}
	return map[string]func(){
		"query":      mysql("\x03SELECT a FROM t"),
		"prepared":   mysql("\x17" + m.prepare("SELECT a FROM t WHERE b = ?") + once + "\x00\x01\x01\x00\x05"),
		"batch":      mssql(1, batch("SELECT a FROM t")),
		"executesql": mssql(3, headed(call("sp_executesql", "SELECT @b", "@b int", 5))),
		"procedure":  mssql(3, headed(call("find", "name", output(0)))),
	}
}

func TestASmallCallAllocatesNothing(t *testing.T) {
	if testenv.Race {
		t.Skip("the race detector allocates")
	}
	for name, call := range smallCalls(t) {
		call()
		if n := testenv.Allocs(100, call); n > 0 {
			t.Errorf("%s: %v allocations", name, n)
		}
	}
}

func BenchmarkSmallCall(b *testing.B) {
	for name, call := range smallCalls(b) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				call()
			}
		})
	}
}

// BenchmarkStart times a new server, from nothing to its first client being logged in, and closed.
func BenchmarkStart(b *testing.B) {
	for b.Loop() {
		e := servertest.Start(b)
		testkit.Check(b, errors.Join(loginTDS(b, dial(b, e.TDSAddr)).conn.Close(), e.Close()))
	}
}
