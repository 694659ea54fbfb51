package calendar

import "time"

// Repeats reports whether the clocks of t's location show its reading twice, as they are put back.
func Repeats(t time.Time) bool {
	const longestShift = 24 * time.Hour
	offset := func(t time.Time) time.Duration {
		_, seconds := t.Zone()
		return time.Duration(seconds) * time.Second
	}
	start, end := t.ZoneBounds()
	if since := t.Sub(start); !start.IsZero() && since < longestShift && since < offset(start.Add(-1))-offset(t) {
		return true
	}
	until := end.Sub(t)
	return !end.IsZero() && until <= longestShift && until <= offset(t)-offset(end)
}
