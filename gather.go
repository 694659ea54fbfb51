package millrace

import (
	"fmt"
	"iter"
	"reflect"
	"time"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/slots"
)

// A frame made of structs takes rows until it reaches either bound.
const (
	gatheredRows  = 512
	gatheredBytes = 256 << 10
)

// Slice yields the elements of a slice, for [Insert] and [FramesOf].
func Slice[T any](rows []T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for i := range rows {
			if !yield(rows[i], nil) {
				return
			}
		}
	}
}

// FramesOf turns rows into frames, with a column for each field that [Query]
// would fill, named by its tag or else as the field is. A [time.Time] becomes a
// DateTimeOffset, cut to 100 ns; an interface or a [database/sql/driver.Valuer] becomes a Variant;
// a slice becomes PostgreSQL's text of an array.
// The source may reuse a row's memory once it has yielded it.
func FramesOf[T any](rows iter.Seq2[T, error]) frame.Stream { return framesOf(rows, nil) }

// framesOf also keeps each column's types up to date, if it is given a place for them.
func framesOf[T any](rows iter.Seq2[T, error], types *[]goTypes) frame.Stream {
	return func(yield func(*frame.Frame, error) bool) {
		if err := gatherFrames(rows, types, yield); err != nil {
			yield(nil, err)
		}
	}
}

func gatherFrames[T any](rows iter.Seq2[T, error], types *[]goTypes, yield func(*frame.Frame, error) bool) error {
	g, err := newGatherer[T]()
	if err != nil {
		return err
	}
	if types != nil {
		g.types = make([]goTypes, len(g.members))
		for i, m := range g.members {
			g.types[i] = newGoTypes(m.writtenType())
		}
		*types = g.types
	}
	for row, err := range rows {
		if err == nil {
			err = g.add(row)
		}
		if err != nil {
			return err
		}
		if len(g.batch) == gatheredRows || g.size >= gatheredBytes {
			if more, err := g.flush(yield); !more {
				return err
			}
		}
	}
	if len(g.batch) > 0 || g.before == 0 {
		_, err = g.flush(yield)
	}
	return err
}

// A gatherer takes the fields that refer to other memory from each row as it
// comes, and the rest a column at a time.
type gatherer[T any] struct {
	members      []*member
	eager, later []int     // columns
	types        []goTypes // or nil
	frame        *frame.Frame
	value        frame.Column // of a Valuer
	batch        []T
	size         int   // of the eager columns
	before       int64 // rows in earlier frames
}

func newGatherer[T any]() (*gatherer[T], error) {
	l, err := layoutOf[T]()
	if err != nil {
		return nil, err
	}
	if len(l.members) == 0 {
		return nil, fmt.Errorf("millrace: %s has no exported field to make a column of", l.typ)
	}
	g, fields := &gatherer[T]{members: l.members}, make([]frame.Field, len(l.members))
	for i, m := range l.members {
		switch {
		case m.valuer:
			fields[i].Kind = frame.Variant
		case m.holder != nil:
			fields[i] = m.holder.field()
		default:
			return nil, fmt.Errorf("millrace: %s of %s cannot be a column; implement driver.Valuer, or tag it `db:\"-\"`", m.label, l.typ)
		}
		fields[i].Name = m.column
		if variesInSize(fields[i].Kind) || m.typ.Kind() == reflect.Pointer {
			g.eager = append(g.eager, i)
		} else {
			g.later = append(g.later, i)
		}
	}
	g.frame = frame.New(fields...)
	return g, nil
}

func variesInSize(kind frame.Kind) bool { return kind.IsBytes() || kind == frame.Variant }

func (g *gatherer[T]) add(row T) error {
	g.batch = append(g.batch, row)
	last := len(g.batch) - 1
	for _, i := range g.eager {
		if err := g.gather(i, last); err != nil {
			return err
		}
		if c := g.frame.Column(i); variesInSize(c.Kind) {
			g.size += len(c.Bytes(last))
		}
		if g.types != nil && g.types[i].vary {
			g.types[i].note(g.members[i].path.In(reflect.ValueOf(&g.batch[last]).Elem()), false)
		}
	}
	return nil
}

// flush yields the batch as a frame, and reports whether to go on.
func (g *gatherer[T]) flush(yield func(*frame.Frame, error) bool) (bool, error) {
	for _, i := range g.later {
		if err := g.gather(i, 0); err != nil {
			return false, err
		}
	}
	more := yield(g.frame, nil)
	g.frame.Truncate(0)
	g.batch, g.size, g.before = g.batch[:0], 0, g.before+int64(len(g.batch))
	return more, nil
}

// gather appends a column's values from row first to the end of the batch.
func (g *gatherer[T]) gather(column, first int) error {
	c, m, rows := g.frame.Column(column), g.members[column], g.batch[first:]
	var n int
	var err error
	if m.valuer { // always eager, so there is one row
		err = appendValuer(c, &g.value, m.path.In(reflect.ValueOf(&rows[0]).Elem()))
	} else {
		n, err = m.holder.gather(c, slots.RowsOf(rows), len(rows))
	}
	if err != nil {
		return &RowError{Row: g.before + int64(first+n) + 1, Column: c.Name, Err: fmt.Errorf("%s: %w", m.label, err)}
	}
	return nil
}

// appendValuer appends a field's Value to a Variant column, by way of a spare column.
func appendValuer(c, spare *frame.Column, field reflect.Value) error {
	if !field.Type().Implements(valuerType) {
		field = field.Addr()
	}
	err := convert.Hold(spare, field.Interface())
	if err == nil {
		c.AppendVariant(spare, 0)
	}
	return err
}

func gatherFixed[V frame.Element](c *frame.Column, src slots.Of[V], n int) (int, error) {
	src.Limit(n)
	dst := frame.Extend[V](c, n)
	for i := range dst {
		dst[i] = src.Get(i)
	}
	return n, nil
}

func gatherIntegers[V convert.Integer, E storedInteger](c *frame.Column, src slots.Of[V], n int) (int, error) {
	src.Limit(n)
	dst := frame.Extend[E](c, n)
	for i := range dst {
		dst[i] = E(src.Get(i))
	}
	return n, nil
}

func gatherStrings(c *frame.Column, src slots.Of[string], n int) (int, error) {
	src.Limit(n)
	for i := range n {
		c.AppendString(src.Get(i))
	}
	return n, nil
}

func gatherBytes(c *frame.Column, src slots.Of[[]byte], n int) (int, error) {
	src.Limit(n)
	for i := range n {
		if b := src.Get(i); b == nil {
			c.AppendNull()
		} else {
			c.AppendBytes(b)
		}
	}
	return n, nil
}

func gatherTimes(c *frame.Column, src slots.Of[time.Time], n int) (int, error) {
	src.Limit(n)
	for i := range n {
		if err := convert.AppendTime(c, src.Get(i), convert.CutTimes); err != nil {
			return i, err
		}
	}
	return n, nil
}

func gatherValues(c *frame.Column, src slots.Of[any], n int) (int, error) {
	src.Limit(n)
	for i := range n {
		if err := convert.AppendValue(c, src.Get(i), convert.Exact); err != nil {
			return i, err
		}
	}
	return n, nil
}
