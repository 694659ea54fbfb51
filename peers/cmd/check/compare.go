package main

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/millrace/millrace/peers/internal/spell"
)

const maxExamples = 10

// A comparison is the outcome of reading one query through two drivers.
type comparison struct {
	rows, values, differences int
	examples                  []example
	guidConversion            bool
	// otherForms names the columns whose values millrace gives in another Go type, on purpose.
	otherForms []string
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
	c := &comparison{guidConversion: t.guidConversion}
	// Ours logs in first, as its refusals name their remedies.
	return c, t.withoutWriting(ctx, other, func(ourTx *sql.Tx) error {
		return t.withoutWriting(ctx, t.theirs, func(theirTx *sql.Tx) error {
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
		c.note(spellColumn(theirTypes[i]), spellColumn(ourTypes[i]), func() string { return fmt.Sprintf("result %d, the type of column %d", set, i+1) })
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
			columns[i].see(ourRow.values[i])
			value, ourValue := c.inOneForm(theirTypes[i], value, ourRow.values[i])
			c.note(spell.Value(value), spell.Value(ourValue), func() string {
				return fmt.Sprintf("result %d, row %d, column %q", set, n, theirTypes[i].Name())
			})
		}
	}
}

// spellColumn leaves out the one ScanType that differs on purpose, which inOneForm reports.
func spellColumn(t *sql.ColumnType) string {
	if t.DatabaseTypeName() == "UNIQUEIDENTIFIER" {
		return strings.Replace(spell.Column(t), fmt.Sprintf(", scanned as %v", t.ScanType()), "", 1)
	}
	return spell.Column(t)
}

// inOneForm lets two values be compared where millrace gives another Go type on purpose.
func (c *comparison) inOneForm(t *sql.ColumnType, theirs, ours any) (any, any) {
	bytes, _ := theirs.([]byte)
	if _, same := ours.([]byte); same || bytes == nil || ours == nil {
		return theirs, ours
	}
	switch kind, our := t.DatabaseTypeName(), reflect.ValueOf(ours); {
	case kind == "BIT" && our.Kind() == reflect.Slice:
		ours = our.Bytes()
	case (kind == "UNIQUEIDENTIFIER" || kind == "SQL_VARIANT") && len(bytes) == 16:
		theirs = spell.GUID(bytes, c.guidConversion)
	default:
		return theirs, ours
	}
	if !slices.Contains(c.otherForms, t.Name()) {
		c.otherForms = append(c.otherForms, t.Name())
	}
	return theirs, ours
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
	} else {
		fmt.Fprintf(w, "  %s: DIFFERENT (rows: %d, values: %d, differences: %d)\n", p, c.rows, c.values, c.differences)
	}
	if c.otherForms != nil {
		fmt.Fprintf(w, "    columns %q come as another Go type; docs/reading.md, under Plain rows.Scan, says what takes it\n", c.otherForms)
	}
	for _, e := range c.examples {
		fmt.Fprintf(w, "    %s\n      %-13s  %.200s\n      %-13s  %.200s\n", e.where, incumbent, e.theirs, "millrace", e.ours)
	}
}
