package parquet

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/text"
)

// maxBound is the longest value that a chunk's statistics may quote.
const maxBound = 512

// A list is byte strings, end to end.
type list struct {
	data    []byte
	lengths []int32
}

func (l *list) reset() { l.data, l.lengths = l.data[:0], l.lengths[:0] }

// byteArrays holds text, bytes, UUIDs, and the decimals that are stored as 16 bytes.
type byteArrays struct {
	fixed   bool
	signBit uint64 // flips the first bit of a decimal, to sort it as bytes
	page    list
	entries list
	slots   []slot // an open hash table of the entries
	seed    maphash.Seed
	salt    uint64

	low, high []byte // cut to one byte more than maxBound
	bounded   bool
}

// A slot holds an entry's first 16 bytes, so that short values are compared without a call.
type slot struct {
	head          [2]uint64
	length, start int32
	index         int32 // plus one; zero if the slot is free
}

func newByteArrays(t frame.Type) values {
	b := &byteArrays{fixed: t.Kind.IsDecimal(), seed: maphash.MakeSeed(), salt: rand.Uint64()}
	if t.Kind.IsDecimal() {
		b.signBit = 1 << 63
	}
	return b
}

func (b *byteArrays) add(c *frame.Column, from, to int) {
	p := &b.page
	switch c.Kind {
	case frame.UUID:
		for _, v := range frame.Values[[16]byte](c)[from:to] {
			p.data, p.lengths = text.AppendUUID(p.data, v), append(p.lengths, 36)
		}
	case frame.Decimal128:
		for _, v := range frame.Values[frame.Int128](c)[from:to] {
			p.addDecimal(v[:])
		}
	default:
		offsets, data := c.Buffers()
		starts, ends := offsets[from:to], offsets[from+1:to+1]
		p.data = append(p.data, data[offsets[from]:offsets[to]]...)
		p.lengths = slices.Grow(p.lengths, len(starts))
		added := p.lengths[len(p.lengths):][:len(starts)]
		for i, start := range starts {
			added[i] = ends[i] - start
		}
		p.lengths = p.lengths[:len(p.lengths)+len(added)]
	}
}

func (l *list) addDecimal(words []uint64) {
	for _, word := range slices.Backward(words) {
		l.data = binary.BigEndian.AppendUint64(l.data, word)
	}
	l.lengths = append(l.lengths, int32(8*len(words)))
}

func (b *byteArrays) size() (count, bytes int) {
	return len(b.page.lengths), len(b.page.data) + 4*len(b.page.lengths)
}

func (b *byteArrays) plain(dst []byte) []byte { return b.appendPlain(dst, b.page) }

func (b *byteArrays) appendPlain(dst []byte, l list) []byte {
	if b.fixed {
		return append(dst, l.data...)
	}
	dst = slices.Grow(dst, len(l.data)+4*len(l.lengths))
	for _, n := range l.lengths {
		dst, l.data = append(binary.LittleEndian.AppendUint32(dst, uint32(n)), l.data[:n]...), l.data[n:]
	}
	return dst
}

func (b *byteArrays) dictionary(dst []byte) ([]byte, int) {
	return b.appendPlain(dst, b.entries), len(b.entries.lengths)
}

