package mysqlrow

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/calendar"
	"github.com/millrace/millrace/internal/mysql/mysqlwire"
	"github.com/millrace/millrace/internal/peek"
)

// A source adds a value to a column, and returns it as a text row and a binary row
// hold it, worked out with the standard library alone. Nil for the latter means counted text.
type source struct {
	frame.Type
	add func(r *rand.Rand, c *frame.Column) (spelled string, packed []byte)
}

// anyBits favours no length, and the values next to a power of ten.
func anyBits(r *rand.Rand) uint64 {
	switch r.IntN(12) {
	case 0:
		return uint64(math.Pow10(r.IntN(19))) - r.Uint64N(2)
	case 1:
		return -(r.Uint64() >> r.IntN(64))
	case 2:
		return 1<<r.IntN(64) - r.Uint64N(2)
	}
	return r.Uint64() >> r.IntN(65)
}

func integerSource[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64](k frame.Kind) source {
	return source{frame.Type{Kind: k}, func(r *rand.Rand, c *frame.Column) (string, []byte) {
		v := T(anyBits(r))
		frame.Append(c, v)
		packed, _ := binary.Append(nil, binary.LittleEndian, v)
		return fmt.Sprint(v), packed
	}}
}

// floatSource keeps to the range that is written without an exponent.
var floatSource = source{frame.Type{Kind: frame.Float64}, func(r *rand.Rand, c *frame.Column) (string, []byte) {
	v := float64(int64(anyBits(r))%1e15) / math.Pow10(r.IntN(7))
	if v != 0 && r.IntN(4) == 0 {
		v = math.Nextafter(v, 2*v)
	}
	frame.Append(c, v)
	return strconv.FormatFloat(v, 'f', -1, 64), binary.LittleEndian.AppendUint64(nil, math.Float64bits(v))
}}

func decimalSource(precision, scale int) source {
	return source{frame.Decimal(precision, scale), func(r *rand.Rand, c *frame.Column) (string, []byte) {
		low := int64(anyBits(r))
		high := low >> 63
		if precision > 18 && r.IntN(2) == 0 {
			high = int64(anyBits(r))
		}
		switch c.Kind {
		case frame.Decimal64:
			frame.Append(c, low)
		case frame.Decimal128:
			frame.Append(c, frame.Int128{uint64(low), uint64(high)})
		default:
			frame.Append(c, frame.Int256{uint64(low), uint64(high), uint64(high >> 63), uint64(high >> 63)})
		}
		v := new(big.Int).Add(new(big.Int).Lsh(big.NewInt(high), 64), new(big.Int).SetUint64(uint64(low)))
		unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
		return new(big.Rat).SetFrac(v, unit).FloatString(scale), nil
	}}
}

func fraction(nanos, scale int) string {
	return strings.TrimSuffix(fmt.Sprintf(".%09d", nanos)[:1+scale], ".")
}

func momentSource(k frame.Kind, scale int) source {
	return source{frame.Type{Kind: k, Scale: scale}, func(r *rand.Rand, c *frame.Column) (string, []byte) {
		year := []int{1 + r.IntN(9998), 1899 + r.IntN(203), 1900, 2100}[r.IntN(4)]
		at := time.Date(year, 1, 1+r.IntN(366), 0, 0, 0, 0, time.UTC)
		packed := append(binary.LittleEndian.AppendUint16([]byte{4}, uint16(at.Year())), byte(at.Month()), byte(at.Day()))
		if k == frame.Date {
			frame.Append(c, int32(at.Unix()/86400))
			return at.Format(time.DateOnly), packed
		}
		at = at.Add(time.Duration(r.Int64N(86400e9)).Truncate([]time.Duration{time.Second, time.Microsecond, 24 * time.Hour}[r.IntN(3)]))
		frame.Append(c, at.UnixMicro())
		at = at.Truncate(time.Duration(math.Pow10(9 - scale)))
		if !at.Equal(at.Truncate(24 * time.Hour)) {
			packed = append(packed, byte(at.Hour()), byte(at.Minute()), byte(at.Second()))
		}
		if at.Nanosecond() != 0 {
			packed = binary.LittleEndian.AppendUint32(packed, uint32(at.Nanosecond()/1000))
		}
		packed[0] = byte(len(packed) - 1)
		return at.Format(time.DateTime) + fraction(at.Nanosecond(), scale), packed
	}}
}

