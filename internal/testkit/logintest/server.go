// Package logintest has the counterparts that tests of SQL Server logins need,
// all on loopback: a scripted server, a network of made-up names,
// and the system's GSSAPI as a judge of security tokens.
package logintest

import (
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/mssql/tdslogin"
	"github.com/millrace/millrace/internal/testkit"
)

// A Server accepts connections until its test ends.
type Server struct {
	Addr string
	Port int

	mu      sync.Mutex
	wire    []byte
	clients []*tdslogin.Accepted
}

// Listen starts a server that hands each connection to serve, then closes it.
func Listen(t testing.TB, serve func(net.Conn)) *Server {
	t.Helper()
	s := &Server{}
	s.start(t, serve)
	return s
}

// Serve starts a server that reads each client's login, and leaves the reply to respond.
func Serve(t testing.TB, policy tdslogin.Policy, respond func(*tdslogin.Accepted)) *Server {
	t.Helper()
	s := &Server{}
	s.start(t, func(conn net.Conn) {
		if client, err := tdslogin.Accept(conn, policy); err == nil {
			s.mu.Lock()
			s.clients = append(s.clients, client)
			s.mu.Unlock()
			respond(client)
		}
	})
	return s
}

func (s *Server) start(t testing.TB, serve func(net.Conn)) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Check(t, err)
	s.Addr, s.Port = listener.Addr().String(), listener.Addr().(*net.TCPAddr).Port
	var running sync.WaitGroup
	t.Cleanup(func() {
		listener.Close()
		running.Wait()
	})
	running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() {
				defer conn.Close()
				_ = conn.SetDeadline(time.Now().Add(time.Minute))
				serve(&tap{conn, s})
			})
		}
	})
}

// Clients returns those that have sent a login.
func (s *Server) Clients() []*tdslogin.Accepted {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.clients)
}

// Wire returns the bytes that the server has read, as an eavesdropper saw them.
func (s *Server) Wire() []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.wire)
}

type tap struct {
	net.Conn
	server *Server
}

func (t *tap) Read(b []byte) (int, error) {
	n, err := t.Conn.Read(b)
	t.server.mu.Lock()
	defer t.server.mu.Unlock()
	t.server.wire = append(t.server.wire, b[:n]...)
	return n, err
}

// Reply sends tokens as one message. If it fails, the client's side of the test shows it.
func Reply(client *tdslogin.Accepted, tokens ...[]byte) {
	_ = tdslogin.WriteMessage(client.Conn, tdslogin.TypeReply, slices.Concat(tokens...))
}

// Welcome accepts a login.
func Welcome(client *tdslogin.Accepted) { Reply(client, TokenAck(client), Acceptance()) }

// TokenAck returns what acknowledges a client's access token, if it sent one.
func TokenAck(client *tdslogin.Accepted) []byte {
	if client.Login.FedAuth == nil {
		return nil
	}
	return tds.AppendFeatureExtAck(nil, []tds.Feature{{ID: tdslogin.FeatureFedAuth}})
}

// Acceptance returns the tokens that end a successful login.
func Acceptance() []byte {
	b := tds.AppendLoginAck(nil, tds.LoginAck{Interface: 1, TDSVersion: tdslogin.Version74, Program: "logintest", Version: [4]byte{16}})
	return tds.AppendDone(b, tds.Done{Token: tds.TokenDone})
}

// Refuse turns a login down as SQL Server does a wrong password.
func Refuse(client *tdslogin.Accepted) {
	b := tds.AppendMessage(nil, tds.TokenError, tds.Message{Number: 18456, Class: 14, State: 1, Text: "Login failed."})
	Reply(client, tds.AppendDone(b, tds.Done{Token: tds.TokenDone, Status: tds.DoneError}))
}
