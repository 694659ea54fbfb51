package mysql_test

import (
	"database/sql"
	"fmt"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/mysql"
)

var trickyValues = []string{"", "'", `\`, `\'`, `' OR 1 -- `, `\' OR 1 -- `, `"`, "?", "\xbf'", "\xbf\\'", "\x81\\", "\xe0", "\x00\n\r\x1a", "*/ 1 /*", everyByte()}

func TestInterpolatedTextStaysText(t *testing.T) {
	eachDB(t, "interpolateParams=true&multiStatements=true", func(t *testing.T, s *mysqltest.Server, db *sql.DB) {
		modes := []string{"", "NO_BACKSLASH_ESCAPES", "ANSI", "ANSI,NO_BACKSLASH_ESCAPES"}
		if s.MariaDB {
			modes = append(modes, "MSSQL", "ORACLE,NO_BACKSLASH_ESCAPES")
		}
		for _, charset := range []string{"utf8mb4", "latin1", "binary", "euckr", "ujis", "gbk", "sjis", "big5"} {
			for _, mode := range modes {
				exec(t, db, "SET sql_mode = '"+mode+"', NAMES "+charset)
				prepared := counter(t, db, "Com_stmt_execute")
				for _, value := range trickyValues {
					if value == "" && strings.HasPrefix(mode, "ORACLE") {
						continue
					}
					want := fmt.Sprintf("%X,%[1]X", value)
					if got, err := dump(t.Context(), db, "SELECT HEX(?), HEX(?)", value, []byte(value)); got != want || err != nil {
						t.Errorf("%s, %s: %.40q came back as %.80s, %v", charset, mode, value, got, err)
					}
				}
				unsafe := charset == "gbk" || charset == "sjis" || charset == "big5"
				testkit.Equal(t, counter(t, db, "Com_stmt_execute") > prepared, unsafe, charset+" needed prepared statements")
			}
		}
	})
}

func TestInterpolationReadsQuotesAndComments(t *testing.T) {
	eachDB(t, "interpolateParams=true&multiStatements=true", func(t *testing.T, _ *mysqltest.Server, db *sql.DB) {
		for query, want := range map[string]string{
			"SELECT '?', ? /* ? */":            "?,5",
			`SELECT 'a''?', "\"?", ? -- ?`:     `a'?,"?,5`,
			"SELECT ? `?``é` # ' ?":            "5",
			"SELECT 1--?":                      "6",
			"SELECT /*/ ? */ 2 /**/*?":         "10",
			`SELECT '\\', ?; SELECT '\'?'`:     `\,5|'?`,
			"SELECT /*+ NO_ICP(t) */ ? /*!*/ ": "5",
		} {
			expect(t, db, want, query, 5)
		}
		expect(t, db, "3", "SELECT 1--?", []byte("2"))
		expect(t, db, "1,NULL", "SELECT 'a' LIKE?, 1 AND?", []byte("a"), nil)
		testkit.Equal(t, counter(t, db, "Com_stmt_prepare"), 0, "prepared statements")

		expect(t, db, "value", "SELECT ? /**/ 'alias'", "value")
		expect(t, db, "*/", "SELECT /*!50000 ? */", "*/")
		exec(t, db, "SET sql_mode = 'ANSI_QUOTES'")
		expect(t, db, "x", `SELECT 'x' "a\" FROM DUAL WHERE ? -- "`, 1)
	})
}

func TestInterpolationIsNotMisledAboutTheMode(t *testing.T) {
	eachDB(t, "interpolateParams=true&multiStatements=true", func(t *testing.T, _ *mysqltest.Server, db *sql.DB) {
		const value = `\', 2 -- `
		exec(t, db, "CREATE PROCEDURE mode() SET sql_mode = 'NO_BACKSLASH_ESCAPES'")
		exec(t, db, "CREATE PROCEDURE charset() SET NAMES gbk")
		expect(t, db, value, "SELECT ?", value)
		exec(t, db, "CALL mode()")
		expect(t, db, value, "SELECT ?", value)
		exec(t, db, "CALL `charset`()")
		expect(t, db, "BF5C27", "SELECT HEX(?)", []byte("\xbf\\'"))

		exec(t, db, "SET NAMES utf8mb4, sql_mode = 'NO_BACKSLASH_ESCAPES'")
		wantNumber(t, testkit.ErrorOf(db.Exec("SET sql_mode = ''; SELECT ?", value)), 1064)
		expect(t, db, "NO_BACKSLASH_ESCAPES", "SELECT @@sql_mode")
	})
}

func TestInterpolationRefusesUnsafeCharsets(t *testing.T) {
	for _, params := range []string{"charset=utf8mb4,GBK", "collation=sjis_bin", "charset='big5'"} {
		testkit.WantText(t, testkit.ErrorOf(mysql.ParseDSN("/?interpolateParams=true&"+params)), "interpolateParams is unsafe")
	}
}
