package xlsx

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/text"
)

// A cell is a stored value, spelled as in a text file.
type cell struct {
	column     int // from 0
	start, end int // in its row's text
	// kind is String, Bool, Date, DateTime, Time or Duration; for a number, Decimal64
	// if its digits are as a person or a program gave them, and Float64 if they are a double's.
	kind    frame.Kind
	flaw    flaw
	formula bool
	sum     bool // its formula adds up cells above it
}

type flaw uint8

const (
	errorValue   flaw = iota + 1 // such as #N/A
	uncalculated                 // a formula without a result
	roundedTime                  // it had fractions of a millisecond
	noSuchDate                   // a number that its format cannot show as a date
)

// A row is the cells of a row that have a value, from left to right.
type row struct {
	number int // from 1
	cells  []cell
	text   []byte
}

func (r *row) value(c cell) []byte { return r.text[c.start:c.end] }

func (r *row) isEmpty(c cell) bool {
	return c.flaw == 0 && len(bytes.TrimSpace(r.value(c))) == 0
}

func (r *row) isBlank() bool {
	return !slices.ContainsFunc(r.cells, func(c cell) bool { return !r.isEmpty(c) })
}

func letters(column int) string {
	name, _ := excelize.ColumnNumberToName(column + 1) // every column has been checked
	return name
}

func cellName(column, row int) string { return letters(column) + strconv.Itoa(row) }

// A scanner streams the rows of a sheet.
type scanner struct {
	*tokens
	book            *workbook
	part            io.Closer
	last            int // the last row's number
	done            bool
	stored, formula []byte
}

