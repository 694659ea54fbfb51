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
		d := decoder[T]{lenient: slices.Contains(options, IgnoreExtraColumns)}
		for f, err := range frames {
			more := true
			if err == nil {
				err = d.load(f)
			}
			if err == nil {
				more, err = d.yieldRows(yield)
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
	lenient  bool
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

// yieldRows yields the loaded frame, and reports whether the caller wants more.
func (d *decoder[T]) yieldRows(yield func(T, error) bool) (bool, error) {
	if d.scanners == nil { // then fill overwrites all that it wrote before
		good, err := d.fill()
		for i := range good {
			if !yield(good[i], nil) {
				return false, nil
			}
		}
		return true, err
	}
	clear(d.batch)
	good, err := d.fill()
	for i := range good {
		if err := d.scan(i); err != nil {
			return false, err
		}
		if !yield(good[i], nil) {
			return false, nil
		}
	}
	return true, err
}

// wholeBatch returns the loaded frame's rows, up to the first misfit.
func (d *decoder[T]) wholeBatch() ([]T, error) {
	clear(d.batch) // the caller may have written to the last batch
	good, err := d.fill()
	if d.scanners != nil {
		for i := range good {
			if err := d.scan(i); err != nil {
				return good[:i], err
			}
		}
	}
	return slices.Clip(good), err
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
