package transfer

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/dialect"
	"github.com/millrace/millrace/partition"
)

// A Source is the rows to read: a Table, or a Query.
type Source struct {
	// Table is a table or a view, written as for [millrace.InsertFrames] and sent
	// quoted. All of its columns are read, hidden ones too.
	Table string
	// Where is SQL: a condition on the table's rows.
	Where string
	// Query is a statement with one result set, and Args are for its placeholders.
	Query string
	Args  []any

	only bool // the tables that inherit from it are left out
}

func (s Source) check() error {
	switch {
	case s.Table == "" && s.Query == "":
		return invalidf("say what to read, with %s or %s", option("Table"), option("Query"))
	case s.Table != "" && s.Query != "":
		return invalidf("%s and %s cannot be given together", option("Table"), option("Query"))
	case s.Query != "" && s.Where != "":
		return invalidf("%s goes with %s; write the condition in the query", option("Where"), option("Table"))
	case s.Table != "" && len(s.Args) > 0:
		return invalidf("%s go with %s", option("Args"), option("Query"))
	}
	return nil
}

// A source is a Source that has been found.
type source struct {
	Source
	db      *database
	clock   clock  // of the sessions that read it
	query   string // for all of its rows
	table   dialect.Table
	traits  dialect.Traits
	place   dialect.Place
	schema  *dialect.Schema
	key     []dialect.IndexColumn
	columns []dialect.Column // of the table
	behind  []dialect.Column // that its text may come from
	// keepsBytes reports whether text is to come back to a character set. Nil stands for all.
	keepsBytes func(charset string) bool
	expected   int64 // the server's guess at the rows, or 0
}

func (s *session) find(ctx context.Context, from Source) (*source, error) {
	found := &source{Source: from, db: s.db, clock: s.clock, query: from.Query}
	var err error
	if from.Table == "" {
		found.behind, err = s.db.dialect.ColumnsBehind(ctx, s, from.Query)
		return found, err
	}
	if found.table, err = dialect.ParseTable(s.db.dialect, from.Table); err != nil {
		return nil, invalidf("%s: %v", option("Table"), err)
	}
	if found.columns, err = found.table.Columns(ctx, s); err != nil {
		return nil, err
	}
	if found.traits, err = found.table.Traits(ctx, s); err != nil {
		return nil, err
	}
	if from.only && found.traits.IsInherited {
		found.table = found.table.Only()
	}
	if found.behind = found.columns; found.traits.HasHistory {
		s.db.report.warn(fmt.Sprintf("%s is system-versioned: only its current rows are read, and their history stays behind; "+
			"a query with FOR SYSTEM_TIME ALL reads that too", found.table))
	}
	if found.traits.HidesRows {
		s.db.report.warn(fmt.Sprintf("%s has row security: only the rows that this user may see are read", found.table))
	}
	found.query, found.expected = found.table.Rows(from.Where).Select(dialect.NamesIfHidden(found.columns)), found.table.EstimateRows(ctx, s)
	if s.clock.fixed || found.columns == nil {
		return found, nil
	}
	// A table's rows are the same in every zone, so it is read in one that shows them all.
	fields, err := found.table.Fields(ctx, s, found.columns)
	if err == nil && slices.ContainsFunc(fields, isInstant) {
		s.db.inUTC, found.clock, err = true, utc, s.useUTC(ctx)
	}
	return found, err
}

// whole is the plan of a single part.
func (s *source) whole() *partition.Plan {
	return &partition.Plan{Table: s.Table, Parts: []partition.Part{{Query: s.query}}}
}

// read calls use with the rows of each part.
func (s *source) read(ctx context.Context, plan *partition.Plan, options partition.Options, use func(partition.Part, frame.Stream) error) error {
	return plan.Read(dialect.WithUnicode(ctx), s.db.pool, options, func(ctx context.Context, conn *sql.Conn, part partition.Part) error {
		return s.readOn(ctx, conn, part.Query, func(frames frame.Stream) error { return use(part, frames) })
	})
}

// readOn calls use with the rows of one of the source's queries.
func (s *source) readOn(ctx context.Context, conn *sql.Conn, query string, use func(frame.Stream) error) error {
	return s.db.on(ctx, conn, func(session *session) error {
		if session.clock != s.clock {
			return optionf("the pool's sessions are in different time zones, in which the parts would not add up; set %s", option("InUTC"))
		}
		frames := s.checkText(ctx, conn, query, marked(session.rows(ctx, query, s.Args), s.behind))
		if s.Table == "" || s.traits.IsView {
			frames = nullable(frames)
		}
		return use(frames)
	})
}

// checkText ends a query's rows with an error if the server changed any of their text.
func (s *source) checkText(ctx context.Context, conn *sql.Conn, query string, frames frame.Stream) frame.Stream {
	watch := dialect.WatchText(s.behind, func(charset string) bool { return s.keepsBytes == nil || s.keepsBytes(charset) })
	if watch == nil {
		return frames
	}
	return func(yield func(*frame.Frame, error) bool) {
		for f, err := range frames {
			if err == nil {
				watch.See(f)
			}
			if !yield(f, err) || err != nil {
				return
			}
		}
		if err := watch.Verify(ctx, conn, query, s.Args); err != nil {
			yield(nil, err)
		}
	}
}

// rows yields the rows of a query that has exactly one result set.
func (s *session) rows(ctx context.Context, query string, args []any) frame.Stream {
	return func(yield func(*frame.Frame, error) bool) {
		stopped, sets := false, 0
		err := s.run(ctx, query, args, func(frames frame.Stream) error {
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
