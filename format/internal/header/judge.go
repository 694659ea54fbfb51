package header

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/millrace/millrace/format/internal/cells"
	"github.com/millrace/millrace/frame"
)

// A verdict counts the columns that say whether a record is a header.
type verdict struct {
	unlike  int  // a word above values, or a value above others of another kind
	like    int  // a value above values of its kind
	similar int  // a word for NULL, a value above nothing, or text that recurs below or is built like the codes there
	values  int  // cells that are no words
	words   int  // cells that are
	series  bool // the values count up or down, as the years or ranks of a wide table do
}

func (v verdict) surelyHeader() bool { return v.unlike > 0 && (v.values == 0 || v.series) }

func (v verdict) likeRow() bool {
	if v.series || v.unlike > v.like {
		return false
	}
	return v.like > 0 || v.similar > 0 || v.words == 0
}

func kindOf(cell string) frame.Kind { return cells.KindOf([]byte(cell)) }

func isValue(cell string) bool { return kindOf(cell) != frame.String }

func isMissing(cell string) bool { return cell == "" || cells.MeansNull([]byte(cell)) }

// judge compares the first record with those below it.
func judge(records []Record) (v verdict) {
	var numbers []int
	yearsBelow := false
	for i, cell := range records[0].Cells {
		if isMissing(cell) {
			if cell != "" {
				v.words, v.similar = v.words+1, v.similar+1
			}
			continue
		}
		var below []string
		for _, r := range records[1:] {
			if i < len(r.Cells) && !isMissing(r.Cells[i]) {
				below = append(below, r.Cells[i])
			}
		}
		kind, usual := kindOf(cell), usualKind(below)
		if kind == frame.String {
			v.words++
		} else {
			v.values++
		}
		if n, err := strconv.Atoi(cell); err == nil {
			numbers, yearsBelow = append(numbers, n), yearsBelow || slices.ContainsFunc(below, isYear)
		}
		switch {
		case len(below) == 0 && kind != frame.String:
			v.similar++
		case len(below) == 0 || kind != frame.String && usual == frame.String:
		case kind != usual:
			v.unlike++
		case kind != frame.String:
			v.like++
		case slices.Contains(below, cell) || isCodeLike(cell, below):
			v.similar++
		}
	}
	if n := len(numbers); n > 0 && n == v.values {
		if numbers[0] > numbers[n-1] {
			slices.Reverse(numbers)
		}
		years := !yearsBelow && inYears(numbers[0]) && inYears(numbers[n-1])
		v.series = slices.IsSorted(numbers) && len(slices.Compact(numbers)) == n && (years && v.unlike > 0 || n > 1 && (years || v.unlike > 0))
	}
	return v
}

func inYears(n int) bool { return n >= 1700 && n <= 2200 }

func isYear(cell string) bool {
	n, err := strconv.Atoi(cell)
	return err == nil && inYears(n)
}

// usualKind returns the kind that most of the cells have, or else String.
func usualKind(column []string) frame.Kind {
	counts := make(map[frame.Kind]int)
	for _, cell := range column {
		kind := kindOf(cell)
		if counts[kind]++; 2*counts[kind] > len(column) {
			return kind
		}
	}
	return frame.String
}

// isCodeLike reports whether a cell and all those below it are addresses, start with a digit, or have digits in one pattern.
func isCodeLike(cell string, below []string) bool {
	all := func(are func(string) bool) bool {
		return are(cell) && !slices.ContainsFunc(below, func(other string) bool { return !are(other) })
	}
	first := pattern(cell)
	return all(func(s string) bool { return strings.Contains(s[1:], "@") || strings.Contains(s, "://") }) ||
		all(func(s string) bool { return unicode.IsDigit(rune(s[0])) }) ||
		all(func(s string) bool { return strings.ContainsAny(s, "0123456789@") && pattern(s) == first })
}

// pattern returns what is left of a cell without its letters and digits.
func pattern(cell string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return -1
		}
		return r
	}, cell)
}
