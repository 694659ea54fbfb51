package transfer

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/ctxio"
	"github.com/millrace/millrace/internal/dialect"
)

// QueryOptions say how [Query] works. The zero value is ready for use.
type QueryOptions struct {
	Args   []any  // for the statement's placeholders
	Format Format // by default CSV. Only JSONLines can hold several result sets
	Write  format.WriteOptions
	// InUTC runs the statement in UTC, whatever the session's zone.
	InUTC bool

	OnProgress func(Progress)
	OnWarning  func(Warning)
}

// Query runs any statement, and writes the rows that it returns to w. Unlike an
// export, it runs as [sql.DB.QueryContext] would: under the session's own autocommit,
// isolation and limit on rows. Once ctx ends, it does not wait for a write to w.
// On PostgreSQL and MySQL, a transaction that it leaves open is rolled back, and is an error.
//
// After an error, w may have some of the rows, and the statement may have had its effect.
func Query(ctx context.Context, db *sql.DB, statement string, w io.Writer, options QueryOptions) (Result, error) {
	e, err := newEncoding(options.Format, "", options.Write)
	if err != nil {
		return Result{}, err
	}
	w, sets := ctxio.Writer(ctx, w), 0
	return runQuery(ctx, db, statement, options, func(frames frame.Stream) error {
		if sets++; sets > 1 && Format(e.Name) != JSONLines {
			return optionf("a second result set cannot follow the first in one file; use %s %s", option("Format"), JSONLines)
		}
		_, err := e.write(w, frames)
		return err
	})
}

// QueryFunc is [Query] with a function, which is called for each result set, in place
// of a format. The first frame of each may be empty, and has the set's fields.
func QueryFunc(ctx context.Context, db *sql.DB, statement string, options QueryOptions, use func(frame.Stream) error) (Result, error) {
	if options.Format != "" || options.Write != (format.WriteOptions{}) {
		return Result{}, invalidf("%s and %s are for Query, which writes a file", option("Format"), option("Write"))
	}
	return runQuery(ctx, db, statement, options, use)
}

func runQuery(ctx context.Context, db *sql.DB, statement string, options QueryOptions, use func(frame.Stream) error) (Result, error) {
	ctx, report := forRun(ctx), &reporter{onProgress: options.OnProgress, onWarning: options.OnWarning}
	d, err := newDatabase(ctx, db, report, options.InUTC)
	if err != nil {
		return Result{}, err
	}
	lent, err := dialect.BorrowAsIs(ctx, d.dialect, db)
	if err != nil {
		return Result{}, err
	}
	defer lent.Return(ctx)
	var result Result
	err = d.on(ctx, lent.Conn, func(s *session) (err error) {
		var behind []dialect.Column
		if options.Write.JSON != "" {
			if behind, err = d.dialect.ColumnsBehind(ctx, s, statement); err != nil {
				return err
			}
		}
		report.begin(Progress{})
		defer func() { result.Changed = s.changed }()
		return s.run(ctx, statement, options.Args, func(frames frame.Stream) error {
			result.Sets++
			return use(report.watch(marked(frames, behind), &result.Rows))
		})
	})
	if err == nil && isInTransaction(lent.Conn) {
		lent.Discard()
		err = errors.New("the statement left a transaction open, so that was rolled back; end it with COMMIT")
	}
	if errors.Is(err, ErrCut) && result.Sets == 0 {
		err = fmt.Errorf("the statement has had its effect, but %w", err)
	}
	return report.finish(result, err)
}

func isInTransaction(conn *sql.Conn) (isOpen bool) {
	_ = conn.Raw(func(conn any) error { // a closed connection has none
		session, ok := conn.(interface{ InTransaction() bool })
		isOpen = ok && session.InTransaction()
		return nil
	})
	return isOpen
}

// run calls use for each result set of a statement, and then asks whether the server cut anything.
func (s *session) run(ctx context.Context, statement string, args []any, use func(frame.Stream) error) error {
	// A server that refuses has no such limit, and a lost connection fails again.
	_ = dialect.Execute(ctx, s.Conn, s.db.dialect.AgainstCuts(statement)...)
	err := eachResult(ctx, s, statement, args, func(fields []frame.Field, frames frame.Stream) error {
		if err := s.clock.check(fields); err != nil {
			return err
		}
		return use(s.clock.reading(frames))
	})
	if err != nil {
		return err
	}
	s.noteChanged()
	remarks, err := s.db.dialect.Warnings(ctx, s.Conn, statement)
	for _, remark := range remarks {
		s.db.report.remark(remark)
	}
	return err
}

func (s *session) noteChanged() {
	s.changed = nil
	_ = s.Raw(func(conn any) error { // a closed connection has no count
		if counter, ok := conn.(interface{ ChangedRows() (int64, bool) }); ok {
			if rows, known := counter.ChangedRows(); known {
				s.changed = &rows
			}
		}
		return nil
	})
}

// eachResult calls use for each result set of a statement. After an error it reads no further.
func eachResult(ctx context.Context, db millrace.Querier, statement string, args []any, use func([]frame.Field, frame.Stream) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results, err := millrace.Open(ctx, db, statement, args...)
	if err != nil {
		return err
	}
	defer results.Close()
	for results.More() {
		next, stop := iter.Pull2(results.NextFrames())
		err := withFields(next, func(fields []frame.Field, frames frame.Stream) error {
			if len(fields) > 0 {
				return use(fields, frames)
			}
			for _, err := range frames { // of a statement that has no result
				if err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			cancel() // or the rest of the reply would be read
		}
		if stop(); err != nil {
			return err
		}
	}
	return results.Close()
}

// withFields calls use with the fields of a stream that is being pulled, and all of its frames.
func withFields(next func() (*frame.Frame, error, bool), use func([]frame.Field, frame.Stream) error) error {
	f, err, more := next()
	if err != nil {
		return err
	}
	if !more {
		return errors.New("the rows have no columns")
	}
	return use(f.Fields(), func(yield func(*frame.Frame, error) bool) {
		for more && yield(f, err) {
			f, err, more = next()
		}
	})
}
