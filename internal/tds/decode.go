package tds

import (
	"math"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/text"
)

// decode appends the values in cells to dst. A whole word can be loaded from buf
// at any value, however short.
func (r *Reader) decode(c *codec, dst *frame.Column, buf []byte, cells []cell) error {
	switch c.sql.family {
	case familyBit:
		return decodeEach(c, dst, buf, cells, decodeBit)
	case familyInt:
		return c.decodeInts(dst, buf, cells)
	case familyFloat:
		if c.size == 4 {
			return decodeEach(c, dst, buf, cells, decodeReal)
		}
		return decodeEach(c, dst, buf, cells, decodeFloat)
	case familyMoney:
		if c.size == 4 {
			return decodeEach(c, dst, buf, cells, decodeSmallMoney)
		}
		return decodeEach(c, dst, buf, cells, decodeMoney)
	case familyDecimal:
		if dst.Kind == frame.Decimal64 {
			return c.decodeDecimals(dst, buf, cells)
		}
		return c.decodeWideDecimals(dst, buf, cells)
	case familyDate:
		return c.decodeDates(dst, buf, cells)
	case familyTime:
		return decodeEach(c, dst, buf, cells, decodeTime)
	case familySmallDateTime:
		return decodeEach(c, dst, buf, cells, decodeSmallDateTime)
	case familyDateTime:
		return decodeEach(c, dst, buf, cells, decodeDateTime)
	case familyDateTime2:
		return decodeEach(c, dst, buf, cells, decodeDateTime2)
	case familyDateTimeOffset:
		return decodeEach(c, dst, buf, cells, decodeDateTimeOffset)
	case familyGUID:
		return decodeEach(c, dst, buf, cells, decodeGUID)
	case familyBinary, familyNarrow, familyWide:
		return c.decodeText(dst, buf, cells)
	case familyVariant:
		return r.decodeVariants(dst, buf, cells)
	}
	for range cells {
		dst.AppendNull()
	}
	return nil
}

// decodeEach decodes a type of constant size. Its function reports whether the
// bytes are a value of the type.
func decodeEach[T frame.Element](c *codec, dst *frame.Column, buf []byte, cells []cell, value func(b []byte, scale uint8) (T, bool)) error {
	first, size, scale := dst.Len(), uint32(c.size), c.scale
	values := frame.Extend[T](dst, len(cells))[:len(cells)]
	for i, at := range cells {
		valid := false
		if at.Len == size {
			values[i], valid = value(buf[at.Start:], scale)
		}
		if !valid {
			if at.Len != 0 {
				return invalid(buf, at)
			}
			values[i] = *new(T)
			dst.SetNull(first + i)
		}
	}
	return nil
}

func invalid(buf []byte, at cell) error {
	return malformed("the %d bytes % X are not a value of the type", at.Len, buf[at.Start:][:min(at.Len, 20)])
}

func decodeBit(b []byte, _ uint8) (bool, bool)         { return b[0] != 0, true }
func decodeReal(b []byte, _ uint8) (float32, bool)     { return math.Float32frombits(le.Uint32(b)), true }
func decodeFloat(b []byte, _ uint8) (float64, bool)    { return math.Float64frombits(le.Uint64(b)), true }
func decodeSmallMoney(b []byte, _ uint8) (int64, bool) { return int64(int32(le.Uint32(b))), true }
func decodeGUID(b []byte, _ uint8) ([16]byte, bool)    { return text.SwapUUID([16]byte(b)), true }

func decodeMoney(b []byte, _ uint8) (frame.Int128, bool) {
	v := int64(le.Uint32(b))<<32 | int64(le.Uint32(b[4:])) // the high half comes first
	return frame.Int128{uint64(v), uint64(v >> 63)}, true
}

func (c *codec) decodeInts(dst *frame.Column, buf []byte, cells []cell) error {
	switch c.size {
	case 1:
		return decodeInts[uint8](dst, buf, cells, 1)
	case 2:
		return decodeInts[int16](dst, buf, cells, 2)
	case 4:
		return decodeInts[int32](dst, buf, cells, 4)
	}
	return decodeInts[int64](dst, buf, cells, 8)
}

