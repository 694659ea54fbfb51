package convert

import (
	"database/sql"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/slots"
)

func newColumn(t frame.Type) *frame.Column {
	return frame.New(frame.Field{Name: "v", Type: t}).Column(0)
}

func kind(k frame.Kind) frame.Type { return frame.Type{Kind: k} }

func scaled(k frame.Kind, scale int) frame.Type { return frame.Type{Kind: k, Scale: scale} }

func TestCast(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	inBerlin := func(k frame.Kind) frame.Type { return frame.Type{Kind: k, Location: berlin} }
	cases := []struct {
		from  frame.Type
		value string
		to    frame.Type
		mode  Mode
		want  string // after "!", part of the error
	}{
		{kind(frame.Float64), "1.15", frame.Decimal(9, 2), Exact, "1.15"},
		{kind(frame.Float64), "-1.005", frame.Decimal(9, 2), Exact, "-1.01"},
		{kind(frame.Float64), "1e20", frame.Decimal(30, 1), Exact, "100000000000000000000.0"},
		{kind(frame.Float64), "NaN", frame.Decimal(9, 2), Exact, "!not a number"},
		{frame.Decimal(9, 3), "1.150", frame.Decimal(3, 2), Exact, "1.15"},
		{frame.Decimal(9, 3), "1.155", frame.Decimal(9, 2), Exact, "!2 after"},
		{frame.Decimal(9, 2), "-10.00", frame.Decimal(3, 2), Exact, "!1 digits before"},
		{kind(frame.Uint64), "18446744073709551615", frame.Decimal(20, 0), Exact, "18446744073709551615"},
		{kind(frame.Int64), "256", kind(frame.Uint8), Exact, "!out of range"},
		{kind(frame.String), "true", kind(frame.Bool), Exact, "1"},
		{kind(frame.Int8), "1", kind(frame.Date), Exact, "!no such conversion"},
		{kind(frame.Variant), "12.5", frame.Decimal(4, 2), Exact, "12.50"},
		{kind(frame.Date), "0000-00-00", kind(frame.DateTime), Exact, "0000-00-00 00:00:00"},
		{kind(frame.Date), "2024-02-30", scaled(frame.DateTime, 7), Exact, "!not a day"},
		{kind(frame.DateTime), "0000-00-00 00:00:00", kind(frame.Timestamp), Exact, "!not a day"},
		{kind(frame.DateTime), "2024-01-02 00:00:01", kind(frame.Date), Exact, "!without a time of day"},
		{kind(frame.DateTime), "2024-01-02 00:00:01", kind(frame.Date), RoundTimes, "2024-01-02"},
		{kind(frame.DateTime), "9999-12-31 00:00:00", scaled(frame.DateTime, 9), Exact, "!out of range"},
		{scaled(frame.DateTime, 7), "2024-12-31 23:59:59.9999999", scaled(frame.DateTime, 6), Exact, "!more than 6"},
		{scaled(frame.DateTime, 7), "2024-12-31 23:59:59.9999999", kind(frame.DateTime), RoundTimes, "2025-01-01 00:00:00"},
		{scaled(frame.DateTime, 7), "9999-12-31 23:59:59.9999999", kind(frame.DateTime), RoundTimes, "9999-12-31 23:59:59"},
		{kind(frame.DateTimeOffset), "2020-01-01 00:30:00 +02:00", kind(frame.Timestamp), Exact, "2019-12-31 22:30:00+00:00"},
		{kind(frame.DateTimeOffset), "2020-01-01 00:30:00 +02:00", inBerlin(frame.DateTime), Exact, "2019-12-31 23:30:00"},
		{kind(frame.DateTime), "2024-06-01 12:00:00", inBerlin(frame.DateTimeOffset), Exact, "2024-06-01 12:00:00 +02:00"},
		{kind(frame.DateTime), "2024-03-31 02:30:00", inBerlin(frame.Timestamp), Exact, "!never occurs"},
		{kind(frame.Duration), "24:00:00", kind(frame.Time), Exact, "!not a time of day"},
		{scaled(frame.Duration, 1), "-00:00:01.5", kind(frame.Duration), RoundTimes, "-00:00:02"},
		{scaled(frame.DateTime, 1), "2024-01-02 23:59:59.9", kind(frame.Time), RoundTimes, "23:59:59"},
		{scaled(frame.DateTime, 1), "2024-01-02 23:59:59.9", kind(frame.Duration), RoundTimes, "23:59:59"},
		{scaled(frame.DateTime, 7), "2024-12-31 23:59:59.9999999", scaled(frame.DateTime, 2), CutTimes, "2024-12-31 23:59:59.99"},
		{scaled(frame.DateTime, 1), "1969-12-31 23:59:59.6", kind(frame.DateTime), CutTimes, "1969-12-31 23:59:59"},
		{scaled(frame.Duration, 1), "-00:00:01.5", kind(frame.Duration), CutTimes, "-00:00:01"},
		{scaled(frame.Time, 1), "23:59:59.9", kind(frame.Time), RoundTimes, "23:59:59"},
		{scaled(frame.Duration, 1), "23:59:59.9", kind(frame.Duration), RoundTimes, "24:00:00"},
		{kind(frame.Time), "12:00:00", kind(frame.DateTime), Exact, "!no date"},
	}
	for _, c := range cases {
		src, dst := newColumn(c.from), newColumn(c.to)
		src.AppendNull()
		if err := AppendParsed(src, []byte(c.value)); err != nil {
			t.Fatal(err)
		}
		n, err := Cast(dst, src, c.mode)
		cause, fails := strings.CutPrefix(c.want, "!")
		switch {
		case n != dst.Len() || !dst.IsNull(0):
			t.Errorf("%s %s to %s: counted %d of %d rows", c.from, c.value, c.to, n, dst.Len())
		case fails && (n != 1 || err == nil || !strings.Contains(err.Error(), cause)):
			t.Errorf("%s %s to %s: got %v, want an error with %q", c.from, c.value, c.to, err, cause)
		case !fails && (err != nil || string(dst.AppendText(nil, 1)) != c.want):
			t.Errorf("%s %s to %s: got %s, %v; want %s", c.from, c.value, c.to, dst.AppendText(nil, n-1), err, c.want)
		}
	}
}

