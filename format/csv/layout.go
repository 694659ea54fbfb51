package csv

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/internal/cells"
	"github.com/millrace/millrace/format/internal/header"
	"github.com/millrace/millrace/internal/columns"
)

// A layout is one way to read the start of the file.
type layout struct {
	scanner
	header.Place
	records []header.Record // the first that are not blank
	spans   []span          // of each record
	broken  error           // what ended the records early
	doubt   error           // about the header
	width   int             // of the header, or without one of the first row
	agree   int             // records from the header on that have its width
}

type span struct{ at, next int }

func (l *layout) isRegular() bool { return l.broken == nil && l.agree == len(l.records)-l.Index }

// isProse reports whether the delimiter is more likely punctuation within the rows.
func (l *layout) isProse() bool {
	return !slices.ContainsFunc(l.records, func(r header.Record) bool { return len(r.Cells) > 1 && !r.Spaced })
}

// score returns what speaks for the layout, the weightiest first.
func (l *layout) score() []int {
	if l.width == 1 {
		return []int{l.Known, 0, 0}
	}
	return []int{l.Known, l.agree, l.width}
}

// findLayout chooses the delimiter and the header.
func findLayout(in *cells.Input, options format.ReadOptions) (layout, error) {
	candidates := delimiters
	if hint := in.Data[:min(len(in.Data), 6)]; len(hint) == 6 && string(hint[:4]) == "sep=" && checkDelimiter(hint[4]) == nil && hint[5] <= '\r' {
		candidates = string(hint[4:5]) // Excel's own convention
		in.At, in.Line = 6, 2
		if bytes.HasPrefix(in.Data[5:], []byte("\r\n")) {
			in.At++
		}
	}
	if options.Delimiter != 0 {
		candidates = string(rune(options.Delimiter))
	}
	if options.NoHeader {
		return findWithoutHeader(in, candidates, options)
	}
	var layouts []layout
	var broken error
	for _, delimiter := range []byte(candidates) {
		l := sample(in, delimiter, options)
		if broken = cmp.Or(broken, l.broken); len(l.records) > 0 {
			l.Place, l.doubt = header.Find(l.records, options)
			l.measure()
			layouts = append(layouts, l)
		}
	}
	switch {
	case len(layouts) > 0:
		return choose(layouts, options), nil
	case broken != nil:
		return layout{}, broken
	case options.HeaderLine > 0:
		return layout{}, &format.Error{Err: fmt.Errorf("there is no header on line %d", options.HeaderLine), Remedies: headerRemedy}
	}
	const needs = "it needs at least a header that names the columns"
	if len(in.Data) == 0 {
		return layout{}, &format.Error{Err: fmt.Errorf("%w; %s", columns.ErrEmpty, needs)}
	}
	return layout{}, &format.Error{Err: errors.New("the file is empty but for blank rows; " + needs)}
}

var headerRemedy = []string{"header-line with the header's line"}

func best(layouts []layout) layout {
	return slices.MaxFunc(layouts, func(a, b layout) int { return slices.Compare(a.score(), b.score()) })
}

// choose returns the best layout, unless the file is more likely one column of text.
func choose(layouts []layout, options format.ReadOptions) layout {
	l := best(layouts)
	single := slices.IndexFunc(layouts, func(l layout) bool { return l.Index == 0 && l.width == 1 && l.isRegular() })
	switch {
	case single < 0:
	case l.width == 1 && options.HeaderLine > 0:
		return layouts[single]
	case l.doubt != nil && l.Index > 0 && single == 0 && l.isProse():
		return layouts[single]
	}
	return l
}

// findWithoutHeader takes the one delimiter that gives the rows one width.
func findWithoutHeader(in *cells.Input, candidates string, options format.ReadOptions) (layout, error) {
	wanted := cmp.Or(len(options.Columns), len(options.Fields))
	var layouts, regular []layout
	for _, delimiter := range []byte(candidates) {
		l := sample(in, delimiter, options)
		for len(l.records) == 0 && errors.Is(l.broken, errLongStart) && (delimiter == candidates[0] || len(layouts[0].records) == 0) {
			if err := in.More(); err != nil {
				return l, err
			}
			l = sample(in, delimiter, options)
		}
		if len(l.records) == 0 { // there are no values, but there may be rows
			l.width = wanted
		} else {
			l.measure()
		}
		if layouts = append(layouts, l); l.isRegular() && len(l.records) > 0 && l.width > 1 && (delimiter == candidates[0] || !l.isProse()) {
			regular = append(regular, l)
		}
	}
	first := layouts[0]
	if fitting := slices.DeleteFunc(slices.Clone(regular), func(l layout) bool { return l.width != wanted }); len(fitting) > 0 {
		regular = fitting
	} else if i := slices.IndexFunc(layouts, func(l layout) bool { return len(l.records) > 0 && l.width == wanted }); i >= 0 && wanted > 1 && (len(regular) == 0 && !layouts[i].isRegular() || layouts[i].broken != nil) {
		return layouts[i], nil // its error says more than another delimiter's width
	}
	switch {
	case len(first.records) == 0 && first.broken == nil && wanted == 0:
		return first, &format.Error{Err: errors.New("the file has no values, so its columns are unknown")}
	case len(regular) > 1:
		return first, &format.Error{
			Err:      fmt.Errorf("without a header, the delimiter could be %q or %q", regular[0].delimiter, regular[1].delimiter),
			Remedies: []string{fmt.Sprintf("delimiter %q", regular[0].delimiter), fmt.Sprintf("delimiter %q", regular[1].delimiter)},
		}
	case len(regular) == 1 && (first.width != 1 || len(options.Fields) != 1 || options.Columns != nil):
		return regular[0], nil
	case len(first.records) == 0:
		return first, first.broken
	case first.isRegular() && (first.width == len(options.Fields) || !slices.ContainsFunc(layouts, func(l layout) bool { return !l.isProse() })):
		return first, nil
	}
	return best(layouts), nil
}

