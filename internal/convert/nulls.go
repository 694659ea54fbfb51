package convert

import (
	"math/bits"
	"slices"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/slots"
)

// The loops here visit only the rows whose bits are set. Asking each row whether it is NULL
// would be a branch that no processor can predict.

// rowsBelow returns a bit for each of the 64 rows from first on that is below n.
func rowsBelow(n, first int) uint64 { return 1<<uint(n-first) - 1 }

// clearNulls gives the zero value to the NULLs among the first n rows.
func clearNulls[V any](c *frame.Column, dst slots.Of[V], n int) {
	var zero V
	for first := 0; first < n; first += 64 {
		for nulls := c.NullBits(first/64) & rowsBelow(n, first); nulls != 0; nulls &= nulls - 1 {
			dst.Set(first+bits.TrailingZeros64(nulls), zero)
		}
	}
}

// Pointers converts a column into pointers to new values, which share an array. A NULL is nil.
func Pointers[V any](s *Slabs, c *frame.Column, dst slots.Of[*V], read func(*Slabs, *frame.Column, slots.Of[V]) (int, error)) (int, error) {
	dst.Limit(c.Len())
	if !c.HasNulls() || c.Kind.IsBytes() || c.Kind == frame.Variant { // bytes cost more to move than their NULLs' slots
		values := make([]V, c.Len())
		n, err := read(s, c, slots.Slice(values))
		for i := range values[:n] {
			dst.Set(i, &values[i])
		}
		clearNulls(c, dst, n)
		return n, err
	}
	rows := s.dropNulls(c)
	values := make([]V, len(rows))
	n, err := read(s, &s.present, slots.Slice(values))
	clearNulls(c, dst, c.Len())
	for i, row := range rows[:n] {
		dst.Set(int(row), &values[i])
	}
	if n < len(rows) {
		return int(rows[n]), err
	}
	return c.Len(), err
}

// dropNulls copies to present the values of c that are not NULL, and returns their rows.
func (s *Slabs) dropNulls(c *frame.Column) []int32 {
	rows := slices.Grow(s.rows[:0], c.Len())
	for first, n := 0, c.Len(); first < n; first += 64 {
		for set := ^c.NullBits(first/64) & rowsBelow(n, first); set != 0; set &= set - 1 {
			rows = append(rows, int32(first+bits.TrailingZeros64(set)))
		}
	}
	s.rows = rows
	s.present.SetField(c.Field)
	s.present.AppendRows(c, rows)
	return rows
}
