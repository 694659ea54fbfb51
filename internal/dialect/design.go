package dialect

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/ctxio"
)

// A Shape is what a new table is made from.
type Shape struct {
	Fields []frame.Field
	// Origin is the database whose names the fields' SQLTypes are, or nil for a file.
	Origin  Dialect
	Columns []Column      // of the table that the fields are from, if any
	Key     []IndexColumn // the primary key, if any
	// Inferred says that the fields' types are a guess from some values, so that the next file's may be larger.
	Inferred bool
	Types    map[string]Type // the user's, by the field's name
	// Schema is that of the table that the fields are from, under the fields' names, if it is known.
	Schema *Schema
	Unique []string // the columns of a key that the table must have, beside or as its primary one
	Rows   int64    // a guess, or 0
	// IsRehearsal says that [Table.Furnish] has not been called, and would be.
	IsRehearsal bool
}

// A Design is a table that is yet to be created.
type Design struct {
	Statement string
	// Fields and Columns are what the table will say of itself.
	Fields   []frame.Field
	Columns  []Column
	Warnings []string
	// Unchecked names what the table may refuse of rows whose every value fits its column.
	Unchecked []string
	// Lost is what the source's table has, and this one will not.
	Lost []string
	// CannotUndo says that the table will have an engine without transactions.
	CannotUndo bool

	schema                                         *Schema
	rows                                           int64
	isRehearsal, lacksTypes, isMariaDB, hasEscapes bool
	lacksExpressions                               bool // as defaults, which are in brackets
	mirrored                                       *mysqlDefinition
	before                                         []string // statements between the table and its rows
	steps                                          []step
	kind                                           string // what precedes the word TABLE
	table                                          Table
	origin                                         Dialect
	columns                                        []newColumn
	key                                            []IndexColumn
	extra                                          []string // definitions after the columns
	head                                           string   // the statement up to its options
	options                                        string   // after all definitions
}

// A newColumn is a field on its way to a definition.
type newColumn struct {
	frame.Field
	from     Column
	declared Type
	before   string // what precedes the type
	after    string // what follows NULL or NOT NULL
	fallback string // its default
	computed string // what stands in place of all that
	isGiven  bool   // the type is the user's

	isKey, isUnique, holdsUTC bool
}

// ErrTooWide is the error of a shape that no table can have.
var ErrTooWide = errors.New("the rows have too many columns")

// Design plans the table. Each column gets a type that holds every value of its
// field, but for times finer than the server keeps. It changes nothing on the server.
func (t Table) Design(ctx context.Context, db millrace.Querier, shape Shape) (*Design, error) {
	d := &Design{table: t, origin: shape.Origin, key: shape.Key, schema: shape.Schema, rows: shape.Rows, isRehearsal: shape.IsRehearsal}
	if d.schema == nil {
		d.schema = &Schema{}
	}
	unique := Index{Name: strings.Join(shape.Unique, "_"), IsUnique: true}
	for _, name := range shape.Unique {
		unique.Columns = append(unique.Columns, IndexColumn{Name: name})
	}
	if d.key == nil && shape.Schema == nil {
		d.key = unique.Columns
	}
	for i, field := range shape.Fields {
		if field.Name == "" {
			return nil, fmt.Errorf("column %d has no name; give it one", i+1)
		}
		c := newColumn{Field: field, from: Named(shape.Columns, field.Name), isKey: d.keyPart(field.Name) != nil}
		if c.declared, c.isGiven = shape.Types[field.Name]; shape.Inferred {
			c.Type = withRoom(c.Type, t.dialect.mostDigits())
		}
		if convert.IsNumeric(c.Type) && c.Precision > 0 && !t.dialect.features().anyNumeric { // a computed one stays a number
			c.Type = frame.Decimal(c.Precision, c.Scale)
		}
		d.columns = append(d.columns, c)
	}
	d.fitKeys()
	if err := t.dialect.design(ctx, db, d); err != nil {
		return nil, err
	}
	isWhole := shape.Schema != nil && d.origin == t.dialect && len(shape.Types) == 0 && len(d.schema.Columns) == len(d.columns)
	if !isWhole || !t.dialect.mirror(ctx, db, d) {
		if isWhole && d.schema.Flavor == map[bool]string{true: "MariaDB", false: "MySQL"}[d.isMariaDB] {
			d.lose("the table's own definition, which cannot be repeated there")
		}
		d.carry()
	}
	if merge := (Merge{Schema: d.schema, Key: shape.Unique}); shape.Unique != nil && !merge.isUnique() && (shape.Schema != nil || d.key == nil) {
		d.later(unique.what(), t.dialect.index(d, unique))
	}
	for _, trigger := range d.schema.Triggers {
		d.lose("trigger %s", trigger.Name)
	}
	d.Lost = append(d.Lost, d.schema.Others...)
	d.finish()
	return d, nil
}

// withRoom widens a type that was inferred. Amounts and measurements have few places.
// More are usually a float's 17 digits, which may follow some zeros.
func withRoom(t frame.Type, mostDigits int) frame.Type {
	const fewPlaces, roomForFew, roomForMany, usualDigits, microseconds = 4, 10, 20, 38, 6
	switch {
	case t.Kind.IsDecimal():
		whole, places := t.Precision-t.Scale, roomForFew
		if t.Scale > fewPlaces {
			places = max(t.Scale, roomForMany)
		}
		places = max(t.Scale, min(places, mostDigits-whole))
		return frame.Decimal(max(whole+places, usualDigits), places)
	case t.Kind.IsTemporal() && t.Kind != frame.Date:
		t.Scale = max(t.Scale, microseconds)
	}
	return t
}

