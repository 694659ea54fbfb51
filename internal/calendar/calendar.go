// Package calendar converts between calendar dates and the numbers that frames
// store: days or ticks since 1970-01-01 in the proleptic Gregorian calendar.
//
// MySQL also stores dates that no calendar has, such as 0000-00-00, 2024-00-00
// and 2024-02-30. These irregular dates are kept exactly, at the bottom of the
// number range, millions of days below any real date.
package calendar

import "math"

const (
	// SecondsPerDay ignores leap seconds, as SQL does.
	SecondsPerDay = 86400
	// MicrosPerDay is a day in the ticks of a column whose scale is at most 6.
	MicrosPerDay = SecondsPerDay * 1_000_000

	// MinDays and MaxDays are 0000-01-01 and 9999-12-31.
	MinDays = -719528
	MaxDays = 2932896
	// YearOneDays is 0001-01-01, the epoch of SQL Server's dates.
	YearOneDays = -719162

	// An irregular date packs 14 bits of year, 4 of month and 5 of day.
	irregularSpan = 1 << 23

	// Years are counted from March, so that a leap day comes last, and from 82
	// eras before year 0, so that the arithmetic is unsigned.
	eraShift  = 82
	yearShift = 400 * eraShift
	dayShift  = 719468 + 146097*eraShift
)

var monthLengths = [16]uint8{0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}

// Exists reports whether the calendar has the date.
func Exists(year, month, day int) bool {
	if uint(month) > 12 {
		return false
	}
	if uint(day-1) < uint(monthLengths[month]) {
		return true
	}
	return month == 2 && day == 29 && year%4 == 0 && (year%100 != 0 || year%400 == 0)
}

// Days returns the days from 1970-01-01 to a date that exists.
func Days(year, month, day int) int32 {
	early := uint32(month-3) >> 31 // January and February belong to the year before
	y := uint32(year+yearShift) - early
	m := uint32(month) + 12*early
	century := y / 100
	return int32(1461*y/4 - century + century/4 + (979*m-2919)/32 + uint32(day) - 1 - dayShift)
}

// Civil is the inverse of Days.
func Civil(days int32) (year, month, day int) {
	n := 4*(int64(days)+dayShift+146097*15000) + 3 // the extra eras keep every int32 positive
	century, rest := uint64(n)/146097, uint32(uint64(n)%146097)|3
	dayOfYear := rest % 1461 / 4
	md := 2141*dayOfYear + 197913
	year = int(century*100) + int(rest/1461) - yearShift - 400*15000
	month, day = int(md>>16), int(md&0xffff)/2141+1
	if month > 12 {
		year, month = year+1, month-12
	}
	return year, month, day
}

const firstTabledYear = 1900

// months holds each month's first day, shifted left by five bits, and its length.
var months = func() (table [256 * 16]int32) {
	for i := range table {
		if year, month := firstTabledYear+i/16, i%16; month >= 1 && month <= 12 {
			first := Days(year, month, 1)
			table[i] = first<<5 | (Days(year+month/12, month%12+1, 1) - first)
		}
	}
	return table
}()

// LookUp is Days for any date that exists from 1900 to 2155, at a fraction of the cost.
func LookUp(year, month, day int) (days int32, found bool) {
	i := uint(year-firstTabledYear)*16 + uint(month)
	if uint(month) > 12 || i >= uint(len(months)) {
		return 0, false
	}
	return months[i]>>5 + int32(day-1), uint(day-1) < uint(months[i]&31)
}

// Storable reports whether Date can encode the parts, regular or not.
func Storable(year, month, day int) bool {
	return uint(year) <= 9999 && uint(month) <= 12 && uint(day) <= 31
}

// Date encodes Storable parts as the value of a date column.
func Date(year, month, day int) int32 {
	if days, found := LookUp(year, month, day); found {
		return days
	}
	if Exists(year, month, day) {
		return Days(year, month, day)
	}
	return math.MinInt32 + int32(year<<9|month<<5|day)
}

// Irregular reports whether a date column's value is a date that no calendar has.
func Irregular(date int32) bool { return date < math.MinInt32+irregularSpan }

// Parts is the inverse of Date.
func Parts(date int32) (year, month, day int) {
	if Irregular(date) {
		packed := int(date - math.MinInt32)
		return packed >> 9, packed >> 5 & 15, packed & 31
	}
	return Civil(date)
}

// Micros encodes a value of Date and a time of day as microsecond ticks, the
// only unit that can hold an irregular date.
func Micros(date int32, microsOfDay int64) int64 {
	if Irregular(date) {
		return math.MinInt64 + int64(date-math.MinInt32)*MicrosPerDay + microsOfDay
	}
	return int64(date)*MicrosPerDay + microsOfDay
}

// IrregularMicros reports whether microsecond ticks hold an irregular date.
func IrregularMicros(ticks int64) bool {
	return ticks < math.MinInt64+irregularSpan*MicrosPerDay
}

// Split cuts ticks of 1/perSecond s (1e6, 1e7 or 1e9) into a value of Date and
// the nanoseconds since that day's midnight.
func Split(ticks, perSecond int64) (date int32, nanosOfDay int64) {
	switch perSecond {
	case 1e6:
		if !PlainMicros(ticks) {
			return splitRare(ticks)
		}
		days, rest := floorDiv(ticks, MicrosPerDay)
		return int32(days), rest * 1000
	case 1e7:
		days, rest := floorDiv(ticks, SecondsPerDay*1e7)
		return int32(days), rest * 100
	}
	days, rest := floorDiv(ticks, SecondsPerDay*1e9)
	return int32(days), rest
}

// Join is the inverse of Split. It drops nanoseconds that are finer than a tick,
// and reports false if the unit cannot hold the date.
func Join(date int32, nanosOfDay, perSecond int64) (ticks int64, ok bool) {
	if date <= MinusInfinity || date >= firstLateDay {
		ticks, ok = joinRare(date, nanosOfDay/1000)
		return ticks, ok && perSecond == 1e6
	}
	perDay := SecondsPerDay * perSecond
	rest := nanosOfDay / (1e9 / perSecond)
	ticks = int64(date)*perDay + rest
	// A product that wrapped cannot split back into the same day.
	days, _ := floorDiv(ticks, perDay)
	return ticks, days == int64(date) && (perSecond != 1e6 || PlainMicros(ticks))
}

// FromUnix cuts a Unix time into days and the nanoseconds since midnight. It
// reports false outside the years 0 to 9999.
func FromUnix(seconds int64, nanos int) (date int32, nanosOfDay int64, ok bool) {
	days, rest := floorDiv(seconds, SecondsPerDay)
	return int32(days), rest*1e9 + int64(nanos), days >= MinDays && days <= MaxDays
}

func floorDiv(n, d int64) (quotient, rest int64) {
	quotient, rest = n/d, n%d
	if rest < 0 {
		return quotient - 1, rest + d
	}
	return quotient, rest
}
