//go:build purego

package arrow

import (
	"encoding/binary"

	"github.com/millrace/millrace/frame"
)

// view returns a copy of the memory of a fixed-width column.
func view[T frame.Element](c *frame.Column) []byte {
	data, _ := binary.Append(nil, binary.NativeEndian, frame.Values[T](c)) // every Element has a fixed size
	return data
}
