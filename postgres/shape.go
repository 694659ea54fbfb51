package postgres

import (
	"bytes"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/postgres/pgrow"
)

// A shape is the columns of a result, with their decoder. It never changes.
type shape struct {
	described []byte // the server's message
	columns   []pgrow.Column
	names     []string
	decoder   *pgrow.Decoder // nil if some column has come in a binary form that we do not know
	forScan   []frame.Field
}

func newShape(described []byte, columns []pgrow.Column) *shape {
	s := &shape{described: bytes.Clone(described), columns: columns, names: make([]string, len(columns))}
	for i := range columns {
		s.names[i] = columns[i].Name
	}
	if s.decoder = pgrow.NewDecoder(columns); s.decoder != nil {
		s.forScan = inLocalTime(s.decoder.Fields)
	}
	return s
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
	r.shape, r.inRows = newShape(body, columns), true
	switch {
	case s == nil:
	case s.shape != nil && slices.Equal(s.shape.columns, columns):
		s.shape = r.shape
	default: // an unnamed statement is parsed anew each time, and so sees a changed table at once
		s.isStale = true
	}
	return nil
}
