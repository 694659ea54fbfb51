package postgres

import (
	"context"
	"database/sql/driver"

	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/driverkit"
)

// A stmt is a statement that the program prepared. It runs through the cache like any other.
type stmt struct {
	c      *conn
	query  string
	inputs int
}

var _ interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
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
	var s *statement
	err := c.call(ctx, func() (err error) {
		s, _, err = c.statementFor(query, false)
		return err
	})
	if err != nil {
		return nil, err
	}
	return &stmt{c, query, len(s.parameters)}, nil
}

func (s *stmt) NumInput() int { return s.inputs }
func (s *stmt) Close() error  { return nil }

func (s *stmt) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	return s.c.QueryContext(ctx, s.query, args)
}

func (s *stmt) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	return s.c.runForResult(ctx, request{query: s.query, args: args, prepared: true})
}

func (s *stmt) Query(args []driver.Value) (driver.Rows, error) {
	return s.QueryContext(context.Background(), convert.Numbered(args))
}

func (s *stmt) Exec(args []driver.Value) (driver.Result, error) {
	return s.ExecContext(context.Background(), convert.Numbered(args))
}
