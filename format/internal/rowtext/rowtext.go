// Package rowtext spells and escapes frames for CSV and JSON Lines, and has package lines write them.
package rowtext

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/lines"
)

// A Style is the syntax of a format.
type Style struct {
	Null string
	// Quoted puts quotes around every value but numbers and booleans, which it
	// spells as JSON does. Otherwise only an empty string gets them.
	Quoted bool
	// BareEmpty leaves even an empty string without quotes.
	BareEmpty bool
	// RawBytes has bytes and bits go through EscapeBytes as themselves, not as digits.
	RawBytes bool
	// ByteaLead, if set, stands before the digits of PostgreSQL's bytes, which that reads in no other form.
	ByteaLead string
	// Plain reports whether no value within a column's data needs Escape.
	Plain func(data []byte) bool
	// Escape appends a text value. With Quoted, it leaves out the quotes.
	Escape func(dst, value []byte) []byte
	// EscapeBytes takes its place for raw bytes.
	EscapeBytes func(dst, value []byte) []byte
	// LineEnd follows the last column's separator.
	LineEnd string
	// MarkNullRows writes one value of a row of NULLs as "", in a column that is
	// not text, so that it does not look like a blank row.
	MarkNullRows bool
	// ZeroIsNull writes a date that no calendar has as NULL.
	ZeroIsNull bool
}

// A Slot is what stands around a column's values.
type Slot struct {
	Lead      string
	Separator byte
	// Verbatim, if set, appends a text value in place of Escape and quotes.
	Verbatim func(dst, value []byte) []byte
}

// A Writer buffers lines.
type Writer struct {
	lines   lines.Writer
	style   Style
	columns []column
	base    frame.Column
	scratch []byte
}

type column struct {
	Slot
	usual        lines.Kernel // for a frame without the values that only PostgreSQL has
	own          lines.Texts  // memory for text
	withoutZeros frame.Column
}

// New returns a writer of the given fields, whose output starts with head.
func New(to io.Writer, head []byte, style Style, fields []frame.Field, slots []Slot) *Writer {
	w := &Writer{style: style, columns: make([]column, len(fields))}
	w.lines = lines.Writer{To: to, Null: style.Null, LineEnd: style.LineEnd, QuoteEmpty: !style.Quoted && !style.BareEmpty}
	w.lines.Add(head)
	unmarked := style.MarkNullRows
	for i, field := range fields {
		col := &w.columns[i]
		*col = column{Slot: slots[i], usual: lines.KernelFor(field.Type, style.Quoted)}
		if style.Quoted && convert.IsNumeric(field.Type) {
			col.Verbatim = appendNumber
		}
		if style.RawBytes && IsBits(field.Type) {
			col.usual = nil
		}
		marks := unmarked && field.Kind != frame.String && field.Kind != frame.Bytes && field.Kind != frame.Variant
		unmarked = unmarked && !marks
		w.lines.Columns = append(w.lines.Columns, lines.Column{
			Lead: col.Lead, Separator: col.Separator, MarksNullRows: marks,
			Quoted: style.Quoted && !field.Kind.IsNumber() && field.Kind != frame.Bool && col.Verbatim == nil,
		})
	}
	return w
}

// Write adds a frame's rows.
func (w *Writer) Write(f *frame.Frame) (err error) {
	for i := range w.columns {
		col, out, c := &w.columns[i], &w.lines.Columns[i], f.Column(i)
		if w.style.ZeroIsNull && convert.NextZeroDate(c, 0) >= 0 {
			col.withoutZeros.SetField(c.Field)
			convert.AppendWithoutZeroDates(&col.withoutZeros, c)
			c = &col.withoutZeros
		}
		out.Values, out.Kernel = c, col.usual
		switch {
		case c.NextExtended(0) >= 0 && w.style.Quoted && c.Kind.IsDecimal():
			out.Kernel = jsonNumbers
		case c.NextExtended(0) >= 0:
			out.Kernel = lines.Plain
		case out.Kernel == nil:
			if out.Text, err = w.render(col, c); err != nil {
				return err
			}
			if len(out.Text.Data) >= math.MaxInt32 {
				return &format.Error{Column: c.Name, Err: errors.New("the text of one frame's values reaches 2 GiB; write Arrow or Parquet instead")}
			}
		}
	}
	return w.lines.Write(0, f.Len())
}

