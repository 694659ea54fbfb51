package convert

import (
	"bytes"
	"math"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/calendar"
	"github.com/millrace/millrace/internal/text"
)

// OnlyPostgreSQL is why a value that [frame.Column.NextExtended] finds cannot go elsewhere.
const OnlyPostgreSQL = "is a value that only PostgreSQL has; select NULL or another value in its place, or the column as text"

// IsNumeric reports whether a column's text is numbers, whose digits no decimal type was sure to hold.
func IsNumeric(t frame.Type) bool { return t.Kind == frame.String && t.SQLType == "NUMERIC" }

// AppendNaN appends NaN to an extended column of decimals. It is the kind's greatest integer.
func AppendNaN(c *frame.Column) {
	switch c.Kind {
	case frame.Decimal64:
		frame.Append[int64](c, math.MaxInt64)
	case frame.Decimal128:
		frame.Append(c, frame.Int128{math.MaxUint64, math.MaxInt64})
	default:
		frame.Append(c, frame.Int256{math.MaxUint64, math.MaxUint64, math.MaxUint64, math.MaxInt64})
	}
}

// AppendExtended appends to an extended column a value in one of the spellings that
// only PostgreSQL has, and reports whether s is one.
func AppendExtended(c *frame.Column, s []byte) bool {
	switch {
	case !c.Extended:
		return false
	case c.Kind.IsDecimal():
		if !bytes.EqualFold(s, []byte("NaN")) {
			return false
		}
		AppendNaN(c)
		return true
	case c.Kind == frame.Time:
		if nanos, _ := text.ParseClock(s); nanos != nanosPerDay {
			return false
		}
		frame.Append[int64](c, nanosPerDay)
		return true
	}
	t, ok := text.ParseEraTime(s)
	if isUsual := t.Date >= calendar.YearOneDays && t.Date <= calendar.MaxDays && t.Offset%60 == 0; !ok || isUsual {
		return false
	}
	m := moment{date: t.Date, nanos: t.Nanos, offset: t.Offset, dated: true, zoned: t.Zoned}
	if !calendar.Infinite(t.Date) {
		return appendMoment(c, m, Exact) == ""
	}
	if c.Kind == frame.Date {
		frame.Append(c, t.Date)
		return true
	}
	ticks, ok := calendar.Join(t.Date, 0, c.TicksPerSecond())
	if ok {
		frame.Append(c, ticks)
	}
	return ok
}

// castExtended casts a column that has values which only PostgreSQL has. Each of those goes by its text.
func castExtended(dst, src *frame.Column, mode Mode) (int, error) {
	var usual frame.Column
	for from := 0; from < src.Len(); from++ {
		to := src.NextExtended(from)
		if to < 0 {
			to = src.Len()
		}
		usual.SetField(src.Field)
		usual.AppendRange(src, from, to)
		if n, err := Cast(dst, &usual, mode); err != nil {
			return from + n, err
		}
		if from = to; to == src.Len() {
			break
		}
		// An offset would otherwise bring the first and the last day into range.
		isKept := dst.Extended || !dst.Kind.HasTicks() && dst.Kind != frame.Date
		if !isKept || appendParsed(dst, src.AppendText(nil, to)) != "" {
			return to, misfit(src, to, OnlyPostgreSQL)
		}
	}
	return src.Len(), nil
}
