package mysqlrow

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
	"sync"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mysql/mysqlwire"
	"github.com/millrace/millrace/internal/peek"
	"github.com/millrace/millrace/internal/text"
)

// spelledWidth is more than the text of any value of a fixed-width kind, with its length.
const spelledWidth = 84

var (
	errNotFinite = errors.New("MySQL has no NaN or infinity; send NULL in its place")
	errYear      = errors.New("a date is outside the years 0 to 9999, which MySQL has")
	errWideBit   = errors.New("a value has more bits than its BIT column")
)

// textPutter returns the putter for a text row, and the most that it adds.
func textPutter(t *frame.Type) (putter, int) {
	switch t.Kind {
	case frame.Bool:
		return spellBools, 2
	case frame.Int8:
		return spellIntegers[int8], 5
	case frame.Int16:
		return spellIntegers[int16], 7
	case frame.Int32:
		return spellIntegers[int32], 12
	case frame.Int64:
		return spellIntegers[int64], 21
	case frame.Uint8:
		return spellIntegers[uint8], 4
	case frame.Uint16:
		return spellIntegers[uint16], 6
	case frame.Uint32:
		return spellIntegers[uint32], 11
	case frame.Uint64:
		if t.SQLType == "BIT" {
			return bitPutters[bitWidth(t)], 9
		}
		return spellIntegers[uint64], 21
	case frame.Float32:
		return spellFloats[float32], 32
	case frame.Float64:
		return spellFloats[float64], 32
	case frame.Decimal64:
		return spellDecimals, max(22, t.Scale+4)
	case frame.Decimal128:
		return spellDecimals128, max(42, t.Scale+4)
	case frame.String, frame.Bytes, frame.Variant:
		return putStrings, 9
	case frame.Date:
		return spellDates, 11
	case frame.Time, frame.Duration:
		return spellClocks, 25
	case frame.DateTime, frame.Timestamp:
		return spellDateTimes, 30
	}
	return spellAny, spelledWidth
}

// room returns an empty slice for the value that follows a length byte at the given position.
func (s *rowSlots) room(at int) []byte { return s.buf[at+1 : at+1] }

// counted writes the length of a value that was appended to room, and returns its end.
// Should the append have moved the value, near the end of the buffer, it is copied back.
func (s *rowSlots) counted(at int, value []byte) int {
	if s.buf[at] = byte(len(value)); &value[0] != &s.buf[at+1] {
		copy(s.buf[at+1:], value)
	}
	return at + 1 + len(value)
}

func spellBools(s *rowSlots, c *frame.Column) error {
	values, ends := valuesFor[bool](s, c)
	for i, v := range values {
		spelled := uint16('0'<<8 | 1)
		if v {
			spelled = '1'<<8 | 1
		}
		peek.Store(s.window, ends[i], spelled)
		ends[i] += 2
	}
	return nil
}

func spellIntegers[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64](s *rowSlots, c *frame.Column) error {
	values, ends := valuesFor[T](s, c)
	i := spellSmall(s.window, values, ends, 0)
	for i += spellShortIntegers(s.window, values[i:], ends[i:]); i < len(values); i++ {
		v, at := values[i], ends[i]
		var negative uint64 // not a branch, as signs may be random
		if v < 0 {
			negative = 1
		}
		s.buf[at+1] = '-'
		ends[i] = spellDigits(s.window, at+1+int(negative), (uint64(v)^-negative)+negative)
		s.buf[at] = byte(ends[i] - at - 1)
	}
	return nil
}

// smallTexts has, for each scale whose texts fit, the length and the text of every unscaled
// value of up to four digits. A scale's table is made when it is first needed.
var smallTexts [6]struct {
	sync.Once
	table *[10000]uint64
}

// spellSmall writes values up to the first that is negative or has more than four digits.
// Like the other loops for common values it calls nothing, which keeps it in registers.
func spellSmall[T peek.Number](w peek.Window, values []T, ends []int, scale int) int {
	const worthwhile = 16
	if scale >= len(smallTexts) || len(values) < worthwhile || uint64(values[0]) >= 1e4 {
		return 0
	}
	texts := &smallTexts[scale]
	texts.Do(func() {
		texts.table = new([10000]uint64)
		var buf [40]byte
		for v := range texts.table {
			buf[0] = byte(len(text.AppendDecimal(buf[1:1], int64(v), scale)))
			texts.table[v] = binary.LittleEndian.Uint64(buf[:])
		}
	})
	table, ends := texts.table, ends[:len(values)]
	for i, v := range values {
		if uint64(v) >= 1e4 {
			return i
		}
		counted, at := table[uint64(v)], ends[i]
		peek.Store(w, at, counted)
		ends[i] = at + 1 + int(uint8(counted))
	}
	return len(values)
}

