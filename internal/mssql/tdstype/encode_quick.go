package tdstype

import (
	"math"
	"slices"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/calendar"
	"github.com/millrace/millrace/internal/peek"
	"github.com/millrace/millrace/internal/text"
)

// encodeQuickly encodes n rows of the commonest types in loops without calls. It
// reports false, having done nothing, for other types and when any value needs
// more care: the plain way then does it, or finds the words for what is wrong.
func (c *ColumnEncoder) encodeQuickly(from, n int) bool {
	src, f := c.Src, c.sql.family
	switch {
	case c.Nulls && c.Layout == LayoutFixed:
		return false
	case f == familyInt && src.Kind.IsInteger():
		least, most := c.intRange()
		return c.intWords(from, n, least, most) && c.putWords(from)
	case f == familyDate && src.Kind == frame.Date:
		return intWords[int32](c, from, n, calendar.YearOneDays, calendar.MaxDays, calendar.YearOneDays) && c.putWords(from)
	case f == familyFloat && src.Kind == frame.Float64 && c.Size == 8:
		return c.floatWords(from, n) && c.putWords(from)
	case f == familyDecimal && (src.Kind == frame.Decimal64 && src.Scale == int(c.scale) || src.Kind.IsInteger() && c.scale == 0):
		most := int64(min(text.Pow10[min(c.precision, 19)]-1, math.MaxInt64))
		return c.intWords(from, n, -most, most) && c.putDecimals(from)
	case c.Layout == LayoutShort && c.charset != wide && f != familyVector && src.Kind.IsBytes():
		return c.putShortText(from, n)
	}
	return false
}

func (c *ColumnEncoder) intWords(from, n int, least, most int64) bool {
	switch c.Src.Kind {
	case frame.Int8:
		return intWords[int8](c, from, n, least, most, 0)
	case frame.Int16:
		return intWords[int16](c, from, n, least, most, 0)
	case frame.Int32:
		return intWords[int32](c, from, n, least, most, 0)
	case frame.Uint8:
		return intWords[uint8](c, from, n, least, most, 0)
	case frame.Uint16:
		return intWords[uint16](c, from, n, least, most, 0)
	case frame.Uint32:
		return intWords[uint32](c, from, n, least, most, 0)
	case frame.Uint64:
		return intWords[uint64](c, from, n, 0, most, 0)
	}
	return intWords[int64](c, from, n, least, most, 0)
}

// intWords sets c.words to n values less epoch, if all lie between least and most.
func intWords[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64](c *ColumnEncoder, from, n int, least, most, epoch int64) bool {
	c.words = slices.Grow(c.words[:0], n)[:n]
	values := frame.Values[T](c.Src)[from : from+n]
	words := c.words[:len(values)]
	for i, v := range values {
		if uint64(int64(v)-least) > uint64(most-least) {
			return false
		}
		words[i] = uint64(int64(v) - epoch)
	}
	return true
}

func (c *ColumnEncoder) floatWords(from, n int) bool {
	c.words = slices.Grow(c.words[:0], n)[:n]
	for i, v := range frame.Values[float64](c.Src)[from : from+n] {
		if v-v != 0 { // not finite
			return false
		}
		c.words[i] = math.Float64bits(v)
	}
	return true
}

// room returns the buffers for n values that take size bytes at most.
func (c *ColumnEncoder) room(n, size int) (wire []byte, ends []int) {
	c.Wire = slices.Grow(c.Wire[:0], size+block)
	return c.Wire[:size+block], c.Ends[1 : 1+n]
}

// filled takes in what was written to the buffers from room.
func (c *ColumnEncoder) filled(n, size int) bool {
	c.Wire, c.Ends = c.Wire[:size], c.Ends[:1+n]
	return true
}

func (c *ColumnEncoder) putWords(from int) bool {
	words, size, prefix := c.words, c.Size, int(bit(c.Layout == LayoutByte))
	wire, ends := c.room(len(words), len(words)*(prefix+size))
	at := 0
	for i, word := range words {
		value := (*[9]byte)(wire[at:])
		if c.Nulls && c.Src.IsNull(from+i) {
			value[0], at = 0, at+1
		} else {
			value[0], at = byte(size), at+prefix+size
			le.PutUint64(value[prefix&1:], word)
		}
		ends[i] = at
	}
	return c.filled(len(words), at)
}

func (c *ColumnEncoder) putDecimals(from int) bool {
	words, size := c.words, c.Size
	wire, ends := c.room(len(words), len(words)*(1+size))
	at := 0
	for i, word := range words {
		value := (*[1 + longestDecimal]byte)(wire[at:])
		if c.Nulls && c.Src.IsNull(from+i) {
			value[0], at = 0, at+1
		} else {
			negative := uint64(int64(word) >> 63)
			value[0], value[1], at = byte(size), byte(negative+1), at+1+size
			le.PutUint64(value[2:], word^negative-negative)
			le.PutUint64(value[10:], 0)
		}
		ends[i] = at
	}
	return c.filled(len(words), at)
}

// passes reports whether text is the same bytes in the column's character set, and
// needs no check value by value.
func (c *ColumnEncoder) passes(text []byte) bool {
	return c.charset == verbatim && !c.exact && c.Src.Kind == frame.String || isASCII(text)
}

// putShortText encodes text or binary that goes on the wire as it is.
func (c *ColumnEncoder) putShortText(from, n int) bool {
	offsets, data := c.Src.Buffers()
	offsets = offsets[from : from+n+1]
	all := data[offsets[0]:offsets[n]]
	if len(all) > encodeBytes || c.sql.family != familyBinary && !c.passes(all) {
		return false
	}
	least := 0
	if c.sql.code == TypeChar || c.sql.code == TypeBinary {
		least = c.Size // anything shorter has to be padded
	}
	wire, ends := c.room(n, 2*n+len(all))
	out, in, at := peek.Into(wire), peek.Into(data), 0
	for i := range ends {
		start, size := int(offsets[i]), int(offsets[i+1]-offsets[i])
		length := uint16(size)
		switch {
		case size == 0 && c.Nulls && c.Src.IsNull(from+i):
			length = NullShort
		case size < least || size > c.Size || at+2+size > len(wire)-block:
			return false
		case size <= block && uint(start) <= uint(len(data)) && start+block <= len(data):
			out.Copy32(at+2, in, start)
		default:
			copy(wire[at+2:], data[start:start+size])
		}
		le.PutUint16(wire[at:], length)
		at += 2 + size
		ends[i] = at
	}
	return c.filled(n, at)
}
