package pgtest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit"
)

// A Sample is a type with some of its values, the extremes among them, as the server reads them.
type Sample struct {
	Type   string
	Values []string
}

// OwnTypes creates the types that [Samples] need.
const OwnTypes = `
	CREATE TYPE mood AS ENUM ('sad', 'so, so', 'NULL', 'é');
	CREATE DOMAIN price AS numeric(12,2) CHECK (VALUE >= 0);
	CREATE DOMAIN document AS jsonb;
	CREATE TYPE visit AS (day date, weight float8, photo bytea, stay interval)`

func sample(sqlType string, values ...string) Sample { return Sample{sqlType, values} }

var nines = strings.Repeat("9", 100)

// Samples has every kind of type.
var Samples = []Sample{
	sample("bool", "true", "false"),
	sample("int2", "-32768", "32767", "0"),
	sample("int4", "-2147483648", "2147483647", "-1"),
	sample("int8", "-9223372036854775808", "9223372036854775807", "42"),
	sample("oid", "0", "4294967295"),
	sample("float4", "1.1", "16777216", "3.4028235e38", "1e-45", "-0", "NaN", "Infinity", "-Infinity"),
	sample("float8", "0.1", "0.30000000000000004", "1.7976931348623157e308", "5e-324", "-0", "NaN", "Infinity", "-Infinity"),
	sample("numeric(1,0)", "0", "-9", "NaN"),
	sample("numeric(15,2)", "0", "0.01", "-0.1", "10000", "9999999999999.99", "-100000000.5", "NaN"),
	sample("numeric(16,6)", "7000000000.000003", "0.000052", "-1"),
	sample("numeric(18,18)", "0.000000000000000001", "-0.999999999999999999", "0"),
	sample("numeric(18,1)", "99999999999999999.9", "-10000000000000000"),
	sample("numeric(38,9)", nines[:29]+"."+nines[:9], "-0.000000001", "100000000", "0", "NaN"),
	sample("numeric(76,3)", "-"+nines[:73]+".999", "1", "NaN"),
	sample("numeric(100,50)", nines[:50]+"."+nines[:50], "1.5", "NaN"),
	sample("numeric(3,-2)", "99900", "-100"),
	sample("numeric(2,5)", "0.00099", "-0.00001"),
	sample("numeric", "7000000000.000003", "0.000052", "1.50", "-0", nines+"."+nines, "1e-300", "NaN", "Infinity", "-Infinity"),
	sample("money", "1234.56", "-92233720368547758.08"),
	sample("text", "", " a\tb\r\nc ", `\N`, `\.`, `"é日本😀"`, "NULL", strings.Repeat("long ", 40)),
	sample("varchar(5)", "é日本😀 ", "a"),
	sample("char(3)", "a", "abc"),
	sample("name", strings.Repeat("n", 63)),
	sample(`"char"`, "x"),
	sample("bytea", `\x`, `\x00ff5c0a`, `\x5c78`),
	sample("uuid", "00000000-0000-0000-0000-000000000000", "01234567-89ab-cdef-0123-456789abcdef"),
	sample("date", "2024-02-03", "1999-12-31", "0001-01-01", "0001-12-31 BC", "4714-11-24 BC", "10000-01-01", "5874897-12-31", "infinity", "-infinity"),
	sample("time", "00:00", "23:59:59.999999", "12:00:00.5", "24:00"),
	sample("time(0)", "01:02:03"),
	sample("timetz", "24:00-15:59", "01:02:03.4+05:30"),
	sample("timestamp", "2024-02-03 04:05:06.789", "1969-12-31 23:59:59.999999", "4714-11-24 00:00 BC", "294247-01-09 23:59:59.999999",
		"294247-01-10 04:00:54.775807", "294276-12-31 23:59:59.999999", "infinity", "-infinity"),
	sample("timestamp(3)", "2024-02-03 04:05:06.789"),
	sample("timestamptz", "2024-02-03 04:05:06.789+09", "1800-01-01 00:00+00", "0044-03-15 12:00+00 BC", "294276-12-31 23:59:59.999999+00", "infinity", "-infinity"),
	sample("interval", "0", "P1Y2M3DT4H5M6.7S", "P-1M1DT-0.000001S", "P1M-1DT1S", "P-1D", "PT-100H", "PT1234H0.5S",
		"P178956970Y7M2147483647DT2562047788H", "P-178956970Y-8M-2147483648DT-2562047788H"),
	sample("interval day to second(1)", "P3DT0.5S"),
	sample("json", `{"b": 1.10,  "a": [1, 1], "a": "\u00e9"}`, `"text"`, "1e400"),
	sample("jsonb", `{"a": [1, null, "\n"], "b": 0.1234567890123456789012}`, "[]"),
	sample("xml", "<a b='1'>é</a>"),
	sample("bit(10)", "0000110001"),
	sample("varbit", "", "101"),
	sample("inet", "192.168.0.1", "::1/64"),
	sample("cidr", "10.0.0.0/8"),
	sample("macaddr", "08:00:2b:01:02:03"),
	sample("point", "(0.30000000000000004,1e300)"),
	sample("box[]", "{(1,1),(0,0);(2,2),(1,1)}"),
	sample("tsvector", "a:1 'b c':2"),
	sample("pg_lsn", "FFFFFFFF/FFFFFFFF"),
	sample("int4range", "empty", "[1,)"),
	sample("daterange", "[2024-02-03,2024-03-02)"),
	sample("int8multirange", "{[1,3),[5,7)}"),
	sample("int4[]", "{}", "{1,NULL,-3}", "{{1,2},{3,4}}", "[0:1]={1,2}"),
	sample("text[]", `{"",NULL,"NULL","a,b","\"\\","{}"}`),
	sample("float8[]", "{0.30000000000000004,NaN}"),
	sample("numeric(5,2)[]", "{1.50,NaN}"),
	sample("date[]", "{2024-02-03,infinity}"),
	sample("bytea[]", `{"\\x00ff"}`),
	sample("interval[]", "{P-1M1DT-1S}"),
	sample("mood", "so, so", "NULL", "é"),
	sample("mood[]", `{sad,"so, so","NULL",NULL}`),
	sample("price", "12.30"),
	sample("price[]", "{1.00,2.50}"),
	sample("document", `{"a": 1}`),
	sample("visit", `(2024-02-03,0.30000000000000004,"\\x00",P-1M1D)`, "(,,,)"),
}

