package frame

import (
	"bytes"
	"hash/maphash"
	"math"
	"math/bits"
	"math/rand/v2"
)

// A dictionary numbers 64-bit codes from 0, in order of first appearance. While
// the codes lie close together it finds them by position in a window, and
// otherwise by hashing. It chooses again whenever it must grow.
type dictionary struct {
	codes []uint64 // by number
	null  int32    // 1 + the number that NULL has, or 0

	base   uint64
	window []int32 // at code-base, 1 + the code's number

	seed  uint64 // random, so that no input is slow every time
	slots []slot // open addressing, at most half full
}

type slot struct {
	code  uint64
	entry int32 // 1 + the code's number
}

// A window may span this many codes, or windowPerCode for each that is in use.
const (
	freeWindow    = 1 << 17
	windowPerCode = 8
)

// lookUp sets numbers[i] to the number of values[i].
func lookUp[T integer](d *dictionary, numbers []int32, values []T) {
	for len(values) > 0 {
		var known int
		if d.slots == nil {
			known = lookUpWindow(d.window, d.base, numbers, values)
		} else {
			known = lookUpSlots(d, numbers, values)
		}
		if known == len(values) {
			return
		}
		numbers[known] = d.add(uint64(values[known]))
		numbers, values = numbers[known+1:], values[known+1:]
	}
}

// lookUpWindow and lookUpSlots stop at the first new value. Their loops make no
// calls, and inlining would cost them their registers.
//
//go:noinline
func lookUpWindow[T integer](window []int32, base uint64, numbers []int32, values []T) int {
	numbers = numbers[:len(values)]
	for i, v := range values {
		at := uint64(v) - base
		if at >= uint64(len(window)) || window[at] == 0 {
			return i
		}
		numbers[i] = window[at] - 1
	}
	return len(values)
}

func lookUpSlots[T integer](d *dictionary, numbers []int32, values []T) int {
	numbers = numbers[:len(values)]
	slots, seed := d.slots, d.seed
	for i, v := range values {
		entry := probe(slots, seed, uint64(v)).entry
		if entry == 0 {
			return i
		}
		numbers[i] = entry - 1
	}
	return len(values)
}

// probe returns the slot that has the code, or else the one that should.
func probe(slots []slot, seed, code uint64) *slot {
	hi, lo := bits.Mul64(code^seed, 0x9e3779b97f4a7c15)
	for at := (hi ^ lo) * 0xd6e8feb86659fd93 >> 32; ; at++ {
		if s := &slots[at&uint64(len(slots)-1)]; s.code == code || s.entry == 0 {
			return s
		}
	}
}

func (d *dictionary) add(code uint64) int32 {
	number := int32(len(d.codes))
	d.codes = append(d.codes, code)
	if code-d.base < uint64(len(d.window)) || 2*len(d.codes) <= len(d.slots) {
		d.place(number)
	} else {
		d.rebuild()
	}
	return number
}

func (d *dictionary) numberOfNull() int32 {
	if d.null == 0 {
		d.codes = append(d.codes, 0)
		d.null = int32(len(d.codes))
	}
	return d.null - 1
}

func (d *dictionary) place(number int32) {
	if code := d.codes[number]; d.slots == nil {
		d.window[code-d.base] = number + 1
	} else {
		*probe(d.slots, d.seed, code) = slot{code, number + 1}
	}
}

func (d *dictionary) rebuild() {
	low, high := int64(math.MaxInt64), int64(math.MinInt64)
	for i, code := range d.codes {
		if int32(i) != d.null-1 {
			low, high = min(low, int64(code)), max(high, int64(code))
		}
	}
	d.window, d.slots = nil, nil
	if span := uint64(high - low); span <= max(freeWindow, windowPerCode*uint64(len(d.codes))) {
		margin := span/4 + 32
		d.base, d.window = uint64(low)-margin, make([]int32, span+2*margin)
	} else {
		d.seed, d.slots = rand.Uint64(), make([]slot, max(256, 2<<bits.Len(uint(len(d.codes)))))
	}
	for i := range int32(len(d.codes)) {
		if i != d.null-1 {
			d.place(i)
		}
	}
}

// An interner numbers byte strings from 0, in order of first appearance.
type interner struct {
	seed  maphash.Seed
	slots []slot // a slot's code is a hash; at most half full
	ends  []int  // string i is data[ends[i]:ends[i+1]]
	data  []byte
}

func (t *interner) number(s []byte) uint64 {
	if 2*len(t.ends) >= len(t.slots) {
		t.grow()
	}
	hash := maphash.Bytes(t.seed, s)
	for at := hash; ; at++ {
		found := &t.slots[at&uint64(len(t.slots)-1)]
		if found.entry == 0 {
			*found = slot{hash, int32(len(t.ends))}
			t.data = append(t.data, s...)
			t.ends = append(t.ends, len(t.data))
		} else if found.code != hash || !bytes.Equal(t.data[t.ends[found.entry-1]:t.ends[found.entry]], s) {
			continue
		}
		return uint64(found.entry - 1)
	}
}

func (t *interner) grow() {
	if t.slots == nil {
		t.seed, t.ends = maphash.MakeSeed(), []int{0}
	}
	old := t.slots
	t.slots = make([]slot, max(64, 2*len(old)))
	mask := uint64(len(t.slots) - 1)
	for _, s := range old {
		if s.entry != 0 {
			at := s.code
			for t.slots[at&mask].entry != 0 {
				at++
			}
			t.slots[at&mask] = s
		}
	}
}
