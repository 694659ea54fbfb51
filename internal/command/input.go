package command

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
)

// An input reads files of one format, one after another, as one stream.
type input struct {
	files    []inputFile
	format   files.Format
	options  format.ReadOptions
	stdin    io.Reader
	expected int64 // rows, or 0 if unknown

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
	source := in.stdin
	if path := in.files[in.at].path; path != standardStream {
		var file *os.File
		if err := abandonable(ctx, func() (err error) { file, err = os.Open(path); return err }); err != nil { // a FIFO waits for its writer
			return err
		}
		source, in.closers = file, append(in.closers, file)
	}
	if !isRegular(source) {
		source = in.interruptible(ctx, source)
	}
	reader, err := in.format.NewReader(source, in.options)
	if err != nil {
		return err
	}
	in.reader, in.failed, in.closers = reader, false, append(in.closers, reader)
	if in.options.Fields == nil {
		in.options.Fields = reader.Fields() // the other files get the types inferred from this one
	}
	return nil
}

func isRegular(source io.Reader) bool {
	file, ok := source.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode().IsRegular()
}

// interruptible makes a read from a pipe that has nothing to give end with ctx.
func (in *input) interruptible(ctx context.Context, source io.Reader) io.Reader {
	r, w := io.Pipe()
	in.closers = append(in.closers, r)
	context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
	go func() {
		_, err := io.Copy(w, source)
		w.CloseWithError(err)
	}()
	return r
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
				yield(nil, fmt.Errorf("it has %s, and the manifest says %d", count(rows, "row"), file.rows))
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
func (in *input) locate(err error) error {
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
	name := in.files[at].path
	if name == standardStream {
		name = "standard input"
	}
	return &exitError{exitData, fmt.Errorf("%s: %w", name, err)}
}
