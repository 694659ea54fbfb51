package parquet

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/internal/document"
	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/frame"
)

// NewReader reads a Parquet file's footer. It uses the options Columns, Rename, Types,
// Warn and MemoryBudget, and NaN among the markers of NULL. The reader holds a page and
// a dictionary for each column that it reads.
//
// The footer comes last, so an r that cannot seek and read at an offset, as a
// file can, is first copied to a temporary file, which Close removes.
func NewReader(r io.Reader, options format.ReadOptions) (format.Reader, error) {
	rd := &reader{file: exact.Section(r)}
	var err error
	if rd.file == nil {
		if err = rd.copyToFile(r); err != nil {
			err = fmt.Errorf("copying the Parquet input to a temporary file: %w", err)
		}
	}
	if err == nil {
		err = exact.Guard(func() error { return rd.open(options) })
	}
	if err != nil {
		_ = rd.Close() // err says more
		return nil, err
	}
	return rd, nil
}

type reader struct {
	file      *io.SectionReader
	spool     *os.File
	selection *exact.Selection
	frames    frame.Stream
	rows      int64
	groups    []rowGroup
	left      int64 // rows of the current group

	columns []*node // all that the file has
	flat    []int   // those to read, of each sort
	nested  []document.Column
	builder document.Builder
}

// RowCount returns how many rows the file has.
func (r *reader) RowCount() (rows int64, known bool) { return r.rows, true }

func (r *reader) Fields() []frame.Field { return slices.Clone(r.selection.Fields) }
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

func (r *reader) open(options format.ReadOptions) (err error) {
	if r.builder.Budget, err = exact.BudgetOf(options); err != nil {
		return err
	}
	footer, err := readFooter(r.file)
	if err != nil {
		return err
	}
	columns, err := footer.columns()
	if err != nil {
		return exact.Damaged("%w", err)
	}
	var found []frame.Field
	walk := schemaWalk{elements: footer.Schema[1:], scratch: &scratch{ledger: ledger{budget: r.builder.Budget}}}
	isDuration, unreadable := durations(footer.lookup(arrowSchemaKey), r.builder.Budget), map[int]error{}
	for i, column := range columns {
		n := walk.next(column, new(node))
		field := frame.Field{Name: n.name, Type: n.documentType(), NotNull: !n.optional}
		if n.unreadable != nil {
			unreadable[i] = n.unreadable
		} else if c := n.leaves[0]; n.isFlat() {
			if places, ok := isDuration[n.name]; ok && c.field.Kind == frame.Int64 {
				c.field.Type, c.places = frame.Type{Kind: frame.Duration, Scale: places}, places
			}
			field.Type = c.field.Type
		}
		found, r.columns = append(found, field), append(r.columns, n)
	}
	if r.selection, err = exact.Select(footer.lookup(exact.MetadataKey), found, unreadable, options); err != nil {
		return err
	}
	for _, i := range r.selection.Needed {
		if r.columns[i].isFlat() {
			r.flat = append(r.flat, i)
			continue
		}
		r.nested = append(r.nested, document.Column{Position: i, Spell: r.columns[i].spellRow})
		for _, leaf := range r.columns[i].leaves {
			leaf.isNested = true
		}
	}
	_, walk.scratch.room = exact.FrameSize(len(r.selection.Needed))
	r.rows, r.groups, r.builder.NaNIsNull = footer.NumRows, footer.RowGroups, r.selection.NaNIsNull
	r.frames = r.selection.Frames(r.fill)
	return nil
}

// nextGroup ends a row group, and starts the next if there is one.
func (r *reader) nextGroup() error {
	for len(r.groups) > 0 && r.groups[0].NumRows == 0 {
		r.groups = r.groups[1:]
	}
	for _, i := range r.selection.Needed {
		for _, leaf := range r.columns[i].leaves {
			var err error
			if !leaf.isSpent() {
				err = errLong
			} else if len(r.groups) > 0 {
				err = leaf.start(r.file, &r.groups[0])
			}
			if err != nil {
				return exact.InColumn(r.columns[i].name, err)
			}
		}
	}
	if len(r.groups) > 0 {
		r.left, r.groups = r.groups[0].NumRows, r.groups[1:]
	}
	return nil
}

func (r *reader) fill(f *frame.Frame) error {
	if r.left == 0 {
		if err := r.nextGroup(); err != nil || r.left == 0 {
			return err
		}
	}
	// A frame ends with the first page that does, which bounds its bytes.
	rows, _ := exact.FrameSize(len(r.selection.Needed))
	rows = int(min(r.left, int64(rows)))
	for _, i := range r.flat {
		c := r.columns[i].leaves[0]
		c.field = f.Column(i).Field
		if err := c.load(); err != nil {
			return exact.InColumn(r.columns[i].name, err)
		}
		rows = min(rows, c.left, c.most)
	}
	rows, err := r.builder.Fill(f, r.nested, rows)
	if err != nil {
		return err
	}
	for _, i := range r.flat {
		r.columns[i].leaves[0].read(f.Column(i), rows)
	}
	r.left -= int64(rows)
	return nil
}
