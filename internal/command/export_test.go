package command_test

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/command"
	"github.com/millrace/millrace/internal/mysqltest"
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

// interrupt starts the command, signals it once it is ready, and checks its exit code.
func interrupt(t *testing.T, signal syscall.Signal, stdin io.Reader, ready func() bool, args ...string) {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send signals")
	}
	var stderr bytes.Buffer
	cmd := process(t, args...)
	cmd.Stdin, cmd.Stderr = stdin, &stderr
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	await(t, "the command to get going", ready)
	if err := cmd.Process.Signal(signal); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Wait(); signal != syscall.SIGKILL && cmd.ProcessState.ExitCode() != 128+int(signal) {
		t.Errorf("%v: %s", err, &stderr)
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

// A stallingWriter pauses before its first write, and counts lines.
type stallingWriter struct{ lines int }

func (w *stallingWriter) Write(p []byte) (int, error) {
	if w.lines == 0 {
		time.Sleep(2500 * time.Millisecond)
	}
	w.lines += bytes.Count(p, []byte("\n"))
	return len(p), nil
}

func TestSlowOutputOutlastsTheServersWriteTimeout(t *testing.T) {
	t.Parallel()
	url := mysqltest.StartMariaDB(t, "--net-write-timeout=1").DSN(t)
	// With the server's own timeout, the same export fails: it is not taken for complete.
	for url, want := range map[string]int{url: 0, mysqltest.WithParams(url, "net_write_timeout=1"): 1} {
		t.Run("", func(t *testing.T) {
			t.Parallel()
			var out stallingWriter
			var stderr bytes.Buffer
			args := []string{"export", url, "--query", "SELECT REPEAT('x', 1000) AS x FROM seq_1_to_60000", "--out", "-"}
			if code := command.Run(t.Context(), args, nil, &out, &stderr); code != want || code == 0 && out.lines != 60001 {
				t.Errorf("exit code %d after %d lines: %s", code, out.lines, &stderr)
			}
		})
	}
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
