package mysql_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
)

// eachBulkWay runs test with LOAD DATA LOCAL, and again through a connection on which
// the server seems to forbid that.
func eachBulkWay(t *testing.T, params string, test func(*testing.T, *mysqltest.Server, *sql.DB)) {
	for _, way := range []string{"load", "insert"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
				t.Parallel()
				dsn := s.DSN(t, params)
				db := single(t, dsn)
				if way == "insert" {
					db = openTapped(t, dsn, &tap{noLocalFiles: true})
				}
				test(t, s, db)
				if loads := counter(t, db, "Com_load"); way == "insert" && loads > 0 {
					t.Errorf("%d LOAD DATA statements were sent", loads)
				}
			})
		})
	}
}

type pair struct {
	ID   int
	Name string
}

func pairs(count int, edit func(*pair)) iter.Seq2[pair, error] {
	return func(yield func(pair, error) bool) {
		for id := 1; id <= count; id++ {
			p := pair{id, "abc"}
			if edit(&p); !yield(p, nil) {
				return
			}
		}
	}
}

func wantRow(t *testing.T, err error, row int64, column, cause string) {
	t.Helper()
	if e, ok := errors.AsType[*millrace.RowError](err); !ok || e.Row != row || e.Column != column || !strings.Contains(e.Error(), cause) {
		t.Errorf("got %v; want row %d, column %q: %s", err, row, column, cause)
	}
}

func TestBulkWriteKeepsEveryType(t *testing.T) {
	for _, mode := range []string{"", ",NO_BACKSLASH_ESCAPES,ANSI"} {
		params := "time_zone=%27%2B00:00%27&sql_mode='ALLOW_INVALID_DATES" + mode + "'"
		eachBulkWay(t, params, func(t *testing.T, s *mysqltest.Server, db *sql.DB) {
			source := s.Open(t, anyDate)
			cases, count := typesTable(t, s, source)
			exec(t, db, "CREATE TABLE t LIKE "+get[string](t, source, "SELECT DATABASE()")+".t")
			before := get[string](t, db, "SELECT @@sql_mode")
			n, err := millrace.InsertFrames(t.Context(), db, "t", millrace.Frames(t.Context(), source, "SELECT * FROM t"))
			testkit.Check(t, err)
			testkit.Equal(t, int(n), count, "rows")
			checkScanned(t, db, cases, count, "SELECT * FROM t WHERE ? ORDER BY id", true)
			expect(t, db, before, "SELECT @@sql_mode")
		})
	}
}

func TestBulkWriteOfStructs(t *testing.T) {
	type row struct {
		ID    int
		Float float32
		Price float64
		At    time.Time
		Flag  bool
	}
	eachBulkWay(t, "loc=Asia%2FTokyo", func(t *testing.T, s *mysqltest.Server, db *sql.DB) {
		const table = "`a``;b.c`"
		exec(t, db, "CREATE TABLE "+table+" (`fl_oat` FLOAT, other INT DEFAULT 7, price DECIMAL(9,2), at DATETIME, flag BIT(1), id INT AUTO_INCREMENT UNIQUE)")
		at := time.Date(2024, 12, 31, 14, 59, 59, 600e6, time.UTC)
		rows := []row{{0, math.MaxFloat32, 1.15, at, true}, {5, 7.038531e-26, -0.005, at, false}}
		testkit.Equal(t, testkit.Must(millrace.Insert(t.Context(), db, table, millrace.Slice(rows))), 2, "rows")
		expect(t, db, "1,7,1.15,2024-12-31 23:59:59,1;5,7,-0.01,2024-12-31 23:59:59,0", "SELECT id, other, price, at, flag + 0 FROM "+table+" ORDER BY id")
		for _, r := range rows {
			testkit.Equal(t, get[float32](t, db, "SELECT fl_oat FROM "+table+" WHERE flag = ?", r.Flag), r.Float, "float")
		}

		exec(t, db, "CREATE TEMPORARY TABLE tmp (id INT AUTO_INCREMENT PRIMARY KEY)")
		testkit.Check(t, testkit.ErrorOf(millrace.InsertFrames(t.Context(), db, "tmp", millrace.Frames(t.Context(), s.Open(t), "SELECT 0 id"))))
		expect(t, db, "0", "SELECT id FROM tmp")
		testkit.Equal(t, testkit.Must(millrace.Insert(t.Context(), db, table, millrace.Slice([]row{}))), 0, "no rows")
	})
}

func TestBulkWriteFailsOnWhatTheServerWouldCutOrSkip(t *testing.T) {
	// In this session the server would say as little as it can.
	eachBulkWay(t, "sql_mode=''&sql_notes=0&max_error_count=0", func(t *testing.T, s *mysqltest.Server, db *sql.DB) {
		exec(t, db, "CREATE TABLE t (id INT PRIMARY KEY, name VARCHAR(3) NOT NULL, CONSTRAINT small_id CHECK (id < 5000))")
		for _, c := range []struct {
			bad           pair
			column, cause string
		}{
			{pair{1, "abc"}, "", "Duplicate entry '1'"},
			{pair{777, "abcdef"}, "name", "Error 1265"},
			{pair{777, "abc  "}, "name", "Error 1265"},
			{pair{9000, "abc"}, "", "small_id"},
		} {
			if s.IsOld() && c.cause == "small_id" { // it ignores CHECK
				continue
			}
			n, err := millrace.Insert(t.Context(), db, "t", pairs(1000, func(p *pair) {
				if p.ID == 777 {
					*p = c.bad
				}
			}))
			testkit.Equal(t, n, 0, "rows")
			wantRow(t, err, 777, c.column, c.cause)
			expect(t, db, "0,0,0", "SELECT COUNT(*), @@sql_notes + 0, @@max_error_count FROM t")
		}
	})
}

