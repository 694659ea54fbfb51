package store

import (
	"encoding/binary"
	"math"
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

func fixed[T frame.Element](unpack func(*frame.Column, *tuples, int)) codec {
	var zero T
	return codec{binary.Size(zero), func(c *frame.Column, row int) any { return frame.Values[T](c)[row] }, unpack}
}

// padding follows the last tuple of a page, so that any value may be read with
// one load of a fixed size, whatever its own.
const padding = 48

func word(data []byte, at int) uint64 { return binary.LittleEndian.Uint64(data[at : at+8 : at+8]) }

func unpackIntegers[T integer](c *frame.Column, t *tuples, offset int) {
	data, values := t.data, frame.Extend[T](c, len(t.starts))[:len(t.starts)]
	for i, start := range t.starts {
		values[i] = T(word(data, int(start)+offset))
	}
}

func unpackFloat32(c *frame.Column, t *tuples, offset int) {
	values := frame.Extend[float32](c, len(t.starts))
	for i, start := range t.starts {
		values[i] = math.Float32frombits(uint32(word(t.data, int(start)+offset)))
	}
}

func unpackFloat64(c *frame.Column, t *tuples, offset int) {
	values := frame.Extend[float64](c, len(t.starts))
	for i, start := range t.starts {
		values[i] = math.Float64frombits(word(t.data, int(start)+offset))
	}
}

func unpackInt128(c *frame.Column, t *tuples, offset int) {
	values := frame.Extend[frame.Int128](c, len(t.starts))
	for i, start := range t.starts {
		v := t.data[int(start)+offset:][:16]
		values[i][0], values[i][1] = word(v, 0), word(v, 8)
	}
}

func unpackInt256(c *frame.Column, t *tuples, offset int) {
	values := frame.Extend[frame.Int256](c, len(t.starts))
	for i, start := range t.starts {
		v := t.data[int(start)+offset:][:32]
		values[i][0], values[i][1], values[i][2], values[i][3] = word(v, 0), word(v, 8), word(v, 16), word(v, 24)
	}
}

func unpackStrings(c *frame.Column, t *tuples, offset int) {
	offsets, out := c.Buffers()
	offsets = slices.Grow(offsets, len(t.starts))[:1+len(t.starts)]
	out = slices.Grow(out, len(t.data))[:len(t.data)] // no column is larger than its page
	data, ends, end := t.data, offsets[1:][:len(t.starts)], 0
	for i, start := range t.starts {
		slot := word(data, int(start)+offset)
		from, size := int(start)+int(uint16(slot)), int(uint16(slot>>16))
		if size <= padding { // copying too much is faster than branching on each length
			dst, src := out[end:end+padding:end+padding], data[from:from+padding:from+padding]
			*(*[16]byte)(dst) = [16]byte(src)
			*(*[16]byte)(dst[16:]) = [16]byte(src[16:])
			*(*[16]byte)(dst[32:]) = [16]byte(src[32:])
		} else {
			copy(out[end:], data[from:from+size])
		}
		end += size
		ends[i] = int32(end)
	}
	c.SetBuffers(offsets, out[:end])
}

func unpackNulls(valid []byte, t *tuples, bit uint) {
	data, mask := t.data[bit/8:], byte(1)<<(bit%8)
	for i, start := range t.starts {
		if data[start]&mask != 0 {
			valid[i/8] &^= 1 << (i % 8)
		}
	}
}
