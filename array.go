package millrace

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"reflect"
	"sync"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/driverkit"
	"github.com/millrace/millrace/internal/slots"
	"github.com/millrace/millrace/internal/text"
)

// An arrayHolder holds slices, which a column has as PostgreSQL's text of an array.
// The elements of all rows pass through one column, and share one allocation.
type arrayHolder struct {
	path    slots.Path
	slice   reflect.Type
	element *member
	nested  bool // the elements are slices too
	spares  sync.Pool
}

// arraySpare is the memory that a call works in.
type arraySpare struct {
	elements, value frame.Column
	ends            []int // of each row's elements
	reader          text.ArrayReader
	scratch         []byte
}

// newArrayHolder returns nil for a slice whose elements cannot be held.
func newArrayHolder(t reflect.Type, p place) holder {
	depth := 0
	for inner := t; inner.Kind() == reflect.Slice || inner.Kind() == reflect.Pointer; inner = inner.Elem() {
		if depth++; depth > text.MostDimensions+2 { // a type may be its own element
			return nil
		}
	}
	element := newMember(t.Elem(), t.Elem(), nil, "", t.Elem().String())
	if p.nulls != nullRefused || element.holder == nil && !element.scanner && !element.valuer {
		return nil
	}
	_, nested := element.holder.(*arrayHolder)
	return &arrayHolder{path: p.value, slice: t, element: element, nested: nested, spares: sync.Pool{New: func() any { return new(arraySpare) }}}
}

func (*arrayHolder) field() frame.Field {
	return frame.Field{Type: frame.Type{Kind: frame.String, SQLType: driverkit.ArrayText}}
}

var (
	errNotArray   = errors.New("the value is no array; read it as a string, or give the field a Scan method")
	errDimensions = errors.New("the array has another number of dimensions than the slice")
)

func (h *arrayHolder) fill(rows slots.Rows, c *frame.Column, slabs *convert.Slabs) (int, error) {
	s := h.spares.Get().(*arraySpare)
	defer h.spares.Put(s)
	err := h.split(s, c)
	all := reflect.MakeSlice(h.slice, s.elements.Len(), s.elements.Len())
	filled, misfit := h.fillElements(all, &s.elements, slabs)
	from := 0
	for row, to := range s.ends {
		if misfit != nil && to > filled {
			return row, fmt.Errorf("element %d: %w", filled-from+1, misfit)
		}
		if c.IsNull(row) {
			rows.Value(h.path, h.slice, row).SetZero()
		} else {
			rows.SetSlice(h.path, row, all, from, to)
		}
		from = to
	}
	return len(s.ends), err
}

// split stops at the first row that is no such array.
func (h *arrayHolder) split(s *arraySpare, c *frame.Column) (err error) {
	t, isHex := frame.Type{Kind: frame.String}, c.SQLType == "_BYTEA" && !h.nested
	switch {
	case h.nested:
		t.SQLType = c.SQLType
	case isHex:
		t.Kind = frame.Bytes
	case c.SQLType == "_JSON" || c.SQLType == "_JSONB" || c.SQLType == "_BIT" || c.SQLType == "_VARBIT":
		t.SQLType = c.SQLType[1:]
	}
	s.reader.Delimiter = convert.Delimiter(c.Type)
	s.elements.SetField(frame.Field{Type: t})
	s.ends = s.ends[:0]
	add := func(e text.Element) {
		switch {
		case e.IsArray != h.nested:
			err = errDimensions
		case e.IsNull:
			s.elements.AppendNull()
		case isHex:
			var notHex error
			if s.scratch, notHex = hex.AppendDecode(s.scratch[:0], bytes.TrimPrefix(e.Text, []byte(`\x`))); notHex != nil {
				err = errors.New("the array's bytes are not in hexadecimal; leave bytea_output at hex")
			}
			s.elements.AppendBytes(s.scratch)
		default:
			s.elements.AppendBytes(e.Text)
		}
	}
	for row := range c.Len() {
		if !c.IsNull(row) && (c.Kind != frame.String || c.IsJSON() || !s.reader.Each(c.Bytes(row), add)) {
			return errNotArray
		} else if err != nil {
			return err
		}
		s.ends = append(s.ends, s.elements.Len())
	}
	return nil
}

func (h *arrayHolder) fillElements(all reflect.Value, elements *frame.Column, slabs *convert.Slabs) (int, error) {
	if !h.element.scanner {
		if h.element.holder == nil {
			return 0, fmt.Errorf("%s has no Scan method", h.element.label)
		}
		return h.element.holder.fill(slots.RowsIn(all), elements, slabs)
	}
	boxer := convert.Boxer{Style: convert.Style{ServerText: true}}
	for i := range elements.Len() {
		if err := scanInto(all.Index(i), &boxer, elements, i); err != nil {
			return i, err
		}
	}
	return elements.Len(), nil
}

func (h *arrayHolder) gather(c *frame.Column, rows slots.Rows, n int) (int, error) {
	s := h.spares.Get().(*arraySpare)
	defer h.spares.Put(s)
	for row := range n {
		slice := rows.Value(h.path, h.slice, row)
		if slice.IsNil() {
			c.AppendNull()
			continue
		}
		if at, err := h.gatherElements(s, slice); err != nil {
			return row, fmt.Errorf("element %d: %w", at+1, err)
		}
		offsets, data := c.Buffers()
		data = append(data, '{')
		for i := range s.elements.Len() {
			if i > 0 {
				data = append(data, ',')
			}
			data = h.appendElement(data, s, i)
		}
		data = append(data, '}')
		c.SetBuffers(append(offsets, int32(len(data))), data)
	}
	return n, nil
}

func (h *arrayHolder) gatherElements(s *arraySpare, slice reflect.Value) (int, error) {
	if !h.element.valuer {
		if h.element.holder == nil {
			return 0, fmt.Errorf("%s has no Value method", h.element.label)
		}
		s.elements.SetField(h.element.holder.field())
		return h.element.holder.gather(&s.elements, slots.RowsIn(slice), slice.Len())
	}
	s.elements.SetField(frame.Field{Type: frame.Type{Kind: frame.Variant}})
	for i := range slice.Len() {
		if err := appendValuer(&s.elements, &s.value, slice.Index(i)); err != nil {
			return i, err
		}
	}
	return slice.Len(), nil
}

func (h *arrayHolder) appendElement(dst []byte, s *arraySpare, i int) []byte {
	c := &s.elements
	if c.Kind == frame.Variant {
		c.Variant(&s.value, i)
		c, i = &s.value, 0
	}
	switch {
	case c.IsNull(i):
		return append(dst, "NULL"...)
	case h.nested:
		return append(dst, c.Bytes(i)...)
	case c.Kind == frame.Bytes:
		return append(hex.AppendEncode(append(dst, `"\\x`...), c.Bytes(i)), '"')
	}
	s.scratch = c.AppendText(s.scratch[:0], i)
	return text.AppendElement(dst, s.scratch)
}
