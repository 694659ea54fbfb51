package tdstype

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/calendar"
	"github.com/millrace/millrace/internal/text"
)

const nanosPerDay = calendar.SecondsPerDay * 1e9

var errIrregular = errors.New("the date does not exist in the calendar, or the time in its zone")

// A moment is a wall clock's reading, and how far that clock is ahead of UTC.
type moment struct {
	day    int32
	nanos  int64 // since midnight
	offset int   // seconds
}

// shifted returns m with its clock moved by less than a day.
func (m moment) shifted(seconds int) moment {
	switch m.nanos += int64(seconds) * 1e9; {
	case m.nanos < 0:
		m.day, m.nanos = m.day-1, m.nanos+nanosPerDay
	case m.nanos >= nanosPerDay:
		m.day, m.nanos = m.day+1, m.nanos-nanosPerDay
	}
	return m
}

func (c *Codec) isTemporal() bool {
	return c.sql.family >= familyDate && c.sql.family <= familyDateTimeOffset
}

func (c *Codec) appendTime(dst []byte, v time.Time) ([]byte, error) {
	if !c.isTemporal() {
		return c.appendConverted(v.AppendFormat(dst, "2006-01-02 15:04:05.9999999 -07:00"), len(dst))
	}
	_, offset := v.Zone()
	day, nanos, ok := calendar.FromUnix(v.Unix()+int64(offset), v.Nanosecond())
	if !ok {
		return dst, errRange
	}
	return c.appendMoment(dst, moment{day, nanos, offset})
}

// appendColumnTime appends a row of a column of dates or times.
func (c *Codec) appendColumnTime(dst []byte, src *frame.Column, row int) ([]byte, error) {
	switch {
	case src.Kind == frame.Time || src.Kind == frame.Duration:
		return c.appendClock(dst, frame.Values[int64](src)[row])
	case src.Kind == frame.DateTimeOffset:
		return c.appendZoned(dst, frame.Values[frame.Zoned](src)[row], src.TicksPerSecond())
	case src.Location != nil && src.Kind != frame.Timestamp && c.sql.family == familyDateTimeOffset:
		if t, ok := src.Time(row); ok {
			return c.appendTime(dst, t)
		}
		return dst, errIrregular
	case src.Kind == frame.Date:
		return c.appendMoment(dst, moment{day: frame.Values[int32](src)[row]})
	}
	return c.appendTicks(dst, frame.Values[int64](src)[row], src.TicksPerSecond())
}

func (c *Codec) appendClock(dst []byte, nanos int64) ([]byte, error) {
	if nanos < 0 || nanos >= nanosPerDay {
		return dst, errRange
	}
	if c.sql.family == familyDate {
		return dst, errors.New("a time of day is not a date")
	}
	return c.appendMoment(dst, moment{day: day1900, nanos: nanos})
}

func (c *Codec) appendTicks(dst []byte, ticks, perSecond int64) ([]byte, error) {
	day, nanos := calendar.Split(ticks, perSecond)
	return c.appendMoment(dst, moment{day: day, nanos: nanos})
}

func (c *Codec) appendZoned(dst []byte, v frame.Zoned, perSecond int64) ([]byte, error) {
	if v.Minutes <= -minutesPerDay || v.Minutes >= minutesPerDay {
		return dst, errRange
	}
	day, nanos := calendar.Split(v.Ticks, perSecond)
	offset := 60 * int(v.Minutes)
	return c.appendMoment(dst, moment{day, nanos, offset}.shifted(offset))
}

func (c *Codec) appendTimeText(dst, s []byte) ([]byte, error) {
	if nanos, ok := text.ParseTimeOfDay(s); ok {
		return c.appendClock(dst, nanos)
	}
	day, nanos, ok := text.ParseDateTime(s)
	minutes := 0
	if !ok {
		var clock []byte
		clock, minutes, _ = text.CutOffset(s)
		if day, nanos, ok = text.ParseDateTime(clock); !ok {
			return dst, notA("date or time in the form 2006-01-02 15:04:05", s)
		}
	}
	return c.appendMoment(dst, moment{day, nanos, 60 * minutes})
}

// appendMoment appends m to a type of date or time. Nanoseconds are first cut to
// the hundreds that SQL Server knows, and then rounded to the type's unit.
func (c *Codec) appendMoment(dst []byte, m moment) ([]byte, error) {
	switch f := c.sql.family; {
	case f == familyTime:
		m.day = calendar.MaxDays // so that it is never rounded up to midnight
	case calendar.Irregular(m.day):
		return dst, errIrregular
	case m.day < calendar.YearOneDays || m.day > calendar.MaxDays:
		return dst, errRange
	case f == familyDateTime || f == familySmallDateTime:
		return c.appendOldDateTime(dst, m)
	case f == familyDate && c.exact && m.nanos != 0:
		return dst, errRound
	case f == familyDate:
		return c.appendWord(dst, uint64(m.day-calendar.YearOneDays)), nil
	case f == familyDateTimeOffset:
		if m.offset/60 < -maxOffset || m.offset/60 > maxOffset {
			return dst, fmt.Errorf("%w: its offset is more than 14 hours", errRange)
		}
		if m = m.shifted(-m.offset); m.day < calendar.YearOneDays || m.day > calendar.MaxDays {
			return dst, errRange
		}
	}
	unit := text.Pow10[9-c.scale]
	units := (uint64(m.nanos-m.nanos%100) + unit/2) / unit
	if c.exact && units*unit != uint64(m.nanos) {
		return dst, errRound
	}
	if units*unit == nanosPerDay && m.day == calendar.MaxDays {
		units-- // the last moment there is
	} else if units*unit == nanosPerDay {
		m.day, units = m.day+1, 0
	}
	dst = appendLow(c.appendSize(dst), units, clockSize(c.scale))
	if c.sql.family != familyTime {
		dst = appendLow(dst, uint64(m.day-calendar.YearOneDays), 3)
	}
	if c.sql.family == familyDateTimeOffset {
		dst = le.AppendUint16(dst, uint16(m.offset/60))
	}
	return dst, nil
}

// appendOldDateTime appends a datetime, in 300ths of a second, or a smalldatetime, in minutes.
func (c *Codec) appendOldDateTime(dst []byte, m moment) ([]byte, error) {
	small := c.sql.family == familySmallDateTime
	ticks := (m.nanos*3 + 5e6) / 1e7
	if small {
		const minute = 60 * 300
		ticks = (ticks + minute/2) / minute * minute
	}
	if c.exact && tickMillis(ticks)*1e6 != m.nanos {
		return dst, errRound
	}
	if ticks == datetimeTicksPerDay {
		m.day, ticks = m.day+1, 0
	}
	days := m.day - day1900
	switch {
	case small && days >= 0 && days <= math.MaxUint16:
		return c.appendWord(dst, uint64(days)|uint64(ticks/(60*300))<<16), nil
	case !small && m.day >= day1753 && m.day <= calendar.MaxDays:
		return c.appendWord(dst, uint64(uint32(days))|uint64(ticks)<<32), nil
	}
	return dst, errRange
}
