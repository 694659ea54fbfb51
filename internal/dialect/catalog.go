package dialect

import (
	"context"

	"github.com/millrace/millrace"
)

// An IndexColumn is one column of an index's key.
type IndexColumn struct {
	Name      string
	Position  int // in the key, from 1
	IsPrimary bool
}

// Indexes returns the key columns of all of a table's indexes, by position.
func (t Table) Indexes(ctx context.Context, db millrace.Querier) ([]IndexColumn, error) {
	if t.Dialect == MySQL {
		return millrace.All[IndexColumn](ctx, db, `
			SELECT COLUMN_NAME AS name, SEQ_IN_INDEX AS position, INDEX_NAME = 'PRIMARY' AS is_primary
			FROM information_schema.STATISTICS WHERE COLUMN_NAME IS NOT NULL AND `+isMySQLTable+`
			ORDER BY SEQ_IN_INDEX`+allRows, t.mysqlArgs()...)
	}
	sys := t.sys()
	return millrace.All[IndexColumn](ctx, db, `
		SELECT c.name, k.key_ordinal AS position, i.is_primary_key AS is_primary
		FROM `+sys+`indexes i
		JOIN `+sys+`index_columns k ON k.object_id = i.object_id AND k.index_id = i.index_id
		JOIN `+sys+`columns c ON c.object_id = k.object_id AND c.column_id = k.column_id
		WHERE i.object_id = OBJECT_ID(@p1) AND k.key_ordinal > 0
		ORDER BY k.key_ordinal`, t.String())
}

// PrimaryKey returns the columns of a table's primary key, or none.
func (t Table) PrimaryKey(ctx context.Context, db millrace.Querier) ([]string, error) {
	columns, err := t.Indexes(ctx, db)
	var key []string
	for _, column := range columns {
		if column.IsPrimary {
			key = append(key, column.Name)
		}
	}
	return key, err
}

// LacksTransactions reports whether a table's engine keeps no snapshots and cannot roll back.
func (t Table) LacksTransactions(ctx context.Context, db millrace.Querier) (bool, error) {
	if t.Dialect != MySQL {
		return false, nil
	}
	return millrace.One[bool](ctx, db, `
		SELECT COUNT(*) > 0 FROM information_schema.TABLES JOIN information_schema.ENGINES USING (ENGINE)
		WHERE TRANSACTIONS <> 'YES' AND `+isMySQLTable, t.mysqlArgs()...)
}

// A Column is what the catalogue knows of a column, and a result does not say.
type Column struct {
	Name        string
	IsGenerated bool // the server computes its values, and refuses a client's
	IsHidden    bool // SELECT * leaves it out
}

// Columns returns all of a table's columns, in order.
func (t Table) Columns(ctx context.Context, db millrace.Querier) ([]Column, error) {
	if t.Dialect == MySQL {
		return millrace.All[Column](ctx, db, `
			SELECT COLUMN_NAME AS name, COALESCE(GENERATION_EXPRESSION, '') <> '' AS is_generated, EXTRA LIKE '%INVISIBLE%' AS is_hidden
			FROM information_schema.COLUMNS WHERE `+isMySQLTable+` ORDER BY ORDINAL_POSITION`+allRows, t.mysqlArgs()...)
	}
	// The catalogue calls rowversion timestamp. A graph table has hidden columns that cannot be selected.
	return millrace.All[Column](ctx, db, `
		SELECT name,
			CASE WHEN is_computed = 1 OR generated_always_type > 0 OR TYPE_NAME(system_type_id) = 'timestamp' THEN 1 ELSE 0 END AS is_generated,
			CASE WHEN is_hidden = 1 AND generated_always_type > 0 THEN 1 ELSE 0 END AS is_hidden
		FROM `+t.sys()+`columns WHERE object_id = OBJECT_ID(@p1) ORDER BY column_id`, t.String())
}

// EstimateRows returns the server's guess at a table's rows, or 0 if it has none.
func (t Table) EstimateRows(ctx context.Context, db millrace.Querier) int64 {
	query, args := "SELECT TABLE_ROWS FROM information_schema.TABLES WHERE "+isMySQLTable, t.mysqlArgs()
	if t.Dialect == SQLServer {
		query, args = "SELECT SUM(rows) FROM "+t.sys()+"partitions WHERE object_id = OBJECT_ID(@p1) AND index_id < 2", []any{t.String()}
	}
	rows, _ := millrace.One[int64](ctx, db, query, args...)
	return rows
}

// allRows overrides the session's sql_select_limit.
const allRows = " LIMIT 65535"

const isMySQLTable = "TABLE_SCHEMA = COALESCE(NULLIF(?, ''), DATABASE()) AND TABLE_NAME = ?"

func (t Table) mysqlArgs() []any {
	if len(t.parts) == 1 {
		return []any{"", t.parts[0]}
	}
	return []any{t.parts[0], t.parts[1]}
}

// sys returns the prefix of the catalogue views of the table's database.
func (t Table) sys() string {
	if len(t.parts) == 3 {
		return t.Quote(t.parts[0]) + ".sys."
	}
	return "sys."
}
