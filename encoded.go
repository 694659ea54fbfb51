package millrace

import (
	"bytes"
	"encoding/json"
	"reflect"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/slots"
)

// An encodedHolder holds a field whose column has its JSON or its text.
type encodedHolder struct {
	path  slots.Path
	typ   reflect.Type
	nulls nullForm

	sqlType   string
	marshal   func(pointer any) ([]byte, error)
	unmarshal func(text []byte, pointer any) error
}

func newEncodedHolder(t reflect.Type, path slots.Path) *encodedHolder {
	h := &encodedHolder{path: path, typ: t}
	switch kind := t.Kind(); {
	case isNullStruct(t):
		h.nulls = nullAsFlag
	case kind == reflect.Pointer:
		h.nulls = nullAsPointer
	case kind == reflect.Map, kind == reflect.Slice, kind == reflect.Interface:
		h.nulls = nullAsNil
	}
	return h
}

func newJSONHolder(t reflect.Type, path slots.Path) *encodedHolder {
	h := newEncodedHolder(t, path)
	h.sqlType, h.marshal, h.unmarshal = "JSON", json.Marshal, json.Unmarshal
	return h
}

// valueType returns what a pointer or a sql.Null type holds, and any other type itself.
func valueType(t reflect.Type) reflect.Type {
	switch {
	case isNullStruct(t):
		return t.Field(0).Type
	case t.Kind() == reflect.Pointer:
		return t.Elem()
	}
	return t
}

func (h *encodedHolder) field() frame.Field {
	return frame.Field{Type: frame.Type{Kind: frame.String, SQLType: h.sqlType}, NotNull: h.nulls == nullRefused}
}

func (h *encodedHolder) fill(rows slots.Rows, c *frame.Column, _ *convert.Slabs) (int, error) {
	textOf := ownTexts(c)
	return h.each(rows, c, func(value reflect.Value, i int) error {
		text, pointer := textOf(i), value.Addr().Interface()
		err := h.unmarshal(text, pointer)
		if err != nil && c.Kind.HasTicks() { // Go's types of time want RFC 3339
			value.SetZero()
			return h.unmarshal(bytes.ReplaceAll(bytes.Replace(text, []byte(" "), []byte("T"), 1), []byte(" "), nil), pointer)
		}
		return err
	})
}

// ownTexts gives each value's text in memory that is not used again, in case a method keeps it.
func ownTexts(c *frame.Column) func(row int) []byte {
	if !c.Kind.IsBytes() {
		return func(row int) []byte { return c.AppendText(nil, row) }
	}
	offsets, data := c.Buffers()
	data = bytes.Clone(data)
	return func(row int) []byte { return data[offsets[row]:offsets[row+1]:offsets[row+1]] }
}

// each has set fill the value of each row that is not NULL. It starts from zero, so
// that no row shares a map or a slice with an earlier one.
func (h *encodedHolder) each(rows slots.Rows, c *frame.Column, set func(value reflect.Value, row int) error) (int, error) {
	for i := range c.Len() {
		value := rows.Value(h.path, h.typ, i)
		value.SetZero()
		switch {
		case c.IsNull(i) && h.nulls == nullRefused:
			return i, errNull
		case c.IsNull(i):
			continue
		case h.nulls == nullAsPointer:
			value.Set(reflect.New(h.typ.Elem()))
			value = value.Elem()
		case h.nulls == nullAsFlag:
			value.Field(1).SetBool(true)
			value = value.Field(0)
		}
		if err := set(value, i); err != nil {
			return i, err
		}
	}
	return c.Len(), nil
}

func (h *encodedHolder) gather(c *frame.Column, rows slots.Rows, n int) (int, error) {
	for i := range n {
		value, present := rows.Value(h.path, h.typ, i), true
		switch h.nulls {
		case nullAsNil:
			present = !value.IsNil()
		case nullAsPointer:
			value, present = value.Elem(), !value.IsNil()
		case nullAsFlag:
			value, present = value.Field(0), value.Field(1).Bool()
		}
		if !present {
			c.AppendNull()
			continue
		}
		text, err := h.marshal(value.Addr().Interface())
		if err != nil {
			return i, err
		}
		c.AppendBytes(text)
	}
	return n, nil
}
