// Package cells turns the text of a file's values into frames, for CSV and JSON
// Lines. A format cuts its input into batches of cells; this package matches
// or infers the columns' types, and parses a column at a time.
package cells

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/frame"
)

// MaxColumns is the most columns that a file may have.
const MaxColumns = 16384

// A Form is how a cell was written.
type Form uint8

// The forms. An empty Bare cell is NULL, unless its column is text that cannot be.
const (
	Null Form = iota
	Bare
	Quoted
	Nested // a JSON array or object
)

// A Cell locates a value's text, without quotes or escapes, in its batch's data.
type Cell struct {
	Start, End int32
	Form       Form
}

// A Batch is the cells of some rows.
type Batch struct {
	Data    []byte
	Columns [][]Cell
	Lines   []int64 // where each row starts
}

// Reset empties the batch and gives it a number of columns.
func (b *Batch) Reset(width int) {
	b.Columns = slices.Grow(b.Columns[:0], width)[:width]
	for i := range b.Columns {
		b.Columns[i] = b.Columns[i][:0]
	}
	b.Lines = b.Lines[:0]
}

const mostRows, mostCells = 4096, 32 << 10

// Full reports whether the batch has as many rows as a frame should.
func (b *Batch) Full() bool {
	return len(b.Lines) >= mostRows || len(b.Lines)*len(b.Columns) >= mostCells
}

// Room returns how many more rows make the batch full.
func (b *Batch) Room() int {
	return min(mostRows, (mostCells-1)/max(len(b.Columns), 1)+1) - len(b.Lines)
}

// column returns no cells for a column that was met after the batch.
func (b *Batch) column(i int) []Cell {
	if i >= len(b.Columns) {
		return nil
	}
	return b.Columns[i]
}

func (b *Batch) clone() (clone *Batch, size int) {
	clone = &Batch{Lines: slices.Clone(b.Lines)}
	for _, column := range b.Columns {
		column = slices.Clone(column)
		for i, cell := range column {
			column[i].Start = int32(len(clone.Data))
			clone.Data = append(clone.Data, b.Data[cell.Start:cell.End]...)
			column[i].End = int32(len(clone.Data))
		}
		clone.Columns = append(clone.Columns, column)
	}
	return clone, cap(clone.Data) + len(b.Lines)*(8+12*len(b.Columns))
}

// A Source cuts a file into batches.
type Source interface {
	// Next fills b, whose data is valid until the next call. No rows means the end.
	Next(b *Batch) error
	// Columns returns the columns met so far, after which no more may appear.
	// Those that have no type are given one.
	Columns() ([]frame.Field, error)
}

// A Chooser is a Source whose batches have more columns than are read.
type Chooser interface {
	// Positions returns where in a batch each of Columns is.
	Positions() []int
}

// A Dialect is what a format knows about the spelling of its values.
type Dialect struct {
	// JSON says that numbers are exact, that a quoted one is text, and that the
	// columns are found in the rows.
	JSON bool
	// Sheet says that numbers are exact and that a quoted one is text, as in JSON,
	// and that a bare date is a real one, in the writers' spelling.
	Sheet bool
	// Escaped says that the file has backslashes, and so \N for NULL.
	Escaped bool
	// RawBytes says that bytes and bits stand as themselves, not as digits.
	RawBytes bool
	// Delimiter is a CSV's. Files with semicolons often have decimal commas.
	Delimiter byte
}

// typed reports whether a cell's form tells text from other values.
func (d Dialect) typed() bool { return d.JSON || d.Sheet }

type reader struct {
	source  Source
	sample  []*Batch // read ahead, and not yet yielded
	fields  []frame.Field
	parsers []parser
	lines   lineMap
	batch   Batch
	frames  frame.Stream
	budget  exact.Budget
	warn    func(string)
	begun   bool
	total   string // the warning that is due if no more rows follow
}

