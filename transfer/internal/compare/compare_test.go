package compare

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/examples/workload"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/testkit"
)

// A row is the model's. A negative id or number is NULL.
type row struct {
	id, a, b int64
	name     string
}

func tableOf(rows []row) Side {
	integer := frame.Type{Kind: frame.Int64}
	var frames []*frame.Frame
	for at := 0; at == 0 || at < len(rows); at += 100 {
		f := frame.New(frame.Field{Name: "id", Type: integer}, frame.Field{Name: "a", Type: integer}, frame.Field{Name: "b", Type: integer},
			frame.Field{Name: "name", Type: types["text"]})
		for _, r := range rows[at:min(at+100, len(rows))] {
			for i, v := range [...]int64{r.id, r.a, r.b} {
				if v < 0 {
					f.Column(i).AppendNull()
				} else {
					frame.Append(f.Column(i), v)
				}
			}
			f.Column(3).AppendString(r.name)
		}
		frames = append(frames, f)
	}
	return sideOf(frames...)
}

func counted(side Side, passes *int) Side {
	return func(ctx context.Context, use func(frame.Stream) error) error {
		*passes++
		return side(ctx, use)
	}
}

func TestAgreesWithAModel(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		from, isUnique := make([]row, 1+random.IntN(1500)), seed%2 == 0
		for i := range from {
			if from[i] = (row{int64(i) - 1, random.Int64N(3) - 1, random.Int64N(3) - 1, "ab"[:random.IntN(3)]}); !isUnique {
				from[i].id = random.Int64N(int64(len(from)/8+1)) - 1
			}
		}
		to := slices.Clone(from)
		for range []int{0, 1, 5, 400}[random.IntN(4)] {
			i := random.IntN(len(to))
			switch r, s := &to[i], &to[random.IntN(len(to))]; random.IntN(6) {
			case 0:
				r.a, r.b = r.b, r.a
			case 1:
				r.a, s.a = s.a, r.a
			case 2:
				r.name = strings.ToUpper(r.name)
			case 3:
				r.name += " "
			case 4:
				to = slices.Delete(to, i, min(i+1, len(to)-1))
			case 5:
				if !isUnique {
					to = append(to, *r, *r)
				}
			}
		}
		random.Shuffle(len(to), func(i, j int) { to[i], to[j] = to[j], to[i] })

		more, has, differs := map[row]int{}, map[int64][2]bool{}, map[int64]bool{}
		for _, r := range from {
			more[r], has[r.id] = more[r]+1, [2]bool{true, false}
		}
		for _, r := range to {
			more[r], has[r.id] = more[r]-1, [2]bool{has[r.id][0], true}
		}
		for r, n := range more {
			if n != 0 {
				differs[r.id] = true
			}
		}
		want := slices.Sorted(maps.Keys(differs))

		c := newComparison(tableOf(from), tableOf(to), []int{0})
		c.room = []int{200, c.room}[random.IntN(2)]
		got := testkit.Must(c.run(t.Context()))
		if got.Equal != (len(want) == 0) || got.FromRows != int64(len(from)) || got.ToRows != int64(len(to)) ||
			len(got.First) > min(len(want), 10) || len(got.First) < min(len(want), 1) || isUnique && len(got.First) < min(len(want), 10) {
			t.Fatalf("seed %d: got %+v, want the keys %v", seed, got, want)
		}
		for i, d := range got.First {
			only := map[[2]bool]string{{true, false}: "source", {false, true}: "target"}[has[want[i]]]
			if d.Key != strings.Replace(fmt.Sprint("id=", want[i]), "-1", "NULL", 1) || d.Only != only || (only == "") != (len(d.Columns) > 0) {
				t.Fatalf("seed %d: got %+v, want the key %d, only in %q", seed, d, want[i], only)
			}
		}
		testkit.Equal(t, testkit.Must(Rows(t.Context(), tableOf(from), tableOf(to), nil)).Equal, got.Equal, "without a key")
	}
}

