package transfer

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/columns"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/dialect"
	"github.com/millrace/millrace/internal/driverkit"
	"github.com/millrace/millrace/partition"
)

// CopyOptions say how [Copy] works. The zero value is ready for use.
type CopyOptions struct {
	// Create creates the table, which must not exist, with the source's names, types,
	// collations, NOT NULL and primary key. It is dropped again if the copy fails.
	Create bool
	// Columns are the source's columns to copy; by default all are. Rename gives some of them other names.
	Columns []string
	Rename  map[string]string
	// Types are for some columns of a new table, by their new names, as its database writes them: "DECIMAL(12,2)".
	Types map[string]string
	// ZeroDates, if it is [format.ZeroDatesNull], makes NULL of each date that no calendar has, such as 0000-00-00.
	ZeroDates string
	// DryRun reads the rows and checks them against the table's types. It creates and writes nothing.
	DryRun bool
	// RoundTimes and WithoutTransactions are as in [LoadOptions].
	RoundTimes, WithoutTransactions bool
	// PreferSpeed gives up showing one moment where that would keep the source's writers waiting.
	PreferSpeed bool
	// InUTC reads and writes in UTC, whatever the sessions' zones.
	InUTC bool

	OnProgress func(Progress)
	OnWarning  func(Warning)
}

// Copy adds rows of one database, as they were at one moment, to a table of another
// or the same: all of them or none. Columns are matched as by [Load].
//
// Rows are written as they are read. But where the reading and the writing could wait
// for each other, as when a query reads the table, they first go to a temporary file.
func Copy(ctx context.Context, fromDB *sql.DB, from Source, toDB *sql.DB, table string, options CopyOptions) (Result, error) {
	if err := from.check(); err != nil {
		return Result{}, err
	}
	if fromDB == toDB && from.Table == table {
		return Result{}, intoItself()
	}
	if options.ZeroDates != "" && options.ZeroDates != format.ZeroDatesNull {
		return Result{}, invalidf("%s can only be %q", option("ZeroDates"), format.ZeroDatesNull)
	}
	ctx, report := driverkit.WithWallClocks(ctx), &reporter{onProgress: options.OnProgress, onWarning: options.OnWarning}
	reading, readErr := newDatabase(ctx, fromDB, report, options.InUTC)
	writing, writeErr := newDatabase(ctx, toDB, report, options.InUTC)
	if err := cmp.Or(readErr, writeErr); err != nil {
		return Result{}, err
	}
	c := &copying{CopyOptions: options, target: &target{
		db: writing, create: options.Create, roundTimes: options.RoundTimes, withoutTransactions: options.WithoutTransactions,
		dryRun: options.DryRun, types: options.Types,
	}}
	rows, err := c.run(ctx, reading, from, table)
	if row, ok := errors.AsType[*millrace.RowError](err); ok && strings.Contains(row.Err.Error(), convert.NotADay) {
		err = optionf("%v; %s null copies such dates as NULL", err, option("ZeroDates"))
	}
	return report.finish(c.target.result(rows), err)
}

func intoItself() error {
	return invalidf("that would copy the table into itself; name another database or another table")
}

type copying struct {
	CopyOptions
	source *source
	place  dialect.Place // of the source
	target *target
	shape  dialect.Shape

	chosen []columns.Column // of the source's result
	stored []string         // those of them, by their new names, whose text goes as the bytes that are stored
}

func (c *copying) run(ctx context.Context, reading *database, from Source, table string) (int64, error) {
	err := reading.borrow(ctx, func(s *session) error { return c.findSource(ctx, s, from) })
	if err == nil {
		err = c.findTarget(ctx, table)
	}
	if err == nil {
		err = c.narrow(ctx)
	}
	if err != nil {
		return 0, err
	}
	reading.report.begin(Progress{Table: table, Expected: c.source.expected})
	if c.mayBlockItself() {
		return c.readThenWrite(ctx)
	}
	return c.stream(ctx)
}

func (c *copying) findSource(ctx context.Context, s *session, from Source) (err error) {
	if c.source, err = s.find(ctx, from); err != nil {
		return err
	}
	c.shape = dialect.Shape{Origin: s.db.dialect}
	if c.Create && from.Table != "" {
		if c.shape.Key, err = c.source.table.PrimaryKey(ctx, s); err != nil {
			return err
		}
	}
	c.place, err = dialect.PlaceOf(ctx, s.db.dialect, s)
	return err
}

func (c *copying) findTarget(ctx context.Context, table string) error {
	t := c.target
	c.source.keepsBytes = func(charset string) bool {
		return slices.ContainsFunc(t.columns, func(column dialect.Column) bool { return column.Charset == charset })
	}
	if err := t.find(ctx, table); err != nil || c.source.traits.Identity == "" || c.source.db.dialect != t.db.dialect {
		return err
	}
	return t.db.borrow(ctx, func(s *session) error {
		traits, err := t.table.Traits(ctx, s)
		if traits.Identity == c.source.traits.Identity {
			return intoItself()
		}
		return err
	})
}

// mayBlockItself reports whether the reader could wait for the writer's locks or its
// connection, or the writer for the reader's. No server sees that as a deadlock.
func (c *copying) mayBlockItself() bool {
	from, to := c.source.db, c.target.db
	switch {
	case from.pool == to.pool && from.pool.Stats().MaxOpenConnections == 1:
		return true
	case c.Create || c.DryRun || from.dialect != to.dialect || c.place.Server != c.target.place.Server:
		return false
	}
	// Where plain reads take no locks, a query can still ask for them.
	return from.dialect.ReadsBlockWrites() || c.target.cannotUndo ||
		strings.Contains(strings.ToLower(c.source.Query), strings.ToLower(c.target.table.Name()))
}

// read calls use with the source's rows, once the shape has their fields.
func (c *copying) read(ctx context.Context, use func(frame.Stream) error) error {
	options := partition.Options{PreferSpeed: c.PreferSpeed, Warn: func(message string) { c.source.db.report.add(Warning{message, "PreferSpeed"}) }}
	return c.source.read(ctx, c.source.whole(), options, func(_ partition.Part, frames frame.Stream) error {
		if frames = c.withChosen(blamingSource(frames)); c.ZeroDates != "" {
			frames = withoutZeroDates(frames)
		}
		next, stop := iter.Pull2(frames)
		defer stop()
		return withFields(next, func(fields []frame.Field, frames frame.Stream) error {
			c.shape.Fields = fields
			return use(frames)
		})
	})
}

// blamingSource says which of the two servers an error is from.
func blamingSource(frames frame.Stream) frame.Stream {
	return func(yield func(*frame.Frame, error) bool) {
		for f, err := range frames {
			if err != nil {
				err = fmt.Errorf("reading the source: %w", err)
			}
			if !yield(f, err) {
				return
			}
		}
	}
}

func (c *copying) stream(ctx context.Context) (rows int64, err error) {
	stored := false
	err = c.read(ctx, func(frames frame.Stream) (err error) {
		rows, err = c.target.write(ctx, c.shape, frames)
		stored = err == nil
		return err
	})
	if stored { // whatever became of the reader after its last row
		return rows, nil
	}
	return 0, err
}

func (c *copying) readThenWrite(ctx context.Context) (int64, error) {
	spool, err := newSpool()
	if err != nil {
		return 0, fmt.Errorf("the rows must wait in a temporary file: %w", err)
	}
	defer spool.remove()
	if err := c.read(ctx, spool.fill); err != nil {
		return 0, err
	}
	return c.target.write(ctx, c.shape, spool.frames)
}
