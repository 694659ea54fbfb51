package dialect

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/driverkit"
	"github.com/millrace/millrace/internal/sqltext"
)

// sqlServer answers for SQL Server and Azure SQL. Its SQL has no placeholders, as
// a pool may take them as @p1 or as ?.
type sqlServer struct{}

func (sqlServer) Name() string            { return "SQL Server" }
func (sqlServer) syntax() *sqltext.Syntax { return &sqltext.SQLServer }
func (sqlServer) mostNameParts() int      { return 3 }
func (sqlServer) checkName(string) error  { return nil }
func (sqlServer) selectNothing(columns, from string) string {
	return "SELECT TOP 0 " + columns + " FROM " + from
}
func (sqlServer) AgainstCuts(string) []string { return nil }
func (sqlServer) InUTC() []string             { return nil }
func (sqlServer) ReadsBlockWrites() bool      { return true }

func (sqlServer) Offset(context.Context, millrace.Querier) (int, bool, error)     { return 0, true, nil }
func (sqlServer) Warnings(context.Context, *sql.Conn, string) ([]string, error)   { return nil, nil }
func (sqlServer) ScansAll(context.Context, millrace.Querier, string, ...any) bool { return false }

// A bulk insert is one statement, whose rows are checked together.
func (sqlServer) SelfReferences(context.Context, millrace.Querier, Table) (References, error) {
	return nil, nil
}

// Text arrives in its own code page.
func (sqlServer) ColumnsBehind(context.Context, millrace.Querier, string) ([]Column, error) {
	return nil, nil
}

func (sqlServer) AdmitDates(context.Context, *sql.Conn, bool) (func(), error) {
	return func() {}, nil
}

func (sqlServer) lacksTransactions(context.Context, millrace.Querier, Table) (bool, error) {
	return false, nil
}

func (sqlServer) pages(context.Context, millrace.Querier, Table) ([]int64, error) { return nil, nil }

func (sqlServer) recognizes(ctx context.Context, db millrace.Querier) (bool, error) {
	version, err := millrace.One[string](ctx, db, "SELECT @@VERSION")
	return strings.Contains(version, "SQL Server") || strings.HasPrefix(version, "Microsoft"), err
}

const sqlServerNoColumn = 207

func (sqlServer) meaning(err error) meaning {
	const syntax, noObject, noPermission, noColumnPermission, noSnapshots, loginFailed, userMessage = 102, 208, 229, 230, 3952, 18456, 50000
	switch driverkit.SQLServerNumber(err) {
	case loginFailed:
		return denied
	case sqlServerNoColumn, noPermission, noColumnPermission, noSnapshots:
		return mistake
	case syntax, noObject:
		return mistake | unsupported
	case userMessage:
		return unsupported
	}
	return 0
}

func (sqlServer) Grammar(context.Context, millrace.Querier) (Grammar, error) {
	return Grammar{
		Syntax: sqltext.SQLServer,
		Starts: "SELECT (",
		Limits: "TOP OFFSET FETCH TABLESAMPLE",
		Random: "RAND( NEWID( CRYPT_GEN_RANDOM(",
		Clocks: "CURRENT_DATE CURRENT_TIMESTAMP GETDATE( GETUTCDATE( SYSDATETIME( SYSUTCDATETIME( SYSDATETIMEOFFSET(",
	}, nil
}

// A sqlServerObject is where the catalogue has a table.
type sqlServerObject struct {
	database string // as a string, or DB_NAME()
	sys      string // the prefix of that database's catalogue views
	id       string // an expression
	isSystem bool
}

func sqlServerString(text string) string { return "N'" + strings.ReplaceAll(text, "'", "''") + "'" }

func sqlServerObjectAt(parts []string) sqlServerObject {
	if name := parts[len(parts)-1]; strings.HasPrefix(name, "#") {
		parts = []string{"tempdb", "", name}
	}
	o := sqlServerObject{database: "DB_NAME()", sys: "sys.", id: "OBJECT_ID(" + sqlServerString(sqltext.SQLServer.Join(parts, ".")) + ")"}
	if len(parts) == 3 && parts[0] != "" {
		o.database, o.sys = sqlServerString(parts[0]), sqltext.SQLServer.Quote(parts[0])+".sys."
	}
	o.isSystem = len(parts) > 1 && slices.Contains([]string{"sys", "information_schema"}, strings.ToLower(parts[len(parts)-2]))
	return o
}

var errLinkedServer = errors.New("it stands for a table on a linked server, whose catalogue cannot be read; connect to that server, or give a query")

