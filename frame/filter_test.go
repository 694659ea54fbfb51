package frame_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/millrace/millrace/frame"
)

// In this order, AND is the minimum and OR the maximum.
const (
	no = iota - 1
	unknown
	yes
)

func truth(b bool) int {
	if b {
		return yes
	}
	return no
}

type condition struct {
	frame.Predicate
	name string
	eval func(row []*cell) int
}

var comparisons = []struct {
	name   string
	build  func(string, any) frame.Predicate
	orders []int
}{
	{"=", frame.Equal, []int{0}},
	{"<", frame.Less, []int{-1}},
	{"<=", frame.LessOrEqual, []int{-1, 0}},
	{">", frame.Greater, []int{1}},
	{">=", frame.GreaterOrEqual, []int{0, 1}},
}

// constants returns a domain's values and, for numbers, some between and beyond them.
func constants(d domain) []*cell {
	cells := slices.Clone(d.cells)
	if d.Kind.IsNumber() {
		for _, text := range []string{"2.5", "-0.0005", "-1", "256", "-129", "18446744073709551616", "-9223372036854775809",
			"127.5", "-128.5", fmt.Sprintf("1%080d", 0), fmt.Sprintf("-1%080d", 0)} {
			cells = append(cells, number(text))
		}
	}
	return cells
}

func compared(d domain, at, operator int, constant *cell) condition {
	op := comparisons[operator]
	var value any = constant.text
	if d.Kind == frame.Bool {
		value = constant.text == "1"
	}
	return condition{op.build(d.Name, value), fmt.Sprintf("%s %s %q", d.Name, op.name, constant), func(row []*cell) int {
		if row[at] == nil {
			return unknown
		}
		return truth(slices.Contains(op.orders, row[at].rank.Cmp(constant.rank)))
	}}
}

func negated(c condition) condition {
	return condition{frame.Not(c.Predicate), "not " + c.name, func(row []*cell) int { return -c.eval(row) }}
}

func randomLeaf(r *rand.Rand, domains []domain) condition {
	at, other := r.IntN(len(domains)), r.IntN(len(domains))
	d := domains[at]
	switch r.IntN(8) {
	case 0:
		return condition{frame.IsNull(d.Name), d.Name + " is null", func(row []*cell) int { return truth(row[at] == nil) }}
	case 1:
		return condition{frame.Equal(d.Name, nil), d.Name + " = null", func([]*cell) int { return unknown }}
	case 2:
		shorter := func(c []*frame.Column, row int) bool {
			return len(c[0].AppendText(nil, row)) < len(c[1].AppendText(nil, row))
		}
		return condition{frame.WhereRow([]string{d.Name, domains[other].Name}, shorter), "shorter", func(row []*cell) int {
			if row[at] == nil || row[other] == nil {
				return unknown
			}
			return truth(len(row[at].text) < len(row[other].text))
		}}
	}
	return compared(d, at, r.IntN(len(comparisons)), pick(r, constants(d)))
}

func randomCondition(r *rand.Rand, domains []domain, depth int) condition {
	shape := r.IntN(4)
	switch {
	case depth == 0 || shape == 0:
		return randomLeaf(r, domains)
	case shape == 1:
		return negated(randomCondition(r, domains, depth-1))
	}
	join, sign, name := frame.And, yes, "and("
	if shape == 2 {
		join, sign, name = frame.Or, no, "or("
	}
	var terms []condition
	var predicates []frame.Predicate
	for range r.IntN(4) {
		term := randomCondition(r, domains, depth-1)
		terms, predicates, name = append(terms, term), append(predicates, term.Predicate), name+term.name+"; "
	}
	return condition{join(predicates...), name + ")", func(row []*cell) int {
		least := yes
		for _, term := range terms {
			least = min(least, sign*term.eval(row))
		}
		return sign * least
	}}
}

func (m model) filter(c condition) model {
	m.rows = slices.DeleteFunc(slices.Clone(m.rows), func(row []*cell) bool { return c.eval(row) != yes })
	return m
}

func TestEveryComparisonOfEveryKindAgreesWithTheModel(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, d := range domains() {
		for range 4 {
			m := newModel(r, []domain{d}, 70)
			for operator := range comparisons {
				for _, constant := range constants(d) {
					c := compared(d, 0, operator, constant)
					for _, c := range []condition{c, negated(c)} {
						expect(t, c.name, frame.Filter(m.stream(t, r), c.Predicate), m.filter(c).texts()...)
					}
				}
			}
		}
	}
}

func TestNestedFiltersAgreeWithTheModel(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 3))
		all := domains()
		r.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		m := newModel(r, all[:5], r.IntN(400))
		inner, outer, limit := randomCondition(r, m.domains, 3), randomCondition(r, m.domains, 1), r.IntN(200)
		s := frame.Filter(frame.Filter(m.stream(t, r), inner.Predicate), outer.Predicate)
		want := m.filter(inner).filter(outer)
		what := fmt.Sprintf("seed %d: %s, then %s", seed, inner.name, outer.name)
		expect(t, what, s, want.texts()...)

		want.rows = want.rows[:min(limit, len(want.rows))]
		for i, row := range want.rows {
			want.rows[i] = []*cell{row[3], row[0], row[3]}
		}
		expect(t, what, frame.Limit(frame.Project(s, all[3].Name, all[0].Name, all[3].Name), limit), want.texts()...)
	}
}

