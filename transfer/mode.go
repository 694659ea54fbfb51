package transfer

import (
	"context"
	"fmt"
	"slices"

	"github.com/millrace/millrace/internal/dialect"
	"github.com/millrace/millrace/internal/sqltext"
)

// A Mode says what becomes of the rows that a table has. Under any but the zero
// Mode, which appends, Create makes only the tables that are missing.
type Mode string

const (
	// Append adds the rows.
	Append Mode = "append"
	// Replace puts them in the place of all that the table has, in one transaction. It fires no
	// cascade, and is refused if a row of another table would be left without its parent.
	Replace Mode = "replace"
	// Upsert updates the rows whose key is among them, where they differ, and adds the others.
	// A key that has a NULL, or comes twice, is refused.
	Upsert Mode = "upsert"
)

// writing is the options that a load and a copy share.
type writing struct {
	mode                                    Mode
	key                                     []string
	where                                   string // bounds the rows that are deleted
	filter                                  string // that the server applies to a load's rows
	mayCreate, deletes, resume              bool
	roundTimes, withoutTransactions, dryRun bool
	types                                   map[string]string // of a new table's columns, as the user wrote them
	connections                             int
}

func (w writing) checkOptions() error {
	switch {
	case !slices.Contains([]Mode{"", Append, Replace, Upsert}, w.mode):
		return invalidf("%s is append, replace or upsert", option("Mode"))
	case w.deletes && w.mode != Upsert:
		return invalidf("%s goes with %s upsert", option("Delete"), option("Mode"))
	case w.connections < 0:
		return invalidf("%s cannot be negative", option("Connections"))
	case len(w.types) > 0 && !w.mayCreate:
		return invalidf("%s goes with %s; a table that exists has its types", option("Types"), option("Create"))
	}
	return nil
}

// findSchema reads what a mode must know of a table that exists, and settles its key.
func (t *target) findSchema(ctx context.Context, s *session) (err error) {
	if t.schema, err = t.table.Schema(ctx, s.Conn, t.columns); err != nil {
		return err
	}
	switch removes := t.mode == Replace || t.deletes; {
	case t.schema == nil && (t.mode == Replace || t.mode == Upsert || t.filter != ""):
		return fmt.Errorf("%s is a view, or this user cannot see its definition, so rows can only be added to it", t.table)
	case t.schema == nil:
		return nil
	case t.schema.IsInherited && t.only:
		t.table = t.table.Only()
	case t.schema.IsInherited && removes:
		return fmt.Errorf("other tables inherit from %s, and would lose their rows; move them with it", t.table)
	}
	if t.mode != Upsert {
		return nil
	}
	if t.key == nil {
		t.key = dialect.Index{Columns: t.schema.PrimaryKey()}.Names()
	}
	if t.key == nil && t.source != nil {
		t.key = dialect.Index{Columns: t.source.PrimaryKey()}.Names()
	}
	if len(t.key) > 1 { // MariaDB adds the end of a version to the key
		t.key = slices.DeleteFunc(slices.Clone(t.key), func(name string) bool { return dialect.Named(t.columns, name).IsGenerated })
	}
	return t.matchKey(namesOf(t.fields))
}

// findNewKey settles the key of a table that is yet to be created, so that the next upsert finds it.
func (t *target) findNewKey() error {
	if t.mode == Upsert && t.key == nil && t.source != nil {
		t.key = dialect.Index{Columns: t.source.PrimaryKey()}.Names()
	}
	if t.mode == Upsert && t.key == nil {
		return t.matchKey(nil)
	}
	return nil
}

// matchKey spells the key's columns as the table does.
func (t *target) matchKey(columns []string) error {
	if t.key == nil {
		return optionf("%s has no primary key by which to find a row; name its columns with %s", t.table, option("Key"))
	}
	positions, err := sqltext.Match(t.key, columns)
	if err != nil {
		return invalidf("%s: %v", option("Key"), err)
	}
	t.key = nil
	for _, at := range positions {
		t.key = append(t.key, columns[at])
	}
	return nil
}
