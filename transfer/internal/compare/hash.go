package compare

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"slices"

	"github.com/millrace/millrace/frame"
)

// A row is hashed in two steps. Each value becomes a word, and the words are summed in 128 bits, each
// times its column's random weight: two rows that differ have the same sum once in 2^64 draws.
// That sum is then mixed, or values that change places between rows would cancel out.
type weight struct{ value, null uint64 }

type sum struct{ low, high uint64 }

func (s sum) plus(high, low uint64) sum {
	low, carry := bits.Add64(s.low, low, 0)
	high, _ = bits.Add64(s.high, high, carry)
	return sum{low, high}
}

// A digest stands for rows in any order. Its sum cannot wrap, so that no number of repeats cancels out.
type digest struct {
	sum  sum
	rows int64
}

func (d *digest) add(hash uint64) { d.sum, d.rows = d.sum.plus(0, hash), d.rows+1 }

func (d *digest) merge(e digest) { d.sum, d.rows = d.sum.plus(e.sum.high, e.sum.low), d.rows+e.rows }

// A reader hashes one side's frames.
type reader struct {
	*comparison
	read       Side
	columns    []column
	paddedLate bool // a CHAR has turned out to be padded since its form was chosen

	frame      *frame.Frame
	keys, sums []sum // of each row's key, and of all its values
	hashes     []uint64
	marked     []byte
}

type column struct {
	columnType
	form
	name    string
	partner frame.Kind // on the other side
	inKey   bool
	words   []uint64 // of the present frame
}

func resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// begin takes the fields from a pass's first frame.
func (r *reader) begin(f *frame.Frame) {
	if len(r.columns) != f.Width() {
		r.columns = make([]column, f.Width())
	}
	for i := range r.columns {
		r.columns[i].name, r.columns[i].Type = f.Column(i).Name, f.Column(i).Type
	}
	r.findPadding(f)
	r.paddedLate = false
}

// findPadding reports whether a frame is the first to show that a CHAR comes with its
// padding. SQL Server's does and MySQL's does not, and their types look the same.
func (r *reader) findPadding(f *frame.Frame) (found bool) {
	for i := range r.columns {
		if c := &r.columns[i]; !c.showedPadding && c.isFixed() {
			offsets, data := f.Column(i).Buffers()
			c.showedPadding = slices.ContainsFunc(offsets, func(end int32) bool { return end > 0 && data[end-1] == ' ' })
			found = found || c.showedPadding
		}
	}
	return found
}

func (r *reader) hash(f *frame.Frame) {
	r.frame, r.sums, r.hashes = f, resized(r.sums, f.Len()), resized(r.hashes, f.Len())
	clear(r.sums)
	r.addColumns(true)
	r.keys = append(r.keys[:0], r.sums...)
	r.addColumns(false)
	for row, s := range r.sums {
		r.hashes[row] = maphash.Comparable(r.seed, s)
	}
}

func (r *reader) addColumns(ofKey bool) {
	for i := range r.columns {
		c, values, weight := &r.columns[i], r.frame.Column(i), r.weights[i]
		if c.inKey != ofKey {
			continue
		}
		c.words = resized(c.words, len(r.sums))
		words, sums := c.words, r.sums[:len(c.words)]
		if c.asWords != nil {
			c.asWords(words, values)
		} else {
			for row := range words {
				if !values.IsNull(row) {
					words[row] = maphash.Bytes(r.seed, c.asBytes(values, row))
				}
			}
		}
		for row := values.NextNull(0); row >= 0; row = values.NextNull(row + 1) {
			words[row], sums[row] = 0, sums[row].plus(0, weight.null)
		}
		for row, word := range words {
			sums[row] = sums[row].plus(bits.Mul64(word, weight.value))
		}
	}
}

// A mark stands for a row, and sorts as its key does. It is the start of the key's values,
// the key's hash and the row's. Keys that are alike for longer come in no particular order.
const orderedBytes, hashBytes = 64, 8

func keyOf(mark string) string { return mark[:len(mark)-hashBytes] }

func hashOf(mark string) uint64 { return binary.BigEndian.Uint64([]byte(mark[len(mark)-hashBytes:])) }

// keyColumns yields the key's positions, or without a key all.
func (r *reader) keyColumns(yield func(int) bool) {
	if len(r.key) > 0 {
		slices.Values(r.key)(yield)
		return
	}
	for i := 0; i < len(r.columns) && yield(i); {
		i++
	}
}

// mark returns that of a row of the present frame, until the next call.
func (r *reader) mark(row int) []byte {
	m := r.marked[:0]
	for i := range r.keyColumns {
		switch c, values := &r.columns[i], r.frame.Column(i); {
		case len(m) >= orderedBytes:
		case values.IsNull(row):
			m = append(m, 0)
		case c.asWords != nil:
			m = binary.BigEndian.AppendUint64(append(m, 1), c.words[row])
		default:
			m = append(m, 1)
			value := c.asBytes(values, row)
			for _, b := range value[:min(len(value), orderedBytes)] {
				if m = append(m, b); b == 0 { // sorts after the end of a shorter value
					m = append(m, 1)
				}
			}
			m = append(m, 0, 0)
		}
	}
	m = binary.BigEndian.AppendUint64(m[:min(len(m), orderedBytes)], maphash.Comparable(r.seed, r.keys[row]))
	r.marked = binary.BigEndian.AppendUint64(m, r.hashes[row])
	return r.marked
}
