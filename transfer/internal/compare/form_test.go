package compare

import (
	"context"
	"strings"
	"testing"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
)

func named(name string, length int) frame.Type {
	return frame.Type{Kind: frame.String, SQLType: name, Length: length}
}

func extended(t frame.Type) frame.Type {
	t.Extended = true
	return t
}

var types = map[string]frame.Type{
	"bool": {Kind: frame.Bool}, "int8": {Kind: frame.Int8}, "int64": {Kind: frame.Int64}, "uint32": {Kind: frame.Uint32}, "uint64": {Kind: frame.Uint64},
	"float32": {Kind: frame.Float32}, "float64": {Kind: frame.Float64}, "bit14": {Kind: frame.Uint64, SQLType: "BIT", Precision: 14},
	"dec0": extended(frame.Decimal(18, 0)), "dec2": frame.Decimal(15, 2), "wide": extended(frame.Decimal(65, 30)),
	"numeric": named("NUMERIC", 0), "bits": named("BIT", 0), "interval": named("INTERVAL", 0),
	"text": named("VARCHAR", 0), "bytes": {Kind: frame.Bytes}, "uuid": {Kind: frame.UUID}, "variant": {Kind: frame.Variant},
	"char3": named("CHAR", 3), "bpchar3": named("BPCHAR", 3), "nchar4": named("NCHAR", 4),
	"jsonb": named("JSONB", 0), "myjson": named("JSON", 0), "json": {Kind: frame.String, SQLType: "JSON", Precision: 38},
	"date": {Kind: frame.Date, Extended: true}, "time": {Kind: frame.Time, Scale: 6, Extended: true}, "duration": {Kind: frame.Duration, Scale: 3},
	"datetime": {Kind: frame.DateTime, Scale: 6, Extended: true}, "datetime7": {Kind: frame.DateTime, Scale: 7},
	"instant": {Kind: frame.Timestamp, Scale: 3, Extended: true}, "zoned": {Kind: frame.DateTimeOffset, Scale: 7},
}

// cell makes a frame of one value, from a type's name, a space and the value's text.
func cell(t *testing.T, s string) *frame.Frame {
	t.Helper()
	name, value, isValue := strings.Cut(s, " ")
	f := frame.New(frame.Field{Name: "v", Type: types[name]})
	if !isValue {
		f.Column(0).AppendNull()
	} else if name == "variant" {
		f.Column(0).AppendVariant(cell(t, value).Column(0), 0)
	} else if err := convert.AppendParsed(f.Column(0), []byte(value)); err != nil {
		t.Fatal(s, err)
	}
	return f
}

func sideOf(frames ...*frame.Frame) Side {
	return func(_ context.Context, use func(frame.Stream) error) error {
		return use(func(yield func(*frame.Frame, error) bool) {
			for _, f := range frames {
				if !yield(f, nil) {
					return
				}
			}
		})
	}
}

