package main_test

import (
	"bufio"
	"context"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	command "github.com/millrace/millrace/cmd/millrace"
	"github.com/millrace/millrace/cmd/millrace/internal/demo"
	"github.com/millrace/millrace/examples/workload"
)

// serveDemo runs `demo --serve` until the test ends, and returns its two URLs.
func serveDemo(t *testing.T, rows string) (urls []string) {
	ctx, stop := context.WithCancel(t.Context())
	r, w := io.Pipe()
	code := make(chan int)
	go func() {
		defer close(code)
		exit := command.Run(ctx, []string{"demo", "--serve", "--rows", rows, "--mysql", "0", "--mssql", ":0"}, nil, w, os.Stderr)
		w.Close()
		code <- exit
	}()
	t.Cleanup(func() {
		if stop(); <-code != 0 {
			t.Error("the demo did not end cleanly")
		}
	})
	for lines := bufio.NewScanner(r); lines.Scan() && !strings.Contains(lines.Text(), "Ctrl-C"); {
		if words := strings.Fields(lines.Text()); len(words) == 1 && strings.Contains(words[0], "://demo:demo@127.0.0.1:") {
			urls = append(urls, words[0])
		}
	}
	if len(urls) != 2 {
		t.Fatalf("the demo serves at %q", urls)
	}
	return urls
}

func TestDemoCountsAsMariaDBDoes(t *testing.T) {
	t.Parallel()
	own := succeed(t, "demo", "--rows", "30000").stdout
	if !mentions(own, "MySQL protocol...SQL Server protocol  30,000 rows...rows/s...allocations") {
		t.Error(own)
	}
	db := mariaDB(t, workload.CreateHits, workload.FillHits(30000))
	top := db.text("SELECT campaignID, COUNT(*) AS n FROM hits GROUP BY 1 ORDER BY n DESC, 1 LIMIT 5")
	want := "campaign hits " + strings.NewReplacer("|", " ", ";", " ").Replace(top)
	for _, output := range []string{own, succeed(t, "demo", db.url).stdout} {
		if !mentions(strings.Join(strings.Fields(output), " "), want) {
			t.Errorf("%s\nwant %s", output, want)
		}
	}
}

func TestDemoAnswersWhatItLists(t *testing.T) {
	t.Parallel()
	for _, url := range serveDemo(t, "7") {
		for statement := range strings.Lines(strings.NewReplacer("<table>", "lineitem", "<n>", "2").Replace(demo.Statements)) {
			if o := succeed(t, "query", url, statement); strings.Count(o.stdout, "\n") < 2 {
				t.Errorf("%s: %q", statement, o.stdout)
			}
		}
		equal(t, succeed(t, "query", url, "select  count(*) from HITS;").stdout, "count\n7\n")
		fail(t, 1, demo.Statements, "query", url, "SELECT * FROM orders")
		if o := succeed(t, "export", url, "--table", "lineitem", "--out", "-"); strings.Count(o.stdout, "\n") != 8 {
			t.Error(o.stdout)
		}
	}
}

func TestQueryPrintsATableOrAFile(t *testing.T) {
	t.Parallel()
	db := mariaDB(t)
	const query = `SELECT 1.50 AS n, '中文' AS text, X'00FF' AS data UNION ALL SELECT -20, CONCAT('a\n', CHAR(27 USING utf8mb4)), NULL`
	equal(t, succeed(t, "query", db.url, query, "--format", "table").stdout, `     n  text     data
------  -------  ------
  1.50  中文     0x00FF
-20.00  a\n\x1b  NULL
(2 rows)
`)
	equal(t, runWithInput(t, "SELECT 1 AS a, NULL AS b", "query", db.url, "-").stdout, "a,b\n1,\n")
	equal(t, succeed(t, "query", db.url, numbers(2500)).stdout, "")
	if o := succeed(t, "query", db.url, "SELECT * FROM t", "-f", "table"); strings.Count(o.stdout, "\n") != 2503 {
		t.Error("the pages of a long table do not add up")
	}
	const twoSets = "BEGIN NOT ATOMIC SELECT 1 AS a; SELECT 2 AS b; END"
	equal(t, succeed(t, "query", db.url, twoSets, "-f", "jsonl").stdout, "{\"a\":1}\n{\"b\":2}\n")
	fail(t, 1, "second result set", "query", db.url, twoSets)
	fail(t, 1, "late", "query", db.url, "BEGIN NOT ATOMIC SELECT 1 AS a; SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'late'; END")
}

func TestHelpVersionAndProfile(t *testing.T) {
	for _, name := range []string{"demo", "query", "export", "load", "copy"} {
		if o := succeed(t, name, "--help"); !mentions(o.stdout, "Examples:...millrace "+name) || !mentions(succeed(t).stdout, name) {
			t.Error(o.stdout)
		}
	}
	if o := succeed(t, "--version"); !strings.HasPrefix(o.stdout, "millrace ") {
		t.Error(o.stdout)
	}
	profile := filepath.Join(t.TempDir(), "cpu.pprof")
	if succeed(t, "demo", "--rows", "0", "--cpuprofile", profile); readFile(t, profile) == "" {
		t.Error("the profile is empty")
	}
}

