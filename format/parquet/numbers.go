package parquet

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/hashprobe"

	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/frame"
)

func valuesFor(t frame.Type) values {
	switch t.Kind {
	case frame.Bool:
		return new(booleans)
	case frame.Int8:
		return narrow(signed, appendAs[int8, int32])
	case frame.Int16:
		return narrow(signed, appendAs[int16, int32])
	case frame.Int32, frame.Date:
		return narrow(signed, appendSame[int32])
	case frame.Uint8:
		return narrow(signed, appendAs[uint8, int32])
	case frame.Uint16:
		return narrow(signed, appendAs[uint16, int32])
	case frame.Uint32:
		return narrow(unsigned, appendAs[uint32, int32])
	case frame.Uint64:
		return wide(unsigned, appendAs[uint64, int64])
	case frame.Float32:
		return narrow(floating, func(dst []int32, c *frame.Column, from, to int) []int32 {
			for _, v := range frame.Values[float32](c)[from:to] {
				dst = append(dst, int32(math.Float32bits(v)))
			}
			return dst
		})
	case frame.Float64:
		return wide(floating, func(dst []int64, c *frame.Column, from, to int) []int64 {
			for _, v := range frame.Values[float64](c)[from:to] {
				dst = append(dst, int64(math.Float64bits(v)))
			}
			return dst
		})
	case frame.Time:
		if t.Scale <= 6 {
			return wide(signed, func(dst []int64, c *frame.Column, from, to int) []int64 {
				for _, v := range frame.Values[int64](c)[from:to] {
					dst = append(dst, v/1000)
				}
				return dst
			})
		}
	case frame.Decimal64:
		if t.Precision <= maxNarrowDigits {
			return narrow(signed, appendAs[int64, int32])
		}
	case frame.String, frame.Bytes, frame.UUID, frame.Decimal128:
		return newByteArrays(t)
	}
	return wide(signed, appendSame[int64])
}

func appendSame[T int32 | int64](dst []T, c *frame.Column, from, to int) []T {
	return append(dst, frame.Values[T](c)[from:to]...)
}

func appendAs[S exact.Number, T int32 | int64](dst []T, c *frame.Column, from, to int) []T {
	src := frame.Values[S](c)[from:to]
	dst = slices.Grow(dst, len(src))
	added := dst[len(dst):][:len(src)]
	for i, v := range src {
		added[i] = T(v)
	}
	return dst[:len(dst)+len(src)]
}

// An order is how the bits of two numbers compare.
type order uint8

const (
	signed order = iota
	unsigned
	floating
)

// numbers holds values of four or eight bytes, by their bits.
type numbers[T int32 | int64] struct {
	page      []T
	entries   []T
	table     table[T] // made when first needed
	low, high T        // as keys
	bounded   bool

	order      order
	width      int
	signBit    T
	infinity   T
	appendFrom func(dst []T, c *frame.Column, from, to int) []T
	encode     func(dst []byte, src []T) ([]byte, error)
	newTable   func() table[T]
}

type table[T int32 | int64] interface {
	Probe(keys []T, indexes []int32) (added int)
}

func narrow(o order, appendFrom func([]int32, *frame.Column, int, int) []int32) values {
	return &numbers[int32]{
		order: o, width: 4, signBit: math.MinInt32, infinity: 0x7f800000, appendFrom: appendFrom,
		encode:   parquet.Plain.EncodeInt32,
		newTable: func() table[int32] { return hashprobe.NewInt32Table(256, 0.6) },
	}
}

func wide(o order, appendFrom func([]int64, *frame.Column, int, int) []int64) values {
	return &numbers[int64]{
		order: o, width: 8, signBit: math.MinInt64, infinity: 0x7ff << 52, appendFrom: appendFrom,
		encode:   parquet.Plain.EncodeInt64,
		newTable: func() table[int64] { return hashprobe.NewInt64Table(256, 0.6) },
	}
}

func (n *numbers[T]) add(c *frame.Column, from, to int) { n.page = n.appendFrom(n.page, c, from, to) }
func (n *numbers[T]) size() (count, bytes int)          { return len(n.page), len(n.page) * n.width }

