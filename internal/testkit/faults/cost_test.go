package faults

import (
	"context"
	"database/sql"
	"fmt"
	"net"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/pgtest"
	"github.com/millrace/millrace/internal/testkit/servertest"
	"github.com/millrace/millrace/internal/testkit/testenv"
	"github.com/millrace/millrace/mssql"
	"github.com/millrace/millrace/mysql"
	"github.com/millrace/millrace/server"
)

// A client is one of our drivers, before the server of its protocol.
type client struct {
	name, placeholder string
	open              func(e *servertest.Engine, dial Dial) (*sql.DB, error)
}

var mysqlClient = client{"mysql", "?", func(e *servertest.Engine, dial Dial) (*sql.DB, error) {
	cfg, err := mysql.ParseDSN(e.MySQLDSN(""))
	if err != nil {
		return nil, err
	}
	cfg.DialFunc = dial
	connector, err := mysql.NewConnector(cfg)
	return sql.OpenDB(connector), err
}}

var tdsClient = client{"tds", "@p1", func(e *servertest.Engine, dial Dial) (*sql.DB, error) {
	connector, err := mssql.NewConnector(e.TDSDSN(""))
	if err != nil {
		return nil, err
	}
	connector.Dialer = dial
	return sql.OpenDB(connector), nil
}}

// connect logs in, and returns the socket too.
func (c client) connect(t testing.TB, e *servertest.Engine) (*sql.Conn, *loop) {
	socket := new(loop)
	db, err := c.open(e, func(ctx context.Context, network, address string) (_ net.Conn, err error) {
		socket.Conn, err = new(net.Dialer).DialContext(ctx, network, address)
		return socket, err
	})
	testkit.Check(t, err)
	conn, err := db.Conn(t.Context())
	testkit.Check(t, err)
	t.Cleanup(func() { _, _ = conn.Close(), db.Close() })
	return conn, socket
}

// A loop is a socket that can record a call's replies and then give them again
// and again, so that the server's work is not measured.
type loop struct {
	net.Conn
	recording, playing bool

	replies [][]byte
	asked   bool // a write has come since the last read
	turn    int
	unread  []byte
}

func (l *loop) Write(p []byte) (int, error) {
	if l.asked = true; l.playing {
		return len(p), nil
	}
	return l.Conn.Write(p)
}

func (l *loop) Read(p []byte) (n int, err error) {
	asked := l.asked
	if l.asked = false; l.playing {
		if asked {
			l.unread, l.turn = l.replies[l.turn], (l.turn+1)%len(l.replies)
		}
		n = copy(p, l.unread)
		l.unread = l.unread[n:]
		return n, nil
	}
	if n, err = l.Conn.Read(p); l.recording {
		if asked {
			l.replies = append(l.replies, nil)
		}
		last := &l.replies[len(l.replies)-1]
		*last = append(*last, p[:n]...)
	}
	return n, err
}

// answering starts a server that gives f for a statement that starts with SELECT.
func answering(t testing.TB, f *frame.Frame) *servertest.Engine {
	return servertest.Start(t, func(s *server.Server) {
		s.Limits.RequestSize = 1 << 30
		s.Handler = server.HandlerFunc(func(_ context.Context, req *server.Request, w *server.Reply) error {
			if strings.HasPrefix(req.Text, "SELECT") {
				return w.Frame(f)
			}
			return w.Count(1)
		})
	})
}

// A use reads all of f from a server that answers with it, or sends its first value.
type use func(ctx context.Context, c client, conn *sql.Conn, f *frame.Frame) error

func readFrames(ctx context.Context, _ client, conn *sql.Conn, f *frame.Frame) error {
	rows := 0
	for got, err := range millrace.Frames(ctx, conn, "SELECT * FROM t") {
		if err != nil {
			return err
		}
		rows += got.Len()
	}
	return sameCount(rows, f.Len())
}

func scanRows(ctx context.Context, _ client, conn *sql.Conn, f *frame.Frame) error {
	rows, err := conn.QueryContext(ctx, "SELECT * FROM t")
	if err != nil {
		return err
	}
	defer rows.Close()
	targets, numbers, texts := make([]any, f.Width()), make([]int32, f.Width()), make([]string, f.Width())
	for i := range targets {
		if targets[i] = &texts[i]; f.Column(i).Kind == frame.Int32 {
			targets[i] = &numbers[i]
		}
	}
	count := 0
	for ; rows.Next(); count++ {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
	}
	if err := rows.Err(); err != nil {
		return err
	}
	return sameCount(count, f.Len())
}

func sendValue(ctx context.Context, c client, conn *sql.Conn, f *frame.Frame) error {
	_, err := conn.ExecContext(ctx, "INSERT INTO t VALUES ("+c.placeholder+")", f.Column(0).Bytes(0))
	return err
}

func sameCount(got, want int) error {
	if got != want {
		return wrong("got %d rows of %d", got, want)
	}
	return nil
}

func oneValue(size int) *frame.Frame {
	f := frame.New(frame.Field{Name: "v", Type: frame.Type{Kind: frame.Bytes}})
	f.Column(0).AppendString(strings.Repeat("0123456789", size/10))
	return f
}

