// Package tdsmock is a scripted SQL Server for tests and benchmarks. It logs
// anybody in, hands each message to a function, and sends what that says: tokens
// that a test builds, or the packets of a recording.
package tdsmock

import (
	"crypto/tls"
	"fmt"
	"net"
	"sync"
	"testing"

	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/mssql/tdslogin"
	"github.com/millrace/millrace/internal/mssql/tdstype"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/logintest"
)

// A Message is what a client sent, without its packet headers.
type Message struct {
	tds.Header
	Payload []byte
}

// A Session is a client that has logged in.
type Session struct {
	net.Conn
	in  *tds.Reader
	out *tds.Writer
	buf []byte
}

// PacketSize returns the size that the login settled.
func (s *Session) PacketSize() int { return s.out.PacketSize() }

// Next waits for the client's next message, whose payload is valid until the
// one after. It reports false once the client has gone.
func (s *Session) Next() (Message, bool) {
	header, err := s.in.NextMessage()
	if err == nil {
		s.buf, err = s.in.AppendRest(s.buf[:0], 1<<30)
	}
	if err == tds.ErrIgnored {
		header.Status, err = header.Status|tds.StatusIgnore, nil
	}
	return Message{header, s.buf}, err == nil
}

// Start sends tokens as the beginning of a reply, which Finish ends. It reports
// false once the client has gone.
func (s *Session) Start(tokens ...[]byte) bool {
	s.out.Begin(tds.PacketReply, 0)
	return s.Continue(tokens...)
}

// Continue sends more of the reply.
func (s *Session) Continue(tokens ...[]byte) bool {
	s.add(tokens)
	return s.out.Push() == nil
}

// Finish sends the last tokens of the reply.
func (s *Session) Finish(tokens ...[]byte) {
	s.add(tokens)
	_ = s.out.End() // a client that has gone shows in Next
}

// Reply sends a whole reply.
func (s *Session) Reply(tokens ...[]byte) {
	s.out.Begin(tds.PacketReply, 0)
	s.Finish(tokens...)
}

func (s *Session) add(tokens [][]byte) {
	for _, t := range tokens {
		s.out.Buf = append(s.out.Buf, t...)
	}
}

// A Handler answers a message. It may call [Session.Next] to wait for more.
type Handler func(s *Session, m Message)

// Serve answers the clients of l until l is closed, and then hangs up on them.
// With a config it offers TLS.
func Serve(l net.Listener, config *tls.Config, handle Handler) {
	var sessions sync.WaitGroup
	defer sessions.Wait()
	for {
		conn, err := l.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		sessions.Go(func() {
			defer conn.Close()
			s, err := login(conn, config)
			for err == nil {
				m, ok := s.Next()
				if !ok {
					return
				}
				handle(s, m)
			}
		})
	}
}

func login(conn net.Conn, config *tls.Config) (*Session, error) {
	client, err := tdslogin.Accept(conn, tdslogin.Policy{TLS: config, Version: [6]byte{16}, FedAuth: true})
	if err != nil {
		return nil, err
	}
	s := &Session{Conn: client.Conn, in: tds.NewReader(client.Conn), out: tds.NewWriter(client.Conn, tds.DefaultPacketSize)}
	s.out.Coalesce = true
	size := int(client.Login.PacketSize)
	s.Reply(
		Env(tds.EnvChange{Type: tds.EnvCollation, Collation: tdstype.Latin1}),
		tds.AppendLoginAck(nil, tds.LoginAck{Interface: 1, TDSVersion: 0x74000004, Program: "tdsmock", Version: [4]byte{16}}),
		Env(tds.EnvChange{Type: tds.EnvPacketSize, PacketSize: size}),
		logintest.TokenAck(client),
		Done(0, 0),
	)
	s.out.SetPacketSize(size)
	return s, nil
}

// Start serves on a loopback port until the test ends, and returns a connection
// string in URL form, to which "&key=value" can be added.
func Start(t testing.TB, handle Handler) (dsn string) {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Check(t, err)
	var serving sync.WaitGroup
	serving.Go(func() { Serve(l, nil, handle) })
	t.Cleanup(func() {
		l.Close()
		serving.Wait()
	})
	return fmt.Sprintf("sqlserver://tester:secret@%s?encrypt=disable", l.Addr())
}
