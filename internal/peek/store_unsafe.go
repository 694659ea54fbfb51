//go:build !purego && (amd64 || arm64)

package peek

import "unsafe"

// Invariant: as for loads, the caller has checked that every byte it touches lies
// within the capacity of the slice given to Into.

// Store writes v at i, little-endian.
func Store[T Number](w Window, i int, v T) { *(*T)(unsafe.Add(w.base, i)) = v }

// Copy16 copies 16 bytes from position from of src to position to.
func (w Window) Copy16(to int, src Window, from int) {
	*(*[16]byte)(unsafe.Add(w.base, to)) = *(*[16]byte)(unsafe.Add(src.base, from))
}
