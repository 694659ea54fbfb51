package tds

import (
	"math"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mssql/tdstype"
	"github.com/millrace/millrace/internal/netio"
)

// This file reads a row value by value, waiting for bytes as it goes. Text and
// binary go from the read buffer to the frame piece by piece. A nil frame or
// column means that the values are passed over.

func (r *Reader) readRow(m *Metadata, f *frame.Frame) {
	nulls := r.scratch.bitmap[:0]
	if token := Token(r.uint8()); token == TokenNBCRow && m.row == TokenRow {
		nulls = append(nulls, r.take((len(m.codecs)+7)/8)...)
	} else if token != m.row {
		r.failf("token 0x%02X stands where a row is due", byte(token))
	}
	r.scratch.bitmap, r.scratch.rowSize = nulls, 0
	whole := 0
	if f != nil {
		whole = f.Len()
	}
	for i := 0; i < len(m.codecs) && r.err == nil; i++ {
		var dst *frame.Column
		if f != nil {
			dst = f.Column(i)
		}
		if len(nulls) > 0 && nulls[i/8]>>(i%8)&1 != 0 {
			appendNull(dst)
		} else if err := r.readValue(&m.codecs[i], dst); err != nil {
			r.failRow(m, f, whole, i, err)
		}
	}
}

func appendNull(dst *frame.Column) {
	if dst != nil {
		dst.AppendNull()
	}
}

func (r *Reader) readValue(c *tdstype.Codec, dst *frame.Column) error {
	size, null := r.readLength(c)
	switch {
	case r.err != nil:
	case null:
		appendNull(dst)
	case c.Layout == tdstype.LayoutChunks:
		r.readChunks(c, dst, size)
	case !r.admit(size, size):
	case dst == nil:
		r.discard(int(size))
	case c.InPieces():
		text := r.beginText(c, dst)
		r.readText(&text, int(size), int(size))
		r.endText(&text, dst)
	case size == 0: // whose cell would pass for a NULL's
		r.failf("a value of a type that has no empty one is empty")
	case r.need(int(size)):
		buf := r.buf[r.pos : r.pos+int(size)+netio.Slack]
		r.pos += int(size)
		cells := r.cells(1)
		cells[0] = cell{Len: uint32(size)}
		r.err = c.Decode(dst, buf, cells, &r.scratch.base)
	}
	return r.err
}

// readLength reads what comes before a value.
func (r *Reader) readLength(c *tdstype.Codec) (size uint64, null bool) {
	switch c.Layout {
	case tdstype.LayoutFixed:
		return uint64(c.Size), c.Size == 0
	case tdstype.LayoutByte:
		size = uint64(r.uint8())
		return size, size == 0
	case tdstype.LayoutShort:
		size = uint64(r.uint16())
		return size, size == tdstype.NullShort
	case tdstype.LayoutVariant:
		size = uint64(r.length(math.MaxUint16, "a sql_variant"))
		return size, size == 0
	case tdstype.LayoutChunks:
		size = r.uint64()
		return size, size == tdstype.NullChunks
	case tdstype.LayoutPointer:
		pointer := int(r.uint8())
		if pointer == 0 {
			return 0, true
		}
		r.discard(pointer + tdstype.TimestampSize)
	}
	size = uint64(r.uint32())
	return size, size == tdstype.NullLong
}

// admit checks the limits for a value that reaches total bytes by growing by more.
func (r *Reader) admit(total, more uint64) bool {
	if limit := r.Limits.valueSize(); total > uint64(limit) {
		_ = r.fail(pastLimit("a value", limit, "bytes"))
	} else if limit := r.Limits.rowSize(); more > uint64(limit-r.scratch.rowSize) {
		_ = r.fail(pastLimit("a row", limit, "bytes"))
	} else {
		r.scratch.rowSize += int(more)
	}
	return r.err == nil
}

func (r *Reader) readChunks(c *tdstype.Codec, dst *frame.Column, claimed uint64) {
	known := claimed != tdstype.UnknownLength
	if known && !r.admit(claimed, claimed) {
		return
	}
	var text partialText
	if dst != nil {
		text = r.beginText(c, dst)
	}
	total := uint64(0)
	for size := uint64(r.uint32()); size > 0; size = uint64(r.uint32()) {
		expected := math.MaxInt32
		if total += size; known && total > claimed || !known && !r.admit(total, size) {
			break
		} else if known {
			expected = int(claimed - total + size)
		}
		if dst == nil {
			r.discard(int(size))
		} else {
			r.readText(&text, int(size), expected)
		}
	}
	if known && total != claimed {
		r.failf("a value claims %d bytes, and its chunks do not add up to that", claimed)
	}
	if dst != nil {
		r.endText(&text, dst)
	}
}

// A partialText is a value of text or binary being added to the end of a column's data.
type partialText struct {
	values tdstype.Codec
	data   []byte
	start  int   // of the value in data
	taken  int64 // bytes of it on the wire so far
}

func (r *Reader) beginText(c *tdstype.Codec, dst *frame.Column) partialText {
	_, data := dst.Buffers()
	r.scratch.carry = r.scratch.carry[:0]
	return partialText{values: *c, data: data, start: len(data)}
}

// readText reads size bytes of a value that has at most expected bytes to go.
func (r *Reader) readText(t *partialText, size, expected int) {
	for size > 0 && r.err == nil {
		most := size
		if len(r.scratch.carry) > 0 {
			most = 1 // complete the character, and go back to decoding in place
		}
		piece := r.piece(most)
		t.reserve(len(piece), expected)
		size, expected, t.taken = size-len(piece), expected-len(piece), t.taken+int64(len(piece))
		if len(r.scratch.carry) > 0 {
			r.scratch.carry = append(r.scratch.carry, piece...)
			piece = r.scratch.carry
		}
		r.convertText(t, piece, false)
	}
}

// reserve makes room to convert the bytes that have arrived. A large value grows
// fourfold in steps that end at its likely size, so a third of it at most is
// copied again. Memory follows the bytes received: a claim can only lessen it.
func (t *partialText) reserve(arrived, expected int) {
	room := arrived + netio.Slack
	if !t.values.Verbatim() {
		room += 2 * arrived
	}
	if cap(t.data)-len(t.data) >= room {
		return
	}
	least := int64(len(t.data)) + int64(room)
	size := least + t.likely(expected-arrived)
	for size > 8*least {
		size /= 4
	}
	// Many values, or a guess that keeps falling short, must not copy often either.
	size = min(max(size, least+int64(len(t.data)/4)), max(least, math.MaxInt32))
	t.data = append(make([]byte, 0, size), t.data...)
}

// likely returns how long n more bytes will be once converted, if they are like those so far.
func (t *partialText) likely(n int) int64 {
	if t.values.Verbatim() || t.taken == 0 {
		return int64(n)
	}
	converted := int64(n) * int64(len(t.data)-t.start) / t.taken
	return converted + converted/32
}

func (r *Reader) convertText(t *partialText, piece []byte, last bool) {
	data, used, err := t.values.DecodePiece(t.data, piece, last)
	if err != nil {
		_ = r.fail(err)
	}
	t.data, r.scratch.carry = data, append(r.scratch.carry[:0], piece[used:]...)
}

func (r *Reader) endText(t *partialText, dst *frame.Column) {
	if len(r.scratch.carry) > 0 {
		r.convertText(t, r.scratch.carry, true)
	}
	if r.err == nil {
		offsets, _ := dst.Buffers()
		dst.SetBuffers(append(offsets, int32(len(t.data))), t.data)
	}
}
