//go:build !race

package testenv

// Race reports whether the race detector is on. It makes sync.Pool drop items,
// so allocation counts do not hold under it.
const Race = false
