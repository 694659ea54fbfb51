package transfer

import (
	"context"
	"database/sql"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/columns"
	"github.com/millrace/millrace/internal/dialect"
	"github.com/millrace/millrace/partition"
)

// copying is the source's side of a move.
type copying struct {
	CopyOptions
	source *source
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
	c := &copying{CopyOptions: options, source: from, query: from.query}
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
	case c.target.create || c.DryRun || from.dialect != to.dialect || c.source.place.Server != c.target.place.Server:
		return false
	case c.Mode == Replace && c.source.place == c.target.place && (c.move.schema == nil || c.move.schema.References != nil):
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
