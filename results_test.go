package millrace_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/testkit"
)

func openTwoSets(t *testing.T, foreign bool) *millrace.Results {
	d := &fake{foreign: foreign, sets: [][]*frame.Frame{{numbers(t, "1"), numbers(t, "2")}, {numbers(t, "9")}}}
	r, err := millrace.Open(t.Context(), d.open(t), "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.Close() })
	return r
}

func TestAskingForTheNextSetInsideALoopMixesNoRows(t *testing.T) {
	onBothPaths(t, func(t *testing.T, foreign bool) {
		r := openTwoSets(t, foreign)
		var got []int
		var last error
		for n, err := range millrace.NextSet[int](r) {
			if last = err; err == nil {
				got = append(got, n)
				r.More()
			}
		}
		if testkit.WantText(t, last, "leave that loop first"); !slices.Equal(got, []int{1, 2}) {
			t.Errorf("got the rows %v", got)
		}
	})
}

func TestCloseInsideALoopLeavesTheFrameAndEndsInAnError(t *testing.T) {
	onBothPaths(t, func(t *testing.T, foreign bool) {
		r := openTwoSets(t, foreign)
		var last error
		for f, err := range r.NextFrames() {
			if last = err; err != nil {
				break
			}
			if err := r.Close(); err != nil || f.Len() == 0 || string(f.Column(0).AppendText(nil, 0)) != "1" {
				t.Errorf("after Close, which gave %v, the frame has %d rows", err, f.Len())
			}
		}
		testkit.WantText(t, last, "closed while")
	})
}

func TestNamedTypesAreFilledAlikeOnAnyDriver(t *testing.T) {
	type flag bool
	type row struct {
		Doc   json.RawMessage
		Raw   sql.RawBytes
		On    flag
		Label *label
	}
	fields := []frame.Field{
		{Name: "doc", Type: kind(frame.String)}, {Name: "raw", Type: kind(frame.Bytes)},
		{Name: "on", Type: kind(frame.Int8)}, {Name: "label", Type: kind(frame.Int64)},
	}
	onBothPaths(t, func(t *testing.T, foreign bool) {
		var frames []*frame.Frame
		var want []row
		for i := range 3 {
			text := fmt.Sprint(i)
			frames = append(frames, table(t, fields, []string{null, text, "1", text}))
			want = append(want, row{nil, sql.RawBytes(text), true, new(label(text))})
		}
		got, err := millrace.All[row](t.Context(), (&fake{foreign: foreign, sets: [][]*frame.Frame{frames}}).open(t), "")
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %v, %v; want %v", got, err, want)
		}
	})
}
