package lines

import (
	"encoding/binary"
	"math"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/calendar"
	"github.com/millrace/millrace/internal/text"
)

// A chunk is some rows being written.
type chunk struct {
	buf   []byte
	at    []int // each row's cursor
	after byte  // follows each value
}

// A Kernel appends the values of a column, starting at row from, one at each
// cursor. It writes NULLs as their zero values.
type Kernel func(k *chunk, c *frame.Column, from int)

// Texts has row i's text in Data[Offsets[i]:Offsets[i+1]].
type Texts struct {
	Offsets []int32
	Data    []byte
}

// KernelFor returns nil for the kinds whose text has no bound.
func KernelFor(t frame.Type, json bool) Kernel {
	switch t.Kind {
	case frame.String, frame.Bytes, frame.Variant:
		return nil
	case frame.Bool:
		if json || t.SQLType == "BOOL" { // PostgreSQL's is no number
			return boolWords
		}
	case frame.Int8:
		return integers[int8]
	case frame.Int16:
		return integers[int16]
	case frame.Int32:
		return integers[int32]
	case frame.Int64:
		return integers[int64]
	case frame.Uint8:
		return integers[uint8]
	case frame.Uint16:
		return integers[uint16]
	case frame.Uint32:
		return integers[uint32]
	case frame.Uint64:
		return integers[uint64]
	case frame.Float32:
		return floats[float32](32, json)
	case frame.Float64:
		return floats[float64](64, json)
	case frame.Decimal64:
		return decimals
	case frame.Decimal128:
		return wideDecimals
	case frame.Date:
		return dates
	case frame.DateTime, frame.Timestamp:
		return dateTimes
	}
	return Plain
}

// longest bounds the length of a value's text.
func longest(t frame.Type) int {
	switch t.Kind {
	case frame.Bool, frame.Int8, frame.Int16, frame.Int32, frame.Uint8, frame.Uint16, frame.Uint32:
		return 11
	case frame.Int64, frame.Uint64, frame.Date:
		return 20
	case frame.Decimal64:
		return max(19, t.Scale) + 3
	case frame.Decimal128, frame.Decimal256:
		return max(77, t.Scale) + 3
	}
	return 44
}

// constant appends the same text to every row.
func (k *chunk) constant(s string) {
	buf, cursors := k.buf, k.at
	for len(s) > 0 {
		var piece [16]byte
		n := copy(piece[:], s)
		for i, at := range cursors {
			*(*[16]byte)(buf[at : at+16]) = piece
			cursors[i] = at + n
		}
		s = s[n:]
	}
}

func (k *chunk) single(b byte) {
	buf, cursors := k.buf, k.at
	for i, at := range cursors {
		buf[at], cursors[i] = b, at+1
	}
}

// move32 copies in two halves, which the compiler does not turn into a call.
func move32(dst, src []byte) {
	*(*[16]byte)(dst[:16]) = [16]byte(src[:16])
	*(*[16]byte)(dst[16:32]) = [16]byte(src[16:32])
}

func (k *chunk) texts(t Texts, from int, quoteEmpty bool) {
	buf, cursors, after, data := k.buf, k.at, k.after, t.Data
	start, ends := int(t.Offsets[from]), t.Offsets[from+1:][:len(cursors)]
	for i, at := range cursors {
		end := int(ends[i])
		n := end - start
		switch {
		case n == 0 && quoteEmpty:
			n = copy(buf[at:], `""`)
		case n <= 64 && start+64 <= len(data):
			// A fixed size spares the branches that lengths would mispredict.
			dst, src := buf[at:at+64], data[start:start+64]
			move32(dst, src)
			move32(dst[32:], src[32:])
		default:
			copy(buf[at:], data[start:end])
		}
		buf[at+n], cursors[i], start = after, at+n+1, end
	}
}

// Each returns a kernel that has spell append each value, in no more than 44 bytes or a decimal's digits and 3.
func Each(spell func(dst []byte, c *frame.Column, row int) []byte) Kernel {
	return func(k *chunk, c *frame.Column, from int) {
		for i, at := range k.at {
			k.at[i] = len(append(spell(k.buf[:at], c, from+i), k.after))
		}
	}
}

