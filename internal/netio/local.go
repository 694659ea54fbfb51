package netio

import (
	"net/netip"
	"strings"
)

// IsLocal reports whether a host's name or address can only mean this machine. No name
// is looked up, as whoever answers for it could then turn encryption off.
func IsLocal(host string) bool {
	if host == "" || strings.EqualFold(strings.TrimSuffix(host, "."), "localhost") {
		return true
	}
	addr, err := netip.ParseAddr(host)
	return err == nil && (addr.IsLoopback() || addr.IsUnspecified())
}
