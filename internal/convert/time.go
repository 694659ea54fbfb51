package convert

import (
	"bytes"
	"cmp"
	"time"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/calendar"
	"github.com/millrace/millrace/internal/slots"
	"github.com/millrace/millrace/internal/text"
)

// NotADay is why a date such as 0000-00-00 cannot go elsewhere.
const NotADay = "is not a day of the calendar"

const notInCalendar = NotADay + "; read it as a string, or select NULL in its place"

// Times converts dates and times, and text that spells one. It refuses a date
// that no calendar has, and a wall clock that the column's location skips.
func Times(c *frame.Column, dst slots.Of[time.Time]) (int, error) {
	dst.Limit(c.Len())
	switch c.Kind {
	case frame.Date, frame.Time, frame.DateTime, frame.Timestamp, frame.DateTimeOffset:
	case frame.String, frame.Bytes:
		return eachText(c, dst, func(s []byte) (time.Time, string) { return parseTime(s, c.Location) })
	default:
		return otherKinds(c, dst, Times)
	}
	first := quickTimes(c, dst)
	for i := first; i < c.Len(); i++ {
		t, ok := c.Time(i)
		if !ok && !c.IsNull(i) {
			return i, notATime(c, i)
		}
		dst.Set(i, t)
	}
	return c.Len(), nil
}

// quickTimes converts the kinds that need no search of a zone, up to the first irregular date.
func quickTimes(c *frame.Column, dst slots.Of[time.Time]) (n int) {
	location := cmp.Or(c.Location, time.UTC)
	switch {
	case c.Kind == frame.DateTimeOffset && c.Scale <= 7:
		n = zonedTimes(frame.Values[frame.Zoned](c), dst, c.TicksPerSecond())
	case location != time.UTC && c.Kind != frame.Timestamp:
	case c.Kind == frame.Date:
		n = dateTimes(frame.Values[int32](c), dst)
	case c.Kind != frame.DateTime && c.Kind != frame.Timestamp:
	case c.Scale <= 6:
		n = microTimes(frame.Values[int64](c), dst, location)
	case c.Scale == 7:
		for _, ticks := range frame.Values[int64](c) {
			slots.SetTime(dst, n, time.Unix(ticks/1e7, ticks%1e7*100).In(location))
			n++
		}
	}
	clearNulls(c, dst, n)
	return n
}

// dateTimes is apart so that its loop has the registers to itself.
//
//go:noinline
func dateTimes(dates []int32, dst slots.Of[time.Time]) int {
	for i, date := range dates {
		if !calendar.Plain(date) {
			return i
		}
		slots.SetTime(dst, i, time.Unix(int64(date)*calendar.SecondsPerDay, 0).UTC())
	}
	return len(dates)
}

func microTimes(micros []int64, dst slots.Of[time.Time], location *time.Location) int {
	for i, ticks := range micros {
		if !calendar.PlainMicros(ticks) {
			return i
		}
		slots.SetTime(dst, i, time.UnixMicro(ticks).In(location))
	}
	return len(micros)
}

func zonedTimes(values []frame.Zoned, dst slots.Of[time.Time], perSecond int64) int {
	minutes, zone := int16(0), calendar.Zone(0)
	for i, v := range values {
		t := time.UnixMicro(v.Ticks)
		if perSecond == 1e7 {
			t = time.Unix(v.Ticks/1e7, v.Ticks%1e7*100)
		} else if !calendar.PlainMicros(v.Ticks) {
			return i
		}
		if v.Minutes != minutes {
			minutes, zone = v.Minutes, calendar.Zone(int(v.Minutes))
		}
		slots.SetTime(dst, i, t.In(zone))
	}
	return len(values)
}

// notATime is the error for a row, not NULL, that [frame.Column.Time] refuses.
func notATime(c *frame.Column, i int) error {
	if m := momentAt(c, i); !calendar.Plain(m.date) || !m.dated && m.nanos == nanosPerDay {
		return misfit(c, i, notInCalendar)
	}
	if t, _ := c.Time(i); c.Instant && calendar.Repeats(t) {
		if _, occurs := momentAt(c, i).placedIn(c.Location); occurs {
			return misfit(c, i, repeatedIn(c.Location))
		}
	}
	return misfit(c, i, skippedIn(c.Location))
}

func repeatedIn(location *time.Location) string {
	return "occurs twice in " + location.String() + "; read it as a string, or in a session whose time_zone is '+00:00'"
}

func skippedIn(location *time.Location) string {
	return "never occurs in " + location.String() + "; read it as a string, or in UTC"
}

// wallClock returns what a clock in t's location shows.
func wallClock(t time.Time) (date int32, nanosOfDay int64, ok bool) {
	_, offset := t.Zone()
	return calendar.FromUnix(t.Unix()+int64(offset), t.Nanosecond())
}

func parseTime(s []byte, location *time.Location) (time.Time, string) {
	whole := s
	s, minutes, zoned := text.CutOffset(s)
	date, nanos, ok := text.ParseDateTime(s)
	switch {
	case !ok:
		if t, ok := text.ParseEraTime(whole); ok && calendar.Plain(t.Date) {
			return time.Unix(int64(t.Date)*calendar.SecondsPerDay-int64(t.Offset), t.Nanos).UTC(), ""
		}
		return time.Time{}, "is not a date and time such as 2006-01-02 15:04:05"
	case calendar.Irregular(date):
		return time.Time{}, notInCalendar
	case zoned && minutes != 0:
		location = calendar.Zone(minutes)
	case zoned || location == nil:
		location = time.UTC
	}
	t, ok := calendar.At(date, nanos, location)
	if !ok && len(s) == len(time.DateOnly) {
		t, ok = calendar.StartOfDay(date, location)
	}
	if !ok {
		return time.Time{}, skippedIn(location)
	}
	return t, ""
}

// Durations converts times of day, durations and their text. As in
// database/sql, a whole number is a count of nanoseconds.
func Durations(c *frame.Column, dst slots.Of[int64]) (int, error) {
	dst.Limit(c.Len())
	switch c.Kind {
	case frame.Time, frame.Duration:
		dst.Copy(frame.Values[int64](c))
		return c.Len(), nil
	case frame.String, frame.Bytes:
		return eachText(c, dst, parseDuration)
	case frame.Variant:
		return otherKinds(c, dst, Durations)
	}
	return Integers(c, dst)
}

func parseDuration(s []byte) (int64, string) {
	if nanos, ok := text.ParseClock(s); ok {
		return nanos, ""
	}
	if nanos, ok := text.ParseInt(s); ok {
		return nanos, ""
	}
	if nanos, ok := text.ParseDays(s); ok {
		return nanos, ""
	}
	if bytes.Contains(s, []byte(" mon")) || bytes.Contains(s, []byte(" year")) {
		return 0, "has months, which have no fixed length; read it as a string"
	}
	return 0, "is not a time such as 15:04:05"
}
