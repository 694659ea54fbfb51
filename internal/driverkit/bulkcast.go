package driverkit

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/sqltext"
)

// pieceRows is the most rows that are cast at once, which bounds a batch.
const pieceRows = 4096

// ErrNull is the cause of a RowError for a NULL that its column does not allow.
var ErrNull = errors.New("the value is NULL, and the column is NOT NULL")

// A caster turns the source's frames into a sink's.
type caster struct {
	Plan
	sink  Sink
	mode  convert.Mode
	roles *Roles
	marks []int // for each of the source's columns: that of its mark, or 0

	batch, spare *frame.Frame // the sink may still be reading the spare
	piece        frame.Frame
	written      int64
}

// newCaster matches the source's fields to the table's columns, and begins the write.
func newCaster(b *Bulk, source []frame.Field) (*caster, error) {
	sink, mode, own := b.sink, b.Mode, len(source)-len(b.Optional)
	source, marks := source[:own], source[own:]
	aboutTable := func(err error) error { return fmt.Errorf("millrace: table `%s`: %w", strings.Join(b.Table, "."), err) }
	if len(source) == 0 {
		return nil, errors.New("millrace: the rows to write have no columns")
	}
	wanted := make([]string, len(source))
	for i := range source {
		wanted[i] = source[i].Name
	}
	present, err := sink.Columns(wanted)
	if err != nil {
		return nil, err
	}
	positions, err := sqltext.Match(wanted, present)
	if err != nil {
		return nil, aboutTable(err)
	}
	plan, err := sink.Begin(source, positions)
	if err != nil {
		return nil, err
	}
	if b.Roles, err = newRoles(b, plan, source, present, positions); err != nil {
		return nil, aboutTable(err)
	}
	c := &caster{Plan: plan, sink: sink, mode: mode, roles: b.Roles, marks: make([]int, own+len(marks))}
	for i, mark := range marks {
		c.Columns, c.marks[b.Optional[i].Column] = append(c.Columns, Column{Field: mark}), own+i
	}
	fields := make([]frame.Field, 0, len(c.Columns))
	for i, column := range plan.Columns {
		if source[i].SQLType == ArrayText && mode != convert.Exact && !column.IsArray && !column.Ignored {
			return nil, fmt.Errorf("millrace: column %q is no array, so it cannot take a slice; give the field's type a Value method", column.Name)
		}
		if source[i].SQLType == ArrayText && column.IsJSON() && !column.Ignored {
			return nil, fmt.Errorf("millrace: column %q takes JSON, and a slice's text is none; give the field's type a Value method", column.Name)
		}
		if !column.Ignored {
			fields = append(fields, column.Field)
		}
	}
	c.batch = frame.New(append(fields, marks...)...)
	return c, nil
}

func (c *caster) add(f *frame.Frame) error {
	switch {
	case IsPacked(f):
		if err := c.flush(); err != nil {
			return err
		}
		return c.write(f)
	case f.Width() != len(c.Columns):
		return fmt.Errorf("millrace: a frame has %d columns, and the first had %d", f.Width(), len(c.Columns))
	case f.Len() == 0:
		return nil
	case c.passes(f):
		if err := c.flush(); err != nil {
			return err
		}
		if err := c.cast(f, nil); err != nil {
			return err
		}
		return c.write(f)
	case f.Len() <= pieceRows:
		return c.gather(f)
	}
	c.piece.SetFields(f.Fields())
	for from := 0; from < f.Len(); from += pieceRows {
		c.piece.Truncate(0)
		c.piece.AppendRange(f, from, min(from+pieceRows, f.Len()))
		if err := c.gather(&c.piece); err != nil {
			return err
		}
	}
	return nil
}

// passes reports whether the sink can have f itself, without a copy.
func (c *caster) passes(f *frame.Frame) bool {
	if c.BatchBytes > 0 && (c.TakesAsIs == nil || SizeOf(f) < c.BatchBytes) {
		return false
	}
	for i := range c.Columns {
		if column := &c.Columns[i]; column.Ignored || column.Admit != nil || !convert.SameValues(column.Type, f.Column(i).Type) {
			return false
		}
	}
	return c.BatchBytes == 0 || c.TakesAsIs(f)
}

// gather casts f onto the end of the batch, and writes that if it is full.
func (c *caster) gather(f *frame.Frame) error {
	if err := c.cast(f, c.batch); err != nil || SizeOf(c.batch) < c.BatchBytes {
		return err
	}
	return c.flush()
}

// cast appends the rows of f to dst, or with a nil dst only checks them. Its error
// is about the first row that any column refuses.
func (c *caster) cast(f, dst *frame.Frame) error {
	var refusal *RowError
	first, sent := c.batch.Len(), -1
	for i := range c.Columns {
		column, values := &c.Columns[i], f.Column(i)
		if column.Ignored {
			continue
		}
		sent++
		refuse := func(row int, err error) {
			if number := c.written + int64(first+row) + 1; err != nil && (refusal == nil || number < refusal.Row) {
				refusal = &RowError{Row: number, Column: column.Name, Err: err}
			}
		}
		if column.Admit != nil {
			admitted, row, err := column.Admit(values)
			values = admitted
			refuse(row, err)
		}
		if values.HasNulls() {
			refuse(c.refuseNull(f, values, i, sent))
		}
		if dst != nil {
			refuse(convert.Cast(dst.Column(sent), values, c.mode))
			values = dst.Column(sent)
		}
		if column.Check != nil {
			row, err := column.Check(values, first)
			refuse(row-first, err)
		}
	}
	if refusal != nil {
		return refusal
	}
	return nil
}

// refuseNull finds a NULL that a column cannot take, given its place in the source and in the sink's frames.
func (c *caster) refuseNull(f *frame.Frame, values *frame.Column, source, sent int) (int, error) {
	column, cause := &c.Columns[source], ErrNull
	if !column.IsCounter && slices.Contains(c.roles.Key, sent) {
		cause = errNullKey
	} else if !column.NotNull {
		return 0, nil
	}
	for row := values.NextNull(0); row >= 0; row = values.NextNull(row + 1) {
		if mark := c.marks[source]; mark == 0 || !frame.Values[bool](f.Column(mark))[row] {
			return row, cause
		}
	}
	return 0, nil
}

// flush writes the batch, if it has rows.
func (c *caster) flush() error {
	if c.batch.Len() == 0 {
		return nil
	}
	err := c.write(c.batch)
	if c.BatchBytes > 0 {
		if c.spare == nil {
			c.spare = frame.New(c.batch.Fields()...)
		}
		c.batch, c.spare = c.spare, c.batch
	}
	c.batch.Truncate(0)
	return err
}

// finish writes the last rows.
func (c *caster) finish() error {
	if c.batch.Len() == 0 {
		return nil
	}
	return c.write(c.batch)
}

func (c *caster) write(f *frame.Frame) error {
	before := c.written
	c.written += int64(f.Len())
	return c.sink.Write(f, before)
}

// SizeOf is roughly the bytes of a frame's values.
func SizeOf(f *frame.Frame) int {
	size := 8 * f.Len() * f.Width()
	for i := range f.Width() {
		if column := f.Column(i); column.Kind.IsBytes() || column.Kind == frame.Variant {
			_, data := column.Buffers()
			size += len(data)
		}
	}
	return size
}
