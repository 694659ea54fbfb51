package xlsx

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"regexp"
	"strings"

	"github.com/xuri/excelize/v2"
)

// An area is a rectangle of cells. Its columns count from 0 and its rows from 1.
type area struct{ left, top, right, bottom int }

func parseArea(reference string) (a area, ok bool) {
	from, to, _ := strings.Cut(reference, ":")
	left, top, errFrom := excelize.CellNameToCoordinates(from)
	right, bottom, errTo := excelize.CellNameToCoordinates(cmp.Or(to, from))
	return area{left - 1, top, right - 1, bottom}, errFrom == nil && errTo == nil && left <= right && top <= bottom
}

func (a area) String() string { return cellName(a.left, a.top) + ":" + cellName(a.right, a.bottom) }

func (a area) hasRow(number int) bool { return a.top <= number && number <= a.bottom }

// merges returns a sheet's merged cells, which it lists after its rows. Reading
// to its end also checks the sheet's checksum, before any row is trusted.
func (w *workbook) merges(of *sheet) (merged []area, err error) {
	part, err := w.open(of)
	if err != nil {
		return nil, err
	}
	defer part.Close()
	rest := bufio.NewReaderSize(part, 64<<10)
	if err := skipToTagAfter(rest, []byte("mergeCells")); err == io.EOF {
		return nil, nil
	} else if err != nil {
		return nil, damaged(err)
	}
	for t := w.tokens(rest); ; {
		start, err := t.nextElement()
		if err == io.EOF {
			return merged, nil
		} else if err != nil {
			return nil, err
		}
		if start.Name.Local != "mergeCell" {
			continue
		}
		if a, ok := parseArea(attribute(start, "ref")); ok {
			if err := w.hold(64, "the sheet's merged cells"); err != nil {
				return nil, err
			}
			merged = append(merged, a)
		}
	}
}

// skipToTagAfter finds a word many times faster than parsing the XML before it would.
func skipToTagAfter(r *bufio.Reader, word []byte) error {
	for _, wanted := range [][]byte{word, {'<'}} {
		for {
			window, err := r.Peek(r.Size())
			if at := bytes.Index(window, wanted); at >= 0 && (err == nil || err == io.EOF) {
				_, _ = r.Discard(at) // it is buffered
				break
			}
			if err != nil {
				return err
			}
			_, _ = r.Discard(len(window) - len(wanted))
		}
	}
	return nil
}

// totals returns the rows that a sheet's tables declare to be their totals, by number.
func (w *workbook) totals(of *sheet) (map[int]area, error) {
	links, err := w.links(of.partName)
	if err != nil {
		return nil, err
	}
	rows := make(map[int]area)
	for _, l := range links {
		if l.Type != "table" || w.parts[l.Target] == nil {
			continue
		}
		var table struct {
			Ref        string `xml:"ref,attr"`
			TotalsRows int    `xml:"totalsRowCount,attr"`
		}
		if err := w.decode(l.Target, &table); err != nil {
			return nil, err
		}
		if a, ok := parseArea(table.Ref); ok && table.TotalsRows > 0 {
			rows[a.bottom] = a
		}
	}
	return rows, nil
}

var sumFormula = regexp.MustCompile(`^[=+]?(?:SUM\(|SUBTOTAL\(\d+, ?)([$A-Z0-9]+:[$A-Z0-9]+)\)$`)

// sumsAbove reports whether a cell's formula is the total of cells above it.
func sumsAbove(formula []byte, column, row int) bool {
	match := sumFormula.FindSubmatch(formula)
	if match == nil {
		return false
	}
	a, ok := parseArea(string(match[1]))
	return ok && a.left == column && a.right == column && a.bottom < row
}
