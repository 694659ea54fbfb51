package arrow

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/millrace/millrace/format/internal/arrowipc"
	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/frame"
)

// An encoder makes record batches over the memory of stored columns.
type encoder struct {
	schema *arrow.Schema
	spare  [][]uint64 // for each column whose layout is not Arrow's
}

func newEncoder(layout *exact.Layout) *encoder {
	return &encoder{schema: arrowipc.Schema(layout.Stored, layout.Metadata()), spare: make([][]uint64, len(layout.Stored))}
}

// record returns a batch whose buffers are made by wrap. Their bytes are valid
// while the columns are, and until the next call.
func (e *encoder) record(columns []*frame.Column, wrap func([]byte) *memory.Buffer) arrow.RecordBatch {
	arrays := make([]arrow.Array, len(columns))
	for i, c := range columns {
		buffers, nulls := make([]*memory.Buffer, 1, 3), 0
		if c.HasNulls() {
			buffers[0], nulls = wrap(c.Validity()), c.Len()-bitutil.CountSetBits(c.Validity(), 0, c.Len())
		}
		if c.Kind == frame.String || c.Kind == frame.Bytes {
			offsets, data := c.Buffers()
			buffers = append(buffers, wrap(arrow.GetBytes(offsets)), wrap(data))
		} else {
			buffers = append(buffers, wrap(fixedBytes(c, &e.spare[i])))
		}
		data := array.NewData(e.schema.Field(i).Type, c.Len(), buffers, nil, nulls, 0)
		arrays[i] = array.MakeFromData(data)
		data.Release()
		releaseBuffers(buffers)
	}
	defer releaseArrays(arrays)
	return array.NewRecordBatch(e.schema, arrays, int64(columns[0].Len()))
}

func releaseBuffers(buffers []*memory.Buffer) {
	for _, b := range buffers {
		if b != nil {
			b.Release()
		}
	}
}

func releaseArrays(arrays []arrow.Array) {
	for _, a := range arrays {
		a.Release()
	}
}

func fixedBytes(c *frame.Column, spare *[]uint64) []byte {
	switch c.Kind {
	case frame.Bool:
		words := append((*spare)[:0], make([]uint64, (c.Len()+63)/64)...)
		*spare = words
		bits := arrow.GetBytes(words)
		for i, v := range frame.Values[bool](c) {
			var bit byte
			if v {
				bit = 1
			}
			bits[i/8] |= bit << (i % 8)
		}
		return bits
	case frame.Decimal64:
		words := slices.Grow((*spare)[:0], 2*c.Len())[:2*c.Len()]
		*spare = words
		for i, v := range frame.Values[int64](c) {
			pair := words[2*i : 2*i+2]
			pair[0], pair[1] = uint64(v), uint64(v>>63)
		}
		return arrow.GetBytes(words)
	case frame.Int8:
		return view[int8](c)
	case frame.Int16:
		return view[int16](c)
	case frame.Int32, frame.Date:
		return view[int32](c)
	case frame.Uint8:
		return view[uint8](c)
	case frame.Uint16:
		return view[uint16](c)
	case frame.Uint32:
		return view[uint32](c)
	case frame.Uint64:
		return view[uint64](c)
	case frame.Float32:
		return view[float32](c)
	case frame.Float64:
		return view[float64](c)
	case frame.Decimal128:
		return view[frame.Int128](c)
	case frame.Decimal256:
		return view[frame.Int256](c)
	case frame.UUID:
		return view[[16]byte](c)
	}
	return view[int64](c)
}
