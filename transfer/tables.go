package transfer

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/dialect"
)

// Tables choose some of a database's tables, or of an exported folder's.
type Tables struct {
	// All stands for every table, in every schema. Each row is read once: a partition's
	// with its table, and those of a table that inherits with that one.
	All bool
	// Names are tables or views, each written as a [Source]'s.
	Names []string
	// Exclude are patterns as for [path.Match], for a table's name with or without its schema.
	Exclude []string
	// Where is SQL: a condition on the rows of each table.
	Where string
}

func (t Tables) check() error {
	if t.All == (len(t.Names) > 0) {
		return invalidf("give either %s or %s", option("All"), option("Table"))
	}
	for i, name := range t.Names {
		if slices.Contains(t.Names[:i], name) {
			return invalidf("the table %s is named twice", name)
		}
	}
	return nil
}

// A listed table is one of a set. Its schema is empty if it is the usual one.
type listed struct {
	dialect.Name
	// Given is its name as the user wrote it, if they did.
	Given string `json:"given,omitempty"`
	// Only says that the tables which inherit from it go by themselves.
	Only bool `json:"only,omitempty"`
}

func spellName(name string) string {
	if strings.ContainsAny(name, ".`\"[") || strings.TrimSpace(name) != name {
		return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
	}
	return name
}

func (l listed) String() string {
	if l.Given != "" {
		return l.Given
	} else if l.Schema == "" {
		return spellName(l.Table)
	}
	return spellName(l.Schema) + "." + spellName(l.Table)
}

// nameIn keeps a table within a database that has no schemas, where the first of two parts would name another.
func (l listed) nameIn(d dialect.Dialect) string {
	if l.Schema != "" && l.Given == "" && !dialect.HasSchemas(d) {
		return spellName(l.Schema + "_" + l.Table)
	}
	return l.String()
}

func (l listed) source(where string) Source {
	return Source{Table: l.String(), Where: where, only: l.Only}
}

// choose returns the tables, and all else that a whole database holds.
func (t Tables) choose(ctx context.Context, s *session) (tables []listed, others []string, err error) {
	if !t.All {
		if tables, err = t.named(ctx, s); err != nil {
			return nil, nil, err
		}
		tables, err = t.withoutExcluded(tables, "")
		return tables, nil, err
	}
	catalog, err := dialect.CatalogOf(ctx, s.db.dialect, s)
	if err != nil {
		return nil, nil, err
	}
	for _, name := range catalog.Tables {
		if name.Schema == catalog.Home {
			name.Schema = ""
		}
		tables = append(tables, listed{Name: name, Only: true})
	}
	tables, err = t.withoutExcluded(tables, catalog.Home)
	return tables, catalog.Others, err
}

// named leaves out a partition of another of the tables, and has a parent leave its children's rows to them.
func (t Tables) named(ctx context.Context, s *session) (tables []listed, err error) {
	var own, ancestors []dialect.Name
	var lines [][]dialect.Name // for a partition, those above it
	for _, given := range t.Names {
		table, err := dialect.ParseTable(s.db.dialect, given)
		if err != nil {
			return nil, invalidf("%s: %v", option("Table"), err)
		}
		name, above, isPartition, err := table.Ancestry(ctx, s)
		if err != nil {
			return nil, err
		}
		if !isPartition {
			ancestors, above = append(ancestors, above...), nil
		}
		tables, own, lines = append(tables, listed{Name: dialect.Name{Table: table.Name()}, Given: given}), append(own, name), append(lines, above)
	}
	var kept []listed
	for i, table := range tables {
		if table.Only = slices.Contains(ancestors, own[i]); !slices.ContainsFunc(lines[i], func(n dialect.Name) bool { return slices.Contains(own, n) }) {
			kept = append(kept, table)
		}
	}
	return kept, nil
}

// withoutExcluded refuses a plain name that matches nothing, as the table that was meant would be moved.
func (t Tables) withoutExcluded(all []listed, home string) ([]listed, error) {
	kept := slices.Clone(all)
	for _, pattern := range t.Exclude {
		if _, err := path.Match(pattern, ""); err != nil {
			return nil, invalidf("%s: %q is no pattern", option("Exclude"), pattern)
		}
		matches := func(l listed) bool {
			if l.Schema == "" {
				l.Schema = home
			}
			return slices.ContainsFunc([]string{l.Table, l.Schema + "." + l.Table, l.String()}, func(name string) bool {
				matched, _ := path.Match(pattern, name)
				return matched || name == pattern
			})
		}
		if !isPattern(pattern) && !slices.ContainsFunc(all, matches) {
			return nil, invalidf("%s: there is no table %s", option("Exclude"), pattern)
		}
		kept = slices.DeleteFunc(kept, matches)
	}
	if len(kept) == 0 {
		return nil, errors.New("there is no table to move")
	}
	return kept, nil
}

// A TableResult is what a call did with one table.
type TableResult struct {
	Table  string `json:"table"`
	Status Status `json:"status"`
	Rows   int64  `json:"rows"` // that were read
	// Changed are the rows that an upsert added or changed, and Deleted those that the source had lost.
	Changed *int64  `json:"changed,omitempty"`
	Deleted int64   `json:"deleted,omitempty"`
	Created bool    `json:"created,omitempty"`
	Seconds float64 `json:"seconds"`
	// NotCarried is what the source's table has, and the new one lacks.
	NotCarried []string `json:"notCarried,omitempty"`
	// Differences describe how the tables differ, with their first differing rows.
	Differences []string `json:"differences,omitempty"`
	Err         error    `json:"-"`
}

// A Status says how far a table has got.
type Status string

// A table that is waiting or has failed is as it was, unless [Result.Left] says otherwise.
const (
	Waiting     Status = "waiting"
	Failed      Status = "failed"
	Done        Status = "done"
	DoneEarlier Status = "done earlier"
)

func resultOf(tables []TableResult) Result {
	result := Result{Tables: tables}
	for _, t := range tables {
		if t.Status == DoneEarlier {
			result.Resumed += t.Rows
		} else {
			result.Rows += t.Rows
		}
	}
	return result
}

// failures joins the tables' errors, each under its table's name if there are several.
func failures(tables []TableResult) error {
	var all []error
	for _, t := range tables {
		if len(tables) == 1 {
			return t.Err
		} else if t.Err != nil {
			all = append(all, fmt.Errorf("%s: %w", t.Table, inGoTerms(t.Err)))
		}
	}
	return errors.Join(all...)
}
