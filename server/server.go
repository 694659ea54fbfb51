package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/frame"
)

// ErrClosed is what the Serve methods return after Shutdown or Close.
var ErrClosed = errors.New("server: closed")

// A Server serves one Handler on any number of listeners. Handler and Password
// are required. No field may change once it serves.
type Server struct {
	Handler Handler
	// Password returns a user's password, and false for a user that may not log in.
	// MySQL's logins prove that the client knows it, so a hash will not do.
	Password func(user string) (password string, ok bool)

	// Open is called when a user's password has been accepted. Its error, as for an
	// unknown database, refuses the login. Release is called at the end of each
	// session that was opened. A reset of a connection calls Release and then Open.
	Open    func(ctx context.Context, s *Session) error
	Release func(s *Session)

	// Describe returns the columns that a request would give, or none, without running
	// it. It is asked when a MySQL statement is prepared, where a few clients, such as
	// sysbench, need the answer, and under SET FMTONLY ON. TDS clients start a bulk load
	// by asking for a table's columns, which comes here as "SELECT * FROM " and its name.
	Describe func(ctx context.Context, req *Request) ([]frame.Field, error)

	// Verbatim suits a proxy, or an engine that parses SQL. The server no longer answers the
	// statements that clients send on connecting, nor reads BEGIN, COMMIT, ROLLBACK,
	// USE and CALL: they all reach the handler as Statements. See [Reply.SetTransaction].
	Verbatim bool

	// TLS holds the server's certificate. With nil, nothing is encrypted, but that TDS
	// clients on other hosts are offered a self-signed one, unless Encryption is EncryptOptional.
	TLS *tls.Config
	// Encryption is the least that a client must encrypt: by default all, if there is TLS.
	Encryption Encryption
	// NativePassword makes the MySQL greeting ask for mysql_native_password in place of
	// caching_sha2_password. A client may answer with either.
	NativePassword bool

	Limits Limits
	// Log gets panics, as errors, and refused clients, as warnings. With nil, panics
	// go to [slog.Default] and nothing else is logged.
	Log *slog.Logger

	start   sync.Once
	limits  Limits          // with defaults
	ctx     context.Context // ends on Close
	cancel  context.CancelFunc
	closing atomic.Bool

	mu        sync.Mutex
	listeners map[*net.Listener]struct{}
	conns     map[uint32]*conn
	lastID    uint32
	drained   chan struct{} // closed when the server is closing and has no connections
}

// Limits bound what one client can take from the others. A zero field means its default.
// Before login, a message holds 128 KiB at most.
type Limits struct {
	// Connections is the most that are open at once, logged in or not: 10,000.
	Connections int
	// RequestSize is the most bytes in a request, or in one row of a bulk load: 64 MiB.
	// It also bounds the sum of a connection's prepared statements and the parameters
	// sent ahead for them. More than 1 GiB counts as 1 GiB.
	RequestSize int
	// Statements is the most prepared statements on a connection: 16,384.
	Statements int
	// LoginTimeout is the time from connecting to being logged in: 10 seconds.
	LoginTimeout time.Duration
	// ReadTimeout is the time for the rest of a request once it has begun, and the
	// longest pause in a bulk load: one minute.
	ReadTimeout time.Duration
	// WriteTimeout is the time for a client to read the next MiB of a reply: one minute.
	WriteTimeout time.Duration
	// IdleTimeout is the time between requests: 8 hours.
	IdleTimeout time.Duration
}

const maxLoginSize = 128 << 10

func (s *Server) init() {
	s.start.Do(func() {
		l := s.Limits
		s.limits = Limits{
			Connections:  cmp.Or(l.Connections, 10_000),
			RequestSize:  min(cmp.Or(l.RequestSize, 64<<20), 1<<30),
			Statements:   cmp.Or(l.Statements, 16_384),
			LoginTimeout: cmp.Or(l.LoginTimeout, 10*time.Second),
			ReadTimeout:  cmp.Or(l.ReadTimeout, time.Minute),
			WriteTimeout: cmp.Or(l.WriteTimeout, time.Minute),
			IdleTimeout:  cmp.Or(l.IdleTimeout, 8*time.Hour),
		}
		s.ctx, s.cancel = context.WithCancel(context.Background())
		s.listeners, s.conns = map[*net.Listener]struct{}{}, map[uint32]*conn{}
		s.drained = make(chan struct{})
	})
}

