package frame

import (
	"reflect"
	"slices"
)

// Values returns the values of a fixed-width column. T is the element type
// that the column's [Kind] names.
func Values[T Element](c *Column) []T { return vectorOf[T](c).values }

// Extend adds n rows to a fixed-width column and returns their slots, which
// hold stale values: the caller sets every one.
func Extend[T Element](c *Column, n int) []T {
	v := vectorOf[T](c)
	first := len(v.values)
	v.values = slices.Grow(v.values, n)[:first+n]
	return v.values[first:]
}

// Append appends values to a fixed-width column.
func Append[T Element](c *Column, values ...T) {
	v := vectorOf[T](c)
	v.values = append(v.values, values...)
}

// An Appender appends values to one fixed-width column, whose type was checked
// when the appender was made. It stays valid until the column gets a new field.
type Appender[T Element] struct{ vector *vector[T] }

// NewAppender returns an appender for c.
func NewAppender[T Element](c *Column) Appender[T] { return Appender[T]{vectorOf[T](c)} }

// Append appends one value.
func (a Appender[T]) Append(value T) { a.vector.values = append(a.vector.values, value) }

// A store is a vector of any element type.
type store interface {
	len() int
	truncate(n int)
	appendZero()
	appendRange(src store, from, to int)
	appendRows(src store, rows []int32)
	appendEncoded(dst []byte, i int) []byte
	appendDecoded(encoded []byte)
	footprint() int
}

type vector[T Element] struct{ values []T }

func vectorOf[T Element](c *Column) *vector[T] {
	v, ok := c.fixed.(*vector[T])
	if !ok {
		c.misuse(reflect.TypeFor[T]().String())
	}
	return v
}

func (v *vector[T]) len() int       { return len(v.values) }
func (v *vector[T]) truncate(n int) { v.values = v.values[:n] }
func (v *vector[T]) footprint() int { return cap(v.values) * int(reflect.TypeFor[T]().Size()) }

func (v *vector[T]) appendZero() {
	var zero T
	v.values = append(v.values, zero)
}

func (v *vector[T]) appendRange(src store, from, to int) {
	v.values = append(v.values, src.(*vector[T]).values[from:to]...)
}

func (v *vector[T]) appendRows(src store, rows []int32) {
	from, first := src.(*vector[T]).values, len(v.values)
	v.values = slices.Grow(v.values, len(rows))[:first+len(rows)]
	to := v.values[first:][:len(rows)]
	for i, row := range rows {
		to[i] = from[row]
	}
}

func (c *Column) selectStore() {
	switch c.Kind {
	case Bool:
		useVector[bool](c)
	case Int8:
		useVector[int8](c)
	case Int16:
		useVector[int16](c)
	case Int32, Date:
		useVector[int32](c)
	case Int64, Decimal64, Time, Duration, DateTime, Timestamp:
		useVector[int64](c)
	case Uint8:
		useVector[uint8](c)
	case Uint16:
		useVector[uint16](c)
	case Uint32:
		useVector[uint32](c)
	case Uint64:
		useVector[uint64](c)
	case Float32:
		useVector[float32](c)
	case Float64:
		useVector[float64](c)
	case Decimal128:
		useVector[Int128](c)
	case Decimal256:
		useVector[Int256](c)
	case DateTimeOffset:
		useVector[Zoned](c)
	case UUID:
		useVector[[16]byte](c)
	case String, Bytes, Variant:
		c.fixed = nil
	default:
		c.misuse("if it had a valid kind")
	}
}

func useVector[T Element](c *Column) {
	for _, s := range c.spare {
		if _, ok := s.(*vector[T]); ok {
			c.fixed = s
			return
		}
	}
	c.fixed = new(vector[T])
	c.spare = append(c.spare, c.fixed)
}
