package lines

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/calendar"
	"github.com/millrace/millrace/internal/text"
)

func TestEveryDateIsWrittenAsItsPlainText(t *testing.T) {
	f := frame.New(frame.Field{Type: frame.Type{Kind: frame.Date}})
	for date := calendar.Days(1899, 1, 1); date < calendar.Days(2102, 1, 1); date++ {
		frame.Append(f.Column(0), date)
	}
	frame.Append(f.Column(0), calendar.Date(0, 0, 0), 0, calendar.MaxDays)
	agrees(t, f)
}

func TestKernelsAgreeWithThePlainText(t *testing.T) {
	types := []frame.Type{{Kind: frame.Int64}, {Kind: frame.DateTime, Scale: 6}}
	for scale := range 19 {
		types = append(types, frame.Decimal(18, scale))
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, typ := range types {
		f := frame.New(frame.Field{Type: typ})
		for _, limit := range text.Pow10[:19] { // whole chunks of each size, so that each loop is reached
			for range 2 * chunkRows {
				frame.Append(f.Column(0), random.Int64N(int64(limit)))
			}
			frame.Append(f.Column(0), int64(limit)-1, int64(limit), -int64(limit))
		}
		agrees(t, f)
	}
}

func agrees(t *testing.T, f *frame.Frame) {
	var got bytes.Buffer
	w := Writer{To: &got, Columns: []Column{{Values: f.Column(0), Kernel: KernelFor(f.Column(0).Type, false), Separator: '\n'}}}
	if err := w.Write(0, f.Len()); err != nil || w.Flush() != nil {
		t.Fatal(err)
	}
	var want []byte
	for row := range f.Len() {
		want = append(f.Column(0).AppendText(want, row), '\n')
	}
	if !bytes.Equal(got.Bytes(), want) {
		t.Errorf("%s is written differently", f.Column(0).Type)
	}
}
