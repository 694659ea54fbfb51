package measure

import (
	"fmt"
	"os"
	"syscall"
)

// kernelCounts returns how often this process has gone to sleep, and called read.
func kernelCounts() (wakeUps, reads uint64) {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // the arguments are valid
	var bytes uint64
	io, _ := os.ReadFile("/proc/self/io") // a kernel without it shows no reads
	_, _ = fmt.Sscanf(string(io), "rchar: %d\nwchar: %d\nsyscr: %d", &bytes, &bytes, &reads)
	return uint64(usage.Nvcsw), reads
}
