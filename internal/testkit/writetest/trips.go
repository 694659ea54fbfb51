package writetest

import (
	"database/sql"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/internal/testkit"
)

// A Counter is a proxy that counts how often a client speaks after its server has.
type Counter struct {
	Addr string
	// Whole, if set, holds the server's bytes back until it accepts them. Else a
	// message that the client does not wait for would count or not, by chance.
	Whole func(held []byte) bool

	counting atomic.Bool
	trips    atomic.Int64
	answered atomic.Bool
}

// NewCounter serves on loopback until the test ends.
func NewCounter(t *testing.T, server string) *Counter {
	listener := testkit.Must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { listener.Close() })
	c := &Counter{Addr: listener.Addr().String()}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go c.relay(client, server)
		}
	}()
	return c
}

type writerFunc func([]byte) error

func (write writerFunc) Write(p []byte) (int, error) { return len(p), write(p) }

func (c *Counter) relay(client net.Conn, addr string) {
	defer client.Close()
	server, err := net.Dial("tcp", addr)
	if err != nil {
		return
	}
	var group sync.WaitGroup
	pass := func(to, from net.Conn, write writerFunc) {
		_, _ = io.Copy(write, from)
		to.Close()
	}
	group.Go(func() {
		var held []byte
		pass(client, server, func(p []byte) (err error) {
			if held = append(held, p...); !c.counting.Load() || c.Whole == nil || c.Whole(held) {
				c.answered.Store(true)
				_, err = client.Write(held)
				held = nil
			}
			return err
		})
	})
	pass(server, client, func(p []byte) error {
		if c.answered.Swap(false) {
			c.trips.Add(1)
		}
		return testkit.ErrorOf(server.Write(p))
	})
	group.Wait()
}

// WantFour checks the round trips of three rows, on a pool that goes through the proxy and in its transaction.
func WantFour[T any](t *testing.T, c *Counter, db *sql.DB, table string, row T) {
	t.Helper()
	count := func(on millrace.Execer) {
		t.Helper()
		before := c.trips.Load()
		testkit.Check(t, testkit.ErrorOf(millrace.Insert(t.Context(), on, table, millrace.Slice([]T{row, row, row}))))
		if trips := c.trips.Load() - before; trips < 1 || trips > 4 {
			t.Errorf("three rows took %d round trips on a %T, want at most 4", trips, on)
		}
	}
	testkit.Check(t, db.Ping())
	c.counting.Store(true)
	count(db)
	tx := testkit.Must(db.Begin())
	count(tx)
	testkit.Check(t, tx.Commit())
}
