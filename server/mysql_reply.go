package server

import (
	"cmp"
	"context"
	"errors"
	"math"
	"strings"
	"sync"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/mysql/mysqlrow"
	"github.com/millrace/millrace/internal/mysql/mysqlwire"
)

// mysqlReply is the state of the reply being written.
type mysqlReply struct {
	encoder mysqlrow.Encoder
	binary  bool
	// A result's last packet says whether another follows, so it waits until that is known.
	pending    pendingEnd
	pendingOK  mysqlwire.OK
	info       string
	outputFlag mysqlwire.Status
	borrowed   *[]byte // from replyBuffers, while it stands in for small
	small      []byte
}

type pendingEnd uint8

const (
	nothingPending pendingEnd = iota
	rowsPending
	countPending
)

// replyBuffers are lent for long replies, so that an idle connection holds little.
var replyBuffers = sync.Pool{New: func() any { return new(make([]byte, 0, 2*flushSize)) }}

// answer runs a statement and sends its whole reply.
func (m *mysqlConn) answer(st *statement, binary bool) error {
	if err := m.checkRequestText(st); err != nil {
		return m.finish(err)
	}
	m.binary = binary
	err := m.run(st, m)
	if m.reply.encoding {
		return errPanic
	}
	if err == nil && len(m.reply.outputs) > 0 {
		err = m.writeOutputs()
	}
	if err == nil && m.pending == rowsPending && (st.kind == Call && m.caps.Has(mysqlwire.CapMultiResults) || len(m.reply.outputs) > 0) {
		err = m.count(0, 0) // as after a real CALL
	}
	return m.finish(err)
}

// finish ends the reply, as a failure if err is not nil, and sends it.
func (m *mysqlConn) finish(err error) error {
	if err != nil {
		if m.caps.Has(mysqlwire.CapMultiResults) && m.pending != nothingPending {
			m.endResult(mysqlwire.StatusMoreResults)
		}
		m.stream.End(mysqlError(m.clientError(err)).Append(m.stream.Begin()))
	} else {
		m.pending = cmp.Or(m.pending, countPending)
		m.endResult(0)
	}
	m.pending, m.pendingOK, m.info, m.outputFlag = nothingPending, mysqlwire.OK{}, "", 0
	err = m.flush()
	if m.borrowed != nil {
		replyBuffers.Put(m.borrowed)
		m.stream.Out, m.borrowed = m.small[:0], nil
	}
	return err
}

func mysqlError(e Error) mysqlwire.Error {
	const longestMessage = 511
	// MariaDB's clients take 65535 for a progress report, and may take a number from
	// the ranges reserved for their own errors for a malformed packet.
	if thousand := e.Number / 1000; e.Number <= 0 || e.Number >= math.MaxUint16 || thousand == 2 || thousand == 5 {
		e.Number = 1105
	}
	if len(e.SQLState) != 5 {
		e.SQLState = "HY000"
	}
	if len(e.Message) > longestMessage {
		e.Message = strings.ToValidUTF8(e.Message[:longestMessage], "")
	}
	return mysqlwire.Error{Number: uint16(e.Number), SQLState: [5]byte([]byte(e.SQLState)), Message: e.Message}
}

func (m *mysqlConn) status() mysqlwire.Status {
	status := m.outputFlag
	if m.session.InTransaction() {
		status |= mysqlwire.StatusInTransaction
	}
	if _, off := m.session.settings[autocommit]; !off {
		status |= mysqlwire.StatusAutocommit
	}
	return status
}

func (m *mysqlConn) endResult(more mysqlwire.Status) {
	ok := m.pendingOK
	if ok.Status = m.status() | more; m.pending == rowsPending {
		m.stream.End(ok.AppendEnd(m.stream.Begin(), m.caps))
	} else {
		ok.Info = []byte(m.info)
		m.stream.End(ok.Append(m.stream.Begin(), m.caps))
	}
	m.pending, m.pendingOK, m.outputFlag = nothingPending, mysqlwire.OK{}, 0
}

