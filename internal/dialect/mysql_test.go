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
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/mssql"
	"github.com/millrace/millrace/mysql"
)

// roles leaves of each column its name, and what the server does with it.
func roles(columns []dialect.Column) []dialect.Column {
	for i, c := range columns {
		columns[i] = dialect.Column{Name: c.Name, IsGenerated: c.IsGenerated, IsHidden: c.IsHidden}
	}
	return columns
}

// create makes a table and keeps it.
func create(t *testing.T, db *sql.DB, table dialect.Table, shape dialect.Shape) {
	t.Helper()
	session := testkit.Must(dialect.Borrow(t.Context(), testkit.Must(dialect.Of(t.Context(), db)), db))
	defer session.Return(t.Context())
	conn := session.Conn
	creation := testkit.Must(testkit.Must(table.Design(t.Context(), conn, shape)).Create(t.Context(), conn, func(warning string) { t.Error(warning) }))
	defer creation.Release()
	if err := creation.Keep(t.Context()); err != nil {
		t.Fatal(err)
	}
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
	return testkit.Must(dialect.ParseTable(testkit.Must(dialect.Of(t.Context(), db)), name))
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
		if got := testkit.Must(dialect.Of(t.Context(), db)).Name(); got != name {
			t.Errorf("the driver of %s has the dialect of %s", name, got)
		}
		if _, err := dialect.Of(t.Context(), struct{ millrace.Querier }{db}); err == nil {
			t.Error("a server that is not there has a dialect")
		}
		db.Close()
	}
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		if got := testkit.Must(dialect.Of(t.Context(), struct{ millrace.Querier }{s.Open(t, "sql_select_limit=0")})).Name(); got != "MySQL" {
			t.Error(got)
		}
	})
}

func TestCatalogueAndNewTablesAreTheSameInEverySQLMode(t *testing.T) {
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		if s.IsOld() {
			t.Skip("this server has no invisible columns")
		}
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
				columns, key := testkit.Must(source.Columns(ctx, db)), testkit.Must(source.PrimaryKey(ctx, db))
				if !reflect.DeepEqual(roles(slices.Clone(columns)), want) || len(key) != 2 || key[0].Name != "id" || key[1].Name != "day" {
					t.Errorf("the columns are %+v, and the key is %v", columns, key)
				}
				if testkit.Must(source.LacksTransactions(ctx, db)) || !testkit.Must(table(t, db, "m").LacksTransactions(ctx, db)) {
					t.Error("an engine is mistaken")
				}
				create(t, db, created, dialect.Shape{Fields: testkit.Must(source.Fields(ctx, db, columns)), Origin: testkit.Must(dialect.Of(ctx, db)), Columns: columns, Key: key})
				defer exec(t, db, "DROP TABLE created")
				types := testkit.Must(millrace.All[string](ctx, plain,
					"SELECT DATA_TYPE FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = 'created' ORDER BY ORDINAL_POSITION"))
				if !slices.Equal(types, []string{"date", "int", "timestamp", "double", "char", "int"}) {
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
	if got := roles(testkit.Must(table(t, db, "t").Columns(t.Context(), db))); !reflect.DeepEqual(got, want) {
		t.Errorf("%+v", got)
	}
}

func TestCutValuesAreToldFromOtherWarnings(t *testing.T) {
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		ctx, db := t.Context(), s.Open(t, "group_concat_max_len=4", "max_error_count=2", "sql_select_limit=1")
		exec(t, db, "CREATE TABLE t (n INT, s VARCHAR(5))", "INSERT INTO t VALUES (1, 'abc'), (2, 'abc'), (3, 'abc')")
		d := testkit.Must(dialect.Of(ctx, db))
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
			conn := testkit.Must(db.Conn(ctx))
			testkit.Must(millrace.All[sql.NullString](ctx, conn, query))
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
			if seconds, fixed, err := testkit.Must(dialect.Of(t.Context(), db)).Offset(t.Context(), db); seconds != want || !fixed || err != nil {
				t.Errorf("%s: %d, %v, %v", zone, seconds, fixed, err)
			}
		}
	})
}
