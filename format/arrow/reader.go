package arrow

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/frame"
)

const (
	fileMagic     = "ARROW1"
	maxBatchBytes = 1 << 30
)

var errCut = errors.New("it ends before its end marker, so it may have been cut short")

// NewReader reads the schema of a file or stream, whichever r holds. It uses
// none of the options. One record batch is in memory at a time, and may have up to 1 GiB.
func NewReader(r io.Reader, _ format.ReadOptions) (format.Reader, error) {
	rd := new(reader)
	if err := exact.Guard(func() error { return rd.open(r) }); err != nil {
		return nil, fmt.Errorf("reading Arrow: %w", err)
	}
	schema := rd.ipc.Schema()
	found := make([]frame.Field, schema.NumFields())
	for i, field := range schema.Fields() {
		found[i] = frame.Field{Name: field.Name, Type: frameType(field.Type), NotNull: !field.Nullable}
		if name, _ := field.Metadata.GetValue(extensionKey); name == uuidExtension && arrow.TypeEqual(field.Type, uuidStorage) {
			found[i].Type = frame.Type{Kind: frame.UUID}
		}
		if !exact.Valid(found[i].Type) {
			return nil, exact.Unsupported(field.Name, field.Type)
		}
	}
	if len(found) == 0 {
		return nil, errors.New("the Arrow file has no columns")
	}
	metadata, _ := schema.Metadata().GetValue(exact.MetadataKey)
	rd.layout, rd.decoders = exact.FindLayout(metadata, found), make([]decoder, len(found))
	rd.frames = rd.layout.Frames(rd.fill)
	return rd, nil
}

type reader struct {
	ipc interface {
		Schema() *arrow.Schema
		Read() (arrow.RecordBatch, error)
	}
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
	file, limit := exact.Section(from), int64(maxBatchBytes)
	if file != nil {
		from, limit = file, max(min(limit, file.Size()), 1)
	}
	options := []ipc.Option{ipc.WithAllocator(new(boundedAllocator)), ipc.WithBodySizeLimit(limit), ipc.WithMetadataSizeLimit(min(limit, 64<<20))}
	in := bufio.NewReaderSize(from, 64<<10)
	start, err := in.Peek(len(fileMagic))
	isFile := string(start) == fileMagic
	switch {
	case err != nil && err != io.EOF:
		return err
	case isFile && file != nil:
		r.ipc, err = ipc.NewFileReader(file, options...)
		return err
	case isFile: // after its padding, a file starts with a stream
		_, _ = in.Discard(len(fileMagic))
		for next, _ := in.Peek(1); len(next) == 1 && next[0] == 0; next, _ = in.Peek(1) {
			_, _ = in.Discard(1)
		}
	case !bytes.HasPrefix(start, []byte{0xff, 0xff, 0xff, 0xff}):
		return errors.New("it does not start as an Arrow file or stream does")
	}
	stream, err := ipc.NewReader(endless{in}, options...)
	r.ipc = soleStream{stream, in, isFile}
	return err
}

// endless makes the end of the input an error, as a stream marks its own end.
type endless struct{ io.Reader }

func (e endless) Read(p []byte) (int, error) {
	n, err := e.Reader.Read(p)
	if err == io.EOF {
		err = errCut
	}
	return n, err
}

// A soleStream refuses to leave rows unread after the end of the stream.
type soleStream struct {
	*ipc.Reader
	in     *bufio.Reader
	footer bool
}

func (s soleStream) Read() (arrow.RecordBatch, error) {
	record, err := s.Reader.Read()
	if err != io.EOF {
		return record, err
	}
	if n, err := io.Copy(io.Discard, s.in); err != nil {
		return nil, err
	} else if n > 0 && !s.footer {
		return nil, errors.New("more follows the end of the stream; read each stream by itself")
	}
	return nil, io.EOF
}

// boundedAllocator refuses the sizes that a damaged file claims. arrow-go turns the panic into an error.
type boundedAllocator struct{ memory.GoAllocator }

func (a *boundedAllocator) Allocate(size int) []byte { return a.Reallocate(size, nil) }

func (a *boundedAllocator) Reallocate(size int, b []byte) []byte {
	if size > maxBatchBytes {
		panic("a record batch has more than 1 GiB")
	}
	return a.GoAllocator.Reallocate(size, b)
}

func (r *reader) fill(f *frame.Frame) (err error) {
	for r.record == nil || r.at >= int(r.record.NumRows()) {
		if r.record, err = r.ipc.Read(); err == io.EOF {
			return nil
		}
		if err == nil {
			err = array.ValidateRecordFull(r.record)
		}
		if err != nil {
			return fmt.Errorf("reading Arrow: %w", err)
		}
		r.at = 0
	}
	to := min(r.at+max(16, min(4096, 32<<10/f.Width())), int(r.record.NumRows()))
	for i, column := range r.record.Columns() {
		if err := r.decoders[i].decode(f.Column(i), column, r.at, to); err != nil {
			return err
		}
	}
	r.at = to
	return nil
}
