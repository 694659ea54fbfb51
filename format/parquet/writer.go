package parquet

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"slices"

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
	stepRows   = 4096     // added at once, so that a large frame makes no large page
	pageRows   = 1 << 16
	pageBytes  = 512 << 10
	allPages   = 12 << 20 // what the columns' unfinished pages share, and so do their dictionaries
)

// NewWriter returns a writer of Parquet. It uses the options Codec, ZeroDates and Parts, and does not need w to seek.
func NewWriter(w io.Writer, options format.WriteOptions) (format.Writer, error) {
	s := &sink{out: bufio.NewWriterSize(w, 32<<10), zeroDates: options.ZeroDates}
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
	s.pager.parts = options.Parts
	return exact.NewWriter(s), nil
}

type sink struct {
	out       *bufio.Writer // its errors last until Flush reports them
	written   int64
	zeroDates string
	pager     pager
	layout    *exact.Layout
	columns   []*column
	footer    meta.FileMetaData
	rows      int64 // in the row group
}

func (s *sink) Start(fields []frame.Field) (err error) {
	if err := exact.DistinctNames(fields); err != nil {
		return err
	}
	if s.layout, err = exact.NewLayout(fields, s.zeroDates); err != nil {
		return err
	}
	s.footer = meta.FileMetaData{Version: 2, CreatedBy: "millrace", RowGroups: []meta.RowGroup{}}
	s.pager.pageBytes = max(min(pageBytes, allPages/len(s.layout.Stored)), 4<<10)
	for _, field := range s.layout.Stored {
		s.columns = append(s.columns, newColumn(field, &s.pager))
	}
	s.write([]byte(magic))
	return nil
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
	for i, c := range columns {
		if err := checkNarrow(c, s.layout.Stored[i].Precision); err != nil {
			return err
		}
	}
	for from := 0; from < f.Len() && s.pager.err == nil; from += stepRows {
		to := min(from+stepRows, f.Len())
		for i, c := range columns {
			s.columns[i].add(c, from, to)
		}
		if s.rows += int64(to - from); s.rows >= groupRows || s.pager.held >= groupBytes {
			s.endGroup(false)
		}
	}
	return s.pager.err
}

// checkNarrow refuses a decimal that is declared to fit an INT32, and does not.
func checkNarrow(c *frame.Column, declared int) error {
	if c.Kind != frame.Decimal64 || declared > maxNarrowDigits {
		return nil
	}
	for row, v := range frame.Values[int64](c) {
		if v != int64(int32(v)) {
			return exact.Refuse(c, row, fmt.Errorf("%w; select it as a wider DECIMAL", exact.ErrDigits))
		}
	}
	return nil
}

func (s *sink) endGroup(last bool) {
	for _, c := range s.columns {
		c.settle(last)
	}
	s.pager.ending = last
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
	s.pager.shelf.clear(last)
	s.pager.note(s.out.Flush())
}

func (s *sink) Finish() error {
	if s.rows > 0 {
		s.endGroup(true)
	}
	written := slices.Clone(s.layout.Stored)
	for i, c := range s.columns {
		if c.wide != nil {
			written[i].Type = c.wide.written()
		}
	}
	s.pager.note(describe(&s.footer, written, s.layout.Metadata()))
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
	parts     *format.Parts
	ending    bool  // the pages are the file's last
	held      int   // bytes of finished pages
	err       error // the first

	shelf                shelf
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

// page returns a finished page's two parts, which are valid until the next call.
func (p *pager) page(header meta.PageHeader, body []byte) (head, packed []byte) {
	packed = p.pack(body)
	if len(body) > math.MaxInt32 || len(packed) > math.MaxInt32 {
		p.note(errors.New("a page would hold 2 GiB or more, which Parquet cannot"))
	}
	header.UncompressedPageSize, header.CompressedPageSize = int32(len(body)), int32(len(packed))
	header.CRC = int32(crc32.ChecksumIEEE(packed))
	head, err := thrift.Marshal(new(thrift.CompactProtocol), &header)
	p.note(err)
	p.held += len(head) + len(packed)
	return head, packed
}

// A shelf holds a row group's finished pages, in blocks that the next group uses again.
// Left to the collector, they would take twice the memory, and fault it in anew.
type shelf struct {
	blocks []*[blockBytes]byte
	used   int
}

const blockBytes = 128 << 10

// put appends to pieces a copy of data, which is valid until clear.
func (s *shelf) put(pieces [][]byte, data []byte) [][]byte {
	for len(data) > 0 {
		if s.used == len(s.blocks)*blockBytes {
			s.blocks = append(s.blocks, new([blockBytes]byte))
		}
		room := s.blocks[s.used/blockBytes][s.used%blockBytes:]
		n := copy(room, data)
		pieces, data, s.used = append(pieces, room[:n]), data[n:], s.used+n
	}
	return pieces
}

// clear keeps the blocks, unless the file has ended or a huge value needed them.
func (s *shelf) clear(last bool) {
	if last || s.used > 2*groupBytes {
		s.blocks = nil
	}
	s.used = 0
}
