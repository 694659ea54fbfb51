package millrace

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"reflect"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
)

var errReusedRow = errors.New("it is the same memory as the row before, which cannot take the values of both; with Returning, yield a new row each time")

// insertReturning reads what the server gives back into rows of its own, before
// the commit. Only after that does it copy the values, which cannot fail.
func insertReturning[T any](db Execer, g *gatherer[T], rows iter.Seq2[T, error]) (int64, error) {
	t := reflect.TypeFor[T]()
	if !pointsToRecord(t) && !writesAsMap(t) {
		return 0, fmt.Errorf("millrace: Returning cannot change rows of type %s; yield pointers to structs, as millrace.Pointers does", t)
	}
	var given, stored []T
	var returned []*member
	g.bulk.Receive = func(f *frame.Frame, style convert.Style) error {
		d, err := getDecoder[T](style, leniency{missingColumns: true}, false)
		if err != nil {
			return err
		}
		defer d.release()
		for _, m := range g.members {
			if f.Index(m.column) >= 0 && isNamedIn(g.bulk.Returning, m.column) {
				returned = append(returned, m)
			}
		}
		_, err = d.decode(f, func(batch []T) bool { stored = append(stored, batch...); return true })
		return err
	}
	n, err := g.bulk.Run(db, g.frames(func(yield func(T, error) bool) {
		for row, err := range rows {
			if last := len(given) - 1; err == nil && last >= 0 && reflect.ValueOf(row).Pointer() == reflect.ValueOf(given[last]).Pointer() {
				err = &RowError{Row: int64(len(given)) + 1, Err: errReusedRow}
			}
			if given = append(given, row); !yield(row, err) {
				return
			}
		}
	}))
	if err != nil {
		return 0, err
	}
	for i, row := range stored {
		if t.Kind() == reflect.Map {
			maps.Copy(asMap(given[i]), asMap(row))
			continue
		}
		for _, m := range returned {
			m.path.In(reflect.ValueOf(given[i]).Elem()).Set(m.path.In(reflect.ValueOf(row).Elem()))
		}
	}
	return n, nil
}
