package xlsx

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/internal/cells"
	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/columns"
)

// The first rows show where the header is, and which columns are in use.
const sampleRows, sampleBytes = 1000, 8 << 20

// NewReader opens a sheet of a workbook and reads its header, and without
// options.Fields the rows that types are inferred from. A line is a row of the sheet.
//
// If r can seek and read at an offset, as a file can, memory holds only the
// styles and the text that cells share. Otherwise it holds the whole file too.
func NewReader(r io.Reader, options format.ReadOptions) (format.Reader, error) {
	if options.Warn == nil {
		options.Warn = func(string) {}
	}
	if !slices.Contains([]string{"", format.SkipBlankRows, format.KeepBlankRows}, options.BlankRows) {
		return nil, &format.Error{Err: fmt.Errorf("%q is not something to do with blank rows", options.BlankRows), Remedies: []string{"blank-rows skip", "blank-rows keep"}}
	}
	a, err := openArchive(r, options.MemoryBudget)
	if err != nil {
		return nil, err
	}
	book, err := openWorkbook(a)
	if err != nil {
		return nil, err
	}
	if err := book.readStrings(); err != nil {
		return nil, err
	}
	chosen, err := book.choose(options.Sheet, options.Warn)
	if err != nil {
		return nil, err
	}
	merged, err := book.merges(chosen)
	if err != nil {
		return nil, err
	}
	s := &source{book: book, options: options, report: report{warn: options.Warn}}
	if s.totals, err = book.totals(chosen); err != nil {
		return nil, err
	}
	if s.rows, err = book.scan(chosen); err != nil {
		return nil, err
	}
	if err := s.readHeader(chosen.name, merged); err != nil {
		return nil, err
	}
	return cells.NewReader(s, cells.Dialect{JSON: true}, options)
}

// readSample reads the first rows that are not blank, in two parts: above HeaderLine, and from it on.
func (s *source) readSample() (above, rows []*row, err error) {
	for size := 0; len(rows) < sampleRows && (size < sampleBytes || len(rows) < 2); {
		r := new(row)
		if found, err := s.rows.next(r); !found {
			return above, rows, err
		}
		switch {
		case r.isBlank() && !s.book.ours:
			continue
		case r.number >= s.options.HeaderLine:
			rows = append(rows, r)
		case len(above) < maxTitleRows && size < sampleBytes:
			above = append(above, r)
		default:
			s.report.add(titleRows, r.number, r.number)
			continue
		}
		size += len(r.text) + 32*len(r.cells)
	}
	return above, rows, nil
}

// readHeader settles the columns, and leaves the rows below the header in the sample.
func (s *source) readHeader(sheetName string, merged []area) error {
	above, rows, err := s.readSample()
	switch {
	case err != nil:
		return err
	case len(rows) == 0 && s.options.HeaderLine > 0:
		return &format.Error{Err: fmt.Errorf("the sheet %q ends above row %d", sheetName, s.options.HeaderLine), Remedies: headerRemedies[:1]}
	case len(rows) == 0 && (!s.options.NoHeader || s.options.Fields == nil):
		return &format.Error{Err: fmt.Errorf("the sheet %q is empty; it needs at least a header that names the columns", sheetName)}
	}
	header := &row{number: max(0, s.options.HeaderLine-1)}
	if !s.options.NoHeader {
		at := 0
		if !s.book.ours || s.options.HeaderLine > 0 {
			if at, err = findHeader(rows, s.options); err != nil {
				return err
			}
		}
		above, header, rows = append(above, rows[:at]...), rows[at], rows[at+1:]
		if s.options.HeaderLine == 0 {
			if err := checkOneRow(header, rows, merged); err != nil {
				return err
			}
		}
	}
	for _, r := range above {
		if filled := r.filled(); len(filled) > 0 {
			s.options.Warn(fmt.Sprintf("row %d is skipped, as it is above the header: %s", r.number, exact.Show(r.value(filled[0]))))
		}
	}
	for _, c := range header.cells {
		if c.flaw == uncalculated {
			return uncalculatedError(c, header, "")
		}
	}
	s.sample, s.last = rows, header.number
	if err := s.chooseColumns(header, above, merged); err != nil {
		return err
	}
	s.reportMerges(merged)
	s.report.flush()
	return nil
}

