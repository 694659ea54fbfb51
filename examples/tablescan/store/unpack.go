package store

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/millrace/millrace/frame"
)

var codecs = map[frame.Kind]codec{
	frame.Int8: integers[int8](), frame.Int16: integers[int16](), frame.Int32: integers[int32](), frame.Int64: integers[int64](),
	frame.Uint8: integers[uint8](), frame.Uint16: integers[uint16](), frame.Uint32: integers[uint32](), frame.Uint64: integers[uint64](),
	frame.Date: integers[int32](), frame.Duration: integers[int64](), frame.DateTime: integers[int64](), frame.Timestamp: integers[int64](),

	frame.Float32:    fixed[float32](unpackFloat32),
	frame.Float64:    fixed[float64](unpackFloat64),
	frame.Decimal64:  integers[int64](),
	frame.Decimal128: fixed[frame.Int128](unpackInt128),
	frame.Decimal256: fixed[frame.Int256](unpackInt256),
	frame.String:     {width: 4, unpack: unpackStrings},
	frame.Bytes:      {width: 4, unpack: unpackStrings},
}

type integer interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

func integers[T integer]() codec { return fixed[T](unpackIntegers[T]) }

func fixed[T frame.Element](unpack func(*frame.Column, *block, []uint16, *slot)) codec {
	var zero T
	return codec{binary.Size(zero), func(c *frame.Column, row int) any { return frame.Values[T](c)[row] }, unpack}
}

// A block is the bytes of a page. With its padding, any value may be read by one
// load of a fixed size; and as that size is constant, no load needs a bounds check.
type block [pageSize + padding]byte

const padding = 96

func (b *block) from(at uint16) *[padding]byte {
	i := int(at % pageSize)
	return (*[padding]byte)(b[i : i+padding])
}

func (b *block) word(at uint16) uint64 { return binary.LittleEndian.Uint64(b.from(at)[:]) }

func unpackIntegers[T integer](c *frame.Column, b *block, starts []uint16, s *slot) {
	values, offset := frame.Extend[T](c, len(starts))[:len(starts)], s.offset
	for i, start := range starts {
		values[i] = T(b.word(start + offset))
	}
}

func unpackFloat32(c *frame.Column, b *block, starts []uint16, s *slot) {
	values := frame.Extend[float32](c, len(starts))
	for i, start := range starts {
		values[i] = math.Float32frombits(uint32(b.word(start + s.offset)))
	}
}

func unpackFloat64(c *frame.Column, b *block, starts []uint16, s *slot) {
	values := frame.Extend[float64](c, len(starts))
	for i, start := range starts {
		values[i] = math.Float64frombits(b.word(start + s.offset))
	}
}

func unpackInt128(c *frame.Column, b *block, starts []uint16, s *slot) {
	values := frame.Extend[frame.Int128](c, len(starts))
	for i, start := range starts {
		at := start + s.offset
		values[i] = frame.Int128{b.word(at), b.word(at + 8)}
	}
}

func unpackInt256(c *frame.Column, b *block, starts []uint16, s *slot) {
	values := frame.Extend[frame.Int256](c, len(starts))
	for i, start := range starts {
		v, at := &values[i], start+s.offset
		v[0], v[1], v[2], v[3] = b.word(at), b.word(at+8), b.word(at+16), b.word(at+24)
	}
}

// unpackStrings copies as much for each string as the column's longest needs,
// which is faster than a mispredicted branch on each length.
func unpackStrings(c *frame.Column, b *block, starts []uint16, s *slot) {
	offsets, data := c.Buffers()
	offsets = slices.Grow(offsets, len(starts))[:1+len(starts)]
	out := (*block)(slices.Grow(data, len(b))[:len(b)]) // no column is larger than its page
	ends, offset, longest, end := offsets[1:][:len(starts)], s.offset, s.longest, uint16(0)
	for i, start := range starts {
		slot := b.word(start + offset)
		from, size := start+uint16(slot), uint16(slot>>16)
		switch dst, src := out.from(end), b.from(from); {
		case longest <= 16:
			copy16(dst[:], src[:])
		case longest <= 48:
			copy48(dst[:], src[:])
		case size <= padding:
			copy48(dst[:], src[:])
			copy48(dst[48:], src[48:])
		default:
			copy(out[end:], b[from:][:size])
		}
		end += size
		ends[i] = int32(end)
	}
	c.SetBuffers(offsets, out[:end])
}

func copy16(dst, src []byte) { *(*[16]byte)(dst) = [16]byte(src) }

func copy48(dst, src []byte) {
	copy16(dst, src)
	copy16(dst[16:], src[16:])
	copy16(dst[32:], src[32:])
}

// unpackNulls reads the bits of up to 64 columns. It goes by row, to spend time only on the bits that are set.
func unpackNulls(f *frame.Frame, b *block, starts []uint16, offset uint16, columns []int) {
	var validity [64][]byte
	for bit, column := range columns {
		validity[bit] = f.Column(column).Validity()
	}
	mask := uint64(1)<<len(columns) - 1
	for row, start := range starts {
		for nulls := b.word(start+offset) & mask; nulls != 0; nulls &= nulls - 1 {
			validity[bits.TrailingZeros64(nulls)][row/8] &^= 1 << (row % 8)
		}
	}
}
