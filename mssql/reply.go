package mssql

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/golang-sql/sqlexp"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/mssql/msdsn"
)

const (
	// fatalClass is the severity from which the server closes the connection.
	fatalClass = 20
	// keptErrors bounds Error.All, against a loop that raises errors for ever.
	keptErrors = 1000

	// A server that checks a session's access token again refuses every statement with one of these.
	tokenExpired = 37396
	loginFailed  = 18456
)

// A reply reads the server's answer to one request. Each connection reuses one.
type reply struct {
	conn *Conn
	ctx  context.Context

	statement string // empty for a transaction request or a bulk load's rows
	outside   bool   // it was sent outside a transaction

	outputs  []output
	status   *ReturnStatus
	messages *messageLoop
	notice   func(Error) // hears each, if set

	meta         *tds.Metadata // of the latest result set
	inResult     bool          // between a result set's columns and its DONE
	rowsAffected int64         // by all statements
	counted      bool          // some statement gave its count
	lastDone     tds.Done

	raised []Error // by the statement under way
	// err is the reply's outcome: the first failed statement's error, unless
	// the reply is cancelled or the connection lost.
	err error
	// failed is set from the point at which no more results may be shown.
	failed bool

	started   bool // the first packet of a message has been read
	final     bool // the last DONE said that nothing follows
	resetting bool // the request asked for a reset, which the server has yet to report
	committed bool // a transaction has been
	confirmed bool // the server has answered the attention
	ended     bool
}

// A stop is where [reply.next] pauses.
type stop int

const (
	atColumns stop = iota // of a result set, which are in meta
	atRows                // which the caller must read or skip
	atDone                // the end of a statement
	atEnd                 // of the reply; the connection is ready or broken, and err is set
)

// next reads on to the next stop.
func (r *reply) next() stop {
	for !r.ended {
		token, err := r.peek()
		switch {
		case err != nil:
			r.lose(err)
		case r.ended:
		case r.conn.wire.attention.Load():
			r.check(r.discard(token))
		case token == tds.TokenRow || token == tds.TokenNBCRow:
			if r.inResult {
				return atRows
			}
			r.lose(fmt.Errorf("%w: a row outside a result set", tds.ErrMalformed))
		case token == tds.TokenColMetadata:
			if r.check(r.readColumns()) {
				return atColumns
			}
		case isDone(token):
			if r.check(r.readDone()) {
				return atDone
			}
		default:
			r.check(r.readOther(token))
		}
	}
	return atEnd
}

func isDone(t tds.Token) bool {
	return t == tds.TokenDone || t == tds.TokenDoneProc || t == tds.TokenDoneInProc
}

// peek returns the next token, or ends the reply if there is none.
func (r *reply) peek() (tds.Token, error) {
	in := r.conn.in
	for {
		if !r.started {
			header, err := in.NextMessage()
			if err != nil {
				return 0, err
			}
			if header.Type != tds.PacketReply {
				return 0, fmt.Errorf("%w: the reply is a message of type %d", tds.ErrMalformed, header.Type)
			}
			r.started = true
		}
		token, err := in.Peek()
		if err != io.EOF {
			return token, err
		}
		r.conn.awaitSent()
		switch cancelled := r.conn.wire.received(); {
		case cancelled && !r.confirmed:
			r.started = false // the confirmation comes in a message of its own
			continue
		case cancelled:
			r.cancelled()
		case !r.final || r.inResult || len(r.raised) > 0:
			return 0, fmt.Errorf("%w: the reply ends without a final DONE", tds.ErrMalformed)
		}
		r.end()
		return 0, nil
	}
}

// discard passes over a token of a cancelled reply. Only the session's state counts now.
func (r *reply) discard(token tds.Token) error {
	switch {
	case token == tds.TokenEnvChange:
		return r.readEnvChange()
	case isDone(token):
		done, err := r.conn.in.ReadDone()
		r.confirmed = r.confirmed || done.Status&tds.DoneAttention != 0
		return err
	}
	return r.conn.in.Skip()
}

