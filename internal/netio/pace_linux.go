package netio

import (
	"errors"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// Once a reply has passed longReply bytes, its reader is woken only for paceBytes,
	// or when it has waited a paceShare of the reply's age, and at most longestWait.
	longReply   = 256 << 10
	paceBytes   = 1 << 20
	paceShare   = 32
	longestWait = 25 * time.Millisecond
	// Timers are no finer than this.
	shortestWait = time.Millisecond
)

// Pace lets a long reply pile up in the kernel between reads. Servers send 4 to
// 32 KiB at a time, more slowly than we decode, and waking for each piece costs
// several times as much as decoding it. The start of a reply is never held back.
//
// The result must be the only user of conn's read deadline.
func Pace(conn net.Conn) net.Conn {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return conn
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return conn
	}
	return &pacedConn{TCPConn: tcp, raw: raw}
}

type pacedConn struct {
	*net.TCPConn
	raw   syscall.RawConn
	wrote atomic.Bool // so the next read starts a reply

	received int       // of this reply, up to longReply
	long     time.Time // when it reached that
	holding  bool      // the kernel holds back less than paceBytes
	unfit    bool      // it has no room for that much

	mu       sync.Mutex
	deadline time.Time // the caller's
	release  time.Time // ours, or zero
}

func (c *pacedConn) Write(p []byte) (int, error) {
	c.wrote.Store(true)
	return c.TCPConn.Write(p)
}

func (c *pacedConn) Read(p []byte) (int, error) {
	if c.wrote.Swap(false) {
		c.received = 0
		c.stopHolding()
	}
	if c.received == longReply {
		c.hold()
	}
	n, err := c.TCPConn.Read(p)
	if c.holding && errors.Is(err, os.ErrDeadlineExceeded) {
		c.stopHolding()
		n, err = c.TCPConn.Read(p) // fails at once if the deadline was the caller's
	}
	if c.received < longReply {
		if c.received = min(c.received+n, longReply); c.received == longReply {
			c.long = time.Now()
		}
	}
	return n, err
}

// hold prepares for one read of a long reply.
func (c *pacedConn) hold() {
	now := time.Now()
	wait := min(now.Sub(c.long)/paceShare, longestWait)
	if wait < shortestWait || c.unfit {
		return
	}
	c.mu.Lock()
	hurried := !c.deadline.IsZero() && c.deadline.Sub(now) < 4*wait
	c.mu.Unlock()
	if !hurried && !c.holding {
		c.holding, c.unfit = true, !c.wakeAt(paceBytes)
	}
	if hurried || c.unfit {
		c.stopHolding()
	} else {
		c.releaseAt(now.Add(wait))
	}
}

func (c *pacedConn) stopHolding() {
	if c.holding {
		c.holding = false
		c.wakeAt(1)
		c.releaseAt(time.Time{})
	}
}

// wakeAt sets how many bytes end a wait, and reports whether the socket can take
// that many. Linux enlarges its buffer to suit from version 4.18.
func (c *pacedConn) wakeAt(bytes int) (fits bool) {
	_ = c.raw.Control(func(fd uintptr) { // a closed connection fails in its next read
		if syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVLOWAT, bytes) == nil && bytes > 1 {
			room, err := syscall.GetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVBUF)
			fits = err == nil && room >= bytes
		}
	})
	return fits
}

func (c *pacedConn) releaseAt(t time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.release = t
	_ = c.applyDeadline() // as above
}

func (c *pacedConn) SetReadDeadline(t time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.deadline = t
	return c.applyDeadline()
}

func (c *pacedConn) SetDeadline(t time.Time) error {
	return errors.Join(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}

func (c *pacedConn) applyDeadline() error {
	if c.release.IsZero() || !c.deadline.IsZero() && c.deadline.Before(c.release) {
		return c.TCPConn.SetReadDeadline(c.deadline)
	}
	return c.TCPConn.SetReadDeadline(c.release)
}