// ServeMySQL serves the MySQL protocol on l. It closes l, and always returns an error.
func (s *Server) ServeMySQL(l net.Listener) error { return s.serve(l, MySQL) }

// ServeTDS serves SQL Server's protocol on l. It closes l, and always returns an error.
func (s *Server) ServeTDS(l net.Listener) error { return s.serve(l, TDS) }

func (s *Server) serve(l net.Listener, protocol Protocol) error {
	defer l.Close()
	switch s.init(); {
	case s.Handler == nil || s.Password == nil:
		return errors.New("server: a Server needs a Handler and a Password function")
	case s.Encryption > EncryptOptional && s.TLS == nil:
		return errors.New("server: Encryption is required, but TLS is nil")
	}
	s.mu.Lock()
	s.listeners[&l] = struct{}{}
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.listeners, &l)
	}()
	for !s.closing.Load() {
		socket, err := l.Accept()
		var passing interface{ Temporary() bool }
		switch {
		case err == nil:
			s.admit(socket, protocol)
		case s.closing.Load():
		case errors.As(err, &passing) && passing.Temporary(): // out of file descriptors
			s.warn("accepting a connection failed", l.Addr(), err)
			time.Sleep(20 * time.Millisecond)
		default:
			return err
		}
	}
	return ErrClosed
}

var errTooManyConnections = &Error{Number: 1040, SQLState: "08004", Message: "Too many connections"}

func (s *Server) admit(socket net.Conn, protocol Protocol) {
	s.mu.Lock()
	full := len(s.conns) >= s.limits.Connections
	if !full && !s.closing.Load() {
		for s.lastID++; s.lastID == 0 || s.conns[s.lastID] != nil; {
			s.lastID++
		}
		c := newConn(s, socket, s.lastID, protocol)
		s.conns[s.lastID] = c
		s.mu.Unlock()
		go c.serve()
		return
	}
	s.mu.Unlock()
	if full {
		s.warn("a client was refused", socket.RemoteAddr(), errTooManyConnections)
		if protocol == MySQL { // in TDS the client speaks first
			go turnAway(socket, errTooManyConnections)
			return
		}
	}
	_ = socket.Close()
}

func (s *Server) forget(id uint32) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if delete(s.conns, id); len(s.conns) == 0 && s.closing.Load() {
		close(s.drained)
	}
}

// Shutdown stops accepting clients, and closes each connection once it is between
// requests and outside a transaction. If ctx ends first, it cancels the handlers,
// closes every connection and returns ctx's error without waiting any longer.
func (s *Server) Shutdown(ctx context.Context) error {
	s.stop((*conn).closeIfIdle)
	select {
	case <-s.drained:
		s.cancel()
		return nil
	case <-ctx.Done():
		s.abort()
		return ctx.Err()
	}
}

// Close closes the listeners and connections, cancels the handlers, and waits for
// them to return. Open transactions are rolled back.
func (s *Server) Close() error {
	s.abort()
	<-s.drained
	return nil
}

func (s *Server) abort() {
	s.stop((*conn).close)
	s.cancel()
}

func (s *Server) stop(each func(*conn)) {
	s.init()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closing.Swap(true) && len(s.conns) == 0 {
		close(s.drained)
	}
	for l := range s.listeners {
		_ = (*l).Close()
	}
	for _, c := range s.conns {
		each(c)
	}
}

func (s *Server) warn(what string, addr net.Addr, err error) {
	if s.Log != nil {
		s.Log.Warn(what, "address", addr, "error", err)
	}
}
