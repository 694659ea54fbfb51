package point

import (
	"bytes"
	"io"
	"net"
	"time"

	"github.com/millrace/millrace/peers/internal/harness"
)

// serveDelayed is a proxy that holds each request back, as a longer way to the server would.
func serveDelayed(server, delay string) error {
	wait, err := time.ParseDuration(delay)
	if err != nil {
		return err
	}
	return harness.Serve(func(l net.Listener) error {
		for {
			near, err := l.Accept()
			if err != nil {
				return err
			}
			far, err := net.Dial("tcp", server)
			if err != nil {
				return err
			}
			go copyDelayed(far, near, wait)
			go func() {
				defer near.Close()
				_, _ = io.Copy(near, far) // a failure shows at the client
			}()
		}
	})
}

func copyDelayed(to io.WriteCloser, from io.Reader, delay time.Duration) {
	type piece struct {
		data []byte
		due  time.Time
	}
	pieces := make(chan piece, 1024)
	go func() {
		defer close(pieces)
		for buffer := make([]byte, 64<<10); ; {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			pieces <- piece{bytes.Clone(buffer[:n]), time.Now().Add(delay)}
		}
	}()
	defer to.Close()
	for p := range pieces {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.data)
	}
}
