package main_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/millrace/millrace/internal/testkit/mysqltest"
)

func TestRefusedLoadNamesItsPlaceAndStoresNothing(t *testing.T) {
	t.Parallel()
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		db := newDatabase(t, s, "CREATE TABLE t (id INT PRIMARY KEY, s VARCHAR(3), n DECIMAL(4,2) NOT NULL DEFAULT 0, d DATE)", "INSERT INTO t (id) VALUES (0)")
		for content, want := range map[string]string{
			"id\n1\n1\n2\n":                  "line 3...Duplicate",
			"id,s\n1,\"a\nb\"\n\n2,abcdef\n": `line 5, column "s"`,
			"id\n1\nx\n":                     `line 3, column "id"`,
			"id\n1\n2147483648\n":            `line 3, column "id"`,
			"id,n\n1,1.5\n2,1.2345\n":        `line 3, column "n"`,
			"id,n\n1,1\n2,\n":                `line 3, column "n"`,
			"id,d\n1,03/04/2025\n":           `line 2, column "d"...--date-order`,
			"id,s\n1,a\n2,\xe9\n":            "line 3...--encoding",
			"id,s\n1,a\n2,b,c\n":             "line 3",
			"id,unknown\n1,2\n":              `"unknown"`,
			"":                               "empty",
		} {
			fail(t, 4, "in.csv: ..."+want, "load", db.url, writeFile(t, "in.csv", content), "--table", "t")
			db.expect("SELECT id FROM t", "0")
		}
	})
}

func TestLateFailureUndoesALongLoad(t *testing.T) {
	t.Parallel()
	db := mariaDB(t, "CREATE TABLE t (id INT PRIMARY KEY, s TEXT)")
	var content strings.Builder
	for id := range 10_000 { // several of the driver's batches
		fmt.Fprintf(&content, "{\"id\":%d,\"s\":\"%01000d\"}\n", id%9999, id)
	}
	if o := runWithInput(t, content.String(), "load", db.url, "-", "--format", "jsonl", "--table", "t"); o.code != 4 || !mentions(o.stderr, "standard input: line 10000") {
		t.Errorf("%+v", o)
	}
	db.expect("SELECT COUNT(*) FROM t", "0")
}

func TestSpreadsheetsFileLoadsLikeACleanOne(t *testing.T) {
	t.Parallel()
	db := mariaDB(t, "CREATE TABLE t (order_id INT NOT NULL, total DECIMAL(9,2), day DATE, who VARCHAR(9))")
	file := writeFile(t, "in.csv", "Orders for April;;;\r\n\r\nWho; Day ;TOTAL;Order ID\r\nZo\xeb;03.04.2025;1.234,50;7\r\n;;;\r\n")
	o := succeed(t, "load", db.url, file, "--table", "t", "--encoding", "windows-1252", "--date-order", "dmy")
	db.expect("SELECT * FROM t", "7|1234.50|2025-04-03|Zoë")
	if !mentions(o.stderr, "1 row in") {
		t.Error(o.stderr)
	}
}

func TestCreateQuotesNamesAndDropsOnlyItsOwnTable(t *testing.T) {
	t.Parallel()
	db := mariaDB(t)
	const table = "x` (a INT); --"
	file := writeFile(t, "in.csv", "id,b` INT); --,zip,day\n1,1.50,01234,2025-04-03\n")
	succeed(t, "load", db.url, file, "--table", table, "--create")
	fail(t, 1, "already exists", "load", db.url, file, "--table", table, "--create")
	db.expect("SELECT id, `b`` INT); --`, zip, day + INTERVAL 1 DAY FROM `x`` (a INT); --`", "1|1.5000000000|01234|2025-04-04")

	fail(t, 4, "line 20002...--infer-rows", "load", db.url, writeFile(t, "in.csv", "id\n"+strings.Repeat("1\n", 20000)+"x\n"), "--table", "u", "--create", "--infer-rows", "1")
	fail(t, 1, "--create", "load", db.url, file, "--table", "u")
	db.expect("SHOW TABLES", table)
}

