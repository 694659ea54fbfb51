package frame_test

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/testkit"
)

// The operators are checked against a model that keeps rows of text and exact numbers.

// A cell is a value's text and its place in the order. A nil *cell is NULL.
type cell struct {
	text string
	rank *big.Rat
}

const null = "NULL"

func (c *cell) String() string {
	if c == nil {
		return null
	}
	return c.text
}

// A domain is a column and the values that it may hold.
type domain struct {
	frame.Field
	cells []*cell
}

func field(name string, kind frame.Kind) frame.Field {
	return frame.Field{Name: name, Type: frame.Type{Kind: kind}}
}

func number(text string) *cell {
	rank, _ := new(big.Rat).SetString(text)
	return &cell{text, rank}
}

// ascending ranks texts by position, and those joined by = alike.
func ascending(t frame.Type, texts ...string) domain {
	d := domain{Field: frame.Field{Name: fmt.Sprint(t.Kind, t.Scale), Type: t}}
	for i, same := range texts {
		for text := range strings.SplitSeq(same, "=") {
			if d.Kind.IsNumber() {
				d.cells = append(d.cells, number(text))
			} else {
				d.cells = append(d.cells, &cell{text, big.NewRat(int64(i), 1)})
			}
		}
	}
	return d
}

func domains() []domain {
	of := func(kind frame.Kind, scale int) frame.Type { return frame.Type{Kind: kind, Scale: scale} }
	nines := func(n int) string { return strings.Repeat("9", n) }
	return []domain{
		ascending(of(frame.Bool, 0), "0", "1"),
		ascending(of(frame.Int8, 0), "-128", "-1", "0", "2", "3", "127"),
		ascending(of(frame.Int16, 0), "-32768", "-1", "0", "300", "32767"),
		ascending(of(frame.Int32, 0), "-2147483648", "-7", "0", "2", "2147483647"),
		ascending(of(frame.Int64, 0), "-9223372036854775808", "-1", "0", "3", "9223372036854775807"),
		ascending(of(frame.Uint8, 0), "0", "2", "128", "255"),
		ascending(of(frame.Uint16, 0), "0", "3", "65535"),
		ascending(of(frame.Uint32, 0), "0", "1", "4294967295"),
		ascending(of(frame.Uint64, 0), "0", "2", "9223372036854775808", "18446744073709551615"),
		ascending(of(frame.Float32, 0), "-1024.5", "-0", "0", "0.25", "2.5"),
		ascending(of(frame.Float64, 0), "-3", "0", "-0", "2.5", "123456789.125"),
		ascending(frame.Decimal(18, 2), "-"+nines(16)+".99", "-0.01", "0.00", "2.50", nines(16)+".99"),
		ascending(frame.Decimal(38, 1), "-"+nines(37)+".9", "-0.1", "0.0", "2.5", "1844674407370955161.6", nines(37)+".9"),
		ascending(frame.Decimal(76, 3), "-"+nines(73)+".999", "-2.500", "0.000", "0.001", nines(50)+".000", nines(73)+".999"),
		ascending(of(frame.String, 0), "", "A", "a", "a ", "abcdefg", "abcdefgh", "abcdefgi", "b"+nines(40), "é"),
		ascending(of(frame.Bytes, 0), "", "\x00", "\x00\x00", "\x00\x01", "\x01",
			"\x01\x00", strings.Repeat("\xff", 7), strings.Repeat("\xff", 8), strings.Repeat("\xff", 8)+"\x01", strings.Repeat("\xff", 16),
			strings.Repeat("\xff", 23), strings.Repeat("\xff", 24), strings.Repeat("\xff", 32), strings.Repeat("\xff", 33)),
		ascending(of(frame.Date, 0), "0000-00-00", "0001-01-01", "1969-12-31", "1970-01-01", "2024-00-00", "2024-02-29", "2024-02-30", "2024-03-01"),
		ascending(of(frame.Time, 7), "00:00:00.0000000", "00:00:00.0000001", "23:59:59.9999999"),
		ascending(of(frame.Duration, 0), "-838:59:59", "-00:00:01", "00:00:00", "100:00:00"),
		ascending(of(frame.DateTime, 0), "0000-00-00 00:00:00", "1970-01-01 00:00:00", "2024-02-29 23:00:00",
			"2024-02-30 01:00:00", "2024-02-30 02:00:00", "2024-03-01 00:00:00"),
		ascending(of(frame.DateTime, 7), "0001-01-01 00:00:00.0000000", "1969-12-31 23:59:59.9999999", "9999-12-31 23:59:59.9999999"),
		ascending(of(frame.Timestamp, 3), "1969-12-31 23:59:59.999+00:00", "1970-01-01 00:00:00.000+00:00", "2038-01-19 03:14:08.000+00:00"),
		ascending(of(frame.DateTimeOffset, 0), "2024-01-01 13:00:00 +14:00",
			"2024-01-01 00:00:00 +00:00=2024-01-01 05:30:00 +05:30", "2023-12-31 20:00:00 -08:00"),
		ascending(of(frame.UUID, 0), "00000000-0000-0000-0000-000000000000", "00000000-0000-0000-0000-0000000000ff", "ff000000-0000-0000-0000-000000000000"),
	}
}

