package differential

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	theirmysql "github.com/go-sql-driver/mysql"

	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/peers/internal/spell"
)

const lenient = "sql_mode=%27%27" // lets tables hold zero dates

var mysqlOptions = []string{
	"",
	"parseTime=true",
	"parseTime=true&loc=America%2FNew_York&tinyInt1IsBool=true",
	"interpolateParams=true&columnsWithAlias=true&tinyInt1IsBool=true&clientFoundRows=true",
	"interpolateParams=true&parseTime=true&loc=Asia%2FKolkata&timeTruncate=1ms&multiStatements=true",
	"compress=true&charset=latin1&timeTruncate=1s",
}

// The incumbent warns of harmless sequence numbers in compressed replies.
func init() { _ = theirmysql.SetLogger(&theirmysql.NopLogger{}) }

// mysqlPair undoes a hostile server's defaults for the incumbent. Our driver must do so itself.
func mysqlPair(t *testing.T, s *mysqltest.Server, dsn, options string) pair {
	theirs := dsn
	if s.Hostile {
		theirs = mysqltest.WithParams(dsn, "charset=utf8mb4&autocommit=1&completion_type=0")
	}
	return openPair(t, "mysql", mysqltest.WithParams(theirs, options), "millrace-mysql", mysqltest.WithParams(dsn, options), options)
}

func mysqlPairs(t *testing.T, s *mysqltest.Server) (pairs []pair) {
	dsn := s.DSN(t, lenient)
	for _, options := range mysqlOptions {
		pairs = append(pairs, mysqlPair(t, s, dsn, options))
	}
	return pairs
}

// selection wraps some columns in expressions, which servers describe and code unlike columns.
func selection(r random, declarations []string, columns []int) string {
	var list []string
	for _, i := range columns {
		form := "%s"
		if r.oneIn(4) && !strings.HasPrefix(declarations[i], "VECTOR") { // few functions take one
			form = oneOf(r, "COALESCE(%s)", "IF(id & 1, %s, NULL)", "(SELECT %s)", "NULLIF(%s, NULL)", "CONCAT(%s)", "%s IS NULL", "COALESCE(NULL, NULL) /* %s */")
		}
		list = append(list, fmt.Sprintf(form+" AS `%s`", fmt.Sprint("c", i), fmt.Sprintf(form, declarations[i])))
	}
	return strings.Join(list, ", ")
}

func TestMySQLReadsAgree(t *testing.T) {
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		t.Parallel()
		r, pairs := newRandom(uint64(s.Major)), mysqlPairs(t, s)
		for round := range *rounds {
			table := fmt.Sprint("t", round)
			declarations := createTable(t, pairs[0].theirs, s, r, table, 60)
			for _, p := range pairs {
				for columns := r.Perm(len(declarations)); len(columns) > 0; {
					width := min(r.between(1, 10), len(columns))
					query := fmt.Sprintf("SELECT %s FROM %s WHERE id >= ? ORDER BY id", selection(r, declarations, columns[:width]), table)
					columns = columns[width:]
					p.agreeOnQuery(t, r, query, oneOf(r, 0, 40, 50, 50, 50, 59, 60))
				}
			}
		}
	})
}

// agreeOnQuery runs a query of one placeholder as text, with an argument, and prepared.
func (p pair) agreeOnQuery(t *testing.T, r random, query string, arg int) {
	t.Helper()
	for _, how := range []string{"as text", "with an argument", "prepared"} {
		facts := p.agree(t, r, how+": "+query, func(db *sql.DB, r random) []fact {
			if how == "as text" {
				facts := observe(db, r, false, strings.Replace(query, "?", fmt.Sprint(arg), 1))
				return slices.DeleteFunc(facts, func(f fact) bool { // the digits that text loses are one of mysqlDifferences
					hasFloat := strings.Contains(query, "FLOAT") && (strings.Contains(f.about, "FLOAT") || strings.Contains(f.about, "DOUBLE(") || strings.HasSuffix(f.about, "RawBytes"))
					return hasFloat && !strings.Contains(p.options, "interpolateParams")
				})
			}
			return observe(db, r, how == "prepared", query, arg)
		})
		if !succeeded(facts) {
			t.Errorf("%s: %s", query, facts[len(facts)-1].outcome)
		}
	}
}

func isBinary(arg any) bool {
	v := reflect.ValueOf(arg)
	return v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8 && !utf8.Valid(v.Bytes())
}

