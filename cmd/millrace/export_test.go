package main_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	command "github.com/millrace/millrace/cmd/millrace"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
)

func TestExportToStandardOutput(t *testing.T) {
	t.Parallel()
	db := mariaDB(t, "CREATE TABLE `a``; b` (`x``,y` INT, s TEXT)", "INSERT INTO `a``; b` VALUES (-1, '=SUM(A1)')")
	for flags, want := range map[string]string{
		"":                          "\"x`,y\",s\n-1,=SUM(A1)\n",
		"--format jsonl":            "{\"x`,y\":-1,\"s\":\"=SUM(A1)\"}\n",
		"--no-header --delimiter ;": "-1;=SUM(A1)\n",
		"--spreadsheet":             "\uFEFF\"x`,y\",s\n-1,\"'=SUM(A1)\"\n",
	} {
		o := succeed(t, append([]string{"export", db.url, "--table", "a`; b", "--out", "-", "--quiet"}, strings.Fields(flags)...)...)
		equal(t, o.stdout+o.stderr, want)
	}
	equal(t, succeed(t, "export", db.url, "--query", "SELECT 1 AS none FROM DUAL WHERE 0", "--out", "-").stdout, "none\n")
}

func TestFailedExportLeavesTheOlderFile(t *testing.T) {
	t.Parallel()
	db := mariaDB(t, numbers(100_000))
	file := writeFile(t, "t.csv", "older")
	for query, want := range map[string]string{
		"SELECT id, (SELECT 1 UNION SELECT 2 FROM DUAL WHERE id = 99999) AS x FROM t": "more than 1 row",
		"SELECT * FROM missing": "doesn't exist",
		"DO 1":                  "no rows to give",
		"BEGIN NOT ATOMIC SELECT 1; SELECT 2; END": "more than one result set",
	} {
		fail(t, 1, want, "export", db.url, "--query", query, "--out", file)
		equal(t, listing(filepath.Dir(file))+" "+readFile(t, file), "t.csv older")
	}
	missing := filepath.Join(file+".d", "t.csv")
	fail(t, 1, missing, "export", db.url, "--table", "t", "--out", missing)
}

func TestExportKeepsLinksAndPermissions(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has neither")
	}
	t.Parallel()
	db, file, link := mariaDB(t, numbers(1)), writeFile(t, "t.csv", "older"), filepath.Join(t.TempDir(), "link.csv")
	if err := os.Symlink(file, link); err != nil {
		t.Fatal(err)
	}
	succeed(t, "export", db.url, "--table", "t", "--out", link)
	if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 || readFile(t, file) != "id\n1\n" {
		t.Errorf("the file is %v, %v", info, err)
	}
}

func TestInterruptedExportLeavesTheOlderFile(t *testing.T) {
	t.Parallel()
	db := mariaDB(t)
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		file := writeFile(t, "t.csv", "older")
		writing := func() bool { return strings.Contains(listing(filepath.Dir(file)), ".partial") }
		interrupt(t, signal, nil, writing, "export", db.url, "--query", "SELECT seq FROM seq_1_to_10000000000", "--out", file)
		equal(t, listing(filepath.Dir(file))+" "+readFile(t, file), "t.csv older")
	}
}

func TestExportIntoAStalledPipeCanBeInterrupted(t *testing.T) {
	t.Parallel()
	r, w := io.Pipe()
	defer r.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = r.Read(make([]byte, 1))
		cancel()
	}()
	args := []string{"export", mariaDB(t).url, "--query", "SELECT seq FROM seq_1_to_10000000000", "--out", "-"}
	if code := command.Run(ctx, args, nil, w, io.Discard); code == 0 {
		t.Error("the export claims to be complete")
	}
}

func TestSelectLimitInTheURLLosesNoColumn(t *testing.T) {
	t.Parallel()
	db := newDatabase(t, mysqltest.MariaDB(t), "CREATE TABLE t (a INT, b INT INVISIBLE, c INT)", "INSERT INTO t (a, b, c) VALUES (1, 2, 3)")
	url := mysqltest.WithParams(db.url, "sql_select_limit=2")
	equal(t, succeed(t, "export", url, "--table", "t", "--out", "-").stdout, "a,b,c\n1,2,3\n")
}

