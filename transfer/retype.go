package transfer

import (
	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
)

// retyped gives a stream the fields that choose makes of its own, if that reports
// a change. The columns whose types differ go through cast, as for convert.Cast.
func retyped(frames frame.Stream, choose func([]frame.Field) ([]frame.Field, bool), cast func(dst, src *frame.Column) (int, error)) frame.Stream {
	return func(yield func(*frame.Frame, error) bool) {
		var out *frame.Frame
		var before int64
		chosen := false
		for f, err := range frames {
			if err == nil && !chosen {
				if fields, changed := choose(f.Fields()); changed {
					out = frame.New(fields...)
				}
				chosen = true
			}
			if err == nil && out != nil {
				f, err = out, castFrame(out, f, before, cast)
				before += int64(out.Len())
			}
			if !yield(f, err) || err != nil {
				return
			}
		}
	}
}

func castFrame(out, f *frame.Frame, before int64, cast func(dst, src *frame.Column) (int, error)) error {
	out.Truncate(0)
	for i := range f.Width() {
		dst, src := out.Column(i), f.Column(i)
		if dst.Type == src.Type {
			dst.AppendRange(src, 0, src.Len())
		} else if row, err := cast(dst, src); err != nil {
			return &millrace.RowError{Row: before + int64(row) + 1, Column: src.Name, Err: err}
		}
	}
	return nil
}
