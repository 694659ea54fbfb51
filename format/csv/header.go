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
)

// sampleRecords is how many records are looked at to find the header.
const sampleRecords = 64

// A record is a row near the start of the file.
type record struct {
	at     int
	line   int64
	lines  int
	cells  []string // trimmed, unless quoted
	extent int      // cells up to the last that is not empty
	spaced bool     // a space follows every delimiter
}

// A layout is one way to read the start of the file.
type layout struct {
	delimiter byte
	header    record
	titled    bool
	// What speaks for it, the weightiest first: known names, rows that agree, columns.
	score [3]int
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
	known := make(map[string]bool, len(options.Fields))
	for _, field := range options.Fields {
		known[cells.Fold(field.Name)] = true
	}
	var best layout
	var firstErr error
	for _, delimiter := range []byte(candidates) {
		records, err := sample(in, delimiter, int64(options.HeaderLine))
		if len(records) == 0 {
			firstErr = cmp.Or(firstErr, err)
			continue
		}
		l := layOut(records, known, options.HeaderLine > 0)
		if l.delimiter = delimiter; best.delimiter == 0 || slices.Compare(l.score[:], best.score[:]) > 0 {
			best = l
		}
	}
	switch {
	case best.delimiter != 0:
		return best, nil
	case firstErr != nil:
		return best, firstErr
	case options.HeaderLine > 0:
		return best, &format.Error{Err: fmt.Errorf("there is no header on line %d", options.HeaderLine), Remedies: headerRemedy}
	}
	return best, &format.Error{Err: errors.New("the file is empty; it needs at least a header that names the columns")}
}

var headerRemedy = []string{"header-line with the header's line"}

// sample returns the first records that are not blank, from a line on.
func sample(in *cells.Input, delimiter byte, firstLine int64) (records []record, err error) {
	s := scanner{delimiter: delimiter, spaced: true}
	at, line := in.At, in.Line
	for ; line < firstLine && at < len(in.Data); line++ { // a title need not be valid CSV
		end := bytes.IndexAny(in.Data[at:], "\r\n")
		if end < 0 {
			return nil, nil
		}
		if at += end + 1; bytes.HasPrefix(in.Data[at-1:], []byte("\r\n")) {
			at++
		}
	}
	for at < len(in.Data) && len(records) < sampleRecords {
		next, err := s.scan(in.Data, at, in.EOF)
		if err == errIncomplete {
			err = errors.New("the header does not end within the first 256 KiB; look for a quote that is never closed")
		}
		if err != nil {
			return records, &format.Error{Line: line, Err: err, Remedies: headerRemedy}
		}
		r := record{at: at, line: line, lines: s.lines, spaced: len(s.record) > 1}
		for i, cell := range s.record {
			value, start := string(in.Data[cell.Start:cell.End]), cell.Start
			if cell.Form == cells.Quoted {
				value, start = strings.ReplaceAll(value, `""`, `"`), start-1
			} else {
				value = strings.TrimSpace(value)
			}
			if r.cells = append(r.cells, value); value != "" {
				r.extent = i + 1
			}
			r.spaced = r.spaced && (i == 0 || in.Data[start-1] == ' ')
		}
		if r.extent > 0 {
			records = append(records, r)
		}
		at, line = next, line+int64(s.lines)
	}
	return records, nil
}

// layOut finds the header: the record with the most known names, or else the
// first that is as wide as the rows.
func layOut(records []record, known map[string]bool, first bool) layout {
	header, matches := 0, 0
	for i, r := range records {
		matched := make(map[string]bool)
		for _, cell := range r.cells {
			if name := cells.Fold(cell[:min(len(cell), 1024)]); name != "" && known[name] {
				matched[name] = true
			}
		}
		// A row of data can hold names too, so a header gives way only to a wider record.
		if len(matched) > matches && (i == 0 || !first && (matches == 0 && len(matched) == r.extent || r.extent > records[header].extent)) {
			header, matches = i, len(matched)
		}
	}
	if len(known) == 0 && !first {
		header = firstFullRecord(records)
	}
	l := layout{header: records[header], titled: header > 0}
	l.score[0] = matches
	if width := len(l.header.cells); width > 1 {
		for _, r := range records[header:] {
			if len(r.cells) == width {
				l.score[1]++
			}
		}
		l.score[2] = width
	}
	return l
}

func firstFullRecord(records []record) int {
	counts, usual := make(map[int]int), 0
	for _, r := range records {
		n := len(r.cells)
		if counts[n]++; counts[n] > counts[usual] || counts[n] == counts[usual] && n > usual {
			usual = n
		}
	}
	width := 0
	for _, r := range records {
		if len(r.cells) == usual {
			width = max(width, r.extent)
		}
	}
	header := slices.IndexFunc(records, func(r record) bool { return r.extent >= width })
	// What is nearly as wide and directly above is a header that lacks a name, not a title.
	for header > 0 {
		above := records[header-1]
		if above.extent <= max(1, width/2) || above.line+int64(above.lines) != records[header].line {
			break
		}
		header--
	}
	return header
}

// checkNames refuses a header that is more likely a row, when there are no fields to say.
func (l *layout) checkNames() error {
	values := 0
	for _, name := range l.header.cells {
		if cells.IsValue([]byte(name)) {
			values++
		}
	}
	if values == 0 || !l.titled && values < l.header.extent {
		return nil
	}
	return &format.Error{
		Line:     l.header.line,
		Err:      errors.New("the header seems to be here, but holds numbers or dates where names belong; add a header if the file has none"),
		Remedies: headerRemedy,
	}
}
