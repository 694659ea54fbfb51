package harness

import (
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func TestContendersTakeTurns(t *testing.T) {
	var order string
	failure := errors.New("a wrong answer")
	contender := func(name string) Contender {
		return Contender{Name: name, Turn: func() (Sample, error) {
			if order += name; len(order) > 7 {
				return Sample{}, failure
			}
			return Sample{Units: len(order)}, nil
		}}
	}
	both := []Contender{contender("a"), contender("b")}
	results, err := Rounds(t.Context(), 3, both)
	if err != nil || order != "ababab" || !slices.Equal(results[1].Samples, []Sample{{Units: 2}, {Units: 4}, {Units: 6}}) {
		t.Errorf("the turns were %s, with %v, %v", order, results, err)
	}
	if _, err := Rounds(t.Context(), 3, both); !errors.Is(err, failure) || order != "abababab" {
		t.Errorf("the turns were %s, with %v", order, err)
	}
}

func TestRatiosAreToTheFirstAndToTheBestPeer(t *testing.T) {
	result := func(name string, side Side, cpu ...time.Duration) Result {
		r := Result{Contender: Contender{Name: name, Side: side}}
		for _, d := range cpu {
			r.Samples = append(r.Samples, Sample{Units: 10, CPU: d})
		}
		return r
	}
	results := []Result{result("ours", Ours, 900, 80, 100, 120, 50), result("slow", Peer, 8000), result("quick", Peer, 300, 500), result("limit", Reference, 5)}
	for _, c := range []struct {
		best    bool
		results []Result
		want    string
	}{
		{false, results, "ours 10.0 ±20% 1.00 4.00 slow 800 80.0 0.050 quick 40.0 ±25% 4.00 1.00 limit 0.500 0.050 80.0"},
		{true, results[:3], "ours 5.00 ±20% 1.00 6.00 slow 800 160 0.037 quick 30.0 ±25% 6.00 1.00"},
		{false, results[:1], "ours 10.0 ±20% 1.00 -"},
	} {
		var out strings.Builder
		err := Contest{Name: "job", Unit: "row", Columns: []Column{CPU.Compared()}, Best: c.best}.report(&out, c.results)
		if got := strings.Join(strings.Fields(out.String()), " "); err != nil || got != "job CPU ns/row x first lead "+c.want {
			t.Errorf("got %v:\n%s\nwant %s", err, &out, c.want)
		}
	}
}

func TestCallersShareEveryCall(t *testing.T) {
	for _, callers := range []int{1, 3, 64} {
		var made [10]atomic.Int32
		s, err := Calls(len(made), callers, func(i int) error { made[i].Add(1); return nil })
		for i := range made {
			if n := made[i].Load(); n != 1 || err != nil || s.Units != len(made) {
				t.Errorf("%d callers made call %d of %d %d times: %v", callers, i, s.Units, n, err)
			}
		}
	}
}
