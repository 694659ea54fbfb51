package convert

import (
	"math/big"
	"time"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/slots"
	"github.com/millrace/millrace/internal/text"
)

// A Mode says what a cast does with the part of a time that its column cannot keep.
type Mode uint8

const (
	// Exact refuses the value.
	Exact Mode = iota
	// RoundTimes rounds seconds to the column's scale, and drops the time of day
	// for a Date and the date for a Time, as databases do with a Go time.
	RoundTimes
	// CutTimes drops the same, and the decimal places beyond the column's scale,
	// so that no time moves into the next second, day or year.
	CutTimes
)

// Cast appends the values of src to dst, converting them to dst's type. It
// returns how many it appended: on an error, the index of the value that did
// not fit.
//
// A float is rounded to a decimal's scale from its shortest digits, so 1.15
// stays 1.15. Instants and wall clocks are converted through dst's Location, but
// an Instant column that goes to another of instants is read in its own. Neither
// NotNull nor Length is checked.
func Cast(dst, src *frame.Column, mode Mode) (int, error) {
	if !SameValues(dst.Type, src.Type) && src.NextExtended(0) >= 0 {
		return castExtended(dst, src, mode)
	}
	if storedAlike(dst.Type, src.Type) {
		dst.AppendRange(src, 0, src.Len())
		return src.Len(), nil
	}
	first := dst.Len()
	n, err := castValues(dst, src, mode)
	dst.Truncate(first + n)
	if src.HasNulls() {
		for i := range n {
			if src.IsNull(i) {
				dst.SetNull(first + i)
			}
		}
	}
	return n, err
}

// SameValues reports whether every value of type src is stored the same under
// type dst, so that no cast is needed.
func SameValues(dst, src frame.Type) bool {
	return storedAlike(dst, src) && (dst.Extended || !src.Extended)
}

func storedAlike(dst, src frame.Type) bool {
	switch {
	case dst.Kind != src.Kind:
		return dst.Kind.IsBytes() && src.Kind.IsBytes()
	case dst.Kind == frame.String:
		return !dst.IsJSON() || !IsArray(src)
	case dst.Kind.IsDecimal():
		return dst.Scale == src.Scale && dst.Precision >= src.Precision
	case dst.Kind == frame.Time, dst.Kind == frame.Duration:
		return dst.Scale >= src.Scale
	case dst.Kind.HasTicks():
		return dst.Scale >= src.Scale && dst.TicksPerSecond() == src.TicksPerSecond() &&
			(!dst.Instant || !src.Instant || sameZone(dst.Location, src.Location))
	}
	return true
}

// sameZone relies on a nil location being named UTC.
func sameZone(a, b *time.Location) bool {
	return a == b || a.String() == b.String() && a.String() != ""
}

func castValues(dst, src *frame.Column, mode Mode) (int, error) {
	if src.Kind == frame.Variant {
		return castEach(dst, src, mode)
	}
	if src.Kind == frame.Duration && mode != Exact && dst.Kind.IsNumber() && dst.Kind != frame.Int64 { // as an argument would be
		nanos := frame.New(frame.Field{Type: frame.Type{Kind: frame.Int64}}).Column(0)
		frame.Append(nanos, frame.Values[int64](src)...)
		return castValues(dst, nanos, mode)
	}
	if dst.IsJSON() && IsArray(src.Type) {
		return castArraysToJSON(dst, src)
	}
	if isBitString(src) && !dst.Kind.IsInteger() && dst.Kind != frame.Bool {
		return 0, errUnrelated
	}
	switch dst.Kind {
	case frame.Bool:
		return castInto(dst, src, Bools)
	case frame.Int8:
		return castInto(dst, src, Integers[int8])
	case frame.Int16:
		return castInto(dst, src, Integers[int16])
	case frame.Int32:
		return castInto(dst, src, Integers[int32])
	case frame.Int64:
		if src.Kind == frame.Duration {
			return castInto(dst, src, Durations)
		}
		return castInto(dst, src, Integers[int64])
	case frame.Uint8:
		return castInto(dst, src, Integers[uint8])
	case frame.Uint16:
		return castInto(dst, src, Integers[uint16])
	case frame.Uint32:
		return castInto(dst, src, Integers[uint32])
	case frame.Uint64:
		return castInto(dst, src, Integers[uint64])
	case frame.Float32:
		return castInto(dst, src, Floats[float32])
	case frame.Float64:
		return castInto(dst, src, Floats[float64])
	case frame.UUID:
		return castInto(dst, src, UUIDs)
	case frame.String, frame.Bytes:
		appendAsBytes(dst, src, dst.Kind == frame.Bytes)
		return src.Len(), nil
	}
	return castEach(dst, src, mode)
}

func castInto[V frame.Element](dst, src *frame.Column, convert Func[V]) (int, error) {
	return convert(src, slots.Slice(frame.Extend[V](dst, src.Len())))
}

// castEach casts to decimals, times and variants, and from variants.
func castEach(dst, src *frame.Column, mode Mode) (int, error) {
	var base frame.Column
	scratch := make([]byte, 0, 96)
	for i := 0; i < src.Len(); i++ {
		if i = castQuickly(dst, src, i, mode); i == src.Len() {
			break
		}
		var why string
		switch {
		case src.IsNull(i):
			dst.AppendNull()
		case dst.Kind == frame.Variant:
			dst.AppendVariant(src, i)
		case src.Kind == frame.Variant:
			src.Variant(&base, i)
			if _, err := Cast(dst, &base, mode); err != nil {
				return i, err
			}
		case src.Kind.IsTemporal() && dst.Kind.IsTemporal():
			why = castMoment(dst, src, i, mode)
		case src.Kind.IsBytes():
			why = appendParsed(dst, src.Bytes(i))
		case !dst.Kind.IsDecimal() || !src.Kind.IsNumber() && src.Kind != frame.Bool:
			return i, errUnrelated
		case src.Kind.IsFloat():
			why = appendDecimal(dst, roundDigits(src.AppendText(scratch, i), dst.Scale))
		default:
			why = appendDecimal(dst, src.AppendText(scratch, i))
		}
		if why != "" {
			return i, misfit(src, i, why)
		}
	}
	return src.Len(), nil
}

// roundDigits rounds a float's text to scale places, half away from zero.
func roundDigits(s []byte, scale int) []byte {
	if _, fits := text.ParseDecimal(s, scale); fits {
		return s
	}
	exact, ok := new(big.Rat).SetString(string(s))
	if !ok {
		return s
	}
	return []byte(exact.FloatString(scale))
}