func TestMistakesAreRefusedAndShowNoPassword(t *testing.T) {
	t.Parallel()
	url := strings.Replace(serveDemo(t, "1")[0], ":demo@", ":hunter2@", 1)
	for line, want := range map[string]string{
		"frobnicate":                     "--help",
		"query URL":                      "<sql>",
		"query URL x URL":                "unexpected argument <URL>",
		"query oracle://u:hunter2@h/d x": "looks like postgres://",
		"query postgres://u:hunter2@x@localhost/d x":                   "write @ as %40",
		"query mysql://u:hunter2#@h/d x":                               "percent-encode",
		"query URL?time_zone=SYSTEM x":                                 "runs in UTC",
		"export URL --out t.csv":                                       "--table",
		"export URL --table t --query q --out t.csv":                   "together",
		"export URL --table t --out t.xls":                             "--format",
		"export URL --table t --out t.csv --resume":                    "needs a folder",
		"export URL --table t --out t.csv --codec zstd":                ".zst",
		"export URL --table t --out t.parquet --codec rar":             "--codec",
		"export URL --table t --out t.jsonl --spreadsheet":             "for CSV",
		"export URL --table t --out t.csv --delimiter ab":              "one ASCII character",
		"export URL --table t --out t.csv --partitions=-1":             "--partitions",
		"export URL --table t --out t/ -f csv --partitions 2000000000": "--partitions is at most 10000",
		"export URL --table t --out t.csv --connections 8":             "add --partitions",
		"export URL --table t --out URL/ --format csv":                 "in the place of --out",
		"export URL -tURL --out t.csv":                                 "in the place of --table",
		"query URL URL":                                                "in the place of <sql>",
		"copy URL URL/other --table t --query=":                        "--query is empty",
		"copy URL URL/other --table t --to-table=":                     "--to-table is empty",
		"copy URL URL --table t":                                       "into itself",
		"load t.csv URL --table t":                                     "in the place of <file>",
		"load URL t.parquet --table t --null x":                        "not parquet",
		"load URL t.csv --table t --all-text":                          "with --create",
		"load URL t.csv --table t --date-order ymd":                    "dmy",
		"load URL t.csv --table a --where a --where b":                 "--where is given twice",
		"-q load URL t.csv -t a --quiet":                               "--quiet is given twice",
		"export URL -t t -o t.csv --null A --null B":                   "--null is given twice",
		"load URL t.csv -t t --rename a=b --rename a=c":                `"a" twice`,
		"load URL t.csv -t t --rename a":                               "OLD=NEW",
		"load URL t.csv -t t --columns=":                               "--columns is empty",
		"load URL t.csv -t t --columns a --columns=":                   "--columns is empty",
		"load URL t.csv -t t --date-format=":                           "--date-format is empty",
		"load URL t.csv -t t --memory-budget 12":                       "512MiB",
		"load URL t.csv -t t --sheet one":                              "--sheet is for Excel",
		"load URL t.csv -t t --json nested":                            "--json is for JSON",
		"load URL t.arrow -t t --date-format %d":                       "--date-format is for",
		"load URL t.arrow -t t --null NaN --null x":                    "--null is for",
		"export URL -t t -o t.jsonl --quote none":                      "--quote is for CSV",
		"demo --rows=-1":                                               "--rows",
		"demo URL --serve":                                             "generated hits",
	} {
		if o := fail(t, 2, want, strings.Fields(strings.ReplaceAll(line, "URL", url))...); strings.Contains(o.stderr, "hunter2") {
			t.Error(o.stderr)
		}
	}
	if o := fail(t, 3, "Access denied", "query", url, "SHOW TABLES"); strings.Contains(o.stderr, "hunter2") {
		t.Error(o.stderr)
	}
}

func TestPortInUseIsReported(t *testing.T) {
	t.Parallel()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	fail(t, 1, "another address with --mssql", "demo", "--serve", "--mssql", l.Addr().String())
}

func TestPasswordComesFromTheEnvironment(t *testing.T) {
	for _, url := range serveDemo(t, "1") {
		url = strings.Replace(url, ":demo@", "@", 1)
		t.Setenv("MILLRACE_PASSWORD", "")
		fail(t, 3, "set $MILLRACE_PASSWORD", "query", url, "SHOW TABLES")
		t.Setenv("MILLRACE_PASSWORD", "demo")
		succeed(t, "query", url, "SHOW TABLES")

		t.Setenv("MILLRACE_PASSWORD", "")
		t.Setenv("MILLRACE_FROM_PASSWORD", "demo")
		t.Setenv("MILLRACE_TO_PASSWORD", "secret")
		succeed(t, "copy", url, strings.Replace(startStandIn(t).url, ":secret@", "@", 1), "--table", "hits", "--create")
	}
}
