package server_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/mssql/tdslogin"
	"github.com/millrace/millrace/internal/mssql/tdstype"
	"github.com/millrace/millrace/internal/mssql/utf16le"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/servertest"
	"github.com/millrace/millrace/server"
)

// A rawTDS is a client that a test drives a message at a time.
type rawTDS struct {
	t    testing.TB
	conn net.Conn
	in   *tds.Reader
	out  *tds.Writer
}

func startTDS(t testing.TB, conn net.Conn, login tdslogin.Login) *rawTDS {
	body, err := (&tdslogin.Prelogin{Encryption: tdslogin.EncryptNotSupported}).Marshal()
	testkit.Check(t, err)
	testkit.Check(t, tdslogin.WriteMessage(conn, tdslogin.TypePrelogin, body))
	_, err = tdslogin.ReadMessage(conn, tdslogin.TypeReply)
	testkit.Check(t, err)
	body, err = login.Marshal()
	testkit.Check(t, err)
	testkit.Check(t, tdslogin.WriteLogin(conn, conn, body))
	return &rawTDS{t, conn, tds.NewReader(conn), tds.NewWriter(conn, tds.DefaultPacketSize)}
}

func loginTDS(t testing.TB, conn net.Conn) *rawTDS {
	c := startTDS(t, conn, tdslogin.Login{TDSVersion: tdslogin.Version74, User: servertest.User, Password: servertest.Password})
	c.want("env 1, env 7, env 2, env 4, done 0")
	return c
}

func (c *rawTDS) send(kind tds.PacketType, status tds.Status, payload []byte) {
	c.out.Begin(kind, status)
	c.out.Buf = append(c.out.Buf, payload...)
	if err := c.out.End(); err != nil {
		c.t.Fatal(err)
	}
}

func headed(parts ...[]byte) []byte {
	return append(tds.AppendHeaders(nil, tds.Headers{}), slices.Concat(parts...)...)
}
func batch(text string) []byte { return utf16le.AppendString(headed(), text) }

// output is the value of an output parameter.
type output int

// call returns a call whose parameters, all without names, are strings, ints and outputs.
func call(procedure string, params ...any) []byte {
	b, _ := tds.AppendCall(nil, procedure)
	for _, param := range params {
		_, isOutput := param.(output)
		t := tdstype.TypeInfo{Type: tdstype.TypeIntN, Size: 4}
		if _, isText := param.(string); isText {
			t = tdstype.TypeInfo{Type: tdstype.TypeNVarChar, Size: 8000, Collation: tdstype.Latin1}
		}
		b, _ = tds.AppendParamName(b, "", isOutput)
		b, _ = t.AppendString(t.Append(b), fmt.Sprint(param))
	}
	return b
}

// want reads a reply and compares its summary.
func (c *rawTDS) want(want string) {
	c.t.Helper()
	_, err := c.in.NextMessage()
	testkit.Check(c.t, err)
	var got []string
	var f frame.Frame
	for token, err := c.in.Peek(); err != io.EOF; token, err = c.in.Peek() {
		testkit.Check(c.t, err)
		got = append(got, c.summarise(token, &f))
	}
	if summary := strings.Join(slices.DeleteFunc(got, func(s string) bool { return s == "" }), ", "); summary != want {
		c.t.Fatalf("got  %s\nwant %s", summary, want)
	}
}

// summarise leaves errors to the next Peek.
func (c *rawTDS) summarise(token tds.Token, f *frame.Frame) string {
	switch token {
	case tds.TokenColMetadata:
		meta, err := c.in.ReadMetadata()
		testkit.Check(c.t, err)
		f.SetFields(meta.Fields)
		return fmt.Sprint(meta.Fields[0].Name, " ", meta.Columns[0].TypeInfo)
	case tds.TokenRow, tds.TokenNBCRow:
		_ = c.in.ReadRows(f)
		return fmt.Sprintf("rows to %s", f.Column(0).AppendText(nil, f.Len()-1))
	case tds.TokenDone, tds.TokenDoneProc, tds.TokenDoneInProc:
		done, _ := c.in.ReadDone()
		return fmt.Sprintf("%s %x", []string{"done", "proc", "inproc"}[token-tds.TokenDone], done.Status)
	case tds.TokenError, tds.TokenInfo:
		m, _ := c.in.ReadMessage()
		return fmt.Sprint("message ", m.Number)
	case tds.TokenEnvChange:
		change, _ := c.in.ReadEnvChange()
		return fmt.Sprint("env ", change.Type)
	case tds.TokenReturnStatus:
		status, _ := c.in.ReadReturnStatus()
		return fmt.Sprint("status ", status)
	case tds.TokenReturnValue:
		v, err := c.in.ReadReturnValue(f)
		testkit.Check(c.t, err)
		return fmt.Sprintf("output %d=%s", v.Ordinal, f.Column(0).AppendText(nil, 0))
	}
	_ = c.in.Skip()
	return ""
}

