package main

import (
	"context"
	"database/sql"
	"fmt"
	"io"

	"github.com/millrace/millrace/peers/internal/spell"
)

const maxExamples = 10

// A comparison is the outcome of reading one query through two drivers.
type comparison struct {
	rows, values, differences int
	examples                  []example
	// sets has what was seen of each column of each result set.
	sets [][]column
}

type example struct{ where, theirs, ours string }

// note reports whether the two agree.
func (c *comparison) note(theirs, ours string, where func() string) bool {
	if theirs != ours {
		if c.differences++; len(c.examples) < maxExamples {
			c.examples = append(c.examples, example{where(), theirs, ours})
		}
	}
	return theirs == ours
}

// compare reads the query through the incumbent and through other, side by side, so
// that it holds only a row of each.
func (t *target) compare(ctx context.Context, q query, other *sql.DB) (*comparison, error) {
	c := new(comparison)
	return c, t.withoutWriting(ctx, t.theirs, func(theirTx *sql.Tx) error {
		return t.withoutWriting(ctx, other, func(ourTx *sql.Tx) error {
			theirs, err := q.rows(ctx, theirTx)
			if err != nil {
				return fmt.Errorf("%s: %w", t.incumbent, err)
			}
			defer theirs.Close()
			ours, ourErr := q.rows(ctx, ourTx)
			if ourErr == nil {
				defer ours.Close()
				c.compareSets(theirs, ours)
				if err := theirs.Err(); err != nil {
					return fmt.Errorf("%s: %w", t.incumbent, err)
				}
				ourErr = ours.Err()
			}
			if ourErr != nil {
				c.note("no error", t.describe(ourErr), func() string { return "the query" })
			}
			return ctx.Err()
		})
	})
}

func (c *comparison) compareSets(theirs, ours *sql.Rows) {
	for c.compareSet(theirs, ours) {
		more := theirs.NextResultSet()
		if !c.note(fmt.Sprint(more), fmt.Sprint(ours.NextResultSet()), func() string { return "whether another result set follows" }) || !more {
			return
		}
	}
}

// compareSet reports whether the drivers are still in step.
func (c *comparison) compareSet(theirs, ours *sql.Rows) bool {
	set := len(c.sets) + 1
	// These fail only with the reply, whose error the caller reports.
	theirTypes, _ := theirs.ColumnTypes()
	ourTypes, _ := ours.ColumnTypes()
	if !c.note(fmt.Sprint(len(theirTypes)), fmt.Sprint(len(ourTypes)), func() string { return fmt.Sprintf("result %d, the number of columns", set) }) {
		return false
	}
	for i := range theirTypes {
		c.note(spell.Column(theirTypes[i]), spell.Column(ourTypes[i]), func() string { return fmt.Sprintf("result %d, the type of column %d", set, i+1) })
	}
	columns := make([]column, len(theirTypes))
	c.sets = append(c.sets, columns)
	theirRow, ourRow := newRow(len(columns)), newRow(len(columns))
	for n := 1; ; n++ {
		state := theirRow.read(theirs)
		if !c.note(state, ourRow.read(ours), func() string { return fmt.Sprintf("result %d, row %d", set, n) }) {
			return false
		}
		if state == noRow {
			return true
		}
		if c.rows++; state != aRow {
			continue
		}
		for i, value := range theirRow.values {
			c.values++
			columns[i].see(value)
			c.note(spell.Value(value), spell.Value(ourRow.values[i]), func() string {
				return fmt.Sprintf("result %d, row %d, column %q", set, n, theirTypes[i].Name())
			})
		}
	}
}

const aRow, noRow = "a row", "no more rows"

type row struct{ values, dests []any }

func newRow(width int) row {
	r := row{make([]any, width), make([]any, width)}
	for i := range r.dests {
		r.dests[i] = &r.values[i]
	}
	return r
}

// read says what came.
func (r row) read(rows *sql.Rows) string {
	if !rows.Next() {
		return noRow
	}
	if err := rows.Scan(r.dests...); err != nil {
		return err.Error()
	}
	return aRow
}

func (c *comparison) print(w io.Writer, p protocol, incumbent string) {
	if c.differences == 0 {
		fmt.Fprintf(w, "  %s: the same (rows: %d, values: %d)\n", p, c.rows, c.values)
		return
	}
	fmt.Fprintf(w, "  %s: DIFFERENT (rows: %d, values: %d, differences: %d)\n", p, c.rows, c.values, c.differences)
	for _, e := range c.examples {
		fmt.Fprintf(w, "    %s\n      %-13s  %.200s\n      %-13s  %.200s\n", e.where, incumbent, e.theirs, "millrace", e.ours)
	}
}
