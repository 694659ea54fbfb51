package mssql

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"

	"github.com/golang-sql/sqlexp"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/driverkit"
	"github.com/millrace/millrace/internal/mssql/tds"
)

// A messageLoop feeds the *sqlexp.ReturnMessage among a call's arguments.
//
// A caller of Query waits on that queue without calling the driver, so here
// alone the reply is read by a goroutine.
type messageLoop struct {
	queue sqlexp.ReturnMessage // a copy, as the caller may reuse its own for the next query
	ctx   context.Context      // ends when nobody is listening any more
	// held are messages not yet queued. While the caller reads rows it does not
	// take messages, so they wait for the end of the result set.
	held     []sqlexp.RawMessage
	inResult bool
}

// heldMessages bounds the notices that one result set can pile up.
const heldMessages = 10_000

// add queues a message. A nil loop drops it.
func (m *messageLoop) add(message sqlexp.RawMessage) {
	if m == nil {
		return
	}
	if m.held = append(m.held, message); !m.inResult || len(m.held) >= heldMessages {
		m.flush()
	}
}

func (m *messageLoop) flush() {
	for _, message := range m.held {
		_ = sqlexp.ReturnMessageEnqueue(m.ctx, &m.queue, message) // fails if nobody is listening
	}
	m.held = m.held[:0]
}

// relay reads the reply of an Exec.
func (m *messageLoop) relay(r *reply) {
	for {
		switch r.next() {
		case atRows:
			r.skipRows()
		case atDone:
			m.add(sqlexp.MsgNextResultSet{})
		case atEnd:
			return
		}
	}
}

// An event is a piece of the reply, on its way from the goroutine to the rows.
// Each end of a statement goes with one MsgNextResultSet.
type event struct {
	at   stop
	meta *tds.Metadata
	rows *frame.Frame
}

// loopRows are the rows of a query that has a message loop. The server's errors
// go to the loop; the rows report only cancellation and a lost connection.
type loopRows struct {
	results
	stopListening context.CancelFunc
	abandon       context.CancelFunc // cancels the statement, if it still runs

	events chan event // closed when the reply has ended and err is set
	err    error

	inResult bool
	passed   int // statement ends that were taken before NextResultSet asked
}

func (m *messageLoop) open(c *Conn) driver.Rows {
	// There is room for a small result that the caller chooses not to read.
	r := &loopRows{results: results{conn: c}, events: make(chan event, 16)}
	m.ctx, r.stopListening = context.WithCancel(m.ctx)
	var wanted context.Context
	wanted, r.abandon = context.WithCancel(context.Background())
	c.wire.drain.Watch(wanted)
	r.Open(c.reply.ctx, r, c.style())
	go r.pump(m, &c.reply)
	return r
}

func (r *loopRows) pump(m *messageLoop, reply *reply) {
	for at := reply.next(); at != atEnd; at = reply.next() {
		switch {
		case at == atRows && m.ctx.Err() != nil:
			reply.skipRows()
		case at == atRows:
			f := driverkit.GetFrame()
			f.SetFields(reply.meta.Fields)
			reply.readRows(f)
			r.send(m, event{at: atRows, rows: f})
		case at == atColumns:
			r.send(m, event{at: atColumns, meta: reply.meta})
			m.add(sqlexp.MsgNext{})
			m.inResult = true
		case !reply.final:
			r.send(m, event{at: atDone})
			m.inResult = false
			m.add(sqlexp.MsgNextResultSet{})
		}
	}
	if _, fromServer := reply.err.(Error); !fromServer { //nolint:errorlint // one that is wrapped came with a lost connection
		r.err = reply.err
	}
	// The rows may be closed as soon as the events are, so the reply is not touched again.
	close(r.events)
	m.inResult = false
	if r.err != nil {
		m.add(sqlexp.MsgError{Error: r.err})
	}
	m.add(sqlexp.MsgNextResultSet{})
}

func (r *loopRows) send(m *messageLoop, e event) {
	select {
	case r.events <- e:
	case <-m.ctx.Done():
	}
}

// receive takes the next event, and keeps track of where the caller stands.
func (r *loopRows) receive() event {
	e, ok := <-r.events
	if !ok {
		e.at = atEnd
	}
	switch r.inResult = e.at == atColumns || e.at == atRows; e.at {
	case atColumns:
		r.meta = e.meta
	case atDone:
		r.passed++
	}
	return e
}

// await waits for a result set, unless the caller is at one.
func (r *loopRows) await() {
	for r.meta == nil {
		if r.receive().at == atEnd {
			r.meta = noColumns
		}
	}
}

func (r *loopRows) Columns() []string {
	r.await()
	return r.results.Columns()
}

// Fields implements [driverkit.Source].
func (r *loopRows) Fields(typed bool) []frame.Field {
	r.await()
	return r.results.Fields(typed)
}

// Fill implements [driverkit.Source].
func (r *loopRows) Fill(f *frame.Frame) error {
	e := event{at: atDone}
	if r.inResult || r.meta == noColumns {
		e = r.receive()
	}
	switch {
	case e.at == atRows:
		f.AppendRange(e.rows, 0, e.rows.Len())
		driverkit.PutFrame(e.rows)
		return nil
	case e.at == atEnd && r.err != nil:
		return r.err
	}
	return io.EOF
}

// HasNextResultSet keeps database/sql from closing the rows while messages may follow.
func (r *loopRows) HasNextResultSet() bool { return true }

func (r *loopRows) NextResultSet() error {
	if err := r.Restart(); err != nil {
		return err
	}
	for r.passed == 0 || r.inResult {
		if r.receive().at != atEnd {
			continue
		}
		if r.err != nil {
			return r.err
		}
		return io.EOF
	}
	r.passed--
	r.meta = nil
	return nil
}

func (r *loopRows) Close() error {
	c := r.conn
	if c == nil {
		return nil
	}
	_, err := r.Release()
	r.stopListening()
	if c.tx != nil {
		defer context.AfterFunc(c.tx.ctx, r.abandon)()
	}
	for range r.events {
	}
	if err == nil && errors.Is(r.err, driverkit.ErrTransactionLeftOpen) {
		err = r.err
	}
	r.abandon()
	r.conn = nil
	c.release()
	return err
}
