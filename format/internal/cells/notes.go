package cells

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"

	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/frame"
)

// noteDoubts warns of what kept inferred columns from being numbers or dates.
func (r *reader) noteDoubts() {
	for i := range r.parsers {
		if p := &r.parsers[i]; p.inferred && r.fields[i].Kind == frame.String {
			if why := p.whyText(r.sample); why != "" {
				r.warn(fmt.Sprintf("column %q stays text, as %s", r.fields[i].Name, why))
			}
		}
	}
	if name, word := r.findUnits(); word != nil && !r.parsers[0].JSON {
		r.warn(fmt.Sprintf("line %d looks like units or a second header, and is read as a row: its %s makes column %q text",
			r.sample[0].Lines[0], exact.Show(word), name))
	}
}

// whyText returns the reason why a column is text, if an option would change that.
func (p *parser) whyText(sample []*Batch) string {
	if p.doubt != nil {
		return fmt.Sprintf("nothing settles the decimal mark of %s; the option decimal-point or decimal-comma does", exact.Show(p.doubt))
	}
	if p.formats == nil {
		return ""
	}
	var odd []byte
	dates, others := 0, 0
	for s, form := range p.values(sample) {
		m, ok, _ := p.readMoment(s, form)
		if m.formatted || ok && m.shortYear {
			dates++
		} else if others++; others > dates+100 {
			break
		}
		if odd == nil && !m.formatted {
			odd = s
		}
	}
	if odd == nil || dates < others {
		return ""
	}
	return fmt.Sprintf("%s is no date in a format that was given", exact.Show(odd))
}

// noteEscapes warns of a \N in the first rows that is kept as text, though MySQL writes that for NULL.
func (r *reader) noteEscapes(b *Batch) {
	for i := range r.parsers {
		for row, cell := range b.column(r.parsers[i].index) {
			if r.fields[i].Kind == frame.String && cell.Form == Bare && string(b.Data[cell.Start:cell.End]) == `\N` {
				r.warn(fmt.Sprintf(`line %d has \N, which is read as text; if it is MySQL's NULL, the file needs the option escape backslash`, b.Lines[row]))
				return
			}
		}
	}
}

// findUnits returns a word of the first row that stands above nothing but
// numbers, unless that row has values too.
func (r *reader) findUnits() (name string, word []byte) {
	b := r.sample[0]
	for i := range r.parsers {
		p := &r.parsers[i]
		column := b.column(p.index)
		if len(column) == 0 {
			continue
		}
		first := bytes.TrimSpace(b.Data[column[0].Start:column[0].End])
		switch {
		case len(first) == 0 || MeansNull(first):
		case KindOf(first) != frame.String:
			return "", nil
		case word == nil && p.inferred && r.fields[i].Kind == frame.String:
			words, numbers := 0, 0
			for s := range p.values(r.sample[:1]) {
				if isNumber(s) {
					numbers++
				} else if words++; words > 1 {
					break
				}
			}
			if words == 1 && numbers > 0 {
				name, word = r.fields[i].Name, first
			}
		}
	}
	return name, word
}

var totalLabel = regexp.MustCompile(`(?i)^((grand |sub-?)?totals?|sum|summe|gesamt|totale|totaal|итого|合计|合計)($|[ :])`)

// noteTotals warns, at the empty batch that ends a file, if one of its last rows looked like totals.
func (r *reader) noteTotals(b *Batch) {
	const footer = 5 // notes may follow the totals
	if len(b.Lines) == 0 && r.total != "" {
		r.warn(r.total)
	}
	r.total = ""
	for row := max(0, len(b.Lines)-footer); row < len(b.Lines); row++ {
		if label := r.firstValue(b, row); totalLabel.Match(label) {
			r.total = fmt.Sprintf("line %d, which starts with %s, looks like totals, and is read as a row", b.Lines[row], exact.Show(label))
		}
	}
}

func (r *reader) firstValue(b *Batch, row int) []byte {
	for i := range r.parsers {
		if column := b.column(r.parsers[i].index); row < len(column) && column[row].Start < column[row].End {
			return bytes.TrimSpace(b.Data[column[row].Start:column[row].End])
		}
	}
	return nil
}

// Lines gathers the lines of which one thing is to be said, so that a thousand make one warning.
type Lines struct {
	count int64
	runs  [][2]int64 // the first few, each as its first and last line
	more  bool
}

// Add notes the lines from one to another.
func (l *Lines) Add(first, last int64) {
	const shown = 20
	l.count += last - first + 1
	switch n := len(l.runs); {
	case n > 0 && l.runs[n-1][1] == first-1:
		l.runs[n-1][1] = last
	case n < shown:
		l.runs = append(l.runs, [2]int64{first, last})
	default:
		l.more = true
	}
}

// Report tells warn, which may be nil, what the lines or rows so far are, and forgets them.
func (l *Lines) Report(warn func(string), noun, what string) {
	var runs []string
	for _, run := range l.runs {
		if run[0] == run[1] {
			runs = append(runs, fmt.Sprint(run[0]))
		} else {
			runs = append(runs, fmt.Sprintf("%d-%d", run[0], run[1]))
		}
	}
	if l.more {
		runs = append(runs, "...")
	}
	switch {
	case warn == nil || l.count == 0:
	case l.count == 1:
		warn(fmt.Sprintf("%s %s is %s", noun, runs[0], what))
	default:
		warn(fmt.Sprintf("%d %ss are %s: %s", l.count, noun, what, strings.Join(runs, ", ")))
	}
	*l = Lines{}
}
