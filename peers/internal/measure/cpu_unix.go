//go:build unix

package measure

import (
	"syscall"
	"time"
)

// CPU returns the time that this process has used so far.
func CPU() time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		panic(err) // the arguments are valid, so it cannot fail
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
