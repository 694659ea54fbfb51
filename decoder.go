package millrace

import (
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"slices"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/slots"
)

// A RowError is a value that does not fit where it was to go: a field when
// reading, or a table's column when writing.
type RowError struct {
	Row    int64  // counted from 1
	Column string // empty if unknown
	Err    error  // the cause
}

func (e *RowError) Error() string {
	if e.Column == "" {
		return fmt.Sprintf("millrace: row %d: %v", e.Row, e.Err)
	}
	return fmt.Sprintf("millrace: row %d, column %q: %v", e.Row, e.Column, e.Err)
}

// Unwrap returns the cause.
func (e *RowError) Unwrap() error { return e.Err }

// StructsOf yields the rows of frames as [Query] does those of a query.
func StructsOf[T any](frames frame.Stream, options ...Option) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		d := decoder[T]{lenient: slices.Contains(options, IgnoreExtraColumns), byRow: true}
		visit := yieldEach(yield)
		for f, err := range frames {
			more := true
			if err == nil {
				more, err = d.decode(f, visit)
			}
			if err != nil {
				var zero T
				yield(zero, err)
			}
			if err != nil || !more {
				return
			}
		}
	}
}

// A decoder turns the frames of one result set into rows.
type decoder[T any] struct {
	lenient bool
	// byRow says that the caller gets copies of the rows, one at a time. Then the
	// batch stays as it was filled, and a Scanner must run just before its row's turn.
	byRow bool

	members  []*member // by column; nil for one that is ignored
	scanners []int     // the columns whose fields are Scanners
	slabs    convert.Slabs
	boxer    convert.Boxer

	frame  *frame.Frame
	batch  []T
	before int64 // rows in earlier frames
}

// load takes the next frame, and at the first matches columns to fields.
func (d *decoder[T]) load(f *frame.Frame) error {
	if d.frame == nil {
		if err := d.bind(f); err != nil {
			return err
		}
	} else if f.Width() != len(d.members) {
		return errors.New("millrace: the frames of one stream have different columns")
	}
	d.frame = f
	d.before += int64(len(d.batch))
	if n := f.Len(); n > cap(d.batch) {
		d.batch = make([]T, n, max(n, 2*cap(d.batch)))
	}
	d.batch = d.batch[:f.Len()]
	return nil
}

func (d *decoder[T]) bind(f *frame.Frame) error {
	l, err := layoutOf[T]()
	if err != nil {
		return err
	}
	d.members, err = l.bind(make([]*member, 0, f.Width()), f.Width(), func(i int) string { return f.Column(i).Name }, d.lenient)
	for i, m := range d.members {
		switch {
		case m == nil:
		case m.scanner:
			d.scanners = append(d.scanners, i)
		case m.holder == nil:
			return fmt.Errorf("millrace: column %q cannot go into %s; use a supported type, or implement sql.Scanner", f.Column(i).Name, m.label)
		}
	}
	// A Scanner gets what rows.Scan would give it, except where that loses something.
	d.boxer.Style = convert.Style{TextAsBytes: d.boxer.TextAsBytes, WideFloats: d.boxer.WideFloats, OddDatesAsText: true}
	return err
}

// fill converts all columns but the Scanners', and returns the rows before the first misfit.
func (d *decoder[T]) fill() (good []T, err error) {
	good, rows := d.batch, slots.RowsOf(d.batch)
	for i, m := range d.members {
		if m == nil || m.scanner {
			continue
		}
		if n, cause := m.holder.fill(rows, d.frame.Column(i), &d.slabs); cause != nil && n < len(good) {
			good, err = good[:n], d.misfit(n, i, cause)
		}
	}
	return good, err
}

func (d *decoder[T]) misfit(row, column int, cause error) error {
	c := d.frame.Column(column)
	return &RowError{d.before + int64(row) + 1, c.Name, fmt.Errorf("%s into %s: %w", c.Type, d.members[column].label, cause)}
}

// decode passes on a frame's rows, up to the first misfit, and reports whether
// the caller wants more.
func (d *decoder[T]) decode(f *frame.Frame, visit func([]T) bool) (bool, error) {
	if err := d.load(f); err != nil {
		return false, err
	}
	if !d.byRow || d.scanners != nil {
		clear(d.batch)
	}
	good, err := d.fill()
	visited := 0
	for i := 0; i < len(good) && d.scanners != nil; i++ {
		if scanErr := d.scan(i); scanErr != nil {
			good, err = good[:i], scanErr
		} else if d.byRow {
			if visited++; !visit(good[i:visited]) {
				return false, nil
			}
		}
	}
	if visited < len(good) && !visit(slices.Clip(good)) {
		return false, nil
	}
	return err == nil, err
}

// scan calls the Scanners of one row.
func (d *decoder[T]) scan(row int) error {
	d.boxer.Reset()
	element := reflect.ValueOf(&d.batch[row]).Elem()
	for _, i := range d.scanners {
		c, field := d.frame.Column(i), d.members[i].path.In(element)
		if field.Kind() != reflect.Pointer {
			field = field.Addr()
		} else if c.IsNull(row) {
			continue
		} else {
			field.Set(reflect.New(field.Type().Elem()))
		}
		value, err := d.boxer.Value(c, row)
		if err == nil {
			err = field.Interface().(sql.Scanner).Scan(value)
		}
		if err != nil {
			return d.misfit(row, i, err)
		}
	}
	return nil
}
