package tdstype

import (
	"math"
	"math/bits"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/peek"
	"github.com/millrace/millrace/internal/text"
)

// Decode appends the values in cells to dst. Every cell lies within buf, and is
// followed there by netio.Slack bytes or more: decoders load whole words, unchecked.
// It may change the cells. base is scratch space for the value inside a sql_variant.
func (c *Codec) Decode(dst *frame.Column, buf []byte, cells []Cell, base *frame.Column) error {
	switch f := c.sql.family; {
	case f == familyBit:
		return decodeWith(decodeBits, c, dst, buf, cells)
	case f == familyInt && c.Size == 1:
		return decodeWith(decodeNumbers[uint8], c, dst, buf, cells)
	case f == familyInt && c.Size == 2:
		return decodeWith(decodeNumbers[int16], c, dst, buf, cells)
	case f == familyInt && c.Size == 4:
		return decodeWith(decodeNumbers[int32], c, dst, buf, cells)
	case f == familyInt:
		return decodeWith(decodeNumbers[int64], c, dst, buf, cells)
	case f == familyFloat && c.Size == 4:
		return decodeWith(decodeNumbers[float32], c, dst, buf, cells)
	case f == familyFloat:
		return decodeWith(decodeNumbers[float64], c, dst, buf, cells)
	case f == familyMoney && c.Size == 4:
		return decodeWith(decodeSmallMoney, c, dst, buf, cells)
	case f == familyMoney:
		return decodeWith(decodeMoney, c, dst, buf, cells)
	case f == familyDecimal && dst.Kind == frame.Decimal64:
		return decodeWith(decodeDecimals, c, dst, buf, cells)
	case f == familyDecimal:
		return decodeWith(decodeWideDecimals, c, dst, buf, cells)
	case f == familyDate:
		return decodeWith(decodeDates, c, dst, buf, cells)
	case f == familyTime:
		return decodeWith(decodeTimes, c, dst, buf, cells)
	case f == familySmallDateTime:
		return decodeWith(decodeSmallDateTimes, c, dst, buf, cells)
	case f == familyDateTime:
		return decodeWith(decodeDateTimes, c, dst, buf, cells)
	case f == familyDateTime2:
		return decodeWith(decodeDateTime2s, c, dst, buf, cells)
	case f == familyDateTimeOffset:
		return decodeWith(decodeDateTimeOffsets, c, dst, buf, cells)
	case f == familyGUID:
		return decodeWith(decodeGUIDs, c, dst, buf, cells)
	case f == familyBinary, f == familyNarrow, f == familyWide:
		return c.decodeText(dst, buf, cells)
	case f == familyVector:
		return decodeVectors(dst, buf, cells)
	case f == familyVariant:
		return decodeVariants(dst, buf, cells, base)
	}
	for range cells {
		dst.AppendNull()
	}
	return nil
}

// A kernel decodes cells into dst, which is as long, up to the first that is not
// a valid value, and returns how many it did. With NULLs and errors left to its
// caller, its loop makes no calls and stays in registers. Its last argument is
// the precision of a decimal, or the scale of a time.
type kernel[T frame.Element] func(dst []T, w peek.Window, cells []Cell, digits uint8) int

func decodeWith[T frame.Element](k kernel[T], c *Codec, dst *frame.Column, buf []byte, cells []Cell) error {
	values, digits := frame.Extend[T](dst, len(cells)), c.scale
	if c.sql.family == familyDecimal {
		digits = c.precision
	}
	for i, first := 0, -1; ; i++ {
		if i += k(values[i:], peek.Into(buf), cells[i:], digits); i == len(cells) {
			return nil
		}
		if cells[i].Len != 0 {
			return invalid(buf, cells[i])
		}
		if first < 0 {
			first = dst.Len() - len(cells)
		}
		values[i] = *new(T)
		dst.SetNull(first + i)
	}
}

func invalid(buf []byte, at Cell) error {
	return malformed("the %d bytes % X are not a value of the type", at.Len, buf[at.Start:][:min(at.Len, 20)])
}

// Gather appends n values that lie stride bytes apart, if c's type needs no more
// than copying them, and reports whether it did.
func (c *Codec) Gather(dst *frame.Column, buf []byte, n, stride int) bool {
	if c.sql.family != familyInt && c.sql.family != familyFloat {
		return false
	}
	switch w := peek.Into(buf); c.sql.kind {
	case frame.Uint8:
		peek.Strided(frame.Extend[uint8](dst, n), w, 0, stride)
	case frame.Int16:
		peek.Strided(frame.Extend[int16](dst, n), w, 0, stride)
	case frame.Int32:
		peek.Strided(frame.Extend[int32](dst, n), w, 0, stride)
	case frame.Int64:
		peek.Strided(frame.Extend[int64](dst, n), w, 0, stride)
	case frame.Float32:
		peek.Strided(frame.Extend[float32](dst, n), w, 0, stride)
	default:
		peek.Strided(frame.Extend[float64](dst, n), w, 0, stride)
	}
	return true
}

