package parquet

import (
	"math"
	"slices"

	meta "github.com/parquet-go/parquet-go/format"
)

// typicalValues is how many values a dictionary is expected to serve.
const typicalValues = 1 << 17

// trialBytes bounds the dictionary of the page that is tried. Longer text goes without.
const trialBytes = 8 << 20

// dictionaryRoom is the memory that a column's dictionary has to itself.
func (c *column) dictionaryRoom() int { return 2 * c.pageBytes }

func (c *column) dictionaryLimit() int {
	if c.isText { // it cannot go on without, so its dictionary ends the row group instead
		return math.MaxInt
	}
	return c.dictionaryRoom()
}

// index looks up the page's values, and reports whether the dictionary took them.
func (c *column) index(count, limit int) bool {
	c.indexes = slices.Grow(c.indexes[:0], count)[:count]
	bytes := c.values.index(c.indexes, limit)
	if excess := bytes - c.dictionaryRoom(); c.indexed && bytes <= limit && excess > c.excess {
		c.held, c.excess = c.held+excess-c.excess, excess
	}
	return bytes <= limit
}

// choose decides, by a page, whether the column has a dictionary.
func (c *column) choose(count int) {
	c.chosen, c.indexed = true, c.index(count, min(c.dictionaryLimit(), trialBytes)) && c.dictionaryPays(count)
	if c.isText && c.parts != nil {
		c.indexed = c.parts.Dictionary(c.element.Name, c.indexed)
	}
	if !c.indexed {
		c.values.forgetDictionary()
	}
}

// dictionaryPays tries both encodings. A dictionary costs more to write, so it must save a tenth.
func (c *column) dictionaryPays(count int) bool {
	plain := float64(len(c.pack(c.encode(meta.Plain))))
	indexes := float64(len(c.pack(c.encode(meta.RLEDictionary))))
	var entries int
	c.body, entries = c.values.dictionary(c.body[:0])
	dictionary := float64(len(c.pack(c.body)))
	if (!c.ending || c.parts != nil) && count < typicalValues { // later pages will share the dictionary, and add to it
		expected := expectedEntries(c.indexes, entries)
		dictionary *= expected / float64(entries) * float64(count) / typicalValues
		indexes *= math.Log(expected+1) / math.Log(float64(entries+1))
	}
	// A dictionary is the quicker way to write text that repeats.
	return indexes+dictionary < 0.9*plain || c.element.Type.V == meta.ByteArray && entries < count/16 && indexes < 1.1*plain+float64(count/8)
}

// expectedEntries estimates how many of typicalValues differ, by how many of a
// page's occur once and twice. This is Chao's estimator of unseen species.
func expectedEntries(indexes []int32, entries int) float64 {
	occurrences := make([]uint8, entries)
	for _, i := range indexes {
		occurrences[i] = min(occurrences[i]+1, 3)
	}
	var occurring [4]float64
	for _, n := range occurrences {
		occurring[n]++
	}
	once, twice := occurring[1], occurring[2]
	added := once * (typicalValues/float64(len(indexes)) - 1) // if new values kept coming at this rate
	if once > 0 && twice > 0 {
		unseen := once * once / (2 * twice)
		added = unseen * (1 - math.Exp(-added/unseen))
	}
	return float64(entries) + added
}
