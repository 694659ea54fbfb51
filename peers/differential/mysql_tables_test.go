package differential

import (
	"database/sql"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
)

// A mysqlColumn is a type with a source of literals for it.
type mysqlColumn struct {
	declaration string
	literal     func() string
}

func mysqlNumbers(r random) (columns []mysqlColumn) {
	for _, t := range []struct {
		name string
		bits int
	}{{"TINYINT", 8}, {"TINYINT(1)", 8}, {"SMALLINT", 16}, {"MEDIUMINT", 24}, {"INT", 32}, {"BIGINT", 64}} {
		for _, sign := range []string{"", " UNSIGNED", " ZEROFILL"} {
			columns = append(columns, mysqlColumn{t.name + sign, func() string { return r.integer(t.bits, sign == "") }})
		}
	}
	for _, most := range []int{9, 18, 38, 65} {
		precision := oneOf(r, most, r.between(1, most))
		scale := r.IntN(min(precision, 30) + 1)
		declaration := fmt.Sprintf("DECIMAL(%d,%d)%s", precision, scale, oneOf(r, "", "", " UNSIGNED", " ZEROFILL"))
		columns = append(columns, mysqlColumn{declaration, func() string { return r.decimal(precision, scale) }})
	}
	return append(columns,
		mysqlColumn{"FLOAT", func() string { return r.floatText(32) }},
		mysqlColumn{"DOUBLE", func() string { return r.floatText(64) }},
		mysqlColumn{oneOf(r, "FLOAT(7,3)", "DOUBLE(12,3)", "FLOAT ZEROFILL", "DOUBLE(12,3) ZEROFILL"), func() string { return r.decimal(7, 3) }},
		mysqlColumn{"YEAR", func() string { return fmt.Sprint(oneOf(r, 0, 1901, 2155, r.between(1901, 2155))) }},
	)
}

func mysqlTimes(r random) []mysqlColumn {
	moments := func(first, last int, layout string) func() string {
		return func() string {
			return "'" + oneOf(r, "0000-00-00", r.moment(first, last).Format(layout), r.moment(first, last).Format(layout), r.moment(first, last).Format(layout)) + "'"
		}
	}
	columns := []mysqlColumn{{"DATE", moments(1, 9999, time.DateOnly)}}
	for _, scale := range []int{0, r.between(1, 6)} {
		columns = append(columns,
			mysqlColumn{fmt.Sprintf("DATETIME(%d)", scale), moments(1, 9999, time.DateTime+places(scale))},
			mysqlColumn{fmt.Sprintf("TIMESTAMP(%d)", scale), func() string {
				// An instant in an hour that is repeated is one of mysqlDifferences.
				return strings.Replace(moments(1971, 2037, time.DateTime+places(scale))(), " 01:", " 04:", 1)
			}},
			mysqlColumn{fmt.Sprintf("TIME(%d)", scale), func() string {
				return fmt.Sprintf("'%s%d:%s'", oneOf(r, "", "-"), oneOf(r, 0, 24, 100, 838, r.IntN(839)), r.moment(2000, 2001).Format("04:05"+places(scale)))
			}},
		)
	}
	return columns
}

// mysqlStrings leaves BIT to TestABitIsItsNumber.
func mysqlStrings(r random, s *mysqltest.Server) []mysqlColumn {
	text := func(most int, alphabet string) func() string {
		return func() string { return fmt.Sprintf("_utf8mb4 X'%x'", r.text(most, alphabet)) }
	}
	binary := func(most int) func() string { return func() string { return fmt.Sprintf("X'%x'", r.bytes(most)) } }
	among := func(literals ...string) func() string { return func() string { return oneOf(r, literals...) } }
	length := r.between(1, 30)
	columns := []mysqlColumn{
		{fmt.Sprintf("CHAR(%d)", length), text(length, worldwide)},
		{fmt.Sprintf("VARCHAR(%d)", length*10), text(length*10, worldwide)},
		{"VARCHAR(252) CHARACTER SET latin1", text(252, latin)},
		{"VARCHAR(20) COLLATE utf8mb4_bin", text(20, worldwide)},
		{oneOf(r, "TINYTEXT", "TEXT", "MEDIUMTEXT", "LONGTEXT"), text(60, worldwide)},
		{fmt.Sprintf("BINARY(%d)", length), binary(length)},
		{"VARBINARY(252)", binary(252)},
		{oneOf(r, "TINYBLOB", "BLOB", "MEDIUMBLOB", "LONGBLOB"), binary(255)},
		{"ENUM('small','1','é')", among("'small'", "'1'", "'é'", "''")},
		{"SET('a','b','7')", among("''", "'a'", "'a,b'", "'7'")},
		{"JSON", among(`'null'`, `'12'`, `'"é"'`, `'{"a": [1, 2.5, true]}'`)},
		{"GEOMETRY", among("POINT(1, 2)", "LINESTRING(POINT(0, 0), POINT(1.5, -1))")},
	}
	switch {
	case s.MariaDB:
		return append(columns, mysqlColumn{"UUID", among("'123e4567-e89b-12d3-a456-426655440000'")}, mysqlColumn{"INET6", among("'::1'")})
	case s.Major >= 9:
		return append(columns, mysqlColumn{"VECTOR(2)", among("STRING_TO_VECTOR('[1.5, -2]')")})
	}
	return columns
}

// createTable makes a table with an id and a column c0, c1... of every type, in a
// random order. It returns the columns' declarations.
func createTable(t *testing.T, db *sql.DB, s *mysqltest.Server, r random, name string, rows int) (declarations []string) {
	columns := append(append(mysqlNumbers(r), mysqlTimes(r)...), mysqlStrings(r, s)...)
	r.Shuffle(len(columns), func(i, j int) { columns[i], columns[j] = columns[j], columns[i] })
	create, tuples := "CREATE TABLE "+name+" (id INT PRIMARY KEY", make([]string, rows)
	for i := range tuples {
		tuples[i] = fmt.Sprint(i)
	}
	for i, c := range columns {
		nullability := oneOf(r, " NULL", " NOT NULL")
		declarations = append(declarations, c.declaration)
		create += fmt.Sprintf(", c%d %s%s", i, c.declaration, nullability)
		for row := range tuples {
			if nullability == " NULL" && r.oneIn(4) {
				tuples[row] += ", NULL"
			} else {
				tuples[row] += ", " + c.literal()
			}
		}
	}
	for _, statement := range []string{create + ")", "INSERT INTO " + name + " VALUES (" + strings.Join(tuples, "), (") + ")"} {
		_, err := db.Exec(statement)
		testkit.Check(t, err)
	}
	return declarations
}
