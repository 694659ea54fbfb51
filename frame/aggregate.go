package frame

import (
	"errors"
	"slices"
)

// An Aggregate is a column that [Group] computes for each group. All but [Count]
// skip NULLs, and Sum, Min and Max are NULL for a group that has nothing else.
type Aggregate struct {
	name, column string
	ofRows       bool
	start        func(input *Column) (accumulator, Type, error)
}

// As returns the aggregate under another column name.
func (a Aggregate) As(name string) Aggregate {
	a.name = name
	return a
}

// Count is the number of rows, as an Int64 named "count".
func Count() Aggregate { return Aggregate{name: "count", ofRows: true, start: startCount} }

// CountOf is the number of values that are not NULL, as an Int64 named "count(column)".
func CountOf(column string) Aggregate { return aggregate("count", column, startCount) }

// Sum is the total of a numeric column, named "sum(column)". Signed integers give
// an Int64, unsigned ones a Uint64 and floats a Float64. A Decimal64 gives a
// decimal of 38 digits, and wider ones of 76. A total that does not fit is an
// error. Totals of integers and decimals are exact, whatever the order of the rows.
func Sum(column string) Aggregate { return aggregate("sum", column, startSum) }

// Min is the least value in the order of [Less], named "min(column)".
func Min(column string) Aggregate {
	return aggregate("min", column, func(c *Column) (accumulator, Type, error) { return startExtreme(c, -1) })
}

// Max is the greatest value in the order of [Less], named "max(column)".
func Max(column string) Aggregate {
	return aggregate("max", column, func(c *Column) (accumulator, Type, error) { return startExtreme(c, +1) })
}

func aggregate(function, column string, start func(*Column) (accumulator, Type, error)) Aggregate {
	return Aggregate{name: function + "(" + column + ")", column: column, start: start}
}

// An accumulator holds one aggregate's state for every group. It never sees a NULL.
type accumulator interface {
	// grow makes room for n groups in all.
	grow(n int)
	// add takes in row i of c for groups[i].
	add(c *Column, groups []int32) error
	// emit appends the results of some groups, with zero for those that had no value.
	emit(dst *Column, from, to int) error
}

// A seeder is an accumulator that is shown each group's first value before it is added.
type seeder interface {
	seed(group int32, c *Column, row int)
}

// A tally feeds an accumulator, and does what SQL asks about NULLs.
type tally struct {
	accumulator accumulator
	at          int // in the input, or -1 to count rows
	nullable    bool
	seen        []bool // by group: whether it has had a value
	unseen      int

	// The rows of the current frame that are not NULL.
	rows, groups []int32
	values       Column
}

func (t *tally) bind(f *Frame, a Aggregate) (out Field, err error) {
	if a.start == nil {
		return out, errors.New("frame: the zero Aggregate computes nothing; make one with Count, Sum, Min or Max")
	}
	var input *Column
	if t.at = -1; !a.ofRows {
		if t.at, err = f.find(a.column); err != nil {
			return out, err
		}
		input = f.Column(t.at)
		t.values.SetField(input.Field)
	}
	t.accumulator, out.Type, err = a.start(input)
	_, out.NotNull = t.accumulator.(*counter)
	out.Name, t.nullable = a.name, !out.NotNull
	return out, err
}

func (t *tally) add(f *Frame, groups []int32, size int) error {
	t.accumulator.grow(size)
	if t.at < 0 {
		return t.accumulator.add(nil, groups)
	}
	c := f.Column(t.at)
	if c.HasNulls() {
		c, groups = t.dropNulls(c, groups)
	}
	if t.nullable {
		t.noteFirstValues(c, groups, size)
	}
	return t.accumulator.add(c, groups)
}

func (t *tally) dropNulls(c *Column, groups []int32) (*Column, []int32) {
	t.rows, t.groups = resize(t.rows, len(groups)), resize(t.groups, len(groups))
	n := 0
	for row, group := range groups {
		t.rows[n], t.groups[n] = int32(row), group
		n += oneIf(!c.IsNull(row))
	}
	if t.nullable { // a count needs no values
		t.values.Truncate(0)
		t.values.appendValues(c, t.rows[:n])
	}
	return &t.values, t.groups[:n]
}

func (t *tally) noteFirstValues(c *Column, groups []int32, size int) {
	t.unseen += size - len(t.seen)
	t.seen = lengthen(t.seen, size)
	seeder, _ := t.accumulator.(seeder)
	for row := 0; row < len(groups) && t.unseen > 0; row++ {
		if group := groups[row]; !t.seen[group] {
			t.seen[group] = true
			t.unseen--
			if seeder != nil {
				seeder.seed(group, c, row)
			}
		}
	}
}

func (t *tally) emit(dst *Column, from, to int) error {
	if err := t.accumulator.emit(dst, from, to); err != nil || t.unseen == 0 {
		return err
	}
	for i, seen := range t.seen[from:to] {
		if !seen {
			dst.SetNull(i)
		}
	}
	return nil
}

// lengthen extends s, which has never been longer, to n elements that are zero.
func lengthen[T any](s []T, n int) []T {
	if n > cap(s) {
		s = slices.Grow(s, max(n-len(s), len(s)))
	}
	return s[:n]
}

type counter struct{ counts []int64 }

func startCount(*Column) (accumulator, Type, error) { return new(counter), Type{Kind: Int64}, nil }

func (a *counter) grow(n int) { a.counts = lengthen(a.counts, n) }

func (a *counter) add(_ *Column, groups []int32) error {
	counts := a.counts
	if len(counts) == 1 {
		counts[0] += int64(len(groups))
		return nil
	}
	for _, group := range groups {
		counts[group]++
	}
	return nil
}

func (a *counter) emit(dst *Column, from, to int) error {
	Append(dst, a.counts[from:to]...)
	return nil
}