func decodeNumbers[T peek.Number](dst []T, w peek.Window, cells []Cell, _ uint8) int {
	dst = dst[:len(cells)]
	for i, at := range cells {
		if at.Len != uint32(peek.Size[T]()) {
			return i
		}
		dst[i] = peek.Load[T](w, int(at.Start))
	}
	return len(cells)
}

func decodeBits(dst []bool, w peek.Window, cells []Cell, _ uint8) int {
	dst = dst[:len(cells)]
	for i, at := range cells {
		if at.Len != 1 {
			return i
		}
		dst[i] = w.U8(int(at.Start)) != 0
	}
	return len(cells)
}

func decodeSmallMoney(dst []int64, w peek.Window, cells []Cell, _ uint8) int {
	dst = dst[:len(cells)]
	for i, at := range cells {
		if at.Len != 4 {
			return i
		}
		dst[i] = int64(int32(w.U32(int(at.Start))))
	}
	return len(cells)
}

func decodeMoney(dst []frame.Int128, w peek.Window, cells []Cell, _ uint8) int {
	dst = dst[:len(cells)]
	for i, at := range cells {
		if at.Len != 8 {
			return i
		}
		v := bits.RotateLeft64(w.U64(int(at.Start)), 32) // the high half comes first
		dst[i][0], dst[i][1] = v, uint64(int64(v)>>63)
	}
	return len(cells)
}

// decodeGUIDs is text.SwapUUID in words: the first three groups are little-endian.
func decodeGUIDs(dst [][16]byte, w peek.Window, cells []Cell, _ uint8) int {
	dst = dst[:len(cells)]
	for i, at := range cells {
		if at.Len != 16 {
			return i
		}
		groups := w.U64(int(at.Start))
		le.PutUint64(dst[i][:], bits.ReverseBytes64(groups<<32|groups>>16&0xFFFF0000|groups>>48))
		le.PutUint64(dst[i][8:], w.U64(int(at.Start)+8))
	}
	return len(cells)
}

// A decimal is a sign, 0 for negative, and a magnitude in as few words as the
// sender likes, whatever the column declares.
const longestDecimal = 17

// magnitudeMasks picks the magnitude out of two words, by the decimal's length.
var magnitudeMasks = func() (masks [longestDecimal + 1]frame.Int128) {
	for size := 1; size < longestDecimal; size++ {
		masks[size+1] = frame.Int128{lowBytes(min(size, 8)), lowBytes(max(size-8, 0))}
	}
	return masks
}()

func lowBytes(n int) uint64 { return ^(math.MaxUint64 << (8 * n)) }

func decodeDecimals(dst []int64, w peek.Window, cells []Cell, precision uint8) int {
	dst = dst[:len(cells)]
	limit := text.Pow10[precision]
	for i, at := range cells {
		if at.Len < 2 || at.Len > longestDecimal {
			return i
		}
		start, mask := int(at.Start), &magnitudeMasks[at.Len]
		sign, size := uint64(w.U8(start)), w.U64(start+1)&mask[0]
		if size >= limit || sign>>1|w.U64(start+9)&mask[1] != 0 {
			return i
		}
		negative := sign - 1 // all ones or none
		dst[i] = int64(size ^ negative - negative)
	}
	return len(cells)
}

func decodeWideDecimals(dst []frame.Int128, w peek.Window, cells []Cell, precision uint8) int {
	dst = dst[:len(cells)]
	limitLow, limitHigh := widePow10[precision][0], widePow10[precision][1]
	for i, at := range cells {
		if at.Len < 2 || at.Len > longestDecimal {
			return i
		}
		start, mask := int(at.Start), &magnitudeMasks[at.Len]
		sign, low, high := uint64(w.U8(start)), w.U64(start+1)&mask[0], w.U64(start+9)&mask[1]
		_, below := bits.Sub64(low, limitLow, 0)
		if _, below = bits.Sub64(high, limitHigh, below); below == 0 || sign > 1 {
			return i
		}
		negative := sign - 1
		low, borrow := bits.Sub64(low^negative, negative, 0)
		high, _ = bits.Sub64(high^negative, negative, borrow)
		dst[i][0], dst[i][1] = low, high
	}
	return len(cells)
}

var widePow10 = func() (powers [maxPrecision + 1]frame.Int128) {
	for i := range powers {
		powers[i][0] = 1
		text.ScaleUp(powers[i][:], i)
	}
	return powers
}()
