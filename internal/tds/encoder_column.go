package tds

import (
	"math"
	"slices"

	"github.com/millrace/millrace/frame"
)

// A columnEncoder encodes some rows of one column at a time.
type columnEncoder struct {
	codec
	wire []byte // the values, each with its length
	ends []int  // value i is wire[ends[i]:ends[i+1]]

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
	case (f == familyInt || f == familyBit) && src.Kind.IsInteger():
		return c.encodeInts(from, n)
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
	unchanged := c.charset == verbatim || c.charset != wide && isASCII(data[offsets[from]:offsets[from+n]])
	if unchanged && (c.sql.code == TypeVarChar || c.sql.code == TypeVarBinary) && c.layout == layoutShort {
		return c.each(from, n, func(dst []byte, row int) ([]byte, error) {
			value := data[offsets[row]:offsets[row+1]]
			if len(value) > c.size {
				return c.appendText(dst, value)
			}
			return append(le.AppendUint16(dst, uint16(len(value))), value...), nil
		})
	}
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

func (c *columnEncoder) encodeInts(from, n int) error {
	switch c.src.Kind {
	case frame.Int8:
		return encodeInts[int8](c, from, n)
	case frame.Int16:
		return encodeInts[int16](c, from, n)
	case frame.Int32:
		return encodeInts[int32](c, from, n)
	case frame.Uint8:
		return encodeInts[uint8](c, from, n)
	case frame.Uint16:
		return encodeInts[uint16](c, from, n)
	case frame.Uint32:
		return encodeInts[uint32](c, from, n)
	case frame.Uint64:
		return encodeInts[uint64](c, from, n)
	}
	return encodeInts[int64](c, from, n)
}

func encodeInts[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64](c *columnEncoder, from, n int) error {
	least, most := c.intRange()
	size, prefix := c.size, int(bit(c.layout == layoutByte))
	wire, ends, at := slices.Grow(c.wire, (n+1)*(1+8))[:(n+1)*(1+8)], c.ends, 0
	var err error
	for i, v := range frame.Values[T](c.src)[from : from+n] {
		if c.nulls && c.src.IsNull(from+i) {
			if prefix == 0 {
				err = errNull
				break
			}
			wire[at] = 0
			at++
		} else if int64(v) < least || int64(v) > most || v > 0 && uint64(v) > math.MaxInt64 {
			err = errRange
			break
		} else {
			wire[at] = byte(size)
			le.PutUint64(wire[at+prefix:], uint64(v))
			at += prefix + size
		}
		ends = append(ends, at)
	}
	c.wire, c.ends = wire[:at], ends
	return err
}
