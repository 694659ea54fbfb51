package faults

import (
	"bytes"
	"database/sql"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/mssql/utf16le"
	"github.com/millrace/millrace/internal/mysql/mysqlrow"
	"github.com/millrace/millrace/internal/mysql/mysqlwire"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/logintest"
	"github.com/millrace/millrace/internal/testkit/servertest"
	"github.com/millrace/millrace/internal/testkit/tdsmock"
	"github.com/millrace/millrace/internal/testkit/testenv"
)

const (
	cappedVariable = "MILLRACE_TEST_CAPPED"
	// headroom is the address space that a capped process may add to what it started with.
	// An endless request and its garbage take up to 470 MiB of it, as the collector pleases.
	headroom = 768 << 20
	// A MySQL packet can claim only 16 MiB, so this many claim a GiB between them.
	claimants = 64
	// claimTime is how long a claim stands before its maker hangs up.
	claimTime = 300 * time.Millisecond
	gibibyte  = 1 << 30
)

// underCap runs test in a process of its own, with capped memory.
func underCap(t *testing.T, test func(*testing.T)) (output []byte, err error) {
	if testenv.Race {
		t.Skip("the race detector needs address space of its own")
	}
	if os.Getenv(cappedVariable) == "" {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=2m")
		// Each thread takes address space, and under glibc an arena of 64 MiB too.
		child.Env = append(os.Environ(), cappedVariable+"=1", "GOMAXPROCS=2", "MALLOC_ARENA_MAX=1")
		return child.CombinedOutput()
	}
	statm, err := os.ReadFile("/proc/self/statm")
	testkit.Check(t, err)
	var pages uint64
	_, err = fmt.Sscan(string(statm), &pages)
	testkit.Check(t, err)
	size := pages*uint64(os.Getpagesize()) + headroom
	testkit.Check(t, syscall.Setrlimit(syscall.RLIMIT_AS, &syscall.Rlimit{Cur: size, Max: size}))
	test(t)
	return nil, nil
}

func passUnderCap(t *testing.T, test func(*testing.T)) {
	if output, err := underCap(t, test); err != nil {
		t.Fatalf("%v\n%.4000s", err, output)
	}
}

func TestCapEndsAProcessThatBelievesAClaim(t *testing.T) {
	output, err := underCap(t, func(*testing.T) { runtime.KeepAlive(make([]byte, gibibyte)) })
	if err == nil || !bytes.Contains(output, []byte("out of memory")) {
		t.Fatalf("%v\n%.1000s", err, output)
	}
}

// An excess is the start of a message that is too large. With more, that is then
// sent until the other side hangs up. Without, the start is all there is.
type excess struct {
	name        string
	start, more []byte
	limit       string // for a driver's connection string
	refusal     string
}

// try runs attempt once for a flood, and for a bare claim many times at once.
func (x excess) try(t *testing.T, attempt func(t *testing.T)) {
	t.Run(x.name, func(t *testing.T) {
		runtime.GC() // the last one's garbage is not this one's fault
		var attempts sync.WaitGroup
		defer attempts.Wait()
		for i := 0; i == 0 || i < claimants && x.more == nil; i++ {
			attempts.Go(func() { attempt(t) })
		}
	})
}

func (x excess) wantRefused(t *testing.T, driver, dsn string) {
	db, err := sql.Open(driver, dsn+"&"+x.limit)
	testkit.Check(t, err)
	defer db.Close()
	x.try(t, func(t *testing.T) {
		if err := db.QueryRow("SELECT v FROM t").Scan(new([]byte)); !strings.Contains(fmt.Sprint(err), x.refusal) {
			t.Errorf("got %v, want %q", err, x.refusal)
		}
	})
}

// sendPackets sends start, and then numbers the copies of more on from seq.
func (x excess) sendPackets(conn net.Conn, seq byte) {
	_, err := conn.Write(x.start)
	for ; err == nil && x.more != nil; seq++ {
		if _, err = conn.Write([]byte{0xff, 0xff, 0xff, seq}); err == nil {
			_, err = conn.Write(x.more)
		}
	}
	time.Sleep(claimTime)
}

func mysqlPackets(seq byte, payloads ...[]byte) []byte {
	s := mysqlwire.Stream{Seq: seq}
	for _, payload := range payloads {
		s.End(append(s.Begin(), payload...))
	}
	return s.Out
}

