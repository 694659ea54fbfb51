package mysql_test

import (
	"database/sql"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
)

// A typeCase is a column type with its extremes. Each table also gets a NULL.
type typeCase struct {
	declared string
	name     string // DatabaseTypeName
	scanType string // when NOT NULL
	only     string // the prefix of the servers' names that have it
	values   []sample
}

func (c typeCase) isRoundedInText() bool {
	return c.name == "FLOAT" || c.name == "DOUBLE" && strings.Contains(c.declared, "(")
}

// A sample is a literal, what Scan puts in an any, and the text of a frame's value
// if that is not the same.
type sample struct {
	literal string
	scanned any
	text    string
}

func integers(values ...int64) (samples []sample) {
	for _, v := range values {
		samples = append(samples, sample{literal: strconv.FormatInt(v, 10), scanned: v})
	}
	return samples
}

func texts(values ...string) (samples []sample) {
	for _, v := range values {
		samples = append(samples, sample{literal: fmt.Sprintf("CONVERT(X'%x' USING utf8mb4)", v), scanned: []byte(v)})
	}
	return samples
}

func blobs(values ...string) (samples []sample) {
	for _, v := range values {
		samples = append(samples, sample{literal: fmt.Sprintf("X'%x'", v), scanned: []byte(v)})
	}
	return samples
}

func everyByte() string {
	var all []byte
	for i := range 256 {
		all = append(all, byte(i), '\\', byte(i), '\'')
	}
	return string(all)
}

var awkwardText = []string{"", "NULL", `\N`, "a\tb\nc\r\x00\x1a\\'\"", "é中😀\\", strings.Repeat("x", 251)}

