package dialect

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"regexp"
	"strings"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/sqltext"
)

func (postgres) catalog(ctx context.Context, db millrace.Querier) (Catalog, error) {
	return catalogOf(ctx, db, `
		SELECT 'home' AS kind, current_schema()::text AS place, NULL AS name
		UNION ALL SELECT kind, nspname::text, name::text FROM (
			SELECT oid, tableoid, relnamespace, relname,
				CASE relkind WHEN 'v' THEN 'view' WHEN 'm' THEN 'materialized view' WHEN 'f' THEN 'foreign table' WHEN 'S' THEN 'sequence' ELSE 'table' END
			FROM pg_catalog.pg_class c WHERE relkind IN ('r', 'p', 'v', 'm', 'f', 'S') AND NOT relispartition AND (relkind <> 'S' OR NOT EXISTS (
				SELECT FROM pg_catalog.pg_depend WHERE objid = c.oid AND classid = c.tableoid AND deptype = 'i'
					OR refobjid = c.oid AND refclassid = c.tableoid AND classid = 'pg_catalog.pg_attrdef'::regclass))
			UNION ALL SELECT oid, tableoid, pronamespace, proname, CASE prokind WHEN 'p' THEN 'procedure' ELSE 'function' END FROM pg_catalog.pg_proc
		) AS o(id, class, place, name, kind) JOIN pg_catalog.pg_namespace n ON n.oid = place
		WHERE nspname !~ '^pg_' AND nspname <> 'information_schema'
			AND NOT EXISTS (SELECT FROM pg_catalog.pg_depend WHERE objid = id AND classid = class AND deptype IN ('e', 'i') AND (deptype = 'e' OR kind = 'function'))`)
}

func (postgres) text(s string) string {
	if s = "'" + strings.ReplaceAll(s, "'", "''") + "'"; strings.Contains(s, `\`) {
		return "E" + strings.ReplaceAll(s, `\`, `\\`)
	}
	return s
}

func (postgres) now(t frame.Type) string {
	if t.Kind == frame.Date {
		return "CURRENT_DATE"
	}
	return "CURRENT_TIMESTAMP"
}

func (postgres) bytesOf(column string) string { return "octet_length(" + column + "::text)" }
func (postgres) keyCharacters() int           { return 0 }

// postgresSequences has each column of the table $1, with the sequence that numbers it.
const postgresSequences = `
	FROM pg_catalog.pg_attribute a
	LEFT JOIN pg_catalog.pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
	CROSS JOIN LATERAL (SELECT pg_catalog.pg_get_serial_sequence($1, a.attname)::regclass::oid) AS o(owned)
	LEFT JOIN pg_catalog.pg_sequence q ON q.seqrelid = CASE WHEN a.attidentity <> '' THEN owned
		WHEN pg_catalog.pg_get_expr(d.adbin, d.adrelid) ~ '^nextval[(].*::regclass[)]$' THEN (
			SELECT MIN(refobjid) FROM pg_catalog.pg_depend JOIN pg_catalog.pg_sequence ON seqrelid = refobjid WHERE objid = d.oid AND classid = d.tableoid) END
	WHERE a.attrelid = pg_catalog.to_regclass($1) AND a.attnum > 0 AND NOT a.attisdropped`

var (
	// Any other cast may change the value.
	postgresDefault = regexp.MustCompile(`(?s)^(?:'((?:[^']|'')*)'(?:::[\w ."]+)?|([\d.]+|true|false)|\((\d+)\)::(?:numeric|smallint|bigint|double precision))$`)
	postgresNow     = regexp.MustCompile(`^(now\(\)|CURRENT_DATE|(CURRENT_|LOCAL)TIMESTAMP(\(\d\))?|(clock|statement|transaction)_timestamp\(\))$`)
)

