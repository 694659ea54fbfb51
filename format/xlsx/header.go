package xlsx

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/internal/cells"
	"github.com/millrace/millrace/frame"
)

// maxTitleRows is how far down the header is looked for, not counting blank rows.
const maxTitleRows = 30

var headerRemedies = []string{"header-line with the header's row", "no-header"}

// filled returns the cells of a row that show something.
func (r *row) filled() []cell { return slices.DeleteFunc(slices.Clone(r.cells), r.isEmpty) }

func isValue(c cell) bool { return c.kind != frame.String }

// findHeader returns the header's place among the first rows that are not blank.
func findHeader(rows []*row, options format.ReadOptions) (int, error) {
	if options.HeaderLine > 0 {
		if rows[0].number != options.HeaderLine {
			return 0, &format.Error{Err: fmt.Errorf("there is no header in row %d, which is blank", options.HeaderLine), Remedies: headerRemedies[:1]}
		}
		return 0, nil
	}
	if at, found := byKnownNames(rows, options); found {
		return at, nil
	}
	at := afterTitles(rows)
	switch {
	case at > 0 && !areTitles(rows[:at], rows[at], rows[at+1:]):
		return 0, &format.Error{
			Err:      fmt.Errorf("the header is ambiguous: it could be row %d, or a fuller row such as %d", rows[0].number, rows[at].number),
			Remedies: headerRemedies,
		}
	case isLikeTheRest(rows[at], rows[at+1:]):
		return 0, &format.Error{
			Line:     int64(rows[at].number),
			Err:      errors.New("the header is ambiguous: it holds numbers or dates where the rows below it do"),
			Remedies: []string{fmt.Sprint("header-line ", rows[at].number), "no-header"},
		}
	}
	return at, nil
}

// byKnownNames finds the first row with the most of the names that the options know.
func byKnownNames(rows []*row, options format.ReadOptions) (at int, found bool) {
	known := make(map[string]bool)
	for _, field := range options.Fields {
		known[cells.Fold(field.Name)] = true
	}
	for _, name := range options.Columns {
		known[cells.Fold(name)] = true
	}
	for name := range options.Rename {
		known[cells.Fold(name)] = true
	}
	most := 0
	for i, r := range rows[:min(len(rows), maxTitleRows)] {
		filled, matched := r.filled(), make(map[string]bool)
		for _, c := range filled {
			if name := cells.Fold(string(r.value(c))); known[name] {
				matched[name] = true
			}
		}
		// A row of data can hold names too, so a header gives way only to a fuller row.
		if len(matched) > most && (most == 0 || len(filled) > len(rows[at].filled())) {
			at, most = i, len(matched)
			found = 2*most > len(filled) || i == 0 && most > 1
		}
	}
	return at, found
}

// afterTitles returns the first row that is over half as full as the fullest. Pairs
// of a label and a value are passed over too, if a blank row parts them from a fuller row.
func afterTitles(rows []*row) int {
	counts := make([]int, len(rows))
	for i, r := range rows {
		counts[i] = len(r.filled())
	}
	widest := slices.Max(counts)
	at := max(0, slices.IndexFunc(counts, func(n int) bool { return n > max(1, widest/2) }))
	if next := slices.IndexFunc(counts, func(n int) bool { return n > 2 }); next > at && next <= maxTitleRows/3 &&
		rows[next].number > rows[next-1].number+1 && !slices.ContainsFunc(rows[next].filled(), isValue) {
		return next
	}
	return at
}

// areTitles reports whether nothing suggests that the rows above a header belong to its table.
func areTitles(above []*row, header *row, below []*row) bool {
	names, last := header.filled(), above[len(above)-1]
	if len(above) >= maxTitleRows || slices.ContainsFunc(names, isValue) {
		return false
	}
	if title := last.filled(); last.number == header.number-1 && title[0].column > names[0].column {
		return false // a header whose first columns have no name
	}
	fullestTitle, fuller := 0, 0
	for _, r := range above {
		fullestTitle = max(fullestTitle, len(r.filled()))
	}
	for _, r := range below {
		if len(r.filled()) > min(fullestTitle, 2) {
			fuller++
		}
	}
	return 2*fuller >= len(below)
}

// isLikeTheRest reports whether a header has values, and no name above a column of values.
func isLikeTheRest(header *row, below []*row) bool {
	names := header.filled()
	if !slices.ContainsFunc(names, isValue) {
		return false
	}
	lead := make(map[int]int) // of values over text, by column
	for _, r := range below {
		for _, c := range r.filled() {
			if lead[c.column]--; isValue(c) {
				lead[c.column] += 2
			}
		}
	}
	return !slices.ContainsFunc(names, func(c cell) bool { return !isValue(c) && lead[c.column] > 0 })
}

// namesIn returns a header's names by column. A cell that is merged with one above it has that one's name.
func namesIn(header *row, above []*row, merged []area, width int) []string {
	names := make([]string, width)
	for _, c := range header.filled() {
		names[c.column] = strings.TrimSpace(string(header.value(c)))
	}
	for _, a := range merged {
		if a.top == header.number || !a.hasRow(header.number) || a.left >= width || names[a.left] != "" {
			continue
		}
		if i := slices.IndexFunc(above, func(r *row) bool { return r.number == a.top }); i >= 0 {
			if j := slices.IndexFunc(above[i].cells, func(c cell) bool { return c.column == a.left }); j >= 0 {
				names[a.left] = strings.TrimSpace(string(above[i].value(above[i].cells[j])))
			}
		}
	}
	return names
}

// checkOneRow refuses a header whose merged cells show that it goes on in the row below.
func checkOneRow(header *row, below []*row, merged []area) error {
	if len(below) == 0 {
		return nil
	}
	next := below[0]
	filled := next.filled()
	for _, a := range merged {
		if a.top != header.number {
			continue
		}
		if a.hasRow(next.number) || slices.ContainsFunc(filled, func(c cell) bool { return c.column > a.left && c.column <= a.right }) {
			return &format.Error{
				Line:     int64(header.number),
				Err:      fmt.Errorf("the header is ambiguous: the merged cells %s suggest that it takes several rows", a),
				Remedies: []string{"header-line with the header's last row"},
			}
		}
	}
	return nil
}
