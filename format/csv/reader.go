package csv

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/internal/cells"
	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/frame"
)

// NewReader reads a CSV file's header, and without options.Fields the rows that
// types are inferred from. A row may be up to 256 MiB long.
func NewReader(r io.Reader, options format.ReadOptions) (format.Reader, error) {
	if err := checkDelimiter(options.Delimiter); err != nil {
		return nil, err
	}
	if !slices.Contains([]string{"", format.SkipBlankRows, format.KeepBlankRows}, options.BlankRows) {
		return nil, &format.Error{Err: fmt.Errorf("%q is not something to do with blank rows", options.BlankRows), Remedies: blankRemedies}
	}
	in, err := cells.NewInput(r, options.Encoding)
	if err != nil {
		return nil, err
	}
	s := &source{in: in, null: options.Null, blankRows: options.BlankRows}
	if err := s.readHeader(options); err != nil {
		return nil, err
	}
	return cells.NewReader(s, cells.Dialect{Delimiter: s.delimiter}, options)
}

var blankRemedies = []string{"blank-rows skip", "blank-rows keep"}

type source struct {
	scanner
	in        *cells.Input
	null      string
	blankRows string
	fields    []frame.Field
	positions []int // of each field in a record; the other columns have no name
	checked   int   // the input is known to be text up to here
}

func (s *source) Columns() ([]frame.Field, error) { return slices.Clone(s.fields), nil }

func (s *source) readHeader(options format.ReadOptions) error {
	l, err := findLayout(s.in, options)
	if err != nil {
		return err
	}
	s.scanner = scanner{delimiter: l.delimiter, spaced: true}
	next, _ := s.scan(s.in.Data, l.header.at, s.in.EOF)
	if !s.in.IsText(s.in.Data[:next]) {
		return s.in.NotText(l.header.line, "")
	}
	s.in.At, s.in.Line, s.spaced = next, l.header.line+int64(s.lines), l.header.spaced

	var names []string
	for i, name := range l.header.cells {
		if strings.Contains(name, "\x00") {
			return &format.Error{Line: l.header.line, Err: fmt.Errorf("%s is no column's name, as it holds a NUL", exact.Show([]byte(name))), Remedies: cells.EncodingRemedy}
		}
		if name != "" {
			names, s.positions = append(names, name), append(s.positions, i)
		}
	}
	if options.Fields == nil && options.HeaderLine == 0 {
		if err := l.checkNames(); err != nil {
			return err
		}
	}
	if s.fields, err = cells.Match(names, options.Fields); err != nil {
		return &format.Error{Line: l.header.line, Err: fmt.Errorf("in the header, %w", err)}
	}
	// The writer makes no CRLF or title, and with a marker no row of empty fields.
	if s.blankRows == "" && (l.titled || s.in.Data[next-1] == '\r' || bytes.HasSuffix(s.in.Data[:next], []byte("\r\n")) || s.null != "" ||
		slices.ContainsFunc(s.fields, func(f frame.Field) bool { return f.NotNull })) {
		s.blankRows = format.SkipBlankRows
	}
	return nil
}

func (s *source) Next(b *cells.Batch) error {
	in := s.in
	b.Reset(len(s.fields))
	for b.Data = in.Data; !b.Full() && (in.At < len(in.Data) || !in.EOF); {
		next, err := s.scan(in.Data, in.At, in.EOF)
		if err == nil {
			err = s.add(b, next)
		}
		switch {
		case err == nil:
			in.At, in.Line = next, in.Line+int64(s.lines)
		case len(b.Lines) > 0:
			return nil // the rows before it come first
		case err == errIncomplete:
			if err := in.More(); err != nil {
				return err
			}
			b.Data, s.checked = in.Data, 0
		default:
			if _, placed := errors.AsType[*format.Error](err); !placed {
				err = &format.Error{Line: in.Line + int64(s.lines) - 1, Column: s.nameAt(len(s.record)), Err: err}
			}
			return err
		}
	}
	return nil
}

