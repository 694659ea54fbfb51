package frame

// A Kind says what a column's values mean and how they are stored.
// Ask its methods about it: the order of the kinds means nothing.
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
	Bool: "bool", Int8: "int8", Int16: "int16", Int32: "int32", Int64: "int64",
	Uint8: "uint8", Uint16: "uint16", Uint32: "uint32", Uint64: "uint64", Float32: "float32", Float64: "float64",
	Decimal64: "decimal64", Decimal128: "decimal128", Decimal256: "decimal256", String: "string", Bytes: "bytes",
	Date: "date", Time: "time", Duration: "duration", DateTime: "datetime", Timestamp: "timestamp",
	DateTimeOffset: "datetimeoffset", UUID: "uuid", Variant: "variant",
}

// String returns the kind's name in lower case. Files store kinds by these names.
func (k Kind) String() string {
	if !k.IsValid() {
		return "invalid"
	}
	return kindNames[k]
}

// IsValid reports whether k is one of the kinds.
func (k Kind) IsValid() bool { return k != 0 && int(k) < len(kindNames) }

// A kindSet has a bit for each kind in it.
type kindSet uint64

const (
	signedKinds   kindSet = 1<<Int8 | 1<<Int16 | 1<<Int32 | 1<<Int64
	unsignedKinds kindSet = 1<<Uint8 | 1<<Uint16 | 1<<Uint32 | 1<<Uint64
	floatKinds    kindSet = 1<<Float32 | 1<<Float64
	decimalKinds  kindSet = 1<<Decimal64 | 1<<Decimal128 | 1<<Decimal256
	tickKinds     kindSet = 1<<DateTime | 1<<Timestamp | 1<<DateTimeOffset
)

func (k Kind) in(set kindSet) bool { return set>>k&1 != 0 }

// IsInteger reports whether k is an integer kind, with a sign or without.
func (k Kind) IsInteger() bool { return k.in(signedKinds | unsignedKinds) }

// IsUnsigned reports whether k is an integer kind without a sign.
func (k Kind) IsUnsigned() bool { return k.in(unsignedKinds) }

// IsFloat reports whether k is Float32 or Float64.
func (k Kind) IsFloat() bool { return k.in(floatKinds) }

// IsDecimal reports whether k is Decimal64, Decimal128 or Decimal256.
func (k Kind) IsDecimal() bool { return k.in(decimalKinds) }

// IsNumber reports whether k is an integer, float or decimal kind. Bool is not.
func (k Kind) IsNumber() bool { return k.in(signedKinds | unsignedKinds | floatKinds | decimalKinds) }

// IsBytes reports whether k is String or Bytes, whose values [Column.Bytes] returns.
func (k Kind) IsBytes() bool { return k == String || k == Bytes }

// IsTemporal reports whether k is a date, a time, a duration, or a date with a time.
func (k Kind) IsTemporal() bool { return k.in(1<<Date | 1<<Time | 1<<Duration | tickKinds) }

// HasTicks reports whether k is a date with a time, whose unit is [Type.TicksPerSecond].
func (k Kind) HasTicks() bool { return k.in(tickKinds) }

// Digits returns the most digits that a decimal kind holds, and 0 for any other.
func (k Kind) Digits() int {
	switch k {
	case Decimal64:
		return 18
	case Decimal128:
		return 38
	case Decimal256:
		return 76
	}
	return 0
}
