// Package utf16le converts between UTF-8 and the little-endian UTF-16 that SQL
// Server speaks. Bad input is never an error: as in the standard library, it
// becomes U+FFFD.
//
// The Append functions store whole words and vectors and then step over the
// part that counts. So they may overwrite any of dst's spare capacity, which
// must not overlap the source, and they grow dst unless it has room for the
// worst case and 64 bytes more. The worst case is 1.5 times the source on the
// way to UTF-8, and twice the source on the way to UTF-16. A buffer that is
// reused soon stops growing.
//
// The work is done by one of three sets of kernels with the same results: AVX2
// (written by the program in gen), NEON, and portable Go, which serves other
// processors and the purego build tag.
package utf16le

import (
	"slices"
	"unicode/utf8"
)

const (
	// slack is how far past its worst case a kernel may write.
	slack = 64

	// piece is the most source that a kernel takes at once. Long text goes in
	// pieces so that dst grows by what the text needs, not by its worst case,
	// and because the scheduler cannot interrupt assembly.
	piece = 32 << 10
)

// text is UTF-8, valid or not.
type text interface{ string | []byte }

// AppendUTF8 appends the UTF-16LE text src to dst as UTF-8. An unpaired
// surrogate becomes U+FFFD, and so does the last byte of an odd length.
func AppendUTF8(dst, src []byte) []byte {
	n := len(src)
	if n == 0 || n > piece || n%2 != 0 || cap(dst)-len(dst) < roomForUTF8(n) {
		return appendUTF8Pieces(dst, src)
	}
	if useVector {
		return dst[:len(dst)+vectorToUTF8(spare(dst), src)]
	}
	return dst[:len(dst)+portableToUTF8(spare(dst), src)]
}

// appendUTF8Pieces takes what a kernel cannot take as it is.
func appendUTF8Pieces(dst, src []byte) []byte {
	for len(src) >= 2 {
		n := min(len(src)&^1, piece)
		if n == piece && IsHigh(src[n-2:]) {
			n -= 2
		}
		dst = slices.Grow(dst, roomForUTF8(n)+(len(src)-n)/2)
		dst, src = AppendUTF8(dst, src[:n]), src[n:]
	}
	if len(src) == 1 {
		dst = utf8.AppendRune(dst, utf8.RuneError)
	}
	return dst
}

// IsHigh reports whether text starts with the first half of a surrogate pair.
func IsHigh(text []byte) bool { return text[1]&0xFC == 0xD8 }

// A Span is where one string lies in a buffer, in bytes.
type Span struct{ Start, Len uint32 }

// AppendColumn converts each span of src as [AppendUTF8] does, appending its
// text to data and the length that data then has to offsets. The offsets are
// only right if data stays under 2 GiB, which the caller must see to.
//
// It is much faster for short strings than a call for each, except for spans
// in the last 64 bytes of src, so src should be the whole buffer. A span that
// lies outside src panics, as slicing does.
func AppendColumn(data []byte, offsets []int32, src []byte, spans []Span) ([]byte, []int32) {
	src = slices.Clip(src)
	offsets = slices.Grow(offsets, len(spans))
	ends := offsets[len(offsets):][:len(spans)]
	for i := 0; i < len(spans); i++ {
		if useVector {
			size, done := vectorColumn(data, ends[i:], src, spans[i:])
			data = data[:size]
			if i += done; i == len(spans) {
				break
			}
		}
		data = AppendUTF8(data, src[spans[i].Start:][:spans[i].Len])
		ends[i] = int32(len(data))
	}
	return data, offsets[:len(offsets)+len(spans)]
}

// AppendUTF16 appends the UTF-8 text src to dst as UTF-16LE. Each byte that is
// not part of a valid sequence becomes U+FFFD, as when ranging over a string.
func AppendUTF16(dst, src []byte) []byte { return appendUTF16(dst, src) }

// AppendString is [AppendUTF16] for a string.
func AppendString(dst []byte, s string) []byte { return appendUTF16(dst, s) }

func appendUTF16[T text](dst []byte, src T) []byte {
	if n := len(src); useVector && 0 < n && n <= piece && cap(dst)-len(dst) >= roomForUTF16(n) {
		if size := vectorToUTF16(spare(dst), borrow(src)); size >= 0 {
			return dst[:len(dst)+size]
		}
	}
	return appendUTF16Pieces(dst, src)
}

// appendUTF16Pieces takes any text. A piece that is not valid goes to the
// portable kernel.
func appendUTF16Pieces[T text](dst []byte, src T) []byte {
	for len(src) > 0 {
		n := cut(src, piece)
		// What follows this piece takes at least two bytes for every three.
		dst = slices.Grow(dst, roomForUTF16(n)+(len(src)-n)/3*2)
		size := -1
		if useVector {
			size = vectorToUTF16(spare(dst), borrow(src[:n]))
		}
		if size < 0 {
			size = portableToUTF16(spare(dst), src[:n])
		}
		dst, src = dst[:len(dst)+size], src[n:]
	}
	return dst
}

// Len returns how many code units, of two bytes each, [AppendString] appends for src.
func Len(src string) int {
	units := asciiPrefix(src)
	if src = src[units:]; len(src) == 0 {
		return units
	}
	// Only valid text can be counted by its lead bytes, and converting it costs
	// little more than checking it.
	const step = 480
	var scratch [2*step + slack]byte
	for len(src) > 0 {
		n := cut(src, step)
		units += len(appendUTF16(scratch[:0], src[:n])) / 2
		src = src[n:]
	}
	return units
}

// cut returns a length, at most limit, at which src splits between characters.
func cut[T text](src T, limit int) int {
	if len(src) <= limit {
		return len(src)
	}
	for n := limit; n > limit-utf8.UTFMax; n-- {
		if utf8.RuneStart(src[n]) {
			return n
		}
	}
	return limit
}

func roomForUTF8(n int) int  { return n + n>>1 + slack }
func roomForUTF16(n int) int { return 2*n + slack }

func spare(b []byte) []byte { return b[len(b):cap(b)] }
