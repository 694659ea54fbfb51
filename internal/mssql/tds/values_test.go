package tds

import (
	"bytes"
	"errors"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mssql/tdstype"
	"github.com/millrace/millrace/internal/testkit"
)

// The bytes here are worked out from [MS-TDS], not by this package.
var knownValues = []struct {
	declaration string
	collation   tdstype.Collation
	wire, text  string
}{
	{"bit!", tdstype.Latin1, "01", "1"},
	{"tinyint!", tdstype.Latin1, "FF", "255"},
	{"smallint!", tdstype.Latin1, "0080", "-32768"},
	{"int!", tdstype.Latin1, "FEFFFFFF", "-2"},
	{"bigint!", tdstype.Latin1, "0000000000000080", "-9223372036854775808"},
	{"real!", tdstype.Latin1, "0000C03F", "1.5"},
	{"float!", tdstype.Latin1, "000000000000F8BF", "-1.5"},
	{"decimal(9,2)", tdstype.Latin1, "05 00 31010000", "-3.05"},
	{"decimal(9,2)", tdstype.Latin1, "05 00 32000000", "-0.50"},
	{"decimal(38,0)", tdstype.Latin1, "11 00 FFFFFFFF3F228A097AC4865AA84C3B4B", "-" + strings.Repeat("9", 38)},
	{"money!", tdstype.Latin1, "FFFFFF7F FFFFFFFF", "922337203685477.5807"},
	{"money", tdstype.Latin1, "08 00000080 00000000", "-922337203685477.5808"},
	{"smallmoney!", tdstype.Latin1, "00000080", "-214748.3648"},
	{"uniqueidentifier", tdstype.Latin1, "10 33221100 5544 7766 8899AABBCCDDEEFF", "00112233-4455-6677-8899-AABBCCDDEEFF"},
	{"date", tdstype.Latin1, "03 000000", "0001-01-01"},
	{"time(7)", tdstype.Latin1, "05 FFBF692AC9", "23:59:59.9999999"},
	{"datetime2(7)", tdstype.Latin1, "08 FFBF692AC9 DAB937", "9999-12-31 23:59:59.9999999"},
	{"datetime!", tdstype.Latin1, "462EFFFF 01000000", "1753-01-01 00:00:00.003"},
	{"smalldatetime!", tdstype.Latin1, "FFFF 9F05", "2079-06-06 23:59:00"},
	// The wire holds 2019-12-31 22:30 and 120 minutes.
	{"datetimeoffset(0)", tdstype.Latin1, "08 683C01 8F400B 7800", "2020-01-01 00:30:00 +02:00"},
	{"varchar(2)", tdstype.Latin1, "0200 E980", "é€"},
	{"varchar(1)", tdstype.Latin1, "0100 81", "\u0081"},
	{"varchar(1)", cyrillic, "0100 C6", "Ж"},
	{"varchar(4)", chinese, "0400 D6D0CEC4", "中文"},
	{"varchar(2)", tdstype.Collation{0x04, 0x04, 0xD0, 0, 0}, "0200 A4A4", "中"},
	{"varchar(2)", tdstype.Collation{0x12, 0x04, 0xD0, 0, 0}, "0200 C7D1", "한"},
	{"varchar(1)", tdstype.Collation{0x09, 0x04, 0xD0, 0, 32}, "0100 9B", "¢"},
	{"varchar(1)", tdstype.Collation{0x09, 0x04, 0xD0, 0, 42}, "0100 9B", "ø"},
	{"varchar(1)", tdstype.Collation{0x1A, 0x0C, 0xD0, 0, 0}, "0100 E6", "ж"},
	{"varchar(1)", tdstype.Collation{0x1A, 0x08, 0xD0, 0, 0}, "0100 E6", "ć"},
	{"varchar(4)", tdstype.UTF8, "0400 F09F9880", "😀"},
	{"nvarchar(2)", tdstype.Latin1, "0400 3DD800DE", "😀"},
	{"nvarchar(max)", tdstype.Latin1, "0000000000000000 00000000", ""},
	{"udt", tdstype.Latin1, "0200000000000000 02000000 4142 00000000", "AB"},
}

