package mssql

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/mssql/tdstype"
	"github.com/millrace/millrace/internal/mssql/tsql"
	"github.com/millrace/millrace/internal/sqltext"
)

// TVP is a table-valued parameter.
//
// Each exported field of the struct is a column, in order, of the SQL type that
// an argument of the field's type has. The tag `tvp:"-"` leaves a field out, as
// does `json:"-"` on a field with no tvp tag; `tvp:"@identity"` marks a column
// that the server fills in.
type TVP struct {
	// TypeName is the table type's name, with its schema if need be.
	TypeName string
	// Value is a slice of structs, which may be empty but not nil.
	Value any
}

// The faults that a [TVP] can have.
//
//nolint:staticcheck // the names are go-mssqldb's
var (
	ErrorEmptyTVPTypeName = errors.New("a TVP needs a TypeName")
	ErrorObjectName       = errors.New("a TVP's TypeName must be a name or schema.name")
	ErrorTypeSlice        = errors.New("a TVP's Value must be a slice of structs")
	ErrorTypeSliceIsEmpty = errors.New("a TVP's Value must not be a nil slice: pass an empty one")
	ErrorSkip             = errors.New("a TVP's struct has no field to send")
)

func (t TVP) name() (schema, name string, err error) {
	parts, err := tsql.SplitName(t.TypeName)
	switch {
	case t.TypeName == "":
		return "", "", ErrorEmptyTVPTypeName
	case err != nil || len(parts) > 2:
		return "", "", ErrorObjectName
	case len(parts) == 2:
		return parts[0], parts[1], nil
	}
	return "", parts[0], nil
}

func (c *Conn) writeTable(table TVP, declare bool) error {
	schema, name, err := table.name()
	if err != nil {
		return err
	}
	rows := reflect.ValueOf(table.Value)
	switch {
	case rows.Kind() != reflect.Slice || rows.Type().Elem().Kind() != reflect.Struct:
		return ErrorTypeSlice
	case rows.IsNil():
		return ErrorTypeSliceIsEmpty
	}
	fields, columns, err := c.tableColumns(rows)
	if err != nil {
		return err
	}
	if declare {
		if schema != "" {
			c.declarations = append(append(c.declarations, sqltext.SQLServer.Quote(schema)...), '.')
		}
		c.declarations = append(append(c.declarations, sqltext.SQLServer.Quote(name)...), " READONLY"...)
	}
	if c.out.Buf, err = tds.AppendTableType(c.out.Buf, schema, name, columns); err != nil {
		return err
	}
	return c.writeTableRows(rows, fields, columns)
}

func (c *Conn) writeTableRows(rows reflect.Value, fields []int, columns []tds.Column) error {
	buf := c.out.Buf
	for i := range rows.Len() {
		buf = append(buf, tds.TableRow)
		for j := range columns {
			if columns[j].Flags&tds.FlagDefault != 0 {
				continue
			}
			var v value
			err := v.set(c, rows.Index(i).Field(fields[j]).Interface())
			if err == nil {
				buf, err = v.appendAs(buf, &columns[j].TypeInfo)
			}
			if err != nil {
				return fmt.Errorf("row %d, field %s: %w", i+1, rows.Type().Elem().Field(fields[j]).Name, err)
			}
		}
	}
	c.out.Buf = append(buf, tds.TableEnd)
	return nil
}

// tableColumns returns the fields that are sent, and their columns.
func (c *Conn) tableColumns(rows reflect.Value) (fields []int, columns []tds.Column, err error) {
	for i := range rows.Type().Elem().NumField() {
		field := rows.Type().Elem().Field(i)
		tag, tagged := field.Tag.Lookup("tvp")
		if !field.IsExported() || tag == "-" || !tagged && field.Tag.Get("json") == "-" {
			continue
		}
		t, err := c.fieldType(rows, field)
		if err != nil {
			return nil, nil, fmt.Errorf("field %s: %w", field.Name, err)
		}
		column := tds.Column{Flags: tds.FlagNullable, TypeInfo: t}
		if tag == "@identity" {
			column.Flags |= tds.FlagDefault
		}
		fields, columns = append(fields, i), append(columns, column)
	}
	if len(fields) == 0 {
		return nil, nil, ErrorSkip
	}
	return fields, columns, nil
}

// fieldType goes by the Go type. Only if that says nothing, as an interface or
// a Valuer may not, does it look for a row with a value.
func (c *Conn) fieldType(rows reflect.Value, field reflect.StructField) (tdstype.TypeInfo, error) {
	sample := reflect.Zero(field.Type)
	if field.Type.Kind() == reflect.Pointer {
		sample = reflect.New(field.Type.Elem())
	}
	var v value
	err := v.set(c, sample.Interface())
	for i := 0; i < rows.Len() && (v.untyped || v.typ.Type == 0); i++ {
		v = value{}
		err = v.set(c, rows.Index(i).Field(field.Index[0]).Interface())
	}
	switch {
	case v.typ.Type == 0:
		return v.typ, err
	case v.untyped:
		v.setNull(c, convert.Nullable(field.Type))
	}
	switch {
	case v.widen, v.typ.Type == tdstype.TypeNVarChar, v.typ.Type == tdstype.TypeNChar:
		v.typ.Type, v.typ.Size = tdstype.TypeNVarChar, tdstype.SizeMax
	case v.typ.Type == tdstype.TypeVarChar, v.typ.Type == tdstype.TypeVarBinary:
		v.typ.Size = tdstype.SizeMax
	}
	return v.typ, nil
}
