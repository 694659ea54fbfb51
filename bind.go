package millrace

import (
	"fmt"
	"slices"

	"github.com/millrace/millrace/internal/sqltext"
)

// A binding says where each column of a result goes.
type binding struct {
	members []*member // by column; nil for one that is ignored
	joins   []*join   // each after the one that it lies in
}

// bind matches columns to fields. Tables are the columns' table aliases, or nil if the driver knows none.
func (l *layout) bind(columns, tables []string, lenient leniency) (b binding, err error) {
	switch {
	case l.isMap:
		b.members, err = mapMembers(l.typ, columns)
	case l.whole != nil && len(columns) == 1 && !l.takes(columns[0]):
		b.members = []*member{l.whole}
	case l.nests:
		return l.bindNested(columns, tables, lenient)
	default:
		b.members, err = l.match(columns, lenient)
	}
	return b, err
}

// takes reports whether a field of the row's struct has a column's name.
func (l *layout) takes(column string) bool {
	if l.plain {
		record, err := layoutFor(l.members[0].record)
		return err == nil && record.takes(column)
	}
	return l.find(column) != nil
}

func (l *layout) find(column string) []*member {
	if found := l.byTag[column]; found != nil {
		return found
	}
	var folded [64]byte
	return l.byFold[string(sqltext.AppendFolded(folded[:0], column))]
}

// match returns the member for each column, or nil for one that is ignored.
func (l *layout) match(columns []string, lenient leniency) ([]*member, error) {
	if l.plain && len(columns) > 1 && !lenient.extraColumns {
		return nil, fmt.Errorf("millrace: %s holds one column, but the result has %d; use a struct", l.typ, len(columns))
	}
	bound := make([]*member, 0, len(columns))
	for i, name := range columns {
		found := l.find(name)
		if l.plain && i == 0 {
			found = l.members
		}
		switch {
		case len(found) > 1:
			return nil, fmt.Errorf("millrace: column %q matches both %s and %s of %s; tell them apart with db tags",
				name, found[0].label, found[1].label, l.typ)
		case len(found) == 1 && slices.Contains(bound, found[0]):
			return nil, fmt.Errorf("millrace: columns %q and %q both match %s of %s; rename one with AS",
				columns[slices.Index(bound, found[0])], name, found[0].label, l.typ)
		case len(found) == 1:
			bound = append(bound, found[0])
		case lenient.extraColumns:
			bound = append(bound, nil)
		default:
			return nil, fmt.Errorf("millrace: column %q matches no field of %s; add one, name the column with AS, or pass millrace.IgnoreExtraColumns",
				name, l.typ)
		}
	}
	if !lenient.missingColumns && len(columns) > 0 { // a reply without a result set has no rows to be wrong
		for _, m := range l.members {
			if !slices.Contains(bound, m) {
				return nil, fmt.Errorf("millrace: %s of %s matches no column; select one for it, hide it with `db:\"-\"`, or pass millrace.IgnoreMissingColumns",
					m.label, l.typ)
			}
		}
	}
	return bound, nil
}
