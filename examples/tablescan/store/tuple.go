package store

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/millrace/millrace/frame"
)

// A tuple starts with a bit for each column that may be NULL. A slot for each
// column follows: its value, little-endian, or for a string two bytes each of
// position and length. The strings come last.
type layout struct {
	slots []slot
	size  int // of the bits and slots
}

type slot struct {
	codec
	column int // in the table
	offset int
	null   int // which bit, or -1
}

// A codec moves values of one kind between columns and slots.
type codec struct {
	width  int
	value  func(c *frame.Column, row int) any // for packing, which is done once; nil for strings
	unpack func(c *frame.Column, tuples *tuples, offset int)
}

func newLayout(fields []frame.Field, from, to int) (l layout, err error) {
	nullable := 0
	for i := from; i < to; i++ {
		s := slot{codec: codecs[fields[i].Kind], column: i, offset: l.size, null: -1}
		if s.unpack == nil {
			return l, fmt.Errorf("store: column %q is of kind %s, which MySQL does not have", fields[i].Name, fields[i].Kind)
		}
		if !fields[i].NotNull {
			s.null, nullable = nullable, nullable+1
		}
		l.slots, l.size = append(l.slots, s), l.size+s.width
	}
	bitmap := (nullable + 7) / 8
	for i := range l.slots {
		l.slots[i].offset += bitmap
	}
	l.size += bitmap
	return l, nil
}

// pack appends one row of f to data as a tuple.
func (l *layout) pack(data []byte, f *frame.Frame, row int) ([]byte, error) {
	start := len(data)
	data = append(data, make([]byte, l.size)...)
	for _, s := range l.slots {
		switch c, dst := f.Column(s.column), data[start+s.offset:]; {
		case c.IsNull(row) && s.null < 0:
			return nil, fmt.Errorf("store: column %q is NOT NULL, and has a NULL", c.Name)
		case c.IsNull(row):
			data[start+s.null/8] |= 1 << (s.null % 8)
		case s.value != nil:
			if _, err := binary.Encode(dst, binary.LittleEndian, s.value(c, row)); err != nil {
				return nil, err
			}
		case len(data)-start+len(c.Bytes(row)) > math.MaxUint16:
			return nil, fmt.Errorf("store: column %q makes a tuple longer than %d bytes", c.Name, math.MaxUint16)
		default:
			binary.LittleEndian.PutUint32(dst, uint32(len(data)-start)|uint32(len(c.Bytes(row)))<<16)
			data = append(data, c.Bytes(row)...)
		}
	}
	return data, nil
}

// unpack fills empty columns of f. It goes a column at a time, so that a kind is
// looked at once for a page, and each loop is a load and a store.
func (l *layout) unpack(f *frame.Frame, t *tuples) {
	for i := range l.slots {
		s := &l.slots[i]
		c := f.Column(s.column)
		s.unpack(c, t, s.offset)
		if s.null >= 0 {
			unpackNulls(c.Validity(), t, uint(s.null))
		}
	}
}
