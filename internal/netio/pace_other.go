//go:build !linux

package netio

import "net"

// Pace returns conn. Only on Linux is a long reply read in large pieces.
func Pace(conn net.Conn) net.Conn { return conn }
