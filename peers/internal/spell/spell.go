// Package spell writes what a driver returned as text, such that two drivers
// agree exactly when their texts do.
package spell

import (
	"database/sql"
	"fmt"
	"reflect"
	"strings"
	"time"

	mssql "github.com/microsoft/go-mssqldb"
)

// Value spells v with its type, following pointers. It tells nil from empty, 0
// from -0, and one instant in two zones.
func Value(v any) string {
	switch v := v.(type) {
	case nil:
		return "NULL"
	case time.Time:
		return fmt.Sprintf("time.Time %s in %q", v.Format(time.RFC3339Nano), v.Location())
	}
	r := reflect.ValueOf(v)
	switch r.Kind() {
	case reflect.Pointer, reflect.Slice:
		if r.IsNil() {
			return fmt.Sprintf("%T nil", v)
		}
		if r.Kind() == reflect.Pointer {
			return Value(r.Elem().Interface())
		}
		return fmt.Sprintf("%T %q", v, v)
	case reflect.String:
		return fmt.Sprintf("%T %q", v, v)
	case reflect.Struct:
		var fields []string
		for field, value := range r.Fields() {
			if field.IsExported() {
				fields = append(fields, Value(value.Interface()))
			}
		}
		return "{" + strings.Join(fields, ", ") + "}"
	}
	return fmt.Sprintf("%T %v", v, v)
}

// GUID turns the bytes that go-mssqldb gives for a uniqueidentifier into the text
// that millrace gives. It returns any other value as it is.
func GUID(v any, guidConversion bool) any {
	b, ok := v.([]byte)
	if !ok || len(b) != 16 {
		return v
	}
	id := mssql.UniqueIdentifier(b)
	if !guidConversion {
		_ = id.Scan(b) // it takes any 16 bytes
	}
	return id.String()
}

// Column spells all that database/sql can say about a column.
func Column(c *sql.ColumnType) string {
	text := fmt.Sprintf("%q %s, scanned as %v", c.Name(), c.DatabaseTypeName(), c.ScanType())
	if length, ok := c.Length(); ok {
		text += fmt.Sprintf(", length %d", length)
	}
	if precision, scale, ok := c.DecimalSize(); ok {
		text += fmt.Sprintf(", precision %d, scale %d", precision, scale)
	}
	if nullable, ok := c.Nullable(); ok {
		text += fmt.Sprintf(", nullable %v", nullable)
	}
	return text
}
