package transfer_test

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/s3test"
	"github.com/millrace/millrace/transfer"
)

func TestPlanInAFolder(t *testing.T) { testPlan(t, filepath.Join(t.TempDir(), "out")) }
func TestPlanInABucket(t *testing.T) { testPlan(t, s3test.New(t).Path+"/out/") }

func testPlan(t *testing.T, folder string) {
	db, ctx := withThousand(t), t.Context()
	db.exec("UPDATE thousand SET id = 9000 WHERE id = 1000") // the middle part has no rows
	older, err := transfer.PlanExport(ctx, db.DB, thousand, folder, transfer.ExportOptions{Format: transfer.Parquet})
	testkit.Check(t, err)
	testkit.Check(t, older.WritePart(ctx, db.DB, 1))

	planned, err := transfer.PlanExport(ctx, db.DB, thousand, folder, transfer.ExportOptions{
		Format: transfer.CSV + transfer.Gzip, Partitions: 3, Write: format.WriteOptions{Delimiter: ';', NoHeader: true},
	})
	testkit.Check(t, err)
	says(t, older.WritePart(ctx, db.DB, 0), "replaced")
	var plan transfer.ExportPlan
	text, _ := json.Marshal(planned)
	testkit.Check(t, json.Unmarshal(text, &plan))

	for _, index := range []int{2, 0, 2} {
		testkit.Check(t, plan.WritePart(ctx, db.DB, index))
	}
	says(t, plan.WritePart(ctx, db.DB, 3), "no part 3")
	_, err = plan.Finish(ctx)
	says(t, err, "part 1 of")
	db.refusesToLoad(folder, "under way")
	for range 2 {
		testkit.Check(t, plan.WritePart(ctx, db.DB, 1))
		if result := db.must(plan.Finish(ctx)); result.Rows != 1000 || len(result.Warnings) != 1 {
			t.Errorf("%+v", result)
		}
		equal(t, namesIn(t, folder), "_manifest.json part-00000.csv.gz part-00001.csv.gz part-00002.csv.gz ")
	}
	db.loadsThousand(folder)
}
