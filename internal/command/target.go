package command

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/dialect"
	"github.com/millrace/millrace/internal/sqltext"
)

// targetFlags are the flags of commands that write to a table.
type targetFlags struct {
	Create              bool `help:"Create the table, and drop it again if anything fails."`
	RoundTimes          bool `help:"Round fractions of a second that a column cannot keep, instead of failing."`
	WithoutTransactions bool `help:"Accept a table that cannot roll back, such as MyISAM. A failure then leaves rows behind."`
}

// A target is the table that a load or a copy writes to.
type target struct {
	targetFlags
	console *console
	db      *database
	table   dialect.Table

	fields     []frame.Field
	generated  []string // the columns that the server fills
	cannotUndo bool
}

// open finds the table, unless it is yet to be created.
func (flags targetFlags) open(ctx context.Context, c *console, db *database, name string) (*target, error) {
	table, err := dialect.ParseTable(db.dialect, name)
	if err != nil {
		return nil, usagef("%w", err)
	}
	t := &target{targetFlags: flags, console: c, db: db, table: table}
	if t.Create {
		return t, nil
	}
	if err := t.describe(ctx); err != nil {
		return nil, fmt.Errorf("%w (--create makes a table that is missing)", err)
	}
	// The driver checks this too, but knows nothing of flags.
	if t.cannotUndo, _ = table.LacksTransactions(ctx, db); t.cannotUndo && !t.WithoutTransactions {
		return nil, fmt.Errorf("%s has no transactions, so a failure would leave rows behind; use InnoDB, or accept that with --without-transactions", table)
	}
	return t, nil
}

func (t *target) describe(ctx context.Context) error {
	columns, err := t.table.Columns(ctx, t.db)
	if err != nil {
		return err
	}
	for _, column := range columns {
		if column.IsGenerated {
			t.generated = append(t.generated, column.Name)
		}
	}
	fields, err := t.table.Fields(ctx, t.db, columns)
	t.fields, _ = asInstants(fields)
	return err
}

// write stores all rows or none, in a new table of the given shape if asked to.
func (t *target) write(ctx context.Context, shape dialect.Shape, frames frame.Stream) (rows int64, err error) {
	if t.Create {
		if err := t.create(ctx, shape); err != nil {
			return 0, err
		}
		defer func() {
			if err != nil {
				t.drop(ctx)
			}
		}()
		if err := t.describe(ctx); err != nil {
			return 0, err
		}
	}
	frames = t.withoutGenerated(frames, shape.Fields)
	if t.RoundTimes {
		frames = retyped(frames, t.roundedFields, func(dst, src *frame.Column) (int, error) { return convert.Cast(dst, src, convert.RoundTimes) })
	}
	var options []millrace.Option
	if t.WithoutTransactions {
		options = append(options, millrace.WithoutTransactions)
	}
	rows, err = millrace.InsertFrames(ctx, t.db, t.table.String(), frames, options...)
	if err != nil && t.cannotUndo {
		t.console.warn(fmt.Sprintf("%s cannot roll back, and may keep some of the rows", t.table))
	}
	if err != nil && !t.WithoutTransactions && strings.HasSuffix(err.Error(), "without transactions") { // as for a view
		err = fmt.Errorf("%w, with --without-transactions", err)
	}
	return rows, err
}

func (t *target) create(ctx context.Context, shape dialect.Shape) error {
	if !shape.KeyFits() {
		t.console.warn("the new table has no primary key, as the source's is too long to be sure of")
		shape.Key = nil
	}
	statement, err := t.table.Create(shape)
	if err == nil {
		// Were it cut short, nobody would know whether there is a table to drop.
		_, err = t.db.ExecContext(context.WithoutCancel(ctx), statement)
	}
	if err != nil {
		return fmt.Errorf("creating %s: %w", t.table, err)
	}
	return nil
}

func (t *target) drop(ctx context.Context) {
	if _, err := t.db.ExecContext(context.WithoutCancel(ctx), t.table.Drop()); err != nil {
		t.console.warn(fmt.Sprintf("the new table %s could not be dropped: %v", t.table, err))
	}
}

// fieldFor returns the column that a source's field goes to, or nil.
func (t *target) fieldFor(name string) *frame.Field {
	columns := make([]string, len(t.fields))
	for i := range t.fields {
		columns[i] = t.fields[i].Name
	}
	at, err := sqltext.Match([]string{name}, columns)
	if err != nil {
		return nil
	}
	return &t.fields[at[0]]
}

// withoutGenerated leaves out the columns that the server computes. An export has them.
func (t *target) withoutGenerated(frames frame.Stream, fields []frame.Field) frame.Stream {
	var kept, dropped []string
	for _, field := range fields {
		if column := t.fieldFor(field.Name); column != nil && slices.Contains(t.generated, column.Name) {
			dropped = append(dropped, column.Name)
		} else {
			kept = append(kept, field.Name)
		}
	}
	if dropped == nil {
		return frames
	}
	t.console.warn("the server computes these columns anew: " + strings.Join(dropped, ", "))
	return frame.Project(frames, kept...)
}

func hasSeconds(k frame.Kind) bool {
	return k == frame.Time || k == frame.Duration || k == frame.DateTime || k == frame.Timestamp || k == frame.DateTimeOffset
}

// roundedFields gives times no finer a scale than their columns have.
func (t *target) roundedFields(fields []frame.Field) (_ []frame.Field, changed bool) {
	for i := range fields {
		if column := t.fieldFor(fields[i].Name); column != nil && hasSeconds(column.Kind) && hasSeconds(fields[i].Kind) && column.Scale < fields[i].Scale {
			fields[i].Scale, changed = column.Scale, true
		}
	}
	return fields, changed
}

// textFields returns the types as which a text file's values are read, or nil to infer them.
func (t *target) textFields() []frame.Field {
	const finest = 7 // nanoseconds would not reach year 9999
	fields := slices.Clone(t.fields)
	for i := range fields {
		if t.RoundTimes && hasSeconds(fields[i].Kind) {
			fields[i].Scale = finest
		}
	}
	return fields
}
