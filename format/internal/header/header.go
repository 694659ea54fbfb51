// Package header finds the line that names the columns of a CSV file or a
// sheet. A line is passed over only on evidence; doubt is an error that names
// the option which settles it.
package header

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/internal/cells"
	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/internal/columns"
)

// Sample is how many records are looked at to find the header.
const Sample = 64

// A Record is a row near the start of a file. It is not blank.
type Record struct {
	Line   int64
	Lines  int // that it takes
	Cells  []string
	Spaced bool // a space follows every delimiter, as in prose
}

// extent returns the number of cells up to the last that is not empty.
func (r Record) extent() int {
	n := len(r.Cells)
	for n > 0 && r.Cells[n-1] == "" {
		n--
	}
	return n
}

func (r Record) isComment() bool { return strings.HasPrefix(r.Cells[0], "#") }

// A Place says which record is the header.
type Place struct {
	Index int
	Known int // how many of its names the options have
}

// Find returns the header's place. With an error it returns the likeliest.
// Under the option HeaderLine the records start at that line.
func Find(records []Record, options format.ReadOptions) (Place, error) {
	if options.HeaderLine > 0 {
		records = records[:1]
	}
	if place := byNames(records, options); options.HeaderLine > 0 || options.Fields != nil && place.Known > 0 {
		return place, nil
	}
	index, err := byShape(records)
	if err == nil && judge(records[index:]).likeRow() {
		err = &format.Error{
			Line:     records[index].Line,
			Err:      errors.New("the line could be the header or the first row, as it is like the rows below it"),
			Remedies: []string{"no-header", remedy(records[index])},
		}
	}
	return Place{Index: index}, err
}

func remedy(r Record) string { return fmt.Sprintf("header-line %d", r.Line) }

// byNames finds the record that has the most names which the options know.
func byNames(records []Record, options format.ReadOptions) (place Place) {
	known := knownNames(options)
	for i, r := range records {
		matched := make(map[string]bool)
		for position, cell := range r.Cells {
			if name := cells.Fold(columns.Usable(cell[:min(len(cell), 4096)], position)); cell != "" && known[name] {
				matched[name] = true
			}
		}
		// A row of data can hold names too, so a header gives way only to a wider record or to one of nothing but names.
		if len(matched) > place.Known && (i == 0 || len(matched) == r.extent() || r.extent() > records[place.Index].extent() ||
			place.Known == 0 && len(matched) > 1) {
			place = Place{Index: i, Known: len(matched)}
		}
	}
	return place
}

func knownNames(options format.ReadOptions) map[string]bool {
	known := make(map[string]bool, len(options.Fields))
	for _, field := range options.Fields {
		known[cells.Fold(field.Name)] = true
	}
	for _, name := range options.Columns {
		known[cells.Fold(name)] = true
	}
	for name := range options.Rename {
		known[cells.Fold(name)] = true
	}
	return known
}

// byShape finds the first record that has the shape of the rows, if those above it are surely no header.
func byShape(records []Record) (int, error) {
	width, full := shapeOf(records)
	odd := func(i int) bool {
		r := records[i]
		prose := r.Spaced && i+1 < len(records) && !records[len(records)-1].Spaced
		return r.isComment() || prose || r.extent() > width || len(r.Cells) < full || full > 1 && r.extent() <= max(1, full/2)
	}
	index := 0
	for index < len(records) && odd(index) {
		index++
	}
	switch labels := afterLabels(records, full); {
	case labels > index && judge(records[labels:]).surelyHeader():
		return labels, nil
	case labels > index:
		index = labels
	case index == len(records):
		return 0, nil
	case index == 0 && mayBeTitle(records):
		index = 1
	case index == 0, judge(records[index:]).surelyHeader(), isSetApart(records[:index+1], width):
		return index, nil
	default:
		// The line above may be a header that is only untidy, as #id,name is.
		above := records[index-1:]
		verdict := judge(above)
		tight := above[0].isComment() && !strings.HasPrefix(above[0].Cells[0], "# ") && !above[0].Spaced && len(above[0].Cells) == width && (width > 1 || index == 1)
		if (tight || verdict.surelyHeader() && above[0].extent() > 1) && !slices.ContainsFunc(records[:index-1], func(r Record) bool { return !r.isComment() }) {
			return index - 1, nil
		}
		if judge(records).surelyHeader() && records[0].extent() > 1 && !records[0].isComment() {
			return 0, nil
		}
	}
	return index, &format.Error{
		Line:     records[0].Line,
		Err:      fmt.Errorf("the line could be the header, or a title above a header on line %d", records[index].Line),
		Remedies: []string{remedy(records[0]), remedy(records[index])},
	}
}

