package cells

import (
	"bytes"
	"fmt"
	"strings"
	"time"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/calendar"
	"github.com/millrace/millrace/internal/text"
)

// An order says how to read 03/04/2025. Zero leaves it open.
type order uint8

const (
	dayFirst order = iota + 1
	monthFirst
)

// A moment is a date or time as a person wrote it.
type moment struct {
	dated, timed     bool
	year, month, day int
	unordered        bool // month and day are the first and second number, and may be the other way round
	shortYear        bool
	formatted        bool // it matches one of the options' formats
	hour, minute     int
	second           int
	negative         bool
	span             bool // what reads as its zone could be its end, as in 10:00-11:00
	fraction         []byte
	zone             []byte
}

// cutMoment reads a date, a time, or a date and then a time.
func cutMoment(s []byte) (m moment, ok bool) {
	if colon := bytes.IndexByte(s, ':'); colon >= 0 {
		start := len(bytes.TrimRight(s[:colon], "0123456789"))
		if !m.readClock(s[start:]) {
			return m, false
		}
		if s = s[:start]; len(s) == 0 || string(s) == "-" {
			m.negative = len(s) > 0
			return m, m.zone == nil
		}
		m.span = m.span && s[start-1] != 'T'
		if s = bytes.TrimRight(s, "T ,\u00a0"); len(s) == start {
			return m, false
		}
	}
	m.dated = true
	return m, m.readDate(s) && m.hour < 24
}

// cutDigits reads a number of one to most digits.
func cutDigits(s []byte, most int) (v int, rest []byte, ok bool) {
	n := digitsIn(s)
	parsed, ok := text.ParseUint(s[:n])
	return int(parsed), s[n:], ok && n <= most
}

func (m *moment) readClock(s []byte) (ok bool) {
	if m.hour, s, ok = cutDigits(s, 6); !ok || digitsIn(s[1:]) != 2 {
		return false
	}
	m.minute, s, m.timed = cutDigits(s[1:], 2)
	m.span = bytes.HasPrefix(bytes.TrimSpace(s), []byte{'-'})
	if len(s) > 0 && s[0] == ':' && digitsIn(s[1:]) == 2 {
		m.second, s, _ = cutDigits(s[1:], 2)
		if len(s) > 1 && (s[0] == '.' || s[0] == ',') && isDigit(s[1]) {
			m.fraction = s[1:][:digitsIn(s[1:])]
			s = s[1+len(m.fraction):]
		}
	}
	s = bytes.TrimSpace(s)
	for i, half := range [...]string{"am", "pm", "a.m.", "p.m."} {
		if len(s) >= len(half) && strings.EqualFold(string(s[:len(half)]), half) {
			if m.hour < 1 || m.hour > 12 {
				return false
			}
			m.hour, s = m.hour%12+i%2*12, bytes.TrimSpace(s[len(half):])
		}
	}
	switch {
	case len(s) == 0:
	case string(s) == "UTC", string(s) == "GMT", string(s) == "Z", string(s) == "z":
		m.zone = []byte("Z")
	case (s[0] == '+' || s[0] == '-') && len(s) <= 6:
		m.zone = s
	default:
		return false
	}
	return m.minute < 60 && m.second < 60
}

// readDate reads three numbers, or two and a month's name in English.
func (m *moment) readDate(s []byte) bool {
	var numbers, widths [3]int
	count := 0
	for s = bytes.TrimLeft(s, " "); len(s) > 0; s = bytes.TrimLeft(s, " -/.,\u00a0") {
		if n := digitsIn(s); n > 0 {
			if count == len(numbers) || n > 8 {
				return false
			}
			numbers[count], s, _ = cutDigits(s, 8)
			widths[count] = n
			count++
			continue
		}
		n := 0
		for n < len(s) && s[n]|0x20-'a' < 26 {
			n++
		}
		if !m.readWord(s[:n]) {
			return false
		}
		s = s[n:]
	}
	switch {
	case m.month != 0 && count == 2 && widths[0] == 4:
		m.year, m.day = numbers[0], numbers[1]
	case m.month != 0 && count == 2 && (widths[1] == 4 || widths[1] == 2):
		m.day, m.year, m.shortYear = numbers[0], numbers[1], widths[1] == 2
	case m.month != 0:
		return false
	case count == 1 && widths[0] == 8:
		m.year, m.month, m.day = numbers[0]/10000, numbers[0]/100%100, numbers[0]%100
	case count == 3 && widths[0] == 4:
		m.year, m.month, m.day = numbers[0], numbers[1], numbers[2]
	case count == 3 && (widths[2] == 4 || widths[2] == 2) && widths[0] <= 2 && widths[1] <= 2:
		m.month, m.day, m.year, m.unordered, m.shortYear = numbers[0], numbers[1], numbers[2], true, widths[2] == 2
	default:
		return false
	}
	return true
}

