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
	case kind == frame.Decimal64:
		return decimals(c, b)
	case kind == frame.Decimal128:
		return wideDecimals(c, b)
	case kind == frame.Date && d.binary:
		return binaryDates(c, b)
	case kind == frame.Date:
		return parseValues(c, b, text.ParseDate)
	case kind == frame.DateTime && d.binary:
		return binaryDateTimes(c, b)
	case kind == frame.DateTime:
		return textDateTimes(c, b)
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
	data = slices.Grow(data, int(end)-at+spareRoom)[:end]
	copySpans(peek.Into(data), at, b.w, values)
	c.SetBuffers(offsets, data)
}

// copySpans is apart from copyValues so that its loop has the registers to itself.
//
//go:noinline
func copySpans(dst peek.Window, at int, src peek.Window, values []span) {
	for _, v := range values {
		for done, start := 0, int(v.start); ; {
			dst.Copy32(at+done, src, start+done)
			dst.Copy32(at+done+32, src, start+done+32)
			if done += 64; done >= int(v.length) {
				break
			}
		}
		at += int(v.length)
	}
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

// A dateTimeForm picks a binary DATETIME's parts out of two words. Those that are zero may be left out.
type dateTimeForm struct {
	keep, add uint64 // of the date and the clock
	fraction  uint32
}

// dateTimeForms has one for each length, and last a NULL's, which is 1970-01-01. The rest find no date.
var dateTimeForms = [16]dateTimeForm{4: {keep: 1<<32 - 1}, 7: {keep: 1<<56 - 1}, 11: {keep: 1<<56 - 1, fraction: 1<<32 - 1}, 15: {add: 1970 | 1<<16 | 1<<24}}

func binaryDateTimes(c *frame.Column, b *batch) bool {
	dst := frame.Extend[int64](c, b.n)
	for row := 0; ; row++ {
		if row = tabledDateTimes(dst, b, row); row == len(dst) {
			return true
		}
		date, micros, ok := binaryDateTime(b.bytes(b.values[row]))
		if dst[row] = calendar.Micros(date, micros); !ok {
			return false
		}
	}
}

// tabledDateTimes returns the row of the first value that it leaves to the plain path.
func tabledDateTimes(dst []int64, b *batch, row int) int {
	w, nullBit := b.w, b.nullBit
	for dst = dst[:min(len(dst), batchRows)]; uint(row) < uint(len(dst)); row++ {
		v := b.values[row]
		form := &dateTimeForms[(v.length|-int32(b.nulls[row]&nullBit)>>8)&15]
		word, micros := w.U64(int(v.start))&form.keep|form.add, w.U32(int(v.start)+7)&form.fraction
		days, found := calendar.LookUp(int(uint16(word)), int(uint8(word>>16)), int(uint8(word>>24)))
		hour, minute, second := word>>32&0xff, word>>40&0xff, word>>48
		if !found || v.length > 11 || hour > 23 || minute > 59 || second > 59 || micros >= 1e6 {
			break
		}
		dst[row] = (int64(days)*calendar.SecondsPerDay+int64(hour*3600+minute*60+second))*1e6 + int64(micros)
	}
	return row
}

func textDateTimes(c *frame.Column, b *batch) bool {
	dst := frame.Extend[int64](c, b.n)
	for i, v := range b.values[:len(dst)] {
		micros, ok := spelledDateTime(b.w, v)
		if !ok && !b.isNull(i) {
			date, nanos, ok := text.ParseDateTime(b.bytes(v))
			if micros = calendar.Micros(date, nanos/1000); !ok || nanos%1000 != 0 {
				return false
			}
		}
		dst[i] = micros
	}
	return true
}

// spelledDateTime reads 2006-01-02 15:04:05 and up to six places in words, if the date is tabled. Else it returns zero.
func spelledDateTime(w peek.Window, v span) (micros int64, ok bool) {
	const (
		dateMarks, clockMarks = ('-' ^ '0') * (1<<32 | 1<<56), (':' ^ '0') * (1<<16 | 1<<40)
		wholeSeconds          = 19
	)
	start, places := int(v.start), int(v.length)-wholeSeconds-1
	var fraction uint64
	if places != -1 {
		if uint(places-1) >= 6 || w.U8(start+wholeSeconds) != '.' {
			return 0, false
		}
		fraction = (w.U64(start+wholeSeconds+1) ^ asciiZeros) & (1<<(8*places&63) - 1) << 16
	}
	date, day, clock := w.U64(start)^asciiZeros^dateMarks, uint64(w.U32(start+8)^0x203030)&0xffffff, w.U64(start+11)^asciiZeros^clockMarks
	if text.NotDigits(date) || text.NotDigits(day) || text.NotDigits(clock) || text.NotDigits(fraction) || date&(0xff<<32|0xff<<56)|day>>16|clock&(0xff<<16|0xff<<40) != 0 {
		return 0, false
	}
	date, day, clock = date*10+date>>8, day*10+day>>8, clock*10+clock>>8 // each byte holds its digit and the next
	days, found := calendar.LookUp(int(date&0xff*100+date>>16&0xff), int(date>>40&0xff), int(day&0xff))
	hour, minute, second := clock&0xff, clock>>24&0xff, clock>>48&0xff
	if !found || hour > 23 || minute > 59 || second > 59 {
		return 0, false
	}
	return (int64(days)*calendar.SecondsPerDay+int64(hour*3600+minute*60+second))*1e6 + int64(text.JoinDigits(fraction)), true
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

// digitsAt returns up to eight characters as digits, with zeros before them.
func digitsAt(w peek.Window, at, n int) uint64 { return (w.U64(at) ^ asciiZeros) << uint(64-8*n) }

// decimalAt reads a decimal in words, if it has all its places, at most eight, and 18 digits in all.
// It looks at no byte past the 26th.
func decimalAt(w peek.Window, v span, scale int) (unscaled int64, ok bool) {
	start, minus := int(v.start), 0
	if w.U8(start) == '-' {
		minus = 1
	}
	whole := int(v.length) - minus - scale - min(scale, 1)
	if start += minus; scale > 8 || whole < 1 || whole > min(16, 18-scale) || scale > 0 && w.U8(start+whole) != '.' {
		return 0, false
	}
	first := max(whole-8, 0)
	high, low, places := digitsAt(w, start, first), digitsAt(w, start+first, whole-first), digitsAt(w, start+whole+1, scale)
	size := int64((text.JoinDigits(high)*1e8+text.JoinDigits(low))*text.Pow10[scale] + text.JoinDigits(places))
	return size ^ -int64(minus) + int64(minus), !text.NotDigits(high) && !text.NotDigits(low) && !text.NotDigits(places)
}

func decimals(c *frame.Column, b *batch) bool {
	dst := frame.Extend[int64](c, b.n)
	for i, v := range b.values[:len(dst)] {
		value, ok := decimalAt(b.w, v, c.Scale)
		if !ok && !b.isNull(i) {
			if value, ok = text.ParseDecimal(b.bytes(v), c.Scale); !ok {
				return false
			}
		}
		dst[i] = value
	}
	return true
}

func wideDecimals(c *frame.Column, b *batch) bool {
	dst := frame.Extend[frame.Int128](c, b.n)
	for i, v := range b.values[:len(dst)] {
		value, ok := decimalAt(b.w, v, c.Scale)
		dst[i] = frame.Int128{uint64(value), uint64(value >> 63)}
		if !ok && !b.isNull(i) && !text.ParseWideDecimal(dst[i][:], b.bytes(v), c.Scale) {
			return false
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
		case uint32(v.length-1) < 8 && !text.NotDigits(word):
			size := text.JoinDigits(word)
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
