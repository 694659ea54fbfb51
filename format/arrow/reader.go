package arrow

import (
	"errors"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/internal/arrowipc"
	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/frame"
)

// NewReader reads the schema of a file or stream, whichever r holds. It uses
// none of the options. One record batch is in memory at a time, and may have up to 1 GiB.
func NewReader(r io.Reader, _ format.ReadOptions) (format.Reader, error) {
	rd := new(reader)
	if err := exact.Guard(func() error { return rd.open(r) }); err != nil {
		return nil, err
	}
	return rd, nil
}

type reader struct {
	ipc      *arrowipc.Reader
	layout   *exact.Layout
	decoders []decoder
	frames   frame.Stream
	record   arrow.RecordBatch
	at       int // rows of the record that have been read
}

func (r *reader) Fields() []frame.Field { return slices.Clone(r.layout.Fields) }
func (r *reader) Frames() frame.Stream  { return r.frames }
func (r *reader) Line(int64) int64      { return 0 }
func (r *reader) Close() error          { return nil }

func (r *reader) open(from io.Reader) (err error) {
	if r.ipc, err = arrowipc.Open(from); err != nil {
		return err
	}
	schema := r.ipc.Schema()
	found := make([]frame.Field, schema.NumFields())
	for i, field := range schema.Fields() {
		found[i] = frame.Field{Name: field.Name, Type: frameType(field.Type), NotNull: !field.Nullable}
		if name, _ := field.Metadata.GetValue(extensionKey); name == uuidExtension && arrow.TypeEqual(field.Type, uuidStorage) {
			found[i].Type = frame.Type{Kind: frame.UUID}
		}
		if !exact.Valid(found[i].Type) {
			return exact.Unsupported(field.Name, field.Type)
		}
	}
	if len(found) == 0 {
		return errors.New("the Arrow file has no columns")
	}
	metadata, _ := schema.Metadata().GetValue(exact.MetadataKey)
	r.layout, r.decoders = exact.FindLayout(metadata, found), make([]decoder, len(found))
	r.frames = r.layout.Frames(r.fill)
	return nil
}

func (r *reader) fill(f *frame.Frame) (err error) {
	for r.record == nil || r.at >= int(r.record.NumRows()) {
		if r.record, err = r.ipc.Read(); err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		r.at = 0
	}
	to := r.at + min(exact.FrameRows(f), int(r.record.NumRows())-r.at)
	for _, column := range r.record.Columns() {
		to = max(fit(column, r.at, to, exact.ColumnBytes), r.at+1)
	}
	for i, column := range r.record.Columns() {
		if err := r.decoders[i].decode(f.Column(i), column, r.at, to); err != nil {
			return err
		}
	}
	r.at = to
	return nil
}
