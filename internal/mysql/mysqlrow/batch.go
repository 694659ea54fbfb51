package mysqlrow

import (
	"encoding/binary"
	"math/bits"
	"sync"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/peek"
)

const (
	// A batch is passed over once per column, so it has to stay in the nearest cache.
	batchRows  = 512
	batchBytes = 24 << 10
	// Fewer rows than this are not worth a pass per column.
	minBatch = 3
	// A shorter run is followed by NULLs often enough for the batch path to be faster.
	minStrideRun = 24
	// overRead is how far past a row the fast paths may look.
	overRead = 64
	// spareRoom is how far past a column's data they may write.
	spareRoom = 256
)

// A batch is a run of whole rows, with a cursor in each.
//
// No position is read unless it is at most limit, which leaves overRead bytes of
// capacity. A cursor may stray into the next row if the server lies; then it does
// not end where its row does, and the batch is thrown away.
type batch struct {
	buf   []byte
	w     peek.Window
	limit int
	n     int

	starts  [batchRows + 1]int32 // where each packet starts, and the last one ends
	cursors *[batchRows]int32    // with skip added, where the next value starts
	moved   *[batchRows]int32    // the next column's, until a kernel has succeeded
	skip    int                  // the size of the fixed-width values passed in all rows

	// nulls holds a byte of each row's bitmap; in text rows it is made a column at a time.
	nulls    [batchRows + 8]byte
	anyNulls byte // the union of those bytes
	nullBit  byte // the current column's bit, or 0 if no row has it set

	values [batchRows]span // the current column, if it is length-prefixed
}

// A span locates a value in the buffer. That of a NULL is empty.
type span struct{ start, length int32 }

var batches = sync.Pool{New: func() any { return &batch{cursors: new([batchRows]int32), moved: new([batchRows]int32)} }}

// decodeMany appends some rows by a fast path, or none.
func (d *Decoder) decodeMany(f *frame.Frame, buf []byte, seq byte, limit int) (consumed, rows int) {
	buf = buf[:max(0, min(len(buf), cap(buf)-overRead, frameBytes))]
	if d.stride > 0 {
		if n := d.strideRun(buf, seq, limit); n >= min(minStrideRun, limit) {
			d.decodeStride(f, buf, n)
			return n * d.stride, n
		}
	}
	if !startsBatch(buf) {
		return 0, 0
	}
	b := batches.Get().(*batch)
	b.findRows(buf, seq, min(limit, batchRows), d.prefix)
	if before := f.Len(); b.n > 0 && d.decodeBatch(f, b) {
		consumed, rows = int(b.starts[b.n]), b.n
	} else {
		f.Truncate(before)
	}
	b.buf, b.w = nil, peek.Window{}
	batches.Put(b)
	return consumed, rows
}

func startsBatch(buf []byte) bool {
	for range minBatch {
		if len(buf) <= headerSize {
			return false
		}
		length := int(binary.LittleEndian.Uint32(buf) & maxPayload)
		if !isRow(length, buf[headerSize]) || headerSize+length > len(buf) {
			return false
		}
		buf = buf[headerSize+length:]
	}
	return true
}

// findRows walks the packets. Each row has prefix bytes before its values.
func (b *batch) findRows(buf []byte, seq byte, limit, prefix int) {
	w, at, n := peek.Into(buf), 0, 0
	firstLimit := uint8(prefix8Bytes - 1)
	if prefix > 0 {
		firstLimit = 0
	}
	// Each row's start waits on the last one's length, so that chain is kept short: no
	// length here needs more than two bytes, and the rest of the header is only checked.
	room, shortest, starts := min(len(buf), batchBytes+int(w.U32(0)&maxPayload)), max(prefix, 1), b.starts[:limit]
	peek.Warm(buf[:room])
	for want := uint16(seq) << 8; n < len(starts); n, want = n+1, want+1<<8 {
		length := int(peek.Load[uint16](w, at))
		end := at + length + headerSize
		if end > room || peek.Load[uint16](w, at+2) != want || length < shortest || w.U8(at+headerSize) > firstLimit {
			break
		}
		starts[n], at = int32(at), end
	}
	b.starts[n] = int32(at)
	copy(b.cursors[:n], starts)
	b.buf, b.w, b.limit, b.n, b.skip = buf, w, at, n, headerSize+prefix
}

