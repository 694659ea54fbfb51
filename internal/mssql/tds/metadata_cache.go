package tds

import (
	"bytes"
	"slices"
	"weak"
)

const (
	cachedResults = 32
	cachedSize    = 8 << 10 // of one token
	// idleMetadata is how much memory the cache may keep alive between messages.
	// What is past that stays in it until the collector next runs.
	idleMetadata    = 24 << 10
	columnFootprint = 280
)

// A metadataCache recognises recent COLMETADATA tokens by their bytes.
type metadataCache struct {
	recent    []cachedResult // the latest first
	kept      int            // footprint of the entries that are kept alive
	recording bool           // take adds what it returns to wire
	wire      []byte
}

type cachedResult struct {
	kept  *Metadata // nil once released
	loose weak.Pointer[Metadata]
}

func (m *Metadata) footprint() int { return (cap(m.codecs)+1)*columnFootprint + 2*cap(m.wire) }

func (c *metadataCache) record(field []byte) {
	if c.recording = len(c.wire)+len(field) <= cachedSize; c.recording {
		c.wire = append(c.wire, field...)
	}
}

func (c *metadataCache) add(m *Metadata) {
	if len(c.recent) == cachedResults {
		c.loosen(cachedResults - 1)
		c.recent = c.recent[:cachedResults-1]
	}
	c.recent = slices.Insert(c.recent, 0, cachedResult{m, weak.Make(m)})
	c.kept += m.footprint()
}

func (c *metadataCache) loosen(i int) {
	if e := &c.recent[i]; e.kept != nil {
		c.kept, e.kept = c.kept-e.kept.footprint(), nil
	}
}

// release stops keeping the oldest entries alive, until the rest are few enough.
func (c *metadataCache) release() {
	for i := len(c.recent) - 1; i >= 0 && c.kept > idleMetadata; i-- {
		c.loosen(i)
	}
}

// promote makes entry i, which holds m, the latest.
func (c *metadataCache) promote(i int, m *Metadata) {
	e := c.recent[i]
	if e.kept == nil {
		c.kept, e.kept = c.kept+m.footprint(), m
	}
	copy(c.recent[1:], c.recent[:i])
	c.recent[0] = e
}

// cachedMetadata consumes the next token if it is one of the recent ones. No
// token is the start of another, so a matching prefix is enough, and more bytes
// are sure to come while those at hand are a proper prefix of one.
func (r *Reader) cachedMetadata() *Metadata {
	for i, e := range r.cache.recent {
		m := e.kept
		if m == nil {
			if m = e.loose.Value(); m == nil {
				continue
			}
		}
		for r.end-r.pos < len(m.wire) && bytes.HasPrefix(m.wire, r.buf[r.pos:r.end]) {
			if !r.need(r.end - r.pos + 1) {
				return nil
			}
		}
		if r.err == nil && bytes.HasPrefix(r.buf[r.pos:r.end], m.wire) {
			r.pos += len(m.wire)
			r.cache.promote(i, m)
			return m
		}
	}
	return nil
}
