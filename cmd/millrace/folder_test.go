package main_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/millrace/millrace/internal/testkit"
)

type manifest struct {
	Complete bool
	Rows     int
	Warnings []string
}

func readManifest(t *testing.T, folder string) (m manifest) {
	t.Helper()
	if err := json.Unmarshal([]byte(readFile(t, folder, "_manifest.json")), &m); err != nil {
		t.Fatal(err)
	}
	return m
}

func TestFolderIsExportedReplacedAndLoaded(t *testing.T) {
	t.Parallel()
	db := mariaDB(t, numbers(1000), "INSERT INTO t VALUES (-100000)")
	folder := filepath.Join(t.TempDir(), "t")
	for _, extension := range []string{"parquet", "csv.zst"} {
		succeed(t, "export", db.url, "--table", "t", "--out", folder+"/", "--format", extension, "--partitions", "3")
		equal(t, listing(folder), strings.ReplaceAll("_manifest.json part-00000.x part-00001.x part-00002.x", "x", extension))
		equal(t, listing(filepath.Dir(folder)), "t")
		if m := readManifest(t, folder); !m.Complete || m.Rows != 1001 || m.Warnings != nil {
			t.Errorf("%+v", m)
		}
		succeed(t, "load", db.url, folder, "--table", "back", "--create")
		db.expect("SELECT COUNT(*), SUM(id) FROM back", "1001|400500")
		db.exec("DROP TABLE back")
	}
	db.exec("CREATE TABLE small (id INT CHECK (id <> 500))")
	fail(t, 4, "part-00002.csv.zst: line 501", "load", db.url, folder, "--table", "small")
	if err := os.Truncate(filepath.Join(folder, "part-00002.csv.zst"), 10); err != nil {
		t.Fatal(err)
	}
	fail(t, 4, "changed since the export", "load", db.url, folder, "--table", "small")
	db.expect("SELECT COUNT(*) FROM small", "0")
}

func TestPrivateFolderStaysPrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no permission bits")
	}
	t.Parallel()
	folder := filepath.Join(t.TempDir(), "private")
	modes := map[string]os.FileMode{".": 0o700, "part-00000.csv": 0o600, "_manifest.json": 0o640}
	for i, url := range serveDemo(t, "1") {
		succeed(t, "export", url, "--table", "hits", "--out", folder+"/", "--format", "csv", "--partitions", "1")
		for name, mode := range modes {
			if path := filepath.Join(folder, name); i == 0 {
				testkit.Check(t, os.Chmod(path, mode))
			} else {
				testkit.Equal(t, testkit.Must(os.Stat(path)).Mode().Perm(), mode, name)
			}
		}
	}
}

func TestFolderOfOtherFilesIsLeftAlone(t *testing.T) {
	t.Parallel()
	db := mariaDB(t, numbers(1))
	for _, name := range []string{"notes.txt", "part-00000.csv"} {
		folder := filepath.Dir(writeFile(t, name, "mine"))
		fail(t, 1, "name a new folder", "export", db.url, "--table", "t", "--out", folder, "--format", "csv")
		equal(t, readFile(t, folder, name), "mine")
	}
}

// gated makes a view v of the keys 1 to 8, which runs a statement on reaching key 7.
func gated(t *testing.T, statement string) database {
	return mariaDB(t, numbers(8), "CREATE TABLE gate (closed INT)", "INSERT INTO gate VALUES (1)",
		"CREATE FUNCTION pass(id INT) RETURNS INT BEGIN IF id = 7 AND (SELECT closed FROM gate) THEN "+statement+"; END IF; RETURN id; END",
		"CREATE VIEW v AS SELECT id, pass(id) AS passed FROM t")
}

func exportGated(db database, folder string, flags ...string) []string {
	return append([]string{"export", db.url, "--table", "v", "--partition-on", "id", "--partitions", "4", "--connections", "1", "--out", folder + "/"}, flags...)
}

// A connection that runs stall waits to be killed, and stalled selects its ID meanwhile.
const (
	stall   = "DO GET_LOCK(DATABASE(), 0), SLEEP(120)"
	stalled = "SELECT COALESCE(IS_USED_LOCK(DATABASE()), '')"
)

func TestFailedFolderExportIsResumed(t *testing.T) {
	t.Parallel()
	db, folder := gated(t, "SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'gate closed'"), filepath.Join(t.TempDir(), "v.csv")
	succeed(t, "export", db.url, "--query", "SELECT 'older' AS x", "--out", folder+"/", "--partitions", "1")
	fail(t, 1, "gate closed; trying again...3 of 4 parts are kept", exportGated(db, folder, "--retries", "1")...)
	equal(t, readFile(t, folder, "part-00000.csv"), "x\nolder\n")

	db.exec("UPDATE gate SET closed = 0", "DELETE FROM t WHERE id = 1") // the finished part is not read again
	fail(t, 1, "add --resume", exportGated(db, folder)...)
	fail(t, 1, "another database, source, format or options", exportGated(db, folder, "--resume", "--null", "NULL")...)
	if err := os.Truncate(filepath.Join(folder+".partial", "part-00001.csv"), 3); err != nil {
		t.Fatal(err)
	}
	db.exec("ALTER VIEW v AS SELECT id FROM t")
	fail(t, 4, "columns have changed", exportGated(db, folder, "--resume")...)
	db.exec("ALTER VIEW v AS SELECT id, pass(id) AS passed FROM t")
	succeed(t, exportGated(db, folder, "--resume")...)
	equal(t, readFile(t, folder, "part-00000.csv")+readFile(t, folder, "part-00001.csv"), "id,passed\n1,1\n2,2\nid,passed\n3,3\n4,4\n")
	if m := readManifest(t, folder); !m.Complete || m.Rows != 8 || len(m.Warnings) != 1 {
		t.Errorf("%+v", m)
	}
}

func TestInterruptedFolderExportIsResumed(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		db, folder := gated(t, stall), filepath.Join(t.TempDir(), "v.csv")
		var id string
		interrupt(t, signal, nil, func() bool { id = db.text(stalled); return id != "" }, exportGated(db, folder)...)
		equal(t, listing(filepath.Dir(folder)), "v.csv.partial")
		_, _ = db.Exec("KILL " + id) // unless the server has noticed already
		db.exec("UPDATE gate SET closed = 0")
		if o := succeed(t, exportGated(db, folder, "--resume")...); !mentions(o.stderr, "Resuming after 3 of 4 parts") {
			t.Error(o.stderr)
		}
		equal(t, listing(folder), "_manifest.json part-00000.csv part-00001.csv part-00002.csv part-00003.csv")
	}
}

func TestLostSnapshotIsLeftToResume(t *testing.T) {
	t.Parallel()
	db, folder := gated(t, stall), filepath.Join(t.TempDir(), "v.csv")
	done := make(chan outcome, 1)
	go func() { done <- runWithInput(t, "", exportGated(db, folder)...) }()
	await(t, "the last part", func() bool { return db.text(stalled) != "" })
	db.exec("UPDATE gate SET closed = 0", "KILL "+db.text(stalled))
	if o := <-done; o.code != 1 || !mentions(o.stderr, "part 3...trying again...--resume...one moment") {
		t.Fatalf("%+v", o)
	}
	succeed(t, exportGated(db, folder, "--resume")...)
	equal(t, readFile(t, folder, "part-00003.csv"), "id,passed\n7,7\n8,8\n")
}
