package postgres

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/driverkit"
	"github.com/millrace/millrace/internal/netio"
)

// A piped statement is a queued one as it will be sent.
type piped struct {
	*driverkit.Queued
	request
	// isLast says that its flight ends with it, as it may change what later statements mean.
	isLast    bool
	statement *statement
	isFresh   bool
}

// A bracket is the statements that make a pipeline all or nothing.
type bracket struct{ open, keep, undo string }

var (
	ownTransaction = bracket{"BEGIN", "COMMIT", "ROLLBACK"}
	underSavepoint = bracket{"SAVEPOINT " + driverkit.Savepoint, "RELEASE " + driverkit.Savepoint, "ROLLBACK TO " + driverkit.Savepoint + "; RELEASE " + driverkit.Savepoint}
)

// A pipeline is one attempt at running statements, all or none.
type pipeline struct {
	c *conn
	bracket
	isOpen     bool
	hasReaders bool
	// keepsAtOnce is unset if writes must wait for rows, in which we may find a failure that the server does not.
	keepsAtOnce bool
	outdated    bool // it failed in a way that a changed table could explain
}

func (c *conn) runPipeline(ctx context.Context, queued []driverkit.Queued) (_ driver.Result, err error) {
	if err := c.start(ctx); err != nil {
		return nil, err
	}
	returned := false
	defer func() {
		if !returned { // a Scanner or a Valuer has panicked
			c.close(nil)
		}
		c.transaction.begin, err = "", c.conclude(err)
	}()
	c.tally = tally{}
	statements, err := c.admit(queued)
	if err == nil {
		first := pipeline{c: c, hasReaders: slices.ContainsFunc(queued, func(q driverkit.Queued) bool { return q.Reader != nil })}
		switch writes := driverkit.MayWrite(c.syntax(), queued); {
		case c.status == idle && writes:
			first.bracket = ownTransaction
		case c.status != idle && c.status != failed: // so that the transaction outlives a failed read too
			first.bracket = underSavepoint
			first.keepsAtOnce = !writes
		}
		first.keepsAtOnce = first.keepsAtOnce || !first.hasReaders
		second := first
		if err = first.run(statements); first.outdated && c.lost == nil && !c.reply.isDue && (c.status != failed || c.beginAnew()) {
			for i := range statements {
				if s := statements[i].statement; s != nil {
					s.isStale = true
				}
			}
			err = second.run(statements)
		}
	}
	returned = true
	return driver.RowsAffected(0), err
}

func (c *conn) admit(queued []driverkit.Queued) ([]piped, error) {
	statements := make([]piped, len(queued))
	for i := range queued {
		s := &statements[i]
		s.Queued, s.request = &queued[i], request{query: queued[i].Query, args: queued[i].Args}
		err := c.rewrite(&s.request)
		if err == nil && i > 0 && s.query == statements[i-1].query {
			s.isLast = statements[i-1].isLast
		} else if err == nil {
			s.isLast, err = c.checkPiped(s.query)
		}
		if err != nil {
			return nil, s.Blame(err)
		}
	}
	return statements, nil
}

func (c *conn) checkPiped(query string) (isLast bool, _ error) {
	for first := range statements(c.syntax(), query) {
		switch {
		case first.IsOneOf("SELECT INSERT UPDATE DELETE WITH MERGE VALUES TABLE SHOW ("):
			isLast = strings.Contains(query, "search_path")
		case first.IsOneOf("BEGIN START COMMIT END ROLLBACK ABORT PREPARE SAVEPOINT RELEASE"):
			return false, fmt.Errorf("postgres: %w", driverkit.ErrEndsTransaction)
		case first.Is("COPY"):
			return false, errors.New("postgres: COPY cannot be in a pipeline; use millrace.Insert, or a query")
		default:
			isLast = true
		}
		break // the server refuses a second
	}
	return isLast, checkText(query)
}

func (p *pipeline) run(statements []piped) (err error) {
	c := p.c
	for len(statements) > 0 && err == nil {
		n := 1 + slices.IndexFunc(statements, func(s piped) bool { return s.isLast })
		n = cmp.Or(n, len(statements))
		if err = p.describe(statements[:n]); err == nil {
			err = p.fly(statements[:n], n == len(statements) && p.keepsAtOnce && p.keep != "")
		}
		statements = statements[n:]
	}
	if err == nil && p.isOpen {
		if err = c.sendScript(p.keep, p.closing(reply{})); err == nil {
			err = c.drain()
		}
	}
	if err != nil && p.isOpen && c.status != idle && !c.reply.isDue {
		if c.exec(p.undo) != nil {
			c.close(c.ctx.Err())
		}
	}
	return err
}

// closing marks the reply to a request that ends with keep, so that its loss is told as a commit's.
func (p *pipeline) closing(r reply) reply {
	r.commits = p.bracket == ownTransaction
	return r
}

// addOpening starts a request with the bracket's opening, if that is still to come.
func (p *pipeline) addOpening() (r reply) {
	if p.open != "" && !p.isOpen {
		p.c.addStatement(p.open)
		r.preludes++
	}
	return r
}

