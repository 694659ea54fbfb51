package cells

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/format/internal/rowtext"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/calendar"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/text"
)

// A parser reads one column. Its style's order and mark, where the options
// leave them open, are settled by the first values that can be read only one way.
type parser struct {
	style
	index    int
	inferred bool
	notNull  bool
	exact    exact.Parser
	scratch  []byte

	grouped   bool   // the column's digits may stand in groups, though its type is inferred
	doubt     []byte // a value that stays text for want of a decimal mark
	currency  rune   // of the amounts so far
	formatted bool   // a date has matched one of the formats
	ordered   bool   // a date has been read by the order
	documents Form   // Quoted if the JSON documents so far were strings, and Nested if not
}

// parse appends the column's cells. On an error c ends before the cell.
func (p *parser) parse(c *frame.Column, b *Batch) *format.Error {
	column := b.column(p.index)
	if c.Kind == frame.String && !convert.IsNumeric(c.Type) {
		if p.JSON && c.IsJSON() {
			return p.appendDocuments(c, b.Data, column)
		}
		if p.JSON && convert.IsArray(c.Type) {
			if at := slices.IndexFunc(column, func(cell Cell) bool { return cell.Form == Nested && b.Data[cell.Start] == '{' }); at >= 0 {
				p.strings(c, b.Data, column[:at])
				return &format.Error{Err: errors.New("the value is an object, and the column takes an array")}
			}
		}
		p.strings(c, b.Data, column)
		return nil
	}
	if p.zeroIsNull && c.Kind.IsTemporal() {
		for i, cell := range column {
			if isZeroDate(b.Data[cell.Start:cell.End]) {
				column[i] = Cell{}
			}
		}
	}
	if !p.needsCare(c, column) && p.strict(c, b.Data, column) {
		return nil
	}
	c.Truncate(0)
	p.settle(c.Type, b)
	for _, cell := range column {
		if err := p.lenient(c, b.Data[cell.Start:cell.End], cell.Form); err != nil {
			return p.explain(err, b.Data[cell.Start:cell.End])
		}
	}
	return nil
}

// needsCare reports whether the fast path could misread a cell.
func (p *parser) needsCare(c *frame.Column, column []Cell) bool {
	if p.formats != nil && c.Kind.IsTemporal() || p.RawBytes && rowtext.IsBits(c.Type) {
		return true
	}
	textIsWrong := p.inferred && !c.Kind.IsTemporal()
	return p.typed() && slices.ContainsFunc(column, func(cell Cell) bool {
		return cell.Form == Quoted && (textIsWrong || cell.Start == cell.End)
	})
}

func (p *parser) isNullText(empty bool, form Form) bool {
	return form == Null || empty && form == Bare && !p.notNull && !p.emptyIsText
}

func (p *parser) strings(c *frame.Column, text []byte, column []Cell) {
	size := 0
	for i, cell := range column {
		if size += int(cell.End - cell.Start); cell.Start == cell.End && p.isNullText(true, cell.Form) {
			c.SetNull(i)
		}
	}
	offsets, data := c.Buffers()
	first, at := len(offsets), len(data)
	offsets, data = slices.Grow(offsets, len(column))[:first+len(column)], slices.Grow(data, size+shortText)[:at+size]
	for i := 0; i < len(column); i++ {
		if i, at = copyShort(data, at, offsets[first:], text, column, i); i < len(column) {
			at += copy(data[at:], text[column[i].Start:column[i].End])
			offsets[first+i] = int32(at)
		}
	}
	c.SetBuffers(offsets, data)
}

