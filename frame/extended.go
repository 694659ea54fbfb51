package frame

import (
	"math"

	"github.com/millrace/millrace/internal/calendar"
	"github.com/millrace/millrace/internal/text"
)

// NextExtended returns the first row, from row i on, that holds one of the values which
// only an [Type.Extended] column can, or -1 if there is none.
func (c *Column) NextExtended(i int) int {
	if !c.Extended {
		return -1
	}
	return c.extendedWithin(i, c.Len())
}

func (c *Column) isExtended(i int) bool { return c.Extended && c.extendedWithin(i, i+1) >= 0 }

func (c *Column) extendedWithin(from, to int) int {
	const firstMicros, lastMicros = calendar.YearOneDays * calendar.MicrosPerDay, (calendar.MaxDays+1)*calendar.MicrosPerDay - 1
	switch c.Kind {
	case Date:
		return firstOutside(Values[int32](c)[:to], from, calendar.YearOneDays, calendar.MaxDays, calendar.MinusInfinity)
	case DateTime, Timestamp:
		if c.TicksPerSecond() == 1e6 {
			return firstOutside(Values[int64](c)[:to], from, firstMicros, lastMicros, calendar.MinusInfinityMicros)
		}
	case Time:
		return firstOutside(Values[int64](c)[:to], from, 0, calendar.SecondsPerDay*1e9-1, 0)
	case Decimal64:
		return firstOutside(Values[int64](c)[:to], from, math.MinInt64, math.MaxInt64-1, 0)
	case Decimal128:
		return firstEqual(Values[Int128](c)[:to], from, Int128{math.MaxUint64, math.MaxInt64})
	case Decimal256:
		return firstEqual(Values[Int256](c)[:to], from, Int256{math.MaxUint64, math.MaxUint64, math.MaxUint64, math.MaxInt64})
	}
	return -1
}

// firstOutside passes over the values below a floor, which are MySQL's irregular dates.
func firstOutside[T int32 | int64](values []T, from int, low, high, floor T) int {
	for i, v := range values[from:] {
		if v > high || v < low && v >= floor {
			return from + i
		}
	}
	return -1
}

func firstEqual[T Int128 | Int256](values []T, from int, wanted T) int {
	for i := from; i < len(values); i++ {
		if values[i] == wanted {
			return i
		}
	}
	return -1
}

// appendExtended spells such a value as PostgreSQL does.
func (c *Column) appendExtended(dst []byte, i int) []byte {
	switch {
	case c.Kind.IsDecimal():
		return append(dst, "NaN"...)
	case c.Kind == Time:
		return text.AppendClock(dst, Values[int64](c)[i], c.Scale)
	}
	m := momentAt(c, i)
	switch m.date {
	case calendar.Infinity:
		return append(dst, "infinity"...)
	case calendar.MinusInfinity:
		return append(dst, "-infinity"...)
	}
	dst, isBC := text.AppendEraDate(dst, m.date)
	if c.Kind != Date {
		dst = text.AppendClock(append(dst, ' '), m.nanos, c.Scale)
	}
	if c.Kind == Timestamp {
		dst = text.AppendOffset(dst, 0)
	}
	if isBC {
		dst = append(dst, " BC"...)
	}
	return dst
}

// lateInOrder has a test see the times that are stored out of order as the last finite one.
func lateInOrder(test columnTest) columnTest {
	var ordered Column
	return func(c *Column, m marks) {
		if c.NextExtended(0) < 0 {
			test(c, m)
			return
		}
		ordered.SetField(c.Field)
		for _, ticks := range Values[int64](c) {
			if calendar.LateMicros(ticks) {
				ticks = calendar.InfinityMicros - 1
			}
			Append(&ordered, ticks)
		}
		test(&ordered, m)
	}
}
