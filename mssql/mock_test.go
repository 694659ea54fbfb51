package mssql_test

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/mssql/utf16le"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/tdsmock"
	"github.com/millrace/millrace/mssql"
)

type (
	session = tdsmock.Session
	message = tdsmock.Message
)

var (
	numbers = tdsmock.Columns("n int")
	done    = tdsmock.Done(0, 0)
	failed  = tdsmock.Done(tds.DoneError, 0)
)

func counted(n uint64, status tds.DoneStatus) []byte { return tdsmock.Done(tds.DoneCount|status, n) }

// A mock is a pool of one connection to a scripted server.
type mock struct {
	*sql.DB
	connector *mssql.Connector
	dials     atomic.Int32
	wrap      func(net.Conn) net.Conn

	mu     sync.Mutex
	seen   []message
	cancel context.CancelFunc
}

// openMock answers attentions, transaction requests and the driver's own
// statements as a server would, and leaves the rest to handle.
func openMock(t testing.TB, options string, handle tdsmock.Handler) *mock {
	m := new(mock)
	dsn := tdsmock.Start(t, func(s *session, msg message) {
		m.note(msg)
		switch text := textOf(msg); {
		case msg.Type == tds.PacketAttention:
			s.Reply(tdsmock.Done(tds.DoneAttention, 0))
		case msg.Type == tds.PacketTransaction:
			change := map[byte]tds.EnvType{5: tds.EnvBegin, 7: tds.EnvCommit, 8: tds.EnvRollback}[msg.Payload[22]]
			s.Reply(tdsmock.Env(tds.EnvChange{Type: change, Transaction: 0xABCD}), done)
		case text == "select 1;", strings.HasPrefix(text, "SET "), strings.HasPrefix(text, "INSERT BULK"):
			s.Reply(done)
		default:
			handle(s, msg)
		}
	})
	var err error
	m.connector, err = mssql.NewConnector(dsn + options)
	testkit.Check(t, err)
	m.connector.Dialer = m
	m.DB = sql.OpenDB(m.connector)
	m.SetMaxOpenConns(1)
	t.Cleanup(func() { m.Close() })
	return m
}

func replying(t testing.TB, tokens ...[]byte) *mock {
	return openMock(t, "", func(s *session, _ message) { s.Reply(tokens...) })
}

func (m *mock) DialContext(ctx context.Context, network, addr string) (net.Conn, error) {
	m.dials.Add(1)
	conn, err := new(net.Dialer).DialContext(ctx, network, addr)
	if err == nil && m.wrap != nil {
		conn = m.wrap(conn)
	}
	return conn, err
}

func (m *mock) note(msg message) {
	m.mu.Lock()
	defer m.mu.Unlock()
	msg.Payload = bytes.Clone(msg.Payload)
	m.seen = append(m.seen, msg)
	if m.cancel != nil {
		time.AfterFunc(20*time.Millisecond, m.cancel)
		m.cancel = nil
	}
}

func (m *mock) messages() []message {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.seen)
}

func (m *mock) last() message { return m.messages()[len(m.messages())-1] }

// history spells out every message that the server has had.
func (m *mock) history() string {
	var all []string
	for _, msg := range m.messages() {
		text := textOf(msg)
		if msg.Status&tds.StatusReset != 0 {
			text = "reset+" + text
		}
		all = append(all, text)
	}
	return strings.Join(all, " / ")
}

// wantConnections checks that the pool works, and how many connections it has made.
func (m *mock) wantConnections(t testing.TB, n int32) {
	t.Helper()
	testkit.Check(t, m.Ping())
	testkit.Equal(t, m.dials.Load(), n)
}

func textOf(m message) string {
	const headers = 22
	switch {
	case m.Type == tds.PacketBatch:
		return string(utf16le.AppendUTF8(nil, m.Payload[headers:]))
	case m.Type == tds.PacketTransaction:
		return map[byte]string{5: "begin", 7: "commit", 8: "rollback"}[m.Payload[headers]]
	case m.Status&tds.StatusIgnore != 0:
		return "withdrawn"
	}
	return map[tds.PacketType]string{tds.PacketRPC: "call", tds.PacketAttention: "attention", tds.PacketBulk: "bulk"}[m.Type]
}

// readerOf returns a reader at the start of a message's payload.
func readerOf(m message) *tds.Reader {
	var packets bytes.Buffer
	w := tds.NewWriter(&packets, tds.DefaultPacketSize)
	w.Begin(m.Type, 0)
	w.Buf = append(w.Buf, m.Payload...)
	_ = w.End()
	r := tds.NewReader(&packets)
	_, _ = r.NextMessage()
	return r
}

func callOf(m message) (*tds.Call, error) {
	r, call := readerOf(m), new(tds.Call)
	if _, err := r.ReadHeaders(); err != nil {
		return nil, err
	}
	return call, r.ReadCall(call)
}

// lastCall spells out the latest call: the procedure, and then each parameter.
func (m *mock) lastCall(t testing.TB) []string {
	t.Helper()
	call, err := callOf(m.last())
	testkit.Check(t, err)
	parts := []string{call.Procedure}
	for i, p := range call.Params {
		value := "NULL"
		if column := call.Values.Column(i); !column.IsNull(0) {
			value = string(column.AppendText(nil, 0))
		}
		if p.Output {
			value += " out"
		}
		parts = append(parts, strings.TrimSpace(fmt.Sprint(p.Name, " ", p.TypeInfo, " ", value)))
	}
	return parts
}

// cancelledSoon returns a context that ends shortly after the server's next message.
func (m *mock) cancelledSoon(t testing.TB) context.Context {
	ctx, cancel := context.WithCancel(t.Context())
	m.mu.Lock()
	defer m.mu.Unlock()
	m.cancel = cancel
	return ctx
}