// Plain is the kernel that the others must agree with.
func Plain(k *chunk, c *frame.Column, from int) {
	for i, at := range k.at {
		k.at[i] = len(append(c.AppendText(k.buf[:at], from+i), k.after))
	}
}

func boolWords(k *chunk, c *frame.Column, from int) {
	for i, v := range frame.Values[bool](c)[from:][:len(k.at)] {
		word := "false"
		if v {
			word = "true"
		}
		k.at[i] = len(append(append(k.buf[:k.at[i]], word...), k.after))
	}
}

func integers[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64](k *chunk, c *frame.Column, from int) {
	buf, cursors, after := k.buf, k.at, k.after
	values := frame.Values[T](c)[from:][:len(cursors)]
	for i := 0; i < len(values); i++ {
		i += tinyIntegers(buf, cursors[i:], values[i:], after)
		if i += smallIntegers(buf, cursors[i:], values[i:], after); i == len(values) {
			break
		}
		at, v := cursors[i], values[i]
		if v < 0 {
			at += text.PutInt(buf[at:], int64(v))
		} else {
			at += text.PutUint(buf[at:], uint64(v))
		}
		buf[at], cursors[i] = after, at+1
	}
}

// shortTexts holds each number's digits, and in the last byte their count.
var shortTexts = func() (table [1000]uint32) {
	for v := range table {
		var digits [text.IntRoom]byte
		n := text.PutUint(digits[:], uint64(v))
		table[v] = binary.LittleEndian.Uint32(digits[:])&(1<<(8*n)-1) | uint32(n)<<24
	}
	return table
}()

// tinyIntegers stops at a value that is negative or has over 6 digits, which IDs and counts seldom have.
func tinyIntegers[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64](buf []byte, cursors []int, values []T, after byte) int {
	cursors = cursors[:len(values)]
	tail := uint32(after) << 24
	for i, value := range values {
		if uint64(value) >= 1e6 {
			return i
		}
		v, at := uint32(value), cursors[i]
		dst := (*[16]byte)(buf[at : at+16])
		high := v / 1000
		low := v - high*1000
		rest, more := text.FourDigits(low)>>8|tail, 4
		if high == 0 {
			high, rest, more = low, tail>>24, 1
		}
		first := shortTexts[high]
		n := first >> 24 & 3
		binary.LittleEndian.PutUint32(dst[:], first)
		binary.LittleEndian.PutUint32(dst[n:], rest)
		cursors[i] = at + int(n) + more
	}
	return len(values)
}

// smallIntegers stops at a value that is negative or has over 16 digits. It
// makes no calls, so its variables stay in registers.
func smallIntegers[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64](buf []byte, cursors []int, values []T, after byte) int {
	cursors = cursors[:len(values)]
	for i, value := range values {
		at, v := cursors[i], uint64(value)
		dst := (*[32]byte)(buf[at : at+32])
		if v < 1e8 {
			digits, n := text.Unpadded(text.EightDigits(uint32(v)))
			binary.LittleEndian.PutUint64(dst[:], digits)
			dst[n&31], cursors[i] = after, at+n+1
			continue
		}
		if v >= 1e16 {
			return i
		}
		digits, n := text.Unpadded(text.EightDigits(uint32(v / 1e8)))
		binary.LittleEndian.PutUint64(dst[:], digits)
		binary.LittleEndian.PutUint64(dst[n&15:], text.EightDigits(uint32(v%1e8)))
		dst[n&15+8], cursors[i] = after, at+n+9
	}
	return len(values)
}

func decimals(k *chunk, c *frame.Column, from int) {
	if c.Scale == 0 {
		integers[int64](k, c, from)
		return
	}
	values := frame.Values[int64](c)[from:][:len(k.at)]
	for i := 0; i < len(values); i++ {
		if c.Scale < 8 {
			if i += smallDecimals(k.buf, k.at[i:], values[i:], c.Scale, k.after); i == len(values) {
				break
			}
		}
		k.at[i] = len(append(text.AppendDecimal(k.buf[:k.at[i]], values[i], c.Scale), k.after))
	}
}

