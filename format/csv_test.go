package format_test

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/testkit/testenv"
)

// A reading is a file, and what must become of it: its columns and rows, or pieces of the error.
type reading struct {
	file        string
	options     format.ReadOptions
	want, fails string
	warns       string // pieces of the warnings; there are none if it is empty
}

func tryReadings(t *testing.T, name string, readings []reading) {
	t.Helper()
	for _, r := range readings {
		var warnings []string
		r.options.Warn = func(message string) { warnings = append(warnings, message) }
		f, err := read(name, strings.NewReader(r.file), r.options)
		if r.fails != "" || err != nil {
			if r.fails == "" || !hasPieces(fmt.Sprint(err), r.fails) {
				t.Errorf("%.100q: got the error %v, want %q", r.file, err, r.fails)
			}
			continue
		}
		var columns []string
		for _, field := range f.Fields() {
			columns = append(columns, field.Name+" "+field.String())
		}
		if got := strings.Join(columns, ",") + ": " + strings.ReplaceAll(show(f), null, "~"); got != r.want {
			t.Errorf("%.100q:\n got %.300q\nwant %.300q", r.file, got, r.want)
		}
		if got := strings.Join(warnings, "\n"); !hasPieces(got, r.warns) || r.warns == "" && got != "" {
			t.Errorf("%.100q: got the warnings %q, want %q", r.file, got, r.warns)
		}
	}
}

// hasPieces reports whether text has, in order, the pieces of want that "..." separates.
func hasPieces(text, want string) (found bool) {
	for piece := range strings.SplitSeq(want, "...") {
		if _, text, found = strings.Cut(text, piece); !found {
			return false
		}
	}
	return true
}

func TestTextThatLooksLikeANumberKeepsItsSpelling(t *testing.T) {
	tryReadings(t, "csv", []reading{
		{file: "id,v\n1,\"1,2\"\n2,\"10,20\"\n", want: "id int64,v string: 1|1,2;2|10,20", warns: `"v" stays text...decimal-comma`},
		{file: "id,v\n1,\"1,2\"\n2,\"10,20\"\n", options: format.ReadOptions{DecimalComma: true}, want: "id int64,v decimal(18,2): 1|1.20;2|10.20"},
		{file: "id;v\n1;1,2\n2;10,20\n", want: "id int64,v decimal(18,2): 1|1.20;2|10.20"},
		{file: "id,v\n1,\"100,200\"\n2,\"300,400,500\"\n", want: "id int64,v string: 1|100,200;2|300,400,500", warns: "stays text"},
		{file: "id,v\n1,\"1,200\"\n2,\"3,400.5\"\n", want: "id int64,v decimal(18,1): 1|1200.0;2|3400.5"},
		{file: "id,v\n1,192.168.100.200\n", want: "id int64,v string: 1|192.168.100.200"},
		{file: "id;v\n1;192.168.100.200\n", options: format.ReadOptions{DecimalComma: true}, want: "id int64,v string: 1|192.168.100.200"},
		{file: "id,v\n1,555 123 456\n", want: "id int64,v string: 1|555 123 456"},
		{file: "id,v\n1,3.1\n2,3.10\n", want: "id int64,v string: 1|3.1;2|3.10"},
		{file: "id,v\n1,12E3\n2,1E5\n", want: "id int64,v string: 1|12E3;2|1E5"},
		{file: "id,v\n1,\"1,2,2024\"\n", want: "id int64,v string: 1|1,2,2024"},
		{file: "id,v\n1,12-25-4567\n", want: "id int64,v string: 1|12-25-4567"},
		{file: "id,v\n1,2024-01-01 10:00-11:00\n", want: "id int64,v string: 1|2024-01-01 10:00-11:00"},
		{file: "id,v\n1,2024-01-01T10:00-11:00\n", want: "id int64,v timestamp: 1|2024-01-01 21:00:00+00:00"},
		{file: "id,v\n1,2024-01-01 10:00 +99\n", want: "id int64,v string: 1|2024-01-01 10:00 +99"},
		{file: "id,note\n10.168.100.200,x\n", options: format.ReadOptions{Fields: orders}, fails: "IP address...decimal-comma"},
		{file: "id,v\n1,$5\n2,€5\n", want: "id int64,v string: 1|$5;2|€5"},
		{file: "id,unit_price\n1,$5\n2,€5\n", options: format.ReadOptions{Fields: orders}, fails: "line 3...another currency"},
		{file: "v\n" + strings.Repeat("1\n", 5000) + "\"1,200\"\n", options: format.ReadOptions{InferRows: 1}, fails: "line 5002...infer-rows"},
	})
}

