package tdstype

import "github.com/millrace/millrace/frame"

// A Type is the protocol's code for a data type.
type Type byte

// The types. Those that end in N can be NULL, and some of them stand for several
// SQL types that differ in size.
const (
	TypeNull           Type = 0x1F
	TypeImage          Type = 0x22
	TypeText           Type = 0x23
	TypeGUID           Type = 0x24
	TypeIntN           Type = 0x26
	TypeDate           Type = 0x28
	TypeTime           Type = 0x29
	TypeDateTime2      Type = 0x2A
	TypeDateTimeOffset Type = 0x2B
	TypeTinyInt        Type = 0x30
	TypeBit            Type = 0x32
	TypeSmallInt       Type = 0x34
	TypeInt            Type = 0x38
	TypeSmallDateTime  Type = 0x3A
	TypeReal           Type = 0x3B
	TypeMoney          Type = 0x3C
	TypeDateTime       Type = 0x3D
	TypeFloat          Type = 0x3E
	TypeVariant        Type = 0x62
	TypeNText          Type = 0x63
	TypeBitN           Type = 0x68
	TypeDecimal        Type = 0x6A
	TypeNumeric        Type = 0x6C
	TypeFloatN         Type = 0x6D
	TypeMoneyN         Type = 0x6E
	TypeDateTimeN      Type = 0x6F
	TypeSmallMoney     Type = 0x7A
	TypeBigInt         Type = 0x7F
	TypeVarBinary      Type = 0xA5
	TypeVarChar        Type = 0xA7
	TypeBinary         Type = 0xAD
	TypeChar           Type = 0xAF
	TypeNVarChar       Type = 0xE7
	TypeNChar          Type = 0xEF
	TypeUDT            Type = 0xF0
	TypeXML            Type = 0xF1
	TypeTable          Type = 0xF3 // only as a parameter
	TypeJSON           Type = 0xF4
	TypeVector         Type = 0xF5
)

// A Layout is how a value tells its length and that it is NULL.
type Layout uint8

// The layouts.
const (
	LayoutFixed   Layout = iota // no length; the NULL type has no bytes either
	LayoutByte                  // 8 bits; 0 is NULL
	LayoutShort                 // 16 bits; all ones is NULL
	LayoutVariant               // 32 bits; 0 is NULL
	LayoutLong                  // 32 bits; all ones is NULL
	LayoutPointer               // a text pointer, empty for NULL, a timestamp, and 32 bits
	LayoutChunks                // 64 bits, all ones for NULL, and chunks up to an empty one
)

// The lengths that mean something else, and the size of what follows a text pointer.
const (
	NullShort     = 0xFFFF
	NullLong      = 0xFFFFFFFF
	NullChunks    = 0xFFFFFFFFFFFFFFFF
	UnknownLength = 0xFFFFFFFFFFFFFFFE
	TimestampSize = 8
)

// A family is a group of SQL types whose values are coded alike.
type family uint8

const (
	familyNull family = iota
	familyBit
	familyInt
	familyFloat
	familyMoney
	familyDecimal
	familyDate
	familyTime
	familySmallDateTime
	familyDateTime
	familyDateTime2
	familyDateTimeOffset
	familyGUID
	familyBinary
	familyNarrow // text in a code page or UTF-8
	familyWide   // text in UTF-16
	familyVariant
	familyVector
)

// A sqlType is one of SQL Server's types, whatever its parameters.
type sqlType struct {
	name   string
	code   Type
	fixed  Type // the code of its NOT NULL form, if it has one
	size   int  // of a value, if that never varies; for times, without the time of day
	family family
	layout Layout
	kind   frame.Kind
}

