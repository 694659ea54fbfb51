package dialect

import (
	"context"
	"database/sql"
	"slices"
	"strings"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
)

// selectFirst keeps the limit from the planner, which would hope to meet a row early, and go through the rest slowly.
func (postgres) selectFirst(list, from string) string {
	return "WITH found AS MATERIALIZED (SELECT " + list + " FROM " + from + ") SELECT * FROM found LIMIT 1"
}

func (postgres) guard(t Table) []string {
	return []string{"SET LOCAL idle_in_transaction_session_timeout = 0; LOCK TABLE " + t.from() + " IN SHARE ROW EXCLUSIVE MODE"}
}

func (postgres) unstage(Table) string { return "" }

// stage has no index, as the server joins by hashing.
func (d postgres) stage(ctx context.Context, conn *sql.Conn, name string, like Table, columns []string, _ []frame.Field) (Table, error) {
	t := Table{dialect: d, parts: []string{"pg_temp", name}}
	return t, Execute(ctx, conn, "CREATE TEMPORARY TABLE "+d.syntax().Quote(name)+" ON COMMIT DROP AS "+like.Select(columns)+" WITH NO DATA")
}

// differs compares what is stored, as json and others have no equality, and 1.0 equals 1.00.
func (d postgres) differs(fields []frame.Field) string {
	names := (&Merge{Fields: fields}).names()
	return "ROW(" + strings.Join(prefixed(d, "t", names), ", ") + ")::record *<> ROW(" + strings.Join(prefixed(d, "s", names), ", ") + ")::record"
}

// upsert is one statement, so that a row may refer to another of it. Its updates come first, as they may free a unique value.
func (d postgres) upsert(ctx context.Context, conn *sql.Conn, m *Merge, updated []frame.Field) (int64, error) {
	update := "SELECT WHERE false"
	if len(updated) > 0 {
		update = "UPDATE " + m.Table.from() + " AS t SET " + assignments(d, "", updated) + " FROM " + m.rows.String() + " AS s WHERE " + m.on("t", "s") + " AND " + d.differs(updated) + " RETURNING 1"
	}
	return millrace.One[int64](ctx, conn, "WITH millrace_changed AS ("+update+"), millrace_added AS (INSERT INTO "+m.Table.String()+" ("+m.list()+") OVERRIDING SYSTEM VALUE SELECT "+m.list()+
		" FROM "+m.rows.String()+" AS s WHERE (SELECT count(*) FROM millrace_changed) >= 0 AND NOT EXISTS (SELECT FROM "+m.Table.from()+" AS t WHERE "+m.on("t", "s")+") RETURNING 1) "+
		"SELECT (SELECT count(*) FROM millrace_changed) + (SELECT count(*) FROM millrace_added)")
}

func (postgres) pour(ctx context.Context, conn *sql.Conn, _ *Merge, statement string) (int64, error) {
	return affected(ctx, conn, statement)
}

// suspend switches off the keys' own triggers, which takes a superuser. An owner drops the keys, and adds them again.
func (d postgres) suspend(ctx context.Context, conn *sql.Conn, s *Suspension, spare, _ References, _ []Name) error {
	isSuper, err := millrace.One[bool](ctx, conn, "SELECT current_setting('is_superuser')::bool")
	if s.ReadersWait = !isSuper && len(s.References) > 0; isSuper {
		s.References = slices.Concat(s.References, spare)
	}
	s.resume = []string{"SET CONSTRAINTS ALL IMMEDIATE"} // no table can be altered while a check of it is pending
	for _, r := range s.References {
		var pairs []struct{ Suspend, Resume string }
		query := `
			SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname) AS suspend,
				format('ALTER TABLE %s ADD CONSTRAINT %2$I %s; COMMENT ON CONSTRAINT %2$I ON %1$s IS %4$L',
					conrelid::regclass, conname, pg_catalog.pg_get_constraintdef(oid), pg_catalog.obj_description(oid, 'pg_constraint')) AS resume
			FROM pg_catalog.pg_constraint WHERE conrelid = $1::regclass AND conname = $2`
		if isSuper {
			query = `
				WITH RECURSIVE family(id) AS (
					SELECT oid FROM pg_catalog.pg_constraint WHERE conrelid = $1::regclass AND conname = $2
					UNION SELECT oid FROM pg_catalog.pg_constraint JOIN family ON conparentid = id)
				SELECT format('ALTER TABLE ONLY %s DISABLE TRIGGER %I', tgrelid::regclass, tgname) AS suspend,
					format('ALTER TABLE ONLY %s ENABLE TRIGGER %I', tgrelid::regclass, tgname) AS resume
				FROM pg_catalog.pg_trigger JOIN family ON tgconstraint = id WHERE tgenabled = 'O'`
		}
		if err == nil {
			pairs, err = millrace.All[struct{ Suspend, Resume string }](ctx, conn, query, r.Child.In(d).String(), r.Name)
		}
		for i := 0; i < len(pairs) && err == nil; i++ {
			s.resume, err = append(s.resume, pairs[i].Resume), Execute(ctx, conn, pairs[i].Suspend)
		}
	}
	return err
}

// Horizon counts a transaction that has not written yet, as now() is when that began.
func (postgres) Horizon(ctx context.Context, conn *sql.Conn) (Horizon, error) {
	return millrace.One[Horizon](ctx, conn, `
		SELECT CEIL(EXTRACT(EPOCH FROM clock_timestamp()))::int8 AS now,
			CASE WHEN EXISTS (SELECT FROM pg_catalog.pg_prepared_xacts WHERE database = current_database()) THEN 0
				ELSE FLOOR(EXTRACT(EPOCH FROM MIN(xact_start)))::int8 END AS oldest,
			CASE WHEN pg_catalog.pg_is_in_recovery() THEN 'the server is a standby'
				WHEN bool_or(query = '<insufficient privilege>') THEN 'this user lacks the role pg_read_all_stats'
				WHEN bool_or(state = 'disabled') THEN 'track_activities is off' ELSE '' END AS hidden
		FROM pg_catalog.pg_stat_activity WHERE datname = current_database() AND pid <> pg_catalog.pg_backend_pid() AND usesysid IS NOT NULL`)
}
