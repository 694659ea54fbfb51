package tds

import (
	"fmt"
	"slices"
	"sync"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mssql/tdstype"
	"github.com/millrace/millrace/internal/netio"
	"github.com/millrace/millrace/internal/peek"
)

// One call of ReadRows stops adding batches once it has this much.
const (
	frameRows  = 2048
	frameCells = 32 << 10
	frameBytes = 64 << 10
	// Or both of these, so that the structs made from it stay in the nearer caches.
	enoughRows  = 100
	enoughBytes = 12 << 10
)

const (
	batchCells   = 2040 // not a power of two, which would put all columns in the same cache sets
	minBatchRows = 7

	// Few very wide rows lie whole in the buffer. It is cheaper to wait for the rest
	// of one and scan it again, a few times, than to read it value by value.
	columnsPerWait = 128
	mostWaits      = 4
)

type cell = tdstype.Cell

// scratch is the memory that decoding reuses.
type scratch struct {
	cells    []cell
	borrowed *[]cell
	bitmap   []byte       // the NULLs of the row being read value by value
	carry    []byte       // the start of a character that a piece of text ended in
	base     frame.Column // the value inside a sql_variant
	rowSize  int          // bytes of the row being read value by value, so far
}

// A connection owns the cells that a short reply needs, and borrows more.
const ownCells = 256

var cellPool = sync.Pool{New: func() any { return new([]cell) }}

// cells returns n cells, which are valid until the next call.
func (r *Reader) cells(n int) []cell {
	s := &r.scratch
	cells := &s.cells
	if n > ownCells {
		if s.borrowed == nil {
			s.borrowed = cellPool.Get().(*[]cell)
		}
		cells = s.borrowed
	}
	*cells = slices.Grow((*cells)[:0], n)
	return (*cells)[:n]
}

func (s *scratch) release() {
	if s.borrowed != nil {
		cellPool.Put(s.borrowed)
		s.borrowed = nil
	}
}

// ReadRows appends rows to f, which has the Fields of the last Metadata. The next
// token is a row. ReadRows waits for that one only, and takes as many more as
// have arrived, up to a frame's worth. After an error f holds whole rows only.
func (r *Reader) ReadRows(f *frame.Frame) error {
	if r.hasColumns() {
		r.readRows(r.meta, f)
	}
	return r.err
}

func (r *Reader) skipRows() {
	if r.hasColumns() {
		r.readRows(r.meta, nil)
	}
}

func (r *Reader) hasColumns() bool {
	if r.meta == nil || len(r.meta.codecs) == 0 {
		r.failf("a row comes without a description of its columns")
	}
	return r.need(1)
}

// readRows passes over the rows if f is nil. It returns the bytes they took.
func (r *Reader) readRows(m *Metadata, f *frame.Frame) (size int) {
	most := max(min(frameRows, frameCells/len(m.codecs)), 1)
	for rows, waits := 0, 0; rows < most && size < m.window() && (rows < enoughRows || size < enoughBytes) && r.err == nil; {
		if r.end-r.pos < joinSize/4 {
			r.join(joinSize)
		}
		n, used, next := r.readBatch(m, f, most-rows)
		rows, size = rows+n, size+used
		switch {
		case r.err != nil, next == rowFound:
		case next == rowPartial && n > 0:
		case next == rowPartial && r.end-r.pos < m.window() && r.join(4*(r.end-r.pos)):
		case next == rowPartial && rows == 0 && r.end-r.pos < r.scanLimit(m) && waits < min(len(m.codecs)/columnsPerWait, mostWaits):
			if waits++; r.need(r.end - r.pos + 1) {
				r.join(m.window())
			}
		case next == rowChunked, rows == 0:
			r.readRow(m, f)
			rows, size = rows+1, size+r.scratch.rowSize
		default:
			return size
		}
	}
	return size
}

// window returns how many bytes of rows make a frame. Very wide rows get more, so
// that a frame still has several.
func (m *Metadata) window() int { return max(frameBytes, 64*len(m.codecs)) }

// scanLimit returns how far a scan may look. A row that might pass the Limits is
// left for readRow, which checks.
func (r *Reader) scanLimit(m *Metadata) int {
	return min(m.window(), r.Limits.valueSize(), r.Limits.rowSize())
}

// readBatch decodes up to most of the rows that lie whole in the buffer, and says
// what comes after them.
func (r *Reader) readBatch(m *Metadata, f *frame.Frame, most int) (rows, size int, next rowState) {
	window := min(r.end-r.pos, r.scanLimit(m))
	payload := r.buf[r.pos : r.pos+window]
	if m.small {
		if rows, stride := m.findRun(payload, most); rows > 0 {
			r.decodeRun(m, f, rows, stride)
			r.pos += rows * stride
			return rows, rows * stride, rowFound
		}
	}
	peek.Warm(payload[:min(window, joinSize)])
	// A short reply needs few cells. A row is nearly always longer than this guess.
	height := min(most, max(batchCells/len(m.codecs), minBatchRows), window/(len(m.codecs)+1)+1)
	cells := r.cells(height * (len(m.codecs) + 1))
	if rows, size = m.scanAlike(payload, cells, height); rows == 0 {
		rows, size, next = m.scan(payload, cells, height)
	}
	if rows > 0 && f != nil {
		first, buf := f.Len(), r.padded()
		for i := range m.codecs {
			if err := m.codecs[i].Decode(f.Column(i), buf, cells[i*height:][:rows], &r.scratch.base); err != nil {
				r.failRow(m, f, first, i, err)
				break
			}
		}
	}
	r.pos += size
	return rows, size, next
}

// padded returns the payload and the bytes after it that a decoder may load.
func (r *Reader) padded() []byte { return r.buf[r.pos : r.end+netio.Slack] }

// failRow reports err for a column, and cuts f back to rows that are whole.
func (r *Reader) failRow(m *Metadata, f *frame.Frame, whole, column int, err error) {
	if f != nil {
		f.Truncate(whole)
	}
	if r.err = err; err != ErrIgnored {
		r.err = fmt.Errorf("column %q (%s): %w", m.Columns[column].Name, m.Columns[column].TypeInfo, err)
	}
}

// decodeRun decodes rows that findRun has found to be laid out like the first.
func (r *Reader) decodeRun(m *Metadata, f *frame.Frame, rows, stride int) {
	if f == nil {
		return
	}
	first, buf, at := f.Len(), r.padded(), 1
	for i := range m.codecs {
		c := &m.codecs[i]
		size := c.Size
		if c.Layout == tdstype.LayoutByte {
			size, at = int(buf[at]), at+1
		}
		if size != c.Size || !c.Gather(f.Column(i), buf[at:], rows, stride) {
			cells := r.cells(rows)
			for row := range cells {
				cells[row] = cell{Start: uint32(at + row*stride), Len: uint32(size)}
			}
			if err := c.Decode(f.Column(i), buf, cells, &r.scratch.base); err != nil {
				r.failRow(m, f, first, i, err)
				return
			}
		}
		at += size
	}
}
