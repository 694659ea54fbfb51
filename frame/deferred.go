package frame

import "sync"

// A deferred is the rows that a filter chose from another frame. A column is
// copied when it is first asked for, so those that nobody reads cost nothing.
type deferred struct {
	source *Frame
	rows   []int32
	copied []sync.Once // by column; goroutines may share a frame that they only read
}

func (f *Frame) gather(i int) {
	d, c := f.deferred, &f.columns[i]
	d.copied[i].Do(func() {
		c.Truncate(0)
		c.AppendRows(d.source.Column(i), d.rows)
	})
}

// settle makes f an ordinary frame, before it is changed.
func (f *Frame) settle() {
	if f.deferred == nil {
		return
	}
	for i := range f.columns {
		f.gather(i)
	}
	f.deferred = nil
}
