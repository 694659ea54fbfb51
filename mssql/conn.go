package mssql

import (
	"context"
	"database/sql/driver"
	"fmt"
	"time"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/mssql/tdstype"
	"github.com/millrace/millrace/internal/netio"
	"github.com/millrace/millrace/mssql/internal/msconnect"
	"github.com/millrace/millrace/mssql/msdsn"
)

const (
	// keptScratch is the most that each of an idle connection's buffers holds on to.
	keptScratch = 12 << 10
	// A connection that was in use within probeAfter is lent again unchecked,
	// which spares a busy pool a system call.
	probeAfter = time.Millisecond
)

// Conn is one session with the server. database/sql manages it; a program
// reaches it through [database/sql.Conn.Raw], for [Conn.CreateBulk]. It is not
// safe for concurrent use.
type Conn struct {
	connector *Connector
	config    *msdsn.Config
	logPrefix string

	wire  wire
	probe *netio.Probe
	in    *tds.Reader
	out   *tds.Writer
	reply reply

	// busy is the error that a statement would meet now, if rows or a bulk copy are
	// open, or a request has not reached its end.
	busy     error
	sending  func() error // waits for a request that another goroutine is writing
	copying  string       // the latest CopyIn statement
	broken   bool
	lastUsed time.Duration // since epoch
	expiry   time.Time     // of the login's access token, if that is known

	misreadsLoads bool // the server does, in this session, since one failed

	collation, loginCollation tdstype.Collation

	transaction  uint64       // the server's descriptor of the open transaction
	tx           *transaction // set from BeginTx until Commit or Rollback
	reset        bool         // the next request resets the session
	implicit     bool         // the caller has set IMPLICIT_TRANSACTIONS
	isolationSet bool         // which a reset does not undo

	changed int64 // rows, by the last request
	counted bool  // which gave a count of them

	declarations []byte      // of the request being written
	returned     frame.Frame // the output parameter being read
}

var (
	_ driver.ConnBeginTx        = (*Conn)(nil)
	_ driver.ConnPrepareContext = (*Conn)(nil)
	_ driver.ExecerContext      = (*Conn)(nil)
	_ driver.NamedValueChecker  = (*Conn)(nil)
	_ driver.Pinger             = (*Conn)(nil)
	_ driver.QueryerContext     = (*Conn)(nil)
	_ driver.SessionResetter    = (*Conn)(nil)
	_ driver.Validator          = (*Conn)(nil)
)

// epoch lets the time be read from the monotonic clock alone.
var epoch = time.Now()

func newConn(connector *Connector, s *msconnect.Session) *Conn {
	config := &connector.config
	c := &Conn{
		connector: connector, config: config, probe: netio.NewProbe(s.Socket),
		collation: s.Collation, loginCollation: s.Collation, expiry: s.Expiry,
	}
	c.wire.init(s.Conn, s.Socket, connector.bounds)
	c.in, c.out = tds.NewReader(&c.wire), tds.NewWriter(s.Conn, s.PacketSize)
	c.in.Limits = tds.Limits{ValueSize: s.Limits.ValueSize, RowSize: s.Limits.RowSize, Columns: s.Limits.Columns}
	c.in.Location = config.Encoding.Timezone
	if c.logs(msdsn.LogSessionIDs) {
		var activity UniqueIdentifier
		copy(activity[:], config.ActivityID)
		c.logPrefix = fmt.Sprintf("aid:%v cid:%v - ", activity.swapped(), UniqueIdentifier(s.ConnectionID).swapped())
	}
	return c
}

// Close closes the connection. The server rolls back what is not committed.
func (c *Conn) Close() error {
	if c.busy == nil && c.broken {
		c.wire.socket.Close() // perhaps again
		return nil
	}
	return c.wire.conn.Close()
}

// IsValid reports whether the connection may go back to the pool. One in which a
// BEGIN TRANSACTION has no end may not: it would hold its locks there.
func (c *Conn) IsValid() bool {
	if c.busy == errBulkOpen && c.copying != "" {
		c.connector.strandedCopies.Store(c.copying, true)
	}
	return c.busy == nil && !c.broken && c.transaction == 0
}

