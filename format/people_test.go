package format_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/csv"
	"github.com/millrace/millrace/frame"
)

var orders = []frame.Field{
	{Name: "id", Type: of(frame.Int32, 0), NotNull: true},
	{Name: "unit_price", Type: frame.Decimal(9, 3)},
	{Name: "day", Type: of(frame.Date, 0)},
	{Name: "note", Type: of(frame.String, 0)},
}

func TestCSVAsPeopleSaveIt(t *testing.T) {
	for _, file := range []string{
		"id,unit_price,day\n1,1234.5,2025-04-13",
		"\uFEFFID;Unit Price;DAY\r\n;;\r\n1;1.234,50;13.04.2025\r\n\r\n",
		"Orders, April\n\nid\tunit_price\tday\t\n1\t$1,234.50\t4/13/2025\t\n",
		"sep=|\rid|unit_price|day\r 1 |1 234,5|13-Apr-2025\r",
		"id, unit_price, day\n1.0, \"1,234.5\", \"Sunday, April 13th, 2025\"\n",
	} {
		if f, err := read("csv", strings.NewReader(file), format.ReadOptions{Fields: orders}); err != nil || show(f) != "1|1234.500|2025-04-13" {
			t.Errorf("%q: %v", file, err)
		}
	}
}

func TestAmbiguityNamesItsOption(t *testing.T) {
	for _, c := range []struct {
		file    string
		option  string
		settled format.ReadOptions
		want    string
	}{
		{"id,day\n1,03/04/2025\n", "date-order", format.ReadOptions{DateOrder: format.DayFirst}, "1|2025-04-03"},
		{"id;unit_price\n1;1.234\n", "decimal-comma", format.ReadOptions{DecimalComma: true}, "1|1234.000"},
		{"note,id\ncaf\xe9,1\n", "encoding", format.ReadOptions{Encoding: "windows-1252"}, "café|1"},
		{"\uFEFFnote,id\n\xe9,1\n", "encoding", format.ReadOptions{}, ""},
		{"id,day\n1,NULL\n", "null", format.ReadOptions{Null: "NULL"}, "1|" + null},
		{"note,day\n,\n", "blank-rows", format.ReadOptions{BlankRows: format.KeepBlankRows}, null + "|" + null},
	} {
		_, err := read("csv", strings.NewReader(c.file), format.ReadOptions{Fields: orders})
		if e, ok := errors.AsType[*format.Error](err); !ok || e.Line != 2 || !strings.Contains(e.Error(), "option "+c.option) {
			t.Errorf("%q: %v", c.file, err)
		}
		c.settled.Fields = orders
		if f, err := read("csv", strings.NewReader(c.file), c.settled); c.want != "" && (err != nil || show(f) != c.want) {
			t.Errorf("%q with the option: %v", c.file, err)
		}
	}
}

func TestInferenceLosesNothing(t *testing.T) {
	f, err := read("csv", strings.NewReader("a,b,c,d,e,f,g\n007,1,1.5,99999999999999999999,2025-01-02,+15551234,true\n8,-2,2.25,1,2025-01-02 03:04:05.6,1,FALSE\n"), format.ReadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	var types []string
	for _, field := range f.Fields() {
		types = append(types, field.String())
	}
	if got := strings.Join(types, " "); got != "string int64 decimal(18,2) decimal(38,0) datetime string bool" {
		t.Error(got)
	}
	_, err = read("csv", strings.NewReader("zip\n"+strings.Repeat("12345\n", 5000)+"01234\n"), format.ReadOptions{InferRows: 10})
	if got := fmt.Sprint(err); !strings.HasPrefix(got, `line 5002, column "zip"`) || !strings.Contains(got, "infer-rows") {
		t.Error(got)
	}
}

func TestRowsKnowTheirLines(t *testing.T) {
	r, err := csv.NewReader(strings.NewReader("Title\nid,note\n1,\"a\nb\"\n\n2,c\n3,d\n"), format.ReadOptions{Fields: orders})
	if err != nil {
		t.Fatal(err)
	}
	for range r.Frames() {
	}
	if got := fmt.Sprint(r.Line(1), r.Line(2), r.Line(3), r.Line(4)); got != "3 6 7 0" {
		t.Error(got)
	}
}

func TestSpreadsheetOptionDisarmsFormulas(t *testing.T) {
	f := build(t, 3, sample{"=h", of(frame.String, 0), []string{"=1+1", " @x"}}, sample{"n", of(frame.Int8, 0), []string{"-1", "2"}})
	if got := string(write(t, "csv", f, format.WriteOptions{Spreadsheet: true})); got != "\uFEFF\"'=h\",n\n,\"\"\n\"'=1+1\",-1\n\"' @x\",2\n" {
		t.Errorf("%q", got)
	}
}

func TestUTF16NeedsItsMarkOrItsName(t *testing.T) {
	const file = "a\x00\n\x00\xe9\x00"
	if _, err := read("csv", strings.NewReader(file), format.ReadOptions{}); !strings.Contains(fmt.Sprint(err), "option encoding") {
		t.Error(err)
	}
	for file, encoding := range map[string]string{file: "utf-16le", "\xff\xfe" + file: ""} {
		if f, err := read("csv", strings.NewReader(file), format.ReadOptions{Encoding: encoding}); err != nil || show(f) != "é" {
			t.Errorf("%q: %v", file, err)
		}
	}
}

func TestCommasInTSVAreText(t *testing.T) {
	f, err := read("tsv", strings.NewReader("name\nSmith, Jo\nLee, Al\n"), format.ReadOptions{})
	if err != nil || show(f) != "Smith, Jo;Lee, Al" {
		t.Error(f, err)
	}
}

func TestJSONKeysMatchWhateverTheirSpelling(t *testing.T) {
	f, err := read("jsonl", strings.NewReader(`{"Unit Price":1.5,"ID":1}`+"\n"+`{"id":2}`), format.ReadOptions{Fields: orders})
	if err != nil || show(f) != "1.500|1;"+null+"|2" {
		t.Error(f, err)
	}
	_, err = read("jsonl", strings.NewReader(`{"cost":1}`), format.ReadOptions{Fields: orders})
	if !strings.Contains(fmt.Sprint(err), "the columns are id, unit_price, day, note") {
		t.Error(err)
	}
}
