package mysql

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mysql/mysqlwire"
	"github.com/millrace/millrace/internal/sqltext"
)

// A bulkSession is the session's settings that bear on a bulk write.
type bulkSession struct {
	charset    string
	localFiles bool
	maxPacket  int

	original, current diagnostics
}

// diagnostics are the settings that decide whether a value is stored as it was
// sent, and whether we hear if it is not.
type diagnostics struct{ sqlMode, notes, maxErrors, selectLimit string }

// noSelectLimit is the default. Any other limit can hide columns from SHOW COLUMNS.
const noSelectLimit = "18446744073709551615"

var (
	plainWord  = regexp.MustCompile(`^\w+$`)
	plainModes = regexp.MustCompile(`^[\w,]*$`)
)

func (c *conn) askBulkSession() (s bulkSession, err error) {
	v, err := c.askRow("SELECT @@character_set_client, @@local_infile + 0, @@max_allowed_packet, @@sql_mode, " +
		"@@sql_notes + 0, @@max_error_count, @@sql_select_limit LIMIT 1")
	if err != nil {
		return s, err
	}
	if len(v) != 7 || !plainWord.MatchString(v[0]+v[4]+v[5]+v[6]) || !plainModes.MatchString(v[3]) {
		return s, malformed("the server's variables make no sense")
	}
	if hidesBackslash(v[0]) {
		return s, fmt.Errorf("mysql: a bulk write is unsafe with character set %s: connect with utf8mb4", v[0])
	}
	serverMax, _ := strconv.Atoi(v[2])
	s = bulkSession{charset: v[0], localFiles: v[1] == "1" && c.caps.Has(mysqlwire.CapLocalFiles), maxPacket: min(serverMax-1, c.maxPacket)}
	s.original = diagnostics{v[3], v[4], v[5], v[6]}
	s.current = s.original
	return s, nil
}

// adapt keeps only those of the session's modes that say which values are valid.
// Usually that is all of them, and nothing is sent.
func (s *bulkSession) adapt(c *conn, keepZero bool) error {
	modes := slices.DeleteFunc(strings.Split(s.original.sqlMode, ","), func(mode string) bool {
		switch mode {
		case "STRICT_TRANS_TABLES", "STRICT_ALL_TABLES", "NO_ZERO_DATE", "NO_ZERO_IN_DATE", "ALLOW_INVALID_DATES", "ERROR_FOR_DIVISION_BY_ZERO",
			"NO_AUTO_VALUE_ON_ZERO", "ONLY_FULL_GROUP_BY", "NO_ENGINE_SUBSTITUTION", "NO_AUTO_CREATE_USER", "NO_UNSIGNED_SUBTRACTION":
			return false
		}
		return true
	})
	if keepZero && !slices.Contains(modes, "NO_AUTO_VALUE_ON_ZERO") {
		modes = append(modes, "NO_AUTO_VALUE_ON_ZERO")
	}
	wanted := diagnostics{strings.Join(modes, ","), "1", s.original.maxErrors, noSelectLimit}
	if wanted.maxErrors == "0" {
		wanted.maxErrors = "1"
	}
	return s.set(c, wanted)
}

func (s *bulkSession) set(c *conn, d diagnostics) error {
	if d == s.current {
		return nil
	}
	s.current = d
	mode := "'" + d.sqlMode + "'"
	if d.sqlMode == "" { // under EMPTY_STRING_IS_NULL, '' would not do
		mode = "0"
	}
	return c.exec("SET sql_mode = " + mode + ", sql_notes = " + d.notes + ", max_error_count = " + d.maxErrors + ", sql_select_limit = " + d.selectLimit)
}

func (s *bulkSession) restore(c *conn) {
	if s.set(c, s.original) != nil {
		c.close(ErrInvalidConn)
	}
}

// A table is what a bulk write needs to know of its destination.
type table struct {
	name          string // quoted
	columns       []target
	transactional bool
	whyNot        string
}

// A target is a table's column, under the type that its values are cast to.
type target struct {
	frame.Field
	charset       string // of a String, if it has one
	autoIncrement bool
	required      bool // it has no default
}

func (t *target) isBytes() bool { return t.Kind == frame.String || t.Kind == frame.Bytes }

// describe uses SHOW, which unlike information_schema knows of temporary tables.
func (c *conn) describe(parts []string) (*table, error) {
	if len(parts) == 0 || len(parts) > 2 || strings.Contains(strings.Join(parts, ""), "\x00") {
		return nil, fmt.Errorf("mysql: %q is not a table's name, or a database's and a table's", strings.Join(parts, "."))
	}
	t := &table{name: quoteName(parts[0])}
	if len(parts) == 2 {
		t.name += "." + quoteName(parts[1])
	}
	columns, err := c.ask("SHOW FULL COLUMNS FROM " + t.name)
	if err != nil {
		return nil, err
	}
	const name, sqlType, collation, null, byDefault, extra = 0, 1, 2, 3, 5, 6
	for _, row := range columns {
		if len(row) <= extra {
			return nil, malformed("SHOW FULL COLUMNS has too few columns")
		}
		field := frame.Field{Name: row[name], Type: parseType(row[sqlType]), NotNull: row[null] == "NO"}
		field.Location = c.zone.location
		t.columns = append(t.columns, target{
			Field:         field,
			charset:       charsetOf(row[collation]),
			autoIncrement: strings.Contains(row[extra], "auto_increment"),
			required:      field.NotNull && row[byDefault] == mysqlwire.NullText && row[extra] == "",
		})
	}
	return t, c.describeEngine(t)
}

