package mysql_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/mysql/mysqlrow"
	"github.com/millrace/millrace/internal/mysql/mysqlwire"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/testcert"
	"github.com/millrace/millrace/mysql"
)

// A conversation is a server's side of one query, whose answer is twoRows.
type conversation struct {
	params   string
	args     []any
	messages [][]byte
}

const twoRows = "1,a;2,bc"

func conversations() map[string]conversation {
	text := resultOf(textRow("1", "a"), textRow("2", "bc"), endOfRows)
	return map[string]conversation{
		"text":       {"", nil, loggedIn(text)},
		"prepared":   {"", []any{1}, loggedIn(prepared(), resultOf(binaryRow(1, "a"), binaryRow(2, "bc"), endOfRows))},
		"compressed": {"compress=true", nil, loggedInCompressed(zlibFrame(1, text))},
	}
}

func zlibFrame(seq byte, plain []byte) []byte {
	body := mysqlwire.Zlib.Compress(nil, plain)
	return append([]byte{byte(len(body)), byte(len(body) >> 8), 0, seq, byte(len(plain)), byte(len(plain) >> 8), 0}, body...)
}

func storedFrame(seq byte, plain []byte) []byte {
	return append([]byte{byte(len(plain)), byte(len(plain) >> 8), 0, seq, 0, 0, 0}, plain...)
}

func TestReplyCutAtAnyByteIsAnError(t *testing.T) {
	for name, c := range conversations() {
		expect(t, (&script{messages: c.messages, trickle: true}).open(t, c.params), twoRows, "SELECT", c.args...)
		for i, message := range c.messages {
			for n := range len(message) {
				server := &script{messages: append(slices.Clone(c.messages[:i]), message[:n])}
				got, err := dump(t.Context(), server.open(t, c.params), "SELECT", c.args...)
				if !errors.Is(err, mysql.ErrInvalidConn) || !strings.HasPrefix(twoRows, got) || server.dials != 1 {
					t.Fatalf("%s, message %d cut to %d bytes: %q, %v, after %d dials", name, i, n, got, err, server.dials)
				}
			}
		}
	}
}

func TestStalledServerIsGivenUpOn(t *testing.T) {
	c := conversations()["prepared"]
	for i, message := range c.messages {
		stalled := append(slices.Clone(c.messages[:i]), message[:len(message)-1])
		_, err := dump(t.Context(), (&script{messages: stalled, stall: true}).open(t, "readTimeout=5ms"), "SELECT", 1)
		testkit.WantIs(t, err, os.ErrDeadlineExceeded)

		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Millisecond)
		_, err = dump(ctx, (&script{messages: stalled, stall: true}).open(t, ""), "SELECT", 1)
		testkit.WantIs(t, err, context.DeadlineExceeded)
		cancel()
	}
}

func TestEndOfATransactionIsBoundedByItsContext(t *testing.T) {
	synctest.Test(t, endTransactionsOnAStalledServer)
}

func endTransactionsOnAStalledServer(t *testing.T) {
	for _, commit := range []bool{true, false} {
		db := (&script{messages: loggedIn(packets(1, okPayload)), stall: true}).open(t, "")
		conn := testkit.Must(db.Conn(t.Context()))
		testkit.Check(t, conn.Raw(func(raw any) error {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			tx := testkit.Must(raw.(driver.ConnBeginTx).BeginTx(ctx, driver.TxOptions{}))
			if commit {
				time.AfterFunc(10*time.Millisecond, cancel)
				testkit.WantIs(t, tx.Commit(), context.Canceled)
			} else {
				cancel()
				testkit.WantIs(t, tx.Rollback(), context.DeadlineExceeded)
			}
			testkit.Equal(t, raw.(driver.Validator).IsValid(), false, "the connection is reusable")
			return nil
		}))
		testkit.Check(t, conn.Close())
	}
}

