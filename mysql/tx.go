package mysql

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"strings"

	"github.com/millrace/millrace/internal/mysqlwire"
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
	return tx{c}, nil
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

type tx struct{ c *conn }

func (t tx) Commit() error   { return t.end("COMMIT") }
func (t tx) Rollback() error { return t.end("ROLLBACK") }

func (t tx) end(statement string) error {
	c := t.c
	c.inTransaction = false
	switch c.lost {
	case nil:
	case context.Canceled, context.DeadlineExceeded:
		return c.lost
	default:
		return ErrInvalidConn
	}
	err := c.call(context.Background(), func() error { return c.exec(statement) })
	if err == ErrBusyBuffer { // the transaction must not stay open for the connection's next user
		c.close(ErrInvalidConn)
	}
	return err
}