// The limit also shortens SHOW COLUMNS.
func TestBulkWriteSeesEveryColumnUnderASelectLimit(t *testing.T) {
	eachDB(t, "sql_select_limit=1", func(t *testing.T, _ *mysqltest.Server, db *sql.DB) {
		exec(t, db, "CREATE TABLE t (id INT, name VARCHAR(3) NOT NULL)")
		_, err := millrace.Insert(t.Context(), db, "t", millrace.Slice([]struct{ ID int }{{1}}))
		testkit.WantText(t, err, "doesn't have a default value")
		testkit.Check(t, testkit.ErrorOf(millrace.Insert(t.Context(), db, "t", pairs(2, func(*pair) {}))))
		expect(t, db, "2,1", "SELECT COUNT(*), @@sql_select_limit FROM t")
	})
}

func TestBulkWriteRefusesValuesThatWouldChangeInSilence(t *testing.T) {
	eachBulkWay(t, "sql_mode=''", func(t *testing.T, s *mysqltest.Server, db *sql.DB) {
		source := s.Open(t)
		for _, c := range []struct{ declared, good, bad string }{
			{"INT", "1", "1.5"},
			{"MEDIUMINT", "1", "9000000"},
			{"DECIMAL(4,1)", "1", "0.25"},
			{"DECIMAL(4,1) UNSIGNED", "1", "-1"},
			{"BIT(2)", "1", "4"},
			{"YEAR", "2000", "24"},
			{"DATE", "TIMESTAMP '2024-01-01 00:00:00'", "TIMESTAMP '2024-01-01 12:00:00'"},
			{"DATETIME", "TIMESTAMP '2024-01-01 00:00:00'", "TIMESTAMP '2024-01-01 00:00:00.5'"},
			{"TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP", "TIMESTAMP '2024-01-01 00:00:00'", "NULL"},
			{"TIMESTAMP NULL", "TIMESTAMP '2024-01-01 00:00:00'", "TIMESTAMP '1900-01-01 00:00:00'"},
			{"TIME", "'01:00:00'", "'900:00:00'"},
			{"FLOAT", "1e0", "1e300"},
			{"VARCHAR(3) CHARACTER SET latin1", "'é'", "'中'"},
			{"VARCHAR(3) CHARACTER SET latin1", "X'61'", "X'ff'"},
			{"VARCHAR(3)", "X'61'", "X'ff'"},
			{"VARBINARY(2)", "'ab'", "'abc'"},
			{"ENUM('a')", "'a'", "'b'"},
			{"JSON", "'1'", "'{'"},
		} {
			exec(t, db, "CREATE TEMPORARY TABLE t (v "+c.declared+")")
			frames := millrace.Frames(t.Context(), source, "SELECT "+c.good+" v UNION ALL SELECT "+c.bad)
			_, err := millrace.InsertFrames(t.Context(), db, "t", frames)
			if e, ok := errors.AsType[*millrace.RowError](err); !ok || e.Row != 2 {
				t.Errorf("%s into %s: got %v, want an error about row 2", c.bad, c.declared, err)
			}
			expect(t, db, "0", "SELECT COUNT(*) FROM t")
			exec(t, db, "DROP TABLE t")
		}

		exec(t, db, "CREATE TABLE t (v DOUBLE, needed INT NOT NULL)")
		type value struct{ V float64 }
		wantRow(t, testkit.ErrorOf(millrace.Insert(t.Context(), db, "t", millrace.Slice([]value{{1}, {math.NaN()}}))), 2, "v", "NaN")
		testkit.WantText(t, testkit.ErrorOf(millrace.Insert(t.Context(), db, "t", millrace.Slice([]value{{1}}))), "needed")
		testkit.WantText(t, testkit.ErrorOf(millrace.Insert(t.Context(), db, "t", millrace.Slice([]pair{{}}))), "`t`", "ID")
		wantNumber(t, testkit.ErrorOf(millrace.Insert(t.Context(), db, "nonesuch", millrace.Slice([]pair{{}}))), 1146)
		expect(t, db, "0", "SELECT COUNT(*) FROM t")
	})
}

func TestBulkWriteThatLooksForItsBadRowStoresNoOther(t *testing.T) {
	t.Parallel()
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		dsn := s.DSN(t)
		used := single(t, dsn)
		exec(t, used, "CREATE TABLE t (id INT PRIMARY KEY, name TEXT)")
		for _, db := range []*sql.DB{used, single(t, dsn)} { // they begin a transaction in different ways
			wantRow(t, testkit.ErrorOf(millrace.Insert(t.Context(), db, "t", pairs(9, func(p *pair) { p.ID %= 7 }))), 8, "", "Duplicate")
			expect(t, db, "", "SELECT id FROM t")
		}
	})
}

