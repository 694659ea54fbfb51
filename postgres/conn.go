package postgres

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/millrace/millrace/internal/driverkit"
	"github.com/millrace/millrace/internal/netio"
)

const (
	// partingTimeout is how long a closing connection waits to say so.
	partingTimeout = 100 * time.Millisecond
	// idleOut is the most memory for requests that an idle connection keeps.
	idleOut = 4 << 10
)

var (
	errBusy     = errors.New("postgres: the connection has rows open: close them first, or use another connection")
	errBulkOpen = errors.New("postgres: the connection is in the middle of a bulk write: give its source, or this statement, another connection")
	errClosed   = errors.New("postgres: the connection is closed")
)

// A conn is one session. Only interrupt, and the listener of a bulk write, may run beside its other methods.
type conn struct {
	cfg    *Config
	pool   *connector
	login  *pgconn.PgConn // for cancelling, and to show the program's handlers; it reads nothing more
	socket net.Conn
	raw    net.Conn // beneath any TLS. Closing it interrupts anything
	in     netio.Buffer
	out    []byte

	watcher   *netio.Watcher
	probe     *netio.Probe
	isDirect  bool        // no pooler stands before the server
	busy      atomic.Bool // a call is in progress
	unsettled atomic.Bool // a cancel request may still be on its way
	listener  chan error  // of a bulk write, while one reads the replies

	ctx     context.Context // of the call in progress, or nil
	lost    error           // why the connection is closed, if it is
	hasSent bool            // some of the call has left
	reply   reply
	tally   tally
	rows    *rows // open, and so barring other statements

	status      byte
	transaction transaction
	styles      styles
	cache       statementCache
	arguments   arguments
}

var _ interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
	driver.NamedValueChecker
	driver.Pinger
	driver.SessionResetter
	driver.Validator
} = (*conn)(nil)

// start begins a call, which conclude must end.
func (c *conn) start(ctx context.Context) error {
	switch {
	case c.rows != nil:
		return errBusy
	case c.lost != nil:
		return driver.ErrBadConn
	case c.ctx != nil:
		return errBulkOpen
	case ctx.Err() != nil:
		return ctx.Err()
	}
	c.ctx, c.hasSent = ctx, false
	c.busy.Store(true)
	c.watcher.Watch(ctx)
	return nil
}

// conclude ends a call whose work ended in err, and leaves the connection idle or closed.
// It returns the error that tells what became of the statement.
func (c *conn) conclude(err error) error {
	r, cause := &c.reply, c.ctx.Err()
	c.busy.Store(false)
	wasInterrupted := c.watcher.Stop()
	if cause != nil && err != nil && (r.isDue || codeOf(err) == queryCanceled) {
		err = cause
	}
	switch {
	case r.isDue:
		if err != nil && err != driver.ErrBadConn && c.mayHaveCommitted() {
			err = fmt.Errorf("postgres: %w", driverkit.CommitUnknown(err))
		}
		c.close(cause)
	case wasInterrupted && (c.unsettled.Load() || !c.isDirect || c.status != idle):
		c.close(cause) // so that no cancel can hit a later statement, nor a transaction go on without this one
	}
	c.ctx, c.reply = nil, reply{}
	if c.in.Shrink(); cap(c.out) > idleOut {
		c.out = nil
	}
	c.out = c.out[:0]
	return err
}

// mayHaveCommitted reports whether a statement that got no answer may have stored something.
func (c *conn) mayHaveCommitted() bool {
	switch r := &c.reply; {
	case r.refusal != nil && r.refusal.SeverityUnlocalized == "ERROR" && !r.isScript:
		return false
	case r.commits || r.inFlight || r.query == "":
		return r.commits
	case r.statusBefore == idle:
		return !onlyReads(c.syntax(), r.query)
	default:
		return commits(c.syntax(), r.query)
	}
}

func (c *conn) call(ctx context.Context, work func() error) error {
	if err := c.start(ctx); err != nil {
		return err
	}
	return c.conclude(work())
}

// close closes the socket without a word, and records the first reason for that.
func (c *conn) close(reason error) {
	if c.lost == nil {
		c.lost = cmp.Or(reason, errClosed)
		c.raw.Close()
	}
}

// add appends a message to the request.
func (c *conn) add(message pgproto3.FrontendMessage) (err error) {
	out, err := message.Encode(c.out)
	if err != nil {
		c.out = c.out[:0]
		return fmt.Errorf("postgres: the statement cannot be sent: %w", err)
	}
	c.out = out
	return nil
}

// send sends the request, and awaits its reply as r describes.
func (c *conn) send(r reply) error {
	if err := c.ctx.Err(); err != nil || c.lost != nil {
		c.out = c.out[:0]
		return cmp.Or(err, c.lost)
	}
	r.isDue, r.statusBefore = true, c.status
	c.reply = r
	return c.flush()
}

// flush returns driver.ErrBadConn, which invites a retry, only if none of the call has left.
func (c *conn) flush() error {
	n, err := c.socket.Write(c.out)
	c.out, c.hasSent = c.out[:0], c.hasSent || n > 0
	switch {
	case err == nil:
		return nil
	case !c.hasSent:
		return driver.ErrBadConn
	}
	return broken(err)
}

// Close implements [driver.Conn].
func (c *conn) Close() error {
	if c.lost == nil && c.ctx == nil && c.socket.SetWriteDeadline(time.Now().Add(partingTimeout)) == nil {
		_, _ = c.socket.Write([]byte{'X', 0, 0, 0, 4}) // a courtesy, which keeps the server's log quiet
	}
	c.close(nil)
	if _ = c.stopListening(); c.ctx != nil {
		_ = c.conclude(nil)
	}
	return nil
}

// IsValid implements [driver.Validator]. A transaction that a statement left open
// ends with its connection, and does not take in the next user's writes.
func (c *conn) IsValid() bool {
	return c.lost == nil && c.ctx == nil && c.rows == nil && c.status == idle
}

// InTransaction reports whether a transaction is open. Reach it through [sql.Conn.Raw].
func (c *conn) InTransaction() bool { return c.status != idle }

// Ping implements [driver.Pinger].
func (c *conn) Ping(ctx context.Context) error {
	return c.call(ctx, func() error { return c.exec("-- ping") })
}

// ResetSession implements [driver.SessionResetter]. What has come while the connection
// was idle is a notification, or the server's last words.
func (c *conn) ResetSession(ctx context.Context) error {
	if !c.IsValid() || (c.in.Len() > 0 || !c.probe.Quiet()) && c.Ping(ctx) != nil {
		return driver.ErrBadConn
	}
	return nil
}
