package csv

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/internal/cells"
	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/format/internal/header"
	"github.com/millrace/millrace/format/internal/rowtext"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/columns"
)

// NewReader reads a CSV file's header, and without options.Fields the rows that
// types are inferred from.
func NewReader(r io.Reader, options format.ReadOptions) (format.Reader, error) {
	s, err := newSource(r, options)
	if err != nil {
		return nil, err
	}
	return cells.NewReader(s, cells.Dialect{Delimiter: s.delimiter, Escaped: s.backslash, RawBytes: s.backslash && !s.postgres}, options)
}

func newSource(r io.Reader, options format.ReadOptions) (*source, error) {
	if err := cmp.Or(
		checkSyntax(options.Delimiter, options.Quote),
		cells.CheckChoice("escape", options.Escape, format.Backslash, format.MySQLEscapes, format.PostgreSQLEscapes),
		cells.CheckChoice("blank-rows", options.BlankRows, format.SkipBlankRows, format.KeepBlankRows),
	); err != nil {
		return nil, err
	}
	if options.NoHeader && options.HeaderLine > 0 {
		return nil, &format.Error{Err: errors.New("a file without a header has no header line; give only one of the two")}
	}
	in, err := cells.NewInput(r, options)
	if err != nil {
		return nil, err
	}
	s := &source{in: in, markers: cells.Markers(options), warn: options.Warn, escape: options.Escape}
	if slices.Equal(s.markers, []string{""}) { // the default
		s.markers = nil
	}
	return s, s.readHeader(options)
}

type source struct {
	scanner
	in        *cells.Input
	markers   []string
	warn      func(string)
	escape    string
	fields    []frame.Field
	positions []int    // of each field in a record
	width     int      // a record has at least this many cells
	unnamed   []int    // the positions below width that must be empty
	headed    int      // the header's cells, with or without names
	checked   int      // the input is known to be text up to here
	wary      bool     // quotes around line ends may be no quotes
	names     []string // as the header has them
	repeats   cells.Lines
	index     index
	blanks
}

func (s *source) Columns() ([]frame.Field, error) { return slices.Clone(s.fields), nil }

func (s *source) readHeader(options format.ReadOptions) error {
	l, err := findLayout(s.in, options)
	if err != nil {
		return err
	}
	s.scanner, s.wary = l.scanner, (l.delimiter == '\t' || l.delimiter == '|') && options.Quote == ""
	var names []string
	var line int64
	if options.NoHeader {
		s.spaced = false
		names, err = header.Numbered(l.width, options)
	} else {
		line = l.records[l.Index].Line
		names, err = s.takeHeader(l, options)
	}
	if err != nil {
		return err
	}
	for s.width = len(names); len(s.unnamed) > 0 && s.unnamed[len(s.unnamed)-1] == s.width-1; s.width-- {
		s.unnamed = s.unnamed[:len(s.unnamed)-1]
	}
	if !options.NoHeader && s.width > 1 {
		s.names = names[:s.width]
	}
	if s.fields, s.positions, err = cells.Choose(names[:s.width], options, s.unnamed...); err != nil {
		if e, ok := errors.AsType[*format.Error](err); ok {
			if e.Line = line; line > 0 && l.Known == 0 && options.Fields != nil {
				e.Remedies = append(e.Remedies, "no-header")
			}
		}
		return err
	}
	if s.backslash && !s.postgres && options.Encoding != "" && slices.ContainsFunc(s.fields, isRaw) {
		return &format.Error{Err: errors.New("with backslashes, bytes stand as themselves, and decoding the text would change them; write the file in UTF-8")}
	}
	s.chooseBlanks(options.BlankRows, !l.crlf && l.lineEnd == '\n' && l.Index == 0 && line <= 1)
	return nil
}