func TestMySQLArgumentsAgree(t *testing.T) {
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		t.Parallel()
		r := newRandom(uint64(s.Major))
		for _, p := range mysqlPairs(t, s) {
			for range 60 * *rounds {
				arg := r.argument(time.Microsecond)
				if r.oneIn(6) {
					arg = oneOf[any](r, uint64(math.MaxUint64), uint(1<<31), int8(-128), time.Time{}, json.RawMessage(`{"é": 1}`), sql.Null[int32]{V: 7, Valid: true})
				}
				query := oneOf(r, "SELECT ? AS v", "SELECT HEX(?) AS v", "SELECT CONCAT('<', ?, '>') AS v", "SELECT ? + 0 AS v", "SELECT COALESCE(?, 9007199254740993) AS v")
				if isBinary(arg) {
					query = "SELECT HEX(?) AS v" // we send a blob, which is one of mysqlDifferences
				}
				query += fmt.Sprintf(" /* %d */", r.Uint64()) // new to our cache; see TestAKeptStatementLosesNoDigits
				p.agree(t, r, fmt.Sprintf("%s with %T %.100s", query, arg, spell.Value(arg)), func(db *sql.DB, r random) []fact { return observe(db, r, false, query, arg) })
			}
		}
	})
}

// Each connection writes to a temporary table of its own, under the same name.
func TestMySQLWritesAgree(t *testing.T) {
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		t.Parallel()
		r := newRandom(uint64(s.Major))
		for _, p := range mysqlPairs(t, s) {
			exec := func(query string, args ...any) bool {
				return succeeded(p.agree(t, r, fmt.Sprintf("%s with %.100v", query, args), func(db *sql.DB, _ random) []fact { return observeExec(db, query, args...) }))
			}
			if !exec("SET sql_mode = '"+oneOf(r, "STRICT_ALL_TABLES", "", "NO_BACKSLASH_ESCAPES,ANSI_QUOTES")+"'") ||
				!exec("CREATE TEMPORARY TABLE w (id SERIAL, k INT UNIQUE, i BIGINT, d DECIMAL(30,8), f DOUBLE, s TEXT, b BLOB, m DATETIME(6))") {
				t.Fatal("the table was not made")
			}
			for range 40 * *rounds {
				column, key := oneOf(r, "i", "d", "f", "s", "s", "b", "m"), r.IntN(15)
				exec(oneOf(r,
					"INSERT INTO w ("+column+", k) VALUES (?, ?)",
					"INSERT IGNORE INTO w ("+column+", k) VALUES (?, ?), (NULL, NULL)",
					"INSERT INTO w ("+column+", k) VALUES (?, ?) ON DUPLICATE KEY UPDATE i = 1",
					"REPLACE INTO w ("+column+", k) VALUES (?, ?)",
					"UPDATE w SET "+column+" = ? WHERE k > ?",
					"DELETE FROM w WHERE ? IS NULL AND k = ?",
				), r.argument(time.Microsecond), key)
				if r.oneIn(5) {
					// A number may have become a date with no month, which is one of mysqlDifferences.
					p.agreeOnQuery(t, r, "SELECT id, k, i, d, f, s, b, CONCAT(m) FROM w WHERE id > ? ORDER BY id", 0)
				}
			}
		}
	})
}

func TestMySQLRepliesOfEveryShapeAgree(t *testing.T) {
	const midway = "SELECT n, (SELECT 1 UNION SELECT n) FROM (SELECT 1 AS n UNION ALL SELECT 1 UNION ALL SELECT 2) AS numbers"
	queries := []string{
		"", "DO 1", "SELEC 1", "SELECT nothing", "SELECT ?", "SELECT 1 FROM DUAL WHERE FALSE", midway,
		"SELECT 1; SELECT 'a', 2.5", "DO 1; SELECT 1; DO 2; SELECT 2; DO 3", "SELECT 1; SELECT nothing; SELECT 2", "DO 1; SELECT nothing",
		"CALL two_sets(FALSE)", "CALL two_sets(TRUE)", "SHOW VARIABLES LIKE 'port'", "SELECT REPEAT('é', 70000) AS wide",
		"SELECT 1, -1, 1.0, 1e0, 18446744073709551615, 'a', X'ff', b'1', TRUE, NULL, DATE'2024-01-02', TIME'-01:02:03.5'",
		"SELECT COUNT(*), SUM(1), AVG(1), BIT_OR(1), STD(1), MAX(DATE'2024-01-02'), GROUP_CONCAT('a'), JSON_ARRAY(1), 1/0",
	}
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		t.Parallel()
		r, pairs := newRandom(0), mysqlPairs(t, s)
		_, err := pairs[0].theirs.Exec(`CREATE PROCEDURE two_sets(fail BOOL) BEGIN
			SELECT 1 AS a; IF fail THEN SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'no'; END IF; SELECT 'b' AS b, 2.5 AS c; END`)
		testkit.Check(t, err)
		for _, p := range pairs {
			for _, query := range queries {
				p.agree(t, r, "Query "+query, func(db *sql.DB, r random) []fact { return observe(db, r, false, query) })
				p.agree(t, r, "Prepare "+query, func(db *sql.DB, r random) []fact { return observe(db, r, true, query) })
				p.agree(t, r, "Exec "+query, func(db *sql.DB, _ random) []fact { return observeExec(db, query) })
			}
			for _, args := range [][]any{{1, 2}, {sql.Named("a", 1)}, {sql.Out{Dest: new(int)}}} {
				p.agree(t, r, fmt.Sprint("the arguments ", args), func(db *sql.DB, r random) []fact { return observe(db, r, false, "SELECT ?", args...) })
			}
		}
	})
}

