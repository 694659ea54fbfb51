//go:build go1.27

package driverkit

import (
	"slices"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/slots"
)

// load reports whether row i has a value, after converting the column if its kind is suitable.
func (c *converted[V]) load(column *frame.Column, i int, suits bool, convert convert.Func[V]) bool {
	if !c.tried && suits {
		c.values = slices.Grow(c.values, column.Len())[:column.Len()]
		n, _ := convert(column, slots.Slice(c.values)) // the row that failed is left to database/sql
		c.values = c.values[:n]
	}
	c.tried = true
	return i < len(c.values)
}

func (v *view) hasInteger(i int) bool { return i < len(v.integers.values) || v.loadIntegers(i) }

func (v *view) loadIntegers(i int) bool {
	return v.integers.load(v.Column, i, v.Kind.IsInteger(), convert.Integers[int64])
}

func (v *view) hasFloat(i int) bool { return i < len(v.floats.values) || v.loadFloats(i) }

func (v *view) loadFloats(i int) bool {
	return v.floats.load(v.Column, i, v.Kind == frame.Float64 || v.Kind.IsDecimal(), convert.Floats[float64])
}

func (v *view) loadTimes(i int, style *convert.Style) bool {
	isTime := v.Kind.IsTemporal() && v.Kind != frame.Duration && (v.Kind != frame.Time || !style.ServerText)
	return v.times.load(v.Column, i, isTime && !style.DatesAsText && style.CheckZone(v.Column) == nil, convert.Times)
}

func (v *view) hasText() bool { return v.offsets != nil || v.loadText() }

// loadText serves the kinds that every style gives a string as their plain text.
func (v *view) loadText() bool {
	switch {
	case v.Kind.IsBytes():
		v.offsets, v.data = v.Buffers()
	case v.Kind.IsDecimal(), v.Kind == frame.UUID:
		convert.Spell(&v.spelled, v.Column)
		v.offsets, v.data = v.spelled.Buffers()
	}
	return v.offsets != nil
}

// Short values of a column share an allocation. It is small, as a program that was
// written for another driver may keep few of its values, and expects them to hold little.
const (
	pieceSize     = 256
	longestShared = 96
)

// take returns row i's text, in memory that no other call returns.
func (p *piece[S]) take(v *view, i int, clone func([]byte) S) S {
	start, end := v.offsets[i], v.offsets[i+1]
	if start < p.from || end > p.to || start == end {
		if start == end || end-start > longestShared {
			return clone(v.data[start:end])
		}
		p.to = start + min(pieceSize, int32(len(v.data))-start)
		p.copied = clone(v.data[start:p.to])
	}
	p.from = end
	first := len(p.copied) - int(p.to-start)
	return p.copied[first : first+int(end-start)]
}

func cloneString(b []byte) string { return string(b) }
func cloneBytes(b []byte) []byte  { return append([]byte{}, b...) }
