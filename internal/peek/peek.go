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

// ClearBits clears bit first+i of a bitmap, which ends with those bits, if flags[i] has the
// bit at a position. The flags are followed by eight zeros within their capacity.
func ClearBits(bitmap []byte, first int, flags []byte, position uint) {
	const lowBits, gather = 0x0101010101010101, 0x0102040810204080
	bitmap, shift, carry := bitmap[first/8:], uint(first%8), uint64(0)
	w, whole := Into(flags), bitmap[:(len(flags)+7)/8]
	for i := range whole {
		carry |= (w.U64(8*i) >> (position & 7) & lowBits) * gather >> 56 << (shift & 7)
		whole[i] &^= byte(carry)
		carry >>= 8
	}
	bitmap[len(bitmap)-1] &^= byte(carry)
}

// Warm brings buf into the nearest cache. A walk from row to row would wait for each line in
// turn, while these loads overlap. The result means nothing, and keeps them from being dropped.
//
//go:noinline
func Warm(buf []byte) (union byte) {
	const line = 64
	for ; len(buf) > 4*line; buf = buf[4*line:] {
		union |= buf[0] | buf[line] | buf[2*line] | buf[3*line]
	}
	return union
}
