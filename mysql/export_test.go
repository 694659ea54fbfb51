package mysql

import (
	"context"
	"net"
	"strings"
	"testing"
	"time"
)

// A busy machine can keep any test waiting for longer than these bounds. A test that
// wants one to pass uses a fake clock.
func init() { killWait, killTimeout, abandonTime = time.Minute, time.Minute, time.Minute }

// Tests reach no other host: the name db.test stands for one, and leads to loopback.
func init() {
	dial := dialNetwork
	dialNetwork = func(ctx context.Context, network, addr string) (net.Conn, error) {
		return dial(ctx, network, strings.Replace(addr, "db.test:", "127.0.0.1:", 1))
	}
}

// SetKillWait changes how long a cancelled call waits for its KILL, in a test that is not parallel.
func SetKillWait(t *testing.T, d time.Duration) {
	old := killWait
	killWait = d
	t.Cleanup(func() { killWait = old })
}

// SetWritableFor changes how long a server is taken to be writable, in a test that is not parallel.
func SetWritableFor(t *testing.T, d time.Duration) {
	old := writableFor
	writableFor = d
	t.Cleanup(func() { writableFor = old })
}
