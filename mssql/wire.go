package mssql

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/internal/mssql/tds"
	"github.com/millrace/millrace/internal/mssql/tsql"
	"github.com/millrace/millrace/internal/netio"
)

// bounds limit the waits that no context does.
type bounds struct {
	// attention is how long the server has to confirm a cancellation before the
	// connection is closed.
	attention time.Duration
	// The rows of a SELECT that a typed loop on the pool has left are read on for
	// drainTime or drainBytes, and then it is cancelled.
	drainTime  time.Duration
	drainBytes int
}

var defaultBounds = bounds{attention: 5 * time.Second, drainTime: time.Second, drainBytes: 16 << 20}

// attentionPacket asks the server to stop the request that it is running.
var attentionPacket = []byte{byte(tds.PacketAttention), byte(tds.StatusEnd), 0, tds.HeaderSize, 0, 0, 1, 0}

// A wire is a connection's bytes, and the cancelling of the exchange that is
// under way on it.
//
// Cancelling never disturbs a read or a write, so the stream stays in step. It
// sends an attention, which makes the server end its reply. Timers stand in for
// deadlines because tunnelled connections often lack those.
type wire struct {
	conn   net.Conn
	socket net.Conn // beneath any TLS, so closing it never waits
	bounds bounds

	call      *netio.Watcher // the context of the exchange
	drain     *netio.Watcher // the time allowed for a reply that nobody wants
	stopDrain context.CancelFunc
	unwanted  string // the statement whose reply may be cut short, if it only selects
	drained   int

	mu          sync.Mutex // held to change what follows, which orders the attention after the request
	interrupted atomic.Bool
	attention   atomic.Bool // an attention has been sent
	awaiting    bool        // a reply that an attention may cut short has not ended
	hangUp      *time.Timer
}

func (w *wire) init(conn, socket net.Conn, b bounds) {
	w.conn, w.socket, w.bounds = conn, socket, b
	w.call, w.drain = netio.NewWatcher(w.interrupt), netio.NewWatcher(w.interrupt)
}

func (w *wire) Read(p []byte) (int, error) {
	if w.unwanted != "" {
		return w.readWithinBudget(p)
	}
	return w.conn.Read(p)
}

func (w *wire) readWithinBudget(p []byte) (int, error) {
	if w.stopDrain == nil {
		// Asked only here, as a short reply has arrived whole.
		if !tsql.OnlySelects(w.unwanted) {
			w.unwanted = ""
			return w.conn.Read(p)
		}
		var budget context.Context
		budget, w.stopDrain = context.WithTimeout(context.Background(), w.bounds.drainTime)
		w.drain.Watch(budget)
	}
	if w.drained >= w.bounds.drainBytes {
		w.interrupt()
	}
	n, err := w.conn.Read(p)
	w.drained += n
	return n, err
}

// interrupt cancels the exchange. Any goroutine may call it.
func (w *wire) interrupt() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.interrupted.Swap(true) {
		return
	}
	w.hangUp = time.AfterFunc(w.bounds.attention, func() { w.socket.Close() })
	if w.awaiting {
		w.sendAttention()
	}
}

func (w *wire) sendAttention() {
	w.attention.Store(true)
	if _, err := w.conn.Write(attentionPacket); err != nil {
		w.socket.Close() // so that the reader does not wait for a confirmation
	}
}

// allowAttention notes that the request's last packet has gone. Without it a
// cancelled exchange runs on, until it ends or the connection is closed.
func (w *wire) allowAttention() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.awaiting = true
	if w.interrupted.Load() {
		w.sendAttention()
	}
}

// received notes that the reply has ended, and reports whether an attention was
// sent before that. If none was, none will be.
func (w *wire) received() (attention bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.awaiting = false
	return w.attention.Load()
}

// end finishes the exchange, and reports whether the connection is still open.
func (w *wire) end() (open bool) {
	w.call.Stop()
	w.drain.Stop()
	if w.stopDrain != nil {
		w.stopDrain()
	}
	w.stopDrain, w.unwanted, w.drained = nil, "", 0
	w.awaiting = false // no watcher is left to race with
	if !w.interrupted.Load() {
		return true
	}
	w.attention.Store(false)
	w.interrupted.Store(false)
	return w.hangUp.Stop()
}
