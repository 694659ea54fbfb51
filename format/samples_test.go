package format_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/files"
	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/frame"
)

const null = "<null>"

var everyFormat = []string{"csv", "tsv", "jsonl", "arrow", "arrows", "parquet"}

func of(kind frame.Kind, scale int) frame.Type { return frame.Type{Kind: kind, Scale: scale} }

type sample struct {
	name   string
	t      frame.Type
	values []string
}

var extremes = []sample{
	{"bool", of(frame.Bool, 0), []string{"1", "0"}},
	{"i8", of(frame.Int8, 0), []string{"-128", "127"}},
	{"i16", of(frame.Int16, 0), []string{"-32768", "32767"}},
	{"i32", frame.Type{Kind: frame.Int32, SQLType: "INT"}, []string{"-2147483648", "2147483647", "0", "99999999", "100000000"}},
	{"i64", of(frame.Int64, 0), []string{"-9223372036854775808", "9223372036854775807", "9999999999999999", "10000000000000000"}},
	{"u8", of(frame.Uint8, 0), []string{"0", "255"}},
	{"u16", of(frame.Uint16, 0), []string{"0", "65535"}},
	{"u32", of(frame.Uint32, 0), []string{"0", "4294967295"}},
	{"u64", of(frame.Uint64, 0), []string{"0", "18446744073709551615"}},
	{"f32", of(frame.Float32, 0), []string{"-3.4028235e+38", "1e-45", "0.1", "1.234"}},
	{"f64", of(frame.Float64, 0), []string{"1.7976931348623157e+308", "5e-324", "-0", "NaN", "-Inf", "0.1"}},
	{"d64", frame.Decimal(18, 2), []string{"-9999999999999999.99", "0.05", "999999.99", "1000000.00", "0.00"}},
	{"d9", frame.Decimal(9, 3), []string{"-999999.999", "1.234"}},
	{"d128", frame.Decimal(20, 4), []string{"1234567890123456.7891", "-9999999999999999.9999", "-0.0001"}},
	{"d256", frame.Decimal(65, 30), []string{"-" + strings.Repeat("9", 35) + "." + strings.Repeat("9", 30), "0." + strings.Repeat("0", 29) + "1"}},
	{"text", frame.Type{Kind: frame.String, Length: 90}, []string{"", "NULL", `\N`, "a,\"b\"\r\n\t;\x00", " é😀 ", strings.Repeat("long", 20)}},
	{"bytes", of(frame.Bytes, 0), []string{"0x", "0x00ff22", "0x307834"}},
	{"date", of(frame.Date, 0), []string{"0001-01-01", "9999-12-31"}},
	{"time", of(frame.Time, 3), []string{"00:00:00.000", "23:59:59.999"}},
	{"time7", of(frame.Time, 7), []string{"23:59:59.9999999"}},
	{"span", of(frame.Duration, 6), []string{"-838:59:59.000000", "838:59:58.999999"}},
	{"wall", of(frame.DateTime, 0), []string{"2024-06-01 12:00:00", "1000-01-01 00:00:00"}},
	{"wall7", of(frame.DateTime, 7), []string{"9999-12-31 23:59:59.9999999", "0001-01-01 00:00:00.0000001"}},
	{"wall9", of(frame.DateTime, 9), []string{"1969-12-31 23:59:59.999999999"}},
	{"instant", of(frame.Timestamp, 6), []string{"2038-01-19 03:14:07.999999+00:00"}},
	{"zoned", of(frame.DateTimeOffset, 7), []string{"9999-12-31 23:59:59.9999999 +14:00", "0001-01-01 00:00:00.0000001 -05:30"}},
	{"id", of(frame.UUID, 0), []string{"00112233-4455-6677-8899-aabbccddeeff"}},
	{"any", of(frame.Variant, 0), []string{"int32 INT:42", "decimal64(9,2,0) NUMERIC:12.50", "string(0,0,5) NVARCHAR:a,:b", "bytes:0xff", "string:"}},
}

func named(name string) sample {
	return extremes[slices.IndexFunc(extremes, func(s sample) bool { return s.name == name })]
}

// build repeats each sample's values, and a NULL, down the rows.
func build(t testing.TB, rows int, samples ...sample) *frame.Frame {
	t.Helper()
	var fields []frame.Field
	for _, s := range samples {
		fields = append(fields, frame.Field{Name: s.name, Type: s.t})
	}
	f := frame.New(fields...)
	var parser exact.Parser
	for i, s := range samples {
		for row := range rows {
			if at := row % (len(s.values) + 1); at == 0 {
				f.Column(i).AppendNull()
			} else if err := parser.Append(f.Column(i), []byte(s.values[at-1])); err != nil {
				t.Fatal(err)
			}
		}
	}
	return f
}

