package postgres_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"math"
	"net"
	"net/netip"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	. "github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/pgtest"
	"github.com/millrace/millrace/internal/testkit/testenv"
)

var zeroPlaces = regexp.MustCompile(`(:\d\d\.\d*?)0+\b`)

// asTheServer respells a frame's text where that differs by design.
func asTheServer(c *frame.Column, row int) string {
	s := string(c.AppendText(nil, row))
	switch {
	case c.IsNull(row):
		return "<null>"
	case c.Kind == frame.Bool:
		return map[string]string{"0": "f", "1": "t"}[s]
	case c.Kind == frame.Bytes:
		return fmt.Sprintf(`\x%x`, s)
	case c.Kind.IsTemporal():
		s = zeroPlaces.ReplaceAllString(s, "$1")
		return regexp.MustCompile(`\.(\+|$| )`).ReplaceAllString(strings.Replace(s, "+00:00", "+00", 1), "$1")
	}
	return s
}

func TestEveryTypeIsTheServersOwnText(t *testing.T) {
	usual := pgtest.Newest(t).Open(t)
	pgtest.Run(t, usual, pgtest.OwnTypes)
	pgtest.CreateSamples(t, usual, "t", pgtest.Samples)
	pgtest.FillSamples(t, usual, "t", pgtest.Samples)
	want := map[string][]string{}
	for i := range pgtest.Samples {
		name := pgtest.Column(i)
		want[name] = Must(millrace.All[string](t.Context(), usual, "SELECT CASE WHEN num_nulls("+name+") = 1 THEN '<null>' ELSE format('%s', "+name+") END FROM t ORDER BY id"))
	}
	pgtest.Each(t, func(t *testing.T, s *pgtest.Server) {
		db := s.Open(t)
		pgtest.Run(t, db, pgtest.OwnTypes)
		pgtest.CreateSamples(t, db, "t", pgtest.Samples)
		pgtest.FillSamples(t, db, "t", pgtest.Samples)
		// A script's rows come as text, and a lone row takes the plain path.
		queries := []string{"SELECT * FROM t ORDER BY id", "BEGIN; COMMIT; SELECT * FROM t ORDER BY id"}
		for id := range 10 {
			queries = append(queries, fmt.Sprint("SELECT * FROM t WHERE id = ", id))
		}
		for _, query := range queries {
			seen := 0
			for f, err := range millrace.Frames(t.Context(), db, query) {
				Check(t, err)
				for row, id := range frame.Values[int32](f.Column(0)) {
					for i, sample := range pgtest.Samples {
						c := f.Column(i + 1)
						got, wanted := asTheServer(c, row), want[c.Name][id]
						if c.Kind.IsFloat() && !c.IsNull(row) {
							size := map[frame.Kind]int{frame.Float32: 32, frame.Float64: 64}[c.Kind]
							got, wanted = fmt.Sprint(Must(strconv.ParseFloat(got, size))), fmt.Sprint(Must(strconv.ParseFloat(wanted, size)))
						}
						Equal(t, got, wanted, query, sample.Type)
					}
					seen++
				}
			}
			Equal(t, seen, map[bool]int{true: 30, false: 1}[strings.Contains(query, "ORDER")], query)
		}
	})
}

func TestEveryTypeIsWrittenInEveryWay(t *testing.T) {
	pgtest.Each(t, func(t *testing.T, s *pgtest.Server) {
		from, to := s.Open(t), s.Open(t)
		pgtest.Run(t, from, pgtest.OwnTypes)
		pgtest.Run(t, to, "CREATE TYPE other AS ENUM ('so that the numbers differ')", pgtest.OwnTypes)
		pgtest.CreateSamples(t, from, "t", pgtest.Samples)
		pgtest.FillSamples(t, from, "t", pgtest.Samples)
		pgtest.CreateSamples(t, to, "t", pgtest.Samples)
		pgtest.Run(t, to, "CREATE VIEW by_inserts AS TABLE t")
		for _, table := range []string{"t", "by_inserts"} {
			Equal(t, Must(millrace.InsertFrames(t.Context(), to, table, millrace.Frames(t.Context(), from, "TABLE t"))), 30)
			pgtest.SameRows(t, to, "t", from, "t", pgtest.Samples)
			pgtest.Run(t, to, "TRUNCATE t")
		}
		for i, sample := range pgtest.Samples { // in binary, where the type has that
			query := "SELECT id, " + pgtest.Column(i) + " FROM t"
			if _, err := millrace.InsertFrames(t.Context(), to, "t", millrace.Frames(t.Context(), from, query)); err != nil {
				t.Errorf("%s: %v", sample.Type, err)
			}
			Equal(t, pgtest.Text(t, to, query), pgtest.Text(t, from, query), sample.Type)
			pgtest.Run(t, to, "DELETE FROM t")
		}
	})
}

