// Package rowtext writes frames as lines of text, for CSV and JSON Lines.
//
// It works a column at a time, so that a type is looked at once for many rows.
// Each row of a chunk gets room for its longest possible text and a cursor;
// each column's loop appends one value at every cursor; and then the rows are
// moved together.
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
)

const (
	chunkRows  = 256
	chunkBytes = 48 << 10 // keeps a chunk in the nearest caches
	flushBytes = 256 << 10
	overrun    = 64 // how far past a value its loop may write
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
	to      io.Writer
	style   Style
	columns []column
	out     []byte
	chunk   chunk
	starts  []int
	before  []int
	marked  int // the column that MarkNullRows uses, or -1
	base    frame.Column
	scratch []byte
}

type column struct {
	Slot
	values *frame.Column // in the frame being written
	quoted bool
	nulls  bool
	kernel kernel // nil when the values are in text
	text   texts
	own    texts // memory for text

	usual        kernel // for a frame without the values that only PostgreSQL has
	withoutZeros frame.Column
}

// New returns a writer of the given fields, whose output starts with head.
func New(to io.Writer, head []byte, style Style, fields []frame.Field, slots []Slot) *Writer {
	w := &Writer{to: to, style: style, out: head, marked: -1, columns: make([]column, len(fields))}
	for i, field := range fields {
		col := &w.columns[i]
		*col = column{Slot: slots[i], usual: kernelFor(field.Type, style.Quoted)}
		if style.Quoted && convert.IsNumeric(field.Type) {
			col.Verbatim = appendNumber
		}
		col.quoted = style.Quoted && !field.Kind.IsNumber() && field.Kind != frame.Bool && col.Verbatim == nil
		if style.RawBytes && IsBits(field.Type) {
			col.usual = nil
		}
		if style.MarkNullRows && w.marked < 0 && field.Kind != frame.String && field.Kind != frame.Bytes && field.Kind != frame.Variant {
			w.marked = i
		}
	}
	return w
}

// Write adds a frame's rows.
func (w *Writer) Write(f *frame.Frame) error {
	room, allNullable := len(w.style.LineEnd)+overrun, true
	for i := range w.columns {
		col, c := &w.columns[i], f.Column(i)
		if w.style.ZeroIsNull && convert.NextZeroDate(c, 0) >= 0 {
			col.withoutZeros.SetField(c.Field)
			convert.AppendWithoutZeroDates(&col.withoutZeros, c)
			c = &col.withoutZeros
		}
		col.values, col.nulls, col.kernel = c, c.HasNulls(), col.usual
		if c.NextExtended(0) >= 0 {
			col.kernel = extended(w.style.Quoted && c.Kind.IsDecimal())
		}
		allNullable = allNullable && col.nulls
		room += len(col.Lead) + len(w.style.Null) + len(`"",`)
		if col.kernel == nil {
			if err := w.render(col, c); err != nil {
				return err
			}
			if len(col.text.data) >= math.MaxInt32 {
				return &format.Error{Column: c.Name, Err: errors.New("the text of one frame's values reaches 2 GiB; write Arrow or Parquet instead")}
			}
		} else {
			room += longest(c.Type)
		}
	}
	for from := 0; from < f.Len(); {
		to := w.layOut(from, f.Len(), room)
		for i := range w.columns {
			w.put(&w.columns[i], from, allNullable && i == w.marked)
		}
		w.chunk.constant(w.style.LineEnd)
		if err := w.gather(); err != nil {
			return err
		}
		from = to
	}
	return nil
}

// layOut makes room for a chunk of rows, and returns where the chunk ends.
func (w *Writer) layOut(from, rows, room int) (to int) {
	n := min(rows-from, chunkRows)
	w.starts = slices.Grow(w.starts[:0], n)[:n]
	starts := w.starts
	for i := range starts {
		starts[i] = room
	}
	for i := range w.columns {
		if col := &w.columns[i]; col.kernel == nil {
			offsets := col.text.offsets[from:][:n+1]
			for row := range starts {
				starts[row] += int(offsets[row+1] - offsets[row])
			}
		}
	}
	total := 0
	for row, size := range starts {
		if total > chunkBytes && (row >= 16 || total > flushBytes) {
			w.starts = starts[:row]
			break
		}
		starts[row], total = total, total+size
	}
	if total > len(w.chunk.buf) {
		w.chunk.buf = make([]byte, total+chunkBytes)
	}
	w.chunk.at = append(w.chunk.at[:0], w.starts...)
	return from + len(w.starts)
}

