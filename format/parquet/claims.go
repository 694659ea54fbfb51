package parquet

import (
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/millrace/millrace/format/internal/exact"
)

// parquet-go's decoders allocate by the counts in their input, and some read
// past its end. These functions pass over that input first.

const (
	maxList  = 1 << 17 // the longest lists are the row groups and the columns
	maxDepth = 32
	// maxPadding is how many values an encoding may have beyond its page's, to fill its last block.
	maxPadding = 1 << 16
)

var (
	errShort    = exact.Damaged("a column has fewer values than rows")
	errEncoding = exact.Damaged("a page's values do not agree with its header")
)

// decodeThrift reads the struct that data starts with, and returns its size.
func decodeThrift(data []byte, into any) (int, error) {
	r := new(thrift.CompactProtocol).NewReaderFromBytes(data)
	if err := skim(r, thrift.STRUCT, 0); err == io.EOF {
		return 0, io.ErrUnexpectedEOF
	} else if err != nil {
		return 0, err
	}
	r.ResetBytes(data)
	err := thrift.NewDecoder(r).Decode(into)
	return r.BytesRead(), err
}

// skim passes over a value, which shows that its lists have the elements they claim.
func skim(r thrift.Reader, t thrift.Type, depth int) (err error) {
	if depth > maxDepth {
		return errors.New("structures are nested too deeply")
	}
	switch t {
	case thrift.TRUE, thrift.FALSE, thrift.I8:
		_, err = r.ReadInt8()
	case thrift.I16, thrift.I32, thrift.I64:
		_, err = r.ReadInt64()
	case thrift.DOUBLE:
		_, err = r.ReadFloat64()
	case thrift.BINARY:
		_, err = r.ReadBytes()
	case thrift.LIST:
		var list thrift.List
		if list, err = r.ReadList(); list.Size > maxList {
			return errors.New("a list claims more than 131072 row groups, columns or other elements")
		}
		for i := int32(0); i < list.Size && err == nil; i++ {
			err = skim(r, list.Type, depth+1)
		}
	case thrift.STRUCT:
		for err == nil {
			var field thrift.Field
			if field, err = r.ReadField(); field.Type == thrift.STOP {
				break
			}
			if err == nil && field.Type != thrift.TRUE && field.Type != thrift.FALSE { // those are their own values
				err = skim(r, field.Type, depth+1)
			}
		}
	default:
		return errors.New("a value has a type that Parquet does not use")
	}
	return err
}

// wholeRuns returns the runs, repeated or bit-packed, that hold the first count values.
func wholeRuns(data []byte, width, count int) ([]byte, error) {
	at := 0
	for count > 0 {
		header, n := binary.Uvarint(data[at:])
		if n <= 0 || width > 32 || header>>1 > uint64(count+maxPadding) {
			return nil, errEncoding
		}
		values, size := int(header>>1), min(int(header>>1), 1)*(width+7)/8
		need := size
		if header&1 != 0 {
			if values > (count+maxPadding)/8 {
				return nil, errEncoding
			}
			values, size = 8*values, values*width
			need = int((int64(min(values, count))*int64(width) + 7) / 8)
		}
		if at += n; need > len(data)-at {
			return nil, errShort
		}
		if at, count = at+size, count-values; at > len(data) { // some writers leave out the last run's padding
			data = append(slices.Clip(data), make([]byte, at-len(data))...)
		}
	}
	return data[:at], nil
}

// skipDeltas checks count integers in the delta encoding, and returns what follows them.
func skipDeltas(data []byte, width byte, count int) ([]byte, error) {
	whole := true
	next := func() uint64 {
		v, n := binary.Uvarint(data)
		data, whole = data[max(n, 0):], whole && n > 0
		return v
	}
	block, parts, total, _ := next(), next(), next(), next()
	if !whole || block > maxPadding || parts == 0 || parts > block || total < uint64(count) || total > uint64(count+maxPadding) {
		return nil, errEncoding
	}
	for left, each := int(total)-1, int(block/parts); left > 0; {
		if next(); !whole || int(parts) > len(data) {
			return nil, errShort
		}
		widths := data[:parts]
		for data = data[parts:]; len(widths) > 0 && left > 0; widths, left = widths[1:], left-each {
			if widths[0] > width || (min(each, left)*int(widths[0])+7)/8 > len(data) {
				return nil, errEncoding
			}
			data = data[min(each*int(widths[0])/8, len(data)):]
		}
	}
	return data, nil
}

// checkPrefixes checks byte strings that each start with some of the one before.
func checkPrefixes(data []byte, t parquet.Type, count int, admit func(bytes int64) error) error {
	var lengths [2][]int32 // of the prefixes and of the rests
	for i := range lengths {
		rest, err := skipDeltas(data, 32, count)
		if err == nil {
			lengths[i], err = parquet.DeltaBinaryPacked.DecodeInt32(nil, data)
		}
		if err != nil {
			return err
		}
		data = rest
	}
	if len(lengths[0]) != len(lengths[1]) {
		return errEncoding
	}
	total := int64(0)
	for i, prefix := range lengths[0] {
		size := int64(prefix) + int64(lengths[1][i])
		if size < 0 || t.Kind() == parquet.FixedLenByteArray && size != int64(t.Length()) {
			return errEncoding
		}
		if total += size; total > math.MaxInt32 {
			return errTooLarge
		}
	}
	return admit(total)
}

// checkValues returns the part of a page's data that is safe to decode. Admit hears of values that come to more bytes than the data.
func checkValues(data []byte, t parquet.Type, encoding meta.Encoding, count int, admit func(bytes int64) error) (_ []byte, err error) {
	switch {
	case encoding == meta.Plain, encoding == meta.ByteStreamSplit:
		return slices.Clip(data), nil
	case encoding == meta.RLE && t.Kind() == parquet.Boolean:
		runs, _, err := cutSized(data)
		if err == nil {
			runs, err = wholeRuns(runs, 1, count)
		}
		return append(binary.LittleEndian.AppendUint32(nil, uint32(len(runs))), runs...), err
	case encoding == meta.DeltaBinaryPacked:
		_, err = skipDeltas(data, 64, count)
	case encoding == meta.DeltaLengthByteArray:
		_, err = skipDeltas(data, 32, count)
	case encoding == meta.DeltaByteArray:
		err = checkPrefixes(data, t, count, admit)
	default:
		err = unknown("encoding", encoding)
	}
	return data, err
}

// cutSized cuts off the bytes that follow their length.
func cutSized(data []byte) (sized, rest []byte, err error) {
	if len(data) < 4 || int64(binary.LittleEndian.Uint32(data)) > int64(len(data)-4) {
		return nil, nil, errShort
	}
	end := 4 + binary.LittleEndian.Uint32(data)
	return data[4:end], data[end:], nil
}
