package transfer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/files"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/ctxio"
)

// An input reads files of one format, one after another, as one stream.
type input struct {
	files    []inputFile
	format   files.Format
	options  format.ReadOptions
	stream   io.Reader // the one file, if it has no path
	expected int64     // rows, or 0 if unknown

	at      int // the file that is open
	reader  format.Reader
	closers []io.Closer
	failed  bool // the open file is the cause of the stream's error
}

type inputFile struct {
	path   string
	rows   int64 // as the manifest has it, or -1
	before int64 // the rows of the files before it
}

// open opens the file that is due.
func (in *input) open(ctx context.Context) (err error) {
	in.close()
	in.reader, in.failed = nil, true
	source := in.stream
	if source == nil {
		path := in.files[in.at].path
		file, err := ctxio.Do(ctx, func() (*os.File, error) { return os.Open(path) }) // a FIFO waits for its writer
		if err != nil {
			return err
		}
		source, in.closers = file, append(in.closers, file)
	}
	reader, err := in.format.NewReader(ctxio.Reader(ctx, source), in.options)
	if err != nil {
		return err
	}
	in.reader, in.failed, in.closers = reader, false, append(in.closers, reader)
	if in.options.Fields == nil {
		in.options.Fields = reader.Fields() // the other files get the types inferred from this one
	}
	return nil
}

func (in *input) close() {
	for _, closer := range slices.Backward(in.closers) {
		_ = closer.Close() // nothing was written
	}
	in.closers = nil
}

// frames yields the rows of the file that is open, and of those after it.
func (in *input) frames(ctx context.Context) frame.Stream {
	return func(yield func(*frame.Frame, error) bool) {
		for {
			file, rows := in.files[in.at], int64(0)
			for f, err := range in.reader.Frames() {
				if in.failed = err != nil; !in.failed {
					rows += int64(f.Len())
				}
				if !yield(f, err) || in.failed {
					return
				}
			}
			if in.failed = file.rows >= 0 && rows != file.rows; in.failed {
				yield(nil, fmt.Errorf("its rows number %d, and the manifest says %d", rows, file.rows))
				return
			}
			if in.at == len(in.files)-1 {
				return
			}
			in.at++
			in.files[in.at].before = file.before + rows
			if err := in.open(ctx); err != nil {
				yield(nil, err)
				return
			}
		}
	}
}

// locate puts the file and the line that an error is about in front of it.
func (in *input) locate(ctx context.Context, err error) error {
	if ctx.Err() != nil && in.failed { // the file is not at fault
		return ctx.Err()
	}
	at := in.at
	if refused, ok := errors.AsType[*millrace.RowError](err); ok {
		for at > 0 && refused.Row <= in.files[at].before {
			at--
		}
		place := &format.Error{Row: refused.Row - in.files[at].before, Column: refused.Column, Err: refused.Err}
		if at == in.at && in.reader != nil {
			place.Line = in.reader.Line(place.Row)
		}
		err = place
	} else if _, unreadable := errors.AsType[*fs.PathError](err); unreadable || !in.failed {
		return err
	}
	return &DataError{in.files[at].path, err}
}
