package mysql_test

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
)

// An agreement is a Go value in a column of some type.
type agreement struct {
	declared string
	check    func(t *testing.T, db *sql.DB, table string)
}

func insertOne[T any](t *testing.T, db *sql.DB, table string, v T) error {
	return testkit.ErrorOf(millrace.Insert(t.Context(), db, table, millrace.Slice([]struct{ V T }{{v}})))
}

// agreesAs checks that Insert and an INSERT store v alike, that v finds both rows as an
// argument, and that they read as want. Plain Scan may refuse T, if it is not one of database/sql's.
func agreesAs[T any](declared string, v, want T) agreement {
	return agreement{declared, func(t *testing.T, db *sql.DB, table string) {
		testkit.Check(t, insertOne(t, db, table, v))
		_, err := db.Exec("INSERT INTO "+table+" VALUES (?)", v)
		if strings.HasPrefix(declared, "TIME") && testkit.Says(err, "before 8.0.22") {
			t.Skip(err)
		}
		testkit.Check(t, err)
		testkit.Equal(t, get[int](t, db, "SELECT COUNT(DISTINCT HEX(v)) <= 1 AND COUNT(v) <> 1 FROM "+table), 1, "distinct values")
		query := "SELECT v FROM " + table + " WHERE v <=> ?"
		got, err := millrace.All[struct{ V T }](t.Context(), db, query, v)
		if err != nil || !reflect.DeepEqual(got, []struct{ V T }{{want}, {want}}) {
			t.Errorf("a typed read gave %v, %v; want %v twice", got, err, want)
		}
		var scanned T
		err = db.QueryRow(query, v).Scan(&scanned)
		if err == nil && !reflect.DeepEqual(scanned, want) || err != nil && !strings.Contains(err.Error(), "unsupported Scan") && !strings.HasPrefix(declared, "TIME") {
			t.Errorf("Scan gave %v, %v; want %v", scanned, err, want)
		}
	}}
}

func agrees[T any](declared string, v T) agreement { return agreesAs(declared, v, v) }

func refused[T any](declared string, v T, why string) agreement {
	return agreement{declared, func(t *testing.T, db *sql.DB, table string) {
		for _, err := range []error{insertOne(t, db, table, v), insertOne(t, db, table, &v)} {
			if row, ok := errors.AsType[*millrace.RowError](err); !ok || row.Row != 1 || row.Column != "v" || !strings.Contains(err.Error(), why) {
				t.Errorf("got %v, want a refusal of row 1 that says %q", err, why)
			}
		}
		testkit.Equal(t, get[int](t, db, "SELECT COUNT(*) FROM "+table), 0, "rows stored")
		testkit.Check(t, testkit.ErrorOf(millrace.InsertFrames(t.Context(), db, table, millrace.FramesOf(millrace.Slice([]struct{ V T }{{v}})))))
	}}
}

func checkAgreements(t *testing.T, agreements ...agreement) {
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		dsn := s.DSN(t, "parseTime=true")
		prepared, interpolated := mysqltest.Open(t, dsn), mysqltest.Open(t, mysqltest.WithParams(dsn, "interpolateParams=true"))
		for i, a := range agreements {
			if a.declared == "UUID" && !strings.Contains(get[string](t, prepared, "SELECT VERSION()"), "MariaDB") {
				continue
			}
			t.Run(a.declared, func(t *testing.T) {
				table := fmt.Sprint("t", i)
				exec(t, prepared, "CREATE TABLE "+table+" (v "+a.declared+")")
				a.check(t, prepared, table)
				exec(t, prepared, "DELETE FROM "+table)
				a.check(t, interpolated, table)
			})
		}
	})
}

// A weekday has its methods on a pointer, where database/sql would not find Value.
type weekday int

func (d *weekday) Value() (driver.Value, error) { return time.Weekday(*d).String(), nil }