func TestKnownValuesInBothDirections(t *testing.T) {
	for _, v := range knownValues {
		columns := columnsOf(v.declaration)
		columns[0].Collation = v.collation
		row := append([]byte{byte(TokenRow)}, testkit.Unhex(v.wire)...)
		for _, n := range []int{1, 2 * minAlike} {
			got, err := decodePayload(resultOf(columns, bytes.Repeat(row, n)))
			if want := slices.Repeat([][]string{{v.text}}, n); err != nil || !reflect.DeepEqual(texts(got.frames[0]), want) {
				t.Fatalf("%s %s: got %q, %v; want %q", v.declaration, v.wire, texts(got.frames[0]), err, v.text)
			}
		}
		if wire, err := NewEncoder(columns, Result).AppendRows(nil, stringFrame(v.text)); err != nil || !bytes.Equal(wire, row) {
			t.Errorf("%s %s: got % X, %v; want %s", v.declaration, v.text, wire, err, v.wire)
		}
	}
}

func TestDecimalsDecodeAtEveryLength(t *testing.T) {
	for _, declaration := range []string{"decimal(9,2)", "decimal(38,2)"} {
		rows := testkit.Unhex("D1 05 00 31010000  D1 09 01 3101000000000000  D1 0D 00 310100000000000000000000" +
			"D1 11 01 31010000000000000000000000000000  D1 05 00 00000000  D1 00")
		got, err := decodePayload(resultOf(columnsOf(declaration), rows))
		want := [][]string{{"-3.05"}, {"3.05"}, {"-3.05"}, {"3.05"}, {"0.00"}, {"NULL"}}
		if err != nil || !reflect.DeepEqual(texts(got.frames[0]), want) {
			t.Errorf("%s: got %v, %v", declaration, texts(got.frames[0]), err)
		}
	}
}

func TestImpossibleValuesAreRefusedByColumn(t *testing.T) {
	for _, v := range [][2]string{
		{"int", "03 010203"},
		{"bigint", "04 01020304"},
		{"float", "04 01020304"},
		{"uniqueidentifier", "01 00"},
		{"decimal(2,0)", "05 01 64000000"},
		{"decimal(9,0)", "05 02 01000000"},
		{"decimal(9,0)", "01 01"},
		{"decimal(18,0)", "0D 01 010000000000000001000000"},
		{"decimal(38,0)", "11 01 0000000040228A097AC4865AA84C3B4B"},
		{"decimal(38,0)", "12 01 0000000000000000000000000000000000"},
		{"date", "03 DBB937"},
		{"time(7)", "05 00C0692AC9"},
		{"datetime", "08 00000000 00828B01"},
		{"datetime", "08 FFFFFF7F 00000000"},
		{"smalldatetime", "04 0000 A005"},
		{"datetimeoffset(0)", "08 000000 000000 4903"},
		{"nvarchar(9)", "0300 410042"},
		{"nvarchar(max)", "FEFFFFFFFFFFFFFF 01000000 41 02000000 0042 00000000"},
		{"varbinary(max)", "0200000000000000 01000000 41 00000000"},
		{"varbinary(max)", "0100000000000000 02000000 4142 00000000"},
		{"sql_variant", "02000000 38 00"},
		{"sql_variant", "03000000 62 00 00"},
		{"sql_variant", "06000000 29 01 08 000000"},
		{"sql_variant", "0A000000 E7 07 0904D00034 401F 41"},
	} {
		row := append([]byte{byte(TokenRow)}, testkit.Unhex(v[1])...)
		for _, rows := range []rowReader{(*Reader).ReadRows, plainRows} {
			wire := whole(PacketReply, resultOf(columnsOf(v[0]), bytes.Repeat(row, 2*minAlike)))
			got, err := readReply(NewReader(bytes.NewReader(wire)), rows)
			if !errors.Is(err, ErrMalformed) || !strings.Contains(err.Error(), `column "ca"`) || got.frames[0].Len() > 0 {
				t.Errorf("%s %s: got %v, %v", v[0], v[1], texts(got.frames[0]), err)
			}
		}
	}
}

