package harness

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"time"
)

// A Sample is the cost of one turn.
type Sample struct {
	Units          int           // of work done
	CPU            time.Duration // user plus system time, of all threads
	Wall           time.Duration
	P99            time.Duration // of a unit's latency
	Allocs, Bytes  uint64
	WakeUps, Reads uint64 // voluntary context switches; calls of read, on Linux
	Peak           uint64 // the most resident bytes in the process's life
	Outside        bool   // the work was another process's
}

// Measure takes the cost to this process of work, which returns its units. It
// starts from a collected heap, so that work pays for no one else's garbage.
func Measure(work func() (units int, err error)) (Sample, error) {
	var before, after Sample
	runtime.GC()
	before.countReads()
	before.countHeap()
	before.countUsage()
	start := time.Now()
	units, err := work()
	after.Wall = time.Since(start)
	after.countUsage()
	after.countHeap()
	after.countReads()
	after.Units = units
	return after.Since(before), err
}

// SoFar returns what this process has used since it started.
func SoFar() (s Sample) {
	s.countUsage()
	s.countHeap()
	return s
}

// Since subtracts an earlier sample's running totals.
func (s Sample) Since(before Sample) Sample {
	s.CPU, s.Allocs, s.Bytes = s.CPU-before.CPU, s.Allocs-before.Allocs, s.Bytes-before.Bytes
	s.WakeUps, s.Reads = s.WakeUps-before.WakeUps, s.Reads-before.Reads
	return s
}

func (s *Sample) countHeap() {
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	s.Allocs, s.Bytes = m.Mallocs, m.TotalAlloc
}

func (s *Sample) countReads() {
	var bytes uint64
	io, _ := os.ReadFile("/proc/self/io") // a system without it shows no reads
	_, _ = fmt.Sscanf(string(io), "rchar: %d\nwchar: %d\nsyscr: %d", &bytes, &bytes, &s.Reads)
}

// Repeat calls work once, and again until it fails or length has passed.
func Repeat(length time.Duration, work func() error) error {
	for start := time.Now(); ; {
		if err := work(); err != nil || time.Since(start) >= length {
			return err
		}
	}
}

// Calls measures n calls, numbered from 0, that some goroutines share.
func Calls(n, callers int, call func(i int) error) (Sample, error) {
	latencies, errs := make([]time.Duration, n), make([]error, callers)
	s, err := Measure(func() (int, error) {
		var running sync.WaitGroup
		for caller := range callers {
			running.Go(func() {
				for i := caller * n / callers; i < (caller+1)*n/callers && errs[caller] == nil; i++ {
					start := time.Now()
					if err := call(i); err != nil {
						errs[caller] = err
					}
					latencies[i] = time.Since(start)
				}
			})
		}
		running.Wait()
		return n, errors.Join(errs...)
	})
	s.P99 = P99Of(latencies)
	return s, err
}

// P99Of sorts some latencies, and returns the one that a hundredth of them reach.
func P99Of(latencies []time.Duration) time.Duration {
	slices.Sort(latencies)
	return latencies[len(latencies)*99/100]
}
