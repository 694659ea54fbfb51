package arrow

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// fit returns the first row, from from up to to, that takes the text or bytes
// past room. The rows of dictionaries and views share bytes, and a frame's do not.
func fit(size func(int) int, from, to, room int) int {
	for i := from; i < to; i++ {
		if room -= size(i); room < 0 {
			return i
		}
	}
	return to
}

// sizes returns a function that gives each row's bytes, or nil for a type of few bytes.
func sizes(a arrow.Array) func(i int) int {
	var size func(int) int
	switch a := a.(type) {
	case array.ExtensionArray:
		size = sizes(a.Storage())
	case *array.Dictionary:
		if entry := sizes(a.Dictionary()); entry != nil {
			size = func(i int) int { return entry(a.GetValueIndex(i)) }
		}
	case *array.RunEndEncoded:
		if entry := sizes(a.Values()); entry != nil {
			return func(i int) int { return entry(a.GetPhysicalIndex(i)) }
		}
	case interface{ ValueLen(int) int }:
		size = a.ValueLen
	case *array.FixedSizeBinary:
		size = func(i int) int { return len(a.Value(i)) }
	}
	if size == nil || a.NullN() == 0 {
		return size
	}
	return func(i int) int {
		if a.IsNull(i) {
			return 0
		}
		return size(i)
	}
}
