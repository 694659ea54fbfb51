// Package slots gives access to one field of every element of a slice, so that
// structs can be filled and read a column at a time.
package slots

import (
	"reflect"
	"time"
)

// Boxed is the set of types that [Box] takes. An interface holds each by a pointer.
type Boxed interface {
	int64 | float64 | string | []byte | time.Time
}

// A Path locates a field within an element.
type Path struct {
	index  []int
	offset uintptr
}

// NewPath returns the path to the field of t that [reflect.Type.FieldByIndex]
// would find. It must not pass through a pointer. An empty index is the element itself.
func NewPath(t reflect.Type, index []int) Path {
	p := Path{index: index}
	for _, i := range index {
		field := t.Field(i)
		t, p.offset = field.Type, p.offset+field.Offset
	}
	return p
}

// In returns the field within an element.
func (p Path) In(element reflect.Value) reflect.Value {
	for _, i := range p.index {
		element = element.Field(i)
	}
	return element
}

// Slice returns the elements of a slice as slots.
func Slice[V any](values []V) Of[V] { return Field[V](RowsOf(values), Path{}) }

// SetBits stores the first n bits of a bitmap, the lowest first.
func SetBits(dst Of[bool], bitmap []byte, n int) {
	dst.Limit(n)
	for at, bits := range bitmap[:n/8] {
		eight := dst.From(8 * at)
		eight.Set(0, bits&1 != 0)
		eight.Set(1, bits&2 != 0)
		eight.Set(2, bits&4 != 0)
		eight.Set(3, bits&8 != 0)
		eight.Set(4, bits&16 != 0)
		eight.Set(5, bits&32 != 0)
		eight.Set(6, bits&64 != 0)
		eight.Set(7, bits&128 != 0)
	}
	for i := n &^ 7; i < n; i++ {
		dst.Set(i, bitmap[i/8]>>(i%8)&1 != 0)
	}
}
