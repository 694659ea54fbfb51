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
	frame.Decimal64:  {cursored: decimals},
	frame.Decimal128: {cursored: wideDecimals},
	frame.Bool:       {cursored: bools},
	frame.UUID:       {cursored: uuids},
}

type number interface {
	int16 | int32 | int64 | uint32 | float32 | float64
}

// lengthOf returns the length before a number, as it is loaded.
func lengthOf[T number]() uint32 { return uint32(peek.Size[T]()) << 24 }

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
			if !loadNullable(values, b) || adjust != nil && !adjust(values) {
				return false
			}
			if b.markNulls(c, first); adjust != nil {
				for i, isNull := range b.nulls[:len(values)] {
					values[i] *= T(1 - isNull)
				}
			}
			return true
		},
	}
}

func loadStrided[T number](values []T, w peek.Window, at, stride int) bool {
	misfits, want := uint32(0), lengthOf[T]()
	for ; len(values) >= 4; values, at = values[4:], at+4*stride {
		misfits |= (w.U32(at) ^ want) | (w.U32(at+stride) ^ want) | (w.U32(at+2*stride) ^ want) | (w.U32(at+3*stride) ^ want)
		values[0] = peek.BigEndian[T](w, at+lengthSize)
		values[1] = peek.BigEndian[T](w, at+stride+lengthSize)
		values[2] = peek.BigEndian[T](w, at+2*stride+lengthSize)
		values[3] = peek.BigEndian[T](w, at+3*stride+lengthSize)
	}
	for i := range values {
		misfits |= w.U32(at+i*stride) ^ want
		values[i] = peek.BigEndian[T](w, at+i*stride+lengthSize)
	}
	return misfits == 0
}

// loadDense reports false at the first NULL. It moves no cursor.
func loadDense[T number](values []T, b *batch) bool {
	w, skip := b.w, b.skip
	for i, cursor := range b.cursors[:len(values)] {
		if w.U32(int(cursor)+skip) != lengthOf[T]() {
			return false
		}
		values[i] = peek.BigEndian[T](w, int(cursor)+skip+lengthSize)
	}
	return true
}

