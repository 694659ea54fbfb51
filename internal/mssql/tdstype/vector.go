package tdstype

import (
	"bytes"
	"fmt"
	"math"
	"strconv"

	"github.com/millrace/millrace/frame"
)

// A vector is a header and then its elements. A frame holds it as SQL Server
// spells one, a JSON array, with as many digits as tell each element apart.
const (
	vectorHeaderSize  = 8
	vectorElementSize = 4
	vectorFormat      = 0xA9
	vectorVersion     = 1
	vectorOfFloat32   = 0 // the one type of element in that version, and a vector type's Scale
)

func vectorDimensions(size int) int { return (size - vectorHeaderSize) / vectorElementSize }

func isVectorSize(size int) bool {
	return size > vectorHeaderSize && size <= MaxShortSize && size%vectorElementSize == 0
}

func appendVectorHeader(dst []byte, size int) []byte {
	return append(le.AppendUint16(append(dst, vectorFormat, vectorVersion), uint16(vectorDimensions(size))), vectorOfFloat32, 0, 0, 0)
}

func decodeVectors(dst *frame.Column, buf []byte, cells []Cell) error {
	const meaningful = 5 // bytes of the header; the rest are reserved
	var header [vectorHeaderSize]byte
	for _, at := range cells {
		value := buf[at.Start:][:at.Len]
		if at == (Cell{}) {
			dst.AppendNull()
			continue
		}
		if !isVectorSize(len(value)) || !bytes.HasPrefix(value, appendVectorHeader(header[:0], len(value))[:meaningful]) {
			return invalid(buf, at)
		}
		offsets, data := dst.Buffers()
		for i, mark := vectorHeaderSize, byte('['); i < len(value); i, mark = i+vectorElementSize, ',' {
			data = strconv.AppendFloat(append(data, mark), float64(math.Float32frombits(le.Uint32(value[i:]))), 'g', -1, 32)
		}
		data = append(data, ']')
		dst.SetBuffers(append(offsets, int32(len(data))), data)
	}
	return nil
}

// appendVector appends the vector that a JSON array spells.
func (c *Codec) appendVector(dst, s []byte) ([]byte, error) {
	list, opened := bytes.CutPrefix(bytes.TrimSpace(s), []byte("["))
	list, closed := bytes.CutSuffix(list, []byte("]"))
	if !opened || !closed {
		return dst, notA("JSON array of numbers", s)
	}
	if n, want := bytes.Count(list, []byte(","))+1, vectorDimensions(c.Size); n != want {
		return dst, fmt.Errorf("the array has %d elements, and the vector takes %d", n, want)
	}
	dst = appendVectorHeader(le.AppendUint16(dst, uint16(c.Size)), c.Size)
	for element := range bytes.SplitSeq(list, []byte(",")) {
		element = bytes.TrimSpace(element)
		v, err := strconv.ParseFloat(string(element), 32)
		if err != nil || len(bytes.Trim(element, "+-.0123456789eE")) > 0 {
			return dst, notA("number that a vector can hold", element)
		}
		dst = le.AppendUint32(dst, math.Float32bits(float32(v)))
	}
	return dst, nil
}
