package postgres

import (
	"database/sql"
	"reflect"
	"strconv"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/driverkit"
	"github.com/millrace/millrace/internal/postgres/pgrow"
)

var _ driverkit.Converter = (*source)(nil)

// Convert has pgx's own rules fill slices, maps, structs and arrays, from the value's text.
func (s *source) Convert(dest any, index int, c *frame.Column, row int) (bool, error) {
	if _, isScanner := dest.(sql.Scanner); isScanner {
		return false, nil
	}
	if v := reflect.ValueOf(dest); v.Kind() != reflect.Pointer || v.IsNil() || isStandard(v.Type()) {
		return false, nil
	}
	var spelled []byte
	switch {
	case c.IsNull(row):
	case c.Kind == frame.Bool:
		spelled = strconv.AppendBool(nil, frame.Values[bool](c)[row])[:1]
	default:
		spelled = pgrow.AppendText([]byte{}, c, row) // a copy, which the destination may keep
	}
	return true, s.owner.arguments.typeMap().Scan(s.shape.columns[index].OID, pgtype.TextFormatCode, spelled, dest)
}

var standards sync.Map // of a destination's type, whether database/sql fills it

func isStandard(dest reflect.Type) bool {
	if known, ok := standards.Load(dest); ok {
		return known.(bool)
	}
	standard := fillsByItself(dest)
	standards.Store(dest, standard)
	return standard
}

func fillsByItself(t reflect.Type) bool {
	const mostPointers = 8 // a type may point to itself
	for range mostPointers {
		if t.Implements(reflect.TypeFor[sql.Scanner]()) {
			return true
		} else if t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
	}
	switch t.Kind() {
	case reflect.Slice:
		return t.Elem().Kind() == reflect.Uint8
	case reflect.Struct:
		return t.ConvertibleTo(reflect.TypeFor[time.Time]())
	}
	return t.Kind() != reflect.Map && t.Kind() != reflect.Array
}
