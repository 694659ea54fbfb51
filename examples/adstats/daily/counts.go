// Package daily counts an ad network's hits for one day, per site, zone, pool,
// media and campaign, in several ways that give the same answer.
package daily

import (
	"iter"
	"maps"
	"slices"
)

// Dimensions are the columns by which hits are counted.
var Dimensions = [...]string{"siteID", "zoneID", "poolID", "mediaID", "campaignID"}

// A Hit is one impression.
type Hit struct{ SiteID, ZoneID, PoolID, MediaID, CampaignID uint32 }

// Stats holds a counter for each of the Dimensions.
type Stats [len(Dimensions)]Counter

// Add counts a hit.
func (s *Stats) Add(h Hit) {
	s[0].Add(h.SiteID, 1)
	s[1].Add(h.ZoneID, 1)
	s[2].Add(h.PoolID, 1)
	s[3].Add(h.MediaID, 1)
	s[4].Add(h.CampaignID, 1)
}

// Merge adds the counts of other.
func (s *Stats) Merge(other *Stats) {
	for i := range s {
		for id, hits := range other[i].All() {
			s[i].Add(id, hits)
		}
	}
}

// Hits returns the number of hits counted.
func (s *Stats) Hits() (total uint64) {
	for _, hits := range s[0].All() {
		total += hits
	}
	return total
}

// Equal reports whether every count is the same in both.
func (s *Stats) Equal(other *Stats) bool {
	for i := range s {
		if !maps.Equal(maps.Collect(s[i].All()), maps.Collect(other[i].All())) {
			return false
		}
	}
	return true
}

// maxDense bounds the IDs that index a slice. Once reading costs a few
// nanoseconds a row, a map would be most of the job.
const maxDense = 1 << 20

// A Counter counts hits by ID.
type Counter struct {
	dense  []uint64
	sparse map[uint32]uint64
}

// Add counts hits for an ID.
func (c *Counter) Add(id uint32, hits uint64) {
	if uint(id) < uint(len(c.dense)) {
		c.dense[id] += hits
		return
	}
	c.addNew(id, hits)
}

func (c *Counter) addNew(id uint32, hits uint64) {
	if id < maxDense {
		c.dense = append(c.dense, make([]uint64, int(id)+1-len(c.dense))...)
		c.dense[id] = hits
		return
	}
	if c.sparse == nil {
		c.sparse = map[uint32]uint64{}
	}
	c.sparse[id] += hits
}

// All yields each ID that has hits, in order, with their number.
func (c *Counter) All() iter.Seq2[uint32, uint64] {
	return func(yield func(uint32, uint64) bool) {
		for id, hits := range c.dense {
			if hits > 0 && !yield(uint32(id), hits) {
				return
			}
		}
		for _, id := range slices.Sorted(maps.Keys(c.sparse)) {
			if !yield(id, c.sparse[id]) {
				return
			}
		}
	}
}
