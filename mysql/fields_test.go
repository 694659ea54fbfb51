package mysql_test

import (
	"database/sql"
	"log/slog"
	"math/big"
	"net/netip"
	"reflect"
	"strings"
	"testing"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
)

func joins[T any](t *testing.T, db *sql.DB, query string, want []T, options ...any) {
	t.Helper()
	for _, args := range [][]any{options, append(options, 1)} {
		if len(args) > len(options) {
			query += " LIMIT 9 OFFSET ?"
			want = want[1:]
		}
		if got, err := millrace.All[T](t.Context(), db, query, args...); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", query, got, err)
		}
	}
}

func TestJoinsGoByTableAliases(t *testing.T) {
	type (
		Thing struct {
			ID   int
			Name string
		}
		order struct {
			Thing
			Customer *Thing `db:"c"`
		}
		both struct {
			Order    Thing  `db:"o"`
			Customer *Thing `db:"c"`
		}
		deep struct {
			Order order `db:"o"`
		}
		twice struct {
			A, B order
			X    order `db:"x"`
			Y    order `db:"y"`
		}
	)
	eachDB(t, "", func(t *testing.T, s *mysqltest.Server, db *sql.DB) {
		exec(t, db, "CREATE TABLE orders (id INT PRIMARY KEY, name TEXT)")
		exec(t, db, "CREATE TABLE customers (id INT PRIMARY KEY, name TEXT)")
		exec(t, db, "CREATE TABLE people (number INT, title TEXT)")
		exec(t, db, "CREATE VIEW clients AS SELECT number AS id, title AS name FROM people")
		exec(t, db, "INSERT INTO orders VALUES (1, 'tea'), (2, 'jam')")
		exec(t, db, "INSERT INTO customers VALUES (12, 'Ann')")
		exec(t, db, "INSERT INTO people VALUES (12, 'Ann')")
		const on = " c ON c.id = o.id + 10 ORDER BY o.name DESC"
		const from = " FROM orders o LEFT JOIN customers" + on
		want := []order{{Thing{1, "tea"}, nil}, {Thing{2, "jam"}, &Thing{12, "Ann"}}}
		for _, query := range []string{
			"SELECT o.*, c.*" + from, "SELECT c.*, o.*" + from, "SELECT DISTINCT c.ID, o.*, c.name" + from,
			`SELECT o.*, c.id, CONCAT(c.name) AS "c.name"` + from,
			`SELECT o.*, c.id AS "c.id", c.name AS "c.name"` + from,
			"SELECT * FROM orders o LEFT JOIN clients" + on,
			"SELECT * FROM orders o LEFT JOIN (SELECT number AS id, title AS name FROM people)" + on,
			"SELECT * FROM orders o LEFT JOIN (SELECT MAX(number) AS id, MAX(title) AS name FROM people)" + on,
			"WITH p AS (SELECT number AS id, title AS name FROM people) SELECT * FROM orders o LEFT JOIN p" + on,
		} {
			// MySQL 5.7 has no WITH, and drops the alias of a view or a subquery that it merges, so the read is refused.
			if s.IsOld() && (strings.Contains(query, "clients") || strings.Contains(query, "SELECT number")) {
				continue
			}
			joins(t, db, query, want)
		}
		joins(t, db, "SELECT *"+from, []*both{{want[0].Thing, nil}, {want[1].Thing, want[1].Customer}})
		joins(t, db, "SELECT *"+from, []deep{{want[0]}, {want[1]}})
		joins(t, db, "SELECT o.id, c.name"+from, []order{{Thing: Thing{ID: 1}}, {Thing{ID: 2}, &Thing{Name: "Ann"}}}, millrace.IgnoreMissingColumns)

		// A renamed column goes by its name. Another of c's never reaches the outer struct, unless all of c's are named.
		type summary struct {
			Name     *string
			Customer *struct{ ID int } `db:"c"`
		}
		summaries := []summary{{}, {new("Ann"), &struct{ ID int }{12}}}
		joins(t, db, "SELECT c.number AS `c.id`, c.title AS name FROM orders o LEFT JOIN people c ON c.number = o.id + 10 ORDER BY o.id", summaries)
		joins(t, db, "SELECT c.id AS `c.id`, c.name"+from, summaries)
		testkit.WantText(t, testkit.ErrorOf(millrace.All[summary](t.Context(), db, "SELECT c.*"+from)), `column "c.name" matches no field`)
		testkit.WantText(t, testkit.ErrorOf(millrace.All[twice](t.Context(), db, "SELECT c.*"+from)), `table "c" matches both "x.c" and "y.c"`)
		testkit.WantText(t, testkit.ErrorOf(millrace.All[order](t.Context(), db, "SELECT * FROM orders, customers")), "a table with the alias c")
	})
}

func TestTextMarshalersAgreeWithArguments(t *testing.T) {
	huge, _ := new(big.Int).SetString("123456789012345678901234567890", 10)
	checkAgreements(t,
		agrees("DECIMAL(30)", huge), agrees("VARCHAR(40)", *huge), agrees("BIGINT", (*big.Int)(nil)),
		agrees("VARCHAR(40)", netip.MustParseAddr("::1")), agrees("VARCHAR(40)", netip.Addr{}),
		agrees("VARBINARY(40)", sql.Null[netip.AddrPort]{V: netip.MustParseAddrPort("10.0.0.1:80"), Valid: true}),
		agrees("INT", slog.LevelWarn), agrees("VARCHAR(9)", slog.LevelWarn),
	)
}

func TestJSONAndTextOptions(t *testing.T) {
	type row struct {
		Tags  []string       `db:"tags,json"`
		Attrs map[string]any `db:"attrs,json"`
		Level slog.Level     `db:"level,text"`
	}
	eachDB(t, "", func(t *testing.T, _ *mysqltest.Server, db *sql.DB) {
		exec(t, db, "CREATE TABLE t (tags JSON, attrs TEXT, level ENUM('INFO', 'WARN'))")
		rows := []row{{}, {[]string{"é\t\"\\"}, map[string]any{"k": 1.5}, slog.LevelWarn}}
		testkit.Check(t, testkit.ErrorOf(millrace.Insert(t.Context(), db, "t", millrace.Slice(rows))))
		joins(t, db, "SELECT * FROM t ORDER BY level", rows)
		joins(t, db, "SELECT level FROM t ORDER BY level", []slog.Level{slog.LevelInfo, slog.LevelWarn})
	})
}
