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

// CopyOptions say how [Copy] and [CopyTables] work. The zero value is ready for use.
type CopyOptions struct {
	// Create creates the table with the source's schema, and drops it again if the copy
	// fails. Without a Mode or Incremental, the table must not exist.
	Create bool
	Mode   Mode
	// Key is the columns by which an upsert finds a row. The default is the primary key.
	Key []string
	// Incremental names a column that grows with each change of a row. Only the rows
	// that are new or changed since the last such copy are read, and upserted.
	Incremental string
	// Delete has an upsert remove the rows that the source has lost, of those that meet its condition.
	Delete bool
	// Verify compares each table with its source once it is written, as [Verify] does.
	Verify bool
	// Resume passes over the tables that an unfinished run has done.
	Resume bool
	// Connections is how many tables move at once: by default 4.
	Connections int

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

func (o *CopyOptions) writing(where string) (writing, error) {
	w := writing{
		mode: o.Mode, key: o.Key, where: where, mayCreate: o.Create, deletes: o.Delete, resume: o.Resume, connections: o.Connections,
		roundTimes: o.RoundTimes, withoutTransactions: o.WithoutTransactions, dryRun: o.DryRun, types: o.Types,
	}
	if o.Incremental != "" {
		w.mode = cmp.Or(w.mode, Upsert)
	}
	for old, renamed := range o.Rename {
		if lower := strings.ToLower(where); (o.Delete || o.Verify) && (strings.Contains(lower, strings.ToLower(old)) || strings.Contains(lower, strings.ToLower(renamed))) {
			return w, invalidf("%s runs on both sides, where %q has two names; use another column in it, or no %s", option("Where"), old, option("Rename"))
		}
	}
	switch {
	case o.ZeroDates != "" && o.ZeroDates != format.ZeroDatesNull:
		return w, invalidf("%s can only be %q", option("ZeroDates"), format.ZeroDatesNull)
	case o.Incremental != "" && w.mode != Upsert:
		return w, invalidf("%s may read a row again, so it goes only with %s upsert", option("Incremental"), option("Mode"))
	case o.Key != nil && w.mode != Upsert && !o.Verify:
		return w, invalidf("%s goes with %s upsert", option("Key"), option("Mode"))
	case o.Verify && o.DryRun:
		return w, invalidf("%s writes nothing that %s could compare", option("DryRun"), option("Verify"))
	}
	return w, w.checkOptions()
}

// Copy writes rows of one database, as they were at one moment, to a table of another
// or the same: all of them or none. Columns are matched as by [Load].
//
// Rows are written as they are read. But where the reading and the writing could wait
// for each other, as when a query reads the table, they first go to a temporary file.
func Copy(ctx context.Context, fromDB *sql.DB, from Source, toDB *sql.DB, table string, options CopyOptions) (Result, error) {
	if err := from.check(); err != nil {
		return Result{}, err
	} else if fromDB == toDB && from.Table == table {
		return Result{}, intoItself()
	} else if from.Table == "" && options.Incremental != "" {
		return Result{}, invalidf("%s goes with %s; make the query a view", option("Incremental"), option("Table"))
	}
	return runCopy(ctx, fromDB, toDB, from.Where, options, func(ctx context.Context, reading *database, more func(context.Context, *session, *source) error) (found set, err error) {
		found = set{tables: []listed{{Given: table}}, sources: make([]*source, 1)}
		return found, reading.borrow(ctx, func(s *session) (err error) {
			if found.sources[0], err = s.find(ctx, from); err != nil {
				return err
			}
			return more(ctx, s, found.sources[0])
		})
	})
}

// CopyTables is [Copy] for several tables, to those of the same names. All show one moment, and each gets
// all of its rows or none. After an error, [Result.Tables] says which are done, and Resume goes on.
func CopyTables(ctx context.Context, fromDB *sql.DB, tables Tables, toDB *sql.DB, options CopyOptions) (Result, error) {
	if err := tables.check(); err != nil {
		return Result{}, err
	} else if options.Columns != nil || options.Rename != nil || options.Types != nil {
		return Result{}, forOneTable()
	}
	return runCopy(ctx, fromDB, toDB, tables.Where, options, func(ctx context.Context, reading *database, more func(context.Context, *session, *source) error) (set, error) {
		return findSet(ctx, reading, tables, options.Connections, more)
	})
}

func forOneTable() error {
	return invalidf("%s, %s and %s go with a single table", option("Columns"), option("Rename"), option("Types"))
}

func runCopy(ctx context.Context, fromDB, toDB *sql.DB, where string, options CopyOptions,
	find func(context.Context, *database, func(context.Context, *session, *source) error) (set, error)) (Result, error) {
	w, err := options.writing(where)
	if err != nil {
		return Result{}, err
	}
	ctx, report := driverkit.WithWallClocks(ctx), &reporter{onProgress: options.OnProgress, onWarning: options.OnWarning}
	reading, written, err := newDatabases(ctx, fromDB, toDB, report, options.InUTC)
	if err != nil {
		return Result{}, err
	}
	found, err := find(ctx, reading, func(ctx context.Context, s *session, from *source) (err error) {
		if from.place, err = dialect.PlaceOf(ctx, s.db.dialect, s); err != nil || from.Table == "" {
			return err
		}
		if options.Create {
			if from.key, err = from.table.PrimaryKey(ctx, s); err != nil {
				return err
			}
		}
		return from.findSchema(ctx, s, options.Create && !dialect.IndexesAnyLength(written.dialect) && reading.dialect != written.dialect)
	})
	if err != nil {
		return report.finish(Result{}, err)
	}
	r := &run{writing: w, db: written}
	var copies []*copying
	for i, from := range found.sources {
		c := newCopying(r, options, from, found.tables[i].nameIn(written.dialect))
		copies, r.moves = append(copies, c), append(r.moves, c.move)
	}
	if len(copies) > 1 || options.Verify || options.Delete && options.Incremental != "" {
		r.moment = &moment{reading, found.sources, options.Connections, options.PreferSpeed}
		if err := checkRoom(fromDB, toDB, options.Connections); err != nil {
			return Result{}, err
		}
	}
	result, err := r.do(ctx, func() error {
		if options.Create {
			warnOfOthers(report, found.others)
		}
		if options.Incremental == "" {
			return nil
		}
		return holdBack(ctx, reading, copies)
	})
	if row, ok := errors.AsType[*millrace.RowError](err); ok && strings.Contains(row.Err.Error(), convert.NotADay) {
		err = optionf("%v; %s null copies such dates as NULL", err, option("ZeroDates"))
	}
	return report.finish(result, err)
}

func intoItself() error {
	return invalidf("that would copy the table into itself; name another database or another table")
}

// copying is the source's side of a move.
type copying struct {
	CopyOptions
	source *source
	place  dialect.Place // of the source
	move   *move
	target *target
	shape  dialect.Shape

	query     string                    // for the rows that are copied
	selecting func(where string) string // gives that for another condition
	names     [][2]string               // of each chosen column, in the source and in the target
	chosen    []columns.Column          // of the query's result
	stored    []string                  // those of them, by their new names, whose text goes as the bytes that are stored
	spool     *spool

	isTargetEmpty bool
}

func newCopying(r *run, options CopyOptions, from *source, table string) *copying {
	c := &copying{CopyOptions: options, source: from, place: from.place, query: from.query}
	c.target = &target{db: r.db.forTable(from.db.report), writing: r.writing, only: from.only}
	c.shape = dialect.Shape{Origin: from.db.dialect, Key: from.key, Rows: from.expected}
	c.selecting = func(where string) string { return from.table.Rows(where).Select(dialect.NamesIfHidden(from.columns)) }
	c.move = &move{
		TableResult: TableResult{Table: table, Status: Waiting}, target: c.target, size: from.expected, rows: c.read,
		job: fingerprint(from.place, from.Table, from.Query, from.Where, r.mode, options.Columns, options.Rename, options.Incremental, options.Delete),
	}
	if names := c.newNames(); from.schema != nil {
		c.move.schema = from.schema.Renamed(names)
	}
	c.move.prepare = func(ctx context.Context) error { return c.prepare(ctx, r) }
	if options.Verify {
		c.move.verify = c.verify
	}
	return c
}

func (c *copying) prepare(ctx context.Context, r *run) error {
	t := c.target
	c.source.keepsBytes = func(charset string) bool {
		return slices.ContainsFunc(t.columns, func(column dialect.Column) bool { return column.Charset == charset })
	}
	isSameKind := c.source.traits.Identity != "" && c.source.db.dialect == t.db.dialect
	if isSameKind || c.Incremental != "" {
		err := t.db.borrow(ctx, func(s *session) error {
			traits, err := t.table.Traits(ctx, s)
			if isSameKind && err == nil {
				var shares bool
				if shares, err = t.table.SharesRows(ctx, s, traits, c.source.schema, c.source.traits); shares {
					return intoItself()
				}
			}
			if err != nil || t.create || c.Incremental == "" {
				return err
			}
			hasRows, err := t.table.HasRows(ctx, s)
			c.isTargetEmpty = !hasRows
			return err
		})
		if err != nil {
			return err
		}
	}
	if err := c.narrow(ctx); err != nil {
		return err
	}
	if c.mayBlockItself() {
		c.move.fetch = c.fetch
	}
	if c.Incremental == "" {
		return nil
	}
	return c.findCursor(ctx, &r.notes, len(r.moves) == 1)
}

// mayBlockItself reports whether the reader could wait for the writer's locks or its
// connection, or the writer for the reader's. No server sees that as a deadlock.
func (c *copying) mayBlockItself() bool {
	from, to := c.source.db, c.target.db
	switch {
	case from.pool == to.pool && from.pool.Stats().MaxOpenConnections == 1:
		return true
	case c.target.create || c.DryRun || from.dialect != to.dialect || c.place.Server != c.target.place.Server:
		return false
	case c.Mode == Replace && c.place == c.target.place && (c.move.schema == nil || c.move.schema.References != nil):
		return true // suspending a foreign key may lock what is read
	}
	// Where plain reads take no locks, a query can still ask for them.
	return from.dialect.ReadsBlockWrites() || c.target.cannotUndo ||
		strings.Contains(strings.ToLower(c.source.Query), strings.ToLower(c.target.table.Name()))
}

// read calls use with the source's rows, and the shape that has their fields.
func (c *copying) read(ctx context.Context, reader *sql.Conn, use func(dialect.Shape, frame.Stream) error) error {
	if c.spool != nil {
		return use(c.shape, c.spool.frames)
	}
	c.source.db.report.begin(Progress{Table: c.move.Table, Expected: c.source.expected})
	take := func(frames frame.Stream) error {
		if frames = c.withChosen(blamingSource(frames)); c.ZeroDates != "" {
			frames = withoutZeroDates(frames)
		}
		return withShape(frames, dialect.Shape{}, func(first dialect.Shape, frames frame.Stream) error {
			c.shape.Fields = first.Fields // the first frame has settled its columns too
			return use(c.shape, frames)
		})
	}
	if ctx = c.relaying(ctx); reader != nil {
		return c.source.readOn(ctx, reader, c.query, take)
	}
	options := partition.Options{PreferSpeed: c.PreferSpeed, Warn: func(message string) { c.source.db.report.add(Warning{message, "PreferSpeed"}) }}
	plan := &partition.Plan{Table: c.source.Table, Parts: []partition.Part{{Query: c.query}}}
	return c.source.read(ctx, plan, options, func(_ partition.Part, frames frame.Stream) error { return take(frames) })
}

// withShape calls use once the first frame has given the shape its fields.
func withShape(frames frame.Stream, shape dialect.Shape, use func(dialect.Shape, frame.Stream) error) error {
	next, stop := iter.Pull2(frames)
	defer stop()
	return withFields(next, func(fields []frame.Field, frames frame.Stream) error {
		shape.Fields = fields
		return use(shape, frames)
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

// fetch reads all rows into a temporary file.
func (c *copying) fetch(ctx context.Context, reader *sql.Conn) (discard func(), err error) {
	spool, err := newSpool()
	if err != nil {
		return nil, fmt.Errorf("the rows must wait in a temporary file: %w", err)
	}
	if err := c.read(ctx, reader, func(_ dialect.Shape, frames frame.Stream) error { return spool.fill(frames) }); err != nil {
		spool.remove()
		return nil, err
	}
	c.spool = spool
	return spool.remove, nil
}

func (c *copying) verify(ctx context.Context, reader *sql.Conn) (err error) {
	v := verifying{from: c.source, to: c.target.db, table: c.move.Table, names: c.names, key: c.target.key, zeroIsNull: c.ZeroDates != ""}
	_, c.move.Differences, err = v.run(ctx, reader)
	return err
}
