package compare

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/text"
)

// numbers spells the values of a column that holds numbers, or is compared with one that does.
func numbers(t, other columnType) spelling {
	var n number
	var digits []byte
	switch {
	case t.isNamed("BIT"), t.isNamed("VARBIT"):
		return parsed(t, func(dst, s []byte) []byte {
			v, err := strconv.ParseUint(string(s), 2, 64)
			if err != nil {
				return appendUnparsed(dst, s)
			}
			digits = text.AppendUint(digits[:0], v)
			return n.appendOrdered(dst, digits)
		})
	case t.isText() && other.Kind == frame.Bool:
		return parsed(t, func(dst, s []byte) []byte {
			if v, err := strconv.ParseBool(string(s)); err == nil {
				if s = []byte("0"); v {
					s = []byte("1")
				}
			}
			return n.appendOrdered(dst, s)
		})
	case t.Kind.IsFloat() && other.Kind.IsInteger(): // a copy keeps every digit of an integer
		return buffered(func(dst []byte, c *frame.Column, row int) []byte {
			digits = appendExactly(digits[:0], floatAt(c, row))
			return n.appendOrdered(dst, digits)
		})
	case other.Kind.IsFloat() && !t.Kind.IsInteger():
		return besideFloats(t, other)
	}
	return parsed(t, n.appendOrdered)
}

// besideFloats gives a decimal that is exactly a float the float's shortest digits, which are what a copy of it has.
func besideFloats(t, other columnType) spelling {
	var n number
	var digits, shortest, exact []byte
	size := 64
	if other.Kind == frame.Float32 {
		size = 32
	}
	return parsed(t, func(dst, s []byte) []byte {
		dst = n.appendOrdered(dst, s)
		v, ok := text.ParseFloat(s, size)
		if !ok {
			return dst
		}
		digits = text.AppendFloat(digits[:0], v, size)
		if shortest = n.appendOrdered(shortest[:0], digits); bytes.Equal(dst, shortest) {
			return dst
		}
		digits = appendExactly(digits[:0], v)
		if exact = n.appendOrdered(exact[:0], digits); bytes.Equal(dst, exact) {
			return append(dst[:0], shortest...)
		}
		return dst
	})
}

func floatAt(c *frame.Column, row int) float64 {
	if c.Kind == frame.Float32 {
		return float64(frame.Values[float32](c)[row])
	}
	return frame.Values[float64](c)[row]
}

func appendExactly(dst []byte, v float64) []byte {
	const mostDigits = 767
	if v == math.Trunc(v) {
		return strconv.AppendFloat(dst, v, 'f', 0, 64)
	}
	return strconv.AppendFloat(dst, v, 'e', mostDigits, 64)
}

// bitBytes spells a MySQL BIT as a copy into a column of bytes does.
func bitBytes() spelling {
	var word [8]byte
	return func(c *frame.Column, row int) []byte {
		v := frame.Values[uint64](c)[row]
		binary.BigEndian.PutUint64(word[:], v)
		return word[len(word)-(max(c.Precision, bits.Len64(v), 1)+7)/8:]
	}
}

// A number is 0.digits times 10^exponent. Its digits neither start nor end with 0, so zero has none.
type number struct {
	negative bool
	digits   []byte
	exponent int64
}

// parse reads a number as JSON writes it. Text such as 007 is more than a number, and is refused.
func (n *number) parse(s []byte) bool {
	s, n.negative = bytes.CutPrefix(s, []byte{'-'})
	whole, s := cutDigits(s)
	var fraction []byte
	if len(s) > 0 && s[0] == '.' {
		if fraction, s = cutDigits(s[1:]); len(fraction) == 0 {
			return false
		}
	}
	var power int64
	if len(s) > 0 {
		var ok bool
		if power, ok = text.ParseInt(s[1:]); !ok || s[0] != 'e' && s[0] != 'E' || int64(int32(power)) != power {
			return false
		}
	}
	n.digits = append(append(n.digits[:0], whole...), fraction...)
	significant := bytes.TrimLeft(n.digits, "0")
	n.exponent = power + int64(len(significant)-len(fraction))
	n.digits = append(n.digits[:0], bytes.TrimRight(significant, "0")...)
	return len(whole) == 1 || len(whole) > 1 && whole[0] != '0'
}

func cutDigits(s []byte) (digits, rest []byte) {
	at := 0
	for at < len(s) && s[at]-'0' <= 9 {
		at++
	}
	return s[:at], s[at:]
}

// appendOrdered appends the number that s spells, in bytes that sort as numbers do.
func (n *number) appendOrdered(dst, s []byte) []byte {
	const minusInfinity, negative, zero, positive, infinity, notANumber = 1, 2, 3, 4, 5, 6
	if !n.parse(s) {
		switch string(s) {
		case "-Inf", "-Infinity":
			return append(dst, minusInfinity)
		case "+Inf", "Infinity":
			return append(dst, infinity)
		case "NaN":
			return append(dst, notANumber)
		}
		return appendUnparsed(dst, s)
	}
	if len(n.digits) == 0 {
		return append(dst, zero)
	}
	start := len(dst)
	dst = binary.BigEndian.AppendUint64(append(dst, positive), uint64(n.exponent)^signBit)
	if dst = append(append(dst, n.digits...), 0); n.negative {
		for i := start; i < len(dst); i++ {
			dst[i] = ^dst[i]
		}
		dst[start] = negative
	}
	return dst
}

// appendText appends the one spelling of the number that a document gets.
func (n *number) appendText(dst []byte) []byte {
	const zeros = "00000000000000000000"
	if len(n.digits) == 0 {
		return append(dst, '0')
	}
	if n.negative {
		dst = append(dst, '-')
	}
	switch point, length := n.exponent, int64(len(n.digits)); {
	case point > 0 && point < length:
		return append(append(append(dst, n.digits[:point]...), '.'), n.digits[point:]...)
	case point >= length && point-length <= int64(len(zeros)):
		return append(append(dst, n.digits...), zeros[:point-length]...)
	}
	if dst = append(append(dst, "0."...), n.digits...); n.exponent != 0 {
		dst = text.AppendInt(append(dst, 'e'), n.exponent)
	}
	return dst
}
