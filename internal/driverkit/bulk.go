package driverkit

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
)

const (
	// Where the source may need the write's connection, this much of it is read before
	// that is taken. So a small write is one step, and never in its source's way.
	readAhead = 1 << 20
	// maxHeld bounds the rows that wait for their source to give the connection up.
	maxHeld = 256 << 20
)

var errSourceHoldsConnection = errors.New("millrace: the write's only connection is still busy, as with the source's own query, " +
	"after 256 MiB of rows; read them through another connection, or use INSERT ... SELECT")

// A Bulk is one bulk write: it reads a source once, and has a driver's [Sink] store
// all its rows or none.
//
// database/sql locks a connection while the driver runs, and a source that used it
// then would wait for ever. So on a caller's own session the write is made of
// steps, and the source runs between them. On a pool, one step does it all.
type Bulk struct {
	Context context.Context
	// Table is the table's name after its database and schema, if given. The
	// sink quotes each part.
	Table []string
	// Mode is how values are cast to the table's columns. It is Exact for frames, and
	// CutTimes for Go values, whose zero in an identity column asks for the next ID.
	Mode convert.Mode
	// GoTypes is nil for frames. For Go values it returns the types that a column has had so far, or its slices' elements.
	GoTypes func(column int) []reflect.Type
	// WithoutTransactions accepts a table that cannot roll a failure back.
	WithoutTransactions bool
	// Key names the columns of an upsert, or is nil.
	Key []string
	// Optional is in the order of its marks. It is read when the first frame has come.
	Optional []Optional
	// Returning names the columns that Receive gets, in one frame and under the source's names.
	Returning []string
	Receive   func(*frame.Frame, convert.Style) error

	// Holder is set by Run, and Roles before the sink's first Write.
	Holder Holder
	Roles  *Roles

	db        Execer
	conn      any // the sink's
	sink      Sink
	caster    *caster
	vigil     vigil
	inOneStep bool
	ended     bool

	held     []*frame.Frame // read ahead
	heldSize int
	reserved *sql.Conn
}

// Run writes the source through db, and returns the number of rows.
func (b *Bulk) Run(db Execer, source frame.Stream) (int64, error) {
	b.db, b.Holder = db, holderOf(db)
	if b.Holder == PoolOfOne {
		done, err := takeTurn(b.Context, db)
		if err != nil {
			return 0, err
		}
		defer done()
	}
	b.vigil.Lock()
	defer b.vigil.end()
	defer b.release()
	if err := b.run(source); err != nil || b.caster == nil {
		return 0, err
	}
	return b.caster.written, nil
}

func (b *Bulk) run(source frame.Stream) error {
	if b.Holder != PoolOfOne {
		err := b.step(b.Context, mayWait, func() error {
			if b.Holder == Caller {
				return nil
			}
			b.inOneStep = true
			return b.end(b.read(source, b.write))
		})
		if err != errRowsOpen && (err != nil || b.ended) {
			return err
		}
	}
	err := b.read(source, b.offer)
	if b.ended || err != nil && b.sink == nil && b.held == nil {
		return err
	}
	ctx := b.Context
	if b.sink != nil { // it must hear of the end
		ctx = context.WithoutCancel(ctx)
	}
	reached := false
	outcome := b.step(ctx, mustRun, func() error {
		reached = true
		return b.end(cmp.Or(b.writeHeld(), err))
	})
	if !reached {
		return cmp.Or(err, b.Context.Err(), outcome)
	}
	return outcome
}

func (b *Bulk) read(source frame.Stream, take func(*frame.Frame) error) error {
	locked := func(f *frame.Frame, err error) error {
		b.vigil.Lock()
		defer b.vigil.Unlock()
		if err = cmp.Or(err, b.Context.Err()); err != nil {
			return err
		}
		return take(f)
	}
	b.vigil.Unlock()
	defer b.vigil.Lock()
	for f, err := range source {
		if err := locked(f, err); err != nil {
			return err
		}
	}
	return nil
}

// offer writes a frame in a step of its own, or holds it while the source may need the connection.
func (b *Bulk) offer(f *frame.Frame) error {
	if b.caster == nil {
		if b.heldSize += SizeOf(f); b.heldSize < readAhead || b.Holder == PoolOfOne && b.db.(pool).Stats().InUse > 0 {
			return b.hold(f)
		}
		if err := b.reserve(); err != nil {
			return err
		}
	}
	err := b.step(b.Context, mayWait, func() error {
		if err := b.writeHeld(); err != nil {
			return err
		}
		return b.write(f)
	})
	if err == errRowsOpen {
		return b.hold(f)
	}
	return err
}

func (b *Bulk) hold(f *frame.Frame) error {
	if b.heldSize > maxHeld {
		b.held = nil
		return errSourceHoldsConnection
	}
	if last := len(b.held) - 1; last >= 0 && b.heldSize < readAhead && slices.Equal(b.held[last].Fields(), f.Fields()) {
		b.held[last].AppendRange(f, 0, f.Len())
	} else {
		b.held = append(b.held, f.Clone())
	}
	return nil
}

// reserve takes the connection of a pool of one, so that every step gets it.
func (b *Bulk) reserve() (err error) {
	if b.Holder == PoolOfOne {
		if b.reserved, err = b.db.(pool).Conn(b.Context); err == nil {
			b.db = b.reserved
		}
	}
	return err
}

// release undoes a write whose source panicked, and gives back what Run took.
func (b *Bulk) release() {
	if b.sink != nil && !b.ended {
		_ = b.step(context.WithoutCancel(b.Context), mustRun, func() error { return b.end(context.Canceled) })
	}
	if b.reserved != nil {
		_ = b.reserved.Close() // it fails only if database/sql has discarded the connection
	}
}

func (b *Bulk) writeHeld() error {
	held := b.held
	b.held = nil
	for _, f := range held {
		if err := b.write(f); err != nil {
			return err
		}
	}
	return nil
}

func (b *Bulk) write(f *frame.Frame) (err error) {
	if err = b.Context.Err(); err == nil && b.caster == nil {
		b.caster, err = newCaster(b, f.Fields())
	}
	if err != nil {
		return err
	}
	return b.caster.add(f)
}

// end commits the write, or after an error undoes it.
func (b *Bulk) end(err error) error {
	if err == nil && b.caster != nil {
		err = b.caster.finish()
	}
	if b.ended = true; err == nil {
		err = b.Context.Err()
	}
	if err == nil {
		err = b.sink.Commit()
	} else if refused := b.sink.Abort(); refused != nil {
		err = refused // which is about earlier rows than any error of ours
	}
	if errors.Is(err, driver.ErrBadConn) { // database/sql would try again, with the rows gone
		return fmt.Errorf("millrace: a connection was lost during a bulk write: %s", err.Error())
	}
	return err
}
