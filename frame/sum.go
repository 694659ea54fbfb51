package frame

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/millrace/millrace/internal/text"
)

// Exact sums are kept a word wider than their input, so fewer than 2^63 rows
// cannot overflow them, and only the final total has to fit the result.

func startSum(c *Column) (accumulator, Type, error) {
	signed, unsigned := Type{Kind: Int64}, Type{Kind: Uint64}
	switch c.Kind {
	case Int8:
		return new(integerSum[int8]), signed, nil
	case Int16:
		return new(integerSum[int16]), signed, nil
	case Int32:
		return new(integerSum[int32]), signed, nil
	case Int64:
		return new(integerSum[int64]), signed, nil
	case Uint8:
		return new(integerSum[uint8]), unsigned, nil
	case Uint16:
		return new(integerSum[uint16]), unsigned, nil
	case Uint32:
		return new(integerSum[uint32]), unsigned, nil
	case Uint64:
		return new(integerSum[uint64]), unsigned, nil
	case Float32:
		return new(floatSum[float32]), Type{Kind: Float64}, nil
	case Float64:
		return new(floatSum[float64]), Type{Kind: Float64}, nil
	case Decimal64:
		return withoutNaN{new(integerSum[int64])}, Decimal(38, c.Scale), nil
	case Decimal128, Decimal256:
		return withoutNaN{&wideSum{limit: wordsOf(powerOfTen(76))}}, Decimal(76, c.Scale), nil
	}
	return nil, Type{}, refuse("sum", &c.Field)
}

// withoutNaN is a sum of decimals, which has no value for NaN.
type withoutNaN struct{ accumulator }

func (a withoutNaN) add(c *Column, groups []int32) error {
	if c.NextExtended(0) >= 0 {
		return fmt.Errorf("frame: cannot sum column %q, which holds NaN; filter those rows out", c.Name)
	}
	return a.accumulator.add(c, groups)
}

func overflow(dst *Column, total []uint64) error {
	return fmt.Errorf("frame: column %q overflows %s with a total of %s; convert its input to a decimal",
		dst.Name, dst.Type, text.AppendWideDecimal(nil, total, 0))
}

type integerSum[T integer] struct{ totals []Int128 }

func (a *integerSum[T]) grow(n int) { a.totals = lengthen(a.totals, n) }

func (a *integerSum[T]) add(c *Column, groups []int32) error {
	totals, values := a.totals, Values[T](c)[:len(groups)]
	for i, group := range groups {
		total, v := &totals[group], values[i]
		var high uint64
		if ^T(0) < 0 {
			high = uint64(int64(v) >> 63)
		}
		low, carry := bits.Add64(total[0], uint64(v), 0)
		high, _ = bits.Add64(total[1], high, carry)
		total[0], total[1] = low, high
	}
	return nil
}

func (a *integerSum[T]) emit(dst *Column, from, to int) error {
	for i := from; i < to; i++ {
		switch total := a.totals[i]; {
		case dst.Kind == Decimal128: // 2^63 values of 18 digits have fewer than 38
			Append(dst, total)
		case dst.Kind == Int64 && total[1] == uint64(int64(total[0])>>63):
			Append(dst, int64(total[0]))
		case dst.Kind == Uint64 && total[1] == 0:
			Append(dst, total[0])
		default:
			return overflow(dst, a.totals[i][:])
		}
	}
	return nil
}

type wideSum struct {
	totals [][5]uint64
	limit  Int256
}

func (a *wideSum) grow(n int) { a.totals = lengthen(a.totals, n) }

func (a *wideSum) add(c *Column, groups []int32) error {
	if c.Kind == Decimal128 {
		for i, v := range Values[Int128](c) {
			addWords(&a.totals[groups[i]], v[:])
		}
		return nil
	}
	for i, v := range Values[Int256](c) {
		addWords(&a.totals[groups[i]], v[:])
	}
	return nil
}

func addWords(total *[5]uint64, words []uint64) {
	sign := uint64(int64(words[len(words)-1]) >> 63)
	var carry uint64
	for i := range total {
		word := sign
		if i < len(words) {
			word = words[i]
		}
		total[i], carry = bits.Add64(total[i], word, carry)
	}
}

func (a *wideSum) emit(dst *Column, from, to int) error {
	var limit [5]uint64
	copy(limit[:], a.limit[:])
	for _, total := range a.totals[from:to] {
		size := total
		if text.IsNegative(size[:]) {
			text.Negate(size[:])
		}
		if compareWords(size[:], limit[:]) >= 0 {
			return fmt.Errorf("frame: column %q overflows %s, the widest decimal", dst.Name, dst.Type)
		}
		Append(dst, Int256(total[:4]))
	}
	return nil
}

type floatSum[T float32 | float64] struct{ totals []float64 }

func (a *floatSum[T]) grow(n int) { a.totals = lengthen(a.totals, n) }

func (a *floatSum[T]) add(c *Column, groups []int32) error {
	totals, values := a.totals, Values[T](c)[:len(groups)]
	for i, group := range groups {
		before, v := totals[group], float64(values[i])
		total := before + v
		if math.Abs(total) > math.MaxFloat64 && !math.IsInf(before, 0) && !math.IsInf(v, 0) {
			return fmt.Errorf("frame: the sum of column %q overflows float64", c.Name)
		}
		totals[group] = total
	}
	return nil
}

func (a *floatSum[T]) emit(dst *Column, from, to int) error {
	Append(dst, a.totals[from:to]...)
	return nil
}
