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

// References are all of a table's foreign keys.
type References []reference

type reference struct {
	name          string
	child, parent Table
	from, to      []string
}

// IsOrphan reports whether a server refused a row as it refers to one that is not there.
func IsOrphan(err error) bool { return means(err, orphan) }

func (d mysql) SelfReferences(ctx context.Context, db millrace.Querier, t Table) (all References, err error) {
	parts, err := askAbout[struct {
		Name, Referrer, ParentSchema, Parent, Referred string
		ToItself                                       bool
	}](ctx, db, t, `
		SELECT CONSTRAINT_NAME AS name, COLUMN_NAME AS referrer, REFERENCED_TABLE_SCHEMA AS parent_schema, REFERENCED_TABLE_NAME AS parent,
			REFERENCED_COLUMN_NAME AS referred, REFERENCED_TABLE_SCHEMA = TABLE_SCHEMA AND REFERENCED_TABLE_NAME = TABLE_NAME AS to_itself
		FROM information_schema.KEY_COLUMN_USAGE WHERE %s AND REFERENCED_TABLE_NAME IS NOT NULL ORDER BY CONSTRAINT_NAME, ORDINAL_POSITION`)
	if err != nil && !means(err, unsupported) {
		return nil, fmt.Errorf("listing the foreign keys of %s: %w", t, err)
	}
	toItself := false
	for _, part := range parts {
		if len(all) == 0 || all[len(all)-1].name != part.Name {
			all = append(all, reference{name: part.Name, child: t, parent: Table{d, []string{part.ParentSchema, part.Parent}}})
		}
		r := &all[len(all)-1]
		r.from, r.to, toItself = append(r.from, part.Referrer), append(r.to, part.Referred), toItself || part.ToItself
	}
	if !toItself {
		return nil, nil
	}
	return all, nil
}

// Defer stops the session's checks of foreign keys until undo, unless [References.Orphan]
// could not then stand in for them. The session must be in a transaction.
func (all References) Defer(ctx context.Context, conn *sql.Conn) (undo func(), err error) {
	if err := checkTriggers(ctx, conn, all[0].child); err != nil {
		return nil, err
	}
	if orphan, err := all.Orphan(ctx, conn); err != nil {
		return nil, err
	} else if orphan != "" {
		return nil, errors.New("the table already has a row whose " + orphan)
	}
	return mysqlSetFor(ctx, conn, "foreign_key_checks", "0")
}

// checkTriggers refuses a table whose inserts may write to another that has a part in a foreign key.
func checkTriggers(ctx context.Context, conn *sql.Conn, t Table) error {
	triggers, err := askAbout[struct {
		Name string
		Body *string
	}](ctx, conn, t, `
		SELECT name, body FROM (
			SELECT TRIGGER_NAME AS name, ACTION_STATEMENT AS body, EVENT_OBJECT_SCHEMA AS TABLE_SCHEMA, EVENT_OBJECT_TABLE AS TABLE_NAME
			FROM information_schema.TRIGGERS WHERE EVENT_MANIPULATION = 'INSERT') AS inserts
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
		var matches, given, values []string
		for i := range r.from {
			from := "child." + sqltext.MySQL.Quote(r.from[i])
			matches, given = append(matches, "parent."+sqltext.MySQL.Quote(r.to[i])+" = "+from), append(given, from+" IS NOT NULL")
			values = append(values, "CASE WHEN CHARSET("+from+") = 'binary' AND COERCIBILITY("+from+") < 5 THEN HEX("+from+") ELSE CONVERT("+from+" USING utf8mb4) END")
		}
		found, err := millrace.All[string](ctx, conn, "SELECT CONCAT_WS(', ', "+strings.Join(values, ", ")+") FROM "+r.child.String()+" AS child LEFT JOIN "+
			r.parent.String()+" AS parent ON "+strings.Join(matches, " AND ")+" WHERE "+strings.Join(given, " AND ")+
			" AND parent."+sqltext.MySQL.Quote(r.to[0])+" IS NULL LIMIT 1 LOCK IN SHARE MODE")
		if err != nil {
			return "", fmt.Errorf("checking the foreign key %s: %w", r.name, err)
		} else if len(found) > 0 {
			return fmt.Sprintf("%s, %q, refers to no row of %s (foreign key %s)", sqltext.MySQL.Join(r.from, ", "), found[0], r.parent, r.name), nil
		}
	}
	return "", nil
}
