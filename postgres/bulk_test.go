package postgres_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"iter"
	"log/slog"
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	. "github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/pgtest"
	"github.com/millrace/millrace/postgres"
)

type numbered struct {
	ID int
	V  *string
}

// counting yields rows 1 to n, of which one has the given value.
func counting(n, special int, value *string) iter.Seq2[numbered, error] {
	usual := "1"
	return func(yield func(numbered, error) bool) {
		for id := 1; id <= n; id++ {
			row := numbered{id, &usual}
			if id == special {
				row.V = value
			}
			if !yield(row, nil) {
				return
			}
		}
	}
}

func insertOne[V any](t *testing.T, db millrace.Execer, v V) error {
	return ErrorOf(millrace.Insert(t.Context(), db, "t", millrace.Slice([]struct{ V V }{{v}})))
}

func wantRow(t *testing.T, err error, row int64, column string) {
	t.Helper()
	if refused, ok := errors.AsType[*millrace.RowError](err); !ok || refused.Row != row || refused.Column != column {
		t.Errorf("got the error %v; want one about row %d, column %q", err, row, column)
	}
}

func findsItself[V any](t *testing.T, db *sql.DB, sqlType string, v V, want string) {
	t.Helper()
	pgtest.Run(t, db, "DROP TABLE IF EXISTS t; CREATE TABLE t (v "+sqlType+")")
	if err := insertOne(t, db, v); err != nil {
		t.Errorf("%T into %s: %v", v, sqlType, err)
		return
	}
	Equal(t, one[string](t, db, "SELECT v::text FROM t WHERE v = $1", v), want, sqlType)
}

func isRefused[V any](t *testing.T, db *sql.DB, sqlType string, v V, why string) {
	t.Helper()
	pgtest.Run(t, db, "DROP TABLE IF EXISTS t; CREATE TABLE t (v "+sqlType+")")
	WantText(t, insertOne(t, db, v), `column "v"`, why)
}

