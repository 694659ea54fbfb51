package transfer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/dialect"
	"github.com/millrace/millrace/internal/sqltext"
)

// A target is the table that a load or a copy writes to.
type target struct {
	db                                      *database
	create, roundTimes, withoutTransactions bool

	table      dialect.Table
	place      dialect.Place
	fields     []frame.Field
	generated  []string // the columns that the server fills
	cannotUndo bool
}

// find looks at the table, unless it is yet to be created.
func (t *target) find(ctx context.Context, name string) (err error) {
	if t.table, err = dialect.ParseTable(t.db.dialect, name); err != nil {
		return invalidf("%v", err)
	}
	return t.db.borrow(ctx, func(s *session) (err error) {
		if t.place, err = dialect.PlaceOf(ctx, t.db.dialect, s); err != nil || t.create {
			return err
		}
		if err := t.describe(ctx, s); dialect.IsMistake(err) {
			return optionf("%v (%s makes a table that is missing)", err, option("Create"))
		} else if err != nil {
			return err
		}
		t.cannotUndo, err = t.table.LacksTransactions(ctx, s)
		if t.cannotUndo && !t.withoutTransactions { // the driver would say so too, but only once there are rows
			return also(millrace.ErrCannotRollBack, optionf("%s has no transactions, so a failure would leave rows behind; "+
				"use a table that can roll back, or accept that with %s", t.table, option("WithoutTransactions")))
		}
		return err
	})
}

func (t *target) describe(ctx context.Context, s *session) error {
	columns, err := t.table.Columns(ctx, s)
	if err != nil {
		return err
	}
	for _, column := range columns {
		if column.IsGenerated {
			t.generated = append(t.generated, column.Name)
		}
	}
	t.fields, err = t.table.Fields(ctx, s, columns)
	return err
}

// write stores all rows or none, in a new table of the given shape if asked to.
func (t *target) write(ctx context.Context, shape dialect.Shape, frames frame.Stream) (rows int64, err error) {
	created, sent := false, int64(0)
	err = t.db.borrow(ctx, func(s *session) (err error) {
		if t.create {
			if err := t.createTable(ctx, s, shape); err != nil {
				return err
			}
			if created, err = true, t.describe(ctx, s); err != nil {
				return err
			}
		}
		rows, err = t.insert(ctx, s, shape.Fields, t.db.report.watch(frames, &sent))
		return err
	})
	switch {
	case errors.Is(err, millrace.ErrCommitUnknown) && created:
		return 0, fmt.Errorf("%w; the new table %s is kept: it has all %d rows or none, so look before running this again", err, t.table, sent)
	case errors.Is(err, millrace.ErrCommitUnknown):
		return 0, fmt.Errorf("%w; %s has got all %d rows or none, so look before running this again, which could add them twice", err, t.table, sent)
	case err != nil && created:
		t.drop(ctx, sent)
	case err != nil && t.withoutTransactions && sent > 0 && t.cannotUndo:
		t.db.report.warn(fmt.Sprintf("%s cannot roll back, and may keep some of the rows", t.table))
	}
	return rows, err
}

func (t *target) insert(ctx context.Context, s *session, fields []frame.Field, frames frame.Stream) (int64, error) {
	var kept, dropped []string
	var written []frame.Field
	for _, field := range fields {
		column := t.columnFor(field.Name)
		if column != nil && slices.Contains(t.generated, column.Name) { // an export has them
			dropped = append(dropped, column.Name)
			continue
		}
		if kept = append(kept, field.Name); column != nil {
			written = append(written, *column)
		}
	}
	if err := s.clock.check(written); err != nil {
		return 0, err
	}
	if dropped != nil {
		t.db.report.warn("the server computes these columns anew: " + strings.Join(dropped, ", "))
		frames = frame.Project(frames, kept...)
	}
	if t.roundTimes {
		frames = retyped(frames, t.roundedFields, func(dst, src *frame.Column) (int, error) { return convert.Cast(dst, src, convert.RoundTimes) })
	}
	var options []millrace.Option
	if t.withoutTransactions {
		options = append(options, millrace.WithoutTransactions)
	}
	rows, err := millrace.InsertFrames(ctx, s, t.table.String(), s.clock.writing(frames, t.columnFor), options...)
	if errors.Is(err, millrace.ErrCannotRollBack) { // as for a view
		err = optionf("%v, with %s", err, option("WithoutTransactions"))
	}
	return rows, err
}

// patience is how long the making or the dropping of a table may go on after the caller has given up.
const patience = 5 * time.Second

func (t *target) createTable(ctx context.Context, s *session, shape dialect.Shape) error {
	if !shape.KeyFits() {
		t.db.report.warn("the new table has no primary key, as the source's is too long to be sure of")
		shape.Key = nil
	}
	statement, err := t.table.Create(shape)
	if err == nil {
		t.place, err = dialect.PlaceOf(ctx, t.db.dialect, s)
	}
	if err == nil {
		// Once it is cut short, nobody knows whether there is a table to drop.
		ctx, cancel := dialect.Outlast(ctx, patience)
		defer cancel()
		if _, err = s.ExecContext(ctx, statement); err != nil && s.PingContext(ctx) != nil {
			t.db.report.warn(fmt.Sprintf("the server did not say whether it created %s, which may be left empty", t.table))
		}
	}
	if err != nil {
		return fmt.Errorf("creating %s: %w", t.table, err)
	}
	return nil
}

// drop removes the new table, once the server has undone the rows that it was sent.
func (t *target) drop(ctx context.Context, sent int64) {
	const undoingEach = 50 * time.Microsecond
	ctx, cancel := dialect.Outlast(ctx, patience+time.Duration(sent)*undoingEach)
	defer cancel()
	err := t.db.borrow(ctx, func(s *session) error {
		place, err := dialect.PlaceOf(ctx, t.db.dialect, s)
		if err == nil && place != t.place {
			err = errors.New("the pool now leads to another database")
		}
		if err == nil {
			_, err = s.ExecContext(ctx, t.table.Drop())
		}
		return err
	})
	if err != nil {
		t.db.report.warn(fmt.Sprintf("the new table %s could not be dropped: %v", t.table, err))
	}
}

// columnFor returns the column that a source's field goes to, or nil.
func (t *target) columnFor(name string) *frame.Field {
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

func hasSeconds(k frame.Kind) bool { return k.IsTemporal() && k != frame.Date }

// roundedFields gives times no finer a scale than their columns have.
func (t *target) roundedFields(fields []frame.Field) (_ []frame.Field, changed bool) {
	for i := range fields {
		if column := t.columnFor(fields[i].Name); column != nil && hasSeconds(column.Kind) && hasSeconds(fields[i].Kind) && column.Scale < fields[i].Scale {
			fields[i].Scale, changed = column.Scale, true
		}
	}
	return fields, changed
}

// textFields returns the types as which a text file's values are read.
func (t *target) textFields() []frame.Field {
	const finest = 7 // nanoseconds would not reach year 9999
	fields, _ := asInstants(slices.Clone(t.fields))
	for i := range fields {
		if t.roundTimes && hasSeconds(fields[i].Kind) {
			fields[i].Scale = finest
		}
	}
	return fields
}
