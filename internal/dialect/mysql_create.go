package dialect

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"strings"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/sqltext"
)

// MySQL commits a CREATE TABLE at once, so a crash leaves the table without its rows. Until
// it has them it bears this comment, and the session that fills it holds a named lock.
const unfinishedComment = "millrace has not finished filling this table"

// mysqlClaim takes the table's lock. Without such locks, as in some clusters, held is false.
func mysqlClaim(ctx context.Context, conn *sql.Conn, t Table, seconds int) (release func(), held bool, err error) {
	place, err := PlaceOf(ctx, mysql{}, conn)
	if len(t.parts) > 1 {
		place.Database = t.parts[0]
	}
	name := fmt.Sprintf("'millrace %.16x'", sha256.Sum256([]byte(strings.ToLower(place.Database+"\x00"+t.Name()))))
	if err == nil {
		held, err = millrace.One[bool](ctx, conn, fmt.Sprintf("SELECT GET_LOCK(%s, %d) LIMIT 1", name, seconds))
	}
	switch {
	case err != nil:
		return func() {}, false, unlessAlive(ctx, conn, err)
	case !held:
		return nil, false, errClaimed
	}
	return func() { tidy(ctx, conn, "DO RELEASE_LOCK("+name+")") }, true, nil
}

func mysqlComment(ctx context.Context, db millrace.Querier, t Table) (string, error) {
	comments, err := askAbout[sql.NullString](ctx, db, t, "SELECT TABLE_COMMENT FROM information_schema.TABLES WHERE %s")
	if len(comments) == 0 {
		return "", err
	}
	return comments[0].String, err
}

func (mysql) isMarked(ctx context.Context, db millrace.Querier, t Table) bool {
	comment, _ := mysqlComment(ctx, db, t)
	return comment == unfinishedComment
}

// isUnfinished reads with a lock, so as to wait for rows that are not yet committed.
// A table that cannot roll back may have only some.
func (m mysql) isUnfinished(ctx context.Context, db millrace.Querier, t Table) bool {
	if !m.isMarked(ctx, db, t) {
		return false
	} else if lacks, _ := m.lacksTransactions(ctx, db, t); lacks {
		return true
	}
	rows, err := millrace.All[int](ctx, db, "SELECT 1 FROM "+t.String()+" LIMIT 1 LOCK IN SHARE MODE")
	return err == nil && len(rows) == 0
}

func (m mysql) create(ctx context.Context, conn *sql.Conn, d *Design, warn func(string)) (Creation, error) {
	const waitSeconds = 10
	t, statement, comment := d.table, d.Statement+" COMMENT='"+unfinishedComment+"'", "''"
	if d.mirrored != nil {
		statement, comment = d.head+" COMMENT='"+unfinishedComment+"'"+d.mirrored.bareOptions, m.text(d.mirrored.comment)
	}
	if d.mirrored != nil || d.hasEscapes {
		defer mysqlAsShown(ctx, conn)()
	}
	unlock, held, err := mysqlClaim(ctx, conn, t, waitSeconds)
	if err != nil {
		return Creation{}, err
	}
	if held && m.isUnfinished(ctx, conn, t) {
		warn(leftUnfinished(t))
		err = Execute(ctx, conn, t.drop())
	}
	if err == nil {
		err = runCreate(ctx, conn, statement)
	}
	created := Creation{Release: unlock, Keep: func(ctx context.Context) error {
		// Readers queue behind an ALTER that is waiting, so it does not wait long.
		return Execute(ctx, conn, "SET lock_wait_timeout = 3", "ALTER TABLE "+t.String()+" COMMENT="+comment)
	}}
	// In its strict mode InnoDB refuses a table whose longest row would not fit, and otherwise only such a row.
	if number, _ := mysqlCode(err); number == mysqlRowTooLarge {
		if undo, denied := mysqlSetFor(ctx, conn, "innodb_strict_mode", "OFF"); denied == nil {
			created.Release, err = func() { undo(); unlock() }, runCreate(ctx, conn, statement)
		} else {
			err = fmt.Errorf("%w; without the SESSION_VARIABLES_ADMIN privilege, to turn innodb_strict_mode off, a table has at most 196 columns of text", err)
		}
	}
	if err != nil {
		created.Release()
	}
	return created, err
}

// rehearse has the server prepare the statement, which checks names and collations, but not that the database exists.
func (mysql) rehearse(ctx context.Context, conn *sql.Conn, d *Design) error {
	const unknownCollation = 1273
	if d.mirrored != nil || d.hasEscapes {
		defer mysqlAsShown(ctx, conn)()
	}
	statement, err := conn.PrepareContext(ctx, d.Statement)
	if err == nil {
		err = statement.Close()
	}
	if parts := d.table.parts; err == nil && len(parts) > 1 {
		err = Execute(ctx, conn, "SHOW CREATE DATABASE "+sqltext.MySQL.Quote(parts[0]))
		if number, _ := mysqlCode(err); number != mysqlUnknownDatabase { // a user of one table may be denied this
			return nil
		}
	}
	if number, _ := mysqlCode(err); number == mysqlNoDatabase || number == unknownCollation || means(err, mistake) && !means(err, unsupported) {
		return err
	}
	return nil
}

// abandon leaves alone a table that another run has meanwhile made its own.
func (mysql) abandon(ctx context.Context, conn *sql.Conn, t Table) error {
	const untilUndone = 86400
	unlock, _, err := mysqlClaim(ctx, conn, t, untilUndone)
	if err != nil {
		return err
	}
	defer unlock()
	if comment, err := mysqlComment(ctx, conn, t); !means(err, unsupported) && (err != nil || comment != unfinishedComment) {
		return err
	}
	return Execute(ctx, conn, t.drop())
}
