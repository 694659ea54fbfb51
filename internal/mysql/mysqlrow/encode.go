package mysqlrow

import (
	"fmt"
	"slices"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mysql/mysqlwire"
	"github.com/millrace/millrace/internal/peek"
)

const (
	// A batch of rows has at most slotRows rows, and slots of about slotBytes in all,
	// so that it stays in the nearest cache while each column passes over it.
	slotRows  = 128
	slotBytes = 24 << 10
	// slotSlack follows each slot, as a writer may store that far past its value.
	slotSlack = 64
)

// An Encoder writes frames as the row packets of a result set.
//
// It works a column at a time, so that a type is looked at once for many values.
// Each row of a batch gets a slot in the output that is large enough for whatever it
// may hold, each column adds its value to every slot, and the rows then close ranks.
// No value is measured before it is written.
type Encoder struct {
	binary  bool
	columns []columnWriter
	prefix  int // bytes of a row before its first value
	fixed   int // bytes of a slot, but for the contents of strings

	next, rows int // of the loaded frame
	slots      rowSlots
}

// A putter adds a column's value to each slot. It adds at most the width that it was
// chosen with, and the value's own bytes if the column varies; unchecked stores rely on that.
type putter func(s *rowSlots, c *frame.Column) error

type columnWriter struct {
	put    putter
	width  int
	varies bool

	src      *frame.Column
	nextNull int           // the first row not yet written that is NULL, or -1
	offsets  []int32       // if the column varies
	text     *frame.Column // a Variant's values, as text
	base     *frame.Column // one of them, under its own type
}

// rowSlots is a batch of rows being written.
type rowSlots struct {
	buf    []byte
	window peek.Window
	first  int   // the batch's first row in its frame
	ends   []int // where each row's next value goes
	starts []int
	before []int // ends as it was before the current column
}

// Reset readies the encoder for a result that has the given fields, in binary rows
// or text rows. It reuses its memory.
func (e *Encoder) Reset(fields []frame.Field, binary bool) error {
	e.binary, e.prefix, e.next, e.rows = binary, mysqlwire.HeaderSize, 0, 0
	if binary {
		e.prefix += 1 + (len(fields)+2+7)/8
	}
	e.fixed = e.prefix + slotSlack
	e.columns = slices.Grow(e.columns[:0], len(fields))[:len(fields)]
	for i := range fields {
		f, w := &fields[i], &e.columns[i]
		if err := checkType(&f.Type); err != nil {
			return fmt.Errorf("column %q: %w", f.Name, err)
		}
		*w = columnWriter{text: w.text, base: w.base, varies: f.Kind.IsBytes() || f.Kind == frame.Variant}
		if binary {
			w.put, w.width = binaryPutter(&f.Type)
		} else {
			w.put, w.width = textPutter(&f.Type)
		}
		e.fixed += w.width
	}
	return nil
}

func checkType(t *frame.Type) error {
	most := 9
	if t.Kind.IsDecimal() {
		most = 76
	}
	switch {
	case !t.Kind.IsValid():
		return fmt.Errorf("its kind, %d, is not valid", t.Kind)
	case t.Scale < 0 || t.Scale > most:
		return fmt.Errorf("its scale, %d, is not from 0 to %d", t.Scale, most)
	}
	return nil
}

// Load gives the encoder a frame for Append to write. The caller has made sure that its
// columns are of equal length, and have the kinds and scales that Reset was given.
func (e *Encoder) Load(f *frame.Frame) {
	e.next, e.rows = 0, f.Len()
	for i := range e.columns {
		w := &e.columns[i]
		w.src = f.Column(i)
		if w.nextNull = w.src.NextNull(0); w.src.Kind == frame.Variant {
			w.spellVariants()
		}
		if w.varies {
			w.offsets, _ = w.src.Buffers()
		}
	}
}

func (w *columnWriter) spellVariants() {
	if w.text == nil {
		w.text, w.base = new(frame.Column), new(frame.Column)
	}
	w.text.SetField(frame.Field{Type: frame.Type{Kind: frame.Bytes}})
	offsets, data := w.text.Buffers()
	for i := range w.src.Len() {
		if w.src.IsNull(i) {
			w.text.SetNull(i)
		} else {
			w.src.Variant(w.base, i)
			data = w.base.AppendText(data, 0)
		}
		offsets = append(offsets, int32(len(data)))
	}
	w.text.SetBuffers(offsets, data)
	w.src = w.text
}

// Append adds rows of the loaded frame to s.Out as packets, until that holds limit
// bytes or more, and reports whether rows remain. After an error, s.Out holds only
// whole rows from before the one at fault.
func (e *Encoder) Append(s *mysqlwire.Stream, limit int) (more bool, err error) {
	for e.next < e.rows && err == nil {
		if err = e.appendBatch(s); err == nil && len(s.Out) >= limit && e.next < e.rows {
			return true, nil
		}
	}
	// Keep neither the frame nor the output alive.
	e.slots.buf, e.slots.window, e.rows = nil, peek.Window{}, 0
	for i := range e.columns {
		e.columns[i].src, e.columns[i].offsets = nil, nil
	}
	return false, err
}