// strict is the fast path, for the common kinds in the spelling that writers
// use. It reports whether every cell was so spelled.
func (p *parser) strict(c *frame.Column, data []byte, column []Cell) bool {
	switch c.Kind {
	case frame.Int8:
		return integers[int8](c, data, column, p.inferred)
	case frame.Int16:
		return integers[int16](c, data, column, p.inferred)
	case frame.Int32:
		return integers[int32](c, data, column, p.inferred)
	case frame.Int64:
		return integers[int64](c, data, column, p.inferred)
	case frame.Uint8:
		return integers[uint8](c, data, column, p.inferred)
	case frame.Uint16:
		return integers[uint16](c, data, column, p.inferred)
	case frame.Uint32:
		return integers[uint32](c, data, column, p.inferred)
	case frame.Uint64:
		return integers[uint64](c, data, column, p.inferred)
	case frame.Float64:
		return !p.inferred && !p.nanIsNull && p.hasPoints(data, column) &&
			each(c, data, column, func(s []byte) (float64, bool) { return text.ParseFloat(s, 64) })
	case frame.Decimal64:
		limit := int64(text.Pow10[min(c.Precision, 18)])
		return p.hasPoints(data, column) && eachAfter(c, data, column, func(values []int64, column []Cell) int {
			return shortDecimals(values, data, column, c.Scale, limit, p.inferred)
		}, func(s []byte) (int64, bool) {
			v, ok := text.ParseDecimal(s, c.Scale)
			return v, ok && v < limit && v > -limit && (!p.inferred || !padded(s))
		})
	case frame.Date:
		return eachAfter(c, data, column, func(values []int32, column []Cell) int { return tabledDates(values, data, column) }, text.ParseDate)
	case frame.DateTime:
		unit, perSecond := int64(text.Pow10[9-c.Scale]), c.TicksPerSecond()
		return each(c, data, column, func(s []byte) (int64, bool) {
			date, nanos, ok := text.ParseDateTime(s)
			ticks, fits := calendar.Join(date, nanos, perSecond)
			return ticks, ok && fits && nanos%unit == 0
		})
	}
	return false
}

// hasPoints reports whether the column's decimal mark is known to be a point.
func (p *parser) hasPoints(data []byte, column []Cell) bool {
	if p.mark == 0 {
		p.settleMark(data, column)
	}
	return p.mark == '.' || p.mark == 0 && !slices.ContainsFunc(column, func(cell Cell) bool {
		return bytes.IndexByte(data[cell.Start:cell.End], '.') >= 0
	})
}

func each[T frame.Element](c *frame.Column, data []byte, column []Cell, parse func([]byte) (T, bool)) bool {
	return eachAfter(c, data, column, nil, parse)
}

// eachAfter has parse read the cells at which a loop for the commonest spelling stops.
func eachAfter[T frame.Element](c *frame.Column, data []byte, column []Cell, run func([]T, []Cell) int, parse func([]byte) (T, bool)) bool {
	values := frame.Extend[T](c, len(column))
	for i := 0; i < len(column); i++ {
		var v T
		var ok bool
		if run != nil {
			if i += run(values[i:], column[i:]); i == len(column) {
				break
			}
		}
		if cell := column[i]; cell.Start == cell.End {
			c.SetNull(i)
		} else if v, ok = parse(data[cell.Start:cell.End]); !ok {
			return false
		}
		values[i] = v
	}
	return true
}

func integers[T integer](c *frame.Column, data []byte, column []Cell, inferred bool) bool {
	return eachAfter(c, data, column, func(values []T, column []Cell) int {
		return shortIntegers(values, data, column, inferred)
	}, func(s []byte) (T, bool) {
		v, ok := text.ParseInt(s)
		return T(v), ok && int64(T(v)) == v && (T(v) < 0) == (v < 0) && (!inferred || !padded(s))
	})
}

// padded reports whether a number starts with a plus or a zero that its value would lose.
func padded(s []byte) bool {
	if s[0] == '-' {
		s = s[1:]
	}
	return len(s) > 1 && (s[0] == '+' || s[0] == '0' && isDigit(s[1]))
}

// settle looks through a batch for what the options have left open.
func (p *parser) settle(t frame.Type, b *Batch) {
	column := b.column(p.index)
	switch {
	case (t.Kind.IsNumber() || convert.IsNumeric(t)) && p.mark == 0:
		p.settleMark(b.Data, column)
	case t.Kind.IsTemporal():
		for i := 0; i < len(column) && p.order == 0; i++ {
			p.order = orderOf(b.Data[column[i].Start:column[i].End])
		}
	}
}

