package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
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

// An alignedTable prints rows for people.
type alignedTable struct {
	out     *bufio.Writer
	header  []string // until it is printed
	widths  []int
	numeric []bool
	page    [][]string
	bytes   int
}

// printTable prints a stream, up to its error if it has one, and returns the number of rows.
func printTable(out io.Writer, frames frame.Stream) (rows int64, err error) {
	t := alignedTable{out: bufio.NewWriter(out)}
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
		k := field.Kind
		t.header = append(t.header, oneLine(field.Name))
		t.numeric = append(t.numeric, k.IsInteger() || k.IsDecimal() || k == frame.Float32 || k == frame.Float64)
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

func (t *alignedTable) flush() error {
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
	t.page, t.bytes = t.page[:0], 0
	return t.out.Flush()
}
