package main

import (
	"fmt"
	"os"
	"text/tabwriter"

	"github.com/millrace/millrace/peers/internal/measure"
)

func printTable(s shape, results []figures) {
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "\n%s, %d rows\tCPU ns\t\tratio\twall ns\tallocations", s.name, s.rowCount())
	if *liveDSN != "" {
		fmt.Fprint(w, "\twake-ups\treads, per million rows")
	}
	fmt.Fprintln(w)
	var first float64
	for i, f := range results {
		cpu, spread := measure.Median(f.cpu)
		wall, _ := measure.Median(f.wall)
		allocs, _ := measure.Median(f.allocs)
		if i == 0 {
			first = cpu
		}
		fmt.Fprintf(w, "%s\t%.1f\t±%.0f%%\t%.2fx\t%.1f\t%.3f", f.peer, cpu, 100*spread, cpu/first, wall, allocs)
		if *liveDSN != "" {
			wakeUps, _ := measure.Median(f.wakeUps)
			reads, _ := measure.Median(f.reads)
			fmt.Fprintf(w, "\t%.0f\t%.0f", 1e6*wakeUps, 1e6*reads)
		}
		fmt.Fprintln(w)
	}
	w.Flush()
}
