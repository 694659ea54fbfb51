package partition

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/internal/dialect"
)

// Options say how [Plan.Read] works. The zero value is ready for use.
type Options struct {
	// Connections is the most parts that are read at once. The default is one for each
	// CPU, and at least four. Read stays within the pool's own limit, and waits until
	// it has them all: a limited pool needs room for every Read that runs at once.
	Connections int
	// PreferSpeed gives up the one moment where keeping it would take a single
	// connection, a lasting lock or a failure. Each part then sees its own, so a row
	// whose key changes meanwhile may be read twice or missed.
	PreferSpeed bool
	// Retry is asked whether to try a part again after its attempt, counted from 1,
	// has failed. The reading function must then undo what it did with that attempt's
	// rows. With nil, no part is tried twice. Several goroutines may ask at once.
	Retry func(part Part, attempt int, err error) bool
	// Warn hears why Read uses a single connection or a lasting lock, or with
	// PreferSpeed, why it does not show one moment. With nil, nobody does.
	Warn func(message string)
}

// Read calls read for each of the plan's parts, from several goroutines, with a
// connection on which to run the part's query. It returns when all calls have,
// with the first error, which cancels the context of the others.
//
// All parts show one moment. If several connections cannot share it, one reads the
// parts in turn, so a call of read must not wait for another. If not even that gives
// one moment, the error is an [ErrNoSnapshot].
//
// A connection that is lost takes its snapshot with it, so a retried part goes to
// one that remains. When none does, Read can start anew only if no part is done.
// If a MySQL DSN lists several hosts, all parts are read from one, or Read fails.
func (p *Plan) Read(ctx context.Context, db *sql.DB, options Options, read func(ctx context.Context, conn *sql.Conn, part Part) error) error {
	if len(p.Parts) == 0 {
		return nil
	}
	ctx = dialect.OnOneHost(ctx)
	n := min(cmp.Or(max(options.Connections, 0), max(runtime.GOMAXPROCS(0), 4)), len(p.Parts))
	if limit := db.Stats().MaxOpenConnections; limit > 0 {
		n = min(n, max(limit-1, 1)) // one more holds the lock
	}
	r := &readers{db: db, options: options, idle: make(chan *dialect.Session, n)}
	defer r.close(ctx)
	if err := r.open(ctx, p.Parts, n); err != nil {
		return fmt.Errorf("partition: %w", err)
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(len(r.idle))
	for _, part := range p.Parts {
		group.Go(func() error {
			return r.try(groupCtx, part, func(conn *sql.Conn) error { return read(groupCtx, conn, part) })
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return r.end(ctx)
}

// try reads one part, as often as the options allow.
func (r *readers) try(ctx context.Context, part Part, read func(*sql.Conn) error) error {
	const firstPause, longestPause = 250 * time.Millisecond, 30 * time.Second
	for attempt, pause := 1, firstPause; ; attempt, pause = attempt+1, min(4*pause, longestPause) {
		err := r.lend(ctx, read)
		if err == nil || ctx.Err() != nil || errors.Is(err, ErrNoSnapshot) || r.options.Retry == nil || !r.options.Retry(part, attempt, err) {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
