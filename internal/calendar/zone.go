package calendar

import (
	"sync/atomic"
	"time"
)

const maxOffset = 24 * 60

var zones [2*maxOffset + 1]atomic.Pointer[time.Location]

// Zone returns the unnamed fixed zone that is the given minutes east of UTC.
// Zones are made once, so that reading a time allocates nothing.
func Zone(minutes int) *time.Location {
	if minutes < -maxOffset || minutes > maxOffset {
		return time.FixedZone("", minutes*60)
	}
	cached := &zones[minutes+maxOffset]
	zone := cached.Load()
	if zone == nil {
		zone = time.FixedZone("", minutes*60)
		cached.Store(zone)
	}
	return zone
}

// At returns the instant at which a location's clocks show a reading. It reports
// false, with a time near by, if they went forward over it.
func At(date int32, nanosOfDay int64, location *time.Location) (time.Time, bool) {
	wall := int64(date) * SecondsPerDay
	_, guess := time.Unix(wall, nanosOfDay).In(location).Zone()
	t := time.Unix(wall-int64(guess), nanosOfDay).In(location)
	_, offset := t.Zone()
	if offset == guess {
		return t, true
	}
	t = time.Unix(wall-int64(offset), nanosOfDay).In(location)
	_, again := t.Zone()
	return t, again == offset
}

// StartOfDay returns a day's midnight or, if the clocks skip that, the instant at
// which they do. It reports false if they skip the whole day.
func StartOfDay(date int32, location *time.Location) (time.Time, bool) {
	t, ok := At(date, 0, location)
	if ok {
		return t, true
	}
	start, end := t.ZoneBounds()
	if dayOf(t) < date {
		start = end
	}
	return start, dayOf(start) == date
}

func dayOf(t time.Time) int32 { return Days(t.Year(), int(t.Month()), t.Day()) }