func TestWhatInsertStoresAnArgumentFinds(t *testing.T) {
	late := time.Date(2024, 12, 31, 23, 59, 59, 999999999, time.FixedZone("", -5*3600))
	for _, s := range []*pgtest.Server{pgtest.Newest(t), pgtest.Pooler(t)} {
		db := s.Open(t)
		pgtest.Run(t, db, pgtest.OwnTypes)
		findsItself(t, db, "numeric", 42, "42")
		findsItself(t, db, "numeric(9,2)", int64(42), "42.00")
		findsItself(t, db, "numeric(9,2)", -1.15, "-1.15")
		findsItself(t, db, "numeric(20,6)", "7000000000.000003", "7000000000.000003")
		findsItself(t, db, "numeric(9,6)", "NaN", "NaN")
		findsItself(t, db, "float8", 42, "42")
		findsItself(t, db, "date", late, "2024-12-31")
		findsItself(t, db, "date", any(late), "2024-12-31")
		findsItself(t, db, "date", time.Time{}, "0001-01-01")
		findsItself(t, db, "date", "infinity", "infinity")
		findsItself(t, db, "time", late, "23:59:59.999999")
		findsItself(t, db, "timestamp", &late, "2024-12-31 23:59:59.999999")
		findsItself(t, db, "timestamptz", late, "2025-01-01 04:59:59.999999+00")
		findsItself(t, db, "interval", -25*time.Hour-1999, "-25:00:00.000001")
		findsItself(t, db, "int8", time.Second, "1000000000")
		findsItself(t, db, "uuid", [16]byte{15: 1}, "00000000-0000-0000-0000-000000000001")
		findsItself(t, db, "jsonb", []byte(`{"a":1}`), `{"a": 1}`)
		findsItself(t, db, "text", []byte("é"), "é")
		findsItself(t, db, "bytea", "é", `\xc3a9`)
		findsItself(t, db, "mood", "so, so", "so, so")
		findsItself(t, db, "mood[]", []string{"NULL", "so, so"}, `{"NULL","so, so"}`)
		findsItself(t, db, "int4[]", [][]*int{{new(1)}, {nil}}, "{{1},{NULL}}")
		findsItself(t, db, "text[]", []string{"", `"\`, "\t"}, `{"","\"\\","`+"\t"+`"}`)
		findsItself(t, db, "text[]", []string{}, "{}")
		findsItself(t, db, "bytea[]", [][]byte{{0, '\\'}}, `{"\\x005c"}`)
		findsItself(t, db, "timestamp[]", []time.Time{late}, `{"2024-12-31 23:59:59.999999"}`)
		findsItself(t, db, "bool[]", []sql.NullBool{{Bool: true, Valid: true}, {}}, "{t,NULL}")
		findsItself(t, db, "date[]", []sql.NullTime{{Time: late, Valid: true}}, "{2024-12-31}")
		findsItself(t, db, "timetz[]", []time.Time{late}, "{04:59:59.999999+00}")
		findsItself(t, db, "timetz", late, "04:59:59.999999+00")
		findsItself(t, db, "timestamp", "2024-12-31 23:00:00-05", "2024-12-31 23:00:00")
		findsItself(t, db, "numeric", float32(0.1), "0.10000000149011612")
		findsItself(t, db, "text", any(float32(0.1)), "0.10000000149011612")
		findsItself(t, db, "float8[]", []float32{0.1}, "{0.10000000149011612}")
		findsItself(t, db, "int8[]", []time.Duration{time.Second + 1}, "{1000000001}")
		findsItself(t, db, "interval[]", []time.Duration{1999}, "{00:00:00.000001}")
		findsItself(t, db, "int4", time.March, "3")
		findsItself(t, db, "text[]", [][]byte{[]byte("a")}, "{a}")
		findsItself(t, db, "jsonb[]", []json.RawMessage{[]byte(`{"a":1}`), nil}, `{"{\"a\": 1}",NULL}`)
		findsItself(t, db, "inet", net.IP{10, 0, 0, 1}, "10.0.0.1/32")
		findsItself(t, db, "inet[]", []net.IP{net.IPv6loopback}, "{::1}")
		findsItself(t, db, "inet", netip.MustParseAddr("10.0.0.1"), "10.0.0.1/32")
		findsItself(t, db, "cidr", new(netip.MustParsePrefix("10.0.0.0/8")), "10.0.0.0/8")
		findsItself(t, db, "macaddr", net.HardwareAddr{1, 2, 3, 4, 5, 6}, "01:02:03:04:05:06")
		pgtest.Run(t, db, "DROP TABLE t; CREATE TABLE t (v box[])")
		Check(t, insertOne(t, db, []string{"(1,1),(0,0)", "(2,2),(1,1)"}))
		Equal(t, one[string](t, db, "TABLE t"), "{(1,1),(0,0);(2,2),(1,1)}")

		isRefused(t, db, "text", time.March, "String")
		isRefused(t, db, "text", any(time.March), "String")
		isRefused(t, db, "mood[]", []any{time.March}, "String")
		isRefused(t, db, "jsonb", slog.LevelWarn, "MarshalJSON")
		isRefused(t, db, "text[]", []bool{true}, "argument")
		isRefused(t, db, "text[]", []time.Time{late}, "argument")
		isRefused(t, db, "inet", net.ParseIP("10.0.0.1"), "To4")
		isRefused(t, db, "text", "a\x00b", "NUL")
		isRefused(t, db, "text", late, "argument")
		isRefused(t, db, "text", time.Second, "argument")
		isRefused(t, db, "jsonb", []string{}, "no array")
		isRefused(t, db, "bytea", `\x41`, "argument")
		isRefused(t, db, "interval", 5, "unit")
		isRefused(t, db, "int2", 70000, "range")
		isRefused(t, db, "date", "0000-00-00", "calendar")
		isRefused(t, db, "int4", "NaN", "whole")
	}
}

func TestWhatTheServerWouldChangeIsRefused(t *testing.T) {
	db := pgtest.Newest(t).Open(t)
	pgtest.Run(t, db, pgtest.OwnTypes, `CREATE DOMAIN stay AS visit; CREATE TYPE days AS RANGE (subtype = date);
		CREATE TYPE trip AS (gone int, note text, first stay, days date[], at timestamptz(0), during daterange, cost price); ALTER TYPE trip DROP ATTRIBUTE gone`)
	for _, c := range [][3]string{ // a type, a value that it keeps, and one that it would change
		{"varchar(2)", "é ", "é  "}, {"varchar(2)[]", `{"a "}`, `{{"a  "}}`}, {"name", strings.Repeat("n", 63), strings.Repeat("n", 64)}, {`"char"`, "a", "ab"},
		{"numeric(5,2)", "1.230", "1.239"}, {"numeric(90,2)", "1230e-3", "1e-3"}, {"numeric(3,-2)", "1200.0", "1250"}, {"numeric(5,1)[]", "{1.5,10,NaN}", "{1.55}"},
		{"money", "$1.20", "1.239"}, {"time(0)", "01:02:03.000", "01:02:03.5"}, {"timetz(1)", "01:02:03.50+01", "01:02:03.55+01"},
		{"timestamp(0)[]", `{"2024-01-01 01:02:03"}`, `{"2024-01-01 01:02:03.5"}`}, {"interval", "00:00:00.000001", "00:00:00.0000001"},
		{"interval day", "3 days 00:00:00", "3 days 01:00:00"}, {"interval minute", "01:02:00", "01:02:03"}, {"interval year", "2 years", "2 years 1 mon"},
		{"jsonb", `{"a": {"a": 1}}`, `{"a": 1, "a": 2}`}, {"date", "0001-01-01 BC", "2024-02-30"},
		{"date[]", "{2024-02-01}", " {01/02/2024}"}, {"date[]", "[0:0]={infinity}", `{"2024-02-01 10:00:00"}`}, {"price[]", "{1.50}", "{1.555}"}, {"money[]", "{1.50}", "{1.555}"},
		{"daterange", "[2024-02-01,)", "[01/02/2024,)"}, {"tsrange[]", `{"[2024-02-01 10:00,)",empty}`, `{"[2024-02-01 10:00+02,)"}`},
		{"visit", "(2024-02-01,,,)", "(01/02/2024,,,)"}, {"visit", ` ("infinity",1,,)`, `("01/"02\/2024,,,)`}, {"visit", "(,,,)", "(2024-02-01 10:00,,,)"},
		{"visit[]", `{"(2024-02-01,,,)"}`, `{"(01/02/2024,,,)"}`}, {"visit[]", `["(2024-02-01,,,)"]`, `["(today,,,)"]`}, {"stay", "(2024-02-01,,,)", "(01/02/2024,,,)"},
		{"trip", `("a,""b)","(2024-02-01,,,)",,,,)`, `("a,""b)","(01/02/2024,,,)",,,,)`}, {"trip", `(,,"{2024-02-01,NULL}",,,)`, `(,,{01/02/2024},,,)`},
		{"trip", `(,,,"2024-02-01 10:00+02",,)`, `(,,,"01/02/2024 10:00+02",,)`}, {"trip", `(,,,,"[2024-02-01,)",)`, `(,,,,"[01/02/2024,)",)`}, {"trip", "(,,,,,1.50)", "(,,,,,1.555)"},
		{"days", "[2024-02-01,2024-02-02]", "(,01/02/2024]"}, {"days", "empty", "[01/02/2024,)"}, {"days_multirange", "{empty,[2024-02-01,)}", "{(,2020-01-01), [01/02/2024,)}"},
		{"int4[]", "[[1],[2]]", "[[1],[[2]]]"}, {"int4[]", "[]", "[[]]"}, {"int4[]", "[1.0]", "[1.5]"}, {"text[]", `["\ufffd"]`, `["\ud800"]`}, {"interval[]", `["5 days"]`, "[5]"},
	} {
		pgtest.Run(t, db, "DROP TABLE IF EXISTS t; CREATE TABLE t (v "+c[0]+")")
		rows := func(values ...string) frame.Stream {
			f := frame.New(frame.Field{Name: "v", Type: frame.Type{Kind: frame.String}})
			for _, v := range values {
				f.Column(0).AppendString(v)
			}
			return func(yield func(*frame.Frame, error) bool) { yield(f, nil) }
		}
		Equal(t, ErrorOf(millrace.InsertFrames(t.Context(), db, "t", rows(c[1]))), nil, c[0])
		wantRow(t, ErrorOf(millrace.InsertFrames(t.Context(), db, "t", rows(c[1], c[2]))), 2, "v")
	}
	pgtest.Run(t, db, "DROP TABLE t; CREATE TABLE t (v bit(8))")
	bits := frame.New(frame.Field{Name: "v", Type: frame.Type{Kind: frame.Uint64, SQLType: "BIT", Precision: 8}})
	Check(t, convert.AppendParsed(bits.Column(0), []byte("10")))
	Must(millrace.InsertFrames(t.Context(), db, "t", func(yield func(*frame.Frame, error) bool) { yield(bits, nil) }))
	Equal(t, pgtest.Text(t, db, "TABLE t"), "(00001010)")

	long := strings.Repeat("t", 63)
	pgtest.Run(t, db, "CREATE TABLE "+long+" (id int, v text)")
	WantText(t, ErrorOf(millrace.Insert(t.Context(), db, long+"2", counting(1, 0, nil))), long+"2", "63")
}

func TestArraysAreCastByElement(t *testing.T) {
	db := pgtest.Newest(t).Open(t)
	pgtest.Run(t, db, pgtest.OwnTypes)
	for _, c := range [][3]string{ // a value, a type, and what that stores or why not
		{`'[1,null,3]'::jsonb`, "int4[]", "{1,NULL,3}"},
		{`'[[1, 2], [3, 4]]'::text`, "int8[]", "{{1,2},{3,4}}"},
		{`'["NULL",null,"","a\"\\\u00e9",1.10]'::json`, "text[]", `{"NULL",NULL,"","a\"\\é",1.10}`},
		{`'[0.1234567890123456789012,"NaN"]'::json`, "numeric[]", "{0.1234567890123456789012,NaN}"},
		{`'["2024-02-03T04:05:06+02:00"]'::json`, "timestamp[]", `{"2024-02-03 02:05:06"}`},
		{`'["0x00ff"]'::json`, "bytea[]", `{"\\x00ff"}`},
		{`'[true,false]'::json`, "bool[]", "{t,f}"},
		{`'["so, so"]'::json`, "mood[]", `{"so, so"}`},
		{`'[[1],"a",null]'::json`, "jsonb[]", `{[1],"\"a\"",NULL}`},
		{`'{}'::json`, "int4[]", "! no JSON array"},
		{`'{}'::json`, "mood[]", "! no JSON array"},
		{`'{}'::json`, "int4multirange", "! JSON object"},
		{`'["01/02/2024"]'::json`, "date[]", "! is not a date"},
		{`'{2024-02-03 04:05:06}'::timestamp[]`, "date[]", "! time of day"},
		{`'[0:1]={2024-02-03,infinity}'::timestamp[]`, "date[]", "[0:1]={2024-02-03,infinity}"},
		{`'{101}'::varbit[]`, "int4[]", "{5}"},
		{`'{5}'::int4[]`, "interval[]", "! unit"},
		{`ARRAY['\x41']`, "bytea[]", `{"\\x5c783431"}`},
		{`'{}'::int4[]`, "jsonb", "[]"},
		{`'{{1.50,NaN},{NULL,2}}'::numeric[]`, "json", `[[1.50,"NaN"],[null,2]]`},
		{`ARRAY['1', 'a"', NULL]`, "jsonb", `["1", "a\"", null]`},
		{`ARRAY[true]`, "jsonb", "[true]"},
		{`ARRAY['{"a":1}'::jsonb]`, "jsonb", `[{"a": 1}]`},
		{`1::money`, "numeric", "! ::numeric"},
	} {
		pgtest.Run(t, db, "DROP TABLE IF EXISTS t; CREATE TABLE t (v "+c[1]+")")
		err := ErrorOf(millrace.InsertFrames(t.Context(), db, "t", millrace.Frames(t.Context(), db, "SELECT "+c[0]+" AS v UNION ALL SELECT NULL")))
		if why, isRefused := strings.CutPrefix(c[2], "! "); isRefused {
			wantRow(t, err, 1, "v")
			WantText(t, err, why)
		} else if Equal(t, err, nil, c[0]); err == nil {
			Equal(t, one[string](t, db, "SELECT string_agg(v::text, '|') FROM t"), c[2])
		}
	}
}

func TestARefusedRowIsNamedAndUndoesTheWrite(t *testing.T) {
	test := func(t *testing.T, db *sql.DB) {
		pgtest.Run(t, db, `CREATE TABLE "1 t" (id int PRIMARY KEY, v text NOT NULL CHECK (v <> 'bad'));
			CREATE VIEW w AS TABLE "1 t"; CREATE TABLE "COPY 2" (id int, v inet); CREATE CAST (text AS inet) WITH INOUT`)
		for _, table := range []string{"1 t", "w"} {
			for _, at := range []int{1, 9001} {
				err := ErrorOf(millrace.Insert(t.Context(), db, table, counting(50000, at, nil)))
				wantRow(t, err, int64(at), "v")
				wantCode(t, err, "23502")
				wantRow(t, ErrorOf(millrace.Insert(t.Context(), db, table, counting(at, at, new("bad")))), int64(at), "")
			}
		}
		wantRow(t, ErrorOf(millrace.Insert(t.Context(), db, "COPY 2", counting(1, 1, new("x: id")))), 1, "v")
		wantCode(t, ErrorOf(millrace.Insert(t.Context(), db, "missing", counting(0, 0, nil))), "42P01")

		// The caller's transaction goes on without the write.
		tx := Must(db.Begin())
		pgtest.Run(t, tx, "INSERT INTO w VALUES (7, 'mine')")
		wantRow(t, ErrorOf(millrace.Insert(t.Context(), tx, "1 t", counting(9, 0, nil))), 7, "")
		wantCode(t, ErrorOf(millrace.Insert(t.Context(), tx, "missing", counting(1, 0, nil))), "42P01")
		broke := errors.New("the source broke")
		for _, table := range []string{"1 t", "w"} {
			WantIs(t, ErrorOf(millrace.Insert(t.Context(), tx, table, func(yield func(numbered, error) bool) {
				for id := 10; id < 90000 && yield(numbered{id, new("a")}, nil); id++ {
				}
				yield(numbered{}, broke)
			})), broke)
		}
		Equal(t, Must(millrace.Insert(t.Context(), tx, "1 t", counting(2, 0, nil))), 2)
		Check(t, tx.Commit())
		Equal(t, pgtest.Text(t, db, "TABLE w"), "(1,1) (2,1) (7,mine)")
	}
	for _, s := range []*pgtest.Server{pgtest.Newest(t), pgtest.Pooler(t)} {
		t.Run(s.Name, func(t *testing.T) { test(t, s.Open(t)) })
	}
	t.Run("in German", func(t *testing.T) { test(t, pgtest.Shared(t)[0].Open(t, "lc_messages=C.UTF-8")) })
}

func TestInsertGoesWhereCopyCannot(t *testing.T) {
	pgtest.EachDirect(t, func(t *testing.T, s *pgtest.Server) {
		dsn := s.DSN(t)
		db := pgtest.Open(t, dsn)
		user, userDSN := s.NewUser(t, dsn)
		pgtest.Run(t, db, `
			CREATE TABLE guarded (id int, v text); ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
			CREATE POLICY few ON guarded FOR INSERT WITH CHECK (id < 1000);
			CREATE TABLE blind (id int, v text, w int); GRANT INSERT ON guarded TO `+user+`; GRANT INSERT (id, v) ON blind TO `+user+`;
			CREATE TABLE ruled (id int, v text); CREATE RULE r AS ON INSERT TO ruled DO ALSO INSERT INTO blind VALUES (NEW.id);
			CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RETURN NULL; END$$;
			CREATE TABLE skipping (id int, v text); CREATE TRIGGER s BEFORE INSERT ON skipping FOR EACH ROW WHEN (NEW.id = 2) EXECUTE FUNCTION skip();
			CREATE TABLE parted (id int, v text) PARTITION BY HASH (id); CREATE TABLE part PARTITION OF parted FOR VALUES WITH (MODULUS 1, REMAINDER 0)`)
		limited := pgtest.Open(t, userDSN)
		Equal(t, Must(millrace.Insert(t.Context(), limited, "guarded", counting(999, 0, nil))), 999)
		wantRow(t, ErrorOf(millrace.Insert(t.Context(), limited, "guarded", counting(2000, 0, nil))), 1000, "")
		Equal(t, Must(millrace.Insert(t.Context(), limited, "public.blind", counting(3, 0, nil))), 3)
		Equal(t, Must(millrace.Insert(t.Context(), db, "ruled", counting(4, 0, nil))), 4)
		Equal(t, Must(millrace.Insert(t.Context(), db, "parted", counting(5, 0, nil))), 5)
		WantText(t, ErrorOf(millrace.Insert(t.Context(), db, "skipping", counting(3, 0, nil))), "took 2 of 3")
		for table, want := range map[string]int{"guarded": 999, "blind": 7, "part": 5, "skipping": 0} {
			Equal(t, one[int](t, db, "SELECT count(*) FROM "+table), want, table)
		}
	})
}

func TestAZeroAsksForTheNextID(t *testing.T) {
	type row struct{ ID, V, Twice int }
	db := pgtest.Newest(t).Open(t)
	for _, counter := range []string{"serial", "int GENERATED ALWAYS AS IDENTITY"} {
		pgtest.Run(t, db, "DROP TABLE IF EXISTS t; CREATE TABLE t (id "+counter+", v int, twice int GENERATED ALWAYS AS (2 * v) STORED)")
		for _, rows := range [][]row{{{0, 1, 0}, {0, 2, 0}}, {{70, 3, 0}}, {{0, 4, 0}, {80, 5, 0}, {0, 6, 0}}} {
			Must(millrace.Insert(t.Context(), db, "t", millrace.Slice(rows)))
		}
		Must(millrace.Insert(t.Context(), db, "t", millrace.Slice([]struct{ ID *int }{{nil}})))
		Must(millrace.InsertFrames(t.Context(), db, "t", millrace.FramesOf(millrace.Slice([]row{{0, 7, 0}}))))
		Equal(t, pgtest.Text(t, db, "TABLE t"), "(0,7,14) (1,1,2) (2,2,4) (3,4,8) (4,6,12) (5,,) (70,3,6) (80,5,10)", counter)
	}
}

func TestALoudTriggerAndAHugeValueDoNotStallAWrite(t *testing.T) {
	notices := 0
	db := openWith(t, pgtest.Newest(t).DSN(t), func(cfg *postgres.Config) { cfg.OnNotice = func(*pgconn.PgConn, *pgconn.Notice) { notices++ } })
	pgtest.Run(t, db, `CREATE TABLE t (id int, v text); CREATE VIEW w AS TABLE t;
		CREATE FUNCTION loud() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE NOTICE '%', repeat('x', 100000); RETURN NEW; END$$;
		CREATE TRIGGER l BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION loud()`)
	huge := strings.Repeat("0123456789", 4e6)
	for _, table := range []string{"t", "w"} {
		Must(millrace.Insert(t.Context(), db, table, counting(200, 199, &huge)))
	}
	Equal(t, notices, 400)
	for _, got := range Must(millrace.All[string](t.Context(), db, "SELECT v FROM t WHERE id = 199")) {
		Equal(t, got, huge)
	}
}

func TestASourceOnTheWritesOwnConnection(t *testing.T) {
	db := pgtest.Newest(t).Open(t)
	db.SetMaxOpenConns(1)
	pgtest.Run(t, db, "CREATE TABLE t (id int, v text)")
	const many = "SELECT n AS id, md5(n::text) AS v FROM generate_series(1, 60000) AS n"
	Equal(t, Must(millrace.Insert(t.Context(), db, "t", millrace.Query[numbered](t.Context(), db, many))), 60000)
	tx := Must(db.Begin())
	Equal(t, Must(millrace.Insert(t.Context(), tx, "t", millrace.Query[numbered](t.Context(), tx, many))), 60000)
	err := ErrorOf(millrace.Insert(t.Context(), tx, "t", func(yield func(numbered, error) bool) {
		counting(200000, 0, nil)(yield)
		yield(numbered{}, ErrorOf(tx.Exec("SELECT 1")))
	}))
	WantText(t, err, "in the middle of a bulk write")
	Check(t, tx.Commit())

	ctx, cancel := context.WithCancel(t.Context())
	WantIs(t, ErrorOf(millrace.Insert(ctx, db, "t", func(yield func(numbered, error) bool) {
		counting(200000, 0, nil)(yield)
		cancel()
	})), context.Canceled)
	Equal(t, one[int](t, db, "SELECT count(*) FROM t"), 120000)
}
