package xlsx_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/frame"
)

func TestStoredValues(t *testing.T) {
	const yes, no = `<c t="b"><v>1</v></c>`, `<c t="b"><v>0</v></c>`
	shared := sheetOf(`a;<c t="s"><v>1</v></c>;<c t="s"><v>0</v></c>`)
	shared.strings = `<si><t>a_x000D_&#10;b _x005F_x0041_ _xD83D__xDE00_</t></si>` +
		`<si><r><rPr><b/></rPr><t>東</t></r><r><t xml:space="preserve"> 京</t></r><rPh><t>トウ</t></rPh></si>`
	required := into(field("a", frame.Int64, 0), frame.Field{Name: "b", Type: frame.Type{Kind: frame.String}, NotNull: true})
	try(t, []trial{
		{name: "text stays text", book: sheetOf("a|b|c;'007|'1.50|'TRUE;'8|'2|'false"), want: "a|b|c;007|1.50|TRUE;8|2|false"},
		{name: "17 digits", book: sheetOf("a|b;1.1000000000000001|1E-3;2.2999999999999998|1.5E+2"), want: "a|b;1.1|0.001;2.3|150.000"},
		{name: "doubles", book: sheetOf("a|b;0.33333333333333331|1E+300;2|1"), want: "a|b;0.3333333333333333|1e+300;2|1"},
		{name: "more digits than a double", book: sheetOf("a;9007199254740993"), want: "a;9007199254740993"},
		{name: "numbers among text", book: sheetOf("a;x;1.5;" + yes), want: "a;x;1.5;TRUE"},
		{name: "booleans", book: sheetOf("a;" + yes + ";" + no), want: "a;1;0"},
		{name: "booleans as numbers", book: sheetOf("a;" + yes + ";" + no), options: into(field("a", frame.Int32, 0)), want: "a;1;0"},
		{name: "a number's point", book: sheetOf("decimal;1.234;'1,5"), options: format.ReadOptions{Fields: []frame.Field{decimal(9, 3)}, DecimalComma: true}, want: "decimal;1.234;1.500"},
		{name: "a calculation's error", book: sheetOf("decimal;59.970000000000006"), options: into(decimal(9, 2)), want: "decimal;59.97", warnings: []string{"cell A2 holds 59.970000000000006"}},
		{name: "a value's own digits", book: sheetOf("decimal;1234567890123.456"), options: into(decimal(18, 2)), refusal: "1234567890123.456"},
		{name: "shared strings", book: shared, want: "a;東 京;a\r\nb _x0041_ 😀"},
		{name: "half a character", book: sheetOf("a;_xD83D_"), refusal: "cell A2: its text has half"},
		{name: "empty text", book: sheetOf("a|b;1|';2|"), want: "a|b;1|;2|~"},
		{name: "empty and required", book: sheetOf("a|b;1|"), options: required, want: "a|b;1|"},
		{name: "digits in a date format", book: sheetOf("a;20240102"), options: format.ReadOptions{DateFormats: []string{"%Y%m%d"}}, want: "a;2024-01-02"},
		{name: "markers", book: sheetOf("a;NA;-999;3"), options: format.ReadOptions{Null: "NA", Nulls: []string{"-999"}}, want: "a;~;~;3"},
		{name: "prefixes", book: book{sheets: []string{`<x:sheetData><x:row r="2"><x:c r="B2" t="str"><x:v>a</x:v></x:c></x:row><x:row><x:c/><x:c><x:v> 1 </x:v></x:c></x:row></x:sheetData>`}}, want: "a;1"},
	})
}

func TestFormulasAndErrors(t *testing.T) {
	const failed, zero = `<c t="e"><f>1/0</f><v>#DIV/0!</v></c>`, `<c><f>B1</f><v>0</v></c>`
	stale := func(spelled string) book {
		return book{sheets: []string{grid(spelled)}, settings: `<calcPr fullCalcOnLoad="1"/>`}
	}
	try(t, []trial{
		{name: "results", book: sheetOf(`a|b;<c><f>1+1</f><v>2</v></c>|<c t="str"><f>"x"</f><v>x</v></c>;<c t="str"><f>""</f><v></v></c>|y`), want: "a|b;2|x;~|y"},
		{name: "no result", book: sheetOf(`a;<c><f>1+1</f><v/></c>`), refusal: `line 2, column "a": the formula in cell A2 has not been calculated`},
		{name: "no result in the header", book: sheetOf(`a|<c><f>1+1</f></c>;1|2`), refusal: "cell B1 has not been calculated"},
		{name: "zero", book: sheetOf("a;" + zero), want: "a;0"},
		{name: "placeholders", book: stale("a;" + zero + ";" + zero), refusal: "cell A2 has not been calculated"},
		{name: "zero among results", book: stale("a;" + zero + ";<c><f>B2</f><v>3</v></c>"), want: "a;0;3", warnings: []string{"row 2 is read as 0"}},
		{name: "error", book: sheetOf("a;x;" + failed), refusal: `line 3, column "a": cell A3 holds the error #DIV/0!; use option null '#DIV/0!'`},
		{name: "error as NULL", book: sheetOf("a;1;" + failed), options: format.ReadOptions{Null: "#DIV/0!"}, want: "a;1;~"},
		{name: "error as text", book: sheetOf("a;1;" + failed), options: format.ReadOptions{AllText: true}, want: "a;1;#DIV/0!"},
		{name: "error left out", book: sheetOf("a|b;1|" + failed), options: format.ReadOptions{Columns: []string{"a"}}, want: "a;1"},
	})
}