func (s *source) chooseColumns(header *row, above []*row, merged []area) error {
	var used []bool
	for _, r := range append([]*row{header}, s.sample...) {
		for _, c := range r.cells {
			if s.book.ours || !r.isEmpty(c) {
				used = append(used, make([]bool, max(0, c.column+1-len(used)))...)
				used[c.column] = true
			}
		}
	}
	names := namesIn(header, above, merged, len(used))
	if s.book.ours {
		for _, c := range header.cells {
			names[c.column] = string(header.value(c))
		}
	}
	var blank []int
	for i, name := range names {
		if strings.Contains(name, "\x00") {
			return &format.Error{Line: int64(header.number), Err: fmt.Errorf("%s is no column's name, as it holds a NUL", exact.Show([]byte(name)))}
		}
		if !used[i] && name == "" && !s.options.NoHeader {
			blank = append(blank, i)
		}
	}
	if s.options.NoHeader {
		var err error
		if names, err = namesByPosition(len(used), s.options); err != nil {
			return err
		}
	}
	chosen, err := columns.Choose(names, s.options, blank...)
	if err != nil {
		return err
	}
	final := make([]string, len(chosen))
	for i, c := range chosen {
		final[i] = c.Name
	}
	fields, err := cells.Match(final, s.options.Fields)
	if err != nil {
		return &format.Error{Line: int64(header.number), Err: fmt.Errorf("in the header, %w", err)}
	}
	s.indexes = slices.Repeat([]int{-1}, len(names))
	for i, c := range chosen {
		if fields[i].Kind == 0 {
			fields[i].Type = c.Type
		}
		s.indexes[c.Position], s.columns = i, append(s.columns, column{Field: fields[i]})
	}
	return nil
}

// namesByPosition names the columns of a sheet without a header, from A on.
func namesByPosition(width int, options format.ReadOptions) (names []string, err error) {
	if options.Fields == nil || len(options.Columns) > 0 || len(options.Rename) > 0 {
		for i := range width {
			names = append(names, columns.Numbered(i))
		}
		if width == 0 {
			err = &format.Error{Err: errors.New("the sheet has no values, so its columns are unknown")}
		}
		return names, err
	}
	if width > len(options.Fields) {
		return nil, &format.Error{Err: fmt.Errorf("the sheet has values up to column %s, and there are only %d columns to take them", letters(width-1), len(options.Fields))}
	}
	return namesOf(options.Fields), nil
}

func namesOf(fields []frame.Field) (names []string) {
	for _, field := range fields {
		names = append(names, field.Name)
	}
	return names
}

// reportMerges tells of merged cells that leave a gap in a column that is read.
func (s *source) reportMerges(merged []area) {
	readBefore := make([]int, len(s.indexes)+1)
	for i, index := range s.indexes {
		if readBefore[i+1] = readBefore[i]; index >= 0 {
			readBefore[i+1]++
		}
	}
	merged = slices.DeleteFunc(merged, func(a area) bool {
		read := readBefore[min(a.right+1, len(s.indexes))] - readBefore[min(a.left, len(s.indexes))]
		return a.top <= s.last || read*(a.bottom-a.top+1) < 2
	})
	if len(merged) == 0 {
		return
	}
	others := ""
	if len(merged) > 1 {
		others = fmt.Sprintf(", as in %d more such areas", len(merged)-1)
	}
	s.options.Warn(fmt.Sprintf("the cells %s are merged%s: the first has the value, and the rest are empty", merged[0], others))
}
