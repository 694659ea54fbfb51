package transfer_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/transfer"
)

// The first release wrote the folders in testdata/first-release, from this table and a view of it. Never write them anew.
var released = []string{
	"CREATE TABLE t (id INT PRIMARY KEY, name VARCHAR(9), total DECIMAL(6,2), at TIMESTAMP NULL)",
	"INSERT INTO t VALUES (1,'Zoë',1.50,'2024-06-01 12:00:00'), (2,'',NULL,NULL), (3,NULL,-0.25,'2001-02-03 04:05:06'), (4,'a;b',9999.99,'2030-01-01 00:00:00')",
	"CREATE VIEW v AS SELECT t.*, id AS passed FROM t",
}

func (db database) expectReleased(table string) {
	db.t.Helper()
	db.expect("SELECT CONCAT_WS('|', id, name, total, LEFT(at, 19)) FROM "+table+" ORDER BY id",
		"1|Zoë|1.50|2024-06-01 12:00:00;2|;3|-0.25|2001-02-03 04:05:06;4|a;b|9999.99|2030-01-01 00:00:00")
}

func TestFirstReleasesFoldersLoad(t *testing.T) {
	t.Parallel()
	db := newDatabase(t, mysqltest.MariaDB(t), released...)
	for _, name := range []string{"csv", "parquet"} {
		db.exec("DELETE FROM t")
		db.must(transfer.Load(t.Context(), db.DB, "t", "testdata/first-release/"+name, transfer.LoadOptions{}))
		db.expectReleased("t")
	}
	_, err := transfer.Load(t.Context(), db.DB, "t", "testdata/first-release/unfinished.partial", transfer.LoadOptions{})
	if refused, _ := errors.AsType[*transfer.DataError](err); refused == nil || filepath.Base(refused.File) != "part-00001.csv" {
		t.Errorf("an unfinished folder gave %v", err)
	}
}

func TestFirstReleasesFolderIsResumed(t *testing.T) {
	t.Parallel()
	db, folder := newDatabase(t, mysqltest.MariaDB(t), released...), filepath.Join(t.TempDir(), "v")
	if err := os.CopyFS(folder+".partial", os.DirFS("testdata/first-release/unfinished.partial")); err != nil {
		t.Fatal(err)
	}
	db.exec("DELETE FROM t WHERE id = 1") // the finished part is not read again
	own, source := db.with("time_zone='%2B09:00'"), transfer.Source{Table: "v"}
	options := transfer.ExportOptions{Format: transfer.CSV, Write: format.WriteOptions{Delimiter: '\t', Null: "NULL"}, Resume: true}
	if _, err := transfer.Export(t.Context(), own.DB, source, folder+"/", options); err == nil {
		t.Fatal("the export of another database was resumed")
	}
	options.DatabaseName = "127.0.0.1:17077/transfer_fixture"
	result := db.must(transfer.Export(t.Context(), own.DB, source, folder+"/", options))
	const moments = "spans several moments"
	if result.Rows != 2 || result.Resumed != 2 || result.Parts != 2 || len(result.Warnings) != 1 ||
		!strings.Contains(result.Warnings[0].Message, moments) || !strings.Contains(readFile(t, folder, "_manifest.json"), moments) {
		t.Errorf("%+v", result)
	}
	db.exec("CREATE TABLE back AS SELECT * FROM v LIMIT 0")
	db.must(transfer.Load(t.Context(), db.DB, "back", folder, transfer.LoadOptions{}))
	db.expectReleased("back")
}

func TestOnlyTheSameJobIsResumedAndNoneRunsTwice(t *testing.T) {
	t.Parallel()
	db, folder := newDatabase(t, mysqltest.MariaDB(t), released...), filepath.Join(t.TempDir(), "t.csv")+"/"
	own := db.with("time_zone='%2B09:00'")
	export := func(ctx context.Context, db database, least int, onProgress func(transfer.Progress)) (transfer.Result, error) {
		source := transfer.Source{Query: "SELECT * FROM t WHERE id >= ?", Args: []any{least}}
		return transfer.Export(ctx, db.DB, source, folder, transfer.ExportOptions{PartitionOn: "at", Partitions: 2, Connections: 1, Resume: true, OnProgress: onProgress})
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := export(ctx, own, 1, func(p transfer.Progress) {
		if p.PartsDone == 1 {
			if _, err := export(ctx, own, 1, nil); runtime.GOOS != "windows" && (err == nil || !strings.Contains(err.Error(), "another export")) {
				t.Errorf("a second export gave %v", err)
			}
			cancel()
		}
	})
	if kept, _ := errors.AsType[*transfer.UnfinishedError](err); kept == nil || kept.PartsDone != 1 || kept.Parts != 2 || !errors.Is(err, context.Canceled) {
		t.Fatalf("got %#v", err)
	}
	_, otherArgs := export(t.Context(), own, 2, nil)
	_, otherZone := export(t.Context(), db, 1, nil)
	_, otherDatabase := export(t.Context(), newDatabase(t, mysqltest.MariaDB(t), released...).with("time_zone='%2B09:00'"), 1, nil)
	if otherArgs == nil || otherZone == nil || otherDatabase == nil {
		t.Fatalf("other jobs gave %v, %v and %v", otherArgs, otherZone, otherDatabase)
	}
	db.must(export(t.Context(), own, 1, nil))
	db.exec("DELETE FROM t")
	db.must(transfer.Load(t.Context(), db.DB, "t", folder, transfer.LoadOptions{}))
	db.expectReleased("t")
}

func TestPartsShowOneMomentUnlessSpeedIsPreferred(t *testing.T) {
	t.Parallel()
	s := mysqltest.MariaDB(t)
	for _, engine := range []string{"InnoDB", "MyISAM"} {
		db := newDatabase(t, s, "CREATE TABLE t (id INT PRIMARY KEY, money INT) ENGINE="+engine, "INSERT INTO t VALUES (1, 100), (2, 0), (3, 0), (4, 0)")
		reader, root := db.with().DB, database{mysqltest.Open(t, s.RootDSN), t, ""}
		name := db.text("SELECT DATABASE()")
		root.exec("REVOKE LOCK TABLES ON "+name+".* FROM "+name+"@'%'", "REVOKE LOCK TABLES ON "+name+".* FROM "+name+"@'localhost'")
		for _, preferSpeed := range []bool{false, true} {
			folder, moved := t.TempDir(), false
			db.exec("UPDATE t SET money = IF(id = 1, 100, 0)")
			result := db.must(transfer.Export(t.Context(), reader, events, folder, transfer.ExportOptions{
				Format: transfer.CSV, Partitions: 4, Connections: 2, PreferSpeed: preferSpeed,
				OnProgress: func(p transfer.Progress) {
					if p.PartsDone > 0 && !moved {
						moved = true
						db.exec("UPDATE t SET money = IF(id = 4, 100, 0)")
					}
				},
			}))
			noted := strings.Contains(readFile(t, folder, "_manifest.json"), "not read at one moment")
			if len(result.Warnings) == 0 || result.Warnings[0].Option != "PreferSpeed" || noted != preferSpeed {
				t.Errorf("%s, speed %v: %+v, noted %v", engine, preferSpeed, result, noted)
			}
			if !preferSpeed {
				db.must(transfer.Load(t.Context(), db.DB, "back", folder, transfer.LoadOptions{Create: true}))
				db.expect("SELECT SUM(money) FROM back", "100")
			}
		}
	}
}
