package transfer

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/millrace/millrace/internal/dialect"
	"github.com/millrace/millrace/internal/driverkit"
)

// A database is a caller's pool, for the length of a call.
type database struct {
	pool    *sql.DB
	dialect dialect.Dialect
	report  *reporter
	inUTC   bool // its sessions are to be put in UTC
}

// forRun returns the context of all of a call's sessions, which must not stray to a pool's other hosts.
func forRun(ctx context.Context) context.Context {
	return driverkit.OnOneHost(driverkit.WithWallClocks(ctx))
}

func newDatabase(ctx context.Context, pool *sql.DB, report *reporter, inUTC bool) (*database, error) {
	d, err := dialect.Of(ctx, pool)
	return &database{pool, d, report, inUTC}, err
}

// A session is a borrowed connection that is ready for rows.
type session struct {
	*sql.Conn
	db    *database
	clock clock
	// changed is how many rows the statement that was run last changed, if the server said.
	changed *int64
}

// borrow calls use with a session, and then gives that back to the pool as it was.
func (db *database) borrow(ctx context.Context, use func(*session) error) error {
	lent, err := dialect.Borrow(ctx, db.dialect, db.pool)
	if err != nil {
		return err
	}
	defer lent.Return(ctx)
	return db.on(ctx, lent.Conn, use)
}

// on calls use with a connection that was borrowed elsewhere.
func (db *database) on(ctx context.Context, conn *sql.Conn, use func(*session) error) (err error) {
	s := &session{Conn: conn, db: db}
	if db.inUTC {
		err = s.useUTC(ctx)
	} else {
		s.clock.offset, s.clock.fixed, err = db.dialect.Offset(ctx, conn)
	}
	if err != nil {
		return fmt.Errorf("settling the session's time zone: %w", err)
	}
	return use(s)
}

func (s *session) useUTC(ctx context.Context) error {
	s.clock = utc
	return dialect.Execute(ctx, s.Conn, s.db.dialect.InUTC()...)
}