// ResetSession has the server start the next request from a fresh session:
// without temporary tables or SET options, and in the login's database.
func (c *Conn) ResetSession(ctx context.Context) error {
	expired := !c.expiry.IsZero() && time.Now().After(c.expiry)
	if expired || c.misreadsLoads || !c.IsValid() || time.Since(epoch)-c.lastUsed > probeAfter && !c.probe.Quiet() {
		return driver.ErrBadConn
	}
	c.reset, c.implicit, c.collation = true, false, c.loginCollation
	if err := c.initSession(ctx); err != nil || c.broken {
		c.logf(ctx, msdsn.LogErrors, "discarding a connection that could not be reset: %v", err)
		c.broken = true
		return driver.ErrBadConn
	}
	return nil
}

func (c *Conn) initSession(ctx context.Context) error {
	if c.isolationSet {
		if err := c.run(ctx, "SET TRANSACTION ISOLATION LEVEL READ COMMITTED"); err != nil {
			return err
		}
	}
	if init := c.connector.SessionInitSQL; init != "" {
		if err := c.run(ctx, init); err != nil {
			return err
		}
	}
	c.isolationSet = false
	return nil
}

// ChangedRows is the sum of the row counts in the last reply, but for those of a SELECT.
// It is unknown if there were none, as under NOCOUNT.
func (c *Conn) ChangedRows() (rows int64, known bool) { return c.changed, c.counted }

// Ping runs a trivial query.
func (c *Conn) Ping(ctx context.Context) error {
	err := c.run(ctx, "select 1;")
	if err != nil && c.busy == nil && c.broken && ctx.Err() == nil {
		return c.retryable(ctx, err)
	}
	return err
}

// run runs a statement of the driver's own.
func (c *Conn) run(ctx context.Context, query string) error {
	if err := c.start(ctx, &request{text: query}); err != nil {
		return err
	}
	return c.finish()
}

// finish reads the reply to its end, and returns its outcome.
func (c *Conn) finish() error {
	err := c.reply.finish()
	c.release()
	return err
}

// ready returns the reason why no request can be sent now, if there is one.
func (c *Conn) ready(ctx context.Context) error {
	switch {
	case c.busy != nil:
		return c.busy
	case c.broken:
		return driver.ErrBadConn
	case c.tx != nil && (c.transaction == 0 || c.tx.undone):
		return errTransactionGone
	}
	return ctx.Err()
}

// beginRequest starts a message, to which the caller appends. Until send, it
// can be dropped without effect.
func (c *Conn) beginRequest(ctx context.Context, t tds.PacketType, subscription *tds.Subscription) {
	c.reply.conn, c.reply.ctx, c.reply.ended = c, ctx, false // release has cleared the rest
	c.busy, c.changed, c.counted = errPanicked, 0, false
	var status tds.Status
	if c.reset {
		status = tds.StatusReset
	}
	c.out.Begin(t, status)
	c.out.Buf = tds.AppendHeaders(c.out.Buf, tds.Headers{Transaction: c.transaction, Subscription: subscription})
}

// send sends the request. The caller then reads c.reply to its end, and calls release.
func (c *Conn) send(ctx context.Context) error {
	c.wire.call.Watch(ctx)
	err := c.out.End()
	if err == nil {
		c.reply.resetting, c.reset = c.reset, false
		return nil
	}
	if err = c.sendFailed(ctx, err); ctx.Err() == nil && c.out.Sent() == 0 {
		return c.retryable(ctx, err)
	}
	return err
}

// sendFailed gives up the connection after a failed write.
func (c *Conn) sendFailed(ctx context.Context, err error) error {
	c.logf(ctx, msdsn.LogErrors, "discarding the connection: %v", err)
	c.broken = true
	c.endExchange()
	c.release()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("mssql: sending a request: %w", err)
}

// retryable lets database/sql try again on another connection.
func (c *Conn) retryable(ctx context.Context, err error) error {
	if c.config.DisableRetry {
		return err
	}
	c.logf(ctx, msdsn.LogRetries, "%v", err)
	return RetryableError{err}
}

// endExchange follows the last byte of a reply.
func (c *Conn) endExchange() {
	c.awaitSent()
	if open := c.wire.end(); !open || c.in.Buffered() > 0 {
		c.broken = true
	}
	if c.broken {
		c.wire.socket.Close() // at once, so that the server stops and frees its locks
	}
	c.in.Release()
	c.lastUsed = time.Since(epoch)
}

// release lets go of the caller's values, and of memory that one large request needed.
func (c *Conn) release() {
	outputs := c.reply.outputs
	clear(outputs)
	c.reply, c.busy = reply{ended: true, outputs: outputs[:0]}, nil
	if cap(c.out.Buf) > keptScratch {
		c.out.Buf = nil
	}
	if cap(c.declarations) > keptScratch {
		c.declarations, c.reply.outputs = nil, nil
	}
}
