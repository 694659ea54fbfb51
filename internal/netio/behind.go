package netio

import (
	"net"
	"syscall"
	"time"
)

// WriteBehind runs write, of size bytes, while its caller reads the replies. A server answers the first of
// several requests before it reads the rest, so that both ends could wait on full buffers. If write
// fails, the reader has a moment for the server's last words before socket is closed.
func WriteBehind(socket net.Conn, size int, write func() error) (wait func() error) {
	const (
		lastWords = 100 * time.Millisecond
		// The kernel takes this much for an idle socket without waiting. A tunnel may take nothing.
		buffered = 8 << 10
	)
	done := make(chan error, 1)
	run := func() {
		err := write()
		if err != nil {
			time.AfterFunc(lastWords, func() { socket.Close() })
		}
		done <- err
	}
	if _, isKernels := socket.(syscall.Conn); isKernels && size <= buffered {
		run()
	} else {
		go run()
	}
	return func() error { return <-done }
}
