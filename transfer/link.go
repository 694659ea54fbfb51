package transfer

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace/millrace/internal/dialect"
)

// counterpart returns the target's table for one that a source's table names: one of the run's, or else one of the same name beside it.
func (r *run) counterpart(m *move, name dialect.Name) (_ dialect.Table, isMoved, ok bool) {
	if at := slices.IndexFunc(r.moves, func(other *move) bool { return other.schema != nil && other.schema.Name == name }); at >= 0 {
		return r.moves[at].target.table, true, true
	} else if name.Schema == m.schema.Name.Schema {
		return m.target.table.Beside(name.Table), false, true
	}
	return name.In(r.db.dialect), false, m.schema.Dialect == r.db.dialect.Name()
}

// link gives the new tables their foreign keys and their parents, now that all have their rows. It may have begun in an earlier run.
func (r *run) link(ctx context.Context) error {
	if !slices.ContainsFunc(r.moves, func(m *move) bool { return m.Status == DoneEarlier || m.note.Creates && m.schema != nil }) {
		return nil
	}
	var violations []error
	err := r.db.borrow(ctx, func(s *session) error {
		for _, m := range r.moves {
			if m.Status == DoneEarlier {
				m.target.advance(ctx, s)
			}
			if !m.note.Creates || m.schema == nil {
				continue
			}
			var has dialect.References
			if m.target.schema != nil {
				has = m.target.schema.References
			}
			for _, ref := range m.schema.References {
				err := r.tie(ctx, s, m, "foreign key "+ref.Name, ref.Parent, func(parent dialect.Table) error {
					return ref.Add(ctx, s.Conn, m.schema, m.target.table, parent, has)
				})
				if _, isViolation := errors.AsType[dialect.Violation](err); isViolation {
					violations = append(violations, &DataError{Err: err})
				} else if err != nil {
					return err
				}
			}
			for i := 0; i < len(m.schema.Parents) && !m.schema.IsPartition; i++ {
				if _, isMoved, _ := r.counterpart(m, m.schema.Parents[i]); !isMoved || m.schema.Dialect != r.db.dialect.Name() { // a table that was there would show more rows
					m.NotCarried = append(m.NotCarried, "inheritance from "+m.schema.Parents[i].Table)
				} else if err := r.tie(ctx, s, m, "inheritance", m.schema.Parents[i], func(parent dialect.Table) error { return m.target.table.Inherit(ctx, s.Conn, parent) }); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err == nil && violations != nil {
		return optionf("%v; the rows are stored without that key: mend them, and add it with %s", errors.Join(violations...), option("Resume"))
	}
	return err
}

// tie calls add with the counterpart of a table. What cannot be added is not carried, unless the run's own rows are at fault.
func (r *run) tie(ctx context.Context, s *session, m *move, what string, name dialect.Name, add func(dialect.Table) error) error {
	parent, isMoved, ok := r.counterpart(m, name)
	if !isMoved && (!ok || !parent.Exists(ctx, s)) {
		m.NotCarried = append(m.NotCarried, fmt.Sprintf("%s, as there is no table %s", what, name.Table))
		return nil
	}
	err := add(parent)
	if _, isViolation := errors.AsType[dialect.Violation](err); errors.Is(err, dialect.ErrRefused) || isViolation && !isMoved {
		m.NotCarried = append(m.NotCarried, fmt.Sprintf("%s (%v)", what, err))
		return nil
	} else if err != nil {
		return fmt.Errorf("adding the %s of %s: %w", what, m.Table, err)
	}
	return nil
}

// advance moves the counters of a table that has got its rows, so that its next row gets a number that is free.
func (t *target) advance(ctx context.Context, s *session) {
	var source []dialect.Counter
	for i := 0; t.source != nil && i < len(t.source.Counters); i++ {
		if counter := t.source.Counters[i]; t.columnFor(counter.Column) != nil {
			counter.Column = t.columnFor(counter.Column).Name
			source = append(source, counter)
		}
	}
	written := slices.DeleteFunc(slices.Clone(t.columns), func(c dialect.Column) bool { return t.written != nil && !slices.Contains(t.written, c.Name) })
	if err := t.table.Advance(ctx, s.Conn, written, source); err != nil {
		t.db.report.warn(fmt.Sprintf("the counter of %s may give a number that is taken, as it could not be moved on: %v", t.table, err))
	}
}
