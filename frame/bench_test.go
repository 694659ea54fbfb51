package frame_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/millrace/millrace/examples/workload"
	"github.com/millrace/millrace/frame"
)

func collect(b *testing.B, s frame.Stream) *frame.Table {
	table, err := frame.Collect(s)
	if err != nil {
		b.Fatal(err)
	}
	return table
}

// beside times two ways to one checksum. They take turns, and each is judged by its fastest.
func beside(b *testing.B, rows int, ours, theirs func() int64) {
	best := [2]time.Duration{time.Hour, time.Hour}
	for b.Loop() {
		var sums [2]int64
		for i, run := range []func() int64{ours, theirs} {
			start := time.Now()
			sums[i] = run()
			best[i] = min(best[i], time.Since(start))
		}
		if sums[0] != sums[1] {
			b.Fatalf("the checksums are %d and %d", sums[0], sums[1])
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(best[0])/float64(rows), "ns/row")
	b.ReportMetric(float64(best[1])/float64(rows), "peer-ns/row")
	b.ReportMetric(float64(best[1])/float64(best[0]), "x")
}

// sumOfSquares is a checksum of the named Int64 and Decimal128 columns.
func sumOfSquares(b *testing.B, s frame.Stream, names ...string) (sum int64) {
	for f, err := range s {
		if err != nil {
			b.Fatal(err)
		}
		for _, name := range names {
			if c := f.Column(f.Index(name)); c.Kind == frame.Decimal128 {
				for _, v := range frame.Values[frame.Int128](c) {
					sum += int64(v[0] * v[0])
				}
			} else {
				for _, v := range frame.Values[int64](c) {
					sum += v * v
				}
			}
		}
	}
	return sum
}

// BenchmarkFiveCounts counts hits by each of five IDs in one pass, beside Go maps over the same frames.
func BenchmarkFiveCounts(b *testing.B) {
	ids := []string{"siteID", "zoneID", "poolID", "mediaID", "campaignID"}
	hits := collect(b, frame.Project(workload.Hits(5_000_000), ids...))
	beside(b, hits.Len(), func() (sum int64) {
		var groupings []*frame.Grouping
		for _, id := range ids {
			groupings = append(groupings, frame.NewGrouping([]string{id}, frame.Count()))
		}
		for f := range hits.Scan() {
			for _, g := range groupings {
				if err := g.Add(f); err != nil {
					b.Fatal(err)
				}
			}
		}
		for _, g := range groupings {
			sum += sumOfSquares(b, g.Frames(), "count")
		}
		return sum
	}, func() (sum int64) {
		maps := []map[uint32]int64{{}, {}, {}, {}, {}}
		for f := range hits.Scan() {
			for i, counts := range maps {
				for _, id := range frame.Values[uint32](f.Column(i)) {
					counts[id]++
				}
			}
		}
		for _, counts := range maps {
			for _, n := range counts {
				sum += n * n
			}
		}
		return sum
	})
}

// BenchmarkPipeline scans, filters, projects and groups lineitem, beside row
// iterators whose table was boxed beforehand, as an in-memory engine keeps it.
func BenchmarkPipeline(b *testing.B) {
	table := collect(b, workload.Lineitem(100_000))
	rows, fields := box(table), frame.New(workload.LineitemFields()...)
	for _, q := range []struct {
		name, filter  string
		limit, stored any
		keys          []string
	}{
		{"flags", "l_shipdate", "1998-09-02", int64(10471), []string{"l_returnflag", "l_linestatus"}},
		{"supplier", "l_quantity", 25, int64(2500), []string{"l_suppkey"}},
		{"instructions", "l_discount", 0.05, int64(5), []string{"l_shipinstruct"}},
		{"rare", "l_partkey", 4000, int64(4000), []string{"l_shipmode"}},
	} {
		columns := append([]string{"l_extendedprice"}, q.keys...)
		var positions []int
		for _, name := range columns {
			positions = append(positions, fields.Index(name))
		}
		b.Run(q.name, func(b *testing.B) {
			beside(b, len(rows), func() int64 {
				s := frame.Project(frame.Filter(table.Scan(), frame.Less(q.filter, q.limit)), columns...)
				return sumOfSquares(b, frame.Group(s, q.keys, frame.Count(), frame.Sum(columns[0]).As("sum")), "count", "sum")
			}, func() int64 {
				return groupRows(&projectRows{&filterRows{&scanRows{rows}, fields.Index(q.filter), q.stored}, positions})
			})
		})
	}
}

// box makes a string of each String, and an int64 of each other value.
func box(table *frame.Table) (rows [][]any) {
	for f := range table.Scan() {
		for i := range f.Len() {
			row := make([]any, f.Width())
			for j := range row {
				switch c := f.Column(j); c.Kind {
				case frame.Date:
					row[j] = int64(frame.Values[int32](c)[i])
				case frame.Decimal64:
					row[j] = frame.Values[int64](c)[i]
				default:
					row[j] = c.Value(i)
				}
			}
			rows = append(rows, row)
		}
	}
	return rows
}

// A rowIterator returns nil after its last row.
type rowIterator interface{ next() []any }

type scanRows struct{ rows [][]any }

func (s *scanRows) next() (row []any) {
	if len(s.rows) > 0 {
		row, s.rows = s.rows[0], s.rows[1:]
	}
	return row
}

type filterRows struct {
	in     rowIterator
	column int
	below  any
}

func (f *filterRows) next() []any {
	for {
		row := f.in.next()
		if row == nil || row[f.column] != nil && row[f.column].(int64) < f.below.(int64) {
			return row
		}
	}
}

type projectRows struct {
	in      rowIterator
	columns []int
}

func (p *projectRows) next() []any {
	row := p.in.next()
	if row == nil {
		return nil
	}
	out := make([]any, len(p.columns))
	for i, at := range p.columns {
		out[i] = row[at]
	}
	return out
}

// groupRows counts, and sums the first column, by the one or two others.
func groupRows(in rowIterator) (checksum int64) {
	type totals struct{ count, sum int64 }
	groups := map[[2]any]*totals{}
	for row := in.next(); row != nil; row = in.next() {
		var key [2]any
		copy(key[:], row[1:])
		g := groups[key]
		if g == nil {
			g = new(totals)
			groups[key] = g
		}
		if g.count++; row[0] != nil {
			g.sum += row[0].(int64)
		}
	}
	for _, g := range groups {
		checksum += g.count*g.count + g.sum*g.sum
	}
	return checksum
}

// BenchmarkKeys counts by one key that is too sparse to be found by position.
func BenchmarkKeys(b *testing.B) {
	const rows = 1 << 20
	for _, distinct := range []uint32{100, 100_000} {
		table := collect(b, workload.Generate([]frame.Field{field("k", frame.Uint64)}, rows, func(f *frame.Frame, seq int) {
			frame.Append(f.Column(0), uint64(workload.Hash("", seq)%distinct)*1_000_003)
		}))
		b.Run(fmt.Sprint(distinct), func(b *testing.B) {
			beside(b, rows, func() int64 {
				return sumOfSquares(b, frame.Group(table.Scan(), []string{"k"}, frame.Count()), "count")
			}, func() (sum int64) {
				counts := map[uint64]int64{}
				for f := range table.Scan() {
					for _, k := range frame.Values[uint64](f.Column(0)) {
						counts[k]++
					}
				}
				for _, n := range counts {
					sum += n * n
				}
				return sum
			})
		})
	}
}
