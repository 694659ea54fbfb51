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
