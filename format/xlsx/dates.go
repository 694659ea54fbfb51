package xlsx

import (
	"math"
	"strings"
	"time"

	"github.com/xuri/nfp"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/calendar"
	"github.com/millrace/millrace/internal/text"
)

// A date is stored as a serial: the days since an epoch, with the time as their fraction.
const (
	millisPerDay = calendar.SecondsPerDay * 1000
	// The epochs, in days since 1970.
	epoch1900, epoch1904 = -25569, -24107
	// leapDay is the serial of 1900-02-29, which Excel counts and no calendar has.
	leapDay = 60
	// lastDay is 9999-12-31, in days since 1970.
	lastDay = 2932896
	// maxDays is about the longest Duration.
	maxDays = 100_000
)

// serialOf returns the serial of a value that Excel and its readers hold exactly:
// whole milliseconds, without a zone or a sign, from March 1900 on.
func serialOf(c *frame.Column, i int) (serial float64, ok bool) {
	var date int32
	var nanos int64
	switch c.Kind {
	case frame.Date:
		date = frame.Values[int32](c)[i]
	case frame.DateTime:
		date, nanos = calendar.Split(frame.Values[int64](c)[i], c.TicksPerSecond())
	case frame.Time, frame.Duration:
		nanos = frame.Values[int64](c)[i]
		return float64(nanos/1e6) / millisPerDay, nanos >= 0 && nanos%1e6 == 0 && nanos/1e6 < maxDays*millisPerDay
	default:
		return 0, false
	}
	days := int64(date) - epoch1900
	return float64(days*millisPerDay+nanos/1e6) / millisPerDay, days > leapDay && date <= lastDay && nanos%1e6 == 0
}

// A meaning is what a cell's format makes of its number.
type meaning uint8

const (
	plainNumber meaning = iota
	day
	dayAndClock
	clock
	elapsed
)

// builtInMeaning knows the formats that a workbook names by number alone (ECMA-376, 18.8.30).
func builtInMeaning(id int) meaning {
	switch {
	case id == 46, id == 79:
		return elapsed
	case id == 22, id == 77:
		return dayAndClock
	case id >= 18 && id <= 21, id == 45, id == 47, id == 32, id == 33, id == 75, id == 76, id == 78, id == 80:
		return clock
	case id >= 14 && id <= 17, id >= 27 && id <= 36, id >= 50 && id <= 58, id >= 71 && id <= 74, id == 81:
		return day
	}
	return plainNumber
}

// meaningOf reads a format's code, such as d/m/yy h:mm.
func meaningOf(code string) meaning {
	const longest = 1024 // Excel allows 255 characters
	parser := nfp.NumberFormatParser()
	sections := parser.Parse(code[:min(len(code), longest)])
	if len(sections) == 0 {
		return plainNumber
	}
	var hasDay, hasClock, hasM bool
	for _, token := range sections[0].Items {
		switch part := strings.ToLower(token.TValue); {
		case token.TType == nfp.TokenTypeElapsedDateTimes:
			return elapsed
		case token.TType == nfp.TokenTypeHashPlaceHolder, token.TType == nfp.TokenTypeGeneral,
			token.TType == nfp.TokenTypeZeroPlaceHolder && !hasClock: // other letters are then a unit
			return plainNumber
		case token.TType != nfp.TokenTypeDateTimes:
		case part == "m", part == "mm": // months, or beside a clock minutes
			hasM = true
		case strings.ContainsAny(part, "hs/"):
			hasClock = true
		default:
			hasDay = true
		}
	}
	switch {
	case hasDay && hasClock:
		return dayAndClock
	case hasClock:
		return clock
	case hasDay, hasM:
		return day
	}
	return plainNumber
}

// millisOf rounds a serial to Excel's unit of time. It reports whether more was
// lost than the error of a serial that is written with 15 digits.
func millisOf(serial float64) (millis int64, rounded bool) {
	whole := math.Round(serial * millisPerDay)
	return int64(whole), math.Abs(serial*millisPerDay-whole) > max(0.001, math.Abs(whole)*1e-14)
}

// appendMoment spells a serial's milliseconds. The kind is 0 if they are no date.
func appendMoment(dst []byte, millis int64, m meaning, from1904 bool) ([]byte, frame.Kind) {
	days, ofDay := millis/millisPerDay, millis%millisPerDay
	date := days + epoch1900
	if from1904 {
		date = days + epoch1904
	}
	switch {
	case m == clock && days == 0 && millis >= 0:
		return appendClock(dst, millis), frame.Time
	case m == clock && days <= 366, m == elapsed: // a sum of times, and no date of the first year
		if days <= -maxDays || days >= maxDays {
			return dst, 0
		}
		return appendClock(dst, millis), frame.Duration
	case millis < 0 || date > lastDay:
		return dst, 0
	case from1904 || days > leapDay:
		dst = text.AppendDate(dst, int32(date))
	case days == 0 && (ofDay > 0 || m == dayAndClock):
		return appendClock(dst, millis), frame.Time
	case days == 0:
		dst = append(dst, "1900-01-00"...)
	case days == leapDay:
		dst = append(dst, "1900-02-29"...)
	default:
		dst = text.AppendDate(dst, int32(date+1))
	}
	if m == day && ofDay == 0 {
		return dst, frame.Date
	}
	return appendClock(append(dst, ' '), ofDay), frame.DateTime
}

func appendClock(dst []byte, millis int64) []byte {
	if millis%1000 == 0 {
		return text.AppendClock(dst, millis*1e6, 0)
	}
	return text.AppendClock(dst, millis*1e6, 3)
}

// appendISO spells a date that is stored as ISO 8601 text, as in strict workbooks.
// The kind is 0 for any other text.
func appendISO(dst []byte, stored string, m meaning) ([]byte, frame.Kind) {
	if span, ok := strings.CutPrefix(stored, "PT"); ok {
		if d, err := time.ParseDuration(strings.ToLower(span)); err == nil {
			return appendClock(dst, d.Round(time.Millisecond).Milliseconds()), frame.Duration
		}
	}
	stored = strings.TrimSuffix(stored, "Z") // a workbook has no zones, whatever its writer added
	for _, layout := range [...]string{"2006-01-02T15:04:05", time.DateOnly, time.TimeOnly, "T15:04:05", "2006-01-02T15:04"} {
		t, err := time.Parse(layout, stored)
		if err != nil {
			continue
		}
		t = t.Round(time.Microsecond) // Excel prints its serial's error
		switch midnight := t.Equal(t.Truncate(24 * time.Hour)); {
		case t.Year() == 0:
			return t.AppendFormat(dst, "15:04:05.999999"), frame.Time
		case midnight && (m == day || layout == time.DateOnly):
			return t.AppendFormat(dst, time.DateOnly), frame.Date
		}
		return t.AppendFormat(dst, "2006-01-02 15:04:05.999999"), frame.DateTime
	}
	return dst, 0
}
