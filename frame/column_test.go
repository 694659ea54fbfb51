package frame_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/testkit/testenv"
)

// An edited is a column that is changed in step with a slice of texts.
type edited struct {
	*testing.T
	column frame.Column
	want   []string
	source *frame.Column // the values of the current domain, and a NULL
	texts  []string
}

func (e *edited) reset(d domain) {
	e.column.SetField(d.Field)
	e.source, e.want, e.texts = frame.New(d.Field).Column(0), nil, nil
	for range 3 {
		for _, c := range d.cells {
			if err := convert.AppendParsed(e.source, []byte(c.text)); err != nil {
				e.Fatal(err)
			}
			e.texts = append(e.texts, c.text)
		}
		e.source.AppendNull()
		e.texts = append(e.texts, null)
	}
}

func (e *edited) apply(operation, a, b int) {
	c, n := &e.column, len(e.texts)
	switch from, to := min(a%n, b%(n+1)), max(a%n, b%(n+1)); operation % 8 {
	case 0:
		c.AppendNull()
		e.want = append(e.want, null)
	case 1, 2, 3:
		c.AppendRange(e.source, from, to)
		e.want = append(e.want, e.texts[from:to]...)
	case 4:
		c.AppendRows(e.source, []int32{int32(b % n), int32(from), int32(from)})
		e.want = append(e.want, e.texts[b%n], e.texts[from], e.texts[from])
	case 5:
		keep := max(len(e.want)-a%12+2, 0)
		c.Truncate(keep)
		e.want = e.want[:min(keep, len(e.want))]
	case 6:
		for i, bits := range c.Validity() {
			for row := 8 * i; row < 8*i+8; row++ {
				if isNull := row < len(e.want) && e.want[row] == null; isNull != (bits>>(row%8)&1 == 0) {
					e.Fatalf("%s: bit %d of the bitmap is wrong", c.Name, row)
				}
			}
		}
	case 7:
		if all := domains(); a%4 == 0 {
			e.reset(all[b%len(all)])
		}
	}
}

func (e *edited) check() {
	c := &e.column
	if c.Len() != len(e.want) || c.HasNulls() != slices.Contains(e.want, null) {
		e.Fatalf("%s has %d rows and HasNulls is %v; want %q", c.Name, c.Len(), c.HasNulls(), e.want)
	}
	for i, want := range e.want {
		next := slices.Index(e.want[i:], null)
		if next >= 0 {
			next += i
		}
		if c.NextNull(i) != next {
			e.Fatalf("%s: the next NULL from row %d is %d", c.Name, i, c.NextNull(i))
		}
		if got := string(c.AppendText(nil, i)); c.IsNull(i) != (want == null) || got != strings.TrimPrefix(want, null) {
			e.Fatalf("%s: row %d is %q, want %q", c.Name, i, got, want)
		}
	}
}

func FuzzColumn(f *testing.F) {
	r := rand.NewChaCha8([32]byte{})
	for kind := range domains() {
		script := make([]byte, 300)
		_, _ = r.Read(script)
		f.Add(append([]byte{7, 0, byte(kind)}, script...))
	}
	f.Fuzz(func(t *testing.T, script []byte) {
		e := edited{T: t}
		for e.reset(domains()[0]); len(script) >= 3; script = script[3:] {
			e.apply(int(script[0]), int(script[1]), int(script[2]))
			e.check()
		}
	})
}

func TestACloneSharesNothing(t *testing.T) {
	f := frame.New(field("n", frame.Int8), field("s", frame.String))
	frame.Extend[int8](f.Column(0), 1)[0] = 1
	f.Column(1).AppendString("a")
	clone := f.Clone()
	f.Truncate(0)
	frame.NewAppender[int8](f.Column(0)).Append(2)
	offsets, data := f.Column(1).Buffers()
	f.Column(1).SetBuffers(append(offsets, 1), append(data, 'b'))
	expect(t, "both", streamOf(clone, f), "1|a", "2|b")
	if empty := new(frame.Frame); empty.Len() != 0 || empty.Index("n") != -1 || f.Index("s") != 1 {
		t.Error("a column is found in the wrong place")
	}
}

func TestAFrameKeepsItsMemoryAcrossFields(t *testing.T) {
	f := new(frame.Frame)
	numbers, words := []frame.Field{field("a", frame.Int64), field("b", frame.Date)}, []frame.Field{field("c", frame.String)}
	n := testenv.Allocs(5, func() {
		f.SetFields(numbers)
		frame.Extend[int64](f.Column(0), 1000)
		frame.Extend[int32](f.Column(1), 1000)
		f.SetFields(words)
		f.Column(0).AppendNull()
	})
	if n != 0 || f.Footprint() < 12_000 || f.Footprint() > 24_000 {
		t.Errorf("%v allocations, and a footprint of %d", n, f.Footprint())
	}
}

func TestMisusePanicsWithTheColumnsName(t *testing.T) {
	number, text := oneAndTwo().Column(0), frame.New(field("x", frame.String)).Column(0)
	for i, misuse := range []func(){
		func() { frame.Values[uint8](number) },
		func() { frame.Append(text, true) },
		func() { number.AppendString("") },
		func() { number.Time(0) },
		func() { number.Variant(text, 0) },
		func() { text.AppendVariant(number, 0) },
		func() { text.SetBuffers([]int32{0, 2}, []byte{1}) },
		func() { frame.New(frame.Field{Name: "x"}) },
	} {
		func() {
			defer func() {
				if message := fmt.Sprint(recover()); !strings.Contains(message, `column "x"`) {
					t.Errorf("misuse %d: %s", i, message)
				}
			}()
			misuse()
		}()
	}
}

func TestTypesAreNamed(t *testing.T) {
	money := frame.Decimal(19, 4)
	money.SQLType = "MONEY"
	got := fmt.Sprint(frame.Decimal(18, 2), frame.Decimal(18, 2).Kind, money, money.Kind, frame.Decimal(39, 0).Kind,
		frame.Type{Kind: frame.Variant}, frame.Kind(99))
	if want := "decimal(18,2) decimal64 MONEY(19,4) decimal128 decimal256 variant invalid"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
