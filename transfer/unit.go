package transfer

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/dialect"
)

// A unit is the tables that are written in one transaction, each after those that it refers to as far as cycles allow.
type unit struct {
	of    *run
	moves []*move
	ended chan struct{}

	at        *move // to be blamed for a failure
	merges    map[*move]*dialect.Merge
	suspended *dialect.Suspension
}

func (u *unit) write(ctx context.Context, reader *sql.Conn) (blamed *move, err error) {
	for _, u.at = range u.moves {
		if u.at.fetch != nil {
			discard, err := u.at.fetch(ctx, reader)
			if err != nil {
				return u.at, err
			}
			defer discard()
		}
	}
	r, m := u.of, u.moves[0]
	if t := m.target; t.create || r.dryRun || len(u.moves) == 1 && !t.needsSchema && !r.notes.inUse {
		return m, u.writeAlone(ctx, reader, m)
	}
	err = r.db.borrow(ctx, func(s *session) error {
		err := u.transact(ctx, s, reader)
		for i := 0; i < len(u.moves) && err == nil; i++ {
			u.moves[i].target.advance(ctx, s)
		}
		return err
	})
	switch {
	case errors.Is(err, millrace.ErrCommitUnknown):
		r.db.report.setLeft(LeftUnknown)
		err = fmt.Errorf("%w; the table has all of the change or none", err)
	case err != nil && slices.ContainsFunc(u.moves, func(m *move) bool { return m.target.cannotUndo }):
		r.db.report.leave(LeftSomeRows, "a table that cannot roll back may keep some of the change")
	}
	return u.at, refusingData(err)
}

// refusingData marks the error of rows that break a key.
func refusingData(err error) error {
	_, isOurs := errors.AsType[dialect.Violation](err)
	_, isMarked := errors.AsType[*DataError](err)
	if _, ofARow := errors.AsType[*millrace.RowError](err); !ofARow && !isMarked && (isOurs || dialect.IsViolation(err)) {
		return &DataError{Err: err}
	}
	return err
}

// writeAlone is for a new table, and for rows that are only added or checked.
func (u *unit) writeAlone(ctx context.Context, reader *sql.Conn, m *move) error {
	t, stored := m.target, false
	t.beforeKeep = func(s *session, rows int64) error {
		m.Rows = rows
		return u.of.notes.noteDone(ctx, s, m)
	}
	err := m.rows(ctx, reader, func(shape dialect.Shape, frames frame.Stream) (err error) {
		m.Rows, err = t.write(ctx, shape, frames)
		stored = err == nil
		return err
	})
	if errors.Is(err, millrace.ErrCommitUnknown) {
		t.db.report.setLeft(LeftUnknown)
	}
	if !stored {
		return refusingData(err)
	}
	if t.create {
		m.Created, m.NotCarried = !t.dryRun, t.design.Lost
	}
	return nil // whatever became of the reader after its last row
}

func (u *unit) transact(ctx context.Context, s *session, reader *sql.Conn) error {
	tx, err := s.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	u.merges = map[*move]*dialect.Merge{}
	defer func() {
		if err := tx.Rollback(); u.suspended != nil && (err == nil || errors.Is(err, sql.ErrTxDone)) {
			u.suspended.Release()
		}
		for _, merge := range u.merges {
			merge.Close(ctx, s.Conn)
		}
	}()
	r, backwards := u.of, slices.Clone(u.moves)
	slices.Reverse(backwards)
	each := func(moves []*move, do func(*move) error) {
		for i := 0; i < len(moves) && err == nil; i++ {
			u.at = moves[i]
			err = do(moves[i])
		}
	}
	if r.mode == Upsert || r.filter != "" { // first, so that the table's writers wait only for the server
		each(u.moves, func(m *move) error { return u.stage(ctx, s, reader, m) })
	}
	if r.mode == Upsert || r.mode == Replace {
		each(u.moves, func(m *move) error { return m.target.table.Guard(ctx, s.Conn) })
	}
	if err == nil {
		err = u.suspend(ctx, s)
	}
	var postponed []*move
	switch {
	case r.mode == Replace:
		each(backwards, func(m *move) error { return u.empty(ctx, s, m) })
	case r.deletes: // before the new rows where that can be, as those may take over a unique value
		each(backwards, func(m *move) error {
			found, err := u.merges[m].FindLost(ctx, s.Conn, r.where)
			if !found || err != nil {
				return err
			}
			err = u.deleteLost(ctx, s, m, false)
			if _, isReferredTo := errors.AsType[dialect.Violation](err); isReferredTo {
				postponed, err = append(postponed, m), nil
			}
			return err
		})
	}
	each(u.moves, func(m *move) error { return u.fill(ctx, s, reader, m) })
	each(postponed, func(m *move) error { return u.deleteLost(ctx, s, m, true) })
	each(u.moves, func(m *move) error { return r.notes.noteDone(ctx, s, m) })
	if err == nil {
		u.at, err = u.moves[0], u.suspended.End(ctx, s.Conn)
	}
	if err != nil {
		return err
	}
	return tx.Commit()
}

func (u *unit) position(name dialect.Name, has func(*dialect.Schema, dialect.Name) bool) int {
	return slices.IndexFunc(u.moves, func(m *move) bool { return m.target.schema != nil && has(m.target.schema, name) })
}

