// Package mysqlrow is the codec for the result sets of the MySQL protocol:
// column definitions, and rows in text and binary form, to and from frames.
package mysqlrow

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/millrace/millrace/internal/mysql/mysqlwire"
)

// A Type is the protocol's code for a column or parameter type.
type Type byte

// The types that travel between client and server.
const (
	TypeDecimal    Type = 0
	TypeTiny       Type = 1
	TypeShort      Type = 2
	TypeLong       Type = 3
	TypeFloat      Type = 4
	TypeDouble     Type = 5
	TypeNull       Type = 6
	TypeTimestamp  Type = 7
	TypeLongLong   Type = 8
	TypeInt24      Type = 9
	TypeDate       Type = 10
	TypeTime       Type = 11
	TypeDateTime   Type = 12
	TypeYear       Type = 13
	TypeNewDate    Type = 14
	TypeVarChar    Type = 15
	TypeBit        Type = 16
	TypeVector     Type = 242
	TypeJSON       Type = 245
	TypeNewDecimal Type = 246
	TypeEnum       Type = 247
	TypeSet        Type = 248
	TypeTinyBlob   Type = 249
	TypeBlob       Type = 252 // after the medium and the long one
	TypeVarString  Type = 253
	TypeString     Type = 254
	TypeGeometry   Type = 255
)

// Flags describe a column.
type Flags uint16

// The flags that bear on a column's values.
const (
	FlagNotNull  Flags = 1
	FlagBlob     Flags = 16
	FlagUnsigned Flags = 32
	FlagZeroFill Flags = 64
	FlagBinary   Flags = 128
	FlagEnum     Flags = 256
	FlagSet      Flags = 2048
)

// CharsetBinary is the collation of values that are not text.
const CharsetBinary = 63

// ErrMalformed is wrapped by every error about bytes that break the protocol.
var ErrMalformed = mysqlwire.ErrMalformed

// ErrUnclear is wrapped, in place of [mysqlwire.ErrMalformed], by the error for a value
// that has no one meaning, in a row that keeps to the protocol.
var ErrUnclear = errors.New("CAST the expression AS UNSIGNED")

// A Column is a column definition.
type Column struct {
	Table    string // its alias in the statement
	Name     string
	Charset  uint16 // a collation's id
	Length   uint32 // in bytes of text
	Type     Type
	Flags    Flags
	Decimals uint8
	Renamed  bool // the statement gave it another name than its table does
}

// ParseColumn reads the payload of a column definition packet.
func ParseColumn(payload []byte) (Column, error) {
	const table, name, ownName, fixedPart = 2, 4, 5, 6
	var parts [7][]byte
	cursor := mysqlwire.Cursor{Rest: payload}
	for i := range parts {
		parts[i] = cursor.Counted()
	}
	if cursor.Bad {
		return Column{}, fmt.Errorf("%w: a column definition ends early", mysqlwire.ErrMalformed)
	}
	fixed := parts[fixedPart]
	if len(fixed) < 10 {
		return Column{}, fmt.Errorf("%w: a column definition has no type", mysqlwire.ErrMalformed)
	}
	c := Column{
		Table:    string(parts[table]),
		Name:     string(parts[name]),
		Charset:  binary.LittleEndian.Uint16(fixed),
		Length:   binary.LittleEndian.Uint32(fixed[2:]),
		Type:     Type(fixed[6]),
		Flags:    Flags(binary.LittleEndian.Uint16(fixed[7:])),
		Decimals: fixed[9],
		Renamed:  len(parts[ownName]) > 0 && !bytes.EqualFold(parts[name], parts[ownName]),
	}
	if c.Type > TypeBit && c.Type < TypeJSON && c.Type != TypeVector {
		return Column{}, fmt.Errorf("%w: column %q has the unknown type %d; CAST it to another", mysqlwire.ErrMalformed, c.Name, c.Type)
	}
	return c, nil
}
