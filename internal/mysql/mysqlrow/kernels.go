package mysqlrow

import (
	"slices"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/calendar"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/peek"
	"github.com/millrace/millrace/internal/text"
)

// Each kernel appends one column of a batch, and reports false to give up.

type numberKernel struct {
	strided         func(c *frame.Column, w peek.Window, first, stride, n int)
	dense, nullable func(c *frame.Column, b *batch) bool
}

func kernelFor[T peek.Number]() numberKernel {
	return numberKernel{stridedNumbers[T], denseNumbers[T], nullableNumbers[T]}
}

var numberKernels = [...]numberKernel{
	frame.Int8: kernelFor[int8](), frame.Uint8: kernelFor[uint8](),
	frame.Int16: kernelFor[int16](), frame.Uint16: kernelFor[uint16](),
	frame.Int32: kernelFor[int32](), frame.Uint32: kernelFor[uint32](),
	frame.Int64: kernelFor[int64](), frame.Uint64: kernelFor[uint64](),
	frame.Float32: kernelFor[float32](), frame.Float64: kernelFor[float64](),
}

func denseNumbers[T peek.Number](c *frame.Column, b *batch) bool {
	dst := frame.Extend[T](c, b.n)
	w, skip, limit := b.w, b.skip, b.limit
	for i, cursor := range b.cursors[:len(dst)] {
		at := int(cursor) + skip
		if at > limit {
			return false
		}
		dst[i] = peek.Load[T](w, at)
	}
	b.skip += peek.Size[T]()
	return true
}

// nullableNumbers does not branch on NULLs, which no processor could predict.
func nullableNumbers[T peek.Number](c *frame.Column, b *batch) bool {
	dst := frame.Extend[T](c, b.n)
	w, skip, limit, nullBit := b.w, b.skip, b.limit, b.nullBit
	cursors, nulls := b.cursors[:len(dst)], b.nulls[:len(dst)]
	for i := range dst {
		at := int(cursors[i]) + skip
		if at > limit {
			return false
		}
		present := (int64(nulls[i]&nullBit) - 1) >> 63
		dst[i] = peek.FromBits[T](w.U64(at) & uint64(present))
		cursors[i] += int32(present) & int32(peek.Size[T]())
	}
	return true
}

// prefixedColumn appends the values that have been located.
func (d *Decoder) prefixedColumn(c *frame.Column, def *Column, b *batch) bool {
	switch kind := c.Kind; {
	case kind.IsBytes():
		copyValues(c, b)
		return true
	case kind == frame.Decimal64 && c.Scale < 7:
		return shortDecimals(c, b)
	case kind == frame.Date && d.binary:
		return binaryDates(c, b)
	case kind == frame.Date:
		return parseValues(c, b, text.ParseDate)
	case kind == frame.DateTime && d.binary:
		return parseValues(c, b, binaryMicros)
	case kind == frame.DateTime:
		return parseValues(c, b, textMicros)
	case kind == frame.Float64:
		return parseValues(c, b, func(s []byte) (float64, bool) { return text.ParseFloat(s, 64) })
	case kind.IsInteger() && def.Type != TypeBit:
		return textIntegerKernels[kind](c, b)
	}
	for i, v := range b.values[:b.n] {
		if b.isNull(i) {
			c.AppendNull()
		} else if d.appendPrefixed(c, def, b.bytes(v)) != nil {
			return false
		}
	}
	return true
}

func copyValues(c *frame.Column, b *batch) {
	values := b.values[:b.n]
	offsets, data := c.Buffers()
	offsets = slices.Grow(offsets, len(values))[:len(offsets)+len(values)]
	ends, end := offsets[len(offsets)-len(values):][:len(values)], int32(len(data))
	for i, v := range values {
		end += v.length
		ends[i] = end
	}
	at := len(data)
	data = slices.Grow(data, int(end)-at+32)[:end] // Copy32 writes past a value's end
	dst, src := peek.Into(data), b.w
	for _, v := range values {
		dst.Copy32(at, src, int(v.start))
		for done := 32; done < int(v.length); done += 32 {
			dst.Copy32(at+done, src, int(v.start)+done)
		}
		at += int(v.length)
	}
	c.SetBuffers(offsets, data)
}

