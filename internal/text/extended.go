package text

import (
	"bytes"
	"time"

	"github.com/millrace/millrace/internal/calendar"
)

// AppendEraDate appends a finite date as PostgreSQL does, where 1 BC comes before the
// year 1. The caller adds " BC" at the very end if it is told to.
func AppendEraDate(dst []byte, date int32) (_ []byte, isBC bool) {
	year, month, day := calendar.Civil(date)
	if year > 0 {
		return AppendDate(dst, date), false
	}
	if year = 1 - year; year > 9999 {
		dst = AppendUint(dst, uint64(year/10000))
	}
	dst = appendPadded(dst, uint64(year%10000), 4)
	dst = appendPadded(append(dst, '-'), uint64(month), 2)
	return appendPadded(append(dst, '-'), uint64(day), 2), true
}

// An EraTime is a date, and perhaps a time of day and a zone.
type EraTime struct {
	Date   int32
	Nanos  int64
	Offset int // in seconds east of UTC
	Zoned  bool
}

// ParseEraTime reads what PostgreSQL writes for a date or a timestamp in its ISO style: an
// infinity, or a year of four to seven digits, an offset that may have seconds, and BC.
func ParseEraTime(s []byte) (t EraTime, ok bool) {
	if word, negative := cutSign(s); bytes.EqualFold(word, []byte("infinity")) {
		if t.Date = calendar.Infinity; negative {
			t.Date = calendar.MinusInfinity
		}
		return t, true
	}
	s, isBC := bytes.CutSuffix(s, []byte(" BC"))
	dash := bytes.IndexByte(s, '-')
	if dash < 4 || dash > 7 || len(s) < dash+6 || s[dash+3] != '-' {
		return t, false
	}
	digits, ok := ParseUint(s[:dash])
	year, month, day, clock := int(digits), twoDigits(s[dash+1:]), twoDigits(s[dash+4:]), s[dash+6:]
	if ok = ok && year > 0; isBC {
		year = 1 - year
	}
	days := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC).Unix() / calendar.SecondsPerDay
	if t.Date = int32(days); !ok || !calendar.Exists(year, month, day) || int64(t.Date) != days || !calendar.Plain(t.Date) {
		return t, false
	}
	if len(clock) == 0 {
		return t, true
	}
	if at := bytes.IndexAny(clock, "+-"); at > 0 {
		if t.Offset, t.Zoned = parseOffset(clock[at:]); !t.Zoned {
			return t, false
		}
		clock = clock[:at]
	}
	t.Nanos, ok = ParseTimeOfDay(clock[1:])
	return t, ok && (clock[0] == ' ' || clock[0] == 'T')
}

// parseOffset reads +07, +07:30 or +07:30:15.
func parseOffset(s []byte) (seconds int, ok bool) {
	parts, negative := cutSign(s)
	for unit := 3600; unit > 0 && len(parts) >= 2; unit /= 60 {
		part := twoDigits(parts)
		if seconds, parts = seconds+part*unit, parts[2:]; uint(part) > 59 {
			return 0, false
		}
		if len(parts) == 0 {
			if negative {
				seconds = -seconds
			}
			return seconds, true
		}
		if parts, ok = bytes.CutPrefix(parts, []byte{':'}); !ok {
			break
		}
	}
	return 0, false
}

// TrimFraction drops the zeros that end a time's decimal places, and the point if nothing follows it.
func TrimFraction(clock []byte) []byte {
	return bytes.TrimSuffix(bytes.TrimRight(clock, "0"), []byte{'.'})
}
