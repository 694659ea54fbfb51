package cells

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/calendar"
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
}

// parse appends the column's cells. On an error c ends before the cell.
func (p *parser) parse(c *frame.Column, b *Batch) *format.Error {
	column := b.Columns[p.index]
	if c.Kind == frame.String {
		p.strings(c, b.Data, column)
		return nil
	}
	if p.strict(c, b.Data, column) {
		return nil
	}
	c.Truncate(0)
	p.settle(c.Kind, b)
	for _, cell := range column {
		if err := p.lenient(c, b.Data[cell.Start:cell.End], cell.Form); err != nil {
			return p.explain(err, b.Data[cell.Start:cell.End])
		}
	}
	return nil
}

func (p *parser) isNullText(empty bool, form Form) bool {
	return form == Null || empty && form == Bare && !p.notNull && !p.emptyIsText
}

func (p *parser) strings(c *frame.Column, text []byte, column []Cell) {
	offsets, data := c.Buffers()
	offsets = slices.Grow(offsets, len(column))
	for i, cell := range column {
		if cell.Start == cell.End && p.isNullText(true, cell.Form) {
			c.SetNull(i)
		}
		data = append(data, text[cell.Start:cell.End]...)
		offsets = append(offsets, int32(len(data)))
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
		return !p.inferred && p.hasPoints(data, column) &&
			each(c, data, column, func(s []byte) (float64, bool) { return text.ParseFloat(s, 64) })
	case frame.Decimal64:
		limit := int64(text.Pow10[min(c.Precision, 18)])
		return p.hasPoints(data, column) && each(c, data, column, func(s []byte) (int64, bool) {
			v, ok := text.ParseDecimal(s, c.Scale)
			return v, ok && v < limit && v > -limit && (!p.inferred || !padded(s))
		})
	case frame.Date:
		return each(c, data, column, text.ParseDate)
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
	values := frame.Extend[T](c, len(column))
	for i, cell := range column {
		var v T
		var ok bool
		if cell.Start == cell.End {
			c.SetNull(i)
		} else if v, ok = parse(data[cell.Start:cell.End]); !ok {
			return false
		}
		values[i] = v
	}
	return true
}

func integers[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64](c *frame.Column, data []byte, column []Cell, inferred bool) bool {
	values := frame.Extend[T](c, len(column))
	for i, cell := range column {
		s := data[cell.Start:cell.End]
		if len(s) == 0 {
			values[i] = 0
			c.SetNull(i)
			continue
		}
		v, ok := shortDigits(s)
		if !ok {
			v, ok = text.ParseInt(s)
		}
		if values[i] = T(v); !ok || int64(T(v)) != v || (T(v) < 0) != (v < 0) || inferred && padded(s) {
			return false
		}
	}
	return true
}

// shortDigits reads one to eight digits without a branch for each.
func shortDigits(s []byte) (int64, bool) {
	if len(s) > 8 || cap(s) < 8 {
		return 0, false
	}
	w := (binary.LittleEndian.Uint64(s[:8]) ^ 0x3030303030303030) << (uint(64-8*len(s)) & 63)
	ok := (w|(w+0x7676767676767676))&0x8080808080808080 == 0
	w = (w*10 + w>>8) & 0x00ff00ff00ff00ff
	w = (w*100 + w>>16) & 0x0000ffff0000ffff
	return int64(uint32(w*10000 + w>>32)), ok
}

// padded reports whether a number starts with a plus or a zero that its value would lose.
func padded(s []byte) bool {
	if s[0] == '-' {
		s = s[1:]
	}
	return len(s) > 1 && (s[0] == '+' || s[0] == '0' && isDigit(s[1]))
}

// settle looks through a batch for what the options have left open.
func (p *parser) settle(kind frame.Kind, b *Batch) {
	column := b.Columns[p.index]
	switch {
	case kind.IsNumber() && p.mark == 0:
		p.settleMark(b.Data, column)
	case kind.IsTemporal():
		for i := 0; i < len(column) && p.order == 0; i++ {
			p.order = orderOf(b.Data[column[i].Start:column[i].End])
		}
	}
}

// lenient appends one cell, in any spelling that has one meaning.
func (p *parser) lenient(c *frame.Column, s []byte, form Form) error {
	if c.Kind == frame.Bytes || c.Kind == frame.Variant {
		if p.isNullText(len(s) == 0, form) {
			c.AppendNull()
			return nil
		}
		return p.exact.Append(c, s)
	}
	if s = bytes.TrimSpace(s); len(s) == 0 {
		c.AppendNull()
		return nil
	}
	switch {
	case c.Kind == frame.Bool:
		s = boolDigit(s)
	case c.Kind.IsNumber():
		return p.appendNumber(c, s, form)
	case c.Kind.IsTemporal():
		return p.appendMoment(c, s)
	case len(s) == 38 && s[0] == '{' && s[37] == '}':
		s = s[1:37]
	}
	return p.exact.Append(c, s)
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
	switch word := strings.ToUpper(string(s[:min(len(s), 8)])); word {
	case "NULL", `\N`, "NA", "N/A", "#N/A", "NONE", "NIL", "NAN", "-":
		if !p.JSON {
			e.Remedies = []string{"null '" + string(s) + "'"}
		}
	}
	if p.inferred {
		e.Err = fmt.Errorf("%w, and the column's type was inferred from earlier rows", cause)
		e.Remedies = append(e.Remedies, "infer-rows with more rows", "all-text")
	}
	return e
}

func isDigit(b byte) bool { return b-'0' <= 9 }
