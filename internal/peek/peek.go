// Package peek reads and writes numbers in a buffer for codecs that have checked
// their positions already, a whole batch of rows at a time.
package peek

// Number is the set of types that a wire format holds as their own bytes.
type Number interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

// Strided fills dst with the numbers at first, first+stride and so on.
func Strided[T Number](dst []T, w Window, first, stride int) {
	for ; len(dst) >= 4; dst, first = dst[4:], first+4*stride {
		dst[0] = Load[T](w, first)
		dst[1] = Load[T](w, first+stride)
		dst[2] = Load[T](w, first+2*stride)
		dst[3] = Load[T](w, first+3*stride)
	}
	for i := range dst {
		dst[i] = Load[T](w, first+i*stride)
	}
}
