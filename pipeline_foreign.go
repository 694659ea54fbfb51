package millrace

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/millrace/millrace/internal/driverkit"
	"github.com/millrace/millrace/internal/sqltext"
)

// This file runs a pipeline on another driver, whose database is not known.

func (p *Pipeline) runInTurn(ctx context.Context, db Handle, statements []driverkit.Queued) error {
	for i := range statements {
		if !isPortable(statements[i].Query) {
			return statements[i].Blame(fmt.Errorf("on this driver %w", driverkit.ErrEndsTransaction))
		}
	}
	run := func(db Handle) (err error) {
		for i, q := range p.queue {
			if s := &statements[i]; q.rows != nil {
				err = s.Blame(q.rows.ask(ctx, db, q.query, q.args))
			} else if s.Result, err = withLists(ctx, db.ExecContext, q.query, q.args); err != nil {
				err = s.Blame(err)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	if !driverkit.MayWrite(&sqltext.PostgreSQL, statements) {
		return run(db)
	}
	switch db := db.(type) {
	case interface{ Stmt(*sql.Stmt) *sql.Stmt }: // a Tx
		return underSavepoint(ctx, db.(Handle), run)
	case Beginner:
		return transactOnce(ctx, db, nil, func(tx *sql.Tx) error { return run(tx) })
	}
	return fmt.Errorf("millrace: a %T can begin no transaction and is not known to be in one, and a pipeline's writes need one; pass the DB, Conn or Tx that it wraps", db)
}

// isPortable reports whether a text is one query or one change of rows, which ends no database's transaction.
func isPortable(query string) bool {
	for _, syntax := range []*sqltext.Syntax{&sqltext.MySQL, &sqltext.PostgreSQL} {
		first, rest := syntax.Next(query)
		isOne := first.IsOneOf("SELECT WITH ( INSERT UPDATE DELETE MERGE REPLACE VALUES TABLE SHOW")
		for last := first; isOne && last.Kind != sqltext.End; {
			var token sqltext.Token
			token, rest = syntax.Next(rest)
			isOne, last = !token.IsOneOf("COMMIT ROLLBACK") && (!last.Is(";") || token.Kind == sqltext.End), token
		}
		if !isOne {
			return false
		}
	}
	return true
}

func underSavepoint(ctx context.Context, tx Handle, run func(Handle) error) error {
	exec := func(verb string) error {
		_, err := tx.ExecContext(context.WithoutCancel(ctx), verb+" "+driverkit.Savepoint)
		return err
	}
	undo, release := "ROLLBACK TO SAVEPOINT", "RELEASE SAVEPOINT"
	if err := exec("SAVEPOINT"); err != nil {
		if driverkit.SQLServerNumber(err) == 0 {
			return err
		}
		if undo, release, err = "ROLLBACK TRANSACTION", "", exec("SAVE TRANSACTION"); err != nil {
			return err
		}
	}
	err := run(tx)
	if err != nil {
		if undoErr := exec(undo); undoErr != nil {
			return fmt.Errorf("%w; and the transaction must be rolled back: %w", err, undoErr)
		}
	}
	if release != "" {
		err = errors.Join(err, exec(release))
	}
	return err
}
