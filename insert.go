package millrace

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"reflect"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/driverkit"
	"github.com/millrace/millrace/internal/sqltext"
)

// An Execer is a [*sql.DB], [*sql.Conn], [*sql.Tx] or something that wraps one.
type Execer interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
}

// Insert writes rows to a table, as [InsertFrames] does their [FramesOf].
// A time is cut to what its column keeps. A value that would not match itself as an
// argument, such as a [time.Duration] in a text column, is refused.
//
// A field with a tag such as `db:"state,omitzero"` gets its column's default in the rows where it
// is zero. So it does in a row that [Upsert] updates, unless it is part of the primary key.
func Insert[T any](ctx context.Context, db Execer, table string, rows iter.Seq2[T, error], options ...Option) (int64, error) {
	bulk, err := newBulk(ctx, table, convert.CutTimes, options)
	if err != nil {
		return 0, err
	}
	g := &gatherer[T]{bulk: bulk}
	bulk.GoTypes = func(column int) []reflect.Type { return g.types[column].seen }
	if bulk.Returning != nil {
		return insertReturning(db, g, rows)
	}
	return bulk.Run(db, g.frames(rows))
}

// InsertFrames writes frames to a table with the server's bulk protocol, and
// returns the number of rows. It needs one of millrace's drivers.
//
// Fields match the table's columns by name, ignoring case and underscores if
// need be, and other columns get their defaults. All rows are written or none:
// an error from the source, or a value that the server would cut, skip or warn
// about, undoes the write. Where the row is known, the error is a [*RowError].
// The source is read once, and the write is never retried after that. If the answer
// to the commit is lost, the error is [ErrCommitUnknown].
//
// The table's name is sent quoted, so it cannot add SQL. Dots separate database,
// schema and table; put a part that contains one in backquotes, double quotes or brackets.
func InsertFrames(ctx context.Context, db Execer, table string, frames frame.Stream, options ...Option) (int64, error) {
	bulk, err := newBulk(ctx, table, convert.Exact, options)
	if err != nil {
		return 0, err
	}
	if bulk.Returning != nil {
		return 0, errors.New("millrace: Returning is an option of Insert, not of InsertFrames; leave it out")
	}
	return bulk.Run(db, frames)
}

func newBulk(ctx context.Context, table string, mode convert.Mode, options []Option) (*driverkit.Bulk, error) {
	parts, err := sqltext.SplitTable(table)
	if err != nil {
		return nil, fmt.Errorf("millrace: %w", err)
	}
	s, err := settle(bulkWrites, options)
	switch {
	case err != nil:
		return nil, err
	case s.key != nil && len(s.key) == 0:
		return nil, errors.New(`millrace: Upsert needs the columns of a key, as in Upsert("id")`)
	case s.returning != nil && len(s.returning) == 0:
		return nil, errors.New(`millrace: Returning needs columns, as in Returning("id")`)
	}
	return &driverkit.Bulk{Context: ctx, Table: parts, Mode: mode, WithoutTransactions: s.withoutTransactions, Key: s.key, Returning: s.returning}, nil
}
