package server

import (
	"context"
	"database/sql"
	"errors"

	"github.com/millrace/millrace/frame"
)

// beginsImplicitly reports whether autocommit is off, and that is the server's to honour.
func (s *Session) beginsImplicitly() bool { return s.settings[autocommit] == setting{value: "0"} }

// runTransaction runs a Begin, a Commit or a Rollback.
func (c *conn) runTransaction(st *statement) error {
	s := &c.session
	switch {
	case st.kind == Begin && s.InTransaction() && s.Protocol == TDS:
		s.depth++
		return nil
	case st.kind == Commit && s.depth > 1:
		s.depth--
		return nil
	case st.kind == Begin && s.InTransaction(): // MySQL commits what is open
		c.request.Isolation = c.isolation
		if err := c.endUnasked(c.ctx, commit); err != nil {
			return err
		}
	case st.kind != Begin && !s.InTransaction() && (st.ifOpen || s.beginsImplicitly()):
		return nil
	}
	err := c.call()
	if st.kind != Begin {
		s.depth = 0
	} else if err == nil {
		s.depth, c.nextIsolation = 1, c.request.Isolation
	}
	return err
}

// callInTransaction is call, for a request that reads or writes data.
func (c *conn) callInTransaction() error {
	if err := c.beginImplicitly(); err != nil {
		return err
	}
	return c.call()
}

// beginImplicitly opens the transaction that c.request must run in while autocommit is off.
// If the handler has none to give, a plain read runs without, and nothing else runs.
func (c *conn) beginImplicitly() error {
	if c.session.InTransaction() || !c.session.beginsImplicitly() {
		return nil
	}
	c.beginCall()
	err := c.ask(c.ctx, &Request{Kind: Begin, Text: "BEGIN", Isolation: c.request.Isolation})
	c.endCall()
	if err == nil {
		c.session.depth, c.nextIsolation = 1, c.request.Isolation
		return nil
	}
	if c.panicked || c.ctx.Err() != nil {
		return err
	}
	w := c.words(c.request.Text)
	if c.request.Kind == Statement && w.take("select", "show") && w.count(lockingOrWriting...) == 0 {
		return nil
	}
	refusal := Error{Message: err.Error()}
	if coded, ok := errors.AsType[*Error](err); ok {
		refusal = *coded
	}
	refusal.Message = "autocommit is off, and no transaction could be begun; turn it on if this server has none: " + refusal.Message
	return &refusal
}

// lockingOrWriting are the words by which a text that starts with SELECT does more than read.
var lockingOrWriting = []string{
	"for", "lock", "updlock", "xlock", "holdlock", "tablock", "tablockx", "into", "insert", "update", "delete", "merge", "call", "exec", "execute",
}

// endUnasked ends the transaction by a request that the client did not make.
func (c *conn) endUnasked(ctx context.Context, st *statement) error {
	err := c.ask(ctx, &Request{Kind: st.kind, Text: st.text})
	c.session.depth, c.nextIsolation, c.rolledBack = 0, sql.LevelDefault, st.kind == Rollback
	return err
}

// ask gives the handler a request of the server's own, whose reply goes nowhere.
func (c *conn) ask(ctx context.Context, req *Request) error {
	req.Params, req.Session = new(frame.Frame), &c.session
	var w Reply
	w.reset(unheard{}, req)
	return c.invoke(ctx, req, &w)
}
