package postgres

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/postgres/pgrow"
)

// A shape is the columns of a result, with their decoder. It never changes.
type shape struct {
	described       []byte // the server's message
	columns         []pgrow.Column
	names           []string
	decoder         *pgrow.Decoder // nil if some column has come in a binary form that we do not know
	fields, forScan []frame.Field
}

func newShape(described []byte, columns []pgrow.Column, location *time.Location) *shape {
	s := &shape{described: bytes.Clone(described), columns: columns, names: make([]string, len(columns))}
	for i := range columns {
		s.names[i] = columns[i].Name
	}
	if s.decoder = pgrow.NewDecoder(columns); s.decoder != nil {
		s.fields = located(s.decoder.Fields, frame.DateTime, location)
		s.forScan = located(s.fields, frame.Timestamp, time.Local) // as pgx gives them
	}
	return s
}

// located returns fields in which those of a kind are read in a location.
func located(fields []frame.Field, kind frame.Kind, location *time.Location) []frame.Field {
	if location == nil || !slices.ContainsFunc(fields, func(f frame.Field) bool { return f.Kind == kind }) {
		return fields
	}
	fields = slices.Clone(fields)
	for i := range fields {
		if fields[i].Kind == kind {
			fields[i].Location = location
		}
	}
	return fields
}

var errChangedTable = errors.New("postgres: the statement has run, but a table of its result had changed since it was last described, " +
	"and its rows cannot be read; the next run describes it anew")

// takeDescription takes the columns of a statement, or of its result.
func (c *conn) takeDescription(body []byte) error {
	r, s := &c.reply, c.reply.statement
	if s != nil && s.shape != nil && bytes.Equal(s.shape.described, body) {
		r.shape, r.inRows = s.shape, true
		return nil
	}
	var description pgproto3.RowDescription
	if err := description.Decode(body); err != nil {
		return malformed("%w", err)
	}
	columns := make([]pgrow.Column, len(description.Fields))
	for i, f := range description.Fields {
		columns[i] = pgrow.Column{Name: string(f.Name), OID: f.DataTypeOID, Modifier: f.TypeModifier, IsOfTable: f.TableOID != 0, IsBinary: f.Format != 0}
	}
	r.shape, r.inRows = newShape(body, columns, c.cfg.Location), true
	switch {
	case s == nil:
	case s.shape != nil && slices.Equal(s.shape.columns, columns):
		s.shape = r.shape
	default: // an unnamed statement is parsed anew each time, and so sees a changed table at once
		s.isStale = true
	}
	return nil
}
