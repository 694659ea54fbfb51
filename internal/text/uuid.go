package text

import (
	"encoding/binary"
	"slices"
	"strings"
)

// UUIDLength is the length of a UUID's text.
const UUIDLength = 36

// AppendUUID appends the 36-character form in lower case, as RFC 9562 has it.
func AppendUUID(dst []byte, id [16]byte) []byte { return appendUUID(dst, &id, &lowerHex) }

// AppendUpperUUID appends it in capitals, as SQL Server writes it.
func AppendUpperUUID(dst []byte, id [16]byte) []byte { return appendUUID(dst, &id, &upperHex) }

var lowerHex, upperHex = hexPairs("0123456789abcdef"), hexPairs("0123456789ABCDEF")

func hexPairs(digits string) (pairs [256][2]byte) {
	for b := range pairs {
		pairs[b] = [2]byte{digits[b>>4], digits[b&15]}
	}
	return pairs
}

func appendUUID(dst []byte, id *[16]byte, pairs *[256][2]byte) []byte {
	dst = slices.Grow(dst, UUIDLength)[:len(dst)+UUIDLength]
	s := (*[UUIDLength]byte)(dst[len(dst)-UUIDLength:])
	put := func(at, i int) { *(*[2]byte)(s[at:]), *(*[2]byte)(s[at+2:]) = pairs[id[i]], pairs[id[i+1]] }
	put(0, 0)
	put(4, 2)
	put(9, 4)
	put(14, 6)
	put(19, 8)
	put(24, 10)
	put(28, 12)
	put(32, 14)
	s[8], s[13], s[18], s[23] = '-', '-', '-', '-'
	return dst
}

// hexValues has a digit's value, and for any other byte a negative one.
var hexValues = func() (values [256]int8) {
	for b := range values {
		values[b] = int8(max(strings.IndexByte("0123456789abcdef", byte(b)), strings.IndexByte("0123456789ABCDEF", byte(b))))
	}
	return values
}()

// ParseUUID reads the 36-character form in either case.
func ParseUUID(s []byte) (id [16]byte, ok bool) {
	if len(s) != UUIDLength || s[8] != '-' || s[13] != '-' || s[18] != '-' || s[23] != '-' {
		return id, false
	}
	four := func(at int) int64 {
		return int64(hexValues[s[at]])<<12 | int64(hexValues[s[at+1]])<<8 | int64(hexValues[s[at+2]])<<4 | int64(hexValues[s[at+3]])
	}
	a, b, c, d := four(0)<<16|four(4), four(9)<<16|four(14), four(19)<<16|four(24), four(28)<<16|four(32)
	binary.BigEndian.PutUint64(id[:], uint64(a<<32|b))
	binary.BigEndian.PutUint64(id[8:], uint64(c<<32|d))
	return id, a|b|c|d >= 0
}

// SwapUUID converts between the order of the text form and SQL Server's wire
// order, whose first three groups are little-endian.
func SwapUUID(id [16]byte) [16]byte {
	id[0], id[1], id[2], id[3] = id[3], id[2], id[1], id[0]
	id[4], id[5], id[6], id[7] = id[5], id[4], id[7], id[6]
	return id
}
