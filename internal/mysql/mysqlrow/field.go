package mysqlrow

import (
	"math"
	"time"

	"github.com/millrace/millrace/frame"
)

// Options say how rows arrive and what they are decoded for.
type Options struct {
	// Binary is set for the reply to a prepared statement.
	Binary bool
	// InPlaceOfText says that the caller expects what text rows would give.
	InPlaceOfText bool
	// Typed gives every column its own kind. Without it the frames are for
	// rows.Scan, and what that returns as the server's bytes is kept as Bytes.
	Typed bool
	// ParseTime and TinyIntIsBool are the DSN's parameters; they matter unless Typed.
	ParseTime, TinyIntIsBool bool
	// Location is where dates and times are read.
	Location *time.Location
}

const (
	maxSecondsScale = 6
	maxDisplayWidth = 255
)

// Field returns the field that a column is decoded into.
func (c *Column) Field(o Options) frame.Field {
	t := c.typed()
	t.Location = o.Location
	if !o.Typed {
		t.Kind = c.scanKind(t.Kind, o)
		if c.Type == TypeLongLong && c.Flags&FlagZeroFill != 0 && (!o.Binary || o.InPlaceOfText) {
			t.Length = int(min(c.Length, maxDisplayWidth)) // a value above int64 is scanned as the server spelled it
		}
	}
	return frame.Field{Name: c.Name, Type: t, NotNull: c.Flags&FlagNotNull != 0}
}

func (c *Column) scanKind(kind frame.Kind, o Options) frame.Kind {
	switch {
	case kind.IsDecimal():
		return frame.Bytes
	case c.Type == TypeBit && (c.bitAsDigits() || c.Length == 1 && c.Table == ""): // database/sql reads either form aright, or refuses it
		return frame.Bytes
	case kind == frame.Int8 && c.Length == 1 && o.TinyIntIsBool:
		return frame.Bool
	case o.Binary:
	case c.Type == TypeTiny: // also the type of an expression that mixes one with a YEAR
		return frame.Int16
	case kind == frame.Duration, (kind == frame.Date || kind == frame.DateTime) && !o.ParseTime:
		return frame.Bytes
	}
	return kind
}

// bitAsDigits reports whether a BIT comes from an expression, which servers
// send in decimal digits and not, like a table's column, as its bytes.
func (c *Column) bitAsDigits() bool { return c.Flags&FlagBinary != 0 }

func (c *Column) typed() frame.Type {
	integer := func(signed, unsigned frame.Kind, name string) frame.Type {
		if c.Flags&FlagUnsigned != 0 {
			return frame.Type{Kind: unsigned, SQLType: name}
		}
		return frame.Type{Kind: signed, SQLType: name}
	}
	// An expression may not know its scale, and says so with a large one.
	seconds := min(int(c.Decimals), maxSecondsScale)
	switch c.Type {
	case TypeTiny:
		return integer(frame.Int8, frame.Uint8, "TINYINT")
	case TypeShort:
		return integer(frame.Int16, frame.Uint16, "SMALLINT")
	case TypeInt24:
		return integer(frame.Int32, frame.Uint32, "MEDIUMINT")
	case TypeLong:
		return integer(frame.Int32, frame.Uint32, "INT")
	case TypeLongLong:
		return integer(frame.Int64, frame.Uint64, "BIGINT")
	case TypeYear:
		return frame.Type{Kind: frame.Uint16, SQLType: "YEAR"}
	case TypeFloat:
		return frame.Type{Kind: frame.Float32, SQLType: "FLOAT"}
	case TypeDouble:
		return frame.Type{Kind: frame.Float64, SQLType: "DOUBLE"}
	case TypeDecimal, TypeNewDecimal:
		return c.decimal()
	case TypeBit:
		return frame.Type{Kind: frame.Uint64, Precision: int(min(c.Length, 64)), SQLType: "BIT"}
	case TypeDate, TypeNewDate:
		return frame.Type{Kind: frame.Date, SQLType: "DATE"}
	case TypeDateTime:
		return frame.Type{Kind: frame.DateTime, Scale: seconds, SQLType: "DATETIME"}
	case TypeTimestamp: // the server sends the wall clock of the session's zone
		return frame.Type{Kind: frame.DateTime, Instant: true, Scale: seconds, SQLType: "TIMESTAMP"}
	case TypeTime:
		return frame.Type{Kind: frame.Duration, Scale: seconds, SQLType: "TIME"}
	case TypeJSON:
		return frame.Type{Kind: frame.String, SQLType: "JSON"}
	case TypeGeometry:
		return frame.Type{Kind: frame.Bytes, SQLType: "GEOMETRY"}
	case TypeVector:
		return frame.Type{Kind: frame.Bytes, Length: int(min(c.Length, math.MaxInt32)), SQLType: "VECTOR"}
	case TypeNull:
		return frame.Type{Kind: frame.Bytes, SQLType: "NULL"}
	}
	return c.characters()
}

func (c *Column) decimal() frame.Type {
	const maxDigits = 76
	scale, digits := min(int(c.Decimals), maxDigits), int(min(c.Length, 100))
	if scale > 0 {
		digits-- // the point
	}
	if c.Flags&FlagUnsigned == 0 {
		digits-- // the sign
	}
	t := frame.Decimal(min(max(digits, scale, 1), maxDigits), scale)
	t.SQLType = "DECIMAL"
	return t
}

func (c *Column) characters() frame.Type {
	length := c.Length / bytesPerCharacter(c.Charset)
	var text, binary string
	switch {
	case c.Type == TypeEnum || c.Flags&FlagEnum != 0:
		text, binary = "ENUM", "ENUM"
	case c.Type == TypeSet || c.Flags&FlagSet != 0:
		text, binary = "SET", "SET"
	case c.Type == TypeString:
		text, binary = "CHAR", "BINARY"
	case c.Type == TypeVarString || c.Type == TypeVarChar:
		text, binary = "VARCHAR", "VARBINARY"
	case length < 1<<8:
		text, binary = "TINYTEXT", "TINYBLOB"
	case length < 1<<16:
		text, binary = "TEXT", "BLOB"
	case length < 1<<24:
		text, binary = "MEDIUMTEXT", "MEDIUMBLOB"
	default:
		text, binary, length = "LONGTEXT", "LONGBLOB", 0
	}
	if c.Charset == CharsetBinary {
		return frame.Type{Kind: frame.Bytes, Length: int(min(length, math.MaxInt32)), SQLType: binary}
	}
	return frame.Type{Kind: frame.String, Length: int(min(length, math.MaxInt32)), SQLType: text}
}

// bytesPerCharacter knows the collations of utf8mb4 and utf8mb3. For the others
// it says 1, which can only overstate a column's length.
func bytesPerCharacter(collation uint16) uint32 {
	const mariaDBNoPad = 1024
	switch id := collation &^ mariaDBNoPad; {
	case id == 45, id == 46, id >= 224 && id <= 247, id >= 255 && id <= 323, id >= 608 && id <= 610, id >= 2304 && id < 2560:
		return 4
	case id == 33, id == 76, id == 83, id >= 192 && id <= 223, id >= 576 && id <= 578, id >= 2048 && id < 2304:
		return 3
	}
	return 1
}

// binaryWidth returns the size of a value in a binary row, or 0 if a length precedes it.
func (t Type) binaryWidth() int {
	switch t {
	case TypeTiny:
		return 1
	case TypeShort, TypeYear:
		return 2
	case TypeLong, TypeInt24, TypeFloat:
		return 4
	case TypeLongLong, TypeDouble:
		return 8
	}
	return 0
}
