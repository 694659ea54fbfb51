package rowtext

import (
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"math/bits"
	"strings"
)

// PlainJSON returns the position of the first quote, backslash or control character, or len(s).
func PlainJSON(s []byte) int {
	const low, high = 0x0101010101010101, 0x8080808080808080
	n := 0
	for ; n+8 <= len(s); n += 8 {
		w := binary.LittleEndian.Uint64(s[n:])
		if found := ((w - ' '*low) | ((w ^ '"'*low) - low) | ((w ^ '\\'*low) - low)) &^ w & high; found != 0 {
			return n + bits.TrailingZeros64(found)/8
		}
	}
	for n < len(s) && s[n] >= ' ' && s[n] != '"' && s[n] != '\\' {
		n++
	}
	return n
}

// EscapeJSON appends the inside of a JSON string.
func EscapeJSON(dst, value []byte) []byte {
	for {
		n := PlainJSON(value)
		if dst = append(dst, value[:n]...); n == len(value) {
			return dst
		}
		if i := strings.IndexByte(JSONBytes, value[n]); i >= 0 {
			dst = append(dst, '\\', JSONLetters[i])
		} else {
			dst = hex.AppendEncode(append(dst, `\u00`...), value[n:n+1])
		}
		value = value[n+1:]
	}
}

// appendNumber appends a numeric's text, as a string if JSON has no such number.
func appendNumber(dst, number []byte) []byte {
	if n := len(number); n > 0 && number[n-1]-'0' <= 9 && json.Valid(number) {
		return append(dst, number...)
	}
	return append(EscapeJSON(append(dst, '"'), number), '"')
}

// The letters that may follow a backslash in JSON, and the bytes that they mean.
const (
	JSONLetters = `"\/bfnrt`
	JSONBytes   = "\"\\/\b\f\n\r\t"
)