func TestMalformedReplyEndsTheConnection(t *testing.T) {
	row := textRow("1", "a")
	for name, reply := range map[string][]byte{
		"empty packet":         packets(1, nil),
		"short OK":             packets(1, []byte{0, 0}),
		"short error":          packets(1, []byte{0xff, 1}),
		"no count":             packets(1, []byte{0xfc, 1}),
		"too few definitions":  packets(1, []byte{2}, column("n", mysqlrow.TypeLong), endOfRows),
		"short definition":     packets(1, []byte{1}, column("n", mysqlrow.TypeLong)[:12], endOfRows),
		"unknown type":         packets(1, []byte{1}, column("n", 99), endOfRows),
		"too few values":       resultOf(row, textRow("1"), endOfRows),
		"too many values":      resultOf(textRow("1", "a", "b"), endOfRows),
		"not a number":         resultOf(textRow("x", "a"), endOfRows),
		"value past its row":   resultOf([]byte{1, '1', 0xfe, 0, 0, 0, 0, 0, 0, 0, 0x80}, endOfRows),
		"empty row":            resultOf(row, nil, endOfRows),
		"short end":            resultOf(row, endOfRows[:4]),
		"huge control message": {0xff, 0xff, 0xff, 1},
	} {
		t.Run(name, func(t *testing.T) {
			db := (&script{messages: loggedIn(reply)}).open(t, "")
			testkit.WantIs(t, testkit.ErrorOf(dump(t.Context(), db, "SELECT")), mysql.ErrMalformPkt)
			testkit.Equal(t, db.Stats().OpenConnections, 0, "open connections")
		})
	}
	lost := append(resultOf(row), packets(6, row, endOfRows)...)
	testkit.WantIs(t, testkit.ErrorOf(dump(t.Context(), (&script{messages: loggedIn(lost)}).open(t, ""), "SELECT")), mysql.ErrPktSync)

	corrupt := zlibFrame(1, resultOf(row, endOfRows))
	corrupt[len(corrupt)-1]++
	testkit.WantIs(t, testkit.ErrorOf(dump(t.Context(), (&script{messages: loggedInCompressed(corrupt)}).open(t, "compress=true"), "SELECT")), mysql.ErrMalformPkt)
}

func TestErrorAfterRowsComesAfterThem(t *testing.T) {
	failure := mysqlwire.Error{Number: 1317, SQLState: [5]byte([]byte("70100")), Message: "stopped"}.Append(nil)
	reply := resultOf(textRow("1", "a"), textRow("2", "bc"), failure)
	server := &script{messages: loggedIn(reply, reply, packets(1, okPayload))}
	db := server.open(t, "")
	got, err := dump(t.Context(), db, "SELECT")
	testkit.Equal(t, got, twoRows, "rows")
	testkit.WantText(t, err, "Error 1317 (70100): stopped")
	wantNumber(t, db.QueryRow("SELECT").Scan(new(int), new(string)), 1317)
	testkit.Check(t, db.Ping())
	testkit.Equal(t, server.dials, 1, "connections")
}

func TestLongTerminatorIsNotARow(t *testing.T) {
	info := bytes.Repeat([]byte("i"), 40)
	for _, end := range [][]byte{mysqlwire.OK{Info: info}.AppendEnd(nil, mockCaps), slices.Concat(endOfRows, info)} {
		expect(t, (&script{messages: loggedIn(resultOf(textRow("1", "a"), end))}).open(t, ""), "1,a", "SELECT")
	}
}

func TestCompressedFramesNeedNotAlignWithPackets(t *testing.T) {
	plain := append(resultOf(textRow("1", "a")), packets(1, textRow("2", "bc"), endOfRows)...) // renumbered midway
	for cut := 1; cut < len(plain); cut++ {
		reply := append(zlibFrame(1, plain[:cut]), storedFrame(2, plain[cut:])...)
		expect(t, (&script{messages: loggedInCompressed(reply)}).open(t, "compress=true"), twoRows, "SELECT")
	}
}

func TestIdleTimeoutNoticeIsNotDisorder(t *testing.T) {
	notice := packets(0, mysqlwire.Error{Number: 4031, Message: "idle for too long"}.Append(nil))
	db := (&script{messages: loggedIn(notice)}).open(t, "")
	wantNumber(t, testkit.ErrorOf(db.Exec("DO 1")), 4031)
	testkit.Equal(t, db.Stats().OpenConnections, 0, "open connections")

	early := &script{messages: loggedIn(append(packets(1, okPayload), notice...))}
	db = early.open(t, "")
	exec(t, db, "DO 1")
	exec(t, db, "DO 1")
	testkit.Equal(t, early.dials, 2, "connections")
}

func TestEachWriteHoldsOneCommand(t *testing.T) {
	ok := packets(1, okPayload)
	server := &script{messages: loggedIn(ok, prepared(), ok, nil, prepared(), nil, ok, nil)}
	db := server.open(t, "charset=utf8mb4&a=1&statementCache=0&maxAllowedPacket=500")
	exec(t, db, "DO ?", 1)
	exec(t, db, "DO ?", strings.Repeat("x", 400))
	testkit.Equal(t, len(server.written), 10, "writes")
	for _, write := range server.written {
		testkit.Equal(t, len(write), mysqlwire.HeaderSize+int(write[0])+int(write[1])<<8, "bytes in the write")
	}
}

type unwritable struct {
	net.Conn
	broken *bool
}

func (c unwritable) Write(p []byte) (int, error) {
	if *c.broken {
		*c.broken = false
		return 0, net.ErrClosed
	}
	return c.Conn.Write(p)
}