// manyValued returns columns of n values, spread so that a grouping must change how it finds them.
func manyValued(r *rand.Rand, n int) []domain {
	spread := func(name string, kind frame.Kind, value func() int64) domain {
		d := domain{Field: field(name, kind)}
		for range n {
			d.cells = append(d.cells, number(fmt.Sprint(value())))
		}
		return d
	}
	return []domain{
		spread("dense", frame.Int32, func() int64 { return r.Int64N(int64(n)) - 50 }),
		spread("loose", frame.Uint32, func() int64 { return r.Int64N(140_000) }),
		spread("sparse", frame.Int64, func() int64 { return r.Int64() >> r.IntN(50) }),
		spread("words", frame.String, func() int64 { return r.Int64() >> r.IntN(63) }),
	}
}

type model struct {
	domains []domain
	rows    [][]*cell
}

// newModel draws rows. Some columns use only part of their domain, and some have no NULLs, or nothing else.
func newModel(r *rand.Rand, domains []domain, n int) model {
	m := model{domains: domains, rows: make([][]*cell, n)}
	for _, d := range domains {
		nulls := []float64{0, 0, 0.01, 0.3, 0.3, 1}[r.IntN(6)]
		cells := slices.Clone(d.cells)
		r.Shuffle(len(cells), func(i, j int) { cells[i], cells[j] = cells[j], cells[i] })
		cells = cells[:1+r.IntN(len(cells))]
		for i := range m.rows {
			var c *cell
			if r.Float64() >= nulls {
				c = pick(r, cells)
			}
			m.rows[i] = append(m.rows[i], c)
		}
	}
	return m
}

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

// stream yields the rows in one reused frame, in batches of random size that may be empty.
func (m model) stream(t testing.TB, r *rand.Rand) frame.Stream {
	var fields []frame.Field
	for _, d := range m.domains {
		fields = append(fields, d.Field)
	}
	return func(yield func(*frame.Frame, error) bool) {
		f, rows := frame.New(fields...), m.rows
		for first := true; first || len(rows) > 0; first = false {
			n := min(len(rows), pick(r, []int{0, 1, 7, 63, 64, 65, 128, 300}))
			f.Truncate(0)
			for _, row := range rows[:n] {
				for i, c := range row {
					if c == nil {
						f.Column(i).AppendNull()
					} else if err := convert.AppendParsed(f.Column(i), []byte(c.text)); err != nil {
						t.Fatalf("%s %q: %v", fields[i].Name, c.text, err)
					}
				}
			}
			if rows = rows[n:]; !yield(f, nil) {
				return
			}
		}
	}
}

func (m model) texts() (rows []string) {
	for _, row := range m.rows {
		texts := make([]string, len(row))
		for i, c := range row {
			texts[i] = c.String()
		}
		rows = append(rows, strings.Join(texts, "|"))
	}
	return rows
}

// read returns the text of each row, and fails if the stream breaks its contract.
func read(t testing.TB, s frame.Stream) (rows []string, failure error) {
	t.Helper()
	frames := 0
	for f, err := range s {
		if failure != nil {
			t.Fatalf("the stream went on after %v", failure)
		}
		if frames, failure = frames+1, err; err != nil {
			continue
		}
		for row := range f.Len() {
			texts := make([]string, f.Width())
			for i := range texts {
				c := f.Column(i)
				if c.Len() != f.Len() {
					t.Fatalf("column %s has %d rows in a frame of %d", c.Name, c.Len(), f.Len())
				}
				if texts[i] = string(c.AppendText(nil, row)); c.IsNull(row) {
					texts[i] = null
				}
			}
			rows = append(rows, strings.Join(texts, "|"))
		}
	}
	if frames == 0 {
		t.Fatal("the stream had no frame")
	}
	return rows, failure
}

func expect(t testing.TB, what string, s frame.Stream, want ...string) {
	t.Helper()
	got, err := read(t, s)
	if err != nil || len(got) != len(want) {
		t.Fatalf("%s: got %d rows and error %v, want %d rows", what, len(got), err, len(want))
	}
	for i := range got {
		if got[i] != want[i] {
			t.Fatalf("%s: row %d is\n%q, want\n%q", what, i, got[i], want[i])
		}
	}
}

func expectError(t testing.TB, s frame.Stream, want string) {
	t.Helper()
	if _, err := read(t, s); !testkit.Says(err, want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}

// column returns a stream of one column, named x.
func column(t testing.TB, typ frame.Type, texts ...string) frame.Stream {
	m := model{domains: []domain{{Field: frame.Field{Name: "x", Type: typ}}}}
	for _, text := range texts {
		c := &cell{text: text}
		if text == null {
			c = nil
		}
		m.rows = append(m.rows, []*cell{c})
	}
	return m.stream(t, rand.New(rand.NewPCG(1, 1)))
}

func streamOf(frames ...*frame.Frame) frame.Stream {
	return func(yield func(*frame.Frame, error) bool) {
		for _, f := range frames {
			if !yield(f, nil) {
				return
			}
		}
	}
}
