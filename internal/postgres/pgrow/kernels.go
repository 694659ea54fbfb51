package pgrow

import (
	"math"
	"math/bits"
	"slices"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/peek"
)

// A kernel appends one column of many rows. It reports false at anything that no server sends.
type kernel struct {
	cursored func(c *frame.Column, b *batch) bool
	// strided is for rows of one size, and is set only for a type of fixed width.
	strided func(c *frame.Column, w peek.Window, first, stride, n int) bool
	width   int
}

func kernelFor(column Column, t frame.Type, read reader) kernel {
	if t.Kind == frame.String && (!column.IsBinary || IsText(column.OID)) || t.Kind == frame.Bytes && column.IsBinary {
		return kernel{cursored: copyValues}
	}
	if k, ok := binaryKernels[t.Kind]; ok && column.IsBinary {
		return k
	}
	return kernel{cursored: func(c *frame.Column, b *batch) bool {
		for row := range b.n {
			if !b.readOne(c, row, read) {
				return false
			}
		}
		b.skip = 0
		return true
	}}
}

var binaryKernels = map[frame.Kind]kernel{
	frame.Int16: numbers[int16](nil), frame.Int32: numbers[int32](nil), frame.Int64: numbers[int64](nil), frame.Uint32: numbers[uint32](nil),
	frame.Float32: numbers[float32](nil), frame.Float64: numbers[float64](nil),
	frame.Date: numbers(shiftDates), frame.Time: numbers(scaleTimes), frame.DateTime: numbers(shiftTicks), frame.Timestamp: numbers(shiftTicks),
	frame.Decimal64: {cursored: decimals},
	frame.Bool:      {cursored: bools},
}

type number interface {
	int16 | int32 | int64 | uint32 | float32 | float64
}

// load returns the number whose length is at a position, and how that length differs from its width.
func load[T number](w peek.Window, at int) (value T, misfit uint64) {
	width := uint64(peek.Size[T]())
	word := bits.ReverseBytes64(w.U64(at))
	if misfit = word>>32 ^ width; width == 8 {
		word = bits.ReverseBytes64(w.U64(at + lengthSize))
	} else {
		word >>= 32 - 8*width
	}
	switch {
	case T(1)/2 == 0:
		return T(word), misfit
	case width == 8:
		return T(math.Float64frombits(word)), misfit
	}
	return T(math.Float32frombits(uint32(word))), misfit
}

// numbers returns the kernel of a type whose values, after adjust if it has that, are their bytes.
func numbers[T number](adjust func([]T) bool) kernel {
	return kernel{
		width: peek.Size[T](),
		strided: func(c *frame.Column, w peek.Window, first, stride, n int) bool {
			values := frame.Extend[T](c, n)
			return loadStrided(values, w, first, stride) && (adjust == nil || adjust(values))
		},
		cursored: func(c *frame.Column, b *batch) bool {
			first, values := c.Len(), frame.Extend[T](c, b.n)
			if size := lengthSize + peek.Size[T](); b.hasRoom(size) && loadDense(values, b) {
				b.skip += size
				return adjust == nil || adjust(values)
			}
			if !loadNullable(values, b, c, first) || adjust != nil && !adjust(values) {
				return false
			}
			for row := c.NextNull(first); adjust != nil && row >= 0; row = c.NextNull(row + 1) {
				values[row-first] = 0
			}
			return true
		},
	}
}

func loadStrided[T number](values []T, w peek.Window, at, stride int) bool {
	var misfits uint64
	for ; len(values) >= 4; values, at = values[4:], at+4*stride {
		var a, b, c, d uint64
		values[0], a = load[T](w, at)
		values[1], b = load[T](w, at+stride)
		values[2], c = load[T](w, at+2*stride)
		values[3], d = load[T](w, at+3*stride)
		misfits |= a | b | c | d
	}
	for i := range values {
		var misfit uint64
		values[i], misfit = load[T](w, at+i*stride)
		misfits |= misfit
	}
	return misfits == 0
}

// loadDense reports false at the first NULL. It moves no cursor.
func loadDense[T number](values []T, b *batch) bool {
	w, skip := b.w, b.skip
	for i, cursor := range b.cursors[:len(values)] {
		var misfit uint64
		if values[i], misfit = load[T](w, int(cursor)+skip); misfit != 0 {
			return false
		}
	}
	return true
}

func loadNullable[T number](values []T, b *batch, c *frame.Column, first int) bool {
	w, skip, width, valid := b.w, b.skip, peek.Size[T](), c.Validity()
	for i, cursor := range b.cursors[:len(values)] {
		at := int(cursor) + skip
		value, misfit := load[T](w, at)
		if at += lengthSize + width; misfit != 0 {
			if misfit != nullLength^uint64(width) {
				return false
			}
			value, at = 0, at-width
			valid[(first+i)/8] &^= 1 << (uint(first+i) % 8)
		}
		if at > int(b.ends[i]) {
			return false
		}
		values[i], b.cursors[i] = value, int32(at)
	}
	b.skip = 0
	return true
}

