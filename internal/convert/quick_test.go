package convert

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/calendar"
)

func TestQuickCastsAgreeWithThePlainOnes(t *testing.T) {
	r, taken := rand.New(rand.NewPCG(3, 3)), 0
	for range 30_000 {
		src, dst := newColumn(kind(frame.Float64)), newColumn(frame.Decimal(1+r.IntN(18), 0))
		if dst.Scale = r.IntN(dst.Precision + 1); r.IntN(2) == 0 {
			frame.Append(src, float64(r.Int64()>>r.IntN(64)-r.Int64N(99))/math.Pow10(r.IntN(18)))
		} else {
			const perDay = 10 * calendar.MicrosPerDay
			day := []int64{calendar.MinDays, calendar.MaxDays, 0, r.Int64N(1e5)}[r.IntN(4)]
			unit := int64(math.Pow10(r.IntN(13)))
			src, dst = newColumn(scaled(frame.DateTime, 7)), newColumn(scaled([]frame.Kind{frame.Date, frame.DateTime, frame.Timestamp}[r.IntN(3)], r.IntN(7)))
			frame.Append(src, day*perDay+r.Int64N(perDay)/unit*unit)
		}
		mode, plain := []Mode{Exact, RoundTimes, CutTimes}[r.IntN(3)], newColumn(dst.Type)
		if castQuickly(dst, src, 0, mode) == 0 {
			continue
		}
		var why string
		if src.Kind == frame.Float64 {
			why = appendDecimal(plain, roundDigits(src.AppendText(nil, 0), plain.Scale))
		} else {
			why = castMoment(plain, src, 0, mode)
		}
		if taken++; why != "" || string(dst.AppendText(nil, 0)) != string(plain.AppendText(nil, 0)) {
			t.Fatalf("%s as %v is %s, but the plain way says %q", src.AppendText(nil, 0), dst.Type, dst.AppendText(nil, 0), why)
		}
	}
	if taken < 5000 {
		t.Errorf("only %d casts were quick", taken)
	}
}
