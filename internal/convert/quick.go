package convert

import (
	"math"
	"time"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/calendar"
	"github.com/millrace/millrace/internal/text"
)

// castQuickly appends the usual values of the usual pairs of types, from a row on, as
// castEach would. It returns the first row that it leaves to that.
func castQuickly(dst, src *frame.Column, from int, mode Mode) (next int) {
	first, isUTC := dst.Len(), dst.Location == nil || dst.Location == time.UTC
	var n int
	switch {
	case dst.Kind == frame.Decimal64 && src.Kind == frame.Float64:
		n = scaleFloats(dst, frame.Values[float64](src)[from:])
	case !isUTC || src.Instant || dst.Kind != frame.Date && dst.Kind != frame.DateTime && dst.Kind != frame.Timestamp:
		return from
	case src.Kind == frame.DateTimeOffset && src.Scale == 7:
		n = cutTicks(dst, frame.Values[frame.Zoned](src)[from:], func(v frame.Zoned) int64 { return v.Ticks }, mode)
	case src.Kind == frame.DateTime && src.Scale == 7:
		n = cutTicks(dst, frame.Values[int64](src)[from:], func(v int64) int64 { return v }, mode)
	default:
		return from
	}
	dst.Truncate(first + n)
	return from + n
}

// scaleFloats stops at a float that has more places than the scale, or over 15 digits.
// Within those, a decimal that rounds to the float is its shortest digits.
func scaleFloats(dst *frame.Column, floats []float64) int {
	const keptDigits = 15
	if dst.Scale > keptDigits {
		return 0
	}
	unit, limit := float64(text.Pow10[dst.Scale]), float64(text.Pow10[min(dst.Precision, keptDigits)])
	values := frame.Extend[int64](dst, len(floats))
	for i, f := range floats {
		scaled := math.RoundToEven(f * unit)
		if scaled/unit != f || math.Abs(scaled) >= limit {
			return i
		}
		values[i] = int64(scaled)
	}
	return len(floats)
}

// cutTicks takes the 100 ns of a Go time to days or microseconds. It stops where it would have to round or refuse.
func cutTicks[T any](dst *frame.Column, times []T, ticksOf func(T) int64, mode Mode) int {
	const perMicro, perDay = 10, 10 * calendar.MicrosPerDay
	const first, span = calendar.MinDays * perDay, (calendar.MaxDays - calendar.MinDays + 1) * perDay
	if dst.Kind == frame.Date {
		dates := frame.Extend[int32](dst, len(times))
		for i, t := range times {
			since := uint64(ticksOf(t) - first)
			if since >= span || mode == Exact && since%perDay != 0 {
				return i
			}
			dates[i] = int32(since/perDay) + calendar.MinDays
		}
		return len(times)
	}
	if dst.Scale > 6 {
		return 0
	}
	unit, micros := text.Pow10[7-dst.Scale], frame.Extend[int64](dst, len(times))
	for i, t := range times {
		since := uint64(ticksOf(t) - first)
		rest := since % unit
		if since >= span || mode != CutTimes && rest != 0 {
			return i
		}
		micros[i] = int64((since-rest)/perMicro) + first/perMicro
	}
	return len(times)
}
