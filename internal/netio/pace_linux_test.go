package netio

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/testkit"
)

// inLongReply returns a connection that has been reading a long reply for an hour.
func inLongReply(t *testing.T) (client *pacedConn, server net.Conn) {
	l := testkit.Must(net.Listen("tcp", "127.0.0.1:0"))
	defer l.Close()
	client = Pace(testkit.Must(net.Dial("tcp", l.Addr().String()))).(*pacedConn)
	server = testkit.Must(l.Accept())
	t.Cleanup(func() { client.Close(); server.Close() })
	go func() { _, _ = server.Write(make([]byte, longReply)) }()
	testkit.Must(io.ReadFull(client, make([]byte, longReply)))
	if client.holding {
		t.Fatal("the start of a reply was held back")
	}
	client.long = client.long.Add(-time.Hour)
	return client, server
}

func wakesAt(t *testing.T, c *pacedConn) (bytes int) {
	_ = c.raw.Control(func(fd uintptr) {
		bytes = testkit.Must(syscall.GetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVLOWAT))
	})
	return bytes
}

func TestLongReplyIsPacedAndTheNextIsNot(t *testing.T) {
	client, server := inLongReply(t)
	if client.hold(); client.unfit {
		t.Skip("this kernel does not make room for a paced reply")
	}
	if got := wakesAt(t, client); got != paceBytes {
		t.Errorf("a long reply wakes its reader at %d bytes", got)
	}
	testkit.Must(client.Write([]byte("request")))
	testkit.Must(server.Write([]byte{1}))
	testkit.Must(client.Read(make([]byte, 1)))
	if got := wakesAt(t, client); got != 1 || !client.release.IsZero() {
		t.Errorf("the next reply wakes its reader at %d bytes, or at %v", got, client.release)
	}
}

func TestEndOfALongReplyArrives(t *testing.T) {
	for _, pause := range []time.Duration{longestWait / 5, 3 * longestWait} {
		client, server := inLongReply(t)
		time.AfterFunc(pause, func() { _, _ = server.Write([]byte("end")) })
		time.AfterFunc(time.Minute, func() { client.Close() })
		got := make([]byte, 3)
		if _, err := io.ReadFull(client, got); err != nil || string(got) != "end" {
			t.Errorf("after a pause of %v: %q, %v", pause, got, err)
		}
	}
}

func TestPacingKeepsTheCallersDeadline(t *testing.T) {
	for _, timeout := range []time.Duration{longestWait / 5, 6 * longestWait} {
		client, _ := inLongReply(t)
		time.AfterFunc(time.Minute, func() { client.Close() })
		deadline := time.Now().Add(timeout)
		testkit.Check(t, client.SetDeadline(deadline))
		if _, err := client.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) || time.Now().Before(deadline) {
			t.Errorf("a timeout of %v ended %v after its deadline, with %v", timeout, time.Since(deadline), err)
		}
	}
}
