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

	offsets []int32 // with data, the text of the values; nil until it is wanted
	data    []byte
	spelled frame.Column // holds them, unless the column does
	strings piece[string]
	bytes   piece[[]byte]
}

// A piece is a copy of some of a view's data, from which values are cut.
//
//nolint:unused // before Go 1.27
type piece[S string | []byte] struct {
	copied   S
	base     int32 // where copied starts
	from, to int32 // what is left to cut
}

// converted are a column's values up to the first that does not fit.
//
//nolint:unused // before Go 1.27
type converted[V any] struct {
	values []V
	tried  bool

	copies []V // for pointers
	taken  int
}

func (c *converted[V]) reset() { *c = converted[V]{values: c.values[:0]} }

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
		v.forgetText()
	}
	return f.views
}

func (v *view) forgetText() {
	v.offsets, v.data, v.strings, v.bytes = nil, nil, piece[string]{}, piece[[]byte]{}
}

func (f *scanFrame) release() {
	size := f.Footprint()
	for i := range cap(f.views) {
		v := &f.views[:i+1][i]
		v.forgetText()
		offsets, data := v.spelled.Buffers()
		size += 4*cap(offsets) + cap(data) + 8*(cap(v.integers.values)+cap(v.floats.values)+3*cap(v.times.values))
	}
	if size <= maxPooled {
		f.SetFields(nil)
		scanFrames.Put(f)
	}
}
