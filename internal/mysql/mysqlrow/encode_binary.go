package mysqlrow

import (
	"math"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/peek"
)

// binaryPutter returns the putter for a binary row, and the most that it adds.
// Whatever [ColumnFor] declares as a decimal, a BIT or text is the same as in a text row.
func binaryPutter(t *frame.Type) (putter, int) {
	switch k := t.Kind; {
	case k == frame.Uint64 && t.SQLType == "BIT":
	case k == frame.Bool, k.IsInteger(), k.IsFloat():
		return numberPackers[k], numberColumns[k].Type.binaryWidth()
	case k == frame.Date:
		return packDates, 5
	case t.Scale > maxSecondsScale:
	case k == frame.Time, k == frame.Duration:
		return packClocks, 13
	case k == frame.DateTime, k == frame.Timestamp:
		return packDateTimes, 12
	}
	return textPutter(t)
}

var numberPackers = [...]putter{
	frame.Bool: packBools,
	frame.Int8: packNumbers[int8], frame.Int16: packNumbers[int16], frame.Int32: packNumbers[int32], frame.Int64: packNumbers[int64],
	frame.Uint8: packNumbers[uint8], frame.Uint16: packNumbers[uint16], frame.Uint32: packNumbers[uint32], frame.Uint64: packNumbers[uint64],
	frame.Float32: packFloats[float32], frame.Float64: packFloats[float64],
}

func packBools(s *rowSlots, c *frame.Column) error {
	values, ends := valuesFor[bool](s, c)
	for i, v := range values {
		var packed uint8
		if v {
			packed = 1
		}
		peek.Store(s.window, ends[i], packed)
		ends[i]++
	}
	return nil
}

func packNumbers[T peek.Number](s *rowSlots, c *frame.Column) error {
	values, ends := valuesFor[T](s, c)
	w := s.window
	for i, v := range values {
		at := ends[i]
		peek.Store(w, at, v)
		ends[i] = at + peek.Size[T]()
	}
	return nil
}

func packFloats[T float32 | float64](s *rowSlots, c *frame.Column) error {
	values, _ := valuesFor[T](s, c)
	for _, v := range values {
		if !(math.Abs(float64(v)) <= math.MaxFloat64) {
			return errNotFinite
		}
	}
	return packNumbers[T](s, c)
}