func decodeInts[T uint8 | int16 | int32 | int64](dst *frame.Column, buf []byte, cells []cell, size uint32) error {
	first := dst.Len()
	values := frame.Extend[T](dst, len(cells))[:len(cells)]
	for i, at := range cells {
		switch at.Len {
		case size:
			values[i] = T(word(buf, at.Start))
		case 0:
			values[i] = 0
			dst.SetNull(first + i)
		default:
			return invalid(buf, at)
		}
	}
	return nil
}

func word(buf []byte, at uint32) uint64 { return le.Uint64(buf[at : at+8]) }

// gather appends n values that lie stride bytes apart, if c's type needs no more
// than copying them, and reports whether it did.
func (c *codec) gather(dst *frame.Column, buf []byte, n, stride int) bool {
	if c.sql.family != familyInt {
		return false
	}
	switch c.size {
	case 1:
		gatherInts(frame.Extend[uint8](dst, n), buf, stride)
	case 2:
		gatherInts(frame.Extend[int16](dst, n), buf, stride)
	case 4:
		gatherInts(frame.Extend[int32](dst, n), buf, stride)
	default:
		gatherInts(frame.Extend[int64](dst, n), buf, stride)
	}
	return true
}

// decodeDecimals decodes decimals of up to 18 digits. A server sends each in as
// few words as it needs, whatever the column declares.
func (c *codec) decodeDecimals(dst *frame.Column, buf []byte, cells []cell) error {
	first, limit := dst.Len(), text.Pow10[c.precision]
	values := frame.Extend[int64](dst, len(cells))[:len(cells)]
	for i, at := range cells {
		sign, size := buf[at.Start], word(buf, at.Start+1)
		if (at.Len-5)&^4 == 0 { // 5 or 9 bytes, without a branch that data would decide
			size &= math.MaxUint64 >> ((9 - at.Len) * 8 & 63)
		} else if at.Len == 0 {
			sign, size = 1, 0
			dst.SetNull(first + i)
		} else if wide, ok := magnitude(buf, at); ok && wide[1] == 0 {
			size = wide[0]
		} else {
			return invalid(buf, at)
		}
		if sign > 1 || size >= limit {
			return invalid(buf, at)
		}
		negative := uint64(sign) - 1 // all ones for a sign of 0
		values[i] = int64(size ^ negative - negative)
	}
	return nil
}

func (c *codec) decodeWideDecimals(dst *frame.Column, buf []byte, cells []cell) error {
	first, limit := dst.Len(), widePow10[c.precision]
	values := frame.Extend[frame.Int128](dst, len(cells))[:len(cells)]
	for i, at := range cells {
		v, ok := magnitude(buf, at)
		switch sign := buf[at.Start]; {
		case at.Len == 0:
			dst.SetNull(first + i)
		case !ok || sign > 1 || !less(v, limit):
			return invalid(buf, at)
		case sign == 0:
			text.Negate(v[:])
		}
		values[i] = v
	}
	return nil
}

// magnitude returns the bytes of a decimal that follow its sign.
func magnitude(buf []byte, at cell) (v frame.Int128, ok bool) {
	switch size := at.Len - 1; {
	case size < 1 || size > 16:
		return v, false
	case size <= 8:
		return frame.Int128{word(buf, at.Start+1) & lowBytes(size)}, true
	default:
		return frame.Int128{word(buf, at.Start+1), word(buf, at.Start+9) & lowBytes(size-8)}, true
	}
}

// lowBytes returns a mask of n bytes, from 1 to 8.
func lowBytes(n uint32) uint64 { return math.MaxUint64 >> ((8 - n) * 8 & 63) }

func less(a, b frame.Int128) bool { return a[1] < b[1] || a[1] == b[1] && a[0] < b[0] }

var widePow10 = func() (powers [maxPrecision + 1]frame.Int128) {
	for i := range powers {
		powers[i][0] = 1
		text.ScaleUp(powers[i][:], i)
	}
	return powers
}()
