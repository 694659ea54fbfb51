package dialect

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/sqltext"
)

// A Table is the name of a table or a view in one kind of database.
type Table struct {
	dialect Dialect
	parts   []string
	only    bool
}

// Only returns the table without the rows of those that inherit from it.
func (t Table) Only() Table {
	t.only = t.dialect.features().inheritance
	return t
}

// from returns the table as a query names it.
func (t Table) from() string {
	if t.only {
		return "ONLY " + t.String()
	}
	return t.String()
}

// ParseTable reads a name as a user writes it: table, schema.table or database.schema.table.
func ParseTable(d Dialect, name string) (Table, error) {
	parts, err := sqltext.SplitTable(name)
	if err == nil && len(parts) > d.mostNameParts() {
		err = fmt.Errorf("%q has too many dots for %s; write it as table or database.table", name, d.Name())
	}
	for _, part := range parts {
		err = cmp.Or(err, d.checkName(part))
	}
	return Table{dialect: d, parts: parts}, err
}

// String returns the name with every part quoted.
func (t Table) String() string { return t.dialect.syntax().Join(t.parts, ".") }

// Name returns the last part of the name, unquoted.
func (t Table) Name() string { return t.parts[len(t.parts)-1] }

// Select returns the query for the named columns, or with none for *.
func (t Table) Select(names []string) string { return t.Rows("").Select(names) }

// A Column is what the catalogue knows of a column, and a result does not say.
type Column struct {
	Name        string `json:"name"`
	IsGenerated bool   `json:"isGenerated,omitempty"` // the server computes its values, and refuses a client's
	IsHidden    bool   `json:"isHidden,omitempty"`    // SELECT * leaves its values out
	IsSparse    bool   `json:"isSparse,omitempty"`    // SELECT * may have its values inside another column
	IsCounter   bool   `json:"isCounter,omitempty"`   // the server numbers a row that has no value for it
	HasDefault  bool   `json:"hasDefault,omitempty"`  // a row that leaves it out gets something other than NULL
	IsRequired  bool   `json:"isRequired,omitempty"`  // a row cannot leave it out
	NotNull     bool   `json:"notNull,omitempty"`     // where a result does not say so
	HoldsUTC    bool   `json:"holdsUTC,omitempty"`    // its wall clocks stand for instants, on UTC's clocks
	HoldsJSON   bool   `json:"holdsJSON,omitempty"`   // its text is documents, of which a result says nothing
	IsList      bool   `json:"-"`                     // its text is in braces, as an array's or a multirange's is
	Declared    string `json:"declared,omitempty"`    // its type, as SQL, if known
	Collation   string `json:"collation,omitempty"`   // of text
	Charset     string `json:"charset,omitempty"`     // of text, where a collation does not say it all
}

// Named returns the column of that name, or one of which nothing is known.
func Named(columns []Column, name string) Column {
	if at := slices.IndexFunc(columns, func(c Column) bool { return c.Name == name }); at >= 0 {
		return columns[at]
	}
	return Column{Name: name}
}

// Columns returns all of a table's columns, in order. Only a server without a
// catalogue, such as the demo, gives none: going on without the list from any other
// would leave hidden columns out.
func (t Table) Columns(ctx context.Context, db millrace.Querier) ([]Column, error) {
	columns, err := t.dialect.columns(ctx, db, t)
	switch {
	case means(err, unsupported):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("listing the columns of %s: %w", t, err)
	case len(columns) > 0:
		return columns, nil
	}
	if _, err := t.Fields(ctx, db, nil); err != nil {
		return nil, err // there is no such table
	}
	return nil, fmt.Errorf("the catalogue shows this user no columns of %s, so hidden ones could be missed; "+
		"name the table that it stands for, grant the right to see that one's definition, or give a query", t)
}

// NamesIfHidden returns the names of all columns, or none if * selects all their values.
func NamesIfHidden(columns []Column) []string {
	return namesIfAny(columns, func(c Column) bool { return c.IsHidden })
}

func namesIfAny(columns []Column, is func(Column) bool) (names []string) {
	if slices.ContainsFunc(columns, is) {
		for _, column := range columns {
			names = append(names, column.Name)
		}
	}
	return names
}

