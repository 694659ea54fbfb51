package postgres

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/millrace/millrace/internal/convert"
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
}

// A target is one of its columns.
type target struct {
	pgrow.Column
	isGenerated, isCounter, isEnum, isArray bool

	element   *target // of an array, once findElement has run
	delimiter byte    // between such elements

	goTypes func() []reflect.Type // as in [driverkit.Bulk], or nil
}

const selectColumns = `
	SELECT a.attname, a.attgenerated <> '', a.attidentity <> '' OR pg_catalog.pg_get_expr(d.adbin, d.adrelid) LIKE 'nextval(%',
		t.typtype = 'e', t.typcategory = 'A',
		c.relkind IN ('r', 'p', 'f') AND NOT c.relhasrules AND NOT pg_catalog.row_security_active(c.oid),
		c.relkind = 'f' AND NOT EXISTS (
			SELECT FROM pg_catalog.pg_foreign_table f JOIN pg_catalog.pg_foreign_server s ON s.oid = f.ftserver
			JOIN pg_catalog.pg_foreign_data_wrapper w ON w.oid = s.srvfdw WHERE f.ftrelid = c.oid AND w.fdwname = 'postgres_fdw'),
		c.relkind = 'r' AND c.relhassubclass
	FROM pg_catalog.pg_class c
	JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
	JOIN pg_catalog.pg_type t ON t.oid = a.atttypid
	LEFT JOIN pg_catalog.pg_attrdef d ON d.adrelid = c.oid AND d.adnum = a.attnum
	WHERE c.oid = $1::pg_catalog.regclass`

// lockTable completes a request that has begun a transaction. Parsing a statement
// takes its locks, and unlike LOCK TABLE or running it, needs no privilege.
func (c *conn) lockTable(parts []string) (*table, error) {
	t := &table{name: sqltext.PostgreSQL.Join(parts, "."), bareName: parts[len(parts)-1]}
	_ = c.add(&pgproto3.Parse{Query: "INSERT INTO " + t.name + " DEFAULT VALUES"})
	_ = c.add(&pgproto3.Parse{Query: "SELECT * FROM " + t.name})
	_ = c.add(&pgproto3.Describe{ObjectType: 'S'})
	c.addStatement(selectColumns, t.name)
	c.out = append(c.out, syncMessage...)
	var listed answer
	err := c.send(reply{table: &listed, mustRun: true})
	if err == nil {
		err = c.drain()
	}
	if err != nil {
		return nil, err
	}
	if c.reply.shape == nil || slices.ContainsFunc(listed.rows, func(row []string) bool { return len(row) != 8 }) {
		return nil, malformed("the columns of %s are not described", t.name)
	}
	byName := map[string][]string{}
	for _, row := range listed.rows {
		byName[row[0]] = row
		t.takesCopy, t.isForeign, t.hasChildren = row[5] == "t", row[6] == "t", row[7] == "t"
	}
	for _, column := range c.reply.shape.columns {
		is := func(at int) bool { return byName[column.Name] != nil && byName[column.Name][at] == "t" }
		t.columns = append(t.columns, target{Column: column, isGenerated: is(1), isCounter: is(2), isEnum: is(3), isArray: is(4)})
	}
	return t, nil
}

// selectElement follows an array's element through its domains.
const selectElement = `
	WITH RECURSIVE base(id, modifier) AS (
		SELECT typelem, %d FROM pg_catalog.pg_type WHERE oid = %d
		UNION ALL SELECT typbasetype, GREATEST(modifier, typtypmod) FROM base JOIN pg_catalog.pg_type ON oid = id AND typtype = 'd'
	)
	SELECT id, modifier, typdelim FROM base JOIN pg_catalog.pg_type ON oid = id AND typtype <> 'd'`

// findElement asks the server only about an array that pgtype does not know.
func (c *conn) findElement(t *target) error {
	element := &target{Column: t.Column}
	if oid, isKnown := elementType(t.OID); isKnown {
		element.OID, t.element, t.delimiter = oid, element, convert.Delimiter(t.Type())
	}
	if !t.isArray || t.element != nil || t.OID == int2VectorOID || t.OID == oidVectorOID {
		return nil
	}
	found, err := c.askPlainly(fmt.Sprintf(selectElement, t.Modifier, t.OID))
	if err != nil || len(found) == 0 {
		return err
	}
	if _, err := fmt.Sscanf(strings.Join(found[0], " "), "%d %d %c", &element.OID, &element.Modifier, &t.delimiter); err != nil {
		return malformed("the elements of column %q are not described", t.Name)
	}
	t.element = element
	return nil
}

// These count as arrays, but are not spelled as such.
const int2VectorOID, oidVectorOID = 22, 30

func elementType(oid uint32) (element uint32, isArray bool) {
	if t, ok := pgrow.Builtin().TypeForOID(oid); ok {
		if array, ok := t.Codec.(*pgtype.ArrayCodec); ok {
			return array.ElementType.OID, true
		}
	}
	return 0, false
}
