package text

import (
	"encoding/binary"
	"math/bits"
)

// AppendDecimal appends unscaled/10^scale with exactly scale decimal places.
func AppendDecimal(dst []byte, unscaled int64, scale int) []byte {
	if scale == 0 {
		return AppendInt(dst, unscaled)
	}
	if scale >= len(Pow10) {
		return AppendWideDecimal(dst, []uint64{uint64(unscaled)}, scale)
	}
	size := uint64(unscaled)
	if unscaled < 0 {
		dst, size = append(dst, '-'), -size
	}
	dst = append(AppendUint(dst, size/Pow10[scale]), '.')
	return appendPadded(dst, size%Pow10[scale], scale)
}

// AppendWideDecimal is AppendDecimal for a two's complement integer of up to
// four words, least significant first.
func AppendWideDecimal(dst []byte, words []uint64, scale int) []byte {
	var magnitude [4]uint64
	size := magnitude[:copy(magnitude[:], words)]
	if IsNegative(size) {
		dst = append(dst, '-')
		Negate(size)
	}
	var buf [80]byte
	digits := spellWords(&buf, size)
	if scale == 0 {
		return append(dst, digits...)
	}
	if whole := len(digits) - scale; whole > 0 {
		return append(append(append(dst, digits[:whole]...), '.'), digits[whole:]...)
	}
	dst = append(dst, "0."...)
	for range scale - len(digits) {
		dst = append(dst, '0')
	}
	return append(dst, digits...)
}

// spellWords returns the digits of a magnitude, which it destroys. It fills buf
// from the end, 16 digits at a time.
func spellWords(buf *[80]byte, magnitude []uint64) []byte {
	at := len(buf)
	for more := true; more; at -= 16 {
		for len(magnitude) > 1 && magnitude[len(magnitude)-1] == 0 {
			magnitude = magnitude[:len(magnitude)-1]
		}
		var group uint64
		if len(magnitude) == 1 {
			magnitude[0], group = magnitude[0]/1e16, magnitude[0]%1e16
			more = magnitude[0] != 0
		} else {
			group = DivideWords(magnitude, 1e16)
		}
		binary.LittleEndian.PutUint64(buf[at-16:], EightDigits(uint32(group/1e8)))
		binary.LittleEndian.PutUint64(buf[at-8:], EightDigits(uint32(group%1e8)))
	}
	if binary.LittleEndian.Uint64(buf[at:]) == asciiZeros {
		at += 8
	}
	return buf[at+bits.TrailingZeros64(binary.LittleEndian.Uint64(buf[at:])^asciiZeros|1<<56)/8:]
}

// parseShortDecimal reads a plain decimal of at most 18 characters.
func parseShortDecimal(s []byte) (unscaled int64, scale int, ok bool) {
	s, negative := cutSign(s)
	point := -1
	for i, c := range s {
		switch digit := c - '0'; {
		case digit <= 9:
			unscaled = unscaled*10 + int64(digit)
		case c == '.' && point < 0:
			point, scale = i, len(s)-i-1
		default:
			return 0, 0, false
		}
	}
	if negative {
		unscaled = -unscaled
	}
	return unscaled, scale, len(s) > 1 || len(s) == 1 && point < 0
}

// ParseDecimal reads a plain decimal as a multiple of 10^-scale. It reports
// false if a digit other than zero would be lost, or on overflow.
func ParseDecimal(s []byte, scale int) (unscaled int64, ok bool) {
	if len(s) <= 18 {
		if v, places, ok := parseShortDecimal(s); !ok || places == scale {
			return v, ok
		}
	}
	var word [1]uint64
	ok = ParseWideDecimal(word[:], s, scale)
	return int64(word[0]), ok
}

// ParseWideDecimal is ParseDecimal into the words of a two's complement
// integer, least significant first.
func ParseWideDecimal(words []uint64, s []byte, scale int) bool {
	clear(words)
	s, negative := cutSign(s)
	places, digits := -1, 0
	var group uint64
	grouped := 0
	for _, c := range s {
		digit := uint64(c - '0')
		switch {
		case c == '.' && places < 0:
			places = 0
			continue
		case digit > 9, places == scale && digit != 0:
			return false
		}
		digits++
		if places == scale {
			continue
		}
		if places >= 0 {
			places++
		}
		group = group*10 + digit
		if grouped++; grouped == 19 {
			if !MultiplyAdd(words, 1e19, group) {
				return false
			}
			group, grouped = 0, 0
		}
	}
	if digits == 0 || !MultiplyAdd(words, Pow10[grouped], group) || !ScaleUp(words, scale-max(places, 0)) {
		return false
	}
	return ApplySign(words, negative)
}

// IsNegative reports the sign of a two's complement integer.
func IsNegative(words []uint64) bool { return int64(words[len(words)-1]) < 0 }

// Negate changes the sign of a two's complement integer in place.
func Negate(words []uint64) {
	var borrow uint64
	for i, w := range words {
		words[i], borrow = bits.Sub64(0, w, borrow)
	}
}

// ApplySign turns a magnitude into two's complement, and reports whether it fits.
func ApplySign(words []uint64, negative bool) bool {
	if !negative {
		return !IsNegative(words)
	}
	Negate(words)
	var union uint64
	for _, w := range words {
		union |= w
	}
	return union == 0 || IsNegative(words)
}

// MultiplyAdd sets a magnitude to magnitude*factor + addend, and reports whether it fits.
func MultiplyAdd(magnitude []uint64, factor, addend uint64) bool {
	for i, w := range magnitude {
		hi, lo := bits.Mul64(w, factor)
		var carry uint64
		magnitude[i], carry = bits.Add64(lo, addend, 0)
		addend = hi + carry
	}
	return addend == 0
}

// ScaleUp multiplies a magnitude by 10^places, and reports whether it fits.
func ScaleUp(magnitude []uint64, places int) bool {
	for ; places > 0; places -= 19 {
		if !MultiplyAdd(magnitude, Pow10[min(places, 19)], 0) {
			return false
		}
	}
	return true
}

// DivideWords divides a magnitude in place and returns the remainder.
func DivideWords(magnitude []uint64, divisor uint64) (rest uint64) {
	for i := len(magnitude) - 1; i >= 0; i-- {
		if rest != 0 || magnitude[i] != 0 {
			magnitude[i], rest = bits.Div64(rest, magnitude[i], divisor)
		}
	}
	return rest
}
