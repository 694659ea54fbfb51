package transfer

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/dialect"
	"github.com/millrace/millrace/internal/driverkit"
)

// store writes frames that have the table's own times. In a table that refers to itself, a row may
// refer to a later one. The server then stops checking each row, and all are checked before the commit.
func (t *target) store(ctx context.Context, s *session, into dialect.Table, frames frame.Stream) (int64, error) {
	if t.references == nil || t.inTransaction {
		return t.insert(driverkit.WithRelay(ctx, t.relay), s, into, frames)
	}
	tx, err := s.BeginTx(ctx, nil)
	if err != nil {
		return 0, err
	}
	defer tx.Rollback() //nolint:errcheck // a session that cannot roll back is closed
	next, stop := iter.Pull2(frames)
	defer stop()
	r := &runs{next: next}
	for err == nil && !r.ended {
		r.held = nil
		err = r.insert(ctx, t, tx, r.one)
	}
	if dialect.IsOrphan(err) {
		err = t.storeInAnyOrder(ctx, s, tx, r, err)
	}
	if err == nil {
		err = tx.Commit()
	}
	if err != nil {
		return 0, err
	}
	return r.stored, nil
}

func (t *target) storeInAnyOrder(ctx context.Context, s *session, tx *sql.Tx, r *runs, refusal error) error {
	undo, err := t.references.Defer(ctx, s.Conn)
	if err != nil {
		t.db.report.warn(fmt.Sprintf("in %s each row must come after the one that it refers to, as %v", t.table, err))
		return refusal
	}
	defer undo()
	if err := r.insert(ctx, t, tx, r.rest); err != nil {
		return err
	}
	orphan, err := t.references.Orphan(ctx, s.Conn)
	if orphan != "" {
		return &DataError{Err: fmt.Errorf("a row's %s; add the row that it refers to, or mend the value", orphan)}
	}
	return err
}

// runs divide a stream into writes that are short enough to be held, and so to be tried again.
type runs struct {
	next   func() (*frame.Frame, error, bool)
	ended  bool
	failed error          // the stream's own
	held   []*frame.Frame // of the present run
	stored int64
}

func (r *runs) pull() (f *frame.Frame, more bool) {
	if !r.ended {
		f, r.failed, more = r.next()
		r.ended = !more || r.failed != nil
	}
	return f, !r.ended
}

// one yields a run.
func (r *runs) one(yield func(*frame.Frame, error) bool) {
	const runBytes = 16 << 20
	for size := 0; size < runBytes; {
		f, more := r.pull()
		if !more {
			break
		}
		f = f.Clone()
		if r.held, size = append(r.held, f), size+f.Footprint(); !yield(f, nil) {
			return
		}
	}
	if r.failed != nil {
		yield(nil, r.failed)
	}
}

// rest yields the last run again, and all that follows it.
func (r *runs) rest(yield func(*frame.Frame, error) bool) {
	for _, f := range r.held {
		if !yield(f, nil) {
			return
		}
	}
	for f, more := r.pull(); more; f, more = r.pull() {
		if !yield(f, nil) {
			return
		}
	}
	if r.failed != nil {
		yield(nil, r.failed)
	}
}

// insert counts a refused row from the stream's start.
func (r *runs) insert(ctx context.Context, t *target, tx *sql.Tx, frames frame.Stream) error {
	rows, err := t.insert(ctx, tx, t.table, frames)
	if refused, ok := errors.AsType[*millrace.RowError](err); ok && !errors.Is(err, r.failed) {
		refused.Row += r.stored
	}
	r.stored += rows
	return err
}
