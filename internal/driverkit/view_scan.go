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

// lookUp stores row i's value, if that has been converted.
func (c *converted[V]) lookUp(d *V, i int) bool {
	if d == nil || uint(i) >= uint(len(c.values)) {
		return false
	}
	*d = c.values[i]
	return true
}

func (v *view) hasInteger(i int) bool { return i < len(v.integers.values) || v.loadIntegers(i) }

func (v *view) loadIntegers(i int) bool {
	return v.integers.load(v.Column, i, v.Kind.IsInteger(), convert.Integers[int64])
}

func (v *view) hasFloat(i int) bool { return i < len(v.floats.values) || v.loadFloats(i) }

func (v *view) loadFloats(i int) bool {
	return v.floats.load(v.Column, i, v.Kind == frame.Float64 || v.Kind.IsDecimal() || convert.IsDecimalText(v.Column), convert.Floats[float64])
}

func (v *view) hasTime(i int, style *convert.Style) bool {
	return i < len(v.times.values) || v.loadTimes(i, style)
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

// cut returns the text between two offsets, if the piece has it and has not given it out.
func (p *piece[S]) cut(start, end int32) (_ S, ok bool) {
	if start < p.from || end > p.to || start == end {
		return *new(S), false
	}
	p.from = end
	return p.copied[start-p.base : end-p.base], true
}

// renew is cut for any text, from a new piece or in memory of its own.
func (p *piece[S]) renew(data []byte, start, end int32, clone func([]byte) S) S {
	if start == end || end-start > longestShared {
		return clone(data[start:end])
	}
	p.base, p.from, p.to = start, end, start+min(pieceSize, int32(len(data))-start)
	p.copied = clone(data[start:p.to])
	return p.copied[:end-start]
}

func (v *view) string(i int) string {
	start, end := v.offsets[i], v.offsets[i+1]
	if s, ok := v.strings.cut(start, end); ok {
		return s
	}
	return v.strings.renew(v.data, start, end, func(b []byte) string { return string(b) })
}

func (v *view) clone(i int) []byte {
	start, end := v.offsets[i], v.offsets[i+1]
	b, ok := v.bytes.cut(start, end)
	if !ok {
		b = v.bytes.renew(v.data, start, end, func(b []byte) []byte { return append([]byte{}, b...) })
	}
	return slices.Clip(b)
}

// pointTo returns a new copy of row i's value. A few share an allocation.
func (c *converted[V]) pointTo(i int) *V {
	const shared = 8
	if c.taken == len(c.copies) {
		c.copies, c.taken = make([]V, min(shared, len(c.values)-i)), 0
	}
	p := &c.copies[c.taken]
	*p = c.values[i]
	c.taken++
	return p
}
