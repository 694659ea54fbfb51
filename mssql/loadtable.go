package mssql

import (
	"context"
	"database/sql/driver"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/mssql/tdstype"
	"github.com/millrace/millrace/internal/mssql/tsql"
	"github.com/millrace/millrace/internal/sqltext"
)

func quoteTable(parts []string) string { return sqltext.SQLServer.Join(parts, ".") }

func namesOf(columns []tds.Column) []string {
	names := make([]string, len(columns))
	for i := range columns {
		names[i] = columns[i].Name
	}
	return names
}

// describe returns columns of a table, among them the wanted ones if it has those.
// An asterisk omits hidden columns, and the sparse ones of a column set.
func (c *Conn) describe(ctx context.Context, table, wanted []string) ([]tds.Column, error) {
	shown, err := c.describeSelection(ctx, table, "*", "")
	if err != nil {
		return nil, err
	}
	return c.addOmitted(ctx, table, wanted, shown)
}

// addOmitted adds the wanted columns to those that an asterisk has shown.
func (c *Conn) addOmitted(ctx context.Context, table, wanted []string, shown []tds.Column) ([]tds.Column, error) {
	missing := map[string]string{}
	for _, name := range wanted {
		missing[sqltext.Fold(name)] = name
	}
	for _, column := range shown {
		delete(missing, sqltext.Fold(column.Name))
	}
	if len(missing) == 0 {
		return shown, nil
	}
	names := slices.Sorted(maps.Values(missing)) // as they are spelled, if the catalogue is closed to us
	if listed, _ := c.catalogue(ctx, table); len(listed) > 0 {
		names = slices.DeleteFunc(slices.Sorted(maps.Keys(listed)), func(name string) bool { return missing[sqltext.Fold(name)] == "" })
	}
	if len(names) == 0 {
		return shown, nil
	}
	// A refusal means that there is no such column, which the caller says better.
	omitted, err := c.describeSelection(ctx, table, sqltext.SQLServer.Join(names, ", "), "")
	if c.ready(ctx) != nil && err != nil {
		return nil, err
	}
	return slices.Concat(shown, slices.DeleteFunc(slices.Clone(omitted), func(column tds.Column) bool {
		return missing[sqltext.Fold(column.Name)] == ""
	})), nil
}

func (c *Conn) describeSelection(ctx context.Context, table []string, selection, then string) ([]tds.Column, error) {
	if err := c.start(ctx, &request{text: "SELECT TOP 0 " + selection + " FROM " + quoteTable(table) + then}); err != nil {
		return nil, err
	}
	c.reply.seek()
	meta := c.reply.meta
	if err := c.finish(); err != nil {
		return nil, err
	}
	if meta == nil {
		return nil, fmt.Errorf("mssql: the server did not describe the table %s", quoteTable(table))
	}
	return meta.Columns, nil
}

// systemObject names one of the sys schema's objects in the database that has the table.
func systemObject(table []string, name string) string {
	database := table[:max(len(table)-2, 0)]
	if len(database) == 0 && strings.HasPrefix(table[len(table)-1], "#") {
		database = []string{"tempdb"}
	}
	return quoteTable(slices.Concat(database, []string{"sys", name}))
}

// catalogue returns the collation, or "", of every column of a table, or of the one
// that a synonym stands for. It asks nothing that SQL Server 2008 lacks.
func (c *Conn) catalogue(ctx context.Context, table []string) (map[string]string, error) {
	about := func(table []string, selection, view string) (map[string]string, error) {
		if len(table) < 3 && strings.HasPrefix(table[len(table)-1], "#") {
			table = []string{"tempdb", "", table[len(table)-1]}
		}
		return c.askPairs(ctx, "SELECT "+selection+" FROM "+systemObject(table, view)+
			" WHERE object_id = OBJECT_ID(N"+TSQLQuoter{}.Value(quoteTable(table))+")", 0, 1)
	}
	columns, err := about(table, "name, collation_name", "all_columns")
	if err != nil || len(columns) > 0 {
		return columns, err
	}
	synonyms, err := about(table, "name, base_object_name", "synonyms")
	for _, base := range synonyms { // at most one, and never of another synonym
		if table, err = tsql.SplitName(base); err == nil {
			return about(table, "name, collation_name", "all_columns")
		}
	}
	return nil, err
}

// askPairs runs one of the driver's own queries, and maps the text in one of its columns to that in another.
func (c *Conn) askPairs(ctx context.Context, query string, key, value int) (map[string]string, error) {
	rows, err := c.query(ctx, &request{text: query})
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	pairs, row := map[string]string{}, make([]driver.Value, value+1)
	for err = rows.Next(row); err == nil; err = rows.Next(row) {
		name, _ := row[key].(string)
		pairs[name], _ = row[value].(string)
	}
	if err != io.EOF {
		return nil, err
	}
	return pairs, nil
}

