// Package pgrow turns PostgreSQL's rows into frames, and frames into the rows of a COPY.
// The types that it knows travel in binary, and any other as the server's text.
package pgrow

import (
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/millrace/millrace/frame"
)

// A Column is what the server says of a result's column. For a domain it names the base type.
type Column struct {
	Name      string
	OID       uint32
	Modifier  int32 // -1 for none
	IsOfTable bool  // and not computed
	IsBinary  bool
}

// The types that pgtype has no name for.
const (
	MoneyOID = 790

	voidOID = 2278
)

var otherNames = map[uint32]string{
	MoneyOID: "MONEY", 791: "_MONEY", pgtype.TimetzOID: "TIMETZ", pgtype.TimetzArrayOID: "_TIMETZ", 3615: "TSQUERY", 3220: "PG_LSN", voidOID: "VOID",
}

// Builtin knows the server's own types. It is only for looking them up.
var Builtin = sync.OnceValue(pgtype.NewMap)

// TypeName returns a type's name in capitals, with _ before that of an array. It is empty for a user's type.
func TypeName(oid uint32) string {
	if t, ok := Builtin().TypeForOID(oid); ok {
		return strings.ToUpper(t.Name)
	}
	return otherNames[oid]
}

const (
	modifierHeader = 4
	finestSeconds  = 6
	// A computed numeric that must become a decimal keeps the 20 places of an average.
	computedDigits, computedPlaces = 38, 20
	// anyDigits is the Precision of JSON that keeps its text, and so numbers of any length.
	anyDigits = 38
)

var plainKinds = map[uint32]frame.Kind{
	pgtype.BoolOID: frame.Bool, pgtype.Int2OID: frame.Int16, pgtype.Int4OID: frame.Int32, pgtype.Int8OID: frame.Int64,
	pgtype.OIDOID: frame.Uint32, pgtype.XIDOID: frame.Uint32, pgtype.CIDOID: frame.Uint32,
	pgtype.Float4OID: frame.Float32, pgtype.Float8OID: frame.Float64, pgtype.ByteaOID: frame.Bytes, pgtype.UUIDOID: frame.UUID,
	pgtype.DateOID: frame.Date, pgtype.TimeOID: frame.Time, pgtype.TimestampOID: frame.DateTime, pgtype.TimestamptzOID: frame.Timestamp,
}

// Type returns the type that holds every value of the column.
func (c Column) Type() frame.Type {
	t := frame.Type{Kind: frame.String}
	switch kind, isPlain := plainKinds[c.OID]; {
	case isPlain:
		if t.Kind = kind; kind.IsTemporal() && kind != frame.Date {
			t.Scale = c.Seconds()
		}
	case c.OID == pgtype.NumericOID:
		if digits, places, ok := c.Digits(); ok && places >= 0 && max(digits, places) <= frame.Decimal256.Digits() {
			t = frame.Decimal(max(digits, places), places)
		} else if !ok && !c.IsOfTable {
			t.Precision, t.Scale = computedDigits, computedPlaces
		}
	case c.OID == pgtype.VarcharOID, c.OID == pgtype.BPCharOID:
		t.Length = c.Length()
	case c.OID == pgtype.JSONOID:
		t.Precision = anyDigits
	}
	t.SQLType, t.Extended = TypeName(c.OID), t.Kind.IsTemporal() || t.Kind.IsDecimal()
	return t
}

// Digits returns a numeric's precision and scale, if it has them.
func (c Column) Digits() (digits, places int, ok bool) {
	const scaleSign = 1 << 10
	packed := int(c.Modifier) - modifierHeader
	return packed >> 16, (packed&(2*scaleSign-1) ^ scaleSign) - scaleSign, packed >= 1<<16
}

// Seconds returns the decimal places of a time or an interval.
func (c Column) Seconds() int { return min(int(uint16(c.Modifier)), finestSeconds) }

// Length returns the characters of a varchar or a char, or 0 for any number.
func (c Column) Length() int { return max(int(c.Modifier), modifierHeader) - modifierHeader }

// WantsBinary reports whether to ask for the column in binary.
func (c Column) WantsBinary() bool {
	return c.OID == pgtype.IntervalOID || c.Type().Kind != frame.String
}

// IsText reports whether a type's binary form is its text.
func IsText(oid uint32) bool {
	switch oid {
	case pgtype.TextOID, pgtype.VarcharOID, pgtype.BPCharOID, pgtype.NameOID, pgtype.JSONOID, pgtype.UnknownOID, voidOID:
		return true
	}
	return false
}
