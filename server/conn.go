package server

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"io"
	"log/slog"
	"net"
	"runtime/debug"
	"sync"
	"time"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mssql/tds"
)

// watchDelay is how long a handler runs before a goroutine starts to listen for the
// client's cancellation. Most requests are over by then, and pay nothing for it.
const watchDelay = 10 * time.Millisecond

// keptMemory is the most that a connection's parameters hold on to between requests.
const keptMemory = 256 << 10

var (
	errPanic = errors.New("the server met an internal error, and closes this connection")
	errQuit  = errors.New("the connection is closed")
)

// A conn is the part of a connection that is the same in both protocols.
type conn struct {
	server *Server
	raw    net.Conn
	socket socket

	session       Session
	opened        bool   // Release is due
	loginDatabase string // what a reset goes back to
	isolation     sql.IsolationLevel
	nextIsolation sql.IsolationLevel // of the open or the next transaction only
	rolledBack    bool               // the server has ended a transaction so, in this request

	request   Request
	reply     Reply
	params    frame.Frame
	paramInfo []tds.Param
	recent    statementCache
	panicked  bool

	mu       sync.Mutex // guards the rest, which other goroutines use too
	user     string     // once logged in
	loggedIn bool
	idle     bool // nothing is lost by closing
	closed   bool
	ctx      context.Context // serves request after request, until it is cancelled
	cancel   context.CancelFunc
	running  bool
	calls    uint64
	timer    *time.Timer
	armedAt  uint64 // the call that timer was set in, or 0 if it is not set
	watching bool
	watched  sync.WaitGroup
}

func newConn(s *Server, raw net.Conn, id uint32, protocol Protocol) *conn {
	c := &conn{server: s, raw: raw, socket: socket{Conn: raw, limits: &s.limits}, idle: true}
	c.session = Session{ID: id, Protocol: protocol, RemoteAddr: raw.RemoteAddr()}
	c.ctx, c.cancel = context.WithCancel(s.ctx)
	return c
}

// A dialect is one protocol's side of a connection.
type dialect interface {
	login() error
	// serveRequest reads and answers one request. An error ends the connection.
	serveRequest() error
}

func (c *conn) serve() {
	defer c.server.forget(c.session.ID)
	defer c.cleanUp()
	defer c.confinePanic(nil)
	var d dialect
	if c.session.Protocol == MySQL {
		d = newMySQLConn(c)
	} else {
		d = newTDSConn(c)
	}
	_ = c.raw.SetDeadline(time.Now().Add(c.server.limits.LoginTimeout))
	err := d.login()
	for err == nil && !c.panicked && c.rest() {
		err = d.serveRequest()
	}
	if err != nil && err != io.EOF && err != errQuit && !errors.Is(err, net.ErrClosed) {
		c.server.warn("a connection was dropped", c.session.RemoteAddr, err)
	}
}

func (c *conn) cleanUp() {
	defer c.confinePanic(nil)
	c.close()
	c.endCall()
	if c.timer != nil {
		c.timer.Stop()
	}
	c.cancel()
	c.endSession()
}

// confinePanic is deferred. It logs a panic and stores errPanic in err, if given.
func (c *conn) confinePanic(err *error) {
	p := recover()
	if p == nil {
		return
	}
	cmp.Or(c.server.Log, slog.Default()).Error("panic while serving a connection",
		"address", c.session.RemoteAddr, "panic", p, "stack", string(debug.Stack()))
	if c.panicked = true; err != nil {
		*err = errPanic
	}
}

// rest marks the time between requests, and reports whether to wait for another.
func (c *conn) rest() bool {
	if c.params.Footprint() > keptMemory {
		c.params = frame.Frame{}
	}
	for i := range c.reply.outputs {
		if out := &c.reply.outputs[i]; out.isLarge() {
			*out = output{}
		}
	}
	c.request = Request{}
	c.socket.phase = awaiting
	c.mu.Lock()
	defer c.mu.Unlock()
	c.idle = !c.session.InTransaction()
	return !c.closed && (!c.idle || !c.server.closing.Load())
}

// wake marks the start of a request, which must not run if the connection was
// closed meanwhile: the client could not learn its outcome.
func (c *conn) wake() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.idle = false; c.closed {
		return errQuit
	}
	if c.ctx.Err() != nil {
		c.ctx, c.cancel = context.WithCancel(c.server.ctx)
	}
	return nil
}

func (c *conn) closeIfIdle() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.idle {
		c.closed = true
		_ = c.raw.Close()
	}
}

func (c *conn) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	_ = c.raw.Close()
}

func (c *conn) beginCall() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running = true
	if c.calls++; c.armedAt != 0 || c.socket.phase == loading {
		return
	}
	if c.armedAt = c.calls; c.timer == nil {
		c.timer = time.AfterFunc(watchDelay, c.watch)
	} else {
		c.timer.Reset(watchDelay)
	}
}

// watch runs on the timer's goroutine. If one call has lasted since the timer was
// set, it listens to the client until that call ends.
func (c *conn) watch() {
	c.mu.Lock()
	if !c.running || c.socket.phase == loading { // a load reads for itself
		c.armedAt = 0
		c.mu.Unlock()
		return
	}
	if c.armedAt != c.calls {
		c.armedAt = c.calls
		c.timer.Reset(watchDelay)
		c.mu.Unlock()
		return
	}
	c.armedAt, c.watching = 0, true
	c.socket.setReadDeadline(time.Time{})
	c.watched.Add(1)
	defer c.watched.Done()
	cancel := c.cancel
	c.mu.Unlock()
	if c.socket.listen(c.session.Protocol) {
		cancel()
	}
}

func (c *conn) endCall() {
	c.mu.Lock()
	watching := c.watching
	c.running, c.watching = false, false
	c.mu.Unlock()
	if watching {
		_ = c.socket.SetReadDeadline(time.Unix(1, 0))
		c.watched.Wait()
	}
}
