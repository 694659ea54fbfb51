package dialect

import (
	"context"
	"crypto/rand"
	"database/sql"
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
)

func (mysql) selectFirst(list, from string) string {
	return "SELECT " + list + " FROM " + from + " LIMIT 1 LOCK IN SHARE MODE"
}

// InnoDB locks the rows that a write reads, and the gaps between them.
func (mysql) guard(Table) []string { return nil }

func (mysql) unstage(t Table) string { return "DROP TEMPORARY TABLE IF EXISTS " + t.String() }

// stage joins so that its columns allow NULL, which asks a counter for the next number.
func (d mysql) stage(ctx context.Context, conn *sql.Conn, name string, like Table, columns []string, key []frame.Field) (Table, error) {
	t, index := like.Beside(name), ""
	var parts []string
	for _, f := range key {
		part := d.syntax().Quote(f.Name)
		if _, isLong := mysqlLong(f.SQLType); f.Kind.IsBytes() && (isLong || f.Length > 100) {
			part += "(100)"
		}
		parts = append(parts, part)
	}
	if parts != nil {
		index = " (KEY (" + strings.Join(parts, ", ") + "))"
	}
	defer mysqlAsShown(ctx, conn)()
	if undo, err := mysqlSetFor(ctx, conn, "sql_require_primary_key", "OFF"); err == nil {
		defer undo()
	}
	return t, Execute(ctx, conn, "CREATE TEMPORARY TABLE "+t.String()+index+" ENGINE=InnoDB SELECT "+strings.Join(prefixed(d, "t", columns), ", ")+
		" FROM (SELECT 1) AS one LEFT JOIN "+like.String()+" AS t ON FALSE LIMIT 0")
}

func (d mysql) differs(fields []frame.Field) string {
	var same []string
	for _, f := range fields {
		left, right := "t."+d.syntax().Quote(f.Name), "s."+d.syntax().Quote(f.Name)
		if f.Kind == frame.String { // whatever its collation
			left, right = "CAST("+left+" AS BINARY)", "CAST("+right+" AS BINARY)"
		}
		same = append(same, left+" <=> "+right)
	}
	return "NOT (" + strings.Join(same, " AND ") + ")"
}

// upsert does without ON DUPLICATE KEY, which would overwrite a row that collides on another key.
func (d mysql) upsert(ctx context.Context, conn *sql.Conn, m *Merge, updated []frame.Field) (changed int64, err error) {
	joined := m.rows.String() + " AS s JOIN " + m.Table.String() + " AS t ON " + m.on("t", "s")
	if len(updated) > 0 {
		changed, err = d.pour(ctx, conn, m, "UPDATE "+joined+" SET "+assignments(d, "t.", updated)+" WHERE "+d.differs(updated))
	}
	if err == nil {
		err = Execute(ctx, conn, "DELETE s FROM "+joined)
	}
	if err != nil {
		return 0, err
	}
	if more, err := m.rows.HasRows(ctx, conn); !more { // MariaDB wants every column that lacks a default, even for no rows
		return changed, err
	}
	added, err := m.Append(ctx, conn)
	return changed + added, err
}

func (d mysql) pour(ctx context.Context, conn *sql.Conn, _ *Merge, statement string) (int64, error) {
	modes, err := mysqlModes(ctx, conn)
	if err != nil {
		return 0, err
	}
	modes = slices.DeleteFunc(modes, func(mode string) bool {
		return mode == "" || mode == "TRADITIONAL" || strings.HasPrefix(mode, "NO_ZERO")
	})
	undo, err := mysqlSetFor(ctx, conn, "sql_mode", "'"+strings.Join(append(modes, "STRICT_ALL_TABLES", "NO_AUTO_VALUE_ON_ZERO", "ALLOW_INVALID_DATES"), ",")+"'")
	if err != nil {
		return 0, err
	}
	defer undo()
	return affected(ctx, conn, statement)
}

// Horizon counts a statement that is running, whose NOW() is settled before InnoDB hears of it. For the
// same reason a transaction is taken to be a minute older than it says.
func (mysql) Horizon(ctx context.Context, conn *sql.Conn) (h Horizon, err error) {
	const lacksPrivilege, margin, refresh, attempts = 1227, 60, 120 * time.Millisecond, 5
	running, err := millrace.One[struct {
		Now       int64
		Age       *int64
		IsReplica bool
	}](ctx, conn, `
		SELECT UNIX_TIMESTAMP() AS now, COUNT(IF(USER = 'system user' AND STATE RLIKE 'master|source|relay|wsrep', 1, NULL)) > 0 AS is_replica,
			MAX(IF(ID <> CONNECTION_ID() AND COMMAND IN ('Query', 'Execute', 'Killed', 'Connect') AND INFO IS NOT NULL, TIME, NULL)) AS age
		FROM information_schema.PROCESSLIST`)
	if err != nil { // as on MySQL while anybody's statement is not UTF-8
		return Horizon{Hidden: "the server does not list its sessions"}, unlessAlive(ctx, conn, err)
	} else if h.Now = running.Now; running.IsReplica {
		return Horizon{Hidden: "the server is a replica"}, nil
	}
	if err := Execute(ctx, conn, "START TRANSACTION WITH CONSISTENT SNAPSHOT"); err != nil {
		return h, err
	}
	defer tidy(ctx, conn, "ROLLBACK AND NO CHAIN NO RELEASE")
	for range attempts {
		// The list is a copy that is renewed only after a pause in its use. A fresh one shows this very query.
		token := rand.Text()
		open, err := millrace.One[struct {
			IsFresh bool
			Age     *int64
		}](ctx, conn, `SELECT COUNT(IF(trx_query LIKE '%`+token+`%', 1, NULL)) > 0 AS is_fresh,
			TIMESTAMPDIFF(SECOND, MIN(IF(trx_rows_modified > 0, trx_started, NULL)), MAX(IF(trx_mysql_thread_id = CONNECTION_ID(), trx_started, NULL))) AS age
			FROM information_schema.INNODB_TRX`)
		if number, _ := mysqlCode(err); number == lacksPrivilege {
			return Horizon{Hidden: "this user lacks the PROCESS privilege"}, nil
		} else if err != nil {
			return h, err
		}
		for _, age := range []*int64{running.Age, open.Age} {
			if age != nil && (h.Oldest == nil || h.Now-*age-margin < *h.Oldest) {
				h.Oldest = new(h.Now - *age - margin)
			}
		}
		if open.IsFresh {
			return h, nil
		}
		h.Oldest = nil
		time.Sleep(refresh)
	}
	return Horizon{Hidden: "the server's list of them is not being renewed"}, nil
}
