// Package techniques does one job on millrace's own frames and buffers, with and
// without each technique. docs/techniques.md reads the figures.
package techniques

import (
	"bytes"
	"encoding/binary"
	"flag"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/millrace/millrace/examples/workload"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/netio"
	"github.com/millrace/millrace/internal/peek"
	"github.com/millrace/millrace/peers/internal/harness"
)

var (
	flags = flag.NewFlagSet("techniques", flag.ExitOnError)
	turn  = flags.Duration("turn", 100*time.Millisecond, "the length of a turn")
)

// Benchmark is the subcommand.
var Benchmark = harness.Benchmark{About: "what each technique is worth alone", Flags: flags, Rounds: 7, Run: run}

const (
	rows    = 1024
	columns = 5
)

// hits is one frame of five integers a row.
var hits *frame.Frame

func makeHits() *frame.Frame {
	for f := range frame.Project(workload.Hits(rows), "siteID", "zoneID", "poolID", "mediaID", "campaignID") {
		return f.Clone()
	}
	return nil
}

// A way adds up every value in hits.
type way struct {
	name string
	sum  func() uint64
}

func sumConcrete() (sum uint64) {
	for i := range columns {
		for _, v := range frame.Values[uint32](hits.Column(i)) {
			sum += uint64(v)
		}
	}
	return sum
}

func techniques() map[string][]way {
	return map[string][]way{
		"boxing": {
			{"boxed", func() (sum uint64) {
				for i := range columns {
					for row := range rows {
						sum += uint64(hits.Column(i).Value(row).(int64))
					}
				}
				return sum
			}},
			{"concrete", sumConcrete},
		},
		"assertion": {
			// frame.Values asserts the column's type each time it is called.
			{"per-value", func() (sum uint64) {
				for row := range rows {
					for i := range columns {
						sum += uint64(frame.Values[uint32](hits.Column(i))[row])
					}
				}
				return sum
			}},
			{"per-column", sumConcrete},
		},
		"row-slice": {
			{"grown", rowSlices(func([]any) []any { return nil }, boxed)},
			{"sized", rowSlices(func([]any) []any { return make([]any, 0, columns) }, boxed)},
			{"primitive", rowSlices(func([]uint32) []uint32 { return make([]uint32, 0, columns) }, primitive)},
			{"reused", rowSlices(func(last []uint32) []uint32 { return last[:0] }, primitive)},
		},
		"large-struct": {
			{"copied", func() (sum uint64) {
				for row := range eachLarge() {
					sum += row.sum()
				}
				return sum
			}},
			{"lent", func() (sum uint64) {
				for i := range largeRows {
					sum += largeRows[i].sum()
				}
				return sum
			}},
		},
		"reading": {
			{"byte-wise", func() (sum uint64) {
				r := byteReader()
				for range rows * columns {
					for shift := 0; shift < 32; shift += 8 {
						b, _ := r.ReadByte()
						sum += uint64(b) << shift
					}
				}
				return sum
			}},
			{"value-wise", func() (sum uint64) {
				r, word := byteReader(), make([]byte, 4)
				for range rows * columns {
					_, _ = io.ReadFull(r, word)
					sum += uint64(binary.LittleEndian.Uint32(word))
				}
				return sum
			}},
			{"in-place", sumInPlace()},
		},
	}
}

// An element says how a row's slice holds a value.
type element[E any] struct {
	append func([]E, uint32) []E
	sum    func([]E) uint64
}

var boxed = element[any]{
	func(row []any, v uint32) []any { return append(row, int64(v)) },
	func(row []any) (sum uint64) {
		for _, v := range row {
			sum += uint64(v.(int64))
		}
		return sum
	},
}

var primitive = element[uint32]{
	func(row []uint32, v uint32) []uint32 { return append(row, v) },
	func(row []uint32) (sum uint64) {
		for _, v := range row {
			sum += uint64(v)
		}
		return sum
	},
}

// rowSlices hands each row on as a slice, which start makes from the last.
func rowSlices[E any](start func(last []E) []E, e element[E]) func() uint64 {
	var values [columns][]uint32
	for i := range values {
		values[i] = frame.Values[uint32](hits.Column(i))
	}
	return func() (sum uint64) {
		var row []E
		for n := range rows {
			row = start(row)
			for _, column := range values {
				row = e.append(row, column[n])
			}
			sum += e.sum(row)
		}
		return sum
	}
}

// A large row has the size of the benchmarks' wide one.
type large struct {
	ids [columns]uint32
	_   [484]byte
}

func (l *large) sum() uint64 { return uint64(l.ids[0] + l.ids[1] + l.ids[2] + l.ids[3] + l.ids[4]) }

var largeRows []large

func makeLargeRows() []large {
	all := make([]large, rows)
	for i := range columns {
		for row, v := range frame.Values[uint32](hits.Column(i)) {
			all[row].ids[i] = v
		}
	}
	return all
}

// eachLarge yields as Query does, from where the compiler cannot see the loop's body.
//
//go:noinline
func eachLarge() iter.Seq[large] {
	return func(yield func(large) bool) {
		for i := 0; i < len(largeRows) && yield(largeRows[i]); i++ {
		}
	}
}

var wire []byte

func makeWire() (data []byte) {
	for row := range largeRows {
		data, _ = binary.Append(data, binary.LittleEndian, largeRows[row].ids)
	}
	return data
}

type reader interface {
	io.Reader
	io.ByteReader
}

// byteReader stands for a driver's buffer behind an interface.
//
//go:noinline
func byteReader() reader { return bytes.NewReader(wire) }

func sumInPlace() func() uint64 {
	var buffer netio.Buffer
	column := make([]uint32, rows)
	return func() (sum uint64) {
		buffer.Reset(byteReader())
		_ = buffer.Fill(len(wire))
		for i := range columns {
			peek.Strided(column, peek.Into(buffer.Bytes()), 4*i, 4*columns)
			for _, v := range column {
				sum += uint64(v)
			}
		}
		return sum
	}
}

func run(r *harness.Run) error {
	// These are made here, so that they are in no other benchmark's heap.
	hits = makeHits()
	largeRows = makeLargeRows()
	wire = makeWire()
	var contests []harness.Contest
	all := techniques()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		contests = append(contests, harness.Contest{
			Name: name, Unit: "row", Columns: []harness.Column{harness.Wall.Compared(), harness.Allocs},
			Start: func() (contenders []harness.Contender, _ error) {
				for _, w := range all[name] {
					contenders = append(contenders, harness.Contender{Name: w.name, Turn: w.turn})
				}
				return contenders, nil
			},
		})
	}
	return r.HoldAll(contests...)
}

func (w way) turn() (harness.Sample, error) {
	want := sumConcrete()
	return harness.Measure(func() (done int, err error) {
		err = harness.Repeat(*turn, func() error {
			for range 10 { // so that reading the clock does not count
				if got := w.sum(); got != want {
					return fmt.Errorf("the sum is %d, not %d", got, want)
				}
				done += rows
			}
			return nil
		})
		return done, err
	})
}
