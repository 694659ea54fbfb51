package tds

import (
	"encoding/binary"
	"io"
)

// keptBuffer is the largest scratch space that outlives the message it grew for.
const keptBuffer = 256 << 10

// A Writer cuts messages into packets. Between Begin and End, append the payload
// to Buf; a long message calls Flush now and then to keep Buf small. After a
// failed write every later call fails too.
type Writer struct {
	// Buf holds room for a header, and then the payload not yet sent. Only append
	// to it, or cut it back to a length it had since the last Flush.
	Buf []byte
	// Coalesce sends several packets in one write. It suits a server; SQL Server
	// expects each packet from a client to start a TLS record.
	Coalesce bool
	// SPID is the session number that a server puts in its headers.
	SPID uint16

	dst    io.Writer
	size   int
	header Header
	number byte
	sent   int64
	out    []byte
	err    error
}

// NewWriter returns a Writer of packets that are packetSize bytes long.
func NewWriter(dst io.Writer, packetSize int) *Writer {
	w := &Writer{dst: dst}
	w.SetPacketSize(packetSize)
	return w
}

// SetPacketSize sets the size of the packets of later messages, brought into the
// range that the protocol allows.
func (w *Writer) SetPacketSize(n int) { w.size = min(max(n, MinPacketSize), MaxPacketSize) }

// PacketSize returns the size of a full packet.
func (w *Writer) PacketSize() int { return w.size }

// Sent returns how many bytes of the current or last message the destination took.
func (w *Writer) Sent() int64 { return w.sent }

// Begin starts a message, and drops any payload not yet sent. The status, zero
// or a request to reset, goes on the first packet.
func (w *Writer) Begin(t PacketType, status Status) {
	w.header, w.number, w.sent = Header{t, status}, 0, 0
	w.Buf = append(w.Buf[:0], zeros[:HeaderSize]...)
}

// Write appends p to the message, and sends the packets that this fills.
func (w *Writer) Write(p []byte) (int, error) {
	w.Buf = append(w.Buf, p...)
	return len(p), w.Flush()
}

// Flush sends the full packets in Buf, but for one that may be the last.
func (w *Writer) Flush() error {
	payload := w.size - HeaderSize
	return w.send((len(w.Buf)-HeaderSize-1)/payload*payload, 0)
}

// Push sends everything in Buf without ending the message. The last packet may
// be short, which only a server is allowed; more payload must follow.
func (w *Writer) Push() error { return w.send(len(w.Buf)-HeaderSize, 0) }

// End sends the rest of the message.
func (w *Writer) End() error {
	err := w.send(len(w.Buf)-HeaderSize, StatusEnd)
	if cap(w.Buf) > keptBuffer {
		w.Buf = nil
	}
	return err
}

// send sends the first n bytes of payload, with last as the status of the final packet.
func (w *Writer) send(n int, last Status) error {
	if w.err != nil || n <= 0 && last == 0 {
		return w.err
	}
	payload := w.size - HeaderSize
	for at, final := 0, false; !final && w.err == nil; at += payload {
		// Each header overwrites the end of the packet before, which has been sent.
		packet := w.Buf[at : HeaderSize+min(at+payload, n)]
		if final = at+payload >= n; final {
			w.header.Status |= last
		}
		w.putHeader(packet)
		if !w.Coalesce || final && len(w.out) == 0 {
			w.write(packet)
		} else if w.out = append(w.out, packet...); final || len(w.out) >= keptBuffer/2 {
			w.write(w.out)
			w.out = w.out[:0]
		}
	}
	w.Buf = append(w.Buf[:HeaderSize], w.Buf[HeaderSize+n:]...)
	return w.err
}

func (w *Writer) putHeader(packet []byte) {
	w.number++
	packet[0], packet[1] = byte(w.header.Type), byte(w.header.Status)
	binary.BigEndian.PutUint16(packet[2:], uint16(len(packet)))
	binary.BigEndian.PutUint16(packet[4:], w.SPID)
	packet[6], packet[7] = w.number, 0
	w.header.Status = 0
}

func (w *Writer) write(p []byte) {
	n, err := w.dst.Write(p)
	w.sent += int64(n)
	w.err = err
}
