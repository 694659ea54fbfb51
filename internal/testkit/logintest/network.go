package logintest

import (
	"context"
	"fmt"
	"net"
	"slices"
	"sync"
)

// A Network is a dialer that knows only the addresses it is given, so that a
// test can use any name and any default port and still reach nothing but its
// own servers.
type Network struct {
	// Routes maps "tcp db.test:1433" to an address on loopback, or to [Silent].
	Routes map[string]string

	mu     sync.Mutex
	dialed []string
}

// Silent is a route on which a dial never completes.
const Silent = "silent"

// DialContext follows a route.
func (n *Network) DialContext(ctx context.Context, network, addr string) (net.Conn, error) {
	key := network + " " + addr
	n.mu.Lock()
	n.dialed = append(n.dialed, key)
	n.mu.Unlock()
	switch target := n.Routes[key]; target {
	case "":
		return nil, fmt.Errorf("no route for %s", key)
	case Silent:
		<-ctx.Done()
		return nil, ctx.Err()
	default:
		return new(net.Dialer).DialContext(ctx, network, target)
	}
}

// HostName makes the driver leave names to the Network.
func (n *Network) HostName() string { return "" }

// Dialed returns the routes that were asked for, in order.
func (n *Network) Dialed() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.dialed)
}
