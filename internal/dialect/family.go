package dialect

import (
	"cmp"
	"context"
	"path"
	"slices"

	"github.com/millrace/millrace"
)

// SharesRows reports whether a SELECT of one of two tables shows the other's rows. The traits are the tables' own.
func (t Table) SharesRows(ctx context.Context, db millrace.Querier, traits Traits, other *Schema, others Traits) (bool, error) {
	if traits.Identity == others.Identity || other == nil || !t.dialect.features().inheritance || path.Dir(traits.Identity) != path.Dir(others.Identity) {
		return traits.Identity == others.Identity, nil
	}
	own, above, _, err := t.Ancestry(ctx, db)
	_, othersAbove, _, failure := other.Name.In(t.dialect).Ancestry(ctx, db)
	return slices.Contains(above, other.Name) || slices.Contains(othersAbove, own), cmp.Or(err, failure)
}

// Ancestry returns a table's own name, and those of the tables whose SELECT shows its rows too.
func (t Table) Ancestry(ctx context.Context, db millrace.Querier) (own Name, above []Name, isPartition bool, err error) {
	if !t.dialect.features().inheritance {
		return own, nil, false, nil
	}
	line, err := askPostgres[struct {
		Name
		IsPartition bool
	}](ctx, db, t, `
		WITH RECURSIVE line(id, depth) AS (
			SELECT pg_catalog.to_regclass($1)::oid, 0 UNION SELECT inhparent, depth + 1 FROM pg_catalog.pg_inherits JOIN line ON inhrelid = id)
		SELECT nspname AS schema, relname AS table, relispartition AS is_partition
		FROM line JOIN pg_catalog.pg_class c ON c.oid = id JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace ORDER BY depth`)
	if len(line) == 0 {
		return own, nil, false, err
	}
	for _, ancestor := range line[1:] {
		above = append(above, ancestor.Name)
	}
	return line[0].Name, above, line[0].IsPartition, err
}
