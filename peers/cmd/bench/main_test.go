package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/internal/testkit/pgtest"
	"github.com/millrace/millrace/internal/testkit/testenv"
)

// The test's own program plays the command, and so its children.
const asCommand = "MILLRACE_BENCH_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) == "" {
		os.Exit(m.Run())
	}
	main()
}

func bench(t *testing.T, args ...string) (string, error) {
	self, err := os.Executable()
	testkit.Check(t, err)
	cmd := exec.CommandContext(t.Context(), self, args...)
	cmd.Env = append(os.Environ(), asCommand+"=1")
	output, err := cmd.CombinedOutput()
	return string(output), err
}

// Each benchmark checks its contenders' results itself, and fails if one is wrong.
func TestEveryBenchmarkRuns(t *testing.T) {
	testenv.Program(t, "sysbench")
	pgtest.Shared(t)
	mariadb := mysqltest.StartMariaDB(t, "--default-time-zone=+00:00")
	chart := filepath.Join(t.TempDir(), "chart.svg")
	ran := map[string]bool{}
	for _, c := range []struct {
		args string
		want []string // contests, and contenders that have a figure
	}{
		{`read -turn 1ms -scale 0.05 -only (mysql|tds)/[^tro] -chart CHART`, []string{"mysql/wide", "tds/intl", "the limit", "go-mysql streaming, text", "go-mssqldb"}},
		{`read -turn 1ms -scale 0.01 -only /orders`, []string{"mysql/orders", "tds/orders-scanners", "postgres/orders-parsed", "the limit", "pgx Scan, DriverBytes"}},
		{`read -turn 1ms -scale 0.02 -only /random/0[12]`, []string{"mysql/random/01", "tds/random/02", "postgres/random/01", "mysql, Query", "postgres, Scan"}},
		{"read -turn 1ms -scale 0.001 -only type/ -packet 32767", []string{"tds/type/uniqueidentifier", "millrace Scan", "go-mssqldb"}},
		{"read -turn 1ms -scale 0.001 -dsn DSN", []string{"mysql/lineitem-nullable", "millrace Query, unpaced"}},
		{"read -turn 1ms -scale 0.01 -only postgres/[hl]", []string{"postgres/hits", "postgres/lineitem-nullable", "pgx Scan", "stdlib"}},
		{"insert -rows 3000 -dsn DSN", []string{"postgres/hits", "postgres/lineitem", "pgx CopyFrom", "mysql/rows=3", "mysql/rows=1500", "go-sql-driver, LOAD DATA"}},
		{"insert -rows 300 -live -only postgres", []string{"postgres/lineitem", "millrace Insert"}},
		{"adstats -hits 500 -dsn DSN", []string{"five GROUP BY on the server"}},
		{"point -queries 10 -callers 2 -dsn DSN", []string{"mysql/connect", "postgres/query", "mysql/pipeline+1ms", "pgx Batch", "tds/idle, new", "millrace, One", "go-mssqldb"}},
		{"call -calls 10 -deadline -only callers=1/", []string{"callers=1/rows=20", "millrace Query", "go-mssqldb", "bare exchange"}},
		{"move -hits 100 -lineitems 100 -inserts 1001 -dsn DSN", []string{"hits/load", "lineitem/structs", "draining the reply", "millrace, parquet"}},
		{"sync -lineitems 100 -dsn DSN", []string{"mysql/postgres", "postgres/parquet", "millrace, a tenth of the rows", "draining both at once"}},
		{"serve -rows 100 -seconds 1 -only lineitem -contenders tablescan|demo|MariaDB", []string{"millrace demo, in frames", "MariaDB, InnoDB"}},
		{"crud -turn 1ms -users 2 -articles 40", []string{"mariadb", "tds", "go-sql-driver, interpolateParams", "go-mssqldb"}},
		{"utf16", []string{"japanese-640", "go-mssqldb, into a new string"}},
		{"techniques -turn 1ms", []string{"boxing", "in-place"}},
	} {
		args := append(strings.Fields(c.args), "-rounds", "1")
		ran[args[0]] = true
		t.Run(args[0], func(t *testing.T) {
			if testing.Short() && (args[0] == "move" || args[0] == "sync" || args[0] == "serve") {
				t.Skip("it builds the millrace command")
			}
			fillIn := strings.NewReplacer("DSN", mariadb.DSN(t), "CHART", chart)
			for i := range args {
				args[i] = fillIn.Replace(args[i])
			}
			output, err := bench(t, args...)
			if t.Log(output); err != nil {
				t.Fatal(err)
			}
			for _, want := range c.want {
				want = regexp.QuoteMeta(want)
				if !regexp.MustCompile(`(?m)^(` + want + `  .*x first|  ` + want + `  +\d)`).MatchString(output) {
					t.Errorf("the report lacks %s", want)
				}
			}
			if !strings.Contains(c.args, "CHART") {
				return
			}
			if svg, err := os.ReadFile(chart); !strings.Contains(string(svg), ">go-mssqldb") {
				t.Errorf("the chart lacks a peer: %v\n%s", err, svg)
			}
		})
	}
	for _, b := range benchmarks {
		if !ran[b.Flags.Name()] {
			t.Errorf("%s has no case here", b.Flags.Name())
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for args, want := range map[string]string{
		"":                    "usage: bench",
		"reed":                "usage: bench",
		"utf16 ascii":         `"ascii" is not a flag`,
		"utf16 -rounds 0":     "-rounds must be 1 or more",
		"utf16 -only (":       "missing closing )",
		"utf16 -only klingon": "no contest matches",
	} {
		if output, err := bench(t, strings.Fields(args)...); err == nil || !strings.Contains(output, want) {
			t.Errorf("bench %s: got %v, and want %q in:\n%s", args, err, want, output)
		}
	}
}