func TestServersOwnSettingsLoseNoRows(t *testing.T) {
	t.Parallel()
	db := newDatabase(t, mysqltest.StartMariaDB(t), numbers(3))
	db.exec("SET GLOBAL sql_select_limit = 1, GLOBAL autocommit = 0")
	succeed(t, "query", db.url, "INSERT INTO t VALUES (4)")
	equal(t, succeed(t, "export", db.url, "--table", "t", "--out", "-").stdout, "id\n1\n2\n3\n4\n")
	equal(t, succeed(t, "query", db.url, "SELECT * FROM t").stdout, "id\n1\n2\n3\n4\n")

	// What the URL itself asks of a statement holds.
	succeed(t, "query", db.url+"&autocommit=0", "DELETE FROM t")
	equal(t, succeed(t, "query", db.url+"&sql_select_limit=2", "SELECT * FROM t").stdout, "id\n1\n2\n")
}

func TestValueThatTheServerCutIsAFailure(t *testing.T) {
	t.Parallel()
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		db := newDatabase(t, s, "CREATE TABLE t (s TEXT)", "INSERT INTO t VALUES ('abcdefgh'), ('abcdefgh')",
			"CREATE VIEW v AS SELECT GROUP_CONCAT(s) AS s FROM t", "CREATE PROCEDURE p() BEGIN SELECT * FROM v; DELETE FROM t WHERE 0; END")
		url, folder := mysqltest.WithParams(db.url, "group_concat_max_len=4", "max_error_count=0", "multiStatements=true"), t.TempDir()
		for query, want := range map[string]string{
			"SELECT GROUP_CONCAT(s) AS s FROM t":       "cut by...(1260)...group_concat_max_len",
			"SELECT * FROM v":                          "(1260)",
			"SELECT CAST(s AS CHAR(3)) AS s FROM t":    "(1292)",
			"SELECT SEC_TO_TIME(4000000) AS s":         "(1292)",
			"SELECT REPEAT(s, 400000000) AS s FROM t":  "max_allowed_packet",
			"SELECT GROUP_CONCAT(s) AS s FROM t; DO 1": "cut the result",
		} {
			fail(t, 4, want, "query", url, query)
			fail(t, 4, want, "export", url, "--query", query, "--out", filepath.Join(folder, "t.csv"))
			fail(t, 4, want, "copy", url, url, "--query", query, "--table", "u", "--create")
		}
		equal(t, listing(folder)+db.text("SHOW TABLES"), "t;v")
		equal(t, succeed(t, "export", url, "--query", "CALL p()", "--out", "-").stdout, "s\n\"abcdefgh,abcdefgh\"\n") // no warning would tell of a cut
		if o := succeed(t, "query", url, "SELECT '2 pears' + 0 AS n"); o.stdout != "n\n2\n" || !mentions(o.stderr, "warning...(1292)") {
			t.Errorf("%+v", o)
		}
	})
}

func TestExportToADescriptorKeepsWhatItsFileHolds(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no /dev/stdout")
	}
	t.Parallel()
	path := writeFile(t, "all.csv", "older\n")
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	succeed(t, "export", serveDemo(t, "7")[0], "--query", "SELECT COUNT(*) FROM hits", "--format", "csv", "--out", fmt.Sprint("/dev/fd/", file.Fd()))
	equal(t, readFile(t, path), "older\ncount\n7\n")
}

func TestPartitionedExportHasEachRowOnce(t *testing.T) {
	t.Parallel()
	db := mariaDB(t, "CREATE TABLE t (k BIGINT)", "INSERT INTO t VALUES (1), (5), (9), (NULL), (1000000000000000000)")
	o := succeed(t, "export", db.url, "--table", "t", "--out", "-", "--null", "NULL", "--partition-on", "k", "--partitions", "3")
	lines := strings.Fields(o.stdout)
	slices.Sort(lines)
	equal(t, strings.Join(lines, " "), "1 1000000000000000000 5 9 NULL k")
	if !mentions(o.stderr, `no index starts with column "k"...5 rows`) {
		t.Error(o.stderr)
	}
	fail(t, 1, "LIMIT could choose other rows", "export", db.url, "--query", "SELECT * FROM t ORDER BY k LIMIT 100", "--out", "-", "--partition-on", "k")
	fail(t, 1, "no primary key...--partition-on", "export", db.url, "--table", "t", "--out", "-", "--partitions", "2")
}