func TestDates(t *testing.T) {
	for _, c := range []struct {
		format, stored, want string
		kind                 frame.Kind
		from1904             bool
		warning              string
	}{
		{format: "14", stored: "45351", want: "2024-02-29", kind: frame.Date},
		{format: "14", stored: "43889", want: "2024-02-29", kind: frame.Date, from1904: true},
		{format: "14", stored: "0", want: "1904-01-01", kind: frame.Date, from1904: true},
		{format: "14", stored: "1 59 61", want: "1900-01-01;1900-02-28;1900-03-01", kind: frame.Date},
		{format: "14", stored: "0 60", want: "1900-01-00;1900-02-29", kind: frame.String},
		{format: "14", stored: "-1 2958466", want: "-1;2958466", kind: frame.Int64, warning: "cell A2 has the format of a date"},
		{format: "14", stored: "45351 45351.5", want: "2024-02-29 00:00:00;2024-02-29 12:00:00", kind: frame.DateTime},
		{format: "22", stored: "45351.5208333333 45351.99999999999", want: "2024-02-29 12:30:00;2024-03-01 00:00:00", kind: frame.DateTime},
		{format: "22", stored: "45351.500001429", want: "2024-02-29 12:00:00.123", kind: frame.DateTime, warning: "finer than Excel's milliseconds"},
		{format: "31", stored: "45351", want: "2024-02-29", kind: frame.Date},
		{format: `[$-409]mmmm;@`, stored: "45351", want: "2024-02-29", kind: frame.Date},
		{format: `yyyy"年"m"月"`, stored: "45351", want: "2024-02-29", kind: frame.Date},
		{format: "h:mm AM/PM", stored: "0 0.75", want: "00:00:00;18:00:00", kind: frame.Time},
		{format: "mm:ss.00", stored: "0.000694444444444444", want: "00:01:00", kind: frame.Time},
		{format: "20", stored: "45351.5", want: "2024-02-29 12:00:00", kind: frame.DateTime},
		{format: "20", stored: "0.5 1.5", want: "12:00:00;36:00:00", kind: frame.Duration},
		{format: "[h]:mm", stored: "-0.25 30", want: "-06:00:00;720:00:00", kind: frame.Duration, from1904: true},
		{format: "46", stored: "100", want: "2400:00:00", kind: frame.String},
		{format: `0 "days"`, stored: "45351", want: "45351", kind: frame.Int64},
		{format: `[Red]#,##0\ \d`, stored: "45351", want: "45351", kind: frame.Int64},
		{format: "00000", stored: "501", want: "501", kind: frame.Int64},
		{format: "0.0E+00", stored: "501", want: "501", kind: frame.Int64},
		{format: "14", stored: "d2024-02-29T00:00:00Z", want: "2024-02-29", kind: frame.Date},
		{format: "21", stored: "d08:29:59.99999999999680", want: "08:30:00", kind: frame.Time},
		{format: "46", stored: "dPT36H30M0.000S", want: "36:30:00", kind: frame.Duration},
	} {
		t.Run(c.format+" "+c.stored, func(t *testing.T) {
			spelled := "a"
			for stored := range strings.FieldsSeq(c.stored) {
				cellType := "n"
				if stored[0] == 'd' {
					cellType, stored = "d", stored[1:]
				}
				spelled += fmt.Sprintf(`;<c s="1" t="%s"><v>%s</v></c>`, cellType, stored)
			}
			file := book{sheets: []string{grid(spelled)}, formats: []string{c.format}, settings: fmt.Sprintf(`<workbookPr date1904="%v"/>`, c.from1904)}.file(t)
			want := trial{want: "a;" + c.want}
			if c.warning != "" {
				want.warnings = []string{c.warning}
			}
			want.check(t, file)
			if got, err := read(bytes.NewReader(file), format.ReadOptions{}); err != nil || got.Column(0).Kind != c.kind {
				t.Errorf("got %v, and error %v; want %v", got.Fields(), err, c.kind)
			}
		})
	}
}

