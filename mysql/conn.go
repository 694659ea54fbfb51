package mysql

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/internal/mysql/mysqlrow"
	"github.com/millrace/millrace/internal/mysql/mysqlwire"
	"github.com/millrace/millrace/internal/netio"
)

const (
	// maxControlPacket bounds every packet that is not a row.
	maxControlPacket = 1 << 20
	// partingTimeout is how long a dying connection waits for the server's reason.
	partingTimeout = 100 * time.Millisecond
)

// A conn is one session on the server. Only interrupt may run beside its other methods.
type conn struct {
	cfg       *Config
	socket    socket
	stream    mysqlwire.Stream
	watcher   *netio.Watcher
	probe     *netio.Probe
	caps      mysqlwire.Capabilities
	vintage   vintage
	maxPacket int

	pool      *connector
	cleared   clearance
	tenure    tenure
	id        uint32
	identity  string
	killAt    string      // the identity, if a cancelled statement is to be killed
	unstopped atomic.Bool // and that failed, or is still under way

	ctx   context.Context // of the call in progress, or nil
	lost  error           // why the connection is closed, if it is
	reply reply
	rows  *rows // open, and so barring other statements

	inFlight bool // another goroutine is writing

	status      mysqlwire.Status
	tally       tally
	transaction transaction
	zone        zone
	quoting     quoting
	tracking    tracking
	utf8        bool // is the character set of what we send
	used        bool // a statement has run since the session was set up
	moved       bool // and may have changed the default database
	resets      int  // each ends all prepared statements
	calls       int
	bulkWrites  int // that have yet to put the session back as it was

	roundsFloats bool                       // in text
	ownTables    bool                       // names may stand for other tables than in the pool's other sessions
	placeholders map[string][]mysqlrow.Type // by query

	cache     statementCache
	textShape *shape // of the last text result
	decoder   decoder
}

// start begins a call, which finish must end.
func (c *conn) start(ctx context.Context) error {
	c.tenure.claim()
	switch {
	case c.rows != nil:
		return ErrBusyBuffer
	case c.transaction.aborted != nil:
		return c.transaction.aborted
	case c.lost != nil:
		return driver.ErrBadConn
	case c.ctx != nil:
		return errBulkOpen
	case ctx.Err() != nil:
		return ctx.Err()
	}
	if err := c.checkHost(ctx); err != nil {
		return err
	}
	c.ctx = ctx
	c.calls++
	c.watcher.Watch(ctx)
	return nil
}

// finish ends the call, if there is one, and leaves the connection idle or closed.
func (c *conn) finish() {
	if c.ctx == nil {
		return
	}
	if c.tenure.crowded.Load() {
		c.tenure.crowded.Store(false)
		c.cache.shrink()
	}
	c.cache.trim()
	c.closeStatements()
	if c.watcher.Stop() {
		c.close(c.ctx.Err())
	}
	c.ctx, c.reply = nil, reply{}
	c.stream.Shrink()
	if c.textShape.size() > idleShape {
		c.textShape = nil
	}
	if c.decoder.shape.size() > idleShape {
		c.decoder = decoder{}
	}
}

func (c *conn) call(ctx context.Context, work func() error) error {
	if err := c.start(ctx); err != nil {
		return err
	}
	defer c.finish()
	return work()
}

// close closes the socket without a word, and records the first reason for that.
func (c *conn) close(reason error) {
	if c.lost == nil {
		c.lost = reason
		c.socket.raw.Close()
		cachers.Delete(c)
	}
	c.reply.inRows = false
	c.status &^= mysqlwire.StatusMoreResults
}

// hangUp closes the connection because of err, and returns the error for the caller:
// err, unless that is only the echo of a cancellation.
func (c *conn) hangUp(err error) error {
	if c.ctx != nil && c.ctx.Err() != nil {
		err = c.ctx.Err()
	}
	c.close(err)
	return err
}

// fail is hangUp for an error from the socket or the codec.
func (c *conn) fail(err error) error {
	switch {
	case err == mysqlwire.ErrTooLarge && c.reply.inRows:
		err = fmt.Errorf("mysql: a row is larger than the limit of %d bytes: raise maxRowSize in the DSN", c.stream.Limit)
	case err == mysqlwire.ErrTooLarge:
		err = malformed("a message that is not a row claims to be over 1 MiB")
	case err == io.EOF || err == io.ErrUnexpectedEOF:
		err = fmt.Errorf("mysql: %w: the server hung up before it had answered in full", ErrInvalidConn)
	case errors.Is(err, mysqlwire.ErrMalformed) || errors.Is(err, mysqlwire.ErrSequence) || err == mysqlwire.ErrOldProtocol:
		err = publicError(err)
	default:
		if errors.Is(err, os.ErrDeadlineExceeded) && c.ctx != nil { // readTimeout gives up on the statement as a context does
			c.interrupt()
		}
		err = fmt.Errorf("mysql: %w: %w", ErrInvalidConn, err)
	}
	return c.hangUp(err)
}

