package transfer

import (
	"bufio"
	"cmp"
	"encoding/gob"
	"io"
	"math"
	"os"

	"github.com/millrace/millrace/frame"
)

// A spool keeps frames in a temporary file, column by column as they are in memory,
// since no file format holds every value.
type spool struct {
	file   *os.File
	fields []frame.Field
	count  int // of frames
}

func newSpool() (*spool, error) {
	file, err := os.CreateTemp("", "millrace-*.spool")
	if err == nil {
		_ = os.Remove(file.Name()) // where that works, not even a crash leaves the rows behind
	}
	return &spool{file: file}, err
}

func (s *spool) remove() {
	_ = s.file.Close()
	_ = os.Remove(s.file.Name())
}

func (s *spool) fill(frames frame.Stream) error {
	out := bufio.NewWriter(s.file)
	encoder := gob.NewEncoder(out)
	for f, err := range frames {
		if err == nil {
			s.fields, s.count, err = f.Fields(), s.count+1, pass(f, encoder.Encode)
		}
		if err != nil {
			return err
		}
	}
	return out.Flush()
}

// frames yields what fill was given.
func (s *spool) frames(yield func(*frame.Frame, error) bool) {
	decoder, f := gob.NewDecoder(io.NewSectionReader(s.file, 0, math.MaxInt64)), frame.New(s.fields...)
	for range s.count {
		f.Truncate(0)
		if err := pass(f, decoder.Decode); !yield(f, err) || err != nil {
			return
		}
	}
}

// pass shows a codec each piece of a frame's columns. It leaves them as they are if
// that encodes, and fills those of an empty frame if it decodes.
func pass(f *frame.Frame, codec func(any) error) error {
	var nulls []int
	for i := range f.Width() {
		c := f.Column(i)
		nulls = nulls[:0]
		for row := 0; c.HasNulls() && row < c.Len(); row++ {
			if c.IsNull(row) {
				nulls = append(nulls, row)
			}
		}
		passValues := passBytes
		if fixed, ok := passByKind[c.Kind]; ok {
			passValues = fixed
		}
		if err := cmp.Or(passValues(c, codec), codec(&nulls)); err != nil {
			return err
		}
		for _, row := range nulls {
			c.SetNull(row)
		}
	}
	return nil
}

func passBytes(c *frame.Column, codec func(any) error) error {
	offsets, data := c.Buffers()
	err := cmp.Or(codec(&offsets), codec(&data))
	if err == nil {
		c.SetBuffers(offsets, data)
	}
	return err
}

func passFixed[T frame.Element](c *frame.Column, codec func(any) error) error {
	values := frame.Values[T](c)
	if len(values) > 0 {
		return codec(&values)
	}
	// Gob passes over a struct's zero fields, so what it fills must be zero.
	clear(values[:cap(values)])
	err := codec(&values)
	frame.Append(c, values...)
	return err
}

var passByKind = map[frame.Kind]func(*frame.Column, func(any) error) error{
	frame.Bool: passFixed[bool], frame.Float32: passFixed[float32], frame.Float64: passFixed[float64], frame.UUID: passFixed[[16]byte],
	frame.Int8: passFixed[int8], frame.Int16: passFixed[int16], frame.Int32: passFixed[int32], frame.Int64: passFixed[int64],
	frame.Uint8: passFixed[uint8], frame.Uint16: passFixed[uint16], frame.Uint32: passFixed[uint32], frame.Uint64: passFixed[uint64],
	frame.Decimal64: passFixed[int64], frame.Decimal128: passFixed[frame.Int128], frame.Decimal256: passFixed[frame.Int256],
	frame.Date: passFixed[int32], frame.Time: passFixed[int64], frame.Duration: passFixed[int64],
	frame.DateTime: passFixed[int64], frame.Timestamp: passFixed[int64], frame.DateTimeOffset: passFixed[frame.Zoned],
}
