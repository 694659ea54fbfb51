package main_test

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/testkit/mysqltest"
)

// interrupt starts the command, signals it once it is ready, checks its exit code and returns its stderr.
func interrupt(t *testing.T, signal syscall.Signal, stdin io.Reader, ready func() bool, args ...string) string {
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
	return stderr.String()
}

func TestInterruptedQueryStopsItsStatement(t *testing.T) {
	t.Parallel()
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		db := newDatabase(t, s, "CREATE TABLE t (id INT PRIMARY KEY, n INT)", "INSERT INTO t VALUES (1, 0)")
		for signal, format := range map[syscall.Signal]string{syscall.SIGINT: "table", syscall.SIGTERM: "csv"} {
			// A statement that waits for a row does not notice that its client has gone.
			holder, err := db.Begin()
			if err != nil {
				t.Fatal(err)
			}
			if _, err := holder.Exec("UPDATE t SET n = -1"); err != nil {
				t.Fatal(err)
			}
			defer holder.Rollback() //nolint:errcheck // only after a failure
			// MySQL fails a read of information_schema.PROCESSLIST while anybody's statement is not UTF-8.
			update := "UPDATE t SET n = 7 /* " + db.text("SELECT DATABASE()") + " */"
			running := func() bool { return strings.Contains(db.text("SHOW PROCESSLIST"), update) }
			if said := interrupt(t, signal, nil, running, "query", db.url, update, "-f", format); !mentions(said, "had committed by then stays") {
				t.Error(said)
			}
			if err := holder.Rollback(); err != nil {
				t.Fatal(err)
			}
			await(t, "the statement to end", func() bool { return !running() })
			db.expect("SELECT n FROM t FOR UPDATE", "0")
		}
	})
}

// A relay passes the traffic of a MySQL server on, until a client sends some word. That
// connection then hears nothing more, and is closed if hangUp is set.
type relay struct {
	url  string
	seen atomic.Bool
}

func startRelay(t *testing.T, s *mysqltest.Server, url, word string, hangUp bool) *relay {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	r := &relay{url: strings.Replace(url, s.Addr, l.Addr().String(), 1)}
	go func() {
		for {
			client, err := l.Accept()
			if err != nil {
				return
			}
			go r.serve(client, s.Addr, word, hangUp)
		}
	}()
	return r
}

func (r *relay) serve(client net.Conn, address, word string, hangUp bool) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	var muted atomic.Bool
	muted.Store(word == "")
	go func() {
		_, _ = io.Copy(writerFunc(func(p []byte) (int, error) {
			if !muted.Load() {
				return client.Write(p)
			}
			if r.seen.Store(true); hangUp {
				return 0, client.Close()
			}
			return len(p), nil
		}), server)
	}()
	_, _ = io.Copy(writerFunc(func(p []byte) (int, error) {
		if bytes.Contains(p, []byte(word)) {
			muted.Store(true)
		}
		return server.Write(p)
	}), client)
}

type writerFunc func([]byte) (int, error)

func (w writerFunc) Write(p []byte) (int, error) { return w(p) }

func TestCommitOfUnknownOutcomeIsSaidAndItsTableKept(t *testing.T) {
	t.Parallel()
	const commit, want = "\x03COMMIT", "all 2 rows or none...look before running this again"
	s := mysqltest.MariaDB(t)
	db, file := newDatabase(t, s), writeFile(t, "in.csv", "id\n1\n2\n")
	cut := startRelay(t, s, db.url, commit, true)
	fail(t, 1, "`t` is kept..."+want, "load", cut.url, file, "--table", "t", "--create")
	fail(t, 1, "`u` is kept..."+want, "copy", db.url, cut.url, "--table", "t", "--to-table", "u", "--create")
	fail(t, 1, want, "load", cut.url, file, "--table", "t")

	silent := startRelay(t, s, db.url, commit, false)
	if said := interrupt(t, syscall.SIGTERM, nil, silent.seen.Load, "load", silent.url, file, "--table", "v", "--create"); !mentions(said, "interrupted..."+want) {
		t.Error(said)
	}
	db.expect("SELECT (SELECT COUNT(*) FROM t), (SELECT COUNT(*) FROM u), (SELECT COUNT(*) FROM v)", "4|2|2")
}

func TestSilentServerDoesNotOutliveASignal(t *testing.T) {
	t.Parallel()
	s := mysqltest.MariaDB(t)
	for word, want := range map[string]string{"": "interrupted", "CREATE TABLE": "did not say whether it created `t`", "DROP TABLE": "could not be dropped"} {
		t.Run(word, func(t *testing.T) {
			t.Parallel()
			silent := startRelay(t, s, newDatabase(t, s).url, word, false)
			file := writeFile(t, "in.csv", "id\n"+strings.Repeat("1\n", 20000)+"x\n")
			if said := interrupt(t, syscall.SIGTERM, nil, silent.seen.Load, "load", silent.url, file, "--table", "t", "--create", "--infer-rows", "1"); !mentions(said, want) {
				t.Error(said)
			}
		})
	}
}

func TestSilentInputDoesNotOutliveASignal(t *testing.T) {
	t.Parallel()
	db := mariaDB(t)
	for _, args := range [][]string{{"load", db.url, "-", "--table", "t", "--create"}, {"query", db.url, "-"}} {
		r, w, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		var taken atomic.Bool
		go func() {
			fmt.Fprint(w, "id\n", strings.Repeat("\n", 1<<20)) // more than a pipe holds
			taken.Store(true)
		}()
		interrupt(t, syscall.SIGTERM, r, taken.Load, args...)
		r.Close()
		w.Close()
	}
	db.expect("SHOW TABLES", "")
}

func TestSecondSignalStillSaysWhatWasStored(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send signals")
	}
	s := mysqltest.MariaDB(t)
	silent := startRelay(t, s, newDatabase(t, s).url, "CREATE TABLE", false)
	var stderr bytes.Buffer
	cmd := process(t, "load", silent.url, writeFile(t, "in.csv", "id\n1\n"), "--table", "t", "--create")
	cmd.Stderr = &stderr
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	await(t, "the command to get going", silent.seen.Load)
	go func() {
		for cmd.Process.Signal(syscall.SIGINT) == nil {
			time.Sleep(50 * time.Millisecond)
		}
	}()
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 130 || !mentions(stderr.String(), "before cleaning up...may remain") {
		t.Errorf("%v: %s", err, &stderr)
	}
}

func TestFailureSaysWhereItWasAndWhatStays(t *testing.T) {
	t.Parallel()
	db := mariaDB(t)
	fail(t, 1, "reading the source...nothing was stored", "copy", db.url, db.url, "--query", "SELECT missing", "--table", "t", "--create")
	fail(t, 1, "had committed stays", "query", db.url, "DO 1; SELECT missing")
}