func (e *Encoder) appendBatch(out *mysqlwire.Stream) error {
	s := &e.slots
	n, size := e.measure()
	out.Out = slices.Grow(out.Out, size)
	s.buf = out.Out[:len(out.Out)+size]
	s.window, s.first = peek.Into(s.buf), e.next
	e.layOut(len(out.Out), n)
	for i := range e.columns {
		w := &e.columns[i]
		nulls := uint(w.nextNull) < uint(e.next+n)
		if nulls {
			s.before = append(s.before[:0], s.ends...)
		}
		if err := w.put(s, w.src); err != nil {
			return fmt.Errorf("column %q: %w", w.src.Name, err)
		}
		if nulls {
			e.putNulls(i)
		}
	}
	if e.next += n; n == 1 { // in place already, and perhaps too long for one packet
		out.End(s.buf[:s.ends[0]])
	} else {
		out.Out, out.Seq = s.closeRanks(out.Seq)
	}
	return nil
}

// measure returns how many rows make the next batch, and the size of their slots.
func (e *Encoder) measure() (n, size int) {
	budget := max(slotBytes, min(e.fixed, 1<<10)*slotRows/2) // wide rows need enough of them to pay for each column's call
	for n = min(e.rows-e.next, slotRows, max(budget/e.fixed, 1)); ; n = max(n*budget/size, 1) {
		size = n * e.fixed
		for i := range e.columns {
			if w := &e.columns[i]; w.varies {
				size += int(w.offsets[e.next+n] - w.offsets[e.next])
			}
		}
		if n == 1 || size <= 2*budget {
			return n, size
		}
	}
}

// layOut places n slots from the given position on.
func (e *Encoder) layOut(at, n int) {
	s := &e.slots
	s.starts, s.ends = slices.Grow(s.starts[:0], n)[:n], slices.Grow(s.ends[:0], n)[:n]
	starts, ends := s.starts, s.ends[:n]
	for i := range e.columns {
		if w := &e.columns[i]; w.varies {
			at -= int(w.offsets[e.next])
		}
	}
	for i, fixed := 0, e.fixed; i < len(starts); i, at = i+1, at+fixed {
		starts[i] = at
	}
	for i := range e.columns {
		if w := &e.columns[i]; w.varies {
			addOffsets(starts, w.offsets[e.next:])
		}
	}
	prefix := e.prefix
	for i, start := range starts {
		ends[i] = start + prefix
	}
	if !e.binary {
		return
	}
	for at := mysqlwire.HeaderSize; at < prefix; at += 8 { // the row's mark, and no NULLs yet
		for _, start := range starts {
			peek.Store(s.window, start+at, uint64(0))
		}
	}
}

// addOffsets also makes sure that no slot is smaller than it was measured to be.
func addOffsets(starts []int, offsets []int32) {
	start, lengths := int(offsets[0]), 0
	for i, end := range offsets[1:][:len(starts)] {
		starts[i] += start
		lengths |= int(end) - start
		start = int(end)
	}
	if lengths < 0 || offsets[0] < 0 {
		panic("frame: the offsets of a column go backwards")
	}
}

// putNulls takes back what the putter of a column wrote for its NULLs.
func (e *Encoder) putNulls(column int) {
	s, w := &e.slots, &e.columns[column]
	bit := column + 2
	for ; uint(w.nextNull) < uint(s.first+len(s.ends)); w.nextNull = w.src.NextNull(w.nextNull + 1) {
		i := w.nextNull - s.first
		if at := s.before[i]; e.binary {
			s.buf[s.starts[i]+mysqlwire.HeaderSize+1+bit/8] |= 1 << (bit % 8)
			s.ends[i] = at
		} else {
			s.buf[at], s.ends[i] = prefixNull, at+1
		}
	}
}

// closeRanks moves the rows together and gives them their headers.
func (s *rowSlots) closeRanks(seq byte) (packets []byte, next byte) {
	at, starts, ends := s.starts[0], s.starts, s.ends
	for len(starts) > 0 {
		// The first row is in place. Each row after it moves by a slot's slack or more.
		size := ends[0] - starts[0]
		if at != starts[0] {
			copy(s.buf[at:], s.buf[starts[0]:ends[0]])
		}
		peek.Store(s.window, at, uint32(size-mysqlwire.HeaderSize)|uint32(seq)<<24)
		var moved int
		at, moved = moveShortRows(s.window, at+size, starts[1:], ends[1:], seq+1)
		starts, ends, seq = starts[1+moved:], ends[1+moved:], seq+1+byte(moved)
	}
	return s.buf[:at], seq
}

// moveShortRows is closeRanks up to the first long row. It moves a slack's worth at a time.
func moveShortRows(w peek.Window, at int, starts, ends []int, seq byte) (end, moved int) {
	const header, short = mysqlwire.HeaderSize, 8 * slotSlack
	ends = ends[:len(starts)]
	for i, start := range starts {
		size := ends[i] - start
		if size > short {
			return at, i
		}
		for done := header; done < size; done += slotSlack {
			w.Copy32(at+done, w, start+done)
			w.Copy32(at+done+32, w, start+done+32)
		}
		peek.Store(w, at, uint32(size-header)|uint32(seq)<<24)
		at, seq = at+size, seq+1
	}
	return at, len(starts)
}

// valuesFor returns the values of a fixed-width column for the batch, and where each goes.
func valuesFor[T frame.Element](s *rowSlots, c *frame.Column) (values []T, ends []int) {
	return frame.Values[T](c)[s.first:][:len(s.ends)], s.ends
}
