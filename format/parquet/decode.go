package parquet

import (
	"encoding/binary"
	"errors"
	"iter"
	"math"

	"github.com/apache/arrow-go/v18/arrow/float16"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/calendar"
)

// decode makes dst the count values of a page, and then a NULL.
func (c *columnReader) decode(dst *frame.Column, p page, count int) error {
	dst.SetField(c.field)
	if count > 0 && c.stored.Kind() >= 0 { // the null type has no kind, and no values
		values, err := c.decodeValues(p, count)
		if err != nil {
			return err
		}
		if err := appendValues(dst, values, count); err != nil {
			return err
		}
	}
	if dst.Len() < count {
		return errShort
	}
	if dst.Truncate(count); exact.CountsTime(dst.Kind) {
		exact.Rescale(dst, c.places)
	}
	dst.AppendNull()
	if c.isNested { // a frame's own column is checked later, with its rows' numbers
		return exact.CheckValues(dst)
	}
	return nil
}

// decodeValues returns a page's values as they are stored. They are valid until the next call.
func (c *columnReader) decodeValues(p page, count int) (values encoding.Values, err error) {
	data, err := checkValues(p.values, c.stored, p.encoding, count, func(bytes int64) error { return c.admit(false, bytes, p.count) })
	if err != nil {
		return values, err
	}
	t := c.stored
	widened := t.Kind() == parquet.Int32 && p.encoding == meta.DeltaBinaryPacked
	if widened { // DuckDB's deltas of 32-bit integers have up to 33 bits
		t = parquet.Int64Type
	}
	if values, err = t.Decode(t.NewValues(c.decoded[:0], c.offsets[:0]), data, parquet.LookupEncoding(p.encoding)); err != nil {
		return values, exact.Damaged("%w", err)
	}
	if c.decoded, _ = values.Data(); values.Kind() == encoding.ByteArray {
		_, c.offsets = values.Data()
	}
	if widened {
		c.int32s = c.int32s[:0]
		for _, v := range values.Int64() {
			c.int32s = append(c.int32s, int32(v))
		}
		values = encoding.Int32Values(c.int32s)
	}
	return values, nil
}

func appendValues(dst *frame.Column, values encoding.Values, count int) error {
	switch values.Kind() {
	case encoding.Boolean:
		bits := values.Boolean()
		for i := 0; i < count && i/8 < len(bits); i++ {
			frame.Append(dst, bits[i/8]>>(i%8)&1 != 0)
		}
	case encoding.Int32:
		return integers(dst, values.Int32())
	case encoding.Int64:
		return integers(dst, values.Int64())
	case encoding.Int96:
		return oldTimestamps(dst, values.Int96())
	case encoding.Float:
		frame.Append(dst, values.Float()...)
	case encoding.Double:
		frame.Append(dst, values.Double()...)
	default:
		return byteStrings(dst, values, count)
	}
	return nil
}

func integers[S int32 | int64](dst *frame.Column, values []S) error {
	switch dst.Kind {
	case frame.Int8:
		return resize[int8](dst, values)
	case frame.Int16:
		return resize[int16](dst, values)
	case frame.Int32, frame.Date:
		return resize[int32](dst, values)
	case frame.Uint8:
		return resize[uint8](dst, values)
	case frame.Uint16:
		return resize[uint16](dst, values)
	case frame.Uint32:
		return resize[uint32](dst, values)
	case frame.Uint64:
		return resize[uint64](dst, values)
	case frame.Decimal128, frame.Decimal256:
		for _, v := range values {
			exact.AppendDecimal(dst, exact.Widen(int64(v)))
		}
		return nil
	}
	return resize[int64](dst, values)
}

func resize[T exact.Number, S int32 | int64](dst *frame.Column, values []S) error {
	resized := frame.Extend[T](dst, len(values))
	for i, v := range values {
		if resized[i] = T(v); S(T(v)) != v {
			return errors.New("a value is outside the range of the column's own type")
		}
	}
	return nil
}

// oldTimestamps reads the nanoseconds and Julian day that Spark and Impala write.
func oldTimestamps(dst *frame.Column, values []deprecated.Int96) error {
	const julianEpoch = 2440588
	for _, v := range values {
		nanos, days := int64(v[0])|int64(v[1])<<32, int64(v[2])-julianEpoch
		if nanos%1000 != 0 {
			return errors.New("an INT96 timestamp is finer than a microsecond; write the column as an INT64 timestamp")
		}
		ticks := int64(math.MaxInt64) // refused later, with its row
		if days <= calendar.MaxDays {
			ticks = days*calendar.MicrosPerDay + nanos/1000
		}
		frame.Append(dst, ticks)
	}
	return nil
}

func cut(values encoding.Values) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if values.Kind() == encoding.ByteArray {
			data, offsets := values.ByteArray()
			for i := 1; i < len(offsets) && yield(data[offsets[i-1]:offsets[i]]); {
				i++
			}
			return
		}
		data, size := values.FixedLenByteArray()
		for size > 0 && len(data) >= size && yield(data[:size]) {
			data = data[size:]
		}
	}
}

func byteStrings(dst *frame.Column, values encoding.Values, count int) error {
	// PostgreSQL's intervals have that name too, and are stored as text.
	isInterval := dst.SQLType == intervalType && values.Kind() == encoding.FixedLenByteArray
	for value := range cut(values) {
		switch {
		case dst.Len() == count: // some writers pad a page
			return nil
		case dst.Kind == frame.Float32:
			frame.Append(dst, float16.FromLEBytes(value).Float32())
		case dst.Kind == frame.UUID:
			frame.Append(dst, [16]byte(value))
		case isInterval && len(value) == intervalBytes:
			part := func(i int) int64 { return int64(binary.LittleEndian.Uint32(value[4*i:])) }
			dst.AppendBytes(exact.AppendInterval(nil, part(0), part(1), part(2)*1e6))
		case !dst.Kind.IsDecimal():
			dst.AppendBytes(value)
		case len(value) == 0 || len(value) > 32 || !exact.AppendDecimal(dst, bigEndian(value)):
			return exact.ErrDigits
		}
	}
	return nil
}

func bigEndian(value []byte) (v frame.Int256) {
	var whole [32]byte
	for i := range 32 - len(value) {
		whole[i] = byte(int8(value[0]) >> 7)
	}
	copy(whole[32-len(value):], value)
	for i := range v {
		v[i] = binary.BigEndian.Uint64(whole[24-8*i:])
	}
	return v
}
