package xlsx

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/internal/header"
)

// maxTitleRows is how many rows above the option HeaderLine are kept, for their merged cells.
const maxTitleRows = 30

var headerRemedy = []string{"header-line with the header's row"}

// filled returns the cells of a row that show something.
func (r *row) filled() []cell { return slices.DeleteFunc(slices.Clone(r.cells), r.isEmpty) }

// findHeader returns the header's place among the first rows that are not blank,
// which is where it would be if they were saved as CSV.
func findHeader(rows []*row, options format.ReadOptions) (int, error) {
	if options.HeaderLine > 0 && rows[0].number != options.HeaderLine {
		return 0, &format.Error{Err: fmt.Errorf("there is no header in row %d, which is blank", options.HeaderLine), Remedies: headerRemedy}
	}
	rows = rows[:min(len(rows), header.Sample)]
	var used []int
	for _, r := range rows {
		for _, c := range r.filled() {
			used = append(used, c.column)
		}
	}
	slices.Sort(used)
	used = slices.Compact(used)
	records := make([]header.Record, len(rows))
	for i, r := range rows {
		records[i] = header.Record{Line: int64(r.number), Lines: 1, Cells: make([]string, max(len(used), 1))}
		for _, c := range r.filled() {
			at, _ := slices.BinarySearch(used, c.column)
			records[i].Cells[at] = cmp.Or(strings.TrimSpace(string(r.value(c))), "=") // a formula without a result
		}
	}
	place, err := header.Find(records, options)
	return place.Index, err
}

// namesIn returns a header's names by column. A cell that is merged with one above it has that one's name.
func namesIn(head *row, above []*row, merged []area, width int) []string {
	names := make([]string, width)
	for _, c := range head.filled() {
		names[c.column] = strings.TrimSpace(string(head.value(c)))
	}
	for _, a := range merged {
		if a.top == head.number || !a.hasRow(head.number) || a.left >= width || names[a.left] != "" {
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
func checkOneRow(head *row, below []*row, merged []area) error {
	if len(below) == 0 {
		return nil
	}
	next := below[0]
	filled := next.filled()
	for _, a := range merged {
		if a.top != head.number {
			continue
		}
		if a.hasRow(next.number) || slices.ContainsFunc(filled, func(c cell) bool { return c.column > a.left && c.column <= a.right }) {
			return &format.Error{
				Line:     int64(head.number),
				Err:      fmt.Errorf("the header is ambiguous: the merged cells %s suggest that it takes several rows", a),
				Remedies: []string{"header-line with the header's last row"},
			}
		}
	}
	return nil
}