var engineClause = regexp.MustCompile(`(?s).*\n\)[^\n']* ENGINE=(\w+)`)

func (c *conn) describeEngine(t *table) error {
	definition, err := c.askRow("SHOW CREATE TABLE " + t.name)
	if c.lost != nil {
		return err
	}
	var engine []string
	if len(definition) == 2 { // a view's has more columns
		engine = engineClause.FindStringSubmatch(definition[1])
	}
	if engine == nil {
		t.whyNot = "is a view, or its engine is hidden from this user"
		return nil
	}
	t.whyNot = "has the engine " + engine[1] + ", which cannot roll back"
	if t.transactional = engine[1] == "InnoDB"; t.transactional {
		return nil
	}
	found, err := c.ask("SELECT 1 FROM information_schema.ENGINES WHERE TRANSACTIONS = 'YES' AND SAVEPOINTS = 'YES' AND ENGINE = '" + engine[1] + "' LIMIT 1")
	t.transactional = len(found) > 0
	return err
}

var typeSyntax = regexp.MustCompile(`^(\w*)(?:\((\d{1,2})(?:,(\d{1,2}))?\))?`)

// parseType reads a type as SHOW COLUMNS writes it.
func parseType(declared string) frame.Type {
	match := typeSyntax.FindStringSubmatch(declared)
	name := strings.ToUpper(match[1])
	size, _ := strconv.Atoi(match[2])
	scale, _ := strconv.Atoi(match[3])
	t := frame.Type{Kind: frame.String}
	switch name {
	case "TINYINT", "SMALLINT", "MEDIUMINT", "INT", "BIGINT":
		t.Kind = map[string]frame.Kind{"TINYINT": frame.Int8, "SMALLINT": frame.Int16, "MEDIUMINT": frame.Int32, "INT": frame.Int32, "BIGINT": frame.Int64}[name]
		if strings.Contains(declared, "unsigned") {
			t.Kind += frame.Uint8 - frame.Int8
		}
	case "YEAR":
		t.Kind = frame.Uint16
	case "BIT":
		t = frame.Type{Kind: frame.Uint64, Precision: size}
	case "FLOAT":
		t.Kind = frame.Float32
	case "DOUBLE":
		t.Kind = frame.Float64
	case "DECIMAL":
		t = frame.Decimal(min(max(size, scale, 1), 65), min(scale, 65))
	case "DATE":
		t.Kind = frame.Date
	case "DATETIME", "TIMESTAMP":
		t = frame.Type{Kind: frame.DateTime, Scale: min(size, 6)}
	case "TIME":
		t = frame.Type{Kind: frame.Duration, Scale: min(size, 6)}
	case "BINARY", "VARBINARY", "TINYBLOB", "BLOB", "MEDIUMBLOB", "LONGBLOB", "VECTOR", "GEOMETRY", "POINT", "LINESTRING",
		"POLYGON", "MULTIPOINT", "MULTILINESTRING", "MULTIPOLYGON", "GEOMETRYCOLLECTION", "GEOMCOLLECTION":
		t.Kind = frame.Bytes
	}
	t.SQLType = name
	return t
}

// match returns the column for each field.
func (t *table) match(fields []frame.Field) ([]target, error) {
	if len(fields) == 0 {
		return nil, errors.New("mysql: the rows to write have no columns")
	}
	var wanted, present []string
	for _, field := range fields {
		wanted = append(wanted, field.Name)
	}
	for _, column := range t.columns {
		present = append(present, column.Name)
	}
	positions, err := sqltext.Match(wanted, present)
	if err != nil {
		return nil, fmt.Errorf("mysql: table %s: %w", t.name, err)
	}
	targets := make([]target, len(fields))
	for i, position := range positions {
		targets[i] = t.columns[position]
	}
	return targets, nil
}

// omitsRequired reports whether a column that has no default is not among targets.
func (t *table) omitsRequired(targets []target) bool {
	return slices.ContainsFunc(t.columns, func(column target) bool { return column.required && !slices.Contains(targets, column) })
}

// check looks, from the given row on, for a value that the server would change without a warning.
func (t *target) check(column *frame.Column, from int) (row int, err error) {
	if t.NotNull && !t.autoIncrement && column.HasNulls() {
		for row = from; row < column.Len(); row++ {
			if column.IsNull(row) {
				return row, errors.New("the value is NULL, and the column is NOT NULL")
			}
		}
	}
	switch {
	case t.SQLType == "YEAR":
		return refuse(column, from, "is not a YEAR, which is 0 or from 1901 to 2155", func(year uint16) bool { return year != 0 && year < 1901 })
	case t.Kind == frame.Float32:
		return refuse(column, from, "cannot be stored in MySQL", func(v float32) bool { return !isFinite(float64(v)) })
	case t.Kind == frame.Float64:
		return refuse(column, from, "cannot be stored in MySQL", func(v float64) bool { return !isFinite(v) })
	}
	return 0, nil
}

func isFinite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

func refuse[T frame.Element](column *frame.Column, from int, why string, bad func(T) bool) (int, error) {
	values := frame.Values[T](column)[from:]
	if i := slices.IndexFunc(values, bad); i >= 0 {
		return from + i, fmt.Errorf("%v %s", values[i], why)
	}
	return 0, nil
}
