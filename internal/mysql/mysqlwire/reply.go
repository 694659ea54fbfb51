package mysqlwire

import (
	"encoding/binary"
	"iter"
)

// The first byte of a reply.
const (
	MarkOK        = 0x00
	MarkMoreAuth  = 0x01
	MarkLocalFile = 0xfb // the rest is the name of a file for the client to send
	MarkEOF       = 0xfe // during login, an AuthSwitch
	MarkError     = 0xff
)

// Status is the state of a session, as each OK reports it.
type Status uint16

// The bits of a Status.
const (
	StatusInTransaction Status = 1 << 0
	StatusAutocommit    Status = 1 << 1
	StatusMoreResults   Status = 1 << 3
	StatusOutParams     Status = 1 << 12
	StatusStateChanged  Status = 1 << 14
)

// An OK ends a statement: in place of rows, or after them.
type OK struct {
	AffectedRows uint64
	LastInsertID uint64
	Status       Status
	Warnings     uint16
	Info         []byte
	State        []byte // with CapSessionTrack and StatusStateChanged: see Changes
}

// Append appends the payload that answers a statement without rows.
func (ok OK) Append(dst []byte, caps Capabilities) []byte { return ok.append(dst, MarkOK, caps) }

// AppendEnd appends the payload that follows the last row.
func (ok OK) AppendEnd(dst []byte, caps Capabilities) []byte {
	if caps.Has(CapDeprecateEOF) {
		return ok.append(dst, MarkEOF, caps)
	}
	return ok.AppendEOF(dst)
}

// AppendEOF appends the short payload that, without CapDeprecateEOF, also follows
// each list of definitions.
func (ok OK) AppendEOF(dst []byte) []byte {
	dst = binary.LittleEndian.AppendUint16(append(dst, MarkEOF), ok.Warnings)
	return binary.LittleEndian.AppendUint16(dst, uint16(ok.Status))
}

func (ok OK) append(dst []byte, mark byte, caps Capabilities) []byte {
	tracked := caps.Has(CapSessionTrack) && len(ok.State) > 0
	if ok.Status &^= StatusStateChanged; tracked {
		ok.Status |= StatusStateChanged
	}
	dst = AppendLength(AppendLength(append(dst, mark), ok.AffectedRows), ok.LastInsertID)
	dst = binary.LittleEndian.AppendUint16(dst, uint16(ok.Status))
	dst = binary.LittleEndian.AppendUint16(dst, ok.Warnings)
	if tracked || len(ok.Info) > 0 {
		dst = AppendCounted(dst, ok.Info)
	}
	if tracked {
		dst = AppendCounted(dst, ok.State)
	}
	return dst
}

// ParseOK is the inverse of [OK.Append].
func ParseOK(payload []byte, caps Capabilities) (ok OK, err error) {
	c := Cursor{Rest: payload}
	c.Take(1)
	ok.AffectedRows, ok.LastInsertID = c.Length(), c.Length()
	ok.Status, ok.Warnings = Status(c.Uint(2)), uint16(c.Uint(2))
	if len(c.Rest) == 0 {
		return ok, c.check("an OK packet")
	}
	if caps.Has(CapSessionTrack) && ok.Status&StatusStateChanged != 0 {
		if ok.Info = c.Counted(); len(c.Rest) > 0 {
			ok.State = c.Counted()
		}
		return ok, c.check("an OK packet's session state")
	}
	// Servers count the text; the protocol's documents, and so some proxies, do not.
	counted := c
	if ok.Info = counted.Counted(); counted.Bad || len(counted.Rest) > 0 {
		ok.Info = c.Rest
	}
	return ok, nil
}

// IsEnd reports whether a payload among rows is their end. A text row that starts
// with the same byte holds a value too long for one packet.
func IsEnd(payload []byte) bool {
	return len(payload) > 0 && payload[0] == MarkEOF && len(payload) < MaxPayload
}

// ParseEnd is the inverse of [OK.AppendEnd].
func ParseEnd(payload []byte, caps Capabilities) (OK, error) {
	if caps.Has(CapDeprecateEOF) {
		return ParseOK(payload, caps)
	}
	return ParseEOF(payload)
}

// ParseEOF is the inverse of [OK.AppendEOF].
func ParseEOF(payload []byte) (OK, error) {
	if len(payload) < 5 || len(payload) > 8 || payload[0] != MarkEOF {
		return OK{}, malformed("an EOF packet was due")
	}
	return OK{Warnings: binary.LittleEndian.Uint16(payload[1:]), Status: Status(binary.LittleEndian.Uint16(payload[3:]))}, nil
}