func TestHeaderIsFoundOrAskedFor(t *testing.T) {
	const want = "id int64,name string: 1|alice;2|bob"
	tryReadings(t, "csv", []reading{
		{file: "1,alice\n2,bob\n", fails: "line 1...no-header...header-line 1"},
		{file: "1,alice\n2,bob\n", options: format.ReadOptions{NoHeader: true}, want: "column_1 int64,column_2 string: 1|alice;2|bob"},
		{file: "1,alice\n2,bob\n", options: format.ReadOptions{NoHeader: true, Columns: []string{"id", "name"}}, want: want},
		{file: "1,2,2024-01-02,x\n", options: format.ReadOptions{Fields: orders}, fails: "no-header"},
		{file: "1,2,2024-01-02,x\n", options: format.ReadOptions{Fields: orders, NoHeader: true}, want: "id int32,unit_price decimal(9,3),day date,note string: 1|2.000|2024-01-02|x"},
		{file: "a@x.org,b\nc.e@y.org,d\n", fails: "no-header"},
		{file: "http://x.org,b\nhttp://y.org/z,d\n", fails: "no-header"},
		{file: "alice,5%\nbob,6.5%\n", fails: "no-header"},
		{file: "alice,NULL\nbob,40\n", fails: "no-header"},
		{file: "1,alice\n", fails: "no-header"},
		{file: "name,NA,EU\nbob,4,5\n", want: "name string,NA int64,EU int64: bob|4|5"},
		{file: "a,b\n1,2\na,b\n3,4\n", want: "a string,b string: 1|2;a|b;3|4", warns: "line 3 is the same as the header"},
		{file: "comment\nok; thanks\nbad; slow\n", want: "comment string: ok; thanks;bad; slow"},
		{file: "Users, March\nid,name\n1,alice\n2,bob\n", want: want, warns: "line 1...skipped"},
		{file: "# made by a script\n# columns: id,name\nid,name\n1,alice\n2,bob\n", want: want, warns: "line 1...line 2"},
		{file: "Year,2024,\nBy,Ann,\n\na,b,c\n1,2,3\n", want: "a int64,b int64,c int64: 1|2|3", warns: "line 1...line 2...line 3 is skipped as blank"},
		{file: "Year,2024,\nBy,Ann,\n\na,b,c\nx,y,z\n", fails: "header-line 1...header-line 4"},
		{file: "#id,name\n1,alice\n", want: "#id int64,name string: 1|alice"},
		{file: "land,2023,2024\nPeru,5,6\n", want: "land string,2023 int64,2024 int64: Peru|5|6"},
		{file: "id,name\n1,alice\n\n\n2,bob\n", want: want, warns: "2 lines are skipped as blank: 3-4"},
		{file: "name,n\n,kg\na,1\nb,2\n", want: "name string,n string: ~|kg;a|1;b|2", warns: "line 2 looks like units"},
		{file: "name,n\na,1\nTotal,1\n", want: "name string,n int64: a|1;Total|1", warns: "line 3...totals"},
		{file: "name,n\na,1\nTotal,1\nBy Ann,\n", want: "name string,n int64: a|1;Total|1;By Ann|~", warns: "line 3...totals"},
		{file: "#a\n#b\nname\nal\n", fails: "header-line 1...header-line 3"},
	})
}