func durationSource(scale int) source {
	return source{frame.Type{Kind: frame.Duration, Scale: scale}, func(r *rand.Rand, c *frame.Column) (string, []byte) {
		d := time.Duration(anyBits(r) >> 1).Truncate(time.Duration(math.Pow10(9 - scale)))
		sign, packed := "", []byte{0, 0}
		if d > 0 && r.IntN(4) == 0 {
			sign, packed[1] = "-", 1
		}
		frame.Append(c, int64(d)*(1-2*int64(packed[1])))
		hours, minutes, seconds, nanos := d/time.Hour, d/time.Minute%60, d/time.Second%60, int(d%time.Second)
		packed = append(binary.LittleEndian.AppendUint32(packed, uint32(hours/24)), byte(hours%24), byte(minutes), byte(seconds))
		if nanos != 0 {
			packed = binary.LittleEndian.AppendUint32(packed, uint32(nanos/1000))
		}
		if packed[0] = byte(len(packed) - 1); scale > 6 {
			packed = nil
		} else if d == 0 {
			packed = []byte{0}
		}
		return fmt.Sprintf("%s%02d:%02d:%02d%s", sign, hours, minutes, seconds, fraction(nanos, scale)), packed
	}}
}

func bytesSource(longest int) source {
	return source{frame.Type{Kind: frame.Bytes}, func(r *rand.Rand, c *frame.Column) (string, []byte) {
		value := make([]byte, r.IntN(longest+1)>>r.IntN(3))
		for i, first := 0, r.IntN(256); i < len(value); i++ {
			value[i] = byte(first + i)
		}
		c.AppendBytes(value)
		return string(value), nil
	}}
}

func allSources() []source {
	sources := []source{
		integerSource[int8](frame.Int8), integerSource[int16](frame.Int16), integerSource[int32](frame.Int32), integerSource[int64](frame.Int64),
		integerSource[uint8](frame.Uint8), integerSource[uint16](frame.Uint16), integerSource[uint32](frame.Uint32), integerSource[uint64](frame.Uint64),
		decimalSource(38, 0), decimalSource(38, 4), decimalSource(38, 38), decimalSource(65, 30), decimalSource(76, 76), decimalSource(18, 18),
		floatSource, momentSource(frame.Date, 0), durationSource(9), bytesSource(1), bytesSource(15), bytesSource(70), bytesSource(300),
	}
	for scale := range 7 {
		sources = append(sources, decimalSource(18, scale), decimalSource(18, scale+7), momentSource(frame.DateTime, scale), durationSource(scale))
	}
	return sources
}

// drawRows returns a frame, and the packets of its text rows and of its binary rows.
func drawRows(r *rand.Rand, sources []source, rows int) (f *frame.Frame, want [2]mysqlwire.Stream) {
	var fields []frame.Field
	for _, s := range sources {
		fields = append(fields, frame.Field{Type: s.Type})
	}
	f, nullable := frame.New(fields...), r.Uint64()
	for range rows {
		var spelledRow []byte
		packedRow := make([]byte, 1+(len(sources)+9)/8)
		for i, s := range sources {
			if nullable>>(i%64)&1 != 0 && r.IntN(3) == 0 {
				f.Column(i).AppendNull()
				spelledRow = append(spelledRow, 0xfb)
				packedRow[1+(i+2)/8] |= 1 << ((i + 2) % 8)
				continue
			}
			spelled, packed := s.add(r, f.Column(i))
			if packed == nil {
				packed = mysqlwire.AppendCounted(nil, spelled)
			}
			spelledRow, packedRow = mysqlwire.AppendCounted(spelledRow, spelled), append(packedRow, packed...)
		}
		want[0].End(append(want[0].Begin(), spelledRow...))
		want[1].End(append(want[1].Begin(), packedRow...))
	}
	return f, want
}

func encodeAll(f *frame.Frame, binary bool, limit int) (all []byte, err error) {
	var e Encoder
	if err := e.Reset(f.Fields(), binary); err != nil {
		return nil, err
	}
	e.Load(f)
	var s mysqlwire.Stream
	for more := true; more && err == nil; {
		more, err = e.Append(&s, limit)
		all, s.Out = append(all, s.Out...), s.Out[:0]
	}
	return all, err
}

func TestEncodedRowsAreWhatPlainCodeWrites(t *testing.T) {
	r, all := rand.New(rand.NewPCG(1, 2)), allSources()
	for round := range 3*len(all) + 100 {
		sources, rows := []source{all[round%len(all)]}, []int{1, 3, 300}[round/len(all)%3]
		if round >= 3*len(all) {
			for rows = r.IntN(200); r.IntN(20) != 0; {
				sources = append(sources, all[r.IntN(len(all))])
			}
		}
		if round == len(all) {
			sources = append(sources, bytesSource(100_000))
		}
		f, want := drawRows(r, sources, rows)
		for format := range want {
			if got, err := encodeAll(f, format == 1, 1+r.IntN(20_000)); err != nil || !bytes.Equal(got, want[format].Out) {
				t.Fatalf("round %d, format %d, of %v: %v\ngot  %.300q\nwant %.300q", round, format, f.Fields(), err, got, want[format].Out)
			}
		}
	}
}