func (d *Decoder) decodeBatch(f *frame.Frame, b *batch) bool {
	first := f.Len()
	for i := range d.columns {
		def, c := &d.columns[i], f.Column(i)
		var ok bool
		if d.binary {
			b.selectNulls(i)
			ok = d.binaryColumn(c, def, b)
		} else {
			b.nullBit = 0
			ok = d.denseColumn(c, b) || b.locateText() && d.prefixedColumn(c, def, b)
		}
		if !ok {
			return false
		}
		if b.nullBit != 0 {
			b.markNulls(c, first)
		}
	}
	var stray int32
	ends := b.starts[1:][:b.n]
	for i, cursor := range b.cursors[:len(ends)] {
		stray |= (cursor + int32(b.skip)) ^ ends[i]
	}
	return stray == 0
}

func (d *Decoder) binaryColumn(c *frame.Column, def *Column, b *batch) bool {
	switch {
	case def.Type.binaryWidth() == 0 && b.nullBit == 0 && d.denseColumn(c, b):
		return true
	case def.Type.binaryWidth() == 0:
		return b.locateBinary() && d.prefixedColumn(c, def, b)
	case c.Kind == frame.Bool:
		return false
	case b.nullBit != 0:
		return numberKernels[c.Kind].nullable(c, b)
	}
	return numberKernels[c.Kind].dense(c, b)
}

// selectNulls makes nulls and nullBit describe a column of binary rows.
func (b *batch) selectNulls(column int) {
	bit := column + nullBitOffset
	if column == 0 || bit%8 == 0 {
		w, at, union := b.w, headerSize+1+bit/8, byte(0)
		nulls := b.nulls[:b.n]
		for i, start := range b.starts[:len(nulls)] {
			nulls[i] = w.U8(int(start) + at)
			union |= nulls[i]
		}
		clear(b.nulls[b.n:][:8])
		b.anyNulls = union
	}
	b.nullBit = b.anyNulls & (1 << (bit % 8))
}

// markNulls copies the current column's NULLs to c, whose row first is the batch's first.
func (b *batch) markNulls(c *frame.Column, first int) {
	peek.ClearBits(c.Validity(), first, b.nulls[:b.n], uint(bits.TrailingZeros8(b.nullBit)))
}

// locateBinary finds the current column's values and moves the cursors past them. It does not branch on NULLs.
func (b *batch) locateBinary() bool {
	w, skip, nullBit, limit := b.w, b.skip, b.nullBit, b.limit
	values := b.values[:b.n]
	cursors, ends, nulls := b.cursors[:len(values)], b.starts[1:][:len(values)], b.nulls[:len(values)]
	for i := range values {
		at := int(cursors[i]) + skip
		if at > limit {
			return false
		}
		present := (int(nulls[i]&nullBit) - 1) >> 8
		start, length := at-present, int(w.U8(at))&present
		if length >= prefixNull {
			v := b.longValue(int32(at))
			start, length = int(v.start), int(v.length)
		}
		if start+length > int(ends[i]) {
			return false
		}
		values[i], cursors[i] = span{int32(start), int32(length)}, int32(start+length)
	}
	b.skip = 0
	return true
}

// locateText is locateBinary for text rows, which mark a NULL in its place.
func (b *batch) locateText() bool {
	w, skip := b.w, int32(b.skip)
	values := b.values[:b.n]
	cursors, ends := b.cursors[:len(values)], b.starts[1:][:len(values)]
	for i := range values {
		at := min(cursors[i]+skip, int32(b.limit))
		v := span{at + 1, int32(w.U8(int(at)))}
		if v.length == prefixNull {
			if b.nullBit == 0 {
				clear(b.nulls[:b.n+8])
			}
			v.length, b.nullBit, b.nulls[i] = 0, 1, 1
		} else if v.length > prefixNull {
			v = b.longValue(at)
		}
		if v.start+v.length > ends[i] {
			return false
		}
		values[i], cursors[i] = v, v.start+v.length
	}
	b.skip = 0
	return true
}

// longValue locates a value whose length takes two bytes. A longer one cannot
// lie within a batch, and is given an end that no row has.
func (b *batch) longValue(at int32) span {
	if word := b.w.U32(int(at)); byte(word) == prefix2Bytes {
		return span{at + 3, int32(word >> 8 & 0xffff)}
	}
	return span{at, maxPayload}
}

func (b *batch) isNull(i int) bool { return b.nulls[i]&b.nullBit != 0 }

func (b *batch) bytes(v span) []byte { return b.buf[v.start : v.start+v.length] }