// spellShortIntegers is spellSmall for up to eight digits.
func spellShortIntegers[T peek.Number](w peek.Window, values []T, ends []int) int {
	ends = ends[:len(values)]
	for i, v := range values {
		if uint64(v) >= 1e8 {
			return i
		}
		digits, n := text.Unpadded(text.EightDigits(uint32(v)))
		at := ends[i]
		peek.Store(w, at, uint8(n))
		peek.Store(w, at+1, digits)
		ends[i] = at + 1 + n
	}
	return len(values)
}

// spellDigits is [text.PutUint] with unchecked stores. It returns the end.
func spellDigits(w peek.Window, at int, v uint64) int {
	high, groups := v, 0
	switch {
	case v >= 1e16:
		high, groups = v/1e16, 2
	case v >= 1e8:
		high, groups = v/1e8, 1
	}
	digits, n := text.Unpadded(text.EightDigits(uint32(high)))
	peek.Store(w, at, digits)
	if at += n; groups == 2 {
		peek.Store(w, at, text.EightDigits(uint32(v/1e8%1e8)))
		at += 8
	}
	if groups > 0 {
		peek.Store(w, at, text.EightDigits(uint32(v%1e8)))
		at += 8
	}
	return at
}

// bitPutters has a putter for each width of a BIT, which is sent as its big-endian bytes.
var bitPutters = func() (putters [65]putter) {
	for width := range putters {
		size := (width + 7) / 8
		putters[width] = func(s *rowSlots, c *frame.Column) error {
			values, ends := valuesFor[uint64](s, c)
			for i, v := range values {
				if v>>width != 0 {
					return errWideBit
				}
				peek.Store(s.window, ends[i], uint8(size))
				peek.Store(s.window, ends[i]+1, bits.ReverseBytes64(v<<(64-8*size)))
				ends[i] += 1 + size
			}
			return nil
		}
	}
	return putters
}()

func spellFloats[T float32 | float64](s *rowSlots, c *frame.Column) error {
	values, ends := valuesFor[T](s, c)
	for i, v := range values {
		if !(math.Abs(float64(v)) <= math.MaxFloat64) {
			return errNotFinite
		}
		if millionths, ok := inMillionths(float64(v)); ok && peek.Size[T]() == 8 {
			ends[i] = s.trimZeros(ends[i], s.spellDecimal(ends[i], millionths, 6))
		} else {
			ends[i] = s.counted(ends[i], text.AppendFloat(s.room(ends[i]), float64(v), 8*peek.Size[T]()))
		}
	}
	return nil
}

// inMillionths finds the decimal of six places that reads back as v. As it has 15 digits
// at most, no other does, so without its last zeros it is the shortest text of v.
func inMillionths(v float64) (int64, bool) {
	n := int64(v*1e6 + math.Copysign(0.5, v))
	return n, math.Abs(v) < 1e9 && n != 0 && float64(n)/1e6 == v
}

// trimZeros shortens a counted decimal that has a point, and returns its new end.
func (s *rowSlots) trimZeros(at, end int) int {
	for s.buf[end-1] == '0' {
		end--
	}
	if s.buf[end-1] == '.' {
		end--
	}
	s.buf[at] = byte(end - at - 1)
	return end
}

func spellDecimals(s *rowSlots, c *frame.Column) error {
	if c.Scale == 0 {
		return spellIntegers[int64](s, c)
	}
	values, ends := valuesFor[int64](s, c)
	i := spellSmall(s.window, values, ends, c.Scale)
	for i += spellShortDecimals(s.window, values[i:], ends[i:], c.Scale); i < len(values); i++ {
		ends[i] = s.spellDecimal(ends[i], values[i], c.Scale)
	}
	return nil
}

// spellShortDecimals is spellShortIntegers with a point before the last scale digits.
func spellShortDecimals(w peek.Window, values []int64, ends []int, scale int) int {
	if scale > 7 {
		return 0
	}
	ends = ends[:len(values)]
	point := text.PointAt(scale)
	for i, v := range values {
		if uint64(v) >= 1e8 {
			return i
		}
		first, rest, n := point.Insert(text.EightDigits(uint32(v)))
		at := ends[i]
		peek.Store(w, at, uint16(first)<<8|uint16(n))
		peek.Store(w, at+2, rest)
		ends[i] = at + 1 + n
	}
	return len(values)
}

