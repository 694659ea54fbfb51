package mysqlwire

import (
	"encoding/binary"
	"math"
)

// The first byte of a command. ComInitDB, ComQuery and ComPrepare go on with their
// text, and the other statement commands with the statement's ID.
const (
	ComQuit            = 0x01 // has no reply
	ComInitDB          = 0x02
	ComQuery           = 0x03
	ComPing            = 0x0e
	ComPrepare         = 0x16
	ComExecute         = 0x17
	ComLongData        = 0x18 // has no reply
	ComCloseStatement  = 0x19 // has no reply
	ComResetStatement  = 0x1a
	ComSetOption       = 0x1b
	ComResetConnection = 0x1f
)

// AppendStatementCommand appends a command and the ID of its statement.
func AppendStatementCommand(dst []byte, command byte, id uint32) []byte {
	return binary.LittleEndian.AppendUint32(append(dst, command), id)
}

// LongDataOverhead is what AppendLongData adds to a part.
const LongDataOverhead = 7

// AppendLongData appends a command that sends the next part of a parameter ahead of ComExecute.
func AppendLongData[S string | []byte](dst []byte, id uint32, param int, part S) []byte {
	dst = AppendStatementCommand(dst, ComLongData, id)
	return append(binary.LittleEndian.AppendUint16(dst, uint16(param)), part...)
}

// A ParamType is a parameter's column type, with its sign in the top bit.
type ParamType uint16

// The types that an [Execute] sends.
const (
	ParamBool    ParamType = 0x0001
	ParamDouble  ParamType = 0x0005
	ParamNull    ParamType = 0x0006
	ParamInt     ParamType = 0x0008
	ParamUint    ParamType = 0x8008
	ParamDecimal ParamType = 0x00f6
	ParamBlob    ParamType = 0x00fc
	ParamString  ParamType = 0x00fe
)

// An Execute builds the payload of ComExecute. Give it each parameter in turn.
type Execute struct {
	Payload []byte

	nulls, types int // where those parts start
	next         int
}

// BeginExecute starts the command at the end of dst.
func BeginExecute(dst []byte, id uint32, params int) Execute {
	const noCursor, once, typesFollow = 0, 1, 1
	dst = append(AppendStatementCommand(dst, ComExecute, id), noCursor, once, 0, 0, 0)
	if params == 0 {
		return Execute{Payload: dst}
	}
	e := Execute{nulls: len(dst)}
	dst = append(append(dst, make([]byte, (params+7)/8)...), typesFollow)
	e.types = len(dst)
	e.Payload = append(dst, make([]byte, 2*params)...)
	return e
}

func (e *Execute) declare(t ParamType) {
	binary.LittleEndian.PutUint16(e.Payload[e.types+2*e.next:], uint16(t))
	e.next++
}

// Null adds a NULL.
func (e *Execute) Null() {
	e.Payload[e.nulls+e.next/8] |= 1 << (e.next % 8)
	e.declare(ParamNull)
}

// Bool adds a TINYINT of 0 or 1.
func (e *Execute) Bool(v bool) {
	e.declare(ParamBool)
	if e.Payload = append(e.Payload, 0); v {
		e.Payload[len(e.Payload)-1] = 1
	}
}

// Int adds a BIGINT.
func (e *Execute) Int(v int64) { e.word(ParamInt, uint64(v)) }

// Uint adds a BIGINT UNSIGNED.
func (e *Execute) Uint(v uint64) { e.word(ParamUint, v) }

// Float adds a DOUBLE.
func (e *Execute) Float(v float64) { e.word(ParamDouble, math.Float64bits(v)) }

func (e *Execute) word(t ParamType, bits uint64) {
	e.declare(t)
	e.Payload = binary.LittleEndian.AppendUint64(e.Payload, bits)
}

// Text adds a ParamString, which is in the session's character set, a ParamDecimal or a ParamBlob.
func (e *Execute) Text(t ParamType, v string) {
	e.declare(t)
	e.Payload = AppendCounted(e.Payload, v)
}

// Bytes is Text for a slice.
func (e *Execute) Bytes(t ParamType, v []byte) {
	e.declare(t)
	e.Payload = AppendCounted(e.Payload, v)
}

// Long is Text for a value that ComLongData sends.
func (e *Execute) Long(t ParamType) { e.declare(t) }
