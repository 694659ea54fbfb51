package frame_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/testkit"
)

// partition returns the rows of each group, in order of first appearance.
func (m model) partition(keys []int) (groups [][][]*cell) {
	if len(keys) == 0 {
		return [][][]*cell{m.rows}
	}
	index := map[string]int{}
	for _, row := range m.rows {
		id := ""
		for _, at := range keys {
			if id += "|"; row[at] != nil {
				id += row[at].rank.String()
			}
		}
		if _, ok := index[id]; !ok {
			index[id], groups = len(groups), append(groups, nil)
		}
		groups[index[id]] = append(groups[index[id]], row)
	}
	return groups
}

func valuesAt(rows [][]*cell, at int) (values []*cell) {
	for _, row := range rows {
		if row[at] != nil {
			values = append(values, row[at])
		}
	}
	return values
}

func extremes(values []*cell) (least, greatest *cell) {
	if len(values) == 0 {
		return nil, nil
	}
	byRank := func(a, b *cell) int { return a.rank.Cmp(b.rank) }
	return slices.MinFunc(values, byRank), slices.MaxFunc(values, byRank)
}

func total(d domain, values []*cell) (text string, fits bool) {
	sum := new(big.Rat)
	for _, v := range values {
		sum.Add(sum, v.rank)
	}
	switch text = sum.FloatString(d.Scale); {
	case len(values) == 0:
		return null, true
	case d.Kind.IsUnsigned():
		return text, sum.Num().IsUint64()
	case d.Kind.IsInteger():
		return text, sum.Num().IsInt64()
	case d.Kind.IsFloat(): // the domains' floats add without rounding
		f, _ := sum.Float64()
		return strconv.FormatFloat(f, 'f', -1, 64), true
	}
	return text, len(strings.TrimPrefix(text, "-")) <= 77
}

func checkGroups(t *testing.T, r *rand.Rand, m model, keys []int, at int) {
	t.Helper()
	d := m.domains[at]
	var names, want []string
	for _, key := range keys {
		names = append(names, m.domains[key].Name)
	}
	aggregates := []frame.Aggregate{frame.Count(), frame.CountOf(d.Name), frame.Min(d.Name), frame.Max(d.Name)}
	if d.Kind.IsNumber() {
		aggregates = append(aggregates, frame.Sum(d.Name))
	}
	got := frame.Group(m.stream(t, r), names, aggregates...)
	for _, rows := range m.partition(keys) {
		line := ""
		for _, key := range keys {
			line += rows[0][key].String() + "|"
		}
		values := valuesAt(rows, at)
		least, greatest := extremes(values)
		line += fmt.Sprintf("%d|%d|%v|%v", len(rows), len(values), least, greatest)
		if d.Kind.IsNumber() {
			sum, fits := total(d, values)
			if line += "|" + sum; !fits {
				expectError(t, got, "overflows")
				return
			}
		}
		want = append(want, line)
	}
	expect(t, fmt.Sprintf("%s by %v", d.Name, names), got, want...)
}

func TestGroupsOfEveryKindAgreeWithTheModel(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 5))
	all := domains()
	for _, key := range all {
		for _, value := range all {
			if value.Name == key.Name {
				value.Name = "again"
			}
			third := pick(r, all)
			third.Name = "third"
			m := newModel(r, []domain{key, value, third}, pick(r, []int{0, 1, 5, 40, 400}))
			for _, keys := range [][]int{nil, {0}, {2, 0}, {0, 1, 2}} {
				checkGroups(t, r, m, keys, 1)
			}
		}
	}
}

func TestManyGroupsAgreeWithTheModel(t *testing.T) {
	for seed := range uint64(4) {
		r := rand.New(rand.NewPCG(seed, 6))
		m := newModel(r, manyValued(r, 6000), 6000)
		for _, keys := range [][]int{{0}, {1}, {2}, {3}, {0, 1}, {3, 2, 0}} {
			checkGroups(t, r, m, keys, r.IntN(2))
		}
	}
}

// Keys that start far apart are hashed, and found by position once they have filled their range.
func TestKeysSurviveChangesOfDensity(t *testing.T) {
	const n = 200_000
	f := frame.New(field("k", frame.Int64))
	for _, k := range rand.New(rand.NewPCG(7, 8)).Perm(n) {
		frame.Append(f.Column(0), int64(k-n/2))
	}
	outlier := frame.New(field("k", frame.Int64))
	frame.Append[int64](outlier.Column(0), math.MinInt64, math.MinInt64)
	groups := 0
	for got, err := range frame.Group(streamOf(f, outlier, f), []string{"k"}, frame.Count()) {
		testkit.Check(t, err)
		for i, k := range frame.Values[int64](got.Column(0)) {
			if count := frame.Values[int64](got.Column(1))[i]; count != 2 || groups < n && k != frame.Values[int64](f.Column(0))[groups] {
				t.Fatalf("group %d has key %d and count %d", groups, k, count)
			}
			groups++
		}
	}
	if groups != n+1 {
		t.Errorf("got %d groups, want %d", groups, n+1)
	}
}

func TestOnlyATotalThatDoesNotFitOverflows(t *testing.T) {
	sum := func(kind frame.Kind, texts ...string) frame.Stream {
		return frame.Group(column(t, frame.Type{Kind: kind}, texts...), nil, frame.Sum("x"))
	}
	const most = "9223372036854775807"
	expect(t, "there and back", sum(frame.Int64, most, most, "-"+most), most)
	expect(t, "wider than the input", sum(frame.Int8, "127", "127"), "254")
	expectError(t, sum(frame.Int64, most, "1"), `"sum(x)" overflows int64 with a total of 9223372036854775808`)
	expectError(t, sum(frame.Int64, "-"+most, "-2"), "overflows int64")
	expectError(t, sum(frame.Uint64, "18446744073709551615", "1"), "overflows uint64")
	expectError(t, sum(frame.Float64, "1e308", "1e308", "-1e308"), `"x" overflows float64`)
}

func TestGroupNamesAndTypesItsColumns(t *testing.T) {
	price := frame.Decimal(9, 2)
	want := []frame.Field{
		{Name: "x", Type: price},
		{Name: "count", Type: frame.Type{Kind: frame.Int64}, NotNull: true},
		{Name: "sum(x)", Type: frame.Decimal(38, 2)},
		{Name: "least", Type: price},
	}
	for f, err := range frame.Group(column(t, price), []string{"x"}, frame.Count(), frame.Sum("x"), frame.Min("x").As("least")) {
		if err != nil || !slices.Equal(f.Fields(), want) {
			t.Errorf("got %v, %v", f, err)
		}
	}
}

func TestGroupingCanBeReadBetweenFrames(t *testing.T) {
	f := frame.New(field("k", frame.Int8))
	frame.Append[int8](f.Column(0), 5, 6, 5)
	g := frame.NewGrouping([]string{"k"}, frame.Count())
	expectError(t, g.Frames(), "no frame")
	for _, want := range [][]string{{"5|2", "6|1"}, {"5|4", "6|2"}} {
		testkit.Check(t, g.Add(f))
		expect(t, "so far", g.Frames(), want...)
	}
	if g.Add(frame.New(field("k", frame.Uint8))) == nil || g.Add(f) == nil {
		t.Error("a frame with other fields did not fail the grouping for good")
	}
	expectError(t, g.Frames(), `changed from "k", int8`)
}
