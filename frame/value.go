package frame

import (
	"bytes"
	"time"

	"github.com/millrace/millrace/internal/calendar"
	"github.com/millrace/millrace/internal/text"
)

// AppendText appends the text of row i, or nothing for a NULL. Decimals and
// times have all the places of their scale, floats the fewest digits that read
// back exactly, a Bool is 0 or 1, and Bytes are appended as they are. A
// Timestamp is written in UTC, with the offset +00:00. A UUID is in lower case,
// but for a uniqueidentifier, which SQL Server spells in capitals.
func (c *Column) AppendText(dst []byte, i int) []byte {
	if c.IsNull(i) {
		return dst
	}
	if c.isExtended(i) {
		return c.appendExtended(dst, i)
	}
	switch c.Kind {
	case Bool:
		if Values[bool](c)[i] {
			return append(dst, '1')
		}
		return append(dst, '0')
	case Uint64:
		return text.AppendUint(dst, Values[uint64](c)[i])
	case Float32:
		return text.AppendFloat(dst, float64(Values[float32](c)[i]), 32)
	case Float64:
		return text.AppendFloat(dst, Values[float64](c)[i], 64)
	case Decimal64:
		return text.AppendDecimal(dst, Values[int64](c)[i], c.Scale)
	case Decimal128:
		return text.AppendWideDecimal(dst, Values[Int128](c)[i][:], c.Scale)
	case Decimal256:
		return text.AppendWideDecimal(dst, Values[Int256](c)[i][:], c.Scale)
	case String, Bytes:
		return append(dst, c.Bytes(i)...)
	case Date:
		return text.AppendDate(dst, Values[int32](c)[i])
	case Time, Duration:
		return text.AppendClock(dst, Values[int64](c)[i], c.Scale)
	case DateTime:
		return c.appendTicks(dst, Values[int64](c)[i])
	case Timestamp:
		return text.AppendOffset(c.appendTicks(dst, Values[int64](c)[i]), 0)
	case DateTimeOffset:
		v := Values[Zoned](c)[i]
		dst = c.appendTicks(dst, v.Ticks+int64(v.Minutes)*60*c.TicksPerSecond())
		return text.AppendOffset(append(dst, ' '), int(v.Minutes))
	case UUID:
		if c.SQLType == "UNIQUEIDENTIFIER" {
			return text.AppendUpperUUID(dst, Values[[16]byte](c)[i])
		}
		return text.AppendUUID(dst, Values[[16]byte](c)[i])
	case Variant:
		var base Column
		c.Variant(&base, i)
		return base.AppendText(dst, 0)
	}
	return text.AppendInt(dst, c.int64(i))
}

func (c *Column) appendTicks(dst []byte, ticks int64) []byte {
	date, nanos := calendar.Split(ticks, c.TicksPerSecond())
	return text.AppendDateTime(dst, date, nanos, c.Scale)
}

// int64 returns a value of any integer kind but Uint64.
func (c *Column) int64(i int) int64 {
	switch c.Kind {
	case Int8:
		return int64(Values[int8](c)[i])
	case Int16:
		return int64(Values[int16](c)[i])
	case Int32:
		return int64(Values[int32](c)[i])
	case Uint8:
		return int64(Values[uint8](c)[i])
	case Uint16:
		return int64(Values[uint16](c)[i])
	case Uint32:
		return int64(Values[uint32](c)[i])
	}
	return Values[int64](c)[i]
}

// Time returns row i of a Date, Time, DateTime, Timestamp or DateTimeOffset
// column, in the column's Location or the value's own offset. A Time falls on
// 0001-01-01. A Date is its day's first instant. It reports false for a NULL, for a
// date that no calendar has, for an infinity and 24:00:00, for a wall clock that the
// Location skips, and for an Instant whose wall clock it shows twice.
func (c *Column) Time(i int) (t time.Time, ok bool) {
	if c.IsNull(i) {
		return time.Time{}, false
	}
	var date int32
	var nanos int64
	location := c.Location
	switch c.Kind {
	case Date:
		date = Values[int32](c)[i]
	case Time:
		date, nanos = calendar.YearOneDays, Values[int64](c)[i]
	case DateTime, Timestamp:
		date, nanos = calendar.Split(Values[int64](c)[i], c.TicksPerSecond())
	case DateTimeOffset:
		v := Values[Zoned](c)[i]
		date, nanos = calendar.Split(v.Ticks, c.TicksPerSecond())
		location = calendar.Zone(int(v.Minutes))
	default:
		c.misuse("a time")
	}
	if !calendar.Plain(date) || c.Kind == Time && c.isExtended(i) {
		return time.Time{}, false
	}
	t = time.Unix(int64(date)*calendar.SecondsPerDay, nanos)
	switch {
	case location == nil || location == time.UTC:
		return t.UTC(), true
	case c.Kind == Timestamp || c.Kind == DateTimeOffset:
		return t.In(location), true
	}
	if c.Kind == Date {
		return calendar.StartOfDay(date, location)
	}
	t, ok = calendar.At(date, nanos, location)
	return t, ok && (!c.Instant || !calendar.Repeats(t))
}

// Value returns row i in an interface, for code where speed does not matter:
// nil, bool, int64, uint64 (for Uint64), float32, float64, string, []byte,
// [time.Time] or [time.Duration] (for Time and Duration). Decimals, UUIDs and
// the times that [Column.Time] refuses come as their text. The value is the caller's.
func (c *Column) Value(i int) any {
	if c.IsNull(i) {
		return nil
	}
	switch c.Kind {
	case Bool:
		return Values[bool](c)[i]
	case Int8, Int16, Int32, Int64, Uint8, Uint16, Uint32:
		return c.int64(i)
	case Uint64:
		return Values[uint64](c)[i]
	case Float32:
		return Values[float32](c)[i]
	case Float64:
		return Values[float64](c)[i]
	case String:
		return string(c.Bytes(i))
	case Bytes:
		if len(c.Bytes(i)) == 0 {
			return []byte{}
		}
		return bytes.Clone(c.Bytes(i))
	case Time, Duration:
		return time.Duration(Values[int64](c)[i])
	case Date, DateTime, Timestamp, DateTimeOffset:
		if t, ok := c.Time(i); ok {
			return t
		}
	case Variant:
		var base Column
		c.Variant(&base, i)
		return base.Value(0)
	}
	return string(c.AppendText(nil, i))
}
