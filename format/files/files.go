// Package files chooses a format, and gzip or zstd, by name or by a file's extension.
//
// [ForPath] and [Parse] return a [Format], which makes readers and writers of
// any of the formats. It does no more than that: the caller opens and closes
// the file. A program that needs one format can import that format's package
// alone, and for CSV and JSON Lines builds without Arrow and excelize.
package files

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/arrow"
	"github.com/millrace/millrace/format/csv"
	"github.com/millrace/millrace/format/jsonl"
	"github.com/millrace/millrace/format/parquet"
	"github.com/millrace/millrace/format/xlsx"
)

// A Format is a way to store rows in a file.
type Format struct {
	// Name is csv, tsv, jsonl, json (an array of objects), arrow (the file format), arrows
	// (the stream format), parquet, xlsx or xlsm (a workbook with macros, which is only read).
	Name string
	// Compression is gzip, zstd or empty. Only the text formats take one: the
	// others compress within, by [format.WriteOptions.Codec].
	Compression string
}

type kind struct {
	newReader func(io.Reader, format.ReadOptions) (format.Reader, error)
	newWriter func(io.Writer, format.WriteOptions) (format.Writer, error)
	text      bool
}

var (
	kinds = map[string]kind{
		"csv":     {csv.NewReader, csv.NewWriter, true},
		"tsv":     {csv.NewReader, csv.NewWriter, true},
		"jsonl":   {jsonl.NewReader, jsonl.NewWriter, true},
		"json":    {jsonl.NewReader, jsonl.NewArrayWriter, true},
		"arrow":   {arrow.NewReader, arrow.NewWriter, false},
		"arrows":  {arrow.NewReader, arrow.NewStreamWriter, false},
		"parquet": {parquet.NewReader, parquet.NewWriter, false},
		"xlsx":    {xlsx.NewReader, xlsx.NewWriter, false},
		"xlsm":    {xlsx.NewReader, refuseMacros, false},
	}
	aliases      = map[string]string{"tab": "tsv", "ndjson": "jsonl", "feather": "arrow", "ipc": "arrow"}
	compressions = map[string]string{"gz": "gzip", "gzip": "gzip", "zst": "zstd", "zstd": "zstd"}
	extensions   = map[string]string{"": "", "gzip": ".gz", "zstd": ".zst"}
	// Other spreadsheets get a remedy of their own.
	spreadsheets = []string{"xls", "xlsb", "ods", "numbers"}
)

const choices = "the formats are csv, tsv, jsonl and json, each also with .gz or .zst, and arrow, arrows, parquet and xlsx"

// refuseMacros spares a file that Excel would not open, as its name and its content disagree.
func refuseMacros(io.Writer, format.WriteOptions) (format.Writer, error) {
	return nil, errors.New("a workbook with macros can be read, but not written; write .xlsx")
}

// advice says what to do about a name that is no format.
func advice(name string) string {
	if slices.Contains(spreadsheets, strings.ToLower(strings.TrimPrefix(name, "."))) {
		return "of the spreadsheets' formats there is only xlsx, so save the workbook as .xlsx"
	}
	return choices
}

// Parse returns the format that a name such as parquet or csv.gz means, in either case.
func Parse(name string) (Format, error) {
	base, extension, compressed := strings.Cut(strings.ToLower(name), ".")
	f := Format{Name: cmp.Or(aliases[base], base), Compression: compressions[extension]}
	if _, err := f.kind(); err != nil || compressed && f.Compression == "" {
		return Format{}, fmt.Errorf("there is no format %q; %s", name, advice(name))
	}
	return f, nil
}

// ForPath returns the format that a file's extension means.
func ForPath(path string) (Format, error) {
	extension := filepath.Ext(path)
	if compressions[strings.ToLower(strings.TrimPrefix(extension, "."))] != "" {
		extension = filepath.Ext(strings.TrimSuffix(path, extension)) + extension
	}
	f, err := Parse(strings.TrimPrefix(extension, "."))
	if err != nil {
		return f, fmt.Errorf("the extension of %q names no format; %s", path, advice(extension))
	}
	return f, nil
}

// String returns the format's extension, without the first dot.
func (f Format) String() string { return f.Name + extensions[f.Compression] }

func (f Format) kind() (kind, error) {
	k, known := kinds[f.Name]
	if _, knownCompression := extensions[f.Compression]; !known || !knownCompression || !k.text && f.Compression != "" {
		return k, fmt.Errorf("there is no format %q with compression %q; %s", f.Name, f.Compression, choices)
	}
	return k, nil
}

// NewWriter returns a writer of the format. Compression starts no goroutines.
func (f Format) NewWriter(w io.Writer, options format.WriteOptions) (format.Writer, error) {
	k, err := f.kind()
	if err != nil {
		return nil, err
	}
	if f.Name == "tsv" {
		options.Delimiter = cmp.Or(options.Delimiter, '\t')
	}
	var compressor io.WriteCloser
	switch f.Compression {
	case "":
		return k.newWriter(w, options)
	case "gzip":
		compressor = gzip.NewWriter(w)
	case "zstd":
		if compressor, err = zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true)); err != nil {
			return nil, err
		}
	}
	writer, err := k.newWriter(compressor, options)
	if err != nil {
		return nil, err
	}
	return compressedWriter{writer, compressor}, nil
}

type compressedWriter struct {
	format.Writer
	compressor io.Closer
}

func (w compressedWriter) Close() error {
	if err := w.Writer.Close(); err != nil {
		return err
	}
	return w.compressor.Close()
}

// NewReader returns a reader of the format.
func (f Format) NewReader(r io.Reader, options format.ReadOptions) (format.Reader, error) {
	k, err := f.kind()
	if err != nil {
		return nil, err
	}
	if f.Name == "tsv" {
		options.Delimiter = cmp.Or(options.Delimiter, '\t')
	}
	switch f.Compression {
	case "gzip":
		r, err = gzip.NewReader(r)
	case "zstd": // with one decoder it holds only memory, and needs no Close
		r, err = zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return nil, &format.Error{Err: fmt.Errorf("the file cannot be read as %s: %w", f.Compression, err)}
	}
	return k.newReader(r, options)
}
