package csv

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/millrace/millrace/format/internal/cells"
)

// This file is the fast path for regular records: those on one line, with the file's
// width and no escapes. It finds all the separators of some text first, so that no field's
// search waits for the end of the one before. Any other record is left to scan and add.

const (
	blockBytes = 64
	indexBytes = 16 << 10
)

// An index is the positions of the delimiters and control characters in the unread text up to end.
type index struct {
	marks  []int32
	end    int
	memory []int32

	ignored []cells.Cell   // takes the columns that are not read
	targets [][]cells.Cell // by position

	// After irregular records, so many more are left to the plain path.
	pause, lastPause int
}

// addRegular adds the regular records that come next, and reports whether there were any.
func (s *source) addRegular(b *cells.Batch) bool {
	in, x := s.in, &s.index
	if x.pause > 0 {
		x.pause--
		return false
	}
	if s.backslash || s.spaced || len(s.unnamed) > 0 || s.checked-in.At < blockBytes {
		return false
	}
	for len(x.marks) > 0 && int(x.marks[0]) < in.At {
		x.marks = x.marks[1:]
	}
	if len(x.marks) < 2*s.width+1 && x.end+blockBytes <= s.checked {
		x.find(in.Data[:s.checked], in.At, max(indexBytes, 4*blockBytes*s.width), s.delimiter)
	}
	first, most := len(b.Lines), min(b.Room(), len(x.marks)/s.width)
	x.aim(b, s.positions, s.width, most)
	n := s.cutRecords(most)
	for i := range s.positions {
		b.Columns[i] = b.Columns[i][:first+n]
		if s.markers != nil {
			s.clearMarkers(b.Columns[i][first:])
		}
	}
	for range n {
		b.Lines, in.Line = append(b.Lines, in.Line), in.Line+1
	}
	if n > 0 {
		x.lastPause = 0
	} else {
		x.pause, x.lastPause = x.lastPause, min(2*x.lastPause+1, 64)
	}
	return n > 0
}

// marksIn returns a bit for each of eight bytes that is the delimiter, or no more than a carriage return.
func marksIn(eight []byte, delimiters uint64) uint64 {
	const low7 = 0x7f * lowBits
	w := binary.LittleEndian.Uint64(eight)
	others := ((w&low7^delimiters)+low7)&(w&low7+(0x7f-'\r')*lowBits) | w
	return (^others & highBits) * 0x0002040810204081 >> 56
}

// find indexes the whole blocks within size bytes from a position on.
func (x *index) find(data []byte, at, size int, delimiter byte) {
	end := min(at+size, len(data))
	x.memory = slices.Grow(x.memory[:0], end-at+blockBytes)
	marks, n, d := x.memory[:cap(x.memory)], 0, uint64(delimiter)*lowBits
	for ; at+blockBytes <= end; at += blockBytes {
		b := (*[blockBytes]byte)(data[at : at+blockBytes])
		found := marksIn(b[:], d) | marksIn(b[8:], d)<<8 | marksIn(b[16:], d)<<16 | marksIn(b[24:], d)<<24 |
			marksIn(b[32:], d)<<32 | marksIn(b[40:], d)<<40 | marksIn(b[48:], d)<<48 | marksIn(b[56:], d)<<56
		// Four at a time, and perhaps too many, which spares most of the mispredicted branches.
		for to, last := n, n+bits.OnesCount64(found); ; to += 4 {
			four := (*[4]int32)(marks[to : to+4])
			four[0], found = int32(at+bits.TrailingZeros64(found)), found&(found-1)
			four[1], found = int32(at+bits.TrailingZeros64(found)), found&(found-1)
			four[2], found = int32(at+bits.TrailingZeros64(found)), found&(found-1)
			four[3], found = int32(at+bits.TrailingZeros64(found)), found&(found-1)
			if n = last; found == 0 {
				break
			}
		}
	}
	x.marks, x.end = marks[:n], at
}

