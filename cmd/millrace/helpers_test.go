package main_test

import (
	"bytes"
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	command "github.com/millrace/millrace/cmd/millrace"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
)

// With this variable set, the test binary is the command.
const childVariable = "MILLRACE_TEST_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(childVariable) != "" {
		os.Exit(command.Main())
	}
	if signal.Ignored(os.Interrupt) { // as in a background job: the commands that we start would ignore it too
		signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	}
	os.Exit(m.Run())
}

// process prepares the command as a process of its own, for signals, terminals and variables.
func process(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env = append(os.Environ(), childVariable+"=1", "GORACE=atexit_sleep_ms=0")
	return cmd
}

type outcome struct {
	code           int
	stdout, stderr string
}

func runWithInput(t *testing.T, stdin string, args ...string) outcome {
	var stdout, stderr bytes.Buffer
	code := command.Run(t.Context(), args, strings.NewReader(stdin), &stdout, &stderr)
	return outcome{code, stdout.String(), stderr.String()}
}

// succeed runs the command in this process.
func succeed(t *testing.T, args ...string) outcome {
	t.Helper()
	o := runWithInput(t, "", args...)
	if o.code != 0 {
		t.Fatalf("%q: exit code %d: %s", args, o.code, o.stderr)
	}
	return o
}

// fail expects an exit code, and each of the pieces of want that "..." separates on stderr.
func fail(t *testing.T, code int, want string, args ...string) outcome {
	t.Helper()
	o := runWithInput(t, "", args...)
	if o.code != code || !mentions(o.stderr, want) {
		t.Errorf("%q: exit code %d: %s\nwant %d: %s", args, o.code, o.stderr, code, want)
	}
	return o
}

func mentions(text, want string) bool {
	return !slices.ContainsFunc(strings.Split(want, "..."), func(piece string) bool { return !strings.Contains(text, piece) })
}

// A database is a fresh one, with a pool of the test's own.
type database struct {
	*sql.DB
	t   *testing.T
	url string
}

func newDatabase(t *testing.T, s *mysqltest.Server, statements ...string) database {
	t.Helper()
	url := s.DSN(t, "sql_mode='ALLOW_INVALID_DATES'")
	db := database{mysqltest.Open(t, mysqltest.WithParams(url, "time_zone='%2B00:00'")), t, url}
	db.exec(statements...)
	return db
}

func mariaDB(t *testing.T, statements ...string) database {
	t.Helper()
	return newDatabase(t, mysqltest.MariaDB(t), statements...)
}

func (db database) exec(statements ...string) {
	db.t.Helper()
	for _, statement := range statements {
		if _, err := db.Exec(statement); err != nil {
			db.t.Fatalf("%.200s: %v", statement, err)
		}
	}
}

// text returns a result in the server's own words: values joined by bars, rows by semicolons.
func (db database) text(query string) string {
	db.t.Helper()
	rows, err := db.Query(query)
	if err != nil {
		db.t.Fatalf("%.200s: %v", query, err)
	}
	defer rows.Close()
	names, _ := rows.Columns()
	var lines []string
	for rows.Next() {
		cells := make([]any, len(names))
		for i := range cells {
			cells[i] = new(sql.NullString)
		}
		if err := rows.Scan(cells...); err != nil {
			db.t.Fatal(err)
		}
		texts := make([]string, len(cells))
		for i, cell := range cells {
			if texts[i] = "<null>"; cell.(*sql.NullString).Valid {
				texts[i] = cell.(*sql.NullString).String
			}
		}
		lines = append(lines, strings.Join(texts, "|"))
	}
	if err := rows.Err(); err != nil {
		db.t.Fatal(err)
	}
	return strings.Join(lines, ";")
}

func (db database) expect(query, want string) {
	db.t.Helper()
	equal(db.t, db.text(query), want)
}

func equal(t *testing.T, got, want string) {
	t.Helper()
	at := 0
	for at < min(len(got), len(want)) && got[at] == want[at] {
		at++
	}
	if from := max(at-150, 0); got != want {
		t.Errorf("at byte %d\n got %.400q\nwant %.400q", at, got[from:], want[from:])
	}
}

func writeFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func readFile(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// listing returns the names in a folder, or nothing if there is none.
func listing(folder string) string {
	entries, _ := os.ReadDir(folder)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return strings.Join(names, " ")
}

func await(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !happened(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("still waiting for " + what)
		}
	}
}

// numbers makes a MariaDB table t whose key runs from 1 to n.
func numbers(n int) string {
	return fmt.Sprintf("CREATE TABLE t (id INT PRIMARY KEY) SELECT seq AS id FROM seq_1_to_%d", n)
}
