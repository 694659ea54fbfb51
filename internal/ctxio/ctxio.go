// Package ctxio makes reads and writes end with a context, even on a pipe that has stalled.
package ctxio

import (
	"context"
	"io"
	"os"
	"time"
)

// Do runs work that may block where no context reaches it, and returns without
// it once ctx ends. Such work must have nothing to clean up.
func Do[T any](ctx context.Context, work func() (T, error)) (T, error) {
	var none T
	if err := ctx.Err(); err != nil {
		return none, err
	}
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// A call that is left behind goes on using its buffer, so that is never the caller's.
const bufferSize = 256 << 10

type reader struct {
	ctx    context.Context
	from   io.Reader
	buffer []byte
}

// Reader returns a reader that fails once ctx ends. It can seek and read at an
// offset if r is a regular file, or some other store that can.
func Reader(ctx context.Context, r io.Reader) io.Reader {
	if s, ok := r.(store); ok && !mayStall(r) {
		return storeReader{s, ctx}
	}
	return &reader{ctx, r, make([]byte, bufferSize)}
}

func (r *reader) Read(p []byte) (int, error) {
	n, err := Do(r.ctx, func() (int, error) { return r.from.Read(r.buffer[:min(len(p), bufferSize)]) })
	return copy(p, r.buffer[:n]), err
}

type store interface {
	io.ReadSeeker
	io.ReaderAt
}

func mayStall(stream any) bool {
	file, ok := stream.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err != nil || !info.Mode().IsRegular()
}

// A storeReader never stalls, but may be read for long without a row coming of it.
type storeReader struct {
	store
	ctx context.Context
}

func (r storeReader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.store.Read(p)
}

func (r storeReader) ReadAt(p []byte, offset int64) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.store.ReadAt(p, offset)
}

type writer struct {
	ctx    context.Context
	to     io.Writer
	buffer []byte
}

// Writer returns a writer that fails once ctx ends, unless w is a regular file.
func Writer(ctx context.Context, w io.Writer) io.Writer {
	if _, isFile := w.(*os.File); isFile && !mayStall(w) {
		return w
	}
	return &writer{ctx: ctx, to: w}
}

func (w *writer) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		if err := w.ctx.Err(); err != nil {
			return written, err
		}
		w.buffer = append(w.buffer[:0], p[written:min(written+bufferSize, len(p))]...)
		var n int
		n, err = Do(w.ctx, func() (int, error) { return w.to.Write(w.buffer) })
		written += n
	}
	return written, err
}

// Outlast returns a context for cleaning up, which ends some time after ctx.
func Outlast(ctx context.Context, by time.Duration) (context.Context, context.CancelFunc) {
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(by, cancel) })
	return longer, func() { stop(); cancel() }
}
