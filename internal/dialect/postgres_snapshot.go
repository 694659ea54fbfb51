package dialect

import (
	"context"
	"database/sql"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace"
)

const (
	postgresBegin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL idle_in_transaction_session_timeout = 0"
	// postgresJoinTime bounds the wait for a pooler that has no more sessions to give.
	postgresJoinTime = 5 * time.Second
)

var snapshotName = regexp.MustCompile(`^[0-9A-F-]+$`)

// Snapshot has one transaction export its snapshot to the others. Each locks the tables first
// against TRUNCATE and ALTER, after which an older snapshot would see them empty. Writers do not wait.
func (d postgres) Snapshot(_ context.Context, _ *sql.Conn, query string, statements int) (Snapshot, error) {
	if statements == 1 { // which has one moment by itself
		return Snapshot{Begin: run(), Leave: run()}, nil
	}
	var names []string
	for _, t := range mentions(d, tokensOf(d.syntax(), query)) {
		if !t.isWith && !slices.Contains(names, t.String()) {
			names = append(names, t.String())
		}
	}
	lock := func(names []string, how string) string {
		if len(names) == 0 {
			return ""
		}
		return "; LOCK TABLE " + strings.Join(names, ", ") + " IN ACCESS SHARE MODE" + how
	}
	// begin returns the tables that it could lock. Others are functions, or may be read only in part.
	begin := func(ctx context.Context, conn *sql.Conn) (locked []string, err error) {
		for _, name := range names {
			can, err := millrace.All[bool](ctx, conn, `
				SELECT true FROM pg_catalog.pg_class
				WHERE oid = pg_catalog.to_regclass($1) AND relkind IN ('r', 'p', 'v') AND pg_catalog.has_table_privilege(oid, 'SELECT')`, name)
			if len(can) > 0 {
				locked = append(locked, name)
			} else if err = unlessAlive(ctx, conn, err); err != nil {
				return nil, err
			}
		}
		return locked, Execute(ctx, conn, postgresBegin+lock(locked, "")+"; SELECT 1")
	}
	return Snapshot{
		Begin: func(ctx context.Context, conn *sql.Conn) error {
			_, err := begin(ctx, conn)
			return err
		},
		Share: func(ctx context.Context, conns []*sql.Conn, _ *sql.Conn) error {
			locked, err := begin(ctx, conns[0])
			if err == nil {
				// Behind an ALTER that waits for the first, the others would wait for ever.
				err = postgresJoin(ctx, conns, lock(locked, " NOWAIT"))
			}
			for i := 0; err != nil && i < len(conns); i++ {
				_ = Execute(ctx, conns[i], "ROLLBACK") // one that is lost fails again
			}
			return err
		},
		Leave: run("ROLLBACK"),
		Check: []string{"SELECT 1"},
	}, nil
}

func postgresJoin(ctx context.Context, conns []*sql.Conn, lock string) error {
	name, err := millrace.One[string](ctx, conns[0], "SELECT pg_catalog.pg_export_snapshot()")
	if err == nil && !snapshotName.MatchString(name) {
		err = fmt.Errorf("%q is not the name of one", name)
	}
	for _, conn := range conns[1:] {
		if err != nil {
			break
		}
		bounded, cancel := context.WithTimeout(ctx, postgresJoinTime)
		err = Execute(bounded, conn, postgresBegin+"; SET TRANSACTION SNAPSHOT '"+name+"'"+lock)
		cancel()
	}
	if err != nil {
		return fmt.Errorf("the other connections could not join its snapshot: %w", err)
	}
	return nil
}
