//go:build !purego && (amd64 || arm64)

package peek

import (
	"math/bits"
	"unsafe"
)

// Invariant: the caller has checked that every byte it touches lies within the
// capacity of the slice given to Into. Both architectures are little-endian and
// allow unaligned access.

// A Window reads and writes a buffer, up to its capacity, without bounds checks.
type Window struct{ base unsafe.Pointer }

// Into returns a window on buf.
func Into(buf []byte) Window { return Window{unsafe.Pointer(unsafe.SliceData(buf))} }

// U8 returns the byte at i.
func (w Window) U8(i int) uint8 { return *(*uint8)(unsafe.Add(w.base, i)) }

// U32 returns the little-endian integer at i.
func (w Window) U32(i int) uint32 { return *(*uint32)(unsafe.Add(w.base, i)) }

// U64 returns the little-endian integer at i.
func (w Window) U64(i int) uint64 { return *(*uint64)(unsafe.Add(w.base, i)) }

// Copy32 copies 32 bytes from position from of src to position to.
func (w Window) Copy32(to int, src Window, from int) {
	*(*[16]byte)(unsafe.Add(w.base, to)) = *(*[16]byte)(unsafe.Add(src.base, from))
	*(*[16]byte)(unsafe.Add(w.base, to+16)) = *(*[16]byte)(unsafe.Add(src.base, from+16))
}

// Load returns the little-endian number at i.
func Load[T Number](w Window, i int) T { return *(*T)(unsafe.Add(w.base, i)) }

// FromBits returns the number whose bytes are the low bytes of word.
func FromBits[T Number](word uint64) T { return *(*T)(unsafe.Pointer(&word)) }

// Size returns the bytes in a T.
func Size[T Number]() int { return int(unsafe.Sizeof(T(0))) }

// Store writes v at i, little-endian.
func Store[T Number](w Window, i int, v T) { *(*T)(unsafe.Add(w.base, i)) = v }

// Copy16 copies 16 bytes from position from of src to position to.
func (w Window) Copy16(to int, src Window, from int) {
	*(*[16]byte)(unsafe.Add(w.base, to)) = *(*[16]byte)(unsafe.Add(src.base, from))
}

// BigEndian returns the big-endian number at i. It may load eight bytes.
func BigEndian[T Number](w Window, i int) T {
	var word uint64
	if at := unsafe.Add(w.base, i); unsafe.Sizeof(T(0)) == 4 {
		word = uint64(bits.ReverseBytes32(*(*uint32)(at)))
	} else {
		word = bits.ReverseBytes64(*(*uint64)(at)) >> (64 - 8*unsafe.Sizeof(T(0)))
	}
	if T(1)/2 == 0 {
		return T(word)
	}
	return *(*T)(unsafe.Pointer(&word))
}
