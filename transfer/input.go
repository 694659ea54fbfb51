package transfer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"slices"
	"sync/atomic"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/files"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/columns"
	"github.com/millrace/millrace/internal/ctxio"
	"github.com/millrace/millrace/internal/sqltext"
	"github.com/millrace/millrace/internal/store"
)

// An inputFile is one of a load's files.
type inputFile struct {
	path    string
	stream  io.Reader   // in place of a path
	seen    fs.FileInfo // when it was found, or nil
	size    int64       // or -1 if it is no regular file
	format  files.Format
	options format.ReadOptions

	export *manifest // if it is a part of an exported folder
	rows   int64     // as the manifest has it, or -1

	counted *int64          // the rows, if the file has told them on opening
	filled  map[string]bool // the columns that have a value, if a survey had to know
	before  int64           // the rows of the files before it
}

// isInferred reports whether the file's types are guesses from its text.
func (f *inputFile) isInferred() bool {
	return untyped.has(f.format) && f.options.Fields == nil && (f.export == nil || f.options.AllText)
}

// A fileReader is the reader of a file that is open.
type fileReader struct {
	format.Reader
	file store.File // nil for a stream
}

func (r *fileReader) close() {
	if r.Reader != nil {
		_ = r.Close()
	}
	if r.file != nil {
		_ = r.file.Close() // nothing was written
	}
}

// open starts to read the file. Warn and read, which counts bytes, may be nil.
func (f *inputFile) open(ctx context.Context, warn func(string), read *atomic.Int64) (_ *fileReader, err error) {
	options, source, r := f.options, f.stream, new(fileReader)
	if options.Warn = warn; f.export != nil {
		if options, err = f.export.readOptions(options, f); err != nil {
			return nil, err
		}
	}
	if source == nil {
		if r.file, err = store.Open(ctx, f.path, f.seen); err != nil {
			return nil, err
		}
		source = r.file
	}
	source = ctxio.Reader(ctx, source)
	if s, ok := source.(seekable); ok && read != nil {
		source = countedFile{s, read}
	}
	reader, err := f.format.NewReader(source, options)
	if err != nil {
		r.close()
		return nil, err
	}
	if counter, ok := reader.(interface{ RowCount() (int64, bool) }); ok {
		if rows, known := counter.RowCount(); known {
			f.counted = &rows
		}
	}
	r.Reader = reader
	return r, nil
}

// isEmpty reports whether a text file has no bytes, once it is unpacked, or is JSON without rows.
func (f *inputFile) isEmpty(ctx context.Context) bool {
	const largest = 512 // gzip's header has room for a name
	if f.size <= 0 || f.size > largest {
		return f.size == 0
	}
	reader, err := f.open(ctx, nil, nil)
	if err == nil {
		reader.close()
	}
	return errors.Is(err, columns.ErrEmpty)
}

// blame puts the file in front of an error in reading it.
func (f *inputFile) blame(ctx context.Context, err error) error {
	if _, unreadable := errors.AsType[*fs.PathError](err); ctx.Err() != nil {
		return ctx.Err()
	} else if unreadable {
		return err
	}
	return &DataError{f.path, err}
}

// lineOf reads a file again to find the line of a row, or returns 0.
func (f *inputFile) lineOf(ctx context.Context, row int64) int64 {
	if !untyped.has(f.format) {
		return 0
	}
	reader, err := f.open(ctx, nil, nil)
	if err != nil {
		return 0
	}
	defer reader.close()
	var rows int64
	for f, err := range reader.Frames() {
		if err == nil {
			rows += int64(f.Len())
		}
		if rows >= row {
			break
		}
	}
	return reader.Line(row)
}

type seekable interface {
	io.ReadSeeker
	io.ReaderAt
}

type countedFile struct {
	seekable
	read *atomic.Int64
}

func (s countedFile) Read(p []byte) (int, error) {
	n, err := s.seekable.Read(p)
	s.read.Add(int64(n))
	return n, err
}

func (s countedFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := s.seekable.ReadAt(p, offset)
	s.read.Add(int64(n))
	return n, err
}

// An input reads files, one after another, as one stream.
type input struct {
	files    []*inputFile
	reshaper *reshaper // nil for a file that is alone
	report   *reporter
	warnings fileWarnings

	at     int // the file that is open
	reader *fileReader
	read   atomic.Int64 // of its bytes
	failed bool         // it is the cause of the stream's error

	firstNaN map[string]int64 // the row in the stream, by the column's folded name
}

