package millrace

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/slots"
)

// This file reads rows as maps from their columns' names.

func readsAsMap(t reflect.Type) bool {
	return t.Kind() == reflect.Map && t.ConvertibleTo(reflect.TypeFor[map[string]any]()) && !implements(t, scannerType)
}

func mapMembers(t reflect.Type, columns []string) ([]*member, error) {
	members := make([]*member, len(columns))
	for i, name := range columns {
		if slices.Contains(columns[:i], name) {
			return nil, fmt.Errorf("millrace: two columns are named %q, and a %s would keep one; rename the other with AS", name, t)
		}
		members[i] = &member{column: name, label: t.String(), typ: t, holder: entryHolder{key: name}}
	}
	return members, nil
}

func mapsIn(rows slots.Rows, n int) slots.Of[map[string]any] {
	maps := slots.Field[map[string]any](rows, slots.Path{})
	maps.Limit(n)
	return maps
}

func makeMaps(rows slots.Rows, n, columns int) {
	maps := mapsIn(rows, n)
	for i := range n {
		maps.Set(i, make(map[string]any, columns))
	}
}

// An entryHolder fills one entry of each row's map. It is for reading only.
type entryHolder struct {
	holder
	key string
}

func (entryHolder) field() frame.Field { return frame.Field{Type: frame.Type{Kind: frame.Variant}} }

func (h entryHolder) fill(rows slots.Rows, c *frame.Column, _ *convert.Slabs) (int, error) {
	maps := mapsIn(rows, c.Len())
	for i := range c.Len() {
		maps.Get(i)[h.key] = c.Value(i)
	}
	return c.Len(), nil
}
