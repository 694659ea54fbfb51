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

// proxy stands between the clients of l and a server, which serve runs. On each
// connection it records the long replies, and answers a request that it has seen
// before without the server. It knows no protocol: a request is what one read returns.
func proxy(l net.Listener, serve func(net.Listener) error) error {
	inner, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	go func() {
		for {
			client, err := l.Accept()
			if err != nil {
				return
			}
			go relay(client, inner.Addr().String())
		}
	}()
	return serve(inner)
}

// relay ends at the first error, which the client then meets as a closed connection.
func relay(client net.Conn, serverAddress string) {
	defer client.Close()
	server, err := net.Dial("tcp", serverAddress)
	if err != nil {
		return
	}
	defer server.Close()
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
