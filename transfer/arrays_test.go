package transfer_test

import (
	"path/filepath"
	"testing"

	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/pgtest"
	"github.com/millrace/millrace/transfer"
)

func TestAnEmptyObjectIsNoEmptyArray(t *testing.T) {
	t.Parallel()
	db := pgtest.Newest(t).Open(t)
	pgtest.Run(t, db, pgtest.OwnTypes, "CREATE DOMAIN moods AS mood[]; CREATE DOMAIN area AS box")
	for sqlType, some := range map[string]string{
		"int4[]": "{1,2}", "mood[]": "{sad,NULL}", "moods": "{sad}", "price[]": "{1.50}", "area[]": "{(1,1),(0,0);(2,2),(1,1)}", "int4multirange": "{[1,3)}",
	} {
		pgtest.Run(t, db, "DROP TABLE IF EXISTS t; CREATE TABLE t (v "+sqlType+")")
		load := func(lines string) error {
			return second(transfer.Load(t.Context(), db, "t", writeFile(t, filepath.Join(t.TempDir(), "t.jsonl"), lines), transfer.LoadOptions{}))
		}
		testkit.WantText(t, load(`{"v": {}}`), "the value is an object")
		testkit.Check(t, load(`{"v": "{}"}`+"\n"+`{"v": "`+some+`"}`))
		equal(t, pgtest.Text(t, db, "SELECT v::text IN ('{}', '"+some+"') FROM t"), "(t) (t)")
	}
}
