package exact

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/calendar"
)

// MetadataKey is where a file keeps its fields' details.
const MetadataKey = "millrace.fields"

// A Layout maps fields to columns of the types that Arrow and Parquet have.
//
// A Variant is stored as its text. No unit holds both the 100 ns and the years
// of a datetime2(7), so it is stored in microseconds, and the rest in a further
// column, name_nanos. A DateTimeOffset is stored as its instant, and its
// minutes in name_offset. The further columns come after all the fields'.
type Layout struct {
	Fields, Stored []frame.Field

	extras  []extra // for each field
	scratch *frame.Frame
	lowered []*frame.Column
	base    frame.Column
	parser  Parser
}

// extra holds the positions of a field's further columns, or zeros.
type extra struct{ nanos, offset int }

// NewLayout returns the layout of some fields.
func NewLayout(fields []frame.Field) *Layout {
	l := &Layout{Fields: fields, Stored: slices.Clone(fields), extras: make([]extra, len(fields))}
	add := func(of frame.Field, suffix string) int {
		name := of.Name + suffix
		for slices.ContainsFunc(l.Stored, func(f frame.Field) bool { return f.Name == name }) {
			name += "_"
		}
		l.Stored = append(l.Stored, frame.Field{Name: name, Type: frame.Type{Kind: frame.Int16}, NotNull: of.NotNull})
		return len(l.Stored) - 1
	}
	for i, field := range fields {
		if field.Kind >= frame.DateTime && field.Kind <= frame.DateTimeOffset && field.Scale == 7 {
			l.extras[i].nanos = add(field, "_nanos")
			l.Stored[i].Scale = 6
		}
		switch field.Kind {
		case frame.DateTimeOffset:
			l.extras[i].offset = add(field, "_offset")
			l.Stored[i].Kind = frame.Timestamp
		case frame.Variant:
			l.Stored[i].Kind = frame.String
		}
	}
	return l
}

type detail struct {
	Name      string `json:"name"`
	Kind      string `json:"kind"`
	Precision int    `json:"precision,omitempty"`
	Scale     int    `json:"scale,omitempty"`
	Length    int    `json:"length,omitempty"`
	SQLType   string `json:"sqlType,omitempty"`
	NotNull   bool   `json:"notNull,omitempty"`
}

// Metadata returns the value for MetadataKey. A field's Location is a setting
// of the connection that read it, and is not kept.
func (l *Layout) Metadata() string {
	details := make([]detail, len(l.Fields))
	for i, f := range l.Fields {
		details[i] = detail{f.Name, f.Kind.String(), f.Precision, f.Scale, f.Length, f.SQLType, f.NotNull}
	}
	encoded, _ := json.Marshal(details) // strings, numbers and booleans cannot fail
	return string(encoded)
}

// FindLayout returns the layout of a file that has the given columns. Other
// programs keep metadata when they change columns, so it counts only if it still fits.
func FindLayout(metadata string, found []frame.Field) *Layout {
	var details []detail
	if json.Unmarshal([]byte(metadata), &details) == nil && len(details) <= len(found) {
		var fields []frame.Field
		for i, d := range details {
			t := frame.Type{Kind: kindNamed(d.Kind), Precision: d.Precision, Scale: d.Scale, Length: d.Length, SQLType: d.SQLType}
			if Valid(t) {
				fields = append(fields, frame.Field{Name: d.Name, Type: t, NotNull: d.NotNull && found[i].NotNull})
			}
		}
		if l := NewLayout(fields); len(fields) == len(details) && slices.EqualFunc(l.Stored, found, storedAs) {
			return l
		}
	}
	return NewLayout(found)
}

func storedAs(want, found frame.Field) bool {
	switch {
	case want.Name != found.Name:
		return false
	case want.Kind.IsDecimal():
		return found.Kind.IsDecimal() && want.Precision == found.Precision && want.Scale == found.Scale
	case want.Kind == frame.DateTime, want.Kind == frame.Timestamp:
		return want.Kind == found.Kind && want.TicksPerSecond() == found.TicksPerSecond()
	}
	return want.Kind == found.Kind
}

