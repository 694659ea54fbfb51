package dialect

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/sqltext"
)

// A cataloguer is the part of a [Dialect] that reads a table's schema, and makes it again.
type cataloguer interface {
	// catalog lists the database's tables, and all else that it holds.
	catalog(ctx context.Context, db millrace.Querier) (Catalog, error)
	// schema returns nil for anything but a table.
	schema(ctx context.Context, conn *sql.Conn, t Table) (*Schema, error)
	// allReferences returns every foreign key that the user can see.
	allReferences(ctx context.Context, db millrace.Querier) (References, error)
	counters(ctx context.Context, conn *sql.Conn, t Table) ([]Counter, error)
	setCounter(ctx context.Context, conn *sql.Conn, t Table, c Counter) error
	// furnish creates what a new table needs around it, where that is missing. The schema may be nil.
	furnish(ctx context.Context, conn *sql.Conn, t Table, s *Schema) error
	// mirror makes a design the same as its schema, which is of this kind. It reports whether it could.
	mirror(ctx context.Context, db millrace.Querier, d *Design) bool
	// count has the server number a new column's rows, and reports whether it can.
	count(d *Design, c *newColumn) bool
	// index returns the statement that adds a plain index to a design.
	index(d *Design, index Index) string

	// text returns a string as a literal that means the same under any setting.
	text(s string) string
	// now returns the present as a value of a temporal type.
	now(t frame.Type) string
	bytesOf(column string) string
	// keyCharacters is how many the columns of a key can have together, or 0 if no type need say.
	keyCharacters() int
}

// A Name is a table's, as the catalogue spells it.
type Name struct {
	Schema string `json:"schema"`
	Table  string `json:"table"`
}

// In returns the table of that name.
func (n Name) In(d Dialect) Table { return Table{dialect: d, parts: []string{n.Schema, n.Table}} }

// A Catalog is what a database holds.
type Catalog struct {
	Home   string // the schema of a table that is named alone
	Tables []Name // without partitions, which are read with their table
	Others []string
}

// CatalogOf lists the database of a session.
func CatalogOf(ctx context.Context, d Dialect, db millrace.Querier) (Catalog, error) {
	c, err := d.catalog(ctx, db)
	if err != nil {
		return c, fmt.Errorf("listing the tables: %w", err)
	}
	c.Tables = slices.DeleteFunc(c.Tables, func(n Name) bool { return n.Table == StateTable })
	return c, nil
}

// HasSchemas reports whether the first of a name's two parts stays within the database.
func HasSchemas(d Dialect) bool { return d.mostNameParts() > 2 }

// ByName returns the dialect that a [Schema] names, or nil.
func ByName(name string) Dialect {
	if at := slices.IndexFunc(dialects, func(d Dialect) bool { return d.Name() == name }); at >= 0 {
		return dialects[at]
	}
	return nil
}

// A Schema is all that a catalogue says of a table. An exported folder stores it as JSON.
// What is called Own is SQL that only its own kind of server reads.
type Schema struct {
	Dialect    string     `json:"dialect"`
	Name       Name       `json:"name"`
	Columns    []Column   `json:"columns"`
	Details    []Detail   `json:"details"`
	Indexes    []Index    `json:"indexes,omitempty"`
	References References `json:"references,omitempty"`
	Checks     []Piece    `json:"checks,omitempty"`
	Counters   []Counter  `json:"counters,omitempty"`
	Triggers   []Piece    `json:"triggers,omitempty"`
	Others     []string   `json:"others,omitempty"` // that no copy carries

	Own        string  `json:"own,omitempty"`    // MySQL's definition from its first bracket on; PostgreSQL's options
	Flavor     string  `json:"flavor,omitempty"` // of the server, within its kind
	Comment    string  `json:"comment,omitempty"`
	Unlogged   bool    `json:"unlogged,omitempty"`
	Types      []Piece `json:"types,omitempty"`      // those that it needs come before each
	Partitions []Piece `json:"partitions,omitempty"` // each after its parent
	Parents    []Name  `json:"parents,omitempty"`    // that it inherits from, or is a partition of
	// IsInherited says that a SELECT shows other tables' rows too, which are not its partitions.
	IsInherited bool `json:"isInherited,omitempty"`
	IsPartition bool `json:"isPartition,omitempty"`

	above, below []Name // the tables that it is a partition of, and its own
}

// A Piece is something with a name that belongs to a table.
type Piece struct {
	Name   string `json:"name"`
	Own    string `json:"own,omitempty"`
	Parent string `json:"parent,omitempty"`
}

