package frame

import (
	"fmt"
	"time"
)

// A Kind says what a column's values mean and how they are stored.
type Kind uint8

// The kinds of column. Beside each stands the element type that [Values]
// returns; the numeric kinds use the Go type of the same name.
const (
	Bool Kind = iota + 1
	Int8
	Int16
	Int32
	Int64
	Uint8
	Uint16
	Uint32
	Uint64
	Float32
	Float64
	Decimal64      // int64: the value times 10^Scale, up to 18 digits
	Decimal128     // Int128: likewise, up to 38 digits
	Decimal256     // Int256: likewise, up to 76 digits
	String         // text; see [Column.Bytes]
	Bytes          // binary; see [Column.Bytes]
	Date           // int32: days since 1970-01-01
	Time           // int64: nanoseconds since midnight
	Duration       // int64: nanoseconds, of either sign, as in MySQL's TIME
	DateTime       // int64: a wall clock's reading, as ticks since 1970-01-01 00:00
	Timestamp      // int64: an instant, as ticks since 1970-01-01 00:00 UTC
	DateTimeOffset // Zoned: an instant and its offset from UTC
	UUID           // [16]byte, in the order of the text form
	Variant        // a type for each value; see [Column.Variant]
)

var kindNames = [...]string{
	"invalid", "bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64",
	"float32", "float64", "decimal64", "decimal128", "decimal256", "string", "bytes",
	"date", "time", "duration", "datetime", "timestamp", "datetimeoffset", "uuid", "variant",
}

// String returns the kind's name in lower case.
func (k Kind) String() string {
	if k > Variant {
		k = 0
	}
	return kindNames[k]
}

// IsInteger reports whether k is one of Int8 to Uint64.
func (k Kind) IsInteger() bool { return k >= Int8 && k <= Uint64 }

// IsDecimal reports whether k is one of Decimal64 to Decimal256.
func (k Kind) IsDecimal() bool { return k >= Decimal64 && k <= Decimal256 }

// A Type is a kind with its parameters.
type Type struct {
	Kind Kind
	// Precision is the most digits that a decimal has, or the width of a MySQL BIT.
	Precision int
	// Scale is the number of decimal places of a decimal, or of a time's seconds (0 to 9).
	Scale int
	// Length is the declared size of a String in characters, or of Bytes in bytes.
	// Zero means unknown or unlimited.
	Length int
	// SQLType is the database's own name for the type, in capitals and without
	// parameters or sign: MEDIUMINT, NVARCHAR, MONEY. It may be empty.
	SQLType string
	// Location is where a Date, Time or DateTime is read as a [time.Time]. Nil means UTC.
	Location *time.Location
}

// Decimal returns the narrowest decimal type that has the given digits.
func Decimal(precision, scale int) Type {
	kind := Decimal256
	switch {
	case precision <= 18:
		kind = Decimal64
	case precision <= 38:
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