func TestNamesAreRepairedAndMatchAgain(t *testing.T) {
	file := ",a,A," + strings.Repeat("n", 70) + "\n0,1,2,3\n"
	var warnings []string
	f, err := read("csv", strings.NewReader(file), format.ReadOptions{Warn: func(message string) { warnings = append(warnings, message) }})
	if err != nil || len(warnings) != 3 || f.Column(0).Name != "column_1" || f.Column(2).Name != "A_2" || len(f.Column(3).Name) != 64 {
		t.Fatal(f.Fields(), warnings, err)
	}
	again, err := read("csv", strings.NewReader(file), format.ReadOptions{Fields: f.Fields()})
	wantSame(t, again, err, f)
}

func TestQuotesAndBackslashesInTSV(t *testing.T) {
	const swallowing = "id\ts\n1\t\"a\n2\tb\n3\tc\"\n"
	tryReadings(t, "tsv", []reading{
		{file: swallowing, fails: "line 2...quote none...quote double"},
		{file: swallowing, options: format.ReadOptions{Quote: format.NoQuote}, want: `id int64,s string: 1|"a;2|b;3|c"`},
		{file: swallowing, options: format.ReadOptions{Quote: format.DoubleQuote}, want: "id int64,s string: 1|a\n2\tb\n3\tc"},
		{file: "id\ts\n1\t\"two\nlines\"\n", want: "id int64,s string: 1|two\nlines"},
		{file: "id\ts\n1\t\"5\" disk\n", fails: "quote none"},
		{file: "id\ts\n1\ta\\\tb\\\nc\\\\\\0\n\\N\t\\\\N\n", options: format.ReadOptions{Escape: format.Backslash}, want: "id int64,s string: 1|a\tb\nc\\\x00;~|\\N"},
		{file: "id\tnote\n1\ta\\\tb\n", options: format.ReadOptions{Fields: orders}, fails: "escape backslash"},
		{file: "id\ts\n1\t\\N\n", want: `id int64,s string: 1|\N`, warns: "line 2...escape backslash"},
	})
	outfile := format.ReadOptions{Escape: format.Backslash, NoHeader: true, Columns: []string{"id", "s"}}
	tryReadings(t, "csv", []reading{
		{file: "id|s\n1|\"a\n2|b\"\n", fails: "line 2...quote none...quote double"},
		{file: "id|s\n1|\"a\n2|b\"\n", options: format.ReadOptions{Quote: format.DoubleQuote}, want: "id int64,s string: 1|a\n2|b"},
		{file: "1,\"a\nb\"\r\n2,\\N\r\n3,c", options: outfile, want: "id int64,s string: 1|a\nb;2|~;3|c"},
		{file: "1,a\r\n2,b\\\\\n", options: outfile, want: "id int64,s string: 1|a\r;2|b\\"},
		{file: "1,a\tb\tc\n2,\"5\" d\te\tf\n", options: outfile, fails: "line 2...quote none"},
	})
}

