package tds

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mssql/tdstype"
	"github.com/millrace/millrace/internal/testkit"
)

// payloadOf takes the headers out of a message.
func payloadOf(wire []byte) (payload []byte) {
	for len(wire) > 0 {
		size := binary.BigEndian.Uint16(wire[2:])
		payload, wire = append(payload, wire[HeaderSize:size]...), wire[size:]
	}
	return payload
}

// cut makes a message whose first packet has first bytes of payload, and the others size.
func cut(t PacketType, payload []byte, first, size int) (packets [][]byte) {
	for n := first; ; n = size {
		n = min(n, len(payload), MaxPacketSize-HeaderSize)
		packet := append([]byte{byte(t), 0, byte((n + 8) >> 8), byte(n + 8), 0, 0, 0, 0}, payload[:n]...)
		packets = append(packets, packet)
		if payload = payload[n:]; len(payload) == 0 {
			packet[1] = byte(StatusEnd)
			return packets
		}
	}
}

func whole(t PacketType, payload []byte) []byte {
	return bytes.Join(cut(t, payload, MaxPacketSize, MaxPacketSize), nil)
}

// arrivals is a source that delivers one of its slices at a time, and then its error or io.EOF.
type arrivals struct {
	pieces [][]byte
	then   error
}

func (a *arrivals) Read(p []byte) (int, error) {
	if len(a.pieces) == 0 && a.then != nil {
		return 0, a.then
	} else if len(a.pieces) == 0 {
		return 0, io.EOF
	}
	n := copy(p, a.pieces[0])
	if a.pieces[0] = a.pieces[0][n:]; len(a.pieces[0]) == 0 {
		a.pieces = a.pieces[1:]
	}
	return n, nil
}

// repeating is a source that delivers the same bytes for ever.
type repeating struct{ all, rest []byte }

func (s *repeating) Read(p []byte) (int, error) {
	if len(s.rest) == 0 {
		s.rest = s.all
	}
	n := copy(p, s.rest)
	s.rest = s.rest[n:]
	return n, nil
}

// opened returns a Reader at the start of a message.
func opened(tb testing.TB, t PacketType, payload []byte) *Reader {
	tb.Helper()
	r := NewReader(bytes.NewReader(whole(t, payload)))
	if _, err := r.NextMessage(); err != nil {
		tb.Fatal(err)
	}
	return r
}

type output struct {
	ReturnValue
	value *frame.Frame
}

// A reply is all that a message of tokens says.
type reply struct {
	metadata      []*Metadata
	frames        []*frame.Frame
	errors, infos []Message
	status        *int32
	outputs       []output
	counts        []uint64
}

var errNoFinalDone = errors.New("the reply has no final DONE")

// A rowReader takes some of the rows that come next.
type rowReader func(*Reader, *frame.Frame) error

// plainRows reads one row, value by value.
func plainRows(r *Reader, f *frame.Frame) error {
	if r.hasColumns() {
		r.readRow(r.meta, f)
	}
	return r.err
}

func readReply(r *Reader, rows rowReader) (*reply, error) {
	got := new(reply)
	if _, err := r.NextMessage(); err != nil {
		return got, err
	}
	for final := false; ; {
		token, err := r.Peek()
		if err == io.EOF && !final {
			return got, errNoFinalDone
		} else if err == io.EOF {
			return got, nil
		} else if err == nil {
			final, err = got.add(r, token, rows)
		}
		if err != nil {
			return got, err
		}
	}
}

