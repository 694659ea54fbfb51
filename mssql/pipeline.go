package mssql

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"

	"github.com/golang-sql/sqlexp"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/driverkit"
	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/mssql/tsql"
	"github.com/millrace/millrace/internal/netio"
	"github.com/millrace/millrace/mssql/msdsn"
)

// A request takes no more calls once it has this many bytes.
const fullFlight = 1 << 20

// A piped statement is a queued one as it will be sent.
type piped struct {
	*driverkit.Queued
	request
	isFirst bool // of its request, as it cannot follow the guard
	isAlone bool // so that no other call's output is taken for its own
}

// A pipeline runs statements, all or none, as the calls of few requests.
type pipeline struct {
	c           *Conn
	ctx         context.Context
	transaction uint64 // that the writes must stay in, if any
	mustSave    bool   // the savepoint is yet to be sent
	hasSaved    bool
}

func (c *Conn) runPipeline(ctx context.Context, queued []driverkit.Queued) (driver.Result, error) {
	statements, writes, err := c.admit(queued)
	if err = cmp.Or(err, c.ready(ctx)); err != nil {
		return nil, err
	}
	joins := c.transaction != 0
	// With implicit transactions nothing commits by itself, and the commit is the caller's.
	begins := writes && !joins && !c.implicit
	if begins {
		if err := c.manage(ctx, func(dst []byte) []byte { return tds.AppendBegin(dst, 0) }); err != nil {
			return nil, err
		}
	}
	p := pipeline{c: c, ctx: ctx, mustSave: writes && joins}
	if writes {
		p.transaction = c.transaction
	}
	done := 0
	for flown := 0; done < len(statements) && err == nil; done += flown {
		flown, err = p.fly(statements[done:])
	}
	if err == nil && begins {
		if err = ctx.Err(); err == nil {
			err = c.commit(ctx, false)
		}
	}
	if done > 0 && errors.Is(err, driver.ErrBadConn) { // which would have database/sql run them again
		err = fmt.Errorf("mssql: the connection was lost during a pipeline: %s", err.Error())
	}
	switch {
	case err == nil || !writes || c.broken:
	case !joins:
		_ = c.rollback(ctx) // a failure discards the connection
	case p.hasSaved && c.transaction == p.transaction && c.run(context.WithoutCancel(ctx), "ROLLBACK TRANSACTION "+driverkit.Savepoint) == nil:
	case !p.mustSave:
		_ = c.rollback(ctx)
	}
	return driver.RowsAffected(0), err
}

func (c *Conn) admit(queued []driverkit.Queued) (statements []piped, writes bool, _ error) {
	statements = make([]piped, len(queued))
	for i := range queued {
		s := &statements[i]
		s.Queued, s.request = &queued[i], c.parse(queued[i].Query)
		s.args = s.Args
		if err := s.settle(); err != nil {
			return nil, false, s.Blame(err)
		}
		for _, arg := range s.args {
			switch arg.Value.(type) {
			case *sqlexp.ReturnMessage:
				return nil, false, s.Blame(errors.New("mssql: a pipeline takes no *sqlexp.ReturnMessage; run the statement by itself"))
			case sql.Out, *ReturnStatus:
				s.isAlone = true
			}
		}
		writes = writes || s.Reader == nil
		if i > 0 && s.Query == queued[i-1].Query {
			s.isFirst = statements[i-1].isFirst
			continue
		}
		if tsql.ControlsTransaction(s.text) {
			return nil, false, s.Blame(fmt.Errorf("mssql: %w", driverkit.ErrEndsTransaction))
		}
		s.isFirst, writes = !tsql.MayFollow(s.text), writes || !tsql.OnlySelects(s.text)
	}
	return statements, writes, nil
}

// fly sends one request, and returns how many of the statements it held.
func (p *pipeline) fly(statements []piped) (int, error) {
	c := p.c
	if err := c.ready(p.ctx); err != nil {
		return 0, err
	}
	saves := p.mustSave
	count, err := p.write(statements)
	if err != nil {
		c.release()
		return 0, err
	}
	p.mustSave = false
	if err := c.sendCalls(p.ctx); err != nil {
		return 0, err
	}
	r := &c.reply
	defer func() {
		if !r.ended { // a Scanner has panicked
			c.broken = true
			c.endExchange()
		}
		c.release()
	}()
	if saves {
		err = r.endCall()
		p.hasSaved = err == nil
	}
	for i := 0; i < count && err == nil; i++ {
		err = statements[i].Blame(p.read(&statements[i]))
	}
	if err == nil && r.next() != atEnd {
		r.lose(fmt.Errorf("%w: the reply answers more calls than were sent", tds.ErrMalformed))
	}
	outcome := r.finish()
	if r.committed {
		return 0, errors.Join(err, errors.New("mssql: a procedure or a trigger has committed the transaction, so the pipeline's earlier writes stay; pair its COMMIT with a BEGIN TRANSACTION"))
	}
	return count, cmp.Or(err, outcome)
}