func TestOptionsSettleValues(t *testing.T) {
	dates := func(formats ...string) format.ReadOptions { return format.ReadOptions{DateFormats: formats} }
	tryReadings(t, "csv", []reading{
		{file: "at\n2024-01-01T12:00:00Z\n2024-01-01T09:00:00-05:00\n", want: "at timestamp: 2024-01-01 12:00:00+00:00;2024-01-01 14:00:00+00:00"},
		{file: "at\n2024-01-01T12:00:00Z\n2024-01-01T09:00:00\n", want: "at string: 2024-01-01T12:00:00Z;2024-01-01T09:00:00"},
		{file: "d\n3/27/18\n", want: "d string: 3/27/18"},
		{file: "day\n3/27/18\n", options: format.ReadOptions{Fields: orders}, fails: "date-format"},
		{file: "d,t\n3/27/18,27.03.2018 09h30\n", options: dates("%m/%d/%y", "%d.%m.%Y %Hh%M"), want: "d date,t datetime: 2018-03-27|2018-03-27 09:30:00"},
		{file: "d\n3/4/18\n", options: dates("%m/%d/%y", "%d/%m/%y"), fails: "two of the date formats"},
		{file: "d\n3/4/18 1:05 pm\n", options: dates("%m/%d/%y %I:%M %p"), want: "d datetime: 2018-03-04 13:05:00"},
		{file: "d,n\n20181101,2018111\n", options: dates("%Y%m%d"), want: "d date,n int64: 2018-11-01|2018111"},
		{file: "d\n3/4/18\n2/30/18\n", options: dates("%m/%d/%y"), want: "d string: 3/4/18;2/30/18", warns: `"d" stays text..."2/30/18"`},
		{file: "d\n3/27/18\n", options: dates("%d/%m/%y"), want: "d string: 3/27/18", warns: `"d" stays text`},
		{file: "d\n3/4\n", options: dates("%m/%d"), fails: "no year"},
		{file: "n,f\nNA,1e-3\nNULL,NaN\n3,2.5e0\n", options: format.ReadOptions{Nulls: []string{"NA", "NULL", "NaN"}}, want: "n int64,f float64: ~|0.001;~|~;3|2.5"},
		{file: "id,day\n1,0000-00-00\n", options: format.ReadOptions{Fields: orders, ZeroDates: format.ZeroDatesNull}, want: "id int32,day date: 1|~"},
		{file: "s\n\x81\xe9\n", options: format.ReadOptions{Encoding: "latin1"}, want: "s string: \u0081é"},
		{file: "a,b,c\n1,2,3\n", want: "z int64,c string: 1|3", options: format.ReadOptions{
			Columns: []string{"a", "c"}, Rename: map[string]string{"a": "z"}, Types: map[string]frame.Type{"c": of(frame.String, 0)},
		}},
	})
}

func TestEverySyntaxReadsBackWhatItWrote(t *testing.T) {
	want := build(t, 12, extremes...)
	for _, name := range []string{"csv", "tsv"} {
		for _, w := range []format.WriteOptions{
			{NoHeader: true}, {Escape: format.Backslash}, {Escape: format.Backslash, NoHeader: true, Null: "nil"},
			{Escape: format.Backslash, Quote: format.NoQuote}, {Escape: format.Backslash, Quote: format.DoubleQuote},
		} {
			r := format.ReadOptions{Fields: want.Fields(), NoHeader: w.NoHeader, Escape: w.Escape, Quote: w.Quote, Null: w.Null}
			got, err := read(name, bytes.NewReader(write(t, name, want, w)), r)
			wantSame(t, got, err, want)
		}
		err := writeTo(io.Discard, name, repeat(build(t, 7, named("i8"), named("text")), 1), format.WriteOptions{Quote: format.NoQuote})
		if !hasPieces(fmt.Sprint(err), `column "text"...escape backslash`) {
			t.Errorf("%s without quotes: %v", name, err)
		}
	}
}

func TestRowIsBoundedByTheBudget(t *testing.T) {
	tryReadings(t, "csv", []reading{{file: "s\n" + strings.Repeat("x", 2<<20), options: format.ReadOptions{MemoryBudget: 1 << 20}, fails: "line 2...memory-budget"}})
	tryReadings(t, "csv", []reading{{file: "s\n" + strings.Repeat("x", 300<<10), options: format.ReadOptions{MemoryBudget: 1 << 20}, fails: "line 2...memory-budget"}})
	if testenv.Race {
		return
	}
	f := frame.New(frame.Field{Name: "b", Type: of(frame.Bytes, 0)})
	f.Column(0).AppendBytes(bytes.Repeat([]byte{0xfe}, 200<<20))
	got, err := read("csv", bytes.NewReader(write(t, "csv", f, format.WriteOptions{})), format.ReadOptions{Fields: f.Fields()})
	if err != nil || !bytes.Equal(got.Column(0).Bytes(0), f.Column(0).Bytes(0)) {
		t.Errorf("200 MiB of bytes did not come back: %v", err)
	}
}
