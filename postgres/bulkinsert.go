package postgres

import (
	"encoding/binary"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/postgres/pgrow"
	"github.com/millrace/millrace/internal/sqltext"
)

// This file has what COPY cannot do. Each row is an INSERT of its own, so rows
// take effect, and come back, in their order.

// returned is the columns that the inserts give back.
type returned struct {
	clause  string
	formats []byte // the end of a Bind message
	decoder *pgrow.Decoder
	rows    frame.Frame
}

// insert returns the statement for a row.
func (s *sink) insert(omitted []int) *pgproto3.Parse {
	names, update := s.names(omitted), s.bulk.Roles.UpdateFor(omitted)
	if names == nil {
		return &pgproto3.Parse{Query: "INSERT INTO " + s.table.name + " DEFAULT VALUES" + s.returned.clause}
	}
	values := make([]string, len(names))
	for i := range values {
		values[i] = "$" + strconv.Itoa(i+1)
	}
	into, conflict := s.table.name, ""
	if update != nil {
		into, conflict = into+" AS t", s.onConflict(update)
	}
	head, row := "INSERT INTO "+into+" ("+sqltext.PostgreSQL.Join(names, ", ")+") OVERRIDING SYSTEM VALUE ", strings.Join(values, ", ")
	if update != nil && s.mustLookFirst(update, omitted) {
		return s.lookFirst(update, omitted, head+"SELECT "+row, conflict)
	}
	return &pgproto3.Parse{Query: head + "VALUES (" + row + ")" + conflict + s.returned.clause}
}

func (s *sink) quoted(column int) string { return sqltext.PostgreSQL.Quote(s.targets[column].Name) }

// prepareToReturn comes before the inserts of a stream.
func (s *sink) prepareToReturn() {
	c, r, positions := s.c, &s.returned, s.bulk.Roles.Returned
	if r.formats = binary.BigEndian.AppendUint16(nil, uint16(len(positions))); positions == nil {
		return
	}
	var columns []pgrow.Column
	for _, at := range positions {
		column, format := s.table.columns[at].Column, uint16(pgtype.TextFormatCode)
		if column.IsBinary = column.WantsBinary(); column.IsBinary {
			format = pgtype.BinaryFormatCode
		}
		columns, r.formats = append(columns, column), binary.BigEndian.AppendUint16(r.formats, format)
	}
	shape := newShape(nil, columns, c.cfg.Location)
	r.clause, r.decoder = " RETURNING "+sqltext.PostgreSQL.Join(shape.names, ", "), shape.decoder
	r.rows.SetFields(shape.fields)
	if restore := c.styles.toRestore(true); restore != 0 {
		c.addStatement(restore.query())
		c.reply.preludes++
	}
}

// addRow runs the unnamed statement with a row's values.
func (s *sink) addRow(row int) {
	c, start := s.c, len(s.c.out)
	c.out = append(pgrow.AppendArguments(append(c.out, "B\x00\x00\x00\x00"+"\x00\x00"+"\x00\x00"...), s.stream.columns, row), s.returned.formats...)
	binary.BigEndian.PutUint32(c.out[start+1:], uint32(len(c.out)-start-1))
	c.out = append(c.out, executeMessage...)
}

// readInserts is the listener's, and reads the reply up to its end or a refusal.
func (s *sink) readInserts() error {
	c, r := s.c, &s.c.reply
	for r.isDue && r.refusal == nil {
		kind, size, err := c.peek()
		if err != nil {
			return err
		}
		message := c.in.Bytes()[:size]
		c.in.Discard(size)
		switch {
		case kind != pgrow.DataRow || r.preludes > 0:
			err = c.take(kind, message[pgrow.HeaderSize:])
		case s.returned.decoder != nil: // else it is only there to be counted
			if _, err = s.returned.decoder.DecodeRow(&s.returned.rows, message); err != nil {
				err = malformed("%w", err)
			}
		}
		if err != nil {
			return err
		}
		if s.stream.passed == 0 && r.counted < r.completed {
			s.stream.passed = r.completed
		}
	}
	return nil
}
