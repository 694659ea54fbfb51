package millrace

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"reflect"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/driverkit"
)

// ErrNoResultSet is the error for reading past the last result set.
var ErrNoResultSet = errors.New("millrace: the reply has no more result sets")

// Results is a reply with several result sets, which [NextSet] and
// [Results.NextFrames] read in order. It is for one goroutine, and must be closed.
type Results struct {
	slot driverkit.Slot
	rows *sql.Rows

	frame   *frame.Frame // nil with another driver
	style   convert.Style
	lenient leniency
	pooled  bool // nobody holds the session, so that it may be dropped

	unread  bool // the current result set has not been asked for
	reading bool // a loop over it is running
	ended   bool // another driver has reported its end
	closed  bool
	err     error
}

// Open runs a query whose reply has several result sets.
func Open(ctx context.Context, db Querier, query string, args ...any) (*Results, error) {
	return open(ctx, db, structReads, query, args)
}

func open(ctx context.Context, db Querier, call calls, query string, args []any) (*Results, error) {
	options, args := takeOptions(args)
	s, err := settle(call, options)
	if err != nil {
		return nil, err
	}
	r := &Results{unread: true, lenient: s.leniency}
	_, r.pooled = db.(*sql.DB)
	r.slot.Context = ctx
	if r.rows, err = withLists(&r.slot, db.QueryContext, query, args); err != nil {
		return nil, err
	}
	f := driverkit.GetFrame()
	if style, ok := r.slot.Attach(f); ok {
		r.frame, r.style = f, style
	} else {
		driverkit.PutFrame(f)
	}
	return r, nil
}

// NextSet yields the rows of the next result set, the first at first. Leaving
// the loop early skips the rest of that set.
func NextSet[T any](r *Results) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		if err := r.readNextSet(func() (bool, error) { return eachBatch(r, true, yieldEach(yield)) }); err != nil {
			var zero T
			yield(zero, err)
		}
	}
}

// NextFrames is [NextSet] for frames.
func (r *Results) NextFrames() frame.Stream {
	return func(yield func(*frame.Frame, error) bool) {
		if err := r.readNextSet(func() (bool, error) { return r.yieldFrames(yield) }); err != nil {
			yield(nil, err)
		}
	}
}

func (r *Results) readNextSet(read func() (more bool, err error)) error {
	if !r.More() {
		if r.err != nil {
			return r.err
		}
		return ErrNoResultSet
	}
	r.unread, r.reading = false, true
	defer func() { r.reading = false }()
	more, err := read()
	switch {
	case !more:
		return err
	case r.closed:
		return errClosedInLoop
	}
	return r.err
}

var (
	errClosedInLoop = errors.New("millrace: the results were closed while they were being read")
	errMovedInLoop  = errors.New("millrace: the next result set was asked for inside a loop over the current one; leave that loop first")
)

// More reports whether a result set is left to read. After false, Close returns
// the error that ended the reply, if one did. Calling it inside a loop over a
// result set is such an error.
func (r *Results) More() bool {
	if r.reading {
		r.err = cmp.Or(r.err, errMovedInLoop)
	}
	return r.advance()
}

// advance moves to the next result set, unless the current one is unread.
func (r *Results) advance() bool {
	if !r.unread && !r.closed && r.err == nil {
		// Some drivers see no further set until they have given every row of this one.
		for r.frame == nil && r.nextRow() {
		}
		r.ended = false
		if r.unread = r.rows.NextResultSet(); !r.unread {
			r.err = r.rows.Err()
		}
	}
	return r.unread && !r.closed
}

// Close reads the reply to its end, so that a procedure finishes and sets its
// output parameters, and returns any error in the reply. To stop sooner, cancel
// the context first.
func (r *Results) Close() error {
	for r.unread = false; r.advance(); {
		r.unread = false
	}
	if err := r.release(); r.err == nil {
		r.err = err
	}
	return r.err
}

// abandon closes a reply that nobody listens to. The driver may cut it short if that loses nothing.
func (r *Results) abandon() {
	if r.pooled && !r.closed {
		r.slot.Abandon()
	}
	_ = r.release()
}

func (r *Results) release() error {
	if r.closed {
		return nil
	}
	r.closed = true
	err := r.rows.Close()
	if r.frame != nil && !r.reading { // else the loop still has it in hand
		driverkit.PutFrame(r.frame) // the driver forgot it when the rows closed
	}
	r.frame = nil
	return err
}

var errNotFilled = errors.New("millrace: a driver wrapper returned rows other than the driver's; query past the wrapper, or use rows.Scan")

// nextFrame has the driver fill the frame. At the end of a result set it reports
// false, and the frame is empty but has that set's fields.
func (r *Results) nextFrame() (bool, error) {
	if r.closed {
		return false, errClosedInLoop
	}
	r.frame.Truncate(0)
	if !r.rows.Next() {
		r.err = cmp.Or(r.err, r.rows.Err())
		return false, r.err
	}
	if r.frame.Len() == 0 {
		return false, errNotFilled
	}
	return true, nil
}

// yieldFrames yields the current result set, and reports whether the caller wants more.
func (r *Results) yieldFrames(yield func(*frame.Frame, error) bool) (bool, error) {
	if r.frame == nil {
		return r.scanFrames(yield)
	}
	for first := true; ; first = false {
		filled, err := r.nextFrame()
		if err == nil && first {
			err = r.checkZones()
		}
		switch {
		case err != nil:
			return false, err
		case !filled:
			return !first || yield(r.frame, nil), nil
		case !yield(r.frame, nil):
			return false, nil
		}
	}
}

// checkZones keeps instants whose zone is unknown out of frames, which may go anywhere.
func (r *Results) checkZones() error {
	for i := range r.frame.Width() {
		if err := r.style.CheckZone(r.frame.Column(i)); err != nil {
			return fmt.Errorf("millrace: column %q: %w", r.frame.Column(i).Name, err)
		}
	}
	return nil
}

// eachBatch passes on the current result set in batches, none of them empty, and
// reports whether the caller wants more. See [decoder] for byRow.
func eachBatch[T any](r *Results, byRow bool, visit func([]T) bool) (bool, error) {
	if r.frame == nil {
		return scanBatches(r, byRow, visit)
	}
	d, err := getDecoder[T](r.style, r.lenient, byRow)
	if err != nil {
		return false, err
	}
	defer d.release()
	d.namer = &r.slot
	for {
		filled, err := r.nextFrame()
		if err != nil {
			return false, err
		}
		if more, err := d.decode(r.frame, visit); err != nil || !more || !filled {
			return more, err
		}
	}
}

// yieldEach returns a visitor that yields each row of a batch.
func yieldEach[T any](yield func(T, error) bool) func([]T) bool {
	const passedInRegisters = 32
	if reflect.TypeFor[T]().Size() <= passedInRegisters {
		return func(rows []T) bool {
			for i := range rows {
				if !yield(rows[i], nil) {
					return false
				}
			}
			return true
		}
	}
	// A larger argument is copied twice, and reading a copy back at once stalls the
	// processor. So the first copy of each row is made a turn early.
	return func(rows []T) bool {
		even, last := rows[0], len(rows)-1
		for i := 1; i <= last; i += 2 {
			odd := rows[i]
			if !yield(even, nil) {
				return false
			}
			if even = rows[min(i+1, last)]; !yield(odd, nil) {
				return false
			}
		}
		return last%2 == 1 || yield(even, nil)
	}
}
