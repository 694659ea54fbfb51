// Package lines writes columns as lines of text, for files and for LOAD DATA.
//
// It works a column at a time, so that a type is looked at once for many rows.
// Each row of a chunk gets room for its longest possible text and a cursor;
// each column's loop appends one value at every cursor; and then the rows are
// moved together.
package lines

import (
	"io"
	"slices"

	"github.com/millrace/millrace/frame"
)

const (
	chunkRows  = 256
	chunkBytes = 48 << 10 // keeps a chunk in the nearest caches
	flushBytes = 256 << 10
	overrun    = 64 // how far past a value its loop may write
)

// A Column is some values, how they are spelled, and what stands around each.
type Column struct {
	Values *frame.Column
	Kernel Kernel // or else
	Text   Texts  // which is escaped already

	Lead      string
	Separator byte
	Quoted    bool
	// MarksNullRows has its value in a row of NULLs written as "".
	MarksNullRows bool

	nulls bool
}

// A Writer buffers lines.
type Writer struct {
	To      io.Writer
	Columns []Column
	Null    string
	// LineEnd follows the last column's separator.
	LineEnd string
	// QuoteEmpty writes an empty Text as "".
	QuoteEmpty bool

	out    []byte
	chunk  chunk
	starts []int
	before []int
}

// Add buffers text that is no row, such as a header.
func (w *Writer) Add(text []byte) { w.out = append(w.out, text...) }

// Write adds the columns' rows from up to to.
func (w *Writer) Write(from, to int) error {
	room, allNullable := len(w.LineEnd)+overrun, true
	for i := range w.Columns {
		col := &w.Columns[i]
		col.nulls = col.Values.HasNulls()
		allNullable = allNullable && col.nulls
		if room += len(col.Lead) + len(w.Null) + len(`"",`); col.Kernel != nil {
			room += longest(col.Values.Type)
		}
	}
	for from < to {
		next := w.layOut(from, to, room)
		for i := range w.Columns {
			w.put(&w.Columns[i], from, allNullable && w.Columns[i].MarksNullRows)
		}
		w.chunk.constant(w.LineEnd)
		if err := w.gather(); err != nil {
			return err
		}
		from = next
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
	for i := range w.Columns {
		if col := &w.Columns[i]; col.Kernel == nil {
			offsets := col.Text.Offsets[from:][:n+1]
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
func (w *Writer) put(col *Column, from int, mark bool) {
	c, k := col.Values, &w.chunk
	k.constant(col.Lead)
	if col.nulls {
		w.before = append(w.before[:0], k.at...)
	}
	k.after = col.Separator
	if col.Quoted {
		k.constant(`"`)
		k.after = '"'
	}
	if col.Kernel != nil {
		col.Kernel(k, c, from)
	} else {
		k.texts(col.Text, from, w.QuoteEmpty)
	}
	if col.Quoted {
		k.single(col.Separator)
	}
	if !col.nulls {
		return
	}
	for row, at := range w.before {
		if c.IsNull(from + row) {
			null := w.Null
			if mark && w.allNull(from+row) {
				null = `""`
			}
			at += copy(k.buf[at:], null)
			k.buf[at], k.at[row] = col.Separator, at+1
		}
	}
}

func (w *Writer) allNull(row int) bool {
	for i := range w.Columns {
		if !w.Columns[i].Values.IsNull(row) {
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
		_, err := w.To.Write(buf[w.starts[last]:ends[last]])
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
	_, err := w.To.Write(w.out)
	w.out = w.out[:0]
	return err
}
