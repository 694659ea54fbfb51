package mysql_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/internal/testkit/testenv"
	"github.com/millrace/millrace/mysql"
	_ "github.com/millrace/millrace/mysql/zstd"
)

func TestResultsCountRowsAndGiveIDs(t *testing.T) {
	eachDB(t, "multiStatements=true", func(t *testing.T, s *mysqltest.Server, db *sql.DB) {
		exec(t, db, "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, v INT)")
		result := exec(t, db, "INSERT INTO t (v) VALUES (?), (?)", 1, 2)
		testkit.Equal(t, testkit.Must(result.RowsAffected()), 2, "rows")
		testkit.Equal(t, testkit.Must(result.LastInsertId()), 1, "id")
		testkit.Equal(t, testkit.Must(exec(t, db, "UPDATE t SET v = 1").RowsAffected()), 1, "rows changed")
		testkit.Equal(t, testkit.Must(exec(t, db, "SELECT * FROM t WHERE v = ?", 1).RowsAffected()), 0, "rows of a SELECT")
		wantNumber(t, testkit.ErrorOf(db.Exec("INSERT INTO t VALUES (?, 1)", 1)), 1062)

		conn := testkit.Must(db.Conn(t.Context()))
		defer conn.Close()
		testkit.Check(t, conn.Raw(func(raw any) error {
			result, err := raw.(driver.ExecerContext).ExecContext(t.Context(), "INSERT INTO t VALUES (7, 0); SELECT 1; UPDATE t SET v = 9", nil)
			testkit.Check(t, err)
			all := result.(mysql.Result)
			if !slices.Equal(all.AllRowsAffected(), []int64{1, 0, 3}) || !slices.Equal(all.AllLastInsertIds(), []int64{7, 0, 0}) {
				t.Errorf("got counts %v and IDs %v", all.AllRowsAffected(), all.AllLastInsertIds())
			}
			return nil
		}))

		found := s.Open(t, "clientFoundRows=true")
		exec(t, found, "CREATE TABLE t AS SELECT 1 v")
		testkit.Equal(t, testkit.Must(exec(t, found, "UPDATE t SET v = 1").RowsAffected()), 1, "rows found")
	})
}

type valuer struct{ value driver.Value }

func (v valuer) Value() (driver.Value, error) { return v.value, nil }

func TestArgumentsOfEveryType(t *testing.T) {
	type (
		small uint8
		name  string
		blob  []byte
		flag  bool
	)
	seven := 7
	pointer := &seven
	paris := time.FixedZone("", 3600)
	cases := []struct {
		arg  any
		want string
	}{
		{nil, "NULL"}, {[]byte(nil), "NULL"}, {json.RawMessage(nil), "NULL"}, {(*int)(nil), "NULL"}, {(*valuer)(nil), "NULL"}, {sql.NullInt32{}, "NULL"},
		{int64(math.MinInt64), "-9223372036854775808"}, {uint64(math.MaxUint64), "18446744073709551615"},
		{valuer{uint64(math.MaxUint64)}, "18446744073709551615"}, {small(255), "255"}, {&pointer, "7"}, {int8(-128), "-128"},
		{true, "1"}, {flag(false), "0"}, {1.5, "1.5"}, {float32(-0.25), "-0.25"},
		{"", ""}, {[]byte{}, ""}, {name("é😀"), "é😀"}, {blob("a\x00b"), "a\x00b"}, {`'"\%_` + "\n\x1a", `'"\%_` + "\n\x1a"},
		{time.Time{}, "0000-00-00"}, {time.Date(2024, 1, 2, 1, 0, 0, 0, paris), "2024-01-02"},
		{time.Date(9999, 12, 31, 23, 59, 59, 999999000, time.UTC), "9999-12-31 23:59:59.999999"},
		{time.Date(1, 1, 1, 0, 0, 1, 0, time.UTC), "0001-01-01 00:00:01"},
	}
	for _, params := range []string{"", "interpolateParams=true", "statementCache=0"} {
		t.Run(params, func(t *testing.T) {
			eachDB(t, params, func(t *testing.T, _ *mysqltest.Server, db *sql.DB) {
				for _, c := range cases {
					expect(t, db, c.want, "SELECT ?", c.arg)
				}
				testkit.WantText(t, testkit.ErrorOf(db.Exec("SELECT ?", []int{1})), "unsupported type []int")
				testkit.WantText(t, testkit.ErrorOf(db.Exec("SELECT ?", valuer{valuer{1}})), "not a plain value")
				testkit.WantText(t, testkit.ErrorOf(db.Exec("SELECT ?", sql.Named("a", 1))), `"a"`, "only ? placeholders")
				testkit.WantText(t, testkit.ErrorOf(db.Exec("SELECT ?", time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC))), "argument 1", "year 10000")
				testkit.WantText(t, testkit.ErrorOf(db.Exec("SELECT ?, ?", 1)), "expected 2 arguments, got 1")
				testkit.WantText(t, testkit.ErrorOf(db.Exec("SELECT 1", 1)), "expected 0 arguments, got 1")

				exec(t, db, "CREATE TABLE t (j JSON)")
				exec(t, db, "INSERT INTO t VALUES (?)", json.RawMessage(`{"a": "é\n"}`))
				expect(t, db, `{"a": "é\n"}`, "SELECT j FROM t")
			})
		})
	}
}

