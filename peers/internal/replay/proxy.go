// Package replay serves long replies from memory, in another process, so that a
// benchmark sees its client's cost and not a server's.
package replay

import (
	"io"
	"net"
	"sync"
)

// minReply separates results, which are replayed, from logins and the like.
const minReply = 64 << 10

// Record stands between the clients of l and a server. On each connection it records
// the long replies, and answers a request that it has seen before without the server.
// It knows no protocol: a request is what one read returns.
func Record(l net.Listener, serverAddress string) error { return eachClient(l, serverAddress, relay) }

// proxy is Record for a server that serve runs.
func proxy(l net.Listener, serve func(net.Listener) error) error {
	inner, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	go Record(l, inner.Addr().String()) //nolint:errcheck // it ends with the process
	return serve(inner)
}

// eachClient gives each of l's a connection to the server. Both close when pass returns, as it does at the first error.
func eachClient(l net.Listener, serverAddress string, pass func(client, server net.Conn)) error {
	for {
		client, err := l.Accept()
		if err != nil {
			return err
		}
		go func() {
			defer client.Close()
			if server, err := net.Dial("tcp", serverAddress); err == nil {
				defer server.Close()
				pass(client, server)
			}
		}()
	}
}

func relay(client, server net.Conn) {
	var err error
	r := &recorder{replies: map[string][]byte{}}
	go func() {
		_, _ = io.Copy(io.MultiWriter(r, client), server)
		client.Close()
	}()
	for buf := make([]byte, 64<<10); err == nil; {
		var n int
		if n, err = client.Read(buf); err != nil {
			return
		}
		if recorded := r.begin(buf[:n]); recorded != nil {
			_, err = client.Write(recorded)
		} else {
			_, err = server.Write(buf[:n])
		}
	}
}

type recorder struct {
	mu      sync.Mutex
	replies map[string][]byte
	request string
	reply   []byte
}

// begin files the last reply, and returns the one for this request if there is one.
func (r *recorder) begin(request []byte) []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.reply) >= minReply {
		r.replies[r.request] = r.reply
	}
	r.request, r.reply = string(request), nil
	return r.replies[r.request]
}

func (r *recorder) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.reply = append(r.reply, p...)
	return len(p), nil
}
