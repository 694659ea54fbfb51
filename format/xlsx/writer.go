package xlsx

import (
	"archive/zip"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/klauspost/compress/flate"
	"github.com/xuri/excelize/v2"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/frame"
)

const (
	// application marks a workbook as ours, until another program saves it.
	application  = "millrace"
	defaultSheet = "Sheet1"
	sheetPart    = "xl/worksheets/sheet1.xml"
	// maxSheetBytes keeps clear of ZIP64, which Excel refuses as archive/zip streams it.
	maxSheetBytes = math.MaxUint32 - 1
	flushSize     = 64 << 10
)

// NewWriter returns a writer of a workbook with one sheet. It uses the options
// Sheet, NoHeader and ZeroDates.
func NewWriter(w io.Writer, options format.WriteOptions) (format.Writer, error) {
	book := excelize.NewFile()
	options.Sheet = cmp.Or(options.Sheet, defaultSheet)
	if !isSheetName(options.Sheet) || book.SetSheetName(defaultSheet, options.Sheet) != nil {
		return nil, &format.Error{
			Err:      fmt.Errorf(`%q cannot name a sheet: Excel allows 31 characters, none of : \ / ? * [ ], no apostrophe at an end, and not "History"`, options.Sheet),
			Remedies: []string{"sheet with another name"},
		}
	}
	return exact.NewWriter(&sink{to: w, book: book, options: options}), nil
}

// isSheetName makes the checks that excelize does not.
func isSheetName(name string) bool {
	return !strings.EqualFold(name, "History") && !strings.ContainsFunc(name, func(r rune) bool {
		return unicode.IsControl(r) || r >= unicode.ReplacementChar && r <= 0xFFFF
	}) && !strings.Contains(string(appendEscaped(nil, []byte(name))), escapedUnderscore)
}

type sink struct {
	to      io.Writer
	book    *excelize.File
	options format.WriteOptions
	fields  []frame.Field
	encoder encoder

	archive *zip.Writer
	sheet   io.Writer // nil until the first rows, which set the columns' widths
	tail    []byte    // the sheet's XML after its rows
	buffer  []byte
	written int64
	rows    int
	number  []byte // the last row's
}

func (s *sink) Start(fields []frame.Field) error {
	if len(fields) > excelize.MaxColumns {
		return &format.Error{Err: fmt.Errorf("there are %d columns, and a sheet holds 16,384; select fewer, or write another format", len(fields))}
	}
	s.fields = fields
	return s.encoder.prepare(s.book, fields, s.options)
}

func (s *sink) Write(f *frame.Frame) error {
	if err := s.begin(f); err != nil {
		return err
	}
	if room := excelize.TotalRows - s.rows; f.Len() > room {
		return &format.Error{Row: int64(room) + 1, Err: errors.New("a sheet holds 1,048,576 rows, counting the header; select fewer, or write another format")}
	}
	for row := range f.Len() {
		s.startRow()
		for i := range f.Width() {
			var err error
			if s.buffer, err = s.encoder.appendCell(s.buffer, f.Column(i), row, i, s.number); err != nil {
				return exact.Refuse(f.Column(i), row, err)
			}
			if err := s.flush(flushSize); err != nil {
				return err
			}
		}
		s.buffer = append(s.buffer, "</row>"...)
	}
	return nil
}

func (s *sink) Finish() error {
	if err := s.begin(frame.New(s.fields...)); err != nil {
		return err
	}
	s.buffer = append(s.buffer, s.tail...)
	if err := s.flush(0); err != nil {
		return err
	}
	return s.archive.Close()
}

func (s *sink) startRow() {
	s.rows++
	s.number = strconv.AppendInt(s.number[:0], int64(s.rows), 10)
	s.buffer = append(append(append(s.buffer, `<row r="`...), s.number...), `">`...)
}

func (s *sink) flush(atLeast int) error {
	if len(s.buffer) < atLeast {
		return nil
	}
	if s.written += int64(len(s.buffer)); s.written > maxSheetBytes {
		return &format.Error{Err: errors.New("the sheet is larger than 4 GiB before compression; select fewer rows or columns, or write another format")}
	}
	_, err := s.sheet.Write(s.buffer)
	s.buffer = s.buffer[:0]
	return err
}

// begin writes all that comes before the first row of values, once.
func (s *sink) begin(first *frame.Frame) error {
	if s.sheet != nil {
		return nil
	}
	if err := s.layOut(first); err != nil {
		return err
	}
	if err := s.copyWorkbook(); err != nil || s.options.NoHeader {
		return err
	}
	s.startRow()
	for i, field := range s.fields {
		var err error
		if s.buffer, err = s.encoder.appendName(s.buffer, field.Name, i); err != nil {
			return &format.Error{Err: fmt.Errorf("the name of column %d: %w", i+1, err)}
		}
	}
	s.buffer = append(s.buffer, "</row>"...)
	return nil
}

func (s *sink) layOut(first *frame.Frame) error {
	book, sheet := s.book, s.options.Sheet
	err := errors.Join(
		book.SetAppProps(&excelize.AppProperties{Application: application}),
		book.SetDocProps(&excelize.DocProperties{Creator: application}),
		book.SetSheetDimension(sheet, ""), // it precedes the rows, and readers trust it
	)
	if !s.options.NoHeader {
		err = errors.Join(err, book.SetPanes(sheet, &excelize.Panes{Freeze: true, YSplit: 1, TopLeftCell: "A2", ActivePane: "bottomLeft"}))
	}
	// excelize copies every width for each that it sets, so a very wide sheet gets one for the rest.
	const fitted = 256
	for i, column := range s.encoder.columns[:min(first.Width(), fitted)] {
		err = errors.Join(err, book.SetColWidth(sheet, column.letters, column.letters, width(first.Column(i))))
	}
	if first.Width() > fitted {
		err = errors.Join(err, book.SetSheetProps(sheet, &excelize.SheetPropsOptions{DefaultColWidth: new(24.0)}))
	}
	return err
}

// width returns the characters that a column should show. Excel shows ### for a number that does not fit.
func width(c *frame.Column) float64 {
	longest := max(len(c.Name), 10+c.Scale)
	if c.Kind.HasTicks() {
		longest = max(longest, len("2006-01-02 15:04:05.000"))
	}
	var value []byte
	for i := range min(c.Len(), 200) {
		value = c.AppendText(value[:0], i)
		longest = max(longest, len(value))
	}
	return float64(min(longest+2, 60))
}

// copyWorkbook writes the workbook, which has no cells, up to the place of its sheet's rows.
func (s *sink) copyWorkbook() error {
	saved, err := s.book.WriteToBuffer()
	if err != nil {
		return err
	}
	parts, err := zip.NewReader(bytes.NewReader(saved.Bytes()), int64(saved.Len()))
	if err != nil {
		return err
	}
	s.archive = zip.NewWriter(s.to)
	s.archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.DefaultCompression) })
	var sheet []byte
	for _, part := range parts.File {
		if part.Name == sheetPart {
			sheet, err = readAll(part)
		} else {
			err = s.archive.Copy(part)
		}
		if err != nil {
			return err
		}
	}
	rows := bytes.Index(sheet, []byte("</sheetData>"))
	if rows < 0 {
		return errors.New("excelize made a sheet with no place for rows")
	}
	s.buffer, s.tail = append(s.buffer, sheet[:rows]...), sheet[rows:]
	s.sheet, err = s.archive.Create(sheetPart)
	return err
}
