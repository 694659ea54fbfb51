package transfer

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/dialect"
)

// order finds what each table must wait for: those that it refers to, and those whose triggers write to it.
func (r *run) order(ctx context.Context) error {
	existing := map[dialect.Name]*move{}
	for _, m := range r.moves {
		if m.target.schema != nil {
			existing[m.target.schema.Name] = m
		}
	}
	for _, m := range r.moves {
		if m.target.schema == nil || m.Status == DoneEarlier {
			continue
		}
		for _, ref := range m.target.schema.References {
			if parent := existing[ref.Parent]; parent != nil && parent != m {
				m.needs = append(m.needs, parent)
			}
		}
		if err := r.heedTriggers(m); err != nil {
			return err
		}
	}
	if len(existing) == 0 {
		return nil
	}
	return r.db.borrow(ctx, func(s *session) (err error) {
		r.all, err = dialect.ReferencesOf(ctx, r.db.dialect, s)
		return err
	})
}

// heedTriggers keeps a table from getting its rows twice, from its source and from a trigger.
func (r *run) heedTriggers(m *move) error {
	var names []string
	for _, trigger := range m.target.schema.Triggers {
		names = append(names, trigger.Name)
		written := trigger.Writes(r.db.dialect)
		for _, other := range r.moves {
			if other == m || !slices.Contains(written, strings.ToLower(other.target.table.Name())) {
				continue
			}
			if r.mode != Replace {
				return optionf("the trigger %s of %s writes to %s, which would get those rows beside the source's; leave that out with %s, use %s replace, or turn the trigger off",
					trigger.Name, m.Table, other.Table, option("Exclude"), option("Mode"))
			}
			other.needs, other.isFed = append(other.needs, m), true
		}
	}
	if names != nil {
		m.target.db.report.warn("the table's triggers fire for the rows that are written or deleted: " + strings.Join(names, ", "))
	}
	return nil
}

// units returns the moves that are still to do, each after those that it needs, and the large ones early. Those
// that need each other share a transaction. Where rows are removed, a parent needs its children as much as they need it.
func (r *run) units() (units []*unit) {
	todo := slices.DeleteFunc(slices.Clone(r.moves), func(m *move) bool { return m.Status == DoneEarlier })
	slices.SortStableFunc(todo, func(a, b *move) int { return cmp.Compare(b.size, a.size) })
	rank, bound := map[*move]int{}, map[*move][]*move{}
	for _, m := range todo {
		m.needs = slices.DeleteFunc(m.needs, func(need *move) bool { return need.Status == DoneEarlier })
		bound[m] = append(bound[m], m.needs...)
		for i := 0; i < len(m.needs) && (r.mode == Replace || r.deletes); i++ {
			bound[m.needs[i]] = append(bound[m.needs[i]], m)
		}
	}
	var sorted []*move
	var place func(*move)
	place = func(m *move) {
		if _, seen := rank[m]; !seen {
			rank[m] = -1
			for _, need := range m.needs {
				place(need)
			}
			rank[m], sorted = len(sorted), append(sorted, m)
		}
	}
	for _, m := range todo {
		place(m)
	}
	for _, moves := range cycles(sorted, bound) {
		slices.SortFunc(moves, func(a, b *move) int { return rank[a] - rank[b] })
		u := &unit{of: r, moves: moves, ended: make(chan struct{})}
		for _, m := range moves {
			m.unit = u
		}
		units = append(units, u)
	}
	return units
}

// cycles returns the strongly connected components of a graph, each after those that it leads to, by Tarjan's method.
func cycles(nodes []*move, edges map[*move][]*move) (components [][]*move) {
	var stack []*move
	lowest := map[*move]int{} // the least depth on the stack that a node leads back to
	var visit func(*move) int
	visit = func(m *move) int {
		if low, seen := lowest[m]; seen {
			return low
		}
		depth := len(stack)
		lowest[m], stack = depth, append(stack, m)
		for _, next := range edges[m] {
			lowest[m] = min(visit(next), lowest[m])
		}
		if lowest[m] == depth {
			components, stack = append(components, slices.Clone(stack[depth:])), stack[:depth]
			for _, member := range components[len(components)-1] {
				lowest[member] = len(nodes)
			}
		}
		return lowest[m]
	}
	for _, m := range nodes {
		visit(m)
	}
	return components
}
