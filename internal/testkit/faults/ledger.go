package faults

import (
	"context"
	"fmt"
	"net"
	"sync"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/testkit/testenv"
	"github.com/millrace/millrace/server"
)

// A tally counts how often each token occurs. Tokens are small, and its memory
// is fixed, so that it does not look like a leak.
type tally []uint8

const maxToken = 1 << 26

// A ledger is a site's tables, behind our own TDS server.
type ledger struct {
	mu      sync.Mutex
	writes  tally
	highest int64 // of the tokens in writes

	address string
	server  *server.Server
}

// NewTDSSite starts our TDS server on loopback. Its writes outlive a restart.
func NewTDSSite() (site *Site, stop func() error, err error) {
	l := &ledger{writes: make(tally, maxToken)}
	if l.address, err = testenv.FreeAddr(); err != nil {
		return nil, nil, err
	}
	if err := l.start(); err != nil {
		return nil, nil, err
	}
	stop = func() error { return l.server.Close() }
	site = newTDSSite("tds", "sqlserver://app:secret@"+l.address+"?encrypt=disable")
	site.Restart = func() error {
		if err := stop(); err != nil {
			return err
		}
		return l.start()
	}
	return site, stop, nil
}

func (l *ledger) start() error {
	listener, err := net.Listen("tcp", l.address)
	if err != nil {
		return err
	}
	l.server = &server.Server{
		Handler:  l,
		Password: func(user string) (string, bool) { return "secret", user == "app" },
		Describe: func(context.Context, *server.Request) ([]frame.Field, error) {
			return []frame.Field{{Name: "token", Type: frame.Type{Kind: frame.Int64}, NotNull: true}}, nil
		},
	}
	go l.server.ServeTDS(listener) //nolint:errcheck // it ends with Close
	return nil
}

// Serve implements [server.Handler]. A session's data is its uncommitted tokens.
func (l *ledger) Serve(_ context.Context, req *server.Request, w *server.Reply) error {
	var token, count int64
	switch {
	case req.Kind == server.Begin:
		return nil
	case req.Kind == server.Commit || req.Kind == server.Rollback:
		if pending, _ := req.Session.Data.([]int64); req.Kind == server.Commit {
			l.store(pending...)
		}
		req.Session.Data = nil
		return nil
	case req.Kind == server.Load:
		return l.load(req, w)
	case req.Text == selectWrites:
		return w.Frames(millrace.FramesOf(l.all))
	case req.Text == selectFew:
		return w.Frames(frame.Limit(millrace.FramesOf(allNumbers), 4))
	case req.Text == tdsStream:
		if err := req.Scan(&token, &count); err != nil {
			return err
		}
		return w.Frames(millrace.FramesOf(func(yield func(streamed, error) bool) {
			for n := 1; n <= int(count) && yield(streamed{token, numberAt(n)}, nil); n++ {
			}
		}))
	case req.Text == tdsWrite || req.Kind == server.Call:
		if err := req.Scan(&token); err != nil {
			return err
		}
		if l.write(req.Session, token); req.Kind == server.Call {
			return w.Frames(millrace.FramesOf(millrace.Slice([]written{{token}})))
		}
		return w.Count(1)
	}
	return fmt.Errorf("the ledger does not know %q", req.Text)
}

func (l *ledger) load(req *server.Request, w *server.Reply) error {
	var tokens []int64
	for token, err := range millrace.StructsOf[int64](req.Rows) {
		if err != nil {
			return err
		}
		tokens = append(tokens, token)
	}
	l.write(req.Session, tokens...)
	return w.Count(int64(len(tokens)))
}

func (l *ledger) write(s *server.Session, tokens ...int64) {
	if !s.InTransaction() {
		l.store(tokens...)
		return
	}
	pending, _ := s.Data.([]int64)
	s.Data = append(pending, tokens...)
}

func (l *ledger) store(tokens ...int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, token := range tokens {
		l.writes[token]++
		l.highest = max(l.highest, token)
	}
}

func (l *ledger) all(yield func(written, error) bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for token, times := range l.writes[:l.highest+1] {
		for range times {
			if !yield(written{int64(token)}, nil) {
				return
			}
		}
	}
}
