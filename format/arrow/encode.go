package arrow

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/frame"
)

const (
	extensionKey  = "ARROW:extension:name"
	uuidExtension = "arrow.uuid"
)

// plainTypes are the Arrow types of the kinds that have no parameters.
var plainTypes = map[frame.Kind]arrow.DataType{
	frame.Bool:    arrow.FixedWidthTypes.Boolean,
	frame.Int8:    arrow.PrimitiveTypes.Int8,
	frame.Int16:   arrow.PrimitiveTypes.Int16,
	frame.Int32:   arrow.PrimitiveTypes.Int32,
	frame.Int64:   arrow.PrimitiveTypes.Int64,
	frame.Uint8:   arrow.PrimitiveTypes.Uint8,
	frame.Uint16:  arrow.PrimitiveTypes.Uint16,
	frame.Uint32:  arrow.PrimitiveTypes.Uint32,
	frame.Uint64:  arrow.PrimitiveTypes.Uint64,
	frame.Float32: arrow.PrimitiveTypes.Float32,
	frame.Float64: arrow.PrimitiveTypes.Float64,
	frame.String:  arrow.BinaryTypes.String,
	frame.Bytes:   arrow.BinaryTypes.Binary,
	frame.Date:    arrow.FixedWidthTypes.Date32,
}

func arrowField(field frame.Field) arrow.Field {
	f := arrow.Field{Name: field.Name, Type: plainTypes[field.Kind], Nullable: !field.NotNull}
	switch field.Kind {
	case frame.Decimal64, frame.Decimal128: // few programs read Arrow's decimal64
		f.Type = &arrow.Decimal128Type{Precision: int32(field.Precision), Scale: int32(field.Scale)}
	case frame.Decimal256:
		f.Type = &arrow.Decimal256Type{Precision: int32(field.Precision), Scale: int32(field.Scale)}
	case frame.Time:
		f.Type = arrow.FixedWidthTypes.Time64ns
	case frame.Duration:
		f.Type = arrow.FixedWidthTypes.Duration_ns
	case frame.DateTime, frame.Timestamp:
		t := &arrow.TimestampType{Unit: arrow.Microsecond}
		if field.Scale > 6 {
			t.Unit = arrow.Nanosecond
		}
		if field.Kind == frame.Timestamp {
			t.TimeZone = "UTC"
		}
		f.Type = t
	case frame.UUID:
		f.Type = uuidStorage
		f.Metadata = arrow.NewMetadata([]string{extensionKey, "ARROW:extension:metadata"}, []string{uuidExtension, ""})
	}
	return f
}

// An encoder makes record batches over the memory of stored columns.
type encoder struct {
	schema *arrow.Schema
	spare  [][]uint64 // for each column whose layout is not Arrow's
}

func newEncoder(layout *exact.Layout) *encoder {
	fields := make([]arrow.Field, len(layout.Stored))
	for i, field := range layout.Stored {
		fields[i] = arrowField(field)
	}
	metadata := arrow.NewMetadata([]string{exact.MetadataKey}, []string{layout.Metadata()})
	return &encoder{schema: arrow.NewSchema(fields, &metadata), spare: make([][]uint64, len(fields))}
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
