package pgrow

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/millrace/millrace/frame"
)

const (
	// HeaderSize is a message's kind and its length, which counts itself.
	HeaderSize = 5
	// DataRow is the kind of a row's message. Its count of values comes first.
	DataRow = 'D'

	rowHeader  = HeaderSize + 2
	lengthSize = 4
	nullLength = 1<<32 - 1
)

// A Decoder turns the rows of one result into frames. It never changes, so it may be shared.
type Decoder struct {
	Fields []frame.Field

	readers []reader
	kernels []kernel
	header  uint64 // a row's kind and count, as loaded, with its length if all have the same
	stride  int    // the size of a row without NULLs, if its columns have fixed widths
	slow    bool   // a few bytes may spell a huge number, so rows come one at a time
}

// NewDecoder returns nil if a column is in a binary form that it does not know.
func NewDecoder(columns []Column) *Decoder {
	d := &Decoder{stride: rowHeader}
	for _, column := range columns {
		t := column.Type()
		read := readerFor(column, t)
		if read == nil {
			return nil
		}
		k := kernelFor(column, t, read)
		d.Fields, d.readers, d.kernels = append(d.Fields, frame.Field{Name: column.Name, Type: t}), append(d.readers, read), append(d.kernels, k)
		d.slow = d.slow || column.IsBinary && column.OID == pgtype.NumericOID && t.Kind == frame.String
		if d.stride += lengthSize + k.width; k.strided == nil || d.stride <= lengthSize+k.width {
			d.stride = 0
		}
	}
	header := [8]byte{DataRow}
	binary.BigEndian.PutUint32(header[1:], uint32(max(d.stride-1, 0)))
	binary.BigEndian.PutUint16(header[HeaderSize:], uint16(len(columns)))
	d.header = binary.LittleEndian.Uint64(header[:])
	return d
}

// Decode appends some of the rows at the start of buf, of which the first must be whole,
// and returns their size. After an error the frame has the rows before it.
func (d *Decoder) Decode(f *frame.Frame, buf []byte) (consumed int, err error) {
	if d.slow {
		return d.DecodeRow(f, buf)
	}
	if consumed = d.decodeMany(f, buf); consumed > 0 {
		return consumed + d.decodeMany(f, buf[consumed:]), nil // one batch is too few rows to pay for a frame
	}
	for rows := 0; err == nil && (rows == 0 || rows < minBatch && startsRow(buf[consumed:])); rows++ {
		var size int
		size, err = d.DecodeRow(f, buf[consumed:])
		consumed += size
	}
	return consumed, err
}

func startsRow(buf []byte) bool {
	return len(buf) >= HeaderSize && buf[0] == DataRow && uint64(binary.BigEndian.Uint32(buf[1:])) < uint64(len(buf))
}

var errRow = errors.New("a row does not match its columns")

// DecodeRow is Decode for the first row alone, by the plain path.
func (d *Decoder) DecodeRow(f *frame.Frame, buf []byte) (consumed int, err error) {
	before, row := f.Len(), buf[:1+binary.BigEndian.Uint32(buf[1:])]
	if len(row) < rowHeader || int(binary.BigEndian.Uint16(row[HeaderSize:])) != len(d.readers) {
		return 0, errRow
	}
	if err := d.readValues(f, row[rowHeader:]); err != nil {
		f.Truncate(before)
		return 0, err
	}
	return len(row), nil
}

func (d *Decoder) readValues(f *frame.Frame, values []byte) error {
	for i, read := range d.readers {
		if len(values) < lengthSize {
			return errRow
		}
		c, length := f.Column(i), binary.BigEndian.Uint32(values)
		switch values = values[lengthSize:]; {
		case length == nullLength:
			c.AppendNull()
		case uint64(length) > uint64(len(values)):
			return errRow
		case !read(c, values[:length]):
			return fmt.Errorf("column %q: %.40q is not a value of type %s", c.Name, values[:length], c.Type)
		default:
			values = values[length:]
		}
	}
	if len(values) > 0 {
		return errRow
	}
	return nil
}
