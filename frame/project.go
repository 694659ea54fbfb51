package frame

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Project yields the named columns, in the order given. It copies no values.
func Project(in Stream, columns ...string) Stream {
	columns = slices.Clone(columns)
	return func(yield func(*Frame, error) bool) {
		if len(columns) == 0 {
			yield(nil, errors.New("frame: a projection needs at least one column"))
			return
		}
		var positions []int
		out := &Frame{columns: make([]Column, len(columns))}
		for f, err := range in {
			if err == nil && positions == nil {
				positions, err = f.findAll(columns)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			for i, at := range positions {
				view := &out.columns[i]
				*view = *f.Column(at)
				view.valid = slices.Clip(view.valid) // Validity must not extend the source's
			}
			if !yield(out, nil) {
				return
			}
		}
	}
}

// Limit yields the first n rows, and then stops its input as a break would.
func Limit(in Stream, n int) Stream {
	return func(yield func(*Frame, error) bool) {
		if n < 0 {
			yield(nil, fmt.Errorf("frame: the limit %d is negative", n))
			return
		}
		left := n
		for f, err := range in {
			if err != nil {
				yield(nil, err)
				return
			}
			if f.Len() > left {
				head := New(f.Fields()...)
				head.AppendRange(f, 0, left)
				f = head
			}
			if left -= f.Len(); !yield(f, nil) || left == 0 {
				return
			}
		}
	}
}

// find returns the position of the only column that has the name.
func (f *Frame) find(name string) (int, error) {
	at := f.Index(name)
	if at < 0 {
		names := make([]string, len(f.columns))
		for i := range f.columns {
			names[i] = f.columns[i].Name
		}
		return 0, fmt.Errorf("frame: no column is named %q; the columns are %s", name, strings.Join(names, ", "))
	}
	for i := at + 1; i < len(f.columns); i++ {
		if f.columns[i].Name == name {
			return 0, fmt.Errorf("frame: columns %d and %d are both named %q; rename one", at+1, i+1, name)
		}
	}
	return at, nil
}

func (f *Frame) findAll(names []string) (positions []int, err error) {
	positions = make([]int, len(names))
	for i, name := range names {
		if positions[i], err = f.find(name); err != nil {
			return nil, err
		}
	}
	return positions, nil
}

// refuse is the error for an operation that a column's kind does not have.
func refuse(operation string, field *Field) error {
	return fmt.Errorf("frame: cannot %s column %q, of kind %s; convert it to another kind first", operation, field.Name, field.Kind)
}

// refuseNumericText keeps PostgreSQL's numeric without a precision from being ordered as words are.
func refuseNumericText(operation string, field *Field) error {
	if field.Kind != String || field.SQLType != "NUMERIC" {
		return nil
	}
	return fmt.Errorf("frame: cannot %s column %q, a numeric that is held as text; select it as numeric(p,s)", operation, field.Name)
}

// resize returns s with length n and stale contents.
func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }
