package mysql

import (
	"cmp"
	"database/sql/driver"
	"fmt"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/driverkit"
)

const (
	// Rows go in batches of about this size, a statement for each. So a bad row ends
	// the write early, and a slow source never keeps the server waiting inside a statement.
	batchBytes = 4 << 20
	// A larger source frame is taken in pieces of this many rows.
	pieceRows = 4096

	wholeSavepoint = "millrace_write"
	batchSavepoint = "millrace_batch"
)

// A bulkWriter writes frames to one table. It gathers a batch while the server
// stores the one before.
type bulkWriter struct {
	c       *conn
	mode    convert.Mode
	session bulkSession
	table   *table
	targets []target // one for each of the source's fields

	filling, sent batch
	pending       span // the rows of sent that the server has yet to answer for
	piece         frame.Frame
}

// A batch is rows that have been cast to the table's types.
type batch struct {
	*frame.Frame
	before int64 // how many rows the source gave before these
}

// A span is some of a batch's rows.
type span struct{ from, to int }

func (c *conn) bulkWrite(bulk *driverkit.Bulk) (_ driver.Result, err error) {
	w := &bulkWriter{c: c, mode: bulk.Mode}
	if w.session, err = c.askBulkSession(); err != nil {
		return nil, err
	}
	defer w.session.restore(c)
	if err := w.session.adapt(c, false); err != nil {
		return nil, err
	}
	if w.table, err = c.describe(bulk.Table); err != nil {
		return nil, err
	}
	if !w.table.transactional && !bulk.WithoutTransactions {
		return nil, fmt.Errorf("mysql: %s %s, so %w", w.table.name, w.table.whyNot, driverkit.ErrCannotRollBack)
	}
	source, err := bulk.Take()
	if err != nil {
		return nil, err
	}
	err = c.atomically(func() error { return w.writeAll(source) })
	if err != nil {
		return nil, noRetry(err, "during a bulk write")
	}
	return &result{outcome: outcome{affected: w.filling.before}}, nil
}

// atomically undoes all that work did if it fails, and nothing else.
func (c *conn) atomically(work func() error) error {
	begin, keep, undo := "START TRANSACTION", "COMMIT", "ROLLBACK"
	if c.holdsTransaction() {
		begin, keep, undo = "SAVEPOINT "+wholeSavepoint, "RELEASE SAVEPOINT "+wholeSavepoint, "ROLLBACK TO "+wholeSavepoint
	}
	if err := c.exec(begin); err != nil {
		return err
	}
	settled := false
	defer func() {
		if !settled { // work panicked, or could not be undone: the server does that when we hang up
			c.close(ErrInvalidConn)
		}
	}()
	err := work()
	if err == nil {
		err = c.exec(keep)
	}
	// After a deadlock the savepoint is gone, with the caller's whole transaction.
	settled = err == nil || errorNumber(err) == erDeadlock || c.exec(undo) == nil
	return err
}

func (w *bulkWriter) writeAll(source frame.Stream) (err error) {
	for f, failed := range source {
		if err = cmp.Or(failed, w.c.ctx.Err()); err == nil {
			err = w.add(f)
		}
		if err != nil {
			break
		}
	}
	if err == nil && w.targets != nil {
		err = w.flush()
	}
	// The server's verdict is on earlier rows than any error of ours.
	return cmp.Or(w.await(), err)
}

func (w *bulkWriter) add(f *frame.Frame) error {
	if w.targets == nil {
		if err := w.match(f); err != nil {
			return err
		}
	}
	if f.Width() != len(w.targets) {
		return fmt.Errorf("mysql: a frame has %d columns, and the first had %d", f.Width(), len(w.targets))
	}
	if f.Len() <= pieceRows {
		return w.gather(f)
	}
	w.piece.SetFields(f.Fields())
	for from := 0; from < f.Len(); from += pieceRows {
		w.piece.Truncate(0)
		w.piece.AppendRange(f, from, min(from+pieceRows, f.Len()))
		if err := w.gather(&w.piece); err != nil {
			return err
		}
	}
	return nil
}

func (w *bulkWriter) match(f *frame.Frame) (err error) {
	if w.targets, err = w.table.match(f.Fields()); err != nil {
		return err
	}
	// MySQL's LOAD DATA would make a value up. An INSERT complains, unless a trigger gives one.
	if w.table.omitsRequired(w.targets) {
		w.session.localFiles = false
	}
	fields := make([]frame.Field, len(w.targets))
	keepZero := false
	for i, t := range w.targets {
		fields[i] = t.Field
		// A struct's zero ID asks for the next one, as in an INSERT. A frame's is data.
		keepZero = keepZero || t.autoIncrement && w.mode == convert.Exact
	}
	w.filling.Frame, w.sent.Frame = frame.New(fields...), frame.New(fields...)
	return w.session.adapt(w.c, keepZero)
}

// gather casts f onto the end of the batch, and sends that if it is full.
func (w *bulkWriter) gather(f *frame.Frame) error {
	first, size := w.filling.Len(), 0
	var refusal *driverkit.RowError
	for i := range w.targets {
		t, column := &w.targets[i], w.filling.Column(i)
		row, err := convert.Cast(column, f.Column(i), w.mode)
		if bad, why := t.check(column, first); why != nil {
			row, err = bad-first, why
		}
		if number := w.filling.before + int64(first+row) + 1; err != nil && (refusal == nil || number < refusal.Row) {
			refusal = &driverkit.RowError{Row: number, Column: t.Name, Err: err}
		}
		if size += 8 * column.Len(); t.isBytes() {
			_, data := column.Buffers()
			size += len(data)
		}
	}
	if refusal != nil {
		return refusal
	}
	if size < batchBytes {
		return nil
	}
	return w.flush()
}

// flush sends the batch, and leaves the server at work on the last of it.
func (w *bulkWriter) flush() error {
	if err := w.await(); err != nil {
		return err
	}
	w.filling, w.sent = w.sent, w.filling
	w.filling.Truncate(0)
	w.filling.before = w.sent.before + int64(w.sent.Len())
	for rest := (span{0, w.sent.Len()}); rest.from < rest.to; rest.from = w.pending.to {
		err := w.await()
		if err == nil {
			w.pending, err = w.send(rest)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// send sends one statement, with as many of the rows as it can hold.
func (w *bulkWriter) send(rows span) (sent span, err error) {
	if w.table.transactional {
		if err := w.c.exec("SAVEPOINT " + batchSavepoint); err != nil {
			return span{}, err
		}
	}
	if w.session.localFiles {
		switch err := w.sendFile(rows); errorNumber(err) {
		case erNotAllowedCommand, erLocalFilesDisabled, erLoadInfileDisabled:
			w.session.localFiles = false
		default:
			if err != nil {
				return span{}, err
			}
			return rows, nil
		}
	}
	return w.sendInsert(rows)
}

// await reads the server's answer to the last statement, if it is still due.
func (w *bulkWriter) await() error {
	rows := w.pending
	if w.pending = (span{}); rows.from == rows.to {
		return nil
	}
	complaint, err := w.verdict(rows)
	if complaint == nil {
		return err
	}
	return w.blame(rows, complaint)
}