// write puts calls into the write buffer.
func (p *pipeline) write(statements []piped) (count int, err error) {
	c := p.c
	c.beginRequest(p.ctx, tds.PacketRPC, nil)
	isEmpty := !p.mustSave
	if p.mustSave {
		if err := c.writeExecuteSQL(&request{text: "SAVE TRANSACTION " + driverkit.Savepoint}); err != nil {
			return 0, err
		}
	}
	for ; count < len(statements); count++ {
		s := &statements[count]
		req, isGuarded := s.request, p.transaction != 0 && !isEmpty
		if !isEmpty {
			if s.isFirst && isGuarded || s.isAlone || count > 0 && statements[count-1].isAlone || len(c.out.Buf) >= fullFlight {
				break
			}
			c.out.Buf = tds.AppendNextCall(c.out.Buf)
		}
		if isEmpty = false; c.logs(msdsn.LogSQL) {
			c.logf(p.ctx, msdsn.LogSQL, "%s", req.text)
		}
		if isGuarded {
			req.text = tsql.OnlyInTransaction + req.text
		}
		if tsql.IsProcedureName(req.text) {
			err = c.writeCall(&req)
		} else {
			err = c.writeExecuteSQL(&req)
		}
		if err != nil {
			return 0, s.Blame(err)
		}
	}
	return count, nil
}

// sendCalls is send for a request that the server may start to answer before it has all of it.
func (c *Conn) sendCalls(ctx context.Context) error {
	if len(c.out.Buf) <= c.out.PacketSize() {
		if err := c.send(ctx); err != nil {
			return err
		}
		c.wire.allowAttention()
	} else {
		c.wire.call.Watch(ctx)
		c.reply.resetting, c.reset = c.reset, false
		c.sending = netio.WriteBehind(c.wire.socket, len(c.out.Buf), func() error {
			err := c.out.End()
			if err == nil {
				c.wire.allowAttention()
			}
			return err
		})
	}
	c.reply.outside = c.transaction == 0
	return nil
}

func (c *Conn) awaitSent() {
	if c.sending == nil {
		return
	}
	if c.broken {
		c.wire.socket.Close()
	}
	c.broken, c.sending = c.sending() != nil || c.broken, nil
}

// read takes one call's part of the reply.
func (p *pipeline) read(s *piped) (err error) {
	r := &p.c.reply
	r.rowsAffected, r.counted, r.lastDone = 0, false, tds.Done{}
	if s.Reader != nil {
		rows := &pipedRows{r, noColumns}
		for r.inCall() && rows.meta == noColumns {
			if r.next() == atColumns {
				rows.meta = r.meta
			}
		}
		err = s.Reader.Read(rows, p.c.style())
	}
	if failure := r.endCall(); failure != nil || err != nil {
		return cmp.Or(failure, err) // the server's error explains a missing row
	}
	if p.transaction != 0 && p.c.transaction != p.transaction {
		return errTransactionGone
	}
	if s.Reader == nil {
		s.Result = &Result{rowsAffected: r.rowsAffected, withheld: !r.counted && tsql.Changes(s.text)}
	}
	return nil
}

func (r *reply) inCall() bool { return !r.ended && r.lastDone.Token != tds.TokenDoneProc }

// endCall reads to the end of the current call, and returns its outcome.
func (r *reply) endCall() error {
	for r.inCall() {
		if r.next() == atRows {
			r.skipRows()
		}
	}
	if r.ended && r.err == nil {
		r.conn.broken = true
		return StreamError{fmt.Errorf("%w: the reply answers fewer calls than were sent", tds.ErrMalformed)}
	}
	return r.err
}

// pipedRows are the first result set of one call.
type pipedRows struct {
	reply *reply
	meta  *tds.Metadata
}

func (r *pipedRows) Fields(bool) []frame.Field { return r.meta.Fields }

func (r *pipedRows) Fill(f *frame.Frame) error {
	if r.reply.inResult && r.reply.next() == atRows && r.reply.readRows(f) {
		return nil
	}
	return io.EOF
}
