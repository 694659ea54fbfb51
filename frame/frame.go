package frame

import (
	"iter"
	"slices"
)

// A Stream is a sequence of frames that have the same fields. Each frame is
// lent until the next. A stream without rows has one empty frame, for its
// fields, and an error is a stream's last element.
type Stream = iter.Seq2[*Frame, error]

// A Frame is a batch of rows, held as columns of equal length. The zero value
// has no columns.
type Frame struct {
	columns  []Column
	deferred *deferred // set in the frames of a filter
}

// New returns an empty frame that has the given fields.
func New(fields ...Field) *Frame {
	f := new(Frame)
	f.SetFields(fields)
	return f
}

// SetFields empties the frame and gives it new fields, reusing its memory.
func (f *Frame) SetFields(fields []Field) {
	f.deferred = nil
	f.columns = slices.Grow(f.columns[:0], len(fields))[:len(fields)]
	for i := range fields {
		f.columns[i].SetField(fields[i])
	}
}

// Fields returns a copy of the frame's fields.
func (f *Frame) Fields() []Field {
	fields := make([]Field, len(f.columns))
	for i := range f.columns {
		fields[i] = f.columns[i].Field
	}
	return fields
}

// Len returns the number of rows.
func (f *Frame) Len() int {
	if len(f.columns) == 0 {
		return 0
	}
	if f.deferred != nil {
		return len(f.deferred.rows)
	}
	return f.columns[0].Len()
}

// Width returns the number of columns.
func (f *Frame) Width() int { return len(f.columns) }

// Column returns column i.
func (f *Frame) Column(i int) *Column {
	if f.deferred != nil {
		f.gather(i)
	}
	return &f.columns[i]
}

// Index returns the position of the first column with the given name, or -1.
func (f *Frame) Index(name string) int {
	for i := range f.columns {
		if f.columns[i].Name == name {
			return i
		}
	}
	return -1
}

// Truncate keeps the first n rows, and the memory of the rest.
func (f *Frame) Truncate(n int) {
	f.settle()
	for i := range f.columns {
		f.columns[i].Truncate(n)
	}
}

// AppendRange appends rows from up to to of a frame whose columns have the same kinds.
func (f *Frame) AppendRange(src *Frame, from, to int) {
	f.settle()
	for i := range f.columns {
		f.columns[i].AppendRange(src.Column(i), from, to)
	}
}

// Clone returns a copy that shares no memory with f.
func (f *Frame) Clone() *Frame {
	clone := New(f.Fields()...)
	clone.AppendRange(f, 0, f.Len())
	return clone
}

// Footprint returns the bytes of memory that the frame holds for values, used
// or not. A pool can drop frames that have grown large.
func (f *Frame) Footprint() int {
	total := 0
	all := f.columns[:cap(f.columns)]
	for i := range all {
		total += all[i].footprint()
	}
	return total
}
