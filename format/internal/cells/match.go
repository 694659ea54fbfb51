package cells

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/sqltext"
)

// Fold returns what is left of a name without its case and spacing.
func Fold(name string) string {
	return sqltext.Fold(strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '-' || r == '\uFEFF' || r == '\u200B' {
			return -1
		}
		return r
	}, name))
}

// ByFold groups fields by the Fold of their names.
func ByFold(fields []frame.Field) map[string][]frame.Field {
	groups := make(map[string][]frame.Field, len(fields))
	for _, field := range fields {
		key := Fold(field.Name)
		groups[key] = append(groups[key], field)
	}
	return groups
}

// Match returns the field that each of a file's names means. Without fields,
// it returns fields of those names that have no type.
func Match(given []string, fields []frame.Field) ([]frame.Field, error) {
	matched := make([]frame.Field, len(given))
	if fields == nil {
		seen := make(map[string]bool, len(given))
		for i, name := range given {
			if seen[strings.ToLower(name)] {
				return nil, fmt.Errorf("two columns are named %q; rename one", name)
			}
			matched[i].Name, seen[strings.ToLower(name)] = name, true
		}
		return matched, nil
	}
	columns, byFold := make([]string, len(fields)), ByFold(fields)
	for i, field := range fields {
		columns[i] = field.Name
	}
	wanted := make([]string, len(given))
	for i, name := range given {
		if wanted[i] = name; len(byFold[Fold(name)]) == 1 {
			wanted[i] = byFold[Fold(name)][0].Name
		}
	}
	positions, err := sqltext.Match(wanted, columns)
	for i, position := range positions {
		matched[i] = fields[position]
	}
	return matched, err
}
