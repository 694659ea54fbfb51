package convert

import (
	"fmt"
	"time"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/calendar"
	"github.com/millrace/millrace/internal/text"
)

// AppendParsed appends the value that s spells, in the form that
// [frame.Column.AppendText] writes. The value must fit the column exactly.
func AppendParsed(c *frame.Column, s []byte) error {
	if why := appendParsed(c, s); why != "" {
		return badText(s, why)
	}
	return nil
}

func appendParsed(c *frame.Column, s []byte) (why string) {
	if why = appendUsual(c, s); why != "" && AppendExtended(c, s) {
		return ""
	}
	return why
}

func appendUsual(c *frame.Column, s []byte) (why string) {
	switch c.Kind {
	case frame.Bool:
		return appendWith(c, s, parseBool)
	case frame.Int8:
		return appendWith(c, s, parseInteger[int8])
	case frame.Int16:
		return appendWith(c, s, parseInteger[int16])
	case frame.Int32:
		return appendWith(c, s, parseInteger[int32])
	case frame.Int64:
		return appendWith(c, s, parseInteger[int64])
	case frame.Uint8:
		return appendWith(c, s, parseInteger[uint8])
	case frame.Uint16:
		return appendWith(c, s, parseInteger[uint16])
	case frame.Uint32:
		return appendWith(c, s, parseInteger[uint32])
	case frame.Uint64:
		return appendWith(c, s, parseInteger[uint64])
	case frame.Float32:
		return appendWith(c, s, parseFloat[float32])
	case frame.Float64:
		return appendWith(c, s, parseFloat[float64])
	case frame.Decimal64, frame.Decimal128, frame.Decimal256:
		return appendDecimal(c, s)
	case frame.UUID:
		return appendWith(c, s, parseUUID)
	case frame.String, frame.Bytes:
		c.AppendBytes(s)
		return ""
	case frame.Variant:
		var base frame.Column
		base.SetField(frame.Field{Type: frame.Type{Kind: frame.String}})
		base.AppendBytes(s)
		c.AppendVariant(&base, 0)
		return ""
	}
	m, ok := parseMoment(s)
	if !ok {
		return "is not a date or time such as 2006-01-02 15:04:05"
	}
	return appendMoment(c, m, Exact)
}

func appendWith[V frame.Element](c *frame.Column, s []byte, parse func([]byte) (V, string)) string {
	v, why := parse(s)
	if why == "" {
		frame.Append(c, v)
	}
	return why
}

// precisionLimits holds 10^p for each precision.
var precisionLimits = func() (limits [77]frame.Int256) {
	for p := range limits {
		limits[p][0] = 1
		text.ScaleUp(limits[p][:], p)
	}
	return limits
}()

func appendDecimal(c *frame.Column, s []byte) string {
	var v frame.Int256
	if short, ok := text.ParseDecimal(s, c.Scale); ok {
		sign := uint64(short >> 63)
		v = frame.Int256{uint64(short), sign, sign, sign}
	} else if !text.ParseWideDecimal(v[:], s, c.Scale) {
		return notDecimal(c)
	}
	switch {
	case !withinPrecision(v, c.Precision):
		return notDecimal(c)
	case c.Kind == frame.Decimal64 && fitsWord(v[:]):
		frame.Append(c, int64(v[0]))
	case c.Kind == frame.Decimal128 && fitsWord(v[1:]):
		frame.Append(c, frame.Int128{v[0], v[1]})
	case c.Kind == frame.Decimal256:
		frame.Append(c, v)
	default:
		return outOfRange
	}
	return ""
}

func notDecimal(c *frame.Column) string {
	return fmt.Sprintf("is not a number of at most %d digits before the point and %d after", c.Precision-c.Scale, c.Scale)
}

func withinPrecision(v frame.Int256, precision int) bool {
	if text.IsNegative(v[:]) {
		text.Negate(v[:])
	}
	limit := &precisionLimits[min(precision, len(precisionLimits)-1)]
	for i := len(v) - 1; i >= 0; i-- {
		if v[i] != limit[i] {
			return v[i] < limit[i]
		}
	}
	return false
}

func parseMoment(s []byte) (m moment, ok bool) {
	if m.nanos, ok = text.ParseClock(s); ok {
		return m, true
	}
	s, m.offset, m.zoned = text.CutOffset(s)
	m.offset *= 60
	m.date, m.nanos, ok = text.ParseDateTime(s)
	m.dated, m.wholeDay = true, len(s) == len(time.DateOnly)
	return m, ok && (!m.zoned || !calendar.Irregular(m.date))
}