func (u *unit) names() (names []dialect.Name) {
	for _, m := range u.moves {
		if m.target.schema != nil {
			names = append(names, m.target.schema.Name)
		}
	}
	return names
}

// remove calls do, which deletes the rows that lost has found, or without it all, unless a hidden table may refer to them.
func (u *unit) remove(ctx context.Context, s *session, m *move, lost *dialect.Merge, do func() error) error {
	removal := dialect.Removal{Schema: m.target.schema, Lost: lost, All: u.of.all, Written: u.names()}
	if err := removal.Check(ctx, s.db.dialect, s.Conn); err != nil {
		return err
	}
	return do()
}

func (u *unit) empty(ctx context.Context, s *session, m *move) error {
	return u.remove(ctx, s, m, nil, func() error { return m.target.table.Empty(ctx, s.Conn) })
}

// suspend suspends the foreign keys that no order of the tables would satisfy, or that would cascade.
func (u *unit) suspend(ctx context.Context, s *session) (err error) {
	var needed, spare dialect.References
	for _, ref := range u.of.all {
		switch child, parent := u.position(ref.Child, (*dialect.Schema).Holds), u.position(ref.Parent, (*dialect.Schema).Overlaps); {
		case parent < 0:
		case child < 0 && u.of.mode == Replace, child >= 0 && child < parent, child == parent && u.moves[child].target.references != nil:
			needed = append(needed, ref)
		case u.of.mode == Replace:
			spare = append(spare, ref)
		}
	}
	if u.suspended, err = dialect.Suspend(ctx, u.of.db.dialect, s.Conn, needed, spare, u.of.all, u.names()); err == nil && u.suspended.ReadersWait {
		u.moves[0].target.db.report.warn(fmt.Sprintf("the foreign key %s is dropped and added again within the transaction, so readers of its tables wait for that", needed[0].Name))
	}
	return err
}

// pass writes rows to the table, or to the one that into makes for their columns.
func (t *target) pass(ctx context.Context, s *session, into func([]frame.Field) (dialect.Table, error), rows *int64) func(dialect.Shape, frame.Stream) error {
	return func(shape dialect.Shape, frames frame.Stream) (err error) {
		t.inTransaction, t.into = true, into
		if rows == nil {
			rows = new(int64)
		} else {
			frames = t.db.report.watch(frames, new(int64))
		}
		*rows, err = t.fill(ctx, s, shape, frames)
		return t.withRemedy(err)
	}
}

// stage puts a table's rows, and its keys if those are more, in temporary tables.
func (u *unit) stage(ctx context.Context, s *session, reader *sql.Conn, m *move) error {
	t := m.target
	merge := &dialect.Merge{Table: t.table, Schema: t.schema, Number: len(u.merges)}
	if u.merges[m] = merge; t.mode == Upsert {
		merge.Key = t.key
	}
	var staged dialect.Table
	err := m.rows(ctx, reader, t.pass(ctx, s, func(fields []frame.Field) (_ dialect.Table, err error) {
		for _, name := range merge.Key {
			if !slices.Contains(namesOf(fields), name) {
				return staged, optionf("the rows lack column %q of the key; add it, or name another key with %s", name, option("Key"))
			}
		}
		merge.Fields = fields
		staged, err = merge.Stage(ctx, s.Conn)
		return staged, err
	}, &m.Rows))
	if err == nil && t.filter != "" {
		var removed int64
		removed, err = staged.Narrow(ctx, s.Conn, t.filter)
		m.Rows -= removed
	}
	if err == nil && m.keys != nil {
		err = m.keys(ctx, reader, t.pass(ctx, s, func([]frame.Field) (dialect.Table, error) { return merge.StageKeys(ctx, s.Conn) }, nil))
	}
	if err == nil && t.mode == Upsert {
		err = merge.Check(ctx, s.Conn)
	}
	return err
}

func (u *unit) fill(ctx context.Context, s *session, reader *sql.Conn, m *move) (err error) {
	t, merge := m.target, u.merges[m]
	if m.isFed {
		err = u.empty(ctx, s, m)
	}
	switch {
	case err != nil:
	case merge == nil:
		return m.rows(ctx, reader, t.pass(ctx, s, nil, &m.Rows))
	case t.mode == Upsert:
		m.Changed = new(int64)
		if *m.Changed, err = merge.Upsert(ctx, s.Conn); dialect.IsViolation(err) {
			return optionf("%v; mend the row, or if rows have only swapped their unique values, use %s replace", err, option("Mode"))
		}
	default:
		_, err = merge.Append(ctx, s.Conn)
	}
	return t.withRemedy(err)
}

// deleteLost fires no cascade. Only at last may a row go that another lost one refers to.
func (u *unit) deleteLost(ctx context.Context, s *session, m *move, atLast bool) (err error) {
	for _, ref := range u.of.all {
		if !m.target.schema.Overlaps(ref.Parent) || u.suspended.Has(ref) {
			continue
		}
		var ofChild *dialect.Merge
		if at := u.position(ref.Child, (*dialect.Schema).Holds); at >= 0 && atLast {
			ofChild = u.merges[u.moves[at]]
		}
		err = cmp.Or(err, u.merges[m].CheckReferrers(ctx, s.Conn, ref, ofChild))
	}
	if err != nil {
		return err
	}
	return u.remove(ctx, s, m, u.merges[m], func() (err error) {
		m.Deleted, err = u.merges[m].DeleteLost(ctx, s.Conn, u.of.where)
		return err
	})
}
