package partition

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"

	"github.com/millrace/millrace/internal/dialect"
)

const ownMoments = "a row whose key changes meanwhile may be read twice or missed"

// readers are the connections of one Read.
type readers struct {
	db      *sql.DB
	options Options
	dialect dialect.Dialect
	// snapshot is how the connections got their moment. It is zero if they have none.
	snapshot dialect.Snapshot
	leave    func(context.Context, *sql.Conn) error // the snapshot's, even if that was given up
	// idle holds the connections that are not in use. Nil stands for one to be opened.
	idle chan *dialect.Session

	mu       sync.Mutex
	live     int   // the connections that are idle or in use
	someDone bool  // a part has been read
	loss     error // what ended the last connection
}

// open makes n connections that see one moment, or else one.
func (r *readers) open(ctx context.Context, parts []Part, n int) (err error) {
	if r.dialect, err = dialect.Of(ctx, r.db); err != nil {
		return err
	}
	var conns []*dialect.Session
	defer func() {
		for _, conn := range conns {
			r.idle <- conn
		}
		r.live = len(conns)
	}()
	if conns, err = r.connect(ctx, conns, 1); err != nil {
		return err
	}
	if r.snapshot, err = r.dialect.Snapshot(ctx, conns[0].Conn, parts[0].Query, len(parts)); err != nil {
		return err
	}
	why := r.snapshot.Unshared
	r.leave = r.snapshot.Leave
	if n > 1 && why == "" {
		if conns, err = r.connect(ctx, conns, n); err != nil {
			return err
		}
		if err = r.share(ctx, conns); err == nil || ctx.Err() != nil {
			return err
		}
		why = err.Error()
	}
	if !r.options.PreferSpeed || n == 1 && !r.snapshot.Locks {
		for _, conn := range conns[1:] {
			conn.ReturnAfter(ctx, r.leave)
		}
		conns = conns[:1]
		if err = r.beginAlone(ctx, conns[0].Conn, why, n > 1); err == nil || ctx.Err() != nil || len(parts) == 1 {
			return err
		}
		if why = err.Error(); !r.options.PreferSpeed {
			return fmt.Errorf("%w: %w; read in one part, or prefer speed", ErrNoSnapshot, err)
		}
	}
	r.snapshot = dialect.Snapshot{}
	r.warn("the rows are not read at one moment (" + why + "): " + ownMoments)
	conns, err = r.connect(ctx, conns, n)
	return err
}

// beginAlone starts the moment of a connection that reads all parts, and says what that costs.
func (r *readers) beginAlone(ctx context.Context, conn *sql.Conn, why string, wantedMore bool) error {
	switch err := r.snapshot.Begin(ctx, conn); {
	case err != nil && r.snapshot.Locks:
		return fmt.Errorf("%s, and %w", why, err)
	case err != nil:
		return fmt.Errorf("starting a snapshot: %w", err)
	case r.snapshot.Locks:
		r.warn("to show one moment, one connection reads all rows, and their writers wait until it is done: " + why)
	case wantedMore:
		r.warn("to show one moment, one connection reads all parts: " + why)
	}
	return nil
}

// connect adds connections until there are n.
func (r *readers) connect(ctx context.Context, conns []*dialect.Session, n int) ([]*dialect.Session, error) {
	for len(conns) < n {
		conn, err := dialect.BorrowReader(ctx, r.dialect, r.db)
		if err != nil {
			return conns, err
		}
		conns = append(conns, conn)
	}
	return conns, nil
}

func (r *readers) share(ctx context.Context, conns []*dialect.Session) error {
	spare, err := dialect.BorrowReader(ctx, r.dialect, r.db)
	if err != nil {
		return err
	}
	defer spare.ReturnAfter(ctx, r.leave)
	var sharers []*sql.Conn
	for _, conn := range conns {
		sharers = append(sharers, conn.Conn)
	}
	return r.snapshot.Share(ctx, sharers, spare.Conn)
}

func (r *readers) lend(ctx context.Context, read func(*sql.Conn) error) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	var conn *dialect.Session
	select {
	case conn = <-r.idle:
	case <-ctx.Done():
		return ctx.Err()
	}
	if conn == nil {
		if conn, err = r.reopen(ctx); err != nil {
			r.idle <- nil
			return err
		}
	}
	err = read(conn.Conn)
	// A deadlock, for one, ends the transaction and leaves the connection.
	isLost := err != nil && ctx.Err() == nil && errors.Join(conn.PingContext(ctx), dialect.Execute(ctx, conn.Conn, r.snapshot.Check...)) != nil
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.someDone = r.someDone || err == nil; !isLost {
		r.idle <- conn
		return err
	}
	conn.Discard()
	// While another connection has the moment, none takes this one's place.
	if r.live, r.loss = r.live-1, err; r.live == 0 || r.snapshot.Begin == nil {
		r.idle <- nil
	}
	return err
}

// reopen makes a connection in place of lost ones.
func (r *readers) reopen(ctx context.Context) (*dialect.Session, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	hasMoment := r.snapshot.Begin != nil
	if hasMoment && r.someDone && !r.options.PreferSpeed {
		return nil, fmt.Errorf("partition: %w: the snapshot of those that are done was lost (%w); start again, or prefer speed", ErrNoSnapshot, r.loss)
	}
	conn, err := dialect.BorrowReader(ctx, r.dialect, r.db)
	if err != nil {
		return nil, err
	}
	if hasMoment {
		if err := r.snapshot.Begin(ctx, conn.Conn); err != nil {
			conn.Discard()
			return nil, err
		}
	}
	if r.live++; hasMoment && r.someDone {
		r.warn("every connection was lost, so the remaining parts show a later moment: " + ownMoments)
	}
	return conn, nil
}

func (r *readers) warn(message string) {
	if r.options.Warn != nil {
		r.options.Warn(message)
	}
}

// end follows a Read whose parts are all done.
func (r *readers) end(ctx context.Context) (err error) {
	for range len(r.idle) {
		conn := <-r.idle
		if conn != nil {
			err = errors.Join(err, dialect.Execute(ctx, conn.Conn, r.snapshot.End...))
		}
		r.idle <- conn
	}
	return err
}

func (r *readers) close(ctx context.Context) {
	close(r.idle)
	for conn := range r.idle {
		if conn != nil {
			conn.ReturnAfter(ctx, r.leave)
		}
	}
}
