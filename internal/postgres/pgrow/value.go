package pgrow

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/text"
)

// A reader appends one value that is not NULL, and reports whether it was one of its type.
// Readers are the plain path, with which the kernels must agree.
type reader func(c *frame.Column, v []byte) bool

// readerFor returns nil for a type whose binary form is unknown.
func readerFor(column Column, t frame.Type) reader {
	switch {
	case !column.IsBinary && t.Kind == frame.Bytes:
		return readHex
	case !column.IsBinary && t.Kind != frame.String:
		return func(c *frame.Column, v []byte) bool { return convert.AppendParsed(c, v) == nil }
	case !column.IsBinary, t.Kind == frame.Bytes, IsText(column.OID):
		return readBytes
	case t.Kind.IsDecimal():
		return readDecimal
	}
	return binaryReaders[column.OID]
}

var binaryReaders = map[uint32]reader{
	pgtype.BoolOID:   fixed(1, func(bits uint64) (bool, bool) { return bits == 1, bits <= 1 }),
	pgtype.Int2OID:   fixed(2, integer[int16]),
	pgtype.Int4OID:   fixed(4, integer[int32]),
	pgtype.Int8OID:   fixed(8, integer[int64]),
	pgtype.OIDOID:    fixed(4, integer[uint32]),
	pgtype.XIDOID:    fixed(4, integer[uint32]),
	pgtype.CIDOID:    fixed(4, integer[uint32]),
	pgtype.Float4OID: fixed(4, func(bits uint64) (float32, bool) { return math.Float32frombits(uint32(bits)), true }),
	pgtype.Float8OID: fixed(8, func(bits uint64) (float64, bool) { return math.Float64frombits(bits), true }),

	pgtype.DateOID:        fixed(4, func(bits uint64) (int32, bool) { return dateOf(int32(bits)) }),
	pgtype.TimeOID:        fixed(8, func(bits uint64) (int64, bool) { return nanosOf(int64(bits)) }),
	pgtype.TimestampOID:   fixed(8, func(bits uint64) (int64, bool) { return ticksOf(int64(bits)) }),
	pgtype.TimestamptzOID: fixed(8, func(bits uint64) (int64, bool) { return ticksOf(int64(bits)) }),

	pgtype.UUIDOID:     readUUID,
	pgtype.IntervalOID: readInterval,
	pgtype.NumericOID:  readNumericText,
	pgtype.JSONBOID:    readJSONB,
}

func integer[T int16 | int32 | int64 | uint32](bits uint64) (T, bool) { return T(bits), true }

func fixed[T frame.Element](width int, from func(bits uint64) (T, bool)) reader {
	return func(c *frame.Column, v []byte) bool {
		if len(v) != width {
			return false
		}
		var bits uint64
		for _, b := range v {
			bits = bits<<8 | uint64(b)
		}
		value, ok := from(bits)
		frame.Append(c, value)
		return ok
	}
}

func readBytes(c *frame.Column, v []byte) bool {
	c.AppendBytes(v)
	return true
}

func readHex(c *frame.Column, v []byte) bool {
	digits, isHex := bytes.CutPrefix(v, []byte(`\x`))
	offsets, data := c.Buffers()
	data, err := hex.AppendDecode(data, digits)
	c.SetBuffers(append(offsets, int32(len(data))), data)
	return isHex && err == nil
}

func readUUID(c *frame.Column, v []byte) bool {
	if len(v) != 16 {
		return false
	}
	frame.Append(c, [16]byte(v))
	return true
}

func readInterval(c *frame.Column, v []byte) bool {
	if len(v) != 16 {
		return false
	}
	offsets, data := c.Buffers()
	data = text.AppendInterval(data, text.Interval{
		Micros: int64(binary.BigEndian.Uint64(v)), Days: int32(binary.BigEndian.Uint32(v[8:])), Months: int32(binary.BigEndian.Uint32(v[12:])),
	})
	c.SetBuffers(append(offsets, int32(len(data))), data)
	return true
}

// jsonbVersion comes before the text of a jsonb in binary.
const jsonbVersion = 1

func readJSONB(c *frame.Column, v []byte) bool {
	return len(v) > 0 && v[0] == jsonbVersion && readBytes(c, v[1:])
}
