package arrow

import (
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/calendar"
)

var uuidStorage = &arrow.FixedSizeBinaryType{ByteWidth: 16}

// frameType returns the zero type for one that frames do not have.
func frameType(t arrow.DataType) frame.Type {
	switch t := t.(type) {
	case arrow.ExtensionType:
		if t.ExtensionName() == uuidExtension {
			return frame.Type{Kind: frame.UUID}
		}
		return frameType(t.StorageType())
	case *arrow.DictionaryType:
		return frameType(t.ValueType)
	case arrow.DecimalType:
		return frame.Decimal(int(t.GetPrecision()), int(t.GetScale()))
	case *arrow.TimestampType:
		if t.TimeZone == "" {
			return frame.Type{Kind: frame.DateTime, Scale: places(t)}
		}
		return frame.Type{Kind: frame.Timestamp, Scale: places(t)}
	case *arrow.Time32Type, *arrow.Time64Type:
		return frame.Type{Kind: frame.Time, Scale: places(t)}
	case *arrow.DurationType:
		return frame.Type{Kind: frame.Duration, Scale: places(t)}
	case *arrow.Date64Type:
		return frame.Type{Kind: frame.Date}
	case *arrow.Float16Type:
		return frame.Type{Kind: frame.Float32}
	case *arrow.LargeStringType, *arrow.StringViewType, *arrow.NullType:
		return frame.Type{Kind: frame.String}
	case *arrow.LargeBinaryType, *arrow.BinaryViewType:
		return frame.Type{Kind: frame.Bytes}
	case *arrow.FixedSizeBinaryType:
		return frame.Type{Kind: frame.Bytes, Length: t.ByteWidth}
	}
	for kind, plain := range plainTypes {
		if plain.ID() == t.ID() {
			return frame.Type{Kind: kind}
		}
	}
	return frame.Type{}
}

// places returns the decimal places of a second that a time's unit has.
func places(t arrow.DataType) int { return 3 * int(t.(arrow.TemporalWithUnit).TimeUnit()) }

// A decoder reads one column.
type decoder struct {
	dictionary arrow.ArrayData // what entries holds
	entries    frame.Column    // with a NULL added
	rows       []int32
}

// decode appends rows from up to to, to an empty column.
func (d *decoder) decode(c *frame.Column, a arrow.Array, from, to int) error {
	if a.NullN() == a.Len() { // as is any of the null type
		for range to - from {
			c.AppendNull()
		}
		return nil
	}
	switch a := a.(type) {
	case array.ExtensionArray:
		return d.decode(c, a.Storage(), from, to)
	case *array.Dictionary:
		return d.lookUp(c, a, from, to)
	case interface{ Value(int) string }:
		each(c, a.(arrow.Array), from, to, func(i int) { c.AppendString(a.Value(i)) })
	case interface{ Value(int) []byte }:
		add := func(i int) { c.AppendBytes(a.Value(i)) }
		if c.Kind == frame.UUID {
			add = func(i int) { frame.Append(c, [16]byte(a.Value(i))) }
		}
		each(c, a.(arrow.Array), from, to, add)
	case *array.Boolean:
		each(c, a, from, to, func(i int) { frame.Append(c, a.Value(i)) })
	case *array.Float16:
		each(c, a, from, to, func(i int) { frame.Append(c, a.Value(i).Float32()) })
	case *array.Date64:
		return wholeDays(c, a, from, to)
	case *array.Decimal32:
		each(c, a, from, to, func(i int) { exact.AppendDecimal(c, exact.Widen(int64(a.Value(i)))) })
	case *array.Decimal64:
		each(c, a, from, to, func(i int) { exact.AppendDecimal(c, exact.Widen(int64(a.Value(i)))) })
	case *array.Decimal128:
		return decimals(c, a, from, to, func(i int) frame.Int256 {
			v := a.Value(i)
			return frame.Int256{v.LowBits(), uint64(v.HighBits()), uint64(v.HighBits() >> 63), uint64(v.HighBits() >> 63)}
		})
	case *array.Decimal256:
		return decimals(c, a, from, to, func(i int) frame.Int256 { return a.Value(i).Array() })
	default:
		numbers(c, a, from, to)
	}
	return nil
}

