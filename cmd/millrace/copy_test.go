package main_test

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testkit/testenv"
)

// eachSQLServer runs a test on a stand-in, and on a live server if there is one.
// It names a table that does not exist yet.
func eachSQLServer(t *testing.T, test func(t *testing.T, db database, table string)) {
	t.Parallel()
	for _, name := range []string{"stand-in", "live"} {
		t.Run(name, func(t *testing.T) {
			url := os.Getenv("MILLRACE_MSSQL_DSN")
			if name == "stand-in" {
				url = startStandIn(t).url
			} else if url == "" {
				t.Skip("MILLRACE_MSSQL_DSN names no SQL Server")
			}
			db, err := sql.Open("millrace-mssql", url)
			if err != nil {
				t.Fatal(err)
			}
			table := fmt.Sprintf("%.24s_%d", strings.Split(t.Name(), "/")[0], os.Getpid())
			defer db.Close()
			defer db.Exec("DROP TABLE " + table) //nolint:errcheck // the test may not have got as far as making it
			test(t, database{db, t, url}, table)
		})
	}
}

func TestMySQLTypesGoToSQLServerAndBack(t *testing.T) {
	eachSQLServer(t, func(t *testing.T, far database, table string) {
		columns := slices.Clone(mysqlColumns)
		for i, c := range columns {
			if c.values[0] == "''" && len(c.values) == len(awkwardText) { // Babelfish has no room for a zero character
				columns[i].values = slices.Delete(slices.Clone(awkwardText), 3, 4)
			}
		}
		db := mariaDB(t, append(tableOf("t", columns), "CREATE TABLE back LIKE t")...)
		succeed(t, "copy", db.url, far.url, "--table", "t", "--to-table", table, "--create")
		succeed(t, "copy", far.url, db.url, "--table", table, "--to-table", "back")
		equal(t, db.contents("back", columns), db.contents("t", columns))
	})
}

// Each is a type, a value as a CSV spells it, and the type and text that it has in MariaDB.
var sqlServerTypes = [][4]string{
	{"bit", "1", "tinyint(1)", "1"},
	{"tinyint", "255", "tinyint(3) unsigned", "255"},
	{"bigint", "-9223372036854775808", "bigint(20)", "-9223372036854775808"},
	{"real", "0.1", "float", "0.1"},
	{"money", "922337203685477.5807", "decimal(19,4)", "922337203685477.5807"},
	{"decimal(38,10)", "-9999999999999999999999999999.9999999999", "decimal(38,10)", "-9999999999999999999999999999.9999999999"},
	{"date", "0001-01-01", "date", "0001-01-01"},
	{"time(6)", "23:59:59.999999", "time(6)", "23:59:59.999999"},
	{"datetime", "1753-01-01 00:00:00.003", "datetime(3)", "1753-01-01 00:00:00.003"},
	{"smalldatetime", "2079-06-06 23:59:00", "datetime", "2079-06-06 23:59:00"},
	{"datetime2(6)", "9999-12-31 00:00:00.000001", "datetime(6)", "9999-12-31 00:00:00.000001"},
	{"datetimeoffset(3)", "2020-01-01 00:30:00.000 +02:00", "varchar(36)", "2020-01-01 00:30:00.000 +02:00"},
	{"uniqueidentifier", "00112233-4455-6677-8899-AABBCCDDEEFF", "varchar(36)", "00112233-4455-6677-8899-AABBCCDDEEFF"},
	{"varchar(max)", "é€", "longtext", "é€"},
	{"nvarchar(5)", "中😀", "varchar(5)", "中😀"},
	{"varbinary(4)", "0x6162", "varbinary(4)", "ab"},
}

