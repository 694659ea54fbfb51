package driverkit

import (
	"slices"
	"sync"
	"time"

	"github.com/millrace/millrace/frame"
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