// read returns the next payload, which is never empty.
func (c *conn) read() ([]byte, error) {
	payload, err := c.stream.Read()
	if err != nil {
		return nil, c.fail(err)
	}
	if len(payload) == 0 {
		return nil, c.hangUp(malformed("the server sent an empty packet"))
	}
	return payload, nil
}

// begin returns a buffer for a command's payload.
func (c *conn) begin(command byte) []byte { return append(c.stream.Begin(), command) }

// command sends the first packet of an exchange. Each goes in a write of its own, as
// some proxies answer only the first command in one.
func (c *conn) command(payload []byte) error {
	if c.lost != nil {
		return driver.ErrBadConn
	}
	c.stream.Restart()
	c.socket.sent = false
	return c.send(payload)
}

// send sends a payload that was appended to the stream's buffer. It returns
// driver.ErrBadConn, which invites a retry, only if none of the command has left.
func (c *conn) send(payload []byte) error {
	if c.stream.Size(payload) > c.maxPacket {
		return ErrPktTooLarge
	}
	c.stream.End(payload)
	err := c.stream.Flush()
	switch {
	case err == nil:
		return nil
	case !c.socket.sent:
		c.cfg.Logger.Print("mysql: dropping a connection that cannot be written to: ", err)
		return c.hangUp(driver.ErrBadConn)
	}
	if parting := c.partingError(); parting != nil {
		return c.hangUp(parting)
	}
	return c.fail(err)
}

// partingError returns the error that a server sent before it hung up, if any. It
// leaves the connection fit only to be closed.
func (c *conn) partingError() error {
	defer time.AfterFunc(partingTimeout, func() { c.socket.raw.Close() }).Stop()
	c.stream.Limit = maxControlPacket
	payload, err := c.stream.Read()
	if err != nil || len(payload) == 0 || payload[0] != mysqlwire.MarkError {
		return nil
	}
	parting, err := mysqlwire.ParseError(payload)
	if err != nil {
		return nil
	}
	return (*MySQLError)(&parting)
}

// Close implements [driver.Conn].
func (c *conn) Close() error {
	c.tenure.claim()
	if c.lost == nil && c.ctx == nil {
		c.socket.writeTimeout = partingTimeout
		_ = c.command(c.begin(mysqlwire.ComQuit)) // a courtesy, which keeps the server's log quiet
	}
	c.close(ErrInvalidConn)
	c.finish()
	return nil
}

// IsValid implements [driver.Validator]. It is called as the connection goes back to its pool.
func (c *conn) IsValid() bool {
	c.tenure.claim()
	valid := c.isReusable()
	if valid && c.ctx == nil {
		c.tenure.park()
	}
	return valid
}

func (c *conn) isReusable() bool {
	return c.lost == nil && c.rows == nil && c.bulkWrites == 0 && !c.stream.HasUnread()
}

// WarningCount is the sum of the counts of warnings in the last statement's results, of
// which SHOW WARNINGS may list only the last one's. Reach it through [sql.Conn.Raw].
func (c *conn) WarningCount() int {
	c.tenure.claim()
	return c.tally.warnings
}

// ChangedRows is the sum of the rows that the last statement's results report as changed.
// It is unknown if each of them was a result set. Reach it through [sql.Conn.Raw].
func (c *conn) ChangedRows() (rows int64, known bool) {
	c.tenure.claim()
	return c.tally.changed, c.tally.counted
}

// InTransaction reports whether a transaction was begun, and is open. Reach it through [sql.Conn.Raw].
func (c *conn) InTransaction() bool {
	c.tenure.claim()
	return c.isOpen() && (!c.isManual() || c.transaction.manualByPipeline)
}

// Ping implements [driver.Pinger].
func (c *conn) Ping(ctx context.Context) error {
	return c.call(ctx, func() error { return c.simple(c.begin(mysqlwire.ComPing)) })
}

// ResetSession implements [driver.SessionResetter]. No statement of the next user's
// has been sent, so every failure is one that may be retried.
func (c *conn) ResetSession(ctx context.Context) error {
	if c.tenure.claim(); !c.isReusable() {
		return driver.ErrBadConn
	}
	var err error
	if c.cfg.CheckConnLiveness && !c.probe.Quiet() {
		if err = c.partingError(); err == nil {
			err = errors.New("the server has closed it")
		}
	} else if c.cfg.resetConnection && c.used {
		err = c.call(ctx, c.reset)
	} else if c.transaction.manualByText && !c.transaction.byText {
		err = c.call(ctx, c.forgetAutocommit)
	}
	if err == nil {
		err = c.checkServer(ctx)
	}
	if err != nil {
		c.cfg.Logger.Print("mysql: dropping an idle connection: ", err)
		c.close(ErrInvalidConn)
		return driver.ErrBadConn
	}
	return nil
}
