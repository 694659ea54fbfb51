package command

import (
	"context"
	"net"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// Once a reply has passed gatherAfter bytes, the reader is woken only for
	// gatherBytes of it, or when it has waited gatherWait.
	gatherAfter = 1 << 20
	gatherBytes = 1 << 20
	gatherWait  = 40 * time.Millisecond
)

// A gatheringConn lets a long reply pile up between reads. MySQL sends 16 KiB at
// a time, more slowly than we decode, and waking for each piece costs more CPU than decoding it.
type gatheringConn struct {
	*net.TCPConn
	raw       syscall.RawConn
	received  int // since the last write
	gathering atomic.Bool
	timer     *time.Timer
}

func dialGathering(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return conn, err
	}
	c := &gatheringConn{TCPConn: tcp}
	if c.raw, err = tcp.SyscallConn(); err != nil {
		return conn, nil
	}
	c.timer = time.AfterFunc(0, c.stopGathering)
	return c, nil
}

func (c *gatheringConn) Read(p []byte) (int, error) {
	if c.received >= gatherAfter {
		if !c.gathering.Load() {
			c.wakeAt(gatherBytes)
			c.gathering.Store(true)
		}
		c.timer.Reset(gatherWait)
	}
	n, err := c.TCPConn.Read(p)
	c.received = min(c.received+n, gatherAfter)
	return n, err
}

func (c *gatheringConn) Write(p []byte) (int, error) {
	c.received = 0
	c.stopGathering()
	return c.TCPConn.Write(p)
}

// stopGathering also wakes a reader for whatever has arrived.
func (c *gatheringConn) stopGathering() {
	if c.gathering.Swap(false) {
		c.wakeAt(1)
	}
}

func (c *gatheringConn) wakeAt(bytes int) {
	_ = c.raw.Control(func(fd uintptr) { _ = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVLOWAT, bytes) })
}
