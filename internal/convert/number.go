package convert

import (
	"math"
	"strconv"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/slots"
	"github.com/millrace/millrace/internal/text"
)

// Integer is the set of Go's integer types.
type Integer interface {
	int | int8 | int16 | int32 | int64 | uint | uint8 | uint16 | uint32 | uint64
}

// Float is the set of Go's floating-point types.
type Float interface{ float32 | float64 }

const outOfRange = "is out of range"

// Integers converts numbers that are whole, and text that spells one.
func Integers[V Integer](c *frame.Column, dst slots.Of[V]) (int, error) {
	dst.Limit(c.Len())
	var n int
	switch c.Kind {
	case frame.Int8:
		n = resize(frame.Values[int8](c), dst)
	case frame.Int16:
		n = resize(frame.Values[int16](c), dst)
	case frame.Int32:
		n = resize(frame.Values[int32](c), dst)
	case frame.Int64:
		n = resize(frame.Values[int64](c), dst)
	case frame.Uint8:
		n = resize(frame.Values[uint8](c), dst)
	case frame.Uint16:
		n = resize(frame.Values[uint16](c), dst)
	case frame.Uint32:
		n = resize(frame.Values[uint32](c), dst)
	case frame.Uint64:
		n = resize(frame.Values[uint64](c), dst)
	case frame.Float32:
		n = wholeFloats(frame.Values[float32](c), dst)
	case frame.Float64:
		n = wholeFloats(frame.Values[float64](c), dst)
	case frame.Bool, frame.Decimal64, frame.Decimal128, frame.Decimal256, frame.String, frame.Bytes:
		if isBitString(c) {
			return eachText(c, dst, parseBits[V])
		}
		return eachText(c, dst, parseInteger[V])
	default:
		return otherKinds(c, dst, Integers[V])
	}
	switch {
	case n == c.Len():
		return n, nil
	case c.Kind.IsInteger():
		return n, misfit(c, n, outOfRange)
	}
	return n, misfit(c, n, notWhole)
}

// Fit converts between integer types, and reports whether the value is unchanged.
func Fit[V, S Integer](s S) (V, bool) {
	v := V(s)
	return v, S(v) == s && (v < 0) == (s < 0)
}

func resize[S, V Integer](src []S, dst slots.Of[V]) int {
	if same, ok := any(&src).(*[]V); ok {
		dst.Copy(*same)
		return len(src)
	}
	// No value that is not negative is above the union of all their bits.
	union := store(src, dst)
	if _, fits := Fit[V](union); fits && union >= 0 {
		return len(src)
	}
	for i, s := range src {
		if v := V(s); S(v) != s || (v < 0) != (s < 0) {
			return i
		}
	}
	return len(src)
}

// store converts without checking, and returns the union of the values' bits.
func store[S, V Integer](src []S, dst slots.Of[V]) (union S) {
	for ; len(src) > 4; src, dst = src[4:], dst.From(4) {
		a, b, c, d := src[0], src[1], src[2], src[3]
		union |= a | b | c | d
		dst.Set(0, V(a))
		dst.Set(1, V(b))
		dst.Set(2, V(c))
		dst.Set(3, V(d))
	}
	for i, s := range src {
		union |= s
		dst.Set(i, V(s))
	}
	return union
}

func wholeFloats[S Float, V Integer](src []S, dst slots.Of[V]) int {
	for i, s := range src {
		var v V
		var ok bool
		switch f := float64(s); {
		case f != math.Trunc(f):
		case f >= 0 && f < 1<<64:
			v, ok = Fit[V](uint64(f))
		case f < 0 && f >= math.MinInt64:
			v, ok = Fit[V](int64(f))
		}
		if !ok {
			return i
		}
		dst.Set(i, v)
	}
	return len(src)
}

const notWhole = "is not a whole number in range"

// ParseInteger reads the text of a whole number that fits in V.
func ParseInteger[V Integer](s []byte) (V, bool) {
	v, why := parseInteger[V](s)
	return v, why == ""
}

