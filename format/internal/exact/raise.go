package exact

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/calendar"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/text"
)

func (l *Layout) raise(dst *frame.Column, stored *frame.Frame, i int) error {
	c, extra := stored.Column(i), l.extras[i]
	if err := cmp.Or(l.checkNulls(c, i), CheckValues(c), checkScale(c)); err != nil {
		return err
	}
	switch {
	case dst.Kind == frame.Variant:
		for row := range c.Len() {
			if c.IsNull(row) {
				dst.AppendNull()
			} else if err := l.parser.Append(dst, c.Bytes(row)); err != nil {
				return Refuse(c, row, err)
			}
		}
	case extra.nanos != 0 || extra.offset != 0:
		return join(dst, c, stored, extra)
	case dst.Kind == c.Kind && c.Kind.IsBytes(): // they trade memory, as a value can be very long
		*dst, *c = *c, *dst
		dst.Field, c.Field = c.Field, dst.Field
	default:
		if row, err := convert.Cast(dst, c, convert.Exact); err != nil {
			return Refuse(c, row, err)
		}
	}
	return nil
}

func join(dst, c *frame.Column, stored *frame.Frame, extra extra) error {
	for row, ticks := range frame.Values[int64](c) {
		if c.IsNull(row) {
			dst.AppendNull()
			continue
		}
		if extra.nanos != 0 {
			nanos := frame.Values[int16](stored.Column(extra.nanos))[row]
			if nanos < 0 || nanos > 900 || nanos%100 != 0 {
				return Refuse(stored.Column(extra.nanos), row, errOutOfRange)
			}
			ticks = ticks*10 + int64(nanos/100)
		}
		if extra.offset == 0 {
			frame.Append(dst, ticks)
			continue
		}
		minutes := frame.Values[int16](stored.Column(extra.offset))[row]
		if minutes <= -24*60 || minutes >= 24*60 {
			return Refuse(stored.Column(extra.offset), row, errOutOfRange)
		}
		frame.Append(dst, frame.Zoned{Ticks: ticks, Minutes: minutes})
	}
	return nil
}

var errOutOfRange = errors.New("the value is outside the range of SQL's dates and times; write the file with NULL in its place, or leave the column out")

// CheckValues refuses what a frame would take for another value, such as the
// numbers that some programs use for infinite dates.
func CheckValues(c *frame.Column) error {
	row := -1
	switch c.Kind {
	case frame.String:
		return CheckText(c)
	case frame.Date:
		row = outside(frame.Values[int32](c), calendar.MinDays, calendar.MaxDays)
	case frame.Time:
		row = outside(frame.Values[int64](c), 0, calendar.SecondsPerDay*1e9-1)
	case frame.Duration:
		row = outside(frame.Values[int64](c), math.MinInt64+2, math.MaxInt64-1)
	case frame.DateTime, frame.Timestamp:
		if c.Scale > 6 {
			row = outside(frame.Values[int64](c), math.MinInt64+2, math.MaxInt64-1)
		} else { // an offset can put an instant a day outside the years
			row = outside(frame.Values[int64](c), (calendar.MinDays-1)*calendar.MicrosPerDay, (calendar.MaxDays+2)*calendar.MicrosPerDay)
		}
	}
	if row >= 0 {
		return Refuse(c, row, errOutOfRange)
	}
	return nil
}

// CountsTime reports whether a kind is stored as an int64 of fractions of a second.
func CountsTime(k frame.Kind) bool {
	return k == frame.Time || k == frame.Duration || k == frame.DateTime || k == frame.Timestamp
}

// checkScale refuses digits that would be cut. Another program can change
// a file's times, and keep the metadata that gives their scale.
func checkScale(c *frame.Column) error {
	if !CountsTime(c.Kind) || c.Scale == ownPlaces(c) {
		return nil
	}
	unit := int64(text.Pow10[ownPlaces(c)-c.Scale])
	for row, v := range frame.Values[int64](c) {
		if v%unit != 0 {
			return Refuse(c, row, fmt.Errorf("the time has more than the %d decimal places that the file's metadata gives it; "+
				"write the file without the metadata key %s", c.Scale, MetadataKey))
		}
	}
	return nil
}

// ownPlaces returns the decimal places of the unit that a stored column counts time in.
func ownPlaces(c *frame.Column) int {
	if c.Kind != frame.Time && c.Kind != frame.Duration && c.Scale <= 6 {
		return 6
	}
	return 9
}

func outside[T int32 | int64](values []T, low, high T) int {
	for i, v := range values {
		if v < low || v > high {
			return i
		}
	}
	return -1
}

// Rescale turns the times of a column, read in a file's unit with the given
// decimal places, into the column's own. One that overflows is refused later.
func Rescale(c *frame.Column, places int) {
	if factor := int64(math.Pow10(ownPlaces(c) - places)); factor > 1 {
		values, limit := frame.Values[int64](c), math.MaxInt64/factor
		for i, v := range values {
			if values[i] = v * factor; v > limit || v < -limit {
				values[i] = math.MaxInt64
			}
		}
	}
}
