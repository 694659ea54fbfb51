package transfer

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"strings"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/dialect"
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
	ctx, report := forRun(ctx), &reporter{onProgress: options.OnProgress, onWarning: options.OnWarning}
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
