package mysql_test

import (
	"database/sql"
	"fmt"
	"testing"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
)

func TestABitIsScannedAsItsNumberOrItsBytes(t *testing.T) {
	eachDB(t, "", func(t *testing.T, _ *mysqltest.Server, db *sql.DB) {
		exec(t, db, "CREATE TABLE b (flag BIT(1), octet BIT(8), wide BIT(16))")
		exec(t, db, "INSERT INTO b VALUES (1, 49, 12594)") // the bytes of "1" and "12"
		for where, args := range map[string][]any{"": nil, " WHERE ?": {true}} {
			testkit.Equal(t, get[int](t, db, "SELECT octet FROM b"+where, args...), 49, "int")
			testkit.Equal(t, get[float64](t, db, "SELECT wide FROM b"+where, args...), 12594, "float")
			testkit.Equal(t, get[sql.NullInt64](t, db, "SELECT wide FROM b"+where, args...).Int64, 12594, "NullInt64")
			testkit.Equal(t, *get[*uint8](t, db, "SELECT octet FROM b"+where, args...), 49, "pointer")
			testkit.Equal(t, get[int](t, db, "SELECT COALESCE(octet) FROM b"+where, args...), 49, "expression")
			testkit.Equal(t, string(get[[]byte](t, db, "SELECT wide FROM b"+where, args...)), "\x31\x32", "bytes")
			testkit.Equal(t, fmt.Sprint(get[any](t, db, "SELECT flag FROM b"+where, args...)), "[1]", "flag")

			testkit.WantText(t, db.QueryRow("SELECT octet FROM b"+where, args...).Scan(new(bool)), "octet")
			var spelled string // only Go 1.27 shows the driver this destination
			if err := db.QueryRow("SELECT octet FROM b"+where, args...).Scan(&spelled); err == nil {
				testkit.Equal(t, spelled, "49", "string")
			}
		}
	})
}

func TestAYearMixedWithATinyIntegerIsWhole(t *testing.T) {
	eachDB(t, "", func(t *testing.T, _ *mysqltest.Server, db *sql.DB) {
		exec(t, db, "CREATE TABLE y (y YEAR, u TINYINT UNSIGNED, s TINYINT)")
		exec(t, db, "INSERT INTO y VALUES (2155, 200, -5), (NULL, 200, -5), (1901, 0, 0), (2024, 0, 0)")
		testkit.Equal(t, get[int](t, db, "SELECT COALESCE(y, u) FROM y"), 2155, "unsigned")
		for range 2 {
			testkit.Equal(t, get[int](t, db, "SELECT COALESCE(y, u) FROM y WHERE u = ?", 200), 2155, "with an argument")
			if got, err := millrace.All[int](t.Context(), db, "SELECT COALESCE(y, u) FROM y"); err == nil {
				testkit.Equal(t, got[0], 2155, "typed")
			} else {
				testkit.WantText(t, err, "CAST")
			}
		}
		testkit.Equal(t, get[int](t, db, "SELECT COALESCE(y, s) FROM y"), 2155, "signed")
		testkit.Equal(t, get[int](t, db, "SELECT v FROM (SELECT IF(y, y, u) v FROM y) x"), 2155, "merged")
	})
}
