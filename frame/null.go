package frame

import (
	"encoding/binary"
	"math/bits"
)

// IsNull reports whether row i is NULL.
func (c *Column) IsNull(i int) bool {
	at := uint(i) / 8
	return at < uint(len(c.valid)) && c.valid[at]>>(uint(i)%8)&1 == 0
}

// HasNulls reports whether any row is NULL.
func (c *Column) HasNulls() bool { return len(c.valid) > 0 && c.NextNull(0) >= 0 }

// NextNull returns the first NULL from row i on, or -1 if there is none.
func (c *Column) NextNull(i int) int {
	at, skip := uint(i)/8, uint(i)%8
	for ; at+8 <= uint(len(c.valid)); at, skip = at+8, 0 {
		if nulls := ^binary.LittleEndian.Uint64(c.valid[at:]) >> skip; nulls != 0 {
			return int(8*at+skip) + bits.TrailingZeros64(nulls)
		}
	}
	for ; at < uint(len(c.valid)); at, skip = at+1, 0 {
		if nulls := ^c.valid[at] >> skip; nulls != 0 {
			return int(8*at+skip) + bits.TrailingZeros8(nulls)
		}
	}
	return -1
}

// NullBits returns a bit for each NULL among 64 rows, the lowest for row 64*word.
func (c *Column) NullBits(word int) uint64 {
	rest := c.valid[min(8*word, len(c.valid)):]
	if len(rest) >= 8 {
		return ^binary.LittleEndian.Uint64(rest)
	}
	var nulls uint64
	for i, valid := range rest {
		nulls |= uint64(^valid) << (8 * i)
	}
	return nulls
}

// AppendNull appends a NULL.
func (c *Column) AppendNull() {
	if c.fixed != nil {
		c.fixed.appendZero()
	} else {
		c.offsets = append(c.offsets, c.end())
	}
	c.SetNull(c.Len() - 1)
}

// SetNull marks row i, whose slot holds zero or no bytes, as NULL.
func (c *Column) SetNull(i int) {
	c.cover(i + 1)
	c.valid[i/8] &^= 1 << (uint(i) % 8)
}

// Validity returns the column's bitmap of NULLs: bit i%8 of byte i/8 is clear
// if row i is NULL. Clearing a bit is [Column.SetNull]; bits past the last row
// must stay set.
//
// Validity extends the bitmap to every row first, so unlike the other
// accessors it counts as a write when goroutines share the column.
func (c *Column) Validity() []byte {
	c.cover(c.Len())
	return c.valid
}

func (c *Column) cover(rows int) {
	const allValid = "\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff"
	for size := (rows + 7) / 8; len(c.valid) < size; {
		c.valid = append(c.valid, allValid...)[:min(size, len(c.valid)+len(allValid))]
	}
}
