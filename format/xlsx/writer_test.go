package xlsx_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/xlsx"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/testkit/testenv"
)

func decimal(precision, scale int) frame.Field {
	return frame.Field{Name: "decimal", Type: frame.Decimal(precision, scale)}
}

// The values that Excel holds as its own, and those that must go as text.
var samples = []struct {
	field        frame.Field
	values, text []string
}{
	{field("bool", frame.Bool, 0), []string{"1", "0"}, nil},
	{field("i8", frame.Int8, 0), []string{"-128", "0"}, nil},
	{field("i64", frame.Int64, 0), []string{"999999999999999", "-999999999999999"}, []string{"1000000000000001", "-9223372036854775808"}},
	{field("u64", frame.Uint64, 0), []string{"0"}, []string{"18446744073709551615"}},
	{field("f32", frame.Float32, 0), []string{"0.1", "-3.4028235e+38", "1e-45", "16777216"}, []string{"NaN"}},
	{field("f64", frame.Float64, 0), []string{"0", "0.30000000000000004", "1e+300", "1.234", "123456789012345680000"}, []string{"5e-324", "1.7976931348623157e+308", "-0", "-Inf"}},
	{decimal(18, 3), []string{"1.234", "-999999999999.999", "100000000000000.000", "0.000"}, []string{"9999999999999.999"}},
	{decimal(65, 30), []string{"0." + strings.Repeat("0", 29) + "1", "0.5"}, []string{"-" + strings.Repeat("9", 35) + "." + strings.Repeat("9", 30)}},
	{field("date", frame.Date, 0), []string{"1900-03-01", "2024-02-29", "9999-12-31"}, []string{"1900-02-28", "0001-01-01", "0000-00-00", "2024-02-30"}},
	{field("wall", frame.DateTime, 6), []string{"2024-06-01 00:00:00", "9999-12-31 23:59:59.999", "1969-12-31 23:59:59.001"}, []string{"2024-06-01 12:00:00.000001", "1000-01-01 00:00:00"}},
	{field("time", frame.Time, 7), []string{"00:00:00", "23:59:59.999"}, []string{"23:59:59.9999999"}},
	{field("span", frame.Duration, 6), []string{"00:00:01", "838:59:59"}, []string{"-00:00:01", "838:59:58.999999"}},
	{field("instant", frame.Timestamp, 0), nil, []string{"2038-01-19 03:14:07+00:00"}},
	{field("zoned", frame.DateTimeOffset, 0), nil, []string{"2024-06-01 12:00:00 +05:30"}},
	{field("id", frame.UUID, 0), nil, []string{"00112233-4455-6677-8899-aabbccddeeff"}},
	{field("bytes", frame.Bytes, 0), nil, []string{"0x", "0x00ff"}},
	{field("any", frame.Variant, 0), nil, []string{"int32 INT:42"}},
	{field("text", frame.String, 0), nil, []string{"", " ", "007", "=1+1", "@SUM(A1)", "#N/A", "TRUE", " é😀<&> ", "a\r\nb\rc\td", strings.Repeat("é", 32767)}},
}

func TestValuesGoAsExcelHoldsThemAndLoadBack(t *testing.T) {
	for _, s := range samples {
		t.Run(s.field.Name, func(t *testing.T) {
			want := build(t, s.field, slices.Concat([]string{null}, s.values, s.text, []string{null, null})...)
			file := write(t, want, format.WriteOptions{})
			trial{options: into(s.field), want: show(want)}.check(t, file)
			headless := format.ReadOptions{Fields: want.Fields(), NoHeader: true}
			trial{options: headless, want: show(want)}.check(t, write(t, want, format.WriteOptions{NoHeader: true}))

			saved, err := excelize.OpenReader(bytes.NewReader(file))
			if err != nil {
				t.Fatal(err)
			}
			for i, value := range slices.Concat(s.values, s.text) {
				cellType, err := saved.GetCellType("Sheet1", fmt.Sprint("A", i+3))
				if isText := cellType == excelize.CellTypeInlineString; err != nil || isText != (i >= len(s.values)) {
					t.Errorf("%.40s: got a cell of type %d, and error %v", value, cellType, err)
				}
			}
		})
	}
}

