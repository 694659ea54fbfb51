package frame

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
)

// A Predicate is a condition that, as in SQL, is true, false or unknown for each
// row. It has no state, so pipelines and goroutines may share it. Its columns
// are looked up in a stream's first frame, and a mistake is the stream's error.
type Predicate struct {
	bind func(f *Frame, want bool) (test, error)
}

// A test marks the rows for which a predicate has the wanted truth value, and
// unmarks the others. An unknown row is marked for neither value.
type test func(f *Frame, m marks)

func (p Predicate) compile(f *Frame, want bool) (test, error) {
	if p.bind == nil {
		return nil, errors.New("frame: the zero Predicate is no condition; make one with Equal, Where, And or the like")
	}
	return p.bind(f, want)
}

// Not is true where p is false, and unknown where p is.
func Not(p Predicate) Predicate {
	return Predicate{func(f *Frame, want bool) (test, error) { return p.compile(f, !want) }}
}

// And is false where any term is false, else unknown where any is, else true.
func And(terms ...Predicate) Predicate { return combine(slices.Clone(terms), true) }

// Or is true where any term is true, else unknown where any is, else false.
func Or(terms ...Predicate) Predicate { return combine(slices.Clone(terms), false) }

// combine has the value unanimous where all terms do, and the other where any does.
func combine(terms []Predicate, unanimous bool) Predicate {
	return Predicate{func(f *Frame, want bool) (_ test, err error) {
		tests := make([]test, len(terms))
		for i, term := range terms {
			if tests[i], err = term.compile(f, want); err != nil {
				return nil, err
			}
		}
		var flip uint64 // an intersection is the complement of a union of complements
		if want == unanimous {
			flip = ^flip
		}
		var term marks
		return func(f *Frame, m marks) {
			term = resize(term, len(m))
			clear(m)
			for _, test := range tests {
				test(f, term)
				for i, word := range term {
					m[i] |= word ^ flip
				}
			}
			for i := range m {
				m[i] ^= flip
			}
		}, nil
	}}
}

// IsNull is true where the column is NULL, and never unknown.
func IsNull(column string) Predicate {
	return Predicate{func(f *Frame, want bool) (test, error) {
		at, err := f.find(column)
		return func(f *Frame, m marks) {
			clear(m)
			m.invert()
			m.unmarkNulls(f.Column(at))
			if want {
				m.invert()
			}
		}, err
	}}
}

// Where is a condition of your own on a column whose [Values] are of type T.
// For a NULL it is unknown, and holds is not called.
func Where[T Element](column string, holds func(T) bool) Predicate {
	return onColumn(column, func(c *Column) (columnTest, error) {
		if _, ok := c.fixed.(*vector[T]); !ok {
			return nil, fmt.Errorf("frame: column %q, of kind %s, does not hold values of type %s", c.Name, c.Kind, reflect.TypeFor[T]())
		}
		return func(c *Column, m marks) {
			clear(m)
			for row, v := range Values[T](c) {
				if !c.IsNull(row) && holds(v) {
					m.mark(row)
				}
			}
		}, nil
	})
}

// WhereRow is a condition of your own on columns of any kind, which holds
// receives in the order named. Where any of them is NULL it is unknown, and
// holds is not called.
func WhereRow(columns []string, holds func(columns []*Column, row int) bool) Predicate {
	columns = slices.Clone(columns)
	return Predicate{func(f *Frame, want bool) (test, error) {
		positions, err := f.findAll(columns)
		arguments := make([]*Column, len(columns))
		return func(f *Frame, m marks) {
			clear(m)
			m.invert()
			for i, at := range positions {
				arguments[i] = f.Column(at)
				m.unmarkNulls(arguments[i])
			}
			for row := range uint(f.Len()) {
				if bit := uint64(1) << (row % 64); m[row/64]&bit != 0 && holds(arguments, int(row)) != want {
					m[row/64] &^= bit
				}
			}
		}, err
	}}
}

// A columnTest marks the rows whose values meet a condition. What it does for a NULL is ignored.
type columnTest func(c *Column, m marks)

// onColumn makes a predicate that is unknown where the column is NULL, or
// everywhere if bind returns no test.
func onColumn(column string, bind func(*Column) (columnTest, error)) Predicate {
	return Predicate{func(f *Frame, want bool) (test, error) {
		at, err := f.find(column)
		if err != nil {
			return nil, err
		}
		meets, err := bind(f.Column(at))
		if meets == nil {
			return func(_ *Frame, m marks) { clear(m) }, err
		}
		return func(f *Frame, m marks) {
			c := f.Column(at)
			meets(c, m)
			if !want {
				m.invert()
			}
			m.unmarkNulls(c)
		}, err
	}}
}