func TestGoConstantsKeepTheirMeaning(t *testing.T) {
	type label string
	type id [16]byte
	of := func(kind frame.Kind) frame.Type { return frame.Type{Kind: kind} }
	tokyo := time.Date(2024, 3, 1, 8, 0, 0, 0, time.FixedZone("", 9*3600))
	for _, c := range []struct {
		typ          frame.Type
		value        any
		equal, other string
	}{
		{of(frame.Int8), uint64(7), "7", "8"},
		{of(frame.Uint64), uint64(math.MaxUint64), "18446744073709551615", "0"},
		{of(frame.Int64), 3.0, "3", "4"},
		{frame.Decimal(9, 2), 0.07, "0.07", "0.06"},
		{frame.Decimal(9, 2), float32(0.07), "0.07", "0.06"},
		{frame.Decimal(30, 2), -5, "-5.00", "-0.05"},
		{of(frame.Float32), float32(0.1), "0.1", "0.2"},
		{of(frame.Float64), 2, "2", "2.5"},
		{of(frame.String), label("a"), "a", "A"},
		{of(frame.Bytes), []byte{0xff}, "\xff", ""},
		{of(frame.UUID), id{15: 1}, "00000000-0000-0000-0000-000000000001", "01000000-0000-0000-0000-000000000000"},
		{of(frame.Duration), -time.Hour, "-01:00:00", "01:00:00"},
		{of(frame.Date), tokyo.Add(-8 * time.Hour), "2024-03-01", "2024-02-29"},
		{of(frame.DateTime), tokyo, "2024-03-01 08:00:00", "2024-02-29 23:00:00"},
		{of(frame.Timestamp), tokyo, "2024-02-29 23:00:00+00:00", "2024-03-01 08:00:00+00:00"},
		{of(frame.DateTimeOffset), tokyo, "2024-03-01 00:00:00 +01:00", "2024-03-01 08:00:00 +00:00"},
	} {
		expect(t, fmt.Sprint(c.typ, c.value), frame.Filter(column(t, c.typ, c.other, c.equal), frame.Equal("x", c.value)), c.equal)
	}
	days := column(t, of(frame.Date), "2024-03-01", "2024-03-02")
	expect(t, "a date is its midnight", frame.Filter(days, frame.Less("x", tokyo)), "2024-03-01")
	expect(t, "and no later", frame.Filter(days, frame.Equal("x", tokyo)))
}

func TestTheZeroTimestampIsTheOnlyInstantOutsideTheCalendar(t *testing.T) {
	f := frame.New(field("x", frame.Timestamp))
	frame.Append[int64](f.Column(0), 0, math.MinInt64)
	expect(t, "zero", frame.Filter(streamOf(f), frame.Equal("x", "0000-00-00")), "0000-00-00 00:00:00+00:00")
	expectError(t, frame.Filter(streamOf(f), frame.Less("x", "2024-02-30")), "cannot compare")
}

func TestNaNIsOneValueBelowAllOthers(t *testing.T) {
	f := frame.New(field("x", frame.Float64))
	frame.Append(f.Column(0), 1, math.NaN(), math.Inf(-1), -math.NaN())
	s := streamOf(f)
	expect(t, "below", frame.Filter(s, frame.Less("x", math.Inf(-1))), "NaN", "NaN")
	expect(t, "above", frame.Filter(s, frame.Greater("x", math.NaN())), "1", "-Inf")
	expect(t, "groups", frame.Group(s, []string{"x"}, frame.Count()), "1|1", "NaN|2", "-Inf|1")
	expect(t, "extremes", frame.Group(s, nil, frame.Min("x"), frame.Max("x"), frame.Sum("x")), "NaN|1|NaN")
}

func TestWhereNeverSeesANull(t *testing.T) {
	even := frame.Where("x", func(v int16) bool {
		if v == 0 {
			t.Error("called for a NULL")
		}
		return v%2 == 0
	})
	s := column(t, frame.Type{Kind: frame.Int16}, "1", null, "2")
	expect(t, "even", frame.Filter(s, even), "2")
	expect(t, "odd", frame.Filter(s, frame.Not(even)), "1")
}

func TestFilteredFrameActsLikeAnyOther(t *testing.T) {
	f := frame.New(field("n", frame.Int8), field("s", frame.String))
	frame.Append[int8](f.Column(0), 1, 2, 3)
	for _, s := range []string{"a", "b", "c"} {
		f.Column(1).AppendString(s)
	}
	for got := range frame.Filter(streamOf(f, f, f), frame.Greater("n", 1)) {
		var readers sync.WaitGroup
		for range 4 {
			readers.Go(func() {
				if s := string(got.Column(1).Bytes(0)); s != "b" {
					t.Errorf("a goroutine read %q", s)
				}
			})
		}
		readers.Wait()
		got.Truncate(1)
		got.AppendRange(f, 0, 1)
		expect(t, "changed", streamOf(got.Clone()), "2|b", "1|a")
	}
}

func FuzzConstant(f *testing.F) {
	for _, seed := range []string{"-2.50", ".", "1e999999999", "2024-02-30 01:02:03.5 +05:30", "-838:59:59", "00000000-0000-0000-0000-0000000000ff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, constant string) {
		for _, d := range domains() {
			s, matched := column(t, d.Type, d.cells[0].text, d.cells[1].text), 0
			for _, compare := range []func(string, any) frame.Predicate{frame.Less, frame.Equal, frame.Greater} {
				rows, _ := read(t, frame.Filter(s, compare("x", constant)))
				matched += len(rows)
			}
			if _, err := read(t, frame.Filter(s, frame.Equal("x", constant))); err == nil && matched != 2 {
				t.Errorf("%s: <, = and > %q match %d of 2 rows in all", d.Name, constant, matched)
			}
		}
	})
}
