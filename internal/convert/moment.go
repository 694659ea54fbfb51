package convert

import (
	"fmt"
	"time"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/calendar"
	"github.com/millrace/millrace/internal/text"
)

const nanosPerDay = calendar.SecondsPerDay * 1e9

// A moment is a value of any date or time kind, on its way to another.
type moment struct {
	date   int32 // with nanos, a wall clock's reading
	nanos  int64 // of the day, or a duration when there is no date
	offset int   // of that wall clock, in seconds east of UTC
	dated  bool
	zoned  bool

	wholeDay bool // it is a date without a time
}

func momentAt(c *frame.Column, i int) moment {
	m := moment{dated: true}
	switch c.Kind {
	case frame.Date:
		m.date, m.wholeDay = frame.Values[int32](c)[i], true
	case frame.Time, frame.Duration:
		return moment{nanos: frame.Values[int64](c)[i]}
	case frame.DateTimeOffset:
		v := frame.Values[frame.Zoned](c)[i]
		m.date, m.nanos = calendar.Split(v.Ticks, c.TicksPerSecond())
		m.zoned = true
		return m.shiftedTo(int(v.Minutes) * 60)
	default:
		m.date, m.nanos = calendar.Split(frame.Values[int64](c)[i], c.TicksPerSecond())
		m.zoned = c.Kind == frame.Timestamp && !calendar.Irregular(m.date)
	}
	return m
}

func momentOf(t time.Time) (moment, bool) {
	date, nanos, ok := wallClock(t)
	_, offset := t.Zone()
	return moment{date: date, nanos: nanos, offset: offset, dated: true, zoned: true}, ok
}

// shiftedTo returns the same instant on a clock with another offset.
func (m moment) shiftedTo(offset int) moment {
	m.date, m.nanos, _ = calendar.FromUnix(m.unix()+int64(offset), int(m.nanos%1e9))
	m.offset = offset
	return m
}

func (m moment) unix() int64 {
	return int64(m.date)*calendar.SecondsPerDay + m.nanos/1e9 - int64(m.offset)
}

// in gives an instant the wall clock of a location.
func (m moment) in(location *time.Location) moment {
	if !m.zoned {
		return m
	}
	offset := 0
	if location != nil {
		_, offset = time.Unix(m.unix(), 0).In(location).Zone()
	}
	return m.shiftedTo(offset)
}

// placedIn reads a wall clock as an instant in a location.
func (m moment) placedIn(location *time.Location) (moment, bool) {
	if m.zoned || location == nil {
		m.zoned = true
		return m, true
	}
	t, occurs := calendar.At(m.date, m.nanos, location)
	if !occurs && m.wholeDay {
		t, occurs = calendar.StartOfDay(m.date, location)
	}
	placed, inRange := momentOf(t)
	return placed, occurs && inRange
}

// rounded keeps scale decimal places, and reports whether that changed nothing.
// With withinDay it stops short of midnight, which without a date would read as the day's start.
func (m moment) rounded(scale int, withinDay bool) (moment, bool) {
	unit := int64(text.Pow10[9-min(scale, 9)])
	rest := m.nanos % unit
	m.nanos -= rest
	switch {
	case 2*rest <= -unit:
		m.nanos -= unit
	case 2*rest < unit, withinDay && m.nanos+unit == nanosPerDay:
	case !m.dated || m.nanos+unit < nanosPerDay:
		m.nanos += unit
	case !calendar.Irregular(m.date) && m.date < calendar.MaxDays: // else no next day exists
		m.date, m.nanos = m.date+1, 0
	}
	return m, rest == 0
}

func castMoment(dst, src *frame.Column, i int, mode Mode) string {
	m := momentAt(src, i)
	if src.Instant && (dst.Instant || dst.Kind == frame.Timestamp || dst.Kind == frame.DateTimeOffset) && !calendar.Irregular(m.date) {
		var occurs bool
		if m, occurs = m.placedIn(src.Location); !occurs {
			return "never occurs in " + src.Location.String()
		}
		if src.Location != nil && calendar.Repeats(time.Unix(m.unix(), 0).In(src.Location)) {
			return repeatedIn(src.Location)
		}
	}
	return appendMoment(dst, m, mode)
}

// appendMoment appends to a column of a date or time kind. It returns "" or why m does not fit.
func appendMoment(c *frame.Column, m moment, mode Mode) string {
	if c.Kind == frame.Date || c.Kind == frame.DateTime || c.Kind == frame.Time {
		m = m.in(c.Location)
	}
	if c.Kind == frame.Date {
		if !m.dated || m.nanos != 0 && mode == Exact {
			return "is not a date without a time of day"
		}
		frame.Append(c, m.date)
		return ""
	}
	timeAlone := c.Kind == frame.Time || c.Kind == frame.Duration
	if mode == CutTimes {
		m.nanos -= m.nanos % int64(text.Pow10[9-min(c.Scale, 9)])
	}
	m, exact := m.rounded(c.Scale, c.Kind == frame.Time || timeAlone && m.dated)
	switch {
	case !exact && mode == Exact:
		return fmt.Sprintf("has more than %d decimal places of a second", c.Scale)
	case !timeAlone:
		return appendDated(c, m)
	case m.dated && mode == Exact && m.date != calendar.YearOneDays:
		return "has a date, where only a time is kept"
	case c.Kind == frame.Time && (m.nanos < 0 || m.nanos > nanosPerDay || m.nanos == nanosPerDay && !c.Extended):
		return "is not a time of day"
	}
	frame.Append(c, m.nanos)
	return ""
}

func appendDated(c *frame.Column, m moment) string {
	if !m.dated {
		return "has no date"
	}
	minutes := 0
	if c.Kind != frame.DateTime {
		if calendar.Irregular(m.date) {
			return NotADay
		}
		var occurs bool
		if m, occurs = m.placedIn(c.Location); !occurs {
			return "never occurs in " + c.Location.String()
		}
		minutes = m.offset / 60
		m = m.shiftedTo(0)
	}
	ticks, ok := calendar.Join(m.date, m.nanos, c.TicksPerSecond())
	switch {
	case !ok && calendar.Irregular(m.date):
		return NotADay
	case !ok:
		return outOfRange
	case c.Kind == frame.DateTimeOffset:
		frame.Append(c, frame.Zoned{Ticks: ticks, Minutes: int16(minutes)})
	default:
		frame.Append(c, ticks)
	}
	return ""
}
