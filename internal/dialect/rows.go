package dialect

import (
	"context"
	"errors"
	"strings"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/driverkit"
)

// ErrNoKey is the error for a column whose values conditions cannot divide.
var ErrNoKey = errors.New("there is no column to split on")

// Rows are something to select from: those of a table that meet a condition, or a query's.
type Rows struct {
	dialect     Dialect
	from, where string
	fromArgs    []any // for the placeholders in from
	args        []any // for those in both
}

// Rows returns the table's rows that meet a condition, or with none, all.
func (t Table) Rows(where string, args ...any) Rows {
	return Rows{dialect: t.dialect, from: t.from(), where: where, args: args}
}

// RowsOf returns the rows of a query that can stand as a derived table.
func RowsOf(d Dialect, query string, args ...any) Rows {
	// The line break ends a comment that the query ends in.
	return Rows{dialect: d, from: "(" + query + "\n) AS " + d.syntax().Quote("whole"), fromArgs: args, args: args}
}

// Select returns the query for the named columns, or with none for *.
func (r Rows) Select(names []string) string { return r.query(r.list(names)) }

// SelectOnes returns a query that names all that the rows depend on, and can stand in a UNION.
func (r Rows) SelectOnes() string { return r.query("1") }

// Try returns the server's error for the condition. It reads no rows.
func (r Rows) Try(ctx context.Context, db millrace.Querier) error {
	_, err := millrace.All[int](ctx, db, r.query("1", "1 = 0"), r.args...)
	return err
}

// Fields returns the fields of what Select selects. It reads no rows.
func (r Rows) Fields(ctx context.Context, db millrace.Querier, names []string) (fields []frame.Field, err error) {
	ctx = driverkit.WithWallClocks(ctx) // with no values, it does not matter what zone they would be in
	for f, err := range millrace.Frames(ctx, db, r.dialect.selectNothing(r.list(names), r.from), r.fromArgs...) {
		if err != nil {
			return nil, err
		}
		fields = f.Fields()
	}
	return fields, nil
}

// Extremes yields one row, with the least and the greatest value of a column, which
// may come as text. It yields an [ErrNoKey] for a column that [Rows.Ranges] could not divide.
func (r Rows) Extremes(ctx context.Context, db millrace.Querier, key frame.Field) frame.Stream {
	list, conditions, err := r.dialect.extremes(ctx, db, r.dialect.syntax().Quote(key.Name), key.Type)
	if err != nil {
		return func(yield func(*frame.Frame, error) bool) { yield(nil, err) }
	}
	return millrace.Frames(ctx, db, r.query(list, conditions...), r.args...)
}

// Ranges returns a query for each stretch of a column between ascending literals.
// The first has NULL and all below the first bound, and the last has no end.
func (r Rows) Ranges(names []string, column string, bounds []string) []string {
	key := r.dialect.syntax().Quote(column)
	// MySQL takes a zero date for NULL as well as small, so the two share a range.
	return r.ranges(names, key, bounds, func(below string) string { return "(" + below + " OR " + key + " IS NULL)" })
}

// PageRanges is [Rows.Ranges] for a table's pages, by their numbers.
func (r Rows) PageRanges(names []string, firstPages []string) []string {
	var bounds []string
	for _, page := range firstPages {
		bounds = append(bounds, "'("+page+",0)'")
	}
	return r.ranges(names, PageColumn, bounds, func(below string) string { return below })
}

func (r Rows) ranges(names []string, key string, bounds []string, first func(below string) string) (queries []string) {
	for i := range len(bounds) + 1 {
		var conditions []string
		if i > 0 {
			conditions = append(conditions, key+" >= "+bounds[i-1])
		}
		if i == 0 && len(bounds) > 0 {
			conditions = append(conditions, first(key+" < "+bounds[0]))
		} else if i < len(bounds) {
			conditions = append(conditions, key+" < "+bounds[i])
		}
		queries = append(queries, r.query(r.list(names), conditions...))
	}
	return queries
}

func (r Rows) list(names []string) string {
	if len(names) == 0 {
		return "*"
	}
	return r.dialect.syntax().Join(names, ", ")
}

func (r Rows) query(list string, conditions ...string) string {
	if r.where != "" {
		conditions = append([]string{"(" + r.where + "\n)"}, conditions...)
	}
	query := "SELECT " + list + " FROM " + r.from
	if len(conditions) > 0 {
		query += " WHERE " + strings.Join(conditions, " AND ")
	}
	return query
}
