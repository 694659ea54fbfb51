package mysqltest

import (
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/millrace/millrace/internal/testkit"
)

// A Door is another address of a server, at which a test can make it seem to be down.
type Door struct {
	Addr string
	// While IsShut, new connections are hung up on; while IsSilent, they are never answered.
	IsShut, IsSilent atomic.Bool
	Knocks           atomic.Int32 // counts the connections

	clients sync.Map
}

// Door opens one on loopback, until the test ends.
func (s *Server) Door(t testing.TB) *Door {
	l := testkit.Must(net.Listen("tcp", "127.0.0.1:0"))
	d := &Door{Addr: l.Addr().String()}
	t.Cleanup(func() { l.Close(); d.Crash() })
	go func() {
		for client, err := l.Accept(); err == nil; client, err = l.Accept() {
			d.Knocks.Add(1)
			d.clients.Store(client, nil)
			go d.serve(client, s.Addr)
		}
	}()
	return d
}

func (d *Door) serve(client net.Conn, addr string) {
	defer client.Close()
	if d.IsSilent.Load() {
		_, _ = io.Copy(io.Discard, client)
		return
	} else if d.IsShut.Load() {
		return
	}
	server, err := net.Dial("tcp", addr)
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, client)
	}()
	_, _ = io.Copy(client, server)
}

// Crash shuts the door, and drops the connections that came through it.
func (d *Door) Crash() {
	d.IsShut.Store(true)
	for client := range d.clients.Range {
		client.(net.Conn).Close()
	}
}

// WithHosts puts a list of addresses in the place of the server's own in one of its DSNs.
func (s *Server) WithHosts(dsn string, addrs ...string) string {
	return strings.Replace(dsn, "("+s.Addr+")", "("+strings.Join(addrs, ",")+")", 1)
}
