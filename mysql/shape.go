package mysql

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/millrace/millrace/internal/mysql/mysqlrow"
	"github.com/millrace/millrace/internal/mysql/mysqlwire"
)

// idleShape is the size of the largest shape that is kept on the chance of its return.
const idleShape = 16 << 10

// A shape is the columns of a result. Results whose definitions are the same bytes
// share one, so that they are parsed once.
type shape struct {
	count       int
	definitions []byte // the payloads, each after its length

	columns []mysqlrow.Column // nil until parse
	names   []string
	tables  []string // as a [driverkit.TableNamer] gives them
}

// size estimates the memory that the shape holds once it is parsed and being decoded.
func (s *shape) size() int {
	const perColumn = 160
	if s == nil {
		return 0
	}
	return len(s.definitions) + perColumn*s.count
}

// readShape reads the definitions that follow header. It returns known, which may be
// nil, if they are the same as that's.
func (c *conn) readShape(header mysqlwire.ResultHeader, known *shape) (*shape, error) {
	if limit := cmp.Or(c.cfg.maxColumns, defaultMaxColumns); header.Columns > uint64(limit) {
		return nil, c.hangUp(fmt.Errorf("mysql: a result has %d columns, over the limit of %d: raise maxColumns in the DSN", header.Columns, limit))
	}
	count := int(header.Columns)
	same := known != nil && known.count == count
	if header.Unchanged {
		if !same || c.reply.statement == nil {
			return nil, c.hangUp(malformed("a result refers to columns that were never described"))
		}
		return known, c.endDefinitions()
	}
	var definitions []byte
	var expected mysqlwire.Cursor
	if same {
		expected.Rest = known.definitions
	}
	err := c.readDefinitions(count, func(payload []byte) {
		if same {
			matched := len(known.definitions) - len(expected.Rest)
			if same = bytes.Equal(expected.Counted(), payload); same {
				return
			}
			definitions = bytes.Clone(known.definitions[:matched])
		}
		definitions = mysqlwire.AppendCounted(definitions, payload)
	})
	switch {
	case err != nil:
		return nil, err
	case same:
		return known, nil
	}
	return &shape{count: count, definitions: definitions}, nil
}

// readDefinitions reads a list of the definitions of columns or parameters.
func (c *conn) readDefinitions(count int, take func(payload []byte)) error {
	const averageLimit = 4 << 10 // five names of 256 characters fit
	if count == 0 {
		return nil
	}
	room := maxControlPacket + int64(count)*averageLimit
	for range count {
		payload, err := c.read()
		if err != nil {
			return err
		}
		if payload[0] == mysqlwire.MarkError {
			return c.serverError(payload)
		}
		if room -= int64(len(payload)); room < 0 || mysqlwire.IsEnd(payload) {
			return c.hangUp(malformed("a list of columns is cut short, or too large"))
		}
		take(payload)
	}
	return c.endDefinitions()
}

func (c *conn) endDefinitions() error {
	if c.caps.Has(mysqlwire.CapDeprecateEOF) {
		return nil
	}
	payload, err := c.read()
	if err != nil {
		return err
	}
	if payload[0] == mysqlwire.MarkError {
		return c.serverError(payload)
	}
	if _, err := mysqlwire.ParseEOF(payload); err != nil {
		return c.fail(err)
	}
	return nil
}

// parse fills in a shape's columns and names, the first time that its rows are wanted.
func (c *conn) parse(s *shape) error {
	if s.columns != nil {
		return nil
	}
	columns, names := make([]mysqlrow.Column, s.count), make([]string, 2*s.count)
	names, tables := names[:s.count:s.count], names[s.count:]
	definitions := mysqlwire.Cursor{Rest: s.definitions}
	for i := range columns {
		column, err := mysqlrow.ParseColumn(definitions.Counted())
		if err != nil {
			return c.failDecoding(err)
		}
		c.vintage.mend(&column)
		if c.cfg.ColumnsWithAlias && column.Table != "" {
			column.Name = column.Table + "." + column.Name
		} else if !column.Renamed {
			tables[i] = column.Table
		}
		columns[i], names[i] = column, column.Name
	}
	s.columns, s.names, s.tables = columns, names, tables
	return nil
}

// failDecoding is fail for an error from package mysqlrow. After a value that is only
// unclear the reply can still be drained, so the caller keeps a transaction.
func (c *conn) failDecoding(err error) error {
	if errors.Is(err, mysqlrow.ErrUnclear) {
		return publicError(err)
	}
	return c.hangUp(malformed(strings.TrimPrefix(err.Error(), mysqlrow.ErrMalformed.Error()+": ")))
}

// A decoder is a row decoder that remembers what it is set up for.
type decoder struct {
	mysqlrow.Decoder
	shape   *shape
	options mysqlrow.Options
	inexact error // why the rows must not be read
}

func (d *decoder) use(s *shape, options mysqlrow.Options) {
	if d.shape != s || d.options != options {
		d.shape, d.options = s, options
		d.Reset(s.columns, options)
	}
}