// find follows a synonym, which has no columns or indexes of its own.
func (sqlServer) find(ctx context.Context, db millrace.Querier, t Table) (sqlServerObject, error) {
	o := sqlServerObjectAt(t.parts)
	bases, err := millrace.All[string](ctx, db, "SELECT base_object_name FROM "+o.sys+"synonyms WHERE object_id = "+o.id)
	if len(bases) == 0 {
		if means(err, unsupported) { // Azure Synapse has a catalogue without synonyms
			err = nil
		}
		return o, err
	}
	parts := sqltext.Split(bases[0], '.')
	for i := range parts {
		parts[i] = sqltext.Unquote(parts[i])
	}
	if len(parts) > 3 {
		return o, errLinkedServer
	}
	if len(t.parts) == 3 && len(parts) < 3 { // it is in the synonym's database
		parts = append([]string{t.parts[0], ""}[:3-len(parts)], parts...)
	}
	return sqlServerObjectAt(parts), nil
}

func (d sqlServer) columns(ctx context.Context, db millrace.Querier, t Table) ([]Column, error) {
	o, err := d.find(ctx, db, t)
	if err != nil {
		return nil, err
	}
	view := "columns"
	if o.isSystem {
		view = "all_columns"
	}
	// The catalogue calls rowversion timestamp. A graph table's hidden columns, which are of no period, cannot be selected.
	list := func(ofPeriod, isHidden string) ([]Column, error) {
		return millrace.All[Column](ctx, db, `
			SELECT name,
				CASE WHEN is_computed = 1 OR `+ofPeriod+` OR TYPE_NAME(system_type_id) = 'timestamp' THEN 1 ELSE 0 END AS is_generated,
				CASE WHEN `+isHidden+` THEN 1 ELSE 0 END AS is_hidden,
				is_identity AS is_counter,
				CASE WHEN is_identity = 1 OR default_object_id <> 0 THEN 1 ELSE 0 END AS has_default,
				CASE WHEN is_nullable = 0 AND is_identity = 0 AND default_object_id = 0 THEN 1 ELSE 0 END AS is_required,
				is_sparse, COALESCE(collation_name, '') AS [collation]
			FROM `+o.sys+view+` WHERE object_id = `+o.id+` AND (`+ofPeriod+` OR NOT `+isHidden+`) ORDER BY column_id`, millrace.IgnoreMissingColumns)
	}
	columns, err := list("generated_always_type > 0", "is_hidden = 1")
	if driverkit.SQLServerNumber(err) == sqlServerNoColumn { // both came with SQL Server 2016
		return list("1 = 0", "1 = 0")
	}
	return columns, err
}

func (d sqlServer) traits(ctx context.Context, db millrace.Querier, t Table) ([]Traits, error) {
	o, err := d.find(ctx, db, t)
	if err != nil {
		return nil, err
	}
	list := func(isTemporal string) ([]Traits, error) {
		return millrace.All[Traits](ctx, db, `
			SELECT CASE WHEN o.type = 'V' THEN 1 ELSE 0 END AS is_view, CASE WHEN `+isTemporal+` THEN 1 ELSE 0 END AS has_history,
				COALESCE(CAST(@@SERVERNAME AS nvarchar(128)), N'') + N'/' + CAST(DB_ID(`+o.database+`) AS nvarchar(12)) + N'/' +
					CAST(o.object_id AS nvarchar(12)) + N'/' + COALESCE(CONVERT(nvarchar(30), o.create_date, 126), N'') AS [identity]
			FROM `+o.sys+`objects o LEFT JOIN `+o.sys+`tables t ON t.object_id = o.object_id WHERE o.object_id = `+o.id, millrace.IgnoreMissingColumns)
	}
	found, err := list("t.temporal_type = 2")
	if driverkit.SQLServerNumber(err) == sqlServerNoColumn { // it came with SQL Server 2016
		return list("1 = 0")
	}
	return found, err
}