// smallDecimals stops at a value that is negative or has over 8 digits. The scale is from 1 to 7.
func smallDecimals(buf []byte, cursors []int, values []int64, scale int, after byte) int {
	cursors = cursors[:len(values)]
	point := text.PointAt(scale)
	for i, v := range values {
		if uint64(v) >= 1e8 {
			return i
		}
		at := cursors[i]
		dst := (*[32]byte)(buf[at : at+32])
		first, rest, n := point.Insert(text.EightDigits(uint32(v)))
		dst[0] = first
		binary.LittleEndian.PutUint64(dst[1:], rest)
		dst[n&31], cursors[i] = after, at+n+1
	}
	return len(values)
}

func wideDecimals(k *chunk, c *frame.Column, from int) {
	values := frame.Values[frame.Int128](c)[from:][:len(k.at)]
	for i := range values {
		dst, v := k.buf[:k.at[i]], &values[i]
		if v[1] == uint64(int64(v[0])>>63) {
			dst = text.AppendDecimal(dst, int64(v[0]), c.Scale)
		} else {
			dst = text.AppendWideDecimal(dst, v[:], c.Scale)
		}
		k.at[i] = len(append(dst, k.after))
	}
}

// floats quotes what JSON has no number for.
func floats[T float32 | float64](size int, json bool) Kernel {
	return func(k *chunk, c *frame.Column, from int) {
		for i, value := range frame.Values[T](c)[from:][:len(k.at)] {
			dst, v := k.buf[:k.at[i]], float64(value)
			if json && (math.IsNaN(v) || math.IsInf(v, 0)) {
				dst = append(text.AppendFloat(append(dst, '"'), v, size), '"')
			} else {
				dst = text.AppendFloat(dst, v, size)
			}
			k.at[i] = len(append(dst, k.after))
		}
	}
}

func dates(k *chunk, c *frame.Column, from int) {
	values := frame.Values[int32](c)[from:][:len(k.at)]
	for i := 0; i < len(values); i++ {
		if i += tabledDates(k.buf, k.at[i:], values[i:], k.after); i == len(values) {
			break
		}
		k.at[i] = len(append(text.AppendDate(k.buf[:k.at[i]], values[i]), k.after))
	}
}

// tabledDates stops at a date outside the two centuries that [text.TabledDate] serves.
func tabledDates(buf []byte, cursors []int, values []int32, after byte) int {
	cursors = cursors[:len(values)]
	tail := uint64(after) << 48
	for i, date := range values {
		year, day, ok := text.TabledDate(date)
		if !ok {
			return i
		}
		at := cursors[i]
		dst := (*[16]byte)(buf[at : at+16])
		binary.LittleEndian.PutUint32(dst[:], text.FourDigits(year))
		binary.LittleEndian.PutUint64(dst[4:], day.Text|tail)
		cursors[i] = at + 11
	}
	return len(values)
}

func dateTimes(k *chunk, c *frame.Column, from int) {
	perSecond, zone := c.TicksPerSecond(), ""
	if c.Kind == frame.Timestamp {
		zone = "+00:00"
	}
	for i, ticks := range frame.Values[int64](c)[from:][:len(k.at)] {
		date, nanos := calendar.Split(ticks, perSecond)
		dst := k.buf[:k.at[i]]
		if year, day, ok := text.TabledDate(date); ok {
			dst = binary.LittleEndian.AppendUint32(dst, text.FourDigits(year))
			dst = binary.LittleEndian.AppendUint64(dst, day.Text|' '<<48)[:len(dst)+7]
		} else {
			dst = append(text.AppendDate(dst, date), ' ')
		}
		k.at[i] = len(append(append(text.AppendClock(dst, nanos, c.Scale), zone...), k.after))
	}
}
