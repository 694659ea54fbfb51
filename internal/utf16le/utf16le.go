// Package utf16le converts between UTF-8 and the little-endian UTF-16 that
// SQL Server speaks.
package utf16le

import (
	"encoding/binary"
	"unicode/utf16"
	"unicode/utf8"
)

// A Span is where one string lies in a buffer, in bytes.
type Span struct{ Start, Len uint32 }

// AppendUTF8 appends the UTF-16LE text src to dst as UTF-8. An unpaired
// surrogate becomes U+FFFD, and so does the last byte of an odd length.
func AppendUTF8(dst, src []byte) []byte {
	for len(src) >= 2 {
		r := rune(binary.LittleEndian.Uint16(src))
		src = src[2:]
		if utf16.IsSurrogate(r) && len(src) >= 2 {
			if r = utf16.DecodeRune(r, rune(binary.LittleEndian.Uint16(src))); r != utf8.RuneError {
				src = src[2:]
			}
		}
		dst = utf8.AppendRune(dst, r)
	}
	if len(src) == 1 {
		dst = utf8.AppendRune(dst, utf8.RuneError)
	}
	return dst
}

// AppendColumn converts each span of src as AppendUTF8 does, appending its
// text to data and the length that data then has to offsets. The caller keeps
// data under 2 GiB.
func AppendColumn(data []byte, offsets []int32, src []byte, spans []Span) ([]byte, []int32) {
	for _, s := range spans {
		data = AppendUTF8(data, src[s.Start:][:s.Len])
		offsets = append(offsets, int32(len(data)))
	}
	return data, offsets
}

// AppendUTF16 appends the UTF-8 text src to dst as UTF-16LE. Each byte that is
// not part of a valid sequence becomes U+FFFD, as when ranging over a string.
func AppendUTF16(dst, src []byte) []byte { return AppendString(dst, string(src)) }

// AppendString is AppendUTF16 for a string.
func AppendString(dst []byte, s string) []byte {
	for _, r := range s {
		if r > 0xFFFF {
			var high rune
			high, r = utf16.EncodeRune(r)
			dst = binary.LittleEndian.AppendUint16(dst, uint16(high))
		}
		dst = binary.LittleEndian.AppendUint16(dst, uint16(r))
	}
	return dst
}

// Len returns how many code units, of two bytes each, AppendString appends for s.
func Len(s string) int {
	n := 0
	for _, r := range s {
		n += utf16.RuneLen(r)
	}
	return n
}

// LenBytes is Len for a byte slice.
func LenBytes(b []byte) int { return Len(string(b)) }
