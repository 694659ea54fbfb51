package dialect

import (
	"context"
	"database/sql"
	"database/sql/driver"
)

// Connect takes a connection for a move, on which the server neither shortens a
// result nor hangs up on a slow client, and runs statements on it. End it with [Discard].
func Connect(ctx context.Context, d Dialect, db *sql.DB, statements ...string) (*sql.Conn, error) {
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	d.ready(ctx, conn) // a connection that was lost meanwhile fails in its next statement
	if err := Execute(ctx, conn, statements...); err != nil {
		Discard(conn)
		return nil, err
	}
	return conn, nil
}

// Execute runs statements until one fails.
func Execute(ctx context.Context, conn *sql.Conn, statements ...string) error {
	for _, statement := range statements {
		if _, err := conn.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// Discard closes a connection for good, so that its settings, locks and transaction never reach the pool.
func Discard(conn *sql.Conn) {
	_ = conn.Raw(func(any) error { return driver.ErrBadConn })
}

// setWhatCan makes settings in one round trip, or else each one that the server knows.
func setWhatCan(ctx context.Context, conn *sql.Conn, all string, each []string) {
	if Execute(ctx, conn, all) != nil {
		for _, statement := range each {
			_ = Execute(ctx, conn, statement)
		}
	}
}
