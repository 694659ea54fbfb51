package xlsx

import (
	"fmt"
	"strings"
)

// A topic is something that may be said of many rows.
type topic int

const (
	titleRows topic = iota
	blankRows
	tableTotals
	sums
	topics
)

var sayings = [topics]string{
	titleRows:   "skipped above the header",
	blankRows:   "skipped as blank",
	tableTotals: "skipped as a table's totals",
	sums:        "read as data, though a formula there adds up the cells above it",
}

// A report gathers rows by topic, so that a thousand blank rows make one warning.
type report struct {
	warn   func(string)
	listed [topics][]string
	counts [topics]int
	more   [topics]bool
}

func (r *report) add(t topic, first, last int) {
	const mostListed = 20
	switch r.counts[t] += last - first + 1; {
	case len(r.listed[t]) == mostListed:
		r.more[t] = true
	case first == last:
		r.listed[t] = append(r.listed[t], fmt.Sprint(first))
	default:
		r.listed[t] = append(r.listed[t], fmt.Sprintf("%d to %d", first, last))
	}
}

func (r *report) flush() {
	for t, count := range r.counts {
		switch list := strings.Join(r.listed[t], ", "); {
		case count == 1:
			r.warn(fmt.Sprintf("row %s is %s", list, sayings[t]))
		case r.more[t]:
			r.warn(fmt.Sprintf("%d rows are %s: %s and more", count, sayings[t], list))
		case count > 1:
			r.warn(fmt.Sprintf("%d rows are %s: %s", count, sayings[t], list))
		}
	}
	*r = report{warn: r.warn}
}