// MySQL remembers the types of a prepared statement's arguments, and we keep statements.
func TestAKeptStatementLosesNoDigits(t *testing.T) {
	wantOnPage(t, "migrating-mysql.md", "The type of an expression with a placeholder")
	for _, s := range mysqltest.MySQL(t) {
		r, p := newRandom(0), mysqlPair(t, s, s.DSN(t), "")
		for _, arg := range []any{1.5, nil, 1, nil, "1", nil, "1e100", "9007199254740993", "1e100", nil} {
			const query = "SELECT COALESCE(?, 9007199254740993) AS v"
			p.agree(t, r, fmt.Sprint(query, " with ", arg), func(db *sql.DB, r random) []fact { return observe(db, r, false, query, arg) })
		}
		for db, want := range map[*sql.DB]string{p.theirs: "VARCHAR", p.ours: "BIGINT"} {
			observe(db, r, false, "SELECT ?", 1)
			if got := observe(db, r, false, "SELECT ?", nil); !strings.Contains(got[0].outcome, want) || got[1].outcome != "NULL" {
				t.Errorf("got %q, want a NULL %s", got[:2], want)
			}
		}
	}
}

var mysqlDifferences = []difference{
	{
		name: "A wall clock that `loc` skips", options: "parseTime=true&loc=America%2FNew_York", query: "SELECT TIMESTAMP'2024-03-10 02:30:00'",
		theirs: `time.Time 2024-03-10T01:30:00-05:00 in "America/New_York"`, ours: "an error",
	},
	{
		name: "A `time.Time` argument's nanoseconds", query: "SELECT CONCAT(?)", args: []any{time.Date(2024, 12, 31, 23, 59, 59, 999999999, time.UTC)},
		theirs: `[]uint8 "2024-12-31 23:59:59.999999999"`, ours: `[]uint8 "2024-12-31 23:59:59.999999"`,
	},
	{
		name: "An unsigned `sql.Null[T]` argument", query: "SELECT CONCAT(?)", args: []any{sql.Null[uint64]{V: math.MaxUint64, Valid: true}},
		theirs: "an error", ours: `[]uint8 "18446744073709551615"`,
	},
	{
		name: "Bytes that are not UTF-8", onlyMariaDB: true, query: "SELECT HEX(v) FROM (SELECT ? AS v UNION ALL SELECT ?) AS x",
		args: []any{[]byte{0xff, 0xfe, 0, 0x80}, []byte{0xff}}, theirs: `[]uint8 "3F3F003F"`, ours: `[]uint8 "FFFE0080"`,
	},
	{name: "A `FLOAT` in a query without arguments", query: "SELECT single FROM odd", theirs: "float32 1.67772e+07", ours: "float32 1.6777216e+07"},
	{
		name: "A `TIMESTAMP` in an hour that `loc` repeats", options: "parseTime=true&loc=America%2FNew_York", query: "SELECT repeated FROM odd",
		theirs: `time.Time 2024-11-03T01:30:00-04:00 in "America/New_York"`, ours: "an error",
	},
	{name: "2024-00-00", options: "parseTime=true", query: "SELECT part_zero FROM odd", theirs: `time.Time 2023-11-30T00:00:00Z in "UTC"`, ours: "an error"},
	{name: "2024-02-30", options: "parseTime=true", query: "SELECT no_such_day FROM odd", theirs: `time.Time 2024-03-01T00:00:00Z in "UTC"`, ours: "an error"},
	{
		name: "`FROM_UNIXTIME` of a float", onlyMariaDB: true, options: "time_zone=%27%2B00%3A00%27",
		query: "SELECT FROM_UNIXTIME(1e0) FROM odd WHERE ?", args: []any{1}, theirs: "an error", ours: `[]uint8 "1970-01-01 00:00:01.000000"`,
	},
}

func TestMySQLDiffersOnlyAsDocumented(t *testing.T) {
	mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
		dsn := s.DSN(t, "sql_mode=%27ALLOW_INVALID_DATES%27")
		_, err := mysqltest.Open(t, dsn).Exec("CREATE TABLE odd (part_zero DATE, no_such_day DATE, single FLOAT, repeated TIMESTAMP NULL) " +
			"SELECT '2024-00-00' AS part_zero, '2024-02-30' AS no_such_day, 16777216 AS single, '2024-11-03 01:30:00' AS repeated")
		testkit.Check(t, err)
		for _, d := range mysqlDifferences {
			if s.MariaDB || !d.onlyMariaDB {
				t.Run(d.name, func(t *testing.T) { d.hold(t, mysqlPair(t, s, dsn, d.options), "migrating-mysql.md") })
			}
		}
	})
}
