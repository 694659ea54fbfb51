package frame

import (
	"encoding/binary"
	"math"
)

// IsNull reports whether row i is NULL.
func (c *Column) IsNull(i int) bool {
	at := uint(i) / 8
	return at < uint(len(c.valid)) && c.valid[at]>>(uint(i)%8)&1 == 0
}

// HasNulls reports whether any row is NULL.
func (c *Column) HasNulls() bool {
	valid := c.valid
	for len(valid) >= 8 && binary.LittleEndian.Uint64(valid) == math.MaxUint64 {
		valid = valid[8:]
	}
	for _, b := range valid {
		if b != 0xff {
			return true
		}
	}
	return false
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
