package tdstype

import (
	"slices"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mssql/utf16le"
	"github.com/millrace/millrace/internal/peek"
)

// decodeText decodes text and binary.
func (c *Codec) decodeText(dst *frame.Column, buf []byte, cells []Cell) error {
	offsets, data := dst.Buffers()
	first, start := len(offsets)-1, len(data)
	total, anyBits, nulls := survey(cells)
	for i := 0; nulls && i < len(cells); i++ {
		if cells[i].Start == 0 {
			dst.SetNull(first + i)
		}
	}
	if c.charset == wide {
		if anyBits%2 != 0 {
			return errOddText
		}
		data, offsets = utf16le.AppendColumn(data, offsets, buf, cells)
	} else if data, offsets = copyCells(data, offsets, buf, cells, total, anyBits); c.charset != verbatim && !isASCII(data[start:]) {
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

// survey returns the sum of the lengths of cells, their union as bits, and whether any is NULL.
func survey(cells []Cell) (total int, anyBits uint32, nulls bool) {
	var sum, wrapped uint32
	for _, at := range cells {
		sum, anyBits, wrapped = sum+at.Len, anyBits|at.Len, wrapped|(at.Start-1)
	}
	return int(sum), anyBits, int32(wrapped) < 0
}

// block is how many bytes peek.Window.Copy32 moves.
const block = 32

// copyCells appends the bytes of cells, total in all, to data, and their ends to
// offsets. None is longer than longest.
func copyCells(data []byte, offsets []int32, buf []byte, cells []Cell, total int, longest uint32) ([]byte, []int32) {
	end, first := len(data), len(offsets)
	data = slices.Grow(data, total+2*block)[:end+total]
	offsets = slices.Grow(offsets, len(cells))[:first+len(cells)]
	ends := offsets[first:][:len(cells)]
	switch to, from := peek.Into(data), peek.Into(buf); {
	case longest <= 8:
		data := data[:cap(data)]
		for i, at := range cells {
			le.PutUint64(data[end:end+8], from.U64(int(at.Start)))
			end += int(at.Len)
			ends[i] = int32(end)
		}
	case longest <= block:
		for i, at := range cells {
			to.Copy32(end, from, int(at.Start))
			end += int(at.Len)
			ends[i] = int32(end)
		}
	case total <= 4*block*len(cells):
		copyShortCells(to, end, ends, from, cells)
	default:
		for i, at := range cells {
			end += copy(data[end:], buf[at.Start:][:at.Len])
			ends[i] = int32(end)
		}
	}
	return data, offsets
}

// copyShortCells copies two blocks of each value whatever its length, which for
// most takes no call and no branch that the data decides.
func copyShortCells(to peek.Window, end int, ends []int32, from peek.Window, cells []Cell) {
	ends = ends[:len(cells)]
	for i, at := range cells {
		start, size := int(at.Start), int(at.Len)
		to.Copy32(end, from, start)
		to.Copy32(end+block, from, start+block)
		for done := 2 * block; done < size; done += block {
			to.Copy32(end+done, from, start+done)
		}
		end += size
		ends[i] = int32(end)
	}
}