// afterLabels returns the first full record, if it has only words and a blank line parts
// it from what is above, such as pairs of a label and its value. Otherwise it returns 0.
func afterLabels(records []Record, full int) int {
	at := slices.IndexFunc(records, func(r Record) bool { return r.extent() >= full })
	if at <= 0 || at == len(records)-1 || !isAfterGap(records[:at+1]) || slices.ContainsFunc(records[at].Cells[:full], func(cell string) bool { return cell == "" || isValue(cell) }) {
		return 0
	}
	return at
}

// isAfterGap reports whether a blank line stands above the last record.
func isAfterGap(records []Record) bool {
	above := records[len(records)-2]
	return above.Line+int64(above.Lines) < records[len(records)-1].Line
}

// shapeOf returns how many cells most records have, and the greatest extent among those.
func shapeOf(records []Record) (width, full int) {
	counts := make(map[int]int)
	for _, r := range records {
		if n := len(r.Cells); !r.isComment() {
			if counts[n]++; counts[n] >= counts[width] {
				width = n
			}
		}
	}
	for _, r := range records {
		if len(r.Cells) == width && !r.isComment() {
			full = max(full, r.extent())
		}
	}
	return width, full
}

// isSetApart reports whether the records above the last are comments of another
// width than the rows, or are single cells with a blank line below them.
func isSetApart(records []Record, width int) bool {
	n := len(records) - 1
	above := records[n-1]
	gap := isAfterGap(records)
	return !slices.ContainsFunc(records[:n], func(r Record) bool {
		comment := r.isComment() && (len(above.Cells) != width || gap && width > 1)
		return !comment && (!gap || r.extent() > 1 || records[n].Spaced)
	})
}

// mayBeTitle reports whether the first record, though as wide as the rows, reads
// like a sentence and has an evident header below it.
func mayBeTitle(records []Record) bool {
	if len(records) < 3 || records[0].extent() < 2 || slices.Contains(records[1].Cells, "") || !judge(records[1:]).surelyHeader() {
		return false
	}
	return strings.Contains(records[0].Cells[0], " ") || slices.ContainsFunc(records[0].Cells, isValue)
}

// Report tells the options' Warn of the records above the header.
func Report(skipped []Record, options format.ReadOptions) {
	for _, r := range skipped {
		if options.Warn != nil {
			options.Warn(fmt.Sprintf("line %d, %s, is above the header, and is skipped", r.Line, exact.Show([]byte(strings.Join(r.Cells[:r.extent()], " ")))))
		}
	}
}

// Unnamed returns the positions that have no name and, by filled, no values,
// as spreadsheets leave them. One that the options know by its number is a column.
func Unnamed(names []string, filled []bool, options format.ReadOptions) (blank []int) {
	known := knownNames(options)
	for i, name := range names {
		if name == "" && (i >= len(filled) || !filled[i]) && !known[cells.Fold(columns.Numbered(i))] {
			blank = append(blank, i)
		}
	}
	return blank
}

// Numbered names the columns of a file that has no header: by the option
// Columns if that has a new name for each, else by the Fields in their order,
// else by their numbers.
func Numbered(width int, options format.ReadOptions) ([]string, error) {
	names := make([]string, width)
	for i := range names {
		names[i] = columns.Numbered(i)
	}
	numbered := func(name string) bool { return slices.Contains(names, name) }
	switch {
	case len(options.Rename) > 0 || slices.ContainsFunc(options.Columns, numbered):
	case len(options.Columns) == width:
		return options.Columns, nil
	case len(options.Columns) > 0:
		return nil, &format.Error{
			Err:      fmt.Errorf("the rows have %d fields, and %d columns are named", width, len(options.Columns)),
			Remedies: []string{"columns with a name for each field, or with those to keep of column_1, column_2 and so on"},
		}
	case len(options.Fields) == width:
		for i, field := range options.Fields {
			names[i] = field.Name
		}
	case options.Fields != nil && !knownNames(options)[cells.Fold(columns.Numbered(0))]:
		return nil, &format.Error{
			Err:      fmt.Errorf("the rows have %d fields, and the table has %d columns", width, len(options.Fields)),
			Remedies: []string{"columns with a name for each field"},
		}
	}
	return names, nil
}