func TestTimesUseTheConfiguredZone(t *testing.T) {
	eachDB(t, "parseTime=true&loc=Asia%2FTokyo&timeTruncate=1s", func(t *testing.T, _ *mysqltest.Server, db *sql.DB) {
		instant := time.Date(2024, 6, 1, 3, 0, 0, 0, time.UTC)
		exec(t, db, "CREATE TABLE t (at DATETIME(6))")
		exec(t, db, "INSERT INTO t VALUES (?)", instant.Add(900*time.Millisecond))
		expect(t, db, "2024-06-01 12:00:00.000000", "SELECT CAST(at AS CHAR) FROM t")
		for _, got := range []time.Time{
			get[time.Time](t, db, "SELECT at FROM t"),
			get[time.Time](t, db, "SELECT at FROM t WHERE ?", true),
			testkit.Must(millrace.One[time.Time](t.Context(), db, "SELECT at FROM t")),
		} {
			if !got.Equal(instant) || got.Location().String() != "Asia/Tokyo" {
				t.Errorf("got %v, want %v in Tokyo", got, instant)
			}
		}
	})
}

func TestSeveralResultSets(t *testing.T) {
	eachDB(t, "multiStatements=true", func(t *testing.T, _ *mysqltest.Server, db *sql.DB) {
		exec(t, db, "CREATE PROCEDURE p(n INT) BEGIN SELECT n; SELECT 'a', 'b' FROM DUAL WHERE n > 1; "+
			"IF n = 3 THEN SIGNAL SQLSTATE '45000'; END IF; END")
		id := connectionID(t, db)
		expect(t, db, "1|2,3", "DO 1; SELECT 1; DO 2; SELECT 2, 3; DO 3")
		expect(t, db, "", "DO 1; DO 2")
		for range 2 {
			expect(t, db, "1|", "CALL p(?)", 1)
			expect(t, db, "2|a,b", "CALL p(?)", 2)
		}

		got, err := dump(t.Context(), db, "CALL p(?)", 3)
		testkit.Equal(t, got, "3|a,b", "rows before the error")
		wantNumber(t, err, 1644)
		wantNumber(t, db.QueryRow("CALL p(3)").Scan(new(int)), 1644)
		wantNumber(t, testkit.ErrorOf(db.Exec("CALL p(3)")), 1644)
		wantNumber(t, testkit.ErrorOf(millrace.All[int](t.Context(), db, "CALL p(3)")), 1644)

		rows := testkit.Must(db.Query("SELECT 1 a UNION SELECT 2; SELECT 3 b"))
		if !rows.Next() || !rows.NextResultSet() || testkit.Must(rows.Columns())[0] != "b" || !rows.Next() || rows.NextResultSet() {
			t.Errorf("could not skip to the second result set: %v", rows.Err())
		}
		testkit.Check(t, rows.Close())

		results := testkit.Must(millrace.Open(t.Context(), db, "SELECT 1; SELECT 'x'"))
		for n, err := range millrace.NextSet[int](results) {
			testkit.Check(t, err)
			testkit.Equal(t, n, 1, "first set")
		}
		for s, err := range millrace.NextSet[string](results) {
			testkit.Check(t, err)
			testkit.Equal(t, s, "x", "second set")
		}
		testkit.Check(t, results.Close())
		testkit.Equal(t, connectionID(t, db), id, "connection")
	})
}

