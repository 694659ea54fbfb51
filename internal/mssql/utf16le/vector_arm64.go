//go:build !purego

package utf16le

// Go itself needs NEON on arm64, and x/sys/cpu cannot see it on every system.
const useVector = true

// vectorToUTF8 converts src, which is even and not empty, to dst, which has
// roomForUTF8. It returns the size of the result.
func vectorToUTF8(dst, src []byte) int {
	var end [1]int32
	size, _ := vectorColumn(dst[:0], end[:], src, []Span{{0, uint32(len(src))}})
	return size
}
