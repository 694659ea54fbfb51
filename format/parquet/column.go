package parquet

import (
	"encoding/binary"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/millrace/millrace/frame"
)

// values holds a column's unfinished page, without its NULLs, and the chunk's dictionary and bounds.
type values interface {
	add(c *frame.Column, from, to int)
	// size returns the page's values and bytes.
	size() (count, bytes int)
	// encodings lists those that need no dictionary, the cheapest to write first.
	encodings() []meta.Encoding
	encode(dst []byte, encoding meta.Encoding) ([]byte, error)
	// index adds the page's values to the dictionary. It gives up, and reports
	// false, once that has more than the given bytes.
	index(indexes []int32, limit int) bool
	// dictionary appends the dictionary in the plain encoding.
	dictionary(dst []byte) (plain []byte, entries int)
	// endPage widens the bounds to the page's values and forgets them.
	endPage(indexed bool)
	// endChunk returns the bounds, or nil, and forgets them and the dictionary.
	endChunk() (low, high []byte)
}

// A column writes one column's chunks.
type column struct {
	*pager
	element  meta.SchemaElement
	optional bool
	values   values
	present  frame.Column // scratch: rows without their NULLs
	rowList  []int32

	rows   int    // in the page
	levels []byte // 1 or 0 for each row of the page, up to the last NULL at least

	chunk   meta.ColumnMetaData
	pages   [][]byte
	chunks  int
	chosen  bool          // encoding and indexed have been chosen
	direct  meta.Encoding // for pages without the dictionary
	indexed bool          // chunks start with a dictionary
	full    bool          // this chunk's dictionary takes no more
}

func newColumn(field frame.Field, element meta.SchemaElement, p *pager) *column {
	c := &column{pager: p, element: element, optional: !field.NotNull, values: valuesFor(field.Type)}
	c.present.SetField(field)
	return c
}

func (c *column) add(src *frame.Column, from, to int) {
	rows := to - from
	if c.optional && src.HasNulls() {
		c.cover(c.rows + rows)
		levels := c.levels[c.rows:]
		c.rowList = c.rowList[:0]
		for i := range levels {
			if src.IsNull(from + i) {
				levels[i] = 0
			} else {
				c.rowList = append(c.rowList, int32(from+i))
			}
		}
		c.present.Truncate(0)
		c.present.AppendRows(src, c.rowList)
		src, from, to = &c.present, 0, len(c.rowList)
	}
	c.values.add(src, from, to)
	c.rows += rows
	if _, bytes := c.values.size(); c.rows >= min(pageRows, c.pageBytes) || bytes >= c.pageBytes {
		c.endPage()
	}
}

// cover extends the levels to a number of rows, as not NULL.
func (c *column) cover(rows int) {
	first := len(c.levels)
	c.levels = slices.Grow(c.levels, rows-first)[:rows]
	for i := first; i < rows; i++ {
		c.levels[i] = 1
	}
}

var levelEncoding = rle.Encoding{BitWidth: 1}

func (c *column) appendLevels(dst []byte) []byte {
	var err error
	if len(c.levels) == 0 { // one run of ones
		c.pager.values = append(binary.AppendUvarint(c.pager.values[:0], uint64(c.rows)<<1), 1)
	} else {
		c.cover(c.rows)
		c.pager.values, err = levelEncoding.EncodeLevels(c.pager.values, c.levels)
		c.note(err)
	}
	return append(binary.LittleEndian.AppendUint32(dst, uint32(len(c.pager.values))), c.pager.values...)
}

// encode returns the page's values. They are valid until the next call.
func (c *column) encode(encoding meta.Encoding) []byte {
	var err error
	if encoding == meta.RLEDictionary {
		c.pager.values, err = parquet.RLEDictionary.EncodeInt32(c.pager.values[:0], c.indexes)
	} else {
		c.pager.values, err = c.values.encode(c.pager.values[:0], encoding)
	}
	c.note(err)
	return c.pager.values
}

func (c *column) index(count int) bool {
	c.indexes = slices.Grow(c.indexes[:0], count)[:count]
	return c.values.index(c.indexes, 2*c.pageBytes)
}