// spellDecimal writes any one decimal, with its length, and returns its end.
func (s *rowSlots) spellDecimal(at int, v int64, scale int) int {
	size, digits := uint64(v), at+1
	if v < 0 {
		s.buf[digits] = '-'
		size, digits = -size, digits+1
	}
	if scale == 0 || scale > 7 {
		return s.counted(at, text.AppendDecimal(s.room(at), v, scale))
	}
	end := 0
	if low := text.EightDigits(uint32(size % 1e8)); size < text.Pow10[scale] {
		peek.Store(s.window, digits, uint8('0'))
		end = digits + 2 + scale
		peek.Store(s.window, digits+1, low>>(uint(7-scale)*8&56)&^0xff|'.')
	} else {
		end = spellDigits(s.window, digits, size) + 1
		peek.Store(s.window, end-scale-1, low>>(uint(7-scale)*8&56)&^0xff|'.')
	}
	s.buf[at] = byte(end - at - 1)
	return end
}

func spellDecimals128(s *rowSlots, c *frame.Column) error {
	values, ends := valuesFor[frame.Int128](s, c)
	for i := range values {
		if low := int64(values[i][0]); uint64(low>>63) == values[i][1] {
			ends[i] = s.spellDecimal(ends[i], low, c.Scale)
		} else {
			ends[i] = s.counted(ends[i], text.AppendWideDecimal(s.room(ends[i]), values[i][:], c.Scale))
		}
	}
	return nil
}

// spellAny suits the rare kinds whose text in MySQL is the frame's own.
func spellAny(s *rowSlots, c *frame.Column) error {
	for i, at := range s.ends {
		if !c.IsNull(s.first + i) {
			s.ends[i] = s.counted(at, c.AppendText(s.room(at), s.first+i))
		}
	}
	return nil
}

func putStrings(s *rowSlots, c *frame.Column) error {
	offsets, data := c.Buffers()
	offsets = offsets[s.first:][:len(s.ends)+1]
	putShort := putShortStrings[[48]byte]
	if size := int(offsets[len(s.ends)] - offsets[0]); size <= 6*len(s.ends) {
		putShort = putShortStrings[[16]byte]
	} else if size > 28*len(s.ends) {
		putShort = putMediumStrings
	}
	for i := 0; i < len(s.ends); i++ {
		if i += putShort(s.window, data, offsets[i:], s.ends[i:]); i == len(s.ends) {
			break
		}
		value := data[offsets[i]:offsets[i+1]]
		at := len(mysqlwire.AppendLength(s.buf[:s.ends[i]], uint64(len(value))))
		s.ends[i] = at + copy(s.buf[at:], value)
	}
	return nil
}

// putShortStrings writes values up to the first that is longer than the array type S, or too
// near the end of data. It copies that many bytes, as a branch on each length would be mispredicted.
func putShortStrings[S [16]byte | [48]byte](w peek.Window, data []byte, offsets []int32, ends []int) int {
	var short S
	src, last, start := peek.Into(data), cap(data)-len(short), int(offsets[0])
	for i, offset := range offsets[1:][:len(ends)] {
		n, at := int(offset)-start, ends[i]
		if uint(n) > uint(len(short)) || start > last {
			return i
		}
		peek.Store(w, at, uint8(n))
		if w.Copy16(at+1, src, start); len(short) > 16 {
			w.Copy32(at+17, src, start+16)
		}
		ends[i], start = at+1+n, int(offset)
	}
	return len(ends)
}

// putMediumStrings is putShortStrings for up to 128 bytes, copied as the first 64 and the last 64.
func putMediumStrings(w peek.Window, data []byte, offsets []int32, ends []int) int {
	const half = 64
	src, last, start := peek.Into(data), cap(data)-2*half, int(offsets[0])
	for i, offset := range offsets[1:][:len(ends)] {
		n, at := int(offset)-start, ends[i]+1
		if uint(n) > 2*half || start > last {
			return i
		}
		peek.Store(w, at-1, uint8(n))
		rest := (n - half) &^ ((n - half) >> 8) // or 0, without a branch
		w.Copy32(at, src, start)
		w.Copy32(at+32, src, start+32)
		w.Copy32(at+rest, src, start+rest)
		w.Copy32(at+rest+32, src, start+rest+32)
		ends[i], start = at+n, int(offset)
	}
	return len(ends)
}
