package arrow

import (
	"bufio"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/frame"
)

// batchBytes is about how much a record batch gathers: enough to make its
// header cheap, and little enough to stay in cache.
const batchBytes = 512 << 10

// NewWriter returns a writer of the file format, also known as Feather. It uses
// the options Codec and ZeroDates, and does not need w to seek.
func NewWriter(w io.Writer, options format.WriteOptions) (format.Writer, error) {
	return newWriter(w, options, false)
}

// NewStreamWriter is [NewWriter] for the stream format.
func NewStreamWriter(w io.Writer, options format.WriteOptions) (format.Writer, error) {
	return newWriter(w, options, true)
}

func newWriter(w io.Writer, options format.WriteOptions, stream bool) (format.Writer, error) {
	s := &sink{out: bufio.NewWriterSize(w, 16<<10), stream: stream, zeroDates: options.ZeroDates}
	switch options.Codec {
	case "", format.Uncompressed:
	case format.Zstd:
		s.options = append(s.options, ipc.WithZstd())
	case format.LZ4:
		s.options = append(s.options, ipc.WithLZ4())
	default:
		return nil, &format.Error{
			Err:      fmt.Errorf("an Arrow file has no codec %q", options.Codec),
			Remedies: []string{"codec with zstd, lz4 or none"},
		}
	}
	return exact.NewWriter(s), nil
}

type sink struct {
	out       *bufio.Writer
	stream    bool
	zeroDates string
	options   []ipc.Option
	ipc       interface {
		Write(arrow.RecordBatch) error
		Close() error
	}
	layout   *exact.Layout
	encoder  *encoder
	gathered []*frame.Column
	size     int
}

func (s *sink) Start(fields []frame.Field) (err error) {
	if s.layout, err = exact.NewLayout(fields, s.zeroDates); err != nil {
		return err
	}
	s.encoder = newEncoder(s.layout)
	gathered := frame.New(s.layout.Stored...)
	for i := range gathered.Width() {
		s.gathered = append(s.gathered, gathered.Column(i))
	}
	options := append(s.options, ipc.WithSchema(s.encoder.schema))
	if s.stream {
		s.ipc = ipc.NewWriter(s.out, options...)
	} else {
		s.ipc, err = ipc.NewFileWriter(s.out, options...)
	}
	return err
}

func (s *sink) Write(f *frame.Frame) error {
	columns, err := s.layout.Lower(f)
	if err != nil {
		return err
	}
	size := 0
	for _, c := range columns {
		if size += 8 * c.Len(); c.Kind == frame.String || c.Kind == frame.Bytes {
			_, data := c.Buffers()
			size += len(data)
		}
	}
	limit := max(batchBytes, min(len(columns)*64<<10, 8<<20))
	if size >= limit { // large enough as it is
		if err := s.flush(); err != nil {
			return err
		}
		return s.write(columns)
	}
	for i, c := range columns {
		s.gathered[i].AppendRange(c, 0, c.Len())
	}
	if s.size += size; s.size >= limit {
		return s.flush()
	}
	return nil
}

func (s *sink) write(columns []*frame.Column) error {
	record := s.encoder.record(columns, memory.NewBufferBytes)
	defer record.Release()
	return s.ipc.Write(record)
}

func (s *sink) flush() error {
	if s.size == 0 {
		return nil
	}
	err := s.write(s.gathered)
	for _, c := range s.gathered {
		c.Truncate(0)
	}
	s.size = 0
	return err
}

func (s *sink) Finish() error {
	if err := s.flush(); err != nil {
		return err
	}
	if err := s.ipc.Close(); err != nil {
		return err
	}
	return s.out.Flush()
}
