package dialect

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/sqltext"
)

const mysqlReferences = `
	SELECT CONSTRAINT_NAME AS name, TABLE_SCHEMA AS child_schema, TABLE_NAME AS child, COLUMN_NAME AS referrer,
		REFERENCED_TABLE_SCHEMA AS parent_schema, REFERENCED_TABLE_NAME AS parent, REFERENCED_COLUMN_NAME AS referred
	FROM information_schema.KEY_COLUMN_USAGE WHERE %s AND REFERENCED_TABLE_NAME IS NOT NULL
	ORDER BY HEX(TABLE_SCHEMA), HEX(TABLE_NAME), CONSTRAINT_NAME, ORDINAL_POSITION`

func (mysql) allReferences(ctx context.Context, db millrace.Querier) (References, error) {
	return referencesOf(ctx, db, fmt.Sprintf(mysqlReferences, "TRUE"))
}

func (mysql) SelfReferences(ctx context.Context, db millrace.Querier, t Table) (References, error) {
	query, args := about(t, mysqlReferences)
	all, err := referencesOf(ctx, db, query, args...)
	if err != nil && !means(err, unsupported) {
		return nil, fmt.Errorf("listing the foreign keys of %s: %w", t, err)
	} else if !slices.ContainsFunc(all, func(r Reference) bool { return r.Child == r.Parent }) {
		return nil, nil
	}
	return all, nil
}

// suspend can only suspend every key. So all are checked that the tables, or their triggers, could break.
func (d mysql) suspend(ctx context.Context, conn *sql.Conn, s *Suspension, _, all References, tables []Name) (err error) {
	spreads := slices.ContainsFunc(tables, func(n Name) bool { return checkTriggers(ctx, conn, n.In(d), "TRUE") != nil })
	s.References = slices.DeleteFunc(slices.Clone(all), func(r Reference) bool {
		return !slices.ContainsFunc(tables, func(n Name) bool { return n == r.Child || n == r.Parent || spreads && n.Schema == r.Child.Schema })
	})
	s.Release, err = mysqlSetFor(ctx, conn, "foreign_key_checks", "0")
	return err
}

// Defer stops the session's checks of foreign keys until undo, unless [References.Orphan]
// could not then stand in for them. The session must be in a transaction.
func (all References) Defer(ctx context.Context, conn *sql.Conn) (undo func(), err error) {
	if err := checkTriggers(ctx, conn, all[0].Child.In(mysql{}), "EVENT_MANIPULATION = 'INSERT'"); err != nil {
		return nil, err
	}
	if orphan, err := all.Orphan(ctx, conn); err != nil {
		return nil, err
	} else if orphan != "" {
		return nil, errors.New("the table already has a row whose " + orphan)
	}
	return mysqlSetFor(ctx, conn, "foreign_key_checks", "0")
}

// checkTriggers refuses a table whose triggers may write to another that has a part in a foreign key.
func checkTriggers(ctx context.Context, conn *sql.Conn, t Table, which string) error {
	triggers, err := askAbout[struct {
		Name string
		Body *string
	}](ctx, conn, t, `
		SELECT name, body FROM (
			SELECT TRIGGER_NAME AS name, ACTION_STATEMENT AS body, EVENT_OBJECT_SCHEMA AS TABLE_SCHEMA, EVENT_OBJECT_TABLE AS TABLE_NAME
			FROM information_schema.TRIGGERS WHERE `+which+`) AS chosen
		WHERE %s`)
	if err != nil || len(triggers) == 0 {
		return err
	}
	// What a routine, a view or another table's trigger writes to is not followed.
	risky, err := millrace.All[string](ctx, conn, `
		SELECT TABLE_NAME FROM information_schema.REFERENTIAL_CONSTRAINTS
		UNION SELECT REFERENCED_TABLE_NAME FROM information_schema.REFERENTIAL_CONSTRAINTS
		UNION SELECT ROUTINE_NAME FROM information_schema.ROUTINES WHERE ROUTINE_SCHEMA <> 'sys'
		UNION SELECT TABLE_NAME FROM information_schema.VIEWS WHERE TABLE_SCHEMA <> 'sys'
		UNION SELECT EVENT_OBJECT_TABLE FROM information_schema.TRIGGERS`+everyRow)
	isRisky := func(token sqltext.Token) bool {
		return token.Is("CALL") || isName(token) && slices.ContainsFunc(risky, func(name string) bool {
			return strings.EqualFold(name, token.Unquoted()) && !strings.EqualFold(name, t.Name()) // which a trigger can only read
		})
	}
	for _, trigger := range triggers {
		if err == nil && (trigger.Body == nil || slices.ContainsFunc(tokensOf(&sqltext.MySQL, *trigger.Body), isRisky)) {
			err = fmt.Errorf("the trigger %s may write to a table whose foreign keys would then go unchecked", trigger.Name)
		}
	}
	return err
}

// Orphan describes a row of the table that refers to none, if there is one. It locks the
// rows that are referred to, so that they stay until the transaction ends.
func (all References) Orphan(ctx context.Context, conn *sql.Conn) (string, error) {
	for _, r := range all {
		child, parent := r.tables(mysql{})
		if orphan, err := r.orphan(ctx, conn, child, parent); orphan != "" || err != nil {
			return orphan, err
		}
	}
	return "", nil
}
