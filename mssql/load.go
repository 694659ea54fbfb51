package mssql

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/driverkit"
	"github.com/millrace/millrace/internal/mssql/tds"
)

// duplicateIgnored is the notice of rows skipped under IGNORE_DUP_KEY. Under SET
// NOCOUNT ON nothing else tells of them.
const duplicateIgnored = 3604

const (
	savepoint   = "millrace_write"
	tidyTimeout = 5 * time.Second
)

// A load is one bulk load: an INSERT BULK statement, and then a single message that
// holds every row, so that the server stores all of them or none. Rows of another
// layout take another such pair. Outside a transaction it opens one, so that an
// error means that nothing is stored.
type load struct {
	conn     *Conn
	table    []string
	everyRow bool // it is a failure if the server skips one

	layout         *layout // of the latest message
	open           bool    // the server awaits the rest of that
	rows, answered int64   // written so far, and in the messages that have ended
	stored         int64   // of the latter
	ownTransaction bool
	saved          bool // the caller's transaction has a savepoint from before the first row
	failed         bool // the server has refused a message
	tainted        bool // the transaction has rows that only its rollback undoes
}

// begin sees to it that the connection is in a transaction.
func (l *load) begin(ctx context.Context) error {
	c := l.conn
	if err := c.ready(ctx); err != nil {
		return err
	}
	if c.transaction != 0 {
		return nil
	}
	if l.answered > 0 {
		return errTransactionGone
	}
	err := c.manage(ctx, func(dst []byte) []byte { return tds.AppendBegin(dst, 0) })
	l.ownTransaction = err == nil
	return err
}

// save lets a failure be undone without the rest of the caller's transaction.
func (l *load) save(ctx context.Context) (err error) {
	if !l.ownTransaction && !l.saved {
		err = l.conn.run(ctx, "SAVE TRANSACTION "+savepoint)
		l.saved = err == nil
	}
	return err
}

// tidy runs a statement even if its context has ended, and reports whether it succeeded.
func (l *load) tidy(ctx context.Context, statement string) bool {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyTimeout)
	defer cancel()
	return l.conn.run(ctx, statement) == nil
}

func (l *load) start(ctx context.Context, layout *layout) error {
	c := l.conn
	if err := l.begin(ctx); err != nil {
		return err
	}
	if l.everyRow && l.layout == nil && !c.connector.isOurServer.Load() {
		// A server that only speaks the protocol may have no savepoints.
		if err := l.save(ctx); err != nil && (c.transaction == 0 || c.ready(ctx) != nil) {
			return err
		}
	}
	err := c.run(ctx, "INSERT BULK "+quoteTable(l.table)+" ("+strings.Join(layout.declarations, ", ")+")"+layout.options.clause())
	if err != nil {
		l.abort(ctx)
		return err
	}
	l.layout = layout
	l.beginMessage()
	l.open, c.busy = true, errBulkOpen
	return nil
}

func (l *load) beginMessage() {
	out := l.conn.out
	out.Begin(tds.PacketBulk, 0)
	out.Buf = tds.AppendBulkMetadata(out.Buf, l.layout.columns, quoteTable(l.table))
}

// write sends the rows of f, starting a message if need be. After an error the caller calls abort.
func (l *load) write(ctx context.Context, layout *layout, f *frame.Frame) error {
	c := l.conn
	if f.Len() == 0 || ctx.Err() != nil {
		return ctx.Err()
	}
	if l.open && layout != l.layout {
		if err := l.endMessage(ctx); err != nil {
			return err
		}
	}
	if !l.open {
		if err := l.start(ctx, layout); err != nil {
			return err
		}
	}
	c.wire.call.Watch(ctx)
	err := layout.encoder.WriteRows(c.out, f)
	refused, isRefusal := errors.AsType[*tds.ValueError](err)
	if open := c.wire.end(); !open || err != nil && !isRefusal {
		l.open = false
		return c.sendFailed(ctx, err)
	}
	if isRefusal {
		return l.rowError(refused.Row, refused.Column, fmt.Errorf("as %s: %w", refused.Type, refused.Err))
	}
	l.rows += int64(f.Len())
	return nil
}

