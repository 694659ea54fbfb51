package frame

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

const (
	maxGroups      = 1 << 30
	groupFrameRows = 1024
)

// Group reads all its input, and then yields a row for each distinct combination
// of the key columns, in order of first appearance: the keys, then the aggregates.
//
// As in SQL, NULL keys make one group, and with no keys there is exactly one
// row even if the input has none. Keys are equal as for [Equal]; a Variant
// cannot be one. Memory grows with the number of groups, not of rows.
func Group(in Stream, keys []string, aggregates ...Aggregate) Stream {
	keys, aggregates = slices.Clone(keys), slices.Clone(aggregates)
	return func(yield func(*Frame, error) bool) {
		g := NewGrouping(keys, aggregates...)
		for f, err := range in {
			if err == nil {
				err = g.Add(f)
			}
			if err != nil {
				yield(nil, err)
				return
			}
		}
		g.Frames()(yield)
	}
}

// A Grouping is [Group] for a caller that reads the input itself, so that
// several groupings can share one pass over it. It is for one goroutine at a time.
type Grouping struct {
	keyNames   []string
	aggregates []Aggregate

	input   []Field // of the first frame
	output  []Field
	keys    []key
	tallies []tally
	size    int // the number of groups
	err     error

	// Scratch space, by row of the current frame.
	groups, numbers []int32
	codes           []uint64
}

// NewGrouping returns a grouping that has no rows yet.
func NewGrouping(keys []string, aggregates ...Aggregate) *Grouping {
	return &Grouping{keyNames: slices.Clone(keys), aggregates: slices.Clone(aggregates)}
}

// Add takes in the rows of f, and keeps no reference to it. All frames must have
// the same fields. An error is final: later calls and [Grouping.Frames] repeat it.
func (g *Grouping) Add(f *Frame) error {
	if g.err == nil && g.input == nil {
		g.err = g.bind(f)
	}
	if g.err == nil {
		g.err = g.checkFields(f)
	}
	if g.err == nil {
		g.err = g.assign(f)
	}
	for i := 0; i < len(g.tallies) && g.err == nil; i++ {
		g.err = g.tallies[i].add(f, g.groups, g.size)
	}
	return g.err
}

// Frames yields the groups of the rows added so far.
func (g *Grouping) Frames() Stream {
	return func(yield func(*Frame, error) bool) {
		switch {
		case g.err != nil:
			yield(nil, g.err)
			return
		case g.input == nil:
			yield(nil, errNoFrame)
			return
		}
		out := New(g.output...)
		for from := 0; from == 0 || from < g.size; from += groupFrameRows {
			if err := g.fill(out, from, min(from+groupFrameRows, g.size)); err != nil {
				yield(nil, err)
				return
			}
			if !yield(out, nil) {
				return
			}
		}
	}
}

func (g *Grouping) bind(f *Frame) error {
	if len(g.keyNames)+len(g.aggregates) == 0 {
		return errors.New("frame: a grouping needs a key or an aggregate")
	}
	positions, err := f.findAll(g.keyNames)
	if err != nil {
		return err
	}
	g.input, g.keys = f.Fields(), make([]key, len(positions))
	for i, at := range positions {
		if g.input[at].Kind == Variant {
			return refuse("group by", &g.input[at])
		}
		g.keys[i].at = at
		g.keys[i].first.SetField(g.input[at])
		g.output = append(g.output, g.input[at])
	}
	g.tallies = make([]tally, len(g.aggregates))
	for i, a := range g.aggregates {
		field, err := g.tallies[i].bind(f, a)
		if err != nil {
			return err
		}
		g.output = append(g.output, field)
	}
	return nil
}

func (g *Grouping) checkFields(f *Frame) error {
	if f.Width() != len(g.input) {
		return fmt.Errorf("frame: a frame of %d columns was added to a grouping of frames of %d", f.Width(), len(g.input))
	}
	for i := range g.input {
		if was, is := &g.input[i], &f.columns[i].Field; was.Name != is.Name || was.Kind != is.Kind || was.Scale != is.Scale {
			return fmt.Errorf("frame: column %d of a grouping's input changed from %q, %s of scale %d, to %q, %s of scale %d",
				i+1, was.Name, was.Kind, was.Scale, is.Name, is.Kind, is.Scale)
		}
	}
	return nil
}

// assign finds the group of each row, and makes those that are new.
func (g *Grouping) assign(f *Frame) error {
	n := f.Len()
	g.groups = resize(g.groups, n)
	if len(g.keys) == 0 {
		g.size = 1 // and g.groups stays zero
		return nil
	}
	if n > maxGroups-g.size {
		return fmt.Errorf("frame: a grouping holds at most %d groups", maxGroups)
	}
	g.numbers, g.codes = resize(g.numbers, n), resize(g.codes, n)
	first := &g.keys[0]
	first.number(f.Column(first.at), g.groups, g.codes)
	size := len(first.values.codes)
	for i := 1; i < len(g.keys); i++ {
		k := &g.keys[i]
		k.number(f.Column(k.at), g.numbers, g.codes)
		k.refine(g.groups, g.numbers, g.codes)
		size = len(k.pairs.codes)
	}
	if size == g.size {
		return nil
	}
	return g.keepNewKeys(f)
}

func (g *Grouping) keepNewKeys(f *Frame) error {
	rows, next := g.numbers[:0], int32(g.size)
	for row, group := range g.groups {
		if group == next {
			rows, next = append(rows, int32(row)), next+1
		}
	}
	g.size = int(next)
	for i := range g.keys {
		k := &g.keys[i]
		c := f.Column(k.at)
		if len(c.data) > math.MaxInt32-len(k.first.data) {
			return fmt.Errorf("frame: the keys of column %q need 2 GiB or more; group by something shorter", c.Name)
		}
		k.first.AppendRows(c, rows)
	}
	return nil
}

func (g *Grouping) fill(out *Frame, from, to int) error {
	out.Truncate(0)
	for i := range g.keys {
		out.columns[i].AppendRange(&g.keys[i].first, from, to)
	}
	for i := range g.tallies {
		if err := g.tallies[i].emit(&out.columns[len(g.keys)+i], from, to); err != nil {
			return err
		}
	}
	return nil
}