func parseValues[T frame.Element](c *frame.Column, b *batch, parse func([]byte) (T, bool)) bool {
	dst := frame.Extend[T](c, b.n)
	for i, v := range b.values[:len(dst)] {
		var value T
		if !b.isNull(i) {
			var ok bool
			if value, ok = parse(b.bytes(v)); !ok {
				return false
			}
		}
		dst[i] = value
	}
	return true
}

func binaryMicros(s []byte) (int64, bool) {
	date, micros, ok := binaryDateTime(s)
	return calendar.Micros(date, micros), ok
}

func textMicros(s []byte) (int64, bool) {
	date, nanos, ok := text.ParseDateTime(s)
	return calendar.Micros(date, nanos/1000), ok && nanos%1000 == 0
}

func binaryDates(c *frame.Column, b *batch) bool {
	dst, w := frame.Extend[int32](c, b.n), b.w
	for i, v := range b.values[:len(dst)] {
		word := w.U32(int(v.start))
		days, found := calendar.LookUp(int(word&0xffff), int(word>>16&0xff), int(word>>24))
		switch {
		case found && v.length == 4:
			dst[i] = days
		case b.isNull(i):
			dst[i] = 0
		default:
			var ok bool
			if dst[i], _, ok = binaryDateTime(b.bytes(v)); !ok {
				return false
			}
		}
	}
	return true
}

const asciiZeros = 0x3030303030303030

// notDigits reports whether any byte is above 9.
func notDigits(word uint64) bool { return (word+0x7676767676767676|word)&0x8080808080808080 != 0 }

// joinDigits reads eight bytes as decimal digits, the first lowest.
func joinDigits(word uint64) uint64 {
	word = word * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	word = word * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return word * (10000<<32 + 1) >> 32
}

// shortDecimals reads a decimal of up to eight characters as one word.
func shortDecimals(c *frame.Column, b *batch) bool {
	dst, w, scale := frame.Extend[int64](c, b.n), b.w, c.Scale
	// With its last character in the top byte, every value has its point in one place.
	var point, whole uint64
	shortest := int32(1)
	if scale > 0 {
		point, shortest = 0xff<<(8*(7-scale)), int32(scale+2)
		whole = 1<<(8*(7-scale)) - 1
	}
	pointAsZero := point & (('.' ^ '0') * 0x0101010101010101)
	for i, v := range b.values[:len(dst)] {
		word := (w.U64(int(v.start))^asciiZeros)<<(uint(64-8*v.length)&63) ^ pointAsZero
		switch {
		case uint32(v.length-shortest) <= uint32(8-shortest) && !notDigits(word) && word&point == 0:
			dst[i] = int64(joinDigits(word&^whole | word&whole<<8))
		case b.isNull(i):
			dst[i] = 0
		default:
			var ok bool
			if dst[i], ok = text.ParseDecimal(b.bytes(v), scale); !ok {
				return false
			}
		}
	}
	return true
}

var textIntegerKernels = [...]func(*frame.Column, *batch) bool{
	frame.Int8: textIntegers[int8], frame.Uint8: textIntegers[uint8],
	frame.Int16: textIntegers[int16], frame.Uint16: textIntegers[uint16],
	frame.Int32: textIntegers[int32], frame.Uint32: textIntegers[uint32],
	frame.Int64: textIntegers[int64], frame.Uint64: textIntegers[uint64],
}

func textIntegers[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64](c *frame.Column, b *batch) bool {
	dst, w := frame.Extend[T](c, b.n), b.w
	for i, v := range b.values[:len(dst)] {
		word := (w.U64(int(v.start)) ^ asciiZeros) << (uint(64-8*v.length) & 63)
		ok := true
		switch {
		case uint32(v.length-1) < 8 && !notDigits(word):
			size := joinDigits(word)
			dst[i], ok = T(size), uint64(T(size)) == size
		case b.isNull(i):
			dst[i] = 0
		default:
			dst[i], ok = convert.ParseInteger[T](b.bytes(v))
		}
		if !ok {
			return false
		}
	}
	return true
}
