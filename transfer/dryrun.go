package transfer

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/dialect"
	"github.com/millrace/millrace/internal/driverkit"
	"github.com/millrace/millrace/internal/sqltext"
)

// check reads rows of the named columns, and refuses the first that the table's types would.
func (t *target) check(ctx context.Context, s *session, names []string, frames frame.Stream) (rows int64, err error) {
	if t.create && t.table.IsInTheWay(ctx, s) {
		return 0, optionf("%s exists already; drop it first, or add the rows to it without %s", t.table, option("Create"))
	}
	if t.create {
		if err := t.design.Rehearse(ctx, s.Conn); err != nil {
			return 0, fmt.Errorf("creating %s: %w", t.table, err)
		}
	}
	positions, err := sqltext.Match(names, namesOf(t.fields))
	if err != nil {
		return 0, fmt.Errorf("table %s: %w", t.table, err)
	}
	var fields []frame.Field
	var missing []string
	for _, at := range positions {
		field := t.fields[at]
		if field.Location = nil; t.holdsInstants(field) {
			asInstant(&field.Type)
		}
		field.NotNull = field.NotNull && !dialect.Named(t.columns, field.Name).IsCounter
		fields = append(fields, field)
	}
	for _, column := range t.columns {
		if column.IsRequired && !column.IsGenerated && !slices.Contains(namesOf(fields), column.Name) {
			missing = append(missing, column.Name)
		}
	}
	limits, err := t.db.dialect.Limits(ctx, s, fields, t.columns)
	if err != nil {
		return 0, err
	}
	t.unchecked = t.whatOnlyTheServerKnows(fields, limits)
	typed := frame.New(fields...)
	for f, err := range frames {
		if err == nil && missing != nil && f.Len() > 0 {
			err = &DataError{Err: fmt.Errorf("%s has no default for %s; add that to the rows, or give it a default", t.table, strings.Join(missing, ", "))}
		}
		if err = cmp.Or(err, ctx.Err()); err == nil {
			err = checkFrame(typed, f, limits, rows)
		}
		if err != nil {
			return 0, err
		}
		rows += int64(f.Len())
	}
	return rows, nil
}

// checkFrame casts f into typed, and returns the first row that any column refuses.
func checkFrame(typed, f *frame.Frame, limits []dialect.Limit, before int64) error {
	var first *millrace.RowError
	for i := range f.Width() {
		values, source := typed.Column(i), f.Column(i)
		values.Truncate(0)
		if source.SQLType == driverkit.StoredText { // its column has the source's character set
			limits[i].Check = nil
		}
		row, err := convert.Cast(values, source, convert.Exact)
		for at := range row {
			var why error
			if values.IsNull(at) && values.NotNull {
				why = driverkit.ErrNull
			} else if check := limits[i].Check; check != nil && !values.IsNull(at) {
				if text := check(values, at); text != "" {
					why = fmt.Errorf("%.80q %s; mend the value, or give the column a type that holds it", values.AppendText(nil, at), text)
				}
			}
			if why != nil {
				row, err = at, why
				break
			}
		}
		if number := before + int64(row) + 1; err != nil && (first == nil || number < first.Row) {
			first = &millrace.RowError{Row: number, Column: values.Name, Err: err}
		}
	}
	if first != nil {
		return first
	}
	return nil
}

func (t *target) whatOnlyTheServerKnows(fields []frame.Field, limits []dialect.Limit) string {
	list := []string{"your privileges", "the size of a whole row"}
	if t.create {
		list = append(list, t.design.Unchecked...)
	} else {
		list = append(list, "unique and foreign keys", "CHECK constraints", "triggers", "generated columns", "partitions")
	}
	for i, limit := range limits {
		if limit.Unchecked != "" {
			list = append(list, fmt.Sprintf("%s of column %q", limit.Unchecked, fields[i].Name))
		}
	}
	return strings.Join(list, ", ")
}