func TestTDSLoginsThatFail(t *testing.T) {
	e := servertest.Start(t)
	for _, login := range []tdslogin.Login{
		{TDSVersion: tdslogin.Version74, User: servertest.User, Password: "guess"},
		{TDSVersion: tdslogin.Version74, User: "nobody", Password: servertest.Password},
		{TDSVersion: tdslogin.Version74, SSPI: []byte("NTLMSSP")},
		{TDSVersion: 0x72090002, User: servertest.User, Password: servertest.Password},
	} {
		c := startTDS(t, dial(t, e.TDSAddr), login)
		c.want("message 18456, done 2")
		c.send(tds.PacketBatch, 0, batch("anything at all"))
		wantClosed(t, c.conn)
	}
	e.Expect(t)
}

func TestThePreparedStatementProcedures(t *testing.T) {
	c := loginTDS(t, dial(t, servertest.Start(t, limited(server.Limits{Statements: 2})).TDSAddr))
	for _, step := range []struct {
		request []byte
		reply   string
	}{
		{call("sp_executesql", "ECHO @a", "@a int", 4), "a int, rows to 4, inproc 11, status 0, proc 0"},
		{call("sp_prepare", output(0), "@x decimal(9,2), @y int", "ECHO @x", 1), "status 0, output 0=1, proc 0"},
		{call("sp_prepexec", output(0), "@b int output", "ECHO @b", output(5)), "b int, rows to 5, inproc 11, status 0, output 0=2, output 3=5, proc 0"},
		{call("sp_prepare", output(0), "", "one too many"), "message 1461, proc 2"},
		{call("SP_EXECUTE", 1, 6, 7), "x int, rows to 6, inproc 11, status 0, proc 0"},
		{call("sp_unprepare", 1), "status 0, proc 0"},
		{call("sp_execute", 1, 6), "message 8179, proc 2"},
		{call("sp_prepexec", output(2), "", "TEST fail"), "message 2627, output 0=3, proc 2"},
		{call("sp_execute", 2), "message 8179, proc 2"},
		{call("sp_executesql", 1), "message 214, proc 2"},
		{call("sp_execute"), "message 214, proc 2"},
		{call("sp_executesql", "TEST fail midway"), "n int, rows to 3, message 50000, inproc 3, proc 2"},
		{call("twice", 21, output(0)), "status 7, output 1=42, proc 0"},
		{call("twice", 21, 0), "message 50000, proc 2"},
		{call("twice", 1<<30, output(0)), "message 50000, proc 2"},
		{slices.Concat(call("twice", 1), []byte{0xff}, call("twice", 2, output(0))), "message 50000, proc 83, status 7, output 1=4, proc 0"},
	} {
		c.send(tds.PacketRPC, 0, headed(step.request))
		c.want(step.reply)
	}
}

func TestTransactionManagerRequests(t *testing.T) {
	e := servertest.Start(t)
	c := loginTDS(t, dial(t, e.TDSAddr))
	for _, step := range [][2]string{
		{"\x05\x00\x05\x02t\x00", "env 8, done 0"},
		{"\x09\x00\x04s\x00]\x00", "done 0"},
		{"\x08\x00\x04s\x00]\x00\x00", "done 0"},
		{"\x08\x00\x02t\x00\x01\x00\x00", "env 10, env 8, done 0"},
		{"\x07\x00\x00\x00", "env 9, done 0"},
		{"\x00\x00\x00\x00", "message 50000, done 2"},
	} {
		c.send(tds.PacketTransaction, 0, headed([]byte(step[0])))
		c.want(step[1])
	}
	e.Expect(t, "begin Snapshot, read only false", "statement SAVE TRANSACTION [s]]]", "statement ROLLBACK TRANSACTION [s]]]",
		"rollback ROLLBACK", "begin Default, read only false", "commit COMMIT")
}

func TestAHandlerCanOpenAndEndATransaction(t *testing.T) {
	c := loginTDS(t, dial(t, servertest.Start(t, handling(func(_ context.Context, req *server.Request, w *server.Reply) error {
		if w.SetTransaction(req.Text == "open"); req.Text == "deadlock" {
			return &server.Error{Number: 1205}
		}
		w.Notice("noted")
		return nil
	})).TDSAddr))
	for _, step := range [][2]string{
		{"open", "message 0, env 8, done 0"}, {"deadlock", "env 10, message 1205, done 2"},
		{"open", "message 0, env 8, done 0"}, {"end", "message 0, env 9, done 0"},
	} {
		c.send(tds.PacketBatch, 0, batch(step[0]))
		c.want(step[1])
	}
}

