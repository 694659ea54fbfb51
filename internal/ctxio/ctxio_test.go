package ctxio

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"strings"
	"testing"
)

func TestBytesPassUnchanged(t *testing.T) {
	data := make([]byte, 2*bufferSize+1)
	rand.Read(data)
	var written bytes.Buffer
	if n, err := Writer(t.Context(), &written).Write(data); n != len(data) || err != nil {
		t.Fatalf("wrote %d bytes: %v", n, err)
	}
	if read, err := io.ReadAll(Reader(t.Context(), &written)); err != nil || !bytes.Equal(read, data) {
		t.Errorf("read %d bytes: %v", len(read), err)
	}
}

// A stalled stream ends a context, and then blocks until the test is over.
type stalled struct {
	cancel func()
	over   <-chan struct{}
}

func (s stalled) Read([]byte) (int, error) {
	s.cancel()
	<-s.over
	return 0, io.EOF
}

func (s stalled) Write(p []byte) (int, error) { return s.Read(p) }

func TestStalledCallsEndWithTheContext(t *testing.T) {
	for name, call := range map[string]func(context.Context, stalled) (int, error){
		"read":  func(ctx context.Context, s stalled) (int, error) { return Reader(ctx, s).Read([]byte{0}) },
		"write": func(ctx context.Context, s stalled) (int, error) { return Writer(ctx, s).Write([]byte{0}) },
	} {
		ctx, cancel := context.WithCancel(t.Context())
		if _, err := call(ctx, stalled{cancel, t.Context().Done()}); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestStoreKeepsItsRandomAccess(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	r := Reader(ctx, strings.NewReader("abc")).(store)
	cancel()
	_, atErr := r.ReadAt([]byte{0}, 1)
	if _, err := r.Read([]byte{0}); !errors.Is(err, context.Canceled) || !errors.Is(atErr, context.Canceled) {
		t.Errorf("after the end: %v, %v", err, atErr)
	}
}
