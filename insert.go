package millrace

import (
	"context"
	"database/sql"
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

// Insert writes structs to a table, as [InsertFrames] does their [FramesOf].
// A time is cut to what its column keeps. A value that would not match itself as an
// argument, such as a [time.Duration] in a text column, is refused.
func Insert[T any](ctx context.Context, db Execer, table string, rows iter.Seq2[T, error], options ...Option) (int64, error) {
	var types []goTypes
	bulk := driverkit.Bulk{Context: ctx, Mode: convert.CutTimes, GoTypes: func(column int) []reflect.Type { return types[column].seen }}
	return insert(&bulk, db, table, framesOf(rows, &types), options)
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
	return insert(&driverkit.Bulk{Context: ctx, Mode: convert.Exact}, db, table, frames, options)
}

func insert(bulk *driverkit.Bulk, db Execer, table string, frames frame.Stream, options []Option) (int64, error) {
	parts, err := sqltext.SplitTable(table)
	if err != nil {
		return 0, fmt.Errorf("millrace: %w", err)
	}
	s, err := settle(bulkWrites, options)
	if err != nil {
		return 0, err
	}
	bulk.Table, bulk.WithoutTransactions = parts, s.withoutTransactions
	return bulk.Run(db, frames)
}