func TestTDSResetEndsTheSession(t *testing.T) {
	e := servertest.Start(t)
	c := loginTDS(t, dial(t, e.TDSAddr))
	c.send(tds.PacketBatch, 0, batch("BEGIN TRAN"))
	c.want("env 8, done 0")
	c.send(tds.PacketBatch, tds.StatusResetKeepTransaction, batch("TEST session"))
	c.want("env 18, done 0")
	c.send(tds.PacketBatch, tds.StatusReset, batch("TEST session"))
	c.want("env 10, env 18, done 0")
	e.Expect(t, "begin Default, read only false", "app in , encrypted false, transaction true, data <nil>",
		"rollback ROLLBACK", "app in , encrypted false, transaction false, data <nil>")
}

func TestAnAttentionIsAlwaysAcknowledged(t *testing.T) {
	e := servertest.Start(t)
	c := loginTDS(t, dial(t, e.TDSAddr))
	c.send(tds.PacketAttention, 0, nil)
	c.want("done 20")

	var together bytes.Buffer
	c.out = tds.NewWriter(&together, tds.DefaultPacketSize)
	c.send(tds.PacketBatch, 0, batch("TEST wait"))
	c.send(tds.PacketAttention, 0, nil)
	c.out = tds.NewWriter(c.conn, tds.DefaultPacketSize)
	_, err := together.WriteTo(c.conn)
	testkit.Check(t, err)
	c.want("message 3980, done 2")
	c.want("done 20")
	e.Expect(t, "waiting", "cancelled")

	withdrawn := batch("never mind")
	write(t, c.conn, string(append([]byte{1, 0, 0, byte(8 + len(withdrawn)), 0, 0, 1, 0}, withdrawn...))+"\x01\x03\x00\x08\x00\x00\x02\x00")
	c.want("done 2")
	c.send(tds.PacketBatch, 0, batch("TEST rows"))
	c.want("n int, rows to 3, done 10")
	e.Expect(t)
}

func TestAnAttentionWithdrawsARequestThatIsPartSent(t *testing.T) {
	e := servertest.Start(t)
	c := loginTDS(t, dial(t, e.TDSAddr))
	begun := batch("never mind")
	write(t, c.conn, string(append([]byte{1, 0, 0, byte(8 + len(begun)), 0, 0, 1, 0}, begun...)))
	c.send(tds.PacketAttention, 0, nil)
	c.want("done 2")
	c.want("done 20")
	c.send(tds.PacketBatch, 0, batch("TEST rows"))
	c.want("n int, rows to 3, done 10")
	e.Expect(t)
}

func TestPacketsUnderTLSFitOneRecord(t *testing.T) {
	secure, _ := withTLS(t, server.EncryptStrict)
	conn, err := tdslogin.StrictClientTLS(dial(t, servertest.Start(t, secure).TDSAddr), &tls.Config{InsecureSkipVerify: true})
	testkit.Check(t, err)
	startTDS(t, conn, tdslogin.Login{TDSVersion: tdslogin.Version80, User: servertest.User, Password: servertest.Password, PacketSize: 32767})
	reply, err := tdslogin.ReadMessage(conn, tdslogin.TypeReply)
	testkit.Check(t, err)
	if !bytes.Contains(reply, tds.AppendEnvChange(nil, tds.EnvChange{Type: tds.EnvPacketSize, PacketSize: 16383})) {
		t.Errorf("the reply % x does not lower the packet size", reply)
	}
}

func TestLongTextIsWholeAndNoChunkCrossesAPacket(t *testing.T) {
	c := loginTDS(t, dial(t, servertest.Start(t).TDSAddr))
	c.send(tds.PacketBatch, 0, batch("SAMPLE text"))
	var payload []byte
	var breaks []int
	for header := make([]byte, 8); header[1]&1 == 0; breaks = append(breaks, len(payload)) {
		_, err := io.ReadFull(c.conn, header)
		testkit.Check(t, err)
		body := make([]byte, binary.BigEndian.Uint16(header[2:])-8)
		_, err = io.ReadFull(c.conn, body)
		testkit.Check(t, err)
		payload = append(payload, body...)
	}
	if !bytes.HasPrefix(payload[9:], []byte("\xe7\xff\xff")) {
		t.Fatalf("the type is % x, want nvarchar(max)", payload[9:12])
	}
	var value []byte
	at := bytes.Index(payload, binary.LittleEndian.AppendUint64([]byte{0xd1}, 20_000)) + 9
	for size := -1; size != 0; at += size {
		size, at = int(binary.LittleEndian.Uint32(payload[at:])), at+4
		if slices.ContainsFunc(breaks, func(b int) bool { return at < b && b < at+size }) {
			t.Errorf("a chunk of %d bytes at %d crosses a packet", size, at)
		}
		value = append(value, payload[at:at+size]...)
	}
	if string(utf16le.AppendUTF8(nil, value)) != strings.Repeat("長い text ", 1250) {
		t.Errorf("the value changed, to %d bytes", len(value))
	}
}
