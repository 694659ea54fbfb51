package mysql

import (
	"context"
	"database/sql/driver"
	"time"

	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/driverkit"
)

// closeTimeout bounds the one write of a statement's Close, which has no context.
const closeTimeout = 10 * time.Second

// A stmt is a statement that the program prepared. It stays out of the cache.
type stmt struct {
	c *conn
	*statement
	closed bool
}

var _ interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
	driver.NamedValueChecker
} = (*stmt)(nil)

// Prepare implements [driver.Conn].
func (c *conn) Prepare(query string) (driver.Stmt, error) {
	return c.PrepareContext(context.Background(), query)
}

// PrepareContext implements [driver.ConnPrepareContext].
func (c *conn) PrepareContext(ctx context.Context, query string) (driver.Stmt, error) {
	if step := driverkit.StepOf(ctx, query); step != nil {
		return step.Prepared(c), nil
	}
	if err := c.start(ctx); err != nil {
		return nil, err
	}
	defer c.finish()
	s, err := c.prepare(query)
	if err != nil {
		return nil, err
	}
	return &stmt{c: c, statement: s}, nil
}

func (s *stmt) NumInput() int { return len(s.types) }

func (s *stmt) CheckNamedValue(arg *driver.NamedValue) error { return s.c.CheckNamedValue(arg) }

func (s *stmt) Close() error {
	c := s.c
	if c.tenure.parked {
		defer c.tenure.park()
	}
	c.tenure.claim()
	if !s.closed && s.resets == c.resets {
		c.cache.closing = append(c.cache.closing, s.id)
	}
	s.closed = true
	if c.ctx == nil { // otherwise rows are open, and the end of their call does it
		defer time.AfterFunc(closeTimeout, func() { c.socket.raw.Close() }).Stop()
		c.closeStatements()
	}
	return nil
}

func (s *stmt) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	if err := s.c.start(ctx); err != nil {
		return nil, err
	}
	return s.c.openRows(s.run(args))
}

func (s *stmt) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	if err := s.c.start(ctx); err != nil {
		return nil, err
	}
	defer s.c.finish()
	return s.c.readResult(s.run(args))
}

func (s *stmt) Query(args []driver.Value) (driver.Rows, error) {
	return s.QueryContext(context.Background(), convert.Numbered(args))
}

func (s *stmt) Exec(args []driver.Value) (driver.Result, error) {
	return s.ExecContext(context.Background(), convert.Numbered(args))
}

func (s *stmt) run(args []driver.NamedValue) error {
	if driverkit.HasList(args) { // which makes it another statement
		return s.c.run(s.query, args, true)
	}
	if err := s.c.learnZone(s.query); err != nil {
		return err
	}
	args, err := s.c.fitArguments(s.query, args)
	if err != nil {
		return err
	}
	if s.c.needsLiterals(s.query, args) {
		return s.c.runWithLiterals(s.query, args)
	}
	if s.resets != s.c.resets {
		again, err := s.c.prepare(s.query)
		if err != nil {
			return err
		}
		s.statement = again
	}
	return s.c.execute(s.statement, args)
}
