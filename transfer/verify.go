package transfer

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/dialect"
	"github.com/millrace/millrace/internal/sqltext"
	"github.com/millrace/millrace/partition"
	"github.com/millrace/millrace/transfer/internal/compare"
)

// ErrDifferent says that two tables do not have the same rows. [TableResult.Differences] says how.
var ErrDifferent = errors.New("the tables differ")

// VerifyOptions say how [Verify] works. The zero value is ready for use.
type VerifyOptions struct {
	// ToTable is the target's name for a single table, if it has another.
	ToTable string
	// Key is the columns by which differing rows are named. The default is the primary key.
	Key []string
	// Connections is how many tables are compared at once: by default 4.
	Connections int
	// PreferSpeed is as in [CopyOptions].
	PreferSpeed bool

	OnProgress func(Progress)
	OnWarning  func(Warning)
}

// Verify compares every value of some tables, as they were at one moment, with those of the same
// name in another database. The error is an [ErrDifferent] if they are not exactly the same.
func Verify(ctx context.Context, fromDB *sql.DB, tables Tables, toDB *sql.DB, options VerifyOptions) (Result, error) {
	if err := cmp.Or(tables.check(), checkRoom(fromDB, toDB, options.Connections)); err != nil {
		return Result{}, err
	} else if options.ToTable != "" && len(tables.Names) != 1 {
		return Result{}, invalidf("%s goes with a single table", option("ToTable"))
	}
	ctx, report := forRun(ctx), &reporter{onProgress: options.OnProgress, onWarning: options.OnWarning}
	from, to, err := newDatabases(ctx, fromDB, toDB, report, false)
	if err != nil {
		return Result{}, err
	}
	set, err := findSet(ctx, from, tables, options.Connections, nil)
	if err != nil {
		return report.finish(Result{}, err)
	}
	result := Result{Tables: make([]TableResult, len(set.tables))}
	for i, table := range set.tables {
		result.Tables[i] = TableResult{Table: cmp.Or(options.ToTable, table.nameIn(to.dialect)), Status: Waiting}
	}
	err = moment{from, set.sources, options.Connections, options.PreferSpeed}.each(ctx, len(set.tables), func(ctx context.Context, i int, reader *sql.Conn) bool {
		t, source, began := &result.Tables[i], set.sources[i], time.Now()
		source.db.report.begin(Progress{Table: t.Table, Expected: source.expected})
		defer source.db.report.end()
		v := verifying{from: source, to: to.forTable(source.db.report), table: t.Table, key: options.Key, counts: true}
		if t.Rows, t.Differences, t.Err = v.run(ctx, reader); t.Err == nil || t.Differences != nil {
			t.Status = Done
		} else {
			t.Status = Failed
		}
		t.Seconds = time.Since(began).Seconds()
		return t.Status == Failed
	})
	return report.finish(resultOf(result.Tables), cmp.Or(failures(result.Tables), err))
}

// verifying is the comparison of a source with a table.
type verifying struct {
	from       *source
	to         *database
	table      string
	names      [][2]string // of each column, in the source and in the table; nil for all of a source's
	key        []string
	counts     bool // the source's rows, as progress
	zeroIsNull bool
}

