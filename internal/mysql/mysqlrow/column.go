// Package mysqlrow is the codec for the result sets of the MySQL protocol:
// column definitions, and rows in text and binary form, to and from frames.
package mysqlrow

import (
	"encoding/binary"
	"errors"
	"fmt"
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
	TypeMediumBlob Type = 250
	TypeLongBlob   Type = 251
	TypeBlob       Type = 252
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
var ErrMalformed = errors.New("malformed packet")

// ErrUnclear is wrapped instead by the error for a value that has no one meaning,
// in a row that keeps to the protocol.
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
}

// ParseColumn reads the payload of a column definition packet.
func ParseColumn(payload []byte) (Column, error) {
	const table, name, fixedPart = 2, 4, 6
	var parts [7][]byte
	for i := range parts {
		var ok bool
		if parts[i], payload, ok = cutPrefixed(payload); !ok {
			return Column{}, fmt.Errorf("%w: a column definition ends early", ErrMalformed)
		}
	}
	fixed := parts[fixedPart]
	if len(fixed) < 10 {
		return Column{}, fmt.Errorf("%w: a column definition has no type", ErrMalformed)
	}
	c := Column{
		Table:    string(parts[table]),
		Name:     string(parts[name]),
		Charset:  binary.LittleEndian.Uint16(fixed),
		Length:   binary.LittleEndian.Uint32(fixed[2:]),
		Type:     Type(fixed[6]),
		Flags:    Flags(binary.LittleEndian.Uint16(fixed[7:])),
		Decimals: fixed[9],
	}
	if c.Type > TypeBit && c.Type < TypeJSON && c.Type != TypeVector {
		return Column{}, fmt.Errorf("%w: column %q has the unknown type %d; CAST it to another", ErrMalformed, c.Name, c.Type)
	}
	return c, nil
}

// The first byte of a length-prefixed value is its length, or one of these.
const (
	prefixNull   = 0xfb
	prefix2Bytes = 0xfc
	prefix3Bytes = 0xfd
	prefix8Bytes = 0xfe
)

// cutPrefixed cuts a length-prefixed value off the front of b.
func cutPrefixed(b []byte) (value, rest []byte, ok bool) {
	if len(b) == 0 {
		return nil, nil, false
	}
	length, width := uint64(b[0]), 1
	if length >= prefixNull {
		width = [...]int{0, 3, 4, 9, 0}[length-prefixNull]
		if width == 0 || len(b) < width {
			return nil, nil, false
		}
		var word [8]byte
		copy(word[:], b[1:width])
		length = binary.LittleEndian.Uint64(word[:])
	}
	if length > uint64(len(b)-width) {
		return nil, nil, false
	}
	return b[width : width+int(length)], b[width+int(length):], true
}