func (d postgres) schema(ctx context.Context, conn *sql.Conn, t Table) (*Schema, error) {
	// The server writes the strings in its definitions as the session would read them.
	if err := Execute(ctx, conn, "BEGIN READ ONLY; SET LOCAL standard_conforming_strings = on"); err != nil {
		return nil, err
	}
	defer tidy(ctx, conn, "ROLLBACK")
	found, err := askPostgres[struct {
		Place, Name, Own, Comment                       string
		Unlogged, IsInherited, IsPartition, HasOwnTypes bool
		IsPartitioned                                   bool
		Others, ParentPlaces, ParentNames               []string
	}](ctx, conn, t, `
		SELECT nspname AS place, relname AS name, relpersistence = 'u' AS unlogged, relispartition AS is_partition, relkind = 'p' AS is_partitioned,
			relkind = 'r' AND EXISTS (SELECT FROM pg_catalog.pg_inherits WHERE inhparent = c.oid) AS is_inherited,
			concat(' PARTITION BY ' || pg_catalog.pg_get_partkeydef(c.oid), ' WITH (' || array_to_string(reloptions, ', ') || ')') AS own,
			COALESCE(pg_catalog.obj_description(c.oid, 'pg_class'), '') AS comment,
			EXISTS (SELECT FROM pg_catalog.pg_attribute WHERE attrelid = c.oid AND atttypid >= 16384) AS has_own_types,
			ARRAY(SELECT 'policy ' || polname FROM pg_catalog.pg_policy WHERE polrelid = c.oid
				UNION ALL SELECT 'rule ' || rulename FROM pg_catalog.pg_rewrite WHERE ev_class = c.oid
				UNION ALL SELECT 'row security' WHERE relrowsecurity UNION ALL SELECT 'the grants' WHERE cardinality(relacl) > 1
				UNION ALL SELECT 'index ' || indexrelid::regclass || ' of a partition' FROM pg_catalog.pg_partition_tree(c.oid) JOIN pg_catalog.pg_index ON indrelid = relid
					WHERE level > 0 AND NOT EXISTS (SELECT FROM pg_catalog.pg_inherits WHERE inhrelid = indexrelid)
				UNION ALL SELECT 'constraint ' || conname || ' of a partition' FROM pg_catalog.pg_partition_tree(c.oid) JOIN pg_catalog.pg_constraint ON conrelid = relid
					WHERE level > 0 AND contype IN ('f', 'c') AND coninhcount = 0) AS others,
			ARRAY(SELECT pn.nspname FROM pg_catalog.pg_inherits JOIN pg_catalog.pg_class p ON p.oid = inhparent
				JOIN pg_catalog.pg_namespace pn ON pn.oid = p.relnamespace WHERE inhrelid = c.oid ORDER BY inhseqno) AS parent_places,
			ARRAY(SELECT p.relname FROM pg_catalog.pg_inherits JOIN pg_catalog.pg_class p ON p.oid = inhparent WHERE inhrelid = c.oid ORDER BY inhseqno) AS parent_names
		FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace WHERE c.oid = pg_catalog.to_regclass($1) AND relkind IN ('r', 'p')`)
	if len(found) == 0 {
		return nil, err
	}
	f := found[0]
	s := &Schema{Name: Name{f.Place, f.Name}, Own: f.Own, Comment: f.Comment, Unlogged: f.Unlogged, IsInherited: f.IsInherited, IsPartition: f.IsPartition, Others: f.Others}
	for i := range min(len(f.ParentPlaces), len(f.ParentNames)) {
		s.Parents = append(s.Parents, Name{f.ParentPlaces[i], f.ParentNames[i]})
	}
	var errs [9]error
	s.Details, errs[0] = d.details(ctx, conn, t)
	s.Indexes, errs[1] = indexesOf(ctx, conn, `
		SELECT c.relname AS index_name, COALESCE(a.attname, '') AS column_name, i.indisunique AS is_unique, i.indisprimary AS is_primary, o.oid IS NOT NULL AS is_constraint,
			m.amname NOT IN ('btree', 'hash') OR i.indpred IS NOT NULL OR i.indisexclusion
				OR pg_catalog.pg_get_indexdef(i.indexrelid) LIKE '% NULLS NOT DISTINCT%' AS is_special, i.indoption[k.position - 1] & 1 = 1 AS is_descending,
			COALESCE(pg_catalog.pg_get_constraintdef(o.oid), pg_catalog.pg_get_indexdef(i.indexrelid)) AS own
		FROM pg_catalog.pg_index i JOIN pg_catalog.pg_class c ON c.oid = i.indexrelid JOIN pg_catalog.pg_am m ON m.oid = c.relam
		CROSS JOIN LATERAL pg_catalog.unnest(i.indkey) WITH ORDINALITY AS k(number, position)
		LEFT JOIN pg_catalog.pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = k.number
		LEFT JOIN pg_catalog.pg_constraint o ON o.conrelid = i.indrelid AND o.conindid = i.indexrelid AND o.contype IN ('p', 'u', 'x')
		WHERE i.indrelid = pg_catalog.to_regclass($1) AND k.position <= i.indnkeyatts AND i.indisvalid ORDER BY i.indexrelid, k.position`, t.String())
	s.References, errs[2] = d.references(ctx, conn, "k.conrelid = pg_catalog.to_regclass($1)", t.String())
	s.Checks, errs[3] = askPostgres[Piece](ctx, conn, t,
		"SELECT conname AS name, pg_catalog.pg_get_constraintdef(oid) AS own FROM pg_catalog.pg_constraint WHERE conrelid = pg_catalog.to_regclass($1) AND contype = 'c' ORDER BY oid")
	s.Triggers, errs[4] = askPostgres[Piece](ctx, conn, t, `
		SELECT tgname AS name, prosrc AS own FROM pg_catalog.pg_trigger JOIN pg_catalog.pg_proc p ON p.oid = tgfoid
		WHERE tgrelid = pg_catalog.to_regclass($1) AND NOT tgisinternal AND tgenabled <> 'D' ORDER BY 1`)
	if f.IsPartitioned {
		s.Partitions, errs[5] = askPostgres[Piece](ctx, conn, t, `
			SELECT c.relname AS name, p.relname AS parent, concat(pg_catalog.pg_get_expr(c.relpartbound, c.oid), ' PARTITION BY ' || pg_catalog.pg_get_partkeydef(c.oid)) AS own
			FROM pg_catalog.pg_partition_tree(pg_catalog.to_regclass($1)) JOIN pg_catalog.pg_class c ON c.oid = relid JOIN pg_catalog.pg_class p ON p.oid = parentrelid
			WHERE level > 0 ORDER BY level, 1`)
	}
	if f.IsPartition {
		_, s.above, _, errs[7] = t.Ancestry(ctx, conn)
	}
	if f.IsPartitioned {
		s.below, errs[8] = askPostgres[Name](ctx, conn, t, `
			SELECT nspname AS schema, relname AS table FROM pg_catalog.pg_partition_tree(pg_catalog.to_regclass($1))
			JOIN pg_catalog.pg_class c ON c.oid = relid JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace`)
	}
	if f.HasOwnTypes {
		s.Types, errs[6] = d.ownTypes(ctx, conn, t)
	}
	return s, cmp.Or(errs[:]...)
}

