//go:build unix

package netio

import (
	"net"
	"syscall"
)

// A Probe tells whether the server has closed or written to an idle connection.
type Probe struct {
	raw   syscall.RawConn
	peek  func(fd uintptr)
	quiet bool
}

// NewProbe returns a probe for conn, which is the socket beneath any TLS.
func NewProbe(conn net.Conn) *Probe {
	p := new(Probe)
	if socket, ok := conn.(syscall.Conn); ok {
		p.raw, _ = socket.SyscallConn() // without one, the connection is taken to be quiet
	}
	var one [1]byte
	p.peek = func(fd uintptr) {
		_, _, err := syscall.Recvfrom(int(fd), one[:], syscall.MSG_PEEK)
		p.quiet = err == syscall.EAGAIN || err == syscall.EINTR
	}
	return p
}

// Quiet reports whether the connection is open with nothing to read. It takes
// one system call, and neither waits nor consumes anything.
func (p *Probe) Quiet() bool {
	return p.raw == nil || p.raw.Control(p.peek) == nil && p.quiet
}