func TestInterruptedLoadDropsItsTable(t *testing.T) {
	t.Parallel()
	db := mariaDB(t)
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	defer w.Close()
	go fmt.Fprint(w, "id\n", strings.Repeat("1234567\n", 300_000)) // and then the pipe stalls
	created := func() bool { return db.text("SHOW TABLES") != "" }
	interrupt(t, syscall.SIGINT, r, created, "load", db.url, "-", "--table", "t", "--create")
	db.expect("SHOW TABLES", "")
}

func TestTableWithoutTransactionsNeedsAFlag(t *testing.T) {
	t.Parallel()
	db, file := mariaDB(t, "CREATE TABLE t (id INT PRIMARY KEY) ENGINE=MyISAM"), writeFile(t, "in.csv", "id\n1\n")
	fail(t, 1, "--without-transactions", "load", db.url, file, "--table", "t")
	succeed(t, "load", db.url, file, "--table", "t", "--without-transactions")
	fail(t, 4, "may keep some of the rows", "load", db.url, file, "--table", "t", "--without-transactions")
	db.exec("CREATE VIEW v AS SELECT * FROM t")
	fail(t, 1, "is a view...--without-transactions", "load", db.url, file, "--table", "v")
	db.expect("SELECT * FROM t", "1")
}

func TestHiddenAndGeneratedColumnsSurvive(t *testing.T) {
	t.Parallel()
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		if s.IsOld() {
			t.Skip("this server has no invisible columns")
		}
		db := newDatabase(t, s, "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, a INT, twice INT AS (2 * a), hidden INT INVISIBLE)",
			"CREATE TABLE back LIKE t", "INSERT INTO t (a, hidden) VALUES (3, 9)", "UPDATE t SET id = 0")
		file := filepath.Join(t.TempDir(), "t.csv")
		succeed(t, "export", db.url, "--table", "t", "--out", file)
		succeed(t, "load", db.url, file, "--table", "back")
		db.expect("SELECT id, a, twice, hidden FROM back", "0|3|6|9")
	})
}

func TestTimesAreRoundedOnlyOnRequest(t *testing.T) {
	t.Parallel()
	db, file := mariaDB(t, "CREATE TABLE t (at DATETIME(3))"), writeFile(t, "in.csv", "at\n2024-12-31 23:59:59.9999999\n")
	fail(t, 4, `line 2, column "at"`, "load", db.url, file, "--table", "t")
	succeed(t, "load", db.url, file, "--table", "t", "--round-times")
	db.expect("SELECT * FROM t", "2025-01-01 00:00:00.000")
}

func TestDryRunPrintsTheTableAndChangesNothing(t *testing.T) {
	t.Parallel()
	db, file := mariaDB(t), writeFile(t, "in.csv", "id,zip,x,y\n1,501,NA,NULL\n2,12345,1,2\n")
	args := []string{"load", db.url, file, "--table", "t", "--create", "--columns", "id,zip", "--columns", "x,y", "--rename", "id=n", "--null", "NA", "--null", "NULL"}
	o := succeed(t, append(args, "--type", "zip=CHAR(5)", "--dry-run")...)
	if !mentions(o.stdout, "CREATE TABLE `t`...`n` BIGINT...`zip` CHAR(5)...`x` BIGINT...`y` BIGINT") || !mentions(o.stderr, "Checked 2 rows") {
		t.Errorf("%+v", o)
	}
	fail(t, 4, `line 3, column "zip"...(nothing was stored)`, append(args, "--type", "zip=CHAR(3)", "--dry-run")...)
	fail(t, 4, `line 3, column "zip"...--type`, append(args, "--type", "zip=CHAR(3)")...)
	fail(t, 4, `line 2, column "f"...--null NaN`, "load", db.url, writeFile(t, "in.csv", "f\nNaN\n"), "--table", "t", "--create", "--type", "f=DOUBLE")
	db.expect("SHOW TABLES", "")
}
