package tds

import (
	"github.com/millrace/millrace/internal/mssql/tdstype"
	"github.com/millrace/millrace/internal/peek"
)

// The functions here look for rows in a payload that has netio.Slack bytes of
// capacity after it. They load words unchecked, at positions up to its length.

// A rowState is what a scan finds at some place in the payload.
type rowState uint8

const (
	rowFound   rowState = iota
	rowNone             // another token
	rowPartial          // a row, or nothing, that runs to the end of the payload
	rowChunked          // a whole row with a value that is not in one piece
)

// A step is what a scan needs to know of a column. Where a value nearly always
// has one size, the scan tests for it: the processor then runs ahead on that
// guess, where adding the length to the position would wait for its load.
type step struct {
	mask   uint32 // picks the length out of a word
	usual  uint32 // the length that means size, or one that no value has
	prefix uint32 // bytes of the length
	size   uint32
}

func stepOf(c *tdstype.Codec) step {
	const never = 1 << 16
	switch size := uint32(c.Size); {
	case c.Layout == tdstype.LayoutFixed:
		return step{size: size}
	case c.Layout == tdstype.LayoutByte && c.Varies():
		return step{mask: 0xFF, usual: never, prefix: 1}
	case c.Layout == tdstype.LayoutByte:
		return step{0xFF, size, 1, size}
	case c.Layout != tdstype.LayoutShort:
		return step{usual: never} // a long layout
	case !c.Varies():
		return step{0xFFFF, size, 2, size}
	}
	return step{mask: 0xFFFF, usual: never, prefix: 2}
}

// scan finds up to height rows at the start of payload, and puts the value of
// each column and row in cells[column*height+row]. It says what stopped it.
func (m *Metadata) scan(payload []byte, cells []cell, height int) (rows, size int, next rowState) {
	for ; rows < height; rows++ {
		if !m.long {
			if rows, size = m.scanPlain(payload, size, cells, rows, height); rows == height {
				break
			}
		}
		if size == len(payload) {
			return rows, size, rowPartial
		}
		at, nulls := size+1, []byte(nil)
		if token := Token(payload[size]); token == TokenNBCRow && m.row == TokenRow {
			if at += (len(m.codecs) + 7) / 8; at > len(payload) {
				return rows, size, rowPartial
			}
			nulls = payload[size+1 : at]
		} else if token != m.row {
			return rows, size, rowNone
		}
		if at, next = m.scanRow(payload, at, nulls, cells[rows:], height); next != rowFound {
			return rows, size, next
		}
		size = at
	}
	return rows, size, rowFound
}

// scanPlain is scan for as long as rows are whole, have no bitmap, and have no
// column of a long layout. It starts with the given row, at start.
func (m *Metadata) scanPlain(payload []byte, start int, cells []cell, row, height int) (rows, size int) {
	w, limit := peek.Into(payload), uint32(len(payload))
	for ; row < height && start < len(payload) && Token(w.U8(start)) == m.row; row++ {
		end := scanSteps(m.steps, w, uint32(start)+1, limit, cells[row:], height)
		if end > limit {
			break
		}
		start = int(end)
	}
	return row, start
}

// scanSteps is apart from scanPlain so that its loop has the registers to itself.
//
//go:noinline
func scanSteps(steps []step, w peek.Window, at, limit uint32, cells []cell, height int) (end uint32) {
	slot := 0
	for _, s := range steps {
		length := w.U32(int(at)) & s.mask
		at += s.prefix
		switch length {
		case s.usual:
			cells[slot] = cell{Start: at, Len: s.size}
			at += s.size
		case tdstype.NullShort:
			cells[slot] = cell{}
		default:
			cells[slot] = cell{Start: at, Len: length}
			at += length
		}
		if at > limit {
			break
		}
		slot += height
	}
	return at
}

// scanRow finds the values of any row, which start at at.
func (m *Metadata) scanRow(payload []byte, at int, nulls []byte, cells []cell, height int) (end int, state rowState) {
	w := peek.Into(payload)
	for i := range m.steps {
		s, value := &m.steps[i], cell{}
		switch length := w.U32(at) & s.mask; {
		case uint(i)/8 < uint(len(nulls)) && nulls[uint(i)/8]>>(uint(i)%8)&1 != 0:
		case length == s.usual:
			value = cell{Start: uint32(at) + s.prefix, Len: s.size}
			at += int(s.prefix + s.size)
		case length == tdstype.NullShort:
			at += 2
		case s.prefix != 0:
			value = cell{Start: uint32(at) + s.prefix, Len: length}
			at += int(s.prefix + length)
		default:
			var found rowState
			if value, at, found = scanLong(payload, at, m.codecs[i].Layout); found == rowPartial {
				return 0, rowPartial
			}
			state = max(state, found)
		}
		if at > len(payload) {
			return 0, rowPartial
		}
		cells[i*height] = value
	}
	return at, state
}

// scanLong finds a value whose length has 32 bits or more, and where it ends.
func scanLong(payload []byte, at int, l tdstype.Layout) (_ cell, end int, _ rowState) {
	if l == tdstype.LayoutChunks {
		return scanChunks(payload, at)
	}
	if l == tdstype.LayoutPointer && at < len(payload) {
		if payload[at] == 0 {
			return cell{}, at + 1, rowFound
		}
		at += 1 + int(payload[at]) + tdstype.TimestampSize
	}
	if at+4 > len(payload) {
		return cell{}, 0, rowPartial
	}
	size := le.Uint32(payload[at:])
	if at += 4; size == tdstype.NullLong && l != tdstype.LayoutVariant {
		return cell{}, at, rowFound
	}
	if size > uint32(len(payload)-at) {
		return cell{}, 0, rowPartial
	}
	return cell{Start: uint32(at), Len: size}, at + int(size), rowFound
}

func scanChunks(payload []byte, at int) (value cell, end int, _ rowState) {
	if at+8 > len(payload) {
		return cell{}, 0, rowPartial
	}
	total := le.Uint64(payload[at:])
	if at += 8; total == tdstype.NullChunks {
		return cell{}, at, rowFound
	}
	value.Start = uint32(at)
	for chunks := 0; at+4 <= len(payload); chunks++ {
		size := le.Uint32(payload[at:])
		switch at += 4; {
		case size > uint32(len(payload)-at):
			return cell{}, 0, rowPartial
		case size > 0:
			value = cell{Start: uint32(at), Len: size}
			at += int(size)
		case chunks > 1, total != tdstype.UnknownLength && total != uint64(value.Len):
			return cell{}, at, rowChunked // readRow also reports a wrong total
		default:
			return value, at, rowFound
		}
	}
	return cell{}, 0, rowPartial
}
