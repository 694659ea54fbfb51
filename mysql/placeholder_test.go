package mysql_test

import (
	"database/sql"
	"testing"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
)

func TestDurationTakesTheFormOfItsColumn(t *testing.T) {
	const d, row = 90 * time.Minute, "01:30:00,5400000000000"
	for _, params := range []string{"", "interpolateParams=true&multiStatements=true&lc_messages=de_DE"} {
		t.Run(params, func(t *testing.T) {
			eachDB(t, params, func(t *testing.T, s *mysqltest.Server, db *sql.DB) {
				exec(t, db, "CREATE TABLE t (clock TIME, `time` BIGINT, id INT UNIQUE)")
				if s.IsOld() {
					durationIsRefusedBesideATime(t, db)
					return
				}
				for _, write := range []struct {
					query string
					args  []any
				}{
					{"INSERT INTO t VALUES (?, ?, 1)", []any{d, d}},
					{"insert ignore t (`time`, clock) value (5400000000000, '01:30:00'), (?, ?) /* ? */, (?,?)", []any{d, d, d, new(d)}},
					{"REPLACE t SET `time` = ?, clock = ?", []any{d, d}},
					{"INSERT t VALUES (0, 0, 2), (0, 0, 2) ON DUPLICATE KEY UPDATE clock = ?, `time` = ?", []any{d, d}},
					{"UPDATE t SET clock = ?, `time` = ? WHERE clock = ? LIMIT ?", []any{d, d, d, 1}},
				} {
					exec(t, db, write.query, write.args...)
					expect(t, db, row, "SELECT DISTINCT clock, `time` FROM t")
				}
				for _, where := range []string{"clock = ? AND `time` = ?", "clock BETWEEN ? AND ?", "? IN (clock) AND ? <= `time`", "(clock, `time`) = (?, ?)"} {
					query := "SELECT COUNT(*) FROM t WHERE " + where
					expect(t, db, "6", query, d, d)
					statement := testkit.Must(db.Prepare(query))
					var count int
					testkit.Check(t, statement.QueryRow(d, d).Scan(&count))
					testkit.Equal(t, count, 6, where)
					testkit.Check(t, statement.Close())
				}
				if params != "" {
					testkit.WantText(t, testkit.ErrorOf(db.Exec("UPDATE t SET clock = ?; DELETE FROM t", d)), "send its statement alone")
				}
				expect(t, db, "6", "SELECT COUNT(*) FROM t")
			})
		})
	}
}

func durationIsRefusedBesideATime(t *testing.T, db *sql.DB) {
	name := get[string](t, db, "SELECT DATABASE()") + ".`t`"
	for _, query := range []string{
		"INSERT INTO t VALUES (?, 0, 1)", "REPLACE " + name + " SELECT ?, 0, 1", "INSERT IGNORE t (CLOCK) VALUES (?)",
		"UPDATE t SET clock = ?", "SELECT 1 FROM (SELECT 1) x, t y WHERE y.clock < ?",
	} {
		testkit.WantText(t, testkit.ErrorOf(db.Exec(query, time.Microsecond)), "before 8.0.22")
	}
	exec(t, db, "INSERT INTO t (id, `time`) VALUES (1, ?)", time.Microsecond)
	expect(t, db, "1000", "SELECT `time` FROM t WHERE `time` = ?", time.Microsecond)
}

func TestBytesGoIntoABitAsItsBits(t *testing.T) {
	db := mysqltest.MariaDB(t).Open(t)
	exec(t, db, "CREATE TABLE t (v BIT(16))")
	for _, v := range [][]byte{{49}, {1, 0}, nil} {
		testkit.Check(t, insertOne(t, db, "t", v))
		testkit.Check(t, insertOne(t, db, "t", any(v)))
		exec(t, db, "INSERT INTO t VALUES (?)", v)
	}
	testkit.Check(t, insertOne(t, db, "t", any(256)))
	expect(t, db, "NULL,3;49,3;256,4", "SELECT v + 0, COUNT(*) FROM t GROUP BY 1 ORDER BY 1")
	testkit.WantText(t, insertOne(t, db, "t", []byte("123456789")), "64 bits")
}

func TestTimestampInARepeatedHour(t *testing.T) {
	eachDB(t, "loc=America%2FNew_York&parseTime=true", func(t *testing.T, s *mysqltest.Server, db *sql.DB) {
		exec(t, db, "CREATE TABLE instants (v TIMESTAMP NULL)")
		exec(t, db, "CREATE TABLE clocks (v DATETIME)")
		exec(t, db, "INSERT INTO instants VALUES ('2024-11-03 01:30:00')")
		const query = "SELECT v FROM instants"
		testkit.WantText(t, testkit.ErrorOf(millrace.One[time.Time](t.Context(), db, query)), "occurs twice in America/New_York")
		testkit.WantText(t, db.QueryRow(query).Scan(new(time.Time)), "occurs twice in America/New_York")
		testkit.Equal(t, testkit.Must(millrace.One[string](t.Context(), db, query)), "2024-11-03 01:30:00")

		second := time.Date(2024, 11, 3, 6, 30, 0, 0, time.UTC)
		testkit.WantText(t, insertOne(t, db, "instants", second), "01:30:00 twice")
		testkit.Check(t, insertOne(t, db, "instants", second.Add(time.Hour)))
		if s.MariaDB {
			testkit.WantText(t, testkit.ErrorOf(db.Exec("INSERT INTO instants VALUES (?)", second)), "01:30:00 twice")
		}
		testkit.Check(t, insertOne(t, db, "clocks", second))
		exec(t, db, "INSERT INTO clocks VALUES (?)", second)
		expect(t, db, "2024-11-03 01:30:00", "SELECT DISTINCT CAST(v AS CHAR) FROM clocks")
	})
}