func TestTextUnderAnUnknownCollationMustBeASCII(t *testing.T) {
	columns := columnsOf("varchar(9)")
	columns[0].Collation = tdstype.Collation{0x39, 0x04, 0, 0, 0}
	if got, err := decodePayload(resultOf(columns, testkit.Unhex("D1 0100 41"))); err != nil || texts(got.frames[0])[0][0] != "A" {
		t.Errorf("ASCII: %v", err)
	}
	if _, err := decodePayload(resultOf(columns, testkit.Unhex("D1 0100 E9"))); !testkit.Says(err, "no known code page") {
		t.Errorf("got %v", err)
	}
}

func TestCharactersSurviveChunksCutAtEveryByte(t *testing.T) {
	for _, v := range []struct {
		tdstype.TypeInfo
		wire, text string
	}{
		{typeOf("nvarchar(max)", tdstype.Latin1), "3DD800DE", "😀"},
		{typeOf("xml", tdstype.Latin1), "4100 3DD8 3DD800DE 00DE 3DD8", "A\uFFFD😀\uFFFD\uFFFD"},
		{typeOf("varchar(max)", chinese), "41 D6D0 CEC4 42", "A中文B"},
		{typeOf("varchar(max)", japan), "955C 955C B6", "表表ｶ"}, // 5C is also a backslash
		{typeOf("varchar(max)", tdstype.UTF8), "F09F9880", "😀"},
	} {
		value := testkit.Unhex(v.wire)
		for cuts := range 1 << (len(value) - 1) {
			row, start := le.AppendUint64([]byte{byte(TokenRow)}, tdstype.UnknownLength), 0
			for end := 1; end <= len(value); end++ {
				if end == len(value) || cuts>>(end-1)&1 != 0 {
					row, start = append(le.AppendUint32(row, uint32(end-start)), value[start:end]...), end
				}
			}
			row = le.AppendUint32(row, 0)
			got, err := decodePayload(resultOf([]Column{{TypeInfo: v.TypeInfo}}, row, row))
			if err != nil || !reflect.DeepEqual(texts(got.frames[0]), [][]string{{v.text}, {v.text}}) {
				t.Fatalf("% X: got %q, %v", row, texts(got.frames[0]), err)
			}
		}
	}
}

// stored returns the text of a parameter's value, read back as a server reads it.
func stored(t *testing.T, ti tdstype.TypeInfo, value []byte) string {
	t.Helper()
	var call Call
	testkit.Check(t, opened(t, PacketRPC, append(ti.Append(testkit.Unhex("FFFF 0A00 0000 00 00")), value...)).ReadCall(&call))
	return texts(&call.Values)[0][0]
}

