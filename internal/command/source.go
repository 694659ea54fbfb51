package command

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/dialect"
)

// A source is rows in a database: a table, or a user's query.
type source struct {
	query    string
	table    *dialect.Table
	columns  []string // set if * would not select them all
	expected int64    // the server's guess at the rows, or 0
}

// source returns the query if there is one, and else the table.
func (db *database) source(ctx context.Context, table, query string) (*source, error) {
	if query != "" {
		return &source{query: query}, nil
	}
	t, err := db.dialect.Table(table)
	if err != nil {
		return nil, usagef("--table: %w", err)
	}
	s := &source{table: &t, columns: namesIfHidden(db.catalog(ctx, t)), expected: t.EstimateRows(ctx, db)}
	s.query = "SELECT " + selectList(db.dialect, s.columns) + " FROM " + t.String()
	return s, nil
}

// catalog returns a table's columns, or none from a server that has no catalogue,
// such as the demo. Any other trouble shows when the table is used.
func (db *database) catalog(ctx context.Context, table dialect.Table) []dialect.Column {
	columns, _ := table.Columns(ctx, db)
	return columns
}

func namesIfHidden(columns []dialect.Column) (names []string) {
	if slices.ContainsFunc(columns, func(c dialect.Column) bool { return c.IsHidden }) {
		for _, column := range columns {
			names = append(names, column.Name)
		}
	}
	return names
}

func selectList(d dialect.Dialect, columns []string) string {
	if len(columns) == 0 {
		return "*"
	}
	return d.Join(columns, ", ")
}

// readRows yields the rows of a query that has exactly one result set.
func readRows(ctx context.Context, db millrace.Querier, query string) frame.Stream {
	return func(yield func(*frame.Frame, error) bool) {
		stopped, sets := false, 0
		err := eachResult(ctx, db, query, func(frames frame.Stream) error {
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

// asInstants returns fields in which a MySQL TIMESTAMP is an instant, and whether
// there is one. The server sends it as the session's wall clock, which is UTC's.
func asInstants(fields []frame.Field) (_ []frame.Field, found bool) {
	for i := range fields {
		if fields[i].Kind == frame.DateTime && fields[i].SQLType == "TIMESTAMP" {
			fields[i].Kind, found = frame.Timestamp, true
		}
	}
	return fields, found
}

func withInstants(frames frame.Stream) frame.Stream {
	return retyped(frames, asInstants, func(dst, src *frame.Column) (int, error) {
		frame.Append(dst, frame.Values[int64](src)...)
		for i := 0; src.HasNulls() && i < src.Len(); i++ {
			if src.IsNull(i) {
				dst.SetNull(i)
			}
		}
		return src.Len(), nil
	})
}

// retyped gives a stream the fields that choose makes of its own, if that reports
// a change. The columns whose types differ go through cast, as for convert.Cast.
func retyped(frames frame.Stream, choose func([]frame.Field) ([]frame.Field, bool), cast func(dst, src *frame.Column) (int, error)) frame.Stream {
	return func(yield func(*frame.Frame, error) bool) {
		var out *frame.Frame
		var before int64
		chosen := false
		for f, err := range frames {
			if err == nil && !chosen {
				if fields, changed := choose(f.Fields()); changed {
					out = frame.New(fields...)
				}
				chosen = true
			}
			if err == nil && out != nil {
				f, err = out, castFrame(out, f, before, cast)
				before += int64(out.Len())
			}
			if !yield(f, err) || err != nil {
				return
			}
		}
	}
}

func castFrame(out, f *frame.Frame, before int64, cast func(dst, src *frame.Column) (int, error)) error {
	out.Truncate(0)
	for i := range f.Width() {
		dst, src := out.Column(i), f.Column(i)
		if dst.Type == src.Type {
			dst.AppendRange(src, 0, src.Len())
		} else if row, err := cast(dst, src); err != nil {
			return &millrace.RowError{Row: before + int64(row) + 1, Column: src.Name, Err: err}
		}
	}
	return nil
}
