package xlsx

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/internal/cells"
	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/text"
)

// A source turns the rows below the header into batches of cells.
type source struct {
	book    *workbook
	options format.ReadOptions
	report  report
	totals  map[int]area

	rows    *scanner
	sample  []*row // read ahead
	waiting *row   // read, and not yet in a batch
	spare   row
	last    int // the last row that was read or skipped

	columns []column
	indexes []int // into columns, by the sheet's column; -1 for one that is not read

	firstZero  *format.Error // a formula whose result may be a placeholder
	calculated bool          // some formula has another result
}

// A column is a field, and what its cells have been.
type column struct {
	frame.Field
	kinds      uint64 // a bit for each
	fractions  bool   // of a second
	overflows  bool   // a value is beyond the type that its kind suggests
	roundedYet bool
	datesYet   bool
}

// Columns gives a type to the columns whose text alone would not show it.
func (s *source) Columns() ([]frame.Field, error) {
	fields := make([]frame.Field, len(s.columns))
	for i, c := range s.columns {
		fields[i] = c.Field
		only := func(kind, beside frame.Kind) bool { return c.kinds&^(1<<beside) == 1<<kind }
		switch {
		case c.Kind != 0 || s.options.AllText || c.overflows:
		case only(frame.Float64, frame.Decimal64):
			fields[i].Kind = frame.Float64
		case only(frame.Duration, frame.Time):
			if fields[i].Kind = frame.Duration; c.fractions {
				fields[i].Scale = 3
			}
		}
	}
	return fields, nil
}

func (s *source) Next(b *cells.Batch) error {
	b.Reset(len(s.columns))
	for b.Data = b.Data[:0]; !b.Full() && len(b.Data) < exact.ColumnBytes; {
		r, err := s.peek()
		switch {
		case err != nil:
			return err
		case r == nil && len(b.Lines) > 0:
			return nil
		case r == nil:
			return s.finish()
		case r.number > s.last+1 && s.options.BlankRows == format.KeepBlankRows:
			r = &row{number: s.last + 1}
		default:
			if s.waiting = nil; r.number > s.last+1 {
				s.report.add(blankRows, s.last+1, r.number-1)
			}
		}
		if s.last = r.number; s.isTableTotals(r) {
			s.report.add(tableTotals, r.number, r.number)
		} else if err := s.add(b, r); err != nil {
			return err
		}
	}
	return nil
}

// peek returns the next row that is not blank, or nil. In our own workbooks a row without cells is one of NULLs.
func (s *source) peek() (*row, error) {
	for s.waiting == nil {
		r := &s.spare
		if len(s.sample) > 0 {
			r, s.sample[0], s.sample = s.sample[0], nil, s.sample[1:]
		} else if found, err := s.rows.next(r); !found {
			return nil, err
		}
		if !r.isBlank() || s.book.ours && s.options.BlankRows != format.SkipBlankRows {
			s.waiting = r
		}
	}
	return s.waiting, nil
}

func (s *source) finish() error {
	if s.book.ours && s.rows.last > s.last {
		s.report.add(blankRows, s.last+1, s.rows.last)
		s.last = s.rows.last
	}
	s.report.flush()
	if s.firstZero != nil && !s.calculated {
		return s.firstZero
	} else if zero := s.firstZero; zero != nil {
		s.firstZero = nil
		s.options.Warn(fmt.Sprintf("column %q: the formula in row %d is read as 0, but may never have been calculated, like any other with that result", zero.Column, zero.Line))
	}
	return nil
}

// isTableTotals leaves a row alone that also has data beside the table.
func (s *source) isTableTotals(r *row) bool {
	table, found := s.totals[r.number]
	return found && !slices.ContainsFunc(r.filled(), func(c cell) bool { return c.column < table.left || c.column > table.right })
}

func (s *source) add(b *cells.Batch, r *row) error {
	at := len(b.Lines)
	for i := range s.columns {
		var empty cells.Cell
		if c := &s.columns[i]; c.NotNull && c.Kind == frame.String && !s.book.ours {
			empty.Form = cells.Quoted // a person has no other way to type the empty string
		}
		b.Columns[i] = append(b.Columns[i], empty)
	}
	b.Lines = append(b.Lines, int64(r.number))
	hasSum := false
	for _, c := range r.cells {
		if c.column >= len(s.indexes) || s.indexes[c.column] < 0 {
			if len(s.options.Columns) > 0 || r.isEmpty(c) {
				continue
			}
			return &format.Error{
				Line:     int64(r.number),
				Err:      fmt.Errorf("cell %s, %s, is in a column that has no name and was empty so far; name the column", cellName(c.column, r.number), exact.Show(r.value(c))),
				Remedies: []string{"columns with those to keep"},
			}
		}
		i := s.indexes[c.column]
		if err := s.check(&s.columns[i], c, r); err != nil {
			return err
		}
		if value := r.value(c); s.isNull(value) {
			b.Columns[i][at] = cells.Cell{}
		} else if len(value) > 0 || !c.formula { // a formula says "nothing" by ""
			start := len(b.Data)
			b.Data = s.appendValue(b.Data, &s.columns[i], c, r)
			b.Columns[i][at] = cells.Cell{Start: int32(start), End: int32(len(b.Data)), Form: formOf(c)}
		}
		hasSum = hasSum || c.sum
	}
	if hasSum {
		s.report.add(sums, r.number, r.number)
	}
	return nil
}

