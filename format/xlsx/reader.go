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
	"github.com/millrace/millrace/format/internal/header"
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
	if err := cells.CheckChoice("blank-rows", options.BlankRows, format.SkipBlankRows, format.KeepBlankRows); err != nil {
		return nil, err
	}
	a, err := openArchive(r, options)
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
	return cells.NewReader(s, cells.Dialect{Sheet: true}, options)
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
		return &format.Error{Err: fmt.Errorf("the sheet %q ends above row %d", sheetName, s.options.HeaderLine), Remedies: headerRemedy}
	case len(rows) == 0 && (!s.options.NoHeader || s.options.Fields == nil):
		return &format.Error{Err: fmt.Errorf("the sheet %q is empty; it needs at least a header that names the columns", sheetName)}
	}
	head := &row{number: max(0, s.options.HeaderLine-1)}
	if !s.options.NoHeader {
		at := 0
		if !s.book.ours || s.options.HeaderLine > 0 {
			if at, err = findHeader(rows, s.options); err != nil {
				return err
			}
		}
		above, head, rows = append(above, rows[:at]...), rows[at], rows[at+1:]
		if s.options.HeaderLine == 0 {
			if err := checkOneRow(head, rows, merged); err != nil {
				return err
			}
		}
	}
	for _, r := range above {
		if filled := r.filled(); len(filled) > 0 {
			s.options.Warn(fmt.Sprintf("row %d is skipped, as it is above the header: %s", r.number, exact.Show(r.value(filled[0]))))
		}
	}
	for _, c := range head.cells {
		if c.flaw == uncalculated {
			return uncalculatedError(c, head, "")
		}
	}
	s.sample, s.last = rows, head.number
	if err := s.chooseColumns(head, above, merged); err != nil {
		return err
	}
	s.reportMerges(merged)
	s.report.flush()
	return nil
}

func (s *source) chooseColumns(head *row, above []*row, merged []area) error {
	var used []bool
	for _, r := range append([]*row{head}, s.sample...) {
		for _, c := range r.cells {
			if s.book.ours || !r.isEmpty(c) {
				used = append(used, make([]bool, max(0, c.column+1-len(used)))...)
				used[c.column] = true
			}
		}
	}
	names := namesIn(head, above, merged, len(used))
	if s.book.ours {
		for _, c := range head.cells {
			names[c.column] = string(head.value(c))
		}
	}
	var blank []int
	for i, name := range names {
		if strings.Contains(name, "\x00") {
			return &format.Error{Line: int64(head.number), Err: fmt.Errorf("%s is no column's name, as it holds a NUL", exact.Show([]byte(name)))}
		}
		if !used[i] && name == "" && !s.options.NoHeader {
			blank = append(blank, i)
		}
	}
	if s.options.NoHeader {
		var err error
		if len(s.options.Columns)+len(s.options.Rename) == 0 { // the last columns may be empty throughout
			used = append(used, make([]bool, max(0, len(s.options.Fields)-len(used)))...)
		}
		if len(used) == 0 {
			return &format.Error{Err: errors.New("the sheet has no values, so its columns are unknown")}
		} else if names, err = header.Numbered(len(used), s.options); err != nil {
			return err
		}
	}
	fields, positions, err := cells.Choose(names, s.options, blank...)
	if e, ok := errors.AsType[*format.Error](err); ok {
		e.Line = int64(head.number)
	}
	s.indexes = slices.Repeat([]int{-1}, len(names))
	for i, position := range positions {
		s.indexes[position], s.columns = i, append(s.columns, column{Field: fields[i]})
	}
	return err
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
