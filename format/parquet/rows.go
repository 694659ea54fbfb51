package parquet

import (
	"bytes"
	"io"
	"math"
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/rle"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/frame"
)

// scratch is the memory that a file's columns decode their pages in, one at a time.
type scratch struct {
	pages   pageReader
	ledger  ledger
	room    int // the bytes of a frame that each column may take
	decoded []byte
	offsets []uint32
	int32s  []int32
}

// A columnReader turns one column's pages into rows.
type columnReader struct {
	*scratch
	position int // among the file's leaves
	field    frame.Field
	stored   parquet.Type
	places   int // of the unit of a time
	isNested bool
	// The highest levels of definition and repetition, and that of the latter which the next entry must have.
	defined, repeated, expected byte

	chunk   chunk
	unread  int64 // its entries in pages yet to be loaded
	holding holding

	left    int    // entries of the page
	most    int    // rows that a frame may take
	levels  []byte // of definition; empty if every entry has a value
	repeats []byte
	index   []int32 // of the page's values; empty if it does not use the dictionary
	at      int     // values of the page that have been read

	// Both end with a NULL, for the rows that are.
	values, entries frame.Column
	longestEntry    int // 0 until the chunk's dictionary has been read
}

func (c *columnReader) start(file *io.SectionReader, group *rowGroup) (err error) {
	about := &group.Columns[c.position].MetaData
	c.longestEntry, c.unread = 0, about.NumValues
	if c.chunk, err = openChunk(file, about); err != nil {
		return err
	}
	return c.admitFirst()
}

// load moves to a page that has entries left, and no more than its chunk has.
func (c *columnReader) load() error {
	for c.left == 0 {
		p, err := c.pages.next(c)
		switch {
		case err != nil:
		case p.dictionary:
			if err = c.decode(&c.entries, p, p.count); err == nil {
				c.longestEntry, err = c.measure(&c.entries)
			}
		case int64(p.count) > c.unread:
			err = errLong
		default:
			err = c.loadRows(p)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// measure returns the size of the longest value, or 1.
func (c *columnReader) measure(values *frame.Column) (int, error) {
	longest := int32(1)
	if values.Kind.IsBytes() {
		offsets, _ := values.Buffers()
		for i := 1; i < len(offsets); i++ {
			longest = max(longest, offsets[i]-offsets[i-1])
		}
	}
	return int(longest), c.ledger.raise(&c.holding.longest, int64(longest))
}

// source returns the column that holds the page's values.
func (c *columnReader) source() *frame.Column {
	if len(c.index) > 0 {
		return &c.entries
	}
	return &c.values
}

func (c *columnReader) loadRows(p page) (err error) {
	c.left, c.unread, c.at, c.index = p.count, c.unread-int64(p.count), 0, c.index[:0]
	if c.repeats, err = decodeLevels(c.repeats, p.repeats, c.repeated, p.count); err != nil {
		return err
	}
	if c.levels, err = decodeLevels(c.levels, p.levels, c.defined, p.count); err != nil {
		return err
	}
	count := bytes.Count(c.levels, []byte{c.defined})
	if count == len(c.levels) {
		c.levels, count = c.levels[:0], p.count
	}
	if count > 0 && (p.encoding == meta.RLEDictionary || p.encoding == meta.PlainDictionary) { //nolint:staticcheck // deprecated, but still written
		return c.loadIndex(p.values, count)
	}
	if err := c.decode(&c.values, p, count); err != nil {
		return err
	}
	longest, err := c.measure(&c.values)
	if c.most = math.MaxInt; c.field.Kind.IsBytes() {
		if _, data := c.values.Buffers(); len(data) > c.room {
			c.most = max(1, c.room/longest)
		}
	}
	return err
}

// decodeLevels returns none if the highest is 0.
func decodeLevels(dst, data []byte, highest byte, count int) ([]byte, error) {
	if highest == 0 || count == 0 {
		return dst[:0], nil
	}
	width := bits.Len8(highest)
	runs, err := wholeRuns(data, width, count)
	if err == nil {
		dst, err = (&rle.Encoding{BitWidth: width}).DecodeLevels(dst[:0], runs)
	}
	if err != nil {
		return nil, err
	}
	if slices.Max(dst[:count]) > highest {
		return nil, errEncoding
	}
	return dst[:count], nil
}

var errLong = exact.Damaged("a column has more values than rows")

var errEntry = exact.Damaged("a value is not in its dictionary")

func (c *columnReader) loadIndex(data []byte, count int) error {
	if c.longestEntry == 0 || len(data) == 0 {
		return errEntry
	}
	if data[0] == 0 { // indexes of no bits
		c.index = slices.Grow(c.index, count)[:count]
		clear(c.index)
	} else {
		runs, err := wholeRuns(data[1:], int(data[0]), count)
		if err == nil {
			c.index, err = (&rle.Encoding{BitWidth: int(data[0])}).DecodeInt32(c.index, runs)
		}
		if err != nil {
			return err
		}
	}
	c.index, c.most = c.index[:count], max(1, c.room/c.longestEntry)
	for _, i := range c.index {
		if uint(i) >= uint(c.entries.Len()-1) {
			return errEntry
		}
	}
	return nil
}

// read appends n rows of the page.
func (c *columnReader) read(dst *frame.Column, n int) {
	switch {
	case len(c.levels) > 0:
		c.spread(dst, c.levels[len(c.levels)-c.left:][:n])
	case len(c.index) > 0:
		dst.AppendRows(&c.entries, c.index[c.at:c.at+n])
		c.at += n
	default:
		dst.AppendRange(&c.values, c.at, c.at+n)
		c.at += n
	}
	c.left -= n
}

func (c *columnReader) spread(dst *frame.Column, levels []byte) {
	src := c.source()
	null := int32(src.Len() - 1)
	c.int32s = c.int32s[:0]
	for _, level := range levels {
		row := null
		if level != 0 {
			if row = int32(c.at); len(c.index) > 0 {
				row = c.index[c.at]
			}
			c.at++
		}
		c.int32s = append(c.int32s, row)
	}
	dst.AppendRows(src, c.int32s)
}
