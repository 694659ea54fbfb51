//go:build purego || !(amd64 || arm64)

package peek

import (
	"encoding/binary"
	"math"
)

// A Window reads and writes a buffer, up to its capacity.
type Window struct{ buf []byte }

// Into returns a window on buf.
func Into(buf []byte) Window { return Window{buf[:cap(buf)]} }

// U8 returns the byte at i.
func (w Window) U8(i int) uint8 { return w.buf[i] }

// U32 returns the little-endian integer at i.
func (w Window) U32(i int) uint32 { return binary.LittleEndian.Uint32(w.buf[i:]) }

// U64 returns the little-endian integer at i.
func (w Window) U64(i int) uint64 { return binary.LittleEndian.Uint64(w.buf[i:]) }

// Copy32 copies 32 bytes from position from of src to position to.
func (w Window) Copy32(to int, src Window, from int) { copy(w.buf[to:to+32], src.buf[from:from+32]) }

// Load returns the little-endian number at i.
func Load[T Number](w Window, i int) T {
	var bits [8]byte
	copy(bits[:], w.buf[i:i+Size[T]()])
	return FromBits[T](binary.LittleEndian.Uint64(bits[:]))
}

// FromBits returns the number whose bytes are the low bytes of bits.
func FromBits[T Number](bits uint64) T {
	switch any(T(0)).(type) {
	case float32:
		return T(math.Float32frombits(uint32(bits)))
	case float64:
		return T(math.Float64frombits(bits))
	}
	return T(bits)
}

// Size returns the bytes in a T.
func Size[T Number]() int {
	switch any(T(0)).(type) {
	case int8, uint8:
		return 1
	case int16, uint16:
		return 2
	case int32, uint32, float32:
		return 4
	}
	return 8
}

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

// BigEndian returns the big-endian number at i. It may load eight bytes.
func BigEndian[T Number](w Window, i int) T {
	return FromBits[T](binary.BigEndian.Uint64(w.buf[i:]) >> (64 - 8*Size[T]()))
}
