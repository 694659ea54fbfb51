package transfer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
)

// settleTypes gives each column a type that holds what every file has in it.
func (s *survey) settleTypes(ctx context.Context) error {
	for _, c := range s.columns {
		c.NotNull = len(c.holders) == len(s.files) && !slices.ContainsFunc(c.holders, func(h holder) bool { return !h.NotNull })
		if !slices.ContainsFunc(c.holders, func(h holder) bool { return h.Type != c.Type }) {
			continue
		}
		if column := s.columnFor(c.Name); column != nil {
			c.Type = column.Type
			continue
		}
		t, odd := unite(c.holders)
		if odd != nil { // a column of nothing but NULLs has a type only because it must
			var err error
			if c.holders, err = withValues(ctx, c.holders); err != nil {
				return err
			}
			t, odd = unite(c.holders)
		}
		if c.Type = t; odd != nil && !c.asText() {
			first, remedies := c.holders[0], []string{"type with the type for both", "columns without it"}
			if c.mayBeDocuments() {
				remedies = []string{"json nested"}
			}
			return &DataError{odd.file.path, &format.Error{
				Column: c.Name, Err: fmt.Errorf("it is %v here and %v in %s, and no type holds both", odd.Type, first.Type, first.file.path),
				Remedies: remedies,
			}}
		}
	}
	return nil
}

// unite returns the type of all holders, or the first that does not go with those before it.
func unite(holders []holder) (t frame.Type, odd *holder) {
	t = frame.Type{Kind: frame.String}
	for i, h := range holders {
		if i == 0 {
			t = h.Type
		} else if t = wider(t, h.Type); t.Kind == 0 {
			return t, &holders[i]
		}
	}
	return t, nil
}

// withValues returns the holders whose column has a value that is not NULL.
func withValues(ctx context.Context, holders []holder) (kept []holder, err error) {
	for _, h := range holders {
		if h.file.filled == nil {
			if h.file.filled, err = filledColumns(ctx, h.file); err != nil {
				return nil, h.file.blame(ctx, err)
			}
		}
		if h.file.filled[h.Name] {
			kept = append(kept, h)
		}
	}
	return kept, nil
}

func filledColumns(ctx context.Context, file *inputFile) (map[string]bool, error) {
	reader, err := file.open(ctx, nil, nil)
	if err != nil {
		return nil, err
	}
	defer reader.close()
	filled := map[string]bool{}
	for f, err := range reader.Frames() {
		if err != nil {
			return nil, err
		}
		for i := range f.Width() {
			if c := f.Column(i); !allNull(c) {
				filled[c.Name] = true
			}
		}
		if len(filled) == f.Width() {
			break
		}
	}
	return filled, nil
}

func allNull(c *frame.Column) bool {
	for i := range c.Len() {
		if !c.IsNull(i) {
			return false
		}
	}
	return true
}

// mayBeDocuments reports whether every holder is JSON whose types are inferred.
func (c *unitedColumn) mayBeDocuments() bool {
	return !slices.ContainsFunc(c.holders, func(h holder) bool { return !documents.has(h.file.format) || !h.file.isInferred() })
}

// asText has the files read the column as it is spelled, and reports whether they can: not
// if one declares another type, or holds JSON's documents. Where those are nested, every value is one.
func (c *unitedColumn) asText() bool {
	c.Type = frame.Type{Kind: frame.String}
	if c.mayBeDocuments() && c.holders[0].file.options.JSON == format.NestedJSON &&
		slices.ContainsFunc(c.holders, func(h holder) bool { return h.IsJSON() || h.Kind.IsNumber() || h.Kind == frame.Bool }) {
		c.SQLType = "JSON"
		c.Precision = slices.MaxFunc(c.holders, func(a, b holder) int { return a.Precision - b.Precision }).Precision
	}
	for _, h := range c.holders {
		if h.IsJSON() && !c.IsJSON() || h.Kind != frame.String && !h.file.isInferred() {
			return false
		}
		if h.Kind != frame.String || c.IsJSON() {
			types := map[string]frame.Type{h.Name: c.Type}
			maps.Copy(types, h.file.options.Types)
			h.file.options.Types = types
		}
	}
	return true
}

// wholeDigits are those of the integers, in the order of their ranges within each sign.
var wholeDigits = map[frame.Kind]int{
	frame.Int8: 3, frame.Int16: 5, frame.Int32: 10, frame.Int64: 19,
	frame.Uint8: 3, frame.Uint16: 5, frame.Uint32: 10, frame.Uint64: 20,
}

