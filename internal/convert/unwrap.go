package convert

import (
	"database/sql/driver"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/text"
)

var (
	valuerType   = reflect.TypeFor[driver.Valuer]()
	timeType     = reflect.TypeFor[time.Time]()
	sixteenBytes = reflect.TypeFor[[16]byte]()
)

// Unwrap takes a Go value one step toward nil, bool, int64, uint64, float64, string,
// []byte, [16]byte or time.Time. Arguments and bulk writes take the
// types that they know, and call it on any other, so that all agree on what a value is.
func Unwrap(value any) (any, error) {
	v := reflect.ValueOf(value)
	_, isValuer := value.(driver.Valuer)
	switch t := v.Type(); {
	case t.Kind() == reflect.Pointer && (!isValuer || t.Elem().Implements(valuerType)):
		if v.IsNil() {
			return nil, nil
		}
		return inner(v.Elem()), nil
	case isGenericNull(t): // its own Value refuses much that its V may be
		if !v.Field(1).Bool() {
			return nil, nil
		}
		return inner(v.Field(0)), nil
	case isValuer:
		return callValuer(v)
	case IsValuer(t):
		return callValuer(addressed(v))
	}
	if plain, ok := underlying(v); ok {
		return plain, nil
	}
	if IsOnlyText(v.Type()) {
		return marshalText(v)
	}
	return nil, fmt.Errorf("unsupported type %T: use a number, bool, string, []byte or time.Time, or implement driver.Valuer", value)
}

// IsValuer reports whether t, or a pointer to it, has a Value method.
func IsValuer(t reflect.Type) bool {
	return t.Implements(valuerType) || t.PkgPath() != "" && reflect.PointerTo(t).Implements(valuerType)
}

// IsStandardUUID reports whether t is Go 1.27's uuid.UUID, which database/sql sends as its text.
func IsStandardUUID(t reflect.Type) bool { return t.PkgPath() == "uuid" && t.Name() == "UUID" }

// Nullable returns the T of a *T or a sql.Null[T], and nil for any other type.
func Nullable(t reflect.Type) reflect.Type {
	switch {
	case t.Kind() == reflect.Pointer:
		return t.Elem()
	case isGenericNull(t):
		return t.Field(0).Type
	}
	return nil
}

func isGenericNull(t reflect.Type) bool {
	return t.PkgPath() == "database/sql" && strings.HasPrefix(t.Name(), "Null[")
}

// inner returns a wrapped value, widening Go's own numbers as database/sql does.
func inner(v reflect.Value) any {
	if v.Type().PkgPath() == "" && (v.CanInt() || v.CanUint() || v.CanFloat()) {
		if plain, ok := underlying(v); ok {
			return plain
		}
	}
	return v.Interface()
}

func callValuer(v reflect.Value) (plain any, err error) {
	if v.Kind() == reflect.Pointer && v.IsNil() {
		// Some methods give a nil receiver a value. For those that do not expect one, it is NULL.
		defer func() { _ = recover() }()
	}
	plain, err = v.Interface().(driver.Valuer).Value()
	switch plain.(type) {
	case nil, bool, int64, float64, string, []byte, time.Time:
	default:
		if t := reflect.TypeOf(plain); err == nil && (t.Kind() == reflect.Pointer || IsValuer(t)) { // which might never end
			return nil, fmt.Errorf("the Value method of %s returns a %s, and not a plain value", v.Type(), t)
		}
	}
	return plain, err
}

func underlying(v reflect.Value) (any, bool) {
	switch t, kind := v.Type(), v.Kind(); {
	case v.CanInt():
		return v.Int(), true
	case v.CanUint() && kind != reflect.Uintptr:
		return v.Uint(), true
	case v.CanFloat():
		return v.Float(), true
	case kind == reflect.Bool:
		return v.Bool(), true
	case kind == reflect.String:
		return v.String(), true
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return v.Bytes(), true
	case kind == reflect.Array && t.ConvertibleTo(sixteenBytes):
		id := v.Convert(sixteenBytes).Interface().([16]byte)
		if IsStandardUUID(t) {
			return string(text.AppendUUID(nil, id)), true
		}
		return id, true
	case kind == reflect.Struct && t.ConvertibleTo(timeType):
		return v.Convert(timeType).Interface(), true
	}
	return nil, false
}
