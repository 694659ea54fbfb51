package mysql

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/driverkit"
	"github.com/millrace/millrace/internal/mysql/mysqlwire"
	"github.com/millrace/millrace/internal/sqltext"
)

// A server goes on after a statement has failed, and after a deadlock it does so outside the
// transaction. So a pipeline's writes run with autocommit off, where only we can commit them.
const (
	autocommitOff = "SET autocommit = 0"
	autocommitOn  = "SET autocommit = 1"
	setSavepoint  = "SAVEPOINT " + driverkit.Savepoint
)

// A piped statement is a queued one as it will be sent.
type piped struct {
	*driverkit.Queued
	query     string
	args      []driver.NamedValue
	statement *statement // in a flight; nil if it goes as text
}

// A pipeline is one attempt at running statements, all or none.
type pipeline struct {
	c      *conn
	writes bool
	joins  bool     // its caller's transaction
	guards []string // our own statements, until they are sent

	hasSent   bool
	hasSaved  bool  // the savepoint is set
	unguarded bool  // statements have run although autocommit could not be turned off
	conflict  error // with another transaction, for which the server may have undone ours
}

func (c *conn) runPipeline(ctx context.Context, queued []driverkit.Queued) (_ driver.Result, err error) {
	if err := c.start(ctx); err != nil {
		return nil, err
	}
	returned := false
	defer func() {
		if !returned { // a Scanner or a Valuer has panicked
			c.close(ErrInvalidConn)
		}
		c.finish()
	}()
	statements, err := c.admit(queued)
	if err == nil {
		writes := driverkit.MayWrite(&sqltext.MySQL, queued)
		inTurn := c.cfg.noPipeline || c.caps.Has(mysqlwire.CapCompress) || c.caps.Has(mysqlwire.CapZstd)
		err = c.attempt(statements, writes, inTurn)
		isOutdated := errorNumber(err) == erUnknownStatement || errorNumber(err) == erNeedReprepare
		if isOutdated && !inTurn && c.lost == nil && !errors.Is(err, errRolledBack) && !errors.Is(err, errWritesStay) {
			c.cache.clear()
			err = c.attempt(statements, writes, true)
		}
	}
	returned = true
	return driver.RowsAffected(0), err
}

// admit readies the arguments, so that a mistake in any statement shows before one has run.
func (c *conn) admit(queued []driverkit.Queued) ([]piped, error) {
	if err := c.learnZone(""); err != nil {
		return nil, err
	}
	statements := make([]piped, len(queued))
	for i := range queued {
		s := &statements[i]
		s.Queued = &queued[i]
		var err error
		if i == 0 || s.Query != queued[i-1].Query {
			err = c.checkPiped(s.Query)
		}
		for k := 0; err == nil && k < len(s.Args); k++ {
			if err = c.CheckNamedValue(&s.Args[k]); err != nil {
				err = fmt.Errorf("argument %d: %w", k+1, err)
			}
		}
		if err == nil {
			s.query, s.args, err = c.expandLists(s.Query, s.Args)
		}
		if err == nil {
			s.args, err = c.fitArguments(s.query, s.args)
		}
		if err != nil {
			return nil, s.Blame(err)
		}
	}
	return statements, nil
}

// checkPiped admits only what is known to leave the transaction alone. Most other statements commit, and a procedure may.
func (c *conn) checkPiped(query string) error {
	if c.cfg.holdsSeveral(query) {
		return errors.New("mysql: it holds several statements; queue each by itself")
	}
	if verb := verbOf(query); verb == verbRead || verb == verbShow || verb == verbWrite || setsUserVariables(query) {
		return nil
	}
	return fmt.Errorf("mysql: it is no query, change of rows or SET @name, so %w", driverkit.ErrEndsTransaction)
}

func setsUserVariables(query string) bool {
	word, rest := firstWord(query)
	name, _ := firstWord(rest)
	return sqltext.Token{Text: word}.Is("SET") && mentionsUserVariable(name) && !mentions(query, "autocommit") && !mentions(query, "password")
}