// manyColumns returns integers and short strings by turns.
func manyColumns(width, rows int) *frame.Frame {
	fields := make([]frame.Field, width)
	for i := range fields {
		fields[i] = frame.Field{Name: fmt.Sprint("column", i), Type: []frame.Type{{Kind: frame.Int32}, {Kind: frame.String, Length: 20}}[i%2]}
	}
	f := frame.New(fields...)
	for i := 0; i < width; i += 2 {
		for row := range rows {
			frame.Append(f.Column(i), int32(i*row))
			f.Column(i + 1).AppendString(fmt.Sprint("word ", row))
		}
	}
	return f
}

func TestNeitherEndKeepsAHugeValue(t *testing.T) {
	f := oneValue(20e6)
	for _, c := range []client{mysqlClient, tdsClient} {
		conn, _ := c.connect(t, answering(t, f))
		before := testenv.LiveHeap()
		for name, use := range map[string]use{"frames": readFrames, "scan": scanRows, "send": sendValue} {
			testkit.Check(t, use(t.Context(), c, conn, f))
			// The server tidies up after it has replied.
			for deadline := time.Now().Add(10 * time.Second); testenv.LiveHeap()-before > 1<<20; time.Sleep(10 * time.Millisecond) {
				if time.Now().After(deadline) {
					t.Fatalf("%s: after %s, the two ends hold %d bytes more", c.name, name, testenv.LiveHeap()-before)
				}
			}
		}
	}
}

func TestAnIdlePostgresConnectionKeepsNoHugeValue(t *testing.T) {
	f, db := oneValue(20e6), pgtest.Newest(t).Open(t, "sslmode=disable")
	conn := testkit.Must(db.Conn(t.Context()))
	defer conn.Close()
	pgtest.Run(t, conn, "CREATE TABLE t (v bytea)")
	before := testenv.LiveHeap()
	insert := func(ctx context.Context, _ client, conn *sql.Conn, f *frame.Frame) error {
		pgtest.Run(t, conn, "DELETE FROM t")
		return testkit.ErrorOf(millrace.InsertFrames(ctx, conn, "t", func(yield func(*frame.Frame, error) bool) { yield(f, nil) }))
	}
	for i, use := range []use{sendValue, readFrames, scanRows, insert} {
		testkit.Check(t, use(t.Context(), client{placeholder: "$1"}, conn, f))
		if held := testenv.LiveHeap() - before; held > 1<<20 {
			t.Errorf("after use %d, it holds %d bytes more", i, held)
		}
	}
	runtime.KeepAlive(f)
}

func TestFourThousandColumnsArriveWhole(t *testing.T) {
	want := manyColumns(4000, 3)
	for _, c := range []client{mysqlClient, tdsClient} {
		conn, _ := c.connect(t, answering(t, want))
		row := 0
		for got, err := range millrace.Frames(t.Context(), conn, "SELECT * FROM t") {
			testkit.Check(t, err)
			for i := range got.Len() {
				for column := range want.Width() {
					if v := got.Column(column).Value(i); v != want.Column(column).Value(row) {
						t.Fatalf("%s: row %d, column %d is %v", c.name, row, column, v)
					}
				}
				row++
			}
		}
		testkit.Check(t, sameCount(row, want.Len()))
	}
}

// BenchmarkLinearCost shows a driver's own cost for each byte of a value, and for
// each value of a wide result, as those grow a hundredfold.
func BenchmarkLinearCost(b *testing.B) {
	const rows = 200
	for _, c := range []client{mysqlClient, tdsClient} {
		for _, way := range []struct {
			name string
			use  use
		}{{"frames", readFrames}, {"scan", scanRows}, {"send", sendValue}} {
			for _, size := range []int{1e6, 10e6, 100e6} {
				b.Run(fmt.Sprintf("%s/%s/%dMB", c.name, way.name, size/1e6), func(b *testing.B) {
					measure(b, c, way.use, oneValue(size), size, "byte")
				})
			}
			for width := 40; width <= 4000 && way.name != "send"; width *= 10 {
				b.Run(fmt.Sprintf("%s/%s/%dcolumns", c.name, way.name, width), func(b *testing.B) {
					measure(b, c, way.use, manyColumns(width, rows), width*rows, "value")
				})
			}
		}
	}
}

func measure(b *testing.B, c client, use use, f *frame.Frame, units int, unit string) {
	conn, socket := c.connect(b, answering(b, f))
	call := func() { testkit.Check(b, use(context.Background(), c, conn, f)) }
	call() // the first may prepare a statement that later ones do not
	socket.recording = true
	call()
	socket.playing = true
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for b.Loop() {
		call()
	}
	runtime.ReadMemStats(&after)
	total := float64(b.N) * float64(units)
	b.ReportMetric(float64(b.Elapsed())/total, "ns/"+unit)
	b.ReportMetric(float64(after.TotalAlloc-before.TotalAlloc)/total, "B/"+unit)
}
