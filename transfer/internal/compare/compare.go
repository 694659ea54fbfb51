// Package compare finds whether two tables have the same rows, in any order and in
// bounded memory, and which rows differ first.
package compare

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"math/rand/v2"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/frame"
)

// A Side reads one table. It may be called again for another pass, and calls use once.
// Both sides are read at the same time, so neither may wait for the other's connection.
type Side func(ctx context.Context, use func(frame.Stream) error) error

// An Outcome is what [Rows] found. Its counts and its verdict come from one pass.
type Outcome struct {
	FromRows, ToRows int64
	Equal            bool
	// First has at most 10, lowest keys first. It may be empty if the tables changed meanwhile.
	First []Difference
}

// A Difference is a key whose rows are not the same on both sides.
type Difference struct {
	Key     string // such as `id=7, name="x"`; without a key, the whole row, shortened
	Only    string // "source", "target", or "" if both have the key
	Columns []ColumnDifference
}

// A ColumnDifference has two values, shortened around their first difference.
// If a key has more rows on one side, one that is named [RowCount] has their numbers.
type ColumnDifference struct{ Name, From, To string }

// RowCount is the Name under which the rows of a repeated key are counted.
const RowCount = "number of rows"

// Rows compares two tables whose columns correspond by position. key holds positions, and may be empty.
// Equal tables take one pass, and others usually three or four.
func Rows(ctx context.Context, from, to Side, key []int) (Outcome, error) {
	return newComparison(from, to, key).run(ctx)
}

type comparison struct {
	sides [2]*reader
	key   []int
	room  int // the most marks that a sample holds

	seed    maphash.Seed
	weights []weight // for each column
}

func newComparison(from, to Side, key []int) *comparison {
	c := &comparison{key: key, room: 1 << 15, seed: maphash.MakeSeed()}
	c.sides = [2]*reader{{comparison: c, read: from}, {comparison: c, read: to}}
	return c
}

func (c *comparison) run(ctx context.Context) (Outcome, error) {
	for {
		var totals [2]digest
		samples := c.newSamples(sparse)
		err := c.pass(ctx, func(side int, r *reader) {
			var total digest // of its own, as the sides would fight over a shared cache line
			for row, hash := range r.hashes {
				if total.add(hash); hash <= samples[side].limit {
					samples[side].add(r.mark(row))
				}
			}
			totals[side].merge(total)
		})
		if err != nil {
			return Outcome{}, err
		}
		outcome := Outcome{FromRows: totals[0].rows, ToRows: totals[1].rows, Equal: totals[0] == totals[1]}
		if outcome.Equal {
			return outcome, nil
		}
		if c.sides[0].paddedLate || c.sides[1].paddedLate {
			continue
		}
		surpluses, err := c.search(ctx, samples, max(outcome.FromRows, outcome.ToRows))
		if err == nil && len(surpluses) > 0 {
			outcome.First, err = c.describe(ctx, surpluses)
		}
		return outcome, err
	}
}

// pass reads both sides at once, and calls see on a side's goroutine for each frame that it has hashed.
func (c *comparison) pass(ctx context.Context, see func(side int, r *reader)) error {
	group, ctx := errgroup.WithContext(ctx)
	// How a column is compared depends on both of its types, so the first frames wait for each other.
	arrived, chosen := make(chan struct{}, len(c.sides)), make(chan struct{})
	for side, r := range c.sides {
		group.Go(func() error {
			began := false
			err := r.read(ctx, func(frames frame.Stream) error {
				for f, err := range frames {
					if err != nil {
						return err
					}
					if began {
						r.paddedLate = r.findPadding(f) || r.paddedLate
					} else {
						began = true
						r.begin(f)
						arrived <- struct{}{}
						if err := await(ctx, chosen); err != nil {
							return err
						}
					}
					r.hash(f)
					see(side, r)
				}
				return nil
			})
			if err == nil && !began {
				return errors.New("a table was read, but gave no columns")
			}
			return err
		})
	}
	group.Go(func() error {
		for range c.sides {
			if err := await(ctx, arrived); err != nil {
				return err
			}
		}
		err := c.chooseForms()
		if err == nil {
			close(chosen)
		}
		return err
	})
	return group.Wait()
}

func await(ctx context.Context, signal <-chan struct{}) error {
	select {
	case <-signal:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *comparison) chooseForms() error {
	from, to := c.sides[0].columns, c.sides[1].columns
	switch {
	case len(from) != len(to):
		return fmt.Errorf("the source has %d columns, and the target has %d", len(from), len(to))
	case slices.ContainsFunc(c.key, func(at int) bool { return at < 0 || at >= len(from) }):
		return fmt.Errorf("the key %v is not among the %d columns", c.key, len(from))
	}
	for i := range from {
		a, b := &from[i], &to[i]
		a.form, b.form = formOf(a.columnType, b.columnType), formOf(b.columnType, a.columnType)
		a.partner, b.partner = b.Kind, a.Kind
		a.inKey = len(c.key) == 0 || slices.Contains(c.key, i)
		b.inKey = a.inKey
	}
	for len(c.weights) < len(from) {
		c.weights = append(c.weights, weight{rand.Uint64(), rand.Uint64()})
	}
	return nil
}