// A Detail is what a [Column] does not say.
type Detail struct {
	Name       string  `json:"name"`
	NotNull    bool    `json:"notNull,omitempty"`
	Default    string  `json:"default,omitempty"` // own SQL
	Literal    *string `json:"literal,omitempty"` // the default's text, if it is a constant
	IsNow      bool    `json:"isNow,omitempty"`
	IsStamped  bool    `json:"isStamped,omitempty"`  // by each update
	IsFixed    bool    `json:"isFixed,omitempty"`    // no update may name it
	Own        string  `json:"own,omitempty"`        // how it is generated or counted
	Sequence   string  `json:"sequence,omitempty"`   // that its default draws on, with the options in Own
	SequenceIn string  `json:"sequenceIn,omitempty"` // its schema, if not the table's
	IsOwner    bool    `json:"isOwner,omitempty"`    // of that sequence
	Comment    string  `json:"comment,omitempty"`
	Longest    *int    `json:"longest,omitempty"`  // in bytes, for text in a key
	RefersTo   int     `json:"refersTo,omitempty"` // the bytes of a wider integer that it refers to
}

// An Index is one, or the key that it enforces.
type Index struct {
	Name         string        `json:"name"`
	Columns      []IndexColumn `json:"columns,omitempty"`
	IsUnique     bool          `json:"isUnique,omitempty"`
	IsPrimary    bool          `json:"isPrimary,omitempty"`
	IsConstraint bool          `json:"isConstraint,omitempty"`
	// IsSpecial says that Columns do not describe it: it has a condition, an expression or another method.
	IsSpecial bool   `json:"isSpecial,omitempty"`
	Own       string `json:"own,omitempty"`
}

// Names returns those of the index's columns.
func (i Index) Names() (names []string) {
	for _, c := range i.Columns {
		names = append(names, c.Name)
	}
	return names
}

// Schema returns the table's, or nil for a view and on a server without a catalogue.
func (t Table) Schema(ctx context.Context, conn *sql.Conn, columns []Column) (*Schema, error) {
	if columns == nil {
		return nil, nil
	}
	s, err := t.dialect.schema(ctx, conn, t)
	if err != nil && !means(err, unsupported) {
		return nil, fmt.Errorf("reading the definition of %s: %w", t, err)
	} else if err != nil || s == nil {
		return nil, nil
	}
	s.Dialect, s.Columns = t.dialect.Name(), columns
	s.Counters, err = t.Counters(ctx, conn, columns)
	return s, err
}

func (s *Schema) detail(name string) *Detail {
	if at := slices.IndexFunc(s.Details, func(d Detail) bool { return d.Name == name }); at >= 0 {
		return &s.Details[at]
	}
	return &Detail{Name: name}
}

// PrimaryKey returns the columns of the table's, or none.
func (s *Schema) PrimaryKey() []IndexColumn {
	if at := slices.IndexFunc(s.Indexes, func(i Index) bool { return i.IsPrimary }); at >= 0 {
		return slices.Clone(s.Indexes[at].Columns)
	}
	return nil
}

// Holds reports whether the table has all rows of another, and Overlaps whether it has any.
func (s *Schema) Holds(n Name) bool    { return n == s.Name || slices.Contains(s.below, n) }
func (s *Schema) Overlaps(n Name) bool { return s.Holds(n) || slices.Contains(s.above, n) }

// NotNull returns a test for the columns whose rows have no NULL, also if zero dates were made NULL.
func (s *Schema) NotNull(zeroIsNull bool) func(frame.Field) bool {
	return func(f frame.Field) bool {
		return s.detail(f.Name).NotNull && !s.IsInherited && (!zeroIsNull || !hasDay(f.Kind))
	}
}

// keys returns the columns of each unique and each foreign key.
func (s *Schema) keys() (keys [][]string) {
	for _, index := range s.Indexes {
		if index.IsUnique && !index.IsSpecial {
			keys = append(keys, index.Names())
		}
	}
	for _, r := range s.References {
		keys = append(keys, r.From)
	}
	return keys
}

// Measure notes how long the values are of the keys' text that has no short bound, as only PostgreSQL indexes such a column.
func (s *Schema) Measure(ctx context.Context, db millrace.Querier, t Table) error {
	const short = 100
	inKeys := slices.Concat(s.keys()...)
	if inKeys == nil {
		return nil
	}
	fields, err := t.Fields(ctx, db, s.Columns)
	for _, f := range fields {
		if err == nil && f.Kind.IsBytes() && (f.Length == 0 || f.Length > short) && slices.Contains(inKeys, f.Name) {
			var longest int
			longest, err = millrace.One[int](ctx, db, t.Rows("").query("COALESCE(MAX("+t.dialect.bytesOf(t.dialect.syntax().Quote(f.Name))+"), 0)"))
			s.detail(f.Name).Longest = &longest
		}
	}
	return err
}

