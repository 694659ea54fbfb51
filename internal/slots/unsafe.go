//go:build !purego

package slots

import "unsafe"

// Invariant: Field is called with a path made for the rows' element type, and
// with a V that has the field's memory layout (the field's type is V, or is
// convertible to V without a change of representation). Get, Set and From are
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
