package partition

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/dialect"
)

// MaxParts is the most parts that [Split] makes.
const MaxParts = 10_000

// The refusals that code can act on. They come wrapped with their cause.
var (
	// ErrNoKey says that [Source.On] must name another column.
	ErrNoKey = dialect.ErrNoKey
	// ErrUnrepeatable says that a query or a condition would mean something else in parts.
	ErrUnrepeatable = errors.New("the query cannot be split")
	// ErrNoSnapshot says that [Plan.Read] cannot show all parts at one moment.
	ErrNoSnapshot = errors.New("the parts cannot be read at one moment")
)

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
	// is the first column of its primary key; on PostgreSQL, failing that, it is
	// ctid, which cuts the table into ranges of pages.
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
// however far apart those are, and n is at most [MaxParts]. The arguments are for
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
	rows    dialect.Rows
	plan    Plan
}

func (s *splitter) split(ctx context.Context, n int) (err error) {
	if err := s.source.check(n); err != nil {
		return err
	}
	s.source.Query = strings.TrimRight(s.source.Query, "; \t\r\n")
	if s.dialect, err = dialect.Of(ctx, s.db); err != nil {
		return err
	}
	if err := s.checkText(ctx); err != nil {
		return err
	}
	var queries []string
	if s.source.Table != "" {
		queries, err = s.splitTable(ctx, n)
	} else {
		s.rows = dialect.RowsOf(s.dialect, s.source.Query, s.args...)
		if queries, err = s.splitOnKey(ctx, n); len(queries) > 1 && s.dialect.ScansAll(ctx, s.db, queries[len(queries)-1], s.args...) {
			s.warnOfNoIndex()
		}
	}
	for i, query := range queries {
		s.plan.Parts = append(s.plan.Parts, Part{i, query})
	}
	return err
}

func (s *splitter) splitOnKey(ctx context.Context, n int) ([]string, error) {
	bounds, err := s.bounds(ctx, n)
	if err != nil {
		return nil, err
	}
	return s.rows.Ranges(s.source.Columns, s.plan.On, bounds), nil
}

// splitTable goes by pages, where the database can, if the table has no key of its own to go by.
func (s *splitter) splitTable(ctx context.Context, n int) (queries []string, err error) {
	table, err := dialect.ParseTable(s.dialect, s.source.Table)
	if err != nil {
		return nil, err
	}
	s.rows = table.Rows(s.source.Where, s.args...)
	if s.source.On == dialect.PageColumn {
		if queries, err = s.splitOnPages(ctx, table, n); queries != nil || err != nil {
			return queries, err
		}
	}
	if err = s.findKey(ctx, table); err == nil {
		queries, err = s.splitOnKey(ctx, n)
	}
	if s.source.On == "" && errors.Is(err, ErrNoKey) {
		if queries, err := s.splitOnPages(ctx, table, n); queries != nil || err != nil {
			return queries, err
		}
	}
	return queries, err
}

// splitOnPages returns nothing for a table whose pages cannot be chosen.
func (s *splitter) splitOnPages(ctx context.Context, table dialect.Table, n int) ([]string, error) {
	pages, ok, err := table.Pages(ctx, s.db)
	if !ok {
		return nil, err
	}
	var firstPages []string
	for _, page := range cut(new(big.Int), big.NewInt(pages-1), n) {
		firstPages = append(firstPages, page.String())
	}
	s.plan.On = dialect.PageColumn
	return s.rows.PageRanges(s.source.Columns, firstPages), nil
}

func (source Source) check(n int) error {
	switch {
	case n < 1 || n > MaxParts:
		return fmt.Errorf("cannot make %d parts; ask for 1 to %d", n, MaxParts)
	case (source.Table == "") == (source.Query == ""):
		return errors.New("give either a table or a query")
	case source.Query != "" && (source.Where != "" || len(source.Columns) > 0):
		return errors.New("columns and a condition go with a table; write them in the query")
	case source.Query != "" && source.On == "":
		return fmt.Errorf("%w: a query has no primary key; name the column", ErrNoKey)
	}
	return nil
}

// findKey finds the column to split on, and whether an index starts with it.
func (s *splitter) findKey(ctx context.Context, table dialect.Table) error {
	indexed, err := table.Indexes(ctx, s.db)
	if err != nil {
		return err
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
		if _, err := s.rows.Fields(ctx, s.db, nil); err != nil {
			return err // there is no such table
		}
		return fmt.Errorf("%w: %s has no primary key; name an integer or time column", ErrNoKey, table)
	}
	return nil
}

func (s *splitter) warnOfNoIndex() {
	s.plan.Warnings = append(s.plan.Warnings, fmt.Sprintf(
		"no index starts with column %q, so every part scans all rows; add one, or split on another column", s.plan.On))
}
