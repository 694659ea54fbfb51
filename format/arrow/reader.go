package arrow

import (
	"errors"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/internal/arrowipc"
	"github.com/millrace/millrace/format/internal/document"
	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/frame"
)

// NewReader reads the schema of a file or stream, whichever r holds. It uses the options
// Columns, Rename, Types, Warn and MemoryBudget, and NaN among the markers of NULL.
// One record batch is in memory at a time. A column of a nested type is read as JSON.
func NewReader(r io.Reader, options format.ReadOptions) (format.Reader, error) {
	rd := new(reader)
	if err := exact.Guard(func() error { return rd.open(r, options) }); err != nil {
		return nil, err
	}
	return rd, nil
}

type reader struct {
	ipc       *arrowipc.Reader
	selection *exact.Selection
	flat      []flatColumn
	nested    []document.Column
	builder   document.Builder
	frames    frame.Stream
	record    arrow.RecordBatch
	at        int // rows of the record that have been read
}

type flatColumn struct {
	position int
	decoder
}

func (r *reader) Fields() []frame.Field { return slices.Clone(r.selection.Fields) }
func (r *reader) Frames() frame.Stream  { return r.frames }
func (r *reader) Line(int64) int64      { return 0 }
func (r *reader) Close() error          { return nil }

func (r *reader) open(from io.Reader, options format.ReadOptions) (err error) {
	if r.builder.Budget, err = exact.BudgetOf(options); err != nil {
		return err
	}
	if r.ipc, err = arrowipc.Open(from, r.builder.Budget); err != nil {
		return err
	}
	schema := r.ipc.Schema()
	if schema.NumFields() == 0 {
		return errors.New("the Arrow file has no columns")
	}
	found, nodes, unreadable := make([]frame.Field, schema.NumFields()), make([]*node, schema.NumFields()), map[int]error{}
	for i, field := range schema.Fields() {
		switch nodes[i], err = newNode(field); {
		case err != nil:
			found[i].Name, unreadable[i] = field.Name, err
		case nodes[i].value != nil:
			found[i] = frame.Field{Name: field.Name, Type: nodes[i].value.Type, NotNull: !field.Nullable && field.Type.ID() != arrow.NULL}
		default:
			found[i] = frame.Field{Name: field.Name, Type: document.Type(nodes[i].digits)}
		}
	}
	metadata, _ := schema.Metadata().GetValue(exact.MetadataKey)
	if r.selection, err = exact.Select(metadata, found, unreadable, options); err != nil {
		return err
	}
	for _, i := range r.selection.Needed {
		if nodes[i].value != nil {
			r.flat = append(r.flat, flatColumn{position: i})
			continue
		}
		r.nested = append(r.nested, document.Column{Position: i, Spell: func(b *document.Builder, row int) error {
			return nodes[i].spell(b, r.record.Column(i), r.at+row)
		}})
	}
	r.builder.NaNIsNull, r.frames = r.selection.NaNIsNull, r.selection.Frames(r.fill)
	return nil
}

func (r *reader) fill(f *frame.Frame) (err error) {
	for r.record == nil || r.at >= int(r.record.NumRows()) {
		r.record, r.at = nil, 0
		if r.record, err = r.ipc.Read(); err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
	}
	rows, bytes := exact.FrameSize(len(r.selection.Needed))
	to, first := r.at+min(rows, int(r.record.NumRows())-r.at), 0
	for i := range r.flat {
		if size := sizes(r.record.Column(r.flat[i].position)); size != nil {
			to, first = max(fit(size, r.at, to, bytes), r.at+1), first+size(r.at)
		}
		if first > r.builder.Budget.Row() {
			return r.builder.Budget.Exceeded("one row")
		}
	}
	if rows, err = r.builder.Fill(f, r.nested, to-r.at); err != nil {
		return err
	}
	for i := range r.flat {
		c := &r.flat[i]
		if err := c.decode(f.Column(c.position), r.record.Column(c.position), r.at, r.at+rows); err != nil {
			return err
		}
	}
	r.at += rows
	return nil
}
