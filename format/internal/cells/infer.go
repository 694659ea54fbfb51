package cells

import (
	"bytes"
	"iter"
	"strings"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/calendar"
	"github.com/millrace/millrace/internal/text"
)

// infer returns the type that keeps every value of the sample whole, with room
// for larger ones. What is in doubt stays text.
func (p *parser) infer(sample []*Batch) frame.Type {
	values := func(yield func([]byte, Form) bool) {
		for _, b := range sample {
			for _, cell := range b.Columns[p.index] {
				s := bytes.TrimSpace(b.Data[cell.Start:cell.End])
				if (len(s) > 0 || p.JSON && cell.Form == Quoted) && !yield(s, cell.Form) {
					return
				}
			}
		}
	}
	for first := range values {
		t := p.inferBool(values)
		if t.Kind == 0 && isNumber(first) {
			for _, b := range sample {
				p.settle(frame.Float64, b)
			}
			t = p.inferNumber(values)
		}
		if t.Kind == 0 {
			t = inferMoment(values)
			for _, b := range sample {
				p.settle(t.Kind, b)
			}
		}
		if t.Kind != 0 {
			return t
		}
		break
	}
	return frame.Type{Kind: frame.String}
}

// isNumber reports whether s spells a number, with either decimal mark.
func isNumber(s []byte) bool {
	_, point := cutNumber(s, '.')
	_, comma := cutNumber(s, ',')
	return point || comma
}

// IsValue reports whether s spells a number, date or time, as few names do.
func IsValue(s []byte) bool {
	_, isMoment := cutMoment(s)
	return isMoment || isNumber(s)
}

func (p *parser) inferBool(values iter.Seq2[[]byte, Form]) frame.Type {
	for s, form := range values {
		if len(s) > 5 || p.JSON && form == Quoted || !strings.EqualFold(string(s), "true") && !strings.EqualFold(string(s), "false") {
			return frame.Type{}
		}
	}
	return frame.Type{Kind: frame.Bool}
}

func (p *parser) inferNumber(values iter.Seq2[[]byte, Form]) frame.Type {
	mark := p.mark
	if mark == 0 {
		mark = '.'
	}
	whole, scale, small, scaled := 0, 0, true, false
	for s, form := range values {
		if p.JSON {
			mark = '.'
		}
		n, ok := cutNumber(s, mark)
		// Codes such as 12E3 are not numbers that any program wrote.
		code := n.scaled && !p.JSON && len(n.fraction) == 0 && !bytes.ContainsAny(s[1:], "+-")
		if !ok || n.decorated || code || p.JSON && form == Quoted {
			return frame.Type{}
		}
		p.scratch = n.appendTo(p.scratch[:0])
		_, fits := text.ParseInt(p.scratch)
		before, after, _ := bytes.Cut(bytes.TrimPrefix(p.scratch, []byte{'-'}), []byte{'.'})
		whole, scale, small, scaled = max(whole, len(before)), max(scale, len(after)), small && fits, scaled || n.scaled
	}
	switch digits := whole + scale; {
	case scaled:
		for s := range values {
			n, _ := cutNumber(s, mark)
			if p.scratch = n.appendTo(p.scratch[:0]); !floatKeeps(p.scratch) {
				return frame.Type{}
			}
		}
		return frame.Type{Kind: frame.Float64}
	case small:
		return frame.Type{Kind: frame.Int64}
	case digits <= 15:
		return frame.Decimal(18, scale)
	case digits <= 38 && scale <= 30: // the widest that both kinds of server have
		return frame.Decimal(38, scale)
	}
	return frame.Type{}
}

func inferMoment(values iter.Seq2[[]byte, Form]) frame.Type {
	var t frame.Type
	for s := range values {
		m, ok := cutMoment(s)
		exists := calendar.Exists(m.year, m.month, m.day) || m.unordered && calendar.Exists(m.year, m.day, m.month)
		kind := frame.Date
		switch {
		case !ok || m.shortYear || digitsIn(s) == len(s) || m.dated && (!exists || m.year < 1) || len(m.fraction) > 7:
			return frame.Type{}
		case !m.dated: // 10:30 may as well be minutes and seconds, or a score
			if _, ok := text.ParseTimeOfDay(s); !ok {
				return frame.Type{}
			}
			kind = frame.Time
		case m.zone != nil:
			kind = frame.DateTimeOffset
		case m.timed:
			kind = frame.DateTime
		}
		switch {
		case t.Kind == 0, t.Kind == kind, t.Kind == frame.Date && kind == frame.DateTime:
			t.Kind = kind
		case t.Kind != frame.DateTime || kind != frame.Date:
			return frame.Type{}
		}
		t.Scale = max(t.Scale, len(m.fraction))
	}
	return t
}
