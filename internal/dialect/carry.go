package dialect

import (
	"context"
	"database/sql"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/driverkit"
)

// A step is a statement that follows a new table's rows.
type step struct {
	what      string
	statement string
}

func (d *Design) later(what, statement string) { d.steps = append(d.steps, step{what, statement}) }

func (d *Design) alter(what, change string) {
	d.later(what, "ALTER TABLE "+d.table.String()+" "+change)
}

func (d *Design) lose(format string, args ...any) {
	d.Lost = append(d.Lost, fmt.Sprintf(format, args...))
}

// fitKeys gives the columns of keys the types that another kind of server can index and match.
func (d *Design) fitKeys() {
	room := d.table.dialect.keyCharacters()
	for _, key := range d.schema.keys() {
		for i := range d.columns {
			if c := &d.columns[i]; slices.Contains(key, c.Name) {
				if c.isUnique = true; d.origin == d.table.dialect {
					continue
				}
				detail, share := d.schema.detail(c.Name), room/len(key)-8*(len(key)-1)
				if room > 0 && detail.RefersTo > 0 && c.Kind.IsInteger() {
					c.Kind = map[bool]frame.Kind{true: frame.Int32, false: frame.Int64}[detail.RefersTo == 4]
				}
				if detail.Longest != nil && *detail.Longest <= share && share > 0 && (c.Length == 0 || c.Length > share) && c.Kind.IsBytes() {
					c.Length = share
				}
			}
		}
	}
}

// carry adds to a design what any kind of server has: plain defaults and indexes, and counters.
func (d *Design) carry() {
	dialect := d.table.dialect
	for i := range d.columns {
		c := &d.columns[i]
		switch detail := d.schema.detail(c.Name); {
		case c.from.IsGenerated:
			d.lose("the expression of column %q, whose values are copied", c.Name)
		case c.from.IsCounter:
			isWhole := c.declared.Kind.IsInteger() || c.declared.Kind.IsDecimal() && c.declared.Scale == 0
			if !isWhole || !dialect.count(d, c) {
				d.lose("the counter of column %q", c.Name)
			}
		case detail.Default != "":
			if value := d.defaultOf(c, detail); value != "" && (!d.lacksExpressions || value[0] != '(') {
				c.fallback = value
			} else {
				d.lose("the default of column %q, %s", c.Name, detail.Default)
			}
		}
		if d.schema.detail(c.Name).IsStamped {
			d.lose("ON UPDATE of column %q", c.Name)
		}
		if declared := c.from.Declared; !c.isGiven && (strings.HasPrefix(declared, "enum(") || strings.HasPrefix(declared, "set(") ||
			d.origin != dialect && slices.ContainsFunc(d.schema.Types, func(p Piece) bool { return p.Name == declared })) {
			d.lose("the type of column %q, %.60s", c.Name, declared)
		}
	}
	for _, counter := range d.schema.Counters {
		if counter.Step != 1 {
			d.lose("the step of column %q, %d", counter.Column, counter.Step)
		}
	}
	if d.schema.Comment != "" || slices.ContainsFunc(d.schema.Details, func(c Detail) bool { return c.Comment != "" && c.Comment != utcComment }) {
		d.lose("the comments")
	}
	for _, r := range d.schema.References {
		if d.origin != dialect && strings.Contains(r.Own, "DEFERRABLE") {
			d.lose("DEFERRABLE of foreign key %s", r.Name)
		}
	}
	for _, index := range d.schema.Indexes {
		if index.IsSpecial {
			d.lose("%s", index.what())
		} else if !index.IsPrimary {
			d.later(index.what(), dialect.index(d, index))
		}
	}
	for _, check := range d.schema.Checks {
		d.lose("CHECK constraint %s", check.Name)
	}
	if len(d.schema.Partitions) > 0 || strings.Contains(d.schema.Own, "PARTITION BY") {
		d.lose("the partitions, whose rows are copied")
	}
}

