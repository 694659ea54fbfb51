package parquet

import (
	"bytes"
	"io"
	"math"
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
	decoded []byte
	offsets []uint32
	int32s  []int32
}

// A columnReader turns one column's pages into rows.
type columnReader struct {
	*scratch
	stored   parquet.Type
	optional bool
	places   int // of the unit of a time
	chunk    chunk

	left   int     // rows of the page
	most   int     // rows that a frame may take
	levels []byte  // of the page's rows; empty if none is NULL
	index  []int32 // of the page's values; empty if it does not use the dictionary
	at     int     // values of the page that have been read

	// Both end with a NULL, for the rows that are.
	values, entries frame.Column
	longestEntry    int // 0 until the chunk's dictionary has been read
}

func (c *columnReader) start(file *io.SectionReader, about *meta.ColumnMetaData) (err error) {
	c.longestEntry = 0
	c.chunk, err = openChunk(file, about)
	return err
}

// load moves to a page that has rows left, and no more than its row group has.
func (c *columnReader) load(field frame.Field, inGroup int64) error {
	for c.left == 0 {
		p, err := c.pages.next(&c.chunk, c.optional)
		switch {
		case err != nil:
		case p.dictionary:
			err = c.loadEntries(field, p)
		case int64(p.count) > inGroup:
			err = exact.Damaged("a column has more values than rows")
		default:
			err = c.loadRows(field, p)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *columnReader) loadEntries(field frame.Field, p page) error {
	if err := c.decode(&c.entries, field, p, p.count); err != nil {
		return err
	}
	c.longestEntry = 1
	for i := 0; i < c.entries.Len() && (field.Kind == frame.String || field.Kind == frame.Bytes); i++ {
		c.longestEntry = max(c.longestEntry, len(c.entries.Bytes(i)))
	}
	return nil
}

func (c *columnReader) loadRows(field frame.Field, p page) error {
	c.left, c.at, c.levels, c.index, c.most = p.count, 0, c.levels[:0], c.index[:0], math.MaxInt
	count := p.count
	if c.optional {
		runs, err := wholeRuns(p.levels, 1, p.count)
		if err == nil {
			c.levels, err = levelEncoding.DecodeLevels(c.levels, runs)
		}
		if err != nil {
			return err
		}
		c.levels = c.levels[:p.count]
		if count = bytes.Count(c.levels, []byte{1}); count == p.count {
			c.levels = c.levels[:0]
		} else if count+bytes.Count(c.levels, []byte{0}) != p.count {
			return errEncoding
		}
	}
	if count > 0 && (p.encoding == meta.RLEDictionary || p.encoding == meta.PlainDictionary) { //nolint:staticcheck // deprecated, but still written
		return c.loadIndex(p.values, count)
	}
	return c.decode(&c.values, field, p, count)
}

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
	c.index, c.most = c.index[:count], max(1, exact.ColumnBytes/c.longestEntry)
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
	src := &c.values
	if len(c.index) > 0 {
		src = &c.entries
	}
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
