package tds

import (
	"github.com/millrace/millrace/internal/mssql/tdstype"
	"github.com/millrace/millrace/internal/peek"
)

// Most rows are laid out like the one before. The functions here guess so, which
// is quicker than a scan, and then check the guess a column at a time. They load
// words as those of the scan do.

// The fewest rows for which each way is quicker than a scan.
const (
	minRun   = 12
	minAlike = 24
)

// findRun counts the rows at the start of payload that have the same lengths in
// the same places as the first, and so follow each other at a constant stride.
// It gives up on fewer than minRun.
func (m *Metadata) findRun(payload []byte, most int) (rows, stride int) {
	if len(payload) < minRun*(len(m.codecs)+1) || Token(payload[0]) != m.row {
		return 0, 0
	}
	stride = 1
	for i := range m.codecs {
		if c := &m.codecs[i]; c.Layout == tdstype.LayoutFixed {
			stride += c.Size
		} else if stride < len(payload) {
			stride += 1 + int(payload[stride])
		} else {
			return 0, 0
		}
	}
	rows = min(len(payload)/stride, most, batchCells)
	// The token and the lengths are compared a word at a time, through a mask.
	word, mask, at := 0, uint64(0xFF), 1
	for i := 0; i < len(m.codecs) && rows >= minRun; i++ {
		if c := &m.codecs[i]; c.Layout == tdstype.LayoutFixed {
			at += c.Size
			continue
		}
		if at-word >= 8 {
			rows = countAlike(payload[word:], mask, rows, stride)
			word, mask = at, 0
		}
		mask |= 0xFF << (8 * (at - word))
		at += 1 + int(payload[at])
	}
	if rows < minRun {
		return 0, 0
	}
	if rows = countAlike(payload[word:], mask, rows, stride); rows < minRun {
		return 0, 0
	}
	return rows, stride
}

// countAlike counts how many of n words, stride bytes apart, agree with the
// first in the bits of mask before one does not.
func countAlike(buf []byte, mask uint64, n, stride int) int {
	w := peek.Into(buf)
	first, i, at := w.U64(0), 0, 0
	for ; i+4 <= n; i, at = i+4, at+4*stride {
		differ := (w.U64(at) ^ first) | (w.U64(at+stride) ^ first) | (w.U64(at+2*stride) ^ first) | (w.U64(at+3*stride) ^ first)
		if differ&mask != 0 {
			break
		}
	}
	for ; i < n && (w.U64(at)^first)&mask == 0; i++ {
		at += stride
	}
	return i
}

// A hop leads from the end of one value of varying length to the start of the next.
type hop struct {
	skip uint32 // the values in between, and the next one's length
	slot uint32 // of the next one's first cell
}

// scanAlike is scan for rows that differ from the first only in the lengths of
// their varchar, nvarchar and varbinary, and have no bitmap. It needs a further
// column of cells, and gives up on fewer than minAlike rows.
func (m *Metadata) scanAlike(payload []byte, cells []cell, height int) (rows, size int) {
	if m.long || height < minAlike || len(payload) == 0 || Token(payload[0]) != m.row {
		return 0, 0
	}
	end, state := m.scanRow(payload, 1, nil, cells, height)
	if state != rowFound || end*minAlike > 2*len(payload) {
		return 0, 0
	}
	hops, after := make([]hop, 0, batchCells/minAlike), uint32(1)
	for i := range m.steps {
		if first := cells[i*height]; first.Start == 0 {
			return 0, 0
		} else if m.steps[i].varies() {
			hops, after = append(hops, hop{first.Start - after, uint32(i * height)}), first.Start+first.Len
		}
	}
	starts := cells[len(m.steps)*height:][:height]
	found, size := hopRows(payload, m.row, hops, uint32(end)-after, cells, starts)
	rows = found
	base := starts
	for i := 0; i < len(m.steps) && rows >= minAlike; i++ {
		if column := cells[i*height:][:rows]; m.steps[i].varies() {
			base = column
		} else {
			rows = followBase(column, base, peek.Into(payload), m.steps[i])
		}
	}
	if rows < minAlike {
		return 0, 0
	} else if rows < found {
		size = int(starts[rows].Start) - 1
	}
	return rows, size
}

func (s step) varies() bool { return s.prefix == 2 && s.size == 0 }

// hopRows finds rows by their values of varying length alone, taking the rest on
// trust: tail is how much of it follows the last of those. It gives each row an
// empty cell in starts, just after its token.
func hopRows(payload []byte, token Token, hops []hop, tail uint32, cells, starts []cell) (rows, size int) {
	w, limit, start := peek.Into(payload), uint32(len(payload)), uint32(0)
	for ; rows < len(starts) && start < limit && Token(w.U8(int(start))) == token; rows++ {
		at := start + 1
		starts[rows] = cell{Start: at}
		for _, h := range hops {
			if at += h.skip; at > limit {
				return rows, int(start)
			}
			length := uint32(uint16(w.U32(int(at) - 2)))
			if length == tdstype.NullShort {
				return rows, int(start)
			}
			cells[int(h.slot)+rows] = cell{Start: at, Len: length}
			at += length
		}
		if at += tail; at > limit {
			break
		}
		start = at
	}
	return rows, int(start)
}

// followBase fills column, whose first cell is known, with cells as long as that
// one and as far from the end of the cell in base. It returns how many rows have
// that length there.
func followBase(column, base []cell, w peek.Window, s step) int {
	base = base[:len(column)]
	size, distance := column[0].Len, column[0].Start-base[0].Start-base[0].Len
	want, prefix := size&s.mask, int(s.prefix)
	for i, b := range base {
		start := b.Start + b.Len + distance
		if w.U32(int(start)-prefix)&s.mask != want {
			return i
		}
		column[i] = cell{Start: start, Len: size}
	}
	return len(column)
}
