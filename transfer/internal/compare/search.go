package compare

import (
	"context"
	"maps"
	"math"
	"slices"
	"sort"
)

const (
	mostDifferences = 10
	mostSurpluses   = 2 * mostDifferences // a changed row is one too many on each side

	// The limits with which samples start. The first pass must be cheap, and a small table needs no sample.
	every, sparse = math.MaxUint64, math.MaxUint64 >> 8
)

// A sample counts the rows whose hashes are within a limit, which it lowers to stay in its room.
type sample struct {
	limit  uint64
	room   int
	counts map[string]int64 // by mark
}

func (c *comparison) newSamples(limit uint64) [2]*sample {
	return [2]*sample{{limit, c.room, map[string]int64{}}, {limit, c.room, map[string]int64{}}}
}

func (s *sample) add(mark []byte) {
	for s.counts[string(mark)]++; len(s.counts) > s.room; {
		s.limit /= 2
		maps.DeleteFunc(s.counts, func(mark string, _ int64) bool { return hashOf(mark) > s.limit })
	}
}

func sortedMarks(samples [2]*sample) []string {
	marks := slices.AppendSeq(slices.Collect(maps.Keys(samples[0].counts)), maps.Keys(samples[1].counts))
	slices.Sort(marks)
	return slices.Compact(marks)
}

// A span is the marks from one up to another. An empty end is no end.
type span struct{ start, end string }

func within(spans []span, mark []byte) bool {
	at := sort.Search(len(spans), func(i int) bool { return spans[i].start > string(mark) })
	return at > 0 && (spans[at-1].end == "" || string(mark) < spans[at-1].end)
}

// A surplus is a row that one side has more often than the other.
type surplus struct {
	mark string
	side int
}

// search finds the lowest surpluses. It cuts the order of the keys into spans at a sample's marks, and keeps the
// first that differ, until their rows are few enough to count one by one. Unlike buckets of hashes, spans
// narrow the search just as fast when many rows differ.
func (c *comparison) search(ctx context.Context, samples [2]*sample, rows int64) ([]surplus, error) {
	const mostRounds = 16 // each leaves a few rows in a thousand, unless the tables keep changing
	suspects := []span{{}}
	for round := range mostRounds {
		var err error
		if round > 0 || rows > int64(c.room) {
			if suspects, err = c.narrow(ctx, suspects, sortedMarks(samples)); err != nil || len(suspects) == 0 {
				return nil, err
			}
		}
		samples = c.newSamples(every)
		err = c.pass(ctx, func(side int, r *reader) {
			for row, hash := range r.hashes {
				if hash > samples[side].limit {
					continue
				}
				if mark := r.mark(row); within(suspects, mark) {
					samples[side].add(mark)
				}
			}
		})
		if err != nil {
			return nil, err
		}
		if samples[0].limit == every && samples[1].limit == every {
			return surplusesOf(samples), nil
		}
	}
	return nil, nil
}

// narrow cuts spans at the given marks, and returns the first pieces whose rows differ.
func (c *comparison) narrow(ctx context.Context, spans []span, cuts []string) (differing []span, err error) {
	for _, s := range spans {
		if cuts = append(cuts, s.start); s.end != "" {
			cuts = append(cuts, s.end)
		}
	}
	slices.Sort(cuts)
	digests := [2][]digest{make([]digest, len(cuts)), make([]digest, len(cuts))}
	err = c.pass(ctx, func(side int, r *reader) {
		for row, hash := range r.hashes {
			if mark := r.mark(row); within(spans, mark) {
				digests[side][sort.Search(len(cuts), func(i int) bool { return cuts[i] > string(mark) })-1].add(hash)
			}
		}
	})
	cuts = append(cuts, "")
	for i := range digests[0] {
		if digests[0][i] != digests[1][i] && len(differing) < mostSurpluses {
			differing = append(differing, span{cuts[i], cuts[i+1]})
		}
	}
	return differing, err
}

func surplusesOf(samples [2]*sample) (found []surplus) {
	for _, mark := range sortedMarks(samples) {
		switch more := samples[0].counts[mark] - samples[1].counts[mark]; {
		case len(found) == mostSurpluses: // beyond these, a key's other row may be outside the spans
			return found
		case more > 0:
			found = append(found, surplus{mark, 0})
		case more < 0:
			found = append(found, surplus{mark, 1})
		}
	}
	return found
}