func TestMySQLDriverRefusesUnderAMemoryCap(t *testing.T) {
	passUnderCap(t, func(t *testing.T) {
		const caps = mysqlwire.CapMySQL | mysqlwire.CapProtocol41 | mysqlwire.CapSecureConn | mysqlwire.CapPluginAuth | mysqlwire.CapDeprecateEOF
		greeting := mysqlwire.Greeting{Version: "8.0.0", Nonce: bytes.Repeat([]byte("n"), 20), Capabilities: caps, Plugin: mysqlwire.PluginNative}
		blob := append([]byte("\x03def\x00\x00\x00\x01v\x00\x0c\x3f\x00\xff\xff\xff\xff"), byte(mysqlrow.TypeBlob), 0, 0, 0, 0, 0)
		header, full := mysqlPackets(1, []byte{1}, blob), make([]byte, mysqlwire.MaxPayload)
		for _, x := range []excess{
			{name: "claimed packet", start: slices.Concat(header, []byte("\xff\xff\xff\x03"), mysqlwire.AppendLength(nil, gibibyte)), refusal: "hung up"},
			{name: "claimed value", start: mysqlPackets(1, []byte{1}, blob, []byte("\xfd\xff\xff\xffx")), refusal: "the row ends before"},
			{name: "claimed columns", start: mysqlPackets(1, mysqlwire.AppendLength(nil, gibibyte)), refusal: "raise maxColumns"},
			{name: "columns that never come", start: mysqlPackets(1, mysqlwire.AppendLength(nil, gibibyte)), limit: "maxColumns=2000000000", refusal: "hung up"},
			{name: "claimed status", start: []byte("\xff\xff\xff\x01"), refusal: "over 1 MiB"},
			{name: "endless row", start: header, more: full, limit: "maxRowSize=50000000", refusal: "raise maxRowSize"},
		} {
			mock := logintest.Listen(t, func(conn net.Conn) {
				defer conn.Close()
				request := make([]byte, 4096)
				ok := mysqlwire.OK{}.Append(nil, caps) // to the login, and to the question and the SET that follow it
				for _, reply := range [][]byte{mysqlPackets(0, greeting.Append(nil)), mysqlPackets(2, ok), mysqlPackets(1, ok), mysqlPackets(1, ok)} {
					_, _ = conn.Write(reply)
					_, _ = conn.Read(request)
				}
				x.sendPackets(conn, 3)
			})
			x.wantRefused(t, "millrace-mysql", "u@tcp("+mock.Addr+")/?timeout=1m")
		}
	})
}

func postgresMessage(kind byte, body string) string {
	return string(binary.BigEndian.AppendUint32([]byte{kind}, uint32(4+len(body)))) + body
}

func TestPostgresDriverRefusesUnderAMemoryCap(t *testing.T) {
	passUnderCap(t, func(t *testing.T) {
		ready, done := postgresMessage('Z', "I"), postgresMessage('C', "SELECT 0\x00")
		column := postgresMessage('T', "\x00\x01v\x00"+"\x00\x00\x00\x00\x00\x00"+"\x00\x00\x00\x11\xff\xff\xff\xff\xff\xff\x00\x01")
		login, settings, described := postgresMessage('R', "\x00\x00\x00\x00")+ready, done+ready, column+ready
		bound, nothing := postgresMessage('2', "")+column, make([]byte, 1<<20)
		emptyRows := bytes.Repeat([]byte(postgresMessage('D', "\x00\x00")), 1<<16)
		for _, x := range []struct {
			after []string
			excess
		}{
			{nil, excess{name: "claimed login", start: []byte("R\x3f\xff\xff\xff"), refusal: "body length"}},
			{[]string{login}, excess{name: "endless settings", more: emptyRows, refusal: "too long"}},
			{[]string{login, settings}, excess{name: "claimed columns", start: []byte(postgresMessage('T', "\x7f\xff")), refusal: "malformed"}},
			{[]string{login, settings}, excess{name: "claimed parameters", start: []byte("t\x3f\xff\xff\xff"), refusal: "hung up"}},
			{[]string{login, settings, described}, excess{name: "claimed row", start: []byte(bound + "D\x3f\xff\xff\xff"), refusal: "hung up"}},
			{[]string{login, settings, described}, excess{name: "claimed value", start: []byte(bound + postgresMessage('D', "\x00\x01\x3f\xff\xff\xff")), refusal: "malformed"}},
			{[]string{login, settings, described}, excess{name: "claimed error", start: []byte("E\xff\xff\xff\xf0"), refusal: "raise max_row_size"}},
			{[]string{login, settings, described}, excess{
				name: "huge row", start: []byte(bound + "D\x3f\xff\xff\xff"), more: nothing, limit: "max_row_size=50000000", refusal: "raise max_row_size",
			}},
		} {
			mock := logintest.Listen(t, func(conn net.Conn) {
				defer conn.Close()
				request := make([]byte, 4096)
				_, err := conn.Read(request)
				for _, reply := range x.after {
					_, _ = io.WriteString(conn, reply)
					_, err = conn.Read(request)
				}
				for more := x.start; err == nil && (more != nil || x.more != nil); more = x.more {
					_, err = conn.Write(more)
				}
				time.Sleep(claimTime)
			})
			x.wantRefused(t, "millrace-postgres", "postgres://u@"+mock.Addr+"?sslmode=disable&connect_timeout=60")
		}
	})
}

// chunked returns the start of a value of a max type, up to the length of its first chunk.
func chunked(total uint64, chunk uint32) []byte {
	return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(nil, total), chunk)
}

const unknownTotal = 1<<64 - 2

