package mssql

import (
	"math"
	"reflect"
	"time"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/mssql/tdstype"
)

// ColumnTypeDatabaseTypeName gives numeric as DECIMAL, and a UDT by its own name.
func (r *results) ColumnTypeDatabaseTypeName(i int) string {
	if r.meta.Columns[i].Type == tdstype.TypeNumeric {
		return "DECIMAL"
	}
	return r.meta.Fields[i].SQLType
}

// ColumnTypeScanType is the type that scanning into an interface gives for a value.
func (r *results) ColumnTypeScanType(i int) reflect.Type {
	switch kind := r.meta.Fields[i].Kind; kind {
	case frame.Bool:
		return reflect.TypeFor[bool]()
	case frame.Uint8, frame.Int16, frame.Int32, frame.Int64:
		return reflect.TypeFor[int64]()
	case frame.Float32, frame.Float64:
		return reflect.TypeFor[float64]()
	case frame.String, frame.UUID:
		return reflect.TypeFor[string]()
	case frame.Date, frame.Time, frame.DateTime, frame.DateTimeOffset:
		return reflect.TypeFor[time.Time]()
	case frame.Variant:
		return reflect.TypeFor[any]()
	}
	return reflect.TypeFor[[]byte]()
}

// ColumnTypeLength counts characters for the n-types and xml, and otherwise bytes.
func (r *results) ColumnTypeLength(i int) (int64, bool) {
	const longestMax = math.MaxInt32 - 2
	column, field := &r.meta.Columns[i], &r.meta.Fields[i]
	switch t := column.Type; {
	case field.Kind != frame.String && field.Kind != frame.Bytes:
		return 0, false
	case t == tdstype.TypeNText:
		return math.MaxInt32 / 2, true
	case t == tdstype.TypeText, t == tdstype.TypeImage, t == tdstype.TypeUDT && column.Size == tdstype.SizeMax:
		return math.MaxInt32, true
	case t == tdstype.TypeXML, t == tdstype.TypeNVarChar && column.Size == tdstype.SizeMax:
		return longestMax / 2, true
	case t == tdstype.TypeJSON, t == tdstype.TypeVector, column.Size == tdstype.SizeMax:
		return longestMax, true
	}
	return int64(field.Length), true
}

// ColumnTypePrecisionScale answers for decimals, and for the times that have a scale.
func (r *results) ColumnTypePrecisionScale(i int) (precision, scale int64, ok bool) {
	switch column := &r.meta.Columns[i]; column.Type {
	case tdstype.TypeDecimal, tdstype.TypeNumeric, tdstype.TypeTime, tdstype.TypeDateTime2, tdstype.TypeDateTimeOffset:
		return int64(column.Precision), int64(column.Scale), true
	}
	return 0, 0, false
}

func (r *results) ColumnTypeNullable(i int) (nullable, ok bool) {
	return !r.meta.Fields[i].NotNull, r.meta.Columns[i].Flags&tds.FlagNullableUnknown == 0
}