func (l *layout) measure() {
	l.width = len(l.records[l.Index].Cells)
	for _, r := range l.records[l.Index:] {
		if len(r.Cells) == l.width {
			l.agree++
		}
	}
}

var errLongStart = errors.New("the header does not end within the first 256 KiB; look for a quote that is never closed")

// sample reads the first records that are not blank, from the options' HeaderLine on.
func sample(in *cells.Input, delimiter byte, options format.ReadOptions) (l layout) {
	l.scanner = scanner{delimiter: delimiter, spaced: true, unquoted: !hasQuotes(delimiter, options.Quote, options.Escape), backslash: options.Escape != ""}
	l.postgres = options.Escape == format.PostgreSQLEscapes
	l.findLineEnds(in)
	at, line := in.At, in.Line
	for ; line < int64(options.HeaderLine) && at < len(in.Data); line++ { // a title need not be valid CSV
		end := bytes.IndexAny(in.Data[at:], "\r\n")
		if end < 0 {
			return l
		}
		if at += end + 1; bytes.HasPrefix(in.Data[at-1:], []byte("\r\n")) {
			at++
		}
	}
	for at < len(in.Data) && len(l.records) < header.Sample {
		next, err := l.scan(in.Data, at, in.EOF)
		if err == errIncomplete && len(l.records) > 0 {
			break
		} else if err == errIncomplete {
			err = errLongStart
		}
		if err != nil {
			e := &format.Error{Line: line, Err: err, Remedies: syntaxRemedies(err, in.Data[at:])}
			if l.broken = e; !options.NoHeader {
				e.Remedies = append(e.Remedies, headerRemedy...)
			}
			break
		}
		if r := l.describe(in.Data, line); slices.ContainsFunc(r.Cells, func(cell string) bool { return cell != "" }) {
			if len(l.records) == 0 && !l.backslash {
				l.crlf = bytes.HasSuffix(in.Data[:next], []byte("\r\n"))
			}
			l.records, l.spans = append(l.records, r), append(l.spans, span{at, next})
		}
		at, line = next, line+int64(l.lines)
	}
	return l
}

// findLineEnds looks at how the lines at hand end.
func (s *scanner) findLineEnds(in *cells.Input) {
	text := in.Data[in.At:]
	if s.lineEnd = '\n'; !s.backslash && bytes.IndexByte(text, '\n') < 0 && bytes.IndexByte(text, '\r') >= 0 {
		s.lineEnd = '\r'
	}
	// Only the ends of records count: where those are CRLF, MySQL leaves a line feed within quotes as it is.
	s.crlf = s.backslash && bytes.Contains(text, []byte("\r\n"))
	for at := in.At; s.crlf && at < len(in.Data); {
		next, err := s.scan(in.Data, at, in.EOF)
		if err != nil || next == len(in.Data) && at > in.At && in.Data[next-1] != '\n' {
			s.crlf = at > in.At || err != errIncomplete
			return
		}
		s.crlf, at = bytes.HasSuffix(in.Data[s.record[len(s.record)-1].End:next], []byte("\r\n")), next
	}
}

// describe returns the record that was scanned last. Its cells are trimmed, unless quoted.
func (s *scanner) describe(data []byte, line int64) header.Record {
	const longest = 4096 // enough of a value to judge it by
	r := header.Record{Line: line, Lines: s.lines, Spaced: len(s.record) > 1}
	for i, cell := range s.record {
		value, start := data[cell.Start:cell.End], cell.Start
		if len(value) > 64*longest {
			value = value[:longest]
		} else {
			value = s.unescaped(bytes.Clone(value), cell.Form)
		}
		if cell.Form == cells.Quoted {
			r.Cells, start = append(r.Cells, string(value)), start-1
		} else {
			r.Cells = append(r.Cells, strings.TrimSpace(string(value)))
		}
		r.Spaced = r.Spaced && (i == 0 || data[start-1] == ' ')
	}
	return r
}
