package cells

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/columns"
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

// Choose is [columns.Choose] for text. It returns the field that each chosen
// name means, and its position. A field that the options give no type has none.
func Choose(names []string, options format.ReadOptions, blank ...int) (fields []frame.Field, positions []int, err error) {
	chosen, err := columns.Choose(names, options, blank...)
	if err != nil {
		return nil, nil, err
	}
	final := make([]string, len(chosen))
	for i, c := range chosen {
		if c.Type.Kind != 0 && !exact.Valid(c.Type) {
			return nil, nil, &format.Error{Column: c.Name, Err: fmt.Errorf("there is no type %s", c.Type)}
		}
		final[i], fields, positions = c.Name, append(fields, frame.Field{Name: c.Name, Type: c.Type}), append(positions, c.Position)
	}
	if options.Fields != nil {
		if fields, err = Match(final, options.Fields); err != nil {
			return nil, nil, &format.Error{Err: err, Remedies: []string{"rename OLD=NEW", "columns with those to keep"}}
		}
	}
	return fields, positions, nil
}

// Match returns the field that each of a file's names means.
func Match(given []string, fields []frame.Field) ([]frame.Field, error) {
	matched := make([]frame.Field, len(given))
	names, byFold := make([]string, len(fields)), ByFold(fields)
	for i, field := range fields {
		names[i] = field.Name
	}
	wanted := make([]string, len(given))
	for i, name := range given {
		if wanted[i] = name; len(byFold[Fold(name)]) == 1 {
			wanted[i] = byFold[Fold(name)][0].Name
		}
	}
	positions, err := sqltext.Match(wanted, names)
	for i, position := range positions {
		matched[i] = fields[position]
	}
	return matched, err
}