// sqlTypes keeps types that share a code together.
var sqlTypes = [...]sqlType{
	{"BIGINT", TypeIntN, TypeBigInt, 8, familyInt, LayoutByte, frame.Int64},
	{"INT", TypeIntN, TypeInt, 4, familyInt, LayoutByte, frame.Int32},
	{"SMALLINT", TypeIntN, TypeSmallInt, 2, familyInt, LayoutByte, frame.Int16},
	{"TINYINT", TypeIntN, TypeTinyInt, 1, familyInt, LayoutByte, frame.Uint8},
	{"BIT", TypeBitN, TypeBit, 1, familyBit, LayoutByte, frame.Bool},
	{"FLOAT", TypeFloatN, TypeFloat, 8, familyFloat, LayoutByte, frame.Float64},
	{"REAL", TypeFloatN, TypeReal, 4, familyFloat, LayoutByte, frame.Float32},
	{"MONEY", TypeMoneyN, TypeMoney, 8, familyMoney, LayoutByte, frame.Decimal128},
	{"SMALLMONEY", TypeMoneyN, TypeSmallMoney, 4, familyMoney, LayoutByte, frame.Decimal64},
	{"DECIMAL", TypeDecimal, 0, 0, familyDecimal, LayoutByte, frame.Decimal128},
	{"NUMERIC", TypeNumeric, 0, 0, familyDecimal, LayoutByte, frame.Decimal128},
	{"DATE", TypeDate, 0, 3, familyDate, LayoutByte, frame.Date},
	{"TIME", TypeTime, 0, 0, familyTime, LayoutByte, frame.Time},
	{"DATETIME", TypeDateTimeN, TypeDateTime, 8, familyDateTime, LayoutByte, frame.DateTime},
	{"SMALLDATETIME", TypeDateTimeN, TypeSmallDateTime, 4, familySmallDateTime, LayoutByte, frame.DateTime},
	{"DATETIME2", TypeDateTime2, 0, 3, familyDateTime2, LayoutByte, frame.DateTime},
	{"DATETIMEOFFSET", TypeDateTimeOffset, 0, 5, familyDateTimeOffset, LayoutByte, frame.DateTimeOffset},
	{"UNIQUEIDENTIFIER", TypeGUID, 0, 16, familyGUID, LayoutByte, frame.UUID},
	{"BINARY", TypeBinary, 0, 0, familyBinary, LayoutShort, frame.Bytes},
	{"VARBINARY", TypeVarBinary, 0, 0, familyBinary, LayoutShort, frame.Bytes},
	{"IMAGE", TypeImage, 0, 0, familyBinary, LayoutPointer, frame.Bytes},
	{"UDT", TypeUDT, 0, 0, familyBinary, LayoutChunks, frame.Bytes},
	{"CHAR", TypeChar, 0, 0, familyNarrow, LayoutShort, frame.String},
	{"VARCHAR", TypeVarChar, 0, 0, familyNarrow, LayoutShort, frame.String},
	{"TEXT", TypeText, 0, 0, familyNarrow, LayoutPointer, frame.String},
	{"JSON", TypeJSON, 0, 0, familyNarrow, LayoutChunks, frame.String},
	{"NCHAR", TypeNChar, 0, 0, familyWide, LayoutShort, frame.String},
	{"NVARCHAR", TypeNVarChar, 0, 0, familyWide, LayoutShort, frame.String},
	{"NTEXT", TypeNText, 0, 0, familyWide, LayoutPointer, frame.String},
	{"XML", TypeXML, 0, 0, familyWide, LayoutChunks, frame.String},
	{"VECTOR", TypeVector, 0, 0, familyVector, LayoutShort, frame.String},
	{"SQL_VARIANT", TypeVariant, 0, 0, familyVariant, LayoutVariant, frame.Variant},
	{"NULL", TypeNull, 0, 0, familyNull, LayoutFixed, frame.Int32},
}

// firstWithCode holds one more than the position in sqlTypes where each code first appears.
var firstWithCode = func() (first [256]uint8) {
	for i := len(sqlTypes) - 1; i >= 0; i-- {
		first[sqlTypes[i].code], first[sqlTypes[i].fixed] = uint8(i+1), uint8(i+1)
	}
	first[0] = 0
	return first
}()

// lookup returns the SQL type that a code and size stand for, or nil.
func lookup(code Type, size int) *sqlType {
	first := int(firstWithCode[code]) - 1
	if first < 0 {
		return nil
	}
	if code != TypeIntN && code != TypeFloatN && code != TypeMoneyN && code != TypeDateTimeN {
		return &sqlTypes[first]
	}
	for i := first; sqlTypes[i].code == code; i++ {
		if sqlTypes[i].size == size {
			return &sqlTypes[i]
		}
	}
	return nil
}

func (s *sqlType) hasScale() bool {
	return s.family == familyTime || s.family == familyDateTime2 || s.family == familyDateTimeOffset
}

func (s *sqlType) hasCollation() bool {
	return (s.family == familyNarrow || s.family == familyWide) && s.layout != LayoutChunks
}

// unit returns the bytes that each character of a declared length stands for.
func (s *sqlType) unit() int {
	if s.family == familyWide {
		return 2
	}
	return 1
}

// clockSize returns the bytes of a time of day that has the given decimal places.
func clockSize(scale uint8) int { return int("\x03\x03\x03\x04\x04\x05\x05\x05"[scale]) }

// decimalSize returns the bytes, sign included, that hold the given digits.
func decimalSize(precision uint8) int {
	switch {
	case precision <= 9:
		return 5
	case precision <= 19:
		return 9
	case precision <= 28:
		return 13
	}
	return 17
}
