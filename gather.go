package millrace

import (
	"fmt"
	"iter"
	"reflect"
	"slices"
	"time"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/driverkit"
	"github.com/millrace/millrace/internal/slots"
	"github.com/millrace/millrace/internal/sqltext"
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

// Pointers is [Slice] for the addresses of the elements, which [Returning] needs.
func Pointers[T any](rows []T) iter.Seq2[*T, error] {
	return func(yield func(*T, error) bool) {
		for i := range rows {
			if !yield(&rows[i], nil) {
				return
			}
		}
	}
}

// FramesOf turns rows into frames, with a column for each field that [Query]
// would fill, named by its tag or else as the field is. A [time.Time] becomes a
// DateTimeOffset, cut to 100 ns; an interface or a [database/sql/driver.Valuer] becomes a Variant;
// a slice becomes PostgreSQL's text of an array. A frame has no defaults, so omitzero has no effect.
//
// A row is a struct, a pointer to one that is not nil, or a map[string]any with the keys of the first.
// The source may reuse a row's memory once it has yielded it.
func FramesOf[T any](rows iter.Seq2[T, error]) frame.Stream {
	return func(yield func(*frame.Frame, error) bool) { new(gatherer[T]).frames(rows)(yield) }
}

// A gatherer takes the fields that refer to other memory from each row as it
// comes, and the rest a column at a time.
type gatherer[T any] struct {
	bulk  *driverkit.Bulk // nil but for Insert
	types []goTypes       // of a bulk's columns

	members      []*member
	eager, later []int // columns
	optional     []optional
	frame        *frame.Frame
	value        frame.Column // of a Valuer

	batch   []T
	records *records // in place of the batch, where rows are pointers or maps
	count   int      // of either
	size    int      // of the eager columns
	before  int64    // rows in earlier frames
}

// An optional is a column that a zero field leaves to the server.
type optional struct {
	column int
	isZero func(field reflect.Value) bool
}

func (g *gatherer[T]) frames(rows iter.Seq2[T, error]) frame.Stream {
	return func(yield func(*frame.Frame, error) bool) {
		if err := g.gatherAll(rows, yield); err != nil {
			yield(nil, err)
		}
	}
}

func (g *gatherer[T]) gatherAll(rows iter.Seq2[T, error], yield func(*frame.Frame, error) bool) (err error) {
	if t := reflect.TypeFor[T](); !writesAsMap(t) {
		if err := g.takeFields(t); err != nil {
			return err
		}
	}
	isFlat := g.frame != nil && g.records == nil && len(g.later) == len(g.members)
	for row, err := range rows {
		if err == nil && isFlat {
			g.batch = append(g.batch, row)
			g.count++
		} else if err == nil {
			err = g.add(row)
		}
		if err != nil {
			return err
		}
		if g.count == gatheredRows || g.size >= gatheredBytes {
			if more, err := g.flush(yield); !more {
				return err
			}
		}
	}
	if g.count > 0 || g.before == 0 && g.frame != nil { // without a map, there are no columns
		_, err = g.flush(yield)
	}
	return err
}

func (g *gatherer[T]) takeFields(t reflect.Type) error {
	if pointsToRecord(t) {
		t = t.Elem()
		g.records = newRecords(t, copyPointee)
	}
	l, err := layoutFor(t)
	if err != nil {
		return err
	}
	if len(l.members) == 0 {
		return fmt.Errorf("millrace: %s has no exported field to make a column of", t)
	}
	return g.takeMembers(t, l.members)
}

func (g *gatherer[T]) takeMembers(row reflect.Type, members []*member) error {
	g.members = members
	fields := make([]frame.Field, len(members))
	for i, m := range members {
		switch {
		case m.valuer:
			fields[i].Kind = frame.Variant
		case m.holder != nil:
			fields[i] = m.holder.field()
		default:
			return fmt.Errorf("millrace: %s of %s cannot be a column; implement driver.Valuer, or tag it `db:\"%s,json\"` or `db:\"-\"`", m.label, row, m.column)
		}
		switch fields[i].Name = m.column; {
		case g.bulk != nil && (m.omitZero || isNamedIn(g.bulk.Returning, m.column)):
			g.optional = append(g.optional, optional{i, zeroTest(m.typ)})
			g.bulk.Optional = append(g.bulk.Optional, driverkit.Optional{Column: i, Keeps: !m.omitZero})
			fields[i].NotNull, fields = false, append(fields, frame.Field{Name: m.column, Type: frame.Type{Kind: frame.Bool}})
		case variesInSize(fields[i].Kind) || m.typ.Kind() == reflect.Pointer:
			g.eager = append(g.eager, i)
		default:
			g.later = append(g.later, i)
		}
	}
	if g.frame = frame.New(fields...); g.bulk != nil {
		g.types = make([]goTypes, len(members))
		for i, m := range members {
			g.types[i] = newGoTypes(m.writtenType())
		}
	}
	return nil
}

func isNamedIn(names []string, column string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return sqltext.Fold(name) == sqltext.Fold(column) })
}

