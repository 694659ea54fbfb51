package parquet

import (
	"encoding/binary"
	"slices"
	"sort"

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
	// plain appends the page in the plain encoding.
	plain(dst []byte) []byte
	// index adds the page's values to the dictionary, and returns the bytes that
	// this takes in memory. It gives up once they are more than the limit.
	index(indexes []int32, limit int) (bytes int)
	// dictionary appends the dictionary in the plain encoding.
	dictionary(dst []byte) (plain []byte, entries int)
	forgetDictionary()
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
	// Text has a dictionary in all of a file's pages or in none: where
	// they differ, fastparquet reads the values of the plain ones as NULL.
	isText  bool
	values  values
	wide    *wideDecimals // nil for other types
	present frame.Column  // scratch: rows without their NULLs
	rowList []int32

	rows   int    // in the page
	levels []byte // 1 or 0 for each row of the page, up to the last NULL at least

	chunk   meta.ColumnMetaData
	pages   [][]byte // in pieces
	chunks  int
	chosen  bool // indexed has been decided
	indexed bool // chunks start with a dictionary
	full    bool // this chunk's dictionary takes no more
	excess  int  // bytes of the dictionary that count as held
}

func newColumn(field frame.Field, p *pager) *column {
	c := &column{pager: p, element: schemaElement(field), optional: !field.NotNull}
	c.isText = field.Kind == frame.String || field.Kind == frame.UUID || field.Kind == frame.Decimal256
	if field.Kind == frame.Decimal256 {
		c.wide, field.Type = newWideDecimals(field), frame.Type{Kind: frame.Bytes}
	}
	c.values = valuesFor(field.Type)
	c.present.SetField(field)
	return c
}

// add takes up to stepRows rows.
func (c *column) add(src *frame.Column, from, to int) {
	if c.wide != nil && c.wide.first != nil {
		c.wide.first.AppendRange(src, from, to)
		c.held += 32 * (to - from)
		return
	}
	if c.wide != nil {
		src, from, to = c.wide.spell(src, from, to), 0, to-from
	}
	for src.Kind.IsBytes() && from < to { // a page of long values ends with the first that fills it
		offsets, _ := src.Buffers()
		rows := sort.Search(to-from, func(i int) bool { return int(offsets[from+i]-offsets[from]) >= c.pageBytes })
		c.addToPage(src, from, from+rows)
		from += rows
	}
	if from < to {
		c.addToPage(src, from, to)
	}
}

// settle adds the rows that a wide decimal held back, at the end of the first row group.
func (c *column) settle(last bool) {
	if c.wide == nil || c.wide.first == nil {
		return
	}
	first := c.wide.settle(last)
	for from := 0; from < first.Len(); from += stepRows {
		c.add(first, from, min(from+stepRows, first.Len()))
	}
}

func (c *column) addToPage(src *frame.Column, from, to int) {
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
		c.pager.values = c.values.plain(c.pager.values[:0])
	}
	c.note(err)
	return c.pager.values
}

func (c *column) endPage() {
	count, _ := c.values.size()
	encoding := meta.Plain
	if count > 0 {
		if !c.chosen {
			c.choose(count)
		}
		if c.full = c.full || !c.indexed || !c.index(count, c.dictionaryLimit()); !c.full {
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
	head, packed := c.addPage(meta.PageHeader{Type: meta.DataPage, DataPageHeader: thrift.New(header)}, body, encoding)
	c.pages = c.shelf.put(c.shelf.put(c.pages, head), packed)
	c.chunk.NumValues += int64(c.rows)
	c.chunk.Statistics.NullCount += int64(c.rows - count)
	c.values.endPage(encoding == meta.RLEDictionary)
	c.rows, c.levels = 0, c.levels[:0]
}

func (c *column) addPage(header meta.PageHeader, body []byte, encoding meta.Encoding) (head, packed []byte) {
	head, packed = c.page(header, body)
	c.chunk.TotalUncompressedSize += int64(len(head) + len(body))
	c.chunk.TotalCompressedSize += int64(len(head) + len(packed))
	if !slices.Contains(c.chunk.Encoding, encoding) {
		c.chunk.Encoding = append(c.chunk.Encoding, encoding)
	}
	return head, packed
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
		head, packed := c.addPage(meta.PageHeader{Type: meta.DictionaryPage, DictionaryPageHeader: thrift.New(header)}, c.body, meta.Plain)
		write(head)
		write(packed)
		c.chunk.DictionaryPageOffset, offset = offset, offset+int64(len(head)+len(packed))
	}
	for _, page := range c.pages {
		write(page)
	}
	chunk := c.chunk
	chunk.Type, chunk.PathInSchema, chunk.Codec, chunk.DataPageOffset = c.element.Type.V, []string{c.element.Name}, c.codec, offset
	chunk.Encoding = append(chunk.Encoding, meta.RLE)
	chunk.Statistics.MinValue, chunk.Statistics.MaxValue = c.values.endChunk()
	if c.wide != nil { // its bytes do not sort as its numbers do
		chunk.Statistics.MinValue, chunk.Statistics.MaxValue = nil, nil
	}

	c.chunks++
	// Look again now and then, and when the dictionary overflowed.
	c.chosen = c.chosen && (c.isText || c.chunks%4 != 0 && c.full != c.indexed)
	c.chunk, c.pages, c.full, c.excess = meta.ColumnMetaData{}, nil, false, 0
	return chunk
}
