package mysql

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/driverkit"
	"github.com/millrace/millrace/internal/mysql/mysqlwire"
	"github.com/millrace/millrace/internal/sqltext"
)

// A table is what a bulk write needs to know of its destination.
type table struct {
	name          string // quoted
	columns       []target
	keys          []driverkit.UniqueKey
	transactional bool
	whyNot        string
}

// A target is a table's column.
type target struct {
	frame.Field
	declared      string // its type
	charset       string // of a String, if it has one
	autoIncrement bool
	isGenerated   bool
	isDerived     bool     // its default may refer to other columns
	mentions      []string // the names and words in that default
	required      bool     // it has no default
	isMisread     bool     // it is JSON, whose floats the server reads inexactly
}

func isRequired(t target) bool { return t.required }

// room returns a number of bytes that a column of text is sure to hold.
func (t target) room() int {
	const widestCharacter, longestChar = 4, 255
	switch t.SQLType {
	case "TEXT", "MEDIUMTEXT", "LONGTEXT", "JSON":
		return 1<<16/widestCharacter - 1
	case "TINYTEXT":
		return longestChar / widestCharacter
	}
	_, size, _ := strings.Cut(t.declared, "(")
	length, _ := strconv.Atoi(strings.TrimSuffix(size, ")"))
	return length
}

// define describes a table by its definition alone. It leaves the columns out if that
// is denied or not understood, or is a view's.
func (c *conn) define(parts []string) (t *table, engine string, err error) {
	if len(parts) > 2 {
		return nil, "", fmt.Errorf("mysql: %q is not a table's name, or a database's and a table's", strings.Join(parts, "."))
	}
	t = &table{name: sqltext.MySQL.Join(parts, ".")}
	shown, err := c.askRow("SHOW CREATE TABLE " + t.name)
	if len(shown) == 2 { // a view's has more columns
		if d := c.pool.shown.parse(shown[1]); d.engine != "" {
			t.columns, t.keys, engine = d.columns, d.keys, d.engine
		}
	}
	t.transactional = engine == "InnoDB"
	return t, engine, err
}

// describe prefers SHOW, which knows of temporary tables. Where that is denied to a
// user who may only insert, information_schema still answers.
func (c *conn) describe(parts []string) (*table, error) {
	t, engine, err := c.define(parts)
	if err != nil && (t == nil || c.lost != nil) {
		return nil, err
	}
	literal := func(name string) string { return string(appendQuoted(nil, []byte(name), true)) }
	schema := "DATABASE()"
	if len(parts) == 2 {
		schema = literal(parts[0])
	}
	where := " WHERE TABLE_SCHEMA = " + schema + " AND TABLE_NAME = " + literal(parts[len(parts)-1])
	if err != nil {
		if listed, _ := c.askRow("SELECT ENGINE FROM information_schema.TABLES" + where + " AND ENGINE IS NOT NULL"); listed != nil {
			engine = listed[0]
		}
	}
	if t.columns == nil {
		if err := c.listColumns(t, where); err != nil {
			return nil, err
		}
	}
	return t, c.describeEngine(t, engine)
}

func (c *conn) listColumns(t *table, where string) error {
	columns, err := c.ask("SHOW FULL COLUMNS FROM " + t.name)
	if denied := err; errorNumber(denied) == erTableDenied {
		columns, err = c.ask("SELECT COLUMN_NAME, COLUMN_TYPE, COLLATION_NAME, IS_NULLABLE, COLUMN_KEY, COLUMN_DEFAULT, EXTRA " +
			"FROM information_schema.COLUMNS" + where + " ORDER BY ORDINAL_POSITION")
		if err == nil && columns == nil {
			err = denied
		}
	}
	if err != nil {
		return err
	}
	const name, sqlType, collation, null, byDefault, extra = 0, 1, 2, 3, 5, 6
	for _, row := range columns {
		if len(row) <= extra {
			return malformed("SHOW FULL COLUMNS has too few columns")
		}
		field := frame.Field{Name: row[name], Type: parseType(row[sqlType]), NotNull: row[null] == "NO"}
		t.columns = append(t.columns, target{
			Field:         field,
			declared:      row[sqlType],
			charset:       charsetOf(row[collation]),
			autoIncrement: strings.Contains(row[extra], "auto_increment"),
			isGenerated:   strings.Contains(row[extra], "VIRTUAL GENERATED") || strings.Contains(row[extra], "STORED GENERATED"),
			isDerived:     strings.Contains(row[extra], "DEFAULT_GENERATED") || strings.ContainsAny(row[byDefault], "(`"),
			required:      field.NotNull && row[byDefault] == mysqlwire.NullText && row[extra] == "",
		})
	}
	return nil
}

