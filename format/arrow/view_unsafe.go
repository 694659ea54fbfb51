//go:build !purego

package arrow

import (
	"unsafe"

	"github.com/millrace/millrace/frame"
)

// view returns the memory of a fixed-width column.
//
// Invariant: T holds no pointers and no padding, so its memory is only bytes.
func view[T frame.Element](c *frame.Column) []byte {
	values := frame.Values[T](c)
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(values[0])))
}