// nextResult ends the result before, if there is one.
func (m *mysqlConn) nextResult() error {
	switch {
	case m.pending == nothingPending:
	case !m.caps.Has(mysqlwire.CapMultiResults):
		return &Error{Number: 1312, SQLState: "0A000", Message: "the reply has several results, and the client did not agree to take more than one"}
	default:
		m.endResult(mysqlwire.StatusMoreResults)
	}
	if len(m.stream.Out) >= flushSize {
		return m.flush()
	}
	return nil
}

func (m *mysqlConn) beginRows(fields []frame.Field) error {
	if err := cmp.Or(m.checkZone(fields), m.encoder.Reset(fields, m.binary)); err != nil {
		return err
	}
	if err := m.nextResult(); err != nil {
		return err
	}
	m.stream.End(mysqlwire.ResultHeader{Columns: uint64(len(fields))}.Append(m.stream.Begin(), m.caps))
	m.writeDefinitions(fields)
	return nil
}

func (m *mysqlConn) writeDefinitions(fields []frame.Field) {
	appendDefinitions(&m.stream, fields)
	if !m.caps.Has(mysqlwire.CapDeprecateEOF) && len(fields) > 0 {
		m.stream.End(mysqlwire.OK{Status: m.status()}.AppendEOF(m.stream.Begin()))
	}
}

func appendDefinitions(s *mysqlwire.Stream, fields []frame.Field) {
	for i := range fields {
		column := mysqlrow.ColumnFor(&fields[i])
		s.End(column.Append(s.Begin()))
	}
}

func (m *mysqlConn) writeRows(ctx context.Context, f *frame.Frame) error {
	const fewRows, fewBytes = 8, 4 << 10
	if err := m.checkResultText(f); err != nil {
		return err
	}
	if m.borrowed == nil && (f.Len() > fewRows || len(m.stream.Out) > fewBytes) {
		m.borrowed, m.small = replyBuffers.Get().(*[]byte), m.stream.Out
		m.stream.Out = append((*m.borrowed)[:0], m.small...)
	}
	m.encoder.Load(f)
	for {
		more, err := m.encoder.Append(&m.stream, flushSize)
		if err == nil && len(m.stream.Out) >= flushSize {
			err = cmp.Or(m.flush(), ctx.Err())
		}
		if err != nil || !more {
			return err
		}
	}
}

func (m *mysqlConn) endRows(uint64) { m.pending = rowsPending }

func (m *mysqlConn) count(affected, lastID uint64) error {
	if err := m.nextResult(); err != nil {
		return err
	}
	m.pending, m.pendingOK = countPending, mysqlwire.OK{AffectedRows: affected, LastInsertID: lastID}
	return nil
}

func (m *mysqlConn) notice(text string) { m.info = text }
func (m *mysqlConn) flush() error       { return m.stream.Flush() }

func (m *mysqlConn) holdOutput(dst *frame.Column, _ int, value any) error {
	if !m.binary || !m.caps.Has(mysqlwire.CapMultiResults) {
		return errors.New("the client does not take the several results that MySQL sends output parameters in")
	}
	if err := convert.Hold(dst, value); err != nil || dst.Scale <= 6 || dst.Kind.IsDecimal() {
		return err
	}
	// A Go time is finer than any that MySQL has, and has a zone.
	kind := dst.Kind
	if kind == frame.DateTimeOffset {
		kind = frame.Timestamp
	}
	dst.SetField(frame.Field{Type: frame.Type{Kind: kind, Scale: 6}})
	return convert.AppendValue(dst, value, convert.CutTimes)
}

// writeOutputs sends the output parameters as a result set, whose status says what it is.
func (m *mysqlConn) writeOutputs() error {
	fields := m.reply.fields[:0]
	for i := range m.reply.outputs {
		if out := &m.reply.outputs[i]; out.set {
			fields = append(fields, out.Field)
		}
	}
	f, next := frame.New(fields...), 0
	for i := range m.reply.outputs {
		if out := &m.reply.outputs[i]; out.set {
			f.Column(next).AppendRange(&out.Column, 0, 1)
			next++
		}
	}
	if err := m.nextResult(); err != nil {
		return err
	}
	m.outputFlag = mysqlwire.StatusOutParams
	return m.reply.Frame(f)
}
