package parquet

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/parquet-go/parquet-go"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/frame"
)

// NewReader reads a Parquet file's footer. It uses none of the options. The
// reader holds a page and a dictionary for each column, of up to 1 GiB.
//
// The footer comes last, so an r that cannot seek and read at an offset, as a
// file can, is first copied to a temporary file, which Close removes.
func NewReader(r io.Reader, _ format.ReadOptions) (format.Reader, error) {
	rd := &reader{file: exact.Section(r)}
	var err error
	if rd.file == nil {
		if err = rd.copyToFile(r); err != nil {
			err = fmt.Errorf("copying the Parquet input to a temporary file: %w", err)
		}
	}
	if err == nil {
		err = exact.Guard(rd.open)
	}
	if err != nil {
		_ = rd.Close() // err says more
		return nil, err
	}
	return rd, nil
}

type reader struct {
	file    *io.SectionReader
	spool   *os.File
	layout  *exact.Layout
	frames  frame.Stream
	groups  []meta.RowGroup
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

func (r *reader) copyToFile(from io.Reader) (err error) {
	if r.spool, err = os.CreateTemp("", "millrace-*.parquet"); err != nil {
		return err
	}
	size, err := io.Copy(r.spool, from)
	r.file = io.NewSectionReader(r.spool, 0, size)
	return err
}

func (r *reader) open() error {
	footer, err := readFooter(r.file)
	if err != nil {
		return err
	}
	file, err := parquet.OpenFile(r.file, r.file.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return exact.Damaged("%w", err)
	}
	var found []frame.Field
	isDuration, shared := durations(file), new(scratch)
	for i, column := range file.Root().Columns() {
		t, err := columnType(column, &footer.Schema[1+i])
		if err != nil {
			return err
		}
		if places, ok := isDuration[column.Name()]; ok && t.Kind == frame.Int64 {
			t = frame.Type{Kind: frame.Duration, Scale: places}
		}
		found = append(found, frame.Field{Name: column.Name(), Type: t, NotNull: column.Required()})
		r.columns = append(r.columns, columnReader{scratch: shared, stored: column.Type(), optional: column.Optional(), places: t.Scale})
	}
	metadata, _ := file.Lookup(exact.MetadataKey)
	r.layout, r.groups = exact.FindLayout(metadata, found), file.Metadata().RowGroups
	r.frames = r.layout.Frames(r.fill)
	return nil
}

func (r *reader) fill(f *frame.Frame) error {
	for r.left == 0 {
		if len(r.groups) == 0 {
			return nil
		}
		group := &r.groups[0]
		for i := 0; i < len(r.columns) && group.NumRows > 0; i++ {
			if err := r.columns[i].start(r.file, &group.Columns[i].MetaData); err != nil {
				return &format.Error{Column: f.Column(i).Name, Err: err}
			}
		}
		r.left, r.groups = group.NumRows, r.groups[1:]
	}
	// A frame ends with the first page that does, which bounds its bytes.
	rows := int(min(r.left, int64(exact.FrameRows(f))))
	for i := range r.columns {
		c := &r.columns[i]
		if err := c.load(f.Column(i).Field, r.left); err != nil {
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
