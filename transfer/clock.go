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

// asInstant gives a type the kind Timestamp.
func asInstant(t *frame.Type) { t.Kind, t.Instant, t.Location = frame.Timestamp, false, nil }

// reading turns the session's wall clocks back into the instants that they show.
func (c clock) reading(frames frame.Stream) frame.Stream {
	return retyped(frames, func(field *frame.Field) cast {
		if !field.Instant {
			return nil
		}
		asInstant(&field.Type)
		return func(dst, src *frame.Column) (int, error) {
			frame.Append(dst, frame.Values[int64](src)...)
			for i := 0; src.HasNulls() && i < src.Len(); i++ {
				if src.IsNull(i) {
					dst.SetNull(i)
				}
			}
			shift(dst, -c.offset)
			return src.Len(), nil
		}
	})
}

// writing turns a field's values into this clock's readings, with so many places, which
// the driver sends as they are. A time without an offset is UTC's.
func (c clock) writing(field *frame.Field, scale int) cast {
	field.Type = frame.Type{Kind: frame.DateTime, Scale: scale}
	return func(dst, src *frame.Column) (int, error) {
		n, err := convert.Cast(dst, src, convert.Exact)
		shift(dst, c.offset)
		return n, err
	}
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
