package millrace

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"iter"

	"github.com/millrace/millrace/frame"
)

// A Querier is a [*sql.DB], [*sql.Conn], [*sql.Tx] or something that wraps one.
type Querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// ErrTooManyRows is the error of [One] for a result of several rows.
var ErrTooManyRows = errors.New("millrace: the result has more than one row; narrow the query, or use All")

// Query yields the rows of a query, which runs when the loop starts. An error
// is the last element.
func Query[T any](ctx context.Context, db Querier, query string, args ...any) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		err := readFirstSet(ctx, db, structReads, query, args, func(r *Results) (bool, error) { return eachBatch(r, true, yieldEach(yield)) })
		if err != nil {
			var zero T
			yield(zero, err)
		}
	}
}

// Batches is like [Query], but yields rows as they have arrived, some hundreds
// at a time. That saves copying each struct. The slice is lent until the next;
// the values in it are the caller's.
func Batches[T any](ctx context.Context, db Querier, query string, args ...any) iter.Seq2[[]T, error] {
	return func(yield func([]T, error) bool) {
		err := readFirstSet(ctx, db, structReads, query, args, func(r *Results) (bool, error) {
			return eachBatch(r, false, func(batch []T) bool { return yield(batch, nil) })
		})
		if err != nil {
			yield(nil, err)
		}
	}
}

// Frames yields the rows of a query as columns. Each frame is lent until the
// next. A result without rows gives one empty frame, for its fields.
func Frames(ctx context.Context, db Querier, query string, args ...any) frame.Stream {
	return func(yield func(*frame.Frame, error) bool) {
		err := readFirstSet(ctx, db, frameReads, query, args, func(r *Results) (bool, error) { return r.yieldFrames(yield) })
		if err != nil {
			yield(nil, err)
		}
	}
}

// All returns every row of a query, or an error and none.
func All[T any](ctx context.Context, db Querier, query string, args ...any) ([]T, error) {
	var all []T
	err := readFirstSet(ctx, db, structReads, query, args, func(r *Results) (bool, error) {
		return eachBatch(r, false, func(batch []T) bool {
			all = append(all, batch...)
			return true
		})
	})
	if err != nil {
		return nil, err
	}
	return all, nil
}

// One returns the only row of a query. The error is [sql.ErrNoRows] if there is
// none, and [ErrTooManyRows] if there are several.
func One[T any](ctx context.Context, db Querier, query string, args ...any) (T, error) {
	var only onlyRow[T]
	err := readFirstSet(ctx, db, structReads, query, args, func(r *Results) (bool, error) {
		_, err := eachBatch(r, false, only.take)
		return true, err
	})
	if err = cmp.Or(err, only.check()); err != nil {
		var zero T
		return zero, err
	}
	return only.row, nil
}

// An onlyRow takes a result that should have one row.
type onlyRow[T any] struct {
	row   T
	count int
}

func (o *onlyRow[T]) take(batch []T) (more bool) {
	o.row, o.count = batch[0], o.count+len(batch)
	return o.count == 1
}

func (o *onlyRow[T]) check() error {
	switch o.count {
	case 0:
		return sql.ErrNoRows
	case 1:
		return nil
	}
	return ErrTooManyRows
}

// readFirstSet runs a query and has read consume its first result set. The rest
// of the reply is read too, unless read fails or reports that the caller stopped.
func readFirstSet(ctx context.Context, db Querier, call calls, query string, args []any, read func(*Results) (more bool, err error)) error {
	r, err := open(ctx, db, call, query, args)
	if err != nil {
		return err
	}
	defer r.abandon()
	if more, err := read(r); err != nil || !more {
		return err
	}
	return r.Close()
}
