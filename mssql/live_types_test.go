package mssql_test

import (
	"database/sql"
	"database/sql/driver"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/golang-sql/civil"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/mssql"
	"github.com/millrace/millrace/mssql/msdsn"
)

var (
	sampleID   = mssql.UniqueIdentifier{0x00, 0x11, 0x22, 0x33, 0x44, 0x55, 0x66, 0x77, 0x88, 0x99, 0xAA, 0xBB, 0xCC, 0xDD, 0xEE, 0xFF}
	sampleDate = civil.Date{Year: 2024, Month: 2, Day: 29}
	sampleTime = civil.Time{Hour: 23, Minute: 59, Second: 58, Nanosecond: 123456000}
	newYearEve = time.Date(2024, 12, 31, 23, 59, 59, 999e6, time.UTC)
	halfPast   = time.Date(2020, 1, 1, 0, 30, 0, 0, time.FixedZone("", 2*3600))
	longText   = strings.Repeat("é😀x", 3000)
)

// digits is a decimal type of a program's own.
type digits string

func (d digits) Value() (driver.Value, error) { return string(d), nil }
func (d *digits) Scan(src any) error          { *d = digits(src.([]byte)); return nil }

// Each case is one value three ways: as T-SQL writes it, as a program passes it,
// and as it is read. The server's own literal exposes faults that a round trip hides.
var typeCases = []struct {
	sqlType, literal string
	arg              any
	read             string
}{
	{"bit", "1", true, "true"},
	{"tinyint", "255", uint8(255), "255"},
	{"smallint", "-128", int8(-128), "-128"},
	{"smallint", "-32768", int16(math.MinInt16), "-32768"},
	{"int", "2147483647", int32(math.MaxInt32), "2147483647"},
	{"bigint", "-9223372036854775807", int64(-math.MaxInt64), "-9223372036854775807"},
	{"real", "0.15625", float32(0.15625), "0.15625"},
	{"float", "-1.7976931348623157e308", -math.MaxFloat64, "-1.7976931348623157e+308"},
	{"decimal(20,0)", "18446744073709551615", uint64(math.MaxUint64), "18446744073709551615"},
	{"decimal(9,2)", "1.15", 1.15, "1.15"},
	{"decimal(9,2)", "-0.5", digits("-0.5"), "-0.50"},
	{"decimal(18,4)", "-12345678901234.5678", "-12345678901234.5678", "-12345678901234.5678"},
	{"numeric(28,1)", "123456789012345678901234567.8", "123456789012345678901234567.8", "123456789012345678901234567.8"},
	{"decimal(38,10)", "-9999999999999999999999999999.9999999999", "-9999999999999999999999999999.9999999999", "-9999999999999999999999999999.9999999999"},
	{"money", "922337203685477.5807", mssql.Money[digits]{Decimal: "922337203685477.5807"}, "922337203685477.5807"},
	{"smallmoney", "-214748.3648", "-214748.3648", "-214748.3648"},
	{"date", "'2024-02-29'", sampleDate, "2024-02-29T00:00:00Z"},
	{"date", "'0001-01-01'", civil.Date{Year: 1, Month: 1, Day: 1}, "0001-01-01T00:00:00Z"},
	{"time(6)", "'23:59:58.123456'", sampleTime, "0001-01-01T23:59:58.123456Z"},
	{"datetime2(6)", "'2024-02-29 23:59:58.123456'", civil.DateTime{Date: sampleDate, Time: sampleTime}, "2024-02-29T23:59:58.123456Z"},
	{"datetime2(0)", "'9999-12-31 23:59:59'", time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC), "9999-12-31T23:59:59Z"},
	{"datetime", "'2025-01-01 00:00:00'", mssql.DateTime1(newYearEve), "2025-01-01T00:00:00Z"},
	{"datetime", "'1753-01-01 12:00:00.123'", mssql.DateTime1(time.Date(1753, 1, 1, 12, 0, 0, 123e6, time.UTC)), "1753-01-01T12:00:00.123Z"},
	{"smalldatetime", "'2079-06-06 23:59'", mssql.DateTime1(time.Date(2079, 6, 6, 23, 59, 0, 0, time.UTC)), "2079-06-06T23:59:00Z"},
	{"datetimeoffset(3)", "'2020-01-01 00:30:00 +02:00'", halfPast, "2020-01-01T00:30:00+02:00"},
	{"uniqueidentifier", "'00112233-4455-6677-8899-AABBCCDDEEFF'", sampleID, "00112233-4455-6677-8899-AABBCCDDEEFF"},
	{"char(4)", "'é€'", mssql.VarChar("é€"), "é€  "},
	{"varchar(10)", "'é€'", mssql.VarChar("é€"), "é€"},
	{"varchar(10)", "''", mssql.VarChar(""), ""},
	{"varchar(max)", "'" + strings.Repeat("é", 9000) + "'", mssql.VarCharMax(strings.Repeat("é", 9000)), strings.Repeat("é", 9000)},
	{"varchar(4) COLLATE Chinese_PRC_CI_AS", "N'中文'", "中文", "中文"},
	{"nchar(3)", "N'Жя'", mssql.NChar("Жя"), "Жя "},
	{"nvarchar(10)", "N'日本😀'", "日本😀", "日本😀"},
	{"nvarchar(max)", "N''", mssql.NVarCharMax(""), ""},
	{"nvarchar(max)", "N'" + longText + "'", longText, longText},
	{"text", "'é€'", mssql.VarChar("é€"), "é€"},
	{"ntext", "N'Жя'", "Жя", "Жя"},
	{"xml", "N'<a>Ж</a>'", "<a>Ж</a>", "<a>Ж</a>"},
	{"binary(3)", "0xFF0100", []byte{0xFF, 1, 0}, "0xFF0100"},
	{"varbinary(8)", "0x", []byte{}, "0x"},
	{"varbinary(max)", "0x" + strings.Repeat("AB", 9000), []byte(strings.Repeat("\xAB", 9000)), "0x" + strings.Repeat("AB", 9000)},
	{"image", "0xFF01", []byte{0xFF, 1}, "0xFF01"},
	{"sql_variant", "CAST(7 AS bigint)", int64(7), "7"},
	{"sql_variant", "CAST(N'é' AS nvarchar(5))", "é", "é"},
}

