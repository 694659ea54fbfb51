// Package csv reads and writes comma-separated values, and with another
// delimiter, tab-separated ones.
//
// The writer follows RFC 4180, with a header and LF line ends. NULL is an empty
// field and the empty string is "", so no text is mistaken for NULL. Bytes are
// written in hexadecimal after 0x.
//
// The reader also takes files as spreadsheets and people save them: with a
// byte-order mark, any line ends, semicolons, tabs or bars, a title above the
// header, blank rows, and other spellings of numbers and dates. Where a file
// could mean two things it returns a [*format.Error] that names the option
// which settles it.
package csv

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/format/internal/rowtext"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/text"
)

const (
	// delimiters are the ones that a reader finds by itself.
	delimiters    = ",;\t|"
	byteOrderMark = "\uFEFF"
)

// NewWriter returns a writer of CSV. It uses the options Delimiter, Null,
// NoHeader and Spreadsheet.
func NewWriter(w io.Writer, options format.WriteOptions) (format.Writer, error) {
	if options.Delimiter == 0 {
		options.Delimiter = ','
	}
	if err := checkDelimiter(options.Delimiter); err != nil {
		return nil, err
	}
	if err := checkNull(options.Null, options.Delimiter); err != nil {
		return nil, err
	}
	return exact.NewWriter(&sink{to: w, options: options}), nil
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
func checkNull(null string, delimiter byte) error {
	_, isFloat := text.ParseFloat([]byte(null), 64)
	_, isUUID := text.ParseUUID([]byte(null))
	if strings.IndexAny(strings.TrimPrefix(null, "-"), "0123456789") != 0 && !isFloat && !isUUID &&
		!strings.ContainsAny(null, "\"\r\n"+string(rune(delimiter))) {
		return nil
	}
	return &format.Error{
		Err:      fmt.Errorf("%q cannot stand for NULL, as it could not be told from a value", null),
		Remedies: []string{"null NULL"},
	}
}

type sink struct {
	*rowtext.Writer
	to       io.Writer
	options  format.WriteOptions
	specials string // the bytes that need quotes
	special  [256]bool
}

func (s *sink) Start(fields []frame.Field) error {
	s.specials = "\"\r\n" + string(rune(s.options.Delimiter))
	if len(fields) == 1 || s.options.Spreadsheet {
		s.specials += delimiters // nothing tells the reader which one this file uses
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
			head = append(s.appendName(head, field.Name), slots[i].Separator)
		}
	}
	style := rowtext.Style{Null: s.options.Null, Plain: s.plain, Escape: s.escape, MarkNullRows: s.options.Null == ""}
	s.Writer = rowtext.New(s.to, head, style, fields, slots)
	return nil
}

func (s *sink) Finish() error { return s.Flush() }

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
	return !s.options.Spreadsheet && (s.options.Null == "" || !bytes.Contains(data, []byte(s.options.Null)))
}

func (s *sink) escape(dst, value []byte) []byte {
	if len(value) == 0 || string(value) == s.options.Null || s.options.Spreadsheet && isFormula(value) {
		return s.quote(dst, value)
	}
	for _, b := range value {
		if s.special[b] {
			return s.quote(dst, value)
		}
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
