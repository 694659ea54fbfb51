//go:build !linux

package measure

func kernelCounts() (wakeUps, reads uint64) { return 0, 0 }