func (d *Design) keyPart(name string) *IndexColumn {
	if at := slices.IndexFunc(d.key, func(part IndexColumn) bool { return part.Name == name }); at >= 0 {
		return &d.key[at]
	}
	return nil
}

func (d *Design) dropKey(why string) {
	d.key, d.Warnings = nil, append(d.Warnings, "the new table has no primary key, as "+why)
	for i := range d.columns {
		d.columns[i].isKey = false
	}
}

// declare gives a column a type of the dialect's own choosing.
func (d *Design) declare(c *newColumn, text string) (err error) {
	if c.declared, err = ParseType(d.table.dialect, text); err != nil {
		return fmt.Errorf("column %q: %w", c.Name, err)
	}
	return nil
}

// finish writes the statement.
func (d *Design) finish() {
	syntax := d.table.dialect.syntax()
	var lines, key []string
	for _, c := range d.columns {
		field, null := frame.Field{Name: c.Name, Type: c.declared.Type, NotNull: c.NotNull || c.isKey}, " NULL"
		if field.NotNull {
			null = " NOT NULL"
		}
		if c.fallback != "" {
			null += " DEFAULT " + c.fallback
		}
		lines, d.Fields = append(lines, syntax.Quote(c.Name)+" "+cmp.Or(c.computed, c.before+c.declared.String()+null+c.after)), append(d.Fields, field)
		d.Columns = append(d.Columns, Column{
			Name: c.Name, Declared: c.declared.sql, Charset: c.declared.charset, Collation: c.declared.collation, HoldsUTC: c.holdsUTC,
		})
	}
	for _, part := range d.key {
		if key = append(key, syntax.Quote(part.Name)); part.Prefix > 0 {
			key[len(key)-1] += fmt.Sprintf("(%d)", part.Prefix)
		}
	}
	lines = append(lines, d.extra...)
	if primary := "PRIMARY KEY (" + strings.Join(key, ", ") + ")"; key != nil && d.schema.Dialect != "" && d.table.dialect.features().transactionalDDL {
		d.steps = slices.Insert(d.steps, 0, step{"the primary key", "ALTER TABLE " + d.table.String() + " ADD " + primary})
	} else if key != nil {
		lines = append(lines, primary)
	}
	if key != nil || len(d.schema.Indexes) > 0 {
		d.Unchecked = append(d.Unchecked, "the primary key")
	}
	if d.mirrored != nil {
		lines, d.options = d.mirrored.lines, d.mirrored.options
	}
	d.head = "CREATE " + d.kind + "TABLE " + d.table.String() + " (\n  " + strings.Join(lines, ",\n  ") + "\n)"
	d.Statement = d.head + d.options
}

// Patience is how long the making or the dropping of a table may go on after the caller has given up.
const Patience = 5 * time.Second

// A Creation is a table that was created and is being filled.
type Creation struct {
	// IsTransaction says that until Keep has committed, there is neither a table nor a row.
	IsTransaction bool
	// Keep makes it an ordinary table, once it has its rows.
	Keep func(ctx context.Context) error
	// Release ends the session's claim to it, whatever has become of the rows.
	Release func()
}

// An UnansweredError is the failure of a Create whose server did not answer.
type UnansweredError struct{ error }

// Unwrap returns the cause.
func (e UnansweredError) Unwrap() error { return e.error }

// Create creates the table. It takes the place of one that an earlier Create made and
// nobody finished or abandoned, as after a crash, if that has no rows.
func (d *Design) Create(ctx context.Context, conn *sql.Conn, warn func(string)) (Creation, error) {
	return d.table.dialect.create(ctx, conn, d, warn)
}

// Rehearse returns an error for which Create would fail, if the server can tell one beforehand.
func (d *Design) Rehearse(ctx context.Context, conn *sql.Conn) error {
	return d.table.dialect.rehearse(ctx, conn, d)
}

var errClaimed = errors.New("another load or copy is creating it, or the server is still undoing one that was stopped; try again when that has ended")

func leftUnfinished(t Table) string {
	return fmt.Sprintf("an earlier run left %s unfinished and empty, so it is created anew", t)
}

// runCreate outlasts ctx, since once it is cut short nobody knows whether there is a table to drop.
func runCreate(ctx context.Context, conn *sql.Conn, statement string) error {
	ctx, cancel := ctxio.Outlast(ctx, Patience)
	defer cancel()
	err := Execute(ctx, conn, statement)
	if err != nil && conn.PingContext(ctx) != nil {
		return UnansweredError{err}
	}
	return err
}

// IsMarked reports whether Create made the table, and nobody has kept it, whatever its rows.
func (t Table) IsMarked(ctx context.Context, db millrace.Querier) bool {
	return t.dialect.isMarked(ctx, db, t)
}

// IsInTheWay reports whether a table exists that Create would not replace.
func (t Table) IsInTheWay(ctx context.Context, db millrace.Querier) bool {
	return t.Exists(ctx, db) && !t.dialect.isUnfinished(ctx, db, t)
}

// Abandon drops a table that Create made, and that did not get its rows.
func (t Table) Abandon(ctx context.Context, conn *sql.Conn) error {
	return t.dialect.abandon(ctx, conn, t)
}

func (t Table) drop() string { return "DROP TABLE " + t.String() }
