package dialect

import (
	"context"
	"database/sql"
	"slices"
	"strings"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
)

func (sqlServer) selectFirst(list, from string) string {
	return "SELECT TOP 1 " + list + " FROM " + from
}

// Without row versions, a reader that was let in could see some of the old rows and some of the new.
func (sqlServer) guard(t Table) []string {
	return []string{"SELECT TOP 1 1 FROM " + t.String() + " WITH (TABLOCKX, HOLDLOCK)"}
}

func (sqlServer) unstage(t Table) string {
	return "IF " + sqlServerObjectAt(t.parts).id + " IS NOT NULL DROP TABLE " + t.String()
}

// stage joins so that no column is an identity, and all allow NULL.
func (d sqlServer) stage(ctx context.Context, conn *sql.Conn, name string, like Table, columns []string, _ []frame.Field) (Table, error) {
	t := Table{dialect: d, parts: []string{"#" + name}}
	return t, Execute(ctx, conn, "SELECT TOP 0 "+strings.Join(prefixed(d, "t", columns), ", ")+" INTO "+t.String()+" FROM (SELECT 1 AS one) AS one LEFT JOIN "+like.String()+" AS t ON 1 = 0")
}

func (d sqlServer) differs(fields []frame.Field) string {
	exactly := func(alias string) string {
		list := prefixed(d, alias, (&Merge{Fields: fields}).names())
		for i, f := range fields {
			switch f.Kind {
			case frame.String, frame.DateTimeOffset: // whatever the collation, and the offset too
				list[i] = "CAST(CAST(" + list[i] + " AS nvarchar(max)) AS varbinary(max))"
				fallthrough
			case frame.Bytes: // whose trailing zeros do not count
				list[i] = "CAST(" + list[i] + " AS varbinary(max)), DATALENGTH(CAST(" + list[i] + " AS varbinary(max)))"
			}
		}
		return "SELECT " + strings.Join(list, ", ")
	}
	return "EXISTS (" + exactly("t") + " EXCEPT " + exactly("s") + ")"
}

func (d sqlServer) upsert(ctx context.Context, conn *sql.Conn, m *Merge, updated []frame.Field) (changed int64, err error) {
	if len(updated) > 0 {
		changed, err = affected(ctx, conn, "UPDATE t SET "+assignments(d, "", updated)+" FROM "+m.Table.String()+" AS t JOIN "+m.rows.String()+" AS s ON "+m.on("t", "s")+" WHERE "+d.differs(updated))
	}
	if err != nil {
		return 0, err
	}
	added, err := d.pour(ctx, conn, m, "INSERT INTO "+m.Table.String()+" ("+m.list()+") SELECT "+m.list()+" FROM "+m.rows.String()+
		" AS s WHERE NOT EXISTS (SELECT 1 FROM "+m.Table.String()+" AS t WHERE "+m.on("t", "s")+")")
	return changed + added, err
}

func (sqlServer) pour(ctx context.Context, conn *sql.Conn, m *Merge, statement string) (int64, error) {
	if slices.ContainsFunc(m.Fields, func(f frame.Field) bool { return Named(m.Schema.Columns, f.Name).IsCounter }) {
		if err := Execute(ctx, conn, "SET IDENTITY_INSERT "+m.Table.String()+" ON"); err != nil {
			return 0, err
		}
		defer tidy(ctx, conn, "SET IDENTITY_INSERT "+m.Table.String()+" OFF")
	}
	return affected(ctx, conn, statement)
}

// suspend drops the keys and adds them again, within the transaction.
func (d sqlServer) suspend(ctx context.Context, conn *sql.Conn, s *Suspension, _, _ References, _ []Name) error {
	for _, r := range s.References {
		child, parent := r.tables(d)
		if err := Execute(ctx, conn, "ALTER TABLE "+child.String()+" DROP CONSTRAINT "+d.syntax().Quote(r.Name)); err != nil {
			return err
		}
		s.resume, s.ReadersWait = append(s.resume, r.AddTo(&Schema{Dialect: d.Name(), Name: r.Child}, child, parent)), true
	}
	return nil
}

// Horizon takes a request that is running for a transaction, and either to be a minute older than it says.
func (sqlServer) Horizon(ctx context.Context, conn *sql.Conn) (Horizon, error) {
	const seconds = "CAST(DATEDIFF(second, '20200101', "
	h, err := millrace.One[Horizon](ctx, conn, `
		SELECT `+seconds+`GETUTCDATE()) AS bigint) AS [now], `+seconds+`GETUTCDATE()) AS bigint) - DATEDIFF(second, MIN(began), GETDATE()) - 60 AS oldest,
			CASE WHEN HAS_PERMS_BY_NAME(NULL, NULL, 'VIEW SERVER STATE') = 1 AND DATABASEPROPERTYEX(DB_NAME(), 'Updateability') = 'READ_WRITE' THEN ''
				ELSE 'this user lacks VIEW SERVER STATE, or the database is a replica' END AS hidden
		FROM (
			SELECT t.transaction_begin_time FROM sys.dm_tran_active_transactions t JOIN sys.dm_tran_session_transactions s ON s.transaction_id = t.transaction_id
			WHERE s.session_id <> @@SPID
			UNION ALL SELECT r.start_time FROM sys.dm_exec_requests r JOIN sys.dm_exec_sessions e ON e.session_id = r.session_id
			WHERE e.is_user_process = 1 AND r.session_id <> @@SPID) AS found(began)`)
	if err != nil {
		return Horizon{Hidden: "the server does not list them for this user"}, unlessAlive(ctx, conn, err)
	}
	return h, nil
}
