//go:build !linux

package command

import "net"

var dialGathering = new(net.Dialer).DialContext
