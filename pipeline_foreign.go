package millrace

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"

	"github.com/millrace/millrace/internal/driverkit"
	"github.com/millrace/millrace/internal/sqltext"
)

// This file runs a pipeline on another driver, whose database is not known.

func (p *Pipeline) runInTurn(ctx context.Context, db Handle, statements []driverkit.Queued) error {
	for i := range statements {
		if !isPortable(statements[i].Query) {
			return statements[i].Blame(fmt.Errorf("it is not one query or change of rows, so on this driver %w", driverkit.ErrEndsTransaction))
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
	// A savepoint in the wrong words could end the transaction. This is valid everywhere, and only SQL Server's char has 30 places.
	padded, err := One[string](ctx, tx, "SELECT CAST('x' AS char)")
	save, undo, release := "SAVEPOINT", "ROLLBACK TO SAVEPOINT", "RELEASE SAVEPOINT"
	if len(padded) == 30 {
		save, undo, release = "SAVE TRANSACTION", "ROLLBACK TRANSACTION", ""
	}
	if err == nil {
		err = exec(save)
	}
	if err != nil {
		return err
	}
	if err = run(tx); err != nil {
		if undoErr := exec(undo); undoErr != nil {
			return fmt.Errorf("%w; and the transaction must be rolled back: %w", err, undoErr)
		}
	}
	if release != "" {
		err = cmp.Or(err, exec(release))
	}
	return err
}
