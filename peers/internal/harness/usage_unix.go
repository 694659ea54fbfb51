//go:build unix

package harness

import (
	"os"
	"runtime"
	"syscall"
	"time"
)

func (s *Sample) countUsage() {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // the arguments are valid
	s.CPU, s.WakeUps, s.Peak = time.Duration(usage.Utime.Nano()+usage.Stime.Nano()), uint64(usage.Nvcsw), peakBytes(&usage)
}

// peakOf is never less than this program's own peak, which a child starts with.
func peakOf(state *os.ProcessState) uint64 { return peakBytes(state.SysUsage().(*syscall.Rusage)) }

func peakBytes(usage *syscall.Rusage) uint64 {
	if runtime.GOOS == "darwin" {
		return uint64(usage.Maxrss)
	}
	return uint64(usage.Maxrss) << 10
}
