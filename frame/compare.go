package frame

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"math/big"
	"math/bits"

	"github.com/millrace/millrace/internal/calendar"
)

// Equal is true where the column equals a constant, and unknown where either is
// NULL. The constant is nil, or by the column's kind:
//
//	integers, decimals, floats    a Go integer or float, or text such as "0.05"
//	Bool                          a bool
//	String, Bytes                 a string or []byte, compared byte by byte
//	Date, DateTime                a time.Time's wall clock, or "2006-01-02 15:04:05.999"
//	Timestamp, DateTimeOffset     a time.Time, or such text with an offset (else UTC)
//	Time, Duration                a time.Duration, or "15:04:05.999"
//	UUID                          a [16]byte, or its text
//
// The constant is not rounded to fit the column: no Int8 equals 2.5 or 300. A
// float stands for its shortest decimal text, unless the column holds floats,
// which are compared as float64 by [cmp.Compare]. A Variant cannot be compared.
func Equal(column string, value any) Predicate { return comparison(column, equal, value) }

// Less is true where the column is below a constant. See [Equal] for constants.
func Less(column string, value any) Predicate { return comparison(column, below, value) }

// LessOrEqual is true where [Less] or [Equal] is.
func LessOrEqual(column string, value any) Predicate { return comparison(column, below|equal, value) }

// Greater is true where the column is above a constant. See [Equal] for constants.
func Greater(column string, value any) Predicate { return comparison(column, above, value) }

// GreaterOrEqual is true where [Greater] or [Equal] is.
func GreaterOrEqual(column string, value any) Predicate {
	return comparison(column, above|equal, value)
}

// outcomes is the results of a three-way comparison that make a predicate true.
type outcomes uint8

const (
	below outcomes = 1 << iota
	equal
	above
)

// bit returns 1 if o has the order, which is -1, 0 or 1.
func (o outcomes) bit(order int) uint64 { return uint64(o) >> (uint(order+1) & 3) & 1 }

// floored returns the outcomes that select the same whole numbers once a
// constant that lies between two of them is rounded down.
func (o outcomes) floored() outcomes { return o&^equal | o&below<<1 }

func comparison(column string, accept outcomes, value any) Predicate {
	if b, ok := value.([]byte); ok {
		value = string(b)
	}
	return onColumn(column, func(c *Column) (columnTest, error) {
		if c.Kind == Variant {
			return nil, refuse("compare", &c.Field)
		}
		if err := refuseNumericText("compare", &c.Field); err != nil || value == nil {
			return nil, err
		}
		if test := compareWith(c.Type, accept, value); test != nil {
			return test, nil
		}
		return nil, fmt.Errorf("frame: cannot compare column %q, of kind %s, with the %T %v; see frame.Equal for the constants that suit it",
			c.Name, c.Kind, value, value)
	})
}

// compareWith returns nil if the constant does not suit the type.
func compareWith(t Type, accept outcomes, value any) columnTest {
	switch t.Kind {
	case Bool:
		if v, ok := constantOf[bool](value); ok {
			return compareEach(accept, v, compareBools)
		}
	case Float32, Float64:
		if v, ok := floatConstant(value); ok && t.Kind == Float32 {
			return compareFloats[float32](accept, v)
		} else if ok {
			return compareFloats[float64](accept, v)
		}
	case String, Bytes:
		if v, ok := textConstant(value); ok {
			return compareBytes(accept, v)
		}
	case UUID:
		if v, ok := uuidConstant(value); ok {
			return compareEach(accept, v, compareUUIDs)
		}
	case Date, DateTime:
		if v, ok := momentConstant(value, false); ok {
			return compareWallClocks(t, accept, v)
		}
	default:
		if v, ok := storedConstant(t, value); ok && t.Kind == Timestamp && t.Extended {
			return lateInOrder(compareStored(t.Kind, accept, v))
		} else if ok {
			return compareStored(t.Kind, accept, v)
		}
	}
	return nil
}

