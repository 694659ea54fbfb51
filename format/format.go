package format

import "github.com/millrace/millrace/frame"

// A Reader reads one file.
type Reader interface {
	// Fields returns the file's columns, in the file's order.
	Fields() []frame.Field
	// Frames returns the rows. It can be ranged over once.
	// A frame is valid until the next.
	Frames() frame.Stream
	// Line returns the line on which a row that has been read starts, both
	// counted from 1. It returns 0 if the format has no lines or the line is not
	// known. It may be called while another goroutine reads.
	Line(row int64) int64
	// Close releases the reader's resources. It does not close the source.
	Close() error
}

// A Writer writes one file. The first frame, which may be empty, sets the
// fields. After an error the output is unusable and every call fails.
type Writer interface {
	// Write adds a frame's rows. It keeps no reference to the frame.
	Write(f *frame.Frame) error
	// Close completes the file. It does not close the destination. To abandon
	// a file, do not call it: a writer holds nothing but memory.
	Close() error
}

// WriteAll writes a stream and returns the number of rows. Unless it fails, it
// completes the file with Close.
func WriteAll(w Writer, frames frame.Stream) (rows int64, err error) {
	for f, err := range frames {
		if err == nil {
			err = w.Write(f)
		}
		if err != nil {
			return rows, err
		}
		rows += int64(f.Len())
	}
	return rows, w.Close()
}
