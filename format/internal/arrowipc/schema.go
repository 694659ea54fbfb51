package arrowipc

import (
	"bytes"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/frame"
)

// Schema returns the schema of a layout's stored fields, with its metadata.
func Schema(stored []frame.Field, metadata string) *arrow.Schema {
	fields := make([]arrow.Field, len(stored))
	for i, field := range stored {
		fields[i] = arrowField(field)
	}
	pairs := arrow.NewMetadata([]string{exact.MetadataKey}, []string{metadata})
	return arrow.NewSchema(fields, &pairs)
}

// Serialize returns a stream that has a schema and no rows.
func Serialize(schema *arrow.Schema) ([]byte, error) {
	var stream bytes.Buffer
	err := ipc.NewWriter(&stream, ipc.WithSchema(schema)).Close()
	return stream.Bytes(), err
}

// UUIDStorage is the type under [UUIDExtension].
var UUIDStorage = &arrow.FixedSizeBinaryType{ByteWidth: 16}

// The metadata of a field that holds UUIDs.
const (
	ExtensionKey  = "ARROW:extension:name"
	UUIDExtension = "arrow.uuid"
)

// PlainTypes are the Arrow types of the kinds that have no parameters.
var PlainTypes = map[frame.Kind]arrow.DataType{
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
	f := arrow.Field{Name: field.Name, Type: PlainTypes[field.Kind], Nullable: !field.NotNull}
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
		f.Type = UUIDStorage
		f.Metadata = arrow.NewMetadata([]string{ExtensionKey, "ARROW:extension:metadata"}, []string{UUIDExtension, ""})
	}
	return f
}
