package mysql_test

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/binary"
	"io"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/mysql/mysqlrow"
	"github.com/millrace/millrace/internal/mysql/mysqlwire"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/mysql"
)

const mockCaps = mysqlwire.CapMySQL | mysqlwire.CapProtocol41 | mysqlwire.CapSecureConn | mysqlwire.CapPluginAuth |
	mysqlwire.CapLongAuthData | mysqlwire.CapLocalFiles | mysqlwire.CapDeprecateEOF | mysqlwire.CapMultiResults | mysqlwire.CapCompress

var (
	mockNonce = []byte("abcdefghijklmnopqrst")
	okPayload = mysqlwire.OK{Status: mysqlwire.StatusAutocommit}.Append(nil, mockCaps)
	endOfRows = mysqlwire.OK{Status: mysqlwire.StatusAutocommit}.AppendEnd(nil, mockCaps)
)

func greeting(caps mysqlwire.Capabilities) []byte {
	return packets(0, mysqlwire.Greeting{Version: "8.0.0", Nonce: mockNonce, Capabilities: caps, Plugin: mysqlwire.PluginNative}.Append(nil))
}

// loggedIn puts a successful login before the replies.
func loggedIn(replies ...[]byte) [][]byte {
	return append([][]byte{greeting(mockCaps), packets(2, okPayload), usualFacts}, replies...)
}

func loggedInCompressed(replies ...[]byte) [][]byte {
	messages := loggedIn(replies...)
	messages[2] = storedFrame(1, usualFacts)
	return messages
}

// usualFacts answers the driver's question after a login, as a server would that needs
// no setting and cannot be told from others.
var usualFacts = func() []byte {
	values := []string{"utf8mb4", "utf8mb4_general_ci", "utf8mb4", "1", "NO_CHAIN", "18446744073709551615", "1073741824", "", "", "", "UTC", "UTC", "", ""}
	payloads := [][]byte{{byte(len(values))}}
	for range values {
		payloads = append(payloads, column("fact", mysqlrow.TypeVarString))
	}
	return packets(1, append(payloads, textRow(values...), endOfRows)...)
}()

func column(name string, t mysqlrow.Type) []byte {
	var payload []byte
	for _, part := range []string{"def", "", "", "", name, ""} {
		payload = mysqlwire.AppendCounted(payload, part)
	}
	return append(payload, 12, 45, 0, 20, 0, 0, 0, byte(t), 0, 0, 0, 0, 0)
}

func textRow(values ...string) (payload []byte) {
	for _, value := range values {
		payload = mysqlwire.AppendCounted(payload, value)
	}
	return payload
}

func binaryRow(n uint32, s string) []byte {
	return mysqlwire.AppendCounted(binary.LittleEndian.AppendUint32([]byte{0, 0}, n), s)
}

// resultOf is a result set of an INT and a VARCHAR, up to and including the given payloads.
func resultOf(payloads ...[]byte) []byte {
	return packets(1, append([][]byte{{2}, column("n", mysqlrow.TypeLong), column("s", mysqlrow.TypeVarString)}, payloads...)...)
}

// prepared answers the prepare of a statement with one parameter.
func prepared() []byte {
	return packets(1, mysqlwire.Prepared{ID: 1, Params: 1}.Append(nil), column("?", mysqlrow.TypeVarString))
}

// A script is a server in memory. Its first message is there at once, and each
// further one follows a write. Reading past them finds that it has hung up.
type script struct {
	messages [][]byte
	trickle  bool // a byte at a time
	stall    bool // stay silent instead of hanging up
	repeat   bool // give the last message again and again

	mu      sync.Mutex
	dials   int
	written [][]byte
}

func (s *script) open(t testing.TB, params string) *sql.DB {
	cfg := testkit.Must(mysql.ParseDSN("user:secret@/?" + params))
	cfg.DialFunc = s.dial
	db := sql.OpenDB(testkit.Must(mysql.NewConnector(cfg)))
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { db.Close() })
	return db
}

func (s *script) dial(context.Context, string, string) (net.Conn, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dials++
	silence, peer := net.Pipe()
	if !s.stall {
		peer.Close()
	}
	return &scriptedConn{Conn: silence, script: s, unread: s.messages[0], next: 1}, nil
}

func (s *script) wrote(text string) bool {
	return bytes.Contains(bytes.Join(s.written, nil), []byte(text))
}

type scriptedConn struct {
	net.Conn // what is read once the messages have run out
	*script
	unread []byte
	next   int
}

func (c *scriptedConn) Read(p []byte) (int, error) {
	if len(c.unread) == 0 {
		if !c.stall {
			return 0, io.EOF
		}
		return c.Conn.Read(p)
	}
	if c.trickle {
		p = p[:1]
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

func (c *scriptedConn) Write(p []byte) (int, error) {
	if c.repeat {
		c.next = min(c.next, len(c.messages)-1)
	} else {
		c.mu.Lock()
		c.written = append(c.written, bytes.Clone(p))
		c.mu.Unlock()
	}
	if c.next < len(c.messages) {
		c.unread = c.messages[c.next]
		c.next++
	}
	return len(p), nil
}

func (c *scriptedConn) SetWriteDeadline(time.Time) error { return nil }
