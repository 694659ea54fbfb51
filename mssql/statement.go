package mssql

import (
	"context"
	"database/sql/driver"
	"errors"
	"math"
	"time"

	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/driverkit"
	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/mssql/tsql"
)

// CheckNamedValue accepts every argument: they are converted as the request is written.
func (c *Conn) CheckNamedValue(*driver.NamedValue) error { return nil }

// QueryContext runs a statement or calls a procedure, and waits for its first result set.
func (c *Conn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	req := c.parse(query)
	req.args = args
	return c.query(ctx, &req)
}

// ExecContext runs a statement or calls a procedure, and reads the whole reply.
func (c *Conn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	if step := driverkit.StepOf(ctx, query); step != nil {
		return step.Run(ctx, c.bulkSession())
	}
	if statements := driverkit.PipelineOf(ctx, query); statements != nil {
		return c.runPipeline(ctx, statements)
	}
	if isCopyIn(query) {
		return nil, errors.New("mssql: a CopyIn statement must be prepared, in a transaction or on a sql.Conn")
	}
	req := c.parse(query)
	req.args = args
	return c.exec(ctx, &req)
}

func (c *Conn) parse(query string) request {
	req := request{text: query}
	if c.connector.driver.rewrite {
		req.text, req.placeholders = tsql.RewritePlaceholders(query)
	}
	return req
}

func (c *Conn) exec(ctx context.Context, req *request) (driver.Result, error) {
	if err := c.start(ctx, req); err != nil {
		return nil, err
	}
	r := &c.reply
	if r.messages != nil {
		r.messages.relay(r)
	}
	err := r.finish()
	result := Result{rowsAffected: r.rowsAffected, withheld: !r.counted && tsql.Changes(req.text)}
	c.release()
	if err != nil {
		return nil, err
	}
	return &result, nil
}

// Result is the outcome of a statement.
type Result struct {
	rowsAffected int64
	withheld     bool // rows may have changed, and the server gave no count
}

// RowsAffected returns the sum of all the row counts in the reply. It fails for
// an INSERT, UPDATE, DELETE or MERGE under NOCOUNT, whose count is not known.
func (r *Result) RowsAffected() (int64, error) {
	if r.withheld {
		return 0, errors.New("mssql: the statement ran, but the server gave no count of rows, as NOCOUNT is on: " +
			"if that is the server's default, put SET NOCOUNT OFF in Connector.SessionInitSQL")
	}
	return r.rowsAffected, nil
}

// LastInsertId always fails, as the server does not report it.
func (r *Result) LastInsertId() (int64, error) {
	return -1, errors.New("mssql: LastInsertId is not supported: query the key with an OUTPUT clause or SCOPE_IDENTITY()")
}

// Stmt is a prepared statement. Preparing sends nothing: the server finds its
// plan again by the statement's text.
type Stmt struct {
	conn    *Conn
	request request
}

// Prepare is PrepareContext without a context.
func (c *Conn) Prepare(query string) (driver.Stmt, error) {
	return c.PrepareContext(context.Background(), query)
}

// PrepareContext returns a [*Stmt], or for the text that [CopyIn] makes, a bulk copy.
func (c *Conn) PrepareContext(_ context.Context, query string) (driver.Stmt, error) {
	if c.busy == nil && c.broken {
		return nil, driver.ErrBadConn
	}
	if isCopyIn(query) {
		return c.prepareCopyIn(query)
	}
	return &Stmt{c, c.parse(query)}, nil
}

// SetQueryNotification asks the server to send the message id, through the
// Service Broker service that options names, when the result of the statement
// changes within timeout.
func (s *Stmt) SetQueryNotification(id, options string, timeout time.Duration) {
	millis := min(max(timeout.Milliseconds(), 1), math.MaxUint32)
	s.request.subscription = &tds.Subscription{ID: id, Options: options, Timeout: uint32(millis)}
}

// Close does nothing.
func (s *Stmt) Close() error { return nil }

// NumInput returns -1, as not every argument stands for a placeholder.
func (s *Stmt) NumInput() int { return -1 }

// QueryContext is [Conn.QueryContext] for the statement.
func (s *Stmt) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	req := s.request
	req.args = args
	return s.conn.query(ctx, &req)
}

// ExecContext is [Conn.ExecContext] for the statement.
func (s *Stmt) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	if step := driverkit.StepOf(ctx, s.request.text); step != nil {
		return step.Run(ctx, s.conn.bulkSession())
	}
	req := s.request
	req.args = args
	return s.conn.exec(ctx, &req)
}

// Query is QueryContext without a context.
func (s *Stmt) Query(args []driver.Value) (driver.Rows, error) {
	return s.QueryContext(context.Background(), convert.Numbered(args))
}

// Exec is ExecContext without a context.
func (s *Stmt) Exec(args []driver.Value) (driver.Result, error) {
	return s.ExecContext(context.Background(), convert.Numbered(args))
}
