package csv

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/internal/cells"
	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/format/internal/rowtext"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/text"
)

const (
	// delimiters are the ones that a reader finds by itself.
	delimiters    = ",;\t|"
	byteOrderMark = "\uFEFF"
	// endOfData, as a line of its own, ends a file for PostgreSQL.
	endOfData = `\.`
)

// NewWriter returns a writer of CSV. It uses the options Delimiter, Null,
// NoHeader, Spreadsheet, Quote, Escape and ZeroDates.
func NewWriter(w io.Writer, options format.WriteOptions) (format.Writer, error) {
	options.Delimiter = cmp.Or(options.Delimiter, ',')
	if err := cmp.Or(
		checkSyntax(options.Delimiter, options.Quote),
		cells.CheckChoice("escape", options.Escape, format.Backslash),
		checkNull(options),
		cells.CheckChoice("zero-dates", options.ZeroDates, format.ZeroDatesNull),
	); err != nil {
		return nil, err
	}
	if options.Spreadsheet && (options.Quote == format.NoQuote || options.Escape != "") {
		return nil, &format.Error{Err: errors.New("a file for a spreadsheet has quotes, and no escapes")}
	}
	return exact.NewWriter(&sink{to: w, options: options}), nil
}

func checkSyntax(delimiter byte, quote string) error {
	return cmp.Or(
		checkDelimiter(delimiter),
		cells.CheckChoice("quote", quote, format.DoubleQuote, format.NoQuote),
	)
}

// hasQuotes reports whether a quote can open a field. MySQL writes none between tabs, and PostgreSQL none beside escapes.
func hasQuotes(delimiter byte, quote, escape string) bool {
	return quote == format.DoubleQuote || quote == "" && (escape == "" || delimiter != '\t' && escape != format.PostgreSQLEscapes)
}

func checkDelimiter(d byte) error {
	if d < 0x80 && d != '\n' && d != '\r' && (d < ' ' || strings.IndexByte(",;|^~!#$%&*/@", d) >= 0) {
		return nil
	}
	return &format.Error{
		Err:      fmt.Errorf("%q cannot separate fields, as values are written with it", d),
		Remedies: []string{"delimiter ';'"},
	}
}

// checkNull refuses a marker that a value which is never quoted could equal.
func checkNull(options format.WriteOptions) error {
	null, delimiter := options.Null, options.Delimiter
	// Text that equals the marker is told from it by a backslash, which must mean nothing.
	escapable := options.Escape == "" || null == "" || null == `\N` || !strings.Contains(null, `\`) && strings.Trim(null, meaningful) != ""
	_, isFloat := text.ParseFloat([]byte(null), 64)
	_, isUUID := text.ParseUUID([]byte(null))
	if strings.IndexAny(strings.TrimPrefix(null, "-"), "0123456789") != 0 && !isFloat && !isUUID && escapable &&
		null != endOfData && !strings.HasPrefix(null, `\x`) &&
		!strings.ContainsAny(null, "\"\r\n"+string(rune(delimiter))) {
		return nil
	}
	return &format.Error{
		Err:      fmt.Errorf("%q cannot stand for NULL, as it could not be told from a value", null),
		Remedies: []string{"null NULL"},
	}
}

type sink struct {
	rows     *rowtext.Writer
	to       io.Writer
	options  format.WriteOptions
	specials string // the bytes that need quotes or a backslash
	special  [256]bool
	single   bool // a value is a whole line
	scratch  []byte
	base     frame.Column
}

func (s *sink) Start(fields []frame.Field) error {
	o := &s.options
	s.single = len(fields) == 1
	s.specials = "\r\n" + string(rune(o.Delimiter))
	if hasQuotes(o.Delimiter, o.Quote, o.Escape) {
		s.specials += `"`
	}
	if (s.single || o.Spreadsheet) && o.Quote != format.NoQuote && (o.Escape == "" || o.Delimiter != '\t') {
		s.specials += delimiters // nothing tells the reader which one this file uses
	}
	style := rowtext.Style{Null: o.Null, Plain: s.plain, Escape: s.escape, MarkNullRows: o.Null == "", ZeroIsNull: o.ZeroDates != "", ByteaLead: `\x`}
	appendName := s.appendName
	switch {
	case o.Escape == format.Backslash:
		s.specials += "\\\x00"
		style.Null, style.Escape, style.MarkNullRows = cmp.Or(o.Null, `\N`), s.appendEscaped, false
		style.EscapeBytes = s.appendRaw
		style.RawBytes, style.BareEmpty, style.ByteaLead = true, true, escapedHex
		appendName = s.appendEscapedName
	case o.Quote == format.NoQuote:
		style.Plain, style.Escape = func([]byte) bool { return true }, func(dst, value []byte) []byte { return append(dst, value...) }
		style.BareEmpty, style.MarkNullRows = true, false
		appendName = func(dst []byte, name string) []byte { return append(dst, name...) }
	}
	for _, b := range []byte(s.specials) {
		s.special[b] = true
	}
	slots := make([]rowtext.Slot, len(fields))
	for i := range slots {
		slots[i].Separator = s.options.Delimiter
	}
	slots[len(slots)-1].Separator = '\n'

	var head []byte
	if s.options.Spreadsheet {
		head = append(head, byteOrderMark...)
	}
	if !s.options.NoHeader {
		for i, field := range fields {
			if s.isBare() && strings.ContainsAny(field.Name, s.specials) {
				return s.refuseBare(&format.Error{Column: field.Name}, []byte(field.Name))
			}
			head = append(appendName(head, field.Name), slots[i].Separator)
		}
	}
	s.rows = rowtext.New(s.to, head, style, fields, slots)
	return rowtext.CheckNames(fields)
}

