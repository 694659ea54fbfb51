package tdstype

import (
	"errors"
	"fmt"
	"math"
	"time"
	"unicode/utf8"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mssql/utf16le"
	"github.com/millrace/millrace/internal/text"
)

// The methods of TypeInfo in this file append one value of a parameter of that
// type. A value of another type is converted as it would be in a row: see
// [ColumnEncoder]. After an error, what was appended to dst is not usable.

// AppendNull appends NULL. The type is a nullable one.
func (t TypeInfo) AppendNull(dst []byte) []byte {
	t = t.Nullable()
	c, _ := t.Codec(false)
	return c.appendNull(dst)
}

// AppendBool appends v as 0 or 1.
func (t TypeInfo) AppendBool(dst []byte, v bool) ([]byte, error) { return t.AppendInt(dst, bit(v)) }

// AppendInt appends an integer.
func (t TypeInfo) AppendInt(dst []byte, v int64) ([]byte, error) {
	c, err := t.Codec(false)
	if err != nil {
		return dst, err
	}
	return c.appendInt(dst, v)
}

// AppendFloat appends a float. A decimal type gets its shortest digits, rounded.
func (t TypeInfo) AppendFloat(dst []byte, v float64) ([]byte, error) {
	c, err := t.Codec(false)
	if err != nil {
		return dst, err
	}
	return c.appendFloat(dst, v, 64)
}

// AppendString appends text. A type that is neither text nor binary parses it.
func (t TypeInfo) AppendString(dst []byte, v string) ([]byte, error) {
	c, err := t.Codec(false)
	if err != nil {
		return dst, err
	}
	if c.charset == wide {
		dst, start := c.beginText(dst)
		return c.endText(utf16le.AppendString(dst, v), start)
	}
	return c.appendSpelled(append(dst, v...), len(dst))
}

// AppendBytes is AppendString for bytes: binary as it is, or text in UTF-8.
func (t TypeInfo) AppendBytes(dst, v []byte) ([]byte, error) {
	c, err := t.Codec(false)
	if err != nil {
		return dst, err
	}
	return c.appendText(dst, v)
}

// AppendUUID appends an identifier whose bytes are in the order of its text.
func (t TypeInfo) AppendUUID(dst []byte, v [16]byte) ([]byte, error) {
	c, err := t.Codec(false)
	if err != nil {
		return dst, err
	}
	return c.appendUUID(dst, v)
}

// AppendTime appends a time. A type without an offset gets v's wall clock.
func (t TypeInfo) AppendTime(dst []byte, v time.Time) ([]byte, error) {
	c, err := t.Codec(false)
	if err != nil {
		return dst, err
	}
	return c.appendTime(dst, v)
}

// AppendValue appends a row of a frame's column.
func (t TypeInfo) AppendValue(dst []byte, src *frame.Column, row int) ([]byte, error) {
	c, err := t.Codec(false)
	if err != nil {
		return dst, err
	}
	return c.appendAny(dst, t.Collation, src, row)
}

// AppendOutput is AppendValue for an output parameter, which is written as in a row.
func (t TypeInfo) AppendOutput(dst []byte, src *frame.Column, row int) ([]byte, error) {
	c, err := t.Codec(true)
	if err != nil {
		return dst, err
	}
	c.stated = true
	return c.appendAny(dst, t.Collation, src, row)
}

// appendAny appends a row of src, which may be NULL or a Variant.
func (c *Codec) appendAny(dst []byte, collation Collation, src *frame.Column, row int) ([]byte, error) {
	switch {
	case src.IsNull(row) && c.Layout == LayoutFixed && c.Size > 0:
		return dst, errNull
	case src.IsNull(row):
		return c.appendNull(dst), nil
	case c.sql.family == familyVariant:
		return c.appendVariant(dst, collation, src, row, new(frame.Column))
	}
	return c.appendOne(dst, src, row)
}

// appendOne appends a row of src that is not NULL. It is the plain way to do what
// a ColumnEncoder does to a whole column.
func (c *Codec) appendOne(dst []byte, src *frame.Column, row int) ([]byte, error) {
	switch {
	case src.Kind == frame.Bytes && c.sql.family == familyGUID && len(src.Bytes(row)) == 16:
		return c.appendUUID(dst, [16]byte(src.Bytes(row)))
	case src.Kind == frame.Bytes && c.sql.family != familyBinary && !utf8.Valid(src.Bytes(row)):
		return dst, errNotUTF8
	case src.Kind == frame.String, src.Kind == frame.Bytes:
		return c.appendText(dst, src.Bytes(row))
	case src.Kind == frame.UUID:
		return c.appendUUID(dst, frame.Values[[16]byte](src)[row])
	case src.Kind == frame.Float32:
		return c.appendFloat(dst, float64(frame.Values[float32](src)[row]), 32)
	case src.Kind == frame.Float64:
		return c.appendFloat(dst, frame.Values[float64](src)[row], 64)
	case src.Kind.IsTemporal() && c.isTemporal():
		return c.appendColumnTime(dst, src, row)
	case src.Kind == frame.Variant:
		base := new(frame.Column)
		src.Variant(base, row)
		return c.appendOne(dst, base, 0)
	}
	return c.appendConverted(src.AppendText(dst, row), len(dst))
}

var (
	errNull  = errors.New("the value is NULL, and the column is NOT NULL")
	errRange = errors.New("the value is out of range for the type")
	errRound = errors.New("the type cannot hold the value without rounding it")

	errNotUTF8   = errors.New("the text is not valid UTF-8")
	errNotBinary = errors.New("a binary type takes only bytes or text")
)

