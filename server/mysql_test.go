package server_test

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/mysql/mysqlrow"
	"github.com/millrace/millrace/internal/mysql/mysqlwire"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/servertest"
	"github.com/millrace/millrace/server"
)

func dial(t testing.TB, addr string) net.Conn {
	conn, err := net.Dial("tcp", addr)
	testkit.Check(t, err)
	testkit.Check(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// wantClosed reads whatever else the server sends, until it hangs up.
func wantClosed(t *testing.T, conn net.Conn) {
	t.Helper()
	if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatal("the server kept the connection")
	}
}

// A rawMySQL is a client that a test drives a packet at a time.
type rawMySQL struct {
	mysqlwire.Stream
	t        testing.TB
	conn     net.Conn
	greeting mysqlwire.Greeting
}

const rawCaps = mysqlwire.CapMySQL | mysqlwire.CapProtocol41 | mysqlwire.CapSecureConn | mysqlwire.CapPluginAuth | mysqlwire.CapMultiResults

func greetMySQL(t testing.TB, conn net.Conn) *rawMySQL {
	m := &rawMySQL{t: t, conn: conn}
	m.Limit = 1 << 30
	m.Reset(conn)
	var err error
	m.greeting, err = mysqlwire.ParseGreeting(m.next())
	testkit.Check(t, err)
	return m
}

func loginMySQL(t testing.TB, conn net.Conn) *rawMySQL {
	m := greetMySQL(t, conn)
	m.sendLogin(servertest.User, mysqlwire.PluginNative, mysqlwire.NativeProof(servertest.Password, m.greeting.Nonce))
	m.wantOK()
	return m
}

func (m *rawMySQL) sendLogin(user, plugin string, proof []byte) {
	m.send(mysqlwire.Login{Capabilities: rawCaps, User: user, Plugin: plugin, AuthData: proof}.Append(nil))
}

func (m *rawMySQL) send(payload []byte) {
	m.End(append(m.Begin(), payload...))
	if err := m.Flush(); err != nil {
		m.t.Fatal(err)
	}
}

func (m *rawMySQL) command(payload string) {
	m.Restart()
	m.send([]byte(payload))
}

func (m *rawMySQL) next() []byte {
	payload, err := m.Read()
	if err != nil {
		m.t.Fatal(err)
	}
	return payload
}

func (m *rawMySQL) wantOK() {
	m.t.Helper()
	if got := m.next(); got[0] != mysqlwire.MarkOK {
		m.t.Fatalf("got %q, want OK", got)
	}
}

func (m *rawMySQL) wantError(number uint16) {
	m.t.Helper()
	got := m.next()
	if e, _ := mysqlwire.ParseError(got); got[0] != mysqlwire.MarkError || e.Number != number {
		m.t.Fatalf("got %q, want error %d", got, number)
	}
}

// untilEOF returns the payloads before the next EOF, and its status.
func (m *rawMySQL) untilEOF() (payloads [][]byte, status mysqlwire.Status) {
	for {
		payload := m.next()
		if end, err := mysqlwire.ParseEOF(payload); err == nil {
			return payloads, end.Status
		} else if payload[0] == mysqlwire.MarkError {
			m.t.Fatalf("got the error %q", payload)
		}
		payloads = append(payloads, bytes.Clone(payload))
	}
}

// prepare prepares a statement that has parameters, and returns its ID as it is sent.
func (m *rawMySQL) prepare(text string) string {
	m.command("\x16" + text)
	id := string(m.next()[1:5])
	m.untilEOF()
	return id
}

func TestMySQLLogins(t *testing.T) {
	e := servertest.Start(t)
	for plugin, prove := range map[string]func(string, []byte) []byte{
		mysqlwire.PluginNative: mysqlwire.NativeProof, mysqlwire.PluginCachingSHA2: mysqlwire.CachingSHA2Proof,
	} {
		for _, wrong := range [][2]string{{servertest.User, "guess"}, {servertest.User, ""}, {"nobody", servertest.Password}} {
			m := greetMySQL(t, dial(t, e.MySQLAddr))
			proof := prove(wrong[1], m.greeting.Nonce)
			if m.sendLogin(wrong[0], plugin, proof); plugin != m.greeting.Plugin && proof == nil {
				m.next() // a request to prove it again
				m.send(nil)
			}
			m.wantError(1045)
			m.command("\x03anything")
			wantClosed(t, m.conn)
		}
	}
	m := greetMySQL(t, dial(t, e.MySQLAddr))
	m.sendLogin(servertest.User, mysqlwire.PluginEd25519, nil)
	change, err := mysqlwire.ParseAuthSwitch(m.next())
	testkit.Check(t, err)
	m.send(mysqlwire.CachingSHA2Proof(servertest.Password, change.Data[:mysqlwire.NonceSize]))
	if got := m.next(); change.Plugin != mysqlwire.PluginCachingSHA2 || string(got) != "\x01\x03" {
		t.Fatalf("after a switch to %s came %q", change.Plugin, got)
	}
	m.wantOK()
	e.Expect(t)
}

func TestAResultWithoutRowsHasItsColumns(t *testing.T) {
	m := loginMySQL(t, dial(t, servertest.Start(t).MySQLAddr))
	m.command("\x03TEST several")
	m.untilEOF()
	m.untilEOF()
	definitions, _ := m.untilEOF()
	rows, status := m.untilEOF()
	column, err := mysqlrow.ParseColumn(definitions[2])
	want := mysqlrow.Column{Name: "name", Charset: 45, Length: 200, Type: mysqlrow.TypeVarString}
	if string(definitions[0]) != "\x02" || len(rows) != 0 || status&mysqlwire.StatusMoreResults == 0 || column != want || err != nil {
		t.Errorf("got %q, %q and %+v: %v", definitions, rows, column, err)
	}
}

const once = "\x00\x01\x00\x00\x00" // no cursor, one iteration

func TestMySQLParametersOfEveryType(t *testing.T) {
	m := loginMySQL(t, dial(t, servertest.Start(t).MySQLAddr))
	id := m.prepare("ECHO ?")
	for _, c := range []struct{ typ, sent, echoed string }{
		{"\x01\x00", "\xff", strings.Repeat("\xff", 8)},
		{"\x01\x80", "\xff", "\xff\x00\x00\x00\x00\x00\x00\x00"},
		{"\x09\x00", "\xfe\xff\xff\xff", "\xfe" + strings.Repeat("\xff", 7)},
		{"\x04\x00", "\x00\x00\xc0\x3f", ""},
		{"\x0a\x00", "\x04\xe8\x07\x01\x02", ""},
		{"\x0c\x00", "\x00", ""},
		{"\x07\x00", "\x0b\xe8\x07\x01\x02\x03\x04\x05\x06\x00\x00\x00", ""},
		{"\x0b\x00", "\x08\x01\x22\x00\x00\x00\x16\x3b\x3b", ""},
		{"\xf6\x00", "\x06-12.50", ""},
		{"\xf6\x00", "\x041E+3", ""},
		{"\xfc\x00", "\x02\xff\x00", ""},
	} {
		if c.echoed == "" {
			c.echoed = c.sent
		}
		for _, types := range []string{"\x01" + c.typ, "\x00"} { // the second time, the server remembers
			m.command("\x17" + id + once + "\x00" + types + c.sent)
			m.untilEOF()
			if rows, _ := m.untilEOF(); string(rows[0][2:]) != c.echoed {
				t.Errorf("type % x: % x came back as % x", c.typ, c.sent, rows[0][2:])
			}
		}
	}
	for _, bad := range []string{"", "\x00\x01\x08\x00\x01", "\x00\x01\x0a\x00\x04\xe8\x07\x0d\x01", "\x00\x01\x20\x00\x00", "\x00\x01\x01\x00\x01\x01",
		"\x00\x01\xfe\x00\xfe\xff\xff\xff\xff\xff\xff\xff\x7f"} {
		m.command("\x17" + id + once + bad)
		m.wantError(1210)
	}
	m.command("\x19" + id)
	m.command("\x17" + id + once)
	m.wantError(1243)
}

func TestMySQLParametersSentAhead(t *testing.T) {
	m := loginMySQL(t, dial(t, servertest.Start(t, limited(server.Limits{RequestSize: 1000})).MySQLAddr))
	id := m.prepare("ECHO ?")
	execute := func(parts ...string) {
		for _, part := range parts {
			m.command("\x18" + id + "\x00\x00" + part)
		}
		m.command("\x17" + id + once + "\x00\x01\xfe\x00")
	}
	execute(strings.Repeat("x", 600), strings.Repeat("x", 600), "tail")
	m.wantError(1153)
	execute("ab", "cd")
	m.untilEOF()
	if rows, _ := m.untilEOF(); string(rows[0][2:]) != "\x04abcd" {
		t.Errorf("got %q", rows)
	}
}

func TestMySQLOutputParameters(t *testing.T) {
	m := loginMySQL(t, dial(t, servertest.Start(t).MySQLAddr))
	m.command("\x17" + m.prepare("CALL twice(?, ?)") + once + "\x02\x01\x01\x00\x06\x00\x15")
	m.untilEOF()
	const want = mysqlwire.StatusOutParams | mysqlwire.StatusMoreResults
	if rows, status := m.untilEOF(); len(rows) != 1 || rows[0][2] != 42 || status&want != want {
		t.Errorf("got %q with the status %x", rows, status)
	}
	m.wantOK()
}

func TestATimeAsAnOutputKeepsItsInstantAndItsDay(t *testing.T) {
	at := time.Date(2024, 12, 31, 23, 59, 59, 999_999_999, time.UTC)
	e := servertest.Start(t, handling(func(_ context.Context, req *server.Request, w *server.Reply) error {
		if req.Session.Protocol == server.MySQL {
			return w.Output(0, at.In(time.FixedZone("", 9*3600)))
		}
		return w.Output(0, at)
	}))
	m := loginMySQL(t, dial(t, e.MySQLAddr))
	m.command("\x17" + m.prepare("CALL p(?)") + once + "\x01\x01\x06\x00")
	m.untilEOF()
	if rows, _ := m.untilEOF(); string(rows[0][2:]) != "\x0b\xe8\x07\x0c\x1f\x17\x3b\x3b\x3f\x42\x0f\x00" {
		t.Errorf("got % x, want 2024-12-31 23:59:59.999999", rows[0][2:])
	}
	got := time.Unix(0, 0).UTC()
	_, err := connect(t, tdsClient, e).ExecContext(t.Context(), "p", sql.Named("at", sql.Out{Dest: &got}))
	if err != nil || !got.Equal(at.Truncate(100)) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestMySQLResetEndsTheSession(t *testing.T) {
	e := servertest.Start(t)
	m := loginMySQL(t, dial(t, e.MySQLAddr))
	id := m.prepare("ECHO ?")
	for _, command := range []string{"\x03BEGIN", "\x02other", "\x03TEST session", "\x1f", "\x03TEST session"} {
		m.command(command)
		m.wantOK()
	}
	e.Expect(t, "begin Default, read only false", "use other", "app in other, encrypted false, transaction true, data <nil>",
		"rollback ROLLBACK", "app in , encrypted false, transaction false, data <nil>")
	m.command("\x1a" + id)
	m.wantError(1243)
}

func TestMySQLCommandsSentDuringASlowOneAreKept(t *testing.T) {
	e := servertest.Start(t)
	m := loginMySQL(t, dial(t, e.MySQLAddr))
	m.command("\x03TEST wait")
	e.Expect(t, "waiting")
	m.command("\x03next one")
	time.Sleep(50 * time.Millisecond) // for the server to start listening
	killer := loginMySQL(t, dial(t, e.MySQLAddr))
	killer.command("\x03KILL QUERY 1")
	killer.wantOK()
	m.wantError(1317)
	m.Seq = 1
	m.wantOK()
	e.Expect(t, "cancelled", "statement next one")
}
