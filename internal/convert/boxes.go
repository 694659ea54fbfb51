package convert

import (
	"time"

	"github.com/millrace/millrace/internal/slots"
)

// boxes put values in interfaces with one allocation for several. They start at one, for a reply of one row.
type boxes[V slots.Boxed] struct {
	values []V
	used   int
}

const (
	mostBoxes = 16
	// A box that is kept holds its neighbours' strings too, so those must be short.
	longestBoxed = 96
)

var (
	anInteger any = int64(0)
	aFloat    any = float64(0)
	aString   any = ""
	someBytes any = []byte(nil)
	aTime     any = time.Time{}
)

// box returns v. The interface like holds any other V.
func (b *boxes[V]) box(v V, like any) any {
	if b.used == len(b.values) {
		b.values, b.used = make([]V, min(max(2*b.used, 1), mostBoxes)), 0
	}
	p := &b.values[b.used]
	*p = v
	b.used++
	return slots.Box(p, like)
}

func (b *Boxer) boxInteger(v int64) any {
	if uint64(v) < 256 { // the runtime has these
		return v
	}
	return b.integers.box(v, anInteger)
}

func (b *Boxer) boxString(s []byte) any {
	if len(s) > longestBoxed {
		return string(s)
	}
	return b.strings.box(string(s), aString)
}

func (b *Boxer) boxBytes(s []byte) any { return b.bytes.box(NotNil(s), someBytes) }
