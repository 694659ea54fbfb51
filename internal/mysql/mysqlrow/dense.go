package mysqlrow

import (
	"slices"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/calendar"
	"github.com/millrace/millrace/internal/peek"
	"github.com/millrace/millrace/internal/text"
)

// The usual length-prefixed column has no NULL and no value of over 250 bytes. The kernels
// here locate and convert such a column in one pass. One that gives up has moved no cursor.

func (d *Decoder) denseColumn(c *frame.Column, b *batch) (ok bool) {
	first := c.Len()
	switch kind := c.Kind; {
	case kind.IsBytes():
		return denseBytes(c, b)
	case kind == frame.Decimal64 && c.Scale > 0 && c.Scale < 8:
		ok = denseDecimals(frame.Extend[int64](c, b.n), b, c.Scale)
	case kind == frame.Date && d.binary:
		ok = denseDates(frame.Extend[int32](c, b.n), b)
	}
	if !ok {
		c.Truncate(first)
	}
	return ok
}

// advance makes the cursors that a kernel has written the current ones.
func (b *batch) advance() { b.cursors, b.moved, b.skip = b.moved, b.cursors, 0 }

// denseBytes copies a fixed size of each value, which spares the branches that lengths
// would mispredict. It takes the next size at the first value that is too long.
func denseBytes(c *frame.Column, b *batch) bool {
	offsets, data := c.Buffers()
	offsets = slices.Grow(offsets, b.n)[:len(offsets)+b.n]
	ends := offsets[len(offsets)-b.n:]
	row, size := copyShort[[16]byte](data, len(data), ends, b, 0)
	row, size = copyShort[[48]byte](data, size, ends, b, row)
	if row, size = copyShort[[64]byte](data, size, ends, b, row); row < b.n {
		return false
	}
	c.SetBuffers(offsets, data[:size])
	b.advance()
	return true
}

// copyShort also stops near the end of data's capacity. Only with the largest Size does it take longer values.
func copyShort[Size [16]byte | [48]byte | [64]byte](data []byte, at int, ends []int32, b *batch, row int) (next, size int) {
	var block Size
	longest := len(block)
	if longest == 64 {
		longest = prefixNull - 1
	}
	from, to, lastTo, limit := b.w, peek.Into(data), cap(data)-spareRoom, b.limit
	cursors, moved, skip := b.cursors, b.moved, b.skip
	for ends = ends[:min(len(ends), batchRows)]; uint(row) < uint(len(ends)); row++ {
		start := int(cursors[row]) + skip
		if start > limit || at > lastTo {
			break
		}
		length := int(from.U8(start))
		end := start + 1 + length
		if length > longest || len(block) > 48 && end > limit {
			break
		}
		to.Copy16(at, from, start+1)
		if len(block) > 16 {
			to.Copy32(at+16, from, start+17)
		}
		if len(block) > 48 {
			to.Copy16(at+48, from, start+49)
			for done := 64; done < length; done += 32 {
				to.Copy32(at+done, from, start+1+done)
			}
		}
		at += length
		ends[row], moved[row] = int32(at), int32(end)
	}
	return row, at
}

func denseDates(dst []int32, b *batch) bool {
	const size = 4
	w, skip, limit := b.w, b.skip, b.limit
	for i, cursor := range b.cursors[:len(dst)] {
		at := int(cursor) + skip
		if at > limit {
			return false
		}
		word := w.U64(at)
		days, found := calendar.LookUp(int(uint16(word>>8)), int(uint8(word>>24)), int(uint8(word>>32)))
		if !found || uint8(word) != size {
			return false
		}
		dst[i] = days
	}
	b.skip += 1 + size
	return true
}

func denseDecimals(dst []int64, b *batch, scale int) bool {
	for row := 0; ; row++ {
		if row = shortDecimals(dst, b, row, scale); row == len(dst) {
			b.advance()
			return true
		}
		at := min(int(b.cursors[row])+b.skip, b.limit)
		v := span{int32(at + 1), int32(b.w.U8(at))}
		var ok bool
		if dst[row], ok = decimalAt(b.w, v, scale); !ok {
			return false
		}
		b.moved[row] = v.start + v.length
	}
}

// shortDecimals reads decimals of up to eight digits and no sign, each as one word, and returns the row of the first other.
func shortDecimals(dst []int64, b *batch, row, scale int) int {
	w, skip, limit, cursors, moved := b.w, b.skip, b.limit, b.cursors, b.moved
	// With its last character in the top byte, every value has its point in one place.
	point, places := uint64(0xff)<<(8*(7-scale)&63), ^uint64(0)<<(8*(8-scale)&63)
	for dst = dst[:min(len(dst), batchRows)]; uint(row) < uint(len(dst)); row++ {
		at := int(cursors[row]) + skip
		if at > limit {
			break
		}
		length := int(w.U8(at))
		if length > 9 || length < scale+2 {
			break
		}
		last := w.U64(at+length-7) ^ asciiZeros // a packet's header and a length make up the bytes that a short value lacks
		digits := (w.U64(at+1)^asciiZeros)<<(uint(72-8*length)&63)&^places | last&places
		if text.NotDigits(digits) || (last^('.'^'0')*0x0101010101010101)&point != 0 {
			break
		}
		dst[row], moved[row] = int64(text.JoinDigits(digits)), int32(at+1+length)
	}
	return row
}