func TestValuesAreRoundedOrRefusedAsSQLServerWould(t *testing.T) {
	const refused = "refused"
	for _, v := range []struct {
		declaration, value, want string
		exact                    bool
	}{
		{"datetime", "2024-12-31 23:59:59.999", "2025-01-01 00:00:00.000", false},
		{"datetime", "2024-12-31 23:59:59.123", "2024-12-31 23:59:59.123", true},
		{"datetime", "2024-12-31 23:59:59.995", "2024-12-31 23:59:59.997", false},
		{"datetime", "2024-12-31 23:59:59.994", "2024-12-31 23:59:59.993", false},
		{"datetime", "9999-12-31 23:59:59.999", refused, false},
		{"datetime", "1752-12-31 00:00:00", refused, false},
		{"smalldatetime", "2024-12-31 23:59:29.998", "2024-12-31 23:59:00", false},
		{"smalldatetime", "2024-12-31 23:59:29.999", "2025-01-01 00:00:00", false},
		{"smalldatetime", "2079-06-06 23:59:30", refused, false},
		{"smalldatetime", "1899-12-31", refused, false},
		{"datetime2(0)", "1969-12-31 23:59:59.5", "1970-01-01 00:00:00", false},
		{"datetime2(7)", "2024-12-31 23:59:59.999999999", "2024-12-31 23:59:59.9999999", false},
		{"datetime2(3)", "9999-12-31 23:59:59.9999", "9999-12-31 23:59:59.999", false},
		{"datetime2(3)", "0000-12-31 00:00:00", refused, false},
		{"time(0)", "23:59:59.9", "23:59:59", false},
		{"time(2)", "01:02:03.455", "01:02:03.46", false},
		{"time(2)", "24:00:00", refused, false},
		{"date", "2024-02-29 23:59:59.9", "2024-02-29", false},
		{"date", "2024-02-30", refused, false},
		{"date", "0000-00-00", refused, false},
		{"datetimeoffset(0)", "0001-01-01 00:00:00 +01:00", refused, false},
		{"datetimeoffset(0)", "2024-01-01 00:00:00 +14:01", refused, false},
		{"decimal(9,2)", "1.155", "1.16", false},
		{"decimal(9,2)", "-1.155", "-1.16", false},
		{"decimal(9,2)", "-.004", "0.00", false},
		{"decimal(9,0)", ".5", "1", false},
		{"decimal(9,2)", "+1.1000", "1.10", true},
		{"decimal(3,2)", "9.995", refused, false},
		{"decimal(38,0)", "1" + strings.Repeat("0", 60), refused, false},
		{"decimal(9,2)", "1.2x", refused, false},
		{"decimal(9,2)", "--1", refused, false},
		{"decimal(9,2)", "", refused, false},
		{"money", "922337203685477.5808", refused, false},
		{"smallmoney", "214748.36475", refused, false},
		{"tinyint", "-1", refused, false},
		{"int", "2147483648", refused, false},
		{"int", "1.5", refused, false},
		{"int", "7.0", "7", true},
		{"bit", "2", refused, false},
		{"real", "1e39", refused, false},
		{"char(3)", "a", "a  ", true},
		{"nchar(2)", "Ж", "Ж ", true},
		{"binary(2)", "a", "a\x00", true},
		{"varchar(3)", "abcd", refused, false},
		{"varchar(3)", "Ж", refused, false},
		{"varchar(3)", "\xff", refused, false},
		{"nvarchar(1)", "😀", refused, false},
		{"uniqueidentifier", "nonsense", refused, false},
		{"ntext", "Ж", "Ж", true},
	} {
		columns := columnsOf(v.declaration)
		value, err := columns[0].AppendString(nil, v.value)
		got := refused
		if err == nil {
			got = stored(t, columns[0].TypeInfo, value)
		}
		if got != v.want {
			t.Errorf("%s as %s: got %q (%v), want %q", v.value, v.declaration, got, err, v.want)
		}
		e := NewEncoder(columns, TVP)
		if row, err := e.AppendRows(nil, stringFrame(v.value)); (err != nil) != (v.want == refused) || err == nil && !bytes.Equal(row[1:], value) {
			t.Errorf("%s as %s in a row: % X, %v", v.value, v.declaration, row, err)
		}
		e.Exact = true
		if _, err := e.AppendRows(nil, stringFrame(v.value)); (err == nil) != v.exact {
			t.Errorf("%s as %s, exactly: %v", v.value, v.declaration, err)
		}
	}
}

func TestAFloatBecomesTheDecimalItStandsFor(t *testing.T) {
	columns := columnsOf("decimal(9,2)")
	f := frame.New(frame.Field{Type: frame.Type{Kind: frame.Float64}})
	frame.Append(f.Column(0), 1.15, 1.005, -2.675, 1e-9)
	got, err := decodePayload(payloadOf(encodeResult(t, columns, f, DefaultPacketSize)))
	if want := [][]string{{"1.15"}, {"1.01"}, {"-2.68"}, {"0.00"}}; err != nil || !reflect.DeepEqual(texts(got.frames[0]), want) {
		t.Errorf("got %v, %v", texts(got.frames[0]), err)
	}
	for _, declaration := range []string{"float", "real", "decimal(9,2)"} {
		for _, v := range []float64{math.NaN(), math.Inf(-1)} {
			if _, err := typeOf(declaration, tdstype.Latin1).AppendFloat(nil, v); !testkit.Says(err, "NaN or infinite") {
				t.Errorf("%v as %s: %v", v, declaration, err)
			}
		}
	}
}