var typeCases = []typeCase{
	{"TINYINT", "TINYINT", "int8", "", integers(-128, 0, 127)},
	{"TINYINT UNSIGNED", "UNSIGNED TINYINT", "uint8", "", integers(0, 251, 255)},
	{"SMALLINT", "SMALLINT", "int16", "", integers(-32768, 32767)},
	{"SMALLINT UNSIGNED", "UNSIGNED SMALLINT", "uint16", "", integers(0, 65535)},
	{"MEDIUMINT", "MEDIUMINT", "int32", "", integers(-8388608, -1, 8388607)},
	{"MEDIUMINT UNSIGNED", "UNSIGNED MEDIUMINT", "uint32", "", integers(0, 16777215)},
	{"INT", "INT", "int32", "", integers(math.MinInt32, math.MaxInt32)},
	{"INT UNSIGNED", "UNSIGNED INT", "uint32", "", integers(0, math.MaxUint32)},
	{"INT(6) ZEROFILL", "UNSIGNED INT", "uint32", "", integers(0, 42)},
	{"BIGINT", "BIGINT", "int64", "", integers(math.MinInt64, math.MaxInt64)},
	{"BIGINT UNSIGNED", "UNSIGNED BIGINT", "uint64", "", append(integers(1, math.MaxInt64), texts("9223372036854775808", "18446744073709551615")...)},
	{"YEAR", "YEAR", "uint16", "", integers(0, 1901, 2155)},
	{"FLOAT", "FLOAT", "float32", "", []sample{{"0.1", float32(0.1), ""}, {"-3.4e38", float32(-3.4e38), "-3.4e+38"}, {"0", float32(0), ""}}},
	{"DOUBLE", "DOUBLE", "float64", "", []sample{{"0.1", 0.1, ""}, {"1.7976931348623157e308", math.MaxFloat64, ""}, {"-2.2250738585072014e-308", -2.2250738585072014e-308, ""}}},
	{"DECIMAL(9,2)", "DECIMAL", "string", "", texts("-9999999.99", "-0.50", "0.00", "1.15")},
	{"DECIMAL(18,0) UNSIGNED", "DECIMAL", "string", "", texts("0", "999999999999999999")},
	{"DECIMAL(20,4)", "DECIMAL", "string", "", texts("1234567890123456.7891", "-9999999999999999.9999")},
	{"DECIMAL(65,30)", "DECIMAL", "string", "", texts("-"+strings.Repeat("9", 35)+"."+strings.Repeat("9", 30), "0."+strings.Repeat("0", 29)+"1")},
	{"DECIMAL(8,2) ZEROFILL", "DECIMAL", "string", "", []sample{{"12.5", []byte("000012.50"), "12.50"}}},
	{"BIT(1)", "BIT", "[]uint8", "", []sample{{"0", []byte{0}, "0"}, {"1", []byte{1}, "1"}}},
	{"BIT(14)", "BIT", "[]uint8", "", []sample{{"0x3132", []byte("12"), "12594"}, {"9", []byte{0, 9}, "9"}}},
	{"BIT(64)", "BIT", "[]uint8", "", []sample{{"~0", []byte("\xff\xff\xff\xff\xff\xff\xff\xff"), "18446744073709551615"}}},
	{"DATE", "DATE", "sql.NullTime", "", texts("0000-00-00", "0001-01-01", "2024-00-00", "2024-02-30", "2024-02-29", "9999-12-31")},
	{"DATETIME", "DATETIME", "sql.NullTime", "", texts("0000-00-00 00:00:00", "1000-01-01 00:00:00", "2024-03-00 01:02:03", "9999-12-31 23:59:59")},
	{"DATETIME(6)", "DATETIME", "sql.NullTime", "", texts("1969-12-31 23:59:59.999999", "2024-01-01 00:00:00.000000", "9999-12-31 23:59:59.999999")},
	{"TIMESTAMP(3)", "TIMESTAMP", "sql.NullTime", "", texts("0000-00-00 00:00:00.000", "1970-01-01 00:00:01.001", "2038-01-19 03:14:07.999")},
	{"TIME", "TIME", "string", "", texts("-838:59:59", "-01:30:00", "00:00:00", "24:00:00", "838:59:59")},
	{"TIME(6)", "TIME", "string", "", texts("-00:00:00.000001", "00:00:00.000000", "838:59:58.999999")},
	{"CHAR(255)", "CHAR", "string", "", texts(awkwardText...)},
	{"VARCHAR(300)", "VARCHAR", "string", "", texts(append(awkwardText, " padded ")...)},
	{"VARCHAR(9) CHARACTER SET latin1", "VARCHAR", "string", "", texts("é€", "")},
	{"VARCHAR(9) CHARACTER SET utf16", "VARCHAR", "string", "", texts("é😀")},
	{"TINYTEXT", "TEXT", "string", "", texts(awkwardText...)},
	{"LONGTEXT", "TEXT", "string", "", texts("", strings.Repeat("é", 40000))},
	{"BINARY(2)", "BINARY", "[]uint8", "", blobs("\x00\x00", "\xfb\xfe")},
	{"VARBINARY(2000)", "VARBINARY", "[]uint8", "", blobs("", everyByte())},
	{"MEDIUMBLOB", "BLOB", "[]uint8", "", blobs("", "\xe4", strings.Repeat("\xff", 65536))},
	{"ENUM('a','é','2','1')", "ENUM", "string", "", texts("é", "1", "2")},
	{"SET('a','b')", "SET", "string", "", texts("", "a,b")},
	{"POINT", "GEOMETRY", "[]uint8", "", blobs("\x00\x00\x00\x00\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\xf0\x3f\x00\x00\x00\x00\x00\x00\x00\x40")},
	{"JSON", "JSON", "string", "mysql", texts(`{"a": [1, "é\n"]}`, "null")},
	{"JSON", "TEXT", "string", "mariadb", texts(`{"a": [1, "é\n"]}`, "null")},
	{"VECTOR(2)", "VECTOR", "[]uint8", "mysql9", blobs("\x00\x00\x80\x3f\x00\x00\x00\xc0")},
	{"UUID", "CHAR", "string", "mariadb", texts("00112233-4455-1677-8899-aabbccddeeff")},
	{"INET6", "CHAR", "string", "mariadb", texts("2001:db8::1", "2001:db8::12:345")},
}

// anyDate lets the tables hold dates that no calendar has.
const anyDate = "sql_mode=ALLOW_INVALID_DATES&time_zone=%27%2B00:00%27"

// typesTable makes table t with a column for each type that the server has, and
// returns the types. Row i holds each type's sample i, or NULL.
func typesTable(t *testing.T, s *mysqltest.Server, db *sql.DB) (cases []typeCase, rows int) {
	columns := "id INT PRIMARY KEY"
	for _, c := range typeCases {
		if strings.HasPrefix(s.Name, c.only) {
			columns += fmt.Sprintf(", c%d %s NULL", len(cases), c.declared)
			cases, rows = append(cases, c), max(rows, len(c.values)+1)
		}
	}
	exec(t, db, "CREATE TABLE t ("+columns+")")
	for row := range rows {
		literals := strconv.Itoa(row)
		for _, c := range cases {
			literals += ", " + c.at(row).literal
		}
		exec(t, db, "INSERT INTO t VALUES ("+literals+")")
	}
	return cases, rows
}

func (c typeCase) at(row int) sample {
	if row >= len(c.values) {
		return sample{"NULL", nil, "NULL"}
	}
	v := c.values[row]
	if bytes, ok := v.scanned.([]byte); ok && v.text == "" {
		v.text = string(bytes)
	} else if v.text == "" {
		v.text = fmt.Sprint(v.scanned)
	}
	return v
}

