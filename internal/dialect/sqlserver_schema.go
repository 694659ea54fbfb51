package dialect

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
)

func (sqlServer) catalog(ctx context.Context, db millrace.Querier) (Catalog, error) {
	return catalogOf(ctx, db, `
		SELECT CAST('home' AS varchar(16)) AS kind, SCHEMA_NAME() AS place, CAST(NULL AS nvarchar(128)) AS name
		UNION ALL SELECT CASE WHEN type = 'U' THEN 'table' WHEN type = 'V' THEN 'view' WHEN type = 'P' THEN 'procedure' WHEN type = 'SO' THEN 'sequence' ELSE 'function' END,
			SCHEMA_NAME(schema_id), name
		FROM sys.objects WHERE is_ms_shipped = 0 AND type IN ('U', 'V', 'P', 'SO', 'FN', 'IF', 'TF') AND SCHEMA_NAME(schema_id) <> 'sys'`)
}

func (sqlServer) text(s string) string { return sqlServerString(s) }

func (sqlServer) now(t frame.Type) string {
	if t.Kind == frame.DateTimeOffset || t.Kind == frame.Timestamp {
		return "SYSDATETIMEOFFSET()"
	}
	return "SYSDATETIME()"
}

func (sqlServer) bytesOf(column string) string { return "DATALENGTH(" + column + ")" }
func (sqlServer) keyCharacters() int           { return 225 }

var (
	sqlServerDefault = regexp.MustCompile(`(?s)^\(*(?:N?'((?:[^']|'')*)'|(-?[\d.]+))\)*$`)
	sqlServerNow     = regexp.MustCompile(`(?i)^\(*(getdate\(\)|sysdatetime(offset)?\(\)|current_timestamp)\)*$`)
)

func (d sqlServer) schema(ctx context.Context, conn *sql.Conn, t Table) (*Schema, error) {
	o, err := d.find(ctx, conn, t)
	if err != nil {
		return nil, err
	}
	names, err := millrace.All[Name](ctx, conn, "SELECT s.name AS [schema], t.name AS [table] FROM "+o.sys+"tables t JOIN "+o.sys+"schemas s ON s.schema_id = t.schema_id WHERE t.object_id = "+o.id)
	if len(names) == 0 {
		return nil, err
	}
	s := &Schema{Name: names[0]}
	var errs [5]error
	s.Details, errs[0] = millrace.All[Detail](ctx, conn, `
		SELECT c.name, 1 - CAST(c.is_nullable AS int) AS not_null, c.is_identity AS is_fixed, COALESCE(d.definition, '') AS [default],
			COALESCE('AS ' + m.definition + CASE WHEN m.is_persisted = 1 THEN ' PERSISTED' ELSE '' END,
				'IDENTITY(' + CAST(i.seed_value AS varchar(40)) + ', ' + CAST(i.increment_value AS varchar(40)) + ')', '') AS own
		FROM `+o.sys+`columns c LEFT JOIN `+o.sys+`default_constraints d ON d.parent_object_id = c.object_id AND d.parent_column_id = c.column_id AND c.is_computed = 0
		LEFT JOIN `+o.sys+`computed_columns m ON m.object_id = c.object_id AND m.column_id = c.column_id
		LEFT JOIN `+o.sys+`identity_columns i ON i.object_id = c.object_id AND i.column_id = c.column_id
		WHERE c.object_id = `+o.id+` ORDER BY c.column_id`, millrace.IgnoreMissingColumns)
	for i := range s.Details {
		detail := &s.Details[i]
		if match := sqlServerDefault.FindStringSubmatch(detail.Default); match != nil {
			detail.Literal = new(strings.ReplaceAll(match[1], "''", "'") + match[2])
		}
		detail.IsNow = sqlServerNow.MatchString(detail.Default)
	}
	errs[1] = d.readIndexes(ctx, conn, o, s)
	s.References, errs[2] = d.references(ctx, conn, o.sys, "k.parent_object_id = "+o.id)
	s.Checks, errs[3] = millrace.All[Piece](ctx, conn, "SELECT name, COALESCE(definition, '') AS own FROM "+o.sys+"check_constraints WHERE is_disabled = 0 AND parent_object_id = "+o.id,
		millrace.IgnoreMissingColumns)
	s.Triggers, errs[4] = millrace.All[Piece](ctx, conn, "SELECT name, COALESCE(OBJECT_DEFINITION(object_id), '') AS own FROM "+o.sys+"triggers WHERE is_disabled = 0 AND parent_id = "+o.id,
		millrace.IgnoreMissingColumns)
	return s, cmp.Or(errs[:]...)
}