// A Change is something that a statement did to its session.
type Change struct {
	Kind  byte
	Name  []byte // of a ChangeVariable
	Value []byte // of a ChangeVariable or ChangeDatabase; for other kinds, the raw entry
}

// The kinds of Change that are taken apart.
const (
	ChangeVariable = 0
	ChangeDatabase = 1
)

// Append appends the change to an OK's State.
func (ch Change) Append(state []byte) []byte {
	entry := ch.Value
	switch ch.Kind {
	case ChangeVariable:
		entry = AppendCounted(AppendCounted(nil, ch.Name), ch.Value)
	case ChangeDatabase:
		entry = AppendCounted(nil, ch.Value)
	}
	return AppendCounted(append(state, ch.Kind), entry)
}

// Changes yields the entries of State, up to any that is malformed.
func (ok OK) Changes() iter.Seq[Change] {
	return func(yield func(Change) bool) {
		for c := (Cursor{Rest: ok.State}); len(c.Rest) > 0; {
			kind, entry := byte(c.Uint(1)), Cursor{Rest: c.Counted()}
			// MariaDB may put several variables in one entry.
			for more := true; more; more = kind == ChangeVariable && len(entry.Rest) > 0 {
				change := Change{Kind: kind, Value: entry.Rest}
				switch kind {
				case ChangeVariable:
					change.Name, change.Value = entry.Counted(), entry.Counted()
				case ChangeDatabase:
					change.Value = entry.Counted()
				}
				if c.Bad || entry.Bad || !yield(change) {
					return
				}
			}
		}
	}
}

// An Error is the server's report of a failure.
type Error struct {
	Number   uint16
	SQLState [5]byte // zero in place of a greeting, where there is none
	Message  string
}

// Append appends the error's payload.
func (e Error) Append(dst []byte) []byte {
	dst = binary.LittleEndian.AppendUint16(append(dst, MarkError), e.Number)
	if e.SQLState != [5]byte{} {
		dst = append(append(dst, '#'), e.SQLState[:]...)
	}
	return append(dst, e.Message...)
}

// ParseError is the inverse of [Error.Append].
func ParseError(payload []byte) (e Error, err error) {
	c := Cursor{Rest: payload}
	c.Take(1)
	e.Number = uint16(c.Uint(2))
	if len(c.Rest) > 0 && c.Rest[0] == '#' {
		c.Take(1)
		copy(e.SQLState[:], c.Take(5))
	}
	e.Message = string(c.Rest)
	return e, c.check("an error packet")
}

// A ResultHeader starts a result set.
type ResultHeader struct {
	Columns uint64
	// Unchanged, with CapCacheMetadata, means that the definitions are not sent:
	// they are those that last came for this prepared statement.
	Unchanged bool
}

// Append appends the header's payload.
func (h ResultHeader) Append(dst []byte, caps Capabilities) []byte {
	dst = AppendLength(dst, h.Columns)
	switch {
	case !caps.Has(CapCacheMetadata):
		return dst
	case h.Unchanged:
		return append(dst, 0)
	}
	return append(dst, 1)
}

// ParseResultHeader is the inverse of [ResultHeader.Append].
func ParseResultHeader(payload []byte, caps Capabilities) (h ResultHeader, err error) {
	c := Cursor{Rest: payload}
	h.Columns = c.Length()
	h.Unchanged = caps.Has(CapCacheMetadata) && c.Uint(1) == 0
	if c.Bad || h.Columns == 0 {
		return h, malformed("a result starts with neither OK, an error nor a count of columns")
	}
	return h, nil
}

// Prepared answers ComPrepare. The definitions of the parameters follow it, and then
// those of the columns.
type Prepared struct {
	ID       uint32
	Columns  uint16
	Params   uint16
	Warnings uint16
}

// Append appends the answer's payload.
func (p Prepared) Append(dst []byte) []byte {
	dst = binary.LittleEndian.AppendUint32(append(dst, MarkOK), p.ID)
	dst = binary.LittleEndian.AppendUint16(dst, p.Columns)
	dst = binary.LittleEndian.AppendUint16(dst, p.Params)
	return binary.LittleEndian.AppendUint16(append(dst, 0), p.Warnings)
}

// ParsePrepared is the inverse of [Prepared.Append].
func ParsePrepared(payload []byte) (p Prepared, err error) {
	c := Cursor{Rest: payload}
	if c.Uint(1) != MarkOK {
		return p, malformed("a statement was neither prepared nor refused")
	}
	p.ID, p.Columns, p.Params = uint32(c.Uint(4)), uint16(c.Uint(2)), uint16(c.Uint(2))
	if len(c.Rest) >= 3 {
		p.Warnings = uint16(c.Uint(3) >> 8)
	}
	return p, c.check("the answer to a prepare")
}
