package parquet

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"slices"
	"time"

	arrowgo "github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/arrow"
	"github.com/millrace/millrace/format/internal/arrowipc"
	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/frame"
)

// arrowSchemaKey holds the only record that an INT64 is a duration, which Parquet has no type for.
const arrowSchemaKey = "ARROW:schema"

var integerBits = map[frame.Kind]int{
	frame.Int8: 8, frame.Int16: 16, frame.Int32: 32, frame.Int64: 64,
	frame.Uint8: 8, frame.Uint16: 16, frame.Uint32: 32, frame.Uint64: 64,
}

func nodeOf(t frame.Type) parquet.Node {
	unit := parquet.Microsecond
	if t.Scale > 6 {
		unit = parquet.Nanosecond
	}
	switch t.Kind {
	case frame.Bool:
		return parquet.Leaf(parquet.BooleanType)
	case frame.Int8, frame.Int16, frame.Int32, frame.Int64:
		return parquet.Int(integerBits[t.Kind])
	case frame.Uint8, frame.Uint16, frame.Uint32, frame.Uint64:
		return parquet.Uint(integerBits[t.Kind])
	case frame.Float32:
		return parquet.Leaf(parquet.FloatType)
	case frame.Float64:
		return parquet.Leaf(parquet.DoubleType)
	case frame.Decimal128:
		return parquet.Leaf(parquet.FixedLenByteArrayType(16))
	case frame.Decimal256:
		return parquet.Leaf(parquet.FixedLenByteArrayType(32))
	case frame.String:
		return parquet.String()
	case frame.Bytes:
		return parquet.Leaf(parquet.ByteArrayType)
	case frame.Date:
		return parquet.Date()
	case frame.Time:
		return parquet.TimeAdjusted(unit, false)
	case frame.DateTime, frame.Timestamp:
		return parquet.TimestampAdjusted(unit, t.Kind == frame.Timestamp)
	case frame.UUID:
		return parquet.UUID()
	}
	return parquet.Leaf(parquet.Int64Type)
}

func schemaElement(field frame.Field) meta.SchemaElement {
	t := nodeOf(field.Type).Type()
	e := meta.SchemaElement{Name: field.Name, Type: thrift.New(*t.PhysicalType()), RepetitionType: thrift.New(meta.Optional)}
	if field.NotNull {
		e.RepetitionType = thrift.New(meta.Required)
	}
	if t.Kind() == parquet.FixedLenByteArray {
		e.TypeLength = thrift.New(int32(t.Length()))
	}
	if logical := t.LogicalType(); logical != nil {
		e.LogicalType = *logical
	}
	// The old names for times mean UTC, so a wall clock must go without.
	if converted := t.ConvertedType(); converted != nil && field.Kind != frame.Time && field.Kind != frame.DateTime {
		e.ConvertedType = thrift.New(*converted)
	}
	if field.Kind.IsDecimal() { // parquet.Decimal would log a warning about a narrow one
		e.LogicalType.Value = &meta.DecimalType{Precision: int32(field.Precision), Scale: int32(field.Scale)}
		e.ConvertedType = thrift.New(deprecated.Decimal)
		e.Precision, e.Scale = thrift.New(int32(field.Precision)), thrift.New(int32(field.Scale))
	}
	return e
}

func keyValues(layout *exact.Layout) ([]meta.KeyValue, error) {
	pairs := []meta.KeyValue{{Key: exact.MetadataKey, Value: layout.Metadata()}}
	if !slices.ContainsFunc(layout.Fields, func(f frame.Field) bool { return f.Kind == frame.Duration }) {
		return pairs, nil
	}
	var schema bytes.Buffer
	w, err := arrow.NewStreamWriter(&schema, format.WriteOptions{})
	if err == nil {
		_, err = format.WriteAll(w, func(yield func(*frame.Frame, error) bool) { yield(frame.New(layout.Fields...), nil) })
	}
	return append(pairs, meta.KeyValue{Key: arrowSchemaKey, Value: base64.StdEncoding.EncodeToString(schema.Bytes())}), err
}

