//go:build unix

package main_test

import (
	"io"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"

	"github.com/millrace/millrace/internal/testkit"
)

// A screen is what a command has written to its terminal.
type screen struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *screen) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

// onTerminal starts the command, and returns its keyboard and a function that waits for text to show.
func onTerminal(t *testing.T, args ...string) (keyboard io.Writer, see func(string)) {
	cmd, shown := process(t, args...), new(screen)
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 100})
	if err != nil {
		t.Fatal(err)
	}
	go func() { _, _ = io.Copy(shown, terminal) }() // ends with an error when the command does
	t.Cleanup(func() {
		_ = cmd.Wait()
		if terminal.Close(); t.Failed() {
			t.Logf("%q", shown)
		}
	})
	return terminal, func(want string) {
		t.Helper()
		await(t, want, func() bool { return mentions(shown.String(), want) })
	}
}

func TestTerminalGetsAPromptAndATable(t *testing.T) {
	t.Parallel()
	url := serveDemo(t, "7")[0]
	keyboard, see := onTerminal(t, "query", strings.Replace(url, ":demo@", "@", 1), "SELECT COUNT(*) FROM hits")
	see("Password for demo at 127.0.0.1:")
	_, _ = io.WriteString(keyboard, "demo\n")
	see("count\r\n-----\r\n    7\r\n(1 row)")

	_, see = onTerminal(t, "export", url, "--table", "hits", "--out", "-", "--format", "parquet")
	see("not for a terminal")
}

func TestTerminalShowsProgressUntilInterrupted(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	keyboard, see := onTerminal(t, "export", mariaDB(t).url, "--query", "SELECT seq FROM seq_1_to_10000000000", "--out", filepath.Join(folder, "t.csv.zst"))
	see("Exporting... rows in ...rows/s")
	_, _ = io.WriteString(keyboard, "\x03")
	see("millrace: interrupted")
	equal(t, listing(folder), "")
}

func TestTerminalIsToldWhatIsLeftChangedAndTooWide(t *testing.T) {
	t.Parallel()
	db := mariaDB(t, numbers(3))
	_, see := onTerminal(t, "query", db.url, "UPDATE t SET id = id + 10 WHERE id > 1")
	see("OK, 2 rows changed")
	_, see = onTerminal(t, "query", db.url, "SELECT id, REPEAT('x', 99) AS filler FROM t ORDER BY id")
	see("-- row 2\r\nid      12\r\nfiller  xxx")

	// The load waits for a row that another session holds.
	holder := testkit.Must(db.Begin())
	defer holder.Rollback() //nolint:errcheck // nothing is to be kept
	testkit.Must(holder.Exec("INSERT INTO t VALUES (0)"))
	keyboard, see := onTerminal(t, "load", db.url, writeFile(t, "in.csv", "id\n0\n"+strings.Repeat("1234567\n", 3_000_000)), "--table", "t")
	see("Loading...%, ...s left, ")
	_, _ = io.WriteString(keyboard, "\x03")
	see("millrace: interrupted (nothing was stored)")
}
