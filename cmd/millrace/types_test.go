package main_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testkit/mysqltest"
)

// A column is a type and its extremes, as SQL.
type column struct {
	declared string
	values   []string
}

func of(declared string, values ...string) column { return column{declared, values} }

var (
	awkwardText = []string{"''", "'NULL'", `'\\N'`, `'a,b;\t"c"\r\nd\0\Z'`, "' é中😀 '", "'=1+1'"}
	awkwardData = []string{"''", "X'00'", "X'FF0A0D2C225C4E'", "'0x41'"}
	nines       = strings.Repeat("9", 35) + "." + strings.Repeat("9", 30)
)

var mysqlColumns = []column{
	of("TINYINT", "-128", "127"), of("TINYINT UNSIGNED", "0", "255"), of("BOOLEAN", "0", "1", "7"),
	of("SMALLINT", "-32768", "32767"), of("SMALLINT UNSIGNED", "65535"),
	of("MEDIUMINT", "-8388608", "8388607"), of("MEDIUMINT UNSIGNED", "16777215"),
	of("INT", "-2147483648", "2147483647"), of("INT UNSIGNED", "4294967295"),
	of("BIGINT", "-9223372036854775808", "9223372036854775807"), of("BIGINT UNSIGNED", "0", "18446744073709551615"),
	of("YEAR", "0", "1901", "2155"), of("BIT(1)", "0", "1"), of("BIT(14)", "0x3132"), of("BIT(64)", "~0"),
	of("FLOAT", "0.1", "-3.4e38", "1.17549435e-38", "16777215"),
	of("DOUBLE", "0.1", "1.7976931348623157e308", "-2.2250738585072014e-308", "1.234"),
	of("DECIMAL(9,3)", "-999999.999", "-0.5", "1.234"), of("DECIMAL(20,4)", "1234567890123456.7891"),
	of("DECIMAL(65,30)", nines, "-"+nines, "0."+strings.Repeat("0", 29)+"1"),
	of("DATE", "'0001-01-01'", "'2024-02-29'", "'9999-12-31'"),
	of("DATETIME", "'1000-01-01 00:00:00'", "'9999-12-31 23:59:59'"),
	of("DATETIME(6)", "'1969-12-31 23:59:59.999999'", "'2024-03-31 02:30:00'", "'9999-12-31 23:59:59.999999'"),
	of("TIMESTAMP(3) NULL", "'1970-01-01 00:00:01.001'", "'2038-01-19 03:14:07.999'"),
	of("TIME", "'-838:59:59'", "'-01:30:00'", "'00:00:00'", "'838:59:59'"), of("TIME(6)", "'-00:00:00.000001'", "'23:59:59.999999'"),
	of("CHAR(20)", awkwardText...), of("VARCHAR(300)", awkwardText...), of("VARCHAR(9) CHARACTER SET latin1", "'é€'"),
	of("TEXT", awkwardText...), of("LONGTEXT", "REPEAT('é\"', 40000)"),
	of("BINARY(2)", "X'0000'", "X'FBFE'"), of("VARBINARY(20)", awkwardData...), of("MEDIUMBLOB", append(awkwardData, "REPEAT(X'FF', 70000)")...),
	of("ENUM('a','é','2','1')", "'é'", "'1'", "'2'"), of("SET('a','b')", "''", "'a,b'"),
	of("POINT", "POINT(1, 2)"), of("JSON", `'{"a": [1, "é\\n"]}'`, "'null'"),
}

// Only text can spell these.
var oddDates = []column{
	of("DATE", "'0000-00-00'", "'2024-00-00'", "'2024-02-30'"),
	of("DATETIME(3)", "'0000-00-00 00:00:00'", "'2024-03-00 01:02:03.004'"),
	of("TIMESTAMP NULL", "0"),
}

// tableOf returns the statements that make a table of id and the columns c0, c1
// and so on. Its last row has only NULLs.
func tableOf(name string, columns []column) []string {
	declarations, rows := "id INT PRIMARY KEY", 0
	for i, c := range columns {
		declarations, rows = fmt.Sprintf("%s, c%d %s", declarations, i, c.declared), max(rows, len(c.values))
	}
	statements := []string{fmt.Sprintf("CREATE TABLE %s (%s)", name, declarations)}
	for row := range rows + 1 {
		values := []string{fmt.Sprint(row)}
		for _, c := range columns {
			if values = append(values, "NULL"); row < len(c.values) {
				values[len(values)-1] = c.values[row]
			}
		}
		statements = append(statements, fmt.Sprintf("INSERT INTO %s VALUES (%s)", name, strings.Join(values, ", ")))
	}
	return statements
}

// contents returns a table as MySQL spells it, with every digit of a FLOAT.
func (db database) contents(table string, columns []column) string {
	list := "id"
	for i, c := range columns {
		if list += fmt.Sprintf(", c%d", i); c.declared == "FLOAT" {
			list += " + 0e0"
		} else if strings.HasPrefix(c.declared, "BIT") {
			list += " + 0"
		}
	}
	return db.text("SELECT " + list + " FROM " + table + " ORDER BY id")
}