func parseInteger[V Integer](s []byte) (V, string) {
	signed, ok := text.ParseInt(s)
	if !ok {
		var words [2]uint64
		switch {
		case !text.ParseWideDecimal(words[:], s, 0):
			return 0, notWhole
		case words[1] == 0:
			return fitOrWhy[V](words[0])
		case !fitsWord(words[:]):
			return 0, outOfRange
		}
		signed = int64(words[0])
	}
	return fitOrWhy[V](signed)
}

func parseBits[V Integer](s []byte) (V, string) {
	bits, err := strconv.ParseUint(string(s), 2, 64)
	if err != nil {
		return 0, notWhole
	}
	return fitOrWhy[V](bits)
}

func fitOrWhy[V, S Integer](s S) (V, string) {
	if v, ok := Fit[V](s); ok {
		return v, ""
	}
	return 0, outOfRange
}

// fitsWord reports whether a two's complement integer equals its lowest word, signed.
func fitsWord(words []uint64) bool {
	for _, w := range words[1:] {
		if w != uint64(int64(words[0])>>63) {
			return false
		}
	}
	return true
}

func floatSize[V Float]() int {
	if _, narrow := any(V(0)).(float32); narrow {
		return 32
	}
	return 64
}

// Floats converts numbers, and text that spells one. Decimals, text and wider
// floats are rounded correctly; an integer must fit exactly.
func Floats[V Float](c *frame.Column, dst slots.Of[V]) (int, error) {
	dst.Limit(c.Len())
	var n int
	switch kind := c.Kind; {
	case kind == frame.Float32:
		n = roundFloats(frame.Values[float32](c), dst)
	case kind == frame.Float64:
		n = roundFloats(frame.Values[float64](c), dst)
	case kind.IsDecimal():
		n = decimalFloats(c, dst)
	case kind.IsInteger():
		return integerFloats(c, dst)
	case IsDecimalText(c):
		return decimalTextFloats(c, dst)
	case kind == frame.Bool, kind.IsBytes() && !isBitString(c):
		return eachText(c, dst, parseFloat[V])
	default:
		return otherKinds(c, dst, Floats[V])
	}
	if n < c.Len() {
		return n, misfit(c, n, outOfRange)
	}
	return n, nil
}

func roundFloats[S, V Float](src []S, dst slots.Of[V]) int {
	if same, ok := any(&src).(*[]V); ok {
		dst.Copy(*same)
		return len(src)
	}
	for i, s := range src {
		v := V(s)
		if math.IsInf(float64(v), 0) && !math.IsInf(float64(s), 0) || v == 0 && s != 0 {
			return i
		}
		dst.Set(i, v)
	}
	return len(src)
}

func integerFloats[V Float](c *frame.Column, dst slots.Of[V]) (int, error) {
	for i := range c.Len() {
		var v V
		var exact bool
		if signed, ok := Int64(c, i); ok {
			v = V(signed)
			exact = v < 1<<63 && int64(v) == signed
		} else {
			unsigned := frame.Values[uint64](c)[i]
			v = V(unsigned)
			exact = v < 1<<64 && uint64(v) == unsigned
		}
		if !exact {
			return i, misfit(c, i, "has more digits than the float holds")
		}
		dst.Set(i, v)
	}
	return c.Len(), nil
}

// decimalFloats divides where both operands are exact floats, which rounds
// once, and otherwise takes the long way through the digits.
func decimalFloats[V Float](c *frame.Column, dst slots.Of[V]) int {
	size := floatSize[V]()
	limit, maxScale := uint64(1)<<53, 22
	if size == 32 {
		limit, maxScale = 1<<24, 10
	}
	if c.Scale > maxScale {
		limit = 0
	}
	divisor, nextNaN := V(math.Pow10(c.Scale)), -1
	for i, n := 0, c.Len(); i < n; i++ {
		if c.Kind == frame.Decimal64 {
			if i += divideSmall(frame.Values[int64](c)[i:], dst.From(i), divisor, limit); i == n {
				break
			}
		}
		var word [1]uint64
		words := decimalWords(c, i, &word)
		if words[0]+limit < 2*limit && fitsWord(words) {
			dst.Set(i, V(int64(words[0]))/divisor)
			continue
		}
		if c.Extended && nextNaN < i {
			if nextNaN = c.NextExtended(i); nextNaN < 0 {
				nextNaN = n
			}
		}
		v, ok := text.DecimalToFloat(words, c.Scale, size)
		if i == nextNaN {
			v = math.NaN()
		} else if !ok {
			return i
		}
		dst.Set(i, V(v))
	}
	return c.Len()
}

