package dialect

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/ctxio"
	"github.com/millrace/millrace/internal/driverkit"
)

// A Session is a connection from a caller's pool, to be given back as it was.
type Session struct {
	*sql.Conn
	// putBack restores the settings that this package's statements change. It is nil if they are unknown.
	putBack func(context.Context, *sql.Conn) error
}

// Borrow takes a session for a move. It has all of Unicode, commits each statement,
// and neither shortens a result nor hangs up on a slow client.
func Borrow(ctx context.Context, d Dialect, db *sql.DB) (*Session, error) {
	return borrow(ctx, d, db, needs{unicode: true})
}

// BorrowAsIs is [Borrow] for a user's own statement. It leaves alone whether that
// is committed, and how many rows it gives.
func BorrowAsIs(ctx context.Context, d Dialect, db *sql.DB) (*Session, error) {
	return borrow(ctx, d, db, needs{unicode: true, asIs: true})
}

// OnOneHost keeps each pool's work under a context on one of the hosts that its DSN lists.
func OnOneHost(ctx context.Context) context.Context { return driverkit.OnOneHost(ctx) }

type unicodeKey struct{}

// WithUnicode marks the context of a parallel read whose sessions must have all of Unicode.
func WithUnicode(ctx context.Context) context.Context {
	return context.WithValue(ctx, unicodeKey{}, true)
}

// BorrowReader is [Borrow] for a parallel read. But for [WithUnicode] it keeps the
// pool's character set, in which its caller's arguments and results are.
func BorrowReader(ctx context.Context, d Dialect, db *sql.DB) (*Session, error) {
	return borrow(ctx, d, db, needs{unicode: ctx.Value(unicodeKey{}) != nil})
}

// needs are how the ways to borrow differ.
type needs struct{ unicode, asIs bool }

func borrow(ctx context.Context, d Dialect, db *sql.DB, n needs) (*Session, error) {
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	putBack, err := d.ready(ctx, conn, n)
	s := &Session{conn, putBack}
	if err != nil {
		s.Discard()
		return nil, fmt.Errorf("preparing a session: %w", err)
	}
	return s, nil
}

// Return gives the session back to its pool as it was, or failing that, discards it.
func (s *Session) Return(ctx context.Context) { s.ReturnAfter(ctx, run()) }

// ReturnAfter is Return for a session that must first leave a [Snapshot].
func (s *Session) ReturnAfter(ctx context.Context, leave func(context.Context, *sql.Conn) error) {
	ctx, cancel := ctxio.Outlast(ctx, time.Second)
	defer cancel()
	if leave == nil || s.putBack == nil || leave(ctx, s.Conn) != nil || s.putBack(ctx, s.Conn) != nil {
		s.Discard()
	} else {
		_ = s.Close() // fails only if it is closed
	}
}

// Discard closes the session for good, so that its settings, locks and transaction never reach the pool.
func (s *Session) Discard() {
	_ = s.Raw(func(any) error { return driver.ErrBadConn })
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

// tidy runs a statement that puts a session back, even after ctx has ended, or else discards the session.
func tidy(ctx context.Context, conn *sql.Conn, statement string) {
	ctx, cancel := ctxio.Outlast(ctx, time.Second)
	defer cancel()
	if Execute(ctx, conn, statement) != nil {
		(&Session{Conn: conn}).Discard()
	}
}

// setWhatCan makes settings in one round trip, or else each one that the server knows.
// It fails only if the connection does.
func setWhatCan(ctx context.Context, conn *sql.Conn, all string, each []string) error {
	first := Execute(ctx, conn, all)
	if first == nil {
		return nil
	}
	for _, statement := range each {
		_ = Execute(ctx, conn, statement)
	}
	return unlessAlive(ctx, conn, first)
}

// unlessAlive passes over an error that has not cost the connection.
func unlessAlive(ctx context.Context, conn *sql.Conn, err error) error {
	if err == nil || conn.PingContext(ctx) == nil {
		return nil
	}
	return err
}

// A Place is where a session is, in the server's own words. It is empty on one that will not say.
type Place struct{ Server, Database string }

// PlaceOf asks where a session is.
func PlaceOf(ctx context.Context, d Dialect, db millrace.Querier) (Place, error) {
	place, err := millrace.One[struct{ Server, Name sql.NullString }](ctx, db, d.selectPlace())
	if err != nil && !means(err, unsupported) {
		return Place{}, fmt.Errorf("asking for the server's name: %w", err)
	}
	return Place{place.Server.String, place.Name.String}, nil
}
