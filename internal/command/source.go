package command

import (
	"context"
	"database/sql"
	"errors"
	"iter"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/dialect"
)

// A source is rows in a database: a table, or a user's query.
type source struct {
	query    string
	table    *dialect.Table
	catalog  []dialect.Column
	columns  []string // set if * would not select them all
	expected int64    // the server's guess at the rows, or 0
}

// source returns the query if there is one, and else the table.
func (db *database) source(ctx context.Context, table, query string) (*source, error) {
	if query != "" {
		return &source{query: query}, nil
	}
	t, err := dialect.ParseTable(db.dialect, table)
	if err != nil {
		return nil, usagef("--table: %w", err)
	}
	columns, err := t.Columns(ctx, db)
	if err != nil {
		return nil, err
	}
	s := &source{table: &t, catalog: columns, columns: dialect.NamesIfHidden(columns), expected: t.EstimateRows(ctx, db)}
	s.query = t.Select(s.columns)
	return s, nil
}

// readRows yields the rows of a query that has exactly one result set. With a nil
// conn it takes one from the pool.
func (db *database) readRows(ctx context.Context, conn *sql.Conn, query string) frame.Stream {
	return func(yield func(*frame.Frame, error) bool) {
		stopped, sets := false, 0
		err := db.run(ctx, conn, query, func(frames frame.Stream) error {
			if sets++; sets > 1 {
				return errors.New("the query has more than one result set; give one SELECT")
			}
			for f, err := range frames {
				if err != nil {
					return err
				}
				if stopped = !yield(f, nil); stopped {
					return context.Canceled
				}
			}
			return nil
		})
		if err == nil && sets == 0 {
			err = errors.New("the statement was run, but has no rows to give; give a SELECT")
		}
		if err != nil && !stopped {
			yield(nil, err)
		}
	}
}

// run is eachResult, on conn or else on one from the pool, followed by the server's warnings.
func (db *database) run(ctx context.Context, conn *sql.Conn, query string, use func(frame.Stream) error) (err error) {
	if conn == nil {
		if conn, err = db.Conn(ctx); err != nil {
			return err
		}
		defer conn.Close()
	}
	if err = eachResult(ctx, conn, query, use); err != nil {
		return err
	}
	warnings, err := db.dialect.Warnings(ctx, conn, query)
	db.showWarnings(warnings)
	return err
}

// showWarnings passes on the first few of the server's warnings.
func (db *database) showWarnings(warnings []string) {
	const mostShown = 5
	for _, warning := range warnings {
		if n := db.warnings.Add(1); n <= mostShown {
			db.warn("the server says: " + warning)
		} else if n == mostShown+1 {
			db.warn("the server has more warnings")
		}
	}
}

// eachResult calls use for each result set of a query. After an error it reads no further.
func eachResult(ctx context.Context, db millrace.Querier, query string, use func(frame.Stream) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results, err := millrace.Open(ctx, db, query)
	if err != nil {
		return err
	}
	defer results.Close()
	for results.More() {
		frames := func(yield func(*frame.Frame, error) bool) {
			for f, err := range results.NextFrames() {
				if !yield(f, err) {
					cancel() // or the rest of the set would be read
					return
				}
			}
		}
		err := withFields(frames, func(fields []frame.Field, frames frame.Stream) error {
			if len(fields) > 0 {
				return use(withInstants(frames))
			}
			for _, err := range frames { // of a statement that has no result
				if err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			cancel()
			return err
		}
	}
	return results.Close()
}

// withFields starts a stream, and calls use with its fields and all of its frames.
func withFields(frames frame.Stream, use func([]frame.Field, frame.Stream) error) error {
	next, stop := iter.Pull2(frames)
	defer stop()
	f, err, more := next()
	if err != nil {
		return err
	}
	return use(f.Fields(), func(yield func(*frame.Frame, error) bool) {
		for more && yield(f, err) {
			f, err, more = next()
		}
	})
}
