package command

import (
	"io"
	"net"
	"testing"
	"time"
)

func TestEndOfALongReplyIsNotHeldBack(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	reply := make([]byte, 2<<20)
	go func() {
		conn, err := l.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		for request := make([]byte, 1); err == nil; _, err = conn.Read(request) {
			_, _ = conn.Write(reply[1:])
			time.Sleep(50 * time.Millisecond)
			_, _ = conn.Write(reply[:1])
		}
	}()
	conn, err := dialGathering(t.Context(), "tcp", l.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	for range 2 {
		if _, err := io.ReadFull(conn, make([]byte, len(reply))); err != nil {
			t.Fatal(err)
		}
		_, _ = conn.Write([]byte{0})
	}
}
