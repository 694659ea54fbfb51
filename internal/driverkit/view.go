package driverkit

import (
	"slices"
	"sync"
	"time"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/slots"
)

// A view is a column as rows.Scan takes it. The first destination that asks for a Go
// type has the whole column converted to that, which leaves each later row a lookup.
type view struct {
	*frame.Column
	hasNulls bool

	integers converted[int64]
	floats   converted[float64]
	times    converted[time.Time]
}

// converted are a column's values up to the first that does not fit.
type converted[V any] struct {
	values []V
	tried  bool
}

func (c *converted[V]) reset() { c.values, c.tried = c.values[:0], false }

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

// A scanFrame is the frame that a driver fills for rows.Scan.
type scanFrame struct {
	frame.Frame
	views []view
}

var scanFrames = sync.Pool{New: func() any { return new(scanFrame) }}

// see makes the views show the frame's present rows.
func (f *scanFrame) see() []view {
	f.views = slices.Grow(f.views[:0], f.Width())[:f.Width()]
	for i := range f.views {
		v := &f.views[i]
		v.Column = f.Column(i)
		v.hasNulls = v.HasNulls()
		v.integers.reset()
		v.floats.reset()
		v.times.reset()
	}
	return f.views
}

func (f *scanFrame) release() {
	size := f.Footprint()
	for _, v := range f.views[:cap(f.views)] {
		size += 8 * (cap(v.integers.values) + cap(v.floats.values) + 3*cap(v.times.values))
	}
	if size <= maxPooled {
		f.SetFields(nil)
		scanFrames.Put(f)
	}
}
