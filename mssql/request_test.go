package mssql_test

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/golang-sql/civil"

	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/mssql/tdstype"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/tdsmock"
	"github.com/millrace/millrace/mssql"
	_ "github.com/millrace/millrace/mssql/dropin"
)

// decomposable is a decimal that database/sql hands to drivers unconverted.
type decomposable struct{ digits }

func (decomposable) Decompose([]byte) (form byte, negative bool, coefficient []byte, exponent int32) {
	return 0, false, nil, 0
}

func TestArgumentsChooseTheirSQLTypes(t *testing.T) {
	type count uint16
	db := replying(t, done)
	for _, c := range []struct {
		arg            any
		sqlType, value string
	}{
		{int8(-1), "smallint", "-1"},
		{uint8(255), "tinyint", "255"},
		{int32(-5), "int", "-5"},
		{count(5), "bigint", "5"},
		{uint64(math.MaxUint64), "decimal(20,0)", "18446744073709551615"},
		{new(int32(5)), "bigint", "5"},
		{float32(0.1), "real", "0.1"},
		{true, "bit", "1"},
		{"", "nvarchar(4000)", ""},
		{strings.Repeat("é", 4000), "nvarchar(4000)", strings.Repeat("é", 4000)},
		{strings.Repeat("😀", 2001), "nvarchar(max)", strings.Repeat("😀", 2001)},
		{[]byte("a"), "varbinary(8000)", "a"},
		{json.RawMessage("{}"), "varbinary(8000)", "{}"},
		{[]byte(nil), "varbinary(8000)", "NULL"},
		{mssql.VarChar("é€"), "varchar(8000)", "é€"},
		{mssql.VarChar("\xE9"), "varchar(8000)", "\xE9"},
		{mssql.VarCharMax("a"), "varchar(max)", "a"},
		{mssql.NVarCharMax("a"), "nvarchar(max)", "a"},
		{mssql.NChar("ab"), "nchar(2)", "ab"},
		{halfPast, "datetimeoffset(7)", "2020-01-01 00:30:00.0000000 +02:00"},
		{newYearEve.Add(999999), "datetimeoffset(7)", "2024-12-31 23:59:59.9999999 +00:00"},
		{time.Time{}.In(time.FixedZone("", -3600)), "datetimeoffset(7)", "0001-01-01 00:00:00.0000000 +00:00"},
		{mssql.DateTime1(newYearEve), "datetime", "2025-01-01 00:00:00.000"},
		{mssql.DateTime1(newYearEve.Add(-876 * time.Millisecond)), "datetime", "2024-12-31 23:59:59.123"},
		{sampleDate, "date", "2024-02-29"},
		{&sampleTime, "time(7)", "23:59:58.1234560"},
		{&mssql.NullDate{}, "date", "NULL"},
		{mssql.NullDateTime{DateTime: civil.DateTime{Date: sampleDate}, Valid: true}, "datetime2(7)", "2024-02-29 00:00:00.0000000"},
		{sampleID, "uniqueidentifier", "00112233-4455-6677-8899-AABBCCDDEEFF"},
		{mssql.NullUniqueIdentifier{}, "uniqueidentifier", "NULL"},
		{sql.NullInt16{}, "smallint", "NULL"},
		{sql.Null[string]{V: "a", Valid: true}, "nvarchar(4000)", "a"},
		{decomposable{"2.5"}, "nvarchar(4000)", "2.5"},
		{(*decomposable)(nil), "nvarchar(4000)", "NULL"},
		{digits("1.50"), "nvarchar(4000)", "1.50"},
		{[16]byte(sampleID), "nvarchar(4000)", "00112233-4455-6677-8899-aabbccddeeff"},
		{sql.Null[uint64]{V: math.MaxUint64, Valid: true}, "decimal(20,0)", "18446744073709551615"},
		{sql.Null[[]byte]{}, "varbinary(8000)", "NULL"},
		{(*[]byte)(nil), "varbinary(8000)", "NULL"},
		{new((*[]byte)(nil)), "varbinary(8000)", "NULL"},
		{(*json.RawMessage)(nil), "varbinary(8000)", "NULL"},
		{(*sql.Null[[]byte])(nil), "varbinary(8000)", "NULL"},
		{sql.Null[time.Time]{}, "datetimeoffset(7)", "NULL"},
		{(*civil.Date)(nil), "date", "NULL"},
		{(*mssql.UniqueIdentifier)(nil), "uniqueidentifier", "NULL"},
		{sql.Null[any]{}, "nvarchar(4000)", "NULL"},
	} {
		_, err := db.Exec("SELECT @p1", c.arg)
		testkit.Check(t, err)
		want := "sp_executesql|nvarchar(4000) SELECT @p1|nvarchar(4000) @p1 " + c.sqlType + "|@p1 " + c.sqlType + " " + c.value
		testkit.Equal(t, strings.Join(db.lastCall(t), "|"), strings.TrimSpace(want))
	}
}

func TestOnePlanServesEveryShortStringAndNull(t *testing.T) {
	db := replying(t, done)
	for _, arg := range []any{"", "a", strings.Repeat("x", 4000), nil, sql.NullString{}, (*string)(nil)} {
		_, err := db.Exec("SELECT @p1, @n", arg, new(mssql.ReturnStatus), sql.Named("n", sql.Out{Dest: new("ab")}))
		testkit.Check(t, err)
		testkit.Equal(t, db.lastCall(t)[2], "nvarchar(4000) @p1 nvarchar(4000),@n nvarchar(max) output")
	}
}

