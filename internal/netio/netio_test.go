package netio

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/millrace/millrace/internal/testkit"
)

func TestBufferGivesEveryByteOnce(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	data := make([]byte, 3<<20)
	for i := range data {
		data[i] = byte(r.Uint32())
	}
	var b Buffer
	b.Reset(iotest.DataErrReader(bytes.NewReader(data)))
	for rest := data; len(rest) > 0; {
		n := min(len(rest), 1+r.IntN(1<<r.IntN(21)))
		if err := b.Fill(n); err != nil || !bytes.HasPrefix(b.Bytes(), rest[:n]) || cap(b.Bytes())-b.Len() < Slack {
			t.Fatalf("with %d bytes to go: error %v, %d of capacity after %d", len(rest), err, cap(b.Bytes()), b.Len())
		}
		b.Discard(n)
		if rest = rest[n:]; r.IntN(4) == 0 {
			b.Shrink()
		}
	}
	if err := b.Fill(1); err != io.EOF {
		t.Errorf("at the end: %v", err)
	}
	if b.Shrink(); cap(b.buf) > idleSize {
		t.Errorf("an idle buffer keeps %d bytes", cap(b.buf))
	}
}

func TestAClaimedLengthAllocatesNothing(t *testing.T) {
	var b Buffer
	b.Reset(strings.NewReader("short"))
	if err := b.Fill(1 << 30); !errors.Is(err, io.ErrUnexpectedEOF) || cap(b.buf) > idleSize {
		t.Fatalf("error %v, with a buffer of %d bytes", err, cap(b.buf))
	}
}

func TestStopWaitsForAnInterruption(t *testing.T) {
	for range 2000 {
		calls := 0
		w := NewWatcher(func() { calls++ })
		ctx, cancel := context.WithCancel(t.Context())
		w.Watch(ctx)
		go cancel()
		runtime.Gosched()
		if interrupted := w.Stop(); interrupted != (calls == 1) || w.Stop() {
			t.Fatalf("Stop reported %v after %d calls", interrupted, calls)
		}
	}
}

func TestProbeNoticesTheServer(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no probe")
	}
	l, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Check(t, err)
	defer l.Close()
	for name, act := range map[string]func(net.Conn) error{
		"closes": net.Conn.Close,
		"writes": func(c net.Conn) error { _, err := c.Write([]byte{1}); return err },
	} {
		client, err := net.Dial("tcp", l.Addr().String())
		testkit.Check(t, err)
		defer client.Close()
		server, err := l.Accept()
		testkit.Check(t, err)
		defer server.Close()
		probe := NewProbe(client)
		if !probe.Quiet() || act(server) != nil {
			t.Fatal("a new connection is not quiet")
		}
		for deadline := time.Now().Add(10 * time.Second); probe.Quiet(); time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("the server %s, and the probe does not notice", name)
			}
		}
	}
}