// each calls add for each row that is not NULL.
func each(c *frame.Column, a arrow.Array, from, to int, add func(i int)) {
	nulls := a.NullN() > 0
	for i := from; i < to; i++ {
		if nulls && a.IsNull(i) {
			c.AppendNull()
		} else {
			add(i)
		}
	}
}

func decimals(c *frame.Column, a arrow.Array, from, to int, value func(i int) frame.Int256) (err error) {
	each(c, a, from, to, func(i int) {
		if !exact.AppendDecimal(c, value(i)) && err == nil {
			err = exact.Refuse(c, i-from, exact.ErrDigits)
		}
	})
	return err
}

func wholeDays(c *frame.Column, a *array.Date64, from, to int) (err error) {
	const millisPerDay = calendar.SecondsPerDay * 1000
	each(c, a, from, to, func(i int) {
		days := int32(a.Value(i) / millisPerDay)
		if frame.Append(c, days); int64(days)*millisPerDay != int64(a.Value(i)) && err == nil {
			err = exact.Refuse(c, i-from, errors.New("the date is not a whole day; write the column as a timestamp"))
		}
	})
	return err
}

func numbers(c *frame.Column, a arrow.Array, from, to int) {
	switch c.Kind {
	case frame.Int8:
		widen[int8, int8](c, a, from, to)
	case frame.Int16:
		widen[int16, int16](c, a, from, to)
	case frame.Int32, frame.Date:
		widen[int32, int32](c, a, from, to)
	case frame.Int64:
		widen[int64, int64](c, a, from, to)
	case frame.Uint8:
		widen[uint8, uint8](c, a, from, to)
	case frame.Uint16:
		widen[uint16, uint16](c, a, from, to)
	case frame.Uint32:
		widen[uint32, uint32](c, a, from, to)
	case frame.Uint64:
		widen[uint64, uint64](c, a, from, to)
	case frame.Float32:
		widen[float32, float32](c, a, from, to)
	case frame.Float64:
		widen[float64, float64](c, a, from, to)
	default:
		if a.DataType().ID() == arrow.TIME32 {
			widen[int32, int64](c, a, from, to)
		} else {
			widen[int64, int64](c, a, from, to)
		}
		exact.Rescale(c, places(a.DataType()))
	}
}

func widen[S, T exact.Number](c *frame.Column, a arrow.Array, from, to int) {
	values := frame.Extend[T](c, to-from)
	for i, v := range arrow.GetValues[S](a.Data(), 1)[from:to] {
		values[i] = T(v)
	}
	if a.NullN() > 0 {
		for i := range values {
			if a.IsNull(from + i) {
				values[i] = 0
				c.SetNull(i)
			}
		}
	}
}

func (d *decoder) lookUp(c *frame.Column, a *array.Dictionary, from, to int) error {
	entries := a.Dictionary()
	if entries.NullN() == entries.Len() { // entries of the null type take no bytes, so there may be any number
		return d.decode(c, entries, from, to)
	}
	if d.dictionary != entries.Data() {
		if fit(entries, 0, entries.Len(), exact.MaxBlock) < entries.Len() {
			return exact.Refuse(c, 0, errors.New("its dictionary comes to more than 1 GiB; write the column without one"))
		}
		d.entries.SetField(c.Field)
		if err := new(decoder).decode(&d.entries, entries, 0, entries.Len()); err != nil {
			return &format.Error{Column: c.Name, Err: errors.Unwrap(err)} // its row is an entry's
		}
		d.entries.AppendNull()
		d.dictionary = entries.Data()
	}
	d.rows = d.rows[:0]
	for i := from; i < to; i++ {
		row := entries.Len()
		if a.IsValid(i) {
			if row = a.GetValueIndex(i); row < 0 || row >= entries.Len() {
				return exact.Refuse(c, i-from, exact.Damaged("the value is not in its dictionary"))
			}
		}
		d.rows = append(d.rows, int32(row))
	}
	c.AppendRows(&d.entries, d.rows)
	return nil
}
