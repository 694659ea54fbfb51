package frame

import (
	"encoding/binary"

	"github.com/millrace/millrace/internal/peek"
)

// encodeBytes makes the code of a value shorter than eight bytes from those
// bytes and a 1 above them. Longer values get negative codes.
func (k *key) encodeBytes(c *Column, codes []uint64) {
	for row := 0; ; row++ {
		var missed *recentCode
		var known int
		if k.recent == nil {
			known = encodeShortBytes(codes[row:], c.offsets[row:], c.data)
		} else {
			known, missed = k.recent.lookUp(codes[row:], c.offsets[row:], c.data)
		}
		if row += known; row == len(codes) {
			return
		}
		if codes[row] = k.bytesCode(c.Bytes(row)); missed != nil {
			missed.code = codes[row]
		}
	}
}

func (k *key) bytesCode(v []byte) uint64 {
	if len(v) < 8 {
		var padded [8]byte
		copy(padded[:], v)
		return binary.LittleEndian.Uint64(padded[:]) | 1<<(8*len(v))
	}
	if k.recent == nil {
		k.recent = new(recentCodes)
	}
	return ^k.long.number(v)
}

// encodeShortBytes stops at the first value that is long, or too near the end of data for one load.
func encodeShortBytes(codes []uint64, offsets []int32, data []byte) int {
	from, last, start := peek.Into(data), len(data)-8, int(offsets[0])
	for i, end := range offsets[1:][:len(codes)] {
		size := uint(int(end) - start)
		if size >= 8 || start < 0 || start > last {
			return i
		}
		top := uint64(1) << (8 * size & 63)
		codes[i], start = from.U64(start)&(top-1)|top, int(end)
	}
	return len(codes)
}

// recentCodes caches the codes of values shorter than recentSize. Labels and
// names are found there with no call, and no branch on their length.
type recentCodes [256]recentCode

type recentCode struct {
	words [recentSize / 8]uint64 // the value, a byte of 1, and zeros: so never all zero
	code  uint64
}

const recentSize = 24

// recentShapes has, for each size, the bits of the words that hold the value, and the 1 after it.
var recentShapes = func() (shapes [recentSize]struct{ mask, end [recentSize / 8]uint64 }) {
	for size := range shapes {
		for i := range size {
			shapes[size].mask[i/8] |= 0xff << (i % 8 * 8)
		}
		shapes[size].end[size/8] = 1 << (size % 8 * 8)
	}
	return shapes
}()

// lookUp stops at the first value that is not cached. If that could be, it
// returns the entry that now has the value, for the caller to add the code.
func (r *recentCodes) lookUp(codes []uint64, offsets []int32, data []byte) (int, *recentCode) {
	from, last, start := peek.Into(data), len(data)-recentSize, int(offsets[0])
	for i, end := range offsets[1:][:len(codes)] {
		size := uint(int(end) - start)
		if size >= recentSize || start < 0 || start > last {
			return i, nil
		}
		shape := &recentShapes[size]
		a := from.U64(start)&shape.mask[0] | shape.end[0]
		b := from.U64(start+8)&shape.mask[1] | shape.end[1]
		c := from.U64(start+16)&shape.mask[2] | shape.end[2]
		entry := &r[(a+3*b+5*c)*0x9e3779b97f4a7c15>>56]
		if (entry.words[0]^a)|(entry.words[1]^b)|(entry.words[2]^c) != 0 {
			entry.words = [...]uint64{a, b, c}
			return i, entry
		}
		codes[i], start = entry.code, int(end)
	}
	return len(codes), nil
}
