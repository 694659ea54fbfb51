package mysql

import (
	"database/sql"
	"math"
	"reflect"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mysql/mysqlrow"
)

// This file answers sql.Rows.ColumnTypes as go-sql-driver/mysql does.

// field describes column i as rows.Scan sees it in a binary row.
func (r *rows) field(i int) frame.Field {
	return r.shape.columns[i].Field(mysqlrow.Options{Binary: true, TinyIntIsBool: r.cfg.tinyInt1IsBool})
}

func (r *rows) ColumnTypeDatabaseTypeName(i int) string {
	column, field := &r.shape.columns[i], r.field(i)
	switch {
	case field.Kind == frame.Bool:
		return "BOOLEAN"
	case field.Kind.IsInteger() && column.Flags&mysqlrow.FlagUnsigned != 0 && column.Type != mysqlrow.TypeYear && column.Type != mysqlrow.TypeBit:
		return "UNSIGNED " + field.SQLType
	case column.Type >= mysqlrow.TypeTinyBlob && column.Type <= mysqlrow.TypeBlob:
		// The name follows the type's code, which is BLOB for a table's column of any size.
		size := [...]string{"TINY", "MEDIUM", "LONG", ""}[column.Type-mysqlrow.TypeTinyBlob]
		return size + textOrBinary(column, "TEXT", "BLOB")
	case column.Type == mysqlrow.TypeVarString:
		return textOrBinary(column, "VARCHAR", "VARBINARY")
	}
	return field.SQLType
}

func textOrBinary(column *mysqlrow.Column, text, binary string) string {
	if column.Charset == mysqlrow.CharsetBinary {
		return binary
	}
	return text
}

func (r *rows) ColumnTypeNullable(i int) (nullable, ok bool) { return !r.field(i).NotNull, true }

func (r *rows) ColumnTypePrecisionScale(i int) (precision, scale int64, ok bool) {
	const unknownScale = 31
	column := &r.shape.columns[i]
	scale = int64(column.Decimals)
	switch column.Type {
	case mysqlrow.TypeDecimal, mysqlrow.TypeNewDecimal:
		return int64(r.field(i).Precision), scale, true
	case mysqlrow.TypeDateTime, mysqlrow.TypeTimestamp, mysqlrow.TypeTime:
		return scale, scale, true
	case mysqlrow.TypeFloat, mysqlrow.TypeDouble:
		if scale == unknownScale {
			scale = math.MaxInt64
		}
		return math.MaxInt64, scale, true
	}
	return 0, 0, false
}

// scanTypes holds, for each kind, the types for a NOT NULL and a nullable column.
var scanTypes = map[frame.Kind][2]reflect.Type{
	frame.Bool:     typesOf[bool, sql.NullBool](),
	frame.Int8:     typesOf[int8, sql.NullInt64](),
	frame.Int16:    typesOf[int16, sql.NullInt64](),
	frame.Int32:    typesOf[int32, sql.NullInt64](),
	frame.Int64:    typesOf[int64, sql.NullInt64](),
	frame.Uint8:    typesOf[uint8, sql.NullInt64](),
	frame.Uint16:   typesOf[uint16, sql.NullInt64](),
	frame.Uint32:   typesOf[uint32, sql.NullInt64](),
	frame.Uint64:   typesOf[uint64, sql.Null[uint64]](),
	frame.Float32:  typesOf[float32, sql.NullFloat64](),
	frame.Float64:  typesOf[float64, sql.NullFloat64](),
	frame.String:   typesOf[string, sql.NullString](),
	frame.Duration: typesOf[string, sql.NullString](),
	frame.Bytes:    typesOf[[]byte, []byte](),
	frame.Date:     typesOf[sql.NullTime, sql.NullTime](),
	frame.DateTime: typesOf[sql.NullTime, sql.NullTime](),
}

func typesOf[NotNull, Nullable any]() [2]reflect.Type {
	return [2]reflect.Type{reflect.TypeFor[NotNull](), reflect.TypeFor[Nullable]()}
}

func (r *rows) ColumnTypeScanType(i int) reflect.Type {
	field := r.field(i)
	switch r.shape.columns[i].Type {
	case mysqlrow.TypeNull:
		return reflect.TypeFor[*any]()
	case mysqlrow.TypeDecimal, mysqlrow.TypeNewDecimal:
		field.Kind = frame.String
	case mysqlrow.TypeBit:
		field.Kind = frame.Bytes
	}
	if field.NotNull {
		return scanTypes[field.Kind][0]
	}
	return scanTypes[field.Kind][1]
}
