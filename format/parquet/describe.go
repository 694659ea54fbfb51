package parquet

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/millrace/millrace/format/internal/arrowipc"
	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/frame"
)

// The keys under which a footer tells other programs what its schema cannot.
const (
	// The only record that an INT64 is a duration, which Parquet has no type for.
	arrowSchemaKey = "ARROW:schema"
	// Without it, Spark 3 refuses a file that has a time of day or nanoseconds.
	sparkSchemaKey = "org.apache.spark.sql.parquet.row.metadata"
	// From 3.0.0 on it means the proleptic Gregorian calendar. Without it, Spark 3
	// refuses dates before 1582 and instants before 1900 as ambiguous.
	sparkVersionKey = "org.apache.spark.version"
)

var integerBits = map[frame.Kind]int{
	frame.Int8: 8, frame.Int16: 16, frame.Int32: 32, frame.Int64: 64,
	frame.Uint8: 8, frame.Uint16: 16, frame.Uint32: 32, frame.Uint64: 64,
}

// maxNarrowDigits is the most that a decimal stored as an INT32 has.
const maxNarrowDigits = 9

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
	case frame.Decimal64:
		if t.Precision <= maxNarrowDigits {
			return parquet.Leaf(parquet.Int32Type)
		}
	case frame.Decimal128:
		return parquet.Leaf(parquet.FixedLenByteArrayType(16))
	case frame.String, frame.UUID: // fastparquet cuts the zeros off the end of 16 bytes
		return parquet.String()
	case frame.Bytes, frame.Decimal256:
		return parquet.Leaf(parquet.ByteArrayType)
	case frame.Date:
		return parquet.Date()
	case frame.Time:
		return parquet.TimeAdjusted(unit, false)
	case frame.DateTime, frame.Timestamp:
		return parquet.TimestampAdjusted(unit, t.Kind == frame.Timestamp)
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
	// The old names for timestamps mean UTC, so a wall clock must go without.
	if converted := t.ConvertedType(); converted != nil && field.Kind != frame.DateTime {
		e.ConvertedType = thrift.New(*converted)
	}
	if field.Kind.IsDecimal() { // parquet.Decimal would log a warning about a narrow one
		e.LogicalType.Value = &meta.DecimalType{Precision: int32(field.Precision), Scale: int32(field.Scale)}
		e.ConvertedType = thrift.New(deprecated.Decimal)
		e.Precision, e.Scale = thrift.New(int32(field.Precision)), thrift.New(int32(field.Scale))
	}
	return e
}

// describe gives a footer the schema of the columns as they were written, and our metadata.
func describe(footer *meta.FileMetaData, written []frame.Field, metadata string) error {
	footer.Schema = append(footer.Schema, meta.SchemaElement{Name: "schema", NumChildren: thrift.New(int32(len(written)))})
	for i, field := range written {
		footer.Schema = append(footer.Schema, schemaElement(field))
		footer.ColumnOrders = append(footer.ColumnOrders, meta.ColumnOrder{Value: new(meta.TypeDefinedOrder)})
		if field.Kind == frame.UUID {
			written[i].Type = frame.Type{Kind: frame.String}
		} else if field.Kind.IsDecimal() {
			written[i].Type = frame.Decimal(field.Precision, field.Scale)
		}
	}
	add := func(key, value string) {
		footer.KeyValueMetadata = append(footer.KeyValueMetadata, meta.KeyValue{Key: key, Value: value})
	}
	add(exact.MetadataKey, metadata)
	if slices.ContainsFunc(written, func(f frame.Field) bool { return f.Kind == frame.Date || f.Kind.HasTicks() }) {
		add(sparkVersionKey, "3.0.0")
	}
	if slices.ContainsFunc(written, func(f frame.Field) bool { return f.Kind == frame.Time || f.Kind.HasTicks() && f.Scale > 6 }) {
		add(sparkSchemaKey, sparkSchema(written))
	}
	if !slices.ContainsFunc(written, func(f frame.Field) bool { return f.Kind == frame.Duration }) {
		return nil
	}
	schema, err := arrowipc.Serialize(arrowipc.Schema(written, metadata))
	add(arrowSchemaKey, base64.StdEncoding.EncodeToString(schema))
	return err
}

var sparkTypes = map[frame.Kind]string{
	frame.Bool: "boolean", frame.Int8: "byte", frame.Int16: "short", frame.Int32: "integer", frame.Int64: "long",
	frame.Uint8: "short", frame.Uint16: "integer", frame.Uint32: "long", frame.Uint64: "decimal(20,0)",
	frame.Float32: "float", frame.Float64: "double", frame.String: "string", frame.Bytes: "binary", frame.Date: "date",
	frame.Time: "interval day to second", frame.Duration: "long", frame.DateTime: "timestamp_ntz", frame.Timestamp: "timestamp",
}

func sparkSchema(written []frame.Field) string {
	type sparkField struct {
		Name     string   `json:"name"`
		Type     string   `json:"type"`
		Nullable bool     `json:"nullable"`
		Metadata struct{} `json:"metadata"`
	}
	fields := make([]sparkField, len(written))
	for i, f := range written {
		fields[i] = sparkField{Name: f.Name, Type: sparkTypes[f.Kind], Nullable: !f.NotNull}
		if f.Kind.IsDecimal() {
			fields[i].Type = fmt.Sprintf("decimal(%d,%d)", f.Precision, f.Scale)
		} else if f.Kind.IsTemporal() && f.Scale > 6 { // Spark has no type for nanoseconds
			fields[i].Type = "long"
		}
	}
	encoded, _ := json.Marshal(fields) // strings and booleans cannot fail
	return fmt.Sprintf(`{"type":"struct","fields":%s}`, encoded)
}