func TestSheets(t *testing.T) {
	one, two, blank := grid("a;1"), grid("b;2"), grid("|;")
	try(t, []trial{
		{name: "one with data", book: book{sheets: []string{blank, two, "<sheetData/>"}}, want: "b;2"},
		{name: "two with data", book: book{sheets: []string{one, blank, two}}, refusal: `2 sheets with data: "S1", "S3"; use option sheet`},
		{name: "one hidden", book: book{sheets: []string{one, two}, hidden: 1}, want: "b;2", warnings: []string{`not the hidden data of "S1"`}},
		{name: "chosen", book: book{sheets: []string{one, two}, hidden: 2}, options: format.ReadOptions{Sheet: "s2"}, want: "b;2"},
		{name: "unknown", book: book{sheets: []string{one}}, options: format.ReadOptions{Sheet: "1"}, refusal: `no sheet "1"; the sheets are "S1"`},
		{name: "empty", book: book{sheets: []string{blank}}, refusal: `the sheet "S1" is empty`},
		{name: "all empty", book: book{sheets: []string{blank, blank}}, refusal: "no sheet with data"},
	})
}

func TestLayouts(t *testing.T) {
	table := sheetOf(`a|b;x|1;Total|<c><f>SUBTOTAL(109,T[b])</f><v>1</v></c>`)
	table.table = `<table ref="A1:B3" totalsRowCount="1"/>`
	known := into(field("unit_price", frame.Int64, 0), field("name", frame.String, 0))
	twoRows := sheetOf("id|Q1||Q2;|a|b|c;1|2|3|4", "A1:A2", "B1:C1")
	try(t, []trial{
		{name: "title", book: sheetOf("Sales;;a|b;1|2", "A1:B1"), want: "a|b;1|2", warnings: []string{`row 1 is skipped, as it is above the header: "Sales"`}},
		{name: "labels", book: sheetOf("Year|2024;By|Ann;;a|b|c;1|2|3"), want: "a|b|c;1|2|3", warnings: []string{"row 1 ", "row 2 "}},
		{name: "known names", book: sheetOf("name;Prices|of|today;Name|Unit Price;x|1"), options: known, want: "name|unit_price;x|1", warnings: []string{"row 1 ", "row 2 "}},
		{name: "one column and a note", book: sheetOf("comment;ok|thanks;bad;slow"), refusal: "use option header-line 1 or option header-line 2"},
		{name: "one name above values", book: sheetOf("a;1|2;3|4"), refusal: "option header-line 1"},
		{name: "an index without a name", book: sheetOf("|a;x|y;z|w"), want: "column_1|a;x|y;z|w", warnings: []string{"column 1"}},
		{name: "names are repaired", book: sheetOf("|a|a;0|1|2"), want: "column_1|a|a_2;0|1|2", warnings: []string{"column 1", "column 3"}},
		{name: "no header", book: sheetOf("1|alice;2|bob"), refusal: "use option no-header or option header-line 1"},
		{name: "no header, and told so", book: sheetOf("1|alice;2|bob"), options: format.ReadOptions{NoHeader: true}, want: "column_1|column_2;1|alice;2|bob"},
		{name: "no header, and too wide", book: sheetOf("1|a|b"), options: format.ReadOptions{NoHeader: true, Fields: known.Fields}, refusal: "3 fields, and the table has 2"},
		{name: "years as names", book: sheetOf("id|2023;1|5"), want: "id|2023;1|5"},
		{name: "header told", book: sheetOf("a|b;1|2;3|4"), options: format.ReadOptions{HeaderLine: 2}, want: "1|2;3|4", warnings: []string{"row 1 "}},
		{name: "header told wrong", book: sheetOf("a;;1"), options: format.ReadOptions{HeaderLine: 2}, refusal: "no header in row 2"},
		{name: "header of two rows", book: twoRows, refusal: "merged cells A1:A2 suggest that it takes several rows"},
		{name: "header's last row", book: twoRows, options: format.ReadOptions{HeaderLine: 2}, want: "id|a|b|c;1|2|3|4", warnings: []string{"row 1 "}},
		{name: "blanks", book: sheetOf(";|a||b;|1||2;;| ;|3||4;;"), want: "a|b;1|2;3|4", warnings: []string{"2 rows are skipped as blank: 4-5"}},
		{name: "blanks kept", book: sheetOf("a;1;;3;;"), options: format.ReadOptions{BlankRows: format.KeepBlankRows}, want: "a;1;~;3"},
		{name: "a late column", book: sheetOf("a" + strings.Repeat(";1", 1000) + ";1|note"), refusal: `cell B1002, "note", is in a column that has no name`},
		{name: "merged rows", book: sheetOf("a|b;x|1;|2", "A2:A3"), want: "a|b;x|1;~|2", warnings: []string{"A2:A3 are merged"}},
		{name: "merged for width", book: sheetOf("a||b;1||2", "A1:B1", "A2:B2"), want: "a|b;1|2"},
		{name: "a table's totals", book: table, want: "a|b;x|1", warnings: []string{"row 3 is skipped as a table's totals"}},
		{name: "a sum", book: sheetOf("a;1;2;<c><f>SUM(A$2:A3)</f><v>3</v></c>"), want: "a;1;2;3", warnings: []string{"row 4 is read as data"}},
		{name: "a sum across", book: sheetOf("a|b;1|<c><f>SUM(A2:A2)</f><v>1</v></c>"), want: "a|b;1|1"},
		{
			name: "columns chosen", book: sheetOf("a|b|c;1|2|3"), want: "z|c;1|3.0",
			options: format.ReadOptions{Columns: []string{"a", "c"}, Rename: map[string]string{"a": "z"}, Types: map[string]frame.Type{"c": frame.Decimal(5, 1)}},
		},
	})
}