func (s *source) nameAt(position int) string {
	if i := slices.Index(s.positions, position); i >= 0 {
		return s.fields[i].Name
	}
	return ""
}

// add appends the record, which ends at next. If it fails, it has changed nothing.
func (s *source) add(b *cells.Batch, next int) error {
	data := s.in.Data
	if next > s.checked {
		if err := s.checkText(next); err != nil {
			return err
		}
	}
	if first := s.record[0]; first.Start == first.End || data[first.Start] <= ' ' {
		if skip, err := s.isBlank(); skip || err != nil {
			return err
		}
	}
	if last := s.positions[len(s.positions)-1]; len(s.record) != len(s.positions) || last >= len(s.record) {
		if err := s.checkWidth(); err != nil {
			return err
		}
	}
	if s.escaped {
		s.unescape(data)
	}
	columns := b.Columns[:len(s.positions)]
	for i, position := range s.positions {
		cell := s.record[position]
		if s.null != "" && cell.Form == cells.Bare && string(data[cell.Start:cell.End]) == s.null {
			cell = cells.Cell{}
		}
		columns[i] = append(columns[i], cell)
	}
	b.Lines = append(b.Lines, s.in.Line)
	return nil
}

// checkText checks every whole line at hand in one go, or failing that the record.
func (s *source) checkText(next int) error {
	in := s.in
	if s.checked == 0 {
		if end := bytes.LastIndexByte(in.Data, '\n') + 1; end >= next && in.IsText(in.Data[in.At:end]) {
			s.checked = end
			return nil
		}
	}
	for i, cell := range s.record {
		if !in.IsText(in.Data[cell.Start:cell.End]) {
			return in.NotText(in.Line, s.nameAt(i))
		}
	}
	s.checked = next
	return nil
}

// isBlank reports whether the record is a blank row, rather than a row of NULLs.
func (s *source) isBlank() (bool, error) {
	quoted, single := 0, len(s.fields) == 1
	for _, cell := range s.record {
		value := s.in.Data[cell.Start:cell.End]
		if len(value) > 0 && (cell.Form == cells.Quoted || single && s.blankRows != format.SkipBlankRows || len(bytes.TrimSpace(value)) > 0) {
			return false, nil
		}
		if cell.Form == cells.Quoted {
			quoted++
		}
	}
	switch {
	case quoted > 0: // a row of empty strings, or the writer's row of NULLs, unless everything is quoted
		return quoted == len(s.record) && !single && s.blankRows != format.KeepBlankRows && slices.ContainsFunc(s.fields, func(f frame.Field) bool {
			return f.Kind != 0 && f.Kind != frame.String
		}), nil
	case len(s.record) < len(s.fields):
		return true, nil
	case s.blankRows != "" || single:
		return s.blankRows == format.SkipBlankRows, nil
	}
	return false, &format.Error{
		Line:     s.in.Line,
		Err:      errors.New("the row is ambiguous: all its fields are empty, so it could be a blank row or a row of NULLs"),
		Remedies: blankRemedies,
	}
}

// checkWidth accepts columns without a name as long as they are empty.
func (s *source) checkWidth() error {
	e := &format.Error{Line: s.in.Line}
	if width := s.positions[len(s.positions)-1] + 1; len(s.record) < width {
		e.Err = fmt.Errorf("the row ends after %d of the header's %d fields; add the missing delimiters, or remove the row if it is a note", len(s.record), width)
		e.Column = s.nameAt(len(s.record))
		return e
	}
	named := s.positions
	for i, cell := range s.record {
		if len(named) > 0 && named[0] == i {
			named = named[1:]
		} else if value := bytes.TrimSpace(s.in.Data[cell.Start:cell.End]); len(value) > 0 {
			e.Err = fmt.Errorf("field %d, %s, has no name in the header; name the column, or put quotes around a value that holds %q",
				i+1, exact.Show(value), s.delimiter)
			return e
		}
	}
	return nil
}
