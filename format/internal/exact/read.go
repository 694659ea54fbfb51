package exact

import (
	"errors"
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

// ColumnBytes is how much text a frame's column takes from values that a file stores once for many rows.
const ColumnBytes = 4 << 20

// FrameSize returns the most rows that a reader should put in a frame of so many columns, and the bytes for each column.
func FrameSize(width int) (rows, bytes int) {
	return max(16, min(4096, 32<<10/width)), min(ColumnBytes, 8*ColumnBytes/width)
}

// After makes an error's row count from the start of the file, rather than of its frame.
func After(rows int64, err error) error {
	if e, ok := errors.AsType[*format.Error](err); ok && e.Row > 0 {
		e.Row += rows
	}
	return err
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