func (n *numbers[T]) plain(dst []byte) []byte {
	dst, _ = n.encode(dst, n.page) // a copy, which cannot fail
	return dst
}

func (n *numbers[T]) index(indexes []int32, limit int) int {
	const entryBytes = 21 // the table is most of the memory
	if n.table == nil {
		n.table = n.newTable()
	}
	const step = 512 // the table grows to take all the keys of a call
	for from := 0; from < len(n.page); from += step {
		keys := n.page[from:min(from+step, len(n.page))]
		if n.table.Probe(keys, indexes[from:][:len(keys)]) == 0 {
			continue
		}
		for i, key := range keys {
			if int(indexes[from+i]) == len(n.entries) {
				n.entries = append(n.entries, key)
			}
		}
		if len(n.entries)*entryBytes > limit {
			break
		}
	}
	return len(n.entries) * entryBytes
}

func (n *numbers[T]) dictionary(dst []byte) ([]byte, int) {
	dst, _ = n.encode(dst, n.entries) // a copy, which cannot fail
	return dst, len(n.entries)
}

func (n *numbers[T]) forgetDictionary() { n.entries, n.table = n.entries[:0], nil }

// key maps bits to an integer of the same order, and back.
func (n *numbers[T]) key(v T) T {
	switch {
	case n.order == unsigned:
		return v ^ n.signBit
	case n.order == floating && v < 0:
		return v ^ ^n.signBit
	}
	return v
}

func (n *numbers[T]) widenBounds(values []T) {
	if len(values) == 0 {
		return
	}
	if !n.bounded {
		n.low, n.high, n.bounded = n.key(values[0]), n.key(values[0]), true
	}
	low, high, flip := n.low, n.high, n.key(0)
	if n.order == floating {
		for _, v := range values {
			v = n.key(v)
			low, high = min(low, v), max(high, v)
		}
	} else {
		for _, v := range values {
			if v ^= flip; v < low || v > high { // rare, and so cheaper than min and max
				low, high = min(low, v), max(high, v)
			}
		}
	}
	n.low, n.high = low, high
}

func (n *numbers[T]) endPage(indexed bool) {
	if !indexed {
		n.widenBounds(n.page)
	}
	n.page = n.page[:0]
}

func (n *numbers[T]) endChunk() (low, high []byte) {
	n.widenBounds(n.entries)
	bounded, least, most := n.bounded, n.key(n.low), n.key(n.high)
	n.forgetDictionary()
	n.bounded = false
	if n.order == floating {
		// Readers disagree on where NaN sorts. The format wants zero bounded by both its signs.
		bounded = bounded && least&^n.signBit <= n.infinity && most&^n.signBit <= n.infinity
		if least == 0 {
			least = n.signBit
		}
		if most == n.signBit {
			most = 0
		}
	}
	if !bounded {
		return nil, nil
	}
	return binary.LittleEndian.AppendUint64(nil, uint64(least))[:n.width], binary.LittleEndian.AppendUint64(nil, uint64(most))[:n.width]
}

// booleans holds values as bits.
type booleans struct {
	bits  []byte
	count int
	seen  [2]bool
}

func (b *booleans) add(c *frame.Column, from, to int) {
	for _, v := range frame.Values[bool](c)[from:to] {
		if b.count%8 == 0 {
			b.bits = append(b.bits, 0)
		}
		var bit byte
		if v {
			bit = 1
		}
		b.bits[b.count/8] |= bit << (b.count % 8)
		b.count, b.seen[bit] = b.count+1, true
	}
}

func (b *booleans) size() (count, bytes int)            { return b.count, len(b.bits) }
func (b *booleans) plain(dst []byte) []byte             { return append(dst, b.bits...) }
func (b *booleans) index([]int32, int) int              { return math.MaxInt }
func (b *booleans) dictionary(dst []byte) ([]byte, int) { return dst, 0 }
func (b *booleans) forgetDictionary()                   {}
func (b *booleans) endPage(bool)                        { b.bits, b.count = b.bits[:0], 0 }

func (b *booleans) endChunk() (low, high []byte) {
	for value, seen := range b.seen {
		if !seen {
			continue
		}
		if high = []byte{byte(value)}; low == nil {
			low = high
		}
	}
	b.seen = [2]bool{}
	return low, high
}