// put appends a column to every row of the chunk.
func (w *Writer) put(col *column, from int, mark bool) {
	c, k := col.values, &w.chunk
	k.constant(col.Lead)
	if col.nulls {
		w.before = append(w.before[:0], k.at...)
	}
	k.after = col.Separator
	if col.quoted {
		k.constant(`"`)
		k.after = '"'
	}
	if col.kernel != nil {
		col.kernel(k, c, from)
	} else {
		k.texts(col.text, from, !w.style.Quoted && !w.style.BareEmpty)
	}
	if col.quoted {
		k.single(col.Separator)
	}
	if !col.nulls {
		return
	}
	for row, at := range w.before {
		if c.IsNull(from + row) {
			null := w.style.Null
			if mark && w.allNull(from+row) {
				null = `""`
			}
			at += copy(k.buf[at:], null)
			k.buf[at], k.at[row] = col.Separator, at+1
		}
	}
}

func (w *Writer) allNull(row int) bool {
	for i := range w.columns {
		if !w.columns[i].values.IsNull(row) {
			return false
		}
	}
	return true
}

// gather moves the chunk's rows to the output.
func (w *Writer) gather() error {
	buf, ends := w.chunk.buf, w.chunk.at[:len(w.starts)]
	last := len(ends) - 1
	if ends[last]-w.starts[last] > flushBytes { // only a chunk's last row can be this long
		w.out = compact(w.out, buf, w.starts[:last], ends)
		if err := w.Flush(); err != nil {
			return err
		}
		_, err := w.to.Write(buf[w.starts[last]:ends[last]])
		return err
	}
	if w.out = compact(w.out, buf, w.starts, ends); len(w.out) >= flushBytes {
		return w.Flush()
	}
	return nil
}

func compact(out, buf []byte, starts, ends []int) []byte {
	if len(starts) == 0 {
		return out
	}
	n := len(out)
	out = slices.Grow(out, ends[len(starts)-1]+overrun)
	out = out[:cap(out)]
	for i, start := range starts {
		if size := ends[i] - start; size <= 32 {
			move32(out[n:n+32], buf[start:start+32])
			n += size
		} else {
			n += copy(out[n:], buf[start:ends[i]])
		}
	}
	return out[:n]
}

// Flush writes what is buffered.
func (w *Writer) Flush() error {
	if len(w.out) == 0 {
		return nil
	}
	_, err := w.to.Write(w.out)
	w.out = w.out[:0]
	return err
}

// render sets col.text for a column that has no kernel.
func (w *Writer) render(col *column, c *frame.Column) (err error) {
	var spell func(dst []byte, i int) []byte
	own := texts{col.own.offsets[:0], col.own.data[:0]}
	switch {
	case col.Verbatim != nil:
		spell = func(dst []byte, i int) []byte { return col.Verbatim(dst, c.Bytes(i)) }
	case IsBytea(c.Type) && w.style.ByteaLead != "":
		spell = func(dst []byte, i int) []byte { return hex.AppendEncode(append(dst, w.style.ByteaLead...), c.Bytes(i)) }
	case c.Kind == frame.String, c.Kind == frame.Bytes && w.style.RawBytes:
		offsets, data := c.Buffers()
		if col.text = (texts{offsets, data}); w.style.Plain(data) {
			return nil
		}
		own.data = slices.Grow(own.data, len(data)+len(data)/8)
		escape := w.style.Escape
		if c.Kind == frame.Bytes {
			escape = w.style.EscapeBytes
		}
		spell = func(dst []byte, i int) []byte { return escape(dst, data[offsets[i]:offsets[i+1]]) }
	case c.Kind == frame.Bytes:
		_, data := c.Buffers()
		own.data = slices.Grow(own.data, 2*len(data)+2*c.Len())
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
	own.offsets = append(own.offsets, 0)
	for i := range c.Len() {
		if !c.IsNull(i) {
			own.data = spell(own.data, i)
		}
		own.offsets = append(own.offsets, int32(min(len(own.data), math.MaxInt32)))
	}
	col.text, col.own = own, own
	return err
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
