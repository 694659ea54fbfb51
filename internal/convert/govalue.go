package convert

import (
	"database/sql/driver"
	"fmt"
	"math"
	"time"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/calendar"
)

// AppendValue appends a Go value, or the value of a [driver.Valuer], converted
// as by [Cast].
func AppendValue(dst *frame.Column, value any, mode Mode) error {
	if t, ok := value.(time.Time); ok && dst.Kind.IsTemporal() {
		return AppendTime(dst, t, mode)
	}
	var one frame.Column
	if err := Hold(&one, value); err != nil {
		return err
	}
	_, err := Cast(dst, &one, mode)
	return err
}

// AppendTime appends to a column of a date or time kind. A column of wall clocks
// without a Location keeps the clock as t shows it.
func AppendTime(dst *frame.Column, t time.Time, mode Mode) error {
	const first, last = (calendar.MinDays + 1) * calendar.SecondsPerDay, calendar.MaxDays * calendar.SecondsPerDay
	if seconds := t.Unix(); dst.Kind == frame.DateTimeOffset && dst.Scale == 7 && mode == CutTimes && seconds > first && seconds < last { // as a struct's
		if _, offset := t.Zone(); offset > -calendar.SecondsPerDay && offset < calendar.SecondsPerDay {
			frame.Append(dst, frame.Zoned{Ticks: seconds*1e7 + int64(t.Nanosecond()/100), Minutes: int16(offset / 60)})
			return nil
		}
	}
	m, ok := momentOf(t)
	why := "is outside the years 0 to 9999"
	if ok {
		m.zoned = dst.Location != nil || dst.Kind == frame.Timestamp || dst.Kind == frame.DateTimeOffset
		why = appendMoment(dst, m, mode)
	}
	if why != "" {
		return fmt.Errorf("%v %s", t, why)
	}
	return nil
}

// Hold makes c a column of one row that holds a Go value, under the type that suits it.
func Hold(c *frame.Column, value any) error {
	reset := func(t frame.Type) *frame.Column {
		c.SetField(frame.Field{Name: c.Name, Type: t})
		return c
	}
	switch v := value.(type) {
	case nil:
		reset(frame.Type{Kind: frame.String}).AppendNull()
	case bool:
		frame.Append(reset(frame.Type{Kind: frame.Bool}), v)
	case int64:
		frame.Append(reset(frame.Type{Kind: frame.Int64}), v)
	case uint64:
		frame.Append(reset(frame.Type{Kind: frame.Uint64}), v)
	case float32:
		frame.Append(reset(frame.Type{Kind: frame.Float32}), v)
	case float64:
		frame.Append(reset(frame.Type{Kind: frame.Float64}), v)
	case string:
		reset(frame.Type{Kind: frame.String}).AppendString(v)
	case []byte:
		if reset(frame.Type{Kind: frame.Bytes}); v == nil {
			c.AppendNull()
		} else {
			c.AppendBytes(v)
		}
	case [16]byte:
		frame.Append(reset(frame.Type{Kind: frame.UUID}), v)
	case time.Duration:
		frame.Append(reset(frame.Type{Kind: frame.Duration, Scale: 9}), int64(v))
	case time.Time:
		return holdTime(c, v)
	default:
		plain, err := Unwrap(value)
		if err != nil {
			return err
		}
		return Hold(c, plain)
	}
	return nil
}

// Numbered turns the arguments of a driver's methods without a context into the usual form.
func Numbered(values []driver.Value) []driver.NamedValue {
	args := make([]driver.NamedValue, len(values))
	for i, value := range values {
		args[i] = driver.NamedValue{Ordinal: i + 1, Value: value}
	}
	return args
}

func holdTime(c *frame.Column, t time.Time) error {
	scale := 7
	if t.Nanosecond()%100 != 0 && math.Abs(float64(t.Unix())) < math.MaxInt64/1e9-1 {
		scale = 9
	}
	c.SetField(frame.Field{Name: c.Name, Type: frame.Type{Kind: frame.DateTimeOffset, Scale: scale}})
	return AppendTime(c, t, CutTimes)
}