func shiftDates(values []int32) (ok bool) {
	for i, v := range values {
		if uint32(v-firstDay) <= lastDay-firstDay {
			values[i] = v + epochDays
		} else if values[i], ok = dateOf(v); !ok {
			return false
		}
	}
	return true
}

func shiftTicks(values []int64) (ok bool) {
	for i, v := range values {
		if v >= firstMicros && v <= lastPlainMicros {
			values[i] = v + epochMicros
		} else if values[i], ok = ticksOf(v); !ok {
			return false
		}
	}
	return true
}

func scaleTimes(values []int64) (ok bool) {
	for i, v := range values {
		if values[i], ok = nanosOf(v); !ok {
			return false
		}
	}
	return true
}

func bools(c *frame.Column, b *batch) bool {
	first, values := c.Len(), frame.Extend[bool](c, b.n)
	for i := range values {
		v, isNull, _ := b.next(i)
		if values[i] = len(v) == 1 && v[0] == 1; isNull {
			c.SetNull(first + i)
		} else if len(v) != 1 || v[0] > 1 {
			return false
		}
	}
	b.skip = 0
	return true
}

// shortValue is the longest value that is copied without a call.
const shortValue = 64

func copyValues(c *frame.Column, b *batch) bool {
	offsets, data := c.Buffers()
	first := len(offsets) - 1
	offsets = slices.Grow(offsets, b.n)[:first+1+b.n]
	ends := offsets[first+1:]
	for row := 0; ; row++ {
		var size int
		row, size = copyShortValues(data, ends, b, row)
		if data = data[:size]; row == b.n {
			break
		}
		value, isNull, ok := b.next(row)
		if !ok {
			return false
		}
		data = slices.Grow(append(data, value...), shortValue)
		if ends[row] = int32(len(data)); isNull {
			c.SetNull(first + row)
		}
	}
	c.SetBuffers(offsets, data)
	b.skip = 0
	return true
}

// copyShortValues stops at a NULL, at a long value, and near the end of data's capacity.
// A fixed size spares the branches that lengths would mispredict.
func copyShortValues(data []byte, offsets []int32, b *batch, row int) (next, size int) {
	from, skip, to, at, lastTo := b.w, b.skip+lengthSize, peek.Into(data), len(data), cap(data)-shortValue
	cursors, ends := b.cursors[:len(offsets)], b.ends[:len(offsets)]
	for ; uint(row) < uint(len(offsets)); row++ {
		start := int(cursors[row]) + skip
		length := lengthAt(from, start-lengthSize)
		end := start + int(length)
		if length > shortValue || end > int(ends[row]) || at > lastTo {
			break
		}
		to.Copy32(at, from, start)
		to.Copy32(at+32, from, start+32)
		at += int(length)
		offsets[row], cursors[row] = int32(at), int32(end)
	}
	return row, at
}

func decimals(c *frame.Column, b *batch) bool {
	first := c.Len()
	for row := 0; row < b.n; row++ {
		row = smallDecimals(frame.Extend[int64](c, b.n-row), b, row, c.Scale)
		if c.Truncate(first + row); row < b.n && !b.readOne(c, row, readDecimal) {
			return false
		}
	}
	b.skip = 0
	return true
}

// inversesOfFive undo a product with 5^i, in the arithmetic of a word.
var inversesOfFive = [4]uint64{1, 0xcccccccccccccccd, 0x8f5c28f5c28f5c29, 0x1cac083126e978d5}

// smallDecimals fills values from a row on, and stops at one that is not a number of at most four groups.
func smallDecimals(values []int64, b *batch, row, scale int) (next int) {
	fraction, padding := fractionGroups(scale)
	w, skip, zeros := b.w, b.skip, uint(-scale&3)
	cursors, ends, inverse := b.cursors[row:][:len(values)], b.ends[row:][:len(values)], inversesOfFive[zeros]
	for i := range values {
		at := int(cursors[i]) + skip
		head := bits.ReverseBytes64(w.U64(at)) // the length, the count of groups and the weight
		count, sign := uint(uint16(head>>16)), uint64(peek.Load[uint16](w, at+8))
		span := uint(int(int16(head)) + 1 + fraction) // the groups down to the scale's last
		end := at + lengthSize + numericHeader + 2*int(count)
		if span > 4 || count > span || head>>32 != uint64(numericHeader+2*count) || sign&^(signMinus>>8) != 0 || end > int(ends[i]) {
			return row + i
		}
		// Shifts by 64 leave nothing, as they must for zero.
		groups := bits.ReverseBytes64(w.U64(at+lengthSize+numericHeader)) >> (64 - 16*count) << (16 * (span - count) & 63)
		pairs := groups>>16&0x0000ffff0000ffff*groupBase + groups&0x0000ffff0000ffff
		padded := pairs>>32*(groupBase*groupBase) + uint64(uint32(pairs))
		v := padded >> (zeros & 3) * inverse
		if (groups|(groups+(0x8000-groupBase)*0x0001000100010001))&0x8000800080008000 != 0 || v > padded || v*padding != padded {
			return row + i
		}
		negative := -(sign >> 6)
		values[i], cursors[i] = int64((v^negative)-negative), int32(end)
	}
	return row + len(values)
}
