package postgres

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/millrace/millrace/internal/driverkit"
)

// A session's status, as the server reports it.
const (
	idle   = 'I'
	failed = 'E'
)

// A transaction is what the driver knows of one beyond its status.
type transaction struct {
	begin         string // BeginTx's statement, until another has run
	changedTables bool
}

// noteStatus has the pool's statements described anew once a change to the tables is settled.
func (t *transaction) noteStatus(c *conn) {
	if c.status == idle && t.changedTables {
		c.pool.changes.Add(1)
		t.changedTables = false
	}
}

var errRolledBack = fmt.Errorf("postgres: a statement of the transaction had failed, so none of it is stored: %w", pgx.ErrTxCommitRollback)

var isolationLevels = map[sql.IsolationLevel]string{
	sql.LevelDefault:         "",
	sql.LevelReadUncommitted: " ISOLATION LEVEL READ UNCOMMITTED",
	sql.LevelReadCommitted:   " ISOLATION LEVEL READ COMMITTED",
	sql.LevelRepeatableRead:  " ISOLATION LEVEL REPEATABLE READ",
	sql.LevelSnapshot:        " ISOLATION LEVEL REPEATABLE READ",
	sql.LevelSerializable:    " ISOLATION LEVEL SERIALIZABLE",
}

// Begin implements [driver.Conn].
func (c *conn) Begin() (driver.Tx, error) { return c.BeginTx(context.Background(), driver.TxOptions{}) }

// BeginTx implements [driver.ConnBeginTx].
func (c *conn) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	level, known := isolationLevels[sql.IsolationLevel(options.Isolation)]
	if !known {
		return nil, fmt.Errorf("postgres: unsupported isolation level: %v", sql.IsolationLevel(options.Isolation))
	}
	begin := "BEGIN" + level
	if options.ReadOnly {
		begin += " READ ONLY"
	}
	err := c.call(ctx, func() error {
		if c.status != idle { // the server would only warn, and a rollback would undo the outer one too
			return errors.New("postgres: the connection is in a transaction already; end that first, or use a savepoint")
		}
		return c.exec(begin)
	})
	if err = cmp.Or(err, c.lost); err != nil {
		return nil, err
	}
	c.transaction.begin = begin
	return tx{c, ctx}, nil
}

type tx struct {
	c   *conn
	ctx context.Context // BeginTx's, which also bounds the transaction's end
}

func (t tx) Commit() error { return t.end(t.ctx, "COMMIT") }

func (t tx) Rollback() error {
	ctx, cancel := driverkit.ForRollback(t.ctx)
	defer cancel()
	return t.end(ctx, "ROLLBACK")
}

// end leaves the session outside any transaction, or closed.
func (t tx) end(ctx context.Context, statement string) error {
	c := t.c
	if c.lost != nil {
		return c.lost
	}
	_, err := c.runForResult(ctx, request{query: statement})
	if err != nil && (c.ctx != nil || c.rows != nil || c.status != idle) {
		c.close(nil)
	}
	return err
}
