package partition_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	_ "github.com/millrace/millrace/mssql"
	"github.com/millrace/millrace/partition"
)

func exec(t *testing.T, db *sql.DB, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		if _, err := db.Exec(statement); err != nil {
			t.Fatalf("%s: %v", statement, err)
		}
	}
}

func split(t *testing.T, db *sql.DB, source partition.Source, n int, args ...any) *partition.Plan {
	t.Helper()
	plan, err := partition.Split(t.Context(), db, source, n, args...)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

// readIDs returns the column id of all parts, sorted.
func readIDs(t *testing.T, db *sql.DB, plan *partition.Plan, options partition.Options, args ...any) []int {
	t.Helper()
	var mu sync.Mutex
	var ids []int
	err := plan.Read(t.Context(), db, options, func(ctx context.Context, conn *sql.Conn, part partition.Part) error {
		rows, err := millrace.All[struct{ ID int }](ctx, conn, part.Query, append(slices.Clip(args), millrace.IgnoreExtraColumns)...)
		mu.Lock()
		defer mu.Unlock()
		for _, row := range rows {
			ids = append(ids, row.ID)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	slices.Sort(ids)
	return ids
}

type keyCase struct {
	columnType string
	keys       []string
	parts      int // when four are asked for
}

func checkKeys(t *testing.T, db *sql.DB, table string, cases []keyCase) {
	for _, c := range cases {
		t.Run(c.columnType, func(t *testing.T) {
			exec(t, db, fmt.Sprintf("CREATE TABLE %s (id INT, k %s)", table, c.columnType))
			defer exec(t, db, "DROP TABLE "+table)
			var want []int
			for id, key := range c.keys {
				exec(t, db, fmt.Sprintf("INSERT INTO %s VALUES (%d, %s)", table, id, key))
				want = append(want, id)
			}
			plan := split(t, db, partition.Source{Table: table, On: "k"}, 4)
			if got := readIDs(t, db, plan, partition.Options{}); !slices.Equal(got, want) || len(plan.Parts) != c.parts {
				t.Errorf("read rows %v in %v; want %v in %d parts", got, plan.Parts, want, c.parts)
			}
		})
	}
}

var commonKeys = []keyCase{
	{"INT", []string{"1", "5", "9", "NULL"}, 4},
	{"BIGINT", []string{"1", "2", "1000000000000000000"}, 4},
	{"BIGINT", []string{"-9223372036854775808", "-1", "0", "9223372036854775807"}, 4},
	{"SMALLINT", []string{"7", "7", "8"}, 2},
	{"INT", []string{"NULL", "NULL"}, 1},
	{"INT", nil, 1},
	{"DECIMAL(30,0)", []string{"-100000000000000000000000000000", "0", "999999999999999999999999999999"}, 4},
	{"DATE", []string{"'1000-01-01'", "'1969-12-31'", "NULL", "'9999-12-31'"}, 4},
}

func TestEveryRowIsReadOnceOnMySQL(t *testing.T) {
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		t.Parallel()
		checkKeys(t, s.Open(t, "sql_mode=''", "time_zone='%2B00:00'"), "t", append(slices.Clip(commonKeys),
			keyCase{"BIGINT UNSIGNED", []string{"0", "18446744073709551614", "18446744073709551615"}, 4},
			keyCase{"DATE NOT NULL", []string{"'0000-00-00'", "'0001-01-01'", "'2024-00-00'", "'2024-06-00'", "'2025-01-01'"}, 4},
			keyCase{"DATETIME(6)", []string{"'2024-01-01 00:00:00.5'", "'2024-01-01 00:00:01.999999'", "'2024-01-01 00:00:02'", "'2024-01-01 00:00:07'", "NULL"}, 4},
			keyCase{"TIMESTAMP NULL", []string{"0", "'1970-01-01 00:00:01'", "'2038-01-19 03:14:07'", "NULL"}, 4},
		))
	})
}

func TestEveryRowIsReadOnceOnSQLServer(t *testing.T) {
	dsn := os.Getenv("MILLRACE_MSSQL_DSN")
	if dsn == "" {
		t.Skip("MILLRACE_MSSQL_DSN names no SQL Server")
	}
	db, err := sql.Open("millrace-mssql", dsn)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	table := fmt.Sprint("partition_", os.Getpid())
	checkKeys(t, db, table, append(slices.Clip(commonKeys),
		keyCase{"DATETIME", []string{"'1753-01-01'", "'2024-01-13T23:59:59.997'", "NULL"}, 4},
		keyCase{"DATETIME2", []string{"'0001-01-01'", "'9999-12-31 23:59:59.999'"}, 4},
		keyCase{"DATETIMEOFFSET", []string{"'2024-01-01 00:30:00 +14:00'", "'2024-01-01 00:30:00 -12:00'", "'2024-01-01 00:00:00 +00:00'"}, 4},
	))

	exec(t, db, "CREATE TABLE "+table+" (v INT, id INT PRIMARY KEY)", "INSERT INTO "+table+" VALUES (1, 1), (2, 2), (3, 30)")
	defer exec(t, db, "DROP TABLE "+table)
	if plan := split(t, db, partition.Source{Table: "dbo." + table}, 2); plan.On != "id" || len(plan.Warnings) > 0 {
		t.Errorf("the plan is %+v; want one on the primary key", plan)
	}
	plan := split(t, db, partition.Source{Query: "SELECT id FROM " + table + " WHERE v > @p1", On: "id"}, 2, 1)
	if got := readIDs(t, db, plan, partition.Options{}, 1); !slices.Equal(got, []int{2, 30}) {
		t.Errorf("read %v", got)
	}

	moveAll := func() {
		// Without row versions the writer must wait, and gives up.
		_, _ = db.Exec("SET LOCK_TIMEOUT 500; UPDATE " + table + " SET id = id + 100")
	}
	plan = split(t, db, partition.Source{Table: table}, 4)
	observe(t, db, plan, true, func() {}).expect(t, []int{1, 2, 30}, 4, "not read at one moment")
	observe(t, db, plan, false, moveAll).expect(t, []int{1, 2, 30}, 1, "one connection")
}

// No DSN names a zone here, so the driver may refuse to read a TIMESTAMP as a time.
func TestTimestampOnAServerOutsideUTC(t *testing.T) {
	t.Setenv("TZ", "CET-1CEST")
	dsn := mysqltest.StartMariaDB(t, "--default-time-zone=+09:00").DSN(t)
	db := mysqltest.Open(t, dsn)
	exec(t, db, "CREATE TABLE t (id INT, at TIMESTAMP NOT NULL PRIMARY KEY)",
		"INSERT INTO t VALUES (1, '2024-10-27 09:00:00'), (2, '2024-10-27 09:30:00'), (3, '2024-10-27 10:00:00'), (4, '2024-10-27 10:30:00')")
	source := partition.Source{Table: "t", Columns: []string{"id"}}
	plan := split(t, db, source, 4)
	for _, part := range plan.Parts {
		if id, err := millrace.One[int](t.Context(), db, part.Query); id != part.Index+1 || len(plan.Parts) != 4 {
			t.Errorf("%s: %d, %v", part.Query, id, err)
		}
	}
	exec(t, db, "SET GLOBAL time_zone = 'SYSTEM'")
	if _, err := partition.Split(t.Context(), mysqltest.Open(t, dsn), source, 4); err == nil || !strings.Contains(err.Error(), "set time_zone") {
		t.Errorf("in a zone that repeats an hour: %v", err)
	}
}

func TestSourcesAndWarnings(t *testing.T) {
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		db := s.Open(t)
		const table = "`a``b; c`"
		exec(t, db, "CREATE TABLE "+table+" (v INT, `k``` INT, id INT, PRIMARY KEY (id, v), KEY (`k```))",
			"INSERT INTO "+table+" VALUES (1, 10, 1), (2, 20, 2), (3, 30, 3), (4, 40, 4)")
		for _, c := range []struct {
			source   partition.Source
			args     []any
			on       string
			want     []int
			warnings int
		}{
			{partition.Source{Table: "a`b; c"}, nil, "id", []int{1, 2, 3, 4}, 0},
			{partition.Source{Table: table, On: "K`"}, nil, "k`", []int{1, 2, 3, 4}, 0},
			{partition.Source{Table: table, On: "v", Columns: []string{"id"}}, nil, "v", []int{1, 2, 3, 4}, 1},
			{partition.Source{Table: table, Where: "v = ? OR v = ? -- ends"}, []any{1, 4}, "id", []int{1, 4}, 0},
			{partition.Source{Query: "SELECT id, 'it\\'s a LIMIT' AS top FROM " + table + " WHERE id > ?;", On: "id"}, []any{1}, "id", []int{2, 3, 4}, 0},
			{partition.Source{Query: "SELECT id, v + 1 AS w FROM " + table + " # all", On: "w"}, nil, "w", []int{1, 2, 3, 4}, 1},
			{partition.Source{Query: "SELECT COUNT(*) AS id FROM " + table + " GROUP BY v > 1", On: "id"}, nil, "id", []int{1, 3}, -1},
		} {
			plan := split(t, db, c.source, 3, c.args...)
			stored, err := json.Marshal(plan)
			var restored partition.Plan
			if err != nil || json.Unmarshal(stored, &restored) != nil || !reflect.DeepEqual(*plan, restored) {
				t.Errorf("%+v did not survive JSON: %v", plan, err)
			}
			got := readIDs(t, db, &restored, partition.Options{}, c.args...)
			if !slices.Equal(got, c.want) || plan.On != c.on || c.warnings >= 0 && len(plan.Warnings) != c.warnings {
				t.Errorf("%+v: read %v by %+v", c.source, got, plan)
			}
		}
	})
}