// aim gives each position of a record room for some rows.
func (x *index) aim(b *cells.Batch, positions []int, width, rows int) {
	x.ignored, x.targets = slices.Grow(x.ignored[:0], rows)[:rows], x.targets[:0]
	for range width {
		x.targets = append(x.targets, x.ignored)
	}
	for i, position := range positions {
		b.Columns[i] = slices.Grow(b.Columns[i], rows)
		x.targets[position] = b.Columns[i][len(b.Lines):][:rows]
	}
}

// cutRecords moves past some regular records, and returns how many.
func (s *source) cutRecords(most int) int {
	data, x := s.in.Data, &s.index
	last := x.targets[len(x.targets)-1]
	for row := range most {
		at, marks := s.in.At, x.marks
		if len(marks) < len(x.targets) {
			return row
		}
		// A row that starts with nothing may be blank.
		if lead := data[at]; lead <= ' ' || lead == s.delimiter || lead == '"' && (data[at+1] <= ' ' || data[at+1] == '"') {
			return row
		}
		if at, marks = s.cutFields(data, at, marks, row); at < 0 || data[at] != '\n' && data[at] != '\r' {
			return row
		}
		if data[at] == '\r' {
			if len(marks) == 0 || data[at+1] != '\n' {
				return row
			}
			at, marks = at+1, marks[1:]
		}
		if s.names != nil && string(data[last[row].Start:last[row].End]) == s.names[len(s.names)-1] {
			return row // the header may be repeated
		}
		s.in.At, x.marks = at+1, marks
	}
	return most
}

// cutFields stores a record's cells, and returns where the last ends and the marks after that; or else -1.
func (s *source) cutFields(data []byte, at int, marks []int32, row int) (end int, _ []int32) {
	for targets := s.index.targets; len(marks) >= len(targets); {
		n := cutBare(targets, row, data, at, marks, s.delimiter)
		if n > 0 {
			at, targets, marks = int(marks[n-1])+1, targets[n:], marks[n:]
		}
		if len(targets) == 0 {
			return at - 1, marks
		}
		if n > 0 && data[at-1] != s.delimiter {
			break
		}
		cell, taken := s.cutQuoted(data, at, marks)
		if taken == 0 {
			break
		}
		targets[0][row], end, targets, marks = cell, int(marks[taken-1]), targets[1:], marks[taken:]
		if at = end + 1; len(targets) == 0 {
			return end, marks
		}
		if data[end] != s.delimiter {
			break
		}
	}
	return -1, nil
}

// cutBare stores cells up to one that starts with a quote, or through one that no delimiter
// ends, and returns how many. It calls nothing, so its variables stay in registers.
func cutBare(targets [][]cells.Cell, row int, data []byte, at int, marks []int32, delimiter byte) int {
	for i, end := range marks[:len(targets)] {
		if data[at] == '"' {
			return i
		}
		targets[i][row], at = cells.Cell{Start: int32(at), End: end, Form: cells.Bare}, int(end)+1
		if data[end] != delimiter {
			return i + 1
		}
	}
	return len(targets)
}

// cutQuoted returns a cell that starts with a quote, and how many marks it takes: none if it is irregular.
func (s *source) cutQuoted(data []byte, at int, marks []int32) (_ cells.Cell, taken int) {
	if s.unquoted {
		return cells.Cell{Start: int32(at), End: marks[0], Form: cells.Bare}, 1
	}
	closing := at + 1 + bytes.IndexByte(data[at+1:], '"')
	for taken < len(marks) && int(marks[taken]) < closing && data[marks[taken]] == s.delimiter {
		taken++
	}
	if closing == at || taken == len(marks) || int(marks[taken]) != closing+1 {
		return cells.Cell{}, 0
	}
	return cells.Cell{Start: int32(at + 1), End: int32(closing), Form: cells.Quoted}, taken + 1
}

func (s *source) clearMarkers(column []cells.Cell) {
	for i, cell := range column {
		if cell.Form == cells.Bare && cells.IsMarker(s.in.Data[cell.Start:cell.End], s.markers) {
			column[i] = cells.Cell{}
		}
	}
}
