package dialect

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/sqltext"
)

// mysql answers for MySQL and MariaDB. Its SQL must mean the same in every sql_mode,
// so it has no empty string, double quote, backslash or ||.
type mysql struct{}

func (mysql) Name() string            { return "MySQL" }
func (mysql) syntax() *sqltext.Syntax { return &sqltext.MySQL }
func (mysql) mostNameParts() int      { return 2 }
func (mysql) checkName(string) error  { return nil }
func (mysql) selectNothing(columns, from string) string {
	return "SELECT " + columns + " FROM " + from + " LIMIT 0"
}
func (mysql) InUTC() []string        { return []string{"SET time_zone = '+00:00'"} }
func (mysql) ReadsBlockWrites() bool { return false }

func (mysql) pages(context.Context, millrace.Querier, Table) ([]int64, error) { return nil, nil }

func (mysql) recognizes(ctx context.Context, db millrace.Querier) (bool, error) {
	_, err := millrace.One[string](ctx, db, "SELECT @@version_comment LIMIT 1")
	return err == nil, err
}

// mysqlCode returns the number and the SQLSTATE of a server's refusal, or nothing.
func mysqlCode(err error) (number uint16, state string) {
	var refusal interface{ ServerCode() (uint16, string) }
	if !errors.As(err, &refusal) {
		return 0, ""
	}
	return refusal.ServerCode()
}

func (mysql) meaning(err error) (m meaning) {
	const accessDenied, syntax, unknownError, unknownTable, noSuchTable, notSupported = 1045, 1064, 1105, 1109, 1146, 1235
	number, state := mysqlCode(err)
	switch number {
	case accessDenied:
		m = denied
	case syntax, unknownError, unknownTable, noSuchTable, notSupported:
		m = unsupported
	case mysqlNoParent, mysqlNoParentUnnamed:
		m = orphan
	}
	if strings.HasPrefix(state, "42") {
		m |= mistake
	}
	return m
}

func (mysql) Grammar(ctx context.Context, db millrace.Querier) (Grammar, error) {
	g := Grammar{
		Syntax: sqltext.MySQL,
		Starts: "SELECT ( WITH",
		Limits: "LIMIT OFFSET FETCH TABLESAMPLE ROWNUM(",
		Random: "RAND( RANDOM_BYTES( UUID( UUID_SHORT( UUID_V4( UUID_V7( SYS_GUID( NEXTVAL( :=",
		Clocks: "NOW( SYSDATE( CURDATE( CURTIME( CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP LOCALTIME LOCALTIMESTAMP " +
			"UTC_DATE UTC_TIME UTC_TIMESTAMP UNIX_TIMESTAMP()",
	}
	modes, err := mysqlModes(ctx, db)
	g.Backslashes, g.ANSIQuotes = !slices.Contains(modes, "NO_BACKSLASH_ESCAPES"), slices.Contains(modes, "ANSI_QUOTES")
	if slices.Contains(modes, "ORACLE") { // where these need no brackets
		g.Limits, g.Random, g.Clocks = g.Limits+" ROWNUM", g.Random+" NEXTVAL", g.Clocks+" SYSDATE"
	}
	return g, err
}

// everyRow overrides the session's sql_select_limit.
const everyRow = " LIMIT 65535"

// askAbout runs a query on information_schema, in which %s is the condition that names a table.
func askAbout[T any](ctx context.Context, db millrace.Querier, t Table, query string) ([]T, error) {
	query, args := about(t, query)
	return millrace.All[T](ctx, db, query, args...)
}

func about(t Table, query string) (string, []any) {
	is, args := "TABLE_SCHEMA = DATABASE() AND TABLE_NAME = ?", []any{t.parts[0]}
	if len(t.parts) > 1 {
		is, args = "TABLE_SCHEMA = ? AND TABLE_NAME = ?", append(args, t.parts[1])
	}
	return fmt.Sprintf(query, is) + everyRow, args
}

