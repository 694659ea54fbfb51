package postgres

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/millrace/millrace/internal/driverkit"
)

// A request is a caller's statement.
type request struct {
	query     string
	args      []driver.NamedValue
	wantsRows bool
	isTyped   bool
	prepared  bool
}

// ExecContext implements [driver.ExecerContext].
func (c *conn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	if step := driverkit.StepOf(ctx, query); step != nil {
		return step.Run(ctx, c.bulkSession())
	}
	if statements := driverkit.PipelineOf(ctx, query); statements != nil {
		return c.runPipeline(ctx, statements)
	}
	return c.runForResult(ctx, request{query: query, args: args})
}

// QueryContext implements [driver.QueryerContext].
func (c *conn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	if err := c.start(ctx); err != nil {
		return nil, err
	}
	return c.openRows(c.run(request{query: query, args: args, wantsRows: true, isTyped: driverkit.SlotOf(ctx) != nil}))
}

func (c *conn) runForResult(ctx context.Context, q request) (driver.Result, error) {
	if err := c.start(ctx); err != nil {
		return nil, err
	}
	err := c.run(q)
	if err == nil {
		err = c.drain()
	}
	if err = c.conclude(err); err != nil {
		return nil, err
	}
	return driver.RowsAffected(c.tally.affected), nil
}

// run sends a statement. The rest of its reply is the caller's to read.
func (c *conn) run(q request) error {
	if err := c.rewrite(&q); err != nil {
		return err
	}
	c.tally = tally{}
	defer func() { c.transaction.begin = "" }()
	var restore styleSet
	if q.wantsRows {
		restore = c.styles.toRestore(q.isTyped)
	}
	if len(q.args) == 0 && !q.prepared && (!q.wantsRows || holdsSeveral(c.syntax(), q.query)) {
		script := q.query
		if restore != 0 && c.status != failed {
			script = restore.within(c.syntax(), script)
		}
		return c.sendScript(script, reply{query: q.query, isScript: true, wantsRows: q.wantsRows})
	}
	for {
		s, isFresh, err := c.statementFor(q.query, q.wantsRows && c.styles.unusual&^restore&intervalBit != 0)
		if err != nil {
			return err
		}
		if err = c.execute(s, &q, restore); err == nil || isFresh || !c.recoverFrom(err, s) {
			return err
		}
	}
}

// rewrite leaves a request with only the arguments that the server takes.
func (c *conn) rewrite(q *request) (err error) {
	if err = q.takeOptions(c.ctx); err != nil || !driverkit.HasList(q.args) {
		return err
	}
	if q.query, q.args, err = (driverkit.ListForm{Syntax: c.syntax(), Mark: '$', Arrays: true}).Expand(q.query, q.args); err != nil {
		return fmt.Errorf("postgres: %w", err)
	}
	return nil
}

// takeOptions heeds the arguments that pgx takes for itself.
func (q *request) takeOptions(ctx context.Context) error {
	for ; len(q.args) > 0; q.args = q.args[1:] {
		switch option := q.args[0].Value.(type) {
		case pgx.QueryExecMode, pgx.QueryResultFormats, pgx.QueryResultFormatsByOID: // the server binds the arguments in every mode
		case pgx.QueryRewriter:
			var rest []any
			for _, arg := range q.args[1:] {
				rest = append(rest, arg.Value)
			}
			query, values, err := option.RewriteQuery(ctx, nil, q.query, rest)
			q.query, q.args = query, make([]driver.NamedValue, len(values))
			for i, value := range values {
				q.args[i].Value = value
			}
			return err
		default:
			return nil
		}
	}
	return nil
}

// execute sends a statement with its arguments, and reads the reply until the statement has begun to run.
func (c *conn) execute(s *statement, q *request, restore styleSet) error {
	if len(q.args) != len(s.parameters) {
		return s.countError(len(q.args))
	}
	if err := c.learnTypes(s, q.args); err != nil {
		return err
	}
	r := reply{query: q.query, statement: s, mustRun: true, wantsRows: q.wantsRows}
	if restore != 0 && s.shape != nil {
		c.addStatement(restore.query())
		r.preludes++
	}
	if err := c.addExecution(s, q.args); err != nil {
		return err
	}
	c.out = append(c.out, syncMessage...)
	if err := c.send(r); err != nil {
		return err
	}
	return c.readUntil(func(r *reply) bool { return r.isBound })
}

// addExecution adds the messages that run a statement, or else drops the request.
func (c *conn) addExecution(s *statement, args []driver.NamedValue) (err error) {
	if s.name == "" {
		err = c.add(&pgproto3.Parse{Query: s.query, ParameterOIDs: s.parameters})
	}
	if err == nil {
		err = c.addBind(s, args)
	}
	if err != nil {
		c.out = c.out[:0]
		return err
	}
	if s.name == "" {
		c.out = append(c.out, "D\x00\x00\x00\x06P\x00"...) // Describe the portal
	}
	c.out = append(c.out, executeMessage...)
	return nil
}

// recoverFrom forgets a cached statement whose failure a changed table could explain.
// It reports whether the session is fit to try it again.
func (c *conn) recoverFrom(err error, s *statement) bool {
	if !c.outdates(err) {
		return false
	}
	s.isStale = true
	return c.status != failed || c.beginAnew()
}

// outdates reports whether a cached statement failed before it ran, in a way that a changed table could explain.
func (c *conn) outdates(err error) bool {
	const badData, badNames = "22", "42"
	_, inArguments := errors.AsType[*argumentError](err)
	switch code := codeOf(err); {
	case inArguments:
	case c.reply.isDue || c.reply.isBound:
		return false
	case code == unsupported || code == protocolViolation:
		c.pool.changes.Add(1)
	case code == unknownStatement:
		c.cache.changes++
	default:
		return code == internalError || strings.HasPrefix(code, badData) || strings.HasPrefix(code, badNames)
	}
	return true
}

// beginAnew replaces a failed transaction, if nothing had run in it.
func (c *conn) beginAnew() bool {
	return c.transaction.begin != "" && c.exec("ROLLBACK; "+c.transaction.begin) == nil
}