// Column returns the name of a sample's column in the table of [CreateSamples].
func Column(i int) string { return fmt.Sprint("c", i) }

// CreateSamples creates a table with an id and a column for each sample.
func CreateSamples(t testing.TB, db millrace.Execer, table string, samples []Sample) {
	t.Helper()
	definitions := []string{"id int PRIMARY KEY"}
	for i, s := range samples {
		definitions = append(definitions, Column(i)+" "+s.Type)
	}
	Run(t, db, "CREATE TABLE "+table+" ("+strings.Join(definitions, ", ")+")")
}

// FillSamples gives that table all of the values, and NULLs after them, three times over.
func FillSamples(t testing.TB, db millrace.Execer, table string, samples []Sample) {
	t.Helper()
	const longest = 10
	var rows []string
	for id := range 3 * longest {
		values := []string{fmt.Sprint(id)}
		for _, s := range samples {
			if values = append(values, "NULL"); id%longest < len(s.Values) {
				values[len(values)-1] = "$v$" + s.Values[id%longest] + "$v$"
			}
		}
		rows = append(rows, "("+strings.Join(values, ", ")+")")
	}
	Run(t, db, "INSERT INTO "+table+" VALUES "+strings.Join(rows, ", "))
}

// SameRows fails the test unless two tables of samples have the same text in each column.
func SameRows(t testing.TB, got millrace.Querier, gotTable string, want millrace.Querier, wantTable string, samples []Sample) {
	t.Helper()
	for i, s := range samples {
		query := "SELECT id, " + Column(i) + " FROM "
		if strings.HasPrefix(s.Type, "timestamptz") {
			query = "SELECT id, " + Column(i) + " AT TIME ZONE 'UTC' FROM "
		}
		testkit.Equal(t, Text(t, got, query+gotTable), Text(t, want, query+wantTable), s.Type)
	}
}