// readWord takes a month, and passes over a weekday and the ending of 1st.
func (m *moment) readWord(word []byte) bool {
	starts := func(name string) bool {
		return len(word) >= 3 && len(word) <= len(name) && strings.EqualFold(string(word), name[:len(word)])
	}
	for month := time.January; month <= time.December; month++ {
		if m.month == 0 && starts(month.String()) {
			m.month = int(month)
			return true
		}
		if starts(time.Weekday(month % 7).String()) {
			return true
		}
	}
	return string(word) == "st" || string(word) == "nd" || string(word) == "rd" || string(word) == "th"
}

// orderOf returns the order that a date must have, or 0.
func orderOf(s []byte) order {
	if digitsIn(s) == 4 {
		return 0
	}
	switch m, ok := cutMoment(bytes.TrimSpace(s)); {
	case !ok || !m.unordered || m.shortYear:
	case calendar.Exists(m.year, m.day, m.month) && m.month > 12:
		return dayFirst
	case calendar.Exists(m.year, m.month, m.day) && m.day > 12:
		return monthFirst
	}
	return 0
}

// appendTo appends the spelling that the writers use.
func (m *moment) appendTo(dst []byte) []byte {
	if m.dated {
		dst = text.AppendDate(dst, calendar.Days(m.year, m.month, m.day))
		if !m.timed {
			return dst
		}
		dst = append(dst, ' ')
	}
	if m.negative {
		dst = append(dst, '-')
	}
	dst = text.AppendClock(dst, (int64(m.hour)*3600+int64(m.minute*60+m.second))*1e9, 0)
	if len(m.fraction) > 0 {
		dst = append(append(dst, '.'), m.fraction...)
	}
	return append(dst, m.zone...)
}

// readMoment reads s by the options' formats, or failing those as people write.
func (p *parser) readMoment(s []byte, form Form) (m moment, ok bool, err error) {
	if p.formats != nil && (!p.Sheet || form != Bare || digitsIn(s) == len(s)) {
		if m, ok, err = readByFormats(s, p.formats); ok || err != nil {
			return m, ok, err
		}
	}
	m, ok = cutMoment(s)
	return m, ok, nil
}

func (p *parser) appendMoment(c *frame.Column, s []byte, form Form) error {
	// An inferred type must not convert between wall clocks and instants.
	_, _, zoned := text.CutOffset(s)
	standard := (!p.inferred || zoned == (c.Kind == frame.Timestamp)) && looksStandard(s)
	if standard && p.formats == nil && p.exact.Append(c, s) == nil {
		return nil
	}
	m, ok, err := p.readMoment(s, form)
	if err != nil || standard && p.formats != nil && !m.formatted && p.exact.Append(c, s) == nil {
		return err
	}
	p.formatted, p.ordered = p.formatted || m.formatted, p.ordered || m.unordered
	switch {
	case !ok && (p.inferred || MeansNull(s)):
		return fmt.Errorf("%s is not a date or time such as 2006-01-02 15:04:05", exact.Show(s))
	case !ok:
		return &format.Error{Err: fmt.Errorf("%s is not a date or time such as 2006-01-02 15:04:05", exact.Show(s)), Remedies: formatRemedy}
	case m.shortYear:
		return &format.Error{Err: fmt.Errorf("%s is ambiguous: its year has no century", exact.Show(s)), Remedies: formatRemedy}
	case p.formatted && p.ordered:
		return &format.Error{Err: fmt.Errorf("with %s, only some of the column's dates match a format that was given", exact.Show(s)), Remedies: formatRemedy}
	case p.inferred && ((m.zone != nil) != (c.Kind == frame.Timestamp) || m.isDoubtful(s)):
		return notWhole(s, c)
	case m.unordered && p.order == 0 && m.day != m.month && calendar.Exists(m.year, m.day, m.month):
		return &format.Error{Err: fmt.Errorf("%s is ambiguous: the day or the month could come first", exact.Show(s)), Remedies: orderRemedies}
	case m.unordered && p.order == dayFirst:
		m.day, m.month = m.month, m.day
	}
	if m.dated && !calendar.Exists(m.year, m.month, m.day) {
		if m.unordered && calendar.Exists(m.year, m.day, m.month) {
			return &format.Error{Err: fmt.Errorf("%s has its day and month in another order than the column; spell its dates one way", exact.Show(s)), Remedies: orderRemedies}
		}
		return fmt.Errorf("%s is not a day of the calendar", exact.Show(s))
	}
	p.scratch = m.appendTo(p.scratch[:0])
	return p.exact.Append(c, p.scratch)
}

// looksStandard spares other spellings the cost of an error.
func looksStandard(s []byte) bool {
	return len(s) >= 10 && s[4] == '-' && s[7] == '-' || bytes.IndexByte(s[:min(len(s), 9)], ':') >= 0
}

// isZeroDate reports whether s starts with a date that MySQL can hold and no calendar has.
func isZeroDate(s []byte) bool {
	date, ok := text.ParseDate(s[:min(len(s), 10)])
	return ok && calendar.Irregular(date)
}
