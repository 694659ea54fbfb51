package read

import (
	"context"
	"database/sql"
	"errors"
	"net"
	"slices"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/peers/internal/databases"
	"github.com/millrace/millrace/peers/internal/harness"
	"github.com/millrace/millrace/peers/internal/replay"
)

// A shape is one reply and the clients that read it.
type shape struct {
	name       string // its protocol's, then a slash and its own
	protocol   protocol
	isPostgres bool
	rows       int
	query      string
	frames     func(rows int) frame.Stream
	clients    []client

	// For a live run: the table, the statement that creates it, and its rows if they are not frames.
	table, create string
	stored        func(rows int) frame.Stream
}

func (s shape) rowCount() int { return max(1, int(float64(s.rows)**scale)) }

// A protocol says how to replay a reply, and how to reach the replay.
type protocol struct {
	serve func(l net.Listener, query string, rows frame.Stream) error
	dsn   func(address string) string
}

func (p protocol) of(shapes []shape) []shape {
	for i := range shapes {
		shapes[i].protocol = p
	}
	return shapes
}

// serve replays the shape that the job names.
func serve(job []string) error {
	shapes := allShapes()
	s := shapes[slices.IndexFunc(shapes, func(s shape) bool { return s.name == job[0] })]
	if s.isPostgres {
		return harness.Serve(func(l net.Listener) error { return replay.Record(l, job[1]) })
	}
	return harness.Serve(func(l net.Listener) error { return s.protocol.serve(l, s.query, s.frames(s.rowCount())) })
}

// A client is one way to read a reply.
type client struct {
	name string
	side harness.Side
	open func(target) (reader, error)
}

// A target is where to connect and what to ask.
type target struct {
	run     *harness.Run
	dsn     string
	address string // of the replay server; empty in a live run
	query   string
}

// A reader runs the query again on its one connection.
type reader = func() (tally, error)

// A tally is what every client must agree on.
type tally struct {
	rows      int
	sum       uint64
	noValues  bool          // the client does not look at values, and has no sum
	elsewhere time.Duration // the CPU time of a client that runs in another process
}

// onConn is a client that reads through one connection of a database/sql driver.
func onConn(name string, driver databases.Driver, prepare func(ctx context.Context, c *sql.Conn, query string) (reader, error)) client {
	return client{name, driver.Side, func(t target) (reader, error) {
		db, err := driver.Open(t.run, t.dsn, 1)
		if err != nil {
			return nil, err
		}
		c, err := db.Conn(context.Background())
		if err != nil {
			return nil, err
		}
		t.run.Cleanup(func() { c.Close() })
		return prepare(context.Background(), c, t.query)
	}}
}

// A typedRead reads with the root package. Each shape has a loop of its own, as a
// generic one would add a call for each row, which a user's loop does not have.
type typedRead = func(ctx context.Context, db millrace.Querier, query string) (tally, error)

func typed(name string, driver databases.Driver, read typedRead) client {
	return onConn(name, driver, func(ctx context.Context, c *sql.Conn, query string) (reader, error) {
		return func() (tally, error) { return read(ctx, c, query) }, nil
	})
}

// scanning is a client that loops over rows.Next, on a prepared statement or a plain query.
func scanning(name string, driver databases.Driver, prepared bool, loop func(*sql.Rows) (tally, error), args ...any) client {
	return onConn(name, driver, func(ctx context.Context, c *sql.Conn, query string) (reader, error) {
		start := func() (*sql.Rows, error) { return c.QueryContext(ctx, query, args...) }
		if prepared {
			stmt, err := c.PrepareContext(ctx, query)
			if err != nil {
				return nil, err
			}
			start = func() (*sql.Rows, error) { return stmt.QueryContext(ctx, args...) }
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

// scanFields is the usual loop, into each field of a struct.
func scanFields[T any](sum func(*T) uint64) func(*sql.Rows) (tally, error) {
	return func(rows *sql.Rows) (t tally, _ error) {
		var row T
		dests := fieldsOf(&row)
		for rows.Next() {
			if err := rows.Scan(dests...); err != nil {
				return t, err
			}
			t.rows, t.sum = t.rows+1, t.sum+sum(&row)
		}
		return t, nil
	}
}
