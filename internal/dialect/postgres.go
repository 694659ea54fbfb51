package dialect

import (
	"context"
	"database/sql"
	"strings"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/driverkit"
	"github.com/millrace/millrace/internal/sqltext"
)

// postgres answers for PostgreSQL. Behind a pooler a session's settings reach other clients, so
// it changes none but the zone, which poolers track; all else lasts for one transaction.
type postgres struct{}

func (postgres) Name() string                { return "PostgreSQL" }
func (postgres) syntax() *sqltext.Syntax     { return &sqltext.PostgreSQL }
func (postgres) mostNameParts() int          { return 3 }
func (postgres) checkName(name string) error { return sqltext.CheckPostgreSQLName(name) }
func (postgres) selectNothing(columns, from string) string {
	return "SELECT " + columns + " FROM " + from + " LIMIT 0"
}
func (postgres) AgainstCuts(string) []string { return nil }
func (postgres) InUTC() []string             { return []string{"SET TimeZone = 'UTC'"} }
func (postgres) ReadsBlockWrites() bool      { return false }

// An instant travels as one, whatever the session's zone.
func (postgres) Offset(context.Context, millrace.Querier) (int, bool, error) { return 0, true, nil }

// A COPY is one statement, whose rows are checked together.
func (postgres) SelfReferences(context.Context, millrace.Querier, Table) (References, error) {
	return nil, nil
}

// Text that cannot be converted is an error.
func (postgres) ColumnsBehind(context.Context, millrace.Querier, string) ([]Column, error) {
	return nil, nil
}

func (postgres) AdmitDates(context.Context, *sql.Conn, bool) (func(), error) { return func() {}, nil }

// The driver refuses a foreign table.
func (postgres) lacksTransactions(context.Context, millrace.Querier, Table) (bool, error) {
	return false, nil
}

func (postgres) recognizes(ctx context.Context, db millrace.Querier) (bool, error) {
	version, err := millrace.One[string](ctx, db, "SELECT version()")
	return strings.HasPrefix(version, "PostgreSQL"), err
}

func (postgres) meaning(err error) meaning {
	const badPassword, badData, badSchema, badNames, notSupported = "28P01", "22", "3F", "42", "0A"
	switch state := driverkit.PostgresState(err); {
	case state == badPassword:
		return denied
	case len(state) < 2:
	case state[:2] == badData, state[:2] == badSchema, state[:2] == badNames, state[:2] == notSupported:
		return mistake
	}
	return 0
}

func (postgres) Grammar(ctx context.Context, db millrace.Querier) (Grammar, error) {
	g := Grammar{
		Syntax: sqltext.PostgreSQL,
		Starts: "SELECT ( WITH TABLE VALUES",
		Limits: "LIMIT OFFSET FETCH TABLESAMPLE DISTINCTON(",
		Random: "RANDOM( RANDOM_NORMAL( GEN_RANDOM_UUID( GEN_RANDOM_BYTES( UUIDV4( UUIDV7( UUID_GENERATE_V1( UUID_GENERATE_V4( NEXTVAL( ARRAY_SHUFFLE( ARRAY_SAMPLE(",
		Clocks: "NOW( CLOCK_TIMESTAMP( STATEMENT_TIMESTAMP( TRANSACTION_TIMESTAMP( TIMEOFDAY( AGE( " +
			"CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP LOCALTIME LOCALTIMESTAMP 'NOW' 'TODAY' 'TOMORROW' 'YESTERDAY'",
	}
	conforming, err := millrace.One[string](ctx, db, "SELECT pg_catalog.current_setting('standard_conforming_strings')")
	g.Backslashes = conforming == "off"
	return g, err
}

// askPostgres runs a query on the catalogue, in which $1 is the table's name.
func askPostgres[T any](ctx context.Context, db millrace.Querier, t Table, query string) ([]T, error) {
	return millrace.All[T](ctx, db, query, t.String(), millrace.IgnoreMissingColumns)
}

// A domain's own NOT NULL and default count too. A child table may have NULLs that its parent could not.
func (postgres) columns(ctx context.Context, db millrace.Querier, t Table) ([]Column, error) {
	return askPostgres[Column](ctx, db, t, `
		SELECT name, declared, "collation", is_generated, is_counter, is_list, has_default AND NOT is_generated AS has_default,
			(attnotnull OR typnotnull) AND NOT has_default AS is_required, attnotnull AND NOT has_children AS not_null
		FROM (
			SELECT a.attnum, a.attname AS name, pg_catalog.format_type(a.atttypid, a.atttypmod) AS declared, a.attnotnull, y.typnotnull,
				COALESCE((SELECT collname FROM pg_catalog.pg_collation WHERE oid = a.attcollation AND oid <> y.typcollation), '') AS "collation",
				a.attgenerated <> '' AS is_generated, a.atthasdef OR a.attidentity <> '' OR y.typdefault IS NOT NULL AS has_default,
				a.attidentity <> '' OR COALESCE(pg_catalog.pg_get_expr(d.adbin, d.adrelid) LIKE 'nextval(%', false) AS is_counter,
				c.relkind = 'f' OR c.relkind = 'r' AND c.relhassubclass AS has_children, y.typcategory = 'A' OR y.typtype = 'm' AS is_list
			FROM pg_catalog.pg_class c
			JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
			JOIN pg_catalog.pg_type y ON y.oid = a.atttypid
			LEFT JOIN pg_catalog.pg_attrdef d ON d.adrelid = c.oid AND d.adnum = a.attnum
			WHERE c.oid = pg_catalog.to_regclass($1)
		) AS listed ORDER BY attnum`)
}

