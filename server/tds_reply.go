package server

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/mssql/tdstype"
)

// The kinds of statement that a DONE token names. Some clients ignore a count without one.
const commandUpdate, commandExecute = 0xC5, 0xE0

// tdsReply is the state of the reply being written, and of what the client has been told.
type tdsReply struct {
	// The DONE of a result says whether another follows, so it waits until that is known.
	pending     tds.Done
	inProcedure bool
	inRows      bool
	fatal       bool   // the connection ends after this reply
	handle      uint32 // of the statement that this call has prepared
	firstParam  int    // of the call's, the first that the handler sees

	plan     *tdsPlan
	plans    [16]*tdsPlan
	nextPlan int

	database     string
	transaction  uint64 // its descriptor, or zero
	transactions uint32
}

// A tdsPlan is how results of one shape are written. A connection keeps its recent ones.
type tdsPlan struct {
	fields   []frame.Field
	metadata []byte
	encoder  *tds.Encoder
}

func newTDSPlan(fields []frame.Field, collation tdstype.Collation) (*tdsPlan, error) {
	if len(fields) == 0 || len(fields) >= math.MaxUint16 {
		return nil, fmt.Errorf("server: a TDS result cannot have %d columns", len(fields))
	}
	columns, err := tds.ColumnsFor(fields, collation)
	if err != nil {
		return nil, err
	}
	encoder := tds.NewEncoder(columns, tds.Result)
	encoder.Exact = true
	return &tdsPlan{slices.Clone(fields), tds.AppendMetadata(nil, columns), encoder}, nil
}

func (t *tdsConn) begin() {
	t.out.Begin(tds.PacketReply, 0)
	t.pending, t.inProcedure, t.inRows = tds.Done{}, false, false
}

func (t *tdsConn) beginRows(fields []frame.Field) error {
	at := slices.IndexFunc(t.plans[:], func(p *tdsPlan) bool { return p != nil && slices.Equal(p.fields, fields) })
	if at < 0 {
		plan, err := newTDSPlan(fields, t.collation)
		if err != nil {
			return err
		}
		plan.encoder.NoNBCRow = t.noNBCRow
		at, t.nextPlan = t.nextPlan, (t.nextPlan+1)%len(t.plans)
		t.plans[at] = plan
	}
	t.putPending()
	t.plan, t.inRows = t.plans[at], true
	t.out.Buf = append(t.out.Buf, t.plan.metadata...)
	return t.flushIfFull()
}

func (t *tdsConn) writeRows(ctx context.Context, f *frame.Frame) error {
	// A handler may give a whole table as one frame, which a cancellation must cut short.
	const pieceRows = 4096
	for from := 0; from < f.Len(); from += pieceRows {
		if err := cmp.Or(t.plan.encoder.WriteRange(t.out, f, from, min(from+pieceRows, f.Len())), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

func (t *tdsConn) endRows(count uint64) {
	t.inRows = false
	t.pending = tds.Done{Token: t.statementToken(), Status: tds.DoneCount, Command: tds.CommandSelect, Count: count}
}

func (t *tdsConn) count(affected, _ uint64) error {
	t.putPending()
	t.pending = tds.Done{Token: t.statementToken(), Status: tds.DoneCount, Command: commandUpdate, Count: affected}
	return t.flushIfFull()
}

func (t *tdsConn) notice(text string) {
	t.putPending()
	t.out.Buf = tds.AppendMessage(t.out.Buf, tds.TokenInfo, tds.Message{State: 1, Text: text, Server: "millrace", Line: 1})
	_ = t.flushIfFull() // the next write reports a failure
}

func (t *tdsConn) flush() error {
	t.putPending()
	return t.out.Push()
}

func (t *tdsConn) flushIfFull() error {
	if len(t.out.Buf) < flushSize {
		return nil
	}
	return t.out.Flush()
}

func (t *tdsConn) statementToken() tds.Token {
	if t.inProcedure {
		return tds.TokenDoneInProc
	}
	return tds.TokenDone
}

func (t *tdsConn) putDone(done tds.Done) { t.out.Buf = tds.AppendDone(t.out.Buf, done) }

// putPending ends the result before, as more is about to follow it.
func (t *tdsConn) putPending() {
	if t.pending.Token != 0 {
		t.pending.Status |= tds.DoneMore
		t.putDone(t.pending)
		t.pending = tds.Done{}
	}
}

func (t *tdsConn) putError(err error) {
	const leastError, leastFatal = 11, 20
	e := t.clientError(err)
	m := tds.Message{
		Number: int32(cmp.Or(e.Number, 50000)), Class: max(cmp.Or(e.Class, 16), leastError), State: cmp.Or(e.State, 1),
		Text: e.Message, Server: "millrace", Line: 1,
	}
	if t.request.Kind == Call {
		m.Procedure = t.request.Text
	}
	t.putPending()
	t.out.Buf = tds.AppendMessage(t.out.Buf, tds.TokenError, m)
	if t.fatal = t.fatal || m.Class >= leastFatal; t.inRows && t.inProcedure {
		t.putDone(tds.Done{Token: tds.TokenDoneInProc, Status: tds.DoneMore | tds.DoneError, Command: tds.CommandSelect})
	}
	t.inRows = false
}

// endBatch ends a reply that is not to a call, as a failure if err is not nil.
func (t *tdsConn) endBatch(err error) {
	if err != nil {
		t.putError(err)
		t.pending.Status = tds.DoneError
	}
	t.pending.Token = tds.TokenDone
	t.putDone(t.pending)
	t.pending = tds.Done{}
}

// announce tells the client of a change in its database or its transaction.
func (t *tdsConn) announce(committed bool) {
	put := func(change tds.EnvChange) {
		t.putPending()
		t.out.Buf = tds.AppendEnvChange(t.out.Buf, change)
	}
	if now := t.session.Database; now != t.database {
		put(tds.EnvChange{Type: tds.EnvDatabase, New: cmp.Or(now, defaultDatabase), Old: cmp.Or(t.database, defaultDatabase)})
		t.database = now
	}
	switch open := t.session.InTransaction(); {
	case open && t.transaction == 0:
		t.transactions++
		t.transaction = uint64(t.session.ID)<<32 | uint64(t.transactions)
		put(tds.EnvChange{Type: tds.EnvBegin, Transaction: t.transaction})
	case !open && t.transaction != 0:
		change := tds.EnvChange{Type: tds.EnvRollback, Transaction: t.transaction}
		if committed {
			change.Type = tds.EnvCommit
		}
		put(change)
		t.transaction = 0
	}
}