func (got *reply) add(r *Reader, token Token, rows rowReader) (final bool, err error) {
	switch token {
	case TokenColMetadata:
		var m *Metadata
		if m, err = r.ReadMetadata(); err == nil {
			got.metadata, got.frames = append(got.metadata, m), append(got.frames, frame.New(m.Fields...))
		}
	case TokenRow, TokenNBCRow:
		if len(got.frames) == 0 {
			return false, rows(r, frame.New())
		}
		err = rows(r, got.frames[len(got.frames)-1])
	case TokenError, TokenInfo:
		var m Message
		if m, err = r.ReadMessage(); token == TokenError {
			got.errors = append(got.errors, m)
		} else {
			got.infos = append(got.infos, m)
		}
	case TokenReturnStatus:
		got.status = new(int32)
		*got.status, err = r.ReadReturnStatus()
	case TokenReturnValue:
		o := output{value: frame.New()}
		if o.ReturnValue, err = r.ReadReturnValue(o.value); err == nil {
			got.outputs = append(got.outputs, o)
		}
	case TokenDone, TokenDoneProc, TokenDoneInProc:
		var done Done
		if done, err = r.ReadDone(); done.Status&DoneCount != 0 {
			got.counts = append(got.counts, done.Count)
		}
		final = done.Status&DoneMore == 0
	case TokenLoginAck:
		_, err = r.ReadLoginAck()
	case TokenFedAuthInfo:
		_, err = r.ReadFedAuthInfo()
	default:
		err = r.Skip()
	}
	return final, err
}

func decodePayload(payload []byte) (*reply, error) {
	return readReply(NewReader(bytes.NewReader(whole(PacketReply, payload))), (*Reader).ReadRows)
}

// texts returns every value of f, with a NULL as "NULL".
func texts(f *frame.Frame) (rows [][]string) {
	for row := range f.Len() {
		values := make([]string, f.Width())
		for i := range values {
			if values[i] = string(f.Column(i).AppendText(nil, row)); f.Column(i).IsNull(row) {
				values[i] = "NULL"
			}
		}
		rows = append(rows, values)
	}
	return rows
}

var (
	cyrillic = tdstype.Collation{0x19, 0x04, 0xD0, 0, 0}
	chinese  = tdstype.Collation{0x04, 0x08, 0xD0, 0, 0}
	japan    = tdstype.Collation{0x11, 0x04, 0xD0, 0, 0}
)

func typeOf(declaration string, collation tdstype.Collation) tdstype.TypeInfo {
	if declaration == "udt" {
		return tdstype.TypeInfo{Type: tdstype.TypeUDT, Size: tdstype.SizeMax, UDT: "geography"}
	}
	t, err := tdstype.ParseType(declaration, collation)
	if err != nil {
		panic(err)
	}
	return t
}

// columnsOf returns columns of the given types. One that ends in "!" is NOT NULL.
func columnsOf(declarations ...string) []Column {
	columns := make([]Column, len(declarations))
	for i, d := range declarations {
		d, notNull := strings.CutSuffix(d, "!")
		c := Column{Name: "c" + string(rune('a'+i%26)), Flags: FlagNullable, TypeInfo: typeOf(d, tdstype.Latin1)}
		if fixed := c.NotNull().Type; notNull && fixed != c.Type {
			c.Type = fixed
		}
		if notNull {
			c.Flags = 0
		}
		columns[i] = c
	}
	return columns
}

func frameFor(columns []Column) *frame.Frame {
	fields := make([]frame.Field, len(columns))
	for i := range columns {
		fields[i] = columns[i].Field()
	}
	return frame.New(fields...)
}

var finalDone = AppendDone(nil, Done{Token: TokenDone})

// resultOf returns the payload of a result that has the given bytes for rows.
func resultOf(columns []Column, rows ...[]byte) []byte {
	return append(append(AppendMetadata(nil, columns), bytes.Join(rows, nil)...), finalDone...)
}

// encodeResult returns the packets of a result that holds f.
func encodeResult(tb testing.TB, columns []Column, f *frame.Frame, packetSize int) []byte {
	tb.Helper()
	var wire bytes.Buffer
	w := NewWriter(&wire, packetSize)
	w.Begin(PacketReply, 0)
	w.Buf = AppendMetadata(w.Buf, columns)
	testkit.Check(tb, NewEncoder(columns, Result).WriteRows(w, f))
	w.Buf = append(w.Buf, finalDone...)
	testkit.Check(tb, w.End())
	return wire.Bytes()
}

func stringFrame(values ...string) *frame.Frame {
	f := frame.New(frame.Field{Name: "ca", Type: frame.Type{Kind: frame.String}})
	for _, v := range values {
		if v == "NULL" {
			f.Column(0).AppendNull()
		} else {
			f.Column(0).AppendString(v)
		}
	}
	return f
}
