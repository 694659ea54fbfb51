package sqltext

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// AppendFolded appends a name in lower case, without underscores.
func AppendFolded(dst []byte, name string) []byte {
	for _, r := range name {
		if r != '_' {
			dst = utf8.AppendRune(dst, unicode.ToLower(r))
		}
	}
	return dst
}

// Fold returns a name in lower case, without underscores.
func Fold(name string) string {
	var room [64]byte
	return string(AppendFolded(room[:0], name))
}

// closest narrows columns that are alike to those spelled as name is, or else to those that differ only in case.
func closest(name string, columns []string, alike []int) []int {
	for _, spell := range []func(string) string{strings.Clone, strings.ToLower} {
		if found := slices.DeleteFunc(slices.Clone(alike), func(i int) bool { return spell(columns[i]) != spell(name) }); len(found) > 0 {
			return found
		}
	}
	return alike
}

// Match returns the position in columns of each of the wanted names. A name
// matches itself, else one that differs in case, else one that also differs in
// underscores. It is an error to match no column or two, or for two names to
// match one column.
func Match(wanted, columns []string) ([]int, error) {
	// Names that match in any way are the same when folded.
	alike := make(map[string][]int, len(columns))
	all := make([]int, len(columns))
	for i, column := range columns {
		folded := Fold(column)
		if all[i] = i; alike[folded] == nil {
			alike[folded] = all[i : i+1 : i+1]
		} else {
			alike[folded] = append(alike[folded], i)
		}
	}
	positions, taken := make([]int, len(wanted)), make(map[int]string, len(wanted))
	for w, name := range wanted {
		var room [64]byte
		found := alike[string(AppendFolded(room[:0], name))]
		if len(found) > 1 {
			found = closest(name, columns, found)
		}
		if len(found) == 0 {
			return nil, fmt.Errorf("there is no column %q; the columns are %s", name, strings.Join(columns, ", "))
		}
		if len(found) > 1 {
			return nil, fmt.Errorf("%q could be column %q or %q; spell it as one of them", name, columns[found[0]], columns[found[1]])
		}
		if other, twice := taken[found[0]]; twice {
			return nil, fmt.Errorf("%q and %q both name column %q; drop or rename one", other, name, columns[found[0]])
		}
		positions[w], taken[found[0]] = found[0], name
	}
	return positions, nil
}
