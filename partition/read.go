package partition

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// Options say how [Plan.Read] works. The zero value is ready for use.
type Options struct {
	// Connections is how many parts are read at once. The default is one for each
	// CPU, and at least four. Read stays within the pool's own limit, and waits until
	// it has them all: a limited pool needs room for every Read that runs at once.
	Connections int
	// Retry is asked whether to try a part again after its attempt, counted from 1,
	// has failed. The reading function must then undo what it did with that attempt's
	// rows. With nil, no part is tried twice. Several goroutines may ask at once.
	Retry func(part Part, attempt int, err error) bool
	// Warn hears why the parts will not all see the same moment. With nil, nobody does.
	Warn func(message string)
}

// Read calls read for each of the plan's parts, from several goroutines, with a
// connection on which to run the part's query. It returns when all calls have,
// with the first error, which cancels the context of the others.
//
// A connection that is lost takes its snapshot with it, so a retried part goes to
// one that remains. Only when none does is another opened, with a warning.
func (p *Plan) Read(ctx context.Context, db *sql.DB, options Options, read func(ctx context.Context, conn *sql.Conn, part Part) error) error {
	if len(p.Parts) == 0 {
		return nil
	}
	n := min(cmp.Or(max(options.Connections, 0), max(runtime.GOMAXPROCS(0), 4)), len(p.Parts))
	if limit := db.Stats().MaxOpenConnections; limit > 0 {
		n = min(n, max(limit-1, 1)) // one more holds the lock
	}
	r := &readers{db: db, options: options, idle: make(chan *sql.Conn, n)}
	defer r.close()
	if err := r.open(ctx, p, n); err != nil {
		return fmt.Errorf("partition: %w", err)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(n)
	for _, part := range p.Parts {
		group.Go(func() error {
			return r.try(ctx, part, func(conn *sql.Conn) error { return read(ctx, conn, part) })
		})
	}
	return group.Wait()
}

// readers are the connections of one Read.
type readers struct {
	db      *sql.DB
	options Options
	// idle holds the connections that are not in use. Nil stands for one to be opened.
	idle chan *sql.Conn
	// optional and then begin ready a new connection. A server that only speaks
	// MySQL's protocol may refuse the former.
	optional, begin []string

	mu   sync.Mutex
	live int // the connections that are left of the first ones
}

// try reads one part, as often as the options allow.
func (r *readers) try(ctx context.Context, part Part, read func(*sql.Conn) error) error {
	const firstPause, longestPause = 250 * time.Millisecond, 30 * time.Second
	for attempt, pause := 1, firstPause; ; attempt, pause = attempt+1, min(4*pause, longestPause) {
		err := r.lend(ctx, read)
		if err == nil || ctx.Err() != nil || r.options.Retry == nil || !r.options.Retry(part, attempt, err) {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (r *readers) lend(ctx context.Context, read func(*sql.Conn) error) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	var conn *sql.Conn
	select {
	case conn = <-r.idle:
	case <-ctx.Done():
		return ctx.Err()
	}
	if conn == nil {
		if conn, err = r.connect(ctx, r.begin...); err != nil {
			r.idle <- nil
			return err
		}
		r.warn("every connection was lost, so the remaining parts are read as they are now")
	}
	if err = read(conn); err != nil && ctx.Err() == nil && conn.PingContext(ctx) != nil {
		r.lose(conn)
		return err
	}
	r.idle <- conn
	return err
}

// lose drops a broken connection. Once the first ones are all gone, others take their places.
func (r *readers) lose(conn *sql.Conn) {
	discard(conn)
	r.mu.Lock()
	defer r.mu.Unlock()
	switch r.live--; {
	case r.live == 0:
		for range cap(r.idle) {
			r.idle <- nil
		}
	case r.live < 0:
		r.idle <- nil
	}
}

func (r *readers) warn(message string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.options.Warn != nil {
		r.options.Warn(message)
		r.options.Warn = nil // the first reason is enough
	}
}

func (r *readers) close() {
	close(r.idle)
	for conn := range r.idle {
		if conn != nil {
			discard(conn)
		}
	}
}