// lenient appends one cell, in any spelling that has one meaning.
func (p *parser) lenient(c *frame.Column, s []byte, form Form) error {
	if c.Kind == frame.Bytes || c.Kind == frame.Variant {
		switch {
		case p.isNullText(len(s) == 0, form):
			c.AppendNull()
		case p.RawBytes && c.Kind == frame.Bytes:
			c.AppendBytes(s)
		case !p.typed() && rowtext.IsBytea(c.Type) && bytes.IndexByte(s, '\\') >= 0 && !bytes.HasPrefix(s, []byte(`\x`)):
			return fmt.Errorf("%s could be a bytea's escaped form; write the file with bytea_output at hex", exact.Show(s))
		default:
			return p.exact.Append(c, s)
		}
		return nil
	}
	if p.RawBytes && rowtext.IsBits(c.Type) && len(s) > 0 {
		return appendBits(c, s)
	}
	s = bytes.TrimSpace(s)
	switch {
	case len(s) == 0 && p.JSON && form == Quoted:
		return &format.Error{Err: fmt.Errorf("an empty string is neither null nor a value of the type %s", c.Type), Remedies: p.remedies("null ''")}
	case len(s) == 0 || IsMarker(s, p.markers): // quotes protect only text
		c.AppendNull()
		return nil
	case p.inferred && (c.Kind == frame.Bool && !isBool(s) || p.typed() && form == Quoted && !c.Kind.IsTemporal()):
		return notWhole(s, c)
	case convert.AppendExtended(c, s):
		return nil
	case c.Kind == frame.Bool:
		s = boolDigit(s)
	case convert.IsNumeric(c.Type) && isNoNumber(s):
	case c.Kind.IsNumber(), convert.IsNumeric(c.Type):
		return p.appendNumber(c, s, form)
	case c.Kind.IsTemporal():
		return p.appendMoment(c, s, form)
	case len(s) == 38 && s[0] == '{' && s[37] == '}':
		s = s[1:37]
	}
	return p.exact.Append(c, s)
}

func isNoNumber(s []byte) bool {
	return bytes.EqualFold(s, []byte("NaN")) || bytes.EqualFold(bytes.TrimLeft(s, "+-"), []byte("Infinity"))
}

func notWhole(s []byte, c *frame.Column) error {
	return fmt.Errorf("%s would not be kept whole as %s", exact.Show(s), c.Type)
}

// appendBits reads a BIT as MySQL writes it to a file: its bytes, the highest first.
func appendBits(c *frame.Column, s []byte) error {
	var word [8]byte
	copy(word[max(0, 8-len(s)):], s)
	v := binary.BigEndian.Uint64(word[:])
	if len(s) > 8 || bits.Len64(v) > c.Precision {
		return fmt.Errorf("%s is not %d bits written as bytes", exact.Show(s), c.Precision)
	}
	frame.Append(c, v)
	return nil
}

// boolDigit returns 1 or 0 for a word that means true or false, and else s.
func boolDigit(s []byte) []byte {
	for i, word := range [...]string{"false", "true", "no", "yes", "n", "y"} {
		if len(s) == len(word) && strings.EqualFold(string(s), word) {
			return boolDigits[i%2:][:1]
		}
	}
	return s
}

var boolDigits = []byte("01")

// explain adds the remedy to the reason why a cell was refused.
func (p *parser) explain(cause error, s []byte) *format.Error {
	if e, ok := errors.AsType[*format.Error](cause); ok {
		return e
	}
	e := &format.Error{Err: cause}
	switch {
	case string(s) == `\N` && p.Delimiter == '\t':
		e.Remedies = []string{"escape backslash", `null '\N'`}
	case MeansNull(s):
		e.Remedies = []string{"null '" + string(s) + "'"}
	case isZeroDate(s):
		e.Remedies = []string{"zero-dates null"}
	}
	if p.inferred {
		e.Err = fmt.Errorf("%w, and the column's type was inferred from earlier rows", cause)
	}
	e.Remedies = p.remedies(e.Remedies...)
	return e
}

// remedies adds those for a type that was inferred from too few rows.
func (p *parser) remedies(first ...string) []string {
	if p.inferred {
		return append(first, "infer-rows with more rows", "all-text")
	}
	return first
}

// MeansNull reports whether s is one of the words that programs write for NULL.
func MeansNull(s []byte) bool {
	return len(s) <= 4 && slices.ContainsFunc([]string{"NULL", `\N`, "NA", "N/A", "#N/A", "NONE", "NIL", "NAN", "-"}, func(word string) bool {
		return strings.EqualFold(word, string(s))
	})
}

func isDigit(b byte) bool { return b-'0' <= 9 }
