// Package measure takes the cost of a piece of work to this process.
package measure

import (
	"runtime"
	"slices"
	"time"
)

// A Cost is what some work used. CPU is user plus system time, of all threads.
type Cost struct {
	CPU, Wall      time.Duration
	Allocs, Bytes  uint64
	WakeUps, Reads uint64 // counted on Linux only
}

// Run measures work, starting from a collected heap so that it pays for no one else's garbage.
func Run(work func() error) (Cost, error) {
	var before, after runtime.MemStats
	runtime.GC()
	wakeUps, reads := kernelCounts()
	runtime.ReadMemStats(&before)
	cpu, start := CPU(), time.Now()
	err := work()
	cost := Cost{CPU: CPU() - cpu, Wall: time.Since(start)}
	runtime.ReadMemStats(&after)
	cost.Allocs, cost.Bytes = after.Mallocs-before.Mallocs, after.TotalAlloc-before.TotalAlloc
	cost.WakeUps, cost.Reads = kernelCounts()
	cost.WakeUps, cost.Reads = cost.WakeUps-wakeUps, cost.Reads-reads
	return cost, err
}

// Median returns the middle sample, and half the interquartile range as a fraction of it.
func Median(samples []float64) (median, spread float64) {
	sorted := slices.Sorted(slices.Values(samples))
	n := len(sorted)
	median = (sorted[(n-1)/2] + sorted[n/2]) / 2
	if median == 0 {
		return 0, 0
	}
	return median, (sorted[n-1-n/4] - sorted[n/4]) / 2 / median
}