func TestRefusals(t *testing.T) {
	db := mysqltest.MariaDB(t).Open(t)
	exec(t, db, "CREATE TABLE t (x INT, name TEXT, y YEAR)")
	query := func(text string) partition.Source { return partition.Source{Query: text, On: "x"} }
	for _, c := range []struct {
		source partition.Source
		want   string
	}{
		{query("SELECT * FROM t ORDER BY x LIMIT 100"), "LIMIT could choose other rows"},
		{query("SELECT * FROM (SELECT * FROM t limit 1) u"), "LIMIT"},
		{query("SELECT * FROM t WHERE x > 1. LIMIT 1"), "LIMIT"},
		{query("SELECT * FROM (SELECT * FROM t ORDER BY y OFFSET 1 ROWS) u"), "OFFSET"},
		{query("SELECT * FROM t ORDER BY x"), "ORDER BY would not hold"},
		{query("SELECT * FROM t WHERE rand () < 0.5"), "RAND"},
		{query("SELECT * FROM t WHERE x < UNIX_TIMESTAMP()"), "write the time itself"},
		{query("SELECT ROW_NUMBER() OVER () AS x FROM t"), "OVER"},
		{query("SELECT @n := @n + 1 AS x FROM t"), ":="},
		{query("SELECT * FROM t /*! LIMIT 1 */"), "could hide"},
		{query("SELECT * FROM t; DROP TABLE t"), "could hide"},
		{query("CALL p()"), "starts with SELECT"},
		{partition.Source{Table: "t", On: "x", Where: "1) OR (1"}, "bracket"},
		{partition.Source{Table: "t"}, "no primary key"},
		{partition.Source{Table: "missing"}, "doesn't exist"},
		{partition.Source{Table: "t", On: "name"}, `"name" is of type TEXT`},
		{partition.Source{Table: "t", On: "y"}, `"y": there is no column to split on: a YEAR`},
		{partition.Source{Table: "t", On: "z"}, `column "z"`},
		{partition.Source{Query: "SELECT 1"}, "name the column"},
		{partition.Source{}, "either a table or a query"},
	} {
		if _, err := partition.Split(t.Context(), db, c.source, 4); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: %v; want %q", c.source, err, c.want)
		}
	}
	for want, source := range map[error]partition.Source{partition.ErrNoKey: {Table: "t"}, partition.ErrUnrepeatable: query("SELECT * FROM t LIMIT 1")} {
		if _, err := partition.Split(t.Context(), db, source, 4); !errors.Is(err, want) {
			t.Errorf("%+v: %v", source, err)
		}
	}
	if _, err := partition.Split(t.Context(), db, query("SELECT * FROM t"), partition.MaxParts+1); err == nil {
		t.Error("too many parts were made")
	}
}