func (r *reply) readColumns() (err error) {
	if r.inResult {
		return fmt.Errorf("%w: a result set starts before the last has ended", tds.ErrMalformed)
	}
	r.meta, err = r.conn.in.ReadMetadata()
	r.inResult, r.final = true, false
	return err
}

// readRows appends to f the rows that have arrived, and reports whether it could.
func (r *reply) readRows(f *frame.Frame) bool { return r.check(r.conn.in.ReadRows(f)) }

func (r *reply) skipRows() { r.check(r.conn.in.Skip()) }

func (r *reply) readDone() error {
	done, err := r.conn.in.ReadDone()
	switch {
	case err != nil:
		return err
	case done.Status&tds.DoneServerError != 0:
		return ServerError{joinErrors(r.raised)}
	case done.Status&tds.DoneAttention != 0:
		// The attention may have gone out since the token was peeked at.
		if r.confirmed = r.conn.wire.attention.Load(); !r.confirmed {
			return fmt.Errorf("%w: the server confirms a cancellation that nobody asked for", tds.ErrMalformed)
		}
	}
	if done.Status&tds.DoneCount != 0 {
		r.count(done)
	}
	r.lastDone, r.final = done, done.Status&tds.DoneMore == 0
	// A procedure's errors are gathered until it returns, and its later results
	// are still shown, unless an error came in the middle of one.
	inProcedure := done.Token == tds.TokenDoneInProc && !r.final
	if !inProcedure && (done.Status&tds.DoneError != 0 || len(r.raised) > 0) {
		r.fail(joinErrors(r.raised))
		r.raised = nil
	}
	r.inResult = false
	return nil
}

func (r *reply) count(done tds.Done) {
	r.rowsAffected, r.counted = r.rowsAffected+int64(done.Count), true
	if done.Command != tds.CommandSelect {
		r.conn.changed, r.conn.counted = r.conn.changed+int64(done.Count), true
	}
	if r.conn.logs(msdsn.LogRows) {
		r.conn.logf(r.ctx, msdsn.LogRows, "(%d rows affected)", done.Count)
	}
	// An assignment to a variable counts as a SELECT of one row.
	if r.messages != nil && (r.inResult || done.Command != tds.CommandSelect) {
		r.messages.add(sqlexp.MsgRowsAffected{Count: int64(done.Count)})
	}
}

func (r *reply) readOther(token tds.Token) error {
	switch token {
	case tds.TokenError, tds.TokenInfo:
		return r.readMessage(token == tds.TokenError)
	case tds.TokenEnvChange:
		return r.readEnvChange()
	case tds.TokenReturnValue:
		return r.readOutput()
	case tds.TokenReturnStatus:
		status, err := r.conn.in.ReadReturnStatus()
		if err == nil && r.status != nil {
			*r.status = ReturnStatus(status)
		}
		return err
	}
	return r.conn.in.Skip()
}

func (r *reply) readMessage(isError bool) error {
	if !isError && r.notice == nil && r.messages == nil && !r.conn.logs(msdsn.LogMessages) {
		return r.conn.in.Skip()
	}
	message, err := r.conn.in.ReadMessage()
	if err != nil {
		return err
	}
	e := errorOf(message)
	if !isError {
		if r.notice != nil {
			r.notice(e)
		}
		r.conn.logf(r.ctx, msdsn.LogMessages, "%s", e.Message)
		r.messages.add(sqlexp.MsgNotice{Message: e})
		return nil
	}
	r.conn.logf(r.ctx, msdsn.LogErrors, "%s", e.Message)
	r.messages.add(sqlexp.MsgError{Error: e})
	r.raised = append(r.raised[:min(len(r.raised), keptErrors-1)], e)
	r.failed = r.failed || r.inResult
	r.conn.broken = r.conn.broken || e.Class >= fatalClass || e.Number == tokenExpired || e.Number == loginFailed
	return nil
}

