// Package text writes and reads the text forms of SQL values, without
// allocating: integers, floats, decimals, dates, times and UUIDs.
//
// Parsers take the strict form that servers send. They report false, rather
// than round or wrap, when the text is not exactly a value of the type.
package text

import (
	"encoding/binary"
	"math"
	"slices"
)

// Pow10 holds every power of ten that fits in 64 bits.
var Pow10 = [20]uint64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9,
	1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
}

// IntRoom is the space that PutUint and PutInt may write to.
const IntRoom = 24

// PutUint writes v at the start of dst, which has IntRoom bytes or more, and
// returns the length. Bytes after that may be overwritten.
func PutUint(dst []byte, v uint64) int {
	if v >= 1e8 {
		n := PutUint(dst, v/1e8)
		binary.LittleEndian.PutUint64(dst[n:], EightDigits(uint32(v%1e8)))
		return n + 8
	}
	word, n := Unpadded(EightDigits(uint32(v)))
	binary.LittleEndian.PutUint64(dst, word)
	return n
}

// PutInt is PutUint for a signed value.
func PutInt(dst []byte, v int64) int {
	if v < 0 {
		dst[0] = '-'
		return 1 + PutUint(dst[1:], -uint64(v))
	}
	return PutUint(dst, uint64(v))
}

// AppendUint appends v in base ten.
func AppendUint(dst []byte, v uint64) []byte {
	dst = slices.Grow(dst, IntRoom)
	return dst[:len(dst)+PutUint(dst[len(dst):cap(dst)], v)]
}

// AppendInt appends v in base ten.
func AppendInt(dst []byte, v int64) []byte {
	dst = slices.Grow(dst, IntRoom)
	return dst[:len(dst)+PutInt(dst[len(dst):cap(dst)], v)]
}

// appendPadded appends exactly width digits of v, which is below 10^width.
func appendPadded(dst []byte, v uint64, width int) []byte {
	if width > 8 {
		dst = appendPadded(dst, v/1e8, width-8)
		v, width = v%1e8, 8
	}
	digits := EightDigits(uint32(v)) >> (8 * uint(8-width) & 63)
	return binary.LittleEndian.AppendUint64(dst, digits)[:len(dst)+width]
}

// ParseUint reads one or more digits.
func ParseUint(s []byte) (v uint64, ok bool) {
	for i, c := range s {
		digit := uint64(c - '0')
		if digit > 9 || i >= 19 && v > (math.MaxUint64-digit)/10 {
			return 0, false
		}
		v = v*10 + digit
	}
	return v, len(s) > 0
}

// ParseInt reads digits after an optional sign.
func ParseInt(s []byte) (v int64, ok bool) {
	s, negative := cutSign(s)
	size, ok := ParseUint(s)
	if negative {
		return int64(-size), ok && size <= 1<<63
	}
	return int64(size), ok && size < 1<<63
}

func cutSign(s []byte) (rest []byte, negative bool) {
	if len(s) > 0 && (s[0] == '-' || s[0] == '+') {
		return s[1:], s[0] == '-'
	}
	return s, false
}