// checkScanned compares a query over all of a types table with the samples.
func checkScanned(t *testing.T, db *sql.DB, cases []typeCase, count int, query string, args ...any) {
	t.Helper()
	rows := testkit.Must(db.Query(query, args...))
	defer rows.Close()
	row := 0
	for ; rows.Next(); row++ {
		values, targets := make([]any, 1+len(cases)), make([]any, 1+len(cases))
		for i := range values {
			targets[i] = &values[i]
		}
		testkit.Check(t, rows.Scan(targets...))
		for i, c := range cases {
			if v := reflect.ValueOf(values[1+i]); v.Kind() == reflect.Slice && strings.HasPrefix(c.declared, "BIT") {
				values[1+i] = v.Bytes() // on Go 1.26 their type has a name
			}
			if got, want := values[1+i], c.at(row).scanned; !reflect.DeepEqual(got, want) {
				t.Errorf("%s: %s: got %T %.80q, want %T %.80q", query, c.declared, got, got, want, want)
			}
		}
	}
	testkit.Check(t, rows.Err())
	testkit.Equal(t, row, count, "rows")
}

func TestEveryTypeInBothProtocols(t *testing.T) {
	eachDB(t, anyDate, func(t *testing.T, s *mysqltest.Server, db *sql.DB) {
		cases, count := typesTable(t, s, db)
		checkScanned(t, db, cases, count, "SELECT * FROM t ORDER BY id")
		checkScanned(t, db, cases, count, "SELECT * FROM t WHERE id >= ? ORDER BY id", 0)

		// Several statements cannot be prepared, so the second form is typed and in text.
		several := s.Open(t, anyDate, "multiStatements=true")
		table := get[string](t, db, "SELECT DATABASE()") + ".t"
		if !s.IsOld() {
			testkit.WantText(t, testkit.ErrorOf(millrace.One[float32](t.Context(), several, "DO 1; SELECT CAST(1 AS FLOAT) f")), `column "f" would lose digits`)
		}
		exact := "id"
		for i, c := range cases {
			if c.isRoundedInText() {
				exact += ", NULL"
			} else {
				exact += fmt.Sprint(", c", i)
			}
		}
		for inText, query := range map[bool]string{false: "SELECT * FROM " + table + " ORDER BY id", true: "DO 1; SELECT " + exact + " FROM " + table + " ORDER BY id"} {
			row := 0
			for f, err := range millrace.Frames(t.Context(), several, query) {
				testkit.Check(t, err)
				for r := range f.Len() {
					for i, c := range cases {
						if inText && c.isRoundedInText() {
							continue
						}
						got := "NULL"
						if column := f.Column(1 + i); !column.IsNull(r) {
							got = string(column.AppendText(nil, r))
						}
						testkit.Equal(t, got, c.at(row).text, query+": "+c.declared)
					}
					row++
				}
			}
			testkit.Equal(t, row, count, "rows")
		}
	})
}

func TestColumnTypes(t *testing.T) {
	nullable := map[string]string{"uint64": "sql.Null[uint64]", "float32": "sql.NullFloat64", "float64": "sql.NullFloat64",
		"string": "sql.NullString", "[]uint8": "[]uint8", "sql.NullTime": "sql.NullTime"}
	sizes := map[string]string{"DECIMAL(9,2)": "9 2 true", "DECIMAL(18,0) UNSIGNED": "18 0 true", "DATETIME(6)": "6 6 true",
		"TIME": "0 0 true", "INT": "0 0 false", "DOUBLE": "9223372036854775807 9223372036854775807 true"}
	eachDB(t, anyDate, func(t *testing.T, s *mysqltest.Server, db *sql.DB) {
		var cases []typeCase
		var columns []string
		for i, c := range typeCases {
			if strings.HasPrefix(s.Name, c.only) {
				cases, columns = append(cases, c), append(columns, fmt.Sprintf("a%d %s NOT NULL, b%[1]d %[2]s NULL", i, c.declared))
			}
		}
		exec(t, db, "CREATE TABLE t ("+strings.Join(columns, ", ")+")")
		rows := testkit.Must(db.Query("SELECT * FROM t"))
		defer rows.Close()
		for i, column := range testkit.Must(rows.ColumnTypes()) {
			c, want := cases[i/2], cases[i/2].scanType
			if i%2 == 1 {
				if want = nullable[want]; want == "" {
					want = "sql.NullInt64"
				}
			}
			testkit.Equal(t, column.DatabaseTypeName(), c.name, c.declared+" name")
			testkit.Equal(t, column.ScanType().String(), want, c.declared+" scan type")
			testkit.Equal(t, fmt.Sprint(column.Nullable()), fmt.Sprint(i%2 == 1, true), c.declared+" nullable")
			if want, ok := sizes[c.declared]; ok {
				testkit.Equal(t, fmt.Sprint(column.DecimalSize()), want, c.declared+" size")
			}
		}
	})
}

