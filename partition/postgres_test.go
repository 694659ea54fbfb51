package partition_test

import (
	"database/sql"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/pgtest"
	"github.com/millrace/millrace/partition"
)

func TestEveryRowIsReadOnceOnPostgres(t *testing.T) {
	pgtest.Each(t, func(t *testing.T, s *pgtest.Server) {
		checkKeys(t, s.Open(t), "t", append([]keyCase{
			{"numeric(10,0)", []string{"1", "100", "'NaN'"}, 4},
			{"date", []string{"'-infinity'", "'0044-03-15 BC'", "'2020-01-01'", "'2024-01-01'", "'20000-01-01'", "'infinity'"}, 4},
			{"date", []string{"'infinity'"}, 1},
			{"timestamp", []string{"'2020-01-01'", "'2020-01-01 00:00:09.5'", "'infinity'", "NULL"}, 4},
			{"timestamptz", []string{"'2020-10-25 00:30+00'", "'2020-10-25 01:30+00'", "'-infinity'"}, 4},
		}, commonKeys...))
	})
}

// wideRows fills a table t with eight rows to a page.
func wideRows(t *testing.T, db *sql.DB, n int) (ids []int) {
	for id := range n {
		ids = append(ids, id)
	}
	testkit.Must(db.Exec("INSERT INTO t SELECT id, id, repeat('x', 900) FROM generate_series(0, $1::int - 1) AS id", n))
	return ids
}

func TestPostgresPartsShowOneMoment(t *testing.T) {
	pgtest.Each(t, func(t *testing.T, s *pgtest.Server) {
		db := s.Open(t)
		exec(t, db, "CREATE TABLE t (id int, k int, pad text)", "CREATE VIEW v AS TABLE t")
		want := wideRows(t, db, 80)
		for _, source := range []partition.Source{{Table: "t"}, {Table: "t", Where: "id < 0 OR k IS NOT NULL"}, {Table: "v", On: "k"}, byKey("SELECT * FROM t UNION TABLE v")} {
			plan := split(t, db, source, 4)
			if (source.On == "") != strings.Contains(plan.Parts[0].Query, "ctid") {
				t.Errorf("%+v is split as %s", source, plan.Parts[0].Query)
			}
			// An update moves a row to another page too.
			observe(t, db, plan, false, func() { exec(t, db, "UPDATE t SET k = 80 - k") }).expect(t, want, 4, "")
		}
	})
}

func TestPageRangesCoverPartitionsChildrenAndGrowth(t *testing.T) {
	db := pgtest.Newest(t).Open(t)
	for _, create := range []string{
		"CREATE TABLE t (id int, k int, pad text) PARTITION BY RANGE (k); CREATE TABLE a PARTITION OF t FOR VALUES FROM (0) TO (20); CREATE TABLE b PARTITION OF t DEFAULT",
		"CREATE TABLE t (id int, k int, pad text); CREATE TABLE child () INHERITS (t)",
		"CREATE TABLE t (id int, k text PRIMARY KEY, pad text)",
	} {
		exec(t, db, create)
		wideRows(t, db, 80)
		plan := split(t, db, partition.Source{Table: "t"}, 4)
		exec(t, db, "TRUNCATE t")
		want := wideRows(t, db, 200)
		if strings.Contains(create, "child") {
			exec(t, db, "WITH moved AS (DELETE FROM t WHERE id % 2 = 0 RETURNING *) INSERT INTO child TABLE moved")
		}
		observe(t, db, plan, false, func() {}).expect(t, want, 4, "")
		exec(t, db, "DROP TABLE t CASCADE")
	}
}

func TestPostgresQueriesThatChangeBetweenPartsAreRefused(t *testing.T) {
	db := pgtest.Newest(t).Open(t)
	exec(t, db, "CREATE TABLE t (k int, at timestamptz, note text)")
	for query, refused := range map[string]bool{
		"SELECT DISTINCT ON (note) * FROM t":                       true,
		"SELECT * FROM t WHERE at < 'now'":                         true,
		"SELECT * FROM t WHERE random() < 0.5":                     true,
		"SELECT * FROM t FETCH FIRST ROW ONLY":                     true,
		`SELECT * FROM t WHERE note = '\' LIMIT 1 -- '`:            true,
		`SELECT * FROM t WHERE note = E'\' LIMIT 1 -- '`:           false,
		"SELECT * FROM t WHERE note = $a$ $$ LIMIT 1 $a$":          false,
		`SELECT DISTINCT k, 1 AS "limit" /* /* */ LIMIT */ FROM t`: false,
	} {
		if _, err := partition.Split(t.Context(), db, byKey(query), 4); (err != nil) != refused {
			t.Errorf("%s: %v", query, err)
		}
	}
}
