package tds

import (
	"fmt"
	"slices"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/peek"
)

// A Mode is the kind of message that an Encoder writes rows for.
type Mode uint8

// The modes.
const (
	Result Mode = iota // a server's reply
	Bulk               // a bulk load
	TVP                // a table-valued parameter
)

const (
	tokenTableRow = 0x01

	encodeRows  = 256       // at a time
	encodeBytes = 128 << 10 // at a time from one column, unless one value is longer
	flushSize   = 64 << 10
)

// An Encoder writes frames as rows of given columns.
//
// A frame's column need not have its column's type. Numbers convert among
// themselves, as do dates and times, and anything converts to and from its text.
// Decimal places and fractions of a second are rounded as SQL Server rounds them.
// A value out of range, text that is too long, or a character that the code page
// lacks is a [ValueError].
type Encoder struct {
	// Exact makes a value that would have to be rounded a ValueError too, and
	// likewise text that is not valid UTF-8.
	Exact bool
	// NoNBCRow keeps a result from using NBCROW, which came with TDS 7.3B.
	NoNBCRow bool

	mode    Mode
	columns []columnEncoder
	lanes   []lane
	err     error // about the columns
}

// A ValueError reports a value that its column cannot hold.
type ValueError struct {
	Column string
	Type   TypeInfo
	Row    int // in the frame, from 0
	Err    error
}

func (e *ValueError) Error() string {
	return fmt.Sprintf("column %q (%s): %v", e.Column, e.Type, e.Err)
}
func (e *ValueError) Unwrap() error { return e.Err }

// NewEncoder returns an Encoder of rows that have the given columns.
func NewEncoder(columns []Column, mode Mode) *Encoder {
	e := &Encoder{mode: mode, columns: make([]columnEncoder, len(columns))}
	for i, column := range columns {
		c, err := column.codec(mode != TVP)
		if err != nil {
			e.err = fmt.Errorf("column %q: %w", column.Name, err)
		}
		if err == nil && mode == Bulk && c.sql.family == familyDecimal && column.Size == longestDecimal {
			c.size = longestDecimal // Babelfish misreads one that is shorter than declared
		}
		c.stated = mode == Result
		e.columns[i] = columnEncoder{codec: c, column: column, omitted: mode == TVP && column.Flags&FlagDefault != 0}
	}
	return e
}

// WriteRows appends the rows of f to w's message, and flushes w whenever it has
// grown large. After a [ValueError] the rows before that one have been appended,
// and the message can go on.
func (e *Encoder) WriteRows(w *Writer, f *frame.Frame) error { return e.write(w, f, 0, f.Len(), true) }

// WriteRange is WriteRows for the rows of f from up to to.
func (e *Encoder) WriteRange(w *Writer, f *frame.Frame, from, to int) error {
	return e.write(w, f, from, to, true)
}

// AppendRows is WriteRows for a message that is sent later.
func (e *Encoder) AppendRows(dst []byte, f *frame.Frame) ([]byte, error) {
	w := Writer{Buf: dst}
	err := e.write(&w, f, 0, f.Len(), false)
	return w.Buf, err
}

func (e *Encoder) write(w *Writer, f *frame.Frame, from, to int, flush bool) error {
	if e.err != nil {
		return e.err
	}
	if f.Width() != len(e.columns) {
		return fmt.Errorf("a frame of %d columns cannot fill rows of %d", f.Width(), len(e.columns))
	}
	defer e.release()
	for i := range e.columns {
		e.columns[i].bind(f.Column(i), e.Exact)
	}
	for from < to {
		rows, err := e.encodeColumns(from, min(to-from, encodeRows))
		e.weave(w, from, rows, flush)
		if flush && len(w.Buf) >= flushSize {
			_ = w.Flush()
		}
		if w.err != nil {
			return w.err
		}
		if err != nil {
			return err
		}
		from += rows
	}
	return nil
}

// release drops what a frame, or a huge value in it, would leave behind.
func (e *Encoder) release() {
	for i := range e.columns {
		c := &e.columns[i]
		if c.src = nil; cap(c.wire) > 4*encodeBytes {
			c.wire = nil
		}
	}
}

// encodeColumns encodes up to n rows, each column into its own buffer, and returns
// how many are ready. With an error, that is how many come before it.
func (e *Encoder) encodeColumns(from, n int) (ready int, failure error) {
	for i := range e.columns {
		n = e.columns[i].fitting(from, n)
	}
	for i := range e.columns {
		c := &e.columns[i]
		if err := c.encode(from, n); err != nil {
			n = len(c.ends) - 1
			failure = &ValueError{c.column.Name, c.column.TypeInfo, from + n, err}
		}
		c.wire = slices.Grow(c.wire, block)
	}
	return n, failure
}

