package server

import (
	"errors"
	"fmt"
	"math"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mysql/mysqlrow"
	"github.com/millrace/millrace/internal/mysql/mysqlwire"
)

type mysqlPrepared struct {
	*statement
	mysqlrow.Params
	overflowed bool // more was sent ahead than the limit allows
}

func (m *mysqlConn) prepare(st *statement) error {
	p := &mysqlPrepared{statement: st}
	if p.Count = m.words(st.source).count("?"); p.Count > math.MaxUint16 {
		return m.finish(&Error{Number: 1390, Message: "a prepared statement has at most 65535 placeholders"})
	}
	columns, err := m.describePrepared(st)
	var id uint32
	if err == nil {
		id, err = m.prepared.add(p, len(st.source), &m.server.limits)
	}
	if err != nil {
		return m.finish(err)
	}
	m.stream.End(mysqlwire.Prepared{ID: id, Columns: uint16(len(columns)), Params: uint16(p.Count)}.Append(m.stream.Begin()))
	m.reply.fields = m.reply.fields[:0]
	for range p.Count {
		m.reply.fields = append(m.reply.fields, frame.Field{Name: "?", Type: frame.Type{Kind: frame.Bytes, Length: 1}})
	}
	m.writeDefinitions(m.reply.fields)
	m.writeDefinitions(columns)
	return m.flush()
}

func (m *mysqlConn) describePrepared(st *statement) ([]frame.Field, error) {
	if m.server.Describe == nil || st.answer != nil || st.settings != "" || st.kind != Statement {
		return nil, nil
	}
	m.prepareRequest(st, unheard{})
	columns, err := m.describe()
	if err == nil && len(columns) > math.MaxUint16 {
		err = errors.New("a prepared statement has at most 65535 columns")
	}
	return columns, errors.Join(err, m.encoder.Reset(columns, true))
}

// usePrepared serves the commands that start with the ID of a statement.
func (m *mysqlConn) usePrepared(command byte, body []byte) error {
	c := mysqlwire.Cursor{Rest: body}
	id := uint32(c.Uint(4))
	p := m.prepared.byID[id]
	switch {
	case c.Bad:
		return m.refuse(fmt.Errorf("%w: a command lacks its statement's ID", mysqlwire.ErrMalformed))
	case p == nil && (command == mysqlwire.ComLongData || command == mysqlwire.ComCloseStatement):
		return nil
	case p == nil:
		return m.finish(&Error{Number: 1243, Message: fmt.Sprintf("no prepared statement has the ID %d", id)})
	case command == mysqlwire.ComExecute:
		return m.execute(p, c.Rest)
	case command == mysqlwire.ComLongData:
		return m.takeLongData(p, c.Rest)
	}
	if m.dropLongData(p); command == mysqlwire.ComResetStatement {
		return m.finish(nil)
	}
	m.prepared.remove(id, len(p.source))
	return nil
}

// takeLongData has no reply, so the next execution is what reports too much.
func (m *mysqlConn) takeLongData(p *mysqlPrepared, body []byte) error {
	if p.overflowed || len(body) > m.server.limits.RequestSize-m.prepared.size {
		m.dropLongData(p)
		p.overflowed = true
		return nil
	}
	before := p.LongSize()
	if err := p.AddLong(body); err != nil {
		return m.refuse(err)
	}
	m.prepared.size += p.LongSize() - before
	return nil
}

func (m *mysqlConn) dropLongData(p *mysqlPrepared) {
	m.prepared.size -= p.LongSize()
	p.DropLong()
	p.overflowed = false
}

func (m *mysqlConn) execute(p *mysqlPrepared, body []byte) error {
	err := p.Decode(&m.params, body)
	overflowed := p.overflowed
	switch m.dropLongData(p); {
	case overflowed:
		return m.finish(&Error{Number: 1153, SQLState: "08S01", Message: fmt.Sprintf(
			"the parameters are larger than the limit of %d bytes", m.server.limits.RequestSize)})
	case err != nil:
		return m.finish(&Error{Number: 1210, Message: err.Error()})
	}
	return m.answer(p.statement, true)
}