// NewReader reads ahead as far as it must to know the fields.
func NewReader(source Source, dialect Dialect, options format.ReadOptions) (format.Reader, error) {
	style, err := newStyle(dialect, options)
	if err != nil {
		return nil, err
	}
	r := &reader{source: source, warn: options.Warn}
	if r.budget, err = exact.BudgetOf(options); err != nil {
		return nil, err
	}
	infer := options.Fields == nil && !options.AllText
	if infer || dialect.JSON {
		if err := r.readAhead(cmp.Or(max(options.InferRows, 0), 100_000)); err != nil {
			return nil, err
		}
	}
	if r.fields, err = source.Columns(); err != nil {
		return nil, err
	}
	r.parsers = make([]parser, len(r.fields))
	for i := range r.fields {
		field, p := &r.fields[i], &r.parsers[i]
		*p = parser{style: style, index: i, inferred: infer && field.Kind == 0, notNull: field.NotNull}
		if chooser, ok := source.(Chooser); ok {
			p.index = chooser.Positions()[i]
		}
		field.NotNull = false // a server may fill a NULL in, so it is the one to refuse it
		if p.inferred {
			field.Type = p.infer(r.sample)
		} else if field.Kind == 0 {
			field.Type = frame.Type{Kind: frame.String}
		}
	}
	if r.warn != nil && len(r.sample) > 0 {
		r.noteDoubts()
	}
	r.frames = exact.Frames(r.fields, r.fill)
	return r, nil
}

func (r *reader) readAhead(rows int) error {
	var b Batch
	for room := 32 << 20; rows > 0 && room > 0; rows -= len(b.Lines) {
		if err := r.source.Next(&b); err != nil || len(b.Lines) == 0 {
			return err
		}
		if len(b.Data) > room { // it is the last, and lasts until it is parsed
			r.sample = append(r.sample, &b)
			break
		}
		clone, size := b.clone()
		r.sample, room = append(r.sample, clone), room-size
	}
	return nil
}

func (r *reader) Fields() []frame.Field { return slices.Clone(r.fields) }
func (r *reader) Line(row int64) int64  { return r.lines.line(row) }
func (r *reader) Close() error          { return nil }

func (r *reader) Frames() frame.Stream { return r.frames }

// checkSizes refuses a row whose values are too long to be passed on.
func (r *reader) checkSizes(b *Batch) error {
	for row := 0; len(b.Data) > r.budget.Row() && row < len(b.Lines); row++ {
		size := 0
		for i := range r.parsers {
			if column := b.column(r.parsers[i].index); row < len(column) {
				text := int(column[row].End - column[row].Start)
				if r.fields[i].Kind == frame.Bytes && !r.parsers[i].RawBytes {
					text /= 2
				}
				size += text
			}
		}
		if size > r.budget.Row() {
			return r.budget.Exceeded(fmt.Sprintf("the row on line %d", b.Lines[row]))
		}
	}
	return nil
}

// fill parses the next batch, and reports the error that comes first in the file.
func (r *reader) fill(f *frame.Frame) error {
	b := &r.batch
	if len(r.sample) > 0 {
		b, r.sample[0], r.sample = r.sample[0], nil, r.sample[1:]
	} else if err := r.source.Next(b); err != nil {
		return err
	}
	if r.warn != nil && !r.parsers[0].JSON {
		r.noteTotals(b)
	}
	if len(b.Lines) == 0 {
		return nil
	}
	if !r.begun && r.warn != nil && !r.parsers[0].Escaped {
		r.begun = true
		r.noteEscapes(b)
	}
	if err := r.checkSizes(b); err != nil {
		return err
	}
	r.lines.add(b.Lines)
	var first *format.Error
	for i := range r.parsers {
		c := f.Column(i)
		err := r.parsers[i].parse(c, b)
		if err == nil {
			for range len(b.Lines) - c.Len() {
				c.AppendNull()
			}
			continue
		}
		err.Line, err.Row, err.Column = b.Lines[c.Len()], int64(c.Len())+1, c.Name
		if first == nil || err.Row < first.Row {
			first = err
		}
	}
	if first != nil {
		return first
	}
	return nil
}
