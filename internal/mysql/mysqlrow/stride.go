package mysqlrow

import (
	"math/bits"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/peek"
)

// strideRun counts the packets at the start of buf that are rows without NULLs.
// It reads up to 8 bytes past the end of buf.
func (d *Decoder) strideRun(buf []byte, seq byte, limit int) int {
	w, stride := peek.Into(buf), d.stride
	limit = min(limit, len(buf)/stride)
	if headerSize+d.prefix > 8 {
		return d.wideStrideRun(buf, seq, limit)
	}
	// One word holds a packet's length, its sequence number and all that must be
	// zero. Rotated, it has the sequence number on top, where that wraps freely.
	mask := ^uint64(0) >> (8 * (8 - headerSize - d.prefix) & 63)
	want := uint64(stride-headerSize)<<32 | uint64(seq)<<56
	for n, at := 0, 0; n < limit; n, at = n+1, at+stride {
		if bits.RotateLeft64(w.U64(at)&mask, 32) != want {
			return n
		}
		want += 1 << 56
	}
	return limit
}

func (d *Decoder) wideStrideRun(buf []byte, seq byte, limit int) int {
	w, want := peek.Into(buf), uint32(d.stride-headerSize)|uint32(seq)<<24
	for n := range limit {
		var set byte
		for _, b := range buf[n*d.stride+headerSize:][:d.prefix] {
			set |= b
		}
		if set != 0 || w.U32(n*d.stride) != want {
			return n
		}
		want += 1 << 24
	}
	return limit
}

// decodeStride appends n rows that strideRun has checked.
func (d *Decoder) decodeStride(f *frame.Frame, buf []byte, n int) {
	w, at := peek.Into(buf), headerSize+d.prefix
	for i := range d.columns {
		c := f.Column(i)
		numberKernels[c.Kind].strided(c, w, at, d.stride, n)
		at += d.columns[i].Type.binaryWidth()
	}
}

func stridedNumbers[T peek.Number](c *frame.Column, w peek.Window, first, stride, n int) {
	peek.Strided(frame.Extend[T](c, n), w, first, stride)
}