func TestStatementThatWasNotSentIsRetried(t *testing.T) {
	server, broken := &script{messages: loggedIn(packets(1, okPayload))}, false
	db := openConfig(t, "/", func(cfg *mysql.Config) {
		cfg.DialFunc = func(ctx context.Context, network, addr string) (net.Conn, error) {
			return unwritable{testkit.Must(server.dial(ctx, network, addr)), &broken}, nil
		}
	})
	testkit.Check(t, db.Ping())
	broken = true
	exec(t, db, "DO 1")
	testkit.Equal(t, server.dials, 2, "connections")
}

func TestStatementThatTheServerForgotIsPreparedAgain(t *testing.T) {
	ok, forgotten := packets(1, okPayload), packets(1, mysqlwire.Error{Number: 1243}.Append(nil))
	db := (&script{messages: loggedIn(prepared(), ok, forgotten, nil, prepared(), ok)}).open(t, "")
	exec(t, db, "DO ?", 1)
	exec(t, db, "DO ?", 1)

	db = (&script{messages: loggedIn(prepared(), ok, forgotten, nil, prepared(), ok)}).open(t, "")
	exec(t, db, "CALL p(?)", 1)
	wantNumber(t, testkit.ErrorOf(db.Exec("CALL p(?)", 1)), 1243) // the procedure may have begun
}

func TestLimits(t *testing.T) {
	refused := func(params string, messages [][]byte, remedy string) {
		t.Helper()
		testkit.WantText(t, testkit.ErrorOf(dump(t.Context(), (&script{messages: messages}).open(t, params), "SELECT")), remedy)
	}
	long := loggedIn(resultOf(textRow("1", strings.Repeat("x", 1995)), endOfRows))
	testkit.Check(t, testkit.ErrorOf(dump(t.Context(), (&script{messages: long}).open(t, "maxRowSize=2000"), "SELECT")))
	refused("maxRowSize=1999", long, "raise maxRowSize")
	refused("maxColumns=1", long, "raise maxColumns")
	refused("", loggedIn(packets(1, mysqlwire.AppendLength(nil, 1<<60))), "raise maxColumns")

	endless := [][]byte{greeting(mockCaps)}
	for i := range 20 {
		endless = append(endless, packets(byte(2+2*i), mysqlwire.AuthSwitch{Plugin: mysqlwire.PluginNative, Data: mockNonce}.Append(nil)))
	}
	refused("", endless, "after 16 messages")
	refused("maxLoginRounds=3", endless, "after 3 messages")
}

func TestServerCannotAskForAFileUnbidden(t *testing.T) {
	mysql.RegisterLocalFile("doc.go")
	defer mysql.DeregisterLocalFile("doc.go")
	for _, query := range []string{"SELECT 'doc.go'", "LOAD DATA LOCAL INFILE 'other' INTO TABLE `doc.go`", "LOAD DATA LOCAL INFILE 'doc.go.bak'"} {
		server := &script{messages: loggedIn(packets(1, []byte("\xfbdoc.go")))}
		testkit.WantText(t, testkit.ErrorOf(server.open(t, "allowAllFiles=true").Exec(query)), "does not name")
		testkit.Equal(t, server.wrote("package mysql"), false, "the file was sent")
	}
}

func TestPasswordGoesInClearOnlyIfAllowed(t *testing.T) {
	switchTo := func(plugin string) [][]byte {
		return [][]byte{greeting(mockCaps), packets(2, mysqlwire.AuthSwitch{Plugin: plugin}.Append(nil)), packets(4, okPayload), usualFacts}
	}
	server := &script{messages: switchTo(mysqlwire.PluginCleartext)}
	testkit.WantIs(t, server.open(t, "").Ping(), mysql.ErrCleartextPassword)
	testkit.WantIs(t, server.open(t, "tls=skip-verify").Ping(), mysql.ErrNoTLS)
	testkit.Equal(t, server.wrote("secret"), false, "the password was sent")
	testkit.Check(t, testkit.Must(server.open(t, "allowCleartextPasswords=true&tls=preferred").Conn(t.Context())).Close())
	testkit.Equal(t, server.wrote("secret\x00"), true, "the password was sent")

	testkit.WantIs(t, (&script{messages: switchTo("nonesuch")}).open(t, "").Ping(), mysql.ErrUnknownPlugin)
	testkit.WantIs(t, (&script{messages: switchTo(mysqlwire.PluginSHA256)}).open(t, "").Ping(), mysql.ErrMalformPkt)
	early := &script{messages: [][]byte{append(greeting(mockCaps|mysqlwire.CapSSL), packets(3, okPayload)...)}}
	testkit.WantIs(t, early.open(t, "tls=skip-verify").Ping(), mysql.ErrMalformPkt)
	testkit.WantIs(t, (&script{messages: [][]byte{greeting(mysqlwire.CapMySQL)}}).open(t, "").Ping(), mysql.ErrOldProtocol)
	full := packets(0, mysqlwire.Error{Number: 1040, Message: "Too many connections"}.Append(nil))
	testkit.WantText(t, (&script{messages: [][]byte{full}}).open(t, "").Ping(), "Error 1040: Too many connections")
}

