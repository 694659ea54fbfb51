package mysql_test

import (
	"database/sql"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/internal/testkit/writetest"
)

func TestUpsertsReturnedColumnsAndDefaults(t *testing.T) {
	t.Parallel()
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		t.Parallel()
		db := s.Open(t)
		if strings.HasPrefix(get[string](t, db, "SELECT VERSION()"), "5.") {
			t.Skip("a default cannot be an expression")
		}
		writetest.Run(t, writetest.Database{DB: db, Counter: "BIGINT AUTO_INCREMENT", UUID: "CHAR(36) DEFAULT (UUID())", Twice: "INT AS (2 * n)", OnlyIDs: !s.MariaDB})
	})
}

func TestSmallInsertTakesFourRoundTrips(t *testing.T) {
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		dsn, proxy := s.DSN(t, "wait_timeout=600"), writetest.NewCounter(t, s.Addr)
		exec(t, mysqltest.Open(t, dsn), "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, name TEXT)")
		db := mysqltest.Open(t, strings.Replace(dsn, s.Addr, proxy.Addr, 1))
		writetest.WantFour(t, proxy, db, "t", pair{0, "a\\b\n"})
		exec(t, db, "ALTER TABLE t ADD other INT") // after which a transaction begins in another way
		writetest.WantFour(t, proxy, db, "t", pair{0, "a\\b\n"})
		expect(t, mysqltest.Open(t, dsn), "12,a\\b\n", "SELECT COUNT(*), MAX(name) FROM t")
		expect(t, db, "1", "SELECT @@autocommit")
	})
}

func TestInsertSeesATableThatAnotherSessionHasChanged(t *testing.T) {
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		dsn := s.DSN(t)
		db, other := single(t, dsn), single(t, dsn)
		rows := millrace.Slice([]struct{ At time.Time }{{time.Date(2024, 12, 31, 23, 59, 59, 678e6, time.UTC)}})
		exec(t, other, "CREATE TABLE t (at DATETIME)")
		for _, c := range [][2]string{{"DATETIME", "2024-12-31 23:59:59"}, {"DATETIME(2)", "2024-12-31 23:59:59.67"}, {"DATE", "2024-12-31"}} {
			exec(t, other, "DELETE FROM t")
			exec(t, other, "ALTER TABLE t MODIFY at "+c[0])
			testkit.Check(t, testkit.ErrorOf(millrace.Insert(t.Context(), db, "t", rows)))
			expect(t, other, c[1], "SELECT at FROM t")
		}
		exec(t, other, "ALTER TABLE t ENGINE=MyISAM")
		testkit.WantIs(t, testkit.ErrorOf(millrace.Insert(t.Context(), db, "t", rows)), millrace.ErrCannotRollBack)
	})
}

func TestSmallInsertIsExactInAnySession(t *testing.T) {
	t.Parallel()
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		db := single(t, s.DSN(t, "sql_notes=0&max_error_count=0"))
		exec(t, db, "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY COMMENT 'a, b) \\\\'' NOT NULL', `na me` INT, name VARCHAR(3) CHARACTER SET latin1)")
		for _, mode := range append(s.OddModes(), "", "NO_AUTO_VALUE_ON_ZERO") {
			exec(t, db, "SET sql_mode = '"+mode+"'")
			exec(t, db, "DELETE FROM t")
			testkit.Check(t, insertPairs(t.Context(), db, pair{-2, ""}, pair{-1, `é\'`}, pair{0, "a  "}))
			for _, bad := range []string{"abcd", "abc ", "中"} {
				wantRow(t, insertPairs(t.Context(), db, pair{-4, "a"}, pair{-3, bad}), 2, "name", "")
			}
			expect(t, db, `0,0,;0,3,é\';1,3,a  `, "SELECT id >= 1, LENGTH(name), name FROM t ORDER BY id")
			expect(t, db, "0,0,1", "SELECT @@sql_notes + 0, @@max_error_count, @@autocommit + 0")
		}
	})
}

