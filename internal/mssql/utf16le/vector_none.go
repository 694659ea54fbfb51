//go:build !(amd64 || arm64) || purego

package utf16le

// With useVector false the rest is never called; it lets the callers compile.
const useVector = false

func vectorToUTF8(dst, src []byte) int { return portableToUTF8(dst, src) }

func vectorToUTF16(dst []byte, src string) int { return portableToUTF16(dst, src) }

func vectorColumn(data []byte, _ []int32, _ []byte, _ []Span) (size, done int) { return len(data), 0 }

func borrow[T text](src T) string { return string(src) }
