package exact

import (
	"fmt"
	"math"
	"slices"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/columns"
	"github.com/millrace/millrace/internal/convert"
)

// A Selection is the columns of an Arrow or Parquet file that are read, under their final names and types.
type Selection struct {
	Fields []frame.Field
	// Needed lists, in order, the stored columns that these come from.
	Needed    []int
	NaNIsNull bool

	layout *Layout
	chosen []columns.Column
	raised frame.Column // a column that is yet to get the options' type
}

// Select applies the options to a file's columns. One that cannot be read has the
// cause in unreadable, which is the error if the column is chosen.
func Select(metadata string, found []frame.Field, unreadable map[int]error, options format.ReadOptions) (_ *Selection, err error) {
	for i := range unreadable {
		found[i].Type = frame.Type{Kind: frame.Bytes}
	}
	s := &Selection{layout: findLayout(metadata, found), NaNIsNull: options.Null == "NaN" || slices.Contains(options.Nulls, "NaN")}
	names := make([]string, len(s.layout.Fields))
	for i, field := range s.layout.Fields {
		names[i] = field.Name
	}
	if s.chosen, err = columns.Choose(names, options); err != nil {
		return nil, err
	}
	for _, c := range s.chosen {
		field, extra := s.layout.Fields[c.Position], s.layout.extras[c.Position]
		if cause := unreadable[c.Position]; cause != nil {
			return nil, &format.Error{Column: field.Name, Err: cause, Remedies: []string{"columns without it"}}
		}
		field.Name, field.NotNull = c.Name, field.NotNull && (!s.NaNIsNull || !field.Kind.IsFloat())
		if c.Type.Kind != 0 {
			if field.Type = c.Type; !Valid(c.Type) {
				return nil, &format.Error{Column: c.Name, Err: fmt.Errorf("there is no type %s", c.Type)}
			}
		}
		s.Fields, s.Needed = append(s.Fields, field), append(s.Needed, c.Position)
		s.Needed = append(s.Needed, slices.DeleteFunc([]int{extra.nanos, extra.offset}, func(at int) bool { return at == 0 })...)
	}
	slices.Sort(s.Needed)
	return s, nil
}

// Frames returns a file's rows. fill appends the next rows to the needed columns
// of an empty frame of the stored fields, and none at the end.
func (s *Selection) Frames(fill func(stored *frame.Frame) error) frame.Stream {
	stored := frame.New(s.layout.Stored...)
	return Frames(s.Fields, func(f *frame.Frame) error {
		stored.Truncate(0)
		if err := Guard(func() error { return fill(stored) }); err != nil {
			return err
		}
		for i, c := range s.chosen {
			if err := s.raise(f.Column(i), stored, c); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *Selection) raise(dst *frame.Column, stored *frame.Frame, c columns.Column) error {
	own := dst
	if c.Type.Kind != 0 {
		own = &s.raised
		own.SetField(s.layout.Fields[c.Position])
	}
	if err := s.layout.raise(own, stored, c.Position); err != nil {
		return err
	}
	if s.NaNIsNull {
		NaNToNull(own)
	}
	if own != dst {
		if row, err := convert.Cast(dst, own, convert.Exact); err != nil {
			return Refuse(dst, row, err)
		}
	}
	return nil
}

// NaNToNull leaves a column of any other kind than floats as it is.
func NaNToNull(c *frame.Column) {
	switch c.Kind {
	case frame.Float32:
		nanToNull[float32](c)
	case frame.Float64:
		nanToNull[float64](c)
	}
}

func nanToNull[T float32 | float64](c *frame.Column) {
	values := frame.Values[T](c)
	for row, v := range values {
		if math.IsNaN(float64(v)) {
			values[row] = 0
			c.SetNull(row)
		}
	}
}
