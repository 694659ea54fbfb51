//go:build purego

package slots

import (
	"reflect"
	"time"
)

// Rows is a slice of any element type.
type Rows struct{ slice reflect.Value }

// RowsOf erases the element type of a slice.
func RowsOf[T any](rows []T) Rows { return Rows{reflect.ValueOf(rows)} }

// Of is one field, of type V, in each of some rows.
type Of[V any] struct {
	slice reflect.Value
	path  Path
	first int
}

// Field selects a field of the rows.
func Field[V any](rows Rows, path Path) Of[V] { return Of[V]{rows.slice, path, 0} }

// Limit panics unless there are n slots or more.
func (s Of[V]) Limit(n int) {
	if s.first+n > s.slice.Len() {
		panic("slots: too few rows")
	}
}

// From returns the slots from i on.
func (s Of[V]) From(i int) Of[V] { return Of[V]{s.slice, s.path, s.first + i} }

// Get returns the value in slot i.
func (s Of[V]) Get(i int) V {
	field := s.path.In(s.slice.Index(s.first + i))
	if p, ok := field.Addr().Interface().(*V); ok {
		return *p
	}
	return field.Convert(reflect.TypeFor[V]()).Interface().(V)
}

// Set stores a value in slot i.
func (s Of[V]) Set(i int, v V) {
	field := s.path.In(s.slice.Index(s.first + i))
	if p, ok := field.Addr().Interface().(*V); ok {
		*p = v
		return
	}
	named := v // only this copy escapes
	field.Set(reflect.ValueOf(&named).Elem().Convert(field.Type()))
}

// Copy stores values in the first slots.
func (s Of[V]) Copy(values []V) {
	for i, v := range values {
		s.Set(i, v)
	}
}

// RowsIn is RowsOf for a slice whose type is known only to reflection.
func RowsIn(slice reflect.Value) Rows { return Rows{slice} }

// Value returns a field, of type t, of row i.
func (r Rows) Value(path Path, _ reflect.Type, i int) reflect.Value { return path.In(r.slice.Index(i)) }

// SetSlice stores all[from:to:to] in a field of row i, which has all's type.
func (r Rows) SetSlice(path Path, i int, all reflect.Value, from, to int) {
	path.In(r.slice.Index(i)).Set(all.Slice3(from, to, to))
}

// SetPointer stores in a field of row i the address of an element of all, or nil for a negative one.
func (r Rows) SetPointer(path Path, i int, all reflect.Value, element int) {
	if field := path.In(r.slice.Index(i)); element >= 0 {
		field.Set(all.Index(element).Addr())
	} else {
		field.SetZero()
	}
}

// At returns one slot, for reading the value at p.
func At[V any](p *V) Of[V] { return Slice([]V{*p}) }

// Box returns *p in an interface.
func Box[V Boxed](p *V, _ any) any { return *p }

// SetTime is Set for a time.
func SetTime(dst Of[time.Time], i int, t time.Time) { dst.Set(i, t) }
