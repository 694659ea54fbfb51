package mysql_test

import (
	"database/sql"
	"fmt"
	"testing"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
)

func TestPlainQueryGetsEveryDigitOfAFloat(t *testing.T) {
	eachDB(t, "multiStatements=true", func(t *testing.T, s *mysqltest.Server, db *sql.DB) {
		exec(t, db, "CREATE TABLE t (f FLOAT); INSERT INTO t VALUES (16777216)")
		exec(t, db, "CREATE PROCEDURE p() SELECT f FROM t")
		exec(t, db, "CREATE FUNCTION counted() RETURNS FLOAT DETERMINISTIC BEGIN SET @calls = IFNULL(@calls, 0) + 1; RETURN 16777216; END")
		queries := []string{
			"SELECT f FROM t", "/* f */ (select * from t where ';' <> '');", "CALL p()",
			"SELECT MAX(f) FROM t WHERE @none IS NULL", "SELECT counted()",
		}
		if !s.IsOld() {
			queries = append(queries, "WITH c AS (SELECT f FROM t) SELECT * FROM c")
		}
		if s.MariaDB {
			queries = append(queries, "INSERT INTO t VALUES (16777216) RETURNING f")
		}
		for range 2 {
			for _, query := range queries {
				testkit.Equal(t, get[float32](t, db, query), 16777216, query)
			}
		}
		expect(t, db, "2", "SELECT @calls")
		testkit.WantText(t, testkit.ErrorOf(dump(t.Context(), db, "DO 1; SELECT f FROM t")), `column "f" would lose digits`)
		for _, err := range millrace.Frames(t.Context(), db, "SHOW PROCESSLIST") { // MariaDB's has a DOUBLE(7,3)
			testkit.Check(t, err)
		}
	})
}

func TestPlainQueriesOfOneFormArePreparedOnce(t *testing.T) {
	eachDB(t, "", func(t *testing.T, _ *mysqltest.Server, db *sql.DB) {
		exec(t, db, "CREATE TABLE t (n INT, s TEXT)")
		exec(t, db, "INSERT INTO t VALUES (1, 'a'), (2, 'b')")
		expect(t, db, "2", "SELECT ROW_COUNT()")
		before := counter(t, db, "Com_stmt_prepare")
		for i := range 5 {
			expect(t, db, "1", fmt.Sprintf("SELECT n FROM t WHERE n IN (1, %d) AND s <> '%d'", -i, i))
		}
		testkit.Equal(t, counter(t, db, "Com_stmt_prepare")-before, 1, "prepares")
	})
}

func TestPlainQueryAfterItsColumnBecameAFloat(t *testing.T) {
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		dsn := s.DSN(t)
		db, stranger := mysqltest.Open(t, dsn), single(t, dsn)
		exec(t, stranger, "CREATE TABLE t AS SELECT 16777216 v")
		one, other := testkit.Must(db.Conn(t.Context())), testkit.Must(db.Conn(t.Context()))
		defer one.Close()
		defer other.Close()
		const query = "SELECT v FROM t"
		exec(t, one, "CREATE TEMPORARY TABLE t (v FLOAT) SELECT 16777216 v")
		for _, conn := range []*sql.Conn{other, one, other} {
			testkit.Equal(t, get[float32](t, conn, query), 16777216)
		}
		exec(t, stranger, "ALTER TABLE t MODIFY v FLOAT")
		testkit.WantText(t, testkit.ErrorOf(dump(t.Context(), other, query)), "ask again")
		testkit.Equal(t, get[float32](t, other, query), 16777216)
	})
}
