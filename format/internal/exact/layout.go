package exact

import (
	"encoding/json"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/text"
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

	zeroDatesNull bool

	extras  []extra // for each field
	scratch *frame.Frame
	lowered []*frame.Column
	base    frame.Column
	parser  Parser
}

// extra holds the positions of a field's further columns, or zeros.
type extra struct{ nanos, offset int }

// NewLayout returns the layout for writing some fields under the option ZeroDates.
func NewLayout(fields []frame.Field, zeroDates string) (*Layout, error) {
	if zeroDates != "" && zeroDates != format.ZeroDatesNull {
		return nil, &format.Error{Err: fmt.Errorf("zero dates cannot become %q", zeroDates), Remedies: []string{zeroDatesRemedy}}
	}
	fields = slices.Clone(fields)
	for i, field := range fields {
		if !utf8.ValidString(field.Name) {
			return nil, fmt.Errorf("the name of column %d, %q, is not UTF-8; give it another with AS", i+1, field.Name)
		}
		fields[i].NotNull = field.NotNull && (zeroDates == "" || !convert.HoldsZeroDates(field.Type))
		if fields[i].Extended = false; convert.IsNumeric(field.Type) && field.Precision > 0 { // a computed one
			fields[i].Type = frame.Decimal(field.Precision, field.Scale)
		}
	}
	l := layOut(fields)
	l.zeroDatesNull = zeroDates != ""
	return l, nil
}

func layOut(fields []frame.Field) *Layout {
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

// findLayout returns the layout of a file that has the given columns. Other
// programs keep metadata when they change columns, so it counts only if it still fits.
func findLayout(metadata string, found []frame.Field) *Layout {
	var details []detail
	if json.Unmarshal([]byte(metadata), &details) == nil && len(details) <= len(found) {
		var fields []frame.Field
		for i, d := range details {
			t := frame.Type{Kind: kindNamed(d.Kind), Precision: d.Precision, Scale: d.Scale, Length: d.Length, SQLType: d.SQLType}
			if Valid(t) {
				fields = append(fields, frame.Field{Name: d.Name, Type: t, NotNull: d.NotNull && found[i].NotNull})
			}
		}
		if l := layOut(fields); len(fields) == len(details) && slices.EqualFunc(l.Stored, found, storedAs) {
			for i, field := range fields {
				if (field.Kind == frame.UUID || field.Kind == frame.Decimal256) && field.Kind != found[i].Kind {
					l.Stored[i].Type = found[i].Type
				}
			}
			return l
		}
	}
	return layOut(found)
}

func storedAs(want, found frame.Field) bool {
	switch {
	case want.Name != found.Name:
		return false
	case found.Kind == frame.String && (want.Kind == frame.UUID || want.Kind == frame.Decimal256): // as in Parquet
		return true
	case want.Kind == frame.Decimal256 && found.Kind == frame.Decimal128 && found.Precision == found.Kind.Digits():
		return want.Scale >= found.Scale
	case want.Kind.IsDecimal():
		return found.Kind.IsDecimal() && want.Precision == found.Precision && want.Scale == found.Scale
	case want.Kind == frame.DateTime, want.Kind == frame.Timestamp:
		return want.Kind == found.Kind && want.TicksPerSecond() == found.TicksPerSecond()
	}
	return want.Kind == found.Kind
}

// Unsupported says that a column has a type which SQL tables lack.
func Unsupported(itsType any) error {
	return fmt.Errorf("its type, %v, has no SQL counterpart", itsType)
}

// AppendInterval spells months, days and a time, which no unit holds together, as ISO 8601 does.
func AppendInterval(dst []byte, months, days, nanos int64) []byte {
	dst = text.AppendDecimal(fmt.Appendf(dst, "P%dM%dDT", months, days), nanos, 9)
	return append(text.TrimFraction(dst), 'S')
}
