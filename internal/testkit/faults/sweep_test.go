package faults

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/mysqltest"
	"github.com/millrace/millrace/internal/testkit/pgtest"
	"github.com/millrace/millrace/internal/testkit/testenv"
)

const (
	sweepToken = 0x2abcdef
	// A call that has not returned this long after its fault is taken to hang.
	sweepBound = time.Minute
)

// A conversation checks its own result. If it sends sweepToken, that runs a statement.
type conversation func(ctx context.Context, s *Site, db *sql.DB) error

var conversations = map[string]conversation{
	"login": func(ctx context.Context, _ *Site, db *sql.DB) error { return db.PingContext(ctx) },
	"query": func(ctx context.Context, _ *Site, db *sql.DB) error {
		rows, err := db.QueryContext(ctx, selectFew)
		if err != nil {
			return err
		}
		defer rows.Close()
		var seq sequence
		for rows.Next() {
			var row streamed
			if err := rows.Scan(&row.N, &row.Word); err != nil {
				return err
			}
			if err := seq.check(row); err != nil {
				return err
			}
		}
		return seq.end(4, rows.Err())
	},
	"prepared":    func(ctx context.Context, s *Site, db *sql.DB) error { return s.readTyped(ctx, db, sweepToken, 8, 8) },
	"scanned":     func(ctx context.Context, s *Site, db *sql.DB) error { return s.readScanned(ctx, db, sweepToken, 4, 4) },
	"write":       func(ctx context.Context, s *Site, db *sql.DB) error { return s.insert(ctx, db, sweepToken) },
	"procedure":   func(ctx context.Context, s *Site, db *sql.DB) error { return s.callProcedure(ctx, db, sweepToken) },
	"bulk":        func(ctx context.Context, s *Site, db *sql.DB) error { return s.load(ctx, db, sweepToken) },
	"pipeline":    func(ctx context.Context, s *Site, db *sql.DB) error { return s.pipeline(ctx, db, sweepToken, 2, false) },
	"transaction": func(ctx context.Context, s *Site, db *sql.DB) error { return s.transact(ctx, db, sweepToken, 3, true) },
}

func TestSweep(t *testing.T) {
	t.Run("tds", func(t *testing.T) { sweep(t, startTDSSite(t)) })
	t.Run("postgres", func(t *testing.T) { sweep(t, startPostgresSite(t, pgtest.Newest(t))) })
	t.Run("pgbouncer", func(t *testing.T) { sweep(t, startPostgresSite(t, pgtest.Pooler(t).WithHostileDefaults())) })
	t.Run("mysql", func(t *testing.T) {
		mysqltest.Each(t, func(t *testing.T, s *mysqltest.Server) {
			// A tape has one connection, and a KILL would take a second.
			sweep(t, startMySQLSite(t, s.Name, s.DSN(t, "killQueryOnCancel=false")))
		})
	})
}

func sweep(t *testing.T, site *Site) {
	login, tapes := record(t, site, conversations["login"]), map[string]*tape{}
	for name, talk := range conversations {
		tapes[name] = record(t, site, talk)
	}
	defer wantNoNewGoroutines(t, goleak.IgnoreCurrent())
	var stalls sync.WaitGroup // they run side by side, as a driver may wait for seconds in each
	defer stalls.Wait()
	for name, talk := range conversations {
		var failed sync.Once
		try := func(f fault) {
			if err := play(site, talk, tapes[name], f); err != nil {
				failed.Do(func() {
					t.Errorf("%s, %+v of %d sent and %d received: %v", name, f, len(tapes[name].sent), len(tapes[name].received), err)
				})
			}
		}
		faults := faultsOf(tapes[name], login, name == "login")
		for _, f := range faults {
			if f.kind == stall {
				stalls.Go(func() { try(f) })
			} else {
				try(f)
			}
		}
		t.Logf("%s: %d faults", name, len(faults))
	}
}

// wantNoNewGoroutines is more patient than goleak, which waits less than a second.
func wantNoNewGoroutines(t *testing.T, old goleak.Option) {
	for deadline := time.Now().Add(sweepBound); goleak.Find(old) != nil && time.Now().Before(deadline); {
	}
	goleak.VerifyNone(t, old)
}

// faultsOf lists every fault at every byte. The login is the same in all
// conversations, so only one of them includes it.
func faultsOf(recorded, login *tape, withLogin bool) (faults []fault) {
	sent, received := 0, 0
	for !withLogin && login.needs[received] < len(login.sent) { // up to its ping
		sent, received = login.needs[received], received+1
	}
	step := 1
	if testenv.Race { // which is slow, and needs no more than each kind of message
		step = 5
	}
	for at := received; at < len(recorded.received); at += step {
		faults = append(faults, fault{cut, false, at}, fault{stall, false, at}, fault{split, false, at})
	}
	for at := sent; at < len(recorded.sent); at += step {
		faults = append(faults, fault{cut, true, at}, fault{stall, true, at})
	}
	return faults
}

func record(t *testing.T, site *Site, talk conversation) *tape {
	var mu sync.Mutex
	recorded := new(tape)
	db, err := site.Open(func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		return recorder{conn, &mu, recorded}, err
	})
	testkit.Check(t, err)
	defer db.Close()
	testkit.Check(t, talk(t.Context(), site, db))
	mu.Lock()
	defer mu.Unlock()
	return &tape{recorded.sent, recorded.received, recorded.needs}
}

// runsAfter returns how many bytes are sent by the end of the request that holds the token.
func (t *tape) runsAfter() int {
	at := bytes.Index(t.sent, binary.LittleEndian.AppendUint32(nil, sweepToken))
	for _, other := range [][]byte{binary.BigEndian.AppendUint32(nil, sweepToken), []byte(strconv.Itoa(sweepToken))} {
		if at < 0 {
			at = bytes.Index(t.sent, other)
		}
	}
	for _, sent := range t.needs {
		if at >= 0 && sent > at {
			return sent
		}
	}
	return t.needs[len(t.needs)-1] // there is one statement, and it is the last thing answered
}

// play returns an error if the driver does not deal with a fault as it must.
// The call's context is cancelled when the connection stalls.
func play(site *Site, talk conversation, recorded *tape, f fault) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	p := newPlayer(recorded, f, cancel)
	var dials atomic.Int32
	db, err := site.Open(func(_ context.Context, _, address string) (net.Conn, error) {
		if isCancel := address == p.RemoteAddr().String(); isCancel || dials.Add(1) > 1 {
			return nil, errors.New("no second connection")
		}
		return p, nil
	})
	if err != nil {
		return err
	}
	outcome := make(chan error, 1)
	go func() {
		err := talk(ctx, site, db)
		db.Close()
		<-p.closed
		outcome <- err
	}()
	select {
	case err = <-outcome:
	case <-time.After(sweepBound):
		p.Close()
		return errors.New("the call hangs, or leaves its socket open")
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case errors.Is(err, errWrong), f.kind == split && err != nil:
		return err
	case err == nil && p.received < len(recorded.received):
		return errors.New("it succeeded without the end of the reply")
	case dials.Load() > 1 && p.sent >= recorded.runsAfter():
		return errors.New("a statement that may have run was tried again")
	}
	return nil
}
