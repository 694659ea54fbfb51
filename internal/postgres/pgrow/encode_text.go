package pgrow

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"

	"github.com/millrace/millrace/frame"
)

// AppendLine appends a row of a COPY in text.
func AppendLine(dst []byte, columns []*frame.Column, row int) []byte {
	for _, c := range columns {
		switch {
		case c.IsNull(row):
			dst = append(dst, `\N`...)
		case c.Kind == frame.String:
			dst = appendEscaped(dst, c.Bytes(row))
		case c.Kind == frame.Bytes:
			dst = AppendText(append(dst, '\\'), c, row)
		default:
			dst = c.AppendText(dst, row)
		}
		dst = append(dst, '\t')
	}
	dst[len(dst)-1] = '\n'
	return dst
}

func appendEscaped(dst, value []byte) []byte {
	const special, letters = "\\\t\n\r", `\tnr`
	for {
		at := bytes.IndexAny(value, special)
		if at < 0 {
			return append(dst, value...)
		}
		dst = append(append(dst, value[:at]...), '\\', letters[bytes.IndexByte([]byte(special), value[at])])
		value = value[at+1:]
	}
}

// AppendText appends a value that is not NULL as the server reads it.
func AppendText(dst []byte, c *frame.Column, row int) []byte {
	if c.Kind == frame.Bytes {
		return hex.AppendEncode(append(dst, `\x`...), c.Bytes(row))
	}
	return c.AppendText(dst, row)
}

// AppendArguments appends a row as the count and the values, in text, of a Bind message.
func AppendArguments(dst []byte, columns []*frame.Column, row int) []byte {
	dst = binary.BigEndian.AppendUint16(dst, uint16(len(columns)))
	for _, c := range columns {
		if dst = binary.BigEndian.AppendUint32(dst, nullLength); !c.IsNull(row) {
			start := len(dst)
			dst = AppendText(dst, c, row)
			binary.BigEndian.PutUint32(dst[start-lengthSize:], uint32(len(dst)-start))
		}
	}
	return dst
}