func TestValuesOverSixteenMiB(t *testing.T) {
	const packet = 1<<24 - 1
	eachDB(t, "", func(t *testing.T, s *mysqltest.Server, db *sql.DB) {
		s.NeedLargePackets(t)
		if testenv.Race && !s.MariaDB {
			t.Skip("one server is enough under the race detector, which makes this slow")
		}
		read := func(db *sql.DB, size int, binary bool) {
			query := "SELECT CONCAT(REPEAT('aaaaaaaa', " + strconv.Itoa(size/8) + "), REPEAT('z', " + strconv.Itoa(size%8) + "))"
			var got string
			if binary {
				got = testkit.Must(millrace.One[string](t.Context(), db, query))
			} else {
				got = get[string](t, db, query)
			}
			testkit.Equal(t, got == strings.Repeat("a", size/8*8)+strings.Repeat("z", size%8), true, "the value is whole")
		}
		write := func(db *sql.DB, size int) {
			value := strings.Repeat("a", size-1) + "z"
			testkit.Equal(t, get[uint32](t, db, "SELECT CRC32(?)", value), crc32.ChecksumIEEE([]byte(value)), "checksum")
		}
		read(db, packet-4, false) // these two fill a row's packet exactly
		read(db, packet-6, true)
		read(db, 20_000_001, false) // the row starts like the end of the rows
		write(db, packet+5)         // inside the command
		write(db, 33<<20)           // ahead of it

		const prefix, suffix = "SELECT LENGTH('", "')"
		fill := packet - 1 - len(prefix+suffix)
		testkit.Equal(t, get[int](t, db, prefix+strings.Repeat("a", fill)+suffix), fill, "a query that fills its packet")

		compressed := s.Open(t, "compress=true")
		read(compressed, 20_000_001, true)
		write(compressed, packet+5)
	})
}

func TestLongArgumentsGoInParts(t *testing.T) {
	eachDB(t, "maxAllowedPacket=1024", func(t *testing.T, _ *mysqltest.Server, db *sql.DB) {
		a, b := strings.Repeat("ab", 3000), []byte(strings.Repeat("c", 1017))
		for range 2 {
			expect(t, db, a+",5,"+string(b), "SELECT ?, ?, ?", a, 5, b)
			expect(t, db, "x,5,y", "SELECT ?, ?, ?", "x", 5, "y")
		}
		id := connectionID(t, db)
		testkit.WantIs(t, testkit.ErrorOf(db.Exec("SELECT '"+a+"'")), mysql.ErrPktTooLarge)
		testkit.Equal(t, connectionID(t, db), id, "connection")
	})
}

func TestCompression(t *testing.T) {
	eachDB(t, "compress=true", func(t *testing.T, s *mysqltest.Server, db *sql.DB) {
		expect(t, db, "Compression,ON", "SHOW STATUS LIKE 'Compression'")
		if !s.MariaDB && !s.IsOld() {
			expect(t, db, "Compression_algorithm,zstd", "SHOW STATUS LIKE 'Compression_algorithm'")
		}
		query := "SELECT n, SHA2(n, 256) FROM " + series(4) + " ORDER BY n"
		want := testkit.Must(dump(t.Context(), s.Open(t), query))
		expect(t, db, want, query)
		expect(t, openTapped(t, s.DSN(t, "compress=true"), &tap{classic: true}), want, query+" LIMIT ?", 10000) // zlib
	})
}