// Writes returns, in lower case, the tables that a trigger's own statements change.
func (p Piece) Writes(d Dialect) (tables []string) {
	tokens := tokensOf(d.syntax(), p.Own)
	for i := 1; i < len(tokens); i++ {
		if before := tokens[i-1]; isName(tokens[i]) && (before.IsOneOf("INTO UPDATE INSERT REPLACE DELETE MERGE") || before.Is("FROM") && i > 1 && tokens[i-2].Is("DELETE")) {
			m, _ := readMention(d, tokens[i:])
			tables = append(tables, strings.ToLower(m.Name()))
		}
	}
	return tables
}

// OutlastsRows reports whether a new table of this schema is still unfinished when its rows are committed.
func (s *Schema) OutlastsRows(d Dialect) bool {
	return len(s.References) > 0 || !d.features().transactionalDDL && (len(s.Indexes) > 1 || len(s.Counters) > 0 || len(s.Indexes) == 1 && !s.Indexes[0].IsPrimary)
}

// IndexesAnyLength reports whether a new table's keys need no [Schema.Measure].
func IndexesAnyLength(d Dialect) bool { return d.keyCharacters() == 0 }

// Check refuses a stored schema whose SQL could reach beyond its place in a statement.
func (s *Schema) Check() error {
	d := ByName(s.Dialect)
	if d == nil {
		return fmt.Errorf("this release does not know %q", s.Dialect)
	}
	pieces := []string{s.Own}
	for _, p := range slices.Concat(s.Checks, s.Types, s.Partitions) {
		pieces = append(pieces, p.Own)
	}
	for _, p := range s.Types {
		pieces = append(pieces, p.Name)
	}
	for _, c := range s.Details {
		pieces = append(pieces, c.Default, c.Own)
	}
	for _, c := range s.Columns {
		pieces = append(pieces, c.Declared)
	}
	for _, index := range s.Indexes {
		pieces = append(pieces, index.Own)
	}
	for _, r := range s.References {
		pieces = append(pieces, r.Own, r.OnDelete, r.OnUpdate)
	}
	for _, piece := range pieces {
		depth := 0
		for _, token := range tokensOf(d.syntax(), piece) {
			if token.Is("(") {
				depth++
			} else if token.Is(")") {
				depth--
			}
			if depth < 0 || token.Is(";") || token.Kind == sqltext.Unclosed || token.Kind == sqltext.End && depth > 0 {
				return fmt.Errorf("%.80q is no part of a table's definition", piece)
			}
		}
	}
	return nil
}

// Renamed returns the schema of a table that has only some of the columns, under the names that they map to.
func (s *Schema) Renamed(names map[string]string) *Schema {
	if !slices.ContainsFunc(s.Columns, func(c Column) bool { return names[c.Name] != c.Name }) {
		return s
	}
	r := &Schema{Dialect: s.Dialect, Name: s.Name, Checks: s.Checks, Triggers: s.Triggers, Others: slices.Clone(s.Others), Types: s.Types}
	mapAll := func(old []string, what string) (mapped []string) {
		for _, name := range old {
			if mapped = append(mapped, names[name]); names[name] == "" {
				r.Others = append(r.Others, fmt.Sprintf("%s, as column %q is left out", what, name))
				return nil
			}
		}
		return mapped
	}
	for _, d := range s.Details {
		if d.Name = names[d.Name]; d.Name != "" {
			r.Details = append(r.Details, d)
		}
	}
	for _, c := range s.Counters {
		if c.Column = names[c.Column]; c.Column != "" {
			r.Counters = append(r.Counters, c)
		}
	}
	for _, index := range s.Indexes {
		if mapped := mapAll(index.Names(), index.what()); mapped != nil || index.Columns == nil {
			index.Columns = slices.Clone(index.Columns)
			for i := range mapped {
				index.Columns[i].Name = mapped[i]
			}
			r.Indexes = append(r.Indexes, index)
		}
	}
	for _, ref := range s.References {
		if ref.From = mapAll(ref.From, "foreign key "+ref.Name); ref.From != nil && ref.Parent == s.Name {
			ref.To = mapAll(ref.To, "foreign key "+ref.Name)
		}
		if ref.From != nil && ref.To != nil {
			r.References = append(r.References, ref)
		}
	}
	return r
}

func (i Index) what() string {
	if i.IsPrimary {
		return "the primary key"
	} else if i.IsUnique {
		return "unique key " + i.Name
	}
	return "index " + i.Name
}