func (mysql) columns(ctx context.Context, db millrace.Querier, t Table) (columns []Column, err error) {
	listed, err := askAbout[struct {
		Name, Declared, Nullable                      string
		Extra, Fallback, Remark, Repertoire, Ordering sql.NullString
	}](ctx, db, t, `
		SELECT COLUMN_NAME AS name, COLUMN_TYPE AS declared, IS_NULLABLE AS nullable, EXTRA AS extra, COLUMN_DEFAULT AS fallback,
			COLUMN_COMMENT AS remark, CHARACTER_SET_NAME AS repertoire, COLLATION_NAME AS ordering
		FROM information_schema.COLUMNS WHERE %s ORDER BY ORDINAL_POSITION`)
	for _, c := range listed {
		words := strings.Fields(strings.ReplaceAll(c.Extra.String, ",", " "))
		has := func(word string) bool { return slices.Contains(words, word) }
		column := Column{
			Name: c.Name, Declared: c.Declared, Charset: c.Repertoire.String, Collation: c.Ordering.String,
			IsGenerated: has("GENERATED") || has("VIRTUAL") || has("PERSISTENT"), IsHidden: has("INVISIBLE"), IsCounter: has("auto_increment"),
			HoldsUTC: c.Remark.String == utcComment && strings.HasPrefix(c.Declared, "datetime"),
		}
		// MariaDB lists a default as SQL. Of an ENUM that has none, both take the first member.
		column.HasDefault = column.IsCounter || c.Fallback.Valid && (c.Fallback.String != "NULL" || c.Nullable == "NO")
		column.IsRequired = c.Nullable == "NO" && !column.HasDefault && !column.IsGenerated && !strings.HasPrefix(c.Declared, "enum")
		columns = append(columns, column)
	}
	findDocuments(ctx, db, t, columns)
	return columns, err
}

func (mysql) traits(ctx context.Context, db millrace.Querier, t Table) ([]Traits, error) {
	// Two servers may have one name, but hardly a table of the same age as well.
	return askAbout[Traits](ctx, db, t, `
		SELECT TABLE_TYPE IN ('VIEW', 'SYSTEM VIEW') AS is_view, TABLE_TYPE = 'SYSTEM VERSIONED' AS has_history, 0 AS hides_rows, 0 AS is_inherited,
			CONCAT_WS('/', @@hostname, @@port, @@server_id, /*!50700 @@server_uuid, */ UNIX_TIMESTAMP(CREATE_TIME),
				HEX(IF(@@lower_case_table_names, LOWER(TABLE_SCHEMA), TABLE_SCHEMA)),
				HEX(IF(@@lower_case_table_names, LOWER(TABLE_NAME), TABLE_NAME))) AS identity
		FROM information_schema.TABLES WHERE %s`)
}

func (mysql) indexes(ctx context.Context, db millrace.Querier, t Table) ([]IndexColumn, error) {
	return askAbout[IndexColumn](ctx, db, t, `
		SELECT COLUMN_NAME AS name, SEQ_IN_INDEX AS position, INDEX_NAME = 'PRIMARY' AS is_primary, COALESCE(SUB_PART, 0) AS prefix, 0 AS is_descending
		FROM information_schema.STATISTICS WHERE COLUMN_NAME IS NOT NULL AND %s ORDER BY SEQ_IN_INDEX`)
}

const fromUnversioned = "FROM information_schema.TABLES JOIN information_schema.ENGINES USING (ENGINE) WHERE TRANSACTIONS <> 'YES'"

func (mysql) lacksTransactions(ctx context.Context, db millrace.Querier, t Table) (bool, error) {
	engines, err := askAbout[string](ctx, db, t, "SELECT ENGINE "+fromUnversioned+" AND %s")
	return len(engines) > 0, err
}

func (mysql) estimateRows(ctx context.Context, db millrace.Querier, t Table) (int64, error) {
	rows, err := askAbout[int64](ctx, db, t, "SELECT TABLE_ROWS FROM information_schema.TABLES WHERE %s")
	return cmp.Or(rows...), err
}

func (d mysql) extremes(ctx context.Context, db millrace.Querier, key string, t frame.Type) (string, []string, error) {
	switch {
	case t.SQLType == "YEAR", t.SQLType == "BIT":
		return "", nil, fmt.Errorf("%w: a %s does not compare as a number does; name an integer, date or time column", ErrNoKey, t)
	case t.Kind.IsInteger(), t.Kind.IsDecimal():
		return "MIN(" + key + "), MAX(" + key + ")", nil, nil
	case t.SQLType == "TIMESTAMP":
		// In an hour that happens twice, an index orders a TIMESTAMP one way and a condition another.
		if _, fixed, err := d.Offset(ctx, db); err != nil || !fixed {
			return "", nil, cmp.Or(err, fmt.Errorf("%w: a TIMESTAMP may repeat an hour in the session's zone; set time_zone to '+00:00' in the DSN", ErrNoKey))
		}
	}
	// As text, the times pass any driver unchanged. A zero date would stretch the range.
	return "CAST(MIN(" + key + ") AS CHAR), CAST(MAX(" + key + ") AS CHAR)", []string{key + " >= '1000-01-01'"}, nil
}

func (mysql) ScansAll(ctx context.Context, db millrace.Querier, query string, args ...any) bool {
	type step struct{ PossibleKeys *string }
	steps, err := millrace.All[step](ctx, db, "EXPLAIN FORMAT=TRADITIONAL "+query, append(slices.Clip(args), millrace.IgnoreExtraColumns)...)
	return err == nil && !slices.ContainsFunc(steps, func(s step) bool { return s.PossibleKeys != nil })
}

