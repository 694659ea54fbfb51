package main

import (
	"path/filepath"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/millrace/millrace/examples/workload"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/transfer"
)

func TestExportedFolderLoadsBack(t *testing.T) {
	dsn := mysqltest.MariaDB(t).DSN(t)
	t.Setenv(dsnVariable, dsn)
	db, folder := mysqltest.Open(t, dsn), filepath.Join(t.TempDir(), "hits")
	for _, statement := range []string{workload.CreateHits, workload.FillHits(2000), "CREATE TABLE back LIKE hits"} {
		_, err := db.Exec(statement)
		testkit.Check(t, err)
	}
	beam.Init()
	testkit.Check(t, export(t.Context(), "hits", 4, folder))
	result, err := transfer.Load(t.Context(), db, "back", folder, transfer.LoadOptions{})
	testkit.Check(t, err)
	var same int
	testkit.Check(t, db.QueryRow("SELECT COUNT(*) FROM (SELECT * FROM hits INTERSECT ALL SELECT * FROM back) AS both_have").Scan(&same))
	if result.Rows != 2000 || result.Files != 4 || same != 2000 {
		t.Errorf("loaded %d rows from %d files, and %d are the table's", result.Rows, result.Files, same)
	}
}