// wider returns a type for the values of both a and b, or none.
func wider(a, b frame.Type) frame.Type {
	x, y, scale := a.Kind, b.Kind, max(a.Scale, b.Scale)
	switch {
	case a == b:
		return a
	case x.IsInteger() && y.IsInteger() && x.IsUnsigned() == y.IsUnsigned():
		if wholeDigits[x] < wholeDigits[y] {
			x = y
		}
		return frame.Type{Kind: x}
	case x.IsInteger() && y.IsInteger() && x != frame.Uint64 && y != frame.Uint64:
		return frame.Type{Kind: frame.Int64}
	case x == y && !x.IsDecimal() && a.IsJSON() == b.IsJSON():
		t := frame.Type{Kind: x, Scale: scale}
		if a.SQLType == b.SQLType {
			t.SQLType, t.Precision = a.SQLType, max(a.Precision, b.Precision)
		}
		if a.Length > 0 && b.Length > 0 {
			t.Length = max(a.Length, b.Length)
		}
		return t
	case x.IsFloat() && y.IsNumber(), x.IsNumber() && y.IsFloat(): // each value is checked
		return frame.Type{Kind: frame.Float64}
	case x.IsNumber() && y.IsNumber():
		whole := max(wholeDigits[x], wholeDigits[y], a.Precision-a.Scale, b.Precision-b.Scale)
		if whole+scale <= frame.Decimal256.Digits() {
			return frame.Decimal(whole+scale, scale)
		}
	case x == frame.Date && y == frame.DateTime, x == frame.DateTime && y == frame.Date:
		return frame.Type{Kind: frame.DateTime, Scale: scale}
	}
	return frame.Type{}
}

// A reshaper gives the frames of each file the fields that a survey has found.
type reshaper struct {
	*survey
	out     *frame.Frame
	sources []int   // for each of the survey's columns, the open file's or -1
	same    bool    // the file's frames need no change
	repeat  []int32 // the file's number, for each row
	back    frame.Column
}

func (r *reshaper) start(fields []frame.Field) error {
	if r.out == nil {
		r.out = frame.New(r.fields()...)
	}
	position := make(map[*unitedColumn]int, len(fields))
	for i, field := range fields {
		c := r.byName[r.identity(field.Name)]
		if c == nil {
			return fmt.Errorf("it has got a column %q since the load began", field.Name)
		}
		position[c] = i + 1
	}
	r.sources, r.repeat, r.same = r.sources[:0], r.repeat[:0], slices.Equal(fields, r.out.Fields())
	for _, c := range r.columns {
		r.sources = append(r.sources, position[c]-1)
	}
	return nil
}

// reshape takes a frame of the given file, which has had so many rows before it.
func (r *reshaper) reshape(f *frame.Frame, file int, before int64) (*frame.Frame, error) {
	if r.same {
		return f, nil
	}
	r.out.Truncate(0)
	for i, source := range r.sources {
		dst := r.out.Column(i)
		if source < 0 || allNull(f.Column(source)) {
			for range f.Len() {
				dst.AppendNull()
			}
		} else if row, err := r.cast(dst, f.Column(source)); err != nil {
			return nil, &format.Error{Row: before + int64(row) + 1, Column: dst.Name, Err: err}
		}
	}
	for len(r.repeat) < f.Len() {
		r.repeat = append(r.repeat, int32(file))
	}
	for i, key := range r.keys {
		r.out.Column(len(r.sources)+i).AppendRows(key, r.repeat[:f.Len()])
	}
	return r.out, nil
}

var errNoFloat = errors.New("other files have floats in the column, and no float holds this number")

// cast is [convert.Cast], but it does not round a number to a float that the user has not asked for.
func (r *reshaper) cast(dst, src *frame.Column) (int, error) {
	row, err := convert.Cast(dst, src, convert.Exact)
	if r.table != nil || !dst.Kind.IsFloat() || src.Kind.IsFloat() {
		return row, err
	}
	if r.back.SetField(src.Field); err == nil {
		row, err = convert.Cast(&r.back, dst, convert.Exact)
	}
	if err == nil {
		if row = firstRespelled(&r.back, src); row < 0 {
			return src.Len(), nil
		}
	}
	return row, optionf("%v; give the column a type with %s", errNoFloat, option("Types"))
}