func TestReturnedIDsAreTheServersOwn(t *testing.T) {
	eachDB(t, "auto_increment_increment=10&auto_increment_offset=3", func(t *testing.T, _ *mysqltest.Server, db *sql.DB) {
		exec(t, db, "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, name VARCHAR(9) UNIQUE)")
		exec(t, db, "CREATE TABLE log (id INT AUTO_INCREMENT PRIMARY KEY) AUTO_INCREMENT = 5000")
		exec(t, db, "CREATE TRIGGER choose BEFORE INSERT ON t FOR EACH ROW SET NEW.id = IF(NEW.name = 'chosen', 700, NEW.id)")
		exec(t, db, "CREATE TRIGGER added AFTER INSERT ON t FOR EACH ROW INSERT INTO log VALUES ()")
		exec(t, db, "CREATE TRIGGER changed AFTER UPDATE ON t FOR EACH ROW INSERT INTO log VALUES ()")
		for _, option := range []millrace.Option{nil, millrace.Upsert("name")} {
			rows := []pair{{0, "a"}, {0, "chosen"}, {0, "b"}, {900, "c"}, {0, "d"}}
			if option != nil {
				rows = append(rows, pair{0, "new"}, pair{0, "B"})
			}
			testkit.Check(t, testkit.ErrorOf(millrace.Insert(t.Context(), db, "t", millrace.Pointers(rows), millrace.Returning("id"), option)))
			for _, row := range rows {
				expect(t, db, fmt.Sprint(row.ID), "SELECT id FROM t WHERE name = ?", row.Name)
			}
		}
		expect(t, db, "B", "SELECT name FROM t WHERE name = 'b'")
	})
}

func TestUpsertOfAWideTableWithDefaultsFromOtherColumns(t *testing.T) {
	eachDB(t, "", func(t *testing.T, _ *mysqltest.Server, db *sql.DB) {
		row, columns := map[string]any{"id": 1}, ""
		for i := range 80 { // more than the warnings that a server lists
			row[fmt.Sprint("c", i)], columns = i, columns+fmt.Sprint(", c", i, " INT")
		}
		exec(t, db, "CREATE TABLE wide (id INT PRIMARY KEY"+columns+")")
		testkit.Check(t, testkit.ErrorOf(millrace.Insert(t.Context(), db, "wide", millrace.Slice([]map[string]any{row, row}), millrace.Upsert("id"))))
		expect(t, db, "1,79", "SELECT id, c79 FROM wide")

		if _, err := db.Exec("CREATE TABLE t (id INT PRIMARY KEY, n INT, half INT DEFAULT (n), twice INT DEFAULT (2 * half), next INT AS (n + 1))"); err != nil {
			t.Skip(err)
		}
		type derived struct {
			Twice, Next int `db:",omitzero"`
			ID, N       int
		}
		for _, rows := range [][]derived{{{ID: 1, N: 1}, {Twice: 9, ID: 2, N: 2}}, {{ID: 2, N: 5}, {ID: 3, N: 7}}} {
			testkit.Check(t, testkit.ErrorOf(millrace.Insert(t.Context(), db, "t", millrace.Slice(rows), millrace.Upsert("id"))))
		}
		expect(t, db, "1,1,2,2;2,5,4,6;3,7,14,8", "SELECT id, n, twice, next FROM t")
	})
}

func TestUpsertDerivesADefaultFromTheStoredRow(t *testing.T) {
	eachDB(t, "", func(t *testing.T, _ *mysqltest.Server, db *sql.DB) {
		if _, err := db.Exec("CREATE TABLE t (id INT PRIMARY KEY, n INT, v INT DEFAULT (n), w INT DEFAULT (v + 1), x INT DEFAULT (ABS(w) + n))"); err != nil {
			t.Skip(err)
		}
		exec(t, db, "INSERT INTO t VALUES (1, 0, 11, 0, 0), (2, 0, 21, 0, 0)")
		type row struct {
			X, W  int `db:",omitzero"`
			ID, N int
		}
		rows := []row{{ID: 1, N: 100}, {W: 5, ID: 2, N: 200}, {ID: 3, N: 30}, {ID: 3, N: 300}}
		testkit.Check(t, testkit.ErrorOf(millrace.Insert(t.Context(), db, "t", millrace.Slice(rows), millrace.Upsert("id"))))
		expect(t, db, "1,100,11,12,112;2,200,21,5,205;3,300,30,31,331", "SELECT * FROM t")
	})
}

