//go:build !purego && (amd64 || arm64)

package peek

import "unsafe"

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

// FromBits returns the number whose bytes are the low bytes of bits.
func FromBits[T Number](bits uint64) T { return *(*T)(unsafe.Pointer(&bits)) }

// Size returns the bytes in a T.
func Size[T Number]() int { return int(unsafe.Sizeof(T(0))) }

// Store writes v at i, little-endian.
func Store[T Number](w Window, i int, v T) { *(*T)(unsafe.Add(w.base, i)) = v }

// Copy16 copies 16 bytes from position from of src to position to.
func (w Window) Copy16(to int, src Window, from int) {
	*(*[16]byte)(unsafe.Add(w.base, to)) = *(*[16]byte)(unsafe.Add(src.base, from))
}
