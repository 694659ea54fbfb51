package compare

import (
	"bytes"
	"math"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/text"
)

// A form spells a column's values so that they are the same as the other side's just when
// they are equal, and sort in their order. It has one of the two functions.
type form struct {
	asWords   func(dst []uint64, c *frame.Column)
	asBytes   spelling
	isLegible bool // its bytes show a difference better than the value's own text
}

// A spelling returns a value that is not NULL, until the next call.
type spelling func(c *frame.Column, row int) []byte

type columnType struct {
	frame.Type
	showedPadding bool
}

func (t columnType) isText() bool { return t.Kind.IsBytes() || t.Kind == frame.Variant }

func (t columnType) isNumber() bool {
	return t.Kind.IsNumber() || t.Kind == frame.Bool || convert.IsNumeric(t.Type)
}

func (t columnType) isNamed(name string) bool { return t.Kind == frame.String && t.SQLType == name }

func (t columnType) isFixed() bool {
	return t.Length > 0 && (t.isNamed("CHAR") || t.isNamed("NCHAR") || t.isNamed("BPCHAR"))
}

func (t columnType) isBit() bool { return t.Kind == frame.Uint64 && t.SQLType == "BIT" }

// rewritesJSON reports whether the type keeps a document, and not its text. One that keeps text has a Precision.
func (t columnType) rewritesJSON() bool { return t.IsJSON() && t.Precision == 0 }

// formOf returns the form of a column that is compared with another. Each case holds for both or for neither.
func formOf(t, other columnType) form {
	either := func(is func(columnType) bool) bool { return is(t) || is(other) }
	switch {
	case shareWords(t.Type, other.Type) || shareWords(other.Type, t.Type):
		return form{asWords: asWords}
	case t.isBit() && other.Kind == frame.Bytes:
		return form{asBytes: bitBytes()}
	case t.Kind == frame.Bytes && other.isBit():
		return form{asBytes: (*frame.Column).Bytes}
	case either(columnType.isNumber):
		return form{asBytes: numbers(t, other)}
	case t.Kind.IsTemporal() || other.Kind.IsTemporal() || t.isNamed("INTERVAL") != other.isNamed("INTERVAL"):
		return form{asBytes: times(t, other)}
	case t.Kind == frame.UUID || other.Kind == frame.UUID:
		return form{asBytes: uuids(t)}
	case either(columnType.rewritesJSON):
		return form{asBytes: parsed(t, new(documents).append), isLegible: true}
	case t.Kind == frame.Variant && other.Kind == frame.Variant:
		return form{asBytes: variants(true), isLegible: true}
	case !t.isFixed() && other.isFixed() && other.showedPadding:
		return form{asBytes: withoutCopiedPadding(textOf(t), other), isLegible: true}
	}
	return form{asBytes: textOf(t), isLegible: true}
}

// shareWords reports whether one word holds each value of both types, in the same unit.
func shareWords(a, b frame.Type) bool {
	fitsInt64 := func(k frame.Kind) bool { return k == frame.Bool || k.IsInteger() && k != frame.Uint64 }
	switch a.Kind {
	case frame.Uint64, frame.Date:
		return b.Kind == a.Kind
	case frame.Float32, frame.Float64:
		return b.Kind.IsFloat()
	case frame.Decimal64:
		return b.Kind == a.Kind && b.Scale == a.Scale
	case frame.Time:
		return b.Kind == a.Kind
	case frame.Duration: // a copy puts its nanoseconds in a bigint
		return b.Kind == a.Kind || b.Kind == frame.Time || b.Kind == frame.Int64
	case frame.DateTime, frame.Timestamp:
		return (b.Kind == frame.DateTime || b.Kind == frame.Timestamp) && b.TicksPerSecond() == a.TicksPerSecond()
	}
	return fitsInt64(a.Kind) && fitsInt64(b.Kind)
}

const signBit = 1 << 63