func (postgres) details(ctx context.Context, conn *sql.Conn, t Table) ([]Detail, error) {
	details, err := askPostgres[Detail](ctx, conn, t, `
		SELECT a.attname AS name, a.attnotnull AS not_null, a.attidentity = 'a' AS is_fixed, COALESCE(pg_catalog.col_description(a.attrelid, a.attnum), '') AS comment,
			CASE WHEN a.attgenerated = '' THEN COALESCE(pg_catalog.pg_get_expr(d.adbin, d.adrelid), '') ELSE '' END AS "default",
			CASE WHEN a.attidentity = '' THEN COALESCE((SELECT relname::text FROM pg_catalog.pg_class WHERE oid = q.seqrelid), '') ELSE '' END AS sequence,
			COALESCE(q.seqrelid = owned, false) AS is_owner,
			COALESCE((SELECT n.nspname::text FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
				WHERE c.oid = q.seqrelid AND n.oid <> (SELECT relnamespace FROM pg_catalog.pg_class WHERE oid = a.attrelid)), '') AS sequence_in,
			CASE WHEN a.attgenerated <> '' THEN 'GENERATED ALWAYS AS (' || pg_catalog.pg_get_expr(d.adbin, d.adrelid) || CASE a.attgenerated WHEN 's' THEN ') STORED' ELSE ') VIRTUAL' END
				WHEN q.seqrelid IS NULL THEN ''
				ELSE concat(CASE a.attidentity WHEN 'a' THEN 'GENERATED ALWAYS AS IDENTITY (' WHEN 'd' THEN 'GENERATED BY DEFAULT AS IDENTITY (' ELSE 'AS ' || q.seqtypid::regtype END,
					' START ', q.seqstart, ' INCREMENT ', q.seqincrement, ' MINVALUE ', q.seqmin, ' MAXVALUE ', q.seqmax, ' CACHE ', q.seqcache,
					CASE WHEN q.seqcycle THEN ' CYCLE' END, CASE WHEN a.attidentity <> '' THEN ')' END) END AS own,
			COALESCE((SELECT MAX(p.attlen) FROM pg_catalog.pg_constraint k
				JOIN pg_catalog.pg_attribute p ON p.attrelid = k.confrelid AND p.attnum = k.confkey[array_position(k.conkey, a.attnum)]
				WHERE k.conrelid = a.attrelid AND k.contype = 'f' AND p.atttypid IN ('int4'::regtype, 'int8'::regtype) AND p.attlen > a.attlen), 0) AS refers_to
		`+postgresSequences+" ORDER BY a.attnum")
	for i := range details {
		detail := &details[i]
		if match := postgresDefault.FindStringSubmatch(detail.Default); match != nil {
			detail.Literal = new(strings.ReplaceAll(match[1], "''", "'") + match[2] + match[3])
		} else if strings.HasPrefix(detail.Default, "NULL::") {
			detail.Default = ""
		}
		detail.IsNow = postgresNow.MatchString(detail.Default)
	}
	return details, err
}