func (c *conn) describeEngine(t *table, engine string) error {
	if !plainWord.MatchString(engine) {
		t.whyNot = "is a view, or its engine is hidden from this user"
		return c.lost
	}
	t.whyNot = "has the engine " + engine + ", which cannot roll back"
	if t.transactional = engine == "InnoDB"; t.transactional {
		return nil
	}
	found, err := c.ask("SELECT 1 FROM information_schema.ENGINES WHERE TRANSACTIONS = 'YES' AND SAVEPOINTS = 'YES' AND ENGINE = '" + engine + "' LIMIT 1")
	t.transactional = len(found) > 0
	return err
}

var typeSyntax = regexp.MustCompile(`^(\w*)(?:\((\d{1,3})(?:,(\d{1,2}))?\))?`)

// integerKinds are signed and unsigned.
var integerKinds = map[string][2]frame.Kind{
	"TINYINT": {frame.Int8, frame.Uint8}, "SMALLINT": {frame.Int16, frame.Uint16}, "MEDIUMINT": {frame.Int32, frame.Uint32},
	"INT": {frame.Int32, frame.Uint32}, "BIGINT": {frame.Int64, frame.Uint64},
}

// parseType reads a type as SHOW COLUMNS writes it.
func parseType(declared string) frame.Type {
	match := typeSyntax.FindStringSubmatch(declared)
	name := strings.ToUpper(match[1])
	size, _ := strconv.Atoi(match[2])
	scale, _ := strconv.Atoi(match[3])
	t := frame.Type{Kind: frame.String}
	switch name {
	case "TINYINT", "SMALLINT", "MEDIUMINT", "INT", "BIGINT":
		if t.Kind = integerKinds[name][0]; strings.Contains(declared, "unsigned") {
			t.Kind = integerKinds[name][1]
		}
	case "YEAR":
		t.Kind = frame.Uint16
	case "BIT":
		t = frame.Type{Kind: frame.Uint64, Precision: size}
	case "FLOAT":
		t = frame.Type{Kind: frame.Float32, Precision: size, Scale: scale}
	case "DOUBLE":
		t = frame.Type{Kind: frame.Float64, Precision: size, Scale: scale}
	case "DECIMAL":
		t = frame.Decimal(min(max(size, scale, 1), 65), min(scale, 65))
	case "DATE":
		t.Kind = frame.Date
	case "DATETIME", "TIMESTAMP":
		t = frame.Type{Kind: frame.DateTime, Scale: min(size, 6), Instant: name == "TIMESTAMP"}
	case "TIME":
		t = frame.Type{Kind: frame.Duration, Scale: min(size, 6)}
	case "BINARY", "VARBINARY", "TINYBLOB", "BLOB", "MEDIUMBLOB", "LONGBLOB", "VECTOR", "GEOMETRY", "POINT", "LINESTRING",
		"POLYGON", "MULTIPOINT", "MULTILINESTRING", "MULTIPOLYGON", "GEOMETRYCOLLECTION", "GEOMCOLLECTION":
		t.Kind = frame.Bytes
	}
	t.SQLType = name
	return t
}
