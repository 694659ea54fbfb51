package convert

import (
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"testing"
	"time"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/slots"
)

// drawColumn has numbers of every size, and in a share of its rows NULL.
func drawColumn(r *rand.Rand, t frame.Type) *frame.Column {
	c, nulls := newColumn(t), []float64{0, 0.3, 1}[r.IntN(3)]
	for range r.IntN(200) {
		v := r.Int64() >> r.IntN(64) * int64(1-r.IntN(8)/7*2)
		switch {
		case r.Float64() < nulls:
			c.AppendNull()
		case t.Kind == frame.UUID:
			frame.Append(c, [16]byte{0: byte(v), 7: byte(v >> 8), 15: byte(r.Uint32())})
		case t.Kind == frame.Decimal128:
			frame.Append(c, frame.Int128{uint64(v), uint64(v>>63) + uint64(r.IntN(9)/8)})
		case t.Kind == frame.DateTimeOffset:
			frame.Append(c, frame.Zoned{Ticks: v >> 6, Minutes: int16(r.IntN(3) * 90)})
		case t.Kind == frame.Date:
			frame.Append(c, int32(v%1e6))
		case t.Kind.HasTicks():
			frame.Append(c, v>>6)
		case t.Extended && r.IntN(300) == 0:
			frame.Append[int64](c, math.MaxInt64)
		default:
			frame.Append(c, v)
		}
	}
	return c
}

func TestAColumnIsSpelledAsEachValueIs(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var spelled frame.Column
	for range 600 {
		typ := frame.Type{Kind: []frame.Kind{frame.Decimal64, frame.Decimal128, frame.UUID}[r.IntN(3)], Scale: r.IntN(10)}
		typ.Extended, typ.SQLType = typ.Kind == frame.Decimal64 && r.IntN(2) == 0, []string{"", "UNIQUEIDENTIFIER"}[r.IntN(2)]
		c := drawColumn(r, typ)
		Spell(&spelled, c)
		for i := range c.Len() {
			if got, want := string(spelled.Bytes(i)), string(c.AppendText(nil, i)); got != want {
				t.Fatalf("%s: got %q, want %q", c.Type, got, want)
			}
		}
	}
}

func TestDecimalTextGivesTheFloatsThatAnyTextDoes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 600 {
		decimals, c := drawColumn(r, scaled(frame.Decimal64, 1+r.IntN(6))), new(frame.Column)
		Spell(c, decimals)
		if _, data := c.Buffers(); len(data) > 0 {
			data[r.IntN(len(data))] = "0.-/:e"[r.IntN(6)]
		}
		for row := decimals.NextNull(0); row >= 0; row = decimals.NextNull(row + 1) {
			c.SetNull(row)
		}
		read := func() []any {
			wide, narrow := make([]float64, c.Len()), make([]float32, c.Len())
			n, err := Floats(c, slots.Slice(wide))
			m, _ := Floats(c, slots.Slice(narrow))
			return []any{wide[:n], narrow[:m], err}
		}
		want := read()
		if c.SQLType, c.Scale = "DECIMAL", decimals.Scale; !IsDecimalText(c) || !reflect.DeepEqual(read(), want) {
			t.Fatalf("got %v, want %v", read(), want)
		}
	}
}

func TestAColumnsTimesAreThoseOfEachValue(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var slabs Slabs
	for range 600 {
		c := drawColumn(r, frame.Type{
			Kind: []frame.Kind{frame.Date, frame.DateTime, frame.Timestamp, frame.DateTimeOffset}[r.IntN(4)], Scale: 5 + r.IntN(4),
			Location: []*time.Location{nil, time.UTC, time.FixedZone("east", 3600)}[r.IntN(3)],
		})
		times, pointers := make([]time.Time, c.Len()), make([]*time.Time, c.Len())
		for i := range times {
			times[i], pointers[i] = time.Unix(1, 1), new(time.Time)
		}
		_, err := Times(c, slots.Slice(times))
		n, pointerErr := Pointers(&slabs, c, slots.Slice(pointers), func(_ *Slabs, c *frame.Column, dst slots.Of[time.Time]) (int, error) { return Times(c, dst) })
		if err != nil || pointerErr != nil || n != c.Len() {
			t.Fatal(n, err, pointerErr)
		}
		for i, p := range pointers {
			if want, _ := c.Time(i); !reflect.DeepEqual(times[i], want) || (p == nil) != c.IsNull(i) || p != nil && !reflect.DeepEqual(*p, want) {
				t.Fatalf("%s in %v: got %v and %v, want %v", c.Type, c.Location, times[i], p, want)
			}
		}
	}
}

func TestPointersNameTheRowThatDoesNotFit(t *testing.T) {
	c := newColumn(kind(frame.Int64))
	c.AppendNull()
	frame.Append[int64](c, 7)
	c.AppendNull()
	frame.Append[int64](c, 300, 1)
	got := make([]*int8, c.Len())
	n, err := Pointers(new(Slabs), c, slots.Slice(got), func(_ *Slabs, c *frame.Column, dst slots.Of[int8]) (int, error) { return Integers(c, dst) })
	if n != 3 || err == nil || !reflect.DeepEqual(got[:3], []*int8{nil, new(int8(7)), nil}) {
		t.Errorf("got %v, %d, %v", got, n, err)
	}
}

func TestBoxedValuesStayAsTheyWere(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	boxer := Boxer{Style: Style{ServerText: true}}
	var got, want []any
	for range 30 {
		c := drawColumn(r, kind([]frame.Kind{frame.Int64, frame.DateTime, frame.UUID}[r.IntN(3)]))
		for i := range c.Len() {
			boxer.Reset()
			v, _ := boxer.Value(c, i)
			got, want = append(got, v), append(want, c.Value(i))
		}
	}
	if runtime.GC(); !reflect.DeepEqual(got, want) {
		t.Error("a value changed after it was boxed")
	}
}
