package mssql

import (
	"context"
	"database/sql/driver"
	"io"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/driverkit"
	"github.com/millrace/millrace/internal/mssql/tds"
)

// results is what both kinds of rows are made of.
type results struct {
	driverkit.Rows
	conn *Conn // nil once closed
	meta *tds.Metadata
}

// noColumns describes a reply that has no result set.
var noColumns = new(tds.Metadata)

func (c *Conn) style() convert.Style {
	return convert.Style{WideFloats: true, SwappedUUIDs: !c.config.Encoding.GuidConversion}
}

// Fields implements [driverkit.Source].
func (r *results) Fields(bool) []frame.Field { return r.meta.Fields }

// Columns returns a new slice, as programs change it.
func (r *results) Columns() []string {
	names := make([]string, len(r.meta.Fields))
	for i := range names {
		names[i] = r.meta.Fields[i].Name
	}
	return names
}

// rows are the result sets of one reply.
type rows struct {
	results
	following bool // the reply stands at the start of another result set
	reported  bool // the caller has been given the reply's outcome
}

var _ driver.RowsNextResultSet = (*rows)(nil)

func (c *Conn) query(ctx context.Context, req *request) (driver.Rows, error) {
	if err := c.start(ctx, req); err != nil {
		return nil, err
	}
	c.busy = errRowsOpen
	if c.reply.messages != nil {
		return c.reply.messages.open(c), nil
	}
	meta := noColumns
	if c.reply.seek() == atColumns {
		meta = c.reply.meta
	} else if err := c.reply.err; err != nil {
		c.release()
		return nil, err
	}
	r := &rows{results: results{conn: c, meta: meta}}
	r.Open(ctx, r, c.style())
	return r, nil
}

// seek goes on to the next rows or result set that may be shown, or to the end.
func (r *reply) seek() stop {
	for {
		switch at := r.next(); {
		case at == atDone && r.failed:
			_ = r.finish() // the outcome stays in r.err
			return atEnd
		case at != atDone:
			return at
		}
	}
}

// Fill implements [driverkit.Source].
func (r *rows) Fill(f *frame.Frame) error {
	reply := &r.conn.reply
	for !r.following {
		switch reply.seek() {
		case atRows:
			if reply.readRows(f) {
				return nil
			}
		case atColumns:
			r.following = true
		case atEnd:
			return r.outcome()
		}
	}
	return io.EOF
}

// outcome returns the error of a reply that has ended, or io.EOF.
func (r *rows) outcome() error {
	if r.reported = true; r.conn.reply.err != nil {
		return r.conn.reply.err
	}
	return io.EOF
}

func (r *rows) HasNextResultSet() bool { return r.following }

func (r *rows) NextResultSet() error {
	if r.conn == nil {
		return io.EOF
	}
	_ = r.Restart() // Fill's errors are the reply's
	reply := &r.conn.reply
	for !r.following {
		switch reply.seek() {
		case atRows:
			reply.skipRows()
		case atColumns:
			r.following = true
		case atEnd:
			return r.outcome()
		}
	}
	r.meta, r.following = reply.meta, false
	return nil
}

// Close reads the rest of the reply, and returns an error from it that the caller has not seen.
func (r *rows) Close() error {
	c := r.conn
	if c == nil {
		return nil
	}
	mayCut, _ := r.Release() // Fill's errors are the reply's
	err := c.reply.abandon(mayCut)
	if r.reported {
		err = nil
	}
	c.release()
	r.conn, r.following = nil, false
	return err
}
