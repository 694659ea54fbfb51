// Package tdstype is SQL Server's types as TDS carries them: their descriptions,
// collations and code pages, and the conversion of their values to and from a
// frame's columns. Packets, tokens and rows are package tds's.
package tdstype

import (
	"encoding/binary"

	"github.com/millrace/millrace/internal/mssql/utf16le"
)

var le = binary.LittleEndian

// A Cell is where a value lies in a buffer, without its length. The zero Cell
// is a NULL; so is any empty cell of a type that has no empty value.
type Cell = utf16le.Span

// A Codec is a TypeInfo resolved for coding values.
type Codec struct {
	sql       *sqlType
	charset   *charset
	Size      int // of a value; for text and binary the most, or SizeMax
	Layout    Layout
	precision uint8
	scale     uint8
	exact     bool // writing a value that has to be rounded is an error
	stated    bool // a chunked value is written with its total length
}

// Codec resolves t for values that stand in rows, where text, ntext and image
// have text pointers, or else in a request's parameters.
func (t *TypeInfo) Codec(inRows bool) (Codec, error) {
	s, err := t.resolve()
	if err != nil {
		return Codec{}, err
	}
	c := Codec{sql: s, charset: verbatim, Size: s.size, Layout: s.layout, precision: t.Precision, scale: t.Scale}
	switch {
	case t.Type == s.fixed:
		c.Layout = LayoutFixed
	case s.hasScale():
		c.Size += clockSize(t.Scale)
	case s.family == familyDecimal:
		c.Size = decimalSize(t.Precision)
	case s.layout == LayoutShort && t.Size == SizeMax:
		c.Layout, c.Size = LayoutChunks, SizeMax
	case s.layout == LayoutShort:
		c.Size = t.Size
	case s.layout == LayoutPointer && !inRows:
		c.Layout, c.Size = LayoutLong, SizeMax
	case s.layout == LayoutPointer, s.layout == LayoutChunks:
		c.Size = SizeMax
	}
	switch {
	case s.family == familyMoney:
		c.precision, c.scale = 19, moneyScale
	case s.family == familyWide:
		c.charset = wide
	case s.hasCollation():
		c.charset = t.Collation.charset()
	}
	return c, nil
}

// Varies reports whether values that are not NULL often have another length than Size.
func (c *Codec) Varies() bool {
	return c.sql.family == familyDecimal || c.Layout > LayoutByte && c.sql.code != TypeChar && c.sql.code != TypeNChar && c.sql.code != TypeBinary
}

// InPieces reports whether the values are text or binary, which [Codec.DecodePiece] takes as they arrive.
func (c *Codec) InPieces() bool {
	return c.sql.family == familyBinary || c.sql.family == familyNarrow || c.sql.family == familyWide
}

// Verbatim reports whether text or binary is the same bytes in a frame.
func (c *Codec) Verbatim() bool { return c.charset == verbatim }

// DecodePiece appends a piece of text or binary to a column's data. Unless it is the
// last, it leaves a character that may be incomplete, and says how many bytes it used.
func (c *Codec) DecodePiece(data, piece []byte, last bool) (_ []byte, used int, err error) {
	if data, used, err = c.charset.decode(data, piece, last); err == nil {
		err = checkColumnSize(data)
	}
	return data, used, err
}
