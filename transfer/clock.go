package transfer

import (
	"slices"
	"time"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/calendar"
	"github.com/millrace/millrace/internal/convert"
)

// A clock is how a session shows the instants that travel as wall clocks, such as
// MySQL's TIMESTAMP. It is the server's word, which a DSN's loc may contradict.
type clock struct {
	offset int  // seconds ahead of UTC
	fixed  bool // that holds all year
}

var utc = clock{fixed: true}

// String is empty for UTC, in which an export ran if its manifest names no zone.
func (c clock) String() string {
	switch {
	case c == utc:
		return ""
	case !c.fixed:
		return "not fixed"
	}
	return time.Time{}.In(time.FixedZone("", c.offset)).Format("-07:00")
}

func isInstant(field frame.Field) bool { return field.Instant }

// check refuses fields whose instants the clock cannot tell.
func (c clock) check(fields []frame.Field) error {
	at := slices.IndexFunc(fields, isInstant)
	if c.fixed || at < 0 {
		return nil
	}
	return optionf("column %q holds instants, and the session's time zone is not a fixed offset, so an hour may come twice; "+
		"set %s, under which NOW() is UTC's time too, or give the DSN a time_zone such as '+09:00'", fields[at].Name, option("InUTC"))
}

// asInstants gives the kind Timestamp to the fields that are instants, and reports whether there are any.
func asInstants(fields []frame.Field) (_ []frame.Field, found bool) {
	for i := range fields {
		if t := &fields[i].Type; t.Instant {
			t.Kind, t.Instant, t.Location, found = frame.Timestamp, false, nil, true
		}
	}
	return fields, found
}

// reading turns the session's wall clocks back into the instants that they show.
func (c clock) reading(frames frame.Stream) frame.Stream {
	return retyped(frames, asInstants, func(dst, src *frame.Column) (int, error) {
		frame.Append(dst, frame.Values[int64](src)...)
		for i := 0; src.HasNulls() && i < src.Len(); i++ {
			if src.IsNull(i) {
				dst.SetNull(i)
			}
		}
		shift(dst, -c.offset)
		return src.Len(), nil
	})
}

// writing turns the values that go to columns of instants into the session's wall
// clocks, which the driver sends as they are. A time without an offset is UTC's.
func (c clock) writing(frames frame.Stream, columnFor func(name string) *frame.Field) frame.Stream {
	choose := func(fields []frame.Field) (_ []frame.Field, changed bool) {
		for i := range fields {
			if column := columnFor(fields[i].Name); column != nil && column.Instant {
				// No source has this SQLType, so that even a DateTime is cast.
				fields[i].Type, changed = frame.Type{Kind: frame.DateTime, Scale: column.Scale, SQLType: "SESSION CLOCK"}, true
			}
		}
		return fields, changed
	}
	return retyped(frames, choose, func(dst, src *frame.Column) (int, error) {
		n, err := convert.Cast(dst, src, convert.Exact)
		shift(dst, c.offset)
		return n, err
	})
}

// shift moves a column's times, but for a zero date, which is the same in every zone.
func shift(c *frame.Column, seconds int) {
	if seconds == 0 {
		return
	}
	ticks, by := frame.Values[int64](c), int64(seconds)*c.TicksPerSecond()
	for i := range ticks {
		if !c.IsNull(i) && !calendar.IrregularMicros(ticks[i]) {
			ticks[i] += by
		}
	}
}