// A layout is the columns of a load's rows, as the server is told of them.
type layout struct {
	columns      []tds.Column
	declarations []string
	options      BulkOptions
	encoder      *tds.Encoder
}

func (c *Conn) newLayout(ctx context.Context, table []string, columns []tds.Column, options BulkOptions) (_ *layout, err error) {
	l := &layout{options: options}
	for _, column := range columns {
		if column.TypeInfo = column.ForBulk(); column.Type == tdstype.TypeVariant {
			column.Collation = c.collation
		}
		l.columns = append(l.columns, column)
	}
	collations, err := c.collationNames(ctx, table, l.columns)
	if err != nil {
		return nil, fmt.Errorf("mssql: asking for the collations of %s: %w", quoteTable(table), err)
	}
	l.declarations = make([]string, len(l.columns))
	for i := range l.columns {
		if l.declarations[i], err = c.declareColumn(&l.columns[i], collations); err != nil {
			return nil, fmt.Errorf("mssql: table %s: %w", quoteTable(table), err)
		}
	}
	l.encoder = tds.NewEncoder(l.columns, tds.Bulk)
	return l, nil
}

func (l *layout) without(column int) *layout {
	rest := &layout{
		columns:      slices.Delete(slices.Clone(l.columns), column, column+1),
		declarations: slices.Delete(slices.Clone(l.declarations), column, column+1),
		options:      l.options,
	}
	rest.encoder = tds.NewEncoder(rest.columns, tds.Bulk)
	rest.encoder.Exact = l.encoder.Exact
	return rest
}

// hasOwnCodePage reports whether a column's text is not in the database's code
// page, which is what the server assumes unless INSERT BULK says otherwise.
func (c *Conn) hasOwnCodePage(column tds.Column) bool {
	narrow := column.Type == tdstype.TypeChar || column.Type == tdstype.TypeVarChar || column.Type == tdstype.TypeText
	return narrow && column.Collation.CodePage() != c.collation.CodePage()
}

// mayBeJSON reports whether a column is described as a json one is, which has no collation to name.
func mayBeJSON(column tds.Column) bool {
	return column.Size == tdstype.SizeMax && column.Collation.IsUTF8()
}

// collationNames returns, by column, at least those collations that INSERT BULK must name.
func (c *Conn) collationNames(ctx context.Context, table []string, columns []tds.Column) (map[string]string, error) {
	if !slices.ContainsFunc(columns, c.hasOwnCodePage) {
		return nil, nil
	}
	const columnName, collationName = 1, 3
	inDatabase := quoteTable(table[max(len(table)-2, 0):])
	collations, err := c.askPairs(ctx, "EXEC "+systemObject(table, "sp_tablecollations_100")+" N"+TSQLQuoter{}.Value(inDatabase), columnName, collationName)
	unnamed := func(column tds.Column) bool {
		return c.hasOwnCodePage(column) && collations[column.Name] == "" && !mayBeJSON(column)
	}
	if err == nil && slices.ContainsFunc(columns, unnamed) { // the procedure knows no synonym
		return c.catalogue(ctx, table)
	}
	return collations, err
}

// declareColumn returns a column as INSERT BULK names it, and may change the type it is sent as.
func (c *Conn) declareColumn(column *tds.Column, collations map[string]string) (string, error) {
	var collate string
	switch name := collations[column.Name]; {
	case !c.hasOwnCodePage(*column):
	case name != "" && !strings.ContainsFunc(name, tsql.EndsName): // a collation's name cannot be quoted
		collate = " COLLATE " + name
	case mayBeJSON(*column):
		column.Type, column.Collation = tdstype.TypeNVarChar, c.collation
	default:
		return "", fmt.Errorf("the server does not name the collation of column %q, so it would misread its text: "+
			"grant VIEW DEFINITION on the table, or use INSERT", column.Name)
	}
	return sqltext.SQLServer.Quote(column.Name) + " " + column.String() + collate, nil
}

// fields returns the types that values are converted to before they are written.
func (l *layout) fields() []frame.Field {
	fields := make([]frame.Field, len(l.columns))
	for i := range l.columns {
		fields[i] = l.columns[i].Field()
		if l.columns[i].Nullable().Type == tdstype.TypeDateTimeN {
			fields[i].Scale = 7 // the encoder rounds these, and twice could differ from once
		}
	}
	return fields
}
