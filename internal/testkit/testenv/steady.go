package testenv

import (
	"fmt"
	"math/rand/v2"
	"net"
	"runtime"
	"runtime/debug"
	"testing"
)

// Allocs is [testing.AllocsPerRun] without chance. That counts what any goroutine
// allocates, and the refilling of pools that the collector has emptied. Both only
// add, so Allocs stops the collector and takes the least of three counts.
func Allocs(runs int, f func()) float64 {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	least := testing.AllocsPerRun(runs, f)
	for try := 1; try < 3 && least > 0; try++ {
		least = min(least, testing.AllocsPerRun(runs, f))
	}
	return least
}

// LiveHeap returns the bytes that are still in use once the collector has emptied the pools.
func LiveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // pools empty in two
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// FreeAddr returns a loopback address for a server that is another program, or that
// restarts. Its port is below those that systems give out by themselves, so that no
// other test's socket takes it while the server is down.
func FreeAddr() (addr string, err error) {
	for range 20 {
		addr = fmt.Sprint("127.0.0.1:", 12000+rand.IntN(20000))
		var l net.Listener
		if l, err = net.Listen("tcp", addr); err == nil {
			return addr, l.Close()
		}
	}
	return "", err
}
