package postgres

import (
	"reflect"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/millrace/millrace/internal/driverkit"
	"github.com/millrace/millrace/internal/postgres/pgrow"
	"github.com/millrace/millrace/internal/sqltext"
)

// A table is what a bulk write must know of its target.
type table struct {
	name, bareName string
	columns        []target
	takesCopy      bool // it is no view, and has neither rules, which COPY would ignore, nor row security
	isForeign      bool
	hasChildren    bool // to which a trigger may route a row, so that the parent does not count it

	// Only an upsert asks for these.
	keys           []driverkit.UniqueKey
	checked        []string // the columns that a CHECK reads
	readsNewRows   bool     // a trigger, a policy, a partition or a generated column may read any column
	skipsRedundant bool     // updates
}

// A target is one of its columns.
type target struct {
	pgrow.Column
	isGenerated, isCounter, isEnum, isArray bool
	isRequired                              bool // it takes no NULL, and has no default

	mayHaveParts bool // it is a composite, a range or a domain
	parts             // once findParts has run

	goTypes func() []reflect.Type // as in [driverkit.Bulk], or nil
}

const selectColumns = `
	SELECT a.attname, a.attgenerated <> '', a.attidentity <> '' OR pg_catalog.pg_get_expr(d.adbin, d.adrelid) LIKE 'nextval(%',
		t.typtype = 'e', t.typcategory = 'A',
		c.relkind IN ('r', 'p', 'f') AND NOT c.relhasrules AND NOT pg_catalog.row_security_active(c.oid),
		c.relkind = 'f' AND NOT EXISTS (
			SELECT FROM pg_catalog.pg_foreign_table f JOIN pg_catalog.pg_foreign_server s ON s.oid = f.ftserver
			JOIN pg_catalog.pg_foreign_data_wrapper w ON w.oid = s.srvfdw WHERE f.ftrelid = c.oid AND w.fdwname = 'postgres_fdw'),
		c.relkind = 'r' AND c.relhassubclass,
		(a.attnotnull OR t.typnotnull) AND NOT a.atthasdef AND a.attidentity = '' AND t.typdefault IS NULL,
		t.typtype IN ('c', 'r', 'm', 'd')
	FROM pg_catalog.pg_class c
	JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
	JOIN pg_catalog.pg_type t ON t.oid = a.atttypid
	LEFT JOIN pg_catalog.pg_attrdef d ON d.adrelid = c.oid AND d.adnum = a.attnum
	WHERE c.oid = $1::pg_catalog.regclass`

// selectKeys lists the columns of the indexes that ON CONFLICT can go by.
const selectKeys = `
	SELECT i.indexrelid, i.indisprimary, a.attname
	FROM pg_catalog.pg_index i
	JOIN pg_catalog.pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = ANY ((i.indkey::pg_catalog.int2[])[0:i.indnkeyatts - 1])
	WHERE i.indrelid = $1::pg_catalog.regclass AND i.indisunique AND i.indisvalid AND i.indpred IS NULL AND i.indexprs IS NULL
	ORDER BY 1, a.attnum`

const selectChecked = `
	SELECT a.attname FROM pg_catalog.pg_constraint k
	JOIN pg_catalog.pg_attribute a ON a.attrelid = k.conrelid AND a.attnum > 0 AND (a.attnum = ANY (k.conkey) OR 0 = ANY (k.conkey))
	WHERE k.conrelid = $1::pg_catalog.regclass AND k.contype = 'c'`

// In tgtype, 7 is BEFORE INSERT FOR EACH ROW.
const selectReaders = `
	SELECT c.relrowsecurity OR c.relkind = 'p'
			OR EXISTS (SELECT FROM pg_catalog.pg_trigger WHERE tgrelid = c.oid AND tgtype & 7 = 7)
			OR EXISTS (SELECT FROM pg_catalog.pg_attribute WHERE attrelid = c.oid AND attgenerated <> ''),
		EXISTS (SELECT FROM pg_catalog.pg_trigger WHERE tgfoid = 'pg_catalog.suppress_redundant_updates_trigger'::pg_catalog.regproc
			AND (tgrelid = c.oid OR tgrelid IN (SELECT relid FROM pg_catalog.pg_partition_tree(c.oid))))
	FROM pg_catalog.pg_class c WHERE c.oid = $1::pg_catalog.regclass`

// lockTable completes a request that has begun a transaction. Parsing a statement
// takes its locks, and unlike LOCK TABLE or running it, needs no privilege.
func (c *conn) lockTable(parts []string, withKeys bool) (*table, error) {
	t := &table{name: sqltext.PostgreSQL.Join(parts, "."), bareName: parts[len(parts)-1]}
	_ = c.add(&pgproto3.Parse{Query: "INSERT INTO " + t.name + " DEFAULT VALUES"})
	_ = c.add(&pgproto3.Parse{Query: "SELECT * FROM " + t.name})
	_ = c.add(&pgproto3.Describe{ObjectType: 'S'})
	if c.addStatement(selectColumns, t.name); withKeys {
		c.addStatement(selectKeys, t.name)
		c.addStatement(selectChecked, t.name)
		c.addStatement(selectReaders, t.name)
	}
	c.out = append(c.out, syncMessage...)
	var listed answer
	err := c.send(reply{table: &listed, mustRun: true})
	if err == nil {
		err = c.drain()
	}
	if err != nil {
		return nil, err
	}
	const ofColumn, ofKey, ofReaders, ofChecked = 10, 3, 2, 1 // the widths of the rows
	if c.reply.shape == nil || slices.ContainsFunc(listed.rows, func(row []string) bool { return len(row) != ofColumn && (len(row) < ofChecked || len(row) > ofKey) }) {
		return nil, malformed("the columns of %s are not described", t.name)
	}
	byName, index := map[string][]string{}, ""
	for _, row := range listed.rows {
		switch len(row) {
		case ofChecked:
			t.checked = append(t.checked, row[0])
		case ofReaders:
			t.readsNewRows, t.skipsRedundant = row[0] == "t", row[1] == "t"
		case ofKey:
			if t.keys == nil || row[0] != index {
				t.keys, index = append(t.keys, driverkit.UniqueKey{IsPrimary: row[1] == "t"}), row[0]
			}
			key := &t.keys[len(t.keys)-1]
			key.Columns = append(key.Columns, row[2])
		default:
			byName[row[0]] = row
			t.takesCopy, t.isForeign, t.hasChildren = row[5] == "t", row[6] == "t", row[7] == "t"
		}
	}
	for _, column := range c.reply.shape.columns {
		is := func(at int) bool { return byName[column.Name] != nil && byName[column.Name][at] == "t" }
		t.columns = append(t.columns, target{Column: column, isGenerated: is(1), isCounter: is(2), isEnum: is(3), isArray: is(4), isRequired: is(8), mayHaveParts: is(9)})
	}
	return t, nil
}
