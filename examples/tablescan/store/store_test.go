package store_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/millrace/millrace/examples/tablescan/store"
	"github.com/millrace/millrace/examples/tablescan/tables"
	"github.com/millrace/millrace/examples/workload"
	"github.com/millrace/millrace/frame"
)

func values(t *testing.T, rows frame.Stream) (all []any) {
	for f, err := range rows {
		if err != nil {
			t.Fatal(err)
		}
		for row := range f.Len() {
			for i := range f.Width() {
				all = append(all, f.Column(i).Value(row))
			}
		}
	}
	return all
}

// keyed returns three rows of a wide decimal key and one other column.
func keyed(field frame.Field, add func(*frame.Column)) frame.Stream {
	return workload.Generate([]frame.Field{{Name: "k", Type: frame.Decimal(30, 0)}, field}, 3, func(f *frame.Frame, seq int) {
		frame.Append(f.Column(0), frame.Int128{uint64(seq), 1})
		add(f.Column(1))
	})
}

func text(size int) frame.Stream {
	return keyed(frame.Field{Name: "v", Type: frame.Type{Kind: frame.String}}, func(c *frame.Column) { c.AppendString(strings.Repeat("x", size)) })
}

func TestAScanGivesBackWhatWasLoaded(t *testing.T) {
	for _, table := range append(append(tables.All(0), tables.All(700)...), tables.Table{Name: "long", KeyColumns: 1, Rows: text(32768 - 22)}) {
		packed, err := store.Load(table.Rows, table.KeyColumns)
		if err != nil {
			t.Fatal(err)
		}
		for range 2 {
			if !reflect.DeepEqual(values(t, packed.Scan()), values(t, table.Rows)) {
				t.Errorf("%s: the rows differ", table.Name)
			}
		}
	}
}

func TestWhatATupleCannotHoldIsRefused(t *testing.T) {
	for want, rows := range map[string]frame.Stream{
		"does not fit in a page": text(1 << 16),
		"of kind uuid":           keyed(frame.Field{Type: frame.Type{Kind: frame.UUID}}, (*frame.Column).AppendNull),
		"NOT NULL":               keyed(frame.Field{Type: frame.Type{Kind: frame.Int8}, NotNull: true}, (*frame.Column).AppendNull),
	} {
		if _, err := store.Load(rows, 1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want one with %q", err, want)
		}
	}
}
