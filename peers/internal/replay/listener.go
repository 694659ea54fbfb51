// Package replay serves long replies from memory, in another process, so that a
// benchmark sees its client's cost and not a server's.
package replay

import (
	"net"
	"sync"
)

// minReply separates results, which are replayed, from logins and the like.
const minReply = 64 << 10

// Listener wraps a server's listener. On each connection it records the long
// replies, and answers a request that it has seen before without the server.
// It knows no protocol: a request is what one read returns.
func Listener(l net.Listener) net.Listener { return listener{l} }

type listener struct{ net.Listener }

func (l listener) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &conn{Conn: c, replies: map[string][]byte{}}, nil
}

type conn struct {
	net.Conn
	mu      sync.Mutex // a server may read, to notice a cancel, while it writes
	replies map[string][]byte
	request string
	reply   []byte
}

func (c *conn) Read(p []byte) (int, error) {
	for {
		n, err := c.Conn.Read(p)
		if err != nil {
			return n, err
		}
		recorded := c.begin(p[:n])
		if recorded == nil {
			return n, nil
		}
		if _, err := c.Conn.Write(recorded); err != nil {
			return 0, err
		}
	}
}

// begin files the last reply, and returns the one for this request if there is one.
func (c *conn) begin(request []byte) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.reply) >= minReply {
		c.replies[c.request] = c.reply
	}
	c.request, c.reply = string(request), nil
	return c.replies[c.request]
}

func (c *conn) Write(p []byte) (int, error) {
	c.mu.Lock()
	c.reply = append(c.reply, p...)
	c.mu.Unlock()
	return c.Conn.Write(p)
}
