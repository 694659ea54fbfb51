package text

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/millrace/millrace/internal/calendar"
)

// AppendDate appends a date column's value as 2006-01-02.
func AppendDate(dst []byte, date int32) []byte {
	year, month, day := calendar.Parts(date)
	if year < 0 {
		dst, year = append(dst, '-'), -year
	}
	if year > 9999 {
		dst, year = AppendUint(dst, uint64(year/10000)), year%10000
	}
	d := EightDigits(uint32(year*10000 + month*100 + day))
	dst = binary.LittleEndian.AppendUint64(dst, d&0xffffffff|'-'<<32|d>>32&0xffff<<40|'-'<<56)
	return binary.LittleEndian.AppendUint16(dst, uint16(d>>48))
}

// AppendClock appends nanoseconds as 15:04:05 and scale decimal places, from 0
// to 9. The value may be negative, and may have more than 23 hours.
func AppendClock(dst []byte, nanos int64, scale int) []byte {
	size := uint64(nanos)
	if nanos < 0 {
		dst, size = append(dst, '-'), -size
	}
	seconds := size / 1e9
	hours := seconds / 3600
	if hours > 99 {
		dst = AppendUint(dst, hours/100)
	}
	dst = binary.LittleEndian.AppendUint64(dst, Clock(uint32(seconds%(100*3600))))
	if scale > 0 {
		dst = appendPadded(append(dst, '.'), size%1e9, 9)
		dst = dst[:len(dst)-9+scale]
	}
	return dst
}

// AppendDateTime appends a date and a time of day, with a space between.
func AppendDateTime(dst []byte, date int32, nanosOfDay int64, scale int) []byte {
	return AppendClock(append(AppendDate(dst, date), ' '), nanosOfDay, scale)
}

// AppendOffset appends minutes east of UTC as +07:00.
func AppendOffset(dst []byte, minutes int) []byte {
	sign := byte('+')
	if minutes < 0 {
		sign, minutes = '-', -minutes
	}
	dst = appendPadded(append(dst, sign), uint64(minutes/60%100), 2)
	return appendPadded(append(dst, ':'), uint64(minutes%60), 2)
}

// twoDigits returns the number in s[0] and s[1], or a negative one.
func twoDigits(s []byte) int {
	tens, ones := s[0]-'0', s[1]-'0'
	if tens > 9 || ones > 9 {
		return -10000
	}
	return int(tens)*10 + int(ones)
}

// ParseDate reads 2006-01-02 as a date column's value, which may be irregular.
func ParseDate(s []byte) (date int32, ok bool) {
	if len(s) != 10 || s[4] != '-' || s[7] != '-' {
		return 0, false
	}
	year, month, day := twoDigits(s)*100+twoDigits(s[2:]), twoDigits(s[5:]), twoDigits(s[8:])
	if !calendar.Storable(year, month, day) {
		return 0, false
	}
	return calendar.Date(year, month, day), true
}

// ParseClock reads what AppendClock writes, with any number of decimal places up to nine.
func ParseClock(s []byte) (nanos int64, ok bool) {
	s, negative := cutSign(s)
	colon := bytes.IndexByte(s, ':')
	if colon < 0 || len(s) < colon+6 || s[colon+3] != ':' {
		return 0, false
	}
	hours, ok := ParseUint(s[:colon])
	minutes, seconds := twoDigits(s[colon+1:]), twoDigits(s[colon+4:])
	if !ok || hours > math.MaxInt64/3_600_000_000_000 || uint(minutes) > 59 || uint(seconds) > 59 {
		return 0, false
	}
	size := (hours*3600 + uint64(minutes*60+seconds)) * 1e9
	if fraction := s[colon+6:]; len(fraction) > 0 {
		digits, ok := ParseUint(fraction[1:])
		if !ok || fraction[0] != '.' || len(fraction) > 10 {
			return 0, false
		}
		size += digits * Pow10[10-len(fraction)]
	}
	if negative {
		return int64(-size), size <= 1<<63
	}
	return int64(size), size < 1<<63
}

// ParseTimeOfDay is ParseClock for a time from midnight up to the next.
func ParseTimeOfDay(s []byte) (nanos int64, ok bool) {
	nanos, ok = ParseClock(s)
	return nanos, ok && s[0] != '-' && s[0] != '+' && nanos < calendar.SecondsPerDay*1e9
}

// ParseDateTime reads a date alone, or with a space or T and a time of day.
func ParseDateTime(s []byte) (date int32, nanosOfDay int64, ok bool) {
	date, ok = ParseDate(s[:min(len(s), 10)])
	if !ok || len(s) == 10 {
		return date, 0, ok
	}
	nanosOfDay, ok = ParseTimeOfDay(s[11:])
	return date, nanosOfDay, ok && (s[10] == ' ' || s[10] == 'T')
}

// CutOffset removes a zone from the end of a date and time: Z, +07, +0700 or
// +07:00, with or without a space before it.
func CutOffset(s []byte) (rest []byte, minutes int, found bool) {
	const dateLength = 10
	at := bytes.LastIndexAny(s, "+-Z")
	if at <= dateLength {
		return s, 0, false
	}
	hours, zone := 0, s[at+1:]
	switch {
	case s[at] == 'Z':
		if len(zone) > 0 {
			return s, 0, false
		}
	case len(zone) == 2:
		hours = twoDigits(zone)
	case len(zone) == 4, len(zone) == 5 && zone[2] == ':':
		hours, minutes = twoDigits(zone), twoDigits(zone[len(zone)-2:])
	default:
		return s, 0, false
	}
	if uint(hours) > 23 || uint(minutes) > 59 {
		return s, 0, false
	}
	minutes += hours * 60
	if s[at] == '-' {
		minutes = -minutes
	}
	return bytes.TrimSuffix(s[:at], []byte{' '}), minutes, true
}
