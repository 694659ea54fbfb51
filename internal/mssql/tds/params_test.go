package tds

import (
	"bytes"
	"errors"
	"math"
	"reflect"
	"testing"
	"time"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mssql/tdstype"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/testenv"
)

func TestParameterValues(t *testing.T) {
	is := func(wire string) func([]byte, error) {
		return func(got []byte, err error) {
			t.Helper()
			if wire == "refused" && err == nil || wire != "refused" && (err != nil || !bytes.Equal(got, testkit.Unhex(wire))) {
				t.Errorf("got % X, %v; want %s", got, err, wire)
			}
		}
	}
	of := func(declaration string) tdstype.TypeInfo { return typeOf(declaration, tdstype.Latin1) }
	is("01 01")(of("bit").AppendBool(nil, true))
	is("02 FEFF")(of("smallint").AppendInt(nil, -2))
	is("refused")(of("smallint").AppendInt(nil, 1<<15))
	is("05 00 C8000000")(of("decimal(9,2)").AppendInt(nil, -2))
	is("refused")(of("varbinary(8)").AppendInt(nil, 5))
	is("refused")(of("varbinary(80)").AppendTime(nil, time.Time{}))
	is("refused")(of("date").AppendString(nil, "12:00:00"))
	is("0200 FF00")(of("varbinary(8)").AppendBytes(nil, []byte{0xFF, 0}))
	is("01000000 FF")(of("image").AppendBytes(nil, []byte{0xFF}))
	is("10 04030201 0605 0807 0000000000000000")(of("uniqueidentifier").AppendUUID(nil, [16]byte{1, 2, 3, 4, 5, 6, 7, 8}))
	for declaration, null := range map[string]string{
		"int": "00", "varchar(1)": "FFFF", "text": "FFFFFFFF", "xml": "FFFFFFFFFFFFFFFF", "sql_variant": "00000000",
	} {
		is(null)(of(declaration).AppendNull(nil), nil)
	}
	is("26 04")(columnsOf("int!")[0].Nullable().Append(nil), nil)
	is("A5 FFFF")(of("udt").ForBulk().Append(nil), nil)
	is("E7 FFFF 0000000000")(of("xml").ForBulk().Append(nil), nil)
}

