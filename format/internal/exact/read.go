package exact

import (
	"errors"
	"fmt"
	"io"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/frame"
)

// Frames returns a stream that can be read once. fill appends the next rows to
// an empty frame, and none at the end; a row in its errors counts from the frame's start.
func Frames(fields []frame.Field, fill func(f *frame.Frame) error) frame.Stream {
	used := false
	return func(yield func(*frame.Frame, error) bool) {
		if used {
			yield(nil, errors.New("the file's rows have been read already"))
			return
		}
		used = true
		f := frame.New(fields...)
		for rows := int64(0); ; {
			f.Truncate(0)
			if err := fill(f); err != nil {
				yield(nil, After(rows, err))
				return
			}
			n := f.Len()
			if n == 0 && rows > 0 || !yield(f, nil) || n == 0 {
				return
			}
			rows += int64(n)
		}
	}
}

// After makes an error's row count from the start of the file, rather than of its frame.
func After(rows int64, err error) error {
	if e, ok := errors.AsType[*format.Error](err); ok && e.Row > 0 {
		e.Row += rows
	}
	return err
}

// Guard turns a panic into an error, as the Arrow and Parquet libraries panic on some damaged files.
func Guard(read func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the file is damaged: %v", cause)
		}
	}()
	return read()
}

// Section returns the rest of r for reading at random, or nil if r is a pipe or the like.
func Section(r io.Reader) *io.SectionReader {
	file, ok := r.(interface {
		io.ReaderAt
		io.Seeker
	})
	if !ok {
		return nil
	}
	start, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil
	}
	end, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil
	}
	return io.NewSectionReader(file, start, end-start)
}

// Number is the set of types that columns of numbers hold.
type Number interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

// ErrDigits is the cause when AppendDecimal reports false.
var ErrDigits = errors.New("the decimal has more digits than its column declares")

// Widen extends an integer's sign.
func Widen(v int64) frame.Int256 {
	sign := uint64(v >> 63)
	return frame.Int256{uint64(v), sign, sign, sign}
}

// AppendDecimal appends to a column of any decimal kind, and reports whether the value was kept whole.
func AppendDecimal(c *frame.Column, v frame.Int256) bool {
	switch c.Kind {
	case frame.Decimal64:
		frame.Append(c, int64(v[0]))
		return v == Widen(int64(v[0]))
	case frame.Decimal128:
		frame.Append(c, frame.Int128{v[0], v[1]})
		return v[2] == uint64(int64(v[1])>>63) && v[3] == v[2]
	}
	frame.Append(c, v)
	return true
}
