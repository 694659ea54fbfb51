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
)

// A move is the way of one table's rows into its target. A reader is a connection that shows the source's moment, or nil.
type move struct {
	TableResult
	target *target
	job    string          // tells its source and options from others
	schema *dialect.Schema // the source's, under the target's column names, if it is known
	size   int64           // a guess at its rows

	// prepare follows the finding of the target.
	prepare func(ctx context.Context) error
	// fetch, if set, must come before the target's session is taken.
	fetch func(ctx context.Context, reader *sql.Conn) (discard func(), err error)
	rows  func(ctx context.Context, reader *sql.Conn, use func(dialect.Shape, frame.Stream) error) error
	// keys, if set, reads all of the source's keys, as rows reads only some rows.
	keys func(ctx context.Context, reader *sql.Conn, use func(dialect.Shape, frame.Stream) error) error
	// verify, if set, follows the commit.
	verify func(ctx context.Context, reader *sql.Conn) error

	note   runNote
	cursor *cursor
	needs  []*move // whose rows must be there first
	isFed  bool    // by another table's trigger
	unit   *unit
}

// A run writes to some tables of one database.
type run struct {
	writing
	db     *database
	moves  []*move
	notes  notes
	all    dialect.References // the database's, where a mode needs them
	moment *moment            // of the source, if its reads must share one
}

var errMomentLost = errors.New("the source's snapshot was lost")

// plan looks at every target, and refuses what is sure to fail, before any row moves.
func (r *run) plan(ctx context.Context) error {
	for i, m := range r.moves {
		if slices.ContainsFunc(r.moves[:i], func(other *move) bool { return other.Table == m.Table }) {
			return optionf("two tables would be written to %s; leave one out with %s", m.Table, option("Exclude"))
		}
	}
	isAlone := len(r.moves) == 1
	if !isAlone || r.mode != "" || r.resume || r.mayCreate && r.moves[0].schema != nil {
		if err := r.db.borrow(ctx, func(s *session) error { return r.notes.read(ctx, s) }); err != nil {
			return err
		}
	}
	_ = inParallel(ctx, len(r.moves), r.connections, func(ctx context.Context, i int) error {
		m := r.moves[i]
		if m.Err = r.planMove(ctx, m); m.Err != nil {
			m.Status = Failed
		}
		return nil
	})
	if err := cmp.Or(failures(r.results()), ctx.Err()); err != nil {
		return err
	}
	if r.dryRun || isAlone && r.mode != Replace && r.mode != Upsert && r.filter == "" {
		return nil
	}
	return r.order(ctx)
}

func (r *run) planMove(ctx context.Context, m *move) error {
	t := m.target
	if t.source = m.schema; r.notes.exists {
		if err := r.notes.recall(ctx, m); err != nil {
			return err
		}
	}
	t.needsSchema = len(r.moves) > 1 || r.mode == Replace || r.mode == Upsert || r.filter != ""
	if err := t.find(ctx, m.Table); err != nil {
		return err
	}
	if m.Status == DoneEarlier {
		return nil
	}
	m.note.Creates = m.note.Creates || t.create
	return m.prepare(ctx)
}

// execute moves the rows, and then gives the new tables their foreign keys.
func (r *run) execute(ctx context.Context) (err error) {
	units := r.units()
	if !r.dryRun {
		err = r.db.borrow(ctx, func(s *session) error { return r.begin(ctx, s) })
	}
	do := func(ctx context.Context, i int, reader *sql.Conn) bool { return units[i].run(ctx, reader) }
	switch {
	case err != nil || len(units) == 0:
	case r.moment != nil:
		err = r.moment.each(ctx, len(units), do)
	default:
		err = inParallel(ctx, len(units), r.connections, func(ctx context.Context, i int) error {
			do(ctx, i, nil)
			return nil
		})
	}
	isUnfinished := slices.ContainsFunc(r.moves, func(m *move) bool { return m.Status == Failed || m.Status == Waiting })
	if !isUnfinished { // whatever became of the readers after their last row
		err = nil
	}
	if !isUnfinished && !r.dryRun {
		err = r.link(ctx)
	}
	if !r.dryRun {
		err = cmp.Or(err, r.notes.end(ctx, r, !isUnfinished && err == nil))
	}
	for _, m := range r.moves {
		if m.NotCarried != nil {
			m.target.db.report.warn("not carried: " + strings.Join(m.NotCarried, "; "))
		}
	}
	if failed := failures(r.results()); failed != nil && (err == nil || isUnfinished) {
		return failed
	}
	return err
}

// begin does in turn what the tables could not do at once.
func (r *run) begin(ctx context.Context, s *session) error {
	for _, m := range r.moves {
		if t := m.target; t.create {
			if err := t.table.Furnish(ctx, s.Conn, m.schema); err != nil {
				return fmt.Errorf("creating what %s needs: %w", t.table, err)
			}
		}
	}
	return r.notes.begin(ctx, s, r)
}

func (r *run) results() (tables []TableResult) {
	for _, m := range r.moves {
		tables = append(tables, m.TableResult)
	}
	return tables
}

// do plans and executes the run. Between the two, ready may settle what depends on the targets.
func (r *run) do(ctx context.Context, ready func() error) (Result, error) {
	err := r.plan(ctx)
	if err == nil && ready != nil {
		err = ready()
	}
	if err == nil {
		err = r.execute(ctx)
	}
	result := resultOf(r.results())
	var statements []string
	for _, m := range r.moves {
		if m.target.statement != "" {
			statements = append(statements, m.target.statement)
		}
		result.Unchecked = m.target.unchecked
	}
	for _, m := range r.moves {
		for i := 0; r.dryRun && m.target.statement != "" && m.schema != nil && i < len(m.schema.References); i++ {
			if parent, _, ok := r.counterpart(m, m.schema.References[i].Parent); ok {
				statements = append(statements, m.schema.References[i].AddTo(m.schema, m.target.table, parent))
			}
		}
	}
	if result.Statement = strings.Join(statements, ";\n"); len(r.moves) > 1 && r.dryRun {
		result.Unchecked = "your privileges, keys, constraints, triggers, and the values of types that only the server reads"
	}
	return result, err
}

// run writes the unit, once those that it needs are done, and reports whether it failed.
func (u *unit) run(ctx context.Context, reader *sql.Conn) (failed bool) {
	defer close(u.ended)
	for _, m := range u.moves {
		for _, need := range m.needs {
			if need.unit == nil || need.unit == u {
				continue
			}
			select {
			case <-need.unit.ended:
			case <-ctx.Done():
				return false
			}
			if need.Status != Done {
				return false
			}
		}
	}
	began := time.Now()
	blamed, err := u.write(ctx, reader)
	for _, m := range u.moves {
		if m.Status = Done; err != nil {
			m.TableResult = TableResult{Table: m.Table, Status: Waiting}
		} else if m.verify != nil {
			m.Err = m.verify(ctx, reader)
		}
		m.Seconds, failed = time.Since(began).Seconds(), failed || m.Err != nil
		m.target.db.report.end()
	}
	if err != nil {
		blamed.Status, blamed.Err = Failed, err
	}
	return failed || err != nil
}