// weave appends n rows from the buffers of the columns.
func (e *Encoder) weave(w *Writer, from, n int, flush bool) {
	token, size, nulls, long := byte(TokenRow), n, false, false
	if e.mode == TVP {
		token = tokenTableRow
	}
	for i := range e.columns {
		c := &e.columns[i]
		size += c.ends[n]
		nulls = nulls || c.nulls && e.mode == Result && !e.NoNBCRow
		long = long || flush && (c.layout == layoutChunks || c.ends[n] > 4*encodeBytes)
	}
	if !nulls && !long {
		w.Buf = e.weavePlain(w.Buf, token, n, size)
		return
	}
	for row := range n {
		sparse := nulls && e.isSparse(from+row, row)
		if sparse {
			w.Buf = e.appendBitmap(append(w.Buf, byte(TokenNBCRow)), from+row)
		} else {
			w.Buf = append(w.Buf, token)
		}
		for i := range e.columns {
			c := &e.columns[i]
			switch value := c.wire[c.ends[row]:c.ends[row+1]]; {
			case sparse && c.src.IsNull(from+row):
			case flush && c.layout == layoutChunks && e.mode == Result:
				w.putChunks(value)
			case flush && len(value) > flushSize:
				w.putLong(value)
			default:
				w.Buf = append(w.Buf, value...)
			}
		}
	}
}

// A lane is where weavePlain reads a column.
type lane struct {
	wire peek.Window
	at   int
	ends []int
}

// weavePlain appends n rows, of size bytes in all, that hold each value as it is.
func (e *Encoder) weavePlain(dst []byte, token byte, n, size int) []byte {
	lanes := e.lanes[:0]
	for i := range e.columns {
		c := &e.columns[i]
		lanes = append(lanes, lane{peek.Into(c.wire), 0, c.ends[1:]})
	}
	at := len(dst)
	dst = slices.Grow(dst, size+block)[:at+size]
	out := peek.Into(dst)
	for row := range n {
		dst[at] = token
		at++
		for i := range lanes {
			l := &lanes[i]
			start, end := l.at, l.ends[row]
			out.Copy32(at, l.wire, start)
			for done := block; done < end-start; done += block {
				out.Copy32(at+done, l.wire, start+done)
			}
			l.at, at = end, at+end-start
		}
	}
	clear(lanes)
	e.lanes = lanes
	return dst[:at]
}

// isSparse reports whether a bitmap is shorter than the NULLs of a row.
func (e *Encoder) isSparse(row, inBatch int) bool {
	size := 0
	for i := range e.columns {
		if c := &e.columns[i]; c.nulls && c.src.IsNull(row) {
			size += c.ends[inBatch+1] - c.ends[inBatch]
		}
	}
	return size > (len(e.columns)+7)/8
}

func (e *Encoder) appendBitmap(dst []byte, row int) []byte {
	for i := range e.columns {
		if i%8 == 0 {
			dst = append(dst, 0)
		}
		if e.columns[i].src.IsNull(row) {
			dst[len(dst)-1] |= 1 << (i % 8)
		}
	}
	return dst
}

// putChunks appends a value that was encoded as one chunk, cut again so that no
// chunk crosses from one packet into the next, which some clients cannot read.
func (w *Writer) putChunks(value []byte) {
	const total, length = 8, 4
	if len(value) <= total+length {
		w.Buf = append(w.Buf, value...)
		return
	}
	w.Buf = append(w.Buf, value[:total]...)
	payload := w.size - HeaderSize
	for data := value[total+length : len(value)-length]; len(data) > 0 && w.err == nil; {
		n := min(len(data), payload-(len(w.Buf)-HeaderSize+length)%payload)
		w.Buf = append(le.AppendUint32(w.Buf, uint32(n)), data[:n]...)
		if data = data[n:]; len(w.Buf) >= flushSize {
			_ = w.Flush()
		}
	}
	w.Buf = le.AppendUint32(w.Buf, 0)
}

// putLong appends a value without letting Buf grow to its size.
func (w *Writer) putLong(value []byte) {
	for piece := range slices.Chunk(value, flushSize) {
		if _, err := w.Write(piece); err != nil {
			return
		}
	}
}
