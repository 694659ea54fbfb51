package transfer

import (
	"slices"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/dialect"
	"github.com/millrace/millrace/internal/driverkit"
)

// A cast appends a column's values to another, as convert.Cast does.
type cast func(dst, src *frame.Column) (int, error)

// retyped shows choose each of a stream's fields. If that returns a cast, the column
// goes through it, and gets the field as choose left it.
func retyped(frames frame.Stream, choose func(*frame.Field) cast) frame.Stream {
	return func(yield func(*frame.Frame, error) bool) {
		var out *frame.Frame
		var casts []cast
		var before int64
		for f, err := range frames {
			if err == nil && casts == nil {
				fields, changed := f.Fields(), false
				for i := range fields {
					casts = append(casts, choose(&fields[i]))
					changed = changed || casts[i] != nil
				}
				if changed {
					out = frame.New(fields...)
				}
			}
			if err == nil && out != nil {
				f, err = out, castFrame(out, f, before, casts)
				before += int64(out.Len())
			}
			if !yield(f, err) || err != nil {
				return
			}
		}
	}
}

func castFrame(out, f *frame.Frame, before int64, casts []cast) error {
	out.Truncate(0)
	for i, cast := range casts {
		dst, src := out.Column(i), f.Column(i)
		if cast == nil {
			dst.AppendRange(src, 0, src.Len())
		} else if row, err := cast(dst, src); err != nil {
			return &millrace.RowError{Row: before + int64(row) + 1, Column: src.Name, Err: err}
		}
	}
	return nil
}

// relabeled has change alter a stream's fields, but not their kinds. It copies no values.
func relabeled(frames frame.Stream, change func(position int, field *frame.Field)) frame.Stream {
	return func(yield func(*frame.Frame, error) bool) {
		var was, labels []frame.Field
		for f, err := range frames {
			if err != nil {
				yield(nil, err)
				return
			}
			if driverkit.IsPacked(f) {
				was, labels = nil, nil
			} else if was == nil {
				was, labels = f.Fields(), f.Fields()
				for i := range labels {
					change(i, &labels[i])
				}
			}
			for i := range labels {
				f.Column(i).Field = labels[i]
			}
			more := yield(f, nil)
			for i := range was { // the frame's owner fills it again
				f.Column(i).Field = was[i]
			}
			if !more {
				return
			}
		}
	}
}

// nullable takes back a server's word that a result's column has no NULL. MySQL gives
// that of the table's column, and then sends a NULL for the total under WITH ROLLUP.
func nullable(frames frame.Stream) frame.Stream {
	return relabeled(frames, func(_ int, field *frame.Field) { field.NotNull = false })
}

// marked adds to the fields what only the columns behind them say.
func marked(frames frame.Stream, behind []dialect.Column) frame.Stream {
	if !slices.ContainsFunc(behind, func(c dialect.Column) bool { return c.HoldsJSON || c.NotNull }) {
		return frames
	}
	return relabeled(frames, func(_ int, field *frame.Field) { dialect.Mark(field, behind) })
}

func hasDate(k frame.Kind) bool {
	return k == frame.Date || k == frame.DateTime || k == frame.Timestamp
}

// withoutZeroDates gives NULL for each date that no calendar has.
func withoutZeroDates(frames frame.Stream) frame.Stream {
	return retyped(frames, func(field *frame.Field) cast {
		if !hasDate(field.Kind) {
			return nil
		}
		field.NotNull = false
		return func(dst, src *frame.Column) (int, error) {
			convert.AppendWithoutZeroDates(dst, src)
			return src.Len(), nil
		}
	})
}
