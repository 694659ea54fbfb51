package mysql

import (
	"context"
	"database/sql/driver"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/driverkit"
	"github.com/millrace/millrace/internal/mysql/mysqlrow"
)

var _ interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
	driver.NamedValueChecker
	driver.Pinger
	driver.SessionResetter
	driver.Validator
} = (*conn)(nil)

// QueryContext implements [driver.QueryerContext].
func (c *conn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	if err := c.start(ctx); err != nil {
		return nil, err
	}
	typed := driverkit.SlotOf(ctx) != nil
	if !typed && len(args) == 0 {
		return c.openRows(c.runPlainQuery(query))
	}
	return c.openRows(c.run(query, args, typed))
}

// ExecContext implements [driver.ExecerContext].
func (c *conn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	if step := driverkit.StepOf(ctx, query); step != nil {
		return step.Run(ctx, c.bulkSession())
	}
	if statements := driverkit.PipelineOf(ctx, query); statements != nil {
		return c.runPipeline(ctx, statements)
	}
	if err := c.start(ctx); err != nil {
		return nil, err
	}
	defer c.finish()
	return c.readResult(c.run(query, args, false))
}

// Query is QueryContext for the users of [sql.Conn.Raw] that have no context.
func (c *conn) Query(query string, args []driver.Value) (driver.Rows, error) {
	return c.QueryContext(context.Background(), query, convert.Numbered(args))
}

// Exec is ExecContext for the users of [sql.Conn.Raw] that have no context.
func (c *conn) Exec(query string, args []driver.Value) (driver.Result, error) {
	return c.ExecContext(context.Background(), query, convert.Numbered(args))
}

// runPlainQuery is run for a query that has no arguments, and whose rows go to Scan.
func (c *conn) runPlainQuery(query string) error {
	if err := c.learnZone(query); err != nil {
		return err
	}
	switch binary, err := c.needsBinaryRows(query); {
	case err != nil:
		return err
	case binary:
		err := c.run(query, nil, true)
		c.reply.inPlaceOfText = true
		return err
	}
	return c.runText(query)
}

// run sends a statement in the protocol that suits it, and reads the start of its
// first result. Binary rows are for those who want floats exact.
func (c *conn) run(query string, args []driver.NamedValue, binary bool) error {
	if err := c.learnZone(query); err != nil {
		return err
	}
	if len(args) == 0 && !binary {
		return c.runText(query)
	}
	query, args, err := c.expandLists(query, args)
	if err == nil {
		args, err = c.fitArguments(query, args)
	}
	if err != nil {
		return err
	}
	if c.cfg.InterpolateParams && !binary {
		if sent, err := c.runInterpolated(query, args); sent || err != nil {
			return err
		}
	}
	if c.needsLiterals(query, args) {
		return c.runWithLiterals(query, args)
	}
	refusal, err := c.runPrepared(query, args)
	switch {
	case refusal == nil:
		return err
	case !c.cfg.textMayWork(refusal, len(args) > 0):
		return refusal
	case len(args) == 0:
		return c.runText(query)
	}
	if sent, err := c.runInterpolated(query, args); sent || err != nil {
		return err
	}
	return refusal
}

func (c *conn) runText(query string) error {
	verb := verbOf(query)
	if verb == verbCall {
		c.beforeCall()
	}
	c.expect(query, verb, nil)
	if err := c.command(append(c.beginQuery(), query...)); err != nil {
		return err
	}
	return c.nextResult()
}

func (c *conn) runInterpolated(query string, args []driver.NamedValue) (sent bool, err error) {
	if verbOf(query) == verbCall {
		c.beforeCall()
	}
	if sent, err = c.sendInterpolated(query, args); sent && err == nil {
		err = c.nextResult()
	}
	return sent, err
}

// runPrepared runs query through the cache. A failure to prepare it is the refusal.
func (c *conn) runPrepared(query string, args []driver.NamedValue) (refusal, err error) {
	if s := c.cache.get(query, args); s != nil {
		err = c.execute(s, args)
		if number := errorNumber(err); number != erUnknownStatement && number != erNeedReprepare {
			return nil, err
		}
		c.cache.remove(s)
		// Those errors mean that nothing ran, unless they came from within a procedure.
		if s.verb == verbCall {
			return nil, err
		}
	}
	if len(args) == 0 && (verbOf(query) == verbShow || readsDiagnostics(query)) {
		return nil, c.runText(query)
	}
	if readsDiagnostics(query) {
		if sent, err := c.runInterpolated(query, args); sent || err != nil {
			return nil, err
		}
	}
	s, refusal := c.prepare(strings.Clone(query))
	if refusal != nil {
		return refusal, nil
	}
	s.noteTypes(args)
	c.keep(s)
	if c.cutsYears(s) {
		if sent, err := c.runAsText(query, args); sent || err != nil {
			c.cache.remove(s)
			return nil, err
		}
	}
	return nil, c.execute(s, args)
}