func asWords(dst []uint64, c *frame.Column) {
	switch c.Kind {
	case frame.Bool:
		for i, v := range frame.Values[bool](c) {
			if dst[i] = signBit; v {
				dst[i]++
			}
		}
	case frame.Int8:
		integerWords[int8](dst, c)
	case frame.Int16:
		integerWords[int16](dst, c)
	case frame.Int32, frame.Date:
		integerWords[int32](dst, c)
	case frame.Uint8:
		integerWords[uint8](dst, c)
	case frame.Uint16:
		integerWords[uint16](dst, c)
	case frame.Uint32:
		integerWords[uint32](dst, c)
	case frame.Uint64:
		copy(dst, frame.Values[uint64](c))
	case frame.Float32:
		floatWords[float32](dst, c)
	case frame.Float64:
		floatWords[float64](dst, c)
	default:
		integerWords[int64](dst, c)
	}
}

func integerWords[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32](dst []uint64, c *frame.Column) {
	for i, v := range frame.Values[T](c) {
		dst[i] = uint64(v) ^ signBit
	}
}

func floatWords[T convert.Float](dst []uint64, c *frame.Column) {
	for i, v := range frame.Values[T](c) {
		switch f := float64(v); {
		case math.IsNaN(f):
			dst[i] = math.MaxUint64
		case f < 0:
			dst[i] = ^math.Float64bits(f)
		default: // and -0, which MariaDB stores as 0
			dst[i] = math.Float64bits(f) | signBit
		}
	}
}

// textOf spells values as a copy into a column of text does, but without a CHAR's padding.
func textOf(t columnType) spelling {
	switch {
	case t.isFixed():
		return func(c *frame.Column, row int) []byte { return trimmed(c.Bytes(row)) }
	case t.Kind.IsBytes():
		return (*frame.Column).Bytes
	case t.Kind == frame.Variant:
		return variants(false)
	}
	return buffered(func(dst []byte, c *frame.Column, row int) []byte { return c.AppendText(dst, row) })
}

func trimmed(s []byte) []byte {
	for len(s) > 0 && s[len(s)-1] == ' ' {
		s = s[:len(s)-1]
	}
	return s
}

// withoutCopiedPadding trims the text that fills a CHAR exactly, as that is what a copy of the CHAR gives.
func withoutCopiedPadding(textOf spelling, fixed columnType) spelling {
	return func(c *frame.Column, row int) []byte {
		s := textOf(c, row)
		if !bytes.HasSuffix(s, []byte{' '}) {
			return s
		}
		// SQL Server counts a char in bytes, and an nchar in units of UTF-16.
		if utf8.RuneCount(s) == fixed.Length || fixed.SQLType == "CHAR" && len(s) == fixed.Length ||
			fixed.SQLType == "NCHAR" && len(utf16.Encode(bytes.Runes(s))) == fixed.Length {
			return trimmed(s)
		}
		return s
	}
}

func buffered(appendValue func(dst []byte, c *frame.Column, row int) []byte) spelling {
	var buffer []byte
	return func(c *frame.Column, row int) []byte {
		buffer = appendValue(buffer[:0], c, row)
		return buffer
	}
}

// parsed spells each value by way of its text.
func parsed(t columnType, appendParsed func(dst, s []byte) []byte) spelling {
	textOf := textOf(t)
	return buffered(func(dst []byte, c *frame.Column, row int) []byte { return appendParsed(dst, textOf(c, row)) })
}

// appendUnparsed appends text that spells no value of the other side's type, so that it equals only itself.
func appendUnparsed(dst, s []byte) []byte { return append(append(dst, math.MaxUint8), s...) }

func variants(withKind bool) spelling {
	var base frame.Column
	return buffered(func(dst []byte, c *frame.Column, row int) []byte {
		if c.Variant(&base, row); withKind {
			dst = append(append(dst, base.Kind.String()...), ' ')
		}
		return base.AppendText(dst, 0)
	})
}

func uuids(t columnType) spelling {
	if t.Kind == frame.UUID {
		return buffered(func(dst []byte, c *frame.Column, row int) []byte {
			return append(append(dst, 0), frame.Values[[16]byte](c)[row][:]...)
		})
	}
	return parsed(t, func(dst, s []byte) []byte {
		id, ok := text.ParseUUID(s)
		if t.Kind == frame.Bytes && len(s) == len(id) {
			id = [16]byte(s)
		} else if !ok {
			return appendUnparsed(dst, s)
		}
		return append(append(dst, 0), id[:]...)
	})
}
