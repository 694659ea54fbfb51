package transfer_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/store"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/internal/testkit/s3test"
	"github.com/millrace/millrace/transfer"
)

var thousand = transfer.Source{Table: "thousand"}

func withThousand(t *testing.T) database {
	t.Helper()
	return newDatabase(t, mysqltest.MariaDB(t), "CREATE TABLE thousand (id INT PRIMARY KEY, name VARCHAR(9))",
		"INSERT INTO thousand SELECT seq, CONCAT('n', seq) FROM seq_1_to_1000", "CREATE TABLE back LIKE thousand")
}

func (db database) loadsThousand(path string) {
	db.t.Helper()
	db.exec("DELETE FROM back")
	equal(db.t, db.must(transfer.Load(db.t.Context(), db.DB, "back", path, transfer.LoadOptions{})).Rows, 1000)
	db.expect("SELECT COUNT(*) FROM thousand NATURAL JOIN back", "1000")
}

func (db database) refusesToLoad(path, why string) {
	db.t.Helper()
	_, err := transfer.Load(db.t.Context(), db.DB, "back", path, transfer.LoadOptions{})
	says(db.t, err, why)
}

func says(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), s3test.Secret) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func namesIn(t *testing.T, folder string) (names string) {
	t.Helper()
	entries, err := store.ReadDir(t.Context(), folder)
	testkit.Check(t, err)
	for _, entry := range entries {
		names += entry.Name() + " "
	}
	return names
}

func TestS3ObjectsPatternsAndKeys(t *testing.T) {
	b, db, ctx := s3test.New(t), withThousand(t), t.Context()
	for _, name := range []string{"a.csv.gz", "a.parquet", "a.arrow", "a.xlsx"} {
		db.must(transfer.Export(ctx, db.DB, thousand, b.Path+"/"+name, transfer.ExportOptions{}))
		db.loadsThousand(b.Path + "/" + name)
	}
	db.loadsThousand(b.Path + "/*.parquet")
	for i, name := range []string{"year=2024/a.csv", "year=2025/deep/b.csv", "year=2025/_SUCCESS"} {
		testkit.Check(t, store.WriteFile(ctx, b.Path+"/hive/"+name, fmt.Appendf(nil, "id\n%d\n", i)))
	}
	for _, path := range []string{"/hive", "/hive/", "/hive/**/*.csv", "/h*/year=*"} {
		db.must(transfer.Load(ctx, db.DB, "years", b.Path+path, transfer.LoadOptions{Create: true}))
		db.expect("SELECT CONCAT(id, ':', year) FROM years ORDER BY id", "0:2024;1:2025")
		db.exec("DROP TABLE years")
	}
	db.refusesToLoad(b.Path+"/none.csv", "does not exist")
	db.refusesToLoad(b.Path+"/none/*.csv", "matches nothing")
	db.refusesToLoad(b.Path+"-none/*.csv", "has no bucket")
	db.refusesToLoad("s3://id:"+s3test.Secret+"@bucket/a.csv", "looks like s3://bucket/key")
	_, err := transfer.Export(ctx, db.DB, thousand, b.Path+"/hive", transfer.ExportOptions{Format: transfer.CSV})
	says(t, err, "no part of an export")
}

func TestS3FolderIsReplacedAndResumed(t *testing.T) {
	b, db := s3test.New(t), withThousand(t)
	folder := b.Path + "/out/"
	export := func(from transfer.Source, parts int, resume bool) (transfer.Result, error) {
		return transfer.Export(t.Context(), db.DB, from, folder, transfer.ExportOptions{Format: transfer.CSV, Partitions: parts, Connections: 1, Resume: resume})
	}
	db.must(export(thousand, 5, false))
	_, err := export(transfer.Source{Query: "SELECT nothing"}, 1, false)
	says(t, err, "nothing")
	db.loadsThousand(folder)

	// From the third part on nothing gets through, as if the process were killed.
	down := false
	b.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if down = down || r.Method == http.MethodPut && strings.Contains(r.URL.Path, "part-00002"); down {
			w.WriteHeader(http.StatusForbidden)
		}
		return down
	})
	_, err = export(thousand, 3, false)
	if kept, ok := errors.AsType[*transfer.UnfinishedError](err); !ok || kept.PartsDone != 2 {
		t.Fatal(err)
	}
	b.Intercept(nil)
	equal(t, namesIn(t, folder), "_manifest.journal _unfinished.json part-00000.csv part-00001.csv ")
	for _, path := range []string{folder, folder + "*.csv", b.Path} {
		db.refusesToLoad(path, "under way or has failed")
	}
	_, err = export(thousand, 3, false)
	says(t, err, "add Resume")
	if result := db.must(export(thousand, 3, true)); result.Resumed == 0 || result.Rows+result.Resumed != 1000 {
		t.Errorf("%+v", result)
	}
	equal(t, namesIn(t, folder), "_manifest.json part-00000.csv part-00001.csv part-00002.csv ")
	db.loadsThousand(folder)
	db.loadsThousand(folder + "*")
}
