package postgres

import (
	"cmp"
	"database/sql/driver"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/postgres/pgrow"
)

// arguments encodes Go values by pgx's own rules.
type arguments struct {
	types *pgtype.Map
	bases map[uint32]uint32 // for each of the database's own types, the built-in one that it is written as, or itself
}

// typeMap is the connection's own, as it remembers its plans.
func (a *arguments) typeMap() *pgtype.Map {
	if a.types == nil {
		a.types = pgtype.NewMap()
	}
	return a.types
}

// An argumentError is about an argument that does not suit its parameter's type.
type argumentError struct {
	number int
	err    error
}

func (e *argumentError) Error() string {
	return fmt.Sprintf("postgres: argument $%d: %v", e.number, e.err)
}
func (e *argumentError) Unwrap() error { return e.err }

// CheckNamedValue implements [driver.NamedValueChecker]. What a value may be depends on its parameter's type.
func (c *conn) CheckNamedValue(*driver.NamedValue) error { return nil }

// firstOwnType is above the numbers that are the same on every server.
const firstOwnType = 10000

// learnTypes finds out what the database's own types are made of, unless their arguments are text.
func (c *conn) learnTypes(s *statement, args []driver.NamedValue) error {
	for i, oid := range s.parameters {
		if _, isText := args[i].Value.(string); oid >= firstOwnType && !isText && args[i].Value != nil {
			if _, err := c.baseOf(oid, 0); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *conn) baseOf(oid uint32, depth int) (uint32, error) {
	const deepest, mostKnown = 32, 4096
	if base, known := c.arguments.bases[oid]; known || oid < firstOwnType || depth > deepest {
		return cmp.Or(base, oid), nil
	}
	found, err := c.askPlainly(fmt.Sprintf(
		"SELECT CASE WHEN typtype = 'd' THEN typbasetype WHEN typcategory = 'A' THEN typelem END, typtype FROM pg_catalog.pg_type WHERE oid = %d", oid))
	base := oid
	if len(found) == 1 && len(found[0]) == 2 && found[0][0] != "" && err == nil {
		inner, _ := strconv.ParseUint(found[0][0], 10, 32)
		if base, err = c.baseOf(uint32(inner), depth+1); found[0][1] != "d" {
			base = arrayOf(base)
		}
	}
	if err != nil {
		return 0, err
	}
	if c.arguments.bases == nil || len(c.arguments.bases) > mostKnown && depth == 0 {
		c.arguments.bases = map[uint32]uint32{}
	}
	c.arguments.bases[oid] = base
	return base, nil
}

// arrayOf takes the elements of an unknown type for text.
func arrayOf(element uint32) uint32 {
	if t, ok := pgrow.Builtin().TypeForOID(element); ok {
		if array, ok := pgrow.Builtin().TypeForName("_" + t.Name); ok {
			return array.OID
		}
	}
	return pgtype.TextArrayOID
}

// addBind adds the message that gives a statement its arguments.
func (c *conn) addBind(s *statement, args []driver.NamedValue) error {
	const mostBytes = 1<<30 - 2 // the server's limit
	start := len(c.out)
	out := append(append(append(c.out, "B\x00\x00\x00\x00\x00"...), s.name...), 0)
	out = binary.BigEndian.AppendUint16(out, uint16(len(args)))
	formats := len(out)
	out = binary.BigEndian.AppendUint16(append(out, make([]byte, 2*len(args))...), uint16(len(args)))
	for i, oid := range s.parameters {
		out = append(out, 0xff, 0xff, 0xff, 0xff) // NULL
		encoded, format, err := c.arguments.encode(out, oid, args[i].Value)
		if err != nil {
			return &argumentError{i + 1, err}
		}
		if encoded != nil {
			binary.BigEndian.PutUint32(encoded[len(out)-4:], uint32(len(encoded)-len(out)))
			out = encoded
		}
		if out[formats+2*i+1] = byte(format); len(out)-start > mostBytes {
			return errors.New("postgres: the arguments have more than the 1 GiB that the server takes")
		}
	}
	c.out = append(out, s.formats...)
	binary.BigEndian.PutUint32(c.out[start+1:], uint32(len(c.out)-start-1))
	return nil
}

// encode appends a value, or returns nil for NULL.
func (a *arguments) encode(dst []byte, oid uint32, value any) (_ []byte, format int16, err error) {
	switch v := value.(type) {
	case nil:
		return nil, pgtype.TextFormatCode, nil
	case string:
		return append(dst, v...), pgtype.TextFormatCode, nil
	case int:
		if encoded := appendInteger(dst, oid, int64(v)); encoded != nil {
			return encoded, pgtype.BinaryFormatCode, nil
		}
	case int64:
		if encoded := appendInteger(dst, oid, v); encoded != nil {
			return encoded, pgtype.BinaryFormatCode, nil
		}
	case int32, bool, time.Time:
	default:
		if err := checkFloats(a.elementOf(oid), reflect.ValueOf(value)); err != nil {
			return nil, 0, err
		}
	}
	types := a.typeMap()
	if _, isText := value.(*string); !isText && oid < firstOwnType {
		format = types.FormatCodeForOID(oid)
	}
	if base := a.bases[oid]; base != 0 {
		oid = base
	}
	if a.goesAsText(oid, format, value) {
		for value != nil && reflect.TypeOf(value) != reflect.TypeFor[string]() && err == nil {
			value, err = convert.Unwrap(value)
		}
		if err != nil {
			return nil, 0, err
		}
		return a.encode(dst, oid, value)
	}
	if _, known := types.TypeForOID(oid); !known { // for which pgx would spell bytes in hexadecimal
		if b, ok := plainOf(value).([]byte); ok && b != nil {
			return append(dst, b...), pgtype.TextFormatCode, nil
		}
	}
	encoded, err := types.Encode(oid, format, value, dst)
	if err == nil {
		return encoded, format, nil
	}
	if format == pgtype.BinaryFormatCode {
		if encoded, err := types.Encode(oid, pgtype.TextFormatCode, value, dst); err == nil {
			return encoded, pgtype.TextFormatCode, nil
		}
	}
	if oid == pgtype.TextArrayOID { // stands for an array of any own type, whose elements pgx spells by their Go type
		if encoded, err := types.Encode(0, pgtype.TextFormatCode, value, dst); err == nil {
			return encoded, pgtype.TextFormatCode, nil
		}
	}
	// The server takes a parameter for text where nothing says otherwise, as in SELECT $1.
	if held := plainOf(value); pgrow.IsText(oid) && isNumber(held) {
		var one frame.Column
		if convert.Hold(&one, held) == nil {
			return one.AppendText(dst, 0), pgtype.TextFormatCode, nil
		}
	}
	return nil, 0, err
}

// goesAsText reports whether a value is sent as its MarshalText, as Insert writes it. Where pgx has
// no binary form for it, pgx would refuse it or call its String. For JSON and XML it makes a document.
func (a *arguments) goesAsText(oid uint32, format int16, value any) bool {
	t := reflect.TypeOf(value)
	if !convert.IsOnlyText(cmp.Or(convert.Nullable(t), t)) || oid == pgtype.JSONOID || oid == pgtype.JSONBOID || oid == pgtype.XMLOID {
		return false
	}
	return format == pgtype.TextFormatCode || convert.IsValuer(t) || a.typeMap().PlanEncode(oid, format, value) == nil
}

// appendInteger spares the commonest arguments pgtype's search for a plan. It returns nil for the rest.
func appendInteger(dst []byte, oid uint32, n int64) []byte {
	switch {
	case oid == pgtype.Int8OID:
		return binary.BigEndian.AppendUint64(dst, uint64(n))
	case oid == pgtype.Int4OID && n == int64(int32(n)):
		return binary.BigEndian.AppendUint32(dst, uint32(n))
	}
	return nil
}

// plainOf follows pointers and Value methods as far as they lead.
func plainOf(value any) any {
	for range 8 {
		switch value.(type) {
		case nil, bool, int64, uint64, float64, string, []byte, [16]byte, time.Time:
			return value
		}
		plain, err := convert.Unwrap(value)
		if err != nil {
			break
		}
		value = plain
	}
	return value
}

func isNumber(plain any) bool {
	switch plain.(type) {
	case int64, uint64, float64:
		return true
	}
	return false
}

// elementOf returns the built-in type of a parameter, or of its elements if it is an array of numbers.
func (a *arguments) elementOf(oid uint32) uint32 {
	switch oid = cmp.Or(a.bases[oid], oid); oid {
	case pgtype.Int2ArrayOID, pgtype.Int4ArrayOID, pgtype.Int8ArrayOID:
		return pgtype.Int8OID
	case pgtype.Float4ArrayOID:
		return pgtype.Float4OID
	}
	return oid
}

// checkFloats refuses the floats that pgx would turn into another number: 1.5 into 1, or 1e300 into a real's infinity.
func checkFloats(oid uint32, v reflect.Value) error {
	isInteger := oid == pgtype.Int2OID || oid == pgtype.Int4OID || oid == pgtype.Int8OID || oid == pgtype.OIDOID
	if !isInteger && oid != pgtype.Float4OID || v.CanInt() || v.CanUint() {
		return nil
	}
	plain := plainOf(v.Interface())
	if f, ok := plain.(float64); ok {
		switch narrow := float64(float32(f)); {
		case isInteger && (f != math.Trunc(f) || f >= 1<<63 || f < -1<<63):
			return fmt.Errorf("%v is not a whole number in range, and the parameter is an integer; round it, or cast the parameter, as in $1::float8", f)
		case !isInteger && (math.IsInf(narrow, 0) != math.IsInf(f, 0) || narrow == 0 && f != 0):
			return fmt.Errorf("%v is out of range for a real", f)
		}
	}
	if v = reflect.ValueOf(plain); v.Kind() == reflect.Slice || v.Kind() == reflect.Array {
		for i := 0; i < v.Len() && !v.Index(0).CanInt() && !v.Index(0).CanUint(); i++ {
			if err := checkFloats(oid, v.Index(i)); err != nil {
				return err
			}
		}
	}
	return nil
}
