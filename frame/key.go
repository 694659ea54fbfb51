package frame

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// A key numbers the distinct values of one column of a grouping. Each key after
// the first also numbers the pairs that its values make with the groups so far.
type key struct {
	at     int // in the input
	values dictionary
	long   interner     // codes for the values that do not fit in one
	recent *recentCodes // once a string has needed the interner
	pairs  dictionary
	shift  int    // a pair's code is group<<shift | value
	first  Column // the value of each group, as first seen
}

// number sets each row's number. The codes are scratch space, one for each row.
func (k *key) number(c *Column, numbers []int32, codes []uint64) {
	switch v := c.fixed.(type) {
	case *vector[int8]:
		numberValues(&k.values, c, numbers, v.values)
	case *vector[int16]:
		numberValues(&k.values, c, numbers, v.values)
	case *vector[int32]:
		numberValues(&k.values, c, numbers, v.values)
	case *vector[int64]:
		numberValues(&k.values, c, numbers, v.values)
	case *vector[uint8]:
		numberValues(&k.values, c, numbers, v.values)
	case *vector[uint16]:
		numberValues(&k.values, c, numbers, v.values)
	case *vector[uint32]:
		numberValues(&k.values, c, numbers, v.values)
	case *vector[uint64]:
		numberValues(&k.values, c, numbers, v.values)
	default:
		k.encode(c, codes)
		numberValues(&k.values, c, numbers, codes)
	}
}

func numberValues[T integer](d *dictionary, c *Column, numbers []int32, values []T) {
	start := 0
	for row := c.NextNull(0); row >= 0; row = c.NextNull(start) {
		lookUp(d, numbers[start:row], values[start:row])
		numbers[row], start = d.numberOfNull(), row+1
	}
	lookUp(d, numbers[start:], values[start:])
}

// encode gives values the same code if, and only if, they are equal.
func (k *key) encode(c *Column, codes []uint64) {
	switch v := c.fixed.(type) {
	case *vector[bool]:
		encodeEach(codes, v.values, func(b bool) uint64 { return uint64(oneIf(b)) })
	case *vector[float32]:
		encodeEach(codes, v.values, func(f float32) uint64 { return floatCode(float64(f)) })
	case *vector[float64]:
		encodeEach(codes, v.values, floatCode)
	case *vector[Zoned]:
		encodeEach(codes, v.values, func(z Zoned) uint64 { return uint64(z.Ticks) })
	case *vector[Int128]:
		encodeEach(codes, v.values, func(w Int128) uint64 { return k.wordsCode(w[:]) })
	case *vector[Int256]:
		encodeEach(codes, v.values, func(w Int256) uint64 { return k.wordsCode(w[:]) })
	case *vector[[16]byte]:
		encodeEach(codes, v.values, func(id [16]byte) uint64 { return k.long.number(id[:]) })
	default:
		k.encodeBytes(c, codes)
	}
}

func encodeEach[T Element](codes []uint64, values []T, code func(T) uint64) {
	for i, v := range values {
		codes[i] = code(v)
	}
}

func floatCode(f float64) uint64 {
	switch {
	case f == 0:
		return 0
	case math.IsNaN(f):
		return math.MaxUint64
	}
	return math.Float64bits(f)
}

func (k *key) wordsCode(words []uint64) uint64 {
	buf := make([]byte, 0, 32)
	for _, word := range words {
		buf = binary.LittleEndian.AppendUint64(buf, word)
	}
	return k.long.number(buf)
}

// refine splits groups by the numbers of this key's values.
func (k *key) refine(groups, numbers []int32, codes []uint64) {
	if shift := bits.Len(uint(len(k.values.codes))); shift > k.shift {
		for i, code := range k.pairs.codes {
			k.pairs.codes[i] = code>>k.shift<<shift | code&(1<<k.shift-1)
		}
		if k.shift = shift; len(k.pairs.codes) > 0 {
			k.pairs.rebuild()
		}
	}
	shift := k.shift & 63
	numbers, codes = numbers[:len(groups)], codes[:len(groups)]
	for i, group := range groups {
		codes[i] = uint64(group)<<shift | uint64(numbers[i])
	}
	lookUp(&k.pairs, groups, codes)
}
