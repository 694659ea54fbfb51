package partition

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"

	"github.com/millrace/millrace/internal/dialect"
)

const (
	// Writers queue behind a lock that is waiting, so it does not wait long.
	limitLockWait = "SET SESSION lock_wait_timeout = 5"
	// The server hangs up on a client that reads nothing for this long: a minute by
	// default, and here a day.
	allowSlowReader = "SET SESSION net_write_timeout = 86400"
	// Under a limit, each part would end early without a word.
	liftSelectLimit = "SET SESSION sql_select_limit = 18446744073709551615"

	ownMoments = "a row whose key changes meanwhile may be read twice or missed"
)

var startSnapshot = []string{"SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ", "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY"}

// open makes n connections, on one snapshot if it can.
func (r *readers) open(ctx context.Context, plan *Plan, n int) error {
	d, err := dialect.Detect(ctx, r.db)
	if err != nil {
		return err
	}
	if d == dialect.MySQL {
		r.optional = []string{liftSelectLimit}
		if len(plan.Parts) == 1 { // it needs no snapshot, but without autocommit its connection may hold an old one
			r.optional = append(r.optional, startSnapshot...)
		}
	} else if len(plan.Parts) > 1 {
		r.warn("SQL Server's connections cannot share a snapshot: " + ownMoments)
	}
	conns := make([]*sql.Conn, n)
	for i := range conns {
		if conns[i], err = r.connect(ctx); err != nil {
			return err
		}
		r.idle <- conns[i]
		r.live++
	}
	if d != dialect.MySQL {
		return nil
	}
	if r.begin = []string{allowSlowReader}; len(plan.Parts) == 1 {
		return execute(ctx, conns[0], r.begin...)
	}
	r.begin = append(r.begin, startSnapshot...)
	unlock, err := r.holdWriters(ctx, plan, conns)
	if err != nil {
		return err
	}
	defer unlock()
	for _, conn := range conns {
		if err := execute(ctx, conn, r.begin...); err != nil {
			return fmt.Errorf("starting a snapshot: %w", err)
		}
	}
	return nil
}

// holdWriters keeps the plan's rows from changing until unlock is called, so that
// the snapshots begun meanwhile are the same. Where it cannot, it warns.
func (r *readers) holdWriters(ctx context.Context, plan *Plan, conns []*sql.Conn) (unlock func(), err error) {
	lock, privilege := "FLUSH TABLES WITH READ LOCK", "RELOAD"
	if plan.Table != "" {
		table, err := dialect.MySQL.Table(plan.Table)
		if err != nil {
			return nil, err
		}
		lacks, err := table.LacksTransactions(ctx, conns[0])
		if err != nil {
			return nil, err
		}
		if lacks {
			r.warn(fmt.Sprintf("the engine of %s keeps no snapshots: %s", table, ownMoments))
			return func() {}, nil
		}
		lock, privilege = "LOCK TABLES "+table.String()+" READ", "LOCK TABLES"
	}
	if len(conns) == 1 {
		return func() {}, nil
	}
	holder, err := r.connect(ctx, limitLockWait, lock)
	if err != nil {
		if ctx.Err() == nil {
			r.warn(fmt.Sprintf("the parts do not share a snapshot, which takes a short lock and the %s privilege (%v): %s", privilege, err, ownMoments))
		}
		return func() {}, ctx.Err()
	}
	return func() {
		_ = execute(ctx, holder, "UNLOCK TABLES") // closing unlocks too, but later
		discard(holder)
	}, nil
}

func (r *readers) connect(ctx context.Context, statements ...string) (*sql.Conn, error) {
	conn, err := r.db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	for _, statement := range r.optional {
		_ = execute(ctx, conn, statement) // a lost connection fails in its next statement
	}
	if err := execute(ctx, conn, statements...); err != nil {
		discard(conn)
		return nil, err
	}
	return conn, nil
}

func execute(ctx context.Context, conn *sql.Conn, statements ...string) error {
	for _, statement := range statements {
		if _, err := conn.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// discard closes a connection for good, so that its settings and transaction never reach the pool.
func discard(conn *sql.Conn) {
	_ = conn.Raw(func(any) error { return driver.ErrBadConn })
}
