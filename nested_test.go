package millrace_test

import (
	"database/sql"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/testkit"
)

// texts makes a frame of text from lines such as "1|NULL|a", of which the first names the columns.
func texts(t *testing.T, header string, lines ...string) *frame.Frame {
	var fields []frame.Field
	for name := range strings.SplitSeq(header, "|") {
		fields = append(fields, frame.Field{Name: name, Type: kind(frame.String)})
	}
	var rows [][]string
	for _, line := range lines {
		rows = append(rows, strings.Split(strings.ReplaceAll(line, "NULL", null), "|"))
	}
	return table(t, fields, rows...)
}

// eachRead reads a frame twice over, so that a batch is reused, in each way and on both paths.
func eachRead[T any](t *testing.T, f *frame.Frame, options []any, check func(t *testing.T, rows []T, err error)) {
	t.Helper()
	onBothPaths(t, func(t *testing.T, foreign bool) {
		db := func() *sql.DB { return (&fake{sets: [][]*frame.Frame{{f, f}}, foreign: foreign}).open(t) }
		rows, err := collect(millrace.Query[T](t.Context(), db(), "", options...))
		check(t, rows, err)
		rows = nil
		for batch, failed := range millrace.Batches[T](t.Context(), db(), "", options...) {
			rows, err = append(rows, batch...), failed
		}
		check(t, rows, err)
	})
}

func reads[T any](t *testing.T, f *frame.Frame, want []T, options ...any) {
	t.Helper()
	eachRead(t, f, options, func(t *testing.T, rows []T, err error) {
		if err != nil || !reflect.DeepEqual(rows, append(want[:len(want):len(want)], want...)) {
			t.Errorf("got %+v, %v; want %+v twice", rows, err, want)
		}
	})
}

// stops checks an error, and the number of rows before it.
func stops[T any](t *testing.T, f *frame.Frame, before int, why ...string) {
	t.Helper()
	eachRead(t, f, nil, func(t *testing.T, rows []T, err error) {
		testkit.WantText(t, err, why...)
		if refused, ok := errors.AsType[*millrace.RowError](err); len(rows) != before || ok && refused.Row != int64(before)+1 {
			t.Errorf("got %d rows and %v; want %d", len(rows), err, before)
		}
	})
}

type (
	city struct {
		Name string
		Note Note
	}
	customer struct {
		ID   level
		Name *string
		City *city `db:"a"`
	}
	order struct {
		ID       int
		Customer *customer `db:"c"`
	}
)

const orderColumns = "id|c.id|C.Name|c.a.name|c.a.note"

func TestAPointerToANestedStructIsNilWhenAllIsNull(t *testing.T) {
	f := texts(t, orderColumns, "1|NULL|NULL|NULL|NULL", "2|7|Ann|NULL|NULL", "3|NULL|NULL|NULL|NULL", "4|8|NULL|Oslo|cold")
	want := []order{{1, nil}, {2, &customer{7, new("Ann"), nil}}, {3, nil}, {4, &customer{8, nil, &city{"Oslo", Note{"cold"}}}}}
	reads(t, f, want)
	reads(t, f, []*order{&want[0], &want[1], &want[2], &want[3]})
	reads(t, texts(t, "id", "1"), []order{{ID: 1}}, millrace.IgnoreMissingColumns)

	stops[order](t, texts(t, orderColumns, "1|NULL|NULL|NULL|NULL", "2|7|Ann|NULL|NULL", "3|NULL|NULL|Oslo|x"), 2, `"c.id"`, "field Customer.ID", "NULL")
	stops[*order](t, texts(t, orderColumns, "1|NULL|NULL|NULL|NULL", "2|300|Ann|NULL|NULL"), 1, "out of range")

	// A row of a reused batch must not keep the pointer that it had.
	type row struct {
		C *struct{ ID int } `db:"c"`
	}
	got, err := collect(millrace.Query[row](t.Context(), serving(t, texts(t, "c.id", "1"), texts(t, "c.id", "NULL")), ""))
	if err != nil || got[0].C.ID != 1 || got[1].C != nil {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestNestedStructsMatchByName(t *testing.T) {
	type pair struct {
		order    `db:"o"`
		HomeCity city
		Flat     int `db:"x.y"`
	}
	reads(t, texts(t, "x.y|home_city.name|home_city.note|o.id", "5|Rome|hot|1"), []pair{{order{ID: 1}, city{"Rome", Note{"hot"}}, 5}}, millrace.IgnoreMissingColumns)

	type employee struct {
		ID      int
		Manager *employee `db:"m"`
	}
	reads(t, texts(t, "id|m.id|m.m.id", "1|2|3", "2|3|NULL"), []employee{{1, &employee{2, &employee{ID: 3}}}, {2, &employee{ID: 3}}})

	stops[order](t, texts(t, "id|id", "1|2"), 0, "both match", `c.id AS "c.id"`, "does not say which table")
	stops[order](t, texts(t, "id|c_id", "1|2"), 0, `"c_id" matches no field`)
	stops[order](t, texts(t, "id|c.id", "1|2"), 0, "field Customer.Name (*string) of millrace_test.order matches no column")
	stops[order](t, texts(t, "id", "1"), 0, "field Customer (*millrace_test.customer)", "matches no column")
	testkit.WantText(t, testkit.ErrorOf(millrace.One[order](t.Context(), serving(t, texts(t, "id|c", "1|{}")), "")), `db:"c,json"`)
	testkit.WantText(t, testkit.ErrorOf(collect(millrace.FramesOf(millrace.Slice([]order{{}})))), "field Customer", "cannot be a column")
}

func TestRowsAsPointersAndMaps(t *testing.T) {
	type row struct{ A, B *string }
	reads(t, texts(t, "a|b", "NULL|NULL", "x|NULL"), []*row{{}, {A: new("x")}})

	type named map[string]any
	f := table(t, integers("a", "A"), []string{"1", null}, []string{"2", "3"})
	want := []map[string]any{{"a": int64(1), "A": nil}, {"a": int64(2), "A": int64(3)}}
	reads(t, f, want)
	reads(t, f, []named{want[0], want[1]})
	stops[map[string]any](t, texts(t, "a|b|a", "1|2|3"), 0, `two columns are named "a"`)

	twice := func(yield func(*frame.Frame, error) bool) {
		if yield(f, nil) {
			yield(f, nil)
		}
	}
	maps := testkit.Must(collect(millrace.StructsOf[map[string]any](twice)))
	if clear(maps[0]); len(maps[2]) != 2 {
		t.Errorf("rows share a map: %v", maps)
	}
	f = texts(t, "a|b", "x|y")
	if rows := testkit.Must(collect(millrace.StructsOf[*row](twice))); rows[0] == rows[1] {
		t.Error("rows share a struct")
	}
}
