package millrace_test

import (
	"testing"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/testkit"
)

func TestOptionsAreNotSentAsArguments(t *testing.T) {
	d := &fake{sets: [][]*frame.Frame{{numbers(t, "1")}}}
	if _, err := millrace.All[int](t.Context(), d.open(t), "", 7, millrace.IgnoreExtraColumns, []byte{1}); err != nil || len(d.args) != 2 {
		t.Fatalf("the driver got %v; error %v", d.args, err)
	}
}

func TestAFieldNeedsAColumn(t *testing.T) {
	type row struct{ V, Balance int }
	const missing = "field Balance (int) of millrace_test.row matches no column"
	onBothPaths(t, func(t *testing.T, foreign bool) {
		for _, f := range []*frame.Frame{numbers(t), numbers(t, "1")} {
			db := (&fake{sets: [][]*frame.Frame{{f}}, foreign: foreign}).open(t)
			got, err := millrace.All[row](t.Context(), db, "", millrace.IgnoreMissingColumns)
			if err != nil || len(got) != f.Len() || len(got) > 0 && got[0] != (row{V: 1}) {
				t.Errorf("ignoring missing columns: got %v, %v", got, err)
			}
			_, err = millrace.All[row](t.Context(), db, "") // after the same columns were matched leniently
			testkit.WantText(t, err, missing)
			_, err = millrace.All[row](t.Context(), db, "", millrace.IgnoreExtraColumns)
			testkit.WantText(t, err, missing)
		}
	})
	frames := millrace.FramesOf(millrace.Slice([]struct{ V int }{{1}}))
	_, err := collect(millrace.StructsOf[row](frames))
	testkit.WantText(t, err, missing)
	if got, err := collect(millrace.StructsOf[row](frames, millrace.IgnoreMissingColumns)); err != nil || got[0] != (row{V: 1}) {
		t.Errorf("from frames: got %v, %v", got, err)
	}
}

func TestAnOptionOfAnotherCallIsRefused(t *testing.T) {
	db, rows := serving(t, numbers(t, "1")), millrace.Slice([]struct{ V int }{{1}})
	_, err := millrace.One[int](t.Context(), db, "", millrace.WithoutTransactions)
	testkit.WantText(t, err, "WithoutTransactions is an option of bulk writes")
	_, err = collect(millrace.StructsOf[int](millrace.FramesOf(rows), millrace.WithoutTransactions))
	testkit.WantText(t, err, "WithoutTransactions is an option of bulk writes")
	_, err = collect(millrace.Frames(t.Context(), db, "", millrace.IgnoreMissingColumns))
	testkit.WantText(t, err, "IgnoreMissingColumns is an option of reads into structs")
	_, err = millrace.Insert(t.Context(), db, "t", rows, millrace.IgnoreExtraColumns)
	testkit.WantText(t, err, "IgnoreExtraColumns is an option of reads into structs")
}
