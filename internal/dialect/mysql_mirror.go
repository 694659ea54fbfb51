package dialect

import (
	"context"
	"database/sql"
	"slices"
	"strings"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/sqltext"
)

func (mysql) count(d *Design, c *newColumn) bool {
	if !c.declared.Kind.IsInteger() || d.extra != nil || slices.ContainsFunc(d.columns, func(c newColumn) bool { return strings.Contains(c.after, "AUTO_INCREMENT") }) {
		return false
	}
	if c.after, c.NotNull = " AUTO_INCREMENT"+c.after, true; len(d.key) == 0 || d.key[0].Name != c.Name {
		d.extra = append(d.extra, "KEY ("+sqltext.MySQL.Quote(c.Name)+")")
	}
	return true
}

// index gives long text a prefix, but not in a unique key, whose meaning that would change.
func (m mysql) index(d *Design, index Index) string {
	share := m.keyCharacters()/len(index.Columns) - 8
	index.Columns = slices.Clone(index.Columns)
	for i, c := range index.Columns {
		t := d.column(c.Name).declared
		if _, isLong := mysqlLong(t.SQLType); !index.IsUnique && c.Prefix == 0 && t.Kind.IsBytes() && (isLong || t.Length > share) {
			index.Columns[i].Prefix = min(share, 255)
		}
	}
	return d.createIndex(index, shortName(index.Name)) + d.indexed(index.Columns)
}

// mirror leaves alone a table whose rows or numbers are kept elsewhere, as a copy of that would write to the same place.
func (m mysql) mirror(ctx context.Context, db millrace.Querier, d *Design) bool {
	const manyRows = 50_000 // from which an index is built faster after them
	def := parseDefinition(d.schema.Own)
	server, _ := askMySQLServer(ctx, db)
	conn, _ := db.(*sql.Conn)
	isLocal := !slices.ContainsFunc(tokensOf(m.syntax(), d.schema.Own), func(t sqltext.Token) bool { return t.IsOneOf("NEXTVAL DIRECTORY TABLESPACE") })
	if slices.ContainsFunc(d.columns, func(c newColumn) bool { return c.from.Declared == "year(2)" }) { // whose 70 is not what it takes for 1970
		return false
	}
	getsNulls := slices.ContainsFunc(d.columns, func(c newColumn) bool { return hasDay(c.Kind) && !c.NotNull && d.schema.detail(c.Name).NotNull })
	cannotUndo := def.engine == "MyISAM" || def.engine == "Aria"
	if conn == nil || server.flavor() != d.schema.Flavor || !isLocal || getsNulls || d.extra != nil || def.engine != "InnoDB" && !cannotUndo {
		return false
	}
	counted := slices.IndexFunc(d.columns, func(c newColumn) bool { return c.from.IsCounter })
	defers := d.rows >= manyRows && !cannotUndo && len(d.key) > 0 && (counted < 0 || d.key[0].Name == d.columns[counted].Name)
	var lines, keys []string
	for _, line := range def.lines {
		switch tokens := tokensOf(m.syntax(), line); {
		case tokens[0].Is("CONSTRAINT") && tokens[2].Is("FOREIGN"):
		case tokens[0].Is("CONSTRAINT") && !server.isMariaDB(): // its name is unique in the database
			lines = append(lines, strings.Replace(line, tokens[1].Text, m.syntax().Quote(d.renamed(tokens[1].Unquoted())), 1))
		case tokens[0].Is("KEY") && defers:
			keys = append(keys, "ADD "+line)
		default:
			lines = append(lines, line)
		}
	}
	def.lines = lines
	trial := &Design{table: d.table, mirrored: &def, Statement: "CREATE TABLE " + d.table.String() + " (" + strings.Join(lines, ",\n") + ")" + def.options}
	if m.rehearse(ctx, conn, trial) != nil { // as for a collation that the server lacks
		return false
	}
	if d.mirrored, d.CannotUndo, d.Warnings = &def, cannotUndo, nil; keys != nil {
		d.alter("the indexes", strings.Join(keys, ", "))
	}
	return true
}
