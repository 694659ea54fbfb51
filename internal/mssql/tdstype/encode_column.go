package tdstype

import (
	"slices"

	"github.com/millrace/millrace/frame"
)

const (
	// encodeBytes is how much of a column is encoded at a time, unless one value is longer.
	encodeBytes = 128 << 10
	// LongWire is the size past which Wire is kept for no later frame.
	LongWire = 4 * encodeBytes
)

// A ColumnEncoder encodes some rows of one column at a time.
//
// A frame's column need not have the type. Numbers convert among themselves, as do
// dates and times, and anything converts to and from its text. Decimal places and
// fractions of a second are rounded as SQL Server rounds them. A value out of range,
// text that is too long, or a character that the code page lacks is an error.
type ColumnEncoder struct {
	Codec
	Omitted bool // the server supplies the column's default

	Wire  []byte // the values, each with its length
	Ends  []int  // value i is Wire[Ends[i]:Ends[i+1]]
	Src   *frame.Column
	Nulls bool // Src has some

	collation Collation
	words     []uint64     // scratch for encodeQuickly
	base      frame.Column // the value inside a Variant
}

// A Mode is the kind of message that values are written for.
type Mode uint8

// The modes.
const (
	Result Mode = iota // a server's reply
	Bulk               // a bulk load
	TVP                // a table-valued parameter
)

// NewColumnEncoder returns an encoder of a column of type t.
func NewColumnEncoder(t TypeInfo, mode Mode) (ColumnEncoder, error) {
	c, err := t.Codec(mode != TVP)
	if err == nil && mode == Bulk && c.sql.family == familyDecimal && t.Size == longestDecimal {
		c.Size = longestDecimal // Babelfish misreads one that is shorter than declared
	}
	c.stated = mode == Result
	return ColumnEncoder{Codec: c, collation: t.Collation}, err
}

// Bind sets where the values come from. With exact set, one that would have to be
// rounded is an error too, and likewise text that is not valid UTF-8.
func (c *ColumnEncoder) Bind(src *frame.Column, exact bool) {
	c.Src, c.Nulls, c.exact = src, src.HasNulls(), exact
}

// Release drops what a frame, or a huge value in it, would leave behind.
func (c *ColumnEncoder) Release() {
	if c.Src = nil; cap(c.Wire) > LongWire {
		c.Wire = nil
	}
}

// Fitting returns how many of n rows can be encoded at once in modest memory.
func (c *ColumnEncoder) Fitting(from, n int) int {
	if k := c.Src.Kind; k.IsBytes() || k == frame.Variant {
		offsets, _ := c.Src.Buffers()
		for n > 1 && offsets[from+n]-offsets[from] > encodeBytes {
			n /= 2
		}
	}
	return n
}

// Encode encodes n rows. After an error, Ends covers those before it.
func (c *ColumnEncoder) Encode(from, n int) error {
	c.Wire, c.Ends = c.Wire[:0], append(slices.Grow(c.Ends[:0], n+1), 0)
	src := c.Src
	switch f := c.sql.family; {
	case c.Omitted:
		c.Ends = append(c.Ends, make([]int, n)...)
		return nil
	case f == familyVariant:
		return c.each(from, n, func(dst []byte, row int) ([]byte, error) {
			return c.appendVariant(dst, c.collation, src, row, &c.base)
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
func (c *ColumnEncoder) each(from, n int, put func(dst []byte, row int) ([]byte, error)) (err error) {
	wire, ends := c.Wire, c.Ends
	for row := from; row < from+n; row++ {
		if !c.Nulls || !c.Src.IsNull(row) {
			wire, err = put(wire, row)
		} else if wire = c.appendNull(wire); c.Layout == LayoutFixed && c.Size > 0 {
			err = errNull
		}
		if err != nil {
			break
		}
		ends = append(ends, len(wire))
	}
	c.Wire, c.Ends = wire, ends
	return err
}

func (c *ColumnEncoder) encodeText(from, n int) error {
	offsets, data := c.Src.Buffers()
	return c.each(from, n, func(dst []byte, row int) ([]byte, error) {
		return c.appendText(dst, data[offsets[row]:offsets[row+1]])
	})
}

func (c *ColumnEncoder) encodeTimes(from, n int) error {
	perSecond := c.Src.TicksPerSecond()
	switch c.Src.Kind {
	case frame.Date:
		values := frame.Values[int32](c.Src)
		return c.each(from, n, func(dst []byte, row int) ([]byte, error) { return c.appendMoment(dst, moment{day: values[row]}) })
	case frame.Time:
		values := frame.Values[int64](c.Src)
		return c.each(from, n, func(dst []byte, row int) ([]byte, error) { return c.appendClock(dst, values[row]) })
	case frame.DateTimeOffset:
		values := frame.Values[frame.Zoned](c.Src)
		return c.each(from, n, func(dst []byte, row int) ([]byte, error) { return c.appendZoned(dst, values[row], perSecond) })
	}
	values := frame.Values[int64](c.Src)
	return c.each(from, n, func(dst []byte, row int) ([]byte, error) { return c.appendTicks(dst, values[row], perSecond) })
}