func (v verifying) run(ctx context.Context, reader *sql.Conn) (rows int64, differences []string, err error) {
	var to *source
	var fromNames, toNames []string
	var key []int
	err = v.to.borrow(ctx, func(s *session) (err error) {
		if to, err = s.find(ctx, Source{Table: v.table, Where: v.from.Where, only: v.from.only}); dialect.IsMissing(err) {
			differences = []string{"the target has no such table"}
			return ErrDifferent
		} else if err != nil {
			return err
		}
		fields, err := to.table.Fields(ctx, s, to.columns)
		if err != nil {
			return err
		}
		if fromNames, toNames, differences, err = v.matchColumns(ctx, reader, namesOf(fields)); err == nil {
			key, err = v.findKey(ctx, s, to, reader, fromNames, toNames)
		}
		return err
	})
	if err != nil || fromNames == nil {
		return 0, differences, cmp.Or(err, ErrDifferent)
	}
	outcome, err := compare.Rows(ctx, func(ctx context.Context, use func(frame.Stream) error) error {
		return v.from.readOn(ctx, reader, v.from.query, func(frames frame.Stream) error {
			if v.counts {
				frames, v.counts = v.to.report.watch(frames, new(int64)), false
			}
			if v.zeroIsNull {
				frames = withoutZeroDates(frames)
			}
			return use(frame.Project(blamingSource(frames), fromNames...))
		})
	}, func(ctx context.Context, use func(frame.Stream) error) error {
		return to.read(ctx, to.whole(), partition.Options{}, func(_ partition.Part, frames frame.Stream) error { return use(frame.Project(frames, toNames...)) })
	}, key)
	if err != nil {
		return 0, nil, err
	}
	if differences = append(differences, describeOutcome(outcome)...); differences != nil {
		err = ErrDifferent
	}
	return outcome.FromRows, differences, err
}

func (v verifying) matchColumns(ctx context.Context, reader *sql.Conn, columns []string) (fromNames, toNames, missing []string, err error) {
	names := v.names
	if names == nil {
		fields, err := v.from.table.Fields(ctx, reader, v.from.columns)
		if err != nil {
			return nil, nil, nil, err
		}
		for _, field := range fields {
			names = append(names, [2]string{field.Name, field.Name})
		}
	}
	for _, pair := range names {
		if v.from.traits.HasHistory && dialect.Named(v.from.columns, pair[0]).IsGenerated { // each server stamps its own versions
			continue
		}
		if at, err := sqltext.Match(pair[1:], columns); err != nil || slices.Contains(toNames, columns[at[0]]) {
			missing = append(missing, fmt.Sprintf("the target has no column %q", pair[1]))
		} else {
			fromNames, toNames = append(fromNames, pair[0]), append(toNames, columns[at[0]])
		}
	}
	if more := slices.DeleteFunc(columns, func(name string) bool { return slices.Contains(toNames, name) }); len(more) > 0 && v.names == nil {
		v.to.report.warn("only the target has these columns, which are not compared: " + strings.Join(more, ", "))
	}
	return fromNames, toNames, missing, nil
}

// findKey returns the positions of the user's key, or else of either table's primary one.
func (v verifying) findKey(ctx context.Context, s *session, to *source, reader *sql.Conn, fromNames, toNames []string) ([]int, error) {
	if v.key != nil {
		key, err := sqltext.Match(v.key, toNames)
		if err != nil {
			return nil, invalidf("%s: %v", option("Key"), err)
		}
		return key, nil
	}
	primary, err := to.table.PrimaryKey(ctx, s)
	if primary == nil && err == nil && v.from.Table != "" {
		primary, err = v.from.table.PrimaryKey(ctx, reader)
		toNames = fromNames
	}
	key, _ := sqltext.Match(dialect.Index{Columns: primary}.Names(), toNames) // a key that is not copied is none
	return key, err
}

func describeOutcome(o compare.Outcome) (lines []string) {
	if o.FromRows != o.ToRows {
		lines = append(lines, fmt.Sprintf("the source has %d rows, and the target %d", o.FromRows, o.ToRows))
	}
	for _, d := range o.First {
		var columns []string
		for _, c := range d.Columns {
			columns = append(columns, fmt.Sprintf("%s is %s in the source, and %s in the target", c.Name, c.From, c.To))
		}
		if d.Only != "" {
			columns = []string{"only in the " + d.Only}
		}
		lines = append(lines, d.Key+": "+strings.Join(columns, "; "))
	}
	if lines == nil && !o.Equal {
		return []string{"some rows differed, and changed before they could be found"}
	}
	return lines
}
