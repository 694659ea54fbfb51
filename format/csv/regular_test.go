package csv

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/internal/cells"
)

// transcript has every cell, line number, warning and error of a file.
func transcript(file string, options format.ReadOptions, plain bool) string {
	var out strings.Builder
	options.Warn = func(message string) { fmt.Fprintln(&out, message) }
	s, err := newSource(strings.NewReader(file), options)
	if err == nil && plain {
		s.index.pause = math.MaxInt
	}
	for b := new(cells.Batch); err == nil; {
		if err = s.Next(b); len(b.Lines) == 0 {
			break
		}
		fmt.Fprintln(&out, b.Lines)
		for _, column := range b.Columns {
			for _, cell := range column {
				out.WriteByte('0' + byte(cell.Form))
				out.Write(b.Data[cell.Start:cell.End])
				out.WriteByte(0)
			}
		}
	}
	return fmt.Sprint(out.String(), err)
}

var variants = []format.ReadOptions{
	{}, {Quote: format.NoQuote}, {Null: "NULL"}, {Columns: []string{"b"}}, {NoHeader: true}, {BlankRows: format.SkipBlankRows},
}

func agreesWithThePlainPath(t *testing.T, file string, variant int) {
	options := variants[variant%len(variants)]
	if transcript(file, options, false) != transcript(file, options, true) {
		t.Fatalf("with %+v, the paths disagree on %.2000q", options, file)
	}
}

func randomFile(r *rand.Rand, rows int) string {
	usual := []string{"1", "42.50", "", "NULL", "é日本", "some words", `"quoted"`, `"a,b,c"`, `""`, `5" nail`, strings.Repeat("long", 40)}
	odd := []string{`"two""quotes"`, "\"two\nlines\"", "\"a\r\"", `"padded" `, " ", `" "`, "\x00", "\v", `"NULL"`, "b", "c"}
	broken := []string{`"open`, `"a"b`, "x,y", "x\ny", "x\ry", "\xff"}
	names := []string{"a", "b", "c", "d", "e"}[:1+r.IntN(5)]
	lineEnd, lines := []string{"\n", "\r\n"}[r.IntN(2)], []string{strings.Join(names, ",")}
	for range rows {
		fields := make([]string, len(names))
		for i := range fields {
			from := usual
			if r.IntN(40) == 0 {
				from = odd
			} else if r.IntN(8*rows) == 0 {
				from = broken
			}
			fields[i] = from[r.IntN(len(from))]
		}
		if lines = append(lines, strings.Join(fields, ",")); r.IntN(100) == 0 {
			lines = append(lines, []string{"", lines[0]}[r.IntN(2)])
		}
	}
	file := strings.Join(lines, lineEnd) + lineEnd[:r.IntN(len(lineEnd)+1)]
	return strings.ReplaceAll(file, ",", []string{",", "\t", ";", "|"}[r.IntN(4)])
}

func TestRegularRecordsAgreeWithThePlainPath(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for i := range 300 {
		agreesWithThePlainPath(t, randomFile(r, 100), i)
	}
	for i := range 6 { // several batches and buffers
		agreesWithThePlainPath(t, randomFile(r, 9000), 5+i/3*i)
	}
}

func TestRegularRecordsTakeTheFastPath(t *testing.T) {
	for _, line := range []string{"1,x,\n", "\"a,b\",\"\",2\r\n"} {
		s, err := newSource(strings.NewReader("a,b,c\n"+strings.Repeat(line, 200)), format.ReadOptions{})
		if err != nil {
			t.Fatal(err)
		}
		b := new(cells.Batch)
		b.Reset(3)
		if s.checked = len(s.in.Data); !s.addRegular(b) || len(b.Lines) < 180 {
			t.Errorf("it took %d rows of %q", len(b.Lines), line)
		}
	}
}

func FuzzRegularRecords(f *testing.F) {
	r := rand.New(rand.NewPCG(3, 4))
	for i := range variants {
		f.Add(randomFile(r, 12), uint8(i))
	}
	f.Fuzz(func(t *testing.T, file string, variant uint8) { agreesWithThePlainPath(t, file, int(variant)) })
}
