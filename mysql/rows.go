package mysql

import (
	"cmp"
	"database/sql/driver"
	"io"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/driverkit"
	"github.com/millrace/millrace/internal/mysql/mysqlrow"
	"github.com/millrace/millrace/internal/mysql/mysqlwire"
)

// rows is the result sets of one reply.
type rows struct {
	driverkit.Rows
	cfg   *Config
	c     *conn // nil once the reply has been read to its end
	owner *conn // the connection that these rows keep busy, until Close
	shape *shape
	ahead bool // the reply has moved on to the next result set

	names    []string // the caller's to change
	fewNames [6]string
}

var _ interface {
	driver.RowsNextResultSet
	driver.RowsColumnTypeDatabaseTypeName
	driver.RowsColumnTypeNullable
	driver.RowsColumnTypePrecisionScale
	driver.RowsColumnTypeScanType
} = (*rows)(nil)

// noColumns is the shape of a reply that has no result set.
var noColumns = new(shape)

// openRows returns the rows of a reply whose start gave err. The call ends with them.
func (c *conn) openRows(err error) (driver.Rows, error) {
	if err == nil {
		err = c.seekRows()
	}
	if err != nil {
		return nil, c.conclude(err)
	}
	r := &rows{cfg: c.cfg, c: c, shape: cmp.Or(c.reply.shape, noColumns)}
	r.Open(c.ctx, (*source)(r), c.style())
	if c.reply.inRows {
		r.owner, c.rows = c, r
	}
	if err := r.finishIfDone(nil); err != nil {
		return nil, cmp.Or(err, r.Close())
	}
	return r, nil
}

func (c *conn) style() convert.Style {
	return convert.Style{TextAsBytes: true, DatesAsText: !c.cfg.ParseTime, ZeroDateIsOK: true, UnknownZone: c.zone.readError()}
}

// seekRows passes over results that have no columns.
func (c *conn) seekRows() error {
	for !c.reply.inRows {
		if !c.hasMoreResults() {
			return nil
		}
		if err := c.nextResult(); err != nil {
			return err
		}
	}
	return c.parse(c.reply.shape)
}

// finishIfDone ends the call as soon as the server has no more to say, so that a
// context which ends after that does not cost the connection. It returns the error
// to report in place of err.
func (r *rows) finishIfDone(err error) error {
	c := r.c
	if c.reply.inRows || c.hasMoreResults() {
		return err
	}
	r.c = nil
	return c.conclude(err)
}

func (r *rows) Columns() []string {
	if r.names == nil {
		r.names = append(r.fewNames[:0], r.shape.names...)
	}
	return r.names
}

func (r *rows) HasNextResultSet() bool { return r.c != nil && (r.ahead || !r.c.reply.inRows) }

func (r *rows) NextResultSet() error {
	if err := r.Restart(); err != nil || r.c == nil {
		return cmp.Or(err, io.EOF)
	}
	c := r.c
	if !r.ahead {
		err := c.skipRows()
		if err == nil {
			err = c.seekRows()
		}
		if err != nil || !c.reply.inRows {
			return cmp.Or(r.finishIfDone(err), io.EOF)
		}
	}
	r.shape, r.names, r.ahead = c.reply.shape, append([]string{}, c.reply.shape.names...), false
	return nil
}

func (r *rows) Close() error {
	abandoned, err := r.Release()
	if c := r.c; c != nil {
		var drained error
		if abandoned && c.mayAbandon() {
			c.abandon()
		} else {
			drained = c.drain()
		}
		err = cmp.Or(err, r.finishIfDone(drained))
	}
	if r.owner != nil {
		r.owner.rows, r.owner = nil, nil
	}
	return err
}

// A source is rows as package driverkit sees them.
type source rows

func (s *source) Fields(typed bool) []frame.Field {
	c := s.c
	if c == nil {
		return nil
	}
	c.decoder.use(s.shape, mysqlrow.Options{
		Binary: c.reply.statement != nil, InPlaceOfText: c.reply.inPlaceOfText, Typed: typed,
		ParseTime: s.cfg.ParseTime, TinyIntIsBool: s.cfg.tinyInt1IsBool, Location: c.zone.location,
	})
	c.decoder.inexact = c.checkFloats(s.shape.columns, typed)
	return c.decoder.Fields()
}

func (s *source) Tables() []string { return s.shape.tables }

func (s *source) Fill(f *frame.Frame) error {
	c := s.c
	if c == nil || s.ahead {
		return io.EOF
	}
	var err error
	if c.reply.inRows {
		err = c.fill(f)
	} else if err = c.lost; err == nil && c.reply.verb == verbCall {
		// Most callers stop at a procedure's only result set, and must hear how the procedure ended.
		err = c.seekRows()
		s.ahead = err == nil && c.reply.inRows
		return cmp.Or((*rows)(s).finishIfDone(err), io.EOF)
	}
	if err == nil && (c.reply.inRows || c.reply.verb == verbCall && c.hasMoreResults()) {
		return nil
	}
	return cmp.Or((*rows)(s).finishIfDone(err), io.EOF)
}

// fill decodes the rows that have arrived, waiting only for the first, and then
// reads the packet that ends them if that has arrived too.
func (c *conn) fill(f *frame.Frame) error {
	if c.decoder.inexact != nil {
		return c.decoder.inexact
	}
	if err := c.stream.Await(); err != nil {
		return c.fail(err)
	}
	packets, seq := c.stream.Peek()
	if len(packets) > c.stream.Limit {
		packets = packets[:c.stream.Limit] // so that a longer row meets the limit in Read
	}
	size, count, err := c.decoder.Decode(f, packets, seq)
	c.stream.Consume(size, count)
	if err != nil {
		return c.failDecoding(err)
	}
	if count > 0 && !mysqlwire.IsEnd(c.stream.Arrived()) {
		return nil
	}
	payload, err := c.nextRow()
	if payload == nil {
		return err
	}
	if err := c.decoder.DecodeRow(f, payload); err != nil {
		return c.failDecoding(err)
	}
	return nil
}
