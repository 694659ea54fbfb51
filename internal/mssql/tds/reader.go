package tds

import (
	"encoding/binary"
	"fmt"
	"io"
	"time"

	"github.com/millrace/millrace/internal/netio"
)

// joinSize is how much payload is made contiguous at a time: enough rows to pay
// for a pass over the columns, and few enough to stay in the nearest cache.
const joinSize = 16 << 10

// A Reader decodes the messages that arrive on one connection. After an error
// every later call fails too, with two exceptions: ErrIgnored, and an error of
// the source, such as a timeout, met by NextMessage or Peek.
//
// A Reader is not safe for concurrent use.
type Reader struct {
	Limits Limits
	// Location goes into the fields of dates and times. Set it before reading.
	Location *time.Location

	in  netio.Buffer
	err error

	// buf is what in holds. buf[pos:end] is payload ready to decode, and buf[raw:]
	// arrived after it, headers and all. The gap is left by the headers taken out.
	buf           []byte
	pos, end, raw int

	header Header
	left   int  // payload of the current packet that is still at or beyond raw
	open   bool // more packets of this message will follow

	meta    *Metadata // of the current result
	cache   metadataCache
	names   map[string]string // by their UTF-16
	scratch scratch
}

// NewReader returns a Reader that is between messages.
func NewReader(src io.Reader) *Reader {
	r := new(Reader)
	r.in.Reset(src)
	return r
}

// Buffered returns the number of bytes received and not yet decoded.
func (r *Reader) Buffered() int { return r.end - r.pos + len(r.buf) - r.raw }

// Err returns the error that made the Reader unusable, if any.
func (r *Reader) Err() error { return r.err }

// Release lets go of the memory that a long message needed. Call it between
// messages; the Reader stays usable.
func (r *Reader) Release() {
	r.dropDecoded()
	r.in.Shrink()
	r.buf = r.in.Bytes()
	r.scratch.release()
	r.cache.release()
	if r.pos == r.end && r.left == 0 && !r.open {
		r.meta = nil
	}
}

// NextMessage discards what is left of the current message and waits for the next.
// It returns io.EOF if the source ends between messages.
func (r *Reader) NextMessage() (Header, error) {
	if err := r.SkipMessage(); err != nil && err != ErrIgnored {
		return Header{}, err
	}
	r.err = nil
	for len(r.buf)-r.raw < HeaderSize {
		if err := r.receive(); err != nil {
			if err == errCut && r.Buffered() == 0 {
				err = io.EOF
			}
			return Header{}, err
		}
	}
	r.meta = nil
	r.header = Header{PacketType(r.buf[r.raw]), Status(r.buf[r.raw+1])}
	r.takeHeader()
	r.pos, r.end = r.raw, r.raw
	if r.err == ErrIgnored {
		return r.header, nil // reported by the first read of the message
	}
	return r.header, r.err
}

// SkipMessage discards what is left of the current message.
func (r *Reader) SkipMessage() error {
	withdrawn := false
	for {
		if r.err == ErrIgnored {
			r.err, withdrawn = nil, true
		}
		r.pos = r.end
		switch err := r.more(); {
		case err == io.EOF && withdrawn:
			return r.fail(ErrIgnored)
		case err == io.EOF:
			return nil
		case err != nil && err != ErrIgnored:
			return err
		}
	}
}

// Read reads the payload of the current message, and returns io.EOF at its end.
func (r *Reader) Read(p []byte) (int, error) {
	if err := r.await(); err != nil {
		return 0, err
	}
	n := copy(p, r.buf[r.pos:r.end])
	r.pos += n
	return n, nil
}

// AppendRest appends what is left of the current message to dst, and refuses
// more than limit bytes.
func (r *Reader) AppendRest(dst []byte, limit int) ([]byte, error) {
	for room := limit; ; r.pos = r.end {
		if err := r.await(); err == io.EOF {
			return dst, nil
		} else if err != nil {
			return dst, r.fail(err)
		}
		if room -= r.end - r.pos; room < 0 {
			return dst, r.fail(pastLimit("a message", limit, "bytes"))
		}
		dst = append(dst, r.buf[r.pos:r.end]...)
	}
}

