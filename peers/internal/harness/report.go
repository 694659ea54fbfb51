package harness

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"text/tabwriter"
)

// A Column is one figure of a sample.
type Column struct {
	Title string
	Of    func(Sample) float64
	// Ratios adds the figure's spread, and its ratios to the first contender's and the best peer's.
	Ratios bool
}

// The usual columns. Those whose titles end in a slash are for each unit of work.
var (
	CPU     = Column{Title: "CPU ns/", Of: func(s Sample) float64 { return s.per(float64(s.CPU)) }}
	Wall    = Column{Title: "wall ns/", Of: func(s Sample) float64 { return s.per(float64(s.Wall)) }}
	Allocs  = Column{Title: "allocations/", Of: func(s Sample) float64 { return s.per(float64(s.Allocs)) }}
	Bytes   = Column{Title: "bytes/", Of: func(s Sample) float64 { return s.per(float64(s.Bytes)) }}
	Rate    = Column{Title: "a second", Of: func(s Sample) float64 { return float64(s.Units) / s.Wall.Seconds() }}
	P99     = Column{Title: "p99 µs", Of: func(s Sample) float64 { return s.P99.Seconds() * 1e6 }}
	PeakMiB = Column{Title: "peak MiB", Of: func(s Sample) float64 { return float64(s.Peak) / (1 << 20) }}
)

func (s Sample) per(total float64) float64 { return total / float64(max(s.Units, 1)) }

// Compared returns a column of costs with its ratios.
func (c Column) Compared() Column {
	c.Ratios = true
	return c
}

func (r Result) sorted(c Column) []float64 {
	figures := make([]float64, len(r.Samples))
	for i, s := range r.Samples {
		figures[i] = c.Of(s)
	}
	slices.Sort(figures)
	return figures
}

// Median returns a column's middle figure, and half the interquartile range as a fraction of it.
func (r Result) Median(c Column) (median, spread float64) {
	sorted := r.sorted(c)
	n := len(sorted)
	if median = (sorted[(n-1)/2] + sorted[n/2]) / 2; median == 0 {
		return 0, 0
	}
	return median, (sorted[n-1-n/4] - sorted[n/4]) / 2 / median
}

func (c Contest) report(out io.Writer, results []Result) error {
	lines := []string{"\n" + c.Name}
	for _, r := range results {
		lines = append(lines, "  "+r.Name)
	}
	for _, column := range c.Columns {
		for i, cells := range c.cells(column, results) {
			lines[i] += "\t" + cells
		}
	}
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, line := range lines {
		fmt.Fprintln(w, line)
	}
	return w.Flush()
}

// cells returns a column's heading, and then its part of each contender's line.
func (c Contest) cells(column Column, results []Result) []string {
	heading := column.Title
	if heading[len(heading)-1] == '/' {
		heading += c.Unit
	}
	if column.Ratios {
		heading += "\tx first\tlead"
	}
	figures, spreads, bestPeer := make([]float64, len(results)), make([]float64, len(results)), math.Inf(1)
	for i, r := range results {
		if figures[i], spreads[i] = r.Median(column); c.Best {
			figures[i] = r.sorted(column)[0]
		}
		if r.Side == Peer {
			bestPeer = min(bestPeer, figures[i])
		}
	}
	cells := []string{heading}
	for i, figure := range figures {
		cell := number(figure)
		if column.Ratios {
			if len(results[i].Samples) > 1 {
				cell += fmt.Sprintf(" ±%.0f%%", 100*spreads[i])
			}
			cell += "\t" + number(figure/figures[0]) + "\t" + number(bestPeer/figure)
		}
		cells = append(cells, cell)
	}
	return cells
}

// number shows three digits, or all that stand before the point.
func number(x float64) string {
	switch {
	case math.IsNaN(x) || math.IsInf(x, 0):
		return "-"
	case x == 0:
		return "0"
	}
	return strconv.FormatFloat(x, 'f', min(max(2-int(math.Floor(math.Log10(x))), 0), 3), 64)
}