// loadNullable does not branch on NULLs, which no processor could predict.
func loadNullable[T peek.Number](values []T, b *batch) bool {
	w, skip, width := b.w, b.skip, peek.Size[T]()
	cursors, ends, nulls := b.cursors[:len(values)], b.ends[:len(values)], b.nulls[:len(values)]
	for i := range values {
		at := int(cursors[i]) + skip
		length := int32(w.U32(at))
		null := int64(length >> 31)
		end := at + lengthSize + width&^int(null)
		if length != int32(width<<24)|int32(null) || end > int(ends[i]) {
			return false
		}
		values[i] = peek.FromBits[T](bits.ReverseBytes64(w.U64(at+lengthSize)) >> (64 - 8*width) &^ uint64(null))
		cursors[i], nulls[i] = int32(end), byte(null&1)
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
	var room [batchRows]uint8
	first, values, union := c.Len(), frame.Extend[bool](c, b.n), uint8(0)
	if !loadNullable(room[:b.n], b) {
		return false
	}
	for i, v := range room[:len(values)] {
		values[i], union = v == 1, union|v
	}
	b.markNulls(c, first)
	return union <= 1
}

func uuids(c *frame.Column, b *batch) bool {
	first, values := c.Len(), frame.Extend[[16]byte](c, b.n)
	for i := range values {
		switch v, isNull, _ := b.next(i); {
		case len(v) == 16:
			values[i] = [16]byte(v)
		case isNull:
			values[i] = [16]byte{}
			c.SetNull(first + i)
		default:
			return false
		}
	}
	b.skip = 0
	return true
}

// Values of up to these sizes are copied without a call.
type (
	tiny  = [16]byte
	short = [shortValue]byte
)

const shortValue = 64

func copyValues(c *frame.Column, b *batch) bool {
	offsets, data := c.Buffers()
	first := len(offsets) - 1
	offsets = slices.Grow(offsets, b.n)[:first+1+b.n]
	ends := offsets[first+1:]
	row, size := copyShortValues[tiny](data, ends, b, 0)
	row, size = copyShortValues[short](data[:size], ends, b, row)
	plain := row == b.n
	clear(b.nulls[:row])
	for data = data[:size]; row < b.n; data = data[:size] {
		stated := int32(lengthAt(b.w, int(b.cursors[row])+b.skip))
		data = slices.Grow(data, min(int(max(stated, 0)), len(b.buf))+shortValue)
		stopped := row
		if row, size = copyAnyValues(data, ends, b, row); row == stopped { // and not for lack of room
			return false
		}
	}
	if c.SetBuffers(offsets, data); !plain {
		b.markNulls(c, first)
	}
	b.skip = 0
	return true
}

// copyAnyValues does not branch on NULLs. It stops at a false length, and near the end of data's capacity.
func copyAnyValues(data []byte, offsets []int32, b *batch, row int) (next, size int) {
	from, skip, to, at, lastTo := b.w, b.skip+lengthSize, peek.Into(data), len(data), cap(data)-shortValue
	for offsets = offsets[:min(len(offsets), batchRows)]; uint(row) < uint(len(offsets)); row++ {
		start := int(b.cursors[row]) + skip
		stated := int(int32(lengthAt(from, start-lengthSize)))
		length := stated &^ (stated >> 31)
		if stated < -1 || length > int(b.ends[row])-start || length > lastTo-at {
			break
		}
		offsets[row], b.cursors[row], b.nulls[row] = int32(at+length), int32(start+length), byte(stated>>31&1)
		for done := 0; ; {
			to.Copy32(at+done, from, start+done)
			to.Copy32(at+done+32, from, start+done+32)
			if done += shortValue; done >= length {
				break
			}
		}
		at += length
	}
	return row, at
}

// copyShortValues stops at a NULL, at a long value, and near the end of data's capacity.
// A fixed size spares the branches that lengths would mispredict.
func copyShortValues[Size tiny | short](data []byte, offsets []int32, b *batch, row int) (next, size int) {
	var most Size
	from, skip, to, at, lastTo := b.w, b.skip+lengthSize, peek.Into(data), len(data), cap(data)-shortValue
	for offsets = offsets[:min(len(offsets), batchRows)]; uint(row) < uint(len(offsets)); row++ {
		start := int(b.cursors[row]) + skip
		length := lengthAt(from, start-lengthSize)
		end := start + int(length)
		if length > uint32(len(most)) || end > int(b.ends[row]) || at > lastTo {
			break
		}
		if len(most) == len(tiny{}) {
			to.Copy16(at, from, start)
		} else {
			to.Copy32(at, from, start)
			to.Copy32(at+32, from, start+32)
		}
		at += int(length)
		offsets[row], b.cursors[row] = int32(at), int32(end)
	}
	return row, at
}

// decimals takes two passes, as one would not fit the processor's registers.
func decimals(c *frame.Column, b *batch) bool {
	first := c.Len()
	fraction, _ := fractionGroups(c.Scale)
	for row := 0; row < b.n; row++ {
		values := frame.Extend[int64](c, b.n-row)
		values = values[:loadGroups(values, b, row, fraction)]
		row += len(values)
		if c.Truncate(first + row); !joinGroups(values, c.Scale) || row < b.n && !b.readOne(c, row, readDecimal) {
			return false
		}
	}
	b.skip = 0
	return true
}

// wideDecimals is decimals for a column whose values could need two words, and seldom do.
func wideDecimals(c *frame.Column, b *batch) bool {
	var room [batchRows]int64
	fraction, _ := fractionGroups(c.Scale)
	for row := 0; row < b.n; row++ {
		values := room[:loadGroups(room[:b.n-row], b, row, fraction)]
		if !joinGroups(values, c.Scale) {
			return false
		}
		wide := frame.Extend[frame.Int128](c, len(values))
		for i, v := range values {
			wide[i] = frame.Int128{uint64(v), uint64(v >> 63)}
		}
		if row += len(values); row < b.n && !b.readOne(c, row, readDecimal) {
			return false
		}
	}
	b.skip = 0
	return true
}

// A numericForm is what a numeric of so many groups looks like.
type numericForm struct {
	head uint64 // its length and its count, as loaded
	mask uint64 // of its groups, in the eight bytes that end it
}

var numericForms = func() (forms [8]numericForm) {
	for count := range forms {
		forms[count].head = math.MaxUint64 // which no bytes match
		if count <= 4 {
			forms[count] = numericForm{uint64(numericHeader+2*count)<<24 | uint64(count)<<40, 1<<(16*count) - 1}
		}
	}
	return forms
}()

// loadGroups stores numerics, from a row on, as their sign and four groups that end with the
// scale's last. It returns how many: it stops at a NULL, a NaN and a larger number.
func loadGroups(values []int64, b *batch, row, fraction int) int {
	w, skip, cursors, ends := b.w, b.skip, b.cursors[row:][:len(values)], b.ends[row:][:len(values)]
	for i := range values {
		at := int(cursors[i]) + skip
		head := w.U64(at)
		count := int(head >> 40 & 7)
		missing := int(int16(bits.ReverseBytes16(uint16(head>>48)))) + 1 + fraction - count // the zeros that end it
		form, sign := &numericForms[count], uint64(w.U32(at+8)&0xffff)
		if at += lengthSize + numericHeader + 2*count; head<<16>>16 != form.head || uint(missing) > uint(4-count) || at > int(ends[i]) {
			return i
		}
		groups := bits.ReverseBytes64(w.U64(at-8)) & form.mask << (16 * missing & 63)
		if sign&^(signMinus>>8)|groups>>63 != 0 {
			return i
		}
		values[i], cursors[i] = int64(groups|sign<<57), int32(at)
	}
	return len(values)
}

// inversesOfFive undo a product with 5^i, in the arithmetic of a word. They make a huge number of any other.
var inversesOfFive = [4]uint64{1, 0xcccccccccccccccd, 0x8f5c28f5c28f5c29, 0x1cac083126e978d5}

// joinGroups turns what loadGroups stored into unscaled integers, and reports whether all had valid digits within the scale.
func joinGroups(values []int64, scale int) bool {
	const lanes, evenLanes, highBits = 0x0001000100010001, 0x0000ffff0000ffff, 0x8000800080008000
	zeros := -scale & 3
	inverse := inversesOfFive[zeros]
	var allGroups, allValues uint64
	for i, stored := range values {
		groups := uint64(stored) & math.MaxInt64
		pairs := groups>>16&evenLanes*groupBase + groups&evenLanes
		// Bits that the division by 2^zeros would lose come round to the top.
		v := bits.RotateLeft64((pairs>>32*(groupBase*groupBase)+uint64(uint32(pairs)))*inverse, -zeros)
		allGroups, allValues = allGroups|groups|(groups+(0x8000-groupBase)*lanes), allValues|v
		values[i] = (int64(v) ^ stored>>63) - stored>>63
	}
	return allGroups&highBits == 0 && allValues>>54 == 0
}