// takeHeader moves past the header, and returns its names.
func (s *source) takeHeader(l layout, options format.ReadOptions) ([]string, error) {
	in, record := s.in, l.records[l.Index]
	start := l.spans[l.Index]
	if !in.IsText(in.Data[start.at:start.next]) {
		return nil, in.NotText(record.Line, "")
	}
	for _, name := range record.Cells {
		if strings.Contains(name, "\x00") {
			return nil, &format.Error{Line: record.Line, Err: fmt.Errorf("%s is no column's name, as it holds a NUL", exact.Show([]byte(name))), Remedies: cells.EncodingRemedy}
		}
	}
	if l.doubt != nil {
		return nil, l.doubt
	}
	header.Report(l.records[:l.Index], options)
	if options.HeaderLine > 1 && s.warn != nil {
		s.warn(fmt.Sprintf("what is above the header, up to line %d, is skipped", record.Line-1))
	} else {
		s.skipBetween(in.Line, l.records[:l.Index+1])
	}
	in.At, in.Line, s.spaced = start.next, record.Line+int64(record.Lines), record.Spaced
	if s.headed = len(record.Cells); slices.Contains(record.Cells, "") {
		s.unnamed = header.Unnamed(record.Cells, s.filled(len(record.Cells)), options)
	}
	if len(s.unnamed) == len(record.Cells) {
		s.unnamed = nil
	}
	return record.Cells, nil
}

// filled reports which positions have a value in the rows at hand.
func (s *source) filled(width int) []bool {
	filled, in := make([]bool, width), s.in
	for at := in.At; at < len(in.Data); {
		var err error
		if at, err = s.scan(in.Data, at, in.EOF); err != nil {
			break
		}
		for i, cell := range s.record[:min(width, len(s.record))] {
			filled[i] = filled[i] || len(bytes.TrimSpace(in.Data[cell.Start:cell.End])) > 0
		}
	}
	return filled
}

func (s *source) Next(b *cells.Batch) error {
	in := s.in
	b.Reset(len(s.fields))
	for b.Data = in.Data; !b.Full() && (in.At < len(in.Data) || !in.EOF); {
		if s.addRegular(b) {
			continue
		}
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
			b.Data, s.checked, s.index.marks, s.index.end = in.Data, 0, nil, 0
		default:
			if _, placed := errors.AsType[*format.Error](err); !placed {
				err = &format.Error{Line: in.Line + int64(s.lines) - 1, Column: s.nameAt(len(s.record)), Err: err, Remedies: syntaxRemedies(err, in.Data[in.At:])}
			}
			return err
		}
	}
	if len(b.Lines) == 0 {
		s.skipped.Report(s.warn, "line", "skipped as blank")
		s.repeats.Report(s.warn, "line", "the same as the header, and read as data")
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
	if len(s.record) != s.width || len(s.unnamed) > 0 {
		if err := s.checkWidth(next); err != nil {
			return err
		}
	}
	if s.lines > 1 && s.wary && !s.unquoted {
		if err := s.checkSwallowed(next); err != nil {
			return err
		}
	}
	if s.escaped && s.backslash && s.escape != format.MySQLEscapes {
		if err := s.checkEscapes(data); err != nil {
			return err
		}
	}
	if s.markers != nil || s.backslash {
		for i, cell := range s.record {
			if value := data[cell.Start:cell.End]; cell.Form == cells.Bare && (cells.IsMarker(value, s.markers) || s.backslash && string(value) == `\N`) {
				s.record[i] = cells.Cell{}
			}
		}
	}
	if s.escaped && s.escape == format.Backslash {
		s.unescapeByteas(data)
	} else if s.escaped {
		s.unescape(data)
	}
	if s.names != nil && s.repeatsHeader(data) {
		s.repeats.Add(s.in.Line, s.in.Line)
	}
	columns := b.Columns[:len(s.positions)]
	for i, position := range s.positions {
		columns[i] = append(columns[i], s.record[position])
	}
	b.Lines = append(b.Lines, s.in.Line)
	return nil
}