// Lower returns a frame's columns as they are stored. They are valid while the
// frame is, and until the next call.
func (l *Layout) Lower(f *frame.Frame) ([]*frame.Column, error) {
	if l.scratch == nil {
		l.scratch, l.lowered = frame.New(l.Stored...), make([]*frame.Column, len(l.Stored))
	}
	l.scratch.Truncate(0)
	for i := range l.lowered {
		l.lowered[i] = l.scratch.Column(i)
	}
	for i, extra := range l.extras {
		c := f.Column(i)
		if err := l.checkStorable(c, i); err != nil {
			return nil, err
		}
		switch {
		case c.Kind == frame.Variant:
			if err := l.spell(l.lowered[i], c); err != nil {
				return nil, err
			}
		case extra.nanos != 0 || extra.offset != 0:
			l.split(c, i)
		default:
			l.lowered[i] = c
		}
	}
	return l.lowered, nil
}

// Dates that no calendar has are stored far below these.
const (
	firstRegular       = math.MinInt32 / 2
	firstRegularMicros = math.MinInt64 / 2
)

func (l *Layout) checkStorable(c *frame.Column, i int) error {
	if l.Fields[i].NotNull && c.HasNulls() {
		for row := range c.Len() {
			if c.IsNull(row) {
				return Refuse(c, row, errors.New("it is NULL, but its field is declared NotNull"))
			}
		}
	}
	row := -1
	if c.Kind == frame.Date {
		row = outside(frame.Values[int32](c), firstRegular, math.MaxInt32)
	} else if (c.Kind == frame.DateTime || c.Kind == frame.Timestamp) && c.Scale <= 6 {
		row = outside(frame.Values[int64](c), firstRegularMicros, math.MaxInt64)
	}
	if row < 0 {
		return nil
	}
	return Refuse(c, row, fmt.Errorf("%s is not a day of the calendar, which Arrow and Parquet require; "+
		"write CSV or JSON Lines, or select the column as CHAR, or with NULL in place of such dates", c.AppendText(nil, row)))
}

func (l *Layout) spell(dst, c *frame.Column) error {
	offsets, data := dst.Buffers()
	for row := range c.Len() {
		if c.IsNull(row) {
			dst.SetNull(row)
		} else {
			data = AppendVariant(data, c, row, &l.base)
		}
		offsets = append(offsets, int32(len(data)))
	}
	dst.SetBuffers(offsets, data)
	return CheckText(dst)
}

func (l *Layout) split(c *frame.Column, i int) {
	extra, ticks := l.extras[i], frame.Extend[int64](l.lowered[i], c.Len())
	if extra.offset != 0 {
		minutes := frame.Extend[int16](l.lowered[extra.offset], c.Len())
		for row, v := range frame.Values[frame.Zoned](c) {
			ticks[row], minutes[row] = v.Ticks, v.Minutes
		}
		copyNulls(l.lowered[extra.offset], c)
	} else {
		copy(ticks, frame.Values[int64](c))
	}
	if extra.nanos != 0 {
		nanos := frame.Extend[int16](l.lowered[extra.nanos], c.Len())
		for row, v := range ticks {
			rest := (v%10 + 10) % 10
			ticks[row], nanos[row] = (v-rest)/10, int16(rest*100)
		}
		copyNulls(l.lowered[extra.nanos], c)
	}
	copyNulls(l.lowered[i], c)
}

func copyNulls(dst, src *frame.Column) {
	if src.HasNulls() {
		copy(dst.Validity(), src.Validity())
	}
}

// Frames returns a file's rows. fill appends the next rows to an empty frame of
// the stored fields, and none at the end.
func (l *Layout) Frames(fill func(stored *frame.Frame) error) frame.Stream {
	stored := frame.New(l.Stored...)
	return Frames(l.Fields, func(f *frame.Frame) error {
		stored.Truncate(0)
		if err := Guard(func() error { return fill(stored) }); err != nil {
			return err
		}
		for i := range l.Fields {
			if err := l.raise(f.Column(i), stored, i); err != nil {
				return err
			}
		}
		return nil
	})
}