// await waits until there is payload to decode, or the message ends.
func (r *Reader) await() error {
	if r.pos < r.end {
		return r.err
	}
	return r.more()
}

// more waits until it has added to the payload. It returns io.EOF at the end of
// the message.
func (r *Reader) more() error {
	for !r.join(joinSize) {
		if r.err != nil {
			return r.err
		}
		if r.left == 0 && !r.open {
			return io.EOF
		}
		if err := r.receive(); err != nil {
			return err
		}
	}
	return r.err
}

// join adds packets that have already arrived to the payload, at least one and
// then until it has size bytes. It reports whether the payload grew.
func (r *Reader) join(size int) (grew bool) {
	for r.err == nil && (!grew || r.end-r.pos < size) {
		if r.left == 0 {
			if !r.open || len(r.buf)-r.raw < HeaderSize {
				break
			}
			r.takeHeader()
			continue
		}
		n := min(r.left, len(r.buf)-r.raw)
		if n == 0 {
			break
		}
		// Close the gap by moving the shorter side. That is usually the start of
		// one row, so large packets are decoded where they landed.
		if r.end != r.raw && r.end-r.pos <= n {
			r.closeGap()
		} else if r.end != r.raw {
			copy(r.buf[r.end:], r.buf[r.raw:r.raw+n])
		}
		r.end, r.raw, r.left = r.end+n, r.raw+n, r.left-n
		grew = true
	}
	return grew
}

func (r *Reader) takeHeader() {
	h := r.buf[r.raw : r.raw+HeaderSize]
	size := int(binary.BigEndian.Uint16(h[2:]))
	status := Status(h[1])
	switch {
	case size < HeaderSize, size == HeaderSize && status&StatusEnd == 0:
		r.failf("a packet claims to be %d bytes long", size)
		return
	case PacketType(h[0]) == PacketAttention && r.open && r.header.Type != PacketReply && r.header.Type != PacketAttention:
		// Some clients give up a request this way. The attention is the next message.
		r.err, r.open = ErrIgnored, false
		return
	case PacketType(h[0]) != r.header.Type:
		r.failf("a packet of type %d interrupts a message of type %d", h[0], r.header.Type)
		return
	case status&(StatusEnd|StatusIgnore) == StatusEnd|StatusIgnore:
		r.err = ErrIgnored
	}
	r.raw += HeaderSize
	r.left, r.open = size-HeaderSize, status&StatusEnd == 0
}

// receive waits for more bytes from the source. Offsets into buf do not survive it.
func (r *Reader) receive() error {
	r.dropDecoded()
	err := r.in.Fill(r.in.Len() + 1)
	r.buf = r.in.Bytes()
	if err == io.EOF || err == io.ErrUnexpectedEOF {
		return errCut
	}
	return err
}

// dropDecoded gives the buffer back the bytes before pos, and the gap too when
// that takes less than it frees.
func (r *Reader) dropDecoded() {
	if r.end-r.pos <= r.raw-r.end {
		r.closeGap()
	}
	r.in.Discard(r.pos)
	r.pos, r.end, r.raw = 0, r.end-r.pos, r.raw-r.pos
}

// closeGap moves the payload up against the bytes that follow it.
func (r *Reader) closeGap() {
	have := r.end - r.pos
	copy(r.buf[r.raw-have:], r.buf[r.pos:r.end])
	r.pos, r.end = r.raw-have, r.raw
}

// fail makes err final, unless another error came first, and returns the final one.
func (r *Reader) fail(err error) error {
	if r.err == nil {
		r.err = err
	}
	return r.err
}

func (r *Reader) failf(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf("%w: %s", ErrMalformed, fmt.Sprintf(format, args...))
	}
}
