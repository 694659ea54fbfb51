package sqltext

import (
	"fmt"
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
func Fold(name string) string { return string(AppendFolded(nil, name)) }

// Match returns the position in columns of each of the wanted names. A name
// matches itself, else one that differs in case, else one that also differs in
// underscores. It is an error to match no column or two, or for two names to
// match one column.
func Match(wanted, columns []string) ([]int, error) {
	spellings := []func(string) string{func(s string) string { return s }, strings.ToLower, Fold}
	indexes := make([]map[string][]int, len(spellings))
	for s, spell := range spellings {
		indexes[s] = make(map[string][]int, len(columns))
		for i, column := range columns {
			indexes[s][spell(column)] = append(indexes[s][spell(column)], i)
		}
	}
	positions, taken := make([]int, len(wanted)), make(map[int]string, len(wanted))
	for w, name := range wanted {
		var found []int
		for s := 0; s < len(spellings) && found == nil; s++ {
			found = indexes[s][spellings[s](name)]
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
