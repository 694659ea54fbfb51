package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/ctxio"
	"github.com/millrace/millrace/internal/dialect"
	"github.com/millrace/millrace/internal/sqltext"
)

func (t *target) parseTypes() (err error) {
	t.given = map[string]dialect.Type{}
	for _, name := range slices.Sorted(maps.Keys(t.types)) {
		if t.given[name], err = dialect.ParseType(t.db.dialect, t.types[name]); err != nil {
			return invalidf("%s, for column %q: %v", option("Types"), name, err)
		}
	}
	return nil
}

// readTypes returns the types as which a file's values are read, for the columns that the user gave one.
func (t *target) readTypes() map[string]frame.Type {
	types := make(map[string]frame.Type, len(t.given))
	for name, given := range t.given {
		types[name] = t.textType(given.Type, given.Instant)
	}
	return types
}

// plan designs a new table, once. From then on the target has the fields that the table will have.
func (t *target) plan(ctx context.Context, s *session, shape dialect.Shape) (err error) {
	if !t.create || t.design != nil {
		return nil
	}
	names := slices.Sorted(maps.Keys(t.given))
	positions, err := sqltext.Match(names, namesOf(shape.Fields))
	if err != nil {
		return invalidf("%s: %v", option("Types"), err)
	}
	shape.Types = map[string]dialect.Type{}
	for i, name := range names {
		shape.Types[shape.Fields[positions[i]].Name] = t.given[name]
	}
	if t.mode == Upsert {
		if err := t.matchKey(namesOf(shape.Fields)); err != nil {
			return err
		}
		shape.Unique = t.key
	}
	shape.Schema, shape.IsRehearsal = t.source, t.dryRun
	if t.design, err = t.table.Design(ctx, s.Conn, shape); errors.Is(err, dialect.ErrTooWide) {
		return optionf("creating %s: %v; choose fewer with %s", t.table, err, option("Columns"))
	} else if err != nil {
		return fmt.Errorf("creating %s: %w", t.table, err)
	}
	for _, warning := range t.design.Warnings {
		t.db.report.warn(warning)
	}
	t.fields, t.columns, t.statement = t.design.Fields, t.design.Columns, t.design.Script()
	return nil
}

// createAndFill sets created once there is a table that a failure must drop.
func (t *target) createAndFill(ctx context.Context, s *session, created *bool, fill func() (int64, error)) (rows int64, err error) {
	if t.place, err = dialect.PlaceOf(ctx, t.db.dialect, s); err != nil {
		return 0, err
	}
	creation, err := t.design.Create(ctx, s.Conn, t.db.report.warn)
	if _, unanswered := errors.AsType[dialect.UnansweredError](err); unanswered {
		t.db.report.leave(LeftTable, fmt.Sprintf("the server did not say whether it created %s, which may be left empty", t.table))
	}
	if err != nil {
		return 0, fmt.Errorf("creating %s: %w", t.table, err)
	}
	defer creation.Release()
	if *created, err = !creation.IsTransaction, t.describe(ctx, s); err != nil {
		return 0, err
	}
	if rows, err = fill(); err != nil {
		return 0, err
	}
	if t.filter != "" {
		removed, err := t.table.Narrow(ctx, s.Conn, t.filter)
		if rows -= removed; err != nil {
			return 0, err
		}
	}
	if err := t.design.Complete(ctx, s.Conn); err != nil {
		return 0, err
	}
	if t.source != nil {
		t.columns, err = t.table.Columns(ctx, s) // which has its counters only now
		t.advance(ctx, s)
	}
	if err := cmp.Or(err, t.beforeKeep(s, rows)); err != nil {
		return 0, err
	}
	if creation.IsTransaction {
		if err := creation.Keep(ctx); err != nil {
			return 0, err
		}
		return rows, nil
	}
	ctx, cancel := ctxio.Outlast(ctx, dialect.Patience)
	defer cancel()
	if err := creation.Keep(ctx); err != nil {
		t.db.report.warn(fmt.Sprintf("%s has all its rows, but is still marked as unfinished, so that it could be created anew whenever it is empty: %v", t.table, err))
	}
	return rows, nil
}

// drop removes the new table, once the server has undone the rows that it was sent.
func (t *target) drop(ctx context.Context, sent int64) {
	const undoingEach = 50 * time.Microsecond
	ctx, cancel := ctxio.Outlast(ctx, dialect.Patience+time.Duration(sent)*undoingEach)
	defer cancel()
	err := t.db.borrow(ctx, func(s *session) error {
		place, err := dialect.PlaceOf(ctx, t.db.dialect, s)
		if err == nil && place != t.place {
			err = errors.New("the pool now leads to another database")
		}
		if err == nil {
			err = t.table.Abandon(ctx, s.Conn)
		}
		return err
	})
	if err != nil {
		t.db.report.leave(LeftTable, fmt.Sprintf("the new table %s could not be dropped, and a rerun will replace it: %v", t.table, err))
	}
}
