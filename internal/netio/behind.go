package netio

import (
	"io"
	"time"
)

// WriteBehind runs write while its caller reads the replies. A server answers the first of several
// requests before it reads the rest, so that both ends could wait on full buffers. If write
// fails, the reader has a moment for the server's last words before socket is closed.
func WriteBehind(socket io.Closer, write func() error) (wait func() error) {
	const lastWords = 100 * time.Millisecond
	done := make(chan error, 1)
	go func() {
		err := write()
		if err != nil {
			time.AfterFunc(lastWords, func() { socket.Close() })
		}
		done <- err
	}()
	return func() error { return <-done }
}