func TestTypedValues(t *testing.T) {
	type row struct {
		Big      uint64
		Float    float32
		Span     time.Duration
		Day      sql.Null[string]
		At       time.Time
		Price    float64
		Optional *int16
	}
	eachDB(t, anyDate, func(t *testing.T, _ *mysqltest.Server, db *sql.DB) {
		exec(t, db, "CREATE TABLE t (big BIGINT UNSIGNED, `float` FLOAT, span TIME, day DATE, at DATETIME(6), price DECIMAL(9,2), optional SMALLINT)")
		exec(t, db, "INSERT INTO t VALUES (1, 16777215, '-01:30:00', '0000-00-00', '9999-12-31 23:59:59.999999', 1.15, NULL), "+
			"(~0, 0.1, '838:59:59', '0001-01-01', '0001-01-01', -0.5, -32768), (2, 0, 0, NULL, '1970-01-01', 0, NULL)")
		want := []row{
			{1, 16777215, -5400 * time.Second, sql.Null[string]{V: "0000-00-00", Valid: true}, time.Date(9999, 12, 31, 23, 59, 59, 999999000, time.UTC), 1.15, nil},
			{math.MaxUint64, 0.1, 3020399 * time.Second, sql.Null[string]{V: "0001-01-01", Valid: true}, time.Date(1, 1, 1, 0, 0, 0, 0, time.UTC), -0.5, new(int16(-32768))},
			{Big: 2, At: time.Unix(0, 0).UTC()},
		}
		if got := testkit.Must(millrace.All[row](t.Context(), db, "SELECT * FROM t")); !reflect.DeepEqual(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
		testkit.WantText(t, testkit.ErrorOf(millrace.All[int64](t.Context(), db, "SELECT big FROM t")), "big", "18446744073709551615")
	})
}

func TestParseTimeAndBooleans(t *testing.T) {
	eachDB(t, anyDate+"&parseTime=true&tinyInt1IsBool=true", func(t *testing.T, _ *mysqltest.Server, db *sql.DB) {
		exec(t, db, "CREATE TABLE t (zero DATE, odd DATE, at DATETIME(3), yes BOOL, small TINYINT(1) UNSIGNED)")
		exec(t, db, "INSERT INTO t VALUES ('0000-00-00', '2024-02-30', '2024-01-02 03:04:05.678', 2, 1)")
		for _, args := range [][]any{nil, {true}} {
			from := " FROM t" + strings.Repeat(" WHERE ?", len(args))
			testkit.Equal[any](t, get[any](t, db, "SELECT zero"+from, args...), time.Time{}, "zero date")
			testkit.Equal[any](t, get[any](t, db, "SELECT at"+from, args...), time.Date(2024, 1, 2, 3, 4, 5, 678e6, time.UTC), "time")
			testkit.Equal[any](t, get[any](t, db, "SELECT yes"+from, args...), true, "BOOL")
			testkit.Equal[any](t, get[any](t, db, "SELECT small"+from, args...), int64(1), "unsigned TINYINT(1)")
			testkit.WantText(t, db.QueryRow("SELECT odd"+from, args...).Scan(new(time.Time)), "2024-02-30")
		}
	})
}

func TestBitFromAnExpressionHasItsValue(t *testing.T) {
	eachDB(t, "", func(t *testing.T, _ *mysqltest.Server, db *sql.DB) {
		exec(t, db, "CREATE TABLE t (zero BIT(1), high BIT(8), digit BIT(8))")
		exec(t, db, "INSERT INTO t VALUES (0, 200, 49)")
		for column, want := range map[string]uint64{"zero": 0, "high": 200, "digit": 49} {
			for _, form := range []string{"%s", "(SELECT %s FROM t LIMIT 1)", "MAX(%s)", "COALESCE(%s)", "IF(1, %s, NULL)"} {
				query := "SELECT " + fmt.Sprintf(form, column) + " FROM t"
				got, err := millrace.One[uint64](t.Context(), db, query)
				// One's byte is also the text of 1, and MySQL transcodes the other's as if it were text.
				if err != nil && (column == "digit" || column == "high" && strings.HasPrefix(form, "IF")) {
					testkit.WantText(t, err, "AS UNSIGNED")
				} else if got != want || err != nil {
					t.Errorf("%s = %d, %v; want %d", query, got, err, want)
				}
			}
		}
	})
}