func one[T any](t *testing.T, db millrace.Querier, query string, args ...any) T {
	t.Helper()
	v, err := millrace.One[T](t.Context(), db, query, args...)
	if err != nil {
		t.Errorf("%s: %v", query, err)
	}
	return v
}

func reads[T any](t *testing.T, db millrace.Querier, expression string, want T) {
	t.Helper()
	if got := one[T](t, db, "SELECT "+expression); !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %#v, want %#v", expression, got, want)
	}
}

func refuses[T any](t *testing.T, db millrace.Querier, expression, why string) {
	t.Helper()
	WantText(t, ErrorOf(millrace.One[T](t.Context(), db, "SELECT "+expression+" AS v")), `column "v"`, why)
}

// A bytesOnly is like the many Scanners of documents that take nothing but a []byte.
type bytesOnly string

func (b *bytesOnly) Scan(value any) error {
	*b = bytesOnly(value.([]byte))
	return nil
}

func TestTypedReadsGiveProperGoValues(t *testing.T) {
	pgtest.Each(t, func(t *testing.T, s *pgtest.Server) {
		db := s.Open(t)
		pgtest.Run(t, db, pgtest.OwnTypes)
		instant, seven := time.Date(2024, 2, 3, 4, 5, 6, 7000, time.UTC), 7
		reads(t, db, "'2024-02-03 05:05:06.000007+01'::timestamptz", instant)
		reads(t, db, "'0044-03-15 BC'::date", time.Date(-43, 3, 15, 0, 0, 0, 0, time.UTC))
		reads(t, db, "'294276-12-31 23:59:59'::timestamp", time.Date(294276, 12, 31, 23, 59, 59, 0, time.UTC))
		reads(t, db, "'P-2DT1H0.5S'::interval", -47*time.Hour+time.Second/2)
		reads(t, db, "'24:00'::time", 24*time.Hour)
		reads(t, db, "7000000000.000003", "7000000000.000003")
		reads(t, db, "sum(n::int8) FROM generate_series(1, 4) AS n", 10)
		reads(t, db, "0.000052::numeric(9,6)", 0.000052)
		reads(t, db, "B'00110001'", 49)
		reads(t, db, "'01234567-89ab-cdef-0123-456789abcdef'::uuid", [16]byte(Unhex("0123456789abcdef0123456789abcdef")))
		reads(t, db, `'{"a":1}'::jsonb`, json.RawMessage(`{"a": 1}`))
		reads(t, db, `'{"a":1}'::json`, bytesOnly(`{"a":1}`))
		reads(t, db, "'{1,-2}'::int8[]", []int32{1, -2})
		reads(t, db, "'{}'::int[]", []int{})
		reads(t, db, "NULL::int[]", []int(nil))
		reads(t, db, "'{7,NULL}'::int[]", []*int{&seven, nil})
		reads(t, db, "'{{1.5},{0.30000000000000004}}'::float8[]", [][]float64{{1.5}, {0.30000000000000004}})
		reads(t, db, `ARRAY['so, so', 'NULL', 'é']::mood[]`, []string{"so, so", "NULL", "é"})
		reads(t, db, `ARRAY['', E'"\\', NULL]`, []sql.NullString{{Valid: true}, {String: `"\`, Valid: true}, {}})
		reads(t, db, "ARRAY[decode('00ff', 'hex'), NULL]", [][]byte{{0, 255}, nil})
		reads(t, db, "ARRAY['2024-02-03'::date]", []time.Time{instant.Truncate(24 * time.Hour)})
		reads(t, db, "ARRAY['P1DT1S'::interval]", []time.Duration{24*time.Hour + time.Second})
		reads(t, db, `ARRAY['{"a":1}'::json]`, []bytesOnly{`{"a":1}`})
		for _, at := range one[[]time.Time](t, db, "SELECT ARRAY['1800-01-01 00:00+00'::timestamptz]") {
			Equal(t, at.UTC(), time.Date(1800, 1, 1, 0, 0, 0, 0, time.UTC))
		}
		for _, nan := range []string{"numeric", "numeric(5,2)", "numeric(30,2)", "numeric(60,2)"} {
			Equal(t, math.IsNaN(one[float64](t, db, "SELECT 'NaN'::"+nan)), true, nan)
			refuses[int64](t, db, "'NaN'::"+nan, "NaN")
		}
		refuses[time.Time](t, db, "'infinity'::date", "infinity")
		refuses[time.Time](t, db, "'-infinity'::timestamptz", "-infinity")
		refuses[time.Time](t, db, "'24:00'::time", "24:00")
		refuses[time.Duration](t, db, "'P1M'::interval", "months")
		refuses[time.Duration](t, db, "'P200000D'::interval", "200000 days")
		refuses[float64](t, db, "B'101'", "no such conversion")
		refuses[[]int](t, db, "'{1,NULL}'::int[]", "element 2")
		refuses[[]string](t, db, "'{{a}}'::text[]", "dimensions")
		refuses[[]int](t, db, "'{}'::jsonb", "no array")
	})
}

func TestArgumentsAreWhatTheyStandFor(t *testing.T) {
	type named string
	document := `{"a": "b"}`
	pgtest.Each(t, func(t *testing.T, s *pgtest.Server) {
		db := s.Open(t)
		pgtest.Run(t, db, pgtest.OwnTypes)
		for _, c := range []struct {
			sqlType string
			arg     any
			want    string
		}{
			{"jsonb", []byte(document), document}, {"json", []byte(document), document}, {"document", []byte(document), document},
			{"document[]", [][]byte{[]byte("1")}, "{1}"}, {"jsonb", json.RawMessage(document), document}, {"jsonb", map[string]string{"a": "b"}, document},
			{"document", sql.Null[[]byte]{V: []byte(document), Valid: true}, document},
			{"mood", []byte("sad"), "sad"}, {"mood", named("sad"), "sad"}, {"mood[]", []named{"so, so"}, `{"so, so"}`},
			{"price[]", []float64{1.5}, "{1.50}"}, {"price", 3, "3.00"},
			{"numeric", "7000000000.000003", "7000000000.000003"}, {"numeric", 0.000052, "0.000052"}, {"numeric", math.NaN(), "NaN"},
			{"numeric", math.Inf(-1), "-Infinity"}, {"numeric", uint64(math.MaxUint64), "18446744073709551615"},
			{"int8[]", []int{1, 2}, "{1,2}"}, {"text[]", []*string{&document, nil}, `{"{\"a\": \"b\"}",NULL}`}, {"int4", 2.0, "2"},
			{"bytea", []byte{0, 255}, `\x00ff`}, {"text", []byte("é"), "é"}, {"text", 5, "5"},
			{"interval", -90 * time.Minute, "-01:30:00"}, {"inet", netip.MustParseAddr("::1"), "::1/128"},
			{"timestamp", time.Date(2024, 2, 3, 4, 5, 6, 999, time.FixedZone("", 3600)), "2024-02-03 04:05:06"},
			{"uuid", [16]byte{15: 1}, "00000000-0000-0000-0000-000000000001"},
		} {
			Equal(t, one[string](t, db, "SELECT $1::"+c.sqlType+"::text", c.arg), c.want, c.sqlType, fmt.Sprintf("%T", c.arg))
		}
		Equal(t, one[int](t, db, "SELECT @a::int - @b", pgx.QueryExecModeSimpleProtocol, pgx.NamedArgs{"a": 5, "b": 3}), 2)
		for sqlType, arg := range map[string]any{
			"int4": 1.5, "int8": sql.NullFloat64{Float64: math.NaN(), Valid: true}, "int8[]": []float32{1, 0.5}, "float4": 1e300, "int2": 70000, "bool": struct{}{},
		} {
			WantText(t, ErrorOf(db.Exec("SELECT $1::"+sqlType, arg)), "argument $1")
		}
		WantText(t, ErrorOf(db.Exec("SELECT $1::int, $2::int", 1)), "takes 2 arguments")
		WantText(t, ErrorOf(db.Exec("SELECT 1\x00; DROP TABLE t")), "NUL")
	})
}

func TestScanSeesOnlyTheStylesThatTheProgramChose(t *testing.T) {
	const query = "SELECT 'P1D'::interval, ARRAY['2024-02-03'::date], ARRAY[0.1::float8 + 0.2]"
	scan := func(db millrace.Querier) string {
		rows := Must(db.QueryContext(t.Context(), query))
		defer rows.Close()
		var a, b, c string
		rows.Next()
		Check(t, rows.Scan(&a, &b, &c))
		return a + " " + b + " " + c
	}
	s := pgtest.Newest(t).WithHostileDefaults()
	conn := Must(s.Open(t).Conn(t.Context()))
	defer conn.Close()
	const usual = "1 day {2024-02-03} {0.30000000000000004}"
	Equal(t, scan(conn), usual)
	pgtest.Run(t, conn, "SET IntervalStyle = iso_8601")
	Equal(t, scan(conn), "P1D {2024-02-03} {0.30000000000000004}")
	reads(t, conn, "'P1D'::interval", 24*time.Hour)
	pgtest.Run(t, conn, "DISCARD ALL")
	Equal(t, scan(conn), usual)
	Equal(t, scan(s.Open(t, "DateStyle=German")), "1 day {03.02.2024} {0.30000000000000004}")
	reads(t, conn, "('01/02/2024'::text::date)", time.Date(2024, 2, 1, 0, 0, 0, 0, time.UTC)) // input keeps the database's order
}

func TestLocSaysWhereATimestampIs(t *testing.T) {
	const noon = "SELECT '2024-02-03 12:00'::timestamp"
	db := pgtest.Newest(t).Open(t, "loc=Asia/Shanghai")
	var scanned time.Time
	Check(t, db.QueryRow(noon).Scan(&scanned))
	for _, got := range []time.Time{scanned, one[time.Time](t, db, noon)} {
		Equal(t, got.Format(time.RFC3339), "2024-02-03T12:00:00+08:00")
	}
}

func TestNothingIsAllocatedForARow(t *testing.T) {
	type row struct {
		ID    int64
		Price float64
		Wide  string
		Note  sql.NullString
		At    time.Time
		Key   [16]byte
		Stay  time.Duration
		Tags  []string
		Flag  *bool
	}
	const rows = 20000
	db := pgtest.Newest(t).Open(t, "sslmode=disable")
	pgtest.Run(t, db, "CREATE TABLE t (id int8, price numeric(9,2), wide numeric(30,3), note text, at timestamptz, key uuid, stay interval, tags text[], flag bool)",
		fmt.Sprintf("INSERT INTO t SELECT n, n / 100.0, n, NULLIF(md5(n::text), ''), now(), md5('')::uuid, 'P1DT1S', '{a,\"b c\"}', n > 5 FROM generate_series(1, %d) n", rows))
	var all []row
	for name, work := range map[string]func(){
		"Query": func() {
			for _, err := range millrace.Query[row](t.Context(), db, "TABLE t") {
				Check(t, err)
			}
		},
		"Insert in text": func() { Must(millrace.Insert(t.Context(), db, "u", millrace.Slice(all))) },
		"InsertFrames in binary": func() {
			Must(millrace.InsertFrames(t.Context(), db, "u", millrace.Frames(t.Context(), db, "SELECT id, price, wide, note, at, key, flag FROM t")))
		},
	} {
		pgtest.Run(t, db, "DROP TABLE IF EXISTS u; CREATE TABLE u (LIKE t)")
		all = Must(millrace.All[row](t.Context(), db, "TABLE t"))
		if allocations := testenv.Allocs(1, work); allocations > rows/10 && !testenv.Race && !testenv.PureGo {
			t.Errorf("%s: %.0f allocations for %d rows", name, allocations, rows)
		}
	}
}

func TestAddressesAreParsed(t *testing.T) {
	db := pgtest.Newest(t).Open(t)
	Equal(t, fmt.Sprint(one[[]net.IP](t, db, "SELECT '{10.0.0.1,::1,NULL}'::inet[]")), "[10.0.0.1 ::1 <nil>]")
	Equal(t, one[net.IP](t, db, `SELECT '\x0a000001'::bytea`).String(), "10.0.0.1")
	Equal(t, one[net.HardwareAddr](t, db, "SELECT '08:00:2b:01:02:03'::macaddr").String(), "08:00:2b:01:02:03")
	Equal(t, one[*netip.Addr](t, db, "SELECT '10.0.0.1'::cidr").String(), "10.0.0.1")
	Equal(t, one[netip.Prefix](t, db, "SELECT '10.0.0.1'::inet").String(), "10.0.0.1/32")
	WantText(t, ErrorOf(millrace.One[net.IP](t.Context(), db, "SELECT '10.0.0.1/8'::inet")), "mask")
}