func TestAppendValue(t *testing.T) {
	cases := []struct {
		value any
		to    frame.Type
		want  string
	}{
		{int8(-5), frame.Decimal(4, 1), "-5.0"},
		{uint(math.MaxUint32), kind(frame.Uint64), "4294967295"},
		{new("7"), kind(frame.Int32), "7"},
		{sql.NullString{String: "a", Valid: true}, kind(frame.Variant), "a"},
		{time.Date(2024, 1, 2, 3, 4, 5, 0, time.FixedZone("", 3600)), kind(frame.DateTime), "2024-01-02 03:04:05"},
		{time.Date(2024, 1, 2, 3, 4, 5, 1, time.UTC), kind(frame.String), "2024-01-02 03:04:05.000000001 +00:00"},
	}
	for _, c := range cases {
		dst := newColumn(c.to)
		if err := AppendValue(dst, c.value, Exact); err != nil || string(dst.AppendText(nil, 0)) != c.want {
			t.Errorf("%#v to %s: error %v; want %s", c.value, c.to, err, c.want)
		}
	}
}

func TestDecimalsRoundCorrectly(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 3000 {
		precision := 1 + r.IntN(76)
		c, digits := newColumn(frame.Decimal(precision, r.IntN(precision+1))), []byte("-")[:r.IntN(2)]
		for range 1 + r.IntN(precision) {
			digits = append(digits, byte('0'+r.IntN(10)))
		}
		exact, _ := new(big.Rat).SetString(string(digits))
		exact.Quo(exact, new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(c.Scale)), nil)))
		if err := AppendParsed(c, []byte(exact.FloatString(c.Scale))); err != nil {
			t.Fatal(err)
		}
		wide, narrow := make([]float64, 1), make([]float32, 1)
		wantWide, _ := exact.Float64()
		wantNarrow, _ := exact.Float32()
		if _, err := Floats(c, slots.Slice(wide)); err != nil || wide[0] != wantWide {
			t.Fatalf("%s as float64: %v, %v", c.AppendText(nil, 0), wide[0], err)
		}
		_, err := Floats(c, slots.Slice(narrow))
		if overflows := math.IsInf(float64(wantNarrow), 0); overflows != (err != nil) || !overflows && narrow[0] != wantNarrow {
			t.Fatalf("%s as float32: %v, %v", c.AppendText(nil, 0), narrow[0], err)
		}
	}
}

// Whatever is accepted must be written as text that reads back the same.
func FuzzAppendParsed(f *testing.F) {
	for k := frame.Bool; k <= frame.Variant; k++ {
		for _, s := range []string{"1", "-12.50", "2024-00-31", "2024-02-29 23:59:59.5 -03:30", "-838:59:59", "00112233-4455-6677-8899-aabbccddeeff"} {
			f.Add(uint8(k), uint8(3), s)
		}
	}
	f.Fuzz(func(t *testing.T, k, scale uint8, s string) {
		c := newColumn(frame.Type{Kind: 1 + frame.Kind(k)%frame.Variant, Precision: 18, Scale: int(scale % 10)})
		if AppendParsed(c, []byte(s)) != nil {
			if c.Len() != 0 {
				t.Fatalf("%q was refused, and appended", s)
			}
			return
		}
		written := c.AppendText(nil, 0)
		if err := AppendParsed(c, written); err != nil || string(c.AppendText(nil, 1)) != string(written) {
			t.Fatalf("%s: %q is written %q, which reads back with error %v", c.Type, s, written, err)
		}
	})
}
