package frame_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/testenv"
)

var operators = map[string]func(frame.Stream) frame.Stream{
	"filter":  func(s frame.Stream) frame.Stream { return frame.Filter(s, frame.Greater("x", 1)) },
	"project": func(s frame.Stream) frame.Stream { return frame.Project(s, "x") },
	"limit":   func(s frame.Stream) frame.Stream { return frame.Limit(s, 100) },
	"group":   func(s frame.Stream) frame.Stream { return frame.Group(s, []string{"x"}) },
}

func oneAndTwo() *frame.Frame {
	f := frame.New(field("x", frame.Int8))
	frame.Append[int8](f.Column(0), 1, 2)
	return f
}

func TestOperatorsPassOnErrorsEmptinessAndBreaks(t *testing.T) {
	broken := errors.New("broken")
	failing := func(yield func(*frame.Frame, error) bool) { _ = yield(oneAndTwo(), nil) && yield(nil, broken) }
	for name, apply := range operators {
		if _, err := read(t, apply(failing)); err != broken {
			t.Errorf("%s: got error %v", name, err)
		}
		expect(t, name, apply(streamOf(frame.New(field("x", frame.Int8)))))
		for range apply(streamOf(oneAndTwo(), oneAndTwo())) {
			break // the runtime panics if the operator yields again
		}
	}
	if _, err := frame.Collect(failing); err != broken {
		t.Errorf("Collect: got error %v", err)
	}
	if _, err := frame.Collect(streamOf()); err == nil {
		t.Error("Collect made a table without fields")
	}
}

