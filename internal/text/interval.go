package text

import (
	"bytes"
	"math"
	"math/bits"
)

// An Interval is PostgreSQL's: three counts, as a month has no fixed number of days, nor a day of hours.
type Interval struct {
	Months, Days int32
	Micros       int64
}

// AppendInterval appends what the server writes in its default style: 1 year 2 mons -3 days +04:05:06.7
func AppendInterval(dst []byte, v Interval) []byte {
	switch v {
	case Interval{math.MaxInt32, math.MaxInt32, math.MaxInt64}:
		return append(dst, "infinity"...)
	case Interval{math.MinInt32, math.MinInt32, math.MinInt64}:
		return append(dst, "-infinity"...)
	}
	start, afterNegative := len(dst), false
	begin := func(negative bool) {
		if len(dst) > start {
			dst = append(dst, ' ')
		}
		if negative {
			dst = append(dst, '-')
		} else if afterNegative {
			dst = append(dst, '+')
		}
		afterNegative = negative
	}
	for i, count := range [...]int32{v.Months / 12, v.Months % 12, v.Days} {
		if count != 0 {
			begin(count < 0)
			if dst = append(AppendUint(dst, magnitude(int64(count))), [...]string{" year", " mon", " day"}[i]...); count != 1 {
				dst = append(dst, 's')
			}
		}
	}
	if v.Micros == 0 && len(dst) > start {
		return dst
	}
	begin(v.Micros < 0)
	const microsPerHundredHours = 100 * 3600e6
	size := magnitude(v.Micros)
	if size >= microsPerHundredHours {
		dst = AppendUint(dst, size/microsPerHundredHours)
	}
	return TrimFraction(AppendClock(dst, int64(size%microsPerHundredHours)*1000, 6))
}

func magnitude(v int64) uint64 {
	if v < 0 {
		return -uint64(v)
	}
	return uint64(v)
}

// ParseDays reads an interval that has days, and perhaps a time, as nanoseconds. A day has 24 hours.
func ParseDays(s []byte) (nanos int64, ok bool) {
	count, clock, found := bytes.Cut(s, []byte(" day"))
	days, ok := ParseInt(count)
	if !found || !ok {
		return 0, false
	}
	if clock = bytes.TrimPrefix(clock, []byte{'s'}); len(clock) > 0 {
		if nanos, ok = ParseClock(clock[1:]); !ok || clock[0] != ' ' {
			return 0, false
		}
	}
	high, whole := bits.Mul64(magnitude(days), 24*3600e9)
	added := int64(whole)
	if days < 0 {
		added = -added
	}
	sum := nanos + added
	return sum, high == 0 && whole <= math.MaxInt64 && (sum > nanos) == (added > 0)
}