func (mysql) Offset(ctx context.Context, db millrace.Querier) (seconds int, fixed bool, err error) {
	zones, err := millrace.One[struct{ Session, System string }](ctx, db, "SELECT @@time_zone AS session, @@system_time_zone AS `system` LIMIT 1")
	zone := zones.Session
	if zone == "SYSTEM" {
		zone = zones.System
	}
	var sign rune
	var hours, minutes int
	if n, _ := fmt.Sscanf(zone, "%c%d:%d", &sign, &hours, &minutes); n < 3 {
		return 0, zone == "UTC" || zone == "Etc/UTC", err
	}
	if seconds = hours*3600 + minutes*60; sign == '-' {
		seconds = -seconds
	}
	return seconds, true, err
}

// Snapshot relies on InnoDB's snapshots. Those that start while nobody can write to
// some tables show the same rows of them.
func (d mysql) Snapshot(ctx context.Context, conn *sql.Conn, query string, statements int) (Snapshot, error) {
	const repeatable = "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ"
	if statements == 1 { // it has a moment of its own, but under READ UNCOMMITTED
		return Snapshot{Begin: func(ctx context.Context, conn *sql.Conn) error {
			if err := Execute(ctx, conn, repeatable); !means(err, unsupported) {
				return err
			}
			return nil
		}, Leave: run()}, nil
	}
	g, err := d.Grammar(ctx, conn)
	if err != nil {
		return Snapshot{}, err
	}
	found := mysqlSources{seen: map[string]bool{}}
	if err := found.search(ctx, conn, &g.Syntax, query); err != nil && !means(err, unsupported) {
		return Snapshot{}, fmt.Errorf("asking for the engines of the tables: %w", err)
	}
	lock := func(ctx context.Context, conn *sql.Conn) error {
		return lockMySQL(ctx, conn, query, mentions(d, tokensOf(&g.Syntax, query)))
	}
	leave := run("ROLLBACK AND NO CHAIN NO RELEASE", "UNLOCK TABLES")
	if found.unversioned != "" {
		return Snapshot{Begin: lock, Leave: leave, Locks: true, Unshared: found.unversioned}, nil
	}
	begin := run(repeatable, "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY", "SAVEPOINT millrace")
	s := Snapshot{Begin: begin, Leave: leave, Check: []string{"ROLLBACK TO SAVEPOINT millrace"}, Unshared: found.unknown}
	s.Share = func(ctx context.Context, conns []*sql.Conn, spare *sql.Conn) error {
		if err := checkOneMySQL(ctx, append([]*sql.Conn{spare}, conns...)); err != nil {
			return err
		}
		// The timeout frees the writers if this client stalls.
		err := cmp.Or(Execute(ctx, spare, "SET wait_timeout = 30"), lock(ctx, spare))
		for i := 0; i < len(conns) && err == nil; i++ {
			err = begin(ctx, conns[i])
		}
		return cmp.Or(err, Execute(ctx, spare, "UNLOCK TABLES")) // which fails if the lock was lost meanwhile
	}
	return s, nil
}

// lockMySQL keeps out the writers of a query's tables, and of no others.
func lockMySQL(ctx context.Context, conn *sql.Conn, query string, tables []mention) error {
	var locks []string
	for _, t := range tables {
		lock := t.String()
		if t.alias != "" {
			lock += " AS " + sqltext.MySQL.Quote(t.alias)
		}
		if !slices.Contains(locks, lock+" READ") && !t.isWith {
			locks = append(locks, lock+" READ")
		}
	}
	// Writers queue behind a lock that is waiting, so it does not wait long.
	if err := Execute(ctx, conn, "SET lock_wait_timeout = 5", "LOCK TABLES "+strings.Join(locks, ", ")); err != nil {
		return fmt.Errorf("the tables could not be locked, which takes the LOCK TABLES privilege and a pause in their writes: %w", err)
	}
	// Under LOCK TABLES, the server refuses to prepare a statement that reads any other table.
	statement, err := conn.PrepareContext(ctx, query)
	if err != nil {
		return fmt.Errorf("not all of the query's tables could be locked, as each needs a name or an alias of its own: %w", err)
	}
	return statement.Close()
}

// checkOneMySQL refuses connections for which a lock on one says nothing of the others.
func checkOneMySQL(ctx context.Context, conns []*sql.Conn) error {
	type variable struct{ VariableName, Value string }
	var first []variable
	for i, conn := range conns {
		server, err := millrace.All[variable](ctx, conn, "SHOW VARIABLES WHERE Variable_name IN ('hostname', 'port', 'wsrep_on')")
		switch {
		case err != nil:
			return err
		case slices.Contains(server, variable{"wsrep_on", "ON"}):
			return errors.New("a lock does not hold the writers on a cluster's other nodes")
		case i == 0:
			first = server
		case !slices.Equal(first, server):
			return errors.New("the connections lead to different servers")
		}
	}
	return nil
}