func TestStatementWhileRowsAreOpenFailsAndLeavesThem(t *testing.T) {
	eachDB(t, "", func(t *testing.T, _ *mysqltest.Server, db *sql.DB) {
		tx := testkit.Must(db.Begin())
		prepared := testkit.Must(tx.Prepare("SELECT 1"))
		for _, count := range []int{2, 10000} {
			rows := testkit.Must(tx.Query("SELECT n FROM "+series(4)+" ORDER BY n LIMIT ?", count))
			seen := 0
			for ; rows.Next(); seen++ {
				if seen == 1 {
					testkit.WantIs(t, testkit.ErrorOf(tx.Exec("DO 1")), mysql.ErrBusyBuffer)
					testkit.WantIs(t, testkit.ErrorOf(tx.Query("SELECT ?", 1)), mysql.ErrBusyBuffer)
					testkit.WantIs(t, testkit.ErrorOf(tx.Prepare("SELECT 2")), mysql.ErrBusyBuffer)
					testkit.Check(t, prepared.Close())
				}
				var n int
				testkit.Check(t, rows.Scan(&n))
				testkit.Equal(t, n, seen, "row")
			}
			testkit.Check(t, rows.Err())
			testkit.Equal(t, seen, count, "rows")
		}
		testkit.Equal(t, counter(t, tx, "Com_stmt_close"), 1, "statements closed")
		testkit.Check(t, tx.Commit())
	})
}

func TestTransactions(t *testing.T) {
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		db := s.Open(t)
		exec(t, db, "CREATE TABLE t (v INT)")
		writer := testkit.Must(db.Begin())
		exec(t, writer, "INSERT INTO t VALUES (?)", 1)
		for level, want := range map[sql.IsolationLevel]string{sql.LevelReadUncommitted: "1", sql.LevelReadCommitted: "", sql.LevelDefault: ""} {
			reader := testkit.Must(db.BeginTx(t.Context(), &sql.TxOptions{Isolation: level, ReadOnly: true}))
			expect(t, reader, want, "SELECT v FROM t")
			wantNumber(t, testkit.ErrorOf(reader.Exec("INSERT INTO t VALUES (2)")), 1792)
			testkit.Check(t, reader.Commit())
		}
		testkit.Check(t, writer.Rollback())
		expect(t, db, "", "SELECT v FROM t")

		writer = testkit.Must(db.BeginTx(t.Context(), &sql.TxOptions{Isolation: sql.LevelSerializable}))
		exec(t, writer, "INSERT INTO t VALUES (3)")
		testkit.Check(t, writer.Commit())
		expect(t, db, "3", "SELECT v FROM t")
		testkit.WantText(t, testkit.ErrorOf(db.BeginTx(t.Context(), &sql.TxOptions{Isolation: sql.LevelSnapshot})), "unsupported isolation level")
	})
}

func TestColumnNames(t *testing.T) {
	eachDB(t, "columnsWithAlias=true", func(t *testing.T, _ *mysqltest.Server, db *sql.DB) {
		exec(t, db, "CREATE TABLE t (v INT)")
		for range 2 {
			rows := testkit.Must(db.Query("SELECT u.v, 1 w FROM t u WHERE v = ?", 1))
			names := testkit.Must(rows.Columns())
			testkit.Equal(t, strings.Join(names, " "), "u.v w", "names")
			names[0] = "changed by the caller"
			testkit.Check(t, rows.Close())
		}
	})
}

func TestSessionSettings(t *testing.T) {
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		cases := map[string]string{
			"":                          "utf8mb4_general_ci",
			"collation=utf8mb4_bin":     "utf8mb4_bin",
			"collation=latin2_czech_cs": "latin2_czech_cs",
			"charset=nonesuch,latin1":   "latin1_swedish_ci",
			"charset=ascii&collation=ascii_bin&maxAllowedPacket=0": "ascii_bin",
		}
		if !s.MariaDB && !s.IsOld() { // its number does not fit the handshake's byte
			cases["collation=utf8mb4_0900_as_ci"] = "utf8mb4_0900_as_ci"
		}
		dsn := s.DSN(t)
		for params, want := range cases {
			expect(t, single(t, mysqltest.WithParams(dsn, params)), want, "SELECT @@collation_connection")
		}
		expect(t, single(t, mysqltest.WithParams(dsn, "time_zone=%27%2B03:00%27&sql_select_limit=5")), "+03:00,5", "SELECT @@time_zone, @@sql_select_limit")
		wantNumber(t, single(t, mysqltest.WithParams(dsn, "nonesuch=1")).Ping(), 1193)
		wantNumber(t, single(t, mysqltest.WithParams(dsn, "charset=nonesuch")).Ping(), 1115)
		wantNumber(t, single(t, mysqltest.WithParams(dsn, "collation=utf8mb4_nonesuch")).Ping(), 1273)
	})
}

