//go:build !purego

package peek

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

// Invariant: as for Window, with 8 readable bytes at limit. The kernels clamp
// each position to limit, and touch n elements of each slice.

// GatherPresent reads one number from each of some rows, eight rows at a time, and
// returns how many rows it took: the caller does the rest, which may be all.
//
// Where nulls[i]&nullBit is 0, dst[i] is the number at cursors[i]+skip, or at limit
// if that is less, and the cursor moves past it. Elsewhere dst[i] is 0.
func GatherPresent[T Number](dst []T, w Window, cursors []int32, nulls []byte, nullBit byte, skip, limit int) int {
	n := min(len(dst), len(cursors), len(nulls)) &^ 7
	if n == 0 || Size[T]() < 4 || !cpu.X86.HasAVX2 {
		return 0
	}
	gatherPresent(unsafe.Pointer(&dst[0]), w.base, &cursors[0], &nulls[0], n, Size[T](), int(nullBit), skip, limit)
	return n
}

//go:noescape
func gatherPresent(dst, base unsafe.Pointer, cursors *int32, nulls *byte, n, width, nullBit, skip, limit int)