// choose tries every encoding on a page. One that costs more to write must save a tenth.
func (c *column) choose(count int) {
	best := 0
	for i, encoding := range c.values.encodings() {
		if size := len(c.pack(c.encode(encoding))); i == 0 || size < best-best/10 {
			c.direct, best = encoding, size
		}
	}
	if c.chosen, c.indexed = true, c.index(count); c.indexed {
		size := len(c.pack(c.encode(meta.RLEDictionary)))
		var entries int
		c.body, entries = c.values.dictionary(c.body[:0])
		dictionary := len(c.pack(c.body))
		if entries < count*3/4 { // values repeat, so later pages will share the cost
			dictionary /= 4
		}
		// A dictionary is the quicker way to write text that repeats.
		c.indexed = size+dictionary < best-best/10 || c.element.Type.V == meta.ByteArray && entries < count/16 && size < best+best/10+count/8
	}
}

func (c *column) endPage() {
	count, _ := c.values.size()
	encoding := meta.Plain
	if count > 0 {
		if !c.chosen {
			c.choose(count)
		}
		encoding = c.direct
		if c.full = c.full || !c.indexed || !c.index(count); !c.full {
			encoding = meta.RLEDictionary
		}
	}
	var body []byte
	if c.optional {
		c.body = c.appendLevels(c.body[:0])
		c.body = append(c.body, c.encode(encoding)...)
		body = c.body
	} else {
		body = c.encode(encoding)
	}
	header := meta.DataPageHeader{NumValues: int32(c.rows), Encoding: encoding, DefinitionLevelEncoding: meta.RLE, RepetitionLevelEncoding: meta.RLE}
	header.Statistics.NullCount = int64(c.rows - count)
	c.pages = append(c.pages, c.addPage(meta.PageHeader{Type: meta.DataPage, DataPageHeader: thrift.New(header)}, body, encoding))
	c.chunk.NumValues += int64(c.rows)
	c.chunk.Statistics.NullCount += int64(c.rows - count)
	c.values.endPage(encoding == meta.RLEDictionary)
	c.rows, c.levels = 0, c.levels[:0]
}

func (c *column) addPage(header meta.PageHeader, body []byte, encoding meta.Encoding) []byte {
	page, uncompressed := c.page(header, body)
	c.chunk.TotalUncompressedSize += uncompressed
	c.chunk.TotalCompressedSize += int64(len(page))
	if !slices.Contains(c.chunk.Encoding, encoding) {
		c.chunk.Encoding = append(c.chunk.Encoding, encoding)
	}
	return page
}

// endChunk writes the chunk, which starts at the given offset, and describes it.
func (c *column) endChunk(offset int64, write func([]byte)) meta.ColumnMetaData {
	if c.rows > 0 {
		c.endPage()
	}
	if slices.Contains(c.chunk.Encoding, meta.RLEDictionary) {
		var entries int
		c.body, entries = c.values.dictionary(c.body[:0])
		header := meta.DictionaryPageHeader{NumValues: int32(entries), Encoding: meta.Plain}
		page := c.addPage(meta.PageHeader{Type: meta.DictionaryPage, DictionaryPageHeader: thrift.New(header)}, c.body, meta.Plain)
		write(page)
		c.chunk.DictionaryPageOffset, offset = offset, offset+int64(len(page))
	}
	for _, page := range c.pages {
		write(page)
	}
	chunk := c.chunk
	chunk.Type, chunk.PathInSchema, chunk.Codec, chunk.DataPageOffset = c.element.Type.V, []string{c.element.Name}, c.codec, offset
	chunk.Encoding = append(chunk.Encoding, meta.RLE)
	chunk.Statistics.MinValue, chunk.Statistics.MaxValue = c.values.endChunk()

	c.chunks++
	c.chosen = c.chosen && c.chunks%4 != 0 && c.full != c.indexed // look again now and then, and when the dictionary overflowed
	c.chunk, c.pages, c.full = meta.ColumnMetaData{}, nil, false
	return chunk
}