func TestResetConnection(t *testing.T) {
	eachDB(t, "resetConnection=true&sql_select_limit=5", func(t *testing.T, s *mysqltest.Server, db *sql.DB) {
		const state = "SELECT CONNECTION_ID(), DATABASE(), @v, @@sql_select_limit, @@collation_connection, @@autocommit, IS_USED_LOCK(DATABASE()), ?"
		prepared := testkit.Must(db.Prepare("SELECT ? + 1"))
		want := testkit.Must(dump(t.Context(), db, state, 1))

		conn := testkit.Must(db.Conn(t.Context()))
		for _, change := range []string{"CREATE TEMPORARY TABLE tmp (v INT)", "SET @v = 1, sql_select_limit = 9, autocommit = 0",
			"SET NAMES latin1", "DO GET_LOCK(DATABASE(), 0)", "USE mysql"} {
			exec(t, conn, change)
		}
		testkit.Check(t, conn.Close())

		expect(t, db, want, state, 1)
		wantNumber(t, testkit.ErrorOf(db.Exec("SELECT * FROM tmp")), 1146)
		var n int
		testkit.Check(t, prepared.QueryRow(2).Scan(&n))
		testkit.Equal(t, n, 3, "a statement prepared before the reset")

		bare := single(t, mysqltest.WithParams(s.RootDSN, "resetConnection=true"))
		exec(t, bare, "USE mysql")
		expect(t, bare, "NULL", "SELECT DATABASE()")
	})
}

func TestRejectReadOnlyRetriesOnlyWhatHasNotRun(t *testing.T) {
	eachDB(t, "rejectReadOnly=true&multiStatements=true", func(t *testing.T, _ *mysqltest.Server, db *sql.DB) {
		exec(t, db, "CREATE TABLE t (v INT)")
		exec(t, db, "SET SESSION TRANSACTION READ ONLY")
		exec(t, db, "INSERT INTO t VALUES (?)", 1)
		_, err := db.ExecContext(context.Background(), "INSERT INTO t VALUES (2); SET SESSION TRANSACTION READ ONLY; INSERT INTO t VALUES (3)")
		wantNumber(t, err, 1792)
		exec(t, db, "INSERT INTO t VALUES (4)")
		exec(t, db, "CREATE PROCEDURE p() BEGIN INSERT INTO t VALUES (5); START TRANSACTION READ ONLY; INSERT INTO t VALUES (6); END")
		wantNumber(t, testkit.ErrorOf(db.Exec("CALL p()")), 1792)
		expect(t, db, "1;2;4;5", "SELECT v FROM t ORDER BY v")
	})
}

func TestChangedRowsOfAQuery(t *testing.T) {
	eachDB(t, "multiStatements=true", func(t *testing.T, _ *mysqltest.Server, db *sql.DB) {
		conn := testkit.Must(db.Conn(t.Context()))
		defer conn.Close()
		exec(t, conn, "CREATE TABLE t (n INT)")
		for query, want := range map[string]string{
			"INSERT INTO t VALUES (1), (2); SELECT 1; DELETE FROM t": "4 true", "DELETE FROM t": "0 true", "SELECT 1": "0 false",
		} {
			testkit.Must(dump(t.Context(), conn, query))
			testkit.Check(t, conn.Raw(func(raw any) error {
				testkit.Equal(t, fmt.Sprint(raw.(interface{ ChangedRows() (int64, bool) }).ChangedRows()), want, query)
				return nil
			}))
		}
	})
}
