//go:build !purego

package slots

import (
	"reflect"
	"time"
	"unsafe"
)

// Invariant: Field, Value, SetSlice and SetPointer are called with a path made for the rows' element type, and
// with a V that has the field's memory layout (the field's type is V, or is
// convertible to V without a change of representation). Get, Set, SetTime and From are
// called with an index below the length that Limit has checked.

// Rows is a slice of any element type.
type Rows struct {
	first  unsafe.Pointer
	stride uintptr
	n      int
}

// RowsOf erases the element type of a slice.
func RowsOf[T any](rows []T) Rows {
	return Rows{unsafe.Pointer(unsafe.SliceData(rows)), unsafe.Sizeof(rows[0]), len(rows)}
}

// Of is one field, of type V, in each of some rows.
type Of[V any] Rows

// Field selects a field of the rows.
func Field[V any](rows Rows, path Path) Of[V] {
	if rows.n > 0 {
		rows.first = unsafe.Add(rows.first, path.offset)
	}
	return Of[V](rows)
}

// Limit panics unless there are n slots or more.
func (s Of[V]) Limit(n int) {
	if n > s.n {
		panic("slots: too few rows")
	}
}

// From returns the slots from i on.
func (s Of[V]) From(i int) Of[V] {
	return Of[V]{unsafe.Add(s.first, uintptr(i)*s.stride), s.stride, s.n - i}
}

// Get returns the value in slot i.
func (s Of[V]) Get(i int) V { return *(*V)(unsafe.Add(s.first, uintptr(i)*s.stride)) }

// Set stores a value in slot i.
func (s Of[V]) Set(i int, v V) { *(*V)(unsafe.Add(s.first, uintptr(i)*s.stride)) = v }

// Copy stores values in the first slots.
func (s Of[V]) Copy(values []V) {
	s.Limit(len(values))
	first, stride, i := s.first, s.stride, 0
	for ; i < len(values)-3; i += 4 {
		at, four := unsafe.Add(first, uintptr(i)*stride), (*[4]V)(unsafe.Pointer(&values[i]))
		*(*V)(at) = four[0]
		*(*V)(unsafe.Add(at, stride)) = four[1]
		*(*V)(unsafe.Add(at, 2*stride)) = four[2]
		*(*V)(unsafe.Add(at, 3*stride)) = four[3]
	}
	for ; i < len(values); i++ {
		s.Set(i, values[i])
	}
}

// RowsIn is RowsOf for a slice whose type is known only to reflection.
func RowsIn(slice reflect.Value) Rows {
	return Rows{slice.UnsafePointer(), slice.Type().Elem().Size(), slice.Len()}
}

// Value returns a field, of type t, of row i.
func (r Rows) Value(path Path, t reflect.Type, i int) reflect.Value {
	field := Field[struct{}](r, path)
	field.Limit(i + 1)
	return reflect.NewAt(t, field.From(i).first).Elem()
}

// SetSlice stores all[from:to:to] in a field of row i, which has all's type. Unlike reflection it allocates nothing.
func (r Rows) SetSlice(path Path, i int, all reflect.Value, from, to int) {
	type header struct {
		first    unsafe.Pointer
		len, cap int
	}
	field, elements := Field[header](r, path), Of[struct{}](RowsIn(all))
	field.Limit(i + 1)
	if elements.Limit(to); from < to { // a pointer must not lead past the end
		elements = elements.From(from)
	}
	field.Set(i, header{elements.first, to - from, to - from})
}

// SetPointer stores in a field of row i the address of an element of all, or nil for a negative one.
func (r Rows) SetPointer(path Path, i int, all reflect.Value, element int) {
	var address unsafe.Pointer
	if element >= 0 {
		address = unsafe.Pointer(all.Index(element).UnsafeAddr())
	}
	field := Field[unsafe.Pointer](r, path)
	field.Limit(i + 1)
	field.Set(i, address)
}

// At returns one slot, for reading the value at p.
func At[V any](p *V) Of[V] { return Slice(unsafe.Slice(p, 1)) }

// Box returns *p in an interface, without the copy that would be an allocation, so *p must
// never change again. The interface like holds any V.
func Box[V Boxed](p *V, like any) any {
	_ = like.(V)
	(*struct{ typ, value unsafe.Pointer })(unsafe.Pointer(&like)).value = unsafe.Pointer(p)
	return like
}

// timeWords is laid out like a time.Time, as a test checks.
type timeWords struct {
	wall     uint64
	ext      int64
	location *time.Location
}

// SetTime is Set for a time. A reused slot nearly always has the location already, and
// storing a pointer is work for the collector, so that is stored only if it differs.
func SetTime(dst Of[time.Time], i int, t time.Time) {
	to, from := (*timeWords)(unsafe.Add(dst.first, uintptr(i)*dst.stride)), (*timeWords)(unsafe.Pointer(&t))
	if to.wall, to.ext = from.wall, from.ext; to.location != from.location {
		to.location = from.location
	}
}