// defaultOf returns nothing for a default that the column might read as another value.
func (d *Design) defaultOf(c *newColumn, detail *Detail) string {
	dialect, t := d.table.dialect, c.declared.Type
	if c.holdsUTC {
		t.Kind = frame.Timestamp
	}
	if lower := strings.ToLower(detail.Default); detail.IsNow && hasDay(t.Kind) && (c.from.HoldsUTC || !strings.Contains(lower, "utc_")) {
		if strings.Contains(lower, "curdate") || strings.Contains(lower, "current_date") {
			t.Kind = frame.Date
		}
		return dialect.now(t)
	}
	value := frame.New(frame.Field{Type: c.declared.Type}).Column(0)
	isZoned := c.Instant || t.Instant || t.Kind == frame.Timestamp
	if detail.Literal == nil {
		return ""
	}
	literal := *detail.Literal
	if c.Kind == frame.Bool {
		literal = strings.NewReplacer("true", "1", "false", "0").Replace(literal)
	}
	if isZoned || t.Kind == frame.Bytes || t.SQLType == "BIT" && t.Kind == frame.String ||
		convert.AppendParsed(value, []byte(literal)) != nil || convert.NextZeroDate(value, 0) >= 0 {
		return ""
	}
	text := string(value.AppendText(nil, 0))
	switch _, isLong := mysqlLong(t.SQLType); {
	case t.Kind.IsNumber():
		return plainLiteral.FindString(text)
	case d.isMariaDB: // which garbles an expression's hexadecimal text
		d.hasEscapes = d.hasEscapes || strings.Contains(text, `\`)
		return "'" + strings.NewReplacer(`\`, `\\`, "'", "''").Replace(text) + "'"
	case dialect.features().bracketedDefaults && (isLong || t.IsJSON()):
		return "(" + dialect.text(text) + ")"
	}
	return dialect.text(text)
}

func hasDay(k frame.Kind) bool { return k.IsTemporal() && k != frame.Time && k != frame.Duration }

func (d *Design) column(name string) *newColumn {
	if at := slices.IndexFunc(d.columns, func(c newColumn) bool { return c.Name == name }); at >= 0 {
		return &d.columns[at]
	}
	return new(newColumn)
}

// indexed returns the list of an index's columns. Only MySQL has prefixes.
func (d *Design) indexed(columns []IndexColumn) string {
	var list []string
	for _, c := range columns {
		part := d.table.dialect.syntax().Quote(c.Name)
		if c.Prefix > 0 && d.table.dialect.features().indexPrefixes {
			part += fmt.Sprintf("(%d)", c.Prefix)
		}
		if c.IsDescending {
			part += " DESC"
		}
		list = append(list, part)
	}
	return "(" + strings.Join(list, ", ") + ")"
}

func (d *Design) createIndex(index Index, name string) string {
	unique := map[bool]string{true: "UNIQUE "}[index.IsUnique]
	return "CREATE " + unique + "INDEX " + d.table.dialect.syntax().Quote(name) + " ON " + d.table.String() + " "
}

// renamed returns the name of something that belongs to a table, for a copy of that table beside it.
func renamed(name, from, to string) string {
	switch {
	case from == to:
		return name
	case strings.Contains(name, from):
		return shortName(strings.Replace(name, from, to, 1))
	}
	return shortName(to + "_" + name)
}

func (d *Design) renamed(name string) string {
	return renamed(name, d.schema.Name.Table, d.table.Name())
}

// shortName returns one that every kind of server keeps whole.
func shortName(name string) string {
	const most, checksum = 63, 9
	if len(name) <= most {
		return name
	}
	return fmt.Sprintf("%s_%08x", strings.ToValidUTF8(name[:most-checksum], ""), crc32.ChecksumIEEE([]byte(name)))
}

// Beside returns another table in the same schema.
func (t Table) Beside(name string) Table {
	return Table{dialect: t.dialect, parts: append(slices.Clone(t.parts[:len(t.parts)-1]), name)}
}

// Furnish creates what a new table needs and the database lacks: its schema, and its source's types.
func (t Table) Furnish(ctx context.Context, conn *sql.Conn, s *Schema) error {
	return t.dialect.furnish(ctx, conn, t, s)
}

// Script returns the statements that make the table, and those that follow its rows.
func (d *Design) Script() string {
	statements := append([]string{d.Statement}, d.before...)
	for _, s := range d.steps {
		statements = append(statements, s.statement)
	}
	return strings.Join(statements, ";\n")
}

// Complete runs the statements that follow the rows. What the server will not make, for
// another reason than the rows or a lock, is added to Lost.
func (d *Design) Complete(ctx context.Context, conn *sql.Conn) error {
	for _, s := range d.steps {
		statement, undo := s.statement, "SELECT 1"
		if d.table.dialect.features().transactionalDDL {
			statement, undo = "SAVEPOINT step; "+statement+"\n; RELEASE step", "ROLLBACK TO step"
		}
		err := Execute(ctx, conn, statement)
		if err != nil && (isBusy(err) || IsViolation(err) || Execute(ctx, conn, undo) != nil) {
			return fmt.Errorf("adding %s: %w", s.what, err)
		} else if err != nil {
			d.lose("%s (%v)", s.what, err)
		}
	}
	return nil
}

// isBusy reports whether a statement failed for another's locks, for time or for space.
func isBusy(err error) bool {
	number, _ := mysqlCode(err)
	state := driverkit.PostgresState(err)
	return slices.Contains([]uint16{1114, 1205, 1213, 1317, 1969}, number) || slices.Contains([]int32{1105, 1205, 1222, 9002}, driverkit.SQLServerNumber(err)) ||
		state != "" && slices.Contains([]string{"40", "53", "57", "58"}, state[:min(len(state), 2)]) || state == "55P03"
}

// IsViolation reports whether the rows broke a constraint.
func IsViolation(err error) bool {
	_, state := mysqlCode(err)
	return strings.HasPrefix(state+driverkit.PostgresState(err), "23") || slices.Contains([]int32{515, 547, 1505, 2601, 2627}, driverkit.SQLServerNumber(err))
}

// indexesOf gathers the rows of a catalogue, which has one for each column of each index, in order.
func indexesOf(ctx context.Context, db millrace.Querier, query string, args ...any) (indexes []Index, err error) {
	rows, err := millrace.All[struct {
		IndexName, ColumnName, Own                                 string
		IsUnique, IsPrimary, IsConstraint, IsSpecial, IsDescending bool
		Prefix                                                     int
	}](ctx, db, query, append(args, millrace.IgnoreMissingColumns)...)
	for _, r := range rows {
		at := slices.IndexFunc(indexes, func(i Index) bool { return i.Name == r.IndexName })
		if at < 0 {
			at, indexes = len(indexes), append(indexes, Index{Name: r.IndexName, IsUnique: r.IsUnique, IsPrimary: r.IsPrimary, IsConstraint: r.IsConstraint, Own: r.Own})
		}
		index := &indexes[at]
		if index.IsSpecial = index.IsSpecial || r.IsSpecial || r.ColumnName == ""; r.ColumnName != "" {
			index.Columns = append(index.Columns, IndexColumn{r.ColumnName, len(index.Columns) + 1, r.IsPrimary, r.Prefix, r.IsDescending})
		}
	}
	return indexes, err
}

// catalogOf gathers rows that have a kind, a schema and a name. The kinds home and table are the catalog's own.
func catalogOf(ctx context.Context, db millrace.Querier, query string) (c Catalog, err error) {
	rows, err := millrace.All[struct{ Kind, Place, Name sql.NullString }](ctx, db, query)
	for _, r := range rows {
		switch r.Kind.String {
		case "home":
			c.Home = r.Place.String
		case "table":
			c.Tables = append(c.Tables, Name{r.Place.String, r.Name.String})
		default:
			c.Others = append(c.Others, r.Kind.String+" "+r.Name.String)
		}
	}
	slices.SortFunc(c.Tables, func(a, b Name) int { return strings.Compare(a.Schema+"\x00"+a.Table, b.Schema+"\x00"+b.Table) })
	slices.Sort(c.Others)
	return c, err
}
