// Package partition reads a table or a query in parallel, each row exactly once.
//
// [Split] cuts the range of an integer or time column into parts, and
// [Plan.Read] reads them over several connections:
//
//	plan, err := partition.Split(ctx, db, partition.Source{Table: "hits"}, 8)
//	if err != nil {
//		return err
//	}
//	err = plan.Read(ctx, db, partition.Options{}, func(ctx context.Context, conn *sql.Conn, part partition.Part) error {
//		for hit, err := range millrace.Query[Hit](ctx, conn, part.Query) {
//			...
//		}
//	})
//
// A [Part] is only a number and a statement, so it can be stored, or handed to
// another machine that runs it on a connection of its own.
//
// # What is read
//
// Every value of the column belongs to exactly one part: NULL, and values
// outside the range that Split saw, too. So a table that does not change is
// always read exactly.
//
// On MySQL and MariaDB, Read starts all of its connections on one snapshot, so a
// table that does change is read as it was at one moment. That takes a short
// lock, and the privilege for it: LOCK TABLES for a table, RELOAD for a query.
//
// Otherwise, on SQL Server, and on other machines, each part sees its own moment.
// A row whose key stays the same is still read once, but one whose key changes
// meanwhile may be read twice or not at all. Read says so through [Options.Warn].
package partition

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/dialect"
)

const maxParts = 10_000

// A Source is the rows to read: a Table, or a Query.
type Source struct {
	// Table is written as for [millrace.InsertFrames], and sent quoted.
	Table string
	// Columns are the names of the table's columns to read. None means all.
	Columns []string
	// Where is SQL: a condition on the table's rows.
	Where string

	// Query is a SELECT whose result has the column On. One whose rows could
	// differ between runs, as with LIMIT or RAND(), is refused, and so is ORDER BY.
	Query string

	// On is the integer, date or time column to split on. For a table, the default
	// is the first column of its primary key.
	On string
}

// A Plan is a source in parts. Like them it is a plain value, which encoding/json can store.
type Plan struct {
	Table    string   `json:"table,omitempty"` // as in the Source
	On       string   `json:"on"`              // the column that was split
	Parts    []Part   `json:"parts"`           // in the order of that column, NULL first
	Warnings []string `json:"warnings,omitempty"`
}

// A Part is some of a source's rows.
type Part struct {
	Index int `json:"index"` // in the plan, from 0
	// Query selects the rows. It takes the arguments that Split was given.
	Query string `json:"query"`
}

// Split plans to read a source in at most n parts, which cover equal stretches
// of the column between its least and its greatest value. It costs a few queries,
// however far apart those are, and n is at most 10,000. The arguments are for
// placeholders in the source's Where or Query.
//
// The plan has a warning if the column has no index, as each part then scans the table.
func Split(ctx context.Context, db millrace.Querier, source Source, n int, args ...any) (*Plan, error) {
	s := splitter{db: db, source: source, args: args, plan: Plan{Table: source.Table, On: source.On}}
	if err := s.split(ctx, n); err != nil {
		return nil, fmt.Errorf("partition: %w", err)
	}
	return &s.plan, nil
}

type splitter struct {
	db      millrace.Querier
	source  Source
	args    []any
	dialect dialect.Dialect
	from    string // the quoted table, or the query as a derived one
	plan    Plan
}

func (s *splitter) split(ctx context.Context, n int) (err error) {
	if err := s.source.check(n); err != nil {
		return err
	}
	if s.dialect, err = dialect.Detect(ctx, s.db); err != nil {
		return err
	}
	if err := s.checkText(ctx); err != nil {
		return err
	}
	if s.source.Table != "" {
		err = s.useTable(ctx)
	} else {
		// The line break ends a comment that the query ends in.
		s.from = "(" + strings.TrimRight(s.source.Query, "; \t\r\n") + "\n) AS " + s.dialect.Quote("whole")
	}
	if err != nil {
		return err
	}
	bounds, err := s.bounds(ctx, n)
	if err != nil {
		return err
	}
	s.addParts(bounds)
	if s.source.Query != "" && len(bounds) > 0 && s.scansWhole(ctx, s.plan.Parts[len(bounds)]) {
		s.warnOfNoIndex()
	}
	return nil
}

