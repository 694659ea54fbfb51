package mysql

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"strings"

	"github.com/millrace/millrace/internal/driverkit"
)

// Begin implements [driver.Conn].
func (c *conn) Begin() (driver.Tx, error) { return c.BeginTx(context.Background(), driver.TxOptions{}) }

// BeginTx implements [driver.ConnBeginTx].
func (c *conn) BeginTx(ctx context.Context, opts driver.TxOptions) (driver.Tx, error) {
	err := c.call(ctx, func() error {
		if err := c.setIsolation(sql.IsolationLevel(opts.Isolation)); err != nil {
			return err
		}
		if opts.ReadOnly {
			return c.exec("START TRANSACTION READ ONLY")
		}
		return c.exec("START TRANSACTION")
	})
	if err != nil {
		return nil, err
	}
	c.transaction.byBeginTx = true
	return tx{c, ctx}, nil
}

// setIsolation sets the level of the next transaction only.
func (c *conn) setIsolation(level sql.IsolationLevel) error {
	switch level {
	case sql.LevelDefault:
		return nil
	case sql.LevelReadUncommitted, sql.LevelReadCommitted, sql.LevelRepeatableRead, sql.LevelSerializable:
		return c.exec("SET TRANSACTION ISOLATION LEVEL " + strings.ToUpper(level.String()))
	}
	return fmt.Errorf("mysql: unsupported isolation level: %v", level)
}

type tx struct {
	c   *conn
	ctx context.Context // BeginTx's, which also bounds the transaction's end
}

func (t tx) Commit() error {
	if aborted := t.c.transaction.aborted; aborted != nil {
		_ = t.Rollback() // nothing is left to undo
		return aborted
	}
	return t.end(t.ctx, "COMMIT")
}

func (t tx) Rollback() error {
	ctx, cancel := driverkit.ForRollback(t.ctx)
	defer cancel()
	return t.end(ctx, "ROLLBACK")
}

func (t tx) end(ctx context.Context, statement string) error {
	c := t.c
	c.transaction.byBeginTx, c.transaction.byText, c.transaction.aborted = false, false, nil
	switch c.lost {
	case nil:
	case context.Canceled, context.DeadlineExceeded:
		return c.lost
	default:
		return ErrInvalidConn
	}
	if err := c.start(ctx); err != nil {
		c.close(ErrInvalidConn) // the transaction must not stay open for the connection's next user
		return err
	}
	defer c.finish()
	err := c.endTransaction(statement)
	c.restoreAutocommit()
	return err
}

// endTransaction sends ROLLBACK or a statement that commits, and leaves the session outside any transaction, or closed.
func (c *conn) endTransaction(statement string) error {
	err := c.exec(statement)
	if err != nil && statement != "ROLLBACK" && c.lost != nil && err != driver.ErrBadConn {
		return fmt.Errorf("mysql: %w", driverkit.CommitUnknown(err))
	}
	if err != nil || c.isOpen() { // completion_type chains another
		c.rollBack()
	}
	return err
}

// rollBack ends the transaction, if need be by hanging up.
func (c *conn) rollBack() {
	if c.exec("ROLLBACK AND NO CHAIN NO RELEASE") != nil {
		c.close(ErrInvalidConn)
	}
}
