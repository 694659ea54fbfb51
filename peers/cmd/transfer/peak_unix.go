//go:build unix

package main

import (
	"os"
	"runtime"
	"syscall"
)

// peakMiB is never less than this program's own memory, which a child starts with.
func peakMiB(state *os.ProcessState) float64 {
	peak := float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	if runtime.GOOS == "darwin" {
		peak /= 1024 // it counts bytes
	}
	return peak
}
