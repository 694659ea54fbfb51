package tds

import (
	"slices"

	"github.com/millrace/millrace/frame"
)

// A columnEncoder encodes some rows of one column at a time.
type columnEncoder struct {
	codec
	wire []byte // the values, each with its length
	ends []int  // value i is wire[ends[i]:ends[i+1]]

	words []uint64 // scratch for encodeQuickly

	src     *frame.Column
	nulls   bool // src has some
	omitted bool // the server supplies the column's default
	column  Column
	base    frame.Column // the value inside a Variant
}

func (c *columnEncoder) bind(src *frame.Column, exact bool) {
	c.src, c.nulls, c.exact = src, src.HasNulls(), exact
}

// fitting returns how many of n rows can be encoded at once in modest memory.
func (c *columnEncoder) fitting(from, n int) int {
	if k := c.src.Kind; k == frame.String || k == frame.Bytes || k == frame.Variant {
		offsets, _ := c.src.Buffers()
		for n > 1 && offsets[from+n]-offsets[from] > encodeBytes {
			n /= 2
		}
	}
	return n
}

// encode encodes n rows. After an error, ends covers those before it.
func (c *columnEncoder) encode(from, n int) error {
	c.wire, c.ends = c.wire[:0], append(slices.Grow(c.ends[:0], n+1), 0)
	src := c.src
	switch f := c.sql.family; {
	case c.omitted:
		c.ends = append(c.ends, make([]int, n)...)
		return nil
	case f == familyVariant:
		return c.each(from, n, func(dst []byte, row int) ([]byte, error) {
			return c.appendVariant(dst, c.column.Collation, src, row, &c.base)
		})
	case c.encodeQuickly(from, n):
		return nil
	case src.Kind == frame.Bool:
		values := frame.Values[bool](src)
		return c.each(from, n, func(dst []byte, row int) ([]byte, error) { return c.appendInt(dst, bit(values[row])) })
	case src.Kind == frame.Float64:
		values := frame.Values[float64](src)
		return c.each(from, n, func(dst []byte, row int) ([]byte, error) { return c.appendFloat(dst, values[row], 64) })
	case src.Kind == frame.Float32:
		values := frame.Values[float32](src)
		return c.each(from, n, func(dst []byte, row int) ([]byte, error) { return c.appendFloat(dst, float64(values[row]), 32) })
	case src.Kind == frame.UUID:
		values := frame.Values[[16]byte](src)
		return c.each(from, n, func(dst []byte, row int) ([]byte, error) { return c.appendUUID(dst, values[row]) })
	case src.Kind == frame.String, src.Kind == frame.Bytes && f == familyBinary:
		return c.encodeText(from, n)
	case (f == familyDecimal || f == familyMoney) && src.Scale == int(c.scale) && src.Kind == frame.Decimal64:
		values := frame.Values[int64](src)
		return c.each(from, n, func(dst []byte, row int) ([]byte, error) {
			return c.appendUnscaled(dst, frame.Int128{uint64(values[row]), uint64(values[row] >> 63)})
		})
	case (f == familyDecimal || f == familyMoney) && src.Scale == int(c.scale) && src.Kind == frame.Decimal128:
		values := frame.Values[frame.Int128](src)
		return c.each(from, n, func(dst []byte, row int) ([]byte, error) { return c.appendUnscaled(dst, values[row]) })
	case c.isTemporal() && (src.Kind == c.sql.kind || src.Kind == frame.Timestamp):
		return c.encodeTimes(from, n)
	}
	return c.each(from, n, func(dst []byte, row int) ([]byte, error) { return c.appendOne(dst, src, row) })
}

// each encodes n rows, with put for those that are not NULL.
func (c *columnEncoder) each(from, n int, put func(dst []byte, row int) ([]byte, error)) (err error) {
	wire, ends := c.wire, c.ends
	for row := from; row < from+n; row++ {
		if !c.nulls || !c.src.IsNull(row) {
			wire, err = put(wire, row)
		} else if wire = c.appendNull(wire); c.layout == layoutFixed && c.size > 0 {
			err = errNull
		}
		if err != nil {
			break
		}
		ends = append(ends, len(wire))
	}
	c.wire, c.ends = wire, ends
	return err
}

func (c *columnEncoder) encodeText(from, n int) error {
	offsets, data := c.src.Buffers()
	return c.each(from, n, func(dst []byte, row int) ([]byte, error) {
		return c.appendText(dst, data[offsets[row]:offsets[row+1]])
	})
}

func (c *columnEncoder) encodeTimes(from, n int) error {
	perSecond := c.src.TicksPerSecond()
	switch c.src.Kind {
	case frame.Date:
		values := frame.Values[int32](c.src)
		return c.each(from, n, func(dst []byte, row int) ([]byte, error) { return c.appendMoment(dst, moment{day: values[row]}) })
	case frame.Time:
		values := frame.Values[int64](c.src)
		return c.each(from, n, func(dst []byte, row int) ([]byte, error) { return c.appendClock(dst, values[row]) })
	case frame.DateTimeOffset:
		values := frame.Values[frame.Zoned](c.src)
		return c.each(from, n, func(dst []byte, row int) ([]byte, error) { return c.appendZoned(dst, values[row], perSecond) })
	}
	values := frame.Values[int64](c.src)
	return c.each(from, n, func(dst []byte, row int) ([]byte, error) { return c.appendTicks(dst, values[row], perSecond) })
}
