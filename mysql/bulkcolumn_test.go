package mysql_test

import (
	"database/sql"
	"errors"
	"testing"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/mysql"
)

// stored inserts a value into a new column, as a field of its own type and as an any.
// It returns what both stored, or "refused".
func stored[T any](t *testing.T, db *sql.DB, declared string, value T) string {
	t.Helper()
	exec(t, db, "CREATE TEMPORARY TABLE t (v "+declared+")")
	defer exec(t, db, "DROP TABLE t")
	outcome := func(_ int64, err error) string {
		defer exec(t, db, "DELETE FROM t")
		if e, ok := errors.AsType[*millrace.RowError](err); ok && e.Row == 1 && e.Column == "v" {
			return "refused"
		}
		testkit.Check(t, err)
		return get[string](t, db, "SELECT CONCAT(v) FROM t")
	}
	typed := outcome(millrace.Insert(t.Context(), db, "t", millrace.Slice([]struct{ V T }{{value}})))
	testkit.Equal(t, outcome(millrace.Insert(t.Context(), db, "t", millrace.Slice([]struct{ V any }{{value}}))), typed, declared+" from an any")
	return typed
}

func TestBulkWriteCutsTimes(t *testing.T) {
	last := time.Date(2024, 12, 31, 23, 59, 59, 999_999_999, time.UTC)
	eachDB(t, "time_zone=%27%2B00:00%27", func(t *testing.T, s *mysqltest.Server, db *sql.DB) {
		for declared, want := range map[string]string{
			"DATE": "2024-12-31", "DATETIME": "2024-12-31 23:59:59", "DATETIME(6)": "2024-12-31 23:59:59.999999",
			"TIMESTAMP(2) NULL": "2024-12-31 23:59:59.99", "TIME(1)": "23:59:59.9",
		} {
			testkit.Equal(t, stored(t, db, declared, last), want, declared)
		}
		// As for an argument, the unit counts from UTC.
		db = single(t, s.DSN(t, "timeTruncate=1h&loc=Asia%2FKolkata"))
		testkit.Equal(t, stored(t, db, "DATETIME(6)", last), "2025-01-01 04:30:00.000000", "truncated")
		testkit.Equal(t, stored(t, db, "DATETIME", sql.NullTime{Time: last.AddDate(-60, 0, 0), Valid: true}), "1965-01-01 04:30:00", "truncated")
	})
}

func TestBulkWriteTakesOnlyMembersForAnEnumOrSet(t *testing.T) {
	eachBulkWay(t, "sql_mode=''", func(t *testing.T, _ *mysqltest.Server, db *sql.DB) {
		const enum, set = "ENUM('10','it''s','20','-3')", "SET('a','b','c','7')"
		for value, want := range map[int]string{2: "refused", 0: "refused", 20: "20", -3: "-3"} {
			testkit.Equal(t, stored(t, db, enum, value), want, enum)
		}
		for value, want := range map[string]string{"1": "refused", " +2 ": "refused", "02": "refused", "": "refused", "2.0": "refused", "it's": "it's"} {
			testkit.Equal(t, stored(t, db, enum, value), want, enum+value)
		}
		for value, want := range map[string]string{"5": "refused", "0": "refused", "a,2": "refused", "7": "7", "": "", "7,a": "a,7"} {
			testkit.Equal(t, stored(t, db, set, value), want, set+value)
		}
	})
}

func TestBulkWriteTreatsAFloatWithPlacesAsADecimal(t *testing.T) {
	eachBulkWay(t, "", func(t *testing.T, _ *mysqltest.Server, db *sql.DB) {
		for _, declared := range []string{"DOUBLE(5,2)", "FLOAT(5,2)", "DOUBLE(200,2)"} {
			testkit.Equal(t, stored(t, db, declared, "1.239"), "refused", declared)
			testkit.Equal(t, stored(t, db, declared, "1.230"), "1.23", declared)
			testkit.Equal(t, stored(t, db, declared, 1.239), "1.24", declared)
		}
		testkit.Equal(t, stored(t, db, "DOUBLE(5,0)", "1.5"), "refused", "no places")
		testkit.Equal(t, stored(t, db, "DOUBLE", "1.239"), "1.239", "any places")
	})
}

func TestBulkWriteLeavesANullToATrigger(t *testing.T) {
	type row struct{ ID, Filled, Needed *int }
	eachBulkWay(t, "", func(t *testing.T, _ *mysqltest.Server, db *sql.DB) {
		exec(t, db, "CREATE TABLE t (id INT, filled INT NOT NULL, needed INT NOT NULL)")
		exec(t, db, "CREATE TRIGGER fill BEFORE INSERT ON t FOR EACH ROW SET NEW.filled = IFNULL(NEW.filled, 7)")
		good := []row{{new(1), nil, new(1)}, {new(2), new(5), new(1)}}
		for _, mode := range []string{"DEFAULT", "''"} {
			exec(t, db, "SET sql_mode = "+mode)
			testkit.Check(t, testkit.ErrorOf(millrace.Insert(t.Context(), db, "t", millrace.Slice(good))))
			wantRow(t, testkit.ErrorOf(millrace.Insert(t.Context(), db, "t", millrace.Slice([]row{good[0], good[1], {}, good[0]}))), 3, "needed", "NOT NULL")
		}
		expect(t, db, "7;5;7;5", "SELECT filled FROM t")
	})
}

func TestBulkWriteErrorsHaveTheirSQLState(t *testing.T) {
	eachBulkWay(t, "", func(t *testing.T, _ *mysqltest.Server, db *sql.DB) {
		exec(t, db, "CREATE TABLE t (id MEDIUMINT PRIMARY KEY, name TEXT)")
		for id, want := range map[int]string{1: "23000", 9_000_000: "22003"} {
			err := insertPairs(t.Context(), db, pair{ID: 1}, pair{ID: id})
			if e, ok := errors.AsType[*mysql.MySQLError](err); !ok || string(e.SQLState[:]) != want {
				t.Errorf("got %v, want SQLSTATE %s", err, want)
			}
		}
	})
}

func TestBulkWriteRefusesAnInstantWhereTheZoneIsInDoubt(t *testing.T) {
	eachDB(t, "", func(t *testing.T, _ *mysqltest.Server, db *sql.DB) {
		exec(t, db, "SET time_zone = '+09:00'")
		noon := time.Date(2024, 6, 1, 12, 0, 0, 0, time.UTC)
		for _, declared := range []string{"TIMESTAMP NULL", "DATETIME", "DATE"} {
			testkit.Equal(t, stored(t, db, declared, noon), "refused", declared)
		}
		testkit.Equal(t, stored(t, db, "TIMESTAMP NULL", "2024-06-01 12:00:00"), "2024-06-01 12:00:00", "a wall clock")
		exec(t, db, "CREATE TABLE t (at DATETIME)")
		_, err := millrace.Insert(t.Context(), db, "t", millrace.Slice([]struct{ At *time.Time }{{nil}, {&noon}}))
		wantRow(t, err, 2, "at", "time_zone")
	})
}