func (c *Codec) appendNull(dst []byte) []byte {
	switch c.Layout {
	case LayoutByte, LayoutPointer:
		return append(dst, 0)
	case LayoutShort:
		return le.AppendUint16(dst, NullShort)
	case LayoutVariant:
		return le.AppendUint32(dst, 0)
	case LayoutLong:
		return le.AppendUint32(dst, NullLong)
	case LayoutChunks:
		return le.AppendUint64(dst, NullChunks)
	}
	return dst
}

// appendSize appends the length of a value whose size is constant.
func (c *Codec) appendSize(dst []byte) []byte {
	if c.Layout == LayoutByte {
		return append(dst, byte(c.Size))
	}
	return dst
}

// appendWord appends a value that is the low bytes of v.
func (c *Codec) appendWord(dst []byte, v uint64) []byte {
	return appendLow(c.appendSize(dst), v, c.Size)
}

func appendLow(dst []byte, v uint64, size int) []byte { return le.AppendUint64(dst, v)[:len(dst)+size] }

func (c *Codec) appendUUID(dst []byte, v [16]byte) ([]byte, error) {
	switch c.sql.family {
	case familyGUID:
		v = text.SwapUUID(v)
		return append(c.appendSize(dst), v[:]...), nil
	case familyBinary:
		return c.appendSpelled(append(dst, v[:]...), len(dst))
	}
	return c.appendSpelled(text.AppendUpperUUID(dst, v), len(dst))
}

// appendSpelled replaces the text that dst holds from start with its value. Using
// dst as the scratch space saves an allocation.
func (c *Codec) appendSpelled(dst []byte, start int) ([]byte, error) {
	end := len(dst)
	dst, err := c.appendText(dst, dst[start:end:end])
	return append(dst[:start], dst[end:]...), err
}

// appendConverted is appendSpelled for the text of a number or time, which is
// not what a binary type would make of it.
func (c *Codec) appendConverted(dst []byte, start int) ([]byte, error) {
	if c.sql.family == familyBinary {
		return dst[:start], errNotBinary
	}
	return c.appendSpelled(dst, start)
}

// appendText appends text or binary, or for another type the value that s spells.
func (c *Codec) appendText(dst, s []byte) ([]byte, error) {
	switch c.sql.family {
	case familyBinary, familyNarrow, familyWide:
		if c.exact && c.sql.family != familyBinary && !utf8.Valid(s) {
			return dst, errNotUTF8
		}
		dst, start := c.beginText(dst)
		dst, err := c.charset.encode(dst, s)
		if err != nil {
			return dst, err
		}
		return c.endText(dst, start)
	case familyBit, familyInt, familyFloat, familyMoney, familyDecimal:
		return c.appendNumberText(dst, s)
	case familyGUID:
		if id, ok := text.ParseUUID(s); ok {
			return c.appendUUID(dst, id)
		}
		return dst, notA("UUID", s)
	case familyVector:
		return c.appendVector(dst, s)
	case familyNull, familyVariant:
		return dst, fmt.Errorf("the type %s cannot take this value", c.sql.name)
	}
	return c.appendTimeText(dst, s)
}

func notA(what string, s []byte) error { return fmt.Errorf("%.40q is not a %s", s, what) }

// beginText appends room for the length of a value that starts at start.
func (c *Codec) beginText(dst []byte) (_ []byte, start int) {
	switch c.Layout {
	case LayoutShort:
		dst = append(dst, 0, 0)
	case LayoutPointer:
		// Nothing can be done with the pointer and timestamp, but they must be there.
		const pointerSize = 16
		dst = append(dst, pointerSize)
		for range (pointerSize + TimestampSize) / 8 {
			dst = le.AppendUint64(dst, math.MaxUint64)
		}
		fallthrough
	case LayoutLong:
		dst = le.AppendUint32(dst, 0)
	case LayoutChunks:
		dst = le.AppendUint32(le.AppendUint64(dst, UnknownLength), 0)
	}
	return dst, len(dst)
}

func (c *Codec) endText(dst []byte, start int) ([]byte, error) {
	size := len(dst) - start
	if c.Size != SizeMax && size > c.Size || int64(size) > math.MaxInt32 {
		return dst, fmt.Errorf("the value is %d bytes long, which is too long for the type", size)
	}
	if size < c.Size {
		dst = c.pad(dst, c.Size-size)
		size = len(dst) - start
	}
	switch c.Layout {
	case LayoutShort:
		le.PutUint16(dst[start-2:], uint16(size))
	case LayoutPointer, LayoutLong:
		le.PutUint32(dst[start-4:], uint32(size))
	case LayoutChunks:
		if c.stated {
			le.PutUint64(dst[start-12:], uint64(size))
		}
		if size > 0 { // otherwise the empty chunk already ends the value
			le.PutUint32(dst[start-4:], uint32(size))
			dst = le.AppendUint32(dst, 0)
		}
	}
	return dst, nil
}

// pad appends n bytes of padding if the type has a fixed length.
func (c *Codec) pad(dst []byte, n int) []byte {
	switch c.sql.code {
	case TypeBinary:
		return append(dst, make([]byte, n)...)
	case TypeChar:
		for range n {
			dst = append(dst, ' ')
		}
	case TypeNChar:
		for range n / 2 {
			dst = append(dst, ' ', 0)
		}
	}
	return dst
}

func bit(v bool) int64 {
	if v {
		return 1
	}
	return 0
}
