package convert

import (
	"encoding"
	"net/netip"
	"reflect"
)

// HasOwn reports whether a pointer to t has the methods of an interface, and they stand for all
// of t. Those that a struct may have from one field among several would leave the rest out.
func HasOwn(t, methods reflect.Type) bool {
	if !reflect.PointerTo(t).Implements(methods) {
		return false
	}
	if t.Kind() != reflect.Struct {
		return true
	}
	fields, lent, whole := 0, false, true
	for field := range t.Fields() {
		if field.Anonymous || field.IsExported() {
			fields++
		}
		if inner := field.Type; field.Anonymous && (inner.Implements(methods) || reflect.PointerTo(inner).Implements(methods)) {
			// A pointer or an interface would be nil in a new value.
			lent, whole = true, whole && HasOwn(inner, methods)
		}
	}
	return !lent || fields == 1 && whole
}

// MarshalsText reports whether t has a MarshalText method of its own.
func MarshalsText(t reflect.Type) bool { return HasOwn(t, reflect.TypeFor[encoding.TextMarshaler]()) }

// IsOnlyText reports whether [Unwrap] gives a value of type t as what its MarshalText returns.
func IsOnlyText(t reflect.Type) bool {
	if t == timeType || t.PkgPath() == "" || !MarshalsText(t) || IsValuer(t) {
		return false
	}
	_, isPlain := underlying(reflect.Zero(t))
	return !isPlain
}

// marshalText gives NULL for a nil map or slice, and for an address that is not set.
func marshalText(v reflect.Value) (any, error) {
	switch kind := v.Kind(); {
	case kind == reflect.Map, kind == reflect.Slice, v.Type() == reflect.TypeFor[netip.Addr](), v.Type() == reflect.TypeFor[netip.Prefix]():
		if v.IsZero() {
			return nil, nil
		}
	}
	text, err := addressed(v).Interface().(encoding.TextMarshaler).MarshalText()
	return string(text), err
}

// addressed returns a pointer to a copy, which has the methods of both.
func addressed(v reflect.Value) reflect.Value {
	pointer := reflect.New(v.Type())
	pointer.Elem().Set(v)
	return pointer
}
