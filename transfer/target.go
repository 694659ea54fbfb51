package transfer

import (
	"context"
	"errors"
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

// A target is the table that a load or a copy writes to.
type target struct {
	writing
	db          *database
	source      *dialect.Schema // of the table that the rows are from, if it is known
	only        bool            // the tables that inherit from it are written by themselves
	needsSchema bool
	// beforeKeep is called when a new table has its rows.
	beforeKeep func(s *session, rows int64) error
	// into, if set, makes the table that takes some columns' values in place of this one.
	into          func([]frame.Field) (dialect.Table, error)
	inTransaction bool
	relay         *driverkit.Relay

	create     bool
	schema     *dialect.Schema
	written    []string
	table      dialect.Table
	place      dialect.Place
	given      map[string]dialect.Type // types, parsed
	design     *dialect.Design         // of a new table, once its shape is known
	fields     []frame.Field
	columns    []dialect.Column
	defaulted  []string // the columns that get something other than NULL when they are left out
	references dialect.References
	cannotUndo bool

	statement string // that creates the table
	unchecked string // what a dry run could not tell
}

// find looks at the table, unless it is yet to be created.
func (t *target) find(ctx context.Context, name string) (err error) {
	if t.table, err = dialect.ParseTable(t.db.dialect, name); err != nil {
		return invalidf("%v", err)
	}
	if err := t.parseTypes(); err != nil {
		return err
	}
	return t.db.borrow(ctx, func(s *session) (err error) {
		if t.place, err = dialect.PlaceOf(ctx, t.db.dialect, s); err != nil {
			return err
		}
		switch t.create = t.mayCreate; {
		case !t.create:
		case t.mode == "" && !t.needsSchema: // the server will say if it exists
			return nil
		case !t.table.IsInTheWay(ctx, s):
			return t.findNewKey()
		case t.mode == "":
			return optionf("it exists already; drop it first, or say with %s what becomes of its rows", option("Mode"))
		}
		t.create = false
		if err := t.describe(ctx, s); dialect.IsMissing(err) {
			return optionf("%v (%s makes a table that is missing)", err, option("Create"))
		} else if err != nil {
			return err
		}
		if t.cannotUndo, err = t.table.LacksTransactions(ctx, s); err != nil {
			return err
		} else if t.cannotUndo && !t.withoutTransactions { // the driver would say so too, but only once there are rows
			return also(millrace.ErrCannotRollBack, optionf("%s has no transactions, so a failure would leave rows behind; "+
				"use a table that can roll back, or accept that with %s", t.table, option("WithoutTransactions")))
		}
		if t.references, err = t.db.dialect.SelfReferences(ctx, s, t.table); err != nil || !t.needsSchema {
			return err
		}
		return t.findSchema(ctx, s)
	})
}

func (t *target) describe(ctx context.Context, s *session) (err error) {
	if t.columns, err = t.table.Columns(ctx, s); err != nil {
		return err
	}
	for _, column := range t.columns {
		if column.HasDefault {
			t.defaulted = append(t.defaulted, column.Name)
		}
	}
	t.fields, err = t.table.Fields(ctx, s, t.columns)
	return err
}

// write stores all rows or none, in a new table of the given shape if asked to. A dry run only checks them.
func (t *target) write(ctx context.Context, shape dialect.Shape, frames frame.Stream) (rows int64, err error) {
	created, sent := false, int64(0)
	frames = t.db.report.watch(frames, &sent)
	err = t.db.borrow(ctx, func(s *session) (err error) {
		if err := t.plan(ctx, s, shape); err != nil {
			return err
		}
		if t.create && !t.dryRun {
			rows, err = t.createAndFill(ctx, s, &created, func() (int64, error) { return t.fill(ctx, s, shape, frames) })
		} else if rows, err = t.fill(ctx, s, shape, frames); err == nil && !t.dryRun {
			t.advance(ctx, s)
		}
		return t.withRemedy(err)
	})
	switch {
	case errors.Is(err, millrace.ErrCommitUnknown) && created:
		return 0, fmt.Errorf("%w; the new table %s is kept: it has all %d rows or none, so look before running this again", err, t.table, sent)
	case errors.Is(err, millrace.ErrCommitUnknown):
		return 0, fmt.Errorf("%w; %s has got all %d rows or none, so look before running this again, which could add them twice", err, t.table, sent)
	case err != nil && created:
		t.drop(ctx, sent)
	case err != nil && sent > 0 && t.cannotUndo && !t.dryRun:
		t.db.report.leave(LeftSomeRows, fmt.Sprintf("%s cannot roll back, and may keep some of the rows", t.table))
	}
	return rows, err
}

// fill writes to a table whose columns are known.
func (t *target) fill(ctx context.Context, s *session, shape dialect.Shape, frames frame.Stream) (int64, error) {
	var kept, dropped []string
	var written []frame.Field
	// A date such as 2024-02-30 is data in a copy of dates. In text it is more likely a mistake.
	copiesDates := shape.Origin == t.db.dialect
	for _, field := range shape.Fields {
		column := t.columnFor(field.Name)
		if column != nil && dialect.Named(t.columns, column.Name).IsGenerated { // an export has them
			dropped = append(dropped, column.Name)
			continue
		}
		if kept = append(kept, field.Name); column != nil {
			written, copiesDates = append(written, *column), copiesDates && (hasDate(field.Kind) || !hasDate(column.Kind))
		}
	}
	if err := s.clock.check(written); err != nil {
		return 0, err
	}
	if kept == nil {
		return 0, fmt.Errorf("the server computes %s, which leaves no column to store; add another", strings.Join(dropped, ", "))
	}
	if dropped != nil {
		t.db.report.warn("the server computes these columns anew: " + strings.Join(dropped, ", "))
		frames = frame.Project(frames, kept...)
	}
	if slices.ContainsFunc(written, func(f frame.Field) bool { return hasDate(f.Kind) }) {
		undo, err := t.db.dialect.AdmitDates(ctx, s.Conn, copiesDates)
		if err != nil {
			return 0, err
		}
		defer undo()
	}
	frames = retyped(frames, func(field *frame.Field) cast { return t.fitArrays(field, shape.Origin != nil) })
	if frames = retyped(frames, t.fitTimes); t.dryRun {
		return t.check(ctx, s, kept, frames)
	}
	into := t.table
	if t.written = append(t.written, namesOf(written)...); t.into != nil {
		_, err := sqltext.Match(kept, namesOf(t.fields))
		if err != nil {
			return 0, fmt.Errorf("table %s: %w", t.table, err)
		} else if into, err = t.into(written); err != nil {
			return 0, err
		}
	}
	return t.store(ctx, s, into, retyped(frames, func(field *frame.Field) cast {
		switch column := t.columnFor(field.Name); {
		case column != nil && column.Instant:
			return s.clock.writing(field, column.Scale)
		case column != nil && t.holdsInstants(*column):
			return utc.writing(field, column.Scale)
		}
		return nil
	}))
}

func (t *target) insert(ctx context.Context, db millrace.Execer, into dialect.Table, frames frame.Stream) (int64, error) {
	var options []millrace.Option
	if t.withoutTransactions || t.create && t.design.CannotUndo { // a new table is dropped instead
		options = append(options, millrace.WithoutTransactions)
	}
	rows, err := millrace.InsertFrames(ctx, db, into.String(), frames, options...)
	if errors.Is(err, millrace.ErrCannotRollBack) { // as for a view
		err = optionf("%v, with %s", err, option("WithoutTransactions"))
	}
	return rows, err
}

// withRemedy adds to a server's refusal what can be done about it.
func (t *target) withRemedy(err error) error {
	refused, ofARow := errors.AsType[*millrace.RowError](err)
	if !ofARow {
		refused = &millrace.RowError{Err: err}
	}
	column := dialect.Named(t.columns, refused.Column)
	remedy := t.db.dialect.Remedy(refused.Err, column)
	switch {
	case remedy == "":
		return err
	case t.create && column.Declared != "":
		refused.Err = optionf("%v; %s (see %s)", refused.Err, remedy, option("Types"))
	default:
		refused.Err = fmt.Errorf("%w; %s", refused.Err, remedy)
	}
	if ofARow {
		return refused
	}
	return refused.Err
}

func namesOf(fields []frame.Field) []string {
	names := make([]string, len(fields))
	for i := range fields {
		names[i] = fields[i].Name
	}
	return names
}

// columnFor returns the column that a source's field goes to, or nil.
func (t *target) columnFor(name string) *frame.Field {
	columns := namesOf(t.fields)
	if at := slices.Index(columns, name); at >= 0 {
		return &t.fields[at]
	}
	at, err := sqltext.Match([]string{name}, columns)
	if err != nil {
		return nil
	}
	return &t.fields[at[0]]
}

func (t *target) holdsInstants(column frame.Field) bool {
	return column.Instant || dialect.Named(t.columns, column.Name).HoldsUTC
}

// fitArrays makes JSON of arrays here, as a driver sees MariaDB's JSON as text.
func (t *target) fitArrays(field *frame.Field, isFromServer bool) cast {
	switch column := t.columnFor(field.Name); {
	case column == nil || !column.IsJSON():
		return nil
	case isFromServer && field.Kind == frame.String && field.SQLType == "": // a result does not say that a user's type is an array
		return func(dst, src *frame.Column) (int, error) {
			for row := range src.Len() {
				if string(src.Bytes(row)) == "{}" {
					return row, errors.New("{} may be an empty array, and would become an object; select to_jsonb of the column")
				}
			}
			return convert.Cast(dst, src, convert.Exact)
		}
	case !convert.IsArray(field.Type):
		return nil
	}
	field.Type = frame.Type{Kind: frame.String, SQLType: "JSON"}
	return func(dst, src *frame.Column) (int, error) { return convert.Cast(dst, src, convert.Exact) }
}

func hasSeconds(k frame.Kind) bool { return k.IsTemporal() && k != frame.Date }

// fitTimes gives a time no more places than its column has: by rounding if asked to, and else only if they are zero.
func (t *target) fitTimes(field *frame.Field) cast {
	column := t.columnFor(field.Name)
	if column == nil || !hasSeconds(column.Kind) || !hasSeconds(field.Kind) || column.Scale >= field.Scale {
		return nil
	}
	field.Scale = column.Scale
	if t.roundTimes {
		return func(dst, src *frame.Column) (int, error) { return convert.Cast(dst, src, convert.RoundTimes) }
	}
	return func(dst, src *frame.Column) (int, error) {
		n, err := convert.Cast(dst, src, convert.Exact)
		if err != nil {
			err = optionf("%v; give the column a type that holds it, or use %s", err, option("RoundTimes"))
		}
		return n, err
	}
}

// textFields returns the types as which a text file's values are read.
func (t *target) textFields() []frame.Field {
	fields := slices.Clone(t.fields)
	for i := range fields {
		fields[i].Type = t.textType(fields[i].Type, t.holdsInstants(fields[i]))
		// A result does not say that a user's type is an array, for which an object's {} would pass.
		if column := dialect.Named(t.columns, fields[i].Name); !convert.IsArray(fields[i].Type) && (column.IsList || strings.HasSuffix(column.Declared, "[]")) {
			fields[i].SQLType = driverkit.AnyArray
		}
	}
	return fields
}

func (t *target) textType(column frame.Type, holdsInstants bool) frame.Type {
	const finest = 7 // nanoseconds would not reach year 9999
	if holdsInstants {
		asInstant(&column)
	}
	if t.roundTimes && hasSeconds(column.Kind) {
		column.Scale = finest
	}
	return column
}
