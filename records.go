package millrace

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"

	"github.com/millrace/millrace/internal/slots"
)

// records are copies of rows that are pointers or maps, as structs that lie side by side.
type records struct {
	all, one reflect.Value // slices
	copyRow  func(dst reflect.Value, row any) error
}

func newRecords(t reflect.Type, copyRow func(reflect.Value, any) error) *records {
	return &records{all: reflect.New(reflect.SliceOf(t)).Elem(), one: reflect.MakeSlice(reflect.SliceOf(t), 1, 1), copyRow: copyRow}
}

var mapType = reflect.TypeFor[map[string]any]()

func pointsToRecord(t reflect.Type) bool { return t.Kind() == reflect.Pointer && isRecord(t.Elem()) }

func writesAsMap(t reflect.Type) bool {
	return t.Kind() == reflect.Map && t.ConvertibleTo(mapType) && !implements(t, valuerType)
}

func asMap(row any) map[string]any {
	if m, ok := row.(map[string]any); ok {
		return m
	}
	return reflect.ValueOf(row).Convert(mapType).Interface().(map[string]any)
}

var errNilRow = errors.New("the row is nil; leave it out")

func copyPointee(dst reflect.Value, row any) error {
	pointer := reflect.ValueOf(row)
	if pointer.IsNil() {
		return errNilRow
	}
	dst.Set(pointer.Elem())
	return nil
}

// addRecord returns the row's copy, both as rows and as a struct.
func (g *gatherer[T]) addRecord(row T) (one slots.Rows, record reflect.Value, err error) {
	if g.records == nil {
		if err := g.takeKeys(asMap(row)); err != nil {
			return one, record, err
		}
	}
	r := g.records
	record = r.one.Index(0)
	if err := r.copyRow(record, row); err != nil {
		return one, record, err
	}
	if g.later != nil {
		r.all.Grow(1)
		r.all.SetLen(g.count + 1)
		r.all.Index(g.count).Set(record)
	}
	return slots.RowsIn(r.one), record, nil
}

// takeKeys makes a column of each key of the first row, and of each that is to be given back.
func (g *gatherer[T]) takeKeys(first map[string]any) error {
	if first == nil {
		return errNilRow
	}
	keys, returning := slices.Sorted(maps.Keys(first)), []string(nil)
	if g.bulk != nil {
		returning = g.bulk.Returning
	}
	for _, name := range returning {
		if !isNamedIn(keys, name) {
			keys = append(keys, name)
		}
	}
	if keys == nil {
		return errors.New("the map has no key to make a column of")
	}
	fields, members := make([]reflect.StructField, len(keys)), make([]*member, len(keys))
	for i := range fields {
		fields[i] = reflect.StructField{Name: "F" + strconv.Itoa(i), Type: mapType.Elem()}
	}
	t := reflect.StructOf(fields)
	for i, key := range keys {
		members[i] = newMember(t, mapType.Elem(), []int{i}, key, "the map's value")
	}
	g.records = newRecords(t, func(dst reflect.Value, row any) error { return copyEntries(dst, asMap(row), keys, returning) })
	return g.takeMembers(t, members)
}

func copyEntries(dst reflect.Value, row map[string]any, keys, mayLack []string) error {
	if row == nil {
		return errNilRow
	}
	found := 0
	for i, key := range keys {
		value, ok := row[key]
		if *dst.Field(i).Addr().Interface().(*any) = value; ok {
			found++
		} else if !isNamedIn(mayLack, key) {
			return fmt.Errorf("the map lacks the key %q, which the first row has; give all rows the same keys, with nil for NULL", key)
		}
	}
	if found == len(row) {
		return nil
	}
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(row)), func(key string) bool { return slices.Contains(keys, key) })
	return fmt.Errorf("the map has the key %q, which the first row lacks; give all rows the same keys, with nil for NULL", others[0])
}
