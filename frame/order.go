package frame

import (
	"bytes"
	"cmp"
	"math"

	"github.com/millrace/millrace/internal/calendar"
)

// The order of the values that Go's operators cannot compare.

func oneIf(b bool) int {
	if b {
		return 1
	}
	return 0
}

func compareBools(a, b bool) int     { return oneIf(a) - oneIf(b) }
func compareUUIDs(a, b [16]byte) int { return bytes.Compare(a[:], b[:]) }
func compareZoned(a, b Zoned) int    { return cmp.Compare(a.Ticks, b.Ticks) }
func compareInt128(a, b Int128) int  { return compareWords(a[:], b[:]) }
func compareInt256(a, b Int256) int  { return compareWords(a[:], b[:]) }

func compareWords(a, b []uint64) int {
	top := len(a) - 1
	order := cmp.Compare(int64(a[top]), int64(b[top]))
	for i := top - 1; i >= 0 && order == 0; i-- {
		order = cmp.Compare(a[i], b[i])
	}
	return order
}

// compareDates puts a date that no calendar has where MySQL does: 2024-02-30
// comes between 2024-02-29 and 2024-03-01, though it is stored below both.
func compareDates(a, b int32) int {
	if calendar.Irregular(a) == calendar.Irregular(b) {
		return cmp.Compare(a, b)
	}
	yearA, monthA, dayA := calendar.Parts(a)
	yearB, monthB, dayB := calendar.Parts(b)
	return cmp.Or(cmp.Compare(yearA, yearB), cmp.Compare(monthA, monthB), cmp.Compare(dayA, dayB))
}

// compareMicros is compareDates for a DateTime in microseconds.
func compareMicros(a, b int64) int {
	if calendar.PlainMicros(a) && calendar.PlainMicros(b) {
		return cmp.Compare(a, b)
	}
	var x, y moment
	x.date, x.nanos = calendar.Split(a, 1e6)
	y.date, y.nanos = calendar.Split(b, 1e6)
	return compareMoments(x, y)
}

// A moment is a value of a Date column and a time of that day.
type moment struct {
	date  int32
	nanos int64
}

func compareMoments(a, b moment) int {
	return cmp.Or(compareDates(a.date, b.date), cmp.Compare(a.nanos, b.nanos))
}

func momentAt(c *Column, row int) (m moment) {
	if c.Kind == Date {
		return moment{date: Values[int32](c)[row]}
	}
	m.date, m.nanos = calendar.Split(Values[int64](c)[row], c.TicksPerSecond())
	return m
}

// hasIrregularDates reports whether a column may have dates that are stored out of order.
func hasIrregularDates(c *Column) bool {
	switch {
	case c.Kind == Date:
		return calendar.Irregular(lowest(Values[int32](c), math.MaxInt32))
	case (c.Kind == DateTime || c.Kind == Timestamp) && c.TicksPerSecond() == 1e6:
		return !calendar.PlainMicros(lowest(Values[int64](c), 0))
	}
	return false
}

func lowest[T int32 | int64](values []T, low T) T {
	for ; len(values) >= 4; values = values[4:] {
		low = min(low, min(min(values[0], values[1]), min(values[2], values[3])))
	}
	for _, v := range values {
		low = min(low, v)
	}
	return low
}
