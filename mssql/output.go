package mssql

import (
	"bytes"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/golang-sql/civil"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/mssql/tdstype"
	"github.com/millrace/millrace/internal/text"
)

// An output is a sql.Out argument that awaits its value.
type output struct {
	name     string // empty for one that a procedure takes by position
	position int    // among the parameters, from 1
	dest     any
	filled   bool
}

// setOutput fills the zero value v from what an output parameter's destination
// holds now. That is sent too, and its Go type gives the parameter's SQL type.
func (v *value) setOutput(c *Conn, dest any) error {
	pointer := reflect.ValueOf(dest)
	switch {
	case pointer.Kind() != reflect.Pointer || pointer.IsNil():
		return errors.New("the Dest of a sql.Out must be a pointer that is not nil")
	case pointer.Elem().Kind() == reflect.Pointer:
		return errors.New("the Dest of a sql.Out must not be a pointer to a pointer: use a type such as sql.NullString")
	}
	switch d := dest.(type) {
	case *int64:
		v.setInteger(*d, 8)
	case *int32:
		v.setInteger(int64(*d), 4)
	case *string:
		v.setString(c, *d)
	default:
		if err := v.setCurrent(c, pointer.Elem()); err != nil {
			return err
		}
	}
	// What comes back may be longer than what is sent.
	switch v.typ.Type {
	case tdstype.TypeNChar:
		v.typ.Type, v.typ.Size = tdstype.TypeNVarChar, tdstype.SizeMax
	case tdstype.TypeNVarChar, tdstype.TypeVarChar, tdstype.TypeVarBinary:
		v.typ.Size = tdstype.SizeMax
	}
	v.untyped = false
	return nil
}

func (v *value) setCurrent(c *Conn, current reflect.Value) error {
	arg := current.Interface()
	if arg == nil {
		return errors.New("an output parameter's type comes from its Dest, which holds nil: point to a variable of a concrete type")
	}
	err := v.set(c, arg)
	switch _, isMoney := arg.(anyMoney); {
	case isMoney && err == nil:
		v.typ, v.widen = typeMoney, false
	case v.untyped:
		v.setNull(c, convert.Nullable(current.Type()))
	case v.form == formTime && current.IsZero() && v.typ.Type != tdstype.TypeDateTimeOffset && v.typ.Type != tdstype.TypeTime:
		v.form, err = formNull, nil // a fresh civil.Date or DateTime1 is no value of its SQL type
	}
	return err
}

// readOutput reads a RETURNVALUE token into its destination.
func (r *reply) readOutput() error {
	c := r.conn
	returned, err := c.in.ReadReturnValue(&c.returned)
	if err != nil {
		return err
	}
	if kind := c.returned.Column(0).Kind; kind == frame.String || kind == frame.Bytes || kind == frame.Variant {
		defer c.dropLargeOutput()
	}
	out := r.outputFor(strings.TrimPrefix(returned.Name, "@"), int(returned.Ordinal))
	if out == nil {
		return nil
	}
	out.filled = true
	if err := c.assign(out.dest, c.returned.Column(0)); err != nil && len(r.raised) == 0 {
		if errors.Is(err, driver.ErrBadConn) { // a Scanner's, for which database/sql would run the statement again
			err = errors.New(err.Error())
		}
		r.fail(fmt.Errorf("mssql: the statement ran, but its output %s does not fit a %T: %w",
			label(out.name, out.position), out.dest, err))
	}
	return nil
}

func (c *Conn) dropLargeOutput() {
	if c.returned.Footprint() > keptScratch {
		c.returned = frame.Frame{}
	}
}

// outputFor finds an output by its name or else, as large values come last, by
// its ordinal, which counts from 0.
func (r *reply) outputFor(name string, ordinal int) *output {
	var next *output
	for i := range r.outputs {
		out := &r.outputs[i]
		switch {
		case out.filled:
		case out.name != "":
			if out.name == name || strings.EqualFold(out.name, name) {
				return out
			}
		case next == nil || out.position == ordinal+1:
			next = out
		}
	}
	return next
}

// assign stores the one value of column in dest, as rows.Scan would.
func (c *Conn) assign(dest any, column *frame.Column) error {
	if n, ok := convert.Int64(column, 0); ok && !column.IsNull(0) {
		if d, ok := dest.(*int64); ok {
			*d = n
			return nil
		}
		if d, ok := dest.(*int32); ok && int64(int32(n)) == n {
			*d = int32(n)
			return nil
		}
	}
	if d, ok := dest.(*string); ok && column.Kind == frame.String && !column.IsNull(0) {
		*d = string(column.Bytes(0))
		return nil
	}
	boxer := convert.Boxer{Style: c.style()}
	src, err := boxer.Value(column, 0)
	if err != nil {
		return err
	}
	if b, ok := src.([]byte); ok {
		src = bytes.Clone(b) // the column is reused
	}
	if scanner, ok := dest.(sql.Scanner); ok {
		return scanner.Scan(src)
	}
	target := reflect.ValueOf(dest).Elem()
	if target.Kind() != reflect.Array || src == nil {
		return assignByKind(target, src)
	}
	id, isUUID := text.ParseUUID(column.AppendText(nil, 0)) // as which 16 bytes are sent
	if !isUUID || !reflect.TypeOf(id).ConvertibleTo(target.Type()) {
		return errors.New("an array must take a UUID, or be a sql.Scanner")
	}
	target.Set(reflect.ValueOf(id).Convert(target.Type()))
	return nil
}

// assignByKind reaches database/sql's own conversions through sql.Null.
func assignByKind(dest reflect.Value, src driver.Value) error {
	if t, ok := src.(time.Time); ok && assignTime(dest, t) {
		return nil
	}
	switch kind := dest.Kind(); {
	case src == nil && (kind == reflect.Interface || kind == reflect.Slice):
		dest.SetZero()
		return nil
	case src == nil:
		return errors.New("it is NULL: use a type such as sql.NullString or sql.NullInt64")
	case kind == reflect.Interface:
		return assignThrough[any](dest, src, nil)
	case dest.CanInt():
		return assignThrough(dest, src, dest.OverflowInt)
	case dest.CanUint():
		return assignThrough(dest, src, dest.OverflowUint)
	case dest.CanFloat():
		return assignThrough(dest, src, dest.OverflowFloat)
	case kind == reflect.Bool:
		return assignThrough[bool](dest, src, nil)
	case kind == reflect.String:
		return assignThrough[string](dest, src, nil)
	}
	return assignThrough[[]byte](dest, src, nil)
}

// assignTime reports false unless dest is one of the types for dates and times.
func assignTime(dest reflect.Value, t time.Time) bool {
	for _, v := range [...]any{t, civil.DateOf(t), civil.DateTimeOf(t), civil.TimeOf(t)} {
		if v := reflect.ValueOf(v); v.CanConvert(dest.Type()) {
			dest.Set(v.Convert(dest.Type()))
			return true
		}
	}
	return false
}

func assignThrough[T any](dest reflect.Value, src driver.Value, overflows func(T) bool) error {
	var n sql.Null[T]
	if err := n.Scan(src); err != nil {
		return err
	}
	if overflows != nil && overflows(n.V) {
		return fmt.Errorf("%v is out of range", n.V)
	}
	converted := reflect.ValueOf(n.V)
	if !converted.CanConvert(dest.Type()) {
		return fmt.Errorf("it is a %T", src)
	}
	dest.Set(converted.Convert(dest.Type()))
	return nil
}