func (d sqlServer) indexes(ctx context.Context, db millrace.Querier, t Table) ([]IndexColumn, error) {
	o, err := d.find(ctx, db, t)
	if errors.Is(err, errLinkedServer) { // it can still be split on a named column
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return millrace.All[IndexColumn](ctx, db, `
		SELECT c.name, k.key_ordinal AS position, i.is_primary_key AS is_primary
		FROM `+o.sys+`indexes i
		JOIN `+o.sys+`index_columns k ON k.object_id = i.object_id AND k.index_id = i.index_id
		JOIN `+o.sys+`columns c ON c.object_id = k.object_id AND c.column_id = k.column_id
		WHERE i.object_id = `+o.id+` AND k.key_ordinal > 0
		ORDER BY k.key_ordinal`, millrace.IgnoreMissingColumns)
}

func (d sqlServer) estimateRows(ctx context.Context, db millrace.Querier, t Table) (int64, error) {
	o, err := d.find(ctx, db, t)
	if err != nil {
		return 0, err
	}
	return millrace.One[int64](ctx, db, "SELECT SUM(rows) FROM "+o.sys+"partitions WHERE object_id = "+o.id+" AND index_id < 2")
}

func (sqlServer) extremes(_ context.Context, _ millrace.Querier, key string, _ frame.Type) (string, []string, error) {
	return "MIN(" + key + "), MAX(" + key + ")", nil, nil
}

// ready has nothing to put back, as a pool resets a session before its next use.
func (sqlServer) ready(ctx context.Context, conn *sql.Conn, n needs) (func(context.Context, *sql.Conn) error, error) {
	settings := []string{"SET TEXTSIZE 2147483647"}
	if !n.asIs {
		settings = append(settings, "SET ROWCOUNT 0", "SET IMPLICIT_TRANSACTIONS OFF")
	}
	return run(), setWhatCan(ctx, conn, strings.Join(settings, "; "), settings)
}

func (sqlServer) selectPlace() string { return "SELECT @@SERVERNAME AS server, DB_NAME() AS name" }

// Snapshot uses row versions where the tables' databases keep them, and locks
// elsewhere. No session can join another's transaction for reading at the same time.
func (d sqlServer) Snapshot(ctx context.Context, conn *sql.Conn, query string, statements int) (Snapshot, error) {
	const level, begin = "SET TRANSACTION ISOLATION LEVEL ", "BEGIN TRANSACTION"
	s := Snapshot{Begin: run(), Unshared: "SQL Server's connections cannot share a snapshot"}
	tokens := tokensOf(d.syntax(), query)
	if !tokens[0].IsOneOf("SELECT ( WITH") { // such as a procedure, whose transactions are its own
		return s, nil
	}
	tables := slices.DeleteFunc(mentions(d, tokens), func(m mention) bool { return m.isWith })
	kept, err := d.versionsKept(ctx, conn, tables)
	switch {
	case means(err, unsupported) && statements == 1:
		return s, nil
	case err != nil && !means(err, unsupported|mistake):
		return s, fmt.Errorf("asking whether the database keeps row versions: %w", err)
	case kept.PerStatement && statements == 1:
		s.Begin = run(level + "READ COMMITTED")
		return s, nil
	}
	s.Check, s.End = []string{"IF @@TRANCOUNT = 0 RAISERROR('the transaction has ended', 16, 1)"}, []string{"COMMIT TRANSACTION"}
	if kept.PerTransaction {
		s.Begin = run(level+"SNAPSHOT", begin)
		return s, nil
	}
	s.Locks, s.Unshared = true, "the database does not ALLOW_SNAPSHOT_ISOLATION"
	s.Begin = func(ctx context.Context, conn *sql.Conn) error {
		// The level alone gives one moment. The rest is against deadlocks: it locks each
		// table whole, not as its rows are reached, and spares the writer if one comes.
		_ = Execute(ctx, conn, "SET DEADLOCK_PRIORITY LOW")
		if err := Execute(ctx, conn, level+"SERIALIZABLE", begin); err != nil {
			return err
		}
		for _, t := range tables {
			_, err := millrace.All[int](ctx, conn, "SELECT TOP 1 1 FROM "+t.String()+" WITH (TABLOCK)")
			if err != nil && !means(err, unsupported) && Execute(ctx, conn, s.Check...) != nil {
				return err
			}
		}
		return nil
	}
	return s, nil
}

// sqlServerVersions says what all of some databases keep row versions for.
type sqlServerVersions struct{ PerTransaction, PerStatement bool }

func (d sqlServer) versionsKept(ctx context.Context, conn *sql.Conn, tables []mention) (sqlServerVersions, error) {
	var databases []string
	for _, t := range tables {
		o, err := d.find(ctx, conn, t.Table)
		if err != nil && !errors.Is(err, errLinkedServer) {
			return sqlServerVersions{}, err
		}
		databases = append(databases, o.database)
	}
	if databases == nil {
		databases = []string{"DB_NAME()"}
	}
	return millrace.One[sqlServerVersions](ctx, conn, `
		SELECT COALESCE(MIN(CASE snapshot_isolation_state WHEN 1 THEN 1 ELSE 0 END), 0) AS per_transaction,
			COALESCE(MIN(CAST(is_read_committed_snapshot_on AS int)), 0) AS per_statement
		FROM sys.databases WHERE name IN (`+strings.Join(databases, ", ")+`)`)
}

// A key that the user cannot see is never suspended, so the server does what its owner has declared.
func (sqlServer) checkRemoval(context.Context, *sql.Conn, Removal) error { return nil }

// setBack takes the worst for a server before 2022, which does not name its zone.
func (sqlServer) setBack(ctx context.Context, conn *sql.Conn) (time.Duration, error) {
	const offsetIn = "DATEPART(tzoffset, DATEADD(day, %d, SYSDATETIMEOFFSET()) AT TIME ZONE CURRENT_TIMEZONE_ID())"
	minutes, err := millrace.One[int64](ctx, conn, fmt.Sprintf("SELECT "+offsetIn+" - "+offsetIn, -1, 1))
	if err != nil {
		return mostSetBack, unlessAlive(ctx, conn, err)
	}
	return time.Duration(max(minutes, 0)) * time.Minute, nil
}