func TestSQLServerDriverRefusesUnderAMemoryCap(t *testing.T) {
	passUnderCap(t, func(t *testing.T) {
		row := func(sqlType string, value []byte) []byte {
			return slices.Concat(tdsmock.Columns("v "+sqlType).Metadata(), []byte{byte(tds.TokenRow)}, value)
		}
		const size, cut = 1 << 16, "closed in the middle"
		chunk := binary.LittleEndian.AppendUint32(make([]byte, size), size) // one's bytes, and the next one's length
		wide := append(tdsmock.Columns(slices.Repeat([]string{"v varbinary(max)"}, 30000)...).Metadata(), byte(tds.TokenRow))
		for _, x := range []excess{
			{name: "claimed value", start: row("nvarchar(max)", chunked(gibibyte, gibibyte)), refusal: cut},
			{name: "claimed chunk", start: row("varbinary(max)", chunked(unknownTotal, gibibyte)), refusal: cut},
			{name: "claimed variant", start: row("sql_variant", []byte{0, 0, 0, 0x40, 0xa5}), refusal: "claims to be"},
			{name: "claimed terabyte", start: row("varbinary(max)", chunked(1<<40, size)), refusal: `"max value size"`},
			{name: "claimed columns", start: []byte{0x81, 0xfe, 0xff}, refusal: `"max columns"`},
			{name: "claimed session state", start: []byte{0xe4, 0, 0, 0, 0x40}, refusal: cut},
			{name: "endless value", start: row("varbinary(max)", chunked(unknownTotal, size)), more: chunk, limit: "max+value+size=50000000", refusal: `"max value size"`},
			{name: "endless row", start: wide, more: slices.Concat(chunked(size, size), make([]byte, size+4)), limit: "max+row+size=50000000", refusal: `"max row size"`},
		} {
			x.wantRefused(t, "millrace-mssql", tdsmock.Start(t, func(s *tdsmock.Session, _ tdsmock.Message) {
				for more := s.Start(x.start); more && x.more != nil; {
					more = s.Continue(x.more)
				}
				time.Sleep(claimTime)
				s.Close()
			}))
		}
	})
}

// wantDropped sends an excess to a server, which must hang up and go on serving.
func (x excess) wantDropped(t *testing.T, c client, send func(net.Conn)) {
	e := servertest.Start(t)
	x.try(t, func(t *testing.T) {
		_, socket := c.connect(t, e)
		var answer bytes.Buffer
		var reading sync.WaitGroup
		reading.Go(func() { _, _ = io.Copy(&answer, socket.Conn) })
		send(socket.Conn)
		_ = socket.Conn.(*net.TCPConn).CloseWrite()
		reading.Wait()
		if got := answer.Bytes(); !bytes.Contains(got, []byte(x.refusal)) && !bytes.Contains(got, utf16le.AppendString(nil, x.refusal)) {
			t.Errorf("%s: got %q, want %q", x.name, got, x.refusal)
		}
	})
	conn, _ := c.connect(t, e)
	if got, err := millrace.All[int](t.Context(), conn, "TEST rows"); len(got) != 3 {
		t.Errorf("after %s: %v, %v", x.name, got, err)
	}
}

func TestMySQLServerRefusesUnderAMemoryCap(t *testing.T) {
	passUnderCap(t, func(t *testing.T) {
		for _, x := range []excess{
			{name: "claimed request", start: []byte("\xff\xff\xff\x00\x03")},
			{name: "endless request", more: make([]byte, mysqlwire.MaxPayload), refusal: "larger than the limit"},
		} {
			x.wantDropped(t, mysqlClient, func(conn net.Conn) { x.sendPackets(conn, 0) })
		}
	})
}

func TestTDSServerRefusesUnderAMemoryCap(t *testing.T) {
	passUnderCap(t, func(t *testing.T) {
		const size, refusal = 1 << 16, "has more than 67108864 bytes"
		call := func(value []byte) []byte {
			return append([]byte("\x01\x00p\x00\x00\x00"+"\x00\x00\xa5\xff\xff"), value...)
		}
		for kind, excesses := range map[tds.PacketType][]excess{
			tds.PacketBatch: {{name: "endless batch", more: bytes.Repeat([]byte("x\x00"), size), refusal: refusal}},
			tds.PacketRPC: {
				{name: "claimed parameter", start: call(chunked(60<<20, 60<<20))},
				{name: "claimed gibibyte", start: call(chunked(gibibyte, size)), refusal: refusal},
				{name: "endless parameter", start: call(chunked(unknownTotal, size)), more: binary.LittleEndian.AppendUint32(make([]byte, size), size), refusal: refusal},
			},
		} {
			for _, x := range excesses {
				x.wantDropped(t, tdsClient, func(conn net.Conn) {
					w := tds.NewWriter(conn, tds.DefaultPacketSize)
					w.Coalesce = true
					w.Begin(kind, 0)
					w.Buf = append(tds.AppendHeaders(w.Buf, tds.Headers{}), x.start...)
					for w.Push() == nil && x.more != nil {
						w.Buf = append(w.Buf, x.more...)
					}
					time.Sleep(claimTime)
				})
			}
		}
	})
}
