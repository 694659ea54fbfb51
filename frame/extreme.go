package frame

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
)

// startExtreme starts a minimum if the side is -1, and a maximum if it is 1.
func startExtreme(c *Column, side int) (a accumulator, t Type, err error) {
	switch c.Kind {
	case Bool:
		a = &extreme[bool]{side: side, compare: compareBools}
	case Int8:
		a = newIntegerExtreme[int8](side, nil)
	case Int16:
		a = newIntegerExtreme[int16](side, nil)
	case Int32:
		a = newIntegerExtreme[int32](side, nil)
	case Date:
		a = newIntegerExtreme(side, compareDates)
	case Int64, Decimal64, Time, Duration:
		a = newIntegerExtreme[int64](side, nil)
	case DateTime, Timestamp:
		a = newIntegerExtreme(side, compareMicros)
	case Uint8:
		a = newIntegerExtreme[uint8](side, nil)
	case Uint16:
		a = newIntegerExtreme[uint16](side, nil)
	case Uint32:
		a = newIntegerExtreme[uint32](side, nil)
	case Uint64:
		a = newIntegerExtreme[uint64](side, nil)
	case Float32:
		a = &extreme[float32]{side: side, compare: cmp.Compare[float32]}
	case Float64:
		a = &extreme[float64]{side: side, compare: cmp.Compare[float64]}
	case Decimal128:
		a = &extreme[Int128]{side: side, compare: compareInt128}
	case Decimal256:
		a = &extreme[Int256]{side: side, compare: compareInt256}
	case DateTimeOffset:
		a = &extreme[Zoned]{side: side, compare: compareZoned}
	case UUID:
		a = &extreme[[16]byte]{side: side, compare: compareUUIDs}
	case String, Bytes:
		a, err = &bytesExtreme{side: side}, refuseNumericText("take the minimum or maximum of", &c.Field)
	default:
		err = refuse("take the minimum or maximum of", &c.Field)
	}
	return a, c.Type, err
}

type extreme[T Element] struct {
	side    int
	compare func(a, b T) int
	best    []T
}

func (a *extreme[T]) grow(n int)                           { a.best = lengthen(a.best, n) }
func (a *extreme[T]) seed(group int32, c *Column, row int) { a.best[group] = Values[T](c)[row] }

func (a *extreme[T]) add(c *Column, groups []int32) error {
	for i, v := range Values[T](c) {
		if best := &a.best[groups[i]]; a.compare(v, *best) == a.side {
			*best = v
		}
	}
	return nil
}

func (a *extreme[T]) emit(dst *Column, from, to int) error {
	Append(dst, a.best[from:to]...)
	return nil
}

// An integerExtreme compares stored numbers, until it meets a date that no calendar has.
type integerExtreme[T integer] struct {
	extreme[T]
	irregular bool
}

func newIntegerExtreme[T integer](side int, compareIrregular func(a, b T) int) accumulator {
	return &integerExtreme[T]{extreme: extreme[T]{side: side, compare: compareIrregular}}
}

func (a *integerExtreme[T]) add(c *Column, groups []int32) error {
	if a.irregular = a.irregular || hasIrregularDates(c); a.irregular {
		return a.extreme.add(c, groups)
	}
	var flip T // complementing both sides reverses their order
	if a.side < 0 {
		flip = ^flip
	}
	best, values := a.best, Values[T](c)[:len(groups)]
	for i, group := range groups {
		if v := values[i]; v^flip > best[group]^flip {
			best[group] = v
		}
	}
	return nil
}

type bytesExtreme struct {
	side int
	best [][]byte
	slab []byte // what is left of the memory from which values are cut
}

func (a *bytesExtreme) grow(n int)                           { a.best = lengthen(a.best, n) }
func (a *bytesExtreme) seed(group int32, c *Column, row int) { a.keep(group, c.Bytes(row)) }

// keep at least doubles a group's room when it runs out, which bounds what is left behind.
func (a *bytesExtreme) keep(group int32, value []byte) {
	kept := a.best[group]
	if len(value) > cap(kept) {
		room := max(len(value), 2*cap(kept))
		if room > len(a.slab) {
			a.slab = make([]byte, max(room, 16<<10))
		}
		kept, a.slab = a.slab[:0:room], a.slab[room:]
	}
	a.best[group] = append(kept[:0], value...)
}

func (a *bytesExtreme) add(c *Column, groups []int32) error {
	for row, group := range groups {
		if v := c.Bytes(row); bytes.Compare(v, a.best[group]) == a.side {
			a.keep(group, v)
		}
	}
	return nil
}

func (a *bytesExtreme) emit(dst *Column, from, to int) error {
	for _, v := range a.best[from:to] {
		if len(v) > math.MaxInt32-len(dst.data) {
			return fmt.Errorf("frame: %d values of column %q need 2 GiB or more", to-from, dst.Name)
		}
		dst.AppendBytes(v)
	}
	return nil
}