func (w *workbook) scan(of *sheet) (*scanner, error) {
	part, err := w.open(of)
	if err != nil {
		return nil, err
	}
	s := &scanner{tokens: w.tokens(part), book: w, part: part}
	for {
		start, err := s.nextElement()
		if s.done = err == io.EOF; s.done || start.Name.Local == "sheetData" {
			return s, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

func (s *scanner) close() { _ = s.part.Close() } // nothing was written

// next reads a row, and reports false after the last.
func (s *scanner) next(r *row) (bool, error) {
	for !s.done {
		start, opened, err := s.child()
		switch {
		case err != nil:
			return false, err
		case !opened:
			s.done = true
		case start.Name.Local == "row":
			err = s.readRow(r, attribute(start, "r"))
			return err == nil, err
		default:
			return false, damaged(fmt.Errorf("it has the element %q among its rows", start.Name.Local))
		}
	}
	return false, nil
}

func (s *scanner) readRow(r *row, number string) (err error) {
	*r = row{number: s.last + 1, cells: r.cells[:0], text: r.text[:0]}
	if number != "" {
		r.number, err = strconv.Atoi(number)
	}
	if err != nil || r.number <= s.last || r.number > excelize.TotalRows {
		return damaged(fmt.Errorf("row %d is followed by row %.20q", s.last, number))
	}
	s.last = r.number
	for column := -1; ; {
		start, opened, err := s.child()
		if !opened {
			return err
		}
		if start.Name.Local != "c" {
			err = s.skip()
		} else if column, err = columnOf(attribute(start, "r"), column, r.number); err == nil {
			err = s.readCell(r, start, column)
		}
		if err == errHalfCharacter {
			err = &format.Error{Line: int64(r.number), Err: fmt.Errorf("cell %s: %w", cellName(column, r.number), err)}
		}
		if err != nil {
			return err
		}
	}
}

// columnOf returns the column of a cell, which need not name it.
func columnOf(reference string, last, row int) (int, error) {
	column, named := last+1, row
	var err error
	if reference != "" {
		name := strings.TrimRight(reference, "0123456789")
		if column, err = excelize.ColumnNameToNumber(name); err == nil && name != reference {
			named, err = strconv.Atoi(reference[len(name):])
		}
		column--
	}
	if err != nil || named != row || column <= last || column >= excelize.MaxColumns {
		return 0, damaged(fmt.Errorf("the cell %.20q is out of place in row %d", reference, row))
	}
	return column, nil
}

func (s *scanner) readCell(r *row, start xml.StartElement, column int) error {
	c := cell{column: column, start: len(r.text), kind: frame.String}
	var hasValue, inline bool
	s.stored = s.stored[:0]
	for {
		child, opened, err := s.child()
		switch {
		case !opened:
		case child.Name.Local == "v":
			s.stored, err = s.appendText(s.stored[:0])
			hasValue = true
		case child.Name.Local == "is":
			r.text, err = s.appendString(r.text[:c.start])
			inline = true
		case child.Name.Local == "f":
			s.formula, err = s.appendText(s.formula[:0])
			c.formula, c.sum = true, sumsAbove(s.formula, column, r.number)
		default:
			err = s.skip()
		}
		if err != nil {
			return err
		}
		if !opened {
			break
		}
	}
	cellType := attribute(start, "t")
	switch isText := cellType == "str" || cellType == "inlineStr"; {
	case inline:
	case isText && hasValue:
		plain, err := unescape(s.stored)
		if err != nil {
			return err
		}
		r.text = append(r.text, plain...)
	case len(bytes.TrimSpace(s.stored)) > 0:
		if !s.appendValue(r, &c, cellType, attribute(start, "s")) {
			return damaged(fmt.Errorf("cell %s holds %s, which is no value of its type", cellName(column, r.number), exact.Show(s.stored)))
		}
	case c.formula:
		c.flaw = uncalculated
	default:
		return nil
	}
	if c.end = len(r.text); c.end > s.book.maxRow() {
		return s.book.tooLarge("one row")
	}
	r.cells = append(r.cells, c)
	return nil
}

// appendValue adds the stored value to the row's text, and reports whether it is valid.
func (s *scanner) appendValue(r *row, c *cell, cellType, style string) bool {
	stored, m := bytes.TrimSpace(s.stored), plainNumber
	if style != "" {
		if i, err := strconv.Atoi(style); err == nil && i >= 0 && i < len(s.book.meanings) {
			m = s.book.meanings[i]
		}
	} else if len(s.book.meanings) > 0 {
		m = s.book.meanings[0]
	}
	switch cellType {
	case "", "n":
		return s.appendNumber(r, c, stored, m)
	case "s":
		i, ok := text.ParseUint(stored)
		if !ok || i >= uint64(len(s.book.strings)) {
			return false
		}
		r.text = append(r.text, s.book.strings[i]...)
	case "b":
		value, err := strconv.ParseBool(string(stored))
		if c.kind = frame.Bool; value {
			r.text = append(r.text, "TRUE"...)
		} else {
			r.text = append(r.text, "FALSE"...)
		}
		return err == nil
	case "d":
		if r.text, c.kind = appendISO(r.text, string(stored), m); c.kind == 0 {
			r.text, c.kind = append(r.text, stored...), frame.String
		}
	case "e":
		r.text, c.flaw = append(r.text, stored...), errorValue
	default:
		return false
	}
	return true
}

func (s *scanner) appendNumber(r *row, c *cell, stored []byte, m meaning) bool {
	v, ok := text.ParseFloat(stored, 64)
	if !ok || math.IsNaN(v) || math.IsInf(v, 0) {
		return false
	}
	if m != plainNumber {
		millis, rounded := millisOf(max(-1e7, min(v, 1e7))) // no date is that far
		if r.text, c.kind = appendMoment(r.text, millis, m, s.book.from1904); c.kind != 0 {
			if rounded {
				c.flaw = roundedTime
			}
			return true
		}
		c.flaw = noSuchDate
	}
	c.kind = frame.Decimal64
	switch size := math.Abs(v); {
	case isWhole(stored) && len(stored) <= 38: // other programs store more digits than a double has
		r.text = append(r.text, stored...)
	case v == 0:
		r.text = append(r.text, '0')
	case size >= 1e21 || size < 1e-15:
		r.text, c.kind = strconv.AppendFloat(r.text, v, 'e', -1, 64), frame.Float64
	default: // Excel stores 1.1 as 1.1000000000000001
		if r.text = strconv.AppendFloat(r.text, v, 'f', -1, 64); digits(r.text[c.start:]) > excelDigits {
			c.kind = frame.Float64
		}
	}
	return true
}

func isWhole(s []byte) bool {
	s = bytes.TrimPrefix(s, []byte{'-'})
	return len(s) > 0 && s[0] != '0' && !bytes.ContainsFunc(s, func(r rune) bool { return r < '0' || r > '9' })
}
