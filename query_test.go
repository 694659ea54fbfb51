package millrace_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/testenv"
)

func collect[T any](rows iter.Seq2[T, error]) (all []T, _ error) {
	for row, err := range rows {
		if err != nil {
			return all, err
		}
		all = append(all, row)
	}
	return all, nil
}

func numbers(t *testing.T, values ...string) *frame.Frame {
	return column(t, kind(frame.Int64), values...)
}

func TestColumnsMatchFields(t *testing.T) {
	type base struct{ ID, Depth int }
	type row struct {
		base
		ID       int // hides base.ID
		SiteID   int
		Joined   int `db:"a_b"`
		Plain    int `db:"ab"`
		Hidden   int `db:"-"`
		Unfilled int
	}
	onBothPaths(t, func(t *testing.T, foreign bool) {
		over := func(names ...string) *sql.DB {
			f := table(t, integers(names...), []string{"1", "2", "3", "4", "5"}[:len(names)])
			return (&fake{sets: [][]*frame.Frame{{f}}, foreign: foreign}).open(t)
		}
		got, err := millrace.One[row](t.Context(), over("site_id", "ab", "a_b", "DEPTH", "id"), "", millrace.IgnoreMissingColumns)
		if want := (row{base: base{Depth: 4}, ID: 5, SiteID: 1, Plain: 2, Joined: 3}); err != nil || got != want {
			t.Errorf("got %+v, %v", got, err)
		}
		got, err = millrace.One[row](t.Context(), over("hidden", "id"), "", millrace.IgnoreExtraColumns, millrace.IgnoreMissingColumns)
		if err != nil || got != (row{ID: 2}) {
			t.Errorf("ignoring extra columns: got %+v, %v", got, err)
		}
		_, err = millrace.One[row](t.Context(), over("hidden"), "")
		testkit.WantText(t, err, `column "hidden" matches no field`)
		_, err = millrace.One[row](t.Context(), over("A_B"), "", millrace.IgnoreExtraColumns)
		testkit.WantText(t, err, "matches both field Joined")
		_, err = millrace.One[row](t.Context(), over("id", "ID"), "")
		testkit.WantText(t, err, "rename one with AS")
		_, err = millrace.One[int](t.Context(), over("a", "b"), "")
		testkit.WantText(t, err, "the result has 2")
	})
}

func TestMisfitComesAfterTheRowsBeforeIt(t *testing.T) {
	type row struct{ A, B int8 }
	onBothPaths(t, func(t *testing.T, foreign bool) {
		db := (&fake{foreign: foreign, sets: [][]*frame.Frame{{
			table(t, integers("a", "b"), []string{"1", "1"}),
			table(t, integers("a", "b"), []string{"2", "2"}, []string{"3", "300"}, []string{null, "4"}),
		}}}).open(t)
		rows, err := collect(millrace.Query[row](t.Context(), db, ""))
		var batched []row
		var batchErr error
		for batch, err := range millrace.Batches[row](t.Context(), db, "") {
			batched, batchErr = append(batched, batch...), err
		}
		for _, err := range []error{err, batchErr} {
			if refused, ok := errors.AsType[*millrace.RowError](err); !ok || refused.Row != 3 {
				t.Errorf("got %v, want an error at row 3", err)
			}
			testkit.WantText(t, err, `"b"`)
		}
		if want := []row{{1, 1}, {2, 2}}; !slices.Equal(rows, want) || !slices.Equal(batched, want) {
			t.Errorf("got %v and, in batches, %v", rows, batched)
		}
	})
}

