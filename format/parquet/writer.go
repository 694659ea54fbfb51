// Package parquet reads and writes Parquet files whose columns are not nested.
//
// The writer gathers frames into row groups of about a million rows or 24 MiB,
// with statistics, and gives each column the encoding that suits its values.
// Types are mapped as in package arrow: a wall clock is a timestamp that is not
// adjusted to UTC, and an instant is one that is.
//
// The reader takes other programs' files too: both versions of page, the plain,
// dictionary, delta and split encodings, and Snappy, zstd, gzip, Brotli and raw
// LZ4. It checks each size that a file claims before it allocates for it.
package parquet

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/internal/exact"
	"github.com/millrace/millrace/frame"
)

const (
	magic = "PAR1"

	groupRows  = 1 << 20
	groupBytes = 24 << 20 // of compressed pages
	pageRows   = 1 << 16
	pageBytes  = 512 << 10
	allPages   = 12 << 20 // what the columns' unfinished pages share, and so do their dictionaries
)

// NewWriter returns a writer of Parquet. It uses the option Codec, and does not need w to seek.
func NewWriter(w io.Writer, options format.WriteOptions) (format.Writer, error) {
	s := &sink{out: bufio.NewWriterSize(w, 32<<10)}
	switch options.Codec {
	case "", format.Snappy:
		// parquet-go's own choice of Snappy encoder takes several times as long.
		s.pager = pager{codec: meta.Snappy, compress: func(dst, src []byte) ([]byte, error) {
			return s2.EncodeSnappy(dst[:cap(dst)], src), nil
		}}
	case format.Zstd:
		s.pager = pager{codec: meta.Zstd, compress: parquet.Zstd.Encode}
	case format.Gzip:
		s.pager = pager{codec: meta.Gzip, compress: parquet.Gzip.Encode}
	case format.Uncompressed:
		s.pager = pager{codec: meta.Uncompressed}
	default:
		return nil, &format.Error{
			Err:      fmt.Errorf("a Parquet file has no codec %q", options.Codec),
			Remedies: []string{"codec with snappy, zstd, gzip or none"},
		}
	}
	return exact.NewWriter(s), nil
}

type sink struct {
	out     *bufio.Writer // its errors last until Flush reports them
	written int64
	pager   pager
	layout  *exact.Layout
	columns []*column
	footer  meta.FileMetaData
	rows    int64 // in the row group
}

func (s *sink) Start(fields []frame.Field) (err error) {
	if err := exact.DistinctNames(fields); err != nil {
		return err
	}
	s.layout = exact.NewLayout(fields)
	stored := s.layout.Stored
	s.footer = meta.FileMetaData{Version: 2, CreatedBy: "millrace", RowGroups: []meta.RowGroup{}}
	s.footer.Schema = append(s.footer.Schema, meta.SchemaElement{Name: "schema", NumChildren: thrift.New(int32(len(stored)))})
	s.pager.pageBytes = max(min(pageBytes, allPages/len(stored)), 4<<10)
	for _, field := range stored {
		element := schemaElement(field)
		s.columns = append(s.columns, newColumn(field, element, &s.pager))
		s.footer.Schema = append(s.footer.Schema, element)
		s.footer.ColumnOrders = append(s.footer.ColumnOrders, meta.ColumnOrder{Value: new(meta.TypeDefinedOrder)})
	}
	s.footer.KeyValueMetadata, err = keyValues(s.layout)
	s.write([]byte(magic))
	return err
}

func (s *sink) write(p []byte) {
	n, _ := s.out.Write(p)
	s.written += int64(n)
}

func (s *sink) Write(f *frame.Frame) error {
	columns, err := s.layout.Lower(f)
	if err != nil {
		return err
	}
	const step = 4096 // so that a large frame makes no large page
	for from := 0; from < f.Len() && s.pager.err == nil; from += step {
		to := min(from+step, f.Len())
		for i, c := range columns {
			s.columns[i].add(c, from, to)
		}
		if s.rows += int64(to - from); s.rows >= groupRows || s.pager.held >= groupBytes {
			s.endGroup()
		}
	}
	return s.pager.err
}

func (s *sink) endGroup() {
	group := meta.RowGroup{NumRows: s.rows, FileOffset: s.written, Ordinal: int16(len(s.footer.RowGroups))}
	for _, c := range s.columns {
		chunk := c.endChunk(s.written, s.write)
		group.Columns = append(group.Columns, meta.ColumnChunk{MetaData: chunk})
		group.TotalByteSize += chunk.TotalUncompressedSize
		group.TotalCompressedSize += chunk.TotalCompressedSize
	}
	s.footer.RowGroups = append(s.footer.RowGroups, group)
	s.footer.NumRows += s.rows
	s.rows, s.pager.held = 0, 0
	s.pager.note(s.out.Flush())
}

func (s *sink) Finish() error {
	if s.rows > 0 {
		s.endGroup()
	}
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), &s.footer)
	if s.pager.note(err); s.pager.err != nil {
		return s.pager.err
	}
	s.write(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...))
	return s.out.Flush()
}

// A pager compresses pages, with scratch space that all columns share.
// parquet-go's own writer takes each value boxed.
type pager struct {
	codec     meta.CompressionCodec
	compress  func(dst, src []byte) ([]byte, error) // nil for none
	pageBytes int
	held      int   // bytes of finished pages
	err       error // the first

	body, values, packed []byte
	indexes              []int32
}

func (p *pager) note(err error) {
	if p.err == nil {
		p.err = err
	}
}

// pack returns a page's body as it is stored. It is valid until the next call.
func (p *pager) pack(body []byte) []byte {
	if p.compress == nil {
		return body
	}
	var err error
	p.packed, err = p.compress(p.packed[:0], body)
	p.note(err)
	return p.packed
}

// page returns a finished page, and its size without compression.
func (p *pager) page(header meta.PageHeader, body []byte) (page []byte, uncompressed int64) {
	packed := p.pack(body)
	if len(body) > math.MaxInt32 || len(packed) > math.MaxInt32 {
		p.note(errors.New("a page would hold 2 GiB or more, which Parquet cannot"))
	}
	header.UncompressedPageSize, header.CompressedPageSize = int32(len(body)), int32(len(packed))
	header.CRC = int32(crc32.ChecksumIEEE(packed))
	head, err := thrift.Marshal(new(thrift.CompactProtocol), &header)
	p.note(err)
	p.held += len(head) + len(packed)
	return bytes.Join([][]byte{head, packed}, nil), int64(len(head) + len(body))
}