func (d *weekday) Scan(src any) error {
	for *d = 0; *d < 7; *d++ {
		if time.Weekday(*d).String() == fmt.Sprintf("%s", src) {
			return nil
		}
	}
	return fmt.Errorf("%s is no weekday", src)
}

func TestInsertAnArgumentAndAReadAgree(t *testing.T) {
	type (
		level   int8
		label   string
		digest  [16]byte
		instant time.Time
	)
	id := [16]byte{0x00, 0x11, 0x22, 0x33, 0x44, 0x55, 0x16, 0x77, 0x88, 0x99, 0xaa, 0xbb, 0xcc, 0xdd, 0xee, 0xff}
	lastMoment, day := time.Date(2024, 12, 31, 23, 59, 59, 999999999, time.UTC), time.Date(2024, 2, 29, 0, 0, 0, 0, time.UTC)
	checkAgreements(t,
		agrees("BOOL", true), agrees("TINYINT", int8(-128)), agrees("SMALLINT UNSIGNED", uint16(65535)), agrees("INT", level(-3)),
		agrees("BIGINT", int64(math.MinInt64)), agrees("BIGINT UNSIGNED", uint64(math.MaxUint64)), agrees("YEAR", 2155),
		agrees("BIT(8)", 49), agrees("BIT(64)", uint64(1<<62+1)), agrees("VARCHAR(9)", 42), agrees("DECIMAL(9,2)", 7.25),
		agrees("FLOAT", float32(0.1)), agrees("DOUBLE", 0.1), agrees("DECIMAL(30,10)", "12345678901234567890.0123456789"),
		agrees("VARCHAR(9)", label("é日本")), agrees("TEXT", ""), agrees("ENUM('10','20')", "20"), agrees("TIME", "-01:30:00"),
		agrees("VARBINARY(9)", []byte{0xff, 0xfe, 0, 0x80}), agrees("TEXT", json.RawMessage(`"é"`)),

		agrees("BINARY(16)", id), agrees("BINARY(16)", digest(id)), agrees("UUID", id), agrees("BINARY(16)", sql.Null[[16]byte]{V: id, Valid: true}),
		refused("CHAR(36)", id, "a [16]byte is bytes"),

		agrees("BIGINT", 90*time.Minute), agrees("BIGINT UNSIGNED", 90*time.Minute), agrees("BIGINT", new(-time.Nanosecond)),
		agrees("TIME", 90*time.Minute), agrees("TIME(3)", new(-838*time.Hour-time.Millisecond)), agrees("TIME", sql.Null[time.Duration]{V: time.Second, Valid: true}),
		agreesAs("TIME(6)", 1999*time.Nanosecond, time.Microsecond), refused("VARCHAR(30)", time.Second, "a count of nanoseconds"),

		agrees("DATE", day), agrees("DATETIME", instant(day)), agrees("TIMESTAMP NULL", sql.NullTime{Time: day, Valid: true}),
		agreesAs("DATETIME(6)", lastMoment, lastMoment.Truncate(time.Microsecond)),
		agreesAs("DATETIME", day.In(time.FixedZone("", 9*3600)), day),
		refused("DATETIME", time.Time{}, "0000-00-00"), refused("DATE", time.Time{}, "0000-00-00"),
		refused("DATETIME(6)", any(time.Time{}), "0000-00-00"), refused("VARCHAR(40)", day, "use a string"),

		agrees("VARCHAR(9)", weekday(3)), agrees("VARCHAR(9)", new(weekday(3))), agrees("VARCHAR(9)", (*weekday)(nil)),
		agrees("VARCHAR(9)", sql.Null[weekday]{V: 3, Valid: true}), agrees("BIGINT UNSIGNED", sql.Null[uint64]{V: math.MaxUint64, Valid: true}),
		agrees("BLOB", []byte(nil)), agrees("BLOB", sql.Null[[]byte]{}), agrees("DATETIME", (*time.Time)(nil)), agrees("INT", sql.NullInt32{}),
	)
}