func TestReplyIsReadToItsEnd(t *testing.T) {
	late := errors.New("late error")
	reads := map[string]func(*sql.DB) error{
		"Query":  func(db *sql.DB) error { _, err := collect(millrace.Query[int](t.Context(), db, "")); return err },
		"Frames": func(db *sql.DB) error { _, err := collect(millrace.Frames(t.Context(), db, "")); return err },
		"One":    func(db *sql.DB) error { _, err := millrace.One[int](t.Context(), db, ""); return err },
		"All":    func(db *sql.DB) error { _, err := millrace.All[int](t.Context(), db, ""); return err },
	}
	onBothPaths(t, func(t *testing.T, foreign bool) {
		for name, read := range reads {
			d := &fake{sets: [][]*frame.Frame{{numbers(t, "1")}, {numbers(t, "2")}}, trailing: late, foreign: foreign}
			if err := read(d.open(t)); !errors.Is(err, late) || d.abandoned {
				t.Errorf("%s: got %v, abandoned %v", name, err, d.abandoned)
			}
		}
	})
}

func TestBreakAbandonsOnlyTheReplyOfAPool(t *testing.T) {
	d := &fake{sets: [][]*frame.Frame{{numbers(t, "1", "2")}}}
	db := d.open(t)
	conn, err := db.Conn(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	tx, err := db.Begin()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = tx.Rollback() }()
	for name, on := range map[string]millrace.Querier{"pool": db, "Conn": conn, "Tx": tx, "wrapper": struct{ *sql.Conn }{conn}} {
		for range millrace.Query[int](t.Context(), on, "") {
			break
		}
		if d.abandoned != (name == "pool") {
			t.Errorf("on a %s, abandoned is %v", name, d.abandoned)
		}
	}
}

func TestOneWantsExactlyOneRow(t *testing.T) {
	if _, err := millrace.One[int](t.Context(), serving(t, numbers(t)), ""); !errors.Is(err, sql.ErrNoRows) {
		t.Errorf("no rows: %v", err)
	}
	if got, err := millrace.One[int](t.Context(), serving(t, numbers(t, "1"), numbers(t, "2")), ""); got != 0 || !errors.Is(err, millrace.ErrTooManyRows) {
		t.Errorf("two rows: %v, %v", got, err)
	}
}

func TestEmptyResultGivesOneFrame(t *testing.T) {
	onBothPaths(t, func(t *testing.T, foreign bool) {
		var seen []string
		for f, err := range millrace.Frames(t.Context(), (&fake{sets: [][]*frame.Frame{{numbers(t)}}, foreign: foreign}).open(t), "") {
			seen = append(seen, fmt.Sprint(f.Column(0).Name, " ", f.Len(), err))
		}
		if !slices.Equal(seen, []string{"v 0 <nil>"}) {
			t.Errorf("got %q", seen)
		}
	})
}

func TestSeveralResultSets(t *testing.T) {
	onBothPaths(t, func(t *testing.T, foreign bool) {
		d := &fake{foreign: foreign, sets: [][]*frame.Frame{
			{numbers(t, "1"), numbers(t, "2")}, {numbers(t)}, {column(t, kind(frame.Duration), "-01:30:00")},
		}}
		r, err := millrace.Open(t.Context(), d.open(t), "")
		if err != nil {
			t.Fatal(err)
		}
		for range millrace.NextSet[int](r) {
			break
		}
		none, errNone := collect(millrace.NextSet[int](r))
		times, errTimes := collect(millrace.NextSet[time.Duration](r))
		if err := errors.Join(errNone, errTimes); err != nil || len(none) > 0 || !slices.Equal(times, []time.Duration{-90 * time.Minute}) {
			t.Errorf("got %v, %v, %v", none, times, err)
		}
		if _, err := collect(r.NextFrames()); r.More() || !errors.Is(err, millrace.ErrNoResultSet) {
			t.Errorf("past the end: %v", err)
		}
		if err := r.Close(); err != nil {
			t.Error(err)
		}
	})
}

func TestCancelLeavesTheFrameInHand(t *testing.T) {
	db, other := serving(t, numbers(t, "1"), numbers(t, "2")), serving(t, numbers(t, "9"))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var last error
	for f, err := range millrace.Frames(ctx, db, "") {
		if last = err; err != nil {
			break
		}
		cancel()
		for db.Stats().InUse > 0 { // until database/sql has closed the rows
			time.Sleep(time.Millisecond)
		}
		if _, err := millrace.All[int](t.Context(), other, ""); err != nil {
			t.Fatal(err)
		}
		if got := frame.Values[int64](f.Column(0)); !slices.Equal(got, []int64{1}) {
			t.Fatalf("the frame became %v", got)
		}
	}
	if !errors.Is(last, context.Canceled) {
		t.Fatalf("the loop ended with %v", last)
	}
}

