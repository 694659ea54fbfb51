package calendar

import "math"

// PostgreSQL's dates reach from 4714 BC to the year 5874897, and have an infinity at
// each end. Those are stored as the last numbers that are not irregular.
const (
	Infinity            = math.MaxInt32
	MinusInfinity       = math.MinInt32 + irregularSpan
	InfinityMicros      = math.MaxInt64
	MinusInfinityMicros = math.MinInt64 + irregularSpan*MicrosPerDay
)

// Its timestamps count from 2000, so their last 30 years, from 294247 on, overflow ticks
// since 1970. Those late days are stored just above minus infinity, where no real day is.
const (
	firstLateDay    = InfinityMicros / MicrosPerDay
	lateDays        = 10949 // up to the end of 294276
	firstLateMicros = MinusInfinityMicros + MicrosPerDay
	firstPlain      = firstLateMicros + lateDays*MicrosPerDay
)

// Infinite reports whether a date column's value is one of the infinities.
func Infinite(date int32) bool { return date == Infinity || date == MinusInfinity }

// Plain reports whether a date column's value counts days.
func Plain(date int32) bool { return date > MinusInfinity && date != Infinity }

// PlainMicros reports whether microsecond ticks count from 1970: they are not irregular, infinite or late.
func PlainMicros(ticks int64) bool { return ticks >= firstPlain && ticks != InfinityMicros }

// LateMicros reports whether ticks hold a time that comes after all plain ones, and is finite.
func LateMicros(ticks int64) bool { return ticks >= firstLateMicros && ticks < firstPlain }

// splitRare is Split for microsecond ticks that are not plain.
func splitRare(ticks int64) (date int32, nanosOfDay int64) {
	first, above := int32(math.MinInt32), ticks-math.MinInt64
	switch {
	case ticks == InfinityMicros:
		return Infinity, 0
	case LateMicros(ticks):
		first, above = firstLateDay, ticks-firstLateMicros
	}
	return first + int32(above/MicrosPerDay), above % MicrosPerDay * 1000
}

// joinRare is the inverse of splitRare.
func joinRare(date int32, microsOfDay int64) (ticks int64, ok bool) {
	switch {
	case date == Infinity:
		return InfinityMicros, true
	case date <= MinusInfinity:
		return math.MinInt64 + int64(date-math.MinInt32)*MicrosPerDay + microsOfDay, true
	}
	return firstLateMicros + int64(date-firstLateDay)*MicrosPerDay + microsOfDay, date-firstLateDay < lateDays
}
