package tdstype

import (
	"bytes"
	"errors"
	"math"
	"math/bits"
	"strconv"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/text"
)

var errNotFinite = errors.New("the value is NaN or infinite, which SQL Server cannot store")

// intRange returns the least and greatest value of an integer type or bit.
func (c *Codec) intRange() (least, most int64) {
	switch {
	case c.sql.family == familyBit:
		return 0, 1
	case c.Size == 1:
		return 0, math.MaxUint8
	}
	most = math.MaxInt64 >> (64 - 8*c.Size)
	return ^most, most
}

func (c *Codec) appendInt(dst []byte, v int64) ([]byte, error) {
	if f := c.sql.family; f != familyInt && f != familyBit {
		return c.appendConverted(text.AppendInt(dst, v), len(dst))
	}
	if least, most := c.intRange(); v < least || v > most {
		return dst, errRange
	}
	return c.appendWord(dst, uint64(v)), nil
}

// appendFloat appends a float of the given size in bits.
func (c *Codec) appendFloat(dst []byte, v float64, size int) ([]byte, error) {
	switch f := c.sql.family; {
	case f == familyNarrow || f == familyWide:
		return c.appendConverted(text.AppendFloat(dst, v, size), len(dst))
	case math.IsNaN(v) || math.IsInf(v, 0):
		return dst, errNotFinite
	case f != familyFloat:
		// The shortest digits are what the float was meant to be: 1.15 lies just below 1.15.
		return c.appendConverted(strconv.AppendFloat(dst, v, 'f', -1, size), len(dst))
	case c.Size == 8:
		return c.appendWord(dst, math.Float64bits(v)), nil
	case math.IsInf(float64(float32(v)), 0):
		return dst, errRange
	case c.exact && float64(float32(v)) != v:
		return dst, errRound
	}
	return c.appendWord(dst, uint64(math.Float32bits(float32(v)))), nil
}

// appendNumberText appends the number that s spells. Places beyond the type's are
// rounded half away from zero, as SQL Server does, but an integer takes none.
func (c *Codec) appendNumberText(dst, s []byte) ([]byte, error) {
	if c.sql.family == familyFloat {
		v, ok := text.ParseFloat(s, 8*c.Size)
		if !ok {
			return dst, notA("number that the type holds", s)
		}
		return c.appendFloat(dst, v, 8*c.Size)
	}
	digits, negative := bytes.CutPrefix(s, []byte("-"))
	if !negative {
		digits = bytes.TrimPrefix(digits, []byte("+"))
	}
	whole, places, _ := bytes.Cut(digits, []byte("."))
	if !allDigits(whole) || !allDigits(places) || len(whole)+len(places) == 0 {
		return dst, notA("number", s)
	}
	integer := c.sql.family == familyInt || c.sql.family == familyBit
	extra := places[min(len(places), int(c.scale)):]
	if (integer || c.exact) && len(bytes.TrimLeft(extra, "0")) > 0 {
		return dst, errRound
	}
	var size frame.Int128
	if kept := digits[:len(digits)-len(extra)]; len(kept) > 1 || len(whole) > 0 {
		if !text.ParseWideDecimal(size[:], kept, int(c.scale)) {
			return dst, errRange
		}
	}
	if len(extra) > 0 && extra[0] >= '5' {
		text.MultiplyAdd(size[:], 1, 1)
	}
	return c.appendMagnitude(dst, size, negative)
}

func allDigits(s []byte) bool {
	for _, c := range s {
		if c < '0' || c > '9' {
			return false
		}
	}
	return true
}

// appendUnscaled appends a two's complement number that has the type's scale.
func (c *Codec) appendUnscaled(dst []byte, v frame.Int128) ([]byte, error) {
	negative := int64(v[1]) < 0
	if negative {
		text.Negate(v[:])
	}
	return c.appendMagnitude(dst, v, negative)
}

// appendMagnitude appends a decimal, money or integer that has the type's scale.
func (c *Codec) appendMagnitude(dst []byte, size frame.Int128, negative bool) ([]byte, error) {
	if c.sql.family == familyDecimal {
		if !less(size, widePow10[c.precision]) {
			return dst, errRange
		}
		dst = append(c.appendSize(dst), byte(bit(!negative || size == frame.Int128{})))
		return le.AppendUint64(le.AppendUint64(dst, size[0]), size[1])[:len(dst)+c.Size-1], nil
	}
	fits := size[1] == 0 && text.ApplySign(size[:1], negative)
	v := int64(size[0])
	if least, most := c.intRange(); !fits || v < least || v > most {
		return dst, errRange
	}
	if c.sql.family == familyMoney && c.Size == 8 {
		return c.appendWord(dst, bits.RotateLeft64(uint64(v), 32)), nil
	}
	return c.appendWord(dst, uint64(v)), nil
}

func less(a, b frame.Int128) bool { return a[1] < b[1] || a[1] == b[1] && a[0] < b[0] }