func TestOtherFilesAndDamageAreNamed(t *testing.T) {
	whole := sheetOf("a;1234").file(t)
	for refusal, file := range map[string][]byte{
		"the file is empty":                   nil,
		"encrypted, or in the old format .xl": []byte("\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1 and so on"),
		"not an .xlsx workbook; if it is tex": []byte("a,b\n1,2\n"),
		"if it is .xlsb, .ods":                zipOf(t, zip.Store, map[string]string{"content.xml": ""}),
		"damaged or incomplete":               whole[:len(whole)-30],
		"checksum":                            bytes.Replace(whole, []byte("1234"), []byte("1235"), 1),
		"unexpected EOF":                      book{sheets: []string{"<sheetData><row><c><v>1"}}.file(t),
		"cell A2 holds \"7\", which is no va": sheetOf(`a;<c t="s"><v>7</v></c>`).file(t),
		"cell A2 holds \"1,5\"":               sheetOf(`a;<c><v>1,5</v></c>`).file(t),
		`the cell "A2" is out of place`:       sheetOf(`a;1|<c r="A2"><v>2</v></c>`).file(t),
		`row 2 is followed by row "1"`:        book{sheets: []string{`<sheetData><row r="2"/><row r="1"/></sheetData>`}}.file(t),
	} {
		trial{refusal: refusal}.check(t, file)
	}
}

func TestMemoryBudget(t *testing.T) {
	const budget = 4 << 20
	long := strings.Repeat("x", 30_000)
	for name, c := range map[string]struct {
		book   book
		method uint16
	}{
		"expands to over 100 times": {book{sheets: []string{grid("a;1") + strings.Repeat(" ", budget)}}, zip.Deflate},
		"cells share":               {book{sheets: []string{grid("a;1")}, strings: strings.Repeat("<si/>", budget/40)}, zip.Store},
		"styles.xml":                {book{sheets: []string{grid("a;1")}, formats: strings.Fields(strings.Repeat("1 ", 5000))}, zip.Store},
		"one tag":                   {book{sheets: []string{strings.Repeat(long, 10) + grid("a;1")}}, zip.Store},
		"one row":                   {book{sheets: []string{grid("a" + strings.Repeat(`|<c t="s"><v>0</v></c>`, 10))}, strings: "<si><t>" + long + "</t></si>"}, zip.Store},
	} {
		file := zipOf(t, c.method, c.book.parts())
		_, err := read(bytes.NewReader(file), format.ReadOptions{MemoryBudget: budget})
		if message := fmt.Sprint(err); !strings.Contains(message, name) || !strings.Contains(message, "memory-budget") {
			t.Errorf("%s: got %.200v", name, err)
		}
		if _, err := read(bytes.NewReader(file), format.ReadOptions{}); err != nil {
			t.Errorf("%s, within the default budget: %.200v", name, err)
		}
	}
	file := book{sheets: []string{grid("a;1") + strings.Repeat(" ", budget/4)}}.file(t)
	if _, err := read(bytes.NewBuffer(file), format.ReadOptions{MemoryBudget: budget}); !strings.Contains(fmt.Sprint(err), "pipe") {
		t.Errorf("a large pipe: got %v", err)
	}
	if got, err := read(bytes.NewBuffer(file), format.ReadOptions{}); err != nil || show(got) != "a;1" {
		t.Errorf("a pipe: got error %v", err)
	}
}
