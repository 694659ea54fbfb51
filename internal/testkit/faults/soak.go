package faults

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace/millrace"
)

const (
	soakWorkers = 200
	soakPool    = 16
	// overdue is how long after its deadline a call has to have returned. It covers
	// the drivers' own bounds, and a machine that is busy.
	overdue = 30 * time.Second
)

// What a soak knows of each token.
const (
	neverWritten = iota // only read with, rolled back, or refused
	maybeWritten        // its write failed, perhaps after it had taken effect
	acknowledged
)

// A Report counts what a soak did.
type Report struct {
	Calls, Failures, Acknowledged, Killed, Connections int64
}

type soak struct {
	site   *Site
	db     *sql.DB
	tokens tally // each is touched by one worker only

	lastToken, failures, killed, connections atomic.Int64

	mu      sync.Mutex
	sockets map[*socket]bool
}

// Soak has 200 goroutines share a pool of 16 for the given time, with random
// deadlines and early exits. Connections are killed throughout, and the server
// restarts midway. It returns an error unless every reply carried its own request's
// token, every acknowledged write is stored once, no other is stored twice or
// after a rollback or a plain failure to commit, and every socket has been closed.
func Soak(ctx context.Context, site *Site, length time.Duration) (Report, error) {
	s := &soak{site: site, tokens: make(tally, maxToken), sockets: map[*socket]bool{}}
	var err error
	if s.db, err = site.Open(s.dial); err != nil {
		return Report{}, err
	}
	s.db.SetMaxOpenConns(soakPool)
	s.db.SetMaxIdleConns(soakPool)

	running, stop := context.WithTimeout(ctx, length)
	defer stop()
	var wg sync.WaitGroup
	errs := make([]error, soakWorkers+1)
	for i := range soakWorkers {
		wg.Go(func() {
			if errs[i] = s.work(running, rand.New(rand.NewPCG(uint64(i), 0))); errs[i] != nil {
				stop()
			}
		})
	}
	wg.Go(func() { errs[soakWorkers] = s.sabotage(running, length) })
	wg.Wait()

	report := Report{Calls: s.lastToken.Load(), Failures: s.failures.Load(), Killed: s.killed.Load(), Connections: s.connections.Load()}
	if err := errors.Join(errors.Join(errs...), s.db.Close(), s.awaitSockets()); err != nil {
		return report, err
	}
	if site.MayCrash {
		if err := site.Restart(); err != nil {
			return report, err
		}
	}
	report.Acknowledged, err = s.audit(ctx)
	return report, err
}

func (s *soak) work(running context.Context, r *rand.Rand) error {
	for running.Err() == nil {
		token := s.lastToken.Add(1)
		if token >= maxToken {
			return nil
		}
		// Deadlines spread from before a connection is free to after the longest call.
		timeout := time.Duration(r.Int64N(int64(time.Millisecond) << r.IntN(14)))
		ctx, cancel := context.WithTimeout(context.Background(), timeout)
		start := time.Now()
		err := s.call(ctx, r, token)
		cancel()
		switch late := time.Since(start) - timeout; {
		case errors.Is(err, errWrong):
			return err
		case late > overdue:
			return fmt.Errorf("a call returned %v after its deadline, with %w", late, err)
		case err != nil:
			s.failures.Add(1)
			time.Sleep(time.Millisecond) // or a server that is down would be dialled in a tight loop
		}
	}
	return nil
}

func (s *soak) call(ctx context.Context, r *rand.Rand, token int64) (err error) {
	count := 1 + r.IntN(1+numbersRows>>(1+r.IntN(24)))
	stopAt := 1 + r.IntN(3*count)
	saysIfUnknown := false
	switch r.IntN(14) {
	case 0, 1, 2:
		return s.site.readTyped(ctx, s.db, token, count, stopAt)
	case 3, 4:
		return s.site.readScanned(ctx, s.db, token, count, stopAt)
	case 5:
		return s.site.transact(ctx, s.db, token, count, false)
	case 6:
		return s.site.leaveOpen(ctx, s.db, token)
	case 7:
		err = s.site.insert(ctx, s.db, token)
	case 8:
		err = s.site.callProcedure(ctx, s.db, token)
	case 9:
		err, saysIfUnknown = s.site.transact(ctx, s.db, token, count, true), true
	case 10:
		return s.site.pipeline(ctx, s.db, token, count, true)
	case 11:
		err, saysIfUnknown = s.site.pipeline(ctx, s.db, token, count, false), true
	case 12:
		err, saysIfUnknown = s.site.pipelineWrite(ctx, s.db, token), true
	default:
		err, saysIfUnknown = s.site.load(ctx, s.db, token), true
	}
	switch {
	case err == nil:
		s.tokens[token] = acknowledged
	case !saysIfUnknown || errors.Is(err, millrace.ErrCommitUnknown):
		s.tokens[token] = maybeWritten
	}
	return err
}

func (s *soak) sabotage(running context.Context, length time.Duration) error {
	midway, tick := time.After(length/2), time.NewTicker(50*time.Millisecond)
	defer tick.Stop()
	for {
		select {
		case <-running.Done():
			return nil
		case <-midway:
			if err := s.site.Restart(); err != nil {
				return fmt.Errorf("restarting the server: %w", err)
			}
		case <-tick.C:
			s.killOne()
		}
	}
}

// audit compares the stored writes with what the workers were told.
func (s *soak) audit(ctx context.Context) (count int64, _ error) {
	db, err := s.site.Open(new(net.Dialer).DialContext)
	if err != nil {
		return 0, err
	}
	defer db.Close()
	const stored = acknowledged + 1
	for token, err := range millrace.Query[int64](ctx, db, selectWrites) {
		if err != nil {
			return 0, err
		}
		switch s.tokens[token] {
		case neverWritten:
			return 0, wrong("token %d is stored, though it was rolled back or refused", token)
		case stored:
			return 0, wrong("token %d is stored twice", token)
		case acknowledged:
			count++
		}
		s.tokens[token] = stored
	}
	if lost := slices.Index(s.tokens[:min(s.lastToken.Load()+1, maxToken)], acknowledged); lost >= 0 {
		return 0, wrong("token %d was acknowledged, and is not stored", lost)
	}
	return count, nil
}