// jsonNumbers is for decimals of which some may be no numbers.
var jsonNumbers = lines.Each(func(dst []byte, c *frame.Column, row int) []byte {
	var number [96]byte
	return appendNumber(dst, c.AppendText(number[:0], row))
})

// Flush writes what is buffered.
func (w *Writer) Flush() error { return w.lines.Flush() }

// render returns the text of a column that has no kernel.
func (w *Writer) render(col *column, c *frame.Column) (_ lines.Texts, err error) {
	var spell func(dst []byte, i int) []byte
	own := lines.Texts{Offsets: col.own.Offsets[:0], Data: col.own.Data[:0]}
	switch {
	case col.Verbatim != nil:
		spell = func(dst []byte, i int) []byte { return col.Verbatim(dst, c.Bytes(i)) }
	case IsBytea(c.Type) && w.style.ByteaLead != "":
		spell = func(dst []byte, i int) []byte { return hex.AppendEncode(append(dst, w.style.ByteaLead...), c.Bytes(i)) }
	case c.Kind == frame.String, c.Kind == frame.Bytes && w.style.RawBytes:
		offsets, data := c.Buffers()
		if w.style.Plain(data) {
			return lines.Texts{Offsets: offsets, Data: data}, nil
		}
		own.Data = slices.Grow(own.Data, len(data)+len(data)/8)
		escape := w.style.Escape
		if c.Kind == frame.Bytes {
			escape = w.style.EscapeBytes
		}
		spell = func(dst []byte, i int) []byte { return escape(dst, data[offsets[i]:offsets[i+1]]) }
	case c.Kind == frame.Bytes:
		_, data := c.Buffers()
		own.Data = slices.Grow(own.Data, 2*len(data)+2*c.Len())
		spell = func(dst []byte, i int) []byte { return exact.AppendHex(dst, c.Bytes(i)) }
	case c.Kind == frame.Uint64:
		spell = func(dst []byte, i int) []byte {
			w.scratch = binary.BigEndian.AppendUint64(w.scratch[:0], frame.Values[uint64](c)[i])
			return w.style.EscapeBytes(dst, w.scratch[8-(min(c.Precision, 64)+7)/8:])
		}
	default:
		spell = func(dst []byte, i int) []byte {
			if w.scratch = exact.AppendVariant(w.scratch[:0], c, i, &w.base); err == nil && !utf8.Valid(w.scratch) {
				err = exact.Refuse(c, i, fmt.Errorf("%s is not UTF-8; select the column as binary", exact.Show(w.scratch)))
			}
			return w.style.Escape(dst, w.scratch)
		}
	}
	own.Offsets = append(own.Offsets, 0)
	for i := range c.Len() {
		if !c.IsNull(i) {
			own.Data = spell(own.Data, i)
		}
		own.Offsets = append(own.Offsets, int32(min(len(own.Data), math.MaxInt32)))
	}
	col.own = own
	return own, err
}

// CheckNames refuses a name that is not UTF-8, as no reader would take the file.
func CheckNames(fields []frame.Field) error {
	for _, field := range fields {
		if !utf8.ValidString(field.Name) {
			return &format.Error{Column: field.Name, Err: errors.New("the name is not UTF-8; connect with a UTF-8 character set, or give another with AS")}
		}
	}
	return nil
}

// IsBits reports whether a type is MySQL's BIT.
func IsBits(t frame.Type) bool { return t.Kind == frame.Uint64 && t.Precision > 0 }

// IsBytea reports whether a type is PostgreSQL's bytes.
func IsBytea(t frame.Type) bool { return t.Kind == frame.Bytes && t.SQLType == "BYTEA" }