// durations returns the decimal places of each column that is a duration.
func durations(file *parquet.File) map[string]int {
	encoded, _ := file.Lookup(arrowSchemaKey)
	decoded, _ := base64.StdEncoding.DecodeString(encoded)
	var stream *arrowipc.Reader
	err := exact.Guard(func() (err error) {
		stream, err = arrowipc.Open(bytes.NewReader(decoded))
		return err
	})
	if err != nil {
		return nil // the file is whole without it
	}
	places := make(map[string]int)
	for _, field := range stream.Schema().Fields() {
		if d, ok := field.Type.(*arrowgo.DurationType); ok {
			places[field.Name] = 3 * int(d.Unit)
		}
	}
	return places
}

// columnType returns the type of a column's frames.
func columnType(column *parquet.Column, element *meta.SchemaElement) (frame.Type, error) {
	stored := column.Type()
	if !column.Leaf() {
		return frame.Type{}, exact.Nested(column.Name())
	}
	t := frameType(stored)
	if _, half := element.LogicalType.Value.(*meta.Float16Type); half && stored.Length() == 2 {
		t = frame.Type{Kind: frame.Float32} // parquet-go takes it for two bytes
	}
	if !exact.Valid(t) {
		return t, exact.Unsupported(column.Name(), stored)
	}
	// parquet-go goes by the logical type, whatever the values are stored as.
	if kind := stored.Kind(); kind >= 0 && (kind != parquet.Kind(element.Type.V) ||
		kind == parquet.FixedLenByteArray && stored.Length() != int(element.TypeLength.V)) {
		return t, exact.Unsupported(column.Name(), fmt.Sprintf("%v stored as %v", stored, element.Type.V))
	}
	return t, nil
}

// frameType returns the zero type for one that frames do not have. A time's
// scale is that of its unit.
func frameType(t parquet.Type) frame.Type {
	var logical meta.LogicalTypeValue
	if l := t.LogicalType(); l != nil {
		logical = l.Value
	}
	switch l := logical.(type) {
	case *meta.StringType, *meta.EnumType, *meta.NullType:
		return frame.Type{Kind: frame.String}
	case *meta.JsonType:
		return frame.Type{Kind: frame.String, SQLType: "JSON"}
	case *meta.UUIDType:
		return frame.Type{Kind: frame.UUID}
	case *meta.DateType:
		return frame.Type{Kind: frame.Date}
	case *meta.DecimalType:
		return frame.Decimal(int(l.Precision), int(l.Scale))
	case *meta.TimeType:
		return frame.Type{Kind: frame.Time, Scale: places(l.Unit)}
	case *meta.TimestampType:
		if l.IsAdjustedToUTC {
			return frame.Type{Kind: frame.Timestamp, Scale: places(l.Unit)}
		}
		return frame.Type{Kind: frame.DateTime, Scale: places(l.Unit)}
	case *meta.IntType:
		for kind, bits := range integerBits {
			if bits == int(l.BitWidth) && kind.IsUnsigned() != l.IsSigned {
				return frame.Type{Kind: kind}
			}
		}
	case nil, *meta.BsonType, *meta.GeometryType, *meta.GeographyType:
		if logical != nil || t.ConvertedType() == nil { // else an interval
			return plainTypes[t.Kind()]
		}
	}
	return frame.Type{}
}

var plainTypes = map[parquet.Kind]frame.Type{
	parquet.Boolean:           {Kind: frame.Bool},
	parquet.Int32:             {Kind: frame.Int32},
	parquet.Int64:             {Kind: frame.Int64},
	parquet.Int96:             {Kind: frame.DateTime, Scale: 6},
	parquet.Float:             {Kind: frame.Float32},
	parquet.Double:            {Kind: frame.Float64},
	parquet.ByteArray:         {Kind: frame.Bytes},
	parquet.FixedLenByteArray: {Kind: frame.Bytes},
}

func places(unit meta.TimeUnit) int {
	return map[time.Duration]int{time.Millisecond: 3, time.Microsecond: 6, time.Nanosecond: 9}[unit.Value.Duration()]
}
