package mssql

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"

	"github.com/millrace/millrace/internal/driverkit"
	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/mssql/tsql"
)

var isolationLevels = map[sql.IsolationLevel]tds.IsolationLevel{
	sql.LevelDefault:         0,
	sql.LevelReadUncommitted: tds.LevelReadUncommitted,
	sql.LevelReadCommitted:   tds.LevelReadCommitted,
	sql.LevelRepeatableRead:  tds.LevelRepeatableRead,
	sql.LevelSnapshot:        tds.LevelSnapshot,
	sql.LevelSerializable:    tds.LevelSerializable,
}

type transaction struct {
	conn   *Conn
	ctx    context.Context
	nested bool // within one that a BEGIN TRANSACTION statement opened
	undone bool // the server has rolled it back, even if a trigger or procedure then began another
}

// Begin starts a transaction at the session's isolation level.
func (c *Conn) Begin() (driver.Tx, error) { return c.BeginTx(context.Background(), driver.TxOptions{}) }

// BeginTx starts a transaction. SQL Server has no read-only ones.
func (c *Conn) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	level, ok := isolationLevels[sql.IsolationLevel(options.Isolation)]
	switch {
	case options.ReadOnly:
		return nil, errors.New("mssql: read-only transactions are not supported by SQL Server")
	case !ok:
		return nil, fmt.Errorf("mssql: the isolation level %v is not supported by SQL Server", sql.IsolationLevel(options.Isolation))
	}
	if err := c.ready(ctx); err != nil {
		return nil, err
	}
	if c.tx != nil {
		return nil, errors.New("mssql: the connection is already in a transaction")
	}
	tx := &transaction{conn: c, ctx: ctx, nested: c.transaction != 0}
	c.isolationSet = c.isolationSet || level != 0 && level != tds.LevelReadCommitted
	if err := c.manage(ctx, func(dst []byte) []byte { return tds.AppendBegin(dst, level) }); err != nil {
		return nil, err
	}
	c.tx = tx
	return tx, nil
}

// manage sends a transaction request. It is never cut short by an attention,
// which would leave its outcome unknown: once ctx ends, the server has the usual
// bound in which to answer.
func (c *Conn) manage(ctx context.Context, appendBody func([]byte) []byte) error {
	c.beginRequest(ctx, tds.PacketTransaction, nil)
	c.out.Buf = appendBody(c.out.Buf)
	if err := c.send(ctx); err != nil {
		return err
	}
	return c.finish()
}

func (tx *transaction) Commit() error {
	c := tx.conn
	err := c.ready(context.Background())
	if err == nil {
		err = c.commit(tx.ctx, tx.nested)
	}
	if err != nil {
		_ = tx.Rollback() // database/sql will not; a failure discards the connection
	}
	c.tx = nil
	return err
}

// commit fails unless it ends the server's transaction, which a nested one leaves open.
func (c *Conn) commit(ctx context.Context, nested bool) error {
	err := c.manage(ctx, tds.AppendCommit)
	switch {
	case nested:
	case err != nil && c.broken && c.out.Sent() > 0:
		return fmt.Errorf("mssql: %w", driverkit.CommitUnknown(err))
	case err == nil && c.transaction != 0:
		return errors.New("mssql: nothing was committed, because a BEGIN TRANSACTION inside the transaction has no COMMIT")
	}
	return err
}

func (tx *transaction) Rollback() error {
	tx.conn.tx = nil
	return tx.conn.rollback(tx.ctx)
}

// rollback ends the server's transaction, if there is one, or else the connection.
func (c *Conn) rollback(ctx context.Context) error {
	switch {
	case c.busy == errBulkOpen: // hanging up is the quickest way to withdraw the rows
		c.broken = true
		c.endExchange()
		c.release()
		return nil
	case c.busy != nil:
		return c.busy
	case c.broken:
		return driver.ErrBadConn
	case c.transaction == 0:
		return nil
	}
	err := c.manage(ctx, tds.AppendRollback)
	if c.transaction != 0 {
		c.broken = true
		c.wire.socket.Close()
	}
	return err
}

// settle follows the end of a reply. It rolls back a transaction that the statement
// left open unasked, and says so if the answer to its COMMIT was lost.
func (r *reply) settle() {
	c := r.conn
	cancelled := r.err != nil && r.ctx.Err() != nil && errors.Is(r.err, r.ctx.Err())
	answerLost := r.err != nil && c.broken || cancelled && c.transaction == 0
	switch {
	case answerLost && tsql.Commits(r.statement):
		r.err = fmt.Errorf("mssql: %w", driverkit.CommitUnknown(r.err))
	case answerLost, !r.outside, c.transaction == 0, c.implicit, tsql.Begins(r.statement):
	default:
		if r.rollBack(); r.err == nil {
			r.err = fmt.Errorf("mssql: %w", driverkit.ErrTransactionLeftOpen)
		} else if !cancelled {
			r.err = fmt.Errorf("%w; %w", r.err, driverkit.ErrTransactionLeftOpen)
		}
	}
}

// rollBack is [Conn.rollback] for a reply whose reader has yet to release the connection.
func (r *reply) rollBack() {
	c, ended := r.conn, *r
	if !c.broken {
		*r = reply{conn: c, ctx: ended.ctx}
		c.out.Begin(tds.PacketTransaction, 0)
		c.out.Buf = tds.AppendRollback(tds.AppendHeaders(c.out.Buf, tds.Headers{Transaction: c.transaction}))
		if c.wire.call.Watch(r.ctx); r.check(c.out.End()) {
			_ = r.finish() // what counts is whether the transaction has ended
		}
		*r = ended
	}
	if c.transaction != 0 {
		c.broken = true
		c.wire.socket.Close()
	}
}
