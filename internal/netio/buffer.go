// Package netio is the part of a connection that both protocols share: a read
// buffer that decoders work on in place, and the watching of contexts.
package netio

import (
	"io"
	"sync"
)

const (
	// A connection keeps idleSize between replies. One that fills it borrows a
	// buffer of streamSize, so that a long reply takes few system calls.
	idleSize   = 8 << 10
	streamSize = 256 << 10

	// Slack is the capacity that follows the buffered bytes. A decoder may load
	// a whole word or vector at the last value, and ignore what it does not need.
	Slack = 64
)

var streamBuffers = sync.Pool{New: func() any { return new([streamSize + Slack]byte) }}

// A Buffer holds bytes that have been read but not yet decoded.
type Buffer struct {
	src        io.Reader
	buf        []byte // its length excludes Slack
	start, end int
	idle       []byte
	borrowed   *[streamSize + Slack]byte
	filled     bool // the last read reached the end of buf
}

// Reset empties the buffer and makes it read from src.
func (b *Buffer) Reset(src io.Reader) {
	b.src, b.start = src, b.end
	b.Shrink()
}

// Bytes returns the buffered bytes, with at least Slack of spare capacity once
// Fill has run. The caller may rewrite them. They stay in place, even after
// Discard, until the next Fill or Shrink.
func (b *Buffer) Bytes() []byte { return b.buf[b.start:b.end] }

// Len returns the number of buffered bytes.
func (b *Buffer) Len() int { return b.end - b.start }

// Discard drops the first n buffered bytes.
func (b *Buffer) Discard(n int) {
	b.start += n
}

// Fill reads until n bytes or more are buffered. Memory grows with the bytes
// that arrive, not with n. The end of the stream is [io.ErrUnexpectedEOF] if
// some bytes are buffered, and [io.EOF] if none are.
func (b *Buffer) Fill(n int) error {
	for b.Len() < n {
		b.makeRoom(n)
		got, err := b.src.Read(b.buf[b.end:])
		b.end += got
		b.filled = b.end == len(b.buf)
		if err != nil && b.Len() < n {
			if err == io.EOF && b.Len() > 0 {
				return io.ErrUnexpectedEOF
			}
			return err
		}
	}
	return nil
}

// makeRoom leaves space after the buffered bytes, on the way to holding n.
func (b *Buffer) makeRoom(n int) {
	switch {
	case b.buf == nil:
		b.idle = make([]byte, idleSize-Slack, idleSize)
		b.moveTo(b.idle)
	case b.filled && len(b.buf) < streamSize:
		b.borrowed = streamBuffers.Get().(*[streamSize + Slack]byte)
		b.moveTo(b.borrowed[:streamSize])
	case b.Len() == len(b.buf):
		// Twofold at least, or a caller who raises n a packet at a time would copy quadratically.
		size := b.Len() + max(b.Len(), min(3*b.Len(), n-b.Len()+streamSize))
		b.moveTo(make([]byte, size, size+Slack))
	case b.start > 0:
		b.moveTo(b.buf)
	}
}

func (b *Buffer) moveTo(buf []byte) {
	b.end = copy(buf, b.Bytes())
	b.buf, b.start = buf, 0
}

// Shrink lets go of the memory that a long reply needed. Call it between replies.
func (b *Buffer) Shrink() {
	b.filled = false
	if len(b.buf) <= len(b.idle) || b.Len() > len(b.idle) {
		return
	}
	b.moveTo(b.idle)
	if b.borrowed != nil {
		streamBuffers.Put(b.borrowed)
		b.borrowed = nil
	}
}
