package faults

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/millrace/millrace"
)

// errWrong marks the outcomes that no fault excuses.
var errWrong = errors.New("WRONG RESULT")

func wrong(format string, args ...any) error {
	return fmt.Errorf("%w: %s", errWrong, fmt.Sprintf(format, args...))
}

// A sequence checks rows that should be the numbers from 1 up, under one token.
type sequence struct {
	token int64
	seen  int
}

func (s *sequence) check(got streamed) error {
	s.seen++
	if want := (streamed{s.token, numberAt(s.seen)}); got != want {
		return wrong("got the row %v, want %v", got, want)
	}
	return nil
}

func (s *sequence) end(want int, err error) error {
	if err == nil && s.seen != want {
		return wrong("got %d rows of %d, and no error", s.seen, want)
	}
	return err
}

// readTyped asks for count rows, and leaves the loop after stopAt if that is fewer.
func (s *Site) readTyped(ctx context.Context, db millrace.Querier, token int64, count, stopAt int) error {
	seq := sequence{token: token}
	for row, err := range millrace.Query[streamed](ctx, db, s.stream, token, count) {
		if err == nil {
			err = seq.check(row)
		}
		if err != nil || seq.seen == stopAt && stopAt < count {
			return err
		}
	}
	return seq.end(count, nil)
}

// readScanned is readTyped through rows.Scan.
func (s *Site) readScanned(ctx context.Context, db millrace.Querier, token int64, count, stopAt int) error {
	rows, err := db.QueryContext(ctx, s.stream, token, count)
	if err != nil {
		return err
	}
	defer rows.Close()
	seq := sequence{token: token}
	for rows.Next() {
		var row streamed
		if err = rows.Scan(&row.Token, &row.N, &row.Word); err == nil {
			err = seq.check(row)
		}
		if err != nil || seq.seen == stopAt && stopAt < count {
			return err
		}
	}
	return seq.end(count, rows.Err())
}

func (s *Site) insert(ctx context.Context, db millrace.Execer, token int64) error {
	result, err := db.ExecContext(ctx, s.write, token)
	if err != nil {
		return err
	}
	if n, err := result.RowsAffected(); n != 1 {
		return wrong("an insert of one row counts %d (%v)", n, err)
	}
	return nil
}

func (s *Site) callProcedure(ctx context.Context, db millrace.Querier, token int64) error {
	got, err := millrace.All[int64](ctx, db, s.call, token)
	if err == nil && (len(got) != 1 || got[0] != token) {
		return wrong("the procedure answers the token %d with %v", token, got)
	}
	return err
}

// leaveOpen calls a procedure that writes a token in a transaction which it does not end.
func (s *Site) leaveOpen(ctx context.Context, db millrace.Execer, token int64) error {
	if s.careless == "" {
		return nil
	}
	_, err := db.ExecContext(ctx, s.careless, token)
	if err == nil {
		return wrong("a procedure left a transaction open, and its call succeeded")
	}
	return err
}

func (s *Site) load(ctx context.Context, db millrace.Execer, token int64) error {
	n, err := millrace.Insert(ctx, db, "writes", millrace.Slice([]written{{token}}))
	if err == nil && n != 1 {
		return wrong("a bulk write of one row counts %d", n)
	}
	return err
}

// pipeline writes a token between two reads. With fails, the second has no row, which must undo the write.
func (s *Site) pipeline(ctx context.Context, db millrace.Handle, token int64, count int, fails bool) error {
	var (
		p      millrace.Pipeline
		rows   []streamed
		result sql.Result
		last   streamed
	)
	millrace.QueueAll(&p, &rows, s.stream, token, count)
	millrace.QueueExec(&p, &result, s.write, token)
	if fails {
		millrace.QueueOne(&p, &last, s.stream, token, 0)
		if err := p.Run(ctx, db); err != nil {
			return err
		}
		return wrong("a pipeline has succeeded without its row")
	}
	millrace.QueueOne(&p, &last, s.stream, token, 1)
	if err := p.Run(ctx, db); err != nil {
		return err
	}
	seq := sequence{token: token}
	for _, row := range rows {
		if err := seq.check(row); err != nil {
			return err
		}
	}
	if n, err := result.RowsAffected(); n != 1 {
		return wrong("a pipeline's insert of one row counts %d (%v)", n, err)
	}
	return seq.end(count, (&sequence{token: token}).check(last))
}

// pipelineWrite is a pipeline without reads, whose commit may go out with it.
func (s *Site) pipelineWrite(ctx context.Context, db millrace.Handle, token int64) error {
	var p millrace.Pipeline
	millrace.QueueExec(&p, nil, s.write, token)
	return p.Run(ctx, db)
}

// transact writes a token, leaves a reply early, and then commits or rolls back.
func (s *Site) transact(ctx context.Context, db *sql.DB, token int64, count int, commit bool) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err = s.insert(ctx, tx, token); err == nil {
		err = s.readTyped(ctx, tx, token, count, 1)
	}
	if err != nil || !commit {
		return errors.Join(err, tx.Rollback())
	}
	return tx.Commit()
}
