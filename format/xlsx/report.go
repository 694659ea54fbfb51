package xlsx

import "github.com/millrace/millrace/format/internal/cells"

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

// A report gathers rows by topic.
type report struct {
	warn func(string)
	rows [topics]cells.Lines
}

func (r *report) add(t topic, first, last int) { r.rows[t].Add(int64(first), int64(last)) }

func (r *report) flush() {
	for t := range r.rows {
		r.rows[t].Report(r.warn, "row", sayings[t])
	}
}
