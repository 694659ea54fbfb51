package postgres_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/examples/workload"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/driverkit"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/pgtest"
)

func TestOnlyRowsOfTheSameTypesAreRelayed(t *testing.T) {
	t.Parallel()
	db := pgtest.Newest(t).Open(t)
	pgtest.Run(t, db, "CREATE TABLE a (id int, n numeric(9,2), s varchar(9)); INSERT INTO a SELECT i, i / 4.0, i FROM generate_series(1, 20000) i")
	for columns, want := range map[string]bool{
		"id int, n numeric(9,2), s varchar(9)":        true,
		"s varchar(9), x int, n numeric(9,2), id int": true,
		"id bigint, n numeric(9,2), s varchar(9)":     false,
		"id int, n numeric(10,2), s varchar(9)":       false,
		"id int, n numeric(9,2), s varchar(8)":        false,
		"id serial, n numeric(9,2), s varchar(9)":     false,
	} {
		pgtest.Run(t, db, "DROP TABLE IF EXISTS b; CREATE TABLE b ("+columns+")")
		ctx, packed := driverkit.WithRelay(t.Context(), new(driverkit.Relay)), false
		rows, err := millrace.InsertFrames(ctx, db, "b", func(yield func(*frame.Frame, error) bool) {
			for f, err := range millrace.Frames(ctx, db, "SELECT * FROM a") {
				if packed = err == nil && driverkit.IsPacked(f); !yield(f, err) {
					return
				}
			}
		})
		testkit.Check(t, err)
		testkit.Equal(t, packed, want, columns)
		testkit.Equal(t, rows, 20000, columns)
		testkit.Equal(t, pgtest.Text(t, db, "SELECT count(*) FROM (TABLE a EXCEPT SELECT id, n, s FROM b) lost"), "(0)", columns)
	}
}

func TestLargeFramesGoAsSmallOnesDo(t *testing.T) {
	t.Parallel()
	db := pgtest.Newest(t).Open(t)
	const rows = 3000
	for _, comment := range []string{"text", "bytea"} {
		create := strings.NewReplacer(" CHARACTER SET utf8mb4", "", "VARCHAR(44)", comment).Replace(workload.CreateLineitem)
		var digests []string
		for _, sizes := range [][]int{{1}, {1000}, {3, 500}} {
			pgtest.Run(t, db, "DROP TABLE IF EXISTS lineitem", create)
			all := frame.New(workload.LineitemFields()...)
			for f := range workload.Lineitem(rows) {
				all.AppendRange(f, 0, f.Len())
			}
			_, err := millrace.InsertFrames(t.Context(), db, "lineitem", func(yield func(*frame.Frame, error) bool) {
				f := frame.New(all.Fields()...)
				for at, turn := 0, 0; at < rows; at, turn = at+f.Len(), turn+1 {
					f.Truncate(0)
					if f.AppendRange(all, at, min(at+sizes[turn%len(sizes)], rows)); !yield(f, nil) {
						return
					}
				}
			})
			testkit.Check(t, err)
			digests = append(digests, pgtest.Text(t, db, "SELECT md5(string_agg(l::text, '' ORDER BY ctid)) FROM lineitem l"))
		}
		testkit.Equal(t, len(slices.Compact(digests)), 1, comment)
	}
}
