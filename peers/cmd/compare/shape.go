package main

import (
	"context"
	"database/sql"
	"errors"
	"net"
	"strings"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/peers/internal/replay"
	"github.com/millrace/millrace/server"
)

const (
	replayUser     = "bench"
	replayPassword = "bench"
)

// A shape is one reply and the peers that read it.
type shape struct {
	name   string // its protocol, mysql or tds, then a slash and its own name
	tds    bool
	rows   int
	query  string
	frames func(rows int) frame.Stream
	peers  []peer // the others are compared with the first

	// For a live run: the table, the statement that creates it, and its rows if they are not frames.
	table, create string
	stored        func(rows int) frame.Stream
}

// A peer is one way to read a reply.
type peer struct {
	name string
	// open connects. Each call of read runs the query again on that connection.
	open func(ctx context.Context, t target) (r reader, err error)
}

// A target is where to connect and what to ask.
type target struct {
	dsn     string // in the incumbent's form
	address string // of the replay server; empty in a live run
	query   string
}

type reader struct {
	read  func() (tally, error)
	close func() error
}

// A tally is what every peer must agree on.
type tally struct {
	rows      int
	sum       uint64
	noValues  bool          // the peer does not look at values, and has no sum
	elsewhere time.Duration // the CPU time of a peer that runs in another process
}

func (s shape) rowCount() int { return max(1, int(float64(s.rows)**scale)) }

func (s shape) replayTarget(address string) target {
	dsn := replayUser + ":" + replayPassword + "@tcp(" + address + ")/bench"
	if s.tds {
		dsn = "sqlserver://" + replayUser + ":" + replayPassword + "@" + address + "?encrypt=disable&packet+size=32767"
	}
	return target{dsn: dsn, address: address, query: s.query}
}

// warmUps is how often a peer reads before it is measured. A first request may
// differ from later ones, and the second is recorded.
const warmUps = 2

// serve answers every statement with the shape's rows.
func (s shape) serve(l net.Listener) error {
	if s.tds {
		return replay.ServeTDS(l, s.frames(s.rowCount()))
	}
	var frames []*frame.Frame
	for f, err := range s.frames(s.rowCount()) {
		if err != nil {
			return err
		}
		frames = append(frames, f.Clone())
	}
	srv := &server.Server{
		Password: func(user string) (string, bool) { return replayPassword, user == replayUser },
		Handler: server.HandlerFunc(func(_ context.Context, req *server.Request, w *server.Reply) error {
			served, _ := req.Session.Data.(int)
			if req.Session.Data = served + 1; served >= warmUps {
				return errors.New("the request was not replayed, as it differs from the earlier ones or its reply is short")
			}
			return w.Frames(func(yield func(*frame.Frame, error) bool) {
				for _, f := range frames {
					if !yield(f, nil) {
						return
					}
				}
			})
		}),
	}
	return replay.Proxy(l, srv.ServeMySQL)
}

// onConn is a peer that reads through one connection of a database/sql driver.
// params is added to the DSN's own.
func onConn(name, driver, params string, prepare func(ctx context.Context, c *sql.Conn, query string) (func() (tally, error), error)) peer {
	return peer{name, func(ctx context.Context, t target) (reader, error) {
		db, err := sql.Open(driver, withParams(t.dsn, params))
		if err != nil {
			return reader{}, err
		}
		c, err := db.Conn(ctx)
		if err != nil {
			return reader{}, errors.Join(err, db.Close())
		}
		read, err := prepare(ctx, c, t.query)
		return reader{read, func() error { return errors.Join(c.Close(), db.Close()) }}, err
	}}
}

func withParams(dsn, params string) string {
	switch {
	case params == "":
		return dsn
	case strings.Contains(dsn, "?"):
		return dsn + "&" + params
	}
	return dsn + "?" + params
}

type typedRead = func(ctx context.Context, db millrace.Querier, query string) (tally, error)

// typed is a peer that reads with the root package.
func typed(name, driver string, read typedRead) peer {
	return onConn(name, driver, "", func(ctx context.Context, c *sql.Conn, query string) (func() (tally, error), error) {
		return func() (tally, error) { return read(ctx, c, query) }, nil
	})
}

// scanning is a peer that loops over rows.Next, on a prepared statement or a plain query.
func scanning(name, driver, params string, prepared bool, loop func(*sql.Rows) (tally, error)) peer {
	return onConn(name, driver, params, func(ctx context.Context, c *sql.Conn, query string) (func() (tally, error), error) {
		start := func() (*sql.Rows, error) { return c.QueryContext(ctx, query) }
		if prepared {
			stmt, err := c.PrepareContext(ctx, query)
			if err != nil {
				return nil, err
			}
			start = func() (*sql.Rows, error) { return stmt.QueryContext(ctx) }
		}
		return func() (tally, error) {
			rows, err := start()
			if err != nil {
				return tally{}, err
			}
			t, err := loop(rows)
			return t, errors.Join(err, rows.Err(), rows.Close())
		}, nil
	})
}
