package postgres

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/driverkit"
	"github.com/millrace/millrace/internal/postgres/pgrow"
	"github.com/millrace/millrace/internal/text"
)

// An arrayCaster rewrites arrays, PostgreSQL's or JSON's, so that each element goes the way of a column of its type.
type arrayCaster struct {
	target
	mode          convert.Mode
	fromDelimiter byte
	isVerbatim    bool // the server reads the source's elements as we would

	column        driverkit.Column // of the elements
	typed, stored frame.Column     // one of them, before and after
	readers       [text.MostDimensions]text.ArrayReader
	scratch       []byte
}

var (
	errNoArray   = errors.New("the value is no array, such as {1,2} or [1,2]")
	errShape     = errors.New("an array's inner arrays must all have one shape, and not be empty; mend the value, or make the column a jsonb")
	errTooDeep   = fmt.Errorf("an array has at most %d dimensions", text.MostDimensions)
	errMixedKind = errors.New("the slices' elements are of several types; give them one")
)

func (t target) admitArrays(from frame.Type, mode convert.Mode) admit {
	a := &arrayCaster{target: t, mode: mode, fromDelimiter: t.delimiter}
	t.element.goTypes = t.goTypes
	isSlice := from.SQLType == driverkit.ArrayText
	if isSlice || convert.IsArray(from) && from.SQLType != driverkit.AnyArray {
		a.fromDelimiter = convert.Delimiter(from)
	}
	var spelled frame.Column
	return eachVariant(func(source *frame.Column) (*frame.Column, int, error) {
		if !source.Kind.IsBytes() {
			return source, 0, nil
		}
		element, err := elementsOf(from), error(nil)
		if isSlice && t.goTypes != nil {
			element, err = elementsOfSlices(t.goTypes())
		}
		if err != nil {
			return source, 0, err
		}
		return respell(&spelled, source, func(dst []byte, row int) ([]byte, error) {
			value := bytes.TrimSpace(source.Bytes(row))
			isList := len(value) > 0 && value[0] == '['
			if mode == convert.Exact && isList && json.Valid(value) {
				a.expect(frame.Type{Kind: frame.String})
				dst, _, err := a.appendJSON(dst, value, 0)
				return dst, err
			}
			switch a.expect(element); {
			case source.IsJSON():
				return dst, fmt.Errorf("%.80q is no JSON array", value)
			case a.isVerbatim:
				return append(dst, source.Bytes(row)...), nil
			case isList: // bounds
				dst = append(dst, value[:bytes.IndexByte(value, '=')+1]...)
			}
			return a.appendArray(dst, value, 0)
		})
	})
}

// elementsOf returns text for what is no array of a built-in type.
func elementsOf(array frame.Type) frame.Type {
	if !convert.IsArray(array) {
		return frame.Type{Kind: frame.String}
	}
	if t, ok := pgrow.Builtin().TypeForName(strings.ToLower(array.SQLType[1:])); ok {
		return pgrow.Column{OID: t.OID, Modifier: -1, IsOfTable: true}.Type()
	}
	return frame.Type{Kind: frame.String, SQLType: array.SQLType[1:]}
}

func elementsOfSlices(types []reflect.Type) (frame.Type, error) {
	t := frame.Type{Kind: frame.String}
	for i, seen := range types {
		kind := kindOf(seen)
		if kind == frame.Float64 && len(types) > 1 { // among other numbers, its digits will do
			kind = frame.String
		}
		if i > 0 && kind != t.Kind {
			return t, errMixedKind
		}
		t.Kind = kind
	}
	switch t.Kind {
	case frame.Duration:
		t.Scale = 9
	case frame.DateTimeOffset:
		t.Scale = 7
	}
	return t, nil
}

// expect prepares for elements of a type.
func (a *arrayCaster) expect(from frame.Type) {
	if a.typed.Type == from {
		return
	}
	a.column = a.element.column(from, a.mode)
	a.typed.SetField(frame.Field{Type: from})
	a.stored.SetField(a.column.Field)
	isAlike := from.SQLType == a.column.SQLType && from.SQLType != "" || from == frame.Type{Kind: frame.String}
	a.isVerbatim = isAlike && a.fromDelimiter == a.delimiter && !a.column.Kind.IsTemporal()
}