func TestATimeKeepsItsWallClockOrItsInstant(t *testing.T) {
	v := time.Date(2020, 1, 1, 0, 30, 0, 0, time.FixedZone("", 2*3600))
	for declaration, want := range map[string]string{
		"datetimeoffset(0)": "2020-01-01 00:30:00 +02:00",
		"datetime2(0)":      "2020-01-01 00:30:00",
		"datetime":          "2020-01-01 00:30:00.000",
		"date":              "2020-01-01",
		"time(0)":           "00:30:00",
		"nvarchar(30)":      "2020-01-01 00:30:00 +02:00",
	} {
		ti := typeOf(declaration, tdstype.Latin1)
		if value, err := ti.AppendTime(nil, v); err != nil || stored(t, ti, value) != want {
			t.Errorf("%s: got % X, %v", declaration, value, err)
		}
	}
}

func TestEmptyAndNullDifferInAMaxColumn(t *testing.T) {
	got, err := NewEncoder(columnsOf("nvarchar(max)"), Bulk).AppendRows(nil, stringFrame("", "NULL", "x"))
	want := testkit.Unhex("D1 FEFFFFFFFFFFFFFF 00000000  D1 FFFFFFFFFFFFFFFF  D1 FEFFFFFFFFFFFFFF 02000000 7800 00000000")
	if err != nil || !bytes.Equal(got, want) {
		t.Errorf("got % X, %v", got, err)
	}
}

func TestAValueErrorNamesItsColumnAndKeepsTheRowsBefore(t *testing.T) {
	columns := columnsOf("tinyint", "int!")
	f := frameFor(columnsOf("int", "int"))
	for i := range 600 {
		frame.Append(f.Column(0), int32(i-i%500)) // out of range from row 500
		if i == 400 {
			f.Column(1).AppendNull()
		} else {
			frame.Append(f.Column(1), int32(1))
		}
	}
	rows, err := NewEncoder(columns, Result).AppendRows(nil, f)
	if e, ok := errors.AsType[*ValueError](err); !ok || e.Row != 400 || e.Error() != `column "cb" (int): the value is NULL, and the column is NOT NULL` {
		t.Errorf("got %v", err)
	}
	if got, err := decodePayload(resultOf(columns, rows)); err != nil || got.frames[0].Len() != 400 {
		t.Errorf("got %d rows, %v", got.frames[0].Len(), err)
	}
}

func TestLongTextGoesWholeInChunksInsidePackets(t *testing.T) {
	long := strings.Repeat("long Ж ", 10_000)
	f := stringFrame(long, long[:800], long)
	columns, _ := ColumnsFor(f.Fields(), tdstype.Latin1)
	for _, size := range []int{512, 513, 4096} {
		payload := payloadOf(encodeResult(t, columns, f, size))
		if got, err := decodePayload(payload); err != nil || !reflect.DeepEqual(texts(got.frames[0]), texts(f)) {
			t.Fatalf("the text changed: %v", err)
		}
		at := len(AppendMetadata(nil, columns))
		for range f.Len() {
			for at += 1 + 8; le.Uint32(payload[at:]) != 0; {
				start := at + 4
				at = start + int(le.Uint32(payload[at:]))
				if start/(size-HeaderSize) != (at-1)/(size-HeaderSize) {
					t.Fatalf("the chunk from %d to %d crosses packets of %d", start, at, size)
				}
			}
			at += 4
		}
	}
}