func TestLimitReadsNoMoreThanItNeeds(t *testing.T) {
	for limit, want := range []int{1, 1, 1, 2, 2, 3} {
		pulled, f := 0, oneAndTwo()
		endless := func(yield func(*frame.Frame, error) bool) {
			for pulled++; yield(f, nil); {
				pulled++
			}
		}
		expect(t, "limit", frame.Limit(endless, limit), []string{"1", "2", "1", "2", "1"}[:limit]...)
		if pulled != want || f.Len() != 2 {
			t.Errorf("limit %d read %d frames, want %d, and left %d rows in its input", limit, pulled, want, f.Len())
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	s := streamOf(frame.New(field("n", frame.Int32), field("s", frame.String), field("d", frame.Date),
		field("v", frame.Variant), field("twin", frame.Bool), field("twin", frame.Bool)))
	for want, stream := range map[string]frame.Stream{
		`no column is named "N"; the columns are n, s, d`: frame.Project(s, "N"),
		`columns 5 and 6 are both named "twin"`:           frame.Filter(s, frame.IsNull("twin")),
		`no column is named "a"`:                          frame.Filter(s, frame.Or(frame.Equal("a", nil))),
		`no column is named "b"`:                          frame.Filter(s, frame.WhereRow([]string{"b"}, nil)),
		`no column is named "c"`:                          frame.Group(s, nil, frame.Max("c")),
		`no column is named "e"`:                          frame.Group(s, []string{"e"}),
		"at least one column":                             frame.Project(s),
		"limit -1 is negative":                            frame.Limit(s, -1),
		"zero Predicate":                                  frame.Filter(s, frame.Not(frame.Predicate{})),
		"zero Aggregate":                                  frame.Group(s, nil, frame.Aggregate{}),
		"needs a key or an aggregate":                     frame.Group(s, nil),
		`"n", of kind int32, with the string 1e3`:         frame.Filter(s, frame.Less("n", "1e3")),
		`"s", of kind string, with the int 1`:             frame.Filter(s, frame.Equal("s", 1)),
		`"d", of kind date, with the int 19000`:           frame.Filter(s, frame.Equal("d", 19000)),
		"does not hold values of type int64":              frame.Filter(s, frame.Where("n", func(int64) bool { return true })),
		`cannot compare column "v", of kind variant`:      frame.Filter(s, frame.Equal("v", 1)),
		`cannot group by column "v", of kind variant`:     frame.Group(s, []string{"v"}),
		`maximum of column "v", of kind variant`:          frame.Group(s, nil, frame.Min("v")),
		`cannot sum column "d", of kind date`:             frame.Group(s, nil, frame.Sum("d")),
	} {
		expectError(t, stream, want)
	}
}

func TestVariantsPassThroughAndAreCounted(t *testing.T) {
	f, numbers := frame.New(field("v", frame.Variant)), oneAndTwo().Column(0)
	f.Column(0).AppendNull()
	f.Column(0).AppendVariant(numbers, 1)
	expect(t, "filtered", frame.Project(frame.Filter(streamOf(f), frame.Not(frame.IsNull("v"))), "v"), "2")
	expect(t, "counted", frame.Group(streamOf(f), nil, frame.CountOf("v")), "1")
}

func TestGoroutinesShareATableAndAPipeline(t *testing.T) {
	r := rand.New(rand.NewPCG(9, 10))
	m := newModel(r, domains(), 300)
	table, err := frame.Collect(m.stream(t, r))
	if err != nil || table.Len() != 300 {
		t.Fatal(table, err)
	}
	expect(t, "scan", table.Scan(), m.texts()...)
	c := randomCondition(r, m.domains, 3)
	pipeline, want := frame.Filter(table.Scan(), c.Predicate), m.filter(c).texts()
	var readers sync.WaitGroup
	for range 4 {
		readers.Go(func() {
			for f := range table.Scan() {
				f.Column(0).Validity()
			}
			if got, err := read(t, pipeline); err != nil || !slices.Equal(got, want) {
				t.Errorf("got %d rows and error %v, want %d rows", len(got), err, len(want))
			}
		})
	}
	readers.Wait()
}

func TestPipelinesAllocateNothingForARowOrAFrame(t *testing.T) {
	if testenv.Race {
		t.Skip("the race detector allocates")
	}
	r := rand.New(rand.NewPCG(11, 12))
	for _, d := range domains() {
		m := model{domains: []domain{d}}
		for i := range 200 {
			m.rows = append(m.rows, []*cell{append(d.cells, nil)[i%(len(d.cells)+1)]})
		}
		f := frame.New(d.Field)
		for part := range m.stream(t, r) {
			f.AppendRange(part, 0, part.Len())
		}
		aggregates := []frame.Aggregate{frame.Count(), frame.CountOf(d.Name), frame.Min(d.Name), frame.Max(d.Name)}
		if d.Kind.IsNumber() {
			aggregates = append(aggregates, frame.Sum(d.Name))
		}
		where := frame.Or(frame.IsNull(d.Name), compared(d, 0, 3, d.cells[0]).Predicate)
		g, sent, frames := frame.NewGrouping([]string{d.Name, d.Name}, aggregates...), 1, 0
		endless := func(yield func(*frame.Frame, error) bool) {
			yield(f, nil)
			if n := testenv.Allocs(10, func() { sent++; yield(f, nil) }); n != 0 {
				t.Errorf("%s: %v allocations for a frame", d.Name, n)
			}
		}
		for out, err := range frame.Limit(frame.Project(frame.Filter(endless, where), d.Name), 1<<30) {
			if frames++; err != nil || g.Add(out) != nil {
				t.Fatal(d.Name, err, g.Add(out))
			}
		}
		if frames != sent {
			t.Errorf("%s: %d frames came through", d.Name, frames)
		}
	}
}

func TestNewGroupsDoNotAllocateOneByOne(t *testing.T) {
	f := frame.New(field("x", frame.String))
	for i := range 50_000 {
		f.Column(0).AppendBytes([]byte{'l', 'o', 'n', 'g', ' ', 'k', 'e', 'y', byte(i), byte(i >> 8)})
	}
	n := testenv.Allocs(1, func() {
		testkit.Check(t, frame.NewGrouping([]string{"x"}, frame.Max("x")).Add(f))
	})
	if n > 500 {
		t.Errorf("%v allocations for 50,000 groups", n)
	}
}