// repeatsHeader finds where files were joined. The first name may follow a byte-order mark there.
func (s *source) repeatsHeader(data []byte) bool {
	for i := len(s.names) - 1; i > 0; i-- {
		if cell := s.record[i]; string(data[cell.Start:cell.End]) != s.names[i] {
			return false
		}
	}
	return strings.TrimPrefix(string(data[s.record[0].Start:s.record[0].End]), "\uFEFF") == s.names[0]
}

// checkSwallowed refuses a record whose lines each have the width of a row. Many
// programs write TSV without quotes, so that one may be part of a value.
// With one column, of which any line has the width, it only warns.
func (s *source) checkSwallowed(next int) error {
	for line := range bytes.FieldsFuncSeq(s.in.Data[s.in.At:next], func(r rune) bool { return r == '\n' || r == '\r' }) {
		if n := bytes.Count(line, []byte{s.delimiter}); s.width > 1 && (n < s.width-1 || n >= len(s.record)) {
			return nil
		}
	}
	if s.width == 1 {
		if s.wary = false; s.warn != nil {
			s.warn(fmt.Sprintf("lines %d-%d are read as one value, as quotes stand around them; the option quote none makes them rows", s.in.Line, s.in.Line+int64(s.lines)-1))
		}
		return nil
	}
	return &format.Error{
		Line:     s.in.Line,
		Err:      fmt.Errorf("a quote opens a value that runs to line %d, but each of those lines could be a row", s.in.Line+int64(s.lines)-1),
		Remedies: []string{"quote none", "quote double"},
	}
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
		if !in.IsText(in.Data[cell.Start:cell.End]) && !s.isRawAt(i) {
			return in.NotText(in.Line, s.nameAt(i))
		}
	}
	s.checked = next
	return nil
}

// isRawAt reports whether a position may hold any bytes.
func (s *source) isRawAt(position int) bool {
	i, chosen := slices.BinarySearch(s.positions, position)
	return s.backslash && (!chosen || isRaw(s.fields[i]))
}

func isRaw(f frame.Field) bool { return f.Kind == frame.Bytes || rowtext.IsBits(f.Type) }

// checkWidth accepts columns without a name as long as they are empty.
func (s *source) checkWidth(next int) error {
	if len(s.record) < s.width {
		return &format.Error{
			Line: s.in.Line, Column: s.nameAt(len(s.record)), Remedies: s.remediesForWidth(next),
			Err: fmt.Errorf("the row ends after %d of the file's %d fields; add the missing delimiters, or remove the row if it is a note", len(s.record), s.width),
		}
	}
	unnamed := s.unnamed
	for i, cell := range s.record {
		if len(unnamed) > 0 && unnamed[0] == i {
			unnamed = unnamed[1:]
		} else if i < s.width {
			continue
		}
		if value := bytes.TrimSpace(s.in.Data[cell.Start:cell.End]); len(value) > 0 {
			e := &format.Error{Line: s.in.Line, Remedies: s.remediesForWidth(next)}
			e.Err = fmt.Errorf("field %d, %s, has no name in the header; name the column, or put quotes around a value that holds %q", i+1, exact.Show(value), s.delimiter)
			if i < s.headed {
				e.Remedies = append(e.Remedies, fmt.Sprintf("rename %s=NAME", columns.Numbered(i)))
			}
			return e
		}
	}
	return nil
}

// remediesForWidth names the syntax under which the record might have another width.
func (s *source) remediesForWidth(next int) (remedies []string) {
	text := s.in.Data[s.in.At:next]
	if !s.backslash && (bytes.Contains(text, []byte{'\\', s.delimiter}) || bytes.Contains(text, []byte("\\\n"))) {
		remedies = append(remedies, "escape backslash")
	}
	if !s.unquoted && (s.delimiter == '\t' || s.delimiter == '|' || s.backslash) && bytes.IndexByte(text, '"') >= 0 {
		remedies = append(remedies, "quote none")
	}
	return remedies
}
