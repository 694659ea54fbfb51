package main

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"os"
	"text/tabwriter"

	"github.com/millrace/millrace/peers/internal/measure"
)

func printTable(s shape, results []figures) {
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "\n%s, %d rows\tCPU ns\t\tratio\twall ns\tallocations\n", s.name, s.rowCount())
	var first float64
	for i, f := range results {
		cpu, spread := measure.Median(f.cpu)
		wall, _ := measure.Median(f.wall)
		allocs, _ := measure.Median(f.allocs)
		if i == 0 {
			first = cpu
		}
		fmt.Fprintf(w, "%s\t%.1f\t±%.0f%%\t%.2fx\t%.1f\t%.3f\n", f.peer, cpu, 100*spread, cpu/first, wall, allocs)
	}
	w.Flush()
}

func writeCSV(all []figures) error {
	if *resultsFile == "" {
		return nil
	}
	records := [][]string{{"shape", "peer", "cpu_ns", "spread", "wall_ns", "allocations"}}
	for _, f := range all {
		cpu, spread := measure.Median(f.cpu)
		wall, _ := measure.Median(f.wall)
		allocs, _ := measure.Median(f.allocs)
		records = append(records, []string{
			f.shape, f.peer, fmt.Sprintf("%.1f", cpu), fmt.Sprintf("%.3f", spread), fmt.Sprintf("%.1f", wall), fmt.Sprintf("%.3f", allocs),
		})
	}
	var text bytes.Buffer
	if err := csv.NewWriter(&text).WriteAll(records); err != nil {
		return err
	}
	return os.WriteFile(*resultsFile, text.Bytes(), 0o666)
}