func repeat(f *frame.Frame, times int) frame.Stream {
	return func(yield func(*frame.Frame, error) bool) {
		for i := 0; i < times && yield(f, nil); {
			i++
		}
	}
}

func writeTo(to io.Writer, name string, frames frame.Stream, options format.WriteOptions) error {
	kind, err := files.Parse(name)
	if err != nil {
		return err
	}
	w, err := kind.NewWriter(to, options)
	if err == nil {
		_, err = format.WriteAll(w, frames)
	}
	return err
}

func write(t testing.TB, name string, f *frame.Frame, options format.WriteOptions) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := writeTo(&out, name, repeat(f, 1), options); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func read(name string, from io.Reader, options format.ReadOptions) (*frame.Frame, error) {
	kind, _ := files.Parse(name)
	r, err := kind.NewReader(from, options)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	all := frame.New(r.Fields()...)
	for f, err := range r.Frames() {
		if err != nil {
			return nil, err
		}
		all.AppendRange(f, 0, f.Len())
	}
	return all, nil
}

func cell(c *frame.Column, row int) string {
	switch {
	case c.IsNull(row):
		return null
	case c.Kind == frame.Variant:
		return string(c.Bytes(row))
	}
	return string(c.AppendText(nil, row))
}

// show spells a frame as rows between semicolons and values between bars.
func show(f *frame.Frame) string {
	var rows []string
	for row := range f.Len() {
		var values []string
		for i := range f.Width() {
			values = append(values, cell(f.Column(i), row))
		}
		rows = append(rows, strings.Join(values, "|"))
	}
	return strings.Join(rows, ";")
}

func wantSame(t *testing.T, got *frame.Frame, err error, want *frame.Frame) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	if got.Len() != want.Len() || got.Width() != want.Width() {
		t.Fatalf("got %d by %d, want %d by %d", got.Len(), got.Width(), want.Len(), want.Width())
	}
	for i := range want.Width() {
		g, w := got.Column(i), want.Column(i)
		if g.Name != w.Name || g.Type != w.Type {
			t.Fatalf("got field %+v, want %+v", g.Field, w.Field)
		}
		for row := range want.Len() {
			if cell(g, row) != cell(w, row) {
				t.Fatalf("%s, row %d: got %.80q, want %.80q", w.Name, row, cell(g, row), cell(w, row))
			}
		}
	}
}

// workload returns rows of five small integers, or in the shape of TPC-H's lineitem.
func workload(shape string, rows int) *frame.Frame {
	var fields []frame.Field
	add := func(n int, t frame.Type) {
		for range n {
			fields = append(fields, frame.Field{Name: fmt.Sprint("c", len(fields)), Type: t, NotNull: true})
		}
	}
	if shape == "hits" {
		add(5, of(frame.Uint32, 0))
	} else {
		add(1, of(frame.Int64, 0))
		add(3, of(frame.Int32, 0))
		add(4, frame.Decimal(15, 2))
		add(3, of(frame.Date, 0))
		add(5, of(frame.String, 0))
	}
	f := frame.New(fields...)
	for seq := range rows {
		if shape == "hits" {
			for i, size := range []uint32{5000, 20000, 300, 100000, 8000} {
				frame.Append(f.Column(i), 1+crc32.ChecksumIEEE(fmt.Append(nil, i, seq))%size)
			}
			continue
		}
		r := int64(crc32.ChecksumIEEE(fmt.Append(nil, seq)))
		frame.Append(f.Column(0), int64(1+seq/4))
		for i, v := range []int64{r % 200000, r % 10007, int64(seq % 4)} {
			frame.Append(f.Column(1+i), int32(1+v))
		}
		for i, v := range []int64{100 + r%50*100, 90000 + r%10400003, r % 11, r % 9} {
			frame.Append(f.Column(4+i), v)
		}
		for i, days := range []int64{2521, 2459, 2551} {
			frame.Append(f.Column(8+i), int32(8036+r%days))
		}
		for i, v := range []string{
			"ANR"[r%3:][:1], "FO"[r%2:][:1], []string{"DELIVER IN PERSON", "COLLECT COD", "NONE", "TAKE BACK RETURN"}[r/7%4],
			[]string{"REG AIR", "AIR", "RAIL", "SHIP", "TRUCK", "MAIL", "FOB"}[r%7], fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, seq)))[:10+r%34],
		} {
			f.Column(11 + i).AppendString(v)
		}
	}
	return f
}
