package parquet

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"time"

	arrowgo "github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/millrace/millrace/format/internal/arrowipc"
	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/frame"
)

// durations returns the decimal places of each column that is a duration, by the Arrow schema in a footer.
func durations(encoded string, budget exact.Budget) map[string]int {
	decoded, _ := base64.StdEncoding.DecodeString(encoded)
	var stream *arrowipc.Reader
	err := exact.Guard(func() (err error) {
		stream, err = arrowipc.Open(bytes.NewReader(decoded), budget)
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

// An interval is months, days and milliseconds, and is read as text.
const intervalType, intervalBytes = "INTERVAL", 12

// leafType returns the type of a leaf's values.
func leafType(column *parquet.Column, element *meta.SchemaElement) (frame.Type, error) {
	stored := column.Type()
	t := frameType(stored)
	if _, half := element.LogicalType.Value.(*meta.Float16Type); half && stored.Length() == 2 {
		t = frame.Type{Kind: frame.Float32} // parquet-go takes it for two bytes
	}
	if element.ConvertedType == thrift.New(deprecated.Interval) && stored.Length() == intervalBytes {
		t = frame.Type{Kind: frame.String, SQLType: intervalType}
	}
	if !exact.Valid(t) {
		return t, exact.Unsupported(stored)
	}
	// parquet-go goes by the logical type, whatever the values are stored as.
	if kind := stored.Kind(); kind >= 0 && (kind != parquet.Kind(element.Type.V) ||
		kind == parquet.FixedLenByteArray && stored.Length() != int(element.TypeLength.V)) {
		return t, exact.Unsupported(fmt.Sprintf("%v stored as %v", stored, element.Type.V))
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