// ownTypes returns the enums, domains and composite types of a table. A piece's Parent is its schema.
func (postgres) ownTypes(ctx context.Context, conn *sql.Conn, t Table) ([]Piece, error) {
	return askPostgres[Piece](ctx, conn, t, `
		WITH RECURSIVE used(id, depth) AS (
			SELECT atttypid, 0 FROM pg_catalog.pg_attribute WHERE attrelid = pg_catalog.to_regclass($1) AND atttypid >= 16384
			UNION SELECT part, depth + 1 FROM used JOIN pg_catalog.pg_type t ON t.oid = id, LATERAL (
				SELECT t.typbasetype UNION SELECT t.typelem UNION SELECT atttypid FROM pg_catalog.pg_attribute WHERE attrelid = t.typrelid) AS parts(part)
			WHERE part >= 16384)
		SELECT pg_catalog.format_type(t.oid, NULL) AS name, n.nspname AS parent, CASE t.typtype
			WHEN 'e' THEN concat('ENUM (', (SELECT string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder) FROM pg_catalog.pg_enum WHERE enumtypid = t.oid), ')')
			WHEN 'c' THEN concat('(', (SELECT string_agg(quote_ident(attname) || ' ' || pg_catalog.format_type(atttypid, atttypmod), ', ' ORDER BY attnum)
				FROM pg_catalog.pg_attribute WHERE attrelid = t.typrelid AND NOT attisdropped), ')')
			ELSE concat(pg_catalog.format_type(t.typbasetype, t.typtypmod), ' DEFAULT ' || pg_catalog.pg_get_expr(t.typdefaultbin, 0), CASE WHEN t.typnotnull THEN ' NOT NULL' END,
				(SELECT string_agg(' CONSTRAINT ' || quote_ident(conname) || ' ' || pg_catalog.pg_get_constraintdef(oid), '' ORDER BY oid)
				FROM pg_catalog.pg_constraint WHERE contypid = t.oid AND contype = 'c')) END AS own
		FROM (SELECT id, MAX(depth) AS depth FROM used GROUP BY id) AS u JOIN pg_catalog.pg_type t ON t.oid = id JOIN pg_catalog.pg_namespace n ON n.oid = t.typnamespace
		WHERE (t.typtype IN ('e', 'd') OR EXISTS (SELECT FROM pg_catalog.pg_class WHERE oid = t.typrelid AND relkind = 'c'))
			AND NOT EXISTS (SELECT FROM pg_catalog.pg_depend WHERE objid = t.oid AND classid = t.tableoid AND deptype = 'e')
		ORDER BY depth DESC, 1`)
}

