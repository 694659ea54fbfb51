package postgres

import (
	"database/sql/driver"
	"math"
	"reflect"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/millrace/millrace/internal/postgres/pgrow"
)

// The answers are those of pgx's stdlib, on which ORMs rely.

var _ interface {
	driver.RowsColumnTypeDatabaseTypeName
	driver.RowsColumnTypeLength
	driver.RowsColumnTypePrecisionScale
	driver.RowsColumnTypeScanType
} = (*rows)(nil)

func (r *rows) ColumnTypeDatabaseTypeName(index int) string {
	oid := r.shape.columns[index].OID
	if _, named := pgrow.Builtin().TypeForOID(oid); named {
		return pgrow.TypeName(oid)
	}
	return strconv.FormatUint(uint64(oid), 10)
}

func (r *rows) ColumnTypeLength(index int) (length int64, varies bool) {
	switch c := r.shape.columns[index]; {
	case c.OID != pgtype.TextOID && c.OID != pgtype.ByteaOID && c.OID != pgtype.VarcharOID && c.OID != pgtype.BPCharOID && c.OID != pgtype.VarbitOID:
		return 0, false
	case c.Modifier < 0:
		return math.MaxInt64, true
	case c.OID == pgtype.VarbitOID:
		return int64(c.Modifier), true
	default:
		return int64(c.Length()), true
	}
}

func (r *rows) ColumnTypePrecisionScale(index int) (precision, scale int64, ok bool) {
	switch c := r.shape.columns[index]; c.OID {
	case pgtype.NumericOID:
		if digits, places, ok := c.Digits(); ok {
			return int64(digits), int64(places), true
		}
		return math.MaxInt64, math.MaxInt64, true // as database/sql asks. Under pgx's false, gorm would never give the column a precision
	case pgtype.TimeOID, pgtype.TimetzOID, pgtype.TimestampOID, pgtype.TimestamptzOID, pgtype.IntervalOID:
		return 0, int64(c.Seconds()), true
	}
	return 0, 0, false
}

var scanTypes = map[uint32]reflect.Type{
	pgtype.BoolOID: reflect.TypeFor[bool](), pgtype.ByteaOID: reflect.TypeFor[[]byte](),
	pgtype.Int2OID: reflect.TypeFor[int16](), pgtype.Int4OID: reflect.TypeFor[int32](), pgtype.Int8OID: reflect.TypeFor[int64](),
	pgtype.Float4OID: reflect.TypeFor[float32](), pgtype.Float8OID: reflect.TypeFor[float64](), pgtype.NumericOID: reflect.TypeFor[float64](),
	pgtype.DateOID: reflect.TypeFor[time.Time](), pgtype.TimestampOID: reflect.TypeFor[time.Time](), pgtype.TimestamptzOID: reflect.TypeFor[time.Time](),
}

func (r *rows) ColumnTypeScanType(index int) reflect.Type {
	if t, ok := scanTypes[r.shape.columns[index].OID]; ok {
		return t
	}
	return reflect.TypeFor[string]()
}