// zeroTest goes by a type's IsZero, if it has one. A pointer is how a program gives a zero on purpose.
func zeroTest(t reflect.Type) func(reflect.Value) bool {
	type zeroer interface{ IsZero() bool }
	if !reflect.PointerTo(t).Implements(reflect.TypeFor[zeroer]()) {
		return reflect.Value.IsZero
	}
	return func(field reflect.Value) bool { return field.IsZero() || field.Addr().Interface().(zeroer).IsZero() }
}

func variesInSize(kind frame.Kind) bool { return kind.IsBytes() || kind == frame.Variant }

func (g *gatherer[T]) add(row T) (err error) {
	var one slots.Rows
	var record reflect.Value
	if g.frame != nil && g.records == nil {
		g.batch = append(g.batch, row)
		one, record = slots.RowsOf(g.batch[g.count:]), reflect.ValueOf(&g.batch[g.count]).Elem()
	} else if one, record, err = g.addRecord(row); err != nil {
		return &RowError{Row: g.before + int64(g.count) + 1, Err: err}
	}
	for _, i := range g.eager {
		if err := g.gatherOne(i, one, record); err != nil {
			return err
		}
	}
	for n, o := range g.optional {
		isZero := o.isZero(g.members[o.column].path.In(record))
		if frame.Append(g.frame.Column(len(g.members)+n), isZero); isZero {
			g.frame.Column(o.column).AppendNull()
		} else if err := g.gatherOne(o.column, one, record); err != nil {
			return err
		}
	}
	g.count++
	return nil
}

// gatherOne appends a column's value in the row that is being added.
func (g *gatherer[T]) gatherOne(column int, one slots.Rows, record reflect.Value) (err error) {
	c, m := g.frame.Column(column), g.members[column]
	if m.valuer {
		err = appendValuer(c, &g.value, m.path.In(record))
	} else {
		_, err = m.holder.gather(c, one, 1)
	}
	if err != nil {
		return g.misfit(g.count, column, err)
	}
	if variesInSize(c.Kind) {
		g.size += len(c.Bytes(g.count))
	}
	if g.types != nil && g.types[column].vary {
		g.types[column].note(m.path.In(record), false)
	}
	return nil
}

func (g *gatherer[T]) misfit(row, column int, cause error) error {
	m := g.members[column]
	return &RowError{Row: g.before + int64(row) + 1, Column: m.column, Err: fmt.Errorf("%s: %w", m.label, cause)}
}

// flush yields the batch as a frame, and reports whether to go on.
func (g *gatherer[T]) flush(yield func(*frame.Frame, error) bool) (bool, error) {
	rows := slots.RowsOf(g.batch)
	if g.records != nil {
		rows = slots.RowsIn(g.records.all)
	}
	for _, i := range g.later {
		if n, err := g.members[i].holder.gather(g.frame.Column(i), rows, g.count); err != nil {
			return false, g.misfit(n, i, err)
		}
	}
	more := yield(g.frame, nil)
	if g.frame.Truncate(0); g.records != nil {
		g.records.all.SetLen(0)
	}
	g.batch, g.count, g.size, g.before = g.batch[:0], 0, 0, g.before+int64(g.count)
	return more, nil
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