// exchange sends the request, and meanwhile has read take the start of the reply.
func (p *pipeline) exchange(r reply, read func() error) (err error) {
	c := p.c
	out := append(c.out, syncMessage...)
	if c.out = nil; c.ctx.Err() != nil || c.lost != nil {
		return cmp.Or(c.ctx.Err(), c.lost)
	}
	r.isDue, r.statusBefore, r.inFlight = true, c.status, true
	c.reply, p.isOpen = r, p.open != ""
	sent := 0
	wait := netio.WriteBehind(c.raw, len(out), func() (err error) {
		sent, err = c.socket.Write(out)
		return err
	})
	defer func() {
		if c.reply.isDue {
			c.raw.Close()
		}
		failure := wait()
		if c.out, c.hasSent = out[:0], c.hasSent || sent > 0; failure != nil && !c.hasSent {
			err = driver.ErrBadConn
		}
	}()
	if err = read(); c.reply.isDue && !c.reply.isBroken {
		c.reply.statement = nil
		err = cmp.Or(err, c.drain())
	}
	return err
}

// describe finds the statements, and has those that are new described in one round trip.
func (p *pipeline) describe(statements []piped) error {
	c := p.c
	var fresh []*piped
	var byQuery map[string]*statement
	closing := len(c.cache.closing) // one that leaves the cache from here on may be in this flight
	for i := range statements {
		s := &statements[i]
		if s.statement, s.isFresh = byQuery[s.query]; s.isFresh {
			continue
		}
		if s.statement = c.cachedStatement(s.query, false); s.statement == nil {
			if byQuery == nil {
				byQuery = map[string]*statement{}
			}
			s.statement, s.isFresh = c.newStatement(s.query, false), true
			fresh, byQuery[s.query] = append(fresh, s), s.statement
		}
	}
	if fresh == nil {
		return nil
	}
	c.addClosing(closing)
	r := p.addOpening()
	for _, s := range fresh {
		if err := c.addDescribe(s.statement); err != nil {
			return s.Blame(err)
		}
	}
	return p.exchange(r, func() error {
		c.cache.closing = slices.Delete(c.cache.closing, 0, closing)
		for i, s := range fresh {
			c.reply.shape = nil
			if err := p.await(func(r *reply) bool { return r.described > i }); err != nil {
				return s.Blame(err)
			}
			c.keepDescribed(s.statement)
		}
		return nil
	})
}

// await is readUntil for something that must come before the reply's end.
func (p *pipeline) await(done func(*reply) bool) error {
	c := p.c
	err := c.readUntil(func(r *reply) bool { return r.refusal == nil && done(r) })
	if err == nil && !c.reply.isDue {
		c.close(nil)
		err = malformed("it ends before its statement has")
	}
	c.reply.isBroken = err != nil && c.reply.isDue
	return err
}

// fly runs statements that have been described, and with keeps ends the bracket.
func (p *pipeline) fly(statements []piped, keeps bool) error {
	c := p.c
	for i := range statements {
		if s := &statements[i]; len(s.args) != len(s.statement.parameters) {
			return s.Blame(s.statement.countError(len(s.args)))
		} else if err := c.learnTypes(s.statement, s.args); err != nil {
			return s.Blame(err)
		}
	}
	const usualSize = 96 // of a statement's messages
	c.out = slices.Grow(c.out, usualSize*len(statements))
	r := p.addOpening()
	if restore := c.styles.toRestore(true); restore != 0 && p.hasReaders {
		c.addStatement(restore.query())
		r.preludes++
	}
	for i := range statements {
		s := &statements[i]
		if err := c.addExecution(s.statement, s.args); err != nil {
			p.outdated = !s.isFresh && c.outdates(err)
			return s.Blame(err)
		}
	}
	if keeps {
		c.addStatement(p.keep)
		r = p.closing(r)
	}
	hasLeft := false
	err := p.exchange(r, func() error {
		hasLeft = true
		for i := range statements {
			s := &statements[i]
			if err := p.read(s); err != nil {
				p.outdated = !s.isFresh && c.outdates(err)
				c.reply.preludes = len(statements) + 1 // so that what follows is passed over
				return s.Blame(err)
			}
		}
		c.reply.query = ""
		return nil
	})
	if keeps && hasLeft && c.reply.refusal == nil {
		p.isOpen = false
	}
	return err
}

// read takes one statement's part of the reply.
func (p *pipeline) read(s *piped) error {
	c := p.c
	r, before := &c.reply, c.reply.completed
	r.query, r.statement, r.isBound, r.shape = s.query, s.statement, false, nil
	hasEnded := func(r *reply) bool { return r.completed > before }
	if s.Reader == nil {
		err := p.await(hasEnded)
		s.Result = driver.RowsAffected(c.tally.affected)
		return err
	}
	if err := p.await(func(r *reply) bool { return r.inRows || hasEnded(r) }); err != nil {
		return err
	}
	rows := &pipedRows{p, noColumns}
	if r.inRows {
		if rows.shape = r.shape; r.shape.decoder == nil {
			return errChangedTable
		}
	}
	if err := s.Reader.Read(rows, style); err != nil {
		return err
	}
	return p.await(hasEnded)
}

// pipedRows are the rows of one statement, whose end does not end the call.
type pipedRows struct {
	p     *pipeline
	shape *shape
}

func (r *pipedRows) Fields(bool) []frame.Field { return r.shape.fields }

func (r *pipedRows) Fill(f *frame.Frame) error {
	c := r.p.c
	for c.reply.inRows {
		isRow, err := c.nextInRows()
		if err == nil && isRow {
			err = c.decodeRows(r.shape.decoder, f)
		}
		if c.reply.isBroken = err != nil; err != nil {
			return err
		}
		if rest := c.in.Bytes(); isRow && (len(rest) == 0 || rest[0] != commandComplete) {
			return nil
		}
	}
	if c.reply.refusal != nil {
		return r.p.await(func(*reply) bool { return false })
	}
	return io.EOF
}