func (d postgres) allReferences(ctx context.Context, db millrace.Querier) (References, error) {
	return d.references(ctx, db, "true")
}

func (d postgres) references(ctx context.Context, db millrace.Querier, which string, args ...any) (References, error) {
	const rules = `(ARRAY['RESTRICT', 'CASCADE', 'SET NULL', 'SET DEFAULT', 'NO ACTION'])`
	all, err := referencesOf(ctx, db, `
		SELECT k.conname AS name, cn.nspname AS child_schema, c.relname AS child, pn.nspname AS parent_schema, p.relname AS parent,
			c.relkind = 'r' AS child_only, p.relkind = 'r' AS parent_only, pg_catalog.pg_get_constraintdef(k.oid) AS own,
			(SELECT attname FROM pg_catalog.pg_attribute WHERE attrelid = c.oid AND attnum = f) AS referrer,
			(SELECT attname FROM pg_catalog.pg_attribute WHERE attrelid = p.oid AND attnum = t) AS referred,
			`+rules+`[strpos('rcnda', k.confdeltype::text)] AS on_delete, `+rules+`[strpos('rcnda', k.confupdtype::text)] AS on_update
		FROM pg_catalog.pg_constraint k CROSS JOIN LATERAL unnest(k.conkey, k.confkey) WITH ORDINALITY AS u(f, t, position)
		JOIN pg_catalog.pg_class c ON c.oid = k.conrelid JOIN pg_catalog.pg_namespace cn ON cn.oid = c.relnamespace
		JOIN pg_catalog.pg_class p ON p.oid = k.confrelid JOIN pg_catalog.pg_namespace pn ON pn.oid = p.relnamespace
		WHERE k.contype = 'f' AND k.conparentid = 0 AND c.relpersistence <> 't' AND `+which+` ORDER BY k.oid, position`, args...)
	for i := range all {
		all[i].Own = strings.TrimSpace(after(d.syntax(), after(d.syntax(), all[i].Own, ")"), ")"))
	}
	return all, err
}

// after returns what follows the first of a word or a mark.
func after(syntax *sqltext.Syntax, text, word string) string {
	for token, rest := syntax.Next(text); token.Kind != sqltext.End; token, rest = syntax.Next(rest) {
		if token.Is(word) {
			return rest
		}
	}
	return ""
}

func (postgres) counters(ctx context.Context, conn *sql.Conn, t Table) (counters []Counter, err error) {
	found, err := askPostgres[struct {
		Name, Sequence string
		Step           int64
		MayRead        bool
	}](ctx, conn, t, `SELECT a.attname AS name, q.seqrelid::regclass::text AS sequence, q.seqincrement AS step,
		pg_catalog.has_sequence_privilege(q.seqrelid, 'SELECT') AS may_read `+postgresSequences+" AND q.seqrelid IS NOT NULL")
	for _, f := range found {
		var next string
		if f.MayRead && err == nil {
			next, err = millrace.One[string](ctx, conn, fmt.Sprintf("SELECT last_value::numeric + CASE WHEN is_called THEN %d ELSE 0 END FROM %s", f.Step, f.Sequence))
		}
		counters = append(counters, Counter{Column: f.Name, Next: integer(next), Step: f.Step, sequence: f.Sequence})
	}
	return counters, err
}

// setCounter stops at the sequence's end, from which the next row gets an error and not a number that is taken.
func (postgres) setCounter(ctx context.Context, conn *sql.Conn, _ Table, c Counter) error {
	_, err := conn.ExecContext(ctx, `
		SELECT pg_catalog.setval(seqrelid, LEAST(GREATEST($2::numeric, seqmin), seqmax)::int8) FROM pg_catalog.pg_sequence WHERE seqrelid = $1::regclass`,
		c.sequence, c.last().String())
	return err
}
