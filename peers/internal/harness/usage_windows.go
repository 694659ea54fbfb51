package harness

import (
	"os"
	"syscall"
	"time"
)

func (s *Sample) countUsage() {
	var created, exited, kernel, user syscall.Filetime
	self, _ := syscall.GetCurrentProcess()                               // a constant
	_ = syscall.GetProcessTimes(self, &created, &exited, &kernel, &user) // the arguments are valid
	ticks := func(t syscall.Filetime) int64 { return int64(t.HighDateTime)<<32 | int64(t.LowDateTime) }
	s.CPU = time.Duration(ticks(kernel)+ticks(user)) * 100
}

// peakOf is not known here.
func peakOf(*os.ProcessState) uint64 { return 0 }
