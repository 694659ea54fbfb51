package tds

import (
	"encoding/binary"
	"io"

	"github.com/millrace/millrace/internal/mssql/tdstype"
	"github.com/millrace/millrace/internal/mssql/utf16le"
)

// The methods in this file read one field of a message. They record a failure
// in r.err and return zero values, so a caller checks once after several.

var le = binary.LittleEndian

// need waits until n bytes of payload are contiguous. The protocol's 16-bit
// lengths keep n small; longer fields are read in pieces.
func (r *Reader) need(n int) bool {
	for r.end-r.pos < n && r.err == nil {
		if err := r.more(); err == io.EOF {
			r.failf("the message ends %d bytes short of its last field", n-(r.end-r.pos))
		} else if err != nil {
			r.err = err
		}
	}
	return r.err == nil
}

// take returns the next n bytes, which are valid until the next read.
func (r *Reader) take(n int) []byte {
	if !r.need(n) {
		return nil
	}
	r.pos += n
	field := r.buf[r.pos-n : r.pos : r.pos]
	if r.cache.recording {
		r.cache.record(field)
	}
	return field
}

// piece returns between one and n of the next bytes.
func (r *Reader) piece(n int) []byte {
	if !r.need(1) {
		return nil
	}
	return r.take(min(n, r.end-r.pos))
}

func (r *Reader) discard(n int) {
	for n > 0 && r.err == nil {
		n -= len(r.piece(n))
	}
}

func (r *Reader) uint8() byte {
	if b := r.take(1); b != nil {
		return b[0]
	}
	return 0
}

func (r *Reader) uint16() uint16 {
	if b := r.take(2); b != nil {
		return le.Uint16(b)
	}
	return 0
}

func (r *Reader) uint32() uint32 {
	if b := r.take(4); b != nil {
		return le.Uint32(b)
	}
	return 0
}

func (r *Reader) uint64() uint64 {
	if b := r.take(8); b != nil {
		return le.Uint64(b)
	}
	return 0
}

// length reads a 32-bit length that may be at most limit.
func (r *Reader) length(limit int, what string) int {
	n := r.uint32()
	if uint64(n) > uint64(limit) {
		r.failf("%s claims to be %d bytes long", what, n)
		return 0
	}
	return int(n)
}

// shortText reads a B_VARCHAR.
func (r *Reader) shortText() string { return decodeText(r.take(2 * int(r.uint8()))) }

func (r *Reader) skipShortText() { r.discard(2 * int(r.uint8())) }
func (r *Reader) skipLongText()  { r.discard(2 * int(r.uint16())) }

// name returns a name as a string, which it makes only once for a connection
// that sees the same few names again and again.
func (r *Reader) name(utf16 []byte) string {
	const maxNames, maxNameSize = 256, 256
	name, known := r.names[string(utf16)]
	if known || len(utf16) == 0 {
		return name
	}
	if r.names == nil || len(r.names) == maxNames {
		r.names = make(map[string]string)
	}
	if name = decodeText(utf16); len(utf16) <= maxNameSize {
		r.names[string(utf16)] = name
	}
	return name
}

func (r *Reader) shortName() string { return r.name(r.take(2 * int(r.uint8()))) }

func decodeText(utf16 []byte) string {
	if len(utf16) == 0 {
		return ""
	}
	return string(utf16le.AppendUTF8(nil, utf16))
}

// A body is what is left to read of a token whose length is known.
type body struct {
	rest  []byte
	short bool // a field ran past the end
}

// take returns the next n bytes. Past the end it returns zeros, enough for any integer.
func (b *body) take(n int) []byte {
	if n > len(b.rest) {
		b.rest, b.short = nil, true
		return zeros[:min(n, len(zeros))]
	}
	field := b.rest[:n:n]
	b.rest = b.rest[n:]
	return field
}

var zeros [16]byte

func (b *body) uint8() byte        { return b.take(1)[0] }
func (b *body) uint16() uint16     { return le.Uint16(b.take(2)) }
func (b *body) uint32() uint32     { return le.Uint32(b.take(4)) }
func (b *body) shortBytes() []byte { return b.take(int(b.uint8())) }
func (b *body) shortText() string  { return decodeText(b.take(2 * int(b.uint8()))) }
func (b *body) longText() string   { return decodeText(b.take(2 * int(b.uint16()))) }

// finish returns the outcome of reading b.
func (r *Reader) finish(b *body, what string) error {
	if b.short {
		r.failf("%s is too short for its fields", what)
	}
	return r.err
}

// typeSource shows a Reader as a [tdstype.Source], whose methods are not for its users.
type typeSource struct{ *Reader }

func (s typeSource) Uint8() byte    { return s.uint8() }
func (s typeSource) Uint16() uint16 { return s.uint16() }
func (s typeSource) Name() string   { return s.shortName() }
func (s typeSource) Discard(n int)  { s.discard(n) }

// readTypeInfo reads a TYPE_INFO, as it stands in metadata or else in a request's parameters.
func (r *Reader) readTypeInfo(inRows bool) (tdstype.TypeInfo, tdstype.Codec) {
	t := tdstype.Read(typeSource{r}, inRows)
	c, err := t.Codec(inRows)
	if err != nil {
		r.failf("%v", err)
	}
	return t, c
}
