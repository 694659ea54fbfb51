package frame

import (
	"fmt"
	"time"
)

// A Type is a kind with its parameters.
type Type struct {
	Kind Kind
	// Instant marks a DateTime that shows an instant on the clocks of its Location,
	// as MySQL's TIMESTAMP does. Files do not keep it: they hold the clock's reading.
	Instant bool
	// Extended marks a column that may hold the values which only PostgreSQL has: NaN in a decimal,
	// stored as the kind's greatest integer; 24:00:00 in a Time; and infinities, dates BC and years after
	// 9999 in a Date, DateTime or Timestamp. [Column.NextExtended] finds them. Files do not keep it.
	Extended bool
	// Precision is the most digits that a decimal has, or the width of a MySQL BIT.
	Precision int
	// Scale is the number of decimal places of a decimal, or of a time's seconds (0 to 9).
	Scale int
	// Length is the declared size of a String in characters, or of Bytes in bytes.
	// Zero means unknown or unlimited.
	Length int
	// SQLType is the database's own name for the type, in capitals and without
	// parameters or sign: MEDIUMINT, NVARCHAR, MONEY. It may be empty, and another
	// database may mean something else by the same name.
	SQLType string
	// Location is where a Date, Time or DateTime is read as a [time.Time]. Nil means UTC.
	Location *time.Location
}

// Decimal returns the narrowest decimal type that has the given digits.
func Decimal(precision, scale int) Type {
	kind := Decimal256
	switch {
	case precision <= Decimal64.Digits():
		kind = Decimal64
	case precision <= Decimal128.Digits():
		kind = Decimal128
	}
	return Type{Kind: kind, Precision: precision, Scale: scale}
}

// TicksPerSecond returns the unit of a DateTime, Timestamp or DateTimeOffset:
// microseconds up to scale 6, 100 ns at scale 7 and nanoseconds above that.
// All but nanoseconds reach from year 0 to 9999.
func (t Type) TicksPerSecond() int64 {
	switch {
	case t.Scale <= 6:
		return 1e6
	case t.Scale == 7:
		return 1e7
	}
	return 1e9
}

// IsJSON reports whether the type's text is JSON documents.
func (t Type) IsJSON() bool { return t.Kind == String && (t.SQLType == "JSON" || t.SQLType == "JSONB") }

// String names the type as the database does, or else by its kind.
func (t Type) String() string {
	name := t.SQLType
	switch {
	case name == "" && t.Kind.IsDecimal():
		name = "decimal"
	case name == "":
		name = t.Kind.String()
	}
	if t.Kind.IsDecimal() {
		return fmt.Sprintf("%s(%d,%d)", name, t.Precision, t.Scale)
	}
	return name
}

// A Field describes a column.
type Field struct {
	Name string
	Type
	// NotNull is set when the column is declared to hold no NULL.
	NotNull bool
}

// Int128 is a two's complement integer, least significant word first.
type Int128 [2]uint64

// Int256 is a two's complement integer, least significant word first.
type Int256 [4]uint64

// Zoned is the value of a DateTimeOffset column.
type Zoned struct {
	Ticks   int64 // since 1970-01-01 00:00 UTC
	Minutes int16 // east of UTC
}

// Element is the set of types that fixed-width columns store.
type Element interface {
	bool | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 |
		float32 | float64 | Int128 | Int256 | Zoned | [16]byte
}
