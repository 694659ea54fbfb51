package xlsx

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/xuri/excelize/v2"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
)

const (
	// excelDigits is how many digits of a number Excel keeps.
	excelDigits = 15
	// Excel takes numbers between these sizes, and zero.
	smallestNumber, largestNumber = 2.2251e-308, 9.99999999999999e307
	// textFormat keeps a cell text even when a person edits it.
	textFormat = 49
)

// An encoder writes values as the XML of cells.
type encoder struct {
	columns     []columnStyle
	text, name  string // what follows the reference of a cell of text, and of the header
	zeroIsNull  bool
	scratch     []byte
	variantBase frame.Column
}

type columnStyle struct {
	letters string
	value   string // what follows the reference of a cell that is not text
}

// prepare adds the fields' styles to the workbook.
func (e *encoder) prepare(book *excelize.File, fields []frame.Field, options format.WriteOptions) (err error) {
	attributes := func(style excelize.Style, rest string) string {
		id, failure := book.NewStyle(&style)
		err = errors.Join(err, failure)
		return fmt.Sprintf(`" s="%d"%s`, id, rest)
	}
	const inline = ` t="inlineStr"><is><t xml:space="preserve">`
	e.text = attributes(excelize.Style{NumFmt: textFormat}, inline)
	e.name = attributes(excelize.Style{NumFmt: textFormat, Font: &excelize.Font{Bold: true, Family: "Calibri", Size: 11}}, inline)
	e.zeroIsNull = options.ZeroDates == format.ZeroDatesNull
	for i, field := range fields {
		column := columnStyle{letters: letters(i), value: `"><v>`}
		if code := numberFormat(field.Type); code != "" {
			column.value = attributes(excelize.Style{CustomNumFmt: &code}, "><v>")
		} else if field.Kind == frame.Bool {
			column.value = `" t="b"><v>`
		}
		e.columns = append(e.columns, column)
	}
	return err
}

// numberFormat returns the format that shows all of a value, or nothing for Excel's own.
func numberFormat(t frame.Type) string {
	places := func(most int) string {
		return strings.TrimSuffix("."+strings.Repeat("0", min(t.Scale, most)), ".")
	}
	switch {
	case t.Kind.IsInteger():
		return "0"
	case t.Kind.IsDecimal():
		return "0" + places(30)
	case t.Kind == frame.Date:
		return `yyyy\-mm\-dd`
	case t.Kind == frame.DateTime:
		return `yyyy\-mm\-dd\ hh:mm:ss` + places(3)
	case t.Kind == frame.Time:
		return "hh:mm:ss" + places(3)
	case t.Kind == frame.Duration:
		return "[h]:mm:ss" + places(3)
	}
	return ""
}

func (e *encoder) appendName(dst []byte, name string, column int) ([]byte, error) {
	if !utf8.ValidString(name) {
		return dst, fmt.Errorf("%q is not UTF-8; give it another with AS", name)
	}
	return appendText(e.startCell(dst, column, []byte{'1'}), e.name, []byte(name))
}

func (e *encoder) startCell(dst []byte, column int, number []byte) []byte {
	return append(append(append(dst, `<c r="`...), e.columns[column].letters...), number...)
}

// appendCell appends row i of c as the cell of a column in the sheet's row of that number.
func (e *encoder) appendCell(dst []byte, c *frame.Column, i, column int, number []byte) ([]byte, error) {
	if c.IsNull(i) || e.zeroIsNull && convert.IsZeroDate(c, i) {
		return dst, nil
	}
	dst = e.startCell(dst, column, number)
	if c.Kind == frame.String && !convert.IsNumeric(c.Type) {
		return appendText(dst, e.text, c.Bytes(i))
	}
	var isValue bool
	if e.scratch, isValue = e.spell(e.scratch[:0], c, i); !isValue {
		return appendText(dst, e.text, e.scratch)
	}
	return append(append(append(dst, e.columns[column].value...), e.scratch...), "</v></c>"...), nil
}

// spell returns a value as the number that Excel holds exactly, or else as text.
func (e *encoder) spell(dst []byte, c *frame.Column, i int) (_ []byte, isValue bool) {
	if serial, ok := serialOf(c, i); ok {
		return strconv.AppendFloat(dst, serial, 'f', -1, 64), true
	}
	switch c.Kind {
	case frame.Bytes:
		value := c.Bytes(i)
		return exact.AppendHex(dst, value[:min(len(value), excelize.TotalCellChars)]), false // enough to be refused
	case frame.Variant:
		return exact.AppendVariant(dst, c, i, &e.variantBase), false
	}
	dst = c.AppendText(dst, i)
	switch {
	case c.Kind == frame.Float32:
		return dst, isExcelFloat(float64(frame.Values[float32](c)[i]))
	case c.Kind == frame.Float64:
		return dst, isExcelFloat(frame.Values[float64](c)[i])
	case c.Kind.IsNumber(), convert.IsNumeric(c.Type):
		const withinAFloat = 300 // characters, as a numeric may be NaN or have thousands
		return dst, len(dst) > 0 && len(dst) < withinAFloat && len(bytes.Trim(dst, "-.0123456789")) == 0 && digits(dst) <= excelDigits
	}
	return dst, c.Kind == frame.Bool
}

func isExcelFloat(v float64) bool {
	return math.Float64bits(v) == 0 || math.Abs(v) >= smallestNumber && math.Abs(v) <= largestNumber
}

// digits counts a plain decimal's digits, without the zeros that lead it or end its fraction.
func digits(decimal []byte) int {
	if bytes.IndexByte(decimal, '.') >= 0 {
		decimal = bytes.TrimRight(decimal, "0")
	}
	decimal = bytes.TrimLeft(decimal, "-0.")
	return len(decimal) - bytes.Count(decimal, []byte{'.'})
}

var errLongCell = errors.New("the text is longer than the 32,767 characters that a cell holds; leave the column out, or write another format")

// appendText completes a cell of text.
func appendText(dst []byte, attributes string, value []byte) ([]byte, error) {
	if len(value) > excelize.TotalCellChars && utf16Length(value) > excelize.TotalCellChars {
		return dst, errLongCell
	}
	return append(appendEscaped(append(dst, attributes...), value), "</t></is></c>"...), nil
}

func utf16Length(s []byte) int {
	n := 0
	for _, b := range s {
		if utf8.RuneStart(b) {
			n++
		}
		if b >= 0xF0 {
			n++
		}
	}
	return n
}
