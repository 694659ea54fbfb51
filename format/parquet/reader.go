package parquet

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/frame"
)

// NewReader reads a Parquet file's footer. It uses none of the options. The
// reader holds a page and a dictionary for each column.
//
// The footer comes last, so an r that cannot seek and read at an offset, as a
// file can, is first copied to a temporary file, which Close removes.
func NewReader(r io.Reader, _ format.ReadOptions) (format.Reader, error) {
	rd := new(reader)
	if err := exact.Guard(func() error { return rd.open(r) }); err != nil {
		_ = rd.Close() // err says more
		return nil, err
	}
	rd.frames = rd.layout.Frames(rd.fill)
	return rd, nil
}

type reader struct {
	spool   *os.File
	layout  *exact.Layout
	frames  frame.Stream
	groups  []parquet.RowGroup
	left    int64 // rows of the current group
	columns []columnReader
}

func (r *reader) Fields() []frame.Field { return slices.Clone(r.layout.Fields) }
func (r *reader) Frames() frame.Stream  { return r.frames }
func (r *reader) Line(int64) int64      { return 0 }

func (r *reader) Close() error {
	spool := r.spool
	if r.spool = nil; spool == nil {
		return nil
	}
	return errors.Join(spool.Close(), os.Remove(spool.Name()))
}

func (r *reader) section(from io.Reader) (_ *io.SectionReader, err error) {
	if section := exact.Section(from); section != nil {
		return section, nil
	}
	if r.spool, err = os.CreateTemp("", "millrace-*.parquet"); err != nil {
		return nil, err
	}
	size, err := io.Copy(r.spool, from)
	return io.NewSectionReader(r.spool, 0, size), err
}

func (r *reader) open(from io.Reader) error {
	section, err := r.section(from)
	if err != nil {
		return fmt.Errorf("copying the Parquet input to a temporary file: %w", err)
	}
	file, err := parquet.OpenFile(section, section.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return fmt.Errorf("it is not a whole Parquet file: %w", err)
	}
	var found []frame.Field
	isDuration := durations(file)
	for _, column := range file.Root().Columns() {
		if !column.Leaf() || column.Repeated() {
			return exact.Unsupported(column.Name(), "a list, map or struct")
		}
		t := frameType(column.Type())
		if places, ok := isDuration[column.Name()]; ok && t.Kind == frame.Int64 {
			t = frame.Type{Kind: frame.Duration, Scale: places}
		}
		if !exact.Valid(t) {
			return exact.Unsupported(column.Name(), column.Type())
		}
		found = append(found, frame.Field{Name: column.Name(), Type: t, NotNull: column.Required()})
		r.columns = append(r.columns, columnReader{places: t.Scale})
	}
	if len(found) == 0 {
		return errors.New("the Parquet file has no columns")
	}
	r.groups = file.RowGroups()
	rows := int64(0)
	for _, group := range r.groups {
		rows += max(group.NumRows(), 0)
	}
	if rows != file.NumRows() {
		return fmt.Errorf("the file is damaged: it claims %d rows, but its row groups have %d", file.NumRows(), rows)
	}
	metadata, _ := file.Lookup(exact.MetadataKey)
	r.layout = exact.FindLayout(metadata, found)
	return nil
}

func (r *reader) fill(f *frame.Frame) error {
	for r.left <= 0 {
		if len(r.groups) == 0 {
			return nil
		}
		for i, chunk := range r.groups[0].ColumnChunks() {
			r.columns[i].start(chunk)
		}
		r.left, r.groups = r.groups[0].NumRows(), r.groups[1:]
	}
	// A frame ends with the first page that does, which bounds its bytes.
	rows := int(min(r.left, int64(max(16, min(4096, 32<<10/f.Width())))))
	for i := range r.columns {
		c := &r.columns[i]
		if err := c.load(f.Column(i).Field); err != nil {
			return &format.Error{Column: f.Column(i).Name, Err: err}
		}
		rows = min(rows, c.left, c.most)
	}
	for i := range r.columns {
		r.columns[i].read(f.Column(i), rows)
	}
	r.left -= int64(rows)
	return nil
}

// A columnReader reads one column's chunks.
type columnReader struct {
	places int // of the unit of a time
	pages  parquet.Pages
	page   parquet.Page
	left   int     // rows of the page
	most   int     // rows that a frame may take
	levels []byte  // of those rows; nil if the page has no NULL
	at     int     // values of the page that have been read
	index  []int32 // the page's, if it uses the dictionary

	// Both end with a NULL, for the rows that are.
	values, entries frame.Column
	hasEntries      bool
	longestEntry    int
	rows            []int32
}

func (c *columnReader) start(chunk parquet.ColumnChunk) {
	if c.pages != nil {
		_ = c.pages.Close() // it only returns buffers to their pool
	}
	c.pages, c.left, c.hasEntries = chunk.Pages(), 0, false
}

var errShort = errors.New("the file is damaged: a column has fewer values than rows")

// load moves to a page that has rows left.
func (c *columnReader) load(field frame.Field) (err error) {
	for c.left <= 0 {
		if c.page != nil {
			parquet.Release(c.page)
		}
		if c.page, err = c.pages.ReadPage(); err == io.EOF {
			return errShort
		} else if err != nil {
			return fmt.Errorf("the file is damaged: %w", err)
		}
		c.left, c.at, c.levels, c.index, c.most = int(c.page.NumValues()), 0, nil, nil, 4096
		count := c.left - int(c.page.NumNulls())
		if count < c.left {
			c.levels = c.page.DefinitionLevels()
		}
		if dictionary := c.page.Dictionary(); dictionary != nil && count > 0 {
			err = c.loadIndex(field, dictionary)
		} else {
			err = c.decode(&c.values, field, c.page, count)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *columnReader) loadIndex(field frame.Field, dictionary parquet.Dictionary) error {
	if !c.hasEntries {
		if err := c.decode(&c.entries, field, dictionary.Page(), dictionary.Len()); err != nil {
			return err
		}
		c.hasEntries, c.longestEntry = true, 1
		for i := 0; i < c.entries.Len() && (field.Kind == frame.String || field.Kind == frame.Bytes); i++ {
			c.longestEntry = max(c.longestEntry, len(c.entries.Bytes(i)))
		}
	}
	data := c.page.Data()
	c.index, c.most = data.Int32(), max(1, 4<<20/c.longestEntry)
	for _, i := range c.index {
		if uint(i) >= uint(c.entries.Len()-1) {
			return errors.New("the file is damaged: a value is not in its dictionary")
		}
	}
	return nil
}

// read appends n rows of the page.
func (c *columnReader) read(dst *frame.Column, n int) {
	c.left -= n
	switch {
	case c.levels == nil && c.index == nil:
		dst.AppendRange(&c.values, c.at, c.at+n)
		c.at += n
	case c.levels == nil:
		dst.AppendRows(&c.entries, c.index[c.at:c.at+n])
		c.at += n
	default:
		c.spread(dst, c.levels[:n])
		c.levels = c.levels[n:]
	}
}

func (c *columnReader) spread(dst *frame.Column, levels []byte) {
	src := &c.values
	if c.index != nil {
		src = &c.entries
	}
	null := int32(src.Len() - 1)
	c.rows = c.rows[:0]
	for _, level := range levels {
		row := null
		if level != 0 {
			if row = int32(c.at); c.index != nil {
				row = c.index[c.at]
			}
			c.at++
		}
		c.rows = append(c.rows, row)
	}
	dst.AppendRows(src, c.rows)
}