// rowError is about a row of the frame that comes after those written.
func (l *load) rowError(row int, column string, err error) error {
	return &driverkit.RowError{Row: l.rows + int64(row) + 1, Column: column, Err: err}
}

// finish ends the load, and returns how many rows the server says it stored.
func (l *load) finish(ctx context.Context) (int64, error) {
	err := ctx.Err()
	if err == nil && l.open {
		err = l.endMessage(ctx)
	}
	if err == nil && l.ownTransaction {
		err = l.conn.commit(ctx, false)
	}
	if err != nil {
		l.abort(ctx)
		return 0, err
	}
	return l.stored, nil
}

func (l *load) endMessage(ctx context.Context) error {
	c, skipped := l.conn, false
	l.open, c.reply = false, reply{conn: c, ctx: ctx}
	c.reply.notice = func(e Error) { skipped = skipped || e.Number == duplicateIgnored }
	c.out.Buf = tds.AppendDone(c.out.Buf, tds.Done{Token: tds.TokenDone})
	c.wire.call.Watch(ctx)
	if err := c.out.End(); err != nil {
		return c.sendFailed(ctx, err)
	}
	c.wire.allowAttention()
	err, done := c.reply.finish(), c.reply.lastDone
	if c.release(); err != nil {
		l.failed = true
		return err
	}
	counted := done.Status&tds.DoneCount != 0 // not under SET NOCOUNT ON
	if counted {
		l.stored += int64(done.Count)
	} else if !skipped {
		l.stored += l.rows - l.answered
	}
	l.answered, l.tainted = l.rows, true
	switch {
	case !l.everyRow || l.stored >= l.rows:
		return nil
	case counted:
		return fmt.Errorf("mssql: the server kept %d of %d rows: %s may have an index with IGNORE_DUP_KEY", l.stored, l.rows, quoteTable(l.table))
	}
	return fmt.Errorf("mssql: the server skipped rows whose key was a duplicate, as an index with IGNORE_DUP_KEY does: leave them out of the rows for %s", quoteTable(l.table))
}

// abort undoes the load, and leaves the connection ready or broken.
func (l *load) abort(ctx context.Context) {
	if l.open {
		l.withdraw(ctx)
	}
	if l.failed {
		l.failed = false
		l.distrust(ctx)
	}
	if l.saved && l.conn.transaction != 0 {
		l.saved, l.tainted = false, !l.tidy(ctx, "ROLLBACK TRANSACTION "+savepoint)
	}
	if l.ownTransaction || l.tainted {
		l.ownTransaction, l.tainted = false, false
		_ = l.conn.rollback(ctx) // its failure discards the connection, which rolls back too
	}
}

// distrust follows a failed load. Babelfish keeps its rows, and misreads the session's next one.
func (l *load) distrust(ctx context.Context) {
	c := l.conn
	if c.connector.isOurServer.Load() {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyTimeout)
	defer cancel()
	found, _ := c.askPairs(ctx, "SELECT 'version', @@VERSION", 0, 1)
	if strings.Contains(found["version"], "Babelfish") {
		l.tainted, c.misreadsLoads = true, true
	}
}

func (l *load) withdraw(ctx context.Context) {
	c := l.conn
	rowsSent := c.out.Sent() > 0
	if !rowsSent {
		l.beginMessage() // the server insists on one
	}
	l.open, c.reply = false, reply{conn: c, ctx: ctx}
	c.wire.call.Watch(ctx)
	if err := c.out.WithdrawLoad(); err != nil {
		_ = c.sendFailed(ctx, err) // the caller has an error to report already
		return
	}
	// A server that ignores the message says no more than that it failed. Any
	// other may have kept rows, which must not be committed.
	answer, failed := errors.AsType[Error](c.finish())
	l.failed = len(answer.All) > 0
	if ignored := failed && len(answer.All) == 0; !ignored && rowsSent {
		l.tainted = true
	}
}