// The trigger refuses a new row that differs from the stored one.
func TestUpsertLendsEveryTypeExactly(t *testing.T) {
	eachDB(t, "", func(t *testing.T, _ *mysqltest.Server, db *sql.DB) {
		var columns, values, same string
		for i, c := range [][2]string{
			{"BIGINT UNSIGNED", "18446744073709551615"}, {"DECIMAL(30,9)", "-1.000000001"}, {"FLOAT", "1.2345678"}, {"DOUBLE", "1e-300"}, {"BIT(9)", "305"},
			{"YEAR", "0"}, {"DATE", "'2024-02-29'"}, {"TIME(3)", "'-100:00:00.5'"}, {"TIMESTAMP(6) NULL", "'2024-02-29 01:02:03.000004'"},
			{"VARCHAR(3) CHARSET latin1", "'é'"}, {"CHAR(3) CHARSET utf16", "'中'"}, {"VARCHAR(4) DEFAULT 'x'", "''"}, {"VARCHAR(4)", "'NULL'"}, {"INT DEFAULT 1", "NULL"},
			{"TEXT NOT NULL", "REPEAT('é', 2000)"}, {"BLOB", "X'00FF'"}, {"ENUM('2','1')", "'1'"}, {"SET('a','b')", "'a,b'"}, {"JSON", `'{"a": "é"}'`}, {"POINT", "POINT(1, 2)"},
		} {
			columns, values, same = columns+fmt.Sprint(", c", i, " ", c[0]), values+", "+c[1], same+fmt.Sprintf(", IF(c%d <=> NEW.c%[1]d, '', ' %[1]d')", i)
		}
		exec(t, db, "CREATE TABLE t (id INT PRIMARY KEY, n INT"+columns+")")
		exec(t, db, "INSERT INTO t VALUES (1, 1"+values+")")
		exec(t, db, "CREATE TRIGGER same BEFORE INSERT ON t FOR EACH ROW BEGIN DECLARE differing VARCHAR(99) DEFAULT (SELECT CONCAT(''"+same+") FROM t); "+
			"IF differing <> '' THEN SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = differing; END IF; END")
		testkit.Check(t, testkit.ErrorOf(millrace.Insert(t.Context(), db, "t", millrace.Slice([]struct{ ID, N int }{{1, 2}}), millrace.Upsert("id"))))
		expect(t, db, "2", "SELECT n FROM t")
		testkit.WantText(t, testkit.ErrorOf(db.Exec("INSERT INTO t (id, c14) VALUES (2, 'a')")), "0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19")
	})
}

func TestUpsertReturnsTheIDOfAnUnchangedRowWhoseKeyATriggerMends(t *testing.T) {
	eachDB(t, "", func(t *testing.T, _ *mysqltest.Server, db *sql.DB) {
		exec(t, db, "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, name VARCHAR(9) UNIQUE)")
		exec(t, db, "CREATE TRIGGER mend BEFORE INSERT ON t FOR EACH ROW SET NEW.name = TRIM(NEW.name)")
		exec(t, db, "INSERT INTO t VALUES (7, 'a'), (-3, 'b')")
		exec(t, db, "CREATE TRIGGER changed AFTER UPDATE ON t FOR EACH ROW SET @changed = 1")
		rows := []pair{{0, " a"}, {0, " b"}}
		testkit.Check(t, testkit.ErrorOf(millrace.Insert(t.Context(), db, "t", millrace.Pointers(rows), millrace.Upsert("name"), millrace.Returning("id"))))
		testkit.Equal(t, fmt.Sprint(rows[0].ID, rows[1].ID), "7 -3")
	})
}