// readIndexes gives each, as its own SQL, its kind and then after a bar what follows its columns.
func (d sqlServer) readIndexes(ctx context.Context, conn *sql.Conn, o sqlServerObject, s *Schema) (err error) {
	from := ` FROM ` + o.sys + `indexes i JOIN ` + o.sys + `index_columns k ON k.object_id = i.object_id AND k.index_id = i.index_id
		JOIN ` + o.sys + `columns c ON c.object_id = k.object_id AND c.column_id = k.column_id WHERE i.object_id = ` + o.id + ` AND i.name IS NOT NULL AND i.is_disabled = 0`
	if s.Indexes, err = indexesOf(ctx, conn, `
		SELECT i.name AS index_name, c.name AS column_name, i.is_unique, i.is_primary_key AS is_primary, k.is_descending_key AS is_descending,
			CASE WHEN i.is_primary_key = 1 OR i.is_unique_constraint = 1 THEN 1 ELSE 0 END AS is_constraint,
			CASE WHEN i.type > 2 OR i.has_filter = 1 THEN 1 ELSE 0 END AS is_special,
			CASE i.type WHEN 1 THEN 'CLUSTERED|' WHEN 2 THEN 'NONCLUSTERED|' ELSE '|' END + COALESCE(' WHERE ' + i.filter_definition, '') AS own`+
		from+" AND (k.key_ordinal > 0 OR i.type > 2) ORDER BY i.index_id, k.key_ordinal"); err != nil {
		return err
	}
	included, err := indexesOf(ctx, conn, "SELECT i.name AS index_name, c.name AS column_name"+from+" AND k.is_included_column = 1 AND i.type <= 2 ORDER BY i.index_id, k.index_column_id")
	for _, more := range included {
		if at := slices.IndexFunc(s.Indexes, func(i Index) bool { return i.Name == more.Name }); at >= 0 {
			s.Indexes[at].Own = strings.Replace(s.Indexes[at].Own, "|", "| INCLUDE ("+d.syntax().Join(more.Names(), ", ")+")", 1)
		}
	}
	return err
}

func (d sqlServer) allReferences(ctx context.Context, db millrace.Querier) (References, error) {
	return d.references(ctx, db, "sys.", "1 = 1")
}

func (sqlServer) references(ctx context.Context, db millrace.Querier, sys, which string) (References, error) {
	all, err := referencesOf(ctx, db, `
		SELECT k.name, cs.name AS child_schema, c.name AS child, cc.name AS referrer, ps.name AS parent_schema, p.name AS parent, pc.name AS referred,
			REPLACE(k.delete_referential_action_desc, '_', ' ') AS on_delete, REPLACE(k.update_referential_action_desc, '_', ' ') AS on_update
		FROM `+sys+`foreign_keys k JOIN `+sys+`foreign_key_columns u ON u.constraint_object_id = k.object_id
		JOIN `+sys+`tables c ON c.object_id = k.parent_object_id JOIN `+sys+`schemas cs ON cs.schema_id = c.schema_id
		JOIN `+sys+`tables p ON p.object_id = k.referenced_object_id JOIN `+sys+`schemas ps ON ps.schema_id = p.schema_id
		JOIN `+sys+`columns cc ON cc.object_id = c.object_id AND cc.column_id = u.parent_column_id
		JOIN `+sys+`columns pc ON pc.object_id = p.object_id AND pc.column_id = u.referenced_column_id
		WHERE k.is_disabled = 0 AND `+which+` ORDER BY k.object_id, u.constraint_column_id`)
	for i, r := range all {
		all[i].Own = "ON DELETE " + r.OnDelete + " ON UPDATE " + r.OnUpdate
	}
	return all, err
}