func TestVarCharStringsWidenRatherThanLoseCharacters(t *testing.T) {
	db := openMock(t, "&varchar+strings=true", func(s *session, _ message) { s.Reply(done) })
	_, err := db.Exec("SELECT @p1, @p2", "é", "Ж")
	testkit.Check(t, err)
	testkit.Equal(t, strings.Join(db.lastCall(t)[2:], "|"), "nvarchar(4000) @p1 varchar(8000),@p2 nvarchar(4000)|@p1 varchar(8000) é|@p2 nvarchar(4000) Ж")
}

func TestCollationFollowsTheDatabaseUntilTheReset(t *testing.T) {
	db := replying(t, tdsmock.Env(tds.EnvChange{Type: tds.EnvCollation, Collation: tdstype.UTF8}), done)
	conn, err := db.Conn(t.Context())
	testkit.Check(t, err)
	_, err = conn.ExecContext(t.Context(), "USE other")
	testkit.Check(t, err)
	_, err = conn.ExecContext(t.Context(), "p", mssql.VarChar("Ж"))
	testkit.Check(t, errors.Join(err, conn.Close()))
	_, err = db.Exec("p", mssql.VarChar("Ж"))
	testkit.WantText(t, err, "code page")
}

func TestBadArgumentsSendNothing(t *testing.T) {
	db := replying(t, done)
	for want, arg := range map[string]any{
		"unsupported type":     struct{}{},
		"out of range":         mssql.DateTime1{},
		"not in the calendar":  civil.Date{Year: 2023, Month: 2, Day: 29},
		"must be a pointer":    sql.Out{Dest: 5},
		"pointer to a pointer": sql.Out{Dest: new(*int)},
		"concrete type":        sql.Out{Dest: new(any)},
		"may hold only":        sql.Named("a int) drop table t --", 1),
		"at most 128":          sql.Named(strings.Repeat("a", 128), 1),
		"is nil":               (*mssql.ReturnStatus)(nil),
	} {
		_, err := db.Exec("SELECT @p1", 1, arg)
		testkit.WantText(t, err, want)
	}
	_, err := db.Exec(strings.Repeat("p", 600))
	testkit.WantText(t, err, "at most 523")
	testkit.Equal(t, db.history(), "")
	db.wantConnections(t, 1)
}

func TestTableTypesComeFromTheStructNotTheFirstRow(t *testing.T) {
	type row struct {
		ID      int64 `tvp:"@identity"`
		Text    *string
		Price   sql.Null[float64]
		Any     any
		Skipped int  `tvp:"-"`
		Hidden  int  `json:"-"`
		Kept    bool `json:"-" tvp:"kept"`
		private int
	}
	db := replying(t, done)
	_, err := db.Exec("SELECT * FROM @p1", mssql.TVP{TypeName: "dbo.[a]]b]", Value: []row{{private: 1}, {Text: new("abc"), Any: int32(5)}}})
	testkit.Check(t, err)
	call, err := callOf(db.last())
	testkit.Check(t, err)
	testkit.Equal(t, call.Values.Column(1).Value(0), any("@p1 [dbo].[a]]b] READONLY"))
	var got bytes.Buffer
	for table, i := call.Params[2].Table, 0; i < table.Width(); i++ {
		column := table.Column(i)
		got.WriteString(column.SQLType + " " + spell(column.Value(0)) + " " + spell(column.Value(1)) + ";")
	}
	testkit.Equal(t, got.String(), "BIGINT <nil> <nil>;NVARCHAR <nil> abc;FLOAT <nil> <nil>;INT <nil> 5;BIT false false;")

	for want, table := range map[error]mssql.TVP{
		mssql.ErrorEmptyTVPTypeName: {Value: []row{}},
		mssql.ErrorObjectName:       {TypeName: "a.b.c", Value: []row{}},
		mssql.ErrorTypeSlice:        {TypeName: "t", Value: []int{}},
		mssql.ErrorTypeSliceIsEmpty: {TypeName: "t", Value: []row(nil)},
		mssql.ErrorSkip:             {TypeName: "t", Value: []struct{}{}},
	} {
		if _, err := db.Exec("p", table); !errors.Is(err, want) {
			t.Errorf("got %v; want %v", err, want)
		}
	}
}

func TestRegisteredNamesAndTheirPlaceholders(t *testing.T) {
	texts := make(chan any, 1)
	dsn := tdsmock.Start(t, func(s *session, m message) {
		call, _ := callOf(m)
		texts <- call.Values.Column(0).Value(0)
		s.Reply(done)
	})
	const query = "SELECT ?, '?', :n"
	for name, want := range map[string]string{"millrace-mssql": query, "sqlserver": query, "mssql": "SELECT @p1, '?', @n"} {
		db, err := sql.Open(name, dsn)
		testkit.Check(t, err)
		defer db.Close()
		stmt, err := db.Prepare(query)
		testkit.Check(t, err)
		_, err = stmt.Exec(1, new(mssql.ReturnStatus), sql.Named("n", 2))
		testkit.Check(t, err)
		testkit.Equal(t, <-texts, any(want))
		if name == "mssql" {
			_, err = db.Exec(query, 1)
			testkit.WantText(t, err, "expected 2 arguments, got 1")
		}
	}
}
