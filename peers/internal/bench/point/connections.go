package point

import (
	"context"
	"database/sql"
	"runtime"
	"time"

	"github.com/millrace/millrace/examples/workload"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/peers/internal/databases"
	"github.com/millrace/millrace/peers/internal/harness"
	"github.com/millrace/millrace/server"
)

const (
	connectsInTurn  = 40
	idleConnections = 32
)

func serveTDS() error {
	table, err := frame.Collect(workload.Lineitem(2000))
	if err != nil {
		return err
	}
	s := &server.Server{
		Password: databases.Account,
		Handler:  server.HandlerFunc(func(_ context.Context, _ *server.Request, w *server.Reply) error { return w.Frames(table.Scan()) }),
	}
	return harness.Serve(s.ServeTDS)
}

type client struct {
	name   string
	driver databases.Driver
}

func (c client) taking(turn func() (harness.Sample, error)) harness.Contender {
	return harness.Contender{Name: c.name, Side: c.driver.Side, Turn: turn}
}

// An endpoint is a server and the clients that connect to it.
type endpoint struct {
	protocol, dsn string
	clients       []client
}

func (e endpoint) contests(r *harness.Run) []harness.Contest {
	contest := func(name string, column harness.Column, turn func(*sql.DB) (harness.Sample, error)) harness.Contest {
		return harness.Contest{
			Name: e.protocol + "/" + name, Unit: "connection", Columns: []harness.Column{column.Compared()}, WarmUps: 1,
			Start: func() (contenders []harness.Contender, _ error) {
				for _, c := range e.clients {
					contenders = append(contenders, c.taking(func() (harness.Sample, error) {
						db, err := c.driver.Open(r, e.dsn, 0) // a used pool would let go of its last turn's memory in this one
						if err != nil {
							return harness.Sample{}, err
						}
						defer db.Close()
						return turn(db)
					}))
				}
				return contenders, nil
			},
		}
	}
	return []harness.Contest{
		contest("connect", harness.Wall, connect),
		contest("idle, new", harness.Bytes, idleAfter(func(*sql.Conn) error { return nil })),
		contest("idle, after a large result", harness.Bytes, idleAfter(readLargeResult)),
	}
}

// connect takes the time from dialing to being logged in.
func connect(db *sql.DB) (s harness.Sample, _ error) {
	for ; s.Units < connectsInTurn; s.Units++ {
		start := time.Now()
		conn, err := db.Conn(context.Background())
		if err != nil {
			return s, err
		}
		s.Wall += time.Since(start)
		conn.Close()
	}
	return s, nil
}

// idleAfter takes the heap and stack that pooled connections hold once they have been used.
func idleAfter(use func(*sql.Conn) error) func(*sql.DB) (harness.Sample, error) {
	return func(db *sql.DB) (harness.Sample, error) {
		db.SetMaxIdleConns(idleConnections)
		before := liveBytes()
		err := onEachConnection(db, idleConnections, use)
		return harness.Sample{Units: idleConnections, Bytes: max(liveBytes(), before) - before}, err
	}
}

// onEachConnection holds n connections at once, so that they are distinct.
func onEachConnection(db *sql.DB, n int, use func(*sql.Conn) error) error {
	for range n {
		conn, err := db.Conn(context.Background())
		if err != nil {
			return err
		}
		defer conn.Close()
		if err := use(conn); err != nil {
			return err
		}
	}
	return nil
}

func readLargeResult(conn *sql.Conn) error {
	rows, err := conn.QueryContext(context.Background(), "SELECT * FROM accounts")
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
	}
	return rows.Err()
}

func liveBytes() uint64 {
	runtime.GC()
	runtime.GC() // a sync.Pool lets go at the second
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return m.HeapAlloc + m.StackInuse
}
