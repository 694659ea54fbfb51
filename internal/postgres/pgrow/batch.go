package pgrow

import (
	"math/bits"
	"sync"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/peek"
)

const (
	// A batch is passed over once per column, so it has to stay in the nearest cache.
	batchRows  = 512
	batchBytes = 16 << 10
	// Fewer rows than this are not worth a pass per column.
	minBatch = 3
	// A shorter run is followed by NULLs often enough for cursors to be faster.
	minStrideRun = 24
	// overRead is how far past the last row the kernels may look.
	overRead = 64

	kindAndCount = 0x00ffff00000000ff // of a row's first eight bytes
	wholeHeader  = 0x00ffffffffffffff
)

// A batch is a run of whole rows, with a cursor in each.
//
// No cursor is past its row's end, nor with skip added past the last row's, after which
// there are overRead bytes of capacity. If the server lies, some cursor does not end
// where its row does, and the batch is thrown away.
type batch struct {
	buf []byte
	w   peek.Window
	n   int

	ends    [batchRows]int32
	cursors [batchRows]int32 // with skip added, where the length of the next value is
	skip    int              // the size of the fixed-width values passed in all rows

	nulls [batchRows + 8]byte // 1 for each NULL of the current column, if its kernel says so
}

var batches = sync.Pool{New: func() any { return new(batch) }}

// decodeMany appends some rows by a fast path, or none.
func (d *Decoder) decodeMany(f *frame.Frame, buf []byte) (consumed int) {
	buf = buf[:max(0, min(len(buf), cap(buf)-overRead))]
	if len(buf) < minBatch*rowHeader || cap(buf)-len(buf) < overRead {
		return 0
	}
	before := f.Len()
	if n := d.strideRun(buf); n >= minStrideRun {
		if d.decodeStride(f, buf, n) {
			return n * d.stride
		}
		f.Truncate(before)
		return 0
	}
	b := batches.Get().(*batch)
	if b.findRows(buf, d.header&kindAndCount); b.n >= minBatch && d.decodeBatch(f, b) {
		consumed = int(b.ends[b.n-1])
	} else {
		f.Truncate(before)
	}
	b.buf, b.w = nil, peek.Window{}
	batches.Put(b)
	return consumed
}

// strideRun counts the rows at the start of buf that have the size of one without NULLs.
func (d *Decoder) strideRun(buf []byte) int {
	if d.stride == 0 {
		return 0
	}
	w, stride, header := peek.Into(buf), d.stride, d.header
	most := min(len(buf)/stride, max(batchBytes/stride, minStrideRun))
	n, at := 0, 0
	for ; n+4 <= most; n, at = n+4, at+4*stride {
		if ((w.U64(at)^header)|(w.U64(at+stride)^header)|(w.U64(at+2*stride)^header)|(w.U64(at+3*stride)^header))&wholeHeader != 0 {
			break
		}
	}
	for ; n < most && w.U64(at)&wholeHeader == header; at += stride {
		n++
	}
	return n
}

func (d *Decoder) decodeStride(f *frame.Frame, buf []byte, n int) bool {
	at := rowHeader
	for i := range d.kernels {
		k := &d.kernels[i]
		if !k.strided(f.Column(i), peek.Into(buf), at, d.stride, n) {
			return false
		}
		at += lengthSize + k.width
	}
	return true
}

// findRows walks the messages.
func (b *batch) findRows(buf []byte, want uint64) {
	const shortest, longest = rowHeader, 4 * batchBytes
	w, at, n := peek.Into(buf), 0, 0
	peek.Warm(buf[:min(len(buf), batchBytes)])
	for room := min(len(buf), longest); n < batchRows && (at < batchBytes || n < minBatch); n++ {
		size := uint64(lengthAt(w, at+1)) + 1
		if w.U64(at)&kindAndCount != want || size < shortest || size > uint64(room-at) {
			break
		}
		b.cursors[n] = int32(at)
		at += int(size)
		b.ends[n] = int32(at)
	}
	b.buf, b.w, b.n, b.skip = buf, w, n, rowHeader
}

func (d *Decoder) decodeBatch(f *frame.Frame, b *batch) bool {
	for i := range d.kernels {
		if !d.kernels[i].cursored(f.Column(i), b) {
			return false
		}
	}
	var stray int32
	for i, cursor := range b.cursors[:b.n] {
		stray |= (cursor + int32(b.skip)) ^ b.ends[i]
	}
	return stray == 0
}

func lengthAt(w peek.Window, at int) uint32 { return bits.ReverseBytes32(w.U32(at)) }

// hasRoom reports whether every cursor can pass so many more bytes.
func (b *batch) hasRoom(size int) bool {
	return int(b.cursors[b.n-1])+b.skip+size <= int(b.ends[b.n-1])
}

// next returns the value at a row's cursor, and moves that past it. The caller clears skip once all have moved.
func (b *batch) next(row int) (value []byte, isNull, ok bool) {
	at := int(b.cursors[row]) + b.skip + lengthSize
	length := lengthAt(b.w, at-lengthSize)
	if isNull = length == nullLength; isNull {
		length = 0
	}
	if int64(at)+int64(length) > int64(b.ends[row]) {
		return nil, false, false
	}
	end := at + int(length)
	b.cursors[row] = int32(end)
	return b.buf[at:end], isNull, true
}

// readOne gives a row's value to the plain path.
func (b *batch) readOne(c *frame.Column, row int, read reader) bool {
	value, isNull, ok := b.next(row)
	if isNull {
		c.AppendNull()
		return true
	}
	return ok && read(c, value)
}

// markNulls copies nulls to c, whose row first is the batch's first.
func (b *batch) markNulls(c *frame.Column, first int) {
	clear(b.nulls[b.n:][:8])
	peek.ClearBits(c.Validity(), first, b.nulls[:b.n], 0)
}
