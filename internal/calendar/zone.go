package calendar

import (
	"sync/atomic"
	"time"
)

const maxOffset = 24 * 60

var zones [2*maxOffset + 1]atomic.Pointer[time.Location]

// Zone returns the unnamed fixed zone that is the given minutes east of UTC.
// Zones are made once, so that reading a time allocates nothing.
func Zone(minutes int) *time.Location {
	if minutes < -maxOffset || minutes > maxOffset {
		return time.FixedZone("", minutes*60)
	}
	cached := &zones[minutes+maxOffset]
	zone := cached.Load()
	if zone == nil {
		zone = time.FixedZone("", minutes*60)
		cached.Store(zone)
	}
	return zone
}
