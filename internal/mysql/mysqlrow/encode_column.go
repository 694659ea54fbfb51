package mysqlrow

import (
	"cmp"
	"encoding/binary"
	"math"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mysql/mysqlwire"
)

// CharsetUTF8 is utf8mb4_general_ci, which every MySQL and MariaDB client knows.
const CharsetUTF8 = 45

// Append appends the payload of the column's definition.
func (c *Column) Append(dst []byte) []byte {
	const catalogAndNoSchema, fixedSize = "\x03def\x00", 12
	dst = append(dst, catalogAndNoSchema...)
	dst = mysqlwire.AppendCounted(mysqlwire.AppendCounted(dst, c.Table), c.Table)
	dst = mysqlwire.AppendCounted(mysqlwire.AppendCounted(dst, c.Name), c.Name)
	dst = binary.LittleEndian.AppendUint16(append(dst, fixedSize), c.Charset)
	dst = binary.LittleEndian.AppendUint32(dst, c.Length)
	dst = binary.LittleEndian.AppendUint16(append(dst, byte(c.Type)), uint16(c.Flags))
	return append(dst, c.Decimals, 0, 0)
}

// ColumnFor returns the definition under which a field's values travel. That is the
// type its SQLType names, if MySQL has it and keeps the same kind of value in it.
// What no MySQL type holds exactly, such as a time finer than a microsecond, is text.
func ColumnFor(f *frame.Field) Column {
	var c Column
	switch k := f.Kind; {
	case k == frame.Bool, k.IsInteger(), k.IsFloat():
		c = numberColumn(&f.Type)
	case k.IsDecimal():
		digits := cmp.Or(f.Precision, min(k.Digits(), 65))
		c = Column{Type: TypeNewDecimal, Length: uint32(max(digits, f.Scale) + 1 + min(f.Scale, 1)), Decimals: uint8(f.Scale)}
	case k == frame.String, k == frame.Bytes:
		c = charactersColumn(&f.Type)
	case k == frame.UUID:
		c = Column{Type: TypeString, Charset: CharsetUTF8, Length: 4 * 36}
	case k == frame.Variant:
		c = Column{Type: TypeBlob, Flags: FlagBlob | FlagBinary, Length: math.MaxUint32}
	case k == frame.DateTimeOffset, f.Scale > maxSecondsScale && k != frame.Date:
		c = Column{Type: TypeVarString, Charset: CharsetUTF8, Length: 4 * 40}
	default:
		c = timeColumn(&f.Type)
	}
	c.Name, c.Charset = f.Name, cmp.Or(c.Charset, CharsetBinary)
	if f.NotNull {
		c.Flags |= FlagNotNull
	}
	return c
}

// unknownScale is the Decimals of a float that has as many places as it needs.
const unknownScale = 31

var numberColumns = [...]Column{
	frame.Bool:    {Type: TypeTiny, Length: 1},
	frame.Int8:    {Type: TypeTiny, Length: 4},
	frame.Int16:   {Type: TypeShort, Length: 6},
	frame.Int32:   {Type: TypeLong, Length: 11},
	frame.Int64:   {Type: TypeLongLong, Length: 20},
	frame.Uint8:   {Type: TypeTiny, Length: 3, Flags: FlagUnsigned},
	frame.Uint16:  {Type: TypeShort, Length: 5, Flags: FlagUnsigned},
	frame.Uint32:  {Type: TypeLong, Length: 10, Flags: FlagUnsigned},
	frame.Uint64:  {Type: TypeLongLong, Length: 20, Flags: FlagUnsigned},
	frame.Float32: {Type: TypeFloat, Length: 12, Decimals: unknownScale},
	frame.Float64: {Type: TypeDouble, Length: 22, Decimals: unknownScale},
}

func numberColumn(t *frame.Type) Column {
	c := numberColumns[t.Kind]
	switch {
	case c.Type == TypeLong && t.SQLType == "MEDIUMINT":
		c.Type, c.Length = TypeInt24, c.Length-2
	case t.Kind == frame.Uint16 && t.SQLType == "YEAR":
		c.Type, c.Length = TypeYear, 4
	case t.Kind == frame.Uint64 && t.SQLType == "BIT":
		// Without a table it would be an expression, whose bytes a client may take for digits.
		c.Type, c.Length, c.Table = TypeBit, uint32(bitWidth(t)), "result"
	}
	return c
}

func bitWidth(t *frame.Type) int {
	if t.Precision < 1 || t.Precision > 64 {
		return 64
	}
	return t.Precision
}

func timeColumn(t *frame.Type) Column {
	c := Column{Type: TypeDateTime, Length: 19, Flags: FlagBinary, Decimals: uint8(t.Scale)}
	switch {
	case t.Kind == frame.Date:
		return Column{Type: TypeDate, Length: 10, Flags: FlagBinary}
	case t.Kind == frame.Time, t.Kind == frame.Duration:
		c.Type, c.Length = TypeTime, 10
	case t.Kind == frame.Timestamp, t.Instant:
		c.Type = TypeTimestamp
	}
	c.Length += uint32(t.Scale + min(t.Scale, 1))
	return c
}

func charactersColumn(t *frame.Type) Column {
	const longestVarChar = 1<<16 - 1
	c, length := Column{Type: TypeVarString, Charset: CharsetUTF8}, uint64(t.Length)
	blob := func(size uint64) { c.Type, c.Flags, length = TypeBlob, FlagBlob, size }
	switch name := t.SQLType; {
	case name == "ENUM":
		c.Type, c.Flags, length = TypeString, FlagEnum, cmp.Or(length, 255)
	case name == "SET":
		c.Type, c.Flags, length = TypeString, FlagSet, cmp.Or(length, longestVarChar)
	case name == "JSON" && t.Kind == frame.String:
		return Column{Type: TypeJSON, Charset: CharsetUTF8, Flags: FlagBlob, Length: math.MaxUint32}
	case name == "GEOMETRY" && t.Kind == frame.Bytes:
		return Column{Type: TypeGeometry, Flags: FlagBlob | FlagBinary, Length: math.MaxUint32}
	case name == "TINYTEXT", name == "TINYBLOB":
		blob(1<<8 - 1)
	case (name == "TEXT" || name == "BLOB") && length < 1<<16:
		blob(1<<16 - 1)
	case name == "MEDIUMTEXT", name == "MEDIUMBLOB":
		blob(1<<24 - 1)
	case length == 0, length > longestVarChar:
		blob(math.MaxUint32)
	case name == "CHAR", name == "NCHAR", name == "BINARY":
		c.Type = TypeString
	}
	if t.Kind == frame.Bytes {
		c.Charset, c.Flags = CharsetBinary, c.Flags|FlagBinary
	} else {
		length *= 4
	}
	c.Length = uint32(min(length, math.MaxUint32))
	return c
}