func TestLiveEveryTypeBothWays(t *testing.T) {
	pool := openLive(t)
	for _, c := range typeCases {
		t.Run(c.sqlType, func(t *testing.T) {
			db := live{pool.DB, t, pool.connector}
			table := db.create("TABLE", "(id int, v "+c.sqlType+" NULL)")
			stored := func(how string, write func()) {
				t.Helper()
				write()
				if got, want := readAll(t, db, "SELECT v FROM "+table+" ORDER BY id; DELETE "+table), c.read+"|<nil>"; got != want {
					t.Errorf("by %s: got %.80q; want %.80q", how, got, want)
				}
			}
			stored("literal", func() {
				db.exec("INSERT " + table + " VALUES (1, " + c.literal + "); INSERT " + table + " (id) VALUES (2)")
			})
			stored("parameter", func() { db.exec("INSERT "+table+" VALUES (1, @p1); INSERT "+table+" (id) VALUES (2)", c.arg) })
			stored("CopyIn", func() {
				_, err := copyIn(t, db.DB, table, []string{"id", "v"}, []any{1, c.arg}, []any{2, nil})
				testkit.Check(t, err)
			})

			source := db.create("TABLE", "(id int, v "+c.sqlType+" NULL)")
			db.exec("INSERT " + source + " VALUES (1, " + c.literal + "); INSERT " + source + " (id) VALUES (2)")
			stored("frames", func() {
				_, err := millrace.InsertFrames(t.Context(), db, table, millrace.Frames(t.Context(), openLive(t), "SELECT * FROM "+source))
				testkit.Check(t, err)
			})
		})
	}
}

func TestLiveTypedNulls(t *testing.T) {
	db := openLive(t)
	for _, null := range []any{
		nil, []byte(nil), (*int)(nil), sql.NullString{}, sql.NullInt64{}, sql.NullInt32{}, sql.NullInt16{}, sql.NullByte{},
		sql.NullFloat64{}, sql.NullBool{}, sql.NullTime{}, sql.Null[int]{}, mssql.NullUniqueIdentifier{},
		mssql.NullDate{}, mssql.NullDateTime{}, mssql.NullTime{},
	} {
		if got := readAll(t, db, "SELECT @p1", null); got != "<nil>" {
			t.Errorf("a NULL %T came back as %s", null, got)
		}
	}
}