// headMasks keep the first n bytes of two little-endian words.
var headMasks = func() (masks [17][2]uint64) {
	for n := range masks {
		masks[n] = [2]uint64{1<<(8*n) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

// padded returns the data with 16 bytes after it, so that any value's head can be loaded.
func (l *list) padded() []byte {
	l.data = slices.Grow(l.data, 16)
	return l.data[:len(l.data)+16]
}

func (b *byteArrays) hash(head [2]uint64, value []byte) uint64 {
	if len(value) > 24 {
		return maphash.Bytes(b.seed, value)
	}
	if len(value) > 16 {
		head[0] += bits.RotateLeft64(binary.LittleEndian.Uint64(value[len(value)-8:])*b.salt, 29)
	}
	high, low := bits.Mul64(head[0]^b.salt, (head[1]^0x9e3779b97f4a7c15)+b.salt+uint64(len(value)))
	return (high ^ low) * 0x9e3779b97f4a7c15 >> 32
}

func (b *byteArrays) index(indexes []int32, limit int) int {
	if b.slots == nil {
		b.slots = make([]slot, 256)
	}
	data, at := b.page.padded(), 0
	for i, n := range b.page.lengths {
		window, mask := data[at:at+16], &headMasks[min(n, 16)]
		head := [2]uint64{binary.LittleEndian.Uint64(window) & mask[0], binary.LittleEndian.Uint64(window[8:]) & mask[1]}
		value := data[at : at+int(n)]
		at += int(n)
		for h := b.hash(head, value); ; h++ {
			s := &b.slots[h&uint64(len(b.slots)-1)]
			if s.index == 0 {
				if bytes := b.dictionaryBytes() + len(value); bytes > limit {
					return bytes
				}
				indexes[i] = b.insert(s, head, value)
				break
			}
			if s.head[0] == head[0] && s.head[1] == head[1] && s.length == n && (n <= 16 || bytes.Equal(b.entries.data[s.start:s.start+n], value)) {
				indexes[i] = s.index - 1
				break
			}
		}
	}
	return b.dictionaryBytes()
}

func (b *byteArrays) dictionaryBytes() int { return len(b.entries.data) + 32*len(b.slots) }

func (b *byteArrays) insert(s *slot, head [2]uint64, value []byte) int32 {
	index := int32(len(b.entries.lengths))
	*s = slot{head: head, length: int32(len(value)), start: int32(len(b.entries.data)), index: index + 1}
	b.entries.data, b.entries.lengths = append(b.entries.data, value...), append(b.entries.lengths, s.length)
	if int(index) < len(b.slots)/2 {
		return index
	}
	old := b.slots
	b.slots = make([]slot, 2*len(old))
	for _, s := range old {
		if s.index == 0 {
			continue
		}
		h, mask := b.hash(s.head, b.entries.data[s.start:s.start+s.length]), uint64(len(b.slots)-1)
		for b.slots[h&mask].index != 0 {
			h++
		}
		b.slots[h&mask] = s
	}
	return index
}

// prefix orders values by their first eight bytes. The window has eight at least.
func (b *byteArrays) prefix(window []byte, length int) uint64 {
	return bits.ReverseBytes64(binary.LittleEndian.Uint64(window)&headMasks[min(length, 8)][0]) ^ b.signBit
}

func (b *byteArrays) widenBounds(l *list) {
	data, at := l.padded(), 0
	low, high := ^uint64(0), uint64(0) // the prefixes of values that are within the bounds
	for _, n := range l.lengths {
		prefix := b.prefix(data[at:], int(n))
		if prefix <= low || prefix >= high {
			b.widenTo(data[at:][:min(n, maxBound+1)])
			low, high = min(low, prefix), max(high, prefix)
		}
		at += int(n)
	}
}

func (b *byteArrays) widenTo(value []byte) {
	if !b.bounded || b.compare(value, b.low) < 0 {
		b.low = append(b.low[:0], value...)
	}
	if !b.bounded || b.compare(value, b.high) > 0 {
		b.high = append(b.high[:0], value...)
	}
	b.bounded = true
}

func (b *byteArrays) compare(x, y []byte) int {
	if b.signBit != 0 && x[0] != y[0] {
		return int(int8(x[0])) - int(int8(y[0]))
	}
	return bytes.Compare(x, y)
}

func (b *byteArrays) endPage(indexed bool) {
	if !indexed {
		b.widenBounds(&b.page)
	}
	b.page.reset()
}

func (b *byteArrays) endChunk() (low, high []byte) {
	if b.widenBounds(&b.entries); b.bounded && len(b.low) <= maxBound && len(b.high) <= maxBound {
		low, high = append([]byte{}, b.low...), append([]byte{}, b.high...)
	}
	b.forgetDictionary()
	b.bounded = false
	return low, high
}

func (b *byteArrays) forgetDictionary() { b.entries, b.slots = list{}, nil }
