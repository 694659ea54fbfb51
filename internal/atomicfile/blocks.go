package atomicfile

import (
	"errors"
	"os"
	"sync"
	"syscall"
)

const blockSize = 2 << 20

var blocks = sync.Pool{New: func() any { return new([blockSize]byte) }}

// A blockWriter writes one block while the next is filled. Where it can, it sends
// them straight to the disk. They must get there before the rename in any case, and
// passing through the page cache costs four times the CPU and a long wait at the end.
type blockWriter struct {
	file             *os.File
	filling, writing *[blockSize]byte
	filled           int
	started          bool
	pending          sync.WaitGroup
	err              error // of the writing goroutine
}

func newBlockWriter(file *os.File) *blockWriter {
	return &blockWriter{file: file, filling: blocks.Get().(*[blockSize]byte), writing: blocks.Get().(*[blockSize]byte)}
}

func (w *blockWriter) Write(p []byte) (written int, err error) {
	for written < len(p) {
		n := copy(w.filling[w.filled:], p[written:])
		if w.filled, written = w.filled+n, written+n; w.filled < blockSize {
			break
		}
		if w.pending.Wait(); w.err != nil {
			return written, w.err
		}
		if !w.started {
			w.started = true
			bypassCache(w.file, true)
		}
		w.filling, w.writing, w.filled = w.writing, w.filling, 0
		w.pending.Go(w.writeBlock)
	}
	return written, nil
}

func (w *blockWriter) writeBlock() {
	n, err := w.file.Write(w.writing[:])
	if errors.Is(err, syscall.EINVAL) { // the file system wants another alignment
		bypassCache(w.file, false)
		_, err = w.file.Write(w.writing[n:])
	}
	w.err = err
}

// flush writes the rest, which is no whole block.
func (w *blockWriter) flush() error {
	if w.pending.Wait(); w.err != nil {
		return w.err
	}
	bypassCache(w.file, false)
	_, err := w.file.Write(w.filling[:w.filled])
	return err
}

func (w *blockWriter) release() {
	w.pending.Wait()
	blocks.Put(w.filling)
	blocks.Put(w.writing)
}