func (c *conn) attempt(statements []piped, writes, inTurn bool) error {
	p := pipeline{c: c, writes: writes, joins: c.holdsTransaction()}
	if writes && !c.isManual() {
		p.guards = append(p.guards, autocommitOff)
	}
	if p.joins { // of reads too: whether it is still there tells what a failure has undone
		p.guards = append(p.guards, setSavepoint)
	}
	var err error
	for done := 0; done < len(statements) && err == nil; {
		flown := 0
		if !inTurn {
			flown, err = p.fly(statements[done:])
		}
		if flown == 0 && err == nil {
			flown, err = 1, p.runAlone(&statements[done])
		}
		if done > 0 {
			err = noRetry(err, "during a pipeline")
		}
		done += flown
	}
	switch {
	case p.unguarded:
		c.close(ErrInvalidConn)
		return fmt.Errorf("mysql: %w", driverkit.CommitUnknown(err))
	case err != nil:
		return p.undo(err)
	case writes && !p.joins:
		return noRetry(p.commit(inTurn), "before a pipeline's commit")
	}
	return nil // in a transaction, autocommit stays off until its end: to turn it on would commit
}

func (p *pipeline) runAlone(s *piped) error {
	for p.hasSent = true; len(p.guards) > 0; p.guards = p.guards[1:] {
		if err := p.noteGuard(p.guards[0], p.c.exec(p.guards[0])); err != nil {
			return err
		}
	}
	return p.read(s, p.c.run(s.query, s.args, s.Reader != nil))
}

// noteGuard takes the outcome of one of our statements. Some engines have no savepoints, and a failure then undoes the whole transaction.
func (p *pipeline) noteGuard(guard string, err error) error {
	if guard == autocommitOff {
		p.c.transaction.manualByPipeline = err == nil
	}
	if guard != setSavepoint || p.c.lost != nil {
		return err
	}
	p.hasSaved = err == nil
	return nil
}

// read takes the rest of a statement's reply, whose start gave err.
func (p *pipeline) read(s *piped, err error) error {
	c := p.c
	switch {
	case err != nil:
	case s.Reader == nil:
		s.Result, err = c.collectResult()
	default:
		if err = c.seekRows(); err == nil {
			rows := &pipedRows{cfg: c.cfg, shape: cmp.Or(c.reply.shape, noColumns)}
			if c.reply.inRows {
				rows.c = c
			}
			err = s.Reader.Read(rows, c.style())
			err = cmp.Or(err, p.note(c.drain()))
		}
	}
	return s.Blame(p.note(err))
}

func (p *pipeline) note(err error) error {
	if p.conflict == nil && err != nil && mayRollBack(err) {
		p.conflict = err
	}
	return err
}

// commit uses one statement where it can: turning autocommit on commits. A proxy may answer that one itself.
func (p *pipeline) commit(inTurn bool) error {
	c := p.c
	if err := c.ctx.Err(); err != nil {
		return c.hangUp(err)
	}
	defer c.restoreAutocommit()
	if inTurn {
		return c.endTransaction("COMMIT")
	}
	return c.endTransaction(autocommitOn)
}

var errWritesStay = errors.New("and some writes stay, as their table, such as a MyISAM one, cannot roll back")

// undo takes back what the pipeline has written, and returns cause with what else the caller must know.
func (p *pipeline) undo(cause error) error {
	c := p.c
	switch {
	case c.lost != nil, !p.hasSent && p.conflict == nil, !p.writes && (!p.joins || p.conflict == nil):
		return cause
	case p.hasSaved && c.exec("ROLLBACK TO "+setSavepoint) == nil:
	case p.joins:
		c.rollBack()
		if p.conflict != nil && !errors.Is(cause, p.conflict) {
			cause = fmt.Errorf("%w; and after it: %w", cause, p.conflict)
		}
		cause = rolledBack(cause)
		if c.transaction.byText = false; c.transaction.byBeginTx {
			c.transaction.aborted = cause
			return cause
		}
		defer c.restoreAutocommit()
	default:
		c.rollBack()
		defer c.restoreAutocommit()
	}
	if c.lost == nil && c.tally.warnings > 0 {
		return fmt.Errorf("%w; %w", cause, errWritesStay)
	}
	return cause
}

// pipedRows are the rows of one statement, whose end does not end the call.
type pipedRows rows

func (r *pipedRows) Fields(typed bool) []frame.Field { return (*source)(r).Fields(typed) }

func (r *pipedRows) Tables() []string { return r.shape.tables }

func (r *pipedRows) Fill(f *frame.Frame) error {
	if r.c == nil {
		return io.EOF
	}
	if err := r.c.fill(f); err != nil || r.c.reply.inRows {
		return err
	}
	return io.EOF
}
