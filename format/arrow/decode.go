package arrow

import (
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/millrace/millrace/format/internal/arrowipc"
	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/calendar"
)

// flatType returns the type of a field that is not nested.
func flatType(field arrow.Field) (frame.Type, error) {
	t := frameType(field.Type)
	switch name, _ := field.Metadata.GetValue(arrowipc.ExtensionKey); {
	case name == arrowipc.UUIDExtension && arrow.TypeEqual(field.Type, arrowipc.UUIDStorage):
		t = frame.Type{Kind: frame.UUID}
	case name == jsonExtension && t.Kind == frame.String:
		t.SQLType = "JSON"
	case !exact.Valid(t):
		return t, exact.Unsupported(field.Type)
	}
	return t, nil
}

const jsonExtension = "arrow.json"

// frameType returns the zero type for one that frames do not have.
func frameType(t arrow.DataType) frame.Type {
	switch t := t.(type) {
	case arrow.ExtensionType:
		if t.ExtensionName() == arrowipc.UUIDExtension {
			return frame.Type{Kind: frame.UUID}
		}
		stored := frameType(t.StorageType())
		if t.ExtensionName() == jsonExtension && stored.Kind == frame.String {
			stored.SQLType = "JSON"
		}
		return stored
	case *arrow.DictionaryType, *arrow.RunEndEncodedType:
		return frameType(innerType(t))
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
	case *arrow.LargeStringType, *arrow.StringViewType, *arrow.NullType,
		*arrow.MonthIntervalType, *arrow.DayTimeIntervalType, *arrow.MonthDayNanoIntervalType:
		return frame.Type{Kind: frame.String}
	case *arrow.LargeBinaryType, *arrow.BinaryViewType:
		return frame.Type{Kind: frame.Bytes}
	case *arrow.FixedSizeBinaryType:
		return frame.Type{Kind: frame.Bytes, Length: t.ByteWidth}
	}
	for kind, plain := range arrowipc.PlainTypes {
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
	decoded    bool            // entries has them all
	inner      *decoder        // of the entries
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
		return d.lookUp(c, a, a.Dictionary(), a.GetValueIndex, from, to)
	case *array.RunEndEncoded:
		return d.lookUp(c, a, a.Values(), a.GetPhysicalIndex, from, to)
	case *array.MonthInterval:
		each(c, a, from, to, func(i int) { c.AppendBytes(exact.AppendInterval(nil, int64(a.Value(i)), 0, 0)) })
	case *array.DayTimeInterval:
		each(c, a, from, to, func(i int) {
			c.AppendBytes(exact.AppendInterval(nil, 0, int64(a.Value(i).Days), int64(a.Value(i).Milliseconds)*1e6))
		})
	case *array.MonthDayNanoInterval:
		each(c, a, from, to, func(i int) {
			c.AppendBytes(exact.AppendInterval(nil, int64(a.Value(i).Months), int64(a.Value(i).Days), a.Value(i).Nanoseconds))
		})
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

// lookUp decodes a column whose rows refer to entries.
func (d *decoder) lookUp(c *frame.Column, a, entries arrow.Array, entryOf func(row int) int, from, to int) error {
	if d.inner == nil {
		d.inner = new(decoder)
	}
	if d.dictionary != entries.Data() {
		d.dictionary = entries.Data()
		d.entries.SetField(c.Field)
		// Entries that are many or long, or not all valid, are decoded only as rows ask for them.
		const most, mostBytes = 1 << 20, 16 << 20
		size := sizes(entries)
		d.decoded = entries.Len() <= most && (size == nil || fit(size, 0, entries.Len(), mostBytes) == entries.Len()) &&
			d.inner.decode(&d.entries, entries, 0, entries.Len()) == nil
		d.entries.AppendNull()
	}
	d.rows = d.rows[:0]
	for i := from; i < to; i++ {
		row := entries.Len()
		if a.IsValid(i) {
			if row = entryOf(i); row < 0 || row >= entries.Len() {
				return exact.Refuse(c, i-from, exact.Damaged("the value is not in its dictionary"))
			}
		}
		switch {
		case d.decoded:
			d.rows = append(d.rows, int32(row))
		case row == entries.Len():
			c.AppendNull()
		default:
			d.entries.Truncate(0)
			if err := d.inner.decode(&d.entries, entries, row, row+1); err != nil {
				return exact.Refuse(c, i-from, errors.Unwrap(err)) // its row is the entry's
			}
			c.AppendRange(&d.entries, 0, 1)
		}
	}
	c.AppendRows(&d.entries, d.rows)
	return nil
}