func (a *arrayCaster) appendArray(dst, array []byte, depth int) (_ []byte, err error) {
	if depth == text.MostDimensions {
		return dst, errTooDeep
	}
	dst = append(dst, '{')
	count := 0
	a.readers[depth].Delimiter = a.fromDelimiter
	isArray := a.readers[depth].Each(array, func(e text.Element) {
		if err != nil {
			return
		}
		if count++; count > 1 {
			dst = append(dst, a.delimiter)
		}
		switch {
		case e.IsNull:
			dst = append(dst, "NULL"...)
		case e.IsArray:
			dst, err = a.appendArray(dst, e.Text, depth+1)
		default:
			dst, err = a.appendElement(dst, e.Text, a.typed.Kind == frame.Bytes)
		}
	})
	switch {
	case err != nil:
		return dst, fmt.Errorf("element %d: %w", count, err)
	case !isArray:
		return dst, errNoArray
	}
	return append(dst, '}'), nil
}

// appendJSON also returns the length of each dimension. The elements of an array of documents are never dimensions.
func (a *arrayCaster) appendJSON(dst, array []byte, depth int) (_ []byte, shape []int, err error) {
	var elements []json.RawMessage
	switch err := json.Unmarshal(array, &elements); {
	case err != nil:
		return dst, nil, err
	case depth == text.MostDimensions:
		return dst, nil, errTooDeep
	case depth > 0 && len(elements) == 0: // the server would drop it
		return dst, nil, errShape
	}
	dst = append(dst, '{')
	for i, e := range elements {
		if i > 0 {
			dst = append(dst, a.delimiter)
		}
		var inner []int
		switch {
		case string(e) == "null":
			dst = append(dst, "NULL"...)
		case a.column.IsJSON():
			dst = text.AppendElement(dst, e)
		case e[0] == '[':
			dst, inner, err = a.appendJSON(dst, e, depth+1)
		default:
			dst, err = a.appendJSONValue(dst, e)
		}
		if err != nil {
			return dst, nil, fmt.Errorf("element %d: %w", i+1, err)
		}
		if i > 0 && !slices.Equal(inner, shape) {
			return dst, nil, errShape
		}
		shape = inner
	}
	return append(dst, '}'), append(shape, len(elements)), nil
}

func (a *arrayCaster) appendJSONValue(dst, value []byte) ([]byte, error) {
	oid := a.element.OID
	if value[0] != '"' {
		if oid == pgtype.IntervalOID || oid == pgtype.BitOID || oid == pgtype.VarbitOID || oid == pgtype.ByteaOID {
			return dst, fmt.Errorf("%.80s is no string, which %s needs", value, a.column.Type)
		}
		return a.appendElement(dst, value, false)
	}
	s := value[1 : len(value)-1]
	if bytes.IndexByte(s, '\\') >= 0 {
		var unquoted string
		_ = json.Unmarshal(value, &unquoted) // it is valid
		const mark = string(utf8.RuneError)  // which takes the place of what is no character
		if strings.Count(unquoted, mark) > bytes.Count(s, []byte(mark))+bytes.Count(bytes.ToLower(s), []byte(`\ufffd`)) {
			return dst, fmt.Errorf("%.80q is not valid Unicode", s)
		}
		s = []byte(unquoted)
	}
	return a.appendElement(dst, s, oid == pgtype.ByteaOID && (bytes.HasPrefix(s, []byte("0x")) || bytes.HasPrefix(s, []byte(`\x`))))
}

func (a *arrayCaster) appendElement(dst, s []byte, isHex bool) (_ []byte, err error) {
	if isHex {
		if a.scratch, err = hex.AppendDecode(a.scratch[:0], s[min(len(s), 2):]); err != nil || len(s) < 2 || s[1] != 'x' {
			return dst, fmt.Errorf("%.80q is not bytes in hexadecimal", s)
		}
		s = a.scratch
	}
	values := &a.typed
	values.Truncate(0)
	if err = convert.AppendParsed(values, s); err == nil && a.column.Admit != nil {
		values, _, err = a.column.Admit(values)
	}
	if a.stored.Truncate(0); err == nil {
		_, err = convert.Cast(&a.stored, values, a.mode)
	}
	if err == nil && a.column.Check != nil {
		_, err = a.column.Check(&a.stored, 0)
	}
	if err != nil {
		return dst, err
	}
	a.scratch = pgrow.AppendText(a.scratch[:0], &a.stored, 0)
	return text.AppendElement(dst, a.scratch), nil
}