// divideSmall stops at the first value that is not within limit of zero.
//
//go:noinline
func divideSmall[V Float](src []int64, dst slots.Of[V], divisor V, limit uint64) int {
	for i, unscaled := range src {
		if uint64(unscaled)+limit >= 2*limit {
			return i
		}
		dst.Set(i, V(unscaled)/divisor)
	}
	return len(src)
}

// decimalWords returns a decimal's unscaled value, using word for a Decimal64.
func decimalWords(c *frame.Column, i int, word *[1]uint64) []uint64 {
	switch c.Kind {
	case frame.Decimal128:
		return frame.Values[frame.Int128](c)[i][:]
	case frame.Decimal256:
		return frame.Values[frame.Int256](c)[i][:]
	}
	word[0] = uint64(frame.Values[int64](c)[i])
	return word[:]
}

// Unscaled returns the digits of row i of a decimal column, and reports whether they fit.
func Unscaled(c *frame.Column, i int) (int64, bool) {
	var word [1]uint64
	words := decimalWords(c, i, &word)
	return int64(words[0]), fitsWord(words)
}

func parseFloat[V Float](s []byte) (V, string) {
	v, ok := text.ParseFloat(s, floatSize[V]())
	if !ok {
		return 0, "is not a number in range"
	}
	return V(v), ""
}

// Int64 returns row i of an integer column. It reports false for any other
// kind, and for a value above the range.
func Int64(c *frame.Column, i int) (int64, bool) {
	switch c.Kind {
	case frame.Int8:
		return int64(frame.Values[int8](c)[i]), true
	case frame.Int16:
		return int64(frame.Values[int16](c)[i]), true
	case frame.Int32:
		return int64(frame.Values[int32](c)[i]), true
	case frame.Int64:
		return frame.Values[int64](c)[i], true
	case frame.Uint8:
		return int64(frame.Values[uint8](c)[i]), true
	case frame.Uint16:
		return int64(frame.Values[uint16](c)[i]), true
	case frame.Uint32:
		return int64(frame.Values[uint32](c)[i]), true
	case frame.Uint64:
		v := int64(frame.Values[uint64](c)[i])
		return v, v >= 0
	}
	return 0, false
}

// Bools converts 0 and 1, and the text that [strconv.ParseBool] accepts.
func Bools(c *frame.Column, dst slots.Of[bool]) (int, error) {
	dst.Limit(c.Len())
	switch kind := c.Kind; {
	case kind == frame.Bool:
		dst.Copy(frame.Values[bool](c))
	case kind == frame.Int8 && flags(frame.Values[int8](c), dst), kind == frame.Uint8 && flags(frame.Values[uint8](c), dst):
	case kind.IsInteger():
		for i := range c.Len() {
			v, _ := Int64(c, i)
			if uint64(v) > 1 {
				return i, misfit(c, i, notBool)
			}
			dst.Set(i, v == 1)
		}
	case kind.IsDecimal(), kind == frame.String, kind == frame.Bytes:
		return eachText(c, dst, parseBool)
	default:
		return otherKinds(c, dst, Bools)
	}
	return c.Len(), nil
}

// flags reports whether every value was 0 or 1.
func flags[S int8 | uint8](src []S, dst slots.Of[bool]) bool {
	var union S
	for i, s := range src {
		union |= s
		dst.Set(i, s == 1)
	}
	return union&^1 == 0
}

const notBool = "is neither true nor false"

func parseBool(s []byte) (bool, string) {
	v, err := strconv.ParseBool(string(s))
	if err != nil {
		return false, notBool
	}
	return v, ""
}
