// Package mysqlwire is the MySQL client/server protocol, in both directions and
// free of dialing and policy. Column definitions and rows are package mysqlrow's.
//
// A [Stream] cuts a connection into numbered packets, compressed or not. Each
// message has a Parse function that takes a packet's payload, and an Append method
// that makes one:
//
//	s.End(mysqlwire.OK{AffectedRows: 1}.Append(s.Begin(), capabilities))
//	err := s.Flush()
//
// Byte slices in a parsed message are parts of the payload, which is valid until
// the stream is next read.
package mysqlwire

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/millrace/millrace/internal/netio"
)

const (
	// HeaderSize is the length (three bytes) and sequence number before each payload.
	HeaderSize = 4
	// MaxPayload is the most that one packet holds. A packet this full goes on in the next.
	MaxPayload = 1<<24 - 1

	idleOutput = 16 << 10
)

var (
	// ErrMalformed is wrapped by every error about a message's contents.
	ErrMalformed = errors.New("malformed packet")
	// ErrSequence is wrapped by the error for a packet with the wrong number.
	ErrSequence = errors.New("commands out of sync")
	// ErrTooLarge is the error for a payload over [Stream.Limit].
	ErrTooLarge = errors.New("packet too large")
)

// A Stream reads and writes the packets of one connection.
type Stream struct {
	// Limit is the largest payload that Read accepts.
	Limit int
	// Seq is the number of the next packet, in either direction.
	Seq byte
	// Out holds whole packets until Flush. An encoder may append its own, advancing Seq.
	Out []byte

	in   netio.Buffer
	conn io.ReadWriter
	zip  *compression
}

// Reset makes the stream use conn, without compression, and drops what it had buffered.
// It leaves Seq alone, as the start of TLS must.
func (s *Stream) Reset(conn io.ReadWriter) {
	s.conn, s.zip, s.Out = conn, nil, s.Out[:0]
	s.in.Reset(conn)
}

// Restart begins a new command, whose packets are numbered from 0.
func (s *Stream) Restart() {
	s.Seq = 0
	if s.zip != nil {
		s.zip.seq = 0
	}
}

// Read returns the next payload, joined if it spans packets. It may be empty.
// After an error the stream is of no more use.
func (s *Stream) Read() ([]byte, error) {
	end, total := 0, 0
	for size := MaxPayload; size == MaxPayload; end += HeaderSize + size {
		if err := s.in.Fill(end + HeaderSize); err != nil {
			return nil, err
		}
		header := s.in.Bytes()[end:]
		size = uint24(header)
		if header[3] != s.Seq && s.zip == nil && (end > 0 || !s.isParting(size)) {
			return nil, fmt.Errorf("%w: packet %d came in place of packet %d", ErrSequence, header[3], s.Seq)
		}
		s.Seq = s.in.Bytes()[end+3] + 1
		if size > s.Limit-total {
			return nil, ErrTooLarge
		}
		total += size
		if err := s.in.Fill(end + HeaderSize + size); err != nil {
			return nil, err
		}
	}
	packets := s.in.Bytes()[:end]
	s.in.Discard(end)
	payload := packets[HeaderSize:]
	for to, from := MaxPayload, MaxPayload+HeaderSize; to < total; to, from = to+MaxPayload, from+MaxPayload+HeaderSize {
		copy(payload[to:], payload[from:min(from+MaxPayload, len(payload))])
	}
	return payload[:total], nil
}

// isParting reports whether the next packet is an error. A server that hangs up on
// an idle or oversized request numbers its last words as it likes.
func (s *Stream) isParting(size int) bool {
	return size >= 3 && size < 1<<16 && s.in.Fill(HeaderSize+1) == nil && s.in.Bytes()[HeaderSize] == MarkError
}

// Peek returns the bytes that have arrived, headers included, and the number that
// their first packet should have. They have [netio.Slack] of spare capacity.
func (s *Stream) Peek() (packets []byte, seq byte) {
	packets = s.in.Bytes()
	if s.zip != nil && len(packets) >= HeaderSize {
		return packets, packets[3] // under compression, servers renumber as they flush
	}
	return packets, s.Seq
}

// Consume drops the first size bytes of what Peek returned, which are count whole packets.
func (s *Stream) Consume(size, count int) {
	_, first := s.Peek()
	s.Seq = first + byte(count)
	s.in.Discard(size)
}

// Arrived returns the next payload if all of it is here and in one packet, and nil
// if Read might have to wait. It consumes nothing.
func (s *Stream) Arrived() []byte {
	packets := s.in.Bytes()
	if len(packets) < HeaderSize {
		return nil
	}
	size := uint24(packets)
	if size == MaxPayload || size > len(packets)-HeaderSize {
		return nil
	}
	return packets[HeaderSize : HeaderSize+size]
}

// Await waits until the next packet is here, unless it is over Limit or the start of a longer payload.
func (s *Stream) Await() error {
	if err := s.in.Fill(HeaderSize); err != nil {
		return err
	}
	if size := uint24(s.in.Bytes()); size < MaxPayload && size <= s.Limit {
		return s.in.Fill(HeaderSize + size)
	}
	return nil
}

// HasUnread reports whether bytes have arrived that nothing has consumed.
func (s *Stream) HasUnread() bool {
	return s.in.Len() > 0 || s.zip != nil && (len(s.zip.plain) > 0 || s.zip.in.Len() > 0)
}

// Begin returns a buffer to append one payload to and pass to End. A buffer that
// is dropped instead leaves no trace.
func (s *Stream) Begin() []byte { return append(s.Out, 0, 0, 0, 0) }

// Size returns the length of the payload that has been appended to Begin's buffer.
func (s *Stream) Size(buf []byte) int { return len(buf) - len(s.Out) - HeaderSize }

// End adds the payload in buf to Out, as however many packets it takes.
func (s *Stream) End(buf []byte) {
	start, size := len(s.Out), s.Size(buf)
	full := size / MaxPayload
	buf = slices.Grow(buf, full*HeaderSize)[:len(buf)+full*HeaderSize]
	for i := full; i >= 0; i-- {
		packet := buf[start+i*(HeaderSize+MaxPayload):]
		part := min(size-i*MaxPayload, MaxPayload)
		if i > 0 {
			copy(packet[HeaderSize:][:part], buf[start+HeaderSize+i*MaxPayload:])
		}
		putUint24(packet, part)
		packet[3] = s.Seq + byte(i)
	}
	s.Seq += byte(full + 1)
	s.Out = buf
}

// Flush writes Out.
func (s *Stream) Flush() error {
	out := s.Out
	s.Out = out[:0]
	if len(out) == 0 {
		return nil
	}
	if s.zip != nil {
		err := s.zip.write(s.conn, out)
		s.Seq = s.zip.seq
		return err
	}
	_, err := s.conn.Write(out)
	return err
}

// Shrink lets go of the memory that a large message needed. Call it between commands.
func (s *Stream) Shrink() {
	s.in.Shrink()
	if cap(s.Out) > idleOutput && len(s.Out) == 0 {
		s.Out = nil
	}
	if s.zip != nil {
		s.zip.shrink()
	}
}

func uint24(b []byte) int { return int(b[0]) | int(b[1])<<8 | int(b[2])<<16 }

func putUint24(b []byte, n int) { b[0], b[1], b[2] = byte(n), byte(n>>8), byte(n>>16) }
