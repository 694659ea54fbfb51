// Package tds reads and writes the Tabular Data Stream protocol of SQL Server,
// versions 7.2 to 8.0, for both ends of a connection. It knows nothing of
// dialing, logging in, or what to do about an error.
//
// A TDS message is cut into packets with 8-byte headers, with no regard for what
// it holds. A [Reader] joins the payloads again inside its read buffer, and a
// [Writer] cuts them. A reply is a stream of tokens, read like this:
//
//	r.NextMessage()
//	for {
//		token, err := r.Peek() // io.EOF ends the message
//		switch token {
//		case TokenColMetadata:
//			meta, err := r.ReadMetadata() // meta.Fields describes the frame
//		case TokenRow, TokenNBCRow:
//			err := r.ReadRows(f) // all the rows that have arrived
//		case TokenDone, TokenDoneProc, TokenDoneInProc:
//			done, err := r.ReadDone()
//		default:
//			err := r.Skip()
//		}
//	}
//
// Rows are decoded in two steps: one finds where the values lie in the buffer,
// and the other converts them a column at a time. A row that has not fully
// arrived, or that holds a value in several chunks, is read value by value
// instead, so that no size of row needs a larger buffer.
//
// Package tdstype has the types, and converts their values.
//
// Tokens are written by appending them to [Writer.Buf], and rows by an [Encoder].
package tds

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/millrace/millrace/internal/mssql/tdstype"
)

// A PacketType says what a message holds.
type PacketType byte

// The types of message.
const (
	PacketBatch       PacketType = 1
	PacketRPC         PacketType = 3
	PacketReply       PacketType = 4
	PacketAttention   PacketType = 6
	PacketBulk        PacketType = 7
	PacketTransaction PacketType = 14
	PacketLogin       PacketType = 16
)

// A Status holds the flags of a packet header.
type Status byte

// The flags of a packet header.
const (
	StatusEnd                  Status = 0x01 // the last packet of its message
	StatusIgnore               Status = 0x02 // the sender withdraws the message
	StatusReset                Status = 0x08 // reset the session first
	StatusResetKeepTransaction Status = 0x10
)

// Packet sizes, header included.
const (
	HeaderSize        = 8
	MinPacketSize     = 512
	DefaultPacketSize = 4096
	MaxPacketSize     = 32767
	// MaxSecurePacketSize is the most under TLS, where a packet must fit one record.
	MaxSecurePacketSize = 16383
)

// A Header is what the first packet of a message says about it.
type Header struct {
	Type   PacketType
	Status Status
}

var (
	// ErrMalformed is wrapped by errors about bytes that break the protocol.
	ErrMalformed = tdstype.ErrMalformed
	// ErrLimit is wrapped by errors about input that exceeds the Limits.
	ErrLimit = tdstype.ErrLimit
	// ErrIgnored reports a message that its sender withdrew part way. The stream
	// is still in step: NextMessage goes on with the next message.
	ErrIgnored = errors.New("the sender withdrew its TDS message")

	errCut = fmt.Errorf("the connection closed in the middle of a TDS message: %w", io.ErrUnexpectedEOF)
)

// Limits bound what a Reader accepts. A zero field means its default.
type Limits struct {
	ValueSize int // bytes of one value, on the wire
	RowSize   int // bytes of one row, or of all the parameters of a call, on the wire
	Columns   int // columns of a result, or parameters of a call
}

// The default Limits.
const (
	defaultValueSize = 1<<31 - 1 // the largest that SQL Server stores
	defaultRowSize   = math.MaxInt
	DefaultColumns   = 32768
)

func (l *Limits) valueSize() int { return cmp.Or(l.ValueSize, defaultValueSize) }
func (l *Limits) rowSize() int   { return cmp.Or(l.RowSize, defaultRowSize) }
func (l *Limits) columns() int   { return cmp.Or(l.Columns, DefaultColumns) }

// A LimitError is an [ErrLimit] that says what was too large.
type LimitError = tdstype.LimitError

func pastLimit(what string, limit int, unit string) error {
	return &LimitError{What: what, Limit: limit, Unit: unit}
}