func TestShowsDifferences(t *testing.T) {
	long := strings.Repeat("é", 100)
	from := tableOf([]row{{1, -1, 2, "x"}, {2, 0, 0, long + "a" + long}, {3, 0, 0, ""}, {3, 0, 0, ""}, {4, 0, 0, "y"}})
	to := tableOf([]row{{1, 0, 2, "x "}, {2, 0, 0, long + "b" + long}, {3, 0, 0, ""}, {5, 0, 0, "y"}})
	testkit.Equal(t, fmt.Sprint(testkit.Must(Rows(t.Context(), from, to, []int{0, 2})).First), `[{id=1, b=2  [{a NULL 0} {name "x" "x "}]} `+
		`{id=2, b=0  [{name ..."ééééééééaééééééééééééééé"... ..."éééééééébééééééééééééééé"...}]} `+
		`{id=3, b=0  [{number of rows 2 1}]} {id=4, b=0 source []} {id=5, b=0 target []}]`)
	testkit.Equal(t, fmt.Sprint(testkit.Must(Rows(t.Context(), from, to, nil)).First[0]), `{id=1, a=NULL, b=2, name="x" source []}`)
}

func TestAMissingTailTakesFourPasses(t *testing.T) {
	rows, passes := make([]row, 100_000), 0
	for i := range rows {
		rows[i].id = int64(i)
	}
	got := testkit.Must(Rows(t.Context(), counted(tableOf(rows), &passes), tableOf(rows[:80_000]), []int{0}))
	testkit.Equal(t, got.First[9].Key, "id=80009")
	testkit.Equal(t, passes, 4)
}

func TestRowsThatKeepChangingEndUnequal(t *testing.T) {
	for _, settles := range []bool{false, true} {
		rows, pass := make([]row, 1000), int64(0)
		c := newComparison(tableOf(rows), func(ctx context.Context, use func(frame.Stream) error) error {
			changed := slices.Clone(rows)
			for i := 0; i < len(changed) && (pass == 0 || !settles); i++ {
				changed[i].a = pass*1000 + int64(i)
			}
			pass++
			return tableOf(changed)(ctx, use)
		}, []int{0})
		c.room = 100
		testkit.Equal(t, testkit.Must(c.run(t.Context())).Equal, false)
	}
}

func TestErrorsEndBothSides(t *testing.T) {
	broken, table := errors.New("broken"), tableOf([]row{{}})
	for _, side := range []Side{
		func(context.Context, func(frame.Stream) error) error { return broken },
		func(_ context.Context, use func(frame.Stream) error) error {
			return use(func(yield func(*frame.Frame, error) bool) { yield(nil, broken) })
		},
		func(ctx context.Context, use func(frame.Stream) error) error {
			return errors.Join(table(ctx, use), broken)
		},
	} {
		testkit.WantIs(t, testkit.ErrorOf(Rows(t.Context(), table, side, nil)), broken)
		testkit.WantIs(t, testkit.ErrorOf(Rows(t.Context(), side, table, nil)), broken)
	}
	testkit.WantText(t, testkit.ErrorOf(Rows(t.Context(), table, sideOf(cell(t, "int8")), nil)), "4 columns", "has 1")
	testkit.WantText(t, testkit.ErrorOf(Rows(t.Context(), table, table, []int{4})), "key")
	testkit.WantText(t, testkit.ErrorOf(Rows(t.Context(), table, sideOf(), nil)), "no columns")
}

func lineitems(rows int) (frames []*frame.Frame) {
	for f := range workload.Lineitem(rows) {
		frames = append(frames, f.Clone())
	}
	return frames
}

func TestEqualRowsAllocateLittle(t *testing.T) {
	side := sideOf(lineitems(20_000)...)
	if n := testing.AllocsPerRun(1, func() { testkit.Must(Rows(t.Context(), side, side, []int{0, 3})) }); n > 1000 {
		t.Errorf("%v allocations", n)
	}
}

// BenchmarkEqual gives, with -cpu 1, the cost of a row on one side.
func BenchmarkEqual(b *testing.B) {
	for _, size := range []struct{ rows, repeats int }{{10, 1}, {4000, 250}} {
		b.Run(fmt.Sprint(size.rows*size.repeats), func(b *testing.B) {
			side := sideOf(slices.Repeat(lineitems(size.rows), size.repeats)...)
			b.ReportAllocs()
			for b.Loop() {
				testkit.Must(Rows(b.Context(), side, side, []int{0, 3}))
			}
			b.ReportMetric(float64(b.Elapsed())/float64(2*b.N*size.rows*size.repeats), "ns/row")
		})
	}
}
