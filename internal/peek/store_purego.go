//go:build purego || !(amd64 || arm64)

package peek

import (
	"encoding/binary"
	"math"
)

// Store writes v at i, little-endian.
func Store[T Number](w Window, i int, v T) {
	var bits uint64
	switch f := any(v).(type) {
	case float32:
		bits = uint64(math.Float32bits(f))
	case float64:
		bits = math.Float64bits(f)
	default:
		bits = uint64(v)
	}
	var word [8]byte
	binary.LittleEndian.PutUint64(word[:], bits)
	copy(w.buf[i:i+Size[T]()], word[:])
}

// Copy16 copies 16 bytes from position from of src to position to.
func (w Window) Copy16(to int, src Window, from int) { copy(w.buf[to:to+16], src.buf[from:from+16]) }
