package mysqlwire

import (
	"bytes"
	"encoding/binary"
	"fmt"
)

func malformed(what string) error { return fmt.Errorf("%w: %s", ErrMalformed, what) }

// AppendLength appends n as a length-encoded integer.
func AppendLength(dst []byte, n uint64) []byte {
	switch {
	case n < 0xfb:
		return append(dst, byte(n))
	case n < 1<<16:
		return append(dst, 0xfc, byte(n), byte(n>>8))
	case n < 1<<24:
		return append(dst, 0xfd, byte(n), byte(n>>8), byte(n>>16))
	}
	return binary.LittleEndian.AppendUint64(append(dst, 0xfe), n)
}

// AppendCounted appends s after its length.
func AppendCounted[S string | []byte](dst []byte, s S) []byte {
	return append(AppendLength(dst, uint64(len(s))), s...)
}

func appendTerminated[S string | []byte](dst []byte, s S) []byte {
	return append(append(dst, s...), 0)
}

// A Cursor takes a payload apart. Reading past the end gives zeros and sets Bad,
// so a parser need look only once, when it has finished.
type Cursor struct {
	Rest []byte
	Bad  bool
}

// Take returns the next n bytes.
func (c *Cursor) Take(n uint64) []byte {
	if n > uint64(len(c.Rest)) {
		c.Rest, c.Bad = nil, true
		return nil
	}
	taken := c.Rest[:n:n]
	c.Rest = c.Rest[n:]
	return taken
}

// Uint reads a little-endian integer of size bytes.
func (c *Cursor) Uint(size uint64) (n uint64) {
	for i, b := range c.Take(size) {
		n |= uint64(b) << (8 * i)
	}
	return n
}

// Length reads a length-encoded integer.
func (c *Cursor) Length() uint64 {
	switch first := c.Uint(1); first {
	case 0xfc:
		return c.Uint(2)
	case 0xfd:
		return c.Uint(3)
	case 0xfe:
		return c.Uint(8)
	case 0xfb, 0xff:
		c.Rest, c.Bad = nil, true
		return 0
	default:
		return first
	}
}

// Counted reads what AppendCounted writes.
func (c *Cursor) Counted() []byte { return c.Take(c.Length()) }

// Terminated reads up to a zero byte, and passes over that.
func (c *Cursor) Terminated() []byte {
	text, rest, found := bytes.Cut(c.Rest, []byte{0})
	c.Rest, c.Bad = rest, c.Bad || !found
	return text
}

// check returns the error of a message that the cursor ran out of.
func (c *Cursor) check(message string) error {
	if c.Bad {
		return malformed(message + " is cut short")
	}
	return nil
}

// NullText stands for NULL among the values of [SplitTextRow].
const NullText = "\x00NULL"

// SplitTextRow returns the values of a text row. It is for the few rows that a
// driver reads for itself.
func SplitTextRow(payload []byte) (values []string, ok bool) {
	const null = 0xfb
	c := Cursor{Rest: payload}
	for len(c.Rest) > 0 {
		if c.Rest[0] == null {
			c.Take(1)
			values = append(values, NullText)
		} else {
			values = append(values, string(c.Counted()))
		}
	}
	return values, !c.Bad
}
