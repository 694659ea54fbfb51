package jsonl

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/internal/cells"
	"github.com/millrace/millrace/frame"
)

// NewReader reads the first options.InferRows rows of JSON Lines, whose keys are
// the file's columns. A line may be up to 256 MiB long.
func NewReader(r io.Reader, options format.ReadOptions) (format.Reader, error) {
	in, err := cells.NewInput(r, options.Encoding)
	if err != nil {
		return nil, err
	}
	options.Null = ""
	s := &source{in: in, given: options.Fields, byFold: cells.ByFold(options.Fields), byKey: map[string]int{}}
	return cells.NewReader(s, cells.Dialect{JSON: true}, options)
}

type source struct {
	in     *cells.Input
	given  []frame.Field
	byFold map[string][]frame.Field // the given fields
	fields []frame.Field
	keys   []string // each field's, as the file first spelled it
	byKey  map[string]int
	closed bool // no more fields may appear
}

func (s *source) Columns() ([]frame.Field, error) {
	if s.closed = true; len(s.fields) == 0 {
		s.fields = s.given
	}
	if len(s.fields) == 0 {
		return nil, &format.Error{Err: errors.New("the file has no values, so its columns are unknown")}
	}
	return slices.Clone(s.fields), nil
}

func (s *source) Next(b *cells.Batch) error {
	in := s.in
	b.Reset(len(s.fields))
	for b.Data = in.Data; !b.Full() && (in.At < len(in.Data) || !in.EOF); {
		end := bytes.IndexByte(in.Data[in.At:], '\n')
		if end < 0 && !in.EOF {
			if len(b.Lines) > 0 {
				return nil
			}
			if err := in.More(); err != nil {
				return err
			}
			b.Data = in.Data
			continue
		}
		if end += in.At; end < in.At {
			end = len(in.Data)
		}
		if !in.IsText(in.Data[in.At:end]) {
			return in.NotText(in.Line, "")
		}
		if err := s.readLine(b, &line{data: in.Data[:end], at: in.At}); err != nil {
			err.Line = in.Line
			return err
		}
		in.At, in.Line = min(end+1, len(in.Data)), in.Line+1
	}
	return nil
}

func (s *source) readLine(b *cells.Batch, l *line) *format.Error {
	if l.skipSpace(); l.at == len(l.data) {
		return nil
	}
	if !l.take('{') {
		return &format.Error{Err: errors.New("the line is not a JSON object; write one object on each line, with no array around them")}
	}
	row := len(b.Lines)
	for column, more := -1, !l.take('}'); more; {
		key, err := l.key()
		if err != nil {
			return &format.Error{Err: err}
		}
		if column++; column >= len(s.keys) || s.keys[column] != string(key) { // most files keep one order
			var failure *format.Error
			if column, failure = s.find(b, key); failure != nil {
				return failure
			}
		}
		cell, err := l.value()
		if more = l.take(','); err == nil && !more && !l.take('}') {
			err = l.unexpected("a comma or }")
		} else if err == nil && len(b.Columns[column]) > row {
			err = errors.New("the object has this key twice; remove one")
		}
		if err != nil {
			return &format.Error{Column: s.fields[column].Name, Err: err}
		}
		for len(b.Columns[column]) < row {
			b.Columns[column] = append(b.Columns[column], cells.Cell{})
		}
		b.Columns[column] = append(b.Columns[column], cell)
	}
	if l.skipSpace(); l.at < len(l.data) {
		return &format.Error{Err: l.unexpected("the end of the line")}
	}
	b.Lines = append(b.Lines, s.in.Line)
	return nil
}

// find returns a key's column, which it adds if it is new.
func (s *source) find(b *cells.Batch, key []byte) (int, *format.Error) {
	if column, ok := s.byKey[string(key)]; ok {
		return column, nil
	}
	name := string(key)
	candidates := s.byFold[cells.Fold(name)] // matching each key against all would be quadratic
	if candidates == nil {
		candidates = s.given
	}
	matched, err := cells.Match([]string{name}, candidates)
	if err != nil {
		return 0, &format.Error{Err: err}
	}
	column := slices.IndexFunc(s.fields, func(f frame.Field) bool { return f.Name == matched[0].Name })
	switch {
	case len(s.byKey) == cells.MaxColumns:
		return 0, &format.Error{Err: fmt.Errorf("the file has more than %d different keys", cells.MaxColumns)}
	case column >= 0:
	case s.closed:
		return 0, &format.Error{
			Column: name, Err: errors.New("the key is not in the first rows, which the columns were taken from"),
			Remedies: []string{"infer-rows with more rows"},
		}
	default:
		column = len(s.fields)
		s.fields, s.keys, b.Columns = append(s.fields, matched[0]), append(s.keys, name), append(b.Columns, nil)
	}
	s.byKey[name] = column
	return column, nil
}
