package text

import (
	"bytes"
	"math"
	"strconv"
)

// exactPow10 holds the powers of ten that a float64 represents exactly.
var exactPow10 = [23]float64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11,
	1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
}

// AppendFloat appends the shortest text that reads back as v at the given size,
// 32 or 64 bits. Only very large and very small values get an exponent.
func AppendFloat(dst []byte, v float64, size int) []byte {
	format := byte('f')
	if abs := math.Abs(v); abs != 0 && (abs < 1e-6 || abs >= 1e15) {
		format = 'e'
	}
	return strconv.AppendFloat(dst, v, format, -1, size)
}

// ParseFloat reads a decimal number, correctly rounded to the given size. It
// reports false on overflow.
func ParseFloat(s []byte, size int) (float64, bool) {
	if size == 64 && len(s) <= 15 {
		// Both operands are exact, so the division rounds once.
		if unscaled, scale, ok := parseShortDecimal(s); ok && (unscaled != 0 || s[0] != '-') {
			return float64(unscaled) / exactPow10[scale], true
		}
	}
	if bytes.ContainsAny(s, "xX_") { // Go's own notations
		return 0, false
	}
	v, err := strconv.ParseFloat(string(s), size)
	return v, err == nil
}

// DecimalToFloat returns words/10^scale, correctly rounded to the given size.
// The words are a two's complement integer, least significant first.
func DecimalToFloat(words []uint64, scale, size int) (float64, bool) {
	var buf [96]byte
	v, err := strconv.ParseFloat(string(AppendWideDecimal(buf[:0], words, scale)), size)
	return v, err == nil
}