// Unchecked stores are safe only while this holds.
func TestNoValueIsWiderThanItsPutterSays(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for _, s := range allSources() {
		f, _ := drawRows(r, []source{s}, 1000)
		for _, choose := range []func(*frame.Type) (putter, int){textPutter, binaryPutter} {
			put, width := choose(&s.Type)
			for row := range f.Len() {
				most := width
				if s.Kind == frame.Bytes {
					most += len(f.Column(0).Bytes(row))
				}
				slots := slotFor(row, most+slotSlack+100)
				if err := put(slots, f.Column(0)); err != nil || slots.ends[0] > most || len(bytes.TrimRight(slots.buf, "\x00")) > most+slotSlack {
					t.Fatalf("%v: %v took %d bytes of %d, or wrote past its slack: %v", s.Type, f.Column(0).Value(row), slots.ends[0], most, err)
				}
			}
		}
	}
}

func slotFor(row, size int) *rowSlots {
	buf := make([]byte, size)
	return &rowSlots{buf: buf, window: peek.Into(buf), first: row, ends: []int{0}}
}

// A run of small or short values takes a loop of its own, which random values soon leave.
func TestRunsOfSmallNumbersAreRight(t *testing.T) {
	for scale := range 9 {
		f := frame.New(frame.Field{Type: frame.Decimal(18, scale)})
		var want mysqlwire.Stream
		for v := int64(0); v < 2e8; v += 1 + v/10_500*37 {
			frame.Append(f.Column(0), v)
			want.End(mysqlwire.AppendCounted(want.Begin(), big.NewRat(v, int64(math.Pow10(scale))).FloatString(scale)))
		}
		if got, err := encodeAll(f, false, 1<<20); err != nil || !bytes.Equal(got, want.Out) {
			t.Fatalf("the numbers of scale %d differ: %v", scale, err)
		}
	}
}

func TestOffsetsThatGoBackwardsWriteNothing(t *testing.T) {
	f := frame.New(frame.Field{Type: frame.Type{Kind: frame.Bool}}, frame.Field{Type: frame.Type{Kind: frame.Bytes}})
	frame.Append(f.Column(0), true, true)
	f.Column(1).SetBuffers([]int32{0, 1 << 30, 0}, nil)
	defer func() {
		if p := recover(); !strings.Contains(fmt.Sprint(p), "backwards") {
			t.Errorf("got %v", p)
		}
	}()
	_, _ = encodeAll(f, false, 1)
}

func TestEveryTabledDateIsRight(t *testing.T) {
	f := frame.New(frame.Field{Type: frame.Type{Kind: frame.Date}})
	var want mysqlwire.Stream
	for day := calendar.Days(1899, 1, 1); day < calendar.Days(2102, 1, 1); day++ {
		frame.Append(f.Column(0), day)
		want.End(time.Unix(int64(day)*86400, 0).UTC().AppendFormat(append(want.Begin(), 10), time.DateOnly))
	}
	if got, err := encodeAll(f, false, 1<<20); err != nil || !bytes.Equal(got, want.Out) {
		t.Fatalf("the dates differ: %v", err)
	}
}

func TestValuesThatMySQLLacksAreRefused(t *testing.T) {
	f := frame.New(frame.Field{Name: "x", Type: frame.Type{Kind: frame.Bool}})
	as := func(t frame.Type) *frame.Column {
		f.Column(0).SetField(frame.Field{Name: "x", Type: t})
		return f.Column(0)
	}
	for _, fill := range []func(){
		func() { frame.Append(as(frame.Type{Kind: frame.Float64}), 1, math.NaN()) },
		func() { frame.Append(as(frame.Type{Kind: frame.Float32}), float32(math.Inf(-1))) },
		func() { frame.Append[int32](as(frame.Type{Kind: frame.Date}), 2932897) },
		func() { frame.Append[int32](as(frame.Type{Kind: frame.Date}), -719529) },
		func() { frame.Append[int64](as(frame.Type{Kind: frame.DateTime}), math.MaxInt64) },
		func() { frame.Append[uint64](as(frame.Type{Kind: frame.Uint64, SQLType: "BIT", Precision: 3}), 8) },
		func() { frame.Append[int64](as(frame.Type{Kind: frame.Decimal64, Scale: -1}), 8) },
		func() { frame.Append[int64](as(frame.Type{Kind: frame.Time, Scale: 10}), 8) },
	} {
		fill()
		for _, binary := range []bool{false, true} {
			if got, err := encodeAll(f, binary, 1); err == nil || len(got) > 0 || !strings.Contains(err.Error(), `column "x"`) {
				t.Errorf("%v: got %q and %v", f.Fields(), got, err)
			}
		}
	}
}
