package jsonl

import (
	"errors"
	"fmt"
	"io"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/internal/cells"
	"github.com/millrace/millrace/format/internal/exact"
)

// NewReader reads the first options.InferRows rows, whose keys are the file's
// columns. The file is JSON Lines, an array of objects, or objects that each
// take several lines.
func NewReader(r io.Reader, options format.ReadOptions) (format.Reader, error) {
	in, err := cells.NewInput(r, options)
	if err != nil {
		return nil, err
	}
	s := &source{rows: splitter{in: in}, keys: newKeys(options), markers: cells.Markers(options)}
	return cells.NewReader(s, cells.Dialect{JSON: true}, options)
}

type source struct {
	*keys
	rows    splitter
	markers []string
}

func (s *source) Next(b *cells.Batch) error {
	in := s.rows.in
	b.Reset(len(s.names))
	for b.Data = in.Data; !b.Full(); {
		end, err := s.rows.next()
		switch {
		case err == io.EOF, err != nil && len(b.Lines) > 0: // the rows before an error come first
			return nil
		case err == errIncomplete:
			if err := in.More(); err != nil {
				return err
			}
			b.Data = in.Data
			continue
		case err != nil:
			return &format.Error{Line: in.Line, Err: err}
		case !in.IsText(in.Data[in.At:end]):
			return in.NotText(in.Line, "")
		}
		l, first := line{data: in.Data[:end], at: in.At}, in.Line
		s.rows.pass(end)
		if err := s.readRow(b, &l); err != nil {
			err.Line = first
			return err
		}
		b.Lines, s.hasRows = append(b.Lines, first), true
	}
	return nil
}

func (s *source) readRow(b *cells.Batch, l *line) *format.Error {
	if !l.take('{') {
		return &format.Error{Err: fmt.Errorf("%s is not a JSON object, which each row must be", exact.Show(l.data[l.at:]))}
	}
	row := len(b.Lines)
	for column, more := -1, !l.take('}'); more; {
		key, err := l.key()
		if err != nil {
			return &format.Error{Err: err}
		}
		if column++; column >= len(s.names) || s.names[column] != string(key) { // most files keep one order
			var failure *format.Error
			if column, failure = s.find(key); failure != nil {
				return failure
			}
			if column == len(b.Columns) {
				b.Columns = append(b.Columns, nil)
			}
		}
		cell, err := l.value()
		if more = l.take(','); err == nil && !more && !l.take('}') {
			err = l.unexpected("a comma or }")
		} else if err == nil && len(b.Columns[column]) > row {
			err = errors.New("the object has this key twice; remove one")
		}
		if err != nil {
			return &format.Error{Column: s.names[column], Err: err}
		}
		if s.markers != nil && cell.Form != cells.Nested && cells.IsMarker(l.data[cell.Start:cell.End], s.markers) {
			cell = cells.Cell{}
		}
		for len(b.Columns[column]) < row {
			b.Columns[column] = append(b.Columns[column], cells.Cell{})
		}
		b.Columns[column] = append(b.Columns[column], cell)
	}
	if l.skipSpace(); l.at < len(l.data) {
		return &format.Error{Err: l.unexpected("the end of the line")}
	}
	return nil
}
