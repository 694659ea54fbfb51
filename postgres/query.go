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
	if err := q.takeOptions(c.ctx); err != nil {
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
		return fmt.Errorf("postgres: the statement takes %d arguments, as $1, $2 and so on, and %d were given", len(s.parameters), len(q.args))
	}
	if err := c.learnTypes(s, q.args); err != nil {
		return err
	}
	r := reply{query: q.query, statement: s, mustRun: true, wantsRows: q.wantsRows}
	if restore != 0 && s.shape != nil {
		c.addStatement(restore.query())
		r.preludes++
	}
	var err error
	if s.name == "" {
		err = c.add(&pgproto3.Parse{Query: s.query, ParameterOIDs: s.parameters})
	}
	if err == nil {
		err = c.addBind(s, q.args)
	}
	if err != nil {
		c.out = c.out[:0]
		return err
	}
	if s.name == "" {
		c.out = append(c.out, "D\x00\x00\x00\x06P\x00"...) // Describe the portal
	}
	c.out = append(c.out, executeMessage+syncMessage...)
	if err := c.send(r); err != nil {
		return err
	}
	return c.readUntil(func(r *reply) bool { return r.isBound })
}

// recoverFrom forgets a cached statement that failed before it ran, in a way that a changed
// table could explain. It reports whether the session is fit to try it again.
func (c *conn) recoverFrom(err error, s *statement) bool {
	code := codeOf(err)
	_, inArguments := errors.AsType[*argumentError](err)
	const badData, badNames = "22", "42"
	switch {
	case inArguments:
		s.isStale = true
		return true
	case c.reply.isDue || c.reply.isBound:
		return false
	case code == unsupported || code == protocolViolation:
		c.pool.changes.Add(1)
	case code == unknownStatement:
		c.cache.changes++
	case code != internalError && !strings.HasPrefix(code, badData) && !strings.HasPrefix(code, badNames):
		return false
	}
	s.isStale = true
	// The error has ended a transaction, but one in which nothing has run can begin anew.
	return c.status == idle || c.transaction.begin != "" && c.exec("ROLLBACK; "+c.transaction.begin) == nil
}