type echoPlugin struct{}

func (echoPlugin) InitAuth(_ context.Context, challenge []byte, auth *mysql.AuthContext) ([]byte, error) {
	return fmt.Appendf(nil, "%s %s %s %t", auth.User(), auth.Password(), challenge, auth.TLS()), nil
}

func (echoPlugin) ContinuationAuth(_ context.Context, packet, challenge []byte, _ *mysql.AuthContext) ([]byte, error) {
	return slices.Concat(packet, challenge), nil
}

func TestRegisteredPlugin(t *testing.T) {
	mysql.RegisterAuthPlugin("echo", func() mysql.AuthPlugin { return echoPlugin{} })
	server := &script{messages: [][]byte{
		greeting(mockCaps), packets(2, mysqlwire.AuthSwitch{Plugin: "echo", Data: []byte("one")}.Append(nil)),
		packets(4, []byte("\x01two")), packets(6, okPayload), usualFacts, packets(1, okPayload),
	}}
	testkit.Check(t, server.open(t, "").Ping())
	testkit.Equal(t, server.wrote("user secret one false") && server.wrote("twoone"), true, "both answers were sent")
}

// serveOIDC takes one login over TLS, and refuses it by quoting its token.
func serveOIDC(conn net.Conn) error {
	defer conn.Close()
	s := mysqlwire.Stream{Limit: 1 << 16, Seq: 1}
	s.Reset(conn)
	s.Out = greeting(mockCaps | mysqlwire.CapSSL)
	if err := errors.Join(s.Flush(), testkit.ErrorOf(s.Read())); err != nil {
		return err
	}
	s.Reset(tls.Server(conn, &tls.Config{Certificates: []tls.Certificate{testcert.Local()}}))
	payload, err := s.Read()
	if err != nil {
		return err
	}
	login := testkit.Must(mysqlwire.ParseLogin(payload, mockCaps))
	s.End(mysqlwire.Error{Number: 1045, Message: fmt.Sprintf("%s %q", login.Plugin, login.AuthData)}.Append(s.Begin()))
	return s.Flush()
}

func TestOpenIDConnectToken(t *testing.T) {
	testkit.WantIs(t, mysql.NewConfig().Apply(mysql.OIDCToken("")), mysql.ErrOpenIDConnectToken)
	login := func(dsn string, dial func(context.Context, string, string) (net.Conn, error)) error {
		return openConfig(t, dsn, func(cfg *mysql.Config) {
			cfg.DialFunc = dial
			testkit.Check(t, cfg.Apply(mysql.OIDCToken("jwt")))
		}).Ping()
	}
	plain := &script{messages: loggedIn()}
	testkit.WantIs(t, login("/", plain.dial), mysql.ErrOpenIDConnectTLS)
	testkit.WantIs(t, login("/?tls=preferred", plain.dial), mysql.ErrNoTLS)

	served := make(chan error, 1)
	err := login("/?tls=skip-verify", func(context.Context, string, string) (net.Conn, error) {
		client, server := net.Pipe()
		go func() { served <- serveOIDC(server) }()
		return client, nil
	})
	testkit.Check(t, <-served)
	testkit.WantText(t, err, `authentication_openid_connect_client "\x01\x03[token]"`)
}

// FuzzServer gives the driver any greeting, login and replies.
func FuzzServer(f *testing.F) {
	for _, c := range conversations() {
		m := append(slices.Clone(c.messages), nil)
		f.Add(m[0], m[1], m[2], m[3], m[4], uint8(len(c.args)+2*min(len(c.params), 1)))
	}
	f.Add(greeting(mockCaps), packets(2, []byte("\xfecaching_sha2_password\x00abcdefghijklmnopqrst\x00")), packets(4, []byte{1, 4}), packets(6, []byte("\x01key")), []byte{}, uint8(4))
	f.Fuzz(func(t *testing.T, first, second, third, fourth, fifth []byte, mode uint8) {
		server := &script{messages: [][]byte{first, second, third, fourth, fifth}}
		db := server.open(t, fmt.Sprint("compress=", mode&2 != 0))
		args := []any{1}[:mode&1]
		var err error
		if mode&4 == 0 {
			_, err = dump(t.Context(), db, "SELECT", args...)
		} else {
			for _, err = range millrace.Frames(t.Context(), db, "SELECT", args...) {
			}
		}
		if errors.Is(err, driver.ErrBadConn) || server.dials != 1 || server.wrote("secret") {
			t.Fatalf("%v after %d dials; sent %q", err, server.dials, server.written)
		}
	})
}
