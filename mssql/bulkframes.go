package mssql

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/driverkit"
)

// insertOptions make a bulk load do what INSERT would.
var insertOptions = BulkOptions{CheckConstraints: true, FireTriggers: true, KeepNulls: true}

// writeFrames is the driver's side of the root package's bulk writes.
func (c *Conn) writeFrames(ctx context.Context, bulk *driverkit.Bulk) (driver.Result, error) {
	if err := c.ready(ctx); err != nil {
		return nil, err
	}
	rows, err := c.loadFrames(ctx, bulk)
	switch {
	case errors.Is(err, driver.ErrBadConn):
		// The source has been read, so database/sql must not try again.
		return nil, errors.New("mssql: a connection was lost during a bulk write: " + err.Error())
	case err != nil:
		return nil, err
	}
	return &Result{rows}, nil
}

func (c *Conn) loadFrames(ctx context.Context, bulk *driverkit.Bulk) (int64, error) {
	source, err := bulk.Take()
	if err != nil {
		return 0, err
	}
	var l *frameLoad
	for f, err := range source {
		if err == nil && l == nil {
			l, err = c.newFrameLoad(ctx, bulk, f)
		}
		if err == nil {
			err = l.convertAndWrite(ctx, f)
		}
		if err != nil {
			if l != nil {
				l.abort(ctx)
			}
			return 0, err
		}
	}
	if l == nil {
		return 0, nil
	}
	_, err = l.finish(ctx)
	return l.rows, err
}

// A frameLoad is a load from frames whose types need not be the table's.
type frameLoad struct {
	*load
	mode   convert.Mode
	staged *frame.Frame // of the table's types
}

func (c *Conn) newFrameLoad(ctx context.Context, bulk *driverkit.Bulk, first *frame.Frame) (*frameLoad, error) {
	columns := make([]string, first.Width())
	for i := range columns {
		columns[i] = first.Column(i).Name
	}
	l, err := c.newLoad(ctx, bulk.Table, columns, insertOptions)
	if err != nil {
		return nil, err
	}
	fields := l.fields()
	for i := range fields {
		fields[i].Location = c.config.Encoding.Timezone
	}
	l.everyRow, l.encoder.Exact = true, bulk.Mode == convert.Exact
	return &frameLoad{l, bulk.Mode, frame.New(fields...)}, nil
}

func (l *frameLoad) convertAndWrite(ctx context.Context, f *frame.Frame) error {
	if f.Width() != l.staged.Width() {
		return fmt.Errorf("mssql: a frame of %d columns follows one of %d", f.Width(), l.staged.Width())
	}
	same := true
	for i := range f.Width() {
		same = same && convert.SameValues(l.staged.Column(i).Type, f.Column(i).Type)
	}
	var refusal error
	first := f.Len() // the earliest row refused
	refuse := func(column *frame.Column, row int, err error) {
		if err != nil && row < first {
			first, refusal = row, l.rowError(row, column.Name, err)
		}
	}
	l.staged.Truncate(0)
	for i := range f.Width() {
		dst, src := l.staged.Column(i), f.Column(i)
		row, err := checkColumn(&dst.Field, src)
		if refuse(dst, row, err); !same {
			row, err = convert.Cast(dst, src, l.mode)
			refuse(dst, row, err)
		}
	}
	switch {
	case refusal != nil:
		return refusal
	case same:
		return l.write(ctx, f)
	}
	return l.write(ctx, l.staged)
}

// checkColumn finds what a cast lets through: a NULL that the server would
// refuse without naming the row, and bytes that would be garbled as text.
func checkColumn(field *frame.Field, src *frame.Column) (row int, err error) {
	checkNulls := field.NotNull && src.HasNulls()
	checkText := field.Kind == frame.String && (src.Kind == frame.String || src.Kind == frame.Bytes)
	if !checkNulls && !checkText {
		return 0, nil
	}
	for row := range src.Len() {
		switch {
		case checkNulls && src.IsNull(row):
			return row, errors.New("the value is NULL, and the column is NOT NULL")
		case checkText && !utf8.Valid(src.Bytes(row)):
			return row, errors.New("the text is not valid UTF-8")
		}
	}
	return 0, nil
}
