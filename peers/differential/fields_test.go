package differential

import (
	"database/sql"
	"fmt"
	"log/slog"
	"math/big"
	"reflect"
	"testing"

	"github.com/golang-sql/civil"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/internal/testkit/pgtest"
)

func TestJoinsAndEncodedFieldsOnThePeers(t *testing.T) {
	type customer struct {
		ID          int
		Tags        []string `db:"tags,json"`
		Credit      *big.Int
		Born        civil.Date
		Rank, Level slog.Level
	}
	type order struct {
		ID       int
		Customer *customer `db:"c"`
	}
	want := []*order{{1, nil}, {2, &customer{2, []string{"a"}, big.NewInt(7), civil.Date{Year: 2024, Month: 2, Day: 29}, slog.LevelWarn, slog.LevelError}}}
	mariaDB := mysqltest.MariaDB(t)
	for _, peer := range [][2]string{{"mysql", mariaDB.PlainDSN(t)}, {"mysql", mariaDB.PlainDSN(t, "parseTime=true")}, {"pgx", pgtest.Newest(t).DSN(t)}} {
		db := testkit.Must(sql.Open(peer[0], peer[1]))
		defer db.Close()
		pgtest.Run(t, db, "CREATE TABLE c (id int, tags json, credit decimal(30), born date, r int, level text)",
			`INSERT INTO c VALUES (2, '["a"]', 7, '2024-02-29', 4, 'ERROR')`)
		got, err := millrace.All[*order](t.Context(), db, `SELECT o.id, c.id AS "c.id", tags AS "c.tags", credit AS "c.credit", born AS "c.born",
			r AS "c.rank", level AS "c.level" FROM (SELECT 1 AS id UNION SELECT 2) o LEFT JOIN c ON c.id = o.id ORDER BY 1`)
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", peer[0], got, err)
		}
		row, err := millrace.One[map[string]any](t.Context(), db, "SELECT id, NULL AS nothing_else FROM c")
		testkit.Check(t, err)
		testkit.Equal(t, fmt.Sprint(row), "map[id:2 nothing_else:<nil>]")
	}
}
