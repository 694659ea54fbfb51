package millrace

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/sqltext"
)

// This file matches columns such as "c.id" to the fields of nested structs. A type may
// contain itself, so it is the columns that say how far it is unfolded.

// bindNested unfolds the row type into a flat layout, and matches that as any other.
func (l *layout) bindNested(columns, tables []string, lenient leniency) (b binding, err error) {
	top, in := l, scope{base: l.typ}
	if l.plain { // a pointer to a struct
		if top, err = layoutFor(l.members[0].record); err != nil {
			return b, err
		}
		in = scope{base: top.typ, join: newJoin(l.members[0], nil)}
		in.join.isRow, b.joins = true, []*join{in.join}
	}
	names, err := top.qualify(columns, tables)
	if err != nil {
		return b, err
	}
	u := unfolding{flat: emptyLayout(top.typ), columns: names, joins: b.joins}
	if err := u.add(top, in); err != nil {
		return b, err
	}
	if b.members, err = u.flat.match(names, lenient); err != nil {
		return b, top.advise(err, tables != nil)
	}
	for i, m := range b.members {
		if m != nil {
			m.join.take(i, m)
		}
	}
	b.joins = u.joins
	return b, nil
}

// A scope is a struct within a row.
type scope struct {
	base   reflect.Type // the row, or what the nearest pointer points to
	index  []int        // within base
	join   *join        // that pointer
	fields []*member    // that lead here

	column, name string // the prefixes of its columns and of its fields
}

type unfolding struct {
	flat    *layout
	columns []string
	joins   []*join
}

// add unfolds the structs that columns are named after, and leaves the others as one member.
func (u *unfolding) add(l *layout, in scope) error {
	for _, field := range l.members {
		m := field.within(in)
		switch {
		case m.record != nil && slices.ContainsFunc(u.columns, func(column string) bool { return isUnder(column, m.column) }):
			record, err := layoutFor(m.record)
			if err != nil {
				return err
			}
			inner := scope{in.base, m.index, in.join, append(slices.Clip(in.fields), field), m.column + ".", m.name + "."}
			if m.typ.Kind() == reflect.Pointer {
				inner.base, inner.index, inner.join = m.record, nil, newJoin(m, in.join)
				u.joins = append(u.joins, inner.join)
			}
			if err := u.add(record, inner); err != nil {
				return err
			}
		case slices.Contains(in.fields, field): // a manager's manager: the chain has to end somewhere
		default:
			u.flat.add(m)
		}
	}
	return nil
}

func isUnder(column, prefix string) bool {
	return strings.Contains(column, ".") && strings.HasPrefix(sqltext.Fold(column), sqltext.Fold(prefix)+".")
}

// within returns a copy of a struct's member for one place where that struct lies.
func (m *member) within(in scope) *member {
	moved := *m
	moved.join = in.join
	if in.fields != nil {
		moved.column, moved.name = in.column+m.column, in.name+m.name
		moved.label = fieldLabel(moved.name, m.typ)
		moved.place(in.base, slices.Concat(in.index, m.index))
	}
	return &moved
}

// qualify names each column after the struct that is tagged with its table's alias. Such a
// column never goes to the outer struct, which may well have a field of the same name.
func (l *layout) qualify(columns, tables []string) ([]string, error) {
	if tables == nil || !l.nests {
		return columns, nil
	}
	names, structs := slices.Clone(columns), l.taggedStructs(nil, nil, map[*member]int{})
	for i, table := range tables {
		if table == "" {
			continue
		}
		switch found := withAlias(structs, table); {
		case len(found) > 1:
			return nil, fmt.Errorf("millrace: table %q matches both %q and %q of %s; give it one of those as its alias, in backquotes",
				table, found[0].path, found[1].path, l.typ)
		case len(found) == 1 && !found[0].isNamedBy(columns):
			names[i] = found[0].path + "." + columns[i]
		}
	}
	return names, nil
}

// A taggedStruct is a nested struct that a table may be named after.
type taggedStruct struct {
	*layout
	tag, path string
}

// taggedStructs appends those at every depth. Two ways to a field show that its tag is
// ambiguous, and types that refer to each other have very many more.
func (l *layout) taggedStructs(all []taggedStruct, chain []*member, visits map[*member]int) []taggedStruct {
	var prefix strings.Builder
	for _, m := range chain {
		prefix.WriteString(m.column + ".")
	}
	for _, m := range l.members {
		if m.record == nil || !m.tagged {
			continue
		}
		record, err := layoutFor(m.record)
		if err != nil { // which unfolding reports, if a column leads there
			record = emptyLayout(m.record)
		}
		all = append(all, taggedStruct{record, m.column, prefix.String() + m.column})
		if visits[m]++; visits[m] <= 2 || chain == nil {
			all = record.taggedStructs(all, append(slices.Clip(chain), m), visits)
		}
	}
	return all
}

// withAlias prefers a struct's whole path to its own tag, and each as it is spelled.
func withAlias(structs []taggedStruct, alias string) (found []taggedStruct) {
	folded := sqltext.Fold(alias)
	for _, matches := range []func(taggedStruct) bool{
		func(s taggedStruct) bool { return s.path == alias },
		func(s taggedStruct) bool { return sqltext.Fold(s.path) == folded },
		func(s taggedStruct) bool { return sqltext.Fold(s.tag) == folded },
	} {
		for _, s := range structs {
			if matches(s) {
				found = append(found, s)
			}
		}
		if found != nil {
			break
		}
	}
	return found
}

// isNamedBy reports whether the query names a column for each of the struct's fields. It then
// needs no aliases, and means what it does on a database that has none.
func (s taggedStruct) isNamedBy(columns []string) (named bool) {
	for _, m := range s.members {
		if m.record != nil && m.holder == nil {
			continue
		}
		name := sqltext.Fold(s.path + "." + m.column)
		if named = slices.ContainsFunc(columns, func(column string) bool { return sqltext.Fold(column) == name }); !named {
			break
		}
	}
	return named
}

// advise adds to a mismatch how the columns of a nested struct are named.
func (l *layout) advise(mismatch error, knowsTables bool) error {
	for _, m := range l.members {
		if m.record == nil || m.holder != nil {
			continue
		}
		record, err := layoutFor(m.record)
		if err != nil || len(record.members) == 0 {
			continue
		}
		example := m.column + "." + strings.ToLower(record.members[0].column)
		advice := fmt.Sprintf("%s takes columns that are named as in %s AS %q", m.label, example, example)
		switch {
		case !knowsTables:
			advice += ", since the reply does not say which table a column is from"
		case m.tagged:
			advice += fmt.Sprintf(", and those of a table with the alias %s", m.column)
		}
		return fmt.Errorf("%w (%s)", mismatch, advice)
	}
	return mismatch
}
