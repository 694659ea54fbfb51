package frame

import (
	"math/bits"
	"sync"
)

// Filter yields the rows for which the predicate is true: not those for which
// it is false or, because of a NULL, unknown. Only the columns that are read
// from its frames are ever copied.
func Filter(in Stream, where Predicate) Stream {
	return func(yield func(*Frame, error) bool) {
		var state filter
		yielded := false
		for f, err := range in {
			if err == nil && state.test == nil {
				err = state.bind(f, where)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			if out := state.apply(f); out != nil {
				if yielded = true; !yield(out, nil) {
					return
				}
			}
		}
		if !yielded && state.test != nil {
			yield(state.out, nil)
		}
	}
}

type filter struct {
	test   test
	marks  marks
	chosen deferred
	out    *Frame
}

func (s *filter) bind(f *Frame, where Predicate) (err error) {
	s.out = New(f.Fields()...)
	s.chosen.copied = make([]sync.Once, f.Width())
	s.test, err = where.compile(f, true)
	return err
}

// apply returns the rows of f that pass, or nil if there are none.
func (s *filter) apply(f *Frame) *Frame {
	n := f.Len()
	s.marks = resize(s.marks, (n+63)/64)
	s.test(f, s.marks)
	if n%64 != 0 {
		s.marks[n/64] &= 1<<(n%64) - 1
	}
	switch count := s.marks.count(); count {
	case 0:
		return nil
	case n:
		return f
	default:
		s.chosen.source, s.chosen.rows = f, resize(s.chosen.rows, n)[:count]
	}
	s.marks.list(s.chosen.rows)
	clear(s.chosen.copied)
	s.out.deferred = &s.chosen
	return s.out
}

// marks has a bit for each row of a frame. Those past the last row mean nothing.
type marks []uint64

func (m marks) mark(row int) { m[uint(row)/64] |= 1 << (uint(row) % 64) }

func (m marks) invert() {
	for i := range m {
		m[i] = ^m[i]
	}
}

func (m marks) unmarkNulls(c *Column) {
	if !c.HasNulls() {
		return
	}
	for i, valid := range c.valid {
		m[i/8] &^= uint64(^valid) << (i % 8 * 8)
	}
}

func (m marks) count() (n int) {
	for _, word := range m {
		n += bits.OnesCount64(word)
	}
	return n
}

// list fills rows, whose length is the count, with the marked rows.
func (m marks) list(rows []int32) {
	n := 0
	for i, word := range m {
		for first := int32(i * 64); word != 0; word &= word - 1 {
			rows[n] = first + int32(bits.TrailingZeros64(word))
			n++
		}
	}
}