func TestSQLServerTypesGoToFilesAndMySQLAndBack(t *testing.T) {
	eachSQLServer(t, func(t *testing.T, far database, table string) {
		var declarations, names, values, types, texts []string
		for i, c := range sqlServerTypes {
			declarations, names = append(declarations, fmt.Sprintf("  [c%d] %s NULL", i, c[0])), append(names, fmt.Sprint("c", i))
			values, types, texts = append(values, c[1]), append(types, c[2]), append(texts, c[3])
		}
		far.exec("CREATE TABLE " + table + " (\n" + strings.Join(declarations, ",\n") + ")")
		header, row := strings.Join(names, ",")+"\n", strings.Join(values, ",")+"\n"
		succeed(t, "load", far.url, writeFile(t, "in.csv", header+row), "--table", table)

		db := mariaDB(t)
		succeed(t, "copy", far.url, db.url, "--table", table, "--to-table", "t", "--create")
		db.expect("SELECT COLUMN_TYPE FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = DATABASE() ORDER BY ORDINAL_POSITION", strings.Join(types, ";"))
		db.expect("SELECT * FROM t", strings.Join(texts, "|"))

		folder, extensions := t.TempDir(), []string{"jsonl", "arrow", "parquet"}
		for _, extension := range extensions {
			succeed(t, "export", far.url, "--table", table, "--out", filepath.Join(folder, "t."+extension))
		}
		for _, extension := range extensions {
			succeed(t, "load", far.url, filepath.Join(folder, "t."+extension), "--table", table)
		}
		succeed(t, "copy", db.url, far.url, "--table", "t", "--to-table", table)
		succeed(t, "copy", far.url, far.url, "--query", "SELECT * FROM ["+table+"]", "--table", table)
		equal(t, succeed(t, "export", far.url, "--table", table, "--out", "-").stdout, header+strings.Repeat(row, 10))
	})
}

func TestRefusedCopyLeavesNothingOnSQLServer(t *testing.T) {
	eachSQLServer(t, func(t *testing.T, far database, table string) {
		db := mariaDB(t, "CREATE TABLE t (id INT PRIMARY KEY, day DATE)", "INSERT INTO t VALUES (1, '2024-01-01'), (2, '0000-00-00')")
		fail(t, 4, `row 2...column "day"`, "copy", db.url, far.url, "--table", "t", "--to-table", table, "--create")
		missing := "--create"
		if version := succeed(t, "query", far.url, "SELECT @@VERSION").stdout; strings.Contains(version, "Babelfish") {
			missing = "does not exist" // it lacks the error number that the hint goes by
		}
		fail(t, 1, missing, "copy", db.url, far.url, "--table", "t", "--to-table", table)
	})
}

func TestVariantKeepsItsTypeThroughAFile(t *testing.T) {
	eachSQLServer(t, func(t *testing.T, far database, table string) {
		const content = "v\n\"decimal64(3,1,0) NUMERIC:-12.5\"\n"
		far.exec("CREATE TABLE " + table + " (\n  [v] sql_variant NULL)")
		succeed(t, "load", far.url, writeFile(t, "in.csv", content), "--table", table)
		equal(t, succeed(t, "export", far.url, "--table", table, "--out", "-").stdout, content)
	})
}

func TestTypeMapToSQLServer(t *testing.T) {
	t.Parallel()
	far := startStandIn(t)
	db := mariaDB(t, "CREATE TABLE t (id INT UNSIGNED PRIMARY KEY, a TINYINT NOT NULL, b BIGINT UNSIGNED, c VARCHAR(10), d DATETIME(3), e TIMESTAMP NULL, f TIME, g BLOB)")
	succeed(t, "copy", db.url, far.url, "--table", "t", "--create")
	equal(t, strings.Join(strings.Fields(far.statement()), " "), "CREATE TABLE [t] ( [id] bigint NOT NULL, [a] smallint NOT NULL, [b] decimal(20,0) NULL, "+
		"[c] nvarchar(20) NULL, [d] datetime2(3) NULL, [e] datetimeoffset(0) NULL, [f] nvarchar(80) NULL, [g] varbinary(max) NULL, PRIMARY KEY ([id]) )")
}