func (r *reply) readEnvChange() error {
	c := r.conn
	change, err := c.in.ReadEnvChange()
	if err != nil {
		return err
	}
	switch change.Type {
	case tds.EnvBegin, tds.EnvEnlist:
		c.transaction = change.Transaction
	case tds.EnvCommit, tds.EnvRollback, tds.EnvDefect, tds.EnvTransactionEnded:
		r.committed = r.committed || change.Type == tds.EnvCommit
		if c.transaction = 0; c.tx != nil && change.Type == tds.EnvRollback {
			c.tx.undone = true
		}
	case tds.EnvReset:
		r.resetting = false
	case tds.EnvCollation:
		c.collation = change.Collation
	case tds.EnvPacketSize:
		c.awaitSent()
		c.out.SetPacketSize(change.PacketSize)
	}
	if verb := transactionVerbs[change.Type]; verb != "" && c.logs(msdsn.LogTransaction) {
		c.logf(r.ctx, msdsn.LogTransaction, "%s TRANSACTION %x", verb, change.Transaction)
	}
	return nil
}

var transactionVerbs = [256]string{tds.EnvBegin: "BEGIN", tds.EnvCommit: "COMMIT", tds.EnvRollback: "ROLLBACK"}

// fail records the error of a statement. The reply is still read to its end.
func (r *reply) fail(err error) {
	if r.failed = true; r.err == nil {
		r.err = err
	}
}

// cancelled sets the outcome of a reply that was cut short on purpose: the
// context's error or, if nobody wanted the rest, what had gone wrong before.
func (r *reply) cancelled() {
	r.conn.reset = r.resetting // the attention may have overtaken it
	if len(r.raised) > 0 {
		r.fail(joinErrors(r.raised))
	}
	if err := r.ctx.Err(); err != nil {
		r.err = err
	}
}

// check gives up the connection if err is not nil, and reports whether it is.
func (r *reply) check(err error) bool {
	if err != nil {
		r.lose(err)
	}
	return err == nil
}

// lose ends a reply that cannot be read on. The statement may have run, so the
// error never invites a retry.
func (r *reply) lose(err error) {
	r.conn.broken = true
	r.conn.logf(r.ctx, msdsn.LogErrors, "discarding the connection: %v", err)
	if r.conn.wire.attention.Load() {
		r.cancelled()
		r.end()
		return
	}
	if len(r.raised) > 0 {
		r.fail(joinErrors(r.raised))
	}
	switch _, fromServer := errors.AsType[ServerError](err); {
	case fromServer:
		r.err = err
	case r.conn.wire.interrupted.Load() && r.ctx.Err() != nil:
		r.err = fmt.Errorf("mssql: the server did not answer in time, so the request may or may not have run: %w", r.ctx.Err())
	case r.err != nil:
		r.err = errors.Join(r.err, readError(err))
	default:
		r.err = readError(err)
	}
	r.end()
}

func readError(err error) error {
	if _, ok := errors.AsType[net.Error](err); ok {
		return err
	}
	if err == io.EOF { // which database/sql would take for the end of the rows
		err = fmt.Errorf("the server closed the connection without replying: %w", io.ErrUnexpectedEOF)
	}
	if past, ok := errors.AsType[*tds.LimitError](err); ok && limitKeys[past.What] != "" {
		err = fmt.Errorf("%w: raise %q in the connection string", err, limitKeys[past.What])
	}
	return StreamError{err}
}

var limitKeys = map[string]string{"a value": "max value size", "a row": "max row size", "a result": "max columns"}

func (r *reply) end() {
	r.ended = true
	r.conn.endExchange()
	r.settle()
}

// finish reads the reply to its end, skipping rows, and returns its outcome.
func (r *reply) finish() error {
	for {
		switch r.next() {
		case atRows:
			r.skipRows()
		case atEnd:
			return r.err
		}
	}
}

// abandon is finish for a reply that nobody wants. Only a context cuts that short,
// unless the reader allows it and nothing but rows can be lost.
func (r *reply) abandon(mayCut bool) error {
	switch c := r.conn; {
	case r.ended:
	case r.ctx.Err() != nil:
		c.wire.interrupt()
	case c.tx != nil:
		c.wire.drain.Watch(c.tx.ctx)
	case mayCut && c.transaction == 0 && len(r.outputs) == 0:
		c.wire.unwanted = r.statement
	}
	return r.finish()
}