// keep puts s in the cache, from where a crowded server's other connections can reclaim it.
func (c *conn) keep(s *statement) {
	c.cache.add(s)
	cachers.Store(c, nil)
}

// cutsYears reports whether s is better sent as text. A server declares an expression that
// mixes a YEAR with a TINYINT UNSIGNED as the latter, and in a binary row cuts it to a byte.
func (c *conn) cutsYears(s *statement) bool {
	if s.shape == nil || c.parse(s.shape) != nil {
		return false
	}
	return slices.ContainsFunc(s.shape.columns, func(column mysqlrow.Column) bool {
		return column.Type == mysqlrow.TypeTiny && column.Flags&mysqlrow.FlagUnsigned != 0 && column.Length == 4 && column.Table == ""
	}) && !slices.ContainsFunc(s.shape.columns, isRoundedAsText)
}

func (c *conn) runAsText(query string, args []driver.NamedValue) (sent bool, err error) {
	if len(args) == 0 {
		return true, c.runText(query)
	}
	return c.runInterpolated(query, args)
}

// readsDiagnostics reports whether query may be about the last statement's warnings,
// which a statement of ours, or an attempt to prepare it, would replace.
func readsDiagnostics(query string) bool {
	if word, _ := firstWord(query); strings.EqualFold(word, "SHOW") || strings.EqualFold(word, "GET") {
		return mentions(query, "warnings") || mentions(query, "errors") || mentions(query, "diagnostics")
	}
	return strings.Contains(query, "@@") && (mentions(query, "warning_count") || mentions(query, "error_count"))
}

// textMayWork reports whether a statement that the server would not prepare is worth sending as text.
func (cfg *Config) textMayWork(refusal error, hasArgs bool) bool {
	switch errorNumber(refusal) {
	case erUnsupportedPS, erTooManyStatements, erUnknownCommand:
		return true
	case erParse: // as several statements are, to a prepare
		return cfg.MultiStatements && (cfg.InterpolateParams || !hasArgs)
	case erTooManyPlaceholders:
		return cfg.InterpolateParams
	}
	return false
}

// Result is what the Exec of a raw connection returns; see [sql.Conn.Raw]. With
// multiStatements it has an entry for each statement.
type Result interface {
	driver.Result
	// AllRowsAffected returns each statement's count of rows.
	AllRowsAffected() []int64
	// AllLastInsertIds returns the ID that each statement generated.
	AllLastInsertIds() []int64
}

type outcome struct{ affected, insertID int64 }

type result struct {
	outcome
	earlier []outcome
}

func (r *result) RowsAffected() (int64, error) { return r.affected, nil }
func (r *result) LastInsertId() (int64, error) { return r.insertID, nil }

func (r *result) AllRowsAffected() []int64 {
	return r.all(func(o outcome) int64 { return o.affected })
}

func (r *result) AllLastInsertIds() []int64 {
	return r.all(func(o outcome) int64 { return o.insertID })
}

func (r *result) all(part func(outcome) int64) (values []int64) {
	for _, o := range append(slices.Clip(r.earlier), r.outcome) {
		values = append(values, part(o))
	}
	return values
}

// readResult reads the rest of a reply whose start gave err, and ends the call.
func (c *conn) readResult(err error) (r driver.Result, _ error) {
	if err == nil {
		r, err = c.collectResult()
	}
	if err = c.conclude(err); err != nil {
		return nil, err
	}
	return r, nil
}

// collectResult reads the rest of a reply that has begun.
func (c *conn) collectResult() (_ driver.Result, err error) {
	r := new(result)
	for ; err == nil; err = c.nextResult() {
		// For a result with rows, the counts are zero.
		r.outcome = outcome{int64(c.reply.ok.AffectedRows), int64(c.reply.ok.LastInsertID)}
		if err = c.skipRows(); err != nil || !c.hasMoreResults() {
			break
		}
		r.earlier = append(r.earlier, r.outcome)
	}
	return r, err
}