func TestRowsAreTheCallersForGood(t *testing.T) {
	type row struct {
		S string
		B []byte
		R recorder
	}
	fields := []frame.Field{{Name: "s", Type: kind(frame.String)}, {Name: "b", Type: kind(frame.Bytes)}, {Name: "r", Type: kind(frame.Int8)}}
	var frames []*frame.Frame
	var want []row
	for i := range 40 {
		var rows [][]string
		for j := range 20 {
			s := strings.Repeat(string(rune('a'+j)), i*j*j*j/4)
			rows, want = append(rows, []string{s, s, "1"}), append(want, row{s, []byte(s), recorder{"1"}})
		}
		frames = append(frames, table(t, fields, rows...))
	}
	got, err := collect(millrace.Query[row](t.Context(), serving(t, frames...), ""))
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("%d rows of %d, error %v", len(got), len(want), err)
	}
	for _, r := range got {
		if cap(r.B) != len(r.B) {
			t.Fatalf("a slice of %d bytes has room for %d", len(r.B), cap(r.B))
		}
	}
}

func TestBatchesAreZeroedBeforeReuse(t *testing.T) {
	type row struct{ V, Note int }
	for batch, err := range millrace.Batches[row](t.Context(), serving(t, numbers(t, "1"), numbers(t, "2")), "", millrace.IgnoreMissingColumns) {
		if err != nil || batch[0].Note != 0 {
			t.Fatalf("got %v, %v", batch, err)
		}
		batch[0].Note = 1
	}
}

// allocsPerRow leaves out what a query costs whatever its length.
func allocsPerRow[T any](t *testing.T, fields []frame.Field, values ...string) float64 {
	f := table(t, fields, slices.Repeat([][]string{values}, 500)...)
	allocs := func(frames int) float64 {
		db := serving(t, slices.Repeat([]*frame.Frame{f}, frames)...)
		return testenv.Allocs(5, func() {
			for _, err := range millrace.Query[T](context.Background(), db, "") {
				if err != nil {
					t.Fatal(err)
				}
			}
		})
	}
	return (allocs(42) - allocs(2)) / (40 * 500)
}

func TestAllocationsPerRow(t *testing.T) {
	if testenv.Race {
		t.Skip("the race detector empties pools")
	}
	fields := []frame.Field{
		{Name: "n", Type: kind(frame.Uint32)}, {Name: "price", Type: frame.Decimal(15, 2)}, {Name: "maybe", Type: kind(frame.Int64)},
		{Name: "day", Type: kind(frame.Date)}, {Name: "at", Type: kind(frame.DateTimeOffset)}, {Name: "note", Type: kind(frame.String)},
	}
	values := []string{"70000", "12.50", null, "2024-01-02", "2024-01-02 03:04:05 +05:30", strings.Repeat("x", 200)}
	type withoutText struct {
		N       int64
		Price   float64
		Maybe   sql.NullInt64
		Day, At time.Time
	}
	type withText struct {
		withoutText
		Note string
	}
	if got := allocsPerRow[withoutText](t, fields[:5], values[:5]...); got != 0 && !testenv.PureGo { // reflection costs one a frame
		t.Errorf("numbers and times: %v allocations a row", got)
	}
	if got := allocsPerRow[withText](t, fields, values...); got >= 0.05 {
		t.Errorf("with strings: %v allocations a row", got)
	}
}

func TestInsertNeedsOurDrivers(t *testing.T) {
	_, err := millrace.Insert(t.Context(), serving(t, numbers(t)), "t", millrace.Slice([]struct{ A int }{{1}}))
	testkit.WantText(t, err, "millrace's drivers")
}