// open opens the file that is due.
func (in *input) open(ctx context.Context) (err error) {
	in.close()
	in.read.Store(0)
	file := in.files[in.at]
	in.reader, err = file.open(ctx, func(message string) { in.warnings.add(file.path, message) }, &in.read)
	if err == nil && in.reshaper != nil {
		err = in.reshaper.start(in.reader.Fields())
	}
	in.failed = err != nil
	return err
}

func (in *input) close() {
	if in.reader != nil {
		in.reader.close()
		in.reader = nil
	}
}

func (in *input) fields() []frame.Field {
	if in.reshaper != nil {
		return in.reshaper.fields()
	}
	return in.reader.Fields()
}

// totals returns what is known of the work before it begins.
func (in *input) totals() (p Progress) {
	counted, sized := true, true
	for _, file := range in.files {
		rows := file.rows
		if file.counted != nil {
			rows = *file.counted
		}
		p.Expected, p.TotalBytes = p.Expected+rows, p.TotalBytes+file.size
		// A workbook is read whole before its first row.
		counted, sized = counted && rows >= 0, sized && file.size >= 0 && !workbooks.has(file.format)
	}
	if !counted {
		p.Expected = 0
	}
	if !sized {
		p.TotalBytes = 0
	}
	return p
}

// frames yields the rows of the file that is open, and of those after it.
func (in *input) frames(ctx context.Context) frame.Stream {
	return func(yield func(*frame.Frame, error) bool) {
		for bytesBefore := int64(0); ; {
			file, rows := in.files[in.at], int64(0)
			for f, err := range in.reader.Frames() {
				if err == nil && in.reshaper != nil {
					f, err = in.reshaper.reshape(f, in.at, rows)
				}
				if in.failed = err != nil; !in.failed {
					in.noteNaN(f, file.before+rows)
					rows += int64(f.Len())
					in.report.reach(bytesBefore + min(in.read.Load(), file.size))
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
			in.files[in.at].before, bytesBefore = file.before+rows, bytesBefore+file.size
			if err := in.open(ctx); err != nil {
				yield(nil, err)
				return
			}
		}
	}
}

// noteNaN remembers where a table would refuse a NaN, which in many files stands for NULL.
func (in *input) noteNaN(f *frame.Frame, before int64) {
	for i := range f.Width() {
		c, row := f.Column(i), -1
		switch c.Kind {
		case frame.Float32:
			row = slices.IndexFunc(frame.Values[float32](c), func(v float32) bool { return math.IsNaN(float64(v)) })
		case frame.Float64:
			row = slices.IndexFunc(frame.Values[float64](c), math.IsNaN)
		}
		if row >= 0 && in.firstNaN[sqltext.Fold(c.Name)] == 0 {
			in.firstNaN[sqltext.Fold(c.Name)] = before + int64(row) + 1
		}
	}
}

// locate puts the file and the line that an error is about in front of it.
func (in *input) locate(ctx context.Context, err error) error {
	refused, ok := errors.AsType[*millrace.RowError](err)
	if in.failed && (!ok || ctx.Err() != nil) {
		return in.files[in.at].blame(ctx, err)
	} else if !ok {
		return err
	}
	at := in.at
	for at > 0 && refused.Row <= in.files[at].before {
		at--
	}
	place := &format.Error{Row: refused.Row - in.files[at].before, Column: refused.Column, Err: refused.Err}
	if in.firstNaN[sqltext.Fold(refused.Column)] == refused.Row {
		place.Remedies = []string{"null NaN"}
	}
	if at < in.at {
		place.Line = in.files[at].lineOf(ctx, place.Row)
	} else if in.reader != nil {
		place.Line = in.reader.Line(place.Row)
	}
	return &DataError{in.files[at].path, place}
}

// fileWarnings pass on what the readers say. What many files say alike is told of the first, and then counted.
type fileWarnings struct {
	warn     func(string)
	messages []string
	repeats  map[string]*repeat
}

type repeat struct {
	first, last string // paths
	others      int
}

func (w *fileWarnings) add(path, message string) {
	switch r := w.repeats[message]; {
	case path == "":
		w.warn(message)
	case r == nil:
		w.messages, w.repeats[message] = append(w.messages, message), &repeat{first: path, last: path}
		w.warn(path + ": " + message)
	case r.last != path:
		r.last, r.others = path, r.others+1
	}
}

func (w *fileWarnings) sumUp() {
	for _, message := range w.messages {
		if r := w.repeats[message]; r.others == 1 {
			w.warn(r.last + ": " + message)
		} else if r.others > 1 {
			w.warn(fmt.Sprintf("%d more files, up to %s: %s", r.others, r.last, message))
		}
	}
}