func TestTextThatLooksLikeAnEscapeLoadsBack(t *testing.T) {
	pieces := []string{"_", "x", "_x0041", "_x005F", "_xD83D", "\x00", "\x1f", "\r", "\n", "\uFFFE", "\uFFFF", "\uFFFD", "]]>", "&#13;"}
	want := frame.New(field("_x0041_\x01", frame.String, 0))
	for _, a := range pieces {
		for _, b := range pieces {
			for _, c := range pieces {
				want.Column(0).AppendString(a + b + c)
			}
		}
	}
	trial{options: into(want.Fields()...), want: show(want)}.check(t, write(t, want, format.WriteOptions{}))
}

func TestEveryMillisecondLoadsBack(t *testing.T) {
	want, random := frame.New(field("at", frame.DateTime, 3)), rand.New(rand.NewPCG(1, 2))
	const march1900, year10000 = -2203891200_000, 253402300800_000
	for range 5000 {
		frame.Append(want.Column(0), 1000*(march1900+random.Int64N(year10000-march1900)))
	}
	trial{options: into(want.Fields()...), want: show(want)}.check(t, write(t, want, format.WriteOptions{}))
}

func TestOurHeaderAndRowsAreNotGuessedAt(t *testing.T) {
	f := frame.New(field("2024", frame.String, 0), field("Total", frame.String, 0))
	trial{want: "2024|Total"}.check(t, write(t, f, format.WriteOptions{}))
	f.Column(0).AppendNull()
	f.Column(1).AppendNull()
	file := write(t, f, format.WriteOptions{Sheet: "Sales & costs"})
	trial{options: format.ReadOptions{Sheet: "Sales & costs"}, want: "2024|Total;~|~"}.check(t, file)
	trial{options: format.ReadOptions{BlankRows: format.SkipBlankRows}, want: "2024|Total", warnings: []string{"row 2 is skipped"}}.check(t, file)
}

func TestZeroDatesCanGoAsNull(t *testing.T) {
	for _, kind := range []frame.Kind{frame.Date, frame.DateTime} {
		f := build(t, field("born", kind, 0), "0000-00-00", "2024-02-30")
		trial{want: "born;~;~"}.check(t, write(t, f, format.WriteOptions{ZeroDates: format.ZeroDatesNull}))
	}
}

func TestWhatAWorkbookCannotHoldIsRefused(t *testing.T) {
	text := field("note", frame.String, 0)
	notUTF8, full := frame.New(text), frame.New(text)
	notUTF8.Column(0).AppendString("\xff")
	for range 1<<20 - 1 {
		full.Column(0).AppendNull()
	}
	for want, frames := range map[string][]*frame.Frame{
		`row 2, column "note": the text is longer than the 32,767`: {build(t, text, "a", strings.Repeat("😀", 16384))},
		`row 1, column "blob": the text is longer`:                 {build(t, field("blob", frame.Bytes, 0), strings.Repeat("b", 16383))},
		"the name of column 1: the text is longer":                 {frame.New(field(strings.Repeat("n", 32768), frame.Int8, 0))},
		"is not UTF-8":                   {notUTF8},
		"row 1048576: a sheet holds":     {full, build(t, text, "one more")},
		"16385 columns, and a sheet hol": {frame.New(slices.Repeat([]frame.Field{text}, 16385)...)},
	} {
		if err := writeTo(io.Discard, format.WriteOptions{}, frames...); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %.200v, want %s", err, want)
		}
	}
	for _, name := range []string{strings.Repeat("n", 32), "a/b", "[a]", "'a", "history", "a\x01", "\xff", "_x0041_"} {
		if _, err := xlsx.NewWriter(io.Discard, format.WriteOptions{Sheet: name}); !strings.Contains(fmt.Sprint(err), "cannot name a sheet") {
			t.Errorf("%q: got %v", name, err)
		}
	}
}

func TestWriterKeepsNoRows(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	for _, s := range samples {
		f := build(t, s.field, slices.Repeat(slices.Concat(s.values, s.text), 3)...)
		w, err := xlsx.NewWriter(io.Discard, format.WriteOptions{})
		if err != nil {
			t.Fatal(err)
		}
		if n := testenv.Allocs(20, func() { err = w.Write(f) }); n > 1 || err != nil {
			t.Errorf("%s: %v allocations a frame, and error %v", s.field.Name, n, err)
		}
	}
	if left, err := os.ReadDir(folder); len(left) > 0 || err != nil {
		t.Errorf("abandoned writers left %v; error %v", left, err)
	}
}
