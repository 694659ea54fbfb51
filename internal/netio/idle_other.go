//go:build !unix

package netio

import "net"

// A Probe tells whether the server has closed or written to an idle connection.
// This platform has no way to ask without waiting.
type Probe struct{}

// NewProbe returns a probe for conn.
func NewProbe(net.Conn) *Probe { return new(Probe) }

// Quiet always reports true.
func (*Probe) Quiet() bool { return true }
