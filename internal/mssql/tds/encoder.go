package tds

import (
	"fmt"
	"slices"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mssql/tdstype"
	"github.com/millrace/millrace/internal/peek"
)

// The kinds of message that an Encoder writes rows for.
const (
	Result = tdstype.Result
	Bulk   = tdstype.Bulk
	TVP    = tdstype.TVP
)

const (
	tokenTableRow = 0x01

	encodeRows = 256 // at a time
	block      = 32  // how many bytes peek.Window.Copy32 moves
	flushSize  = 64 << 10
)

// An Encoder writes frames as rows of given columns. A [tdstype.ColumnEncoder]
// converts each one's values, and a value that it refuses is a [ValueError].
type Encoder struct {
	// Exact makes a value that would have to be rounded a ValueError too, and
	// likewise text that is not valid UTF-8.
	Exact bool
	// NoNBCRow keeps a result from using NBCROW, which came with TDS 7.3B.
	NoNBCRow bool

	mode      tdstype.Mode
	described []Column
	columns   []tdstype.ColumnEncoder
	lanes     []lane
	err       error // about the columns
}

// A ValueError reports a value that its column cannot hold.
type ValueError struct {
	Column string
	Type   tdstype.TypeInfo
	Row    int // in the frame, from 0
	Err    error
}

func (e *ValueError) Error() string {
	return fmt.Sprintf("column %q (%s): %v", e.Column, e.Type, e.Err)
}
func (e *ValueError) Unwrap() error { return e.Err }

// NewEncoder returns an Encoder of rows that have the given columns.
func NewEncoder(columns []Column, mode tdstype.Mode) *Encoder {
	e := &Encoder{mode: mode, described: slices.Clone(columns), columns: make([]tdstype.ColumnEncoder, len(columns))}
	for i, column := range columns {
		c, err := tdstype.NewColumnEncoder(column.TypeInfo, mode)
		if err != nil {
			e.err = fmt.Errorf("column %q: %w", column.Name, err)
		}
		c.Omitted = mode == TVP && column.Flags&FlagDefault != 0
		e.columns[i] = c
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
		e.columns[i].Bind(f.Column(i), e.Exact)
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

func (e *Encoder) release() {
	for i := range e.columns {
		e.columns[i].Release()
	}
}

// encodeColumns encodes up to n rows, each column into its own buffer, and returns
// how many are ready. With an error, that is how many come before it.
func (e *Encoder) encodeColumns(from, n int) (ready int, failure error) {
	for i := range e.columns {
		n = e.columns[i].Fitting(from, n)
	}
	for i := range e.columns {
		c := &e.columns[i]
		if err := c.Encode(from, n); err != nil {
			n = len(c.Ends) - 1
			failure = &ValueError{e.described[i].Name, e.described[i].TypeInfo, from + n, err}
		}
		c.Wire = slices.Grow(c.Wire, block)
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
		size += c.Ends[n]
		nulls = nulls || c.Nulls && e.mode == Result && !e.NoNBCRow
		long = long || flush && (c.Layout == tdstype.LayoutChunks || c.Ends[n] > tdstype.LongWire)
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
			switch value := c.Wire[c.Ends[row]:c.Ends[row+1]]; {
			case sparse && c.Src.IsNull(from+row):
			case flush && c.Layout == tdstype.LayoutChunks && e.mode == Result:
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
		lanes = append(lanes, lane{peek.Into(c.Wire), 0, c.Ends[1:]})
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
		if c := &e.columns[i]; c.Nulls && c.Src.IsNull(row) {
			size += c.Ends[inBatch+1] - c.Ends[inBatch]
		}
	}
	return size > (len(e.columns)+7)/8
}

func (e *Encoder) appendBitmap(dst []byte, row int) []byte {
	for i := range e.columns {
		if i%8 == 0 {
			dst = append(dst, 0)
		}
		if e.columns[i].Src.IsNull(row) {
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