func checkRoundTrips(t *testing.T, db database, columns []column, extensions ...string) {
	db.exec(append(tableOf("t", columns), "CREATE TABLE back LIKE t")...)
	want := db.contents("t", columns)
	for _, extension := range extensions {
		t.Run(extension, func(t *testing.T) {
			db := database{db.DB, t, db.url}
			db.exec("DELETE FROM back")
			file := filepath.Join(t.TempDir(), "t."+extension)
			succeed(t, "export", db.url, "--table", "t", "--out", file)
			succeed(t, "load", db.url, file, "--table", "back")
			equal(t, db.contents("back", columns), want)
		})
	}
}

func TestEveryTypeSurvivesEveryFormat(t *testing.T) {
	t.Parallel()
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		t.Parallel()
		db := newDatabase(t, s)
		checkRoundTrips(t, db, mysqlColumns, "csv", "tsv", "jsonl", "csv.gz", "jsonl.zst", "arrow", "arrows", "parquet")

		succeed(t, "copy", db.url, db.url, "--table", "t", "--to-table", "copied", "--create")
		equal(t, db.contents("copied", mysqlColumns), db.contents("t", mysqlColumns))

		db.exec("DELETE FROM back") // a query that reads its target goes through a temporary file
		succeed(t, "copy", db.url, db.url, "--query", "SELECT * FROM t WHERE id NOT IN (SELECT id FROM back)", "--table", "back")
		equal(t, db.contents("back", mysqlColumns), db.contents("t", mysqlColumns))
	})
}

func TestTypedFilesCreateTablesThatHoldTheirValues(t *testing.T) {
	t.Parallel()
	var columns []column
	for _, c := range mysqlColumns {
		if !strings.HasPrefix(c.declared, "BIT") && c.declared != "YEAR" { // these come back as numbers
			columns = append(columns, c)
		}
	}
	db := mariaDB(t, tableOf("t", columns)...)
	for _, name := range []string{"arrow", "parquet"} {
		file := filepath.Join(t.TempDir(), "t."+name)
		succeed(t, "export", db.url, "--table", "t", "--out", file)
		succeed(t, "load", db.url, file, "--table", name, "--create")
		// A file's times are in its own unit, which may have more places.
		for i, c := range columns {
			db.expect(fmt.Sprintf("SELECT COUNT(*) FROM t JOIN %s n USING (id) WHERE NOT t.c%d <=> n.c%[2]d /* %s */", name, i, c.declared), "0")
		}
	}
}

func TestDatesInNoCalendarSurviveTextAndAreRefusedElsewhere(t *testing.T) {
	t.Parallel()
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		db := newDatabase(t, s)
		checkRoundTrips(t, db, oddDates, "csv", "jsonl")
		for _, name := range []string{"t.arrow", "t.parquet"} {
			for _, c := range []string{"c0", "c1", "c2"} {
				fail(t, 4, `column "`+c+`"...0000-00-00`, "export", db.url, "--query", "SELECT "+c+" FROM t", "--out", filepath.Join(t.TempDir(), name))
			}
		}
	})
}

func TestTimestampIsAnInstantAndDatetimeAWallClock(t *testing.T) {
	t.Parallel()
	s := mysqltest.StartMariaDB(t, "--default-time-zone=+05:30")
	db := newDatabase(t, s, "CREATE TABLE t (wall DATETIME, at TIMESTAMP NULL)", "CREATE TABLE back LIKE t",
		"INSERT INTO t VALUES ('2024-06-01 12:00:00', FROM_UNIXTIME(1717243200))")
	equal(t, succeed(t, "query", db.url, "SELECT * FROM t").stdout, "wall,at\n2024-06-01 12:00:00,2024-06-01 12:00:00+00:00\n")

	file := filepath.Join(t.TempDir(), "t.parquet")
	for zone, args := range [][]string{{"export", db.url, "--table", "t", "--out", file}, {"load", db.url, file, "--table", "back"}} {
		cmd := process(t, args...)
		cmd.Env = append(cmd.Env, "TZ="+[]string{"Asia/Tokyo", "America/Los_Angeles"}[zone])
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	succeed(t, "load", db.url, writeFile(t, "t.csv", "wall,at\n2024-06-01 12:00:00,2024-06-01T14:00:00+02:00\n"), "--table", "back")
	db.expect("SELECT DISTINCT wall, UNIX_TIMESTAMP(at) FROM back", "2024-06-01 12:00:00|1717243200")

	succeed(t, "load", db.url, file, "--table", "created", "--create")
	db.expect("SELECT DATA_TYPE FROM information_schema.COLUMNS WHERE TABLE_NAME = 'created' ORDER BY ORDINAL_POSITION", "datetime;timestamp")
}

func TestNullIsToldFromTextThatLooksLikeIt(t *testing.T) {
	t.Parallel()
	db := mariaDB(t, "CREATE TABLE t (id INT, s TEXT)", "CREATE TABLE back LIKE t", `INSERT INTO t VALUES (1, NULL), (2, ''), (3, 'NULL'), (4, '\\N')`)
	for _, null := range []string{"", "NULL", `\N`} {
		file := filepath.Join(t.TempDir(), "t.csv")
		succeed(t, "export", db.url, "--table", "t", "--out", file, "--null", null)
		succeed(t, "load", db.url, file, "--table", "back", "--null", null)
		db.expect("SELECT * FROM back", `1|<null>;2|;3|NULL;4|\N`)
		db.exec("DELETE FROM back")
	}
}
