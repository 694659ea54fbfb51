package cells

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/calendar"
	"github.com/millrace/millrace/internal/text"
)

// kernelsAgree holds each loop that takes a cell to the plain parser, and returns how many did.
func kernelsAgree(t *testing.T, before, s string) (taken int) {
	data, column := []byte(before+s+"7"), []Cell{{Start: int32(len(before)), End: int32(len(before) + len(s))}}
	check := func(n int, got, want int64, ok bool) {
		if taken += n; n == 1 && (!ok || got != want) {
			t.Fatalf("%q was read as %d; the plain path gives %d, %v", s, got, want, ok)
		}
	}
	wide, narrow, tiny := make([]int64, 1), make([]int32, 1), make([]int8, 1)
	for _, inferred := range []bool{false, true} {
		kept := s != "" && (!inferred || !padded([]byte(s)))
		want, ok := text.ParseInt([]byte(s))
		n := shortIntegers(wide, data, column, inferred)
		check(n, wide[0], want, ok && kept)
		n = shortIntegers(tiny, data, column, inferred)
		check(n, int64(tiny[0]), want, ok && kept)
		for scale := range 10 {
			want, ok = text.ParseDecimal([]byte(s), scale)
			n = shortDecimals(wide, data, column, scale, 1e12, inferred)
			check(n, wide[0], want, ok && kept && want < 1e12)
		}
	}
	want, ok := text.ParseDate([]byte(s))
	n := tabledDates(narrow, data, column)
	check(n, int64(narrow[0]), int64(want), ok)
	return taken
}

func TestKernelsAgreeWithThePlainParsers(t *testing.T) {
	r, before := rand.New(rand.NewPCG(1, 2)), strings.Repeat("9", 16)
	for _, s := range []string{"0", "1234567890123456", "0.05", "12345678.1234", "2024-02-29"} {
		if kernelsAgree(t, before, s) == 0 {
			t.Errorf("no loop takes %q", s)
		}
		for at := range len(s) {
			for b := range 256 {
				kernelsAgree(t, before, s[:at]+string([]byte{byte(b)})+s[at+1:])
			}
		}
	}
	for range 20000 {
		v := r.Int64N(int64(text.Pow10[r.IntN(19)]))
		kernelsAgree(t, before[r.IntN(17):], string(text.AppendDecimal(nil, v, r.IntN(2)*r.IntN(10))))
	}
	for date := calendar.Days(1899, 1, 1); date < calendar.Days(2157, 1, 1); date += 3 {
		kernelsAgree(t, "", string(text.AppendDate(nil, date)))
	}
}

func TestStringsOfEveryLengthAreCopied(t *testing.T) {
	data := []byte(strings.Repeat("abcdefghijklmnopqrstuvwxyz", 6))
	var column []Cell
	for start := range int32(len(data)) {
		for end := start; end <= int32(len(data)); end++ {
			column = append(column, Cell{start, end, Bare})
		}
	}
	c := frame.New(frame.Field{Type: frame.Type{Kind: frame.String}}).Column(0)
	new(parser).strings(c, data, column)
	for i, cell := range column {
		if string(c.Bytes(i)) != string(data[cell.Start:cell.End]) || c.IsNull(i) != (cell.Start == cell.End) {
			t.Fatalf("%v became %q", cell, c.Bytes(i))
		}
	}
}

func FuzzKernels(f *testing.F) {
	for _, s := range []string{"120", "0.05", "2024-02-29"} {
		f.Add("0123456789012345", s)
	}
	f.Fuzz(func(t *testing.T, before, s string) { kernelsAgree(t, before, s) })
}
