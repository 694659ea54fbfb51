package parquet

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	meta "github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/millrace/millrace/format/internal/exact"
)

const (
	maxPageValues = 64 << 20
	maxPageHeader = 16 << 20
)

var errTooLarge = errors.New("a page claims more than 1 GiB or 2^26 values; unless the file is damaged, write it with smaller pages or row groups")

func unknown(what string, which fmt.Stringer) error {
	return fmt.Errorf("the %s %v cannot be read; unless the file is damaged, write it again with another", what, which)
}

// A chunk is the pages of one column in one row group.
type chunk struct {
	data  *io.SectionReader
	at    int64
	codec meta.CompressionCodec
}

func openChunk(file *io.SectionReader, about *meta.ColumnMetaData) (chunk, error) {
	start, size := about.DataPageOffset, about.TotalCompressedSize
	if about.DictionaryPageOffset != 0 {
		start = about.DictionaryPageOffset
	}
	if start < 0 || size < 0 || size > file.Size()-start {
		return chunk{}, exact.Damaged("a column's pages lie outside it")
	}
	return chunk{data: io.NewSectionReader(file, start, size), codec: about.Codec}, nil
}

// A page is one that has been read and decompressed, but not decoded.
type page struct {
	dictionary bool
	count      int // of entries or rows
	encoding   meta.Encoding
	levels     []byte // which rows are NULL
	values     []byte
}

// A pageReader reads pages, with scratch space that all columns share.
// parquet-go's own allocates whatever a header or a codec claims.
type pageReader struct {
	stored, unpacked []byte
	zstd             *zstd.Decoder // holds only memory, and needs no Close
}

// next returns a page that is valid until the next call.
func (r *pageReader) next(c *chunk, optional bool) (p page, err error) {
	header, err := r.read(c)
	if err != nil {
		return p, err
	}
	size := int(header.UncompressedPageSize)
	switch {
	case header.Type == meta.DictionaryPage && header.DictionaryPageHeader.Valid:
		p = page{dictionary: true, count: int(header.DictionaryPageHeader.V.NumValues), encoding: meta.Plain}
		p.values, err = r.unpack(c.codec, r.stored, size)
	case header.Type == meta.DataPage && header.DataPageHeader.Valid:
		h := &header.DataPageHeader.V
		if optional && h.DefinitionLevelEncoding != meta.RLE {
			return p, unknown("encoding of NULLs", h.DefinitionLevelEncoding)
		}
		p = page{count: int(h.NumValues), encoding: h.Encoding}
		if p.values, err = r.unpack(c.codec, r.stored, size); err == nil && optional {
			p.levels, p.values, err = cutSized(p.values)
		}
	case header.Type == meta.DataPageV2 && header.DataPageHeaderV2.Valid:
		h := &header.DataPageHeaderV2.V
		from := int64(h.RepetitionLevelsByteLength)
		to := from + int64(h.DefinitionLevelsByteLength)
		if from < 0 || to < from || to > int64(len(r.stored)) {
			return p, errEncoding
		}
		p = page{count: int(h.NumValues), encoding: h.Encoding, levels: r.stored[from:to], values: r.stored[to:]}
		if h.IsCompressed.V || !h.IsCompressed.Valid {
			p.values, err = r.unpack(c.codec, p.values, size-int(to))
		}
	default:
		err = exact.Damaged("a page holds neither values nor a dictionary")
	}
	if err == nil && uint(p.count) > maxPageValues {
		err = errTooLarge
	}
	return p, err
}

// read returns the next page's header, and leaves its body in stored.
func (r *pageReader) read(c *chunk) (header meta.PageHeader, err error) {
	left := c.data.Size() - c.at
	if left == 0 {
		return header, errShort
	}
	for window := int64(256); ; window *= 16 { // a header does not say how long it is
		if r.stored, err = exact.ReadAt(r.stored, c.data, c.at, min(window, left)); err != nil {
			return header, err
		}
		n, err := decodeThrift(r.stored, &header)
		if err == nil {
			c.at += int64(n)
			break
		}
		if err != io.ErrUnexpectedEOF || window >= min(left, maxPageHeader) {
			return header, exact.Damaged("in a page's header: %w", err)
		}
	}
	if header.CompressedPageSize > exact.MaxBlock || header.UncompressedPageSize > exact.MaxBlock {
		return header, errTooLarge
	}
	if r.stored, err = exact.ReadAt(r.stored, c.data, c.at, int64(header.CompressedPageSize)); err != nil {
		return header, err
	}
	if c.at += int64(len(r.stored)); header.CRC != 0 && uint32(header.CRC) != crc32.ChecksumIEEE(r.stored) {
		return header, exact.Damaged("a page does not match its checksum")
	}
	return header, nil
}

var errSize = errors.New("it does not have the size that it claims")

// unpack decompresses what must come to size bytes.
func (r *pageReader) unpack(codec meta.CompressionCodec, packed []byte, size int) (_ []byte, err error) {
	switch {
	case codec == meta.Uncompressed:
		return packed, nil
	case size == 0:
		return nil, nil
	case codec == meta.Gzip || codec == meta.Brotli:
		r.unpacked, err = unpackStream(r.unpacked, codec, packed, size)
	case codec != meta.Snappy && codec != meta.Zstd && codec != meta.Lz4Raw:
		return nil, unknown("codec", codec)
	case size < 0 || size/exact.MaxExpansion > len(packed):
		err = errSize
	default:
		r.unpacked, err = r.unpackBlock(slices.Grow(r.unpacked[:0], size)[:size], codec, packed)
	}
	if err == nil && len(r.unpacked) != size {
		err = errSize
	}
	if err != nil {
		return nil, exact.Damaged("a page cannot be decompressed: %w", err)
	}
	return r.unpacked, nil
}

func unpackStream(buf []byte, codec meta.CompressionCodec, packed []byte, size int) (_ []byte, err error) {
	var stream io.Reader
	if codec == meta.Brotli {
		stream = brotli.NewReader(bytes.NewReader(packed))
	} else if stream, err = gzip.NewReader(bytes.NewReader(packed)); err != nil {
		return nil, err
	}
	if buf, err = exact.ReadClaimed(buf, stream, size); err != nil {
		return nil, err
	}
	more, err := io.ReadAll(io.LimitReader(stream, 1)) // the end is where a checksum is verified
	return append(buf, more...), err
}

// unpackBlock decompresses into dst, and allocates no more.
func (r *pageReader) unpackBlock(dst []byte, codec meta.CompressionCodec, packed []byte) (_ []byte, err error) {
	switch codec {
	case meta.Lz4Raw:
		n, err := lz4.UncompressBlock(packed, dst)
		return dst[:n], err
	case meta.Snappy:
		if n, _ := s2.DecodedLen(packed); n != len(dst) {
			return nil, errSize
		}
		return s2.Decode(dst, packed)
	}
	if r.zstd == nil {
		if r.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true)); err != nil {
			return nil, err
		}
	}
	return r.zstd.DecodeAll(packed, dst[:0])
}