func (d sqlServer) counters(ctx context.Context, conn *sql.Conn, t Table) (counters []Counter, err error) {
	o, err := d.find(ctx, conn, t)
	if err != nil {
		return nil, err
	}
	found, err := millrace.All[struct {
		Name, Current string
		Step          int64
		IsUnused      bool
	}](ctx, conn, `
		SELECT name, CAST(CAST(IDENT_CURRENT(`+sqlServerString(t.String())+`) AS decimal(38,0)) AS varchar(40)) AS [current], CAST(increment_value AS bigint) AS step,
			CASE WHEN last_value IS NULL THEN 1 ELSE 0 END AS is_unused FROM `+o.sys+`identity_columns WHERE object_id = `+o.id)
	for _, f := range found {
		c := Counter{Column: f.Name, Next: integer(f.Current), Step: f.Step, isUnused: f.IsUnused, follows: true}
		if c.Next != nil && !f.IsUnused {
			c.Next.Add(c.Next, integer(fmt.Sprint(f.Step)))
		}
		counters = append(counters, c)
	}
	return counters, err
}

// A table that has never had a row starts at the new seed, and any other after it.
func (sqlServer) setCounter(ctx context.Context, conn *sql.Conn, t Table, c Counter) error {
	seed := c.last()
	if c.isUnused {
		seed = c.Next
	}
	name := sqlServerString(t.String())
	if len(name) == utf8.RuneCountInString(name) { // Babelfish takes no N here
		name = name[1:]
	}
	return Execute(ctx, conn, fmt.Sprintf("DBCC CHECKIDENT (%s, RESEED, %s) WITH NO_INFOMSGS", name, seed))
}

func (d sqlServer) furnish(ctx context.Context, conn *sql.Conn, t Table, s *Schema) error {
	if len(t.parts) != 2 || s == nil {
		return nil
	}
	return unlessAlive(ctx, conn, Execute(ctx, conn, "IF SCHEMA_ID("+sqlServerString(t.parts[0])+") IS NULL EXEC("+sqlServerString("CREATE SCHEMA "+d.syntax().Quote(t.parts[0]))+")"))
}

func (sqlServer) count(d *Design, c *newColumn) bool {
	if !c.NotNull && !c.isKey || slices.ContainsFunc(d.columns, func(c newColumn) bool { return c.after != "" }) {
		return false
	}
	c.after = " IDENTITY(1, 1)"
	return true
}

// index leaves NULLs out of another kind's unique key, as here they count as equal.
func (s sqlServer) index(d *Design, index Index) string {
	var given []string
	for _, name := range index.Names() {
		if c := d.column(name); index.IsUnique && d.origin != s && !c.NotNull && !c.isKey {
			given = append(given, s.syntax().Quote(name)+" IS NOT NULL")
		}
	}
	statement := d.createIndex(index, index.Name) + d.indexed(index.Columns)
	if given != nil {
		statement += " WHERE " + strings.Join(given, " AND ")
	}
	return statement
}

// mirror makes the primary key with the table, and names no default.
func (s sqlServer) mirror(_ context.Context, _ millrace.Querier, d *Design) bool {
	quote := s.syntax().Quote
	for i := range d.columns {
		c := &d.columns[i]
		switch detail := d.schema.detail(c.Name); {
		case strings.HasPrefix(detail.Own, "AS "):
			c.computed = detail.Own
		case c.from.IsGenerated:
			d.lose("the generation of column %q, whose values are copied", c.Name)
		case detail.Own != "":
			c.after, c.NotNull = " "+detail.Own, true
		case detail.Default != "":
			d.alter(fmt.Sprintf("the default of column %q", c.Name), "ADD DEFAULT "+detail.Default+" FOR "+quote(c.Name))
		}
		c.NotNull = c.NotNull || d.schema.detail(c.Name).NotNull
	}
	d.key = nil
	for _, index := range d.schema.Indexes {
		kind, tail, _ := strings.Cut(index.Own, "|")
		switch constraint := "CONSTRAINT " + quote(d.renamed(index.Name)); {
		case kind == "":
			d.lose("%s", index.what())
		case index.IsPrimary:
			d.extra = append(d.extra, constraint+" PRIMARY KEY "+kind+" "+d.indexed(index.Columns))
		case index.IsConstraint:
			d.alter(index.what(), "ADD "+constraint+" UNIQUE "+kind+" "+d.indexed(index.Columns))
		default:
			d.later(index.what(), strings.Replace(d.createIndex(index, index.Name), "INDEX", kind+" INDEX", 1)+d.indexed(index.Columns)+tail)
		}
	}
	for _, check := range d.schema.Checks {
		d.alter("CHECK constraint "+check.Name, "ADD CONSTRAINT "+quote(d.renamed(check.Name))+" CHECK ("+check.Own+")")
	}
	return true
}
