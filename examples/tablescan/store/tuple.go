package store

import (
	"encoding/binary"
	"fmt"

	"github.com/millrace/millrace/frame"
)

// A tuple starts with a bit for each column that may be NULL. A slot for each
// column follows: its value, little-endian, or for a string two bytes each of
// position and length. The strings come last.
type layout struct {
	slots    []slot
	nullable []int // the column of each bit
	size     int   // of the bits and slots
}

type slot struct {
	codec
	column  int // in the table
	offset  uint16
	null    int // which bit, or -1
	longest int // of its strings
}

// A codec moves values of one kind between columns and slots.
type codec struct {
	width  int
	value  func(c *frame.Column, row int) any // for packing, which is done once; nil for strings
	unpack func(c *frame.Column, b *block, starts []uint16, s *slot)
}

func newLayout(fields []frame.Field, from, to int) (l layout, err error) {
	for i := from; i < to; i++ {
		s := slot{codec: codecs[fields[i].Kind], column: i, offset: uint16(l.size), null: -1}
		if s.unpack == nil {
			return l, fmt.Errorf("store: column %q is of kind %s, which MySQL does not have", fields[i].Name, fields[i].Kind)
		}
		if !fields[i].NotNull {
			s.null, l.nullable = len(l.nullable), append(l.nullable, i)
		}
		l.slots, l.size = append(l.slots, s), l.size+s.width
	}
	bitmap := (len(l.nullable) + 7) / 8
	for i := range l.slots {
		l.slots[i].offset += uint16(bitmap)
	}
	l.size += bitmap
	return l, nil
}

// pack appends one row of f to data as a tuple.
func (l *layout) pack(data []byte, f *frame.Frame, row int) ([]byte, error) {
	start := len(data)
	data = append(data, make([]byte, l.size)...)
	for i := range l.slots {
		s := &l.slots[i]
		switch c, dst := f.Column(s.column), data[start+int(s.offset):]; {
		case c.IsNull(row) && s.null < 0:
			return nil, fmt.Errorf("store: column %q is NOT NULL, and has a NULL", c.Name)
		case c.IsNull(row):
			data[start+s.null/8] |= 1 << (s.null % 8)
		case s.value != nil:
			if _, err := binary.Encode(dst, binary.LittleEndian, s.value(c, row)); err != nil {
				return nil, err
			}
		default:
			binary.LittleEndian.PutUint32(dst, uint32(len(data)-start)|uint32(len(c.Bytes(row)))<<16)
			data, s.longest = append(data, c.Bytes(row)...), max(s.longest, len(c.Bytes(row)))
		}
	}
	return data, nil
}

// unpack fills empty columns of f. It goes a column at a time, so that a kind is
// looked at once for a page, and each loop is a load and a store.
func (l *layout) unpack(f *frame.Frame, b *block, starts []uint16) {
	for i := range l.slots {
		s := &l.slots[i]
		s.unpack(f.Column(s.column), b, starts, s)
	}
	for first := 0; first < len(l.nullable); first += 64 {
		unpackNulls(f, b, starts, uint16(first/8), l.nullable[first:min(first+64, len(l.nullable))])
	}
}
