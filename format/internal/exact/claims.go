package exact

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/millrace/millrace/format"
)

// MaxExpansion is the most bytes that Snappy, LZ4 or zstd can make of one.
const MaxExpansion = 1 << 15

// Damaged returns the error for a file that contradicts itself or its format.
func Damaged(how string, args ...any) error {
	return fmt.Errorf("the file is damaged: "+how, args...)
}

// Guard makes a [*format.Error] of whatever stops read. That includes a panic,
// which is how the Arrow and Parquet libraries meet an offset that leads nowhere.
func Guard(read func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = Damaged("%v", cause)
		}
		if _, ok := errors.AsType[*format.Error](err); err != nil && !ok {
			err = &format.Error{Err: err}
		}
	}()
	return read()
}

// InColumn says which column an error is about.
func InColumn(name string, err error) *format.Error {
	placed := format.Error{Err: err}
	if e, ok := errors.AsType[*format.Error](err); ok {
		placed = *e
	}
	placed.Column = name
	return &placed
}

// ReadClaimed reads n bytes over buf, which grows only as they arrive.
func ReadClaimed(buf []byte, r io.Reader, n int) ([]byte, error) {
	for buf = buf[:0]; len(buf) < n; {
		at, step := len(buf), min(n-len(buf), max(3*len(buf), 1<<20))
		buf = slices.Grow(buf, step)[:at+step]
		if _, err := io.ReadFull(r, buf[at:]); err != nil {
			return nil, err
		}
	}
	return buf, nil
}

// ReadAt reads n bytes over buf, if the file has them.
func ReadAt(buf []byte, file *io.SectionReader, at, n int64) ([]byte, error) {
	if at < 0 || n < 0 || n > file.Size()-at {
		return nil, Damaged("it claims %d bytes that it does not have", n)
	}
	buf = slices.Grow(buf[:0], int(n))[:n]
	_, err := io.ReadFull(io.NewSectionReader(file, at, n), buf)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return buf, err
}