func TestBulkWriteOfManyBatchesIsAllOrNothing(t *testing.T) {
	const count = 5000
	name := strings.Repeat("x", 2000)
	eachBulkWay(t, "", func(t *testing.T, _ *mysqltest.Server, db *sql.DB) {
		exec(t, db, "CREATE TABLE t (id INT PRIMARY KEY, name VARCHAR(2000))")
		tx := testkit.Must(db.Begin())
		exec(t, tx, "INSERT INTO t VALUES (-1, 'mine')")
		_, err := millrace.Insert(t.Context(), tx, "t", pairs(count, func(p *pair) {
			if p.Name = name; p.ID == 4321 {
				p.ID = 2
			}
		}))
		wantRow(t, err, 4321, "", "Duplicate entry '2'")
		wantNumber(t, err, 1062)
		expect(t, tx, "-1", "SELECT id FROM t")

		testkit.Equal(t, testkit.Must(millrace.Insert(t.Context(), tx, "t", pairs(count, func(p *pair) { p.Name = name }))), count, "rows")
		expect(t, tx, fmt.Sprintf("%d,%d", count+1, count*len(name)+4), "SELECT COUNT(*), SUM(LENGTH(name)) FROM t")
		testkit.Check(t, tx.Rollback())
		expect(t, db, "", "SELECT id FROM t")
	})
}

func TestBulkWriteIsUndoneWhenItsSourceFails(t *testing.T) {
	s := mysqltest.MariaDB(t)
	db := single(t, s.DSN(t))
	exec(t, db, "CREATE TABLE t (id INT PRIMARY KEY, name TEXT)")
	broken := errors.New("the source broke")
	write := func(ctx context.Context, after func() error) error {
		reads := 0
		defer func() { testkit.Equal(t, reads, 1, "times the source was read") }()
		return testkit.ErrorOf(millrace.Insert(ctx, db, "t", func(yield func(pair, error) bool) {
			reads++
			for p := range pairs(3000, func(p *pair) { p.Name = strings.Repeat("x", 2000) }) {
				if !yield(p, nil) {
					return
				}
			}
			yield(pair{ID: -1}, after())
		}))
	}
	id := connectionID(t, db)
	testkit.WantIs(t, write(t.Context(), func() error { return broken }), broken)
	expect(t, db, fmt.Sprint("0,", id), "SELECT COUNT(*), CONNECTION_ID() FROM t")

	err := write(t.Context(), func() error { return testkit.ErrorOf(s.Open(t).Exec(fmt.Sprint("KILL ", id))) })
	if err == nil {
		t.Error("a write on a killed connection succeeded")
	}
	ctx, cancel := context.WithCancel(t.Context())
	testkit.WantIs(t, write(ctx, func() error { cancel(); return nil }), context.Canceled)
	expect(t, db, "0", "SELECT COUNT(*) FROM t")
}

func TestBulkWriteNeedsATableThatCanRollBack(t *testing.T) {
	eachDB(t, "", func(t *testing.T, _ *mysqltest.Server, db *sql.DB) {
		exec(t, db, "CREATE TABLE t (id INT PRIMARY KEY, name TEXT COMMENT '\\n) ENGINE=InnoDB') ENGINE=MyISAM COMMENT ' ENGINE=InnoDB'")
		exec(t, db, "CREATE VIEW v AS SELECT * FROM t")
		two := pairs(2, func(*pair) {})
		testkit.WantText(t, testkit.ErrorOf(millrace.Insert(t.Context(), db, "t", two)), "MyISAM")
		testkit.WantText(t, testkit.ErrorOf(millrace.Insert(t.Context(), db, "v", two)), "view")
		testkit.Equal(t, testkit.Must(millrace.Insert(t.Context(), db, "t", two, millrace.WithoutTransactions)), 2, "rows")
		testkit.WantText(t, testkit.ErrorOf(millrace.Insert(t.Context(), db, "t", two, millrace.WithoutTransactions)), "rows 1 to 2", "Duplicate")
	})
}

func TestBulkWriteWhereTheServerForbidsLocalFiles(t *testing.T) {
	t.Parallel()
	db := single(t, mysqltest.StartMariaDB(t, "--local-infile=0", "--max-allowed-packet=64K").DSN(t))
	exec(t, db, "CREATE TABLE t (id INT, name MEDIUMTEXT)")
	testkit.Equal(t, testkit.Must(millrace.Insert(t.Context(), db, "t", pairs(20000, func(*pair) {}))), 20000, "rows")
	_, err := millrace.Insert(t.Context(), db, "t", millrace.Slice([]pair{{1, "a"}, {2, strings.Repeat("x", 70000)}}))
	wantRow(t, err, 2, "", "max_allowed_packet")
	expect(t, db, "20000,200010000", "SELECT COUNT(*), SUM(id) FROM t")
}
