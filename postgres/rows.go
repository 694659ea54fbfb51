package postgres

import (
	"cmp"
	"database/sql/driver"
	"io"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/driverkit"
	"github.com/millrace/millrace/internal/postgres/pgrow"
)

// rows is the result sets of one reply.
type rows struct {
	driverkit.Rows
	c     *conn // nil once the reply has been read to its end
	owner *conn // the connection that these rows keep busy, until Close
	shape *shape
	offer *driverkit.Offer
	ended bool // the current set has, and the reply is at the next if there is one

	names    []string // the caller's to change
	fewNames [6]string
}

var _ driver.RowsNextResultSet = (*rows)(nil)

// noColumns is the shape of a reply that has no result set.
var noColumns = newShape(nil, nil, nil)

var style = convert.Style{WideFloats: true, ServerText: true}

// openRows returns the rows of a reply whose start gave err. The call ends with them.
func (c *conn) openRows(err error) (driver.Rows, error) {
	if err == nil {
		err = c.seekRows()
	}
	if err != nil {
		return nil, c.conclude(err)
	}
	r := &rows{c: c, owner: c}
	r.Open(c.ctx, (*source)(r), style)
	c.rows = r
	// A statement that fails before its first row fails in Query itself.
	if err := r.enter(); err != nil {
		_ = r.Close()
		return nil, err
	}
	return r, nil
}

// seekRows passes over results that have no columns.
func (c *conn) seekRows() error { return c.readUntil(func(r *reply) bool { return r.inRows }) }

// enter starts on the set that the reply is at, and waits for its first row or its end.
func (r *rows) enter() error {
	c := r.c
	if r.shape, r.ended = noColumns, false; c.reply.inRows {
		r.shape = c.reply.shape
	}
	if r.shape.decoder == nil {
		r.shape = noColumns
		return r.finish(cmp.Or(c.drain(), errChangedTable))
	}
	return r.await()
}

// await reads up to the set's next row. At its end, it goes on to the next set or the reply's end.
func (r *rows) await() error {
	c := r.c
	for c.reply.inRows {
		if isRow, err := c.nextInRows(); err != nil {
			return r.finish(err)
		} else if isRow {
			return nil
		}
	}
	r.ended = true
	if err := c.seekRows(); err != nil || !c.reply.isDue {
		return r.finish(err)
	}
	return nil
}

// nextInRows waits for the next message of a result set, and takes it unless it is a row.
func (c *conn) nextInRows() (isRow bool, _ error) {
	kind, size, err := c.peek()
	switch {
	case err != nil, kind == pgrow.DataRow:
		return err == nil, err
	case kind == rowDescription:
		return false, malformed("a result has begun within another")
	}
	body := c.in.Bytes()[pgrow.HeaderSize:size]
	c.in.Discard(size)
	return false, c.take(kind, body)
}

// finish ends the call as soon as the server has no more to say, so that a context
// which ends after that does not cost the connection.
func (r *rows) finish(err error) error {
	c := r.c
	r.c, r.ended = nil, true
	return c.conclude(err)
}

func (r *rows) Columns() []string {
	if r.names == nil {
		r.names = append(r.fewNames[:0], r.shape.names...)
	}
	return r.names
}

func (r *rows) HasNextResultSet() bool { return r.c != nil && r.ended }

func (r *rows) NextResultSet() error {
	if err := r.Restart(); err != nil || r.c == nil {
		return cmp.Or(err, io.EOF)
	}
	if c := r.c; !r.ended {
		err := c.readUntil(func(r *reply) bool { return !r.inRows })
		if err == nil {
			err = c.seekRows()
		}
		if err != nil || !c.reply.isDue {
			return cmp.Or(r.finish(err), io.EOF)
		}
	}
	err := r.enter()
	r.names = append([]string{}, r.shape.names...)
	return err
}

func (r *rows) Close() error {
	abandoned, err := r.Release()
	if c := r.c; c != nil && abandoned && c.mayAbandon() {
		c.abandon()
		_ = r.finish(nil)
	} else if c != nil {
		err = cmp.Or(err, r.finish(c.drain()))
	}
	if r.owner != nil {
		r.owner.rows, r.owner = nil, nil
	}
	return err
}

// A source is rows as package driverkit sees them.
type source rows

// presence stands for the rows of a result without columns, which a frame could not count.
var presence = []frame.Field{{Type: frame.Type{Kind: frame.Bool}}}

func (s *source) Fields(typed bool) []frame.Field {
	fields := s.shape.fields
	switch {
	case typed:
		s.makeOffer()
		return fields
	case len(fields) == 0:
		return presence
	}
	return s.shape.forScan
}

func (s *source) Fill(f *frame.Frame) error {
	r := (*rows)(s)
	if !r.ended {
		if err := r.await(); err != nil {
			return err
		}
	}
	if r.ended {
		return io.EOF
	}
	c, decoder := r.c, r.shape.decoder
	var err error
	if s.offer != nil && s.offer.Accepted {
		err = c.packRows(decoder, f)
	} else {
		err = c.decodeRows(decoder, f)
	}
	if err != nil {
		return r.finish(err)
	}
	if len(decoder.Fields) < f.Width() {
		frame.Append(f.Column(0), true)
	}
	if rest := c.in.Bytes(); len(rest) > 0 && rest[0] == commandComplete && !c.reply.isScript {
		return cmp.Or(r.await(), io.EOF)
	}
	return nil
}

// decodeRows decodes the rows that have arrived, of which there is one at least.
func (c *conn) decodeRows(decoder *pgrow.Decoder, f *frame.Frame) error {
	arrived := c.in.Bytes()
	if len(decoder.Fields) == 0 || len(arrived) > c.cfg.MaxRowSize { // so that each row meets the limit
		return c.consume(decoder.DecodeRow(f, arrived))
	}
	return c.consume(decoder.Decode(f, arrived))
}

// packRows is decodeRows for a relay. The first row has met the limit, and so does any other that lies within it.
func (c *conn) packRows(decoder *pgrow.Decoder, f *frame.Frame) error {
	if !driverkit.IsPacked(f) {
		f.SetFields([]frame.Field{driverkit.Packed})
	}
	arrived := c.in.Bytes()
	return c.consume(decoder.Pack(f, arrived[:min(len(arrived), max(c.cfg.MaxRowSize, pgrow.SizeOf(arrived)))]))
}

func (c *conn) consume(size int, err error) error {
	if c.in.Discard(size); err != nil {
		return malformed("%w", err)
	}
	return nil
}
