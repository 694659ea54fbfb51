// Package tdslogin is the start of a TDS connection, for clients and servers:
// the PRELOGIN and LOGIN7 messages, and the TLS handshake that travels inside
// PRELOGIN packets.
//
// Under TDS 7.4 the two sides exchange [Prelogin] messages in the clear and
// agree on a [Scope]; unless it is [Plain] they run [ClientTLS] and its server
// twin, and the client sends its [Login]. Under TDS 8.0 an ordinary TLS
// handshake comes first and the same two messages follow inside it. [Accept]
// is the server's whole part in both. The reply to a login is a token stream,
// which is package tds's to read and write.
//
// Because the transport changes between messages, nothing here reads ahead.
package tdslogin

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
)

// MessageType is the first byte of a packet.
type MessageType byte

// The messages that occur before a login is complete.
const (
	TypeReply        MessageType = 0x04
	TypeFedAuthToken MessageType = 0x08
	TypeLogin        MessageType = 0x10
	TypeSSPI         MessageType = 0x11
	TypePrelogin     MessageType = 0x12
)

const (
	// maxMessage is the protocol's limit for LOGIN7, which we hold every message
	// of the exchange to.
	maxMessage = 128<<10 - 1

	// packetSize is in force until the reply to the login changes it.
	packetSize = 4096
	headerSize = 8
	lastPacket = 0x01
)

// WriteMessage sends body as one message, with a Write for each packet.
func WriteMessage(w io.Writer, typ MessageType, body []byte) error {
	return writeMessage(w, w, typ, body)
}

func writeMessage(first, rest io.Writer, typ MessageType, body []byte) error {
	packet := make([]byte, 0, min(headerSize+len(body), packetSize))
	for w, id := first, byte(1); ; w, id = rest, id+1 {
		n, status := min(len(body), packetSize-headerSize), byte(0)
		if n == len(body) {
			status = lastPacket
		}
		packet = binary.BigEndian.AppendUint16(append(packet[:0], byte(typ), status), uint16(headerSize+n))
		packet = append(append(packet, 0, 0, id, 0), body[:n]...)
		if _, err := w.Write(packet); err != nil || status == lastPacket {
			return err
		}
		body = body[n:]
	}
}

// ReadMessage reads one message of the given type, within the protocol's limit for LOGIN7.
func ReadMessage(r io.Reader, typ MessageType) ([]byte, error) {
	return readMessage(r, r, typ)
}

func readMessage(first, rest io.Reader, typ MessageType) ([]byte, error) {
	var body bytes.Buffer
	for r := first; ; r = rest {
		h, err := readHeader(r, typ, typ)
		if err != nil {
			return nil, err
		}
		if body.Len()+h.size > maxMessage {
			return nil, fmt.Errorf("a login message is longer than the limit of %d bytes", maxMessage)
		}
		if _, err := io.CopyN(&body, r, int64(h.size)); err != nil {
			return nil, unexpectedEOF(err)
		}
		if h.last {
			return body.Bytes(), nil
		}
	}
}

type header struct {
	size int // of the payload
	last bool
}

// readHeader reads the header of a packet that must be of one of two types.
func readHeader(r io.Reader, typ, alternative MessageType) (header, error) {
	var b [headerSize]byte
	if _, err := io.ReadFull(r, b[:]); err != nil {
		return header{}, unexpectedEOF(err)
	}
	if got := MessageType(b[0]); got != typ && got != alternative {
		return header{}, fmt.Errorf("got a packet of type 0x%02x where 0x%02x was due: the peer may not speak TDS", b[0], byte(typ))
	}
	h := header{size: int(binary.BigEndian.Uint16(b[2:])) - headerSize, last: b[1]&lastPacket != 0}
	// Empty packets could continue a message for ever without reaching a limit.
	if h.size < 0 || h.size == 0 && !h.last {
		return header{}, fmt.Errorf("a packet has the impossible length %d", h.size+headerSize)
	}
	return h, nil
}

func unexpectedEOF(err error) error {
	if err == io.EOF {
		return io.ErrUnexpectedEOF
	}
	return err
}

// section returns b[offset:offset+length], if b has it.
func section(b []byte, offset, length uint32) ([]byte, bool) {
	if length == 0 {
		return nil, true // the offset of an empty field means nothing
	}
	if uint64(offset)+uint64(length) > uint64(len(b)) {
		return nil, false
	}
	return b[offset : offset+length : offset+length], true
}
