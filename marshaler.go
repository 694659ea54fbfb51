package millrace

import (
	"bytes"
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/driverkit"
	"github.com/millrace/millrace/internal/slots"
)

// This file holds the types that have MarshalText or UnmarshalText.

func newTextHolder(t reflect.Type, path slots.Path) *encodedHolder {
	h := newEncodedHolder(t, path)
	h.marshal, h.unmarshal = marshalText, unmarshalText
	return h
}

func marshalText(pointer any) ([]byte, error) {
	if m, ok := pointer.(encoding.TextMarshaler); ok {
		return m.MarshalText()
	}
	return nil, errors.New("its type has no MarshalText or Value method")
}

func unmarshalText(text []byte, pointer any) error {
	if u, ok := pointer.(encoding.TextUnmarshaler); ok {
		return u.UnmarshalText(text)
	}
	return errors.New("its type has no UnmarshalText or Scan method")
}

func readsText(t reflect.Type) bool {
	return convert.HasOwn(t, reflect.TypeFor[encoding.TextUnmarshaler]())
}

func hasText(t reflect.Type) bool { return readsText(t) || convert.MarshalsText(t) }

// withText returns the holder of a field of type t, given the one for its underlying
// type, which may be nil. A type that has such a holder is still written by it, since
// that is how database/sql sends it as an argument.
func withText(t reflect.Type, path slots.Path, plain holder) holder {
	v := valueType(t)
	if !hasText(v) || v == timeType || convert.IsStandardUUID(v) || newAddressHolder(v, place{}) != nil {
		return plain
	}
	text := newTextHolder(t, path)
	switch array, isArray := plain.(*arrayHolder); {
	case plain == nil:
		return text
	case isArray && convert.MarshalsText(v):
		return &listHolder{text, array}
	case !readsText(v) || plain.field().Kind.IsBytes():
		return plain
	}
	return &namedHolder{plain, text, newValueHolder(v, place{})}
}

// A listHolder holds a slice that has a text of its own, and reads a database's arrays too.
type listHolder struct {
	*encodedHolder
	array *arrayHolder
}

func (h *listHolder) fill(rows slots.Rows, c *frame.Column, slabs *convert.Slabs) (int, error) {
	if strings.HasPrefix(c.SQLType, "_") || c.SQLType == driverkit.ArrayText {
		return h.array.fill(rows, c, slabs)
	}
	return h.encodedHolder.fill(rows, c, slabs)
}

// A namedHolder holds a type such as an enum, which is based on a number, a time or
// a UUID. UnmarshalText gets the text that spells no such thing.
type namedHolder struct {
	holder
	text  *encodedHolder
	alone holder // for a slice of the bare type
}

func isText(t frame.Type) bool {
	switch t.SQLType {
	case "DECIMAL", "NUMERIC", "BIT", "VARBIT":
		return false
	}
	return t.Kind.IsBytes()
}

func (h *namedHolder) fill(rows slots.Rows, c *frame.Column, slabs *convert.Slabs) (int, error) {
	if !isText(c.Type) && c.Kind != frame.Variant {
		return h.holder.fill(rows, c, slabs)
	}
	var one frame.Column
	kind, textOf := h.field().Kind, ownTexts(c)
	plain := reflect.MakeSlice(reflect.SliceOf(valueType(h.text.typ)), 1, 1)
	return h.text.each(rows, c, func(value reflect.Value, i int) error {
		text, pointer := textOf(i), value.Addr().Interface()
		if c.Kind == frame.Variant {
			c.Variant(&one, i)
		} else if kind.IsInteger() && !bytes.ContainsAny(text, "0123456789") {
			return unmarshalText(text, pointer)
		} else {
			one.SetField(c.Field)
			one.AppendRange(c, i, i+1)
		}
		_, err := h.alone.fill(slots.RowsIn(plain), &one, slabs)
		switch {
		case !isText(one.Type):
		case err != nil:
			return unmarshalText(text, pointer)
		case kind.IsNumber() && isOwnText(text, pointer) && !value.Equal(plain.Index(0)) && value.Equal(value): // NaN equals nothing
			return fmt.Errorf("%q is a number, and also the text of another value; CAST the column to a number, or add the option text to the field's tag", text)
		}
		value.Set(plain.Index(0))
		return err
	})
}

// isOwnText reads text, and reports whether the value is written the same. Some
// types take any text that they do not know for their zero.
func isOwnText(text []byte, pointer any) bool {
	if unmarshalText(text, pointer) != nil {
		return false
	}
	again, err := marshalText(pointer)
	return err == nil && bytes.Equal(again, text)
}
