package postgres

import (
	"encoding/binary"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/driverkit"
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

// insert returns the statement for a row, and the columns whose values it takes again after the others.
func (s *sink) insert(omitted []int) (statement string, again []int) {
	names, update := s.names(omitted), s.bulk.Roles.UpdateFor(omitted)
	if names == nil {
		return "INSERT INTO " + s.table.name + " DEFAULT VALUES" + s.returned.clause, nil
	}
	values := make([]string, len(names))
	for i := range values {
		values[i] = "$" + strconv.Itoa(i+1)
	}
	into, conflict := s.table.name, ""
	if update != nil {
		into, conflict = into+" AS t", s.onConflict(update)
		var match []string
		for n, i := range s.bulk.Roles.Key {
			match = append(match, s.quoted(i)+" = $"+strconv.Itoa(len(names)+n+1))
		}
		// The server checks a row for NULLs before it looks for the one to update, so that lends its values.
		for _, column := range s.table.columns {
			if column.isRequired && !slices.ContainsFunc(s.targets, func(t target) bool { return t.Name == column.Name }) {
				names, again = append(names, column.Name), s.bulk.Roles.Key
				values = append(values, "(SELECT "+sqltext.PostgreSQL.Quote(column.Name)+" FROM "+s.table.name+" WHERE "+strings.Join(match, " AND ")+" LIMIT 1)")
			}
		}
	}
	return "INSERT INTO " + into + " (" + sqltext.PostgreSQL.Join(names, ", ") + ") OVERRIDING SYSTEM VALUE VALUES (" +
		strings.Join(values, ", ") + ")" + conflict + s.returned.clause, again
}

func (s *sink) quoted(column int) string { return sqltext.PostgreSQL.Quote(s.targets[column].Name) }

func (s *sink) onConflict(update *driverkit.Update) string {
	var key, assigned []string
	for _, i := range s.bulk.Roles.Key {
		key = append(key, s.quoted(i))
	}
	for _, i := range update.Assigned {
		assigned = append(assigned, s.quoted(i)+" = excluded."+s.quoted(i))
	}
	clause := " ON CONFLICT (" + strings.Join(key, ", ") + ") DO "
	if assigned == nil {
		return clause + "NOTHING"
	}
	clause += "UPDATE SET " + strings.Join(assigned, ", ") + " WHERE true"
	for _, i := range update.Compared {
		clause += " AND t." + s.quoted(i) + " = excluded." + s.quoted(i)
	}
	return clause
}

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
		if kind != pgrow.DataRow || s.returned.decoder == nil || r.preludes > 0 {
			err = c.take(kind, message[pgrow.HeaderSize:])
		} else if _, err = s.returned.decoder.DecodeRow(&s.returned.rows, message); err != nil {
			err = malformed("%w", err)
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

var errPassedOver = errors.New("a trigger or a rule passed over the row; write it with INSERT")

// blamePassed refuses the first row of an upsert that was neither inserted nor updated.
func (s *sink) blamePassed() error {
	if s.stream.passed == 0 {
		return nil
	}
	refusal := &driverkit.RowError{Row: s.stream.before + s.stream.passed, Err: errPassedOver}
	switch update := s.bulk.Roles.UpdateFor(nil); {
	case update.Assigned == nil: // there was nothing to update
		return nil
	case update.Compared != nil:
		refusal.Column, refusal.Err = s.targets[update.Compared[0]].Name, driverkit.ErrOtherID
	}
	return refusal
}