func (source Source) check(n int) error {
	switch {
	case n < 1 || n > maxParts:
		return fmt.Errorf("cannot make %d parts; ask for 1 to %d", n, maxParts)
	case (source.Table == "") == (source.Query == ""):
		return errors.New("give either a table or a query")
	case source.Query != "" && (source.Where != "" || len(source.Columns) > 0):
		return errors.New("columns and a condition go with a table; write them in the query")
	case source.Query != "" && source.On == "":
		return errors.New("a query has no primary key; name the column to split it on")
	}
	return nil
}

// useTable finds the column to split on, and whether an index starts with it.
func (s *splitter) useTable(ctx context.Context) error {
	table, err := s.dialect.Table(s.source.Table)
	if err != nil {
		return err
	}
	s.from = table.String()
	indexed, err := table.Indexes(ctx, s.db)
	if err != nil {
		return fmt.Errorf("asking for the indexes of %s: %w", table, err)
	}
	at := slices.IndexFunc(indexed, func(c dialect.IndexColumn) bool {
		return c.Position == 1 && (strings.EqualFold(c.Name, s.source.On) || s.source.On == "" && c.IsPrimary)
	})
	switch {
	case at >= 0:
		s.plan.On = indexed[at].Name
	case s.source.On != "":
		s.warnOfNoIndex()
	default:
		if _, err := s.dialect.Describe(ctx, s.db, "*", s.from); err != nil {
			return err // there is no such table
		}
		return fmt.Errorf("%s has no primary key; name an integer or time column to split it on", table)
	}
	return nil
}

// scansWhole reports whether MySQL knows of no index for a part of a query. It
// only decides a warning, so a server that will not say counts as having one.
func (s *splitter) scansWhole(ctx context.Context, part Part) bool {
	if s.dialect != dialect.MySQL {
		return false
	}
	type step struct{ PossibleKeys *string }
	args := append(slices.Clone(s.args), millrace.IgnoreExtraColumns)
	steps, err := millrace.All[step](ctx, s.db, "EXPLAIN FORMAT=TRADITIONAL "+part.Query, args...)
	return err == nil && !slices.ContainsFunc(steps, func(s step) bool { return s.PossibleKeys != nil })
}

func (s *splitter) warnOfNoIndex() {
	s.plan.Warnings = append(s.plan.Warnings, fmt.Sprintf(
		"no index starts with column %q, so every part scans all rows; add one, or split on another column", s.plan.On))
}

// addParts makes one part more than there are bounds. The first and the last are open-ended.
func (s *splitter) addParts(bounds []string) {
	columns, key := "*", s.dialect.Quote(s.plan.On)
	if len(s.source.Columns) > 0 {
		columns = s.dialect.Join(s.source.Columns, ", ")
	}
	for i := range len(bounds) + 1 {
		var conditions []string
		if i > 0 {
			conditions = append(conditions, key+" >= "+bounds[i-1])
		}
		if i == 0 && len(bounds) > 0 {
			// MySQL takes a zero date for NULL as well as small, so the two share a part.
			conditions = append(conditions, "("+key+" < "+bounds[0]+" OR "+key+" IS NULL)")
		} else if i < len(bounds) {
			conditions = append(conditions, key+" < "+bounds[i])
		}
		s.plan.Parts = append(s.plan.Parts, Part{i, s.query(columns, conditions...)})
	}
}

func (s *splitter) query(columns string, conditions ...string) string {
	if s.source.Where != "" {
		conditions = append([]string{"(" + s.source.Where + "\n)"}, conditions...)
	}
	query := "SELECT " + columns + " FROM " + s.from
	if len(conditions) > 0 {
		query += " WHERE " + strings.Join(conditions, " AND ")
	}
	return query
}
