package exact

import (
	"errors"

	"github.com/millrace/millrace/frame"
)

// Number is the set of types that columns of numbers hold.
type Number interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

// ErrDigits is the cause when AppendDecimal reports false.
var ErrDigits = errors.New("the decimal has more digits than its column declares")

// Widen extends an integer's sign.
func Widen(v int64) frame.Int256 {
	sign := uint64(v >> 63)
	return frame.Int256{uint64(v), sign, sign, sign}
}

// AppendDecimal appends to a column of any decimal kind, and reports whether the value was kept whole.
func AppendDecimal(c *frame.Column, v frame.Int256) bool {
	switch c.Kind {
	case frame.Decimal64:
		frame.Append(c, int64(v[0]))
		return v == Widen(int64(v[0]))
	case frame.Decimal128:
		frame.Append(c, frame.Int128{v[0], v[1]})
		return v[2] == uint64(int64(v[1])>>63) && v[3] == v[2]
	}
	frame.Append(c, v)
	return true
}
