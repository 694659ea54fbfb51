package frame_test

import (
	"math"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/testkit"
)

func holding[T frame.Element](t frame.Type, v T) *frame.Column {
	c := frame.New(frame.Field{Name: "x", Type: t}).Column(0)
	frame.Append(c, v)
	return c
}

func holdingBytes(t frame.Type, v string) *frame.Column {
	c := frame.New(frame.Field{Name: "x", Type: t}).Column(0)
	c.AppendString(v)
	return c
}

type sample struct {
	column *frame.Column
	text   string
	value  any // nil if it is the text
}

// samples has a stored value of every kind.
func samples() []sample {
	of := func(kind frame.Kind, scale int) frame.Type { return frame.Type{Kind: kind, Scale: scale} }
	const ones = math.MaxUint64
	return []sample{
		{holding(of(frame.Bool, 0), true), "1", true},
		{holding[int8](of(frame.Int8, 0), -128), "-128", int64(-128)},
		{holding[int16](of(frame.Int16, 0), -2), "-2", int64(-2)},
		{holding[int32](of(frame.Int32, 0), -3), "-3", int64(-3)},
		{holding[int64](of(frame.Int64, 0), math.MinInt64), "-9223372036854775808", int64(math.MinInt64)},
		{holding[uint8](of(frame.Uint8, 0), 255), "255", int64(255)},
		{holding[uint16](of(frame.Uint16, 0), 65535), "65535", int64(65535)},
		{holding[uint32](of(frame.Uint32, 0), 1<<32-1), "4294967295", int64(1<<32 - 1)},
		{holding[uint64](of(frame.Uint64, 0), ones), "18446744073709551615", uint64(ones)},
		{holding[float32](of(frame.Float32, 0), 0.1), "0.1", float32(0.1)},
		{holding(of(frame.Float64, 0), -1e300), "-1e+300", -1e300},
		{holding[int64](frame.Decimal(5, 3), -50), "-0.050", nil},
		{holding(frame.Decimal(38, 2), frame.Int128{0, 1}), "184467440737095516.16", nil},
		{holding(frame.Decimal(65, 3), frame.Int256{ones, ones, ones, ones}), "-0.001", nil},
		{holdingBytes(frame.Type{Kind: frame.String, SQLType: "NVARCHAR", Length: 4000}, "水"), "水", nil},
		{holdingBytes(of(frame.Bytes, 0), ""), "", []byte{}},
		{holdingBytes(of(frame.Bytes, 0), "\xff"), "\xff", []byte{0xff}},
		{holding[int32](of(frame.Date, 0), -1), "1969-12-31", time.Unix(-86400, 0)},
		{holding[int32](of(frame.Date, 0), math.MinInt32), "0000-00-00", nil},
		{holding[int64](of(frame.Time, 7), 3600e9+100), "01:00:00.0000001", time.Hour + 100},
		{holding[int64](of(frame.Duration, 1), -5e8), "-00:00:00.5", -time.Second / 2},
		{holding[int64](of(frame.DateTime, 6), -1), "1969-12-31 23:59:59.999999", time.Unix(0, -1000)},
		{holding[int64](of(frame.DateTime, 0), math.MinInt64), "0000-00-00 00:00:00", nil},
		{holding[int64](of(frame.DateTime, 7), 253402300800e7-1), "9999-12-31 23:59:59.9999999", time.Unix(253402300800, -100)},
		{holding[int64](of(frame.Timestamp, 9), 1), "1970-01-01 00:00:00.000000001+00:00", time.Unix(0, 1)},
		{holding(of(frame.DateTimeOffset, 7), frame.Zoned{Ticks: 1, Minutes: -30}), "1969-12-31 23:30:00.0000001 -00:30", time.Unix(0, 100)},
		{holding(of(frame.UUID, 0), [16]byte{0: 0xab, 15: 1}), "ab000000-0000-0000-0000-000000000001", nil},
	}
}

func (s sample) check(t *testing.T, c *frame.Column, row int) {
	t.Helper()
	if got := string(c.AppendText([]byte("="), row)); got != "="+s.text {
		t.Errorf("%s: got %s, want %s", s.column.Kind, got, s.text)
	}
	got, want := c.Value(row), s.value
	if want == nil {
		want = s.text
	}
	if moment, ok := got.(time.Time); ok {
		got = moment.Local()
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %#v, want %#v", s.column.Kind, got, want)
	}
}

func TestEveryKindHasItsTextAndValue(t *testing.T) {
	for _, s := range samples() {
		s.column.AppendNull()
		s.check(t, s.column, 0)
		if _, ok := s.column.Time(1); ok || s.column.Value(1) != nil || len(s.column.AppendText(nil, 1)) > 0 {
			t.Errorf("%s: a NULL has a value", s.column.Kind)
		}
	}
}

func TestAVariantKeepsEachValueWithItsType(t *testing.T) {
	f := frame.New(field("first", frame.Variant), field("copy", frame.Variant))
	first, copied := f.Column(0), f.Column(1)
	var base frame.Column
	for i, s := range samples() {
		s.column.AppendNull()
		for row := range 2 {
			first.AppendVariant(s.column, row)
			copied.AppendVariant(first, 2*i+row)
		}
		s.check(t, copied, 2*i)
		if copied.Variant(&base, 2*i); base.Type != s.column.Type || base.Len() != 1 {
			t.Errorf("got %d rows of %#v, want %#v", base.Len(), base.Type, s.column.Type)
		}
		if copied.Variant(&base, 2*i+1); !base.IsNull(0) {
			t.Errorf("%s: a NULL is lost", s.column.Kind)
		}
	}
}

func TestTimesAgreeWithPackageTime(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	testkit.Check(t, err)
	r := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		typ := frame.Type{Scale: []int{6, 7, 9}[r.IntN(3)], Location: pick(r, []*time.Location{time.UTC, berlin})}
		as := func(kind frame.Kind) frame.Type { typ.Kind = kind; return typ }
		perSecond, minutes := typ.TicksPerSecond(), r.IntN(1681)-840
		seconds, fraction := r.Int64N(16e9)-8e9, r.Int64N(perSecond)
		ticks, v := seconds*perSecond+fraction, time.Unix(seconds, fraction*(1e9/perSecond)).UTC()
		midnight := v.Truncate(24 * time.Hour)
		for c, want := range map[*frame.Column]time.Time{
			holding(as(frame.Date), int32(midnight.Unix()/86400)): time.Date(v.Year(), v.Month(), v.Day(), 0, 0, 0, 0, typ.Location),
			holding(as(frame.Time), int64(v.Sub(midnight))):       time.Date(1, 1, 1, v.Hour(), v.Minute(), v.Second(), v.Nanosecond(), typ.Location),
			holding(as(frame.DateTime), ticks):                    time.Date(v.Year(), v.Month(), v.Day(), v.Hour(), v.Minute(), v.Second(), v.Nanosecond(), typ.Location),
			holding(as(frame.Timestamp), ticks):                   v.In(typ.Location),

			holding(as(frame.DateTimeOffset), frame.Zoned{Ticks: ticks, Minutes: int16(minutes)}): v.In(time.FixedZone("", 60*minutes)),
		} {
			if got, ok := c.Time(0); !ok || !got.Equal(want) || got.Format(time.RFC3339Nano) != want.Format(time.RFC3339Nano) {
				t.Fatalf("%s: got %v, %v; want %v", c.Kind, got, ok, want)
			}
		}
	}
}