func outputOf[T any](db live, sqlType, literal, want string) {
	db.t.Helper()
	procedure := db.create("PROCEDURE", "@v "+sqlType+" OUTPUT AS SET @v = "+literal)
	var v T
	db.exec(procedure, sql.Named("v", sql.Out{Dest: &v}))
	if got := spell(v); got != want {
		db.t.Errorf("%s into %T: got %s; want %s", sqlType, v, got, want)
	}
}

func TestLiveOutputsOfEveryType(t *testing.T) {
	db := openLive(t)
	outputOf[bool](db, "bit", "1", "true")
	outputOf[uint8](db, "tinyint", "255", "255")
	outputOf[int16](db, "smallint", "-5", "-5")
	outputOf[int64](db, "bigint", "-5000000000", "-5000000000")
	outputOf[float32](db, "real", "0.5", "0.5")
	outputOf[float64](db, "float", "0.1", "0.1")
	outputOf[string](db, "nvarchar(10)", "N'日本😀'", "日本😀")
	if !db.isBabelfish() { // which refuses such a call
		outputOf[string](db, "nvarchar(max)", "N'"+longText+"'", longText)
	}
	outputOf[mssql.VarChar](db, "varchar(5)", "'é€'", "é€")
	outputOf[[]byte](db, "varbinary(5)", "0xFF01", "0xFF01")
	outputOf[sql.Null[int32]](db, "int", "5", "{5 true}")
	outputOf[sql.NullString](db, "nvarchar(5)", "NULL", "{ false}")
	outputOf[mssql.UniqueIdentifier](db, "uniqueidentifier", "'"+sampleID.String()+"'", sampleID.String())
	outputOf[time.Time](db, "datetimeoffset", "'2020-01-01 00:30:00 +02:00'", "2020-01-01T00:30:00+02:00")
	outputOf[civil.Date](db, "date", "'2024-02-29'", "2024-02-29")
	outputOf[mssql.NullDateTime](db, "datetime2", "'2024-02-29 01:02:03'", "2024-02-29T01:02:03")

	price := mssql.Money[digits]{Decimal: "1.5"}
	db.exec(db.create("PROCEDURE", "@v money OUTPUT AS SET @v = -@v"), sql.Named("v", sql.Out{Dest: &price}))
	testkit.Equal(t, price.Decimal, "-1.5000")
}

func TestLiveStringsAsVarChar(t *testing.T) {
	db := openLive(t, func(c *msdsn.Config) { c.VarCharStrings = true })
	table := db.create("TABLE", "(narrow varchar(5), wide nvarchar(5))")
	db.exec("INSERT "+table+" VALUES (@p1, @p2)", "é€", "Ж😀")
	testkit.Equal(t, readAll(t, db, "SELECT * FROM "+table), "é€ Ж😀")
}

func TestLiveInsertAnArgumentAndAReadAgree(t *testing.T) {
	type row struct {
		ID      [16]byte
		Own     mssql.UniqueIdentifier
		Took    time.Duration
		Zero    time.Time
		Missing sql.Null[[]byte]
		Nothing *[]byte
	}
	db, v := openLive(t), row{ID: sampleID, Own: sampleID, Took: time.Hour}
	table := db.create("TABLE", "(id uniqueidentifier, own uniqueidentifier, took bigint, zero datetime2, missing varbinary(8) NULL, nothing image NULL)")
	_, err := millrace.Insert(t.Context(), db.DB, table, millrace.Slice([]row{v}))
	testkit.Check(t, err)
	db.exec("INSERT "+table+" VALUES (@p1, @p2, @p3, @p4, @p5, @p6)", v.ID, v.Own, v.Took, v.Zero, v.Missing, v.Nothing)
	got, err := millrace.All[row](t.Context(), db, "SELECT * FROM "+table+" WHERE id = @p1 AND own = @p2 AND took = @p3", v.ID, v.Own, v.Took)
	if err != nil || !reflect.DeepEqual(got, []row{v, v}) {
		t.Errorf("got %v, %v; want %v twice", got, err, v)
	}
}