func TestTypeForHoldsEveryValueOfAField(t *testing.T) {
	for want, types := range map[string][]frame.Type{
		"smallint":          {{Kind: frame.Int8, SQLType: "TINYINT"}},
		"bigint":            {{Kind: frame.Uint32, SQLType: "INT"}},
		"decimal(20,0)":     {{Kind: frame.Uint64, SQLType: "BIT"}},
		"real":              {{Kind: frame.Float32, SQLType: "FLOAT"}},
		"decimal(18,2)":     {{Kind: frame.Decimal64, Scale: 2}},
		"money":             {{Kind: frame.Decimal64, Scale: 2, SQLType: "MONEY"}},
		"nvarchar(80)":      {frame.Decimal(65, 30), {Kind: frame.Duration, SQLType: "TIME"}, {Kind: frame.String, Length: 40}},
		"nvarchar(max)":     {{Kind: frame.String}, {Kind: frame.String, Length: 4001, SQLType: "NCHAR"}, {Kind: frame.String, SQLType: "JSON"}},
		"varchar(40)":       {{Kind: frame.String, Length: 10, SQLType: "VARCHAR"}, {Kind: frame.String, Length: 10, SQLType: "CHAR"}},
		"varbinary(max)":    {{Kind: frame.Bytes, SQLType: "BINARY"}, {Kind: frame.Bytes, Length: 8001}},
		"datetime":          {{Kind: frame.DateTime, Scale: 3, SQLType: "DATETIME"}},
		"datetime2(6)":      {{Kind: frame.DateTime, Scale: 6, SQLType: "DATETIME"}},
		"datetimeoffset(7)": {{Kind: frame.Timestamp, Scale: 9}},
	} {
		for _, ft := range types {
			if got, err := tdstype.TypeFor(ft, tdstype.UTF8); err != nil || got.String() != want {
				t.Errorf("%+v: got %s, %v; want %s", ft, got, err, want)
			}
		}
	}
	for _, c := range columnsOf(everyType...) {
		if got, err := tdstype.TypeFor(c.FrameType(), tdstype.Latin1); c.Type != tdstype.TypeUDT && c.Type != tdstype.TypeJSON && (err != nil || got != c.TypeInfo) {
			t.Errorf("%s comes back from a frame as %s, %v", c.TypeInfo, got, err)
		}
	}
}

func TestParseType(t *testing.T) {
	for in, want := range map[string]string{
		"Decimal( 9, 2 )": "decimal(9,2)", "numeric": "numeric(18,0)", "float(24)": "real", "time": "time(7)",
		"NVARCHAR(MAX)": "nvarchar(max)", "char": "char(1)", "sql_variant": "sql_variant",
		"char(max)": "", "nvarchar(4001)": "", "int(4)": "", "decimal(2,3)": "", "time(8)": "", "varchar(1": "",
		"varchar(1,2)": "", "null": "", "int; DROP TABLE t": "", "": "",
	} {
		if got, err := tdstype.ParseType(in, tdstype.Latin1); (err != nil) != (want == "") || err == nil && got.String() != want {
			t.Errorf("%q: got %s, %v; want %q", in, got, err, want)
		}
	}
}

func TestABulkDecimalIsAsLongAsDeclared(t *testing.T) {
	columns := columnsOf("decimal(9,2)")
	columns[0].Size = 17
	typed := frameFor(columns)
	frame.Append(typed.Column(0), int64(-305))
	for _, f := range []*frame.Frame{typed, stringFrame("-3.05")} {
		got, err := NewEncoder(columns, Bulk).AppendRows(nil, f)
		if want := testkit.Unhex("D1 11 00 31010000 00000000 00000000 00000000"); err != nil || !bytes.Equal(got, want) {
			t.Errorf("got % X, %v", got, err)
		}
	}
}

func TestWriteRangeWritesOnlyItsRows(t *testing.T) {
	w := NewWriter(nil, DefaultPacketSize)
	err := NewEncoder(columnsOf("varchar(1)"), Result).WriteRange(w, stringFrame("a", "b", "NULL", "d"), 1, 3)
	if want := testkit.Unhex("D1 0100 62  D2 01"); err != nil || !bytes.Equal(w.Buf, want) {
		t.Errorf("got % X, %v", w.Buf, err)
	}
}

func TestVariantsKeepTheirOwnTypes(t *testing.T) {
	rows := testkit.Unhex("D1 03000000 30 00 07  D1 03000000 30 00 08  D1 03000000 32 00 01  D1 00000000" +
		"D1 0A000000 A7 07 0904D00034 0A00 C6  D1 09000000 A7 07 0904D00034 0A00  D1 0A000000 A7 07 1904D00000 0A00 C6")
	got, err := decodePayload(resultOf(columnsOf("sql_variant"), rows))
	testkit.Check(t, err)
	for row, want := range []any{int64(7), int64(8), true, nil, "Æ", "", "Ж"} {
		if v := got.frames[0].Column(0).Value(row); v != want {
			t.Errorf("row %d: got %#v, want %#v", row, v, want)
		}
	}
}
