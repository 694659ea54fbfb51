package convert

import (
	"encoding/binary"
	"sort"
	"strings"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/slots"
	"github.com/millrace/millrace/internal/text"
)

// slabSize bounds the memory that one short value keeps alive.
const slabSize = 16 << 10

// Slabs makes strings and byte slices that outlive their frame. Many values
// share an allocation, which is never written twice. Slabs start as small as
// the first values and double, so a one-row reply pays for one row.
type Slabs struct {
	strings strings.Builder
	bytes   []byte
	first   int          // the size of the first slabs, if more than their first column needs
	text    frame.Column // the text of a column of another kind
	present frame.Column // the values of a column, without its NULLs
	rows    []int32      // where they were
}

// Reset starts on new slabs, so that no value shares memory with an earlier one.
// The first are sized for all the text in f, which may be nil.
func (s *Slabs) Reset(f *frame.Frame) {
	s.strings.Reset()
	s.bytes, s.first = nil, 0
	for i := 0; f != nil && i < f.Width(); i++ {
		if c := f.Column(i); c.Kind.IsBytes() {
			_, data := c.Buffers()
			s.first += len(data)
		}
	}
	if _, data := s.text.Buffers(); cap(data) > slabSize {
		s.text = frame.Column{}
	}
	if cap(s.rows) > slabSize/4 {
		s.present, s.rows = frame.Column{}, nil
	}
}

// Strings converts any column: to its bytes, or else to its text.
func (s *Slabs) Strings(c *frame.Column, dst slots.Of[string]) (int, error) {
	dst.Limit(c.Len())
	offsets, data := s.buffers(c, false)
	for row := 0; row < c.Len(); {
		b := &s.strings
		if size, full := s.nextSlab(offsets[row:], b.Len(), b.Cap()); full {
			b.Reset()
			b.Grow(size)
		}
		run := offsets[row:][:1+fitting(offsets[row:], b.Cap()-b.Len())]
		at := b.Len()
		b.Write(data[run[0]:run[len(run)-1]])
		cutStrings(b.String()[at:], run, dst.From(row))
		row += len(run) - 1
	}
	return c.Len(), nil
}

// cutStrings is apart so that its loop has the registers to itself.
//
//go:noinline
func cutStrings(all string, offsets []int32, dst slots.Of[string]) {
	base, start := int(offsets[0]), 0
	for i, offset := range offsets[1:] {
		end := int(offset) - base
		dst.Set(i, all[start:end])
		start = end
	}
}

// Bytes is like Strings, but gives a UUID and a MySQL BIT as their bytes, and
// only a NULL as nil.
func (s *Slabs) Bytes(c *frame.Column, dst slots.Of[[]byte]) (int, error) {
	dst.Limit(c.Len())
	offsets, data := s.buffers(c, true)
	for row := 0; row < c.Len(); {
		if size, full := s.nextSlab(offsets[row:], len(s.bytes), cap(s.bytes)); full || s.bytes == nil {
			s.bytes = make([]byte, 0, size)
		}
		run := offsets[row:][:1+fitting(offsets[row:], cap(s.bytes)-len(s.bytes))]
		at := len(s.bytes)
		s.bytes = append(s.bytes, data[run[0]:run[len(run)-1]]...)
		cutBytes(s.bytes[at:], run, dst.From(row))
		row += len(run) - 1
	}
	clearNulls(c, dst, c.Len())
	return c.Len(), nil
}

func cutBytes(all []byte, offsets []int32, dst slots.Of[[]byte]) {
	base, start := offsets[0], int32(0)
	for i, offset := range offsets[1:] {
		end := offset - base
		dst.Set(i, all[start:end:end])
		start = end
	}
}

// nextSlab reports whether the first value needs a new slab, and of what size.
func (s *Slabs) nextSlab(offsets []int32, used, capacity int) (size int, full bool) {
	first, all := int(offsets[1]-offsets[0]), int(offsets[len(offsets)-1]-offsets[0])
	return max(first, min(slabSize, max(all, s.first, 2*min(capacity, slabSize)))), first > capacity-used
}

// fitting returns how many values fit in room.
func fitting(offsets []int32, room int) int {
	n := len(offsets) - 1
	if int(offsets[n]-offsets[0]) <= room {
		return n
	}
	return sort.Search(n, func(i int) bool { return int(offsets[i+1]-offsets[0]) > room })
}

func (s *Slabs) buffers(c *frame.Column, raw bool) (offsets []int32, data []byte) {
	if c.Kind == frame.String || c.Kind == frame.Bytes {
		return c.Buffers()
	}
	s.text.SetField(frame.Field{Type: frame.Type{Kind: frame.Bytes}})
	appendAsBytes(&s.text, c, raw)
	return s.text.Buffers()
}

// Spell replaces dst with the text of each of c's values, and nothing for a NULL.
func Spell(dst, c *frame.Column) {
	dst.SetField(frame.Field{Type: frame.Type{Kind: frame.Bytes}})
	appendAsBytes(dst, c, false)
}

// appendAsBytes appends each value's text, or with raw its bytes where it has
// such a form. NULLs become empty values.
func appendAsBytes(dst, c *frame.Column, raw bool) {
	if (!raw || c.Kind != frame.UUID) && spellQuickly(dst, c) {
		return
	}
	offsets, data := dst.Buffers()
	for i := range c.Len() {
		switch {
		case c.IsNull(i):
		case raw && c.Kind == frame.UUID:
			data = append(data, frame.Values[[16]byte](c)[i][:]...)
		case raw && isBit(c):
			data = appendBit(data, c, i)
		default:
			data = c.AppendText(data, i)
		}
		offsets = append(offsets, int32(len(data)))
	}
	dst.SetBuffers(offsets, data)
}

func isBit(c *frame.Column) bool { return c.Kind == frame.Uint64 && c.SQLType == "BIT" }

// isBitString reports whether a column's text is PostgreSQL's bits, the highest first.
func isBitString(c *frame.Column) bool {
	return c.Kind == frame.String && (c.SQLType == "BIT" || c.SQLType == "VARBIT")
}

// appendBit appends a MySQL BIT as the server sends it.
func appendBit(dst []byte, c *frame.Column, i int) []byte {
	var buf [8]byte
	binary.BigEndian.PutUint64(buf[:], frame.Values[uint64](c)[i])
	width := min(max((c.Precision+7)/8, 1), 8)
	for width < 8 && frame.Values[uint64](c)[i]>>(8*width) != 0 {
		width++
	}
	return append(dst, buf[8-width:]...)
}

// UUIDs converts UUIDs, their text, and any 16 bytes.
func UUIDs(c *frame.Column, dst slots.Of[[16]byte]) (int, error) {
	dst.Limit(c.Len())
	switch c.Kind {
	case frame.UUID:
		dst.Copy(frame.Values[[16]byte](c))
		return c.Len(), nil
	case frame.String:
		return eachText(c, dst, parseUUID)
	case frame.Bytes:
		return eachText(c, dst, func(s []byte) ([16]byte, string) {
			if len(s) == 16 {
				return [16]byte(s), ""
			}
			return parseUUID(s)
		})
	}
	return otherKinds(c, dst, UUIDs)
}

func parseUUID(s []byte) ([16]byte, string) {
	id, ok := text.ParseUUID(s)
	if !ok {
		return id, "is not a UUID"
	}
	return id, ""
}