func (l *Layout) raise(dst *frame.Column, stored *frame.Frame, i int) error {
	c, extra := stored.Column(i), l.extras[i]
	if err := checkRange(c); err != nil {
		return err
	}
	switch {
	case dst.Kind == frame.Variant:
		for row := range c.Len() {
			if c.IsNull(row) {
				dst.AppendNull()
			} else if err := l.parser.Append(dst, c.Bytes(row)); err != nil {
				return Refuse(c, row, err)
			}
		}
	case extra.nanos != 0 || extra.offset != 0:
		return join(dst, c, stored, extra)
	default:
		dst.AppendRange(c, 0, c.Len())
	}
	return nil
}

func join(dst, c *frame.Column, stored *frame.Frame, extra extra) error {
	for row, ticks := range frame.Values[int64](c) {
		if c.IsNull(row) {
			dst.AppendNull()
			continue
		}
		if extra.nanos != 0 {
			nanos := frame.Values[int16](stored.Column(extra.nanos))[row]
			if nanos < 0 || nanos > 900 || nanos%100 != 0 {
				return Refuse(stored.Column(extra.nanos), row, errOutOfRange)
			}
			ticks = ticks*10 + int64(nanos/100)
		}
		if extra.offset == 0 {
			frame.Append(dst, ticks)
			continue
		}
		minutes := frame.Values[int16](stored.Column(extra.offset))[row]
		if minutes <= -24*60 || minutes >= 24*60 {
			return Refuse(stored.Column(extra.offset), row, errOutOfRange)
		}
		frame.Append(dst, frame.Zoned{Ticks: ticks, Minutes: minutes})
	}
	return nil
}

var errOutOfRange = errors.New("the value is outside the range of SQL's dates and times; write the file with NULL in its place")

// checkRange refuses what a frame would take for another value, such as the
// numbers that some programs use for infinite dates.
func checkRange(c *frame.Column) error {
	row := -1
	switch c.Kind {
	case frame.String:
		return CheckText(c)
	case frame.Date:
		row = outside(frame.Values[int32](c), calendar.MinDays, calendar.MaxDays)
	case frame.Time:
		row = outside(frame.Values[int64](c), 0, calendar.SecondsPerDay*1e9-1)
	case frame.Duration:
		row = outside(frame.Values[int64](c), math.MinInt64+2, math.MaxInt64-1)
	case frame.DateTime, frame.Timestamp:
		if c.Scale > 6 {
			row = outside(frame.Values[int64](c), math.MinInt64+2, math.MaxInt64-1)
		} else { // an offset can put an instant a day outside the years
			row = outside(frame.Values[int64](c), (calendar.MinDays-1)*calendar.MicrosPerDay, (calendar.MaxDays+2)*calendar.MicrosPerDay)
		}
	}
	if row >= 0 {
		return Refuse(c, row, errOutOfRange)
	}
	return nil
}

func outside[T int32 | int64](values []T, low, high T) int {
	for i, v := range values {
		if v < low || v > high {
			return i
		}
	}
	return -1
}

// Rescale turns the times of a column, read in a file's unit with the given
// decimal places, into the column's own. One that overflows is refused later.
func Rescale(c *frame.Column, places int) {
	own := 9
	if c.Kind != frame.Time && c.Kind != frame.Duration && c.Scale <= 6 {
		own = 6
	}
	if factor := int64(math.Pow10(own - places)); factor > 1 {
		values, limit := frame.Values[int64](c), math.MaxInt64/factor
		for i, v := range values {
			if values[i] = v * factor; v > limit || v < -limit {
				values[i] = math.MaxInt64
			}
		}
	}
}

// Unsupported returns the error for a column of a type that SQL tables lack.
func Unsupported(column string, itsType any) error {
	return &format.Error{Column: column, Err: fmt.Errorf("its type, %v, has no SQL counterpart; write the file without the column, or with it as text", itsType)}
}
