package pgrow

import (
	"encoding/binary"

	"github.com/millrace/millrace/frame"
)

// PassesTo reports whether a result's values, as they come, are those of a binary COPY into another column.
func (c Column) PassesTo(other Column) bool {
	return c.OID == other.OID && c.Modifier == other.Modifier && (IsText(c.OID) || c.IsBinary && c.Type().Kind != frame.String)
}

// SizeOf returns the size of the message that starts buf.
func SizeOf(buf []byte) int { return 1 + int(binary.BigEndian.Uint32(buf[1:])) }

// Pack is Decode for rows that go on to a binary COPY, whose rows are a result's without
// their headers. It appends each as one value, and leaves it to that server to read them.
func (d *Decoder) Pack(f *frame.Frame, buf []byte) (consumed int, err error) {
	offsets, data := f.Column(0).Buffers()
	for startsRow(buf[consumed:]) {
		row := buf[consumed:][:SizeOf(buf[consumed:])]
		if len(row) < rowHeader || int(binary.BigEndian.Uint16(row[HeaderSize:])) != len(d.readers) {
			err = errRow
			break
		}
		data = append(data, row[HeaderSize:]...)
		offsets, consumed = append(offsets, int32(len(data))), consumed+len(row)
	}
	f.Column(0).SetBuffers(offsets, data)
	return consumed, err
}
