package dialect_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/dialect"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/mssql"
	"github.com/millrace/millrace/mysql"
)

// must fails a test, by a panic, on an error in what it only builds on.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func exec(t *testing.T, db *sql.DB, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		if _, err := db.Exec(statement); err != nil {
			t.Fatalf("%s: %v", statement, err)
		}
	}
}

func table(t *testing.T, db *sql.DB, name string) dialect.Table {
	return must(dialect.ParseTable(must(dialect.Of(t.Context(), db)), name))
}

// unreachable is a pool's connector that has a driver and no server.
type unreachable struct{ driver driver.Driver }

func (u unreachable) Driver() driver.Driver { return u.driver }
func (unreachable) Connect(context.Context) (driver.Conn, error) {
	return nil, errors.New("there is no server")
}

func TestOurDriversNameTheirDialectsAndOthersAreProbed(t *testing.T) {
	for name, d := range map[string]driver.Driver{"MySQL": &mysql.MySQLDriver{}, "SQL Server": &mssql.Driver{}} {
		db := sql.OpenDB(unreachable{d})
		if got := must(dialect.Of(t.Context(), db)).Name(); got != name {
			t.Errorf("the driver of %s has the dialect of %s", name, got)
		}
		if _, err := dialect.Of(t.Context(), struct{ millrace.Querier }{db}); err == nil {
			t.Error("a server that is not there has a dialect")
		}
		db.Close()
	}
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		if got := must(dialect.Of(t.Context(), struct{ millrace.Querier }{s.Open(t, "sql_select_limit=0")})).Name(); got != "MySQL" {
			t.Error(got)
		}
	})
}

func TestCatalogueAndNewTablesAreTheSameInEverySQLMode(t *testing.T) {
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		ctx, dsn := t.Context(), s.DSN(t)
		plain := mysqltest.Open(t, dsn)
		const name = "`it's \"\\`"
		exec(t, plain, "CREATE TABLE m (n INT) ENGINE=MyISAM", "CREATE TABLE "+name+` (day DATE, id INT, at TIMESTAMP NULL DEFAULT CURRENT_TIMESTAMP,
			twice DOUBLE AS (2 * id) VIRTUAL, kept CHAR(3) AS (id) STORED INVISIBLE, secret INT INVISIBLE, PRIMARY KEY (id, day))`)
		want := []dialect.Column{
			{Name: "day"}, {Name: "id"}, {Name: "at"}, {Name: "twice", IsGenerated: true},
			{Name: "kept", IsGenerated: true, IsHidden: true}, {Name: "secret", IsHidden: true},
		}
		for _, mode := range s.OddModes() {
			t.Run(mode, func(t *testing.T) {
				db := mysqltest.Open(t, mysqltest.WithParams(dsn, "sql_mode='"+mode+"'", "sql_select_limit=1"))
				source, created := table(t, db, name), table(t, db, "created")
				columns, key := must(source.Columns(ctx, db)), must(source.PrimaryKey(ctx, db))
				if !reflect.DeepEqual(columns, want) || !slices.Equal(key, []string{"id", "day"}) {
					t.Errorf("the columns are %+v, and the key is %q", columns, key)
				}
				if must(source.LacksTransactions(ctx, db)) || !must(table(t, db, "m").LacksTransactions(ctx, db)) {
					t.Error("an engine is mistaken")
				}
				exec(t, db, must(created.Create(dialect.Shape{Fields: must(source.Fields(ctx, db, columns)), Origin: must(dialect.Of(ctx, db)), Key: key})))
				defer exec(t, db, created.Drop())
				types := must(millrace.All[string](ctx, plain,
					"SELECT DATA_TYPE FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = 'created' ORDER BY ORDINAL_POSITION"))
				if !slices.Equal(types, []string{"date", "int", "datetime", "double", "char", "int"}) {
					t.Errorf("the new table has %q", types)
				}
			})
		}
	})
}

func TestPeriodOfAVersionedTableIsGenerated(t *testing.T) {
	db := mysqltest.MariaDB(t).Open(t)
	exec(t, db, "CREATE TABLE t (s TIMESTAMP(6) AS ROW START, e TIMESTAMP(6) AS ROW END, n INT, PERIOD FOR SYSTEM_TIME (s, e)) WITH SYSTEM VERSIONING")
	want := []dialect.Column{{Name: "s", IsGenerated: true}, {Name: "e", IsGenerated: true}, {Name: "n"}}
	if got := must(table(t, db, "t").Columns(t.Context(), db)); !reflect.DeepEqual(got, want) {
		t.Errorf("%+v", got)
	}
}

func TestCutValuesAreToldFromOtherWarnings(t *testing.T) {
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		ctx, db := t.Context(), s.Open(t, "group_concat_max_len=4", "max_error_count=2", "sql_select_limit=1")
		exec(t, db, "CREATE TABLE t (n INT, s VARCHAR(5))", "INSERT INTO t VALUES (1, 'abc'), (2, 'abc'), (3, 'abc')")
		d := must(dialect.Of(ctx, db))
		for query, want := range map[string]struct {
			remarks int
			err     error
		}{
			"SELECT GROUP_CONCAT(n) FROM t WHERE n < 3":       {},
			"SELECT MAX(s + 0) FROM t WHERE n = 1":            {1, nil},
			"SELECT MAX(s + 0) FROM t":                        {2, nil},
			"SELECT GROUP_CONCAT(s) FROM t":                   {0, dialect.ErrCut},
			"SELECT REPEAT(s, 400000000) FROM t":              {0, dialect.ErrCut},
			"SELECT CAST(n * 100 AS DECIMAL(2)) FROM t":       {0, dialect.ErrCut},
			"SELECT GROUP_CONCAT(s) FROM t WHERE s + n + s>0": {2, dialect.ErrCut}, // the cut is past the warnings that are kept
		} {
			conn := must(db.Conn(ctx))
			must(millrace.All[sql.NullString](ctx, conn, query))
			remarks, err := d.Warnings(ctx, conn, query)
			if len(remarks) != want.remarks || !errors.Is(err, want.err) || dialect.IsMistake(err) != (err != nil) {
				t.Errorf("%s: %q, %v", query, remarks, err)
			}
			(&dialect.Session{Conn: conn}).Discard()
		}
	})
}

func TestOffsetOfASession(t *testing.T) {
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		for zone, want := range map[string]int{"%2B00:00": 0, "%2B09:00": 9 * 3600, "-00:30": -1800, "-08:45": -8*3600 - 45*60} {
			db := s.Open(t, "time_zone='"+zone+"'")
			if seconds, fixed, err := must(dialect.Of(t.Context(), db)).Offset(t.Context(), db); seconds != want || !fixed || err != nil {
				t.Errorf("%s: %d, %v, %v", zone, seconds, fixed, err)
			}
		}
	})
}