func formOf(c cell) cells.Form {
	if c.kind == frame.String {
		return cells.Quoted
	}
	return cells.Bare
}

func (s *source) isNull(value []byte) bool {
	return s.options.Null != "" && string(value) == s.options.Null ||
		slices.ContainsFunc(s.options.Nulls, func(marker string) bool { return string(value) == marker })
}

// check refuses a cell that holds no value, and reports one that does not hold what it seems to.
func (s *source) check(to *column, c cell, r *row) error {
	value := r.value(c)
	switch {
	case c.flaw == uncalculated:
		return uncalculatedError(c, r, to.Name)
	case c.flaw == errorValue && !s.isNull(value) && !s.options.AllText:
		return &format.Error{
			Line: int64(r.number), Column: to.Name,
			Err:      fmt.Errorf("cell %s holds the error %.20s", cellName(c.column, r.number), value),
			Remedies: []string{fmt.Sprintf("null '%.20s'", value)},
		}
	case c.flaw == roundedTime:
		s.warnRounded(to, c, r, "a time finer than Excel's milliseconds")
	case c.flaw == noSuchDate && !to.datesYet:
		to.datesYet = true
		s.options.Warn(fmt.Sprintf("column %q: cell %s has the format of a date but is none, and is read as the number %s", to.Name, cellName(c.column, r.number), value))
	}
	// Programs that do not calculate, such as XlsxWriter, store 0 for every formula.
	switch {
	case !c.formula || !s.book.stale:
	case !isPlaceholder(value):
		s.calculated = true
	case s.firstZero == nil:
		s.firstZero = uncalculatedError(c, r, to.Name)
	}
	return nil
}

// isPlaceholder knows 0 in each format.
func isPlaceholder(value []byte) bool {
	switch string(value) {
	case "0", "00:00:00", "1900-01-00", "1904-01-01", "1904-01-01 00:00:00":
		return true
	}
	return false
}

func uncalculatedError(c cell, r *row, column string) *format.Error {
	return &format.Error{
		Line: int64(r.number), Column: column,
		Err: fmt.Errorf("the formula in cell %s has not been calculated; open the workbook in a spreadsheet program, recalculate it and save it", cellName(c.column, r.number)),
	}
}

func (s *source) warnRounded(to *column, c cell, r *row, what string) {
	if !to.roundedYet {
		to.roundedYet = true
		s.options.Warn(fmt.Sprintf("column %q: cell %s holds %s, which is rounded, as are any below it", to.Name, cellName(c.column, r.number), what))
	}
}

// appendValue spells a cell for its column.
func (s *source) appendValue(dst []byte, to *column, c cell, r *row) []byte {
	value := r.value(c)
	if to.Kind == 0 {
		to.observe(c, value)
	}
	switch {
	case c.kind == frame.Bool && to.Kind.IsNumber():
		if value[0] == 'T' {
			return append(dst, '1')
		}
		return append(dst, '0')
	case c.kind == frame.Float64 && (to.Kind.IsDecimal() || to.Kind.IsInteger()):
		if clean, ok := withoutNoise(dst, value, to.Scale); ok {
			s.warnRounded(to, c, r, fmt.Sprintf("%s, with a binary error past Excel's 15 digits", value))
			return clean
		}
	}
	return append(dst, value...)
}

func (c *column) observe(of cell, value []byte) {
	const longestTime = 839 * time.Hour // beyond every server's type for a duration
	c.kinds |= 1 << of.kind
	switch of.kind {
	case frame.Decimal64:
		c.overflows = c.overflows || digits(bytes.TrimRight(value, "0")) > excelDigits
	case frame.Time, frame.Duration:
		nanos, _ := text.ParseClock(value)
		c.fractions = c.fractions || nanos%1e9 != 0
		c.overflows = c.overflows || time.Duration(nanos).Abs() >= longestTime || nanos%1e6 != 0
	}
}

// withoutNoise appends 59.97 for 59.970000000000006, if the scale cannot hold the latter.
// Digits that go on to the 15th are a value's own, and not the error of a calculation.
func withoutNoise(dst, value []byte, scale int) ([]byte, bool) {
	_, fraction, _ := bytes.Cut(value, []byte{'.'})
	if len(fraction) <= scale || bytes.IndexByte(value, 'e') >= 0 {
		return dst, false
	}
	v, _ := text.ParseFloat(value, 64)
	var buffer [32]byte
	v, _ = text.ParseFloat(strconv.AppendFloat(buffer[:0], v, 'e', excelDigits-1, 64), 64)
	clean := strconv.AppendFloat(dst, v, 'f', -1, 64)
	return clean, digits(clean[len(dst):]) <= excelDigits-2
}