// Fields returns the fields of all the columns that [Table.Columns] gave. It reads no rows.
func (t Table) Fields(ctx context.Context, db millrace.Querier, columns []Column) ([]frame.Field, error) {
	fields, err := t.Rows("").Fields(ctx, db, namesIfAny(columns, func(c Column) bool { return c.IsHidden || c.IsSparse }))
	for i := range fields {
		Mark(&fields[i], columns)
	}
	return fields, err
}

// Mark adds to a field what the columns behind it say, and a result does not.
func Mark(field *frame.Field, columns []Column) {
	markDocuments(field, columns)
	field.NotNull = field.NotNull || Named(columns, field.Name).NotNull
}

// An IndexColumn is one column of an index's key.
type IndexColumn struct {
	Name         string `json:"name"`
	Position     int    `json:"-"` // in the key, from 1
	IsPrimary    bool   `json:"-"`
	Prefix       int    `json:"prefix,omitempty"` // how many of its characters are indexed, or 0 for all
	IsDescending bool   `json:"isDescending,omitempty"`
}

// Indexes returns the key columns of all of a table's indexes, by position. A server
// without a catalogue has none.
func (t Table) Indexes(ctx context.Context, db millrace.Querier) ([]IndexColumn, error) {
	columns, err := t.dialect.indexes(ctx, db, t)
	if err != nil && !means(err, unsupported) {
		return nil, fmt.Errorf("listing the indexes of %s: %w", t, err)
	}
	return columns, nil
}

// PrimaryKey returns the columns of a table's primary key, or none.
func (t Table) PrimaryKey(ctx context.Context, db millrace.Querier) (key []IndexColumn, err error) {
	columns, err := t.Indexes(ctx, db)
	for _, column := range columns {
		if column.IsPrimary {
			key = append(key, column)
		}
	}
	return key, err
}

// LacksTransactions reports whether a table's engine cannot roll back.
func (t Table) LacksTransactions(ctx context.Context, db millrace.Querier) (bool, error) {
	lacks, err := t.dialect.lacksTransactions(ctx, db, t)
	if err != nil && !means(err, unsupported) {
		return false, fmt.Errorf("asking for the engine of %s: %w", t, err)
	}
	return lacks, nil
}

// EstimateRows returns the server's guess at a table's rows, or 0 if it has none.
func (t Table) EstimateRows(ctx context.Context, db millrace.Querier) int64 {
	rows, _ := t.dialect.estimateRows(ctx, db, t)
	return rows
}

// PageColumn is the hidden column that says where a row is stored. A row that is updated moves.
const PageColumn = "ctid"

// Pages returns how many pages a table has, and whether [Rows.PageRanges] can divide them.
func (t Table) Pages(ctx context.Context, db millrace.Querier) (pages int64, ok bool, err error) {
	found, err := t.dialect.pages(ctx, db, t)
	if err != nil {
		return 0, false, fmt.Errorf("asking for the size of %s: %w", t, err)
	}
	return cmp.Or(found...), len(found) > 0, nil
}

// Traits are what the catalogue says of a table as a whole.
type Traits struct {
	IsView      bool
	HasHistory  bool // the server keeps earlier versions of its rows, which a SELECT does not show
	IsInherited bool // a SELECT shows other tables' rows too, which are not its partitions
	HidesRows   bool // row security may keep some from this user
	// Identity is the same for every way to reach or spell the table, and for no other table. It may be unknown.
	Identity string
}

// Traits returns the table's. A server without a catalogue knows none.
func (t Table) Traits(ctx context.Context, db millrace.Querier) (Traits, error) {
	found, err := t.dialect.traits(ctx, db, t)
	if err != nil && !means(err, unsupported) {
		return Traits{}, fmt.Errorf("asking what kind of table %s is: %w", t, err)
	}
	return cmp.Or(found...), nil
}

// Exists reports whether there is such a table, and the user may read it.
func (t Table) Exists(ctx context.Context, db millrace.Querier) bool {
	_, err := t.Fields(ctx, db, nil)
	return err == nil
}
