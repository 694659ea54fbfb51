package pgrow

import (
	"math"

	"github.com/millrace/millrace/internal/calendar"
)

// The server counts from 2000, and has its infinities at the ends of each integer.
const (
	epochDays   = 10957
	epochMicros = epochDays * calendar.MicrosPerDay

	firstDay, lastDay       = -2451545, 2145031948 // 4714-11-24 BC, 5874897-12-31
	firstMicros, lastMicros = firstDay * calendar.MicrosPerDay, 106751983*calendar.MicrosPerDay - 1
	// lastPlainMicros is the last time whose ticks since 1970 are a plain sum.
	lastPlainMicros = math.MaxInt64/calendar.MicrosPerDay*calendar.MicrosPerDay - epochMicros - 1
)

// dateOf returns a frame's value for the server's, and false for one that it cannot have sent.
func dateOf(days int32) (int32, bool) {
	switch days {
	case math.MaxInt32:
		return calendar.Infinity, true
	case math.MinInt32:
		return calendar.MinusInfinity, true
	}
	return days + epochDays, days >= firstDay && days <= lastDay
}

// ticksOf is dateOf for a timestamp.
func ticksOf(micros int64) (int64, bool) {
	switch {
	case micros >= firstMicros && micros <= lastPlainMicros:
		return micros + epochMicros, true
	case micros == math.MaxInt64:
		return calendar.InfinityMicros, true
	case micros == math.MinInt64:
		return calendar.MinusInfinityMicros, true
	case micros < firstMicros || micros > lastMicros:
		return 0, false
	}
	return calendar.Join(int32(micros/calendar.MicrosPerDay)+epochDays, micros%calendar.MicrosPerDay*1000, 1e6)
}

func nanosOf(micros int64) (int64, bool) {
	return micros * 1000, uint64(micros) <= calendar.MicrosPerDay
}

// serverDays is the inverse of dateOf.
func serverDays(date int32) int32 {
	switch date {
	case calendar.Infinity:
		return math.MaxInt32
	case calendar.MinusInfinity:
		return math.MinInt32
	}
	return date - epochDays
}

// serverMicros is the inverse of ticksOf.
func serverMicros(ticks int64) int64 {
	switch {
	case calendar.PlainMicros(ticks):
		return ticks - epochMicros
	case ticks == calendar.InfinityMicros:
		return math.MaxInt64
	case ticks == calendar.MinusInfinityMicros:
		return math.MinInt64
	}
	date, nanos := calendar.Split(ticks, 1e6)
	return int64(date-epochDays)*calendar.MicrosPerDay + nanos/1000
}
