package convert

import (
	"slices"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/calendar"
)

// HoldsZeroDates reports whether a type can hold the dates that no calendar has, such as 0000-00-00.
func HoldsZeroDates(t frame.Type) bool {
	return t.Kind == frame.Date || (t.Kind == frame.DateTime || t.Kind == frame.Timestamp) && t.TicksPerSecond() == 1e6
}

// IsZeroDate reports whether row i is such a date.
func IsZeroDate(c *frame.Column, i int) bool {
	return HoldsZeroDates(c.Type) && calendar.Irregular(momentAt(c, i).date)
}

// NextZeroDate returns the first row, from a given one on, that is such a date, or -1.
func NextZeroDate(c *frame.Column, from int) int {
	row := -1
	if c.Kind == frame.Date {
		row = slices.IndexFunc(frame.Values[int32](c)[from:], calendar.Irregular)
	} else if HoldsZeroDates(c.Type) {
		row = slices.IndexFunc(frame.Values[int64](c)[from:], calendar.IrregularMicros)
	}
	if row < 0 {
		return -1
	}
	return from + row
}

// AppendWithoutZeroDates fills an empty column with another's values, and NULL for each such date.
func AppendWithoutZeroDates(dst, c *frame.Column) {
	for row := NextZeroDate(c, 0); row >= 0; row = NextZeroDate(c, row+1) {
		dst.AppendRange(c, dst.Len(), row)
		dst.AppendNull()
	}
	dst.AppendRange(c, dst.Len(), c.Len())
}
