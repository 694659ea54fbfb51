package frame

import (
	"fmt"
	"math"
	"slices"

	"github.com/millrace/millrace/internal/peek"
)

// A Column is the values of one field, a value for each row. The slot of a NULL
// holds zero or no bytes. The zero Column is ready for [Column.SetField].
//
// The field may be renamed or relabelled in place, but only SetField may change its kind.
type Column struct {
	Field

	fixed store   // nil for String, Bytes and Variant
	spare []store // every store made so far, for SetField to reuse

	offsets []int32 // row i is data[offsets[i]:offsets[i+1]]
	data    []byte

	// A clear bit is a NULL. Rows past the end are not NULL, so appending a
	// value never touches it; for that, bits past the last row stay set.
	valid []byte
}

// SetField empties the column and gives it a new field, reusing its memory.
func (c *Column) SetField(field Field) {
	c.Field = field
	c.selectStore()
	if c.fixed == nil && len(c.offsets) == 0 {
		c.offsets = make([]int32, 1, 4)
	}
	c.Truncate(0)
}

// Len returns the number of rows.
func (c *Column) Len() int {
	if c.fixed != nil {
		return c.fixed.len()
	}
	return max(len(c.offsets)-1, 0)
}

// Truncate keeps the first n rows, and the memory of the rest.
func (c *Column) Truncate(n int) {
	if n > 0 && n >= c.Len() {
		return
	}
	if c.fixed != nil {
		c.fixed.truncate(n)
	} else if len(c.offsets) > 0 {
		c.offsets, c.data = c.offsets[:n+1], c.data[:c.offsets[n]]
	}
	c.valid = c.valid[:min(len(c.valid), (n+7)/8)]
	if n/8 < len(c.valid) {
		c.valid[n/8] |= 0xff << (n % 8)
	}
}

// Bytes returns the value in row i of a String or Bytes column. It is valid
// for as long as the frame is.
func (c *Column) Bytes(i int) []byte {
	start, end := c.offsets[i], c.offsets[i+1]
	return c.data[start:end:end]
}

// Buffers returns a String or Bytes column's storage: row i is
// data[offsets[i]:offsets[i+1]], and offsets[0] is 0.
func (c *Column) Buffers() (offsets []int32, data []byte) {
	c.mustVary()
	return c.offsets, c.data
}

// SetBuffers stores the results of appending to what [Column.Buffers] returned,
// which is the fastest way to add many values.
func (c *Column) SetBuffers(offsets []int32, data []byte) {
	c.mustVary()
	c.offsets, c.data = offsets, data
	if offsets[len(offsets)-1] != c.end() {
		panic(fmt.Sprintf("frame: the offsets of column %q do not end where its data does", c.Name))
	}
}

// AppendBytes appends a value to a String or Bytes column. A column holds less than 2 GiB.
func (c *Column) AppendBytes(value []byte) {
	c.mustVary()
	c.data = append(c.data, value...)
	c.offsets = append(c.offsets, c.end())
}

// AppendString is [Column.AppendBytes] for a string.
func (c *Column) AppendString(value string) {
	c.mustVary()
	c.data = append(c.data, value...)
	c.offsets = append(c.offsets, c.end())
}

// AppendRange appends rows from up to to of a column of the same kind.
func (c *Column) AppendRange(src *Column, from, to int) {
	first := c.Len()
	if c.fixed != nil {
		c.fixed.appendRange(src.fixed, from, to)
	} else {
		shift := c.end() - src.offsets[from]
		c.data = append(c.data, src.data[src.offsets[from]:src.offsets[to]]...)
		c.end()
		c.offsets = slices.Grow(c.offsets, to-from)
		for _, offset := range src.offsets[from+1 : to+1] {
			c.offsets = append(c.offsets, offset+shift)
		}
	}
	if src.HasNulls() {
		for i := from; i < to; i++ {
			if src.IsNull(i) {
				c.SetNull(first + i - from)
			}
		}
	}
}

// AppendRows appends the listed rows of a column of the same kind.
func (c *Column) AppendRows(src *Column, rows []int32) {
	first := c.Len()
	c.appendValues(src, rows)
	if src.HasNulls() {
		for i, row := range rows {
			if src.IsNull(int(row)) {
				c.SetNull(first + i)
			}
		}
	}
}

// appendValues is AppendRows without the marks of NULLs.
func (c *Column) appendValues(src *Column, rows []int32) {
	if c.fixed != nil {
		c.fixed.appendRows(src.fixed, rows)
		return
	}
	first := len(c.offsets)
	c.offsets = slices.Grow(c.offsets, len(rows))[:first+len(rows)]
	ends := c.offsets[first:]
	for i := 0; ; i++ {
		copied, size := copyShortValues(c.data, ends[i:], src, rows[i:])
		if c.data, i = c.data[:size], i+copied; i == len(rows) {
			break
		}
		c.data = append(c.data, src.Bytes(int(rows[i]))...)
		ends[i] = int32(len(c.data))
	}
	c.end()
}

// copyShortValues appends values to dst, up to the first that is long or near the
// end of either buffer. It moves a fixed number of bytes for each and makes no call.
func copyShortValues(dst []byte, ends []int32, src *Column, rows []int32) (copied, size int) {
	const short = 32
	to, lastTo, at := peek.Into(dst), cap(dst)-short, len(dst)
	from, lastFrom, offsets := peek.Into(src.data), len(src.data)-short, src.offsets
	ends = ends[:len(rows)]
	for i, row := range rows {
		start := int(offsets[row])
		n := int(offsets[int(row)+1]) - start
		if uint(n) > short || start < 0 || start > lastFrom || at > lastTo {
			return i, at
		}
		to.Copy32(at, from, start)
		at += n
		ends[i] = int32(at)
	}
	return len(rows), at
}

func (c *Column) end() int32 {
	if len(c.data) > math.MaxInt32 {
		panic("frame: a column holds 2 GiB or more")
	}
	return int32(len(c.data))
}

func (c *Column) mustVary() {
	if c.fixed != nil {
		c.misuse("bytes")
	}
}

func (c *Column) misuse(as string) {
	panic(fmt.Sprintf("frame: column %q, of kind %s, is used as %s", c.Name, c.Kind, as))
}

func (c *Column) footprint() int {
	total := cap(c.data) + 4*cap(c.offsets) + cap(c.valid)
	for _, s := range c.spare {
		total += s.footprint()
	}
	return total
}
