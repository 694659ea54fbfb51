package mysql

import (
	"context"
	"net"
	"time"

	"github.com/millrace/millrace/internal/netio"
)

// A socket is a network connection with the configured timeouts.
type socket struct {
	raw  net.Conn // closing it interrupts anything, TLS included
	conn net.Conn // raw, or TLS over it

	readTimeout, writeTimeout time.Duration
	sent                      bool // some of the current command has left
}

func (s *socket) Read(p []byte) (int, error) {
	if s.readTimeout > 0 {
		if err := s.conn.SetReadDeadline(time.Now().Add(s.readTimeout)); err != nil {
			return 0, err
		}
	}
	return s.conn.Read(p)
}

func (s *socket) Write(p []byte) (int, error) {
	if s.writeTimeout > 0 {
		if err := s.conn.SetWriteDeadline(time.Now().Add(s.writeTimeout)); err != nil {
			return 0, err
		}
	}
	n, err := s.conn.Write(p)
	s.sent = s.sent || n > 0
	return n, err
}

// dialNetwork is a variable so that tests can give other hosts' names to loopback.
var dialNetwork = new(net.Dialer).DialContext

func dial(ctx context.Context, cfg *Config) (net.Conn, error) {
	if cfg.DialFunc != nil {
		return cfg.DialFunc(ctx, cfg.Net, cfg.Addr)
	}
	if registered, ok := dialers.get(cfg.Net); ok {
		return registered(ctx, cfg.Addr)
	}
	if !isNetwork(cfg.Net) {
		// The name is not shown: in a DSN that lacks its @, it holds the password.
		return nil, dsnError("the network is not tcp, unix or one given to RegisterDialContext, as in user:password@tcp(host:3306)/database")
	}
	conn, err := dialNetwork(ctx, cfg.Net, cfg.Addr)
	return netio.Pace(conn), err
}

func isNetwork(name string) bool {
	return name == "tcp" || name == "tcp4" || name == "tcp6" || name == "unix"
}
