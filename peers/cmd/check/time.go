package main

import (
	"context"
	"database/sql"
	"fmt"
	"reflect"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/peers/internal/harness"
)

// A column is what its values have shown about the variable that suits it.
type column struct {
	kind        reflect.Type
	mixed, null bool
}

func (c *column) see(value any) {
	switch kind := reflect.TypeOf(value); {
	case kind == nil:
		c.null = true
	case c.kind == nil:
		c.kind = kind
	case c.kind != kind:
		c.mixed = true
	}
}

// destination returns what a program would scan the column into.
func (c *column) destination() any {
	var plain, nullable any
	switch c.kind {
	case reflect.TypeFor[int64]():
		plain, nullable = new(int64), new(sql.NullInt64)
	case reflect.TypeFor[float32](), reflect.TypeFor[float64]():
		plain, nullable = new(float64), new(sql.NullFloat64)
	case reflect.TypeFor[bool]():
		plain, nullable = new(bool), new(sql.NullBool)
	case reflect.TypeFor[time.Time]():
		plain, nullable = new(time.Time), new(sql.NullTime)
	default:
		plain, nullable = new(string), new(sql.NullString)
	}
	switch {
	case c.mixed:
		return new(any)
	case c.null:
		return nullable
	}
	return plain
}

// A reader reads the whole reply, and returns its number of rows.
type reader struct {
	name string
	db   *sql.DB
	read func(*sql.Tx) (int, error)
}

func (c *checker) readers(ctx context.Context, q query, sets [][]column) []reader {
	scan := func(tx *sql.Tx) (int, error) { return scanAll(ctx, tx, q, sets) }
	readers := []reader{{c.incumbent + ", Scan", c.theirs, scan}, {"millrace, Scan", c.ours, scan}}
	// Frames reads one result set, and prepares its query where that means anything.
	if len(sets) > 1 || q.protocol != c.protocols[len(c.protocols)-1] {
		return readers
	}
	return append(readers, reader{"millrace, Frames", c.ours, func(tx *sql.Tx) (rows int, _ error) {
		for f, err := range millrace.Frames(ctx, tx, q.text) {
			if err != nil {
				return 0, err
			}
			rows += f.Len()
		}
		return rows, nil
	}})
}

func scanAll(ctx context.Context, tx *sql.Tx, q query, sets [][]column) (n int, _ error) {
	rows, err := q.rows(ctx, tx)
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	for _, columns := range sets {
		dests := make([]any, len(columns))
		for i := range columns {
			dests[i] = columns[i].destination()
		}
		for ; rows.Next(); n++ {
			if err := rows.Scan(dests...); err != nil {
				return 0, err
			}
		}
		rows.NextResultSet()
	}
	return n, rows.Err()
}

// time has the readers take turns, and prints the median cost of each.
func (c *checker) time(ctx context.Context, q query, seen *comparison) error {
	var contenders []harness.Contender
	for _, r := range c.readers(ctx, q, seen.sets) {
		contenders = append(contenders, harness.Contender{Name: r.name, Turn: func() (s harness.Sample, err error) {
			err = c.withoutWriting(ctx, r.db, func(tx *sql.Tx) (err error) {
				s, err = harness.Measure(func() (int, error) { return r.read(tx) })
				return err
			})
			return s, err
		}})
	}
	results, err := harness.Rounds(ctx, c.rounds, contenders)
	if err != nil {
		return err
	}
	base, _ := results[0].Median(harness.CPU)
	for _, r := range results {
		median, spread := r.Median(harness.CPU)
		if median == 0 || base == 0 {
			fmt.Fprintf(c.out, "    %-20s too quick for this system's clock; select more rows\n", r.Name)
			continue
		}
		fmt.Fprintf(c.out, "    %-20s %8.0f ns of CPU a row ±%2.0f%%  %5.1fx\n", r.Name, median, 100*spread, base/median)
	}
	return nil
}