// compareStored compares the integers that a column stores with an exact number.
func compareStored(kind Kind, accept outcomes, exact *big.Rat) columnTest {
	v := new(big.Int).Div(exact.Num(), exact.Denom())
	if !exact.IsInt() {
		accept = accept.floored()
	}
	switch kind {
	case Int8:
		return compareIntegers[int8](accept, v)
	case Int16:
		return compareIntegers[int16](accept, v)
	case Int32, Date:
		return compareIntegers[int32](accept, v)
	case Uint8:
		return compareIntegers[uint8](accept, v)
	case Uint16:
		return compareIntegers[uint16](accept, v)
	case Uint32:
		return compareIntegers[uint32](accept, v)
	case Uint64:
		return compareIntegers[uint64](accept, v)
	case Decimal128:
		if v.BitLen() < 128 {
			words := wordsOf(v)
			return compareEach(accept, Int128(words[:2]), compareInt128)
		}
	case Decimal256:
		if v.BitLen() < 256 {
			return compareEach(accept, wordsOf(v), compareInt256)
		}
	case DateTimeOffset:
		if v.IsInt64() {
			return compareEach(accept, Zoned{Ticks: v.Int64()}, compareZoned)
		}
	default:
		return compareIntegers[int64](accept, v)
	}
	return beyondRange(accept, v)
}

// beyondRange is the test against a constant that is past every value of the column's kind.
func beyondRange(accept outcomes, v *big.Int) columnTest {
	word := -accept.bit(-v.Sign())
	return func(_ *Column, m marks) {
		for i := range m {
			m[i] = word
		}
	}
}

type integer interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

// compareIntegers turns every comparison into one test of a range.
func compareIntegers[T integer](accept outcomes, constant *big.Int) columnTest {
	word := wordsOf(constant)[0]
	v := T(word)
	if !constant.IsInt64() && !constant.IsUint64() || uint64(v) != word || v < 0 != (constant.Sign() < 0) {
		return beyondRange(accept, constant)
	}
	var least uint64
	if ^T(0) < 0 {
		least = 1 << 63
	}
	first, last, inside := word, word, true
	switch accept {
	case 0:
		return beyondRange(0, constant)
	case below | equal, above:
		first, inside = least, accept != above
	case above | equal, below:
		last, inside = least+math.MaxUint64, accept != below
	}
	return func(c *Column, m marks) {
		markOutside(m, Values[T](c), first, last-first)
		if inside {
			m.invert()
		}
	}
}

// markOutside marks the values that are not among first, first+1 ... first+span.
func markOutside[T integer](m marks, values []T, first, span uint64) {
	push := func(word uint64, v T) uint64 {
		_, outside := bits.Sub64(span, uint64(v)-first, 0)
		word, _ = bits.Add64(word, word, outside)
		return word
	}
	for i := range m {
		block := values[i*64 : min(i*64+64, len(values))]
		var word uint64
		n := 0
		for ; n <= len(block)-4; n += 4 {
			v := (*[4]T)(block[n : n+4])
			word = push(push(push(push(word, v[0]), v[1]), v[2]), v[3])
		}
		for _, v := range block[n:] {
			word = push(word, v)
		}
		m[i] = bits.Reverse64(word) >> (64 - len(block)) // reading backwards instead would defeat prefetching
	}
}

func compareFloats[T float32 | float64](accept outcomes, constant float64) columnTest {
	if math.IsNaN(constant) {
		return compareEach(accept, T(constant), cmp.Compare[T])
	}
	return func(c *Column, m marks) {
		clear(m)
		for row, v := range Values[T](c) {
			order := oneIf(float64(v) > constant) + oneIf(float64(v) >= constant) - 1 // NaN is below
			m[row/64] |= accept.bit(order) << (row % 64)
		}
	}
}

func compareBytes(accept outcomes, constant []byte) columnTest {
	return func(c *Column, m marks) {
		clear(m)
		for row := range c.Len() {
			v := c.Bytes(row)
			if accept != equal {
				m[row/64] |= accept.bit(bytes.Compare(v, constant)) << (row % 64)
			} else if bytes.Equal(v, constant) {
				m.mark(row)
			}
		}
	}
}

func compareEach[T Element](accept outcomes, constant T, compare func(a, b T) int) columnTest {
	return func(c *Column, m marks) {
		clear(m)
		for row, v := range Values[T](c) {
			m[row/64] |= accept.bit(compare(v, constant)) << (row % 64)
		}
	}
}

// compareWallClocks compares stored numbers, unless a date that no calendar has is involved.
func compareWallClocks(t Type, accept outcomes, constant moment) columnTest {
	stored := compareStored(t.Kind, accept, constant.in(t))
	return func(c *Column, m marks) {
		if !calendar.Irregular(constant.date) && !hasIrregularDates(c) {
			stored(c, m)
			return
		}
		clear(m)
		for row := range c.Len() {
			m[row/64] |= accept.bit(compareMoments(momentAt(c, row), constant)) << (row % 64)
		}
	}
}