func (s *sink) Write(f *frame.Frame) error {
	for i := 0; s.isBare() && i < f.Width(); i++ {
		if err := s.checkBare(f.Column(i)); err != nil {
			return err
		}
	}
	return s.rows.Write(f)
}

func (s *sink) Finish() error { return s.rows.Flush() }

// isBare reports whether the file has neither quotes nor escapes.
func (s *sink) isBare() bool { return s.options.Quote == format.NoQuote && s.options.Escape == "" }

// checkBare refuses the text that only quotes or escapes could keep.
func (s *sink) checkBare(c *frame.Column) error {
	if c.Kind != frame.String && c.Kind != frame.Variant {
		return nil
	}
	for i := range c.Len() {
		if c.IsNull(i) {
			continue
		}
		var value []byte
		if c.Kind == frame.String {
			value = c.Bytes(i)
		} else {
			s.scratch = exact.AppendVariant(s.scratch[:0], c, i, &s.base)
			value = s.scratch
		}
		if string(value) == s.options.Null || s.hasSpecial(value) || s.couldBeMark(value) || s.couldBeEnd(value) {
			return s.refuseBare(&format.Error{Row: int64(i) + 1, Column: c.Name}, value)
		}
	}
	return nil
}

func (s *sink) refuseBare(e *format.Error, value []byte) error {
	e.Err, e.Remedies = fmt.Errorf("without quotes, %s would not read back as itself", exact.Show(value)), []string{"escape backslash"}
	if string(value) == s.options.Null {
		e.Remedies = append(e.Remedies, "null with another marker")
	}
	return e
}

func (s *sink) hasSpecial(value []byte) bool {
	for _, b := range value {
		if s.special[b] {
			return true
		}
	}
	return false
}

// couldBeMark reports whether a value, if it came first in the file, would be taken for a byte-order mark.
func (s *sink) couldBeMark(value []byte) bool {
	return s.options.NoHeader && len(value) > 1 && (value[0] >= 0xFE || bytes.HasPrefix(value, []byte(byteOrderMark)))
}

func (s *sink) couldBeEnd(value []byte) bool { return s.single && string(value) == endOfData }

// appendName also quotes what a reader would take for a hint about the file.
func (s *sink) appendName(dst []byte, name string) []byte {
	if strings.ContainsAny(name, delimiters+byteOrderMark) || strings.TrimSpace(name) != name || strings.HasPrefix(name, "sep=") {
		return s.quote(dst, []byte(name))
	}
	return s.escape(dst, []byte(name))
}

func (s *sink) plain(data []byte) bool {
	for _, b := range []byte(s.specials) {
		if bytes.IndexByte(data, b) >= 0 {
			return false
		}
	}
	if s.single && bytes.Contains(data, []byte(endOfData)) {
		return false
	}
	if s.options.NoHeader && (bytes.Contains(data, []byte(byteOrderMark)) || s.options.Escape != "") {
		return false
	}
	return !s.options.Spreadsheet && (s.options.Null == "" || !bytes.Contains(data, []byte(s.options.Null)))
}

func (s *sink) escape(dst, value []byte) []byte {
	if len(value) == 0 || string(value) == s.options.Null || s.options.Spreadsheet && isFormula(value) || s.hasSpecial(value) || s.couldBeMark(value) || s.couldBeEnd(value) {
		return s.quote(dst, value)
	}
	return append(dst, value...)
}

func (s *sink) quote(dst, value []byte) []byte {
	dst = append(dst, '"')
	if s.options.Spreadsheet && isFormula(value) {
		dst = append(dst, '\'')
	}
	for {
		i := bytes.IndexByte(value, '"')
		if i < 0 {
			return append(append(dst, value...), '"')
		}
		dst, value = append(append(dst, value[:i+1]...), '"'), value[i+1:]
	}
}

// isFormula reports whether a spreadsheet might run the text.
func isFormula(value []byte) bool {
	return bytes.IndexAny(bytes.TrimLeft(value, " "), "=+-@\t\r\n＝＋－＠") == 0
}