// Copies of a server share its tables' numbers, but not the microsecond at which it started.
func (postgres) traits(ctx context.Context, db millrace.Querier, t Table) ([]Traits, error) {
	return askPostgres[Traits](ctx, db, t, `
		SELECT relkind = 'v' AS is_view, relkind = 'r' AND relhassubclass AS is_inherited, pg_catalog.row_security_active(oid) AS hides_rows,
			pg_catalog.concat_ws('/', EXTRACT(EPOCH FROM pg_catalog.pg_postmaster_start_time()), pg_catalog.current_database(), oid) AS identity
		FROM pg_catalog.pg_class WHERE oid = pg_catalog.to_regclass($1)`)
}

// Only a whole B-tree or a BRIN serves a range.
func (postgres) indexes(ctx context.Context, db millrace.Querier, t Table) ([]IndexColumn, error) {
	return askPostgres[IndexColumn](ctx, db, t, `
		SELECT a.attname AS name, k.position, i.indisprimary AS is_primary
		FROM pg_catalog.pg_index i
		JOIN pg_catalog.pg_class c ON c.oid = i.indexrelid
		JOIN pg_catalog.pg_am m ON m.oid = c.relam AND m.amname IN ('btree', 'brin')
		CROSS JOIN LATERAL pg_catalog.unnest(i.indkey) WITH ORDINALITY AS k(number, position)
		JOIN pg_catalog.pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = k.number
		WHERE i.indrelid = pg_catalog.to_regclass($1) AND k.position <= i.indnkeyatts AND i.indisvalid AND i.indpred IS NULL
		ORDER BY k.position`)
}

// postgresFamily has the table, and all those that a SELECT of it reads: its partitions and its children.
const postgresFamily = `
	WITH RECURSIVE family(id) AS (
		SELECT pg_catalog.to_regclass($1)::pg_catalog.oid
		UNION SELECT inhrelid FROM pg_catalog.pg_inherits JOIN family ON inhparent = id
	)`

func (postgres) estimateRows(ctx context.Context, db millrace.Querier, t Table) (int64, error) {
	return millrace.One[int64](ctx, db, postgresFamily+`
		SELECT COALESCE(SUM(GREATEST(reltuples, 0)::float8), 0)::int8 FROM family JOIN pg_catalog.pg_class ON oid = id WHERE relkind <> 'p'`, t.String())
}

func (postgres) pages(ctx context.Context, db millrace.Querier, t Table) ([]int64, error) {
	return millrace.All[int64](ctx, db, postgresFamily+`
		SELECT MAX(pg_catalog.pg_relation_size(oid)) / pg_catalog.current_setting('block_size')::int8
		FROM family JOIN pg_catalog.pg_class ON oid = id HAVING pg_catalog.bool_and(relkind IN ('r', 'p', 'm'))`, t.String())
}

// The values that are left out fall to the first and the last part.
func (postgres) extremes(_ context.Context, _ millrace.Querier, key string, t frame.Type) (list string, conditions []string, _ error) {
	if t.Kind.IsTemporal() {
		conditions = []string{key + " BETWEEN '0001-01-03' AND '9999-12-29'"}
	} else if t.Kind.IsDecimal() {
		conditions = []string{key + " <> 'NaN'"}
	}
	return "MIN(" + key + "), MAX(" + key + ")", conditions, nil
}

// A plan cannot tell: the planner scans a table whole for a large part of it, whatever its indexes.
func (postgres) ScansAll(context.Context, millrace.Querier, string, ...any) bool { return false }

func (postgres) ready(ctx context.Context, conn *sql.Conn, _ needs) (func(context.Context, *sql.Conn) error, error) {
	zone, err := millrace.One[string](ctx, conn, "SELECT pg_catalog.current_setting('TimeZone')")
	return func(ctx context.Context, conn *sql.Conn) error {
		_, err := conn.ExecContext(ctx, "SELECT pg_catalog.set_config('TimeZone', $1, false) WHERE pg_catalog.current_setting('TimeZone') <> $1", zone)
		return err
	}, err
}

func (postgres) selectPlace() string {
	return "SELECT pg_catalog.concat_ws(':', pg_catalog.host(pg_catalog.inet_server_addr()), pg_catalog.current_setting('port')) AS server, " +
		"pg_catalog.current_database() AS name"
}

func (postgres) Warnings(_ context.Context, conn *sql.Conn, _ string) (notices []string, _ error) {
	_ = conn.Raw(func(conn any) error { // a closed connection has none
		if listener, ok := conn.(interface{ Notices() []string }); ok {
			notices = listener.Notices()
		}
		return nil
	})
	return notices, nil
}

func (postgres) Remedy(err error, _ Column) string {
	const tooLong, outOfRange, badNull, noParent, duplicate, twice, exists, tooLarge = "22001", "22003", "23502", "23503", "23505", "42701", "42P07", "54000"
	switch driverkit.PostgresState(err) {
	case tooLong, outOfRange:
		return "mend the value, or give the column a type that holds it"
	case badNull:
		return "give each row a value for that column, or the column a default"
	case noParent:
		return "fill the table that it refers to first, or mend the value"
	case duplicate:
		return "another row has the same key; remove one of the two"
	case twice:
		return "give the column another name"
	case exists:
		return "drop it first, or add the rows to it"
	case tooLarge:
		return "a row has about 8,000 bytes beside its long values, and a key 2,700; choose fewer columns, or a shorter key"
	}
	return ""
}

// The catalogue shows every foreign key to everybody.
func (postgres) checkRemoval(context.Context, *sql.Conn, Removal) error { return nil }

// The starts of transactions are instants.
func (postgres) setBack(context.Context, *sql.Conn) (time.Duration, error) { return 0, nil }
