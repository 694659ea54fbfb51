package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/millrace/millrace/frame"
)

const (
	// A table is printed in pages of so many rows or bytes, so that it needs little
	// memory. Its columns fit the first page, and widen if a later one needs it.
	pageRows, pageBytes = 1000, 1 << 20
	// A longer value overhangs its column, and does not widen it for every row.
	widestColumn = 80
)

// An alignedTable prints rows for people. If those of its first page are wider
// than the screen, each value gets a line of its own.
type alignedTable struct {
	out     *bufio.Writer
	header  []string // until it is printed
	widths  []int
	numeric []bool
	page    [][]string
	bytes   int

	screen  int      // its width, or 0 if there is no limit
	names   []string // padded, once the rows are found too wide for it
	printed int      // rows, in that form
}

// printTable prints a stream, up to its error if it has one, and returns the number of rows.
func printTable(out io.Writer, frames frame.Stream, screen int) (rows int64, err error) {
	t := alignedTable{out: bufio.NewWriter(out), screen: screen}
	for f, err := range frames {
		if err != nil {
			return rows, cmp.Or(err, t.flush())
		}
		if t.widths == nil {
			t.start(f.Fields())
		}
		for i := range f.Len() {
			if t.add(f, i); len(t.page) >= pageRows || t.bytes >= pageBytes {
				if err := t.flush(); err != nil {
					return rows, err
				}
			}
		}
		rows += int64(f.Len())
	}
	return rows, t.flush()
}

func (t *alignedTable) start(fields []frame.Field) {
	t.widths = make([]int, len(fields))
	for _, field := range fields {
		t.header = append(t.header, oneLine(field.Name))
		t.numeric = append(t.numeric, field.Kind.IsNumber())
	}
	t.fit(t.header)
}

func (t *alignedTable) add(f *frame.Frame, row int) {
	cells := make([]string, f.Width())
	for i := range cells {
		cells[i] = cellText(f.Column(i), row)
		t.bytes += len(cells[i])
	}
	t.fit(cells)
	t.page = append(t.page, cells)
}

func cellText(c *frame.Column, row int) string {
	switch {
	case c.IsNull(row):
		return "NULL"
	case c.Kind == frame.Variant:
		var value frame.Column
		c.Variant(&value, row)
		return cellText(&value, 0)
	case c.Kind == frame.Bool && c.SQLType == "BOOL":
		return fmt.Sprint(c.Value(row))
	case c.Kind == frame.Bytes:
		return fmt.Sprintf("0x%X", c.Bytes(row))
	}
	return oneLine(string(c.AppendText(nil, row)))
}

func (t *alignedTable) fit(cells []string) {
	for i, cell := range cells {
		t.widths[i] = max(t.widths[i], min(runewidth.StringWidth(cell), widestColumn))
	}
}

func (t *alignedTable) isTooWide() bool {
	widths := slices.Clone(t.widths)
	for _, cells := range t.page {
		for i, cell := range cells {
			widths[i] = max(widths[i], runewidth.StringWidth(cell))
		}
	}
	total := 2 * (len(widths) - 1)
	for _, width := range widths {
		total += width
	}
	return t.screen > 0 && total > t.screen && len(widths) > 1 && len(t.page) > 0
}

func (t *alignedTable) flush() error {
	if t.header != nil && t.isTooWide() {
		longest := slices.MaxFunc(t.header, func(a, b string) int { return runewidth.StringWidth(a) - runewidth.StringWidth(b) })
		for _, name := range t.header {
			t.names = append(t.names, runewidth.FillRight(name, runewidth.StringWidth(longest)))
		}
		t.header = nil
	}
	if t.names != nil {
		t.printRecords()
	} else {
		t.printLines()
	}
	t.page, t.bytes = t.page[:0], 0
	return t.out.Flush()
}

func (t *alignedTable) printRecords() {
	for _, cells := range t.page {
		t.printed++
		fmt.Fprintf(t.out, "-- row %d\n", t.printed)
		for i, cell := range cells {
			fmt.Fprintf(t.out, "%s  %s\n", t.names[i], cell)
		}
	}
}

func (t *alignedTable) printLines() {
	if t.header != nil {
		rules := make([]string, len(t.widths))
		for i, width := range t.widths {
			rules[i] = strings.Repeat("-", width)
		}
		t.page, t.header = append([][]string{t.header, rules}, t.page...), nil
	}
	for _, cells := range t.page {
		for i, cell := range cells {
			if t.numeric[i] {
				cells[i] = runewidth.FillLeft(cell, t.widths[i])
			} else if i < len(cells)-1 {
				cells[i] = runewidth.FillRight(cell, t.widths[i])
			}
		}
		fmt.Fprintln(t.out, strings.Join(cells, "  "))
	}
}
