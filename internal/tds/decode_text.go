package tds

import (
	"slices"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/utf16le"
)

// decodeText decodes text and binary.
func (c *codec) decodeText(dst *frame.Column, buf []byte, cells []cell) error {
	offsets, data := dst.Buffers()
	first, start := len(offsets)-1, len(data)
	var total, anyBits uint32
	for i, at := range cells {
		total, anyBits = total+at.Len, anyBits|at.Len
		if at.Start == 0 {
			dst.SetNull(first + i)
		}
	}
	if c.charset == wide {
		if anyBits%2 != 0 {
			return errOddText
		}
		data, offsets = utf16le.AppendColumn(data, offsets, buf, cells)
	} else if data, offsets = copyCells(data, offsets, buf, cells, int(total)); c.charset != verbatim && !isASCII(data[start:]) {
		// Most text is ASCII, which is the same in every code page. This was not.
		data = data[:start]
		for i, at := range cells {
			var err error
			if data, _, err = c.charset.decode(data, buf[at.Start:][:at.Len], true); err != nil {
				return err
			}
			offsets[first+1+i] = int32(len(data))
		}
	}
	if err := checkColumnSize(data); err != nil {
		return err
	}
	dst.SetBuffers(offsets, data)
	return nil
}

// copyCells appends the bytes of cells, total in all, to data, and their ends to offsets.
func copyCells(data []byte, offsets []int32, buf []byte, cells []cell, total int) ([]byte, []int32) {
	// A short value is copied as a whole block, which takes no call and no loop.
	type block = [48]byte
	end, first := len(data), len(offsets)
	data = slices.Grow(data, total+len(block{}))[:end+total+len(block{})]
	offsets = slices.Grow(offsets, len(cells))[:first+len(cells)]
	ends := offsets[first:][:len(cells)]
	for i, at := range cells {
		if from := buf[at.Start:]; int(at.Len) <= len(block{}) {
			to, from := (*block)(data[end:]), (*block)(from)
			*(*[16]byte)(to[:]) = [16]byte(from[:])
			*(*[16]byte)(to[16:]) = [16]byte(from[16:])
			*(*[16]byte)(to[32:]) = [16]byte(from[32:])
		} else {
			copy(data[end:], from[:at.Len])
		}
		end += int(at.Len)
		ends[i] = int32(end)
	}
	return data[:end], offsets
}