// mysqlSources are what a query reads, through any views, that a snapshot or a lock does not cover.
type mysqlSources struct {
	unversioned string // says which table keeps no snapshots
	unknown     string // says what may read tables that it does not name
	seen        map[string]bool
}

func (s *mysqlSources) search(ctx context.Context, conn *sql.Conn, syntax *sqltext.Syntax, query string) error {
	tokens := tokensOf(syntax, query)
	var called []any
	for i, token := range tokens {
		if isName(token) && tokens[i+1].Is("(") && !token.IsOneOf("FROM WHERE AND") {
			called = append(called, token.Unquoted())
		}
	}
	if len(called) > 0 {
		stored, err := millrace.All[string](ctx, conn, "SELECT ROUTINE_NAME FROM information_schema.ROUTINES WHERE ROUTINE_TYPE = 'FUNCTION' AND ROUTINE_NAME IN (?"+
			strings.Repeat(", ?", len(called)-1)+")", called...)
		if err != nil {
			return err
		} else if len(stored) > 0 {
			s.unknown = "the stored function " + stored[0] + " may read any table"
		}
	}
	for _, t := range mentions(mysql{}, tokens) {
		if !s.seen[t.String()] && s.unversioned == "" {
			s.seen[t.String()] = true
			if err := s.searchTable(ctx, conn, t.Table); err != nil {
				return err
			}
		}
	}
	return nil
}

// searchCascades is for MySQL 5.7, where a foreign key changes a table that is locked.
func (s *mysqlSources) searchCascades(ctx context.Context, conn *sql.Conn, t Table) error {
	query, args := about(t, "SELECT CONSTRAINT_NAME FROM information_schema.REFERENTIAL_CONSTRAINTS WHERE %s "+
		"AND (DELETE_RULE IN ('CASCADE', 'SET NULL') OR UPDATE_RULE IN ('CASCADE', 'SET NULL')) /*!80000 AND FALSE */ /*M! AND FALSE */")
	keys, err := millrace.All[string](ctx, conn, strings.Replace(query, "TABLE_SCHEMA", "CONSTRAINT_SCHEMA", 1), args...)
	if len(keys) > 0 {
		s.unknown = fmt.Sprintf("on this server a lock does not stop the foreign key %s from changing %s", keys[0], t)
	}
	return err
}

func (s *mysqlSources) searchTable(ctx context.Context, conn *sql.Conn, t Table) error {
	views, err := askAbout[struct{ Name, Definition sql.NullString }](ctx, conn, t,
		"SELECT TABLE_SCHEMA AS name, VIEW_DEFINITION AS definition FROM information_schema.VIEWS WHERE %s")
	switch {
	case err != nil:
		return err
	case len(views) == 0:
		lacks, err := mysql{}.lacksTransactions(ctx, conn, t)
		if lacks {
			s.unversioned = fmt.Sprintf("the engine of %s keeps no snapshots", t)
		}
		return cmp.Or(err, s.searchCascades(ctx, conn, t))
	case views[0].Definition.String != "":
		return s.search(ctx, conn, &sqltext.MySQL, views[0].Definition.String)
	}
	s.unknown = fmt.Sprintf("it takes the SHOW VIEW privilege to tell what %s reads", t)
	suspects, err := millrace.All[string](ctx, conn, "SELECT TABLE_NAME "+fromUnversioned+" AND TABLE_SCHEMA = ? LIMIT 1", views[0].Name.String)
	if len(suspects) > 0 {
		s.unversioned = fmt.Sprintf("%s, and the engine of %s beside it keeps no snapshots", s.unknown, suspects[0])
	}
	return err
}

// setBack looks at the zone in which transactions are listed, and at that of others' sessions.
func (mysql) setBack(ctx context.Context, conn *sql.Conn) (time.Duration, error) {
	const over2Days = "TIMESTAMPDIFF(SECOND, CONVERT_TZ(UTC_TIMESTAMP() + INTERVAL 1 DAY, '+00:00', %[1]s), " +
		"CONVERT_TZ(UTC_TIMESTAMP() - INTERVAL 1 DAY, '+00:00', %[1]s) + INTERVAL 2 DAY)"
	seconds, err := millrace.One[int64](ctx, conn, "SELECT GREATEST(0, "+fmt.Sprintf(over2Days, "'SYSTEM'")+", "+fmt.Sprintf(over2Days, "@@global.time_zone")+") LIMIT 1")
	if err != nil {
		return mostSetBack, unlessAlive(ctx, conn, err)
	}
	return time.Duration(seconds) * time.Second, nil
}
