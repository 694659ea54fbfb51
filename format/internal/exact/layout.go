package exact

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/frame"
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
		if field.Kind.HasTicks() && field.Scale == 7 {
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
// of the connection that read it, and is not kept; without it, Instant would be false.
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

// Unsupported returns the error for a column of a type that SQL tables lack.
func Unsupported(column string, itsType any) error {
	return &format.Error{Column: column, Err: fmt.Errorf("its type, %v, has no SQL counterpart; write the file without the column, or with it as text", itsType)}
}

// Nested is Unsupported for a column that has columns of its own.
func Nested(column string) error { return Unsupported(column, "a list, map or struct") }
