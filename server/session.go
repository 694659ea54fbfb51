package server

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"database/sql"
	"errors"
	"fmt"

	"github.com/millrace/millrace/frame"
)

// authenticate reports whether a client's proof is the one that its user's password
// gives. An unknown user takes the same steps.
func (c *conn) authenticate(user string, proof []byte, prove func(password string) []byte) bool {
	password, known := c.server.Password(user)
	return subtle.ConstantTimeCompare(prove(password), proof) == 1 && known
}

// digest lets passwords be compared in a time that does not depend on their lengths.
func digest(password string) []byte {
	sum := sha256.Sum256([]byte(password))
	return sum[:]
}

// openSession starts the session of a user who has been authenticated.
func (c *conn) openSession(user, database string) error {
	c.session.User, c.session.Database, c.loginDatabase = user, database, database
	if open := c.server.Open; open != nil {
		if err := open(c.ctx, &c.session); err != nil {
			return err
		}
	}
	c.opened = true
	c.mu.Lock()
	defer c.mu.Unlock()
	c.user, c.loggedIn = user, true
	return nil
}

func (c *conn) endSession() {
	if !c.opened {
		return
	}
	if c.opened = false; c.server.Release != nil {
		defer c.server.Release(&c.session)
	}
	if c.session.InTransaction() {
		// The handler must be able to undo its work when the client or the server has gone.
		if err := c.endUnasked(context.WithoutCancel(c.ctx), rollback); err != nil {
			c.server.warn("rolling back an abandoned transaction failed", c.session.RemoteAddr, err)
		}
	}
}

// resetSession makes the session as it was after login.
func (c *conn) resetSession() error {
	c.endSession()
	c.session.Data, c.session.settings = nil, nil
	c.isolation, c.nextIsolation = sql.LevelDefault, sql.LevelDefault
	return c.openSession(c.session.User, c.loginDatabase)
}

// prepareRequest readies c.request and c.reply for a statement whose parameters are in c.params.
func (c *conn) prepareRequest(st *statement, to wire) {
	c.request = Request{
		Kind: st.kind, Text: st.text, Source: st.source, Params: &c.params, Session: &c.session,
		Isolation: cmp.Or(st.isolation, c.nextIsolation, c.isolation), ReadOnly: st.readOnly, paramInfo: c.paramInfo,
	}
	c.reply.reset(to, &c.request)
	c.reply.ctx = c.ctx
}

// run answers a statement, short of ending the reply, and returns the error for the client.
func (c *conn) run(st *statement, to wire) error {
	if c.prepareRequest(st, to); st.guarded && !c.session.InTransaction() {
		return nil
	}
	if st.answer != nil {
		if err := st.answer(c); err != errForHandler {
			return err
		}
	}
	var err error
	switch {
	case st.settings != "":
		return c.set(st)
	case st.kind == Begin, st.kind == Commit, st.kind == Rollback:
		err = c.runTransaction(st)
	case st.kind == Use:
		if err = c.call(); err == nil {
			c.session.Database = st.text
		}
	default:
		err = c.callInTransaction()
	}
	if !c.session.InTransaction() {
		c.nextIsolation = sql.LevelDefault
	}
	return err
}

// call gives c.request to the handler, and watches for its cancellation.
func (c *conn) call() error {
	c.beginCall()
	defer c.endCall()
	return c.invoke(c.ctx, &c.request, &c.reply)
}

func (c *conn) invoke(ctx context.Context, req *Request, w *Reply) (err error) {
	defer c.confinePanic(&err)
	w.ctx = ctx
	if err := c.server.Handler.Serve(ctx, req, w); err != nil {
		return err
	}
	return w.err
}

// describe asks for the columns of c.request.
func (c *conn) describe() (fields []frame.Field, err error) {
	defer c.confinePanic(&err)
	c.beginCall()
	defer c.endCall()
	return c.server.Describe(c.ctx, &c.request)
}

// clientError gives err the form that clients get. Zero codes are left for the protocol to fill.
func (c *conn) clientError(err error) Error {
	var coded *Error
	switch {
	case errors.As(err, &coded):
		return *coded
	case err == errPanic:
		return Error{Message: err.Error(), Class: 20}
	case c.ctx.Err() == nil || !errors.Is(err, context.Canceled):
		return Error{Message: err.Error()}
	case c.session.Protocol == MySQL:
		return Error{Number: 1317, SQLState: "70100", Message: "Query execution was interrupted"}
	}
	return Error{Number: 3980, Message: "The request was cancelled."}
}

// kill cancels the request on another connection of the same user, and unless
// queryOnly is set closes that connection.
func (c *conn) kill(id uint32, queryOnly bool) error {
	c.server.mu.Lock()
	target := c.server.conns[id]
	c.server.mu.Unlock()
	if target != nil {
		target.mu.Lock()
		defer target.mu.Unlock()
	}
	if target == nil || !target.loggedIn || target.user != c.session.User {
		return &Error{Number: 1094, Message: fmt.Sprint("Unknown thread id: ", id)}
	}
	if target.running {
		target.cancel()
	}
	if !queryOnly {
		target.closed = true
		_ = target.raw.Close()
	}
	return nil
}

// A registry holds a connection's prepared statements, within the server's limits.
type registry[S any] struct {
	byID   map[uint32]S
	lastID uint32
	size   int // of the statements' text and of the parameters sent ahead
}

func (r *registry[S]) add(statement S, size int, limits *Limits) (id uint32, err error) {
	if len(r.byID) >= limits.Statements || size > limits.RequestSize-r.size {
		return 0, &Error{Number: 1461, SQLState: "42000", Message: fmt.Sprintf(
			"a connection holds at most %d prepared statements, of %d bytes in all; close some", limits.Statements, limits.RequestSize)}
	}
	if r.byID == nil {
		r.byID = map[uint32]S{}
	}
	for taken := true; taken; _, taken = r.byID[r.lastID] {
		r.lastID = r.lastID%(1<<31-1) + 1 // TDS needs a positive int
	}
	r.byID[r.lastID] = statement
	r.size += size
	return r.lastID, nil
}

func (r *registry[S]) remove(id uint32, size int) {
	delete(r.byID, id)
	r.size -= size
}

func (r *registry[S]) clear() {
	clear(r.byID)
	r.size = 0
}