func TestWhenValuesAreEqual(t *testing.T) {
	const id = "01234567-89ab-cdef-0123-456789abcdef"
	for _, line := range []string{
		"int8 == text", "int8 != int8 0", "text != text ", "bytes != bytes ", "date != date 1970-01-01", "dec2 != wide 0", "int64 != int64 -9223372036854775808",
		"int8 -1 == int64 -1", "int8 -1 != uint32 4294967295", "int64 -1 != uint64 18446744073709551615", "uint64 18446744073709551615 == wide 18446744073709551615",
		"bool 1 == int8 1", "bool 1 != int8 7", "bool 0 == dec2 0", "bool 1 == text true", "bool 1 == text 1", "bool 0 != text t", "bool 1 == bits 1",
		"bit14 5 == bits 00101", "bit14 101 != bits 101", "bit14 5 == text 5", "bit14 49 == bytes \x001", "bit14 1 != bytes 1", "bits 01 != text 1",
		"dec2 1.5 == wide 1.5", "dec2 1.5 == numeric 1.5000", "numeric 1.50 == numeric 1.5", "dec2 1.5 == text 1.50", "dec2 1.5 != dec0 150", "dec2 -1.5 != wide 1.5",
		"dec2 100 == int8 100", "dec2 100 != int8 1", "int8 7 != text 007", "int8 7 != text 7 ", "int8 0 != text ", "int8 7 == bpchar3 7  ", "text 1.50 != text 1.5",
		"dec0 NaN == wide NaN", "dec0 NaN != int64 9223372036854775807", "dec0 NaN == float32 NaN", "numeric -Infinity == float64 -Inf", "numeric Infinity != float64 -Inf",
		"float32 0.1 == float64 0.10000000149011612", "float32 0.1 != float64 0.1", "float32 0.1 == dec2 0.1", "float64 0.1 == wide 0.1", "float64 1e-7 == text 1e-07",
		"float64 0.1 != wide 0.10000000000000000001", "float64 0.125 != dec2 0.13", "float32 1073741824 == dec2 1073741824", "float32 1073741824 == dec2 1073741800",
		"float32 1073741824 != dec2 1073741825", "float32 1073741824 == int64 1073741824", "float32 1073741824 != int64 1073741800", "float64 0.5 != int8 0",
		"float64 -0 == float32 0", "float64 -0 == dec2 0", "float64 NaN == float32 NaN", "float64 1 != float64 -1",
		"date 2024-02-03 == datetime 2024-02-03 00:00:00", "date 2024-02-03 != datetime 2024-02-03 00:00:00.000001", "date 1970-01-02 != int64 1",
		"datetime 2024-02-03 04:05:06.7 == instant 2024-02-03 13:05:06.7+09:00", "datetime 2024-02-03 04:05:06 != datetime7 2024-02-03 04:05:06.0000001",
		"datetime 1969-02-03 04:05:06.5 == datetime7 1969-02-03 04:05:06.5", "instant 2024-02-02 23:00:00Z == zoned 2024-02-03 08:00:00+09:00",
		"zoned 2024-02-02 23:00:00Z != zoned 2024-02-03 08:00:00+09:00", "zoned 2024-02-03 20:00:00-09:00 == text 2024-02-03 20:00:00.0000000 -09:00",
		"zoned 2024-02-03 08:00:00+09:00 != text 2024-02-02 23:00:00 +00:00", "instant 2024-02-04 05:00:00Z == text 2024-02-03T20:00:00-09",
		"date 0000-00-00 == datetime 0000-00-00 00:00:00", "date 2024-02-30 == text 2024-02-30", "date 2024-02-30 != datetime 2024-03-01 00:00:00",
		"date infinity == instant infinity", "date -infinity == datetime -infinity", "date infinity != datetime -infinity", "datetime -infinity == text -infinity",
		"instant 0044-03-15 12:00:00+00 BC == text 0044-03-15 12:00:00.000+00:00 BC", "date 0044-03-15 BC != text 0044-03-15",
		"datetime 294276-12-31 23:59:59.999999 == text 294276-12-31 23:59:59.999999",
		"duration -838:59:59 == interval -838:59:59", "duration 01:00:00.5 == text 01:00:00.500", "duration 24:00:00 == time 24:00:00", "time 24:00:00 != text 00:00:00",
		"duration 00:00:01 == int64 1000000000", "interval 1 day == text 1 day", "interval 1 day != text 24:00:00", "interval 01:00:00.5 == text 01:00:00.500",
		"uuid " + id + " == text " + strings.ToUpper(id), "uuid " + id + " != text " + id + " ", "text " + id + " != text " + strings.ToUpper(id),
		"uuid 30313233-3435-3637-3839-616263646566 == bytes 0123456789abcdef", "uuid 30313233-3435-3637-3839-616263646566 != text 0123456789abcdef",
		"text é == bytes é", "text a != text A", "text a != text a ", "bytes a != bytes a\x00",
		"char3 a == bpchar3 a  ", "bpchar3 a   == nchar4 a   ", "bpchar3 é   == text é", "bpchar3 é   == text é  ", "bpchar3 é   != text é ",
		"char3 a != text a  ", "char3 a   == text a  ", "nchar4 😀   == text 😀  ", "bpchar3 abc != text abc ",
		`jsonb {"a": [1, {}], "bb": "é😀/\n"} == json {"bb":"\u00e9\ud83d\ude00\/\u000a" , "a":[1.0,{ }]}`, `myjson [100.0, -0.0, 0.001] == text [1e2,0,1E-3]`,
		`json {"a": 1} != json {"a":1}`, `json {"a": 1} != text {"a":1}`, `jsonb [1, 2] != myjson [2, 1]`, `jsonb {"a": 2} != json {"a": 1, "a": 2}`,
		`jsonb 0.1234567890123456789012 != myjson 0.12345678901234568`, `jsonb "1" != json 1`, `jsonb null != json`, `jsonb "\ufffd" != json "\ud800"`,
		`jsonb ["a,b"] != json ["a","b"]`, `jsonb ["a\",\"b"] != json ["a","b"]`, `jsonb {"a": 1} != text {"a": 1`, "jsonb \"\\n\" != text \"\n\"",
		`jsonb {"a": {"c": 1, "d": 2}, "b": 3} != json {"a": {"c": 2, "d": 1}, "b": 3}`,
		"variant int8 1 == variant int8 1", "variant int8 1 != variant text 1", "variant dec2 1.5 == text 1.50", "variant dec2 1.5 == wide 1.5",
		"variant date 2024-02-03 == datetime 2024-02-03 00:00:00", "variant != variant text ",
	} {
		a, b, want := strings.Cut(line, " == ")
		if !want {
			a, b, _ = strings.Cut(line, " != ")
		}
		for range 2 {
			got, err := Rows(t.Context(), sideOf(cell(t, a)), sideOf(cell(t, b)), nil)
			if err != nil || got.Equal != want || !want && len(got.First) != 2 {
				t.Errorf("%q: %+v, %v", line, got, err)
			}
			a, b = b, a
		}
	}
}

