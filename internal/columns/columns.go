// Package columns decides which of a file's columns are read, and under what
// names. Every format's reader uses it, so that a name means the same in all.
package columns

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/frame"
)

// ErrEmpty is the cause when a text file has neither names nor rows.
var ErrEmpty = errors.New("the file is empty")

// A Column is one of a file's columns that is to be read.
type Column struct {
	Position int        // in the file, from 0
	Name     string     // the final name
	Type     frame.Type // from the option Types; its Kind is 0 if there is none
}

// Choose applies the options Columns, Rename and Types to a file's names, and
// returns the chosen columns in the file's order. Names that no table can have
// are repaired, and reported to Warn. The same names give the same result, so a
// later load finds the columns of the table that an earlier one made.
//
// The positions in blank have neither a name nor values, and are left out.
func Choose(names []string, options format.ReadOptions, blank ...int) ([]Column, error) {
	file := header{raw: names, repaired: repair(names, options.Fields)}
	final, renamed := slices.Clone(file.repaired), make([]bool, len(names))
	for _, from := range slices.Sorted(maps.Keys(options.Rename)) {
		i, err := file.find(from, "rename")
		switch {
		case err != nil:
			return nil, err
		case renamed[i] || options.Rename[from] == "":
			return nil, &format.Error{Column: from, Err: errors.New("the column needs exactly one new name")}
		}
		final[i], renamed[i] = options.Rename[from], true
	}
	keep, err := file.kept(final, options.Columns, blank)
	if err != nil {
		return nil, err
	}
	var chosen []Column
	taken := make(map[string]int, len(names))
	for i, name := range final {
		if !keep[i] {
			continue
		}
		if other, twice := taken[caseless(name)]; twice && (renamed[i] || renamed[other]) {
			return nil, &format.Error{Err: fmt.Errorf("after renaming, columns %d and %d are both named %q; rename the other too", other+1, i+1, name)}
		}
		chosen, taken[caseless(name)] = append(chosen, Column{Position: i, Name: name}), i
	}
	if err := setTypes(chosen, options.Types); err != nil {
		return nil, err
	}
	for _, c := range chosen {
		if raw := names[c.Position]; options.Warn != nil && raw != c.Name && !renamed[c.Position] {
			options.Warn(fmt.Sprintf("column %d, %q, is read as %q", c.Position+1, raw, c.Name))
		}
	}
	return chosen, nil
}

// A header is a file's names, as written and as repaired.
type header struct{ raw, repaired []string }

// find returns the column that an option means: by its exact name, or else by
// the only one that differs in case or in the space around it.
func (h header) find(name, purpose string) (int, error) {
	for _, names := range [][]string{h.repaired, h.raw} {
		if i := slices.Index(names, name); i >= 0 {
			return i, nil
		}
	}
	found, count, wanted := 0, 0, caseless(strings.TrimSpace(name))
	for i, repaired := range h.repaired {
		if caseless(repaired) == wanted || caseless(strings.TrimSpace(h.raw[i])) == wanted {
			found, count = i, count+1
		}
	}
	if count == 1 {
		return found, nil
	}
	return 0, &format.Error{Err: &Missing{Name: name, purpose: purpose, present: h.repaired}}
}

// Missing is the cause when an option names a column that the file lacks.
type Missing struct {
	Name    string // as the option spells it
	purpose string
	present []string
}

func (m *Missing) Error() string {
	const shown = 20
	list := fmt.Sprintf("%q", m.present[:min(len(m.present), shown)])
	if len(m.present) > shown {
		list += fmt.Sprintf(" and %d more", len(m.present)-shown)
	}
	return fmt.Sprintf("there is no column %q to %s; the columns are %s", m.Name, m.purpose, list)
}

// kept marks the wanted columns, which may go by their old names or their new ones.
func (h header) kept(final, wanted []string, blank []int) ([]bool, error) {
	keep := slices.Repeat([]bool{len(wanted) == 0}, len(final))
	for _, i := range blank {
		keep[i] = false
	}
	for _, name := range wanted {
		i, err := h.find(name, "keep")
		if err != nil {
			if i = slices.Index(final, name); i < 0 {
				return nil, err
			}
		}
		if keep[i] {
			return nil, &format.Error{Column: name, Err: errors.New("the column is chosen twice; name it once")}
		}
		keep[i] = true
	}
	return keep, nil
}

func setTypes(chosen []Column, types map[string]frame.Type) error {
	names := make([]string, len(chosen))
	for i, c := range chosen {
		names[i] = c.Name
	}
	for _, name := range slices.Sorted(maps.Keys(types)) {
		i, err := header{names, names}.find(name, "give a type")
		if err != nil {
			return err
		}
		if chosen[i].Type.Kind != 0 || types[name].Kind == 0 {
			return &format.Error{Column: name, Err: errors.New("the column needs exactly one type")}
		}
		chosen[i].Type = types[name]
	}
	return nil
}
