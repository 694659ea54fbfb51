package mysql

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/mysql/mysqlwire"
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
	c.inTransaction = true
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

// holdsTransaction reports whether the caller may have writes that are not committed.
func (c *conn) holdsTransaction() bool {
	const bits = mysqlwire.StatusInTransaction | mysqlwire.StatusAutocommit
	return c.inTransaction || c.status&bits != mysqlwire.StatusAutocommit
}

// rollbackTimeout bounds a rollback whose context has already ended. After it we
// hang up, and the server rolls back by itself.
const rollbackTimeout = time.Second

type tx struct {
	c   *conn
	ctx context.Context // BeginTx's, which also bounds the transaction's end
}

func (t tx) Commit() error {
	wasOpen := t.c.lost == nil && t.ctx.Err() == nil
	err := t.end(t.ctx, "COMMIT")
	if wasOpen && err != nil && err == t.ctx.Err() {
		return fmt.Errorf("mysql: the transaction may or may not have been committed: %w", err)
	}
	return err
}

func (t tx) Rollback() error {
	ctx := t.ctx
	if ctx.Err() != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.Background(), rollbackTimeout)
		defer cancel()
	}
	return t.end(ctx, "ROLLBACK")
}

func (t tx) end(ctx context.Context, statement string) error {
	c := t.c
	c.inTransaction = false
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
	return c.exec(statement)
}
