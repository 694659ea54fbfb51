package parquet

import (
	"bytes"
	"encoding/binary"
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

var errTooLarge = errors.New("a page claims more than 2 GiB or 2^26 values; unless the file is damaged, write it with smaller pages or row groups")

func unknown(what string, which fmt.Stringer) error {
	return fmt.Errorf("the %s %v cannot be read; unless the file is damaged, write it again with another", what, which)
}

// A chunk is the pages of one column in one row group.
type chunk struct {
	data  *io.SectionReader
	at    int64
	codec meta.CompressionCodec
}

func openChunk(file *io.SectionReader, about *chunkPlace) (chunk, error) {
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
	levels     []byte // of definition: which rows are NULL
	repeats    []byte // the levels of repetition
	values     []byte
}

// A pageReader reads pages, with scratch space that all columns share.
// parquet-go's own allocates whatever a header or a codec claims.
type pageReader struct {
	stored, unpacked []byte
	zstd             *zstd.Decoder // holds only memory, and needs no Close
}

// next returns a column's next page, which is valid until the next call.
func (r *pageReader) next(column *columnReader) (p page, err error) {
	c, optional, repeated := &column.chunk, column.defined > 0, column.repeated > 0
	header, err := r.header(c)
	if err == nil {
		err = column.admitHeader(&header)
	}
	if err == nil {
		err = r.body(c, &header)
	}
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
		if repeated && h.RepetitionLevelEncoding != meta.RLE {
			return p, unknown("encoding of lists", h.RepetitionLevelEncoding)
		}
		p = page{count: int(h.NumValues), encoding: h.Encoding}
		if p.values, err = r.unpack(c.codec, r.stored, size); err == nil && repeated {
			p.repeats, p.values, err = cutSized(p.values)
		}
		if err == nil && optional {
			p.levels, p.values, err = cutSized(p.values)
		}
	case header.Type == meta.DataPageV2 && header.DataPageHeaderV2.Valid:
		h := &header.DataPageHeaderV2.V
		from := int64(h.RepetitionLevelsByteLength)
		to := from + int64(h.DefinitionLevelsByteLength)
		if from < 0 || to < from || to > int64(len(r.stored)) {
			return p, errEncoding
		}
		p = page{count: int(h.NumValues), encoding: h.Encoding, repeats: r.stored[:from], levels: r.stored[from:to], values: r.stored[to:]}
		if h.IsCompressed.V || !h.IsCompressed.Valid {
			p.values, err = r.unpack(c.codec, p.values, size-int(to))
		}
	default:
		err = exact.Damaged("a page holds neither values nor a dictionary")
	}
	return p, err
}

// header moves past the next page's header.
func (r *pageReader) header(c *chunk) (header meta.PageHeader, err error) {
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
	if max(uint32(header.DictionaryPageHeader.V.NumValues), uint32(header.DataPageHeader.V.NumValues), uint32(header.DataPageHeaderV2.V.NumValues)) > maxPageValues {
		return header, errTooLarge
	}
	return header, nil
}

// body leaves a page's body in stored.
func (r *pageReader) body(c *chunk, header *meta.PageHeader) (err error) {
	if r.stored, err = exact.ReadAt(r.stored, c.data, c.at, int64(header.CompressedPageSize)); err != nil {
		return err
	}
	if c.at += int64(len(r.stored)); header.CRC != 0 && uint32(header.CRC) != crc32.ChecksumIEEE(r.stored) {
		return exact.Damaged("a page does not match its checksum")
	}
	return nil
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
	case codec != meta.Snappy && codec != meta.Zstd && codec != meta.Lz4Raw && codec != meta.Lz4:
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

// unpackHadoop fills dst from LZ4 blocks that each follow their sizes, unpacked and packed.
func unpackHadoop(dst, packed []byte) bool {
	for len(packed) >= 8 {
		size, stored := int64(binary.BigEndian.Uint32(packed)), int64(binary.BigEndian.Uint32(packed[4:]))
		if packed = packed[8:]; size > int64(len(dst)) || stored > int64(len(packed)) {
			return false
		}
		if n, err := lz4.UncompressBlock(packed[:stored], dst[:size]); err != nil || int64(n) != size {
			return false
		}
		dst, packed = dst[size:], packed[stored:]
	}
	return len(dst)+len(packed) == 0
}

// unpackBlock decompresses into dst, and allocates no more.
func (r *pageReader) unpackBlock(dst []byte, codec meta.CompressionCodec, packed []byte) (_ []byte, err error) {
	switch codec {
	case meta.Lz4, meta.Lz4Raw:
		if codec == meta.Lz4 && unpackHadoop(dst, packed) { // under this name some wrote one bare block
			return dst, nil
		}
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