func TestPaddingThatShowsLateIsNoDifference(t *testing.T) {
	got, err := Rows(t.Context(), sideOf(cell(t, "char3 abc"), cell(t, "char3 a  ")), sideOf(cell(t, "text a  "), cell(t, "text abc")), nil)
	if err != nil || !got.Equal {
		t.Errorf("%+v, %v", got, err)
	}
}

func TestKeysSortByValue(t *testing.T) {
	for _, c := range []struct{ from, to, values string }{
		{"numeric", "text", "-Infinity|-100|-1.55|-1.5|0|0.09|2|10|10.5|NaN"},
		{"float32", "float64", "-Inf|-2|-0.5|0|0.5|2|+Inf|NaN"},
		{"int8", "int64", "-128|-1|0|9|10"},
		{"date", "datetime", "0000-00-00|1969-12-31|1970-01-01|infinity"},
		{"text", "bytes", "|A|a|a\x00|a |b"},
	} {
		var frames []*frame.Frame
		var want, keys []string
		for value := range strings.SplitSeq(c.values, "|") {
			frames = append(frames, cell(t, c.from+" "+value))
			one, _ := Rows(t.Context(), sideOf(frames[len(frames)-1]), sideOf(frame.New(frame.Field{Type: types[c.to]})), nil)
			want = append(want, one.First[0].Key)
		}
		got, _ := Rows(t.Context(), sideOf(frames...), sideOf(frame.New(frame.Field{Type: types[c.to]})), nil)
		for _, d := range got.First {
			keys = append(keys, d.Key)
		}
		if strings.Join(keys, " ") != strings.Join(want, " ") {
			t.Errorf("got %v, want %v", keys, want)
		}
	}
}