func TestSeventhPlaceOfASecondIsKeptOrRefused(t *testing.T) {
	t.Parallel()
	far, db, file := startStandIn(t), mariaDB(t), filepath.Join(t.TempDir(), "t.parquet")
	const content = "at\n9999-12-31 00:00:00.0000000\n"
	succeed(t, "load", far.url, writeFile(t, "in.csv", content), "--table", "t", "--create")
	succeed(t, "export", far.url, "--table", "t", "--out", file)
	succeed(t, "load", db.url, file, "--table", "from_file", "--create")
	db.expect("SELECT * FROM from_file", "9999-12-31 00:00:00.000000")

	succeed(t, "load", far.url, writeFile(t, "in.csv", "at\n2024-01-01 00:00:00.1234567\n"), "--table", "t")
	succeed(t, "export", far.url, "--table", "t", "--out", file)
	fail(t, 4, `row 2, column "at"`, "load", db.url, file, "--table", "from_file")
	fail(t, 4, `row 2...column "at"`, "copy", far.url, db.url, "--table", "t", "--create")
	succeed(t, "copy", far.url, db.url, "--table", "t", "--create", "--round-times")
	db.expect("SELECT * FROM t", "9999-12-31 00:00:00.000000;2024-01-01 00:00:00.123457")
}

func TestOneHugeValueAmongShortOnesArrivesWhole(t *testing.T) {
	t.Parallel()
	far, short := startStandIn(t), strings.Repeat("short\n", 5000)
	tens := 5_000_000
	if testenv.Race {
		tens /= 20
	}
	content := "text\n" + short + strings.Repeat("0123456789", tens) + "x\n" + short
	succeed(t, "query", far.url, "CREATE TABLE [t] (\n  [text] varchar(max) NULL)")
	succeed(t, "load", far.url, writeFile(t, "in.csv", content), "--table", "t")
	equal(t, succeed(t, "export", far.url, "--table", "t", "--out", "-").stdout, content)
}

func TestCopyIntoTheTableThatItReadsDoesNotWaitForItself(t *testing.T) {
	t.Parallel()
	const rows = 24_000 // more than the sockets and a batch hold
	db := mariaDB(t, "CREATE TABLE t (id INT PRIMARY KEY, s TEXT)", fmt.Sprint("INSERT INTO t SELECT seq, REPEAT('x', 1000) FROM seq_1_to_", rows))
	far := startStandIn(t) // whose readers and writers exclude each other, as a table lock has them do
	succeed(t, "copy", db.url, far.url, "--table", "t", "--create")
	if o := succeed(t, "copy", far.url, far.url, "--query", "SELECT * FROM [t]", "--table", "t"); !mentions(o.stderr, "24,000 rows") {
		t.Error(o.stderr)
	}
	url := db.url + "&innodb_lock_wait_timeout=1"
	succeed(t, "copy", url, url, "--query", "SELECT -id AS id, s FROM t LOCK IN SHARE MODE", "--table", "t")
	db.expect("SELECT COUNT(*), SUM(id), SUM(LENGTH(s)) FROM t", "48000|0|48000000")
}

func TestCopyIsAllOrNothing(t *testing.T) {
	t.Parallel()
	from, to := mariaDB(t, numbers(50_000)), mariaDB(t, "CREATE TABLE t (id SMALLINT)")
	fail(t, 4, `row 32768...column "id"`, "copy", from.url, to.url, "--table", "t")
	const failsLate = "SELECT (SELECT id UNION SELECT 0 FROM DUAL WHERE id = 49999) AS id FROM t"
	fail(t, 1, "more than 1 row", "copy", from.url, to.url, "--query", failsLate, "--table", "u", "--create")
	to.expect("SELECT COUNT(*) FROM t", "0")
	to.expect("SHOW TABLES", "t")
}
