package tds

// countAlike counts how many of n words, stride bytes apart, agree with the
// first in the bits of mask before one does not.
func countAlike(buf []byte, mask uint64, n, stride int) int {
	first := le.Uint64(buf)
	for i, at := 0, 0; i < n; i, at = i+1, at+stride {
		if (le.Uint64(buf[at:at+8])^first)&mask != 0 {
			return i
		}
	}
	return n
}

// gatherInts fills dst from the words that lie stride bytes apart in buf.
func gatherInts[T uint8 | int16 | int32 | int64](dst []T, buf []byte, stride int) {
	at := 0
	for i := range dst {
		dst[i] = T(le.Uint64(buf[at : at+8]))
		at += stride
	}
}