func TestParametersAreEncodedWithoutAllocating(t *testing.T) {
	buf, now := make([]byte, 0, 1024), time.Now()
	integer, wide, narrow := typeOf("bigint", tdstype.Latin1), typeOf("nvarchar(4000)", tdstype.Latin1), typeOf("varchar(9)", tdstype.Latin1)
	decimal, moment := typeOf("decimal(9,2)", tdstype.Latin1), typeOf("datetimeoffset", tdstype.Latin1)
	if n := testenv.Allocs(10, func() {
		_, _ = integer.AppendInt(integer.Append(buf), 1)
		_, _ = wide.AppendString(wide.AppendSQL(buf), "Ж")
		_, _ = narrow.AppendString(buf, "é")
		_, _ = decimal.AppendFloat(buf, 1.15)
		_, _ = moment.AppendTime(buf, now)
	}); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func column[T frame.Element](t frame.Type, values ...T) *frame.Frame {
	f := frame.New(frame.Field{Name: "v", Type: t})
	frame.Append(f.Column(0), values...)
	return f
}

// These kinds come from MySQL and from files, never from SQL Server.
func TestOtherKindsKeepTheirValuesInTheirDefaultTypes(t *testing.T) {
	for _, f := range []*frame.Frame{
		column[int8](frame.Type{Kind: frame.Int8}, math.MinInt8, math.MaxInt8),
		column[uint16](frame.Type{Kind: frame.Uint16}, 0, math.MaxUint16),
		column[uint32](frame.Type{Kind: frame.Uint32}, 0, math.MaxUint32),
		column[uint64](frame.Type{Kind: frame.Uint64}, 0, math.MaxUint64),
		column(frame.Decimal(65, 30), frame.Int256{1, 2, 3, 4}),
		column(frame.Type{Kind: frame.Duration}, int64(-838*time.Hour)),
		column[int64](frame.Type{Kind: frame.Timestamp, Scale: 6}, -1, 1e15),
	} {
		f.Column(0).AppendNull()
		columns, _ := ColumnsFor(f.Fields(), tdstype.Latin1)
		got, err := decodePayload(payloadOf(encodeResult(t, columns, f, DefaultPacketSize)))
		testkit.Check(t, err)
		values := texts(got.frames[0])
		for _, row := range values {
			row[0] = string(bytes.Replace([]byte(row[0]), []byte(" +"), []byte("+"), 1))
		}
		if !reflect.DeepEqual(values, texts(f)) {
			t.Errorf("%v became %v", texts(f), values)
		}
	}
	huge := column[uint64](frame.Type{Kind: frame.Uint64}, math.MaxUint64)
	if _, err := NewEncoder(columnsOf("bigint"), Bulk).AppendRows(nil, huge); !testkit.Says(err, "out of range") {
		t.Errorf("the largest uint64 as bigint: %v", err)
	}
}

func TestAWallClockGetsTheOffsetOfItsLocation(t *testing.T) {
	f := column[int64](frame.Type{Kind: frame.DateTime, Location: time.FixedZone("", -3600)}, 0)
	ti := typeOf("datetimeoffset(0)", tdstype.Latin1)
	if value, err := ti.AppendValue(nil, f.Column(0), 0); err != nil || stored(t, ti, value) != "1970-01-01 00:00:00 -01:00" {
		t.Errorf("got % X, %v", value, err)
	}
}

func TestBytesThatAreNotUTF8AreNotPassedOffAsText(t *testing.T) {
	binary := frame.New(frame.Field{Type: frame.Type{Kind: frame.Bytes}})
	binary.Column(0).AppendString("\xFF")
	for _, declaration := range []string{"nvarchar(9)", "varchar(9)"} {
		e := NewEncoder([]Column{{TypeInfo: typeOf(declaration, tdstype.UTF8)}}, Bulk)
		if _, err := e.AppendRows(nil, binary); !testkit.Says(err, "not valid UTF-8") {
			t.Errorf("binary as %s: %v", declaration, err)
		}
		e.Exact = true
		if _, err := e.AppendRows(nil, stringFrame("\xFF")); !testkit.Says(err, "not valid UTF-8") {
			t.Errorf("a string as %s, exactly: %v", declaration, err)
		}
	}
}

func TestTransactionRequests(t *testing.T) {
	for wire, want := range map[string]TransactionRequest{
		"0500 04 02 7400":        {Action: TransactionBegin, Name: "t", Level: LevelSerializable},
		"0700 00 01 05 00":       {Action: TransactionCommit, Again: true, Level: LevelSnapshot},
		"0800 02 7300 00":        {Action: TransactionRollback, Name: "s"},
		"0900 04 7300 7000":      {Action: TransactionSave, Name: "sp"},
		"0100 0200 FFFF 0000 00": {Action: 1},
	} {
		if got, err := opened(t, PacketTransaction, testkit.Unhex(wire)).ReadTransactionRequest(); err != nil || got != want {
			t.Errorf("%s: got %+v, %v", wire, got, err)
		}
	}
}

func TestATableMayLeaveOutColumnsAndStateAnOrder(t *testing.T) {
	const columns = "00 00 F3 00 00 01 7400 0200  00000000 0002 26 04 00  00000000 0100 26 01 00"
	var call Call
	r := opened(t, PacketRPC, testkit.Unhex("0100 7000 0000"+columns+"10 0100 0200 01  11 0200 0100 0200  00  01 01 07  01 00  00"))
	if err := r.ReadCall(&call); err != nil || !reflect.DeepEqual(texts(call.Params[0].Table), [][]string{{"NULL", "7"}, {"NULL", "NULL"}}) {
		t.Errorf("got %+v, %v", call.Params, err)
	}
	r = opened(t, PacketRPC, testkit.Unhex("0100 7000 0000"+columns+"11 0200 0200 0100  00  00"))
	if err := r.ReadCall(&call); !errors.Is(err, ErrMalformed) {
		t.Errorf("reordered columns: %v", err)
	}
}

func TestACharacterThatTheCodePageLacksIsNamed(t *testing.T) {
	taiwan := tdstype.Collation{0x04, 0x04, 0xD0, 0, 0}
	for collation, want := range map[tdstype.Collation]string{tdstype.Latin1: "U+4E2D", japan: "U+00C0", chinese: "U+00C0", taiwan: "U+00C0"} {
		// Hong Kong's extension of Big5 has À, and code page 950 does not.
		if _, err := typeOf("varchar(9)", collation).AppendString(nil, "a中À"); !testkit.Says(err, want) {
			t.Errorf("code page %d: %v", collation.CodePage(), err)
		}
	}
}
