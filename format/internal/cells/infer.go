package cells

import (
	"bytes"
	"cmp"
	"iter"
	"strings"
	"unicode"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/calendar"
	"github.com/millrace/millrace/internal/text"
)

// values yields the sample's values in the parser's column, without the space around them.
func (p *parser) values(sample []*Batch) iter.Seq2[[]byte, Form] {
	return func(yield func([]byte, Form) bool) {
		for _, b := range sample {
			for _, cell := range b.column(p.index) {
				s := bytes.TrimSpace(b.Data[cell.Start:cell.End])
				if (len(s) > 0 || p.JSON && cell.Form == Quoted) && !yield(s, cell.Form) {
					return
				}
			}
		}
	}
}

// infer returns the type that keeps every value of the sample whole, with room
// for larger ones. What is in doubt stays text.
func (p *parser) infer(sample []*Batch) frame.Type {
	values := p.values(sample)
	if p.JSON && p.hasDocuments(values) {
		return p.inferDocuments(values)
	}
	for first := range values {
		t := p.inferBool(values)
		if t.Kind == 0 && p.formats != nil { // a format may say that digits are a date
			t = p.inferMoment(values)
		}
		if t.Kind == 0 && isNumber(first) {
			t = p.inferNumber(values)
		}
		if t.Kind == 0 && p.formats == nil {
			t = p.inferMoment(values)
		}
		if t.Kind == 0 {
			break
		}
		for _, b := range sample {
			p.settle(t, b)
		}
		return t
	}
	return frame.Type{Kind: frame.String}
}

// isNumber reports whether s spells a number, with either decimal mark.
func isNumber(s []byte) bool {
	_, point := cutNumber(s, '.')
	_, comma := cutNumber(s, ',')
	return point || comma
}

// KindOf returns Float64 for a number, Date for a date or time, Bool for true
// and false, and else String. Few names are anything but a String.
func KindOf(s []byte) frame.Kind {
	if isNumber(s) {
		return frame.Float64
	}
	if _, ok := cutMoment(s); ok {
		return frame.Date
	}
	if isBool(s) {
		return frame.Bool
	}
	return frame.String
}

func isBool(s []byte) bool {
	return len(s) <= 5 && (strings.EqualFold(string(s), "true") || strings.EqualFold(string(s), "false"))
}

func (p *parser) inferBool(values iter.Seq2[[]byte, Form]) frame.Type {
	for s, form := range values {
		if p.typed() && form == Quoted || !isBool(s) {
			return frame.Type{}
		}
	}
	return frame.Type{Kind: frame.Bool}
}

// inferMark settles the decimal mark by a value that shows it before decimals.
// Alone, 1,2 may be a list, so it counts only where semicolons separate the fields.
func (p *parser) inferMark(values iter.Seq2[[]byte, Form]) {
	if p.typed() {
		p.mark = '.'
	}
	if p.grouped = p.mark != 0; p.grouped {
		return
	}
	for s := range values {
		if mark := markOf(s); mark != 0 {
			n, _ := cutNumber(s, mark)
			if len(n.fraction) > 0 && (mark == '.' || p.Delimiter == ';' || bytes.IndexByte(n.whole, '.') >= 0) {
				p.mark, p.grouped = mark, true
				return
			}
		}
	}
	if p.Delimiter != ';' {
		p.mark = '.'
	}
}

func (p *parser) inferNumber(values iter.Seq2[[]byte, Form]) frame.Type {
	p.inferMark(values)
	mark := cmp.Or(p.mark, '.')
	var versions versionFinder
	whole, scale, small, scaled := 0, 0, true, false
	for s, form := range values {
		n, ok := cutNumber(s, mark)
		if !ok || n.isGrouped() && !p.grouped {
			p.doubt = unsettled(values)
			return frame.Type{}
		}
		if n.decorated || p.typed() && form == Quoted || !p.typed() && (isCode(n, s) || versions.add(n)) {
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
	case whole <= 15 && scale <= 20:
		return frame.Decimal(18+scale, scale)
	case digits <= 38 && scale <= 30: // the widest that both kinds of server have
		return frame.Decimal(38, scale)
	}
	return frame.Type{}
}

// unsettled returns a value with a separator, if a decimal mark would make all the values numbers.
func unsettled(values iter.Seq2[[]byte, Form]) []byte {
marks:
	for _, mark := range []byte(".,") {
		var example []byte
		for s := range values {
			if n, ok := cutNumber(s, mark); !ok || n.decorated {
				continue marks
			}
			if example == nil && digitsIn(s[1:]) < len(s)-1 {
				example = s
			}
		}
		return example
	}
	return nil
}

// A versionFinder finds spellings such as 3.1 and 3.10, which as numbers would become one.
type versionFinder struct {
	seen [100][10]uint8 // by the whole part and the first place: a bit for each number of places
}

func (v *versionFinder) add(n number) (found bool) {
	places := len(n.fraction)
	if len(n.whole) > 2 || places == 0 || places > 2 || n.fraction[0] == '0' || places == 2 && n.fraction[1] != '0' || n.negative || n.scaled {
		return false
	}
	whole, _ := text.ParseUint(n.whole)
	seen := &v.seen[whole][n.fraction[0]-'0']
	*seen |= uint8(places)
	return *seen == 1|2
}

// mayBeNumbers reports whether what reads as a date could as well be a number, a list or a version.
func mayBeNumbers(s []byte) bool {
	first := digitsIn(s)
	if first == len(s) {
		return true
	}
	rest := s[first+1:]
	second := digitsIn(rest)
	if first == 0 || second == 0 || second == len(rest) || s[first] == ':' || rest[second] >= 'A' {
		return false
	}
	separator := s[first]
	return rest[second] != separator || separator == ',' || separator == ' ' || separator == '.' && first == 4 && (second < 2 || digitsIn(rest[second+1:]) < 2)
}

// isDoubtful reports whether s, which reads as m, could as well be something else, such as the code 12-10-4567.
func (m *moment) isDoubtful(s []byte) bool {
	if m.formatted {
		return false
	}
	if m.zone != nil {
		if _, _, isOffset := text.CutOffset(m.appendTo(nil)); !isOffset || m.span {
			return true
		}
	}
	farOff := m.dated && !m.timed && !looksStandard(s) && (m.year < 1000 || m.year > 2200 && m.year != 9999)
	return farOff && !bytes.ContainsFunc(s, unicode.IsLetter) || mayBeNumbers(s)
}

func (p *parser) inferMoment(values iter.Seq2[[]byte, Form]) frame.Type {
	var t frame.Type
	formatted, ordered := false, false
	for s, form := range values {
		if p.zeroIsNull && isZeroDate(s) {
			continue
		}
		m, ok, _ := p.readMoment(s, form) // parsing reports formats that disagree
		formatted, ordered = formatted || m.formatted, ordered || m.unordered
		exists := calendar.Exists(m.year, m.month, m.day) || m.unordered && calendar.Exists(m.year, m.day, m.month)
		kind := frame.Date
		switch {
		case !ok || m.shortYear || formatted && ordered || m.isDoubtful(s) || m.dated && (!exists || m.year < 1) || len(m.fraction) > 7:
			return frame.Type{}
		case !m.dated: // 10:30 may as well be minutes and seconds, or a score
			if _, ok := text.ParseTimeOfDay(s); !ok && !m.formatted {
				return frame.Type{}
			}
			kind = frame.Time
		case m.zone != nil:
			kind = frame.Timestamp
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
